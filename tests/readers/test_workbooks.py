"""Hidden sheets, merged cells and formulas in .xlsx files."""

import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

import seqkit
from seqkit.readers import files, tables

ROWS = [["units", "revenue"], [1, 10], [2, 20], [3, 30]]


def build_workbook(rows=ROWS):
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    return workbook


@pytest.fixture
def read_workbook(tmp_path):
    def read_workbook(workbook, replacements=()):
        """Return the cells and notes, after `replacements` in the XML to imitate another writer."""
        workbook.save(buffer := io.BytesIO())
        with zipfile.ZipFile(buffer) as source, zipfile.ZipFile(tmp_path / "a.xlsx", "w") as target:
            for name in source.namelist():
                content = source.read(name).decode().replace("<v></v>", "<v />").replace("<v/>", "<v />")
                for old, new in replacements:
                    content = content.replace(old, new)
                target.writestr(name, content)
        return tables.read_table(tmp_path / "a.xlsx", notes := []).to_numpy().tolist(), " ".join(notes)

    return read_workbook


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_hidden_sheet_is_skipped(read_workbook, state):
    workbook = build_workbook()
    sheet = workbook.create_sheet("old")
    sheet.sheet_state = state
    for row in ROWS * 2:
        sheet.append(row)
    assert read_workbook(workbook) == (ROWS, "Skipped hidden sheets: 'old'.")


def test_hidden_rows_are_read_with_a_note(read_workbook):
    workbook = build_workbook()
    workbook.active.row_dimensions[3].hidden = True
    cells, notes = read_workbook(workbook)
    assert cells == ROWS
    assert "hidden rows" in notes


def test_merged_title_and_header_are_not_repeated(read_workbook):
    workbook = build_workbook([["Sales"], ROWS[0], [], *ROWS[1:]])
    for cell_range in ("A1:B1", "A2:A3", "B2:B3"):
        workbook.active.merge_cells(cell_range)
    assert read_workbook(workbook)[0] == ROWS


@pytest.mark.parametrize("layout", ["merged rows", "merged columns"])
def test_merged_series_names(tmp_path, layout):
    dates = pd.date_range("2024-01-01", periods=12, name="Date")
    closes = pd.DataFrame({"A": np.arange(12) + 1.5, "B": np.arange(12) + 20.5}, dates).rename_axis(columns="Ticker")
    if layout == "merged rows":
        closes.T.stack().to_frame("Close").to_excel(tmp_path / "a.xlsx")
    else:
        pd.concat({"Close": closes, "Volume": closes * 100}, axis=1, names=["Price"]).to_excel(tmp_path / "a.xlsx")
    table = seqkit.load_series(tmp_path / "a.xlsx").table
    assert table.groupby("series", observed=True).value.agg(list).to_dict() == closes.to_dict("list")


FORMULA_ROWS = [ROWS[0], [1, "=A2*10"], [2, "=A3*10"], ROWS[3]]


@pytest.mark.parametrize("cached_value", ["<v />", "<v>0</v>"], ids=["openpyxl", "xlsxwriter"])
def test_formulas_without_cached_values_are_refused(read_workbook, cached_value):
    with pytest.raises(seqkit.InputError, match="formulas without cached values in 'B2', 'B3'"):
        read_workbook(build_workbook(FORMULA_ROWS), [("<v />", cached_value)])


def test_cached_values_are_read(read_workbook):
    calculated = [("<v />", "<v>0</v>"), ('fullCalcOnLoad="1"', "")]
    assert read_workbook(build_workbook(FORMULA_ROWS), calculated)[0][1:3] == [[1, 0], [2, 0]]
    empty_strings = [("><f>", ' t="str"><f>')]
    assert read_workbook(build_workbook(FORMULA_ROWS), empty_strings)[0][1:3] == [[1, ""], [2, ""]]


def test_uncalculated_totals_are_skipped(read_workbook):
    cells, notes = read_workbook(build_workbook([*ROWS, ["Total", "=SUM(B2:B4)"]]))
    assert cells == ROWS
    assert "'B5'" in notes


def test_size_limit_applies_after_decompression(tmp_path, monkeypatch):
    build_workbook().save(path := tmp_path / "a.xlsx")
    monkeypatch.setattr(files, "MOST_BYTES", path.stat().st_size)
    with pytest.raises(seqkit.InputError, match="limit of 2 GB"):
        tables.read_table(path, [])
