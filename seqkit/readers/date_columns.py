"""Which columns of a table hold its dates and times."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from seqkit.errors import InputError
from seqkit.readers.columns import as_text, find_columns, header_key, header_words
from seqkit.readers.date_parts import headed_parts, joined, with_times
from seqkit.readers.dates import to_dates
from seqkit.readers.numbers import numeric_columns, spread_sample
from seqkit.readers.periods import YEAR, is_coarser

# Headers of a column of dates, the surest first.
DATES = (
    *("date", "datetime", "timestamp", "time", "unix", "ds", "day", "week", "yearweek", "epiweek"),
    *("month", "yearmonth", "quarter", "period", "timeperiod", "year"),
)
SURELY = {"date", "dates", "datetime", "timestamp"}
YYYYMMDD, UNIX = r"(19|20)\d{6}([0-2]\d)?", r"1\d{9}(\d{3})?"
MOST_TRIED = 50  # columns, from each side of a table, that may hold dates without being headed so


class Dates(NamedTuple):
    values: np.ndarray | None  # for each row, with NaT where it has none
    columns: list[str]  # all that hold dates or times, and so are no measurements. The first gave the dates
    is_coarser: np.ndarray | None = None  # marks the rows of years, say, among those of months
    days: np.ndarray | None = None  # `values` before a separate column of times was added, if one was


def find_dates(frame: pd.DataFrame, date_column: str | None, date_format: str | None) -> Dates:
    headed = _headed_like_dates(frame)
    asked = find_columns(frame, date_column, "--date-column") if date_column else []
    parts = asked if asked or any(_has_whole_dates(frame[name]) for name in headed) else headed_parts(frame)
    if len(parts) > 1:
        cells = joined(frame[parts], date_format)
        if found := _read(frame, cells, [*parts, *headed], date_format, trusted=True):
            return found
        if asked:
            raise _unreadable(cells)
    headed = [*asked, *headed]

    names = list(dict.fromkeys([*headed, *frame.columns[:MOST_TRIED], *frame.columns[-MOST_TRIED:]]))
    # A column of one date, such as that of the download, comes last.
    tried = frame[sorted(names, key=lambda name: name not in asked and spread_sample(frame[name]).nunique() == 1)]
    numeric = numeric_columns(tried)
    for name, column in tried.items():
        has_numbers = name in numeric
        if name not in headed and has_numbers and not _are_date_numbers(column):
            continue
        cells = _as_weeks(column) if "week" in header_key(name) and not date_format else column
        if found := _read(frame, cells, [name, *headed], date_format, trusted=name in headed or has_numbers):
            return found
        text = as_text(column)
        counts_steps = has_numbers and text.str.len().max() < 6
        if asked and has_numbers and not date_format and (counts_steps or text.isin(["0", "1"]).any()):
            return Dates(None, list(dict.fromkeys(headed)))
        has_years = name in headed and text.str.contains(r"(?:19|20)\d\d\D|\D(?:19|20)\d\d").mean() > 0.9
        if date_column or has_years or (SURELY & set(header_words(name)) and not counts_steps):
            raise _unreadable(column, date_format)
    return Dates(None, headed)


def _has_whole_dates(column: pd.Series) -> bool:
    """By its header, or by its cells unless they hardly vary, as the date of a download does not."""
    if header_key(column.name) in SURELY:
        return True
    text = as_text(spread_sample(column))
    return bool(text.nunique() > 3 and text.str.contains(r"\d[-/.]\w+[-/.]\d").mean() > 0.5)


def _read(
    frame: pd.DataFrame, cells: pd.Series, names: list[str], date_format: str | None, trusted: bool
) -> Dates | None:
    """None unless most of the cells are dates."""
    coarser = np.zeros(len(cells), bool) if date_format or cells.dtype.kind == "M" else is_coarser(cells)
    finest = cells[~coarser]
    found = to_dates(finest, date_format, trusted)
    unread = as_text(finest[np.isnat(found)])
    if len(unread) >= len(finest) / 2:
        return None
    misspelt = unread[unread.str.contains(r"\d.*\d")]
    if len(misspelt) > max(3, len(cells) / 100):
        raise InputError(
            f"{len(misspelt):,} dates in {cells.name!r}, such as {misspelt.iloc[0]!r}, are not written like "
            "the others. Write them all one way, or pass --date-format."
        )
    dates = np.full(len(cells), "NaT", found.dtype)
    dates[~coarser] = found
    timestamps, columns = with_times(frame, dates, list(dict.fromkeys(names)))
    return Dates(timestamps, columns, coarser, days=None if timestamps is dates else dates)


def _unreadable(cells: pd.Series, date_format: str | None = None) -> InputError:
    example = as_text(cells[np.isnat(to_dates(cells, date_format))]).iloc[0]
    return InputError(
        f"Cannot read {example[:40]!r} in {cells.name!r} as a date. "
        "Pass --date-format, such as %d/%m/%Y, or another --date-column."
    )


def _as_weeks(column: pd.Series) -> pd.Series:
    """Under a header that says so, 2020-14 and 202014 are weeks."""
    if column.dtype.kind == "M":
        return column
    return as_text(column).str.replace(rf"^({YEAR})[-/ _]?(\d\d)$", r"\1-W\2", regex=True)


def _headed_like_dates(frame: pd.DataFrame) -> list[str]:
    """The likeliest first."""
    ranks = {}
    for name in frame.columns:
        words = header_words(name)
        if "".join(words) in DATES:
            ranks[name] = DATES.index("".join(words))
        elif "date" in words or (words and words[-1] in {*SURELY, "time"}):
            ranks[name] = len(DATES)
    names = sorted(ranks, key=lambda name: ranks[name])
    return [name for name in names if header_key(name) in SURELY or not _has_fractions(frame[name])]


def _has_fractions(column: pd.Series) -> bool:
    """As a ticker called DAY or TIME has."""
    return bool(as_text(spread_sample(column)).str.fullmatch(r"\d{1,4}\.\d*[1-9]\d*").mean() > 0.5)


def _are_date_numbers(column: pd.Series) -> bool:
    """Without a telling header, numbers are dates only as yyyymmdd, as Unix times in order, or as months in a row."""
    text = as_text(spread_sample(column))
    if text.str.fullmatch(rf"{YEAR}(0[1-9]|1[0-2])").mean() > 0.9:
        months = pd.to_numeric(text, errors="coerce")
        return bool((months // 100 * 12 + months % 100).diff().abs().isin([1, 3]).mean() > 0.8)
    is_sorted = text.is_monotonic_increasing or text.is_monotonic_decreasing
    return bool(text.str.fullmatch(f"({YYYYMMDD}|{UNIX})" if is_sorted else YYYYMMDD).mean() > 0.9)
