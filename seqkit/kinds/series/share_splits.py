"""Share splits: steps in a price that are no gain or loss. It takes the file's own evidence, or the user's word."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from seqkit.errors import InputError, listing
from seqkit.kinds.series import headers
from seqkit.readers.columns import as_text
from seqkit.readers.dates import show_date
from seqkit.readers.numbers import to_numbers

# Each usual ratio, with how far the day's real move may carry the log of the step from it.
RATIOS = {1.5: 0.02, 2: 0.03, 3: 0.06} | dict.fromkeys((4, 5, 6, 7, 8, 10, 12, 15, 20, 25, 30, 35, 40, 50, 100), 0.13)
LEAP = 0.35  # the smallest log step that is examined, a little under 3-for-2
SMALLEST_MARKED = 0.04  # log step, a little under a stock dividend of 5%
USUAL_DAYS = 30  # before a leap, which show the usual step and volume
PANIC = 1.8  # times the usual money traded, from which a leap is a crash


class Quotes(NamedTuple):
    """A file's columns for each row of the table, with NaN for those that it lacks."""

    close: np.ndarray
    adjusted: np.ndarray
    previous: np.ndarray  # the close of the day before
    low: np.ndarray
    high: np.ndarray
    volume: np.ndarray


def log_steps(table: pd.DataFrame) -> np.ndarray:
    """The log of each row's value over the one before it, and 0 in a series' first row."""
    steps = np.diff(np.log(table.value.to_numpy()), prepend=0)
    steps[table.series.cat.codes.diff() != 0] = 0
    return steps


def usual_ratio(step: float) -> float | None:
    """The usual split that a log step is close to.

    >>> usual_ratio(np.log(0.26)), usual_ratio(np.log(10)), usual_ratio(np.log(0.6))
    (4, 0.1, None)
    """
    miss, ratio = min((abs(abs(step) - np.log(ratio)), ratio) for ratio in RATIOS)
    if miss > RATIOS[ratio] or (step > 0 and ratio == 1.5):  # two for three is no usual reverse split
        return None
    return ratio if step < 0 else 1 / ratio


def find_splits(table: pd.DataFrame, frame: pd.DataFrame, target: str, decimal: str) -> np.ndarray:
    """For each row of `table`, the ratio of a split on that day, or 1. Uses no later row.

    `table` is sorted by series and date, and its column `row` points into `frame`, the file's own table.
    """
    steps, ratios = log_steps(table), np.ones(len(table))
    if name := next(filter(headers.is_split_column, frame.columns), None):
        stated = _stated_ratios(frame[name], decimal)[table.row]
        # Many files list their splits and have already taken them out of the price.
        size = np.abs(np.log(np.where(stated > 0, stated, 1)))  # as 4:1 in one file is 1:4 in another
        is_in_the_price = np.abs(np.abs(steps) - size) < size / 2
        return np.where(is_in_the_price, np.exp(-np.sign(steps) * size).round(9), 1)

    leaps = np.flatnonzero(np.abs(steps) > LEAP)
    if not len(leaps):
        return ratios

    def column(is_wanted: Callable[[str], bool]) -> np.ndarray:
        name = next((name for name in frame.columns if name != target and is_wanted(name)), None)
        return np.full(len(table), np.nan) if name is None else to_numbers(frame[name], decimal)[table.row]

    wanted = headers.is_adjusted_close, headers.is_previous_close, headers.is_low, headers.is_high, headers.is_volume
    quotes = Quotes(table.value.to_numpy(), *map(column, wanted))
    series = table.series.cat.codes.to_numpy()
    for at in leaps.tolist():
        before = slice(max(at - USUAL_DAYS, np.searchsorted(series, series[at])), at)
        if np.median(np.abs(steps[before])) <= abs(steps[at]) / 10:  # or else it is too wild a series to tell
            ratios[at] = _ratio_of_leap(quotes, at, quotes.volume[before])
    return ratios


def _ratio_of_leap(quotes: Quotes, at: int, earlier_volumes: np.ndarray) -> float:
    step = _move(quotes.close[at - 1], quotes.close[at])
    ratio = usual_ratio(step)
    real_move = _real_move(quotes, at)
    if real_move is not None:
        return (ratio or np.exp(real_move - step)) if abs(real_move) < abs(step) / 3 else 1
    # A share that has split never trades near its old price that day. One that crashes often does.
    nearest = quotes.high[at] if step < 0 else quotes.low[at]
    if abs(_move(quotes.close[at - 1], nearest)) < abs(step) / 2:
        return 1
    if ratio is None or not (usual := np.median(earlier_volumes)) > 0:
        return 1
    growth = quotes.volume[at] / usual
    if not 0 < growth / ratio < PANIC:  # a split leaves the money traded alone, and a crash multiplies it
        return 1
    if np.log(growth) / np.log(ratio) > 0.5:  # nearer to the volume that the split implies than to the usual one
        return ratio
    # Real volumes double and halve from day to day, which can hide a 2-for-1 split. A calm day then shows it.
    is_calm = _move(quotes.low[at], quotes.high[at]) < 0.05 and np.ptp(earlier_volumes) > 0
    return ratio if ratio == 2 and is_calm else 1


def _real_move(quotes: Quotes, at: int) -> float | None:
    """The day's log return by another price column that allows for splits, if there is one."""
    if np.isfinite(move := _move(quotes.adjusted[at - 1], quotes.adjusted[at])):
        return move
    if abs(_move(quotes.close[at - 1], quotes.previous[at])) > SMALLEST_MARKED:  # the exchange has restated it
        return _move(quotes.previous[at], quotes.close[at])
    # In some files the bars are adjusted and the close is not, so that it lay far outside them.
    if all(abs(_move(quotes.low[day], quotes.close[day])) > LEAP for day in (at - 2, at - 1)):
        return _move(quotes.low[at - 1], quotes.low[at])
    return None


def _stated_ratios(cells: pd.Series, decimal: str) -> np.ndarray:
    """New shares for each old one, from cells such as 4, 4:1 or 1/10."""
    parts = as_text(cells).str.extract(r"^([\d.,]+)(?:\s*(?::|/|-?for-?)\s*([\d.,]+))?$")
    old = to_numbers(parts[1], decimal)
    return np.nan_to_num(to_numbers(parts[0], decimal)) / np.where(old > 0, old, 1)


def _move(before: float, after: float) -> float:
    return float(np.log(after / before)) if before > 0 and after > 0 else np.nan


def marked_splits(table: pd.DataFrame, marks: tuple[str, ...], must_match: bool) -> np.ndarray:
    """As `find_splits`, for the days that the user names as DATE or SERIES@DATE."""
    steps, ratios = log_steps(table), np.ones(len(table))
    for mark in marks:
        name, _, when = mark.rpartition("@")
        if table.date.dtype.kind == "M":
            on_the_day = table.date.dt.normalize() == pd.to_datetime(when[:10], format="ISO8601", errors="coerce")
        else:
            on_the_day = (table.date + 1).astype(str) == when
        found = np.flatnonzero(on_the_day & (np.abs(steps) > SMALLEST_MARKED))
        found = found[table.series.iloc[found] == name] if name else found
        if table.series.iloc[found].nunique() > 1:
            raise InputError(
                f"--split-dates {mark} could mean any of {listing(table.series.iloc[found].unique())}. "
                f"Name the series, as in SERIES@{when}."
            )
        if len(found):
            at = found[np.abs(steps[found]).argmax()]
            ratios[at] = usual_ratio(steps[at]) or np.exp(-steps[at])
        elif must_match:
            raise InputError(
                f"--split-dates cannot have {mark!r}: no price steps by over 4% then. Give the first day at the "
                "new price, as 2020-08-31 or SERIES@2020-08-31, or its row number if there are no dates."
            )
    return ratios


def mark_for(series: str | None, date: object) -> str:
    """What `marked_splits` takes for this day."""
    when = show_date(date).removeprefix("row ")[:10]
    return f"{series}@{when}" if series else when
