"""The error that means "the input is at fault", and the wording of messages."""

import re
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from importlib.util import find_spec

CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")  # with those that reverse a line


class InputError(ValueError):
    """Bad data, settings or files. The message says what was expected and what to do."""


class ResumableError(InputError):
    """A job lost its workers. Its progress is kept for `--resume`."""


def printable(text: object) -> str:
    r"""Text with the characters that would steer a terminal written out.

    >>> print(printable("red\x1b[31m\n"))
    red\x1b[31m\n
    """
    return CONTROL.sub(lambda found: ascii(found[0]).strip("'"), str(text))


def tell(news: str) -> None:
    """Print on stderr. If its reader has gone, as `tee` has after Ctrl-C, the work still goes on to be saved."""
    with suppress(BrokenPipeError):
        print(news, file=sys.stderr)


def flag(option: str) -> str:
    """
    >>> flag("batch_size")
    '--batch-size'
    """
    return "--" + option.replace("_", "-")


def listing(names: Iterable[object], most: int = 12) -> str:
    """Quote some names for a message.

    >>> listing(["a", "b", "c"], most=2)
    "'a', 'b' and 1 more"
    """
    quoted = [repr(str(name)[:40]) for name in names]
    shown = ", ".join(quoted[:most])
    return f"{shown} and {len(quoted) - most} more" if len(quoted) > most else shown


def dropped_notes(dropped: Mapping[str, int]) -> list[str]:
    """
    >>> dropped_notes({"no date": 1, "no value": 2})
    ['Dropped 1 row: no date.', 'Dropped 2 rows: no value.']
    """
    return [f"Dropped {count:,} {'row' if count == 1 else 'rows'}: {reason}." for reason, count in dropped.items()]


def refuse_options(options: Iterable[str], what: str) -> None:
    """Raise if there are any, as they would have no effect on `what`."""
    for name in options:
        raise InputError(f"{flag(name)} does not apply to {what}.")


def require_extra(module: str, extra: str) -> None:
    """Refuse to go on without an optional dependency."""
    if find_spec(module) is None:
        raise InputError(f'This needs {module}. In the seqkit checkout, run: pip install ".[{extra}]"')
