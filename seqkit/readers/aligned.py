"""Tables of numbers with spaces between them, in which an empty cell shows only by where the others stand."""

import re
from collections.abc import Iterable, Iterator

import numpy as np

QUOTED = r'"(?:\\"|[^"])*"'
CELL = re.compile(rf"{QUOTED}|\S+")
NUMBER = re.compile(r"(?:[-+]?[\d.][-\d./:eE+]*|-+|\*+)[*#|]*")
FOOTNOTE_MARKS = ("*", "#", "|")  # as in 8.1*, an estimate


def is_spaced(lines: list[str]) -> bool:
    """Whether most of the lines are mostly numbers with spaces between them."""
    return sum(_is_numbers(CELL.findall(line)) for line in lines) > len(lines) / 2


def has_quoted_header(lines: list[str]) -> bool:
    """Return whether the first line is quoted names with spaces between them, as R's `write.table` writes."""
    return len(lines) > 1 and re.fullmatch(rf"(?>{QUOTED})(?: (?>{QUOTED}))+\s*", lines[0]) is not None


def _unquote(cell: str) -> str:
    return cell.removeprefix('"').removesuffix('"').replace('\\"', '"')


def _is_numbers(cells: list[str]) -> bool:
    return len(cells) > 1 and sum(bool(NUMBER.fullmatch(cell.strip('"'))) for cell in cells) >= len(cells) / 2


def column_centres(lines: list[str], width: int) -> tuple[float, ...]:
    """Empty unless the full rows of numbers stand under one another."""
    rows = [list(CELL.finditer(line)) for line in lines]
    full = [row for row in rows if len(row) == width and _is_numbers([cell[0] for cell in row])]
    if len(full) < 3:
        return ()
    spans = np.array([[cell.span() for cell in row] for row in full])
    starts, ends = spans[..., 0].min(axis=0), spans[..., 1].max(axis=0)
    return tuple((starts + ends) / 2) if (starts[1:] >= ends[:-1]).all() else ()


def rows(lines: Iterable[str], width: int, centres: tuple[float, ...]) -> Iterator[list[str]]:
    """
    >>> list(rows(["    Jan  Feb", "1990     2.5", "Means by our own office"], width=3, centres=(2, 6, 10)))
    [['', 'Jan', 'Feb'], ['1990', '', '2.5'], ['Means by our own office']]
    """
    for line in filter(str.strip, lines):
        found = list(CELL.finditer(line))
        cells = [_unquote(cell[0]) for cell in found]
        has_numbers = _is_numbers(cells)
        is_padded = line.startswith(" ") or "  " in line.rstrip()
        if len(cells) < width and centres and (is_padded or has_numbers) and (placed := _placed(found, centres)):
            yield placed
        elif len(cells) == width - 1 and not has_numbers:  # a header without a name for the first column
            yield ["", *cells]
        else:
            yield cells if has_numbers or len(cells) == width else [line.strip()]


def strip_annotations(records: Iterable[list[str]], width: int, notes: list[str]) -> Iterator[list[str]]:
    """Remove footnote marks from numbers, and words that follow `width` cells. Report the counts in `notes`.

    >>> list(strip_annotations([["2024", "8.1*", "Provisional"]], width=2, notes=[]))
    [['2024', '8.1']]
    """
    marked_cells, remarks = [], []
    for cells in records:
        for index, cell in enumerate(cells):
            if cell.endswith(FOOTNOTE_MARKS) and NUMBER.fullmatch(number := cell.rstrip("".join(FOOTNOTE_MARKS))):
                marked_cells.append(cell)
                cells[index] = number
        extra_cells = cells[width:]
        if extra_cells and NUMBER.match(cells[width - 1]) and not any(map(NUMBER.fullmatch, extra_cells)):
            remarks.append(" ".join(extra_cells))
            cells = cells[:width]
        yield cells
    if marked_cells:
        notes.append(f"Numbers read without their footnote mark, such as {marked_cells[0]!r}: {len(marked_cells):,}.")
    if remarks:
        notes.append(f"Rows read without the remark after their last column, such as {remarks[0]!r}: {len(remarks):,}.")


def _placed(cells: list[re.Match[str]], centres: tuple[float, ...]) -> list[str] | None:
    """Each in its nearest column, unless two would share one."""
    columns = [int(np.abs(np.subtract(centres, np.mean(cell.span()))).argmin()) for cell in cells]
    by_column = {column: _unquote(cell[0]) for column, cell in zip(columns, cells, strict=True)}
    return [by_column.get(column, "") for column in range(len(centres))] if len(by_column) == len(cells) else None
