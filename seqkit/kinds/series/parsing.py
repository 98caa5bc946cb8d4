"""From a file to its dates and numbers, with one row for each row of the file."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from seqkit.errors import InputError
from seqkit.kinds.series import layouts, time_index
from seqkit.kinds.series.columns import Columns, Trained, choose_columns, get_stated_series_columns
from seqkit.kinds.series.options import SeriesFile
from seqkit.readers.date_columns import Dates, find_dates
from seqkit.readers.dates import needs_utc, utc_offsets
from seqkit.readers.delimited import UnevenRows
from seqkit.readers.markers import without_cells, without_numbers, words_among
from seqkit.readers.numbers import find_decimal, read_numbers
from seqkit.readers.tables import Source, read_table


class Parsed(NamedTuple):
    frame: pd.DataFrame  # the cells, with time running down
    as_written: pd.DataFrame  # the same, with any words that stand for a missing value
    columns: Columns
    dates: Dates
    is_in_utc: bool
    numbers: pd.DataFrame  # the targets, and those covariates that are numbers
    decimal: str
    steps: pd.Series | None  # the numbers that order the rows of an undated table


def parse(source: Source | pd.Series, given: SeriesFile, trained: Trained, notes: list[str]) -> Parsed:
    with_kept = given.replace(features=given.features + trained.keep)  # so that turning a table keeps those too
    frame, chosen = layouts.upright(_read(source, given, notes), with_kept, trained.target, notes)
    given = given.replace(**chosen)
    dates = find_dates(frame, given.date_column, given.date_format)
    if dates.days is not None and given.every not in ("minute", "hour"):
        dates = time_index.drop_redundant_times(frame, dates, get_stated_series_columns(frame, given, trained))
    dates, is_in_utc = _in_utc_or_not(dates, frame, given, notes)
    if dates.values is None and given.date_format and trained == Trained():
        raise InputError("No column has dates in that --date-format. Correct it, or name the --date-column.")
    steps = time_index.read_steps(frame, dates, given)
    row_times = dates.values if steps is None else steps.to_numpy()
    blanked = without_cells(frame, words_among(given.missing))
    column_notes: list[str] = []
    columns = choose_columns(blanked, row_times, dates.columns, given, trained, column_notes)
    if row_times is None:
        steps = time_index.find_descending_steps(frame, dates, columns.series)
    if steps is not None:
        notes.append(f"Found no dates, so the numbers in {steps.name!r} order the rows.")
    elif dates.values is None:
        notes.append("Found no dates, so values are taken in file order, oldest first. See --date-column.")
    notes += column_notes
    as_written, frame = (
        frame,
        blanked.assign(**frame[columns.series]),
    )  # as M may be a missing reading, and also a ticker

    used = list(dict.fromkeys(columns.targets + [name for name in columns.covariates if name in columns.numeric]))
    decimal = given.decimal or find_decimal(frame[columns.numeric], used)
    is_dated = np.ones(len(frame), bool) if row_times is None else pd.notna(row_times)
    numbers = read_numbers(frame[used], decimal, is_dated, notes)
    if row_times is None and columns.is_every_column and not given.layout:
        layouts.refuse_sideways(frame, numbers[columns.targets])
    numbers = without_numbers(numbers, given.missing, notes)
    return Parsed(frame, as_written, columns, dates, is_in_utc, numbers, decimal, steps)


def _read(source: Source | pd.Series, given: SeriesFile, notes: list[str]) -> pd.DataFrame:
    source = source.to_frame() if isinstance(source, pd.Series) else source
    try:
        return read_table(source, notes, given.separator, is_ragged=given.layout == "rows")
    except UnevenRows as error:
        raise InputError(f"{error} If each row is a series, pass --layout rows.") from None


def _in_utc_or_not(dates: Dates, frame: pd.DataFrame, given: SeriesFile, notes: list[str]) -> tuple[Dates, bool]:
    if dates.values is None or given.times == "local":
        return dates, False
    offsets = utc_offsets(frame[dates.columns[0]])
    if offsets is None or not (given.times == "utc" or (not given.every and needs_utc(dates.values, offsets))):
        return dates, False
    if not given.times:
        notes.append("A local hour comes twice, so all times are read, and forecast, in UTC. See --times.")
    return dates._replace(values=dates.values - offsets), True
