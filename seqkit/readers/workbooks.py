"""Excel workbooks, in time and memory that follow the cells that are filled."""

import io
import warnings
import zipfile
from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import iterparse

import pandas as pd

from seqkit.errors import InputError, listing
from seqkit.readers import files
from seqkit.readers.limits import check_size

type Rows = dict[int, dict[int, object]]  # non-empty cells by row and column number, both counted from 1


@dataclass
class SheetMetadata:
    """The parts of a worksheet that openpyxl omits in read-only mode."""

    merged_ranges: list[str] = field(default_factory=list)  # such as "A2:A9"
    uncalculated_cells: list[str] = field(default_factory=list)  # formulas without a cached value, such as "C2"
    has_hidden_cells: bool = False


def read_longest_sheet(content: bytes, path: Path, notes: list[str]) -> pd.DataFrame:
    """Read the visible sheet with the most rows, without its empty rows and columns."""
    from openpyxl.reader.excel import ExcelReader

    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            files.check_byte_count(sum(member.file_size for member in archive.infolist()), path)
            is_recalculated_on_load = any(
                b'fullCalcOnLoad="1"' in archive.read(name) for name in archive.namelist() if name == "xl/workbook.xml"
            )
        with warnings.catch_warnings(action="ignore"):  # about styles, which we do not read
            reader = ExcelReader(io.BytesIO(content), read_only=True, data_only=True, keep_links=False)
            reader.read()
            workbook = reader.wb
            sheets = {sheet.title: _read_rows(sheet) for sheet in workbook.worksheets if sheet.sheet_state == "visible"}
            longest = max(sheets, key=lambda name: len(sheets[name]))
            member = next(link.target for sheet, link in reader.parser.find_sheets() if sheet.name == longest)
            rows, metadata = sheets[longest], _read_metadata(reader.archive, member, is_recalculated_on_load)
        _drop_uncalculated_footer(rows, metadata.uncalculated_cells, path, notes)
        _fill_merged_ranges(rows, metadata.merged_ranges, notes)
    except InputError:
        raise
    except Exception as error:  # a damaged workbook can raise nearly anything
        raise InputError(f"Cannot read {path.name} as a workbook: {error}. Save it again as CSV.") from None
    if others := [name for name in sheets if name != longest and sheets[name]]:
        notes.append(f"Read the longest sheet, {longest!r}, and not {listing(others)}. Save another as CSV to use it.")
    if hidden := [sheet.title for sheet in workbook.worksheets if sheet.title not in sheets]:
        notes.append(f"Skipped hidden sheets: {listing(hidden)}.")
    if metadata.has_hidden_cells:
        notes.append(f"Sheet {longest!r} has hidden rows or columns, which are read too. Delete them to exclude them.")

    columns = sorted(set().union(*rows.values()))
    check_size(len(rows), len(columns), filled=sum(map(len, rows.values())))
    return pd.DataFrame([[row.get(column, "") for column in columns] for row in rows.values()], dtype=object)


def _read_rows(sheet: Any) -> Rows:
    sheet.reset_dimensions()  # or else every row is as wide as the widest
    rows = enumerate(sheet.iter_rows(values_only=True), start=1)
    return {number: cells for number, values in rows if (cells := _filled_cells(values))}


def _filled_cells(values: tuple[object, ...]) -> dict[int, object]:
    return {column: value for column, value in enumerate(values, start=1) if value is not None and str(value).strip()}


def _read_metadata(archive: zipfile.ZipFile, member: str, is_recalculated_on_load: bool) -> SheetMetadata:
    """Scan the XML of the sheet `member`. openpyxl's read-write mode would allocate every cell of a merged range."""
    metadata = SheetMetadata()
    cached_values: dict[str, str | None] = {}  # of each formula
    with archive.open(member) as source:
        for _, element in iterparse(source):
            tag = element.tag.rpartition("}")[2]
            if tag == "mergeCell":
                metadata.merged_ranges.append(element.attrib["ref"])
            elif tag == "c" and any(child.tag.endswith("}f") for child in element):
                value = element.findtext("{*}v")
                # An empty value is a result only if its type is a string.
                cached_values[element.get("r", "A1")] = value if value or element.get("t") == "str" else None
            elif tag in ("row", "col"):
                metadata.has_hidden_cells |= element.get("hidden") in ("1", "true")
                element.clear()
    # XlsxWriter stores 0 for every formula, and asks the application to recalculate.
    are_placeholders = is_recalculated_on_load and set(cached_values.values()) == {"0"}
    metadata.uncalculated_cells = [name for name, value in cached_values.items() if value is None or are_placeholders]
    return metadata


def _drop_uncalculated_footer(rows: Rows, cell_names: list[str], path: Path, notes: list[str]) -> None:
    """Drop a final row, such as totals, that has formulas without values. Raise `InputError` for any other row."""
    from openpyxl.utils.cell import coordinate_to_tuple

    if not cell_names:
        return
    row_numbers = {coordinate_to_tuple(name)[0] for name in cell_names}
    if len(row_numbers) > 1 or min(row_numbers) < max(rows, default=0):
        raise InputError(
            f"{path.name} has formulas without cached values in {listing(cell_names, 3)}. Open it in a spreadsheet "
            "application and save it, so that they are calculated, or write values in place of the formulas."
        )
    rows.pop(min(row_numbers), None)
    notes.append(f"Skipped the last row, whose formulas have no cached values: {listing(cell_names, 3)}.")


def _fill_merged_ranges(rows: Rows, merged_ranges: list[str], notes: list[str]) -> None:
    """Copy the value of each merged range to its cells, in rows and columns that have values of their own."""
    from openpyxl.utils.cell import range_boundaries

    row_numbers, columns = sorted(rows), sorted(set().union(*rows.values()))
    filled_ranges = []
    for name in merged_ranges:
        left, top, right, bottom = range_boundaries(name)
        is_title = right > left and len(rows.get(top, ())) == 1
        if is_title or left not in rows.get(top, ()):
            continue
        cells = dict.fromkeys(columns[bisect_left(columns, left) : bisect_right(columns, right)], rows[top][left])
        for number in row_numbers[bisect_left(row_numbers, top) : bisect_right(row_numbers, bottom)]:
            rows[number] |= cells
        filled_ranges.append(name)
    if filled_ranges:
        notes.append(f"Each cell of a merged range is read as that range's value: {listing(filled_ranges, 3)}.")
