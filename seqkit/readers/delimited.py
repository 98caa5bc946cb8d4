"""Delimited text as people save it: any separator, title lines, stray quotes."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from seqkit.errors import InputError
from seqkit.readers import aligned
from seqkit.readers.columns import header_key
from seqkit.readers.date_columns import DATES
from seqkit.readers.limits import MOST_COLUMNS, check_size

csv.field_size_limit(2**28)
EVEN = 0.95  # how evenly a separator cuts the lines, from which there is no doubt of it
UNUSUAL = "@~^#¦§"  # separators that are suggested, and never assumed
IN_TEXT = r"(?<!\S)[@#](?=\w)|@(?=[\w-]+\.[a-z]{2})"  # as in a tweet or an e-mail address
TERMINATOR = ";"  # ends each row in some sensor logs, and in CSV files that a spreadsheet saved again
LONE_NUMBER = r"-?\d+(,\d+)?\s*"


class UnevenRows(InputError):
    """A row has more cells than the table is wide."""


class HeaderFix(NamedTuple):
    """A header line that is not laid out like the rows."""

    cells: list[str]  # as the rows' separator splits it
    names: list[str]  # one for each column


class Dialect(NamedTuple):
    separator: str
    width: int
    centres: tuple[float, ...] = ()  # of the columns, where spaces align them
    has_terminator: bool = False  # whether rows end in TERMINATOR
    header_fix: HeaderFix | None = None


ONE_COLUMN = Dialect("\x1f", 1)  # with a separator that no text contains


def find_dialect(lines: list[str], given_separator: str | None = None) -> Dialect:
    """Detect the separator, row terminator and header layout of a file from its first `lines`.

    `given_separator` applies only if most lines contain it, because a saved run also passes it for later files.

    >>> find_dialect(["Prices, daily\\n", "day;close\\n", "1;2,5\\n", "2;3\\n"])[:2]
    (';', 2)
    """
    lines = [line for line in lines if line.strip()]
    has_terminator = given_separator != TERMINATOR and _has_terminator(lines)
    if has_terminator:
        lines = [line for line in map(_strip_terminator, lines) if line.strip()]
    dialect = _find_separator(lines, given_separator)
    return dialect._replace(has_terminator=has_terminator, header_fix=_find_header_fix(lines, dialect))


def _has_terminator(lines: list[str]) -> bool:
    """Return whether `TERMINATOR` ends most lines while another character separates their cells."""
    if sum(line.rstrip().endswith(TERMINATOR) for line in lines) <= len(lines) / 2:
        return False
    lines = list(map(_strip_terminator, lines))
    if TERMINATOR in lines[0] or is_cut_by(lines, TERMINATOR):
        return False
    has_decimal_commas = all(re.fullmatch(LONE_NUMBER, line) for line in lines[1:])
    return not has_decimal_commas and (aligned.is_spaced(lines) or any(is_cut_by(lines, mark) for mark in "\t|,"))


def _strip_terminator(line: str) -> str:
    return line.rstrip(f"{TERMINATOR} \r\n") + "\n"


def _split_at_terminators(lines: Iterable[str], dialect: Dialect) -> Iterator[str]:
    """Yield `lines` without terminators, splitting a line that holds several complete rows."""
    for line in map(_strip_terminator, lines):
        parts = line.split(TERMINATOR)
        are_rows = '"' not in line and all(part.count(dialect.separator) >= dialect.width - 1 for part in parts)
        yield from parts if are_rows else [line]


def _find_header_fix(lines: list[str], dialect: Dialect) -> HeaderFix | None:
    """Detect a header, directly above the first data row, that has another separator or omits the row names."""
    if dialect.width == 1:
        return None
    records = list(_split_lines(lines, dialect))
    index = next((index for index, record in enumerate(records) if len(record) >= dialect.width), 0)
    if index == 0 or not _is_data_row(records[index], records[index + 1 :]):
        return None
    line, cells = lines[index - 1].strip(), records[index - 1]
    if len(cells) == 1:
        # A comma followed by a space, or a single space, indicates a title.
        splits = (re.split(pattern, line) for pattern in (r"\s*\t\s*", ";", r"\|", ",(?! )", r"\s{2,}"))
        if names := next((names for names in splits if len(names) == dialect.width), None):
            return HeaderFix(cells, [name.strip('"') for name in names])
    if _has_row_names(cells, records[index:], line, lines[index], dialect.separator):
        return HeaderFix(cells, ["", *cells])
    return None


def _is_data_row(record: list[str], later_records: list[list[str]]) -> bool:
    """Return whether `record` has a number, or a value that recurs in its column. A header has neither."""
    pairs = (pair for later in later_records if later != record for pair in zip(record, later, strict=False))
    return any(aligned.NUMBER.fullmatch(cell.strip()) for cell in record) or any(a and a == b for a, b in pairs)


def _has_row_names(header: list[str], body: list[list[str]], header_line: str, first_line: str, separator: str) -> bool:
    """Return whether `header` omits the first column, as R's `write.table` does, and not the last."""
    body = body[:-1] if len(body) > 2 else body  # the last record may be truncated, or a footer
    if any(len(record) != len(header) + 1 for record in body):
        return False
    if header[-1] and not any(record[-1].strip() for record in body):  # only a trailing separator
        return False
    if header_line.startswith('"') and first_line.startswith('"'):  # R quotes all column and row names by default
        return header_key(header[0]) not in DATES or body[0][0].isdigit()
    names_a_date = header_key(header[0]) in DATES and not re.fullmatch(r"\d{1,3}", body[0][0])
    has_prose = f"{separator} " in header_line + first_line
    is_title = len(header) == 1
    has_unique_names = len({record[0] for record in body}) == len(body)
    is_data = any(map(aligned.NUMBER.fullmatch, header))
    return has_unique_names and not (names_a_date or has_prose or is_title or is_data)


def _find_separator(lines: list[str], given_separator: str | None) -> Dialect:
    """Return the dialect of the separator that splits the most `lines` into the same number of cells."""
    if given_separator and is_cut_by(lines, given_separator):
        return _fit(lines, given_separator)[1]
    if aligned.has_quoted_header(lines) and is_cut_by(lines, " "):
        return _fit(lines, " ")[1]
    are_lone_numbers = len(lines) > 1 and all(re.fullmatch(LONE_NUMBER, line) for line in lines[1:])
    if are_lone_numbers and "," not in lines[0]:
        return ONE_COLUMN  # with decimal commas
    evenness, best = max((_fit(lines, separator) for separator in "\t;|,"), key=lambda fit: fit[0])
    if best == ONE_COLUMN and aligned.is_spaced(lines):
        return _fit(lines, " ")[1]
    has_prose_commas = best.separator == "," and ", " in lines[0]
    if (evenness < EVEN or has_prose_commas) and len(lines) >= 5:
        for separator in UNUSUAL:
            if is_cut_by(lines, separator) and _fit(lines, separator)[0] > EVEN:
                raise InputError(
                    f"The cells seem to have {separator!r} between them. If so, pass --separator '{separator}'."
                )
    return best


def is_cut_by(lines: list[str], separator: str) -> bool:
    """Whether most lines are."""
    return _fit(lines, separator)[0] > 0.7


def _fit(lines: list[str], separator: str) -> tuple[float, Dialect]:
    """How evenly it cuts the lines, from 0 to 1, and the dialect that it gives."""
    if separator in "@#":
        lines = [re.sub(IN_TEXT, "", line) for line in lines]
    if not any(separator in line for line in lines):
        return 0, ONE_COLUMN
    cells = map(aligned.CELL.findall, lines) if separator == " " else _records(lines, separator)
    widths = list(map(len, cells))
    cut_lines = Counter(width for width in widths if width > 1)
    if not cut_lines or cut_lines.total() < len(widths) / 2:
        return 0, ONE_COLUMN
    usual_width, count = cut_lines.most_common(1)[0]
    evenness = (cut_lines.total() + count) / len(widths) / 2
    check_size(rows=1, columns=usual_width)
    if separator == " ":
        return evenness, Dialect(separator, usual_width, aligned.column_centres(lines, usual_width))
    # A header may name a last column that most rows leave off.
    header_width = next(width for width in widths if width >= usual_width)
    return evenness, Dialect(separator, usual_width if separator in UNUSUAL else header_width)


def rows(lines: Iterable[str], dialect: Dialect, notes: list[str], is_ragged: bool = False) -> Iterator[list[str]]:
    """Rows of at most `dialect.width` cells, or of any number. An empty line is a row only in a table of one column."""
    separator, width = dialect.separator, dialect.width
    if dialect.has_terminator:
        lines = _split_at_terminators(lines, dialect)
    records = _split_lines(lines, dialect)
    if separator == " ":
        records = aligned.strip_annotations(records, width, notes)
    for number, record in enumerate(records, start=1):
        if dialect.header_fix and record == dialect.header_fix.cells:
            record = dialect.header_fix.names
        if separator in UNUSUAL and len(record) > width == 2:
            record = _text_and_label(record, separator)
        if is_ragged and len(record) <= MOST_COLUMNS:
            width = max(width, len(record))
        if len(record) > width and "".join(record[width:]).strip():
            raise UnevenRows(
                f"Row {number:,} has {len(record)} cells where the others have {width}: "
                f"{separator.join(record)[:60]!r}. Put double quotes around a cell that contains {separator!r}, "
                "or remove any second table."
            )
        if record or width == 1:
            yield record[:width]


def _split_lines(lines: Iterable[str], dialect: Dialect) -> Iterator[list[str]]:
    if dialect.separator == " ":
        return aligned.rows(lines, dialect.width, dialect.centres)
    return _records(lines, dialect.separator, dialect.width)


def _text_and_label(cells: list[str], separator: str) -> list[str]:
    """The label is at the shorter end, and any other separator belongs to the text."""
    if len(cells[0]) < len(cells[-1]) and " " not in cells[0]:
        return [cells[0], separator.join(cells[1:])]
    return [separator.join(cells[:-1]), cells[-1]]


def _records(lines: Iterable[str], separator: str, width: int = 0) -> Iterator[list[str]]:
    """Standard CSV records, except that a quote which does not close properly is an ordinary character."""
    source = iter(lines)
    returned: deque[str] = deque()  # lines to read again
    taken: list[str] = []  # the lines of the record being read

    def feed() -> Iterator[str]:
        while True:
            line = returned.popleft() if returned else next(source, None)
            if line is None:
                return
            taken.append(line)
            yield line

    while True:
        try:
            for record in csv.reader(feed(), delimiter=separator, skipinitialspace=True, strict=True):
                if len(taken) > 1 and all(_is_whole_row(line, separator, len(record)) for line in taken):
                    break  # rows between two stray quotes
                taken.clear()
                yield record
            else:
                return
        except csv.Error:
            pass
        # The record's first line has a stray quote. Read it alone, and start again after it.
        line = taken[0].rstrip("\n")
        returned.extendleft(reversed(taken[1:]))
        taken.clear()
        yield _cells_despite_quotes(line, separator, width)


def _cells_despite_quotes(line: str, separator: str, width: int) -> list[str]:
    """The quotes count only if they are escaped by backslashes, or if that is what gives the row its width."""
    escape = "\\" if '\\"' in line else None
    with_quotes = next(csv.reader([line], delimiter=separator, skipinitialspace=True, escapechar=escape))
    without = line.split(separator)
    return with_quotes if escape or len(without) > len(with_quotes) == width else without


def _is_whole_row(line: str, separator: str, width: int) -> bool:
    """Prose has commas too, but with a space after them."""
    cells = line.split(separator)
    return len(cells) == width > 1 and (separator == "\t" or f"{separator} " not in line)
