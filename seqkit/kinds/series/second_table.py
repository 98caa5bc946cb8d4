"""Cut off a second table that stands under the first."""

import numpy as np
import pandas as pd

from seqkit.kinds.series.headers import STARTS_LIKE_DATA
from seqkit.readers.columns import as_text, header_key
from seqkit.readers.numbers import is_null, numeric_columns

FEWEST_ROWS = 3  # of either table
FIRST_COLUMNS = 8  # that are looked at
MOST_TRIED = 50  # rows that may be a header


def first_table(frame: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    left = frame.iloc[:, :FIRST_COLUMNS]
    numeric = numeric_columns(left.head(300).iloc[:, 1:])
    if not numeric or left[numeric[0]].dtype.kind in "iuf":
        return frame
    words = as_text(left[numeric[0]])
    rows = np.flatnonzero(words.str.contains(r"^\D*[A-Za-z]") | (words == numeric[0]))
    rows = rows[~is_null(words.iloc[rows]) & (rows >= FEWEST_ROWS) & (rows < len(frame) - FEWEST_ROWS)]
    for row in rows[:MOST_TRIED]:
        has_title = bool(is_null(left.iloc[row - 1, 1:]).all())
        is_header = _is_another_header(left, row) or (has_title and _is_the_header(left, row))
        if is_header and not _goes_on(left.drop(columns=numeric), row):
            notes.append(f"Left out a second table, and all below it: {len(frame) - row - 1:,} rows.")
            return frame.iloc[: row - 1 if has_title else row]
    return frame


def _is_the_header(frame: pd.DataFrame, row: int) -> bool:
    return list(map(header_key, as_text(frame.iloc[row, 1:]))) == list(map(header_key, frame.columns[1:]))


def _is_another_header(frame: pd.DataFrame, row: int) -> bool:
    """Words that differ from each other and from the table's own, under rows of data."""
    cells, first_column = as_text(frame.iloc[row]), as_text(frame.iloc[: row + FEWEST_ROWS, 0])
    if _is_the_header(frame, row) or cells.str.contains(STARTS_LIKE_DATA).any() or not cells[cells != ""].is_unique:
        return False
    heads_first_column = cells.iloc[0] != "" or frame.columns[0] == "column 1"
    above = frame.iloc[row - FEWEST_ROWS - 1 : row].apply(lambda column: as_text(column).str.contains(STARTS_LIKE_DATA))
    is_under_data = above.any(axis=1).sum() >= FEWEST_ROWS
    return bool(heads_first_column and is_under_data and (first_column == cells.iloc[0]).sum() == 1)


def _goes_on(keys: pd.DataFrame, row: int) -> bool:
    """Whether the next rows have new dates that are written like the old, as where files were joined."""
    spelt = keys.iloc[: row + 1 + FEWEST_ROWS].apply(as_text)
    is_repeat = spelt.duplicated().iloc[row + 1 :]
    forms = spelt.iloc[:, 0].str.replace(r"\d\d?", "0", regex=True).str.replace(r"[A-Za-z ]+", "a", regex=True)
    return bool(not is_repeat.any() and forms.iloc[row + 1 :].isin(forms.iloc[: row - 1]).mean() > 0.5)
