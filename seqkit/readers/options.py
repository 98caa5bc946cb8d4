"""What a user may have to say about any table."""

from typing import Annotated

from pydantic import AfterValidator

from seqkit.options import Commas, Options, Text, option

SPELT_OUT = {"tab": "\t", "\\t": "\t", "space": " "}


def _one_character(separator: str) -> str:
    separator = SPELT_OUT.get(separator.lower(), separator)
    if len(separator) != 1 or separator in '"\r\n':
        raise ValueError("expected one character, tab or space")
    return separator


class SeparatorOption(Options):
    separator: Annotated[str, AfterValidator(_one_character)] | None = option(
        None, "Character between the cells, if it is an unusual one."
    )


class TableOptions(SeparatorOption):
    missing: Annotated[tuple[Text, ...], Commas] = option(
        (), "Cells that stand for a missing value: --missing=-200,M. With none, no other is suspected."
    )
