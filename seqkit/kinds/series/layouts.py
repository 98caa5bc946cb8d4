"""Turn a table in which time runs along the rows, with a row for each series or each year, so that it runs down."""

import re
from itertools import groupby

import numpy as np
import pandas as pd

from seqkit.errors import InputError, listing
from seqkit.kinds.series import grids, headers, owners
from seqkit.kinds.series.columns import COUNTERS
from seqkit.kinds.series.date_headers import split_at_dates
from seqkit.kinds.series.melting import Upright, melt
from seqkit.kinds.series.options import SeriesFile
from seqkit.kinds.series.second_table import first_table
from seqkit.readers.columns import as_text, find_columns, header_key, named, require_rows
from seqkit.readers.numbers import numeric_columns, to_numbers

FEWEST_STEPS = 8  # of a row that may be a series, or half as many if it has a name


def upright(table: pd.DataFrame, given: SeriesFile, trained_on: str | None, notes: list[str]) -> Upright:
    """`table` is as `read_table` gives it."""
    may_turn = given.layout != "columns"
    if may_turn and (parts := split_at_dates(table, given, notes)):
        return grids.from_months_down(*parts, given) or _from_rows(*parts, given)

    frame = headers.with_header(table, given.target or trained_on)
    require_rows(frame)
    frame = first_table(frame, notes)
    if may_turn and (grid := grids.from_years_down(frame, given, notes)):
        return grid
    if given.layout == "rows":
        frame = _under_step_numbers(frame)
        steps = _step_columns(frame, notes)
        return _from_rows(frame.loc[:, : steps[0]].iloc[:, :-1], frame[steps], None, given)
    return Upright(frame, options={})


def refuse_sideways(frame: pd.DataFrame, numbers: pd.DataFrame) -> None:
    """Stop if the rows of a table without dates may be its series, as well as these columns of `numbers`."""
    rows, columns = numbers.shape
    others = frame.drop(columns=numbers.columns)
    words = others.drop(columns=numeric_columns(others))
    unique = [as_text(cells) for _, cells in words.items() if cells.is_unique]
    has_ids = columns >= FEWEST_STEPS / 2 and bool(unique)
    has_names = columns > 1 and any(not cells.str.contains(r"\d").any() for cells in unique)
    along, down = (pd.Series(np.diff(numbers, axis=axis).ravel()).dropna().abs().median() for axis in (1, 0))
    runs_along = columns >= FEWEST_STEPS and (columns >= rows or along < down)
    if has_ids or has_names or runs_along:
        raise InputError(
            f"The table has no dates, so its series may be its {rows:,} rows or its {columns:,} columns. "
            "Pass --layout rows if each row is one, or --layout columns if time runs down."
        )


def _from_rows(labels: pd.DataFrame, values: pd.DataFrame, dates: pd.Series | None, given: SeriesFile) -> Upright:
    """With a series in each row of `values`, and any `dates` for its columns."""
    row_names = _row_names(labels, given)
    date_column = None if dates is None else "date"
    if given.target:
        frame = _asked_rows(values, row_names, given.target, given.features + given.known)
        frame = frame if dates is None else frame.assign(date=dates.array)
        return Upright(frame, {"date_column": date_column, "series_column": owners.NONE})

    features = [name for name in labels if header_key(name) in map(header_key, given.features)]
    of_columns = pd.DataFrame() if dates is None else dates.to_frame("date")
    frame = melt(values, labels[features].assign(series=row_names.array), of_columns)
    return Upright(frame, {"date_column": date_column, "series_column": "series", "target": "value"})


def _asked_rows(values: pd.DataFrame, row_names: pd.Series, target: str, inputs: tuple[str, ...]) -> pd.DataFrame:
    """Each as a column."""
    wanted = {header_key(name) for name in (target, *target.split(","), *inputs)}
    is_wanted = row_names.map(header_key).isin(wanted).to_numpy()
    if not is_wanted.any():
        raise InputError(f"There is no row {target!r}. Set --target to one of {listing(row_names, 30)}.")
    return named(values[is_wanted].T.reset_index(drop=True), row_names[is_wanted])


def _row_names(labels: pd.DataFrame, given: SeriesFile) -> pd.Series:
    """From the fewest columns that tell the rows apart, words before numbers. Failing that, with the row's number."""
    if given.series_column == owners.NONE:
        return as_text(pd.Series(["value"] * len(labels)))
    if given.series_column:
        chosen = find_columns(labels, given.series_column, "--series-column")
    else:
        numeric = numeric_columns(labels)
        words = [name for name in labels if name not in numeric]
        codes = [name for name in numeric if owners.is_code(name) or not words]
        chosen = owners.tell_apart(labels[words + codes], groups=np.zeros(len(labels), int))[0] or words[:1]
    positions, distinct = owners.name_rows(labels[chosen])
    found = pd.Series(np.array([*distinct, ""], object)[positions])
    is_unclear = found == "" if given.series_column else (found == "") | found.duplicated(keep=False)
    numbered = [f"{name} row {number}" for number, name in enumerate(found, start=1)]
    return as_text(found.mask(is_unclear, numbered))


def _under_step_numbers(frame: pd.DataFrame) -> pd.DataFrame:
    """In a table without a header, a first row that counts 1, 2, 3 is one after all."""
    numbers = to_numbers(frame.iloc[0], ".")
    numbers = numbers[~np.isnan(numbers)]
    counts = len(numbers) > 1 and numbers[0] in (0, 1) and (np.diff(numbers) == 1).all()
    return named(frame.iloc[1:], frame.iloc[0]) if counts and not _has_header(frame) else frame


def _has_header(frame: pd.DataFrame) -> bool:
    return not all(name.startswith("column ") for name in frame.columns)


def _step_columns(frame: pd.DataFrame, notes: list[str]) -> list[str]:
    """The longest run of headers that differ only in a number, or else all numbers that do not name the rows."""
    counters = (*COUNTERS, "column1") if _has_header(frame) else ()
    numeric = [name for name in numeric_columns(frame) if not owners.is_code(name) and header_key(name) not in counters]
    if len(numeric) < FEWEST_STEPS / 2:
        raise InputError(f"--layout rows needs a column of numbers for each step, and this table has {len(numeric)}.")
    steps = list(frame.loc[:, numeric[0] : numeric[-1]].columns)
    runs = (list(run) for _, run in groupby(steps, key=lambda name: re.sub(r"\d+", "0", name)))
    numbered = max(runs, key=len)
    if len(numbered) < FEWEST_STEPS / 2 or len(numbered) == len(steps):
        return steps
    notes.append(f"The steps are {numbered[0]!r} to {numbered[-1]!r}, and no other numbers are read.")
    return numbered
