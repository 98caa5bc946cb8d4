"""Whether a table shows its target to be a traded price. Only such a series is modelled as log returns."""

from itertools import permutations

import numpy as np
import pandas as pd

from seqkit.kinds.series import headers
from seqkit.kinds.series.events import stretches
from seqkit.readers.dates import show_date
from seqkit.readers.numbers import to_numbers

CYCLES = (4, 5, 6, 7, 12, 24, 48, 52, 96, 168)  # rows in the usual days, weeks and years
ROUNDING = 0.001  # of a price
MOST_EXAMINED = 25  # series of a large panel


def has_bars(columns: dict[str, np.ndarray], target: str) -> bool:
    """Whether the table has an open, a high, a low and a close, in any language.

    Two columns between a high and a low are needed, as produce prices and temperatures have one there too.
    """
    # An adjusted close can lie far from the day's range, so any price column may show the bars.
    witnesses = filter(headers.is_price_name, columns) if headers.is_price_name(target) else [target]
    for name in witnesses:
        others = [values for other, values in columns.items() if other != name]
        if _in_bars(columns[name], others, inside=1 if headers.is_close(name) else 2):
            return True
    return False


def _in_bars(values: np.ndarray, others: list[np.ndarray], inside: int) -> bool:
    """Whether two of the other columns are a high and a low with this many columns between them, `values` included."""
    traded = values > 0
    if not traded.any():
        return False
    ratios = [np.nan_to_num(other[traded] / values[traded]) for other in others]
    near = [ratio for ratio in ratios if 0.8 < np.median(ratio) < 1.25]

    def lies_between(middle: np.ndarray | float, low: np.ndarray, high: np.ndarray) -> bool:
        return bool(((low <= middle) & (middle <= high)).mean() > 0.9)

    for low, high in permutations(near, 2):
        if (high > low).any() and lies_between(1, low, high):
            rest = [ratio for ratio in near if ratio is not low and ratio is not high]
            if 1 + sum(lies_between(ratio, low, high) for ratio in rest) >= inside:
                return True
    return False


def outside_their_range(table: pd.DataFrame, frame: pd.DataFrame, decimal: str) -> list[str]:
    """A note on closes above their own high or below their own low. `table.row` points into `frame`."""
    closes = (name for name in frame if headers.is_close(name) and not headers.is_adjusted(name))
    found = next(closes, None), next(filter(headers.is_low, frame), None), next(filter(headers.is_high, frame), None)
    if None in found:
        return []
    close, low, high = (to_numbers(frame[name], decimal)[table.row] for name in found)
    is_outside = (close > 0) & (low > 0) & ((close < low * (1 - ROUNDING)) | (close > high * (1 + ROUNDING)))
    if not is_outside.any():
        return []
    at = is_outside.argmax()
    return [
        f"{found[0]!r} lies outside the row's own low and high in {is_outside.sum():,} of the rows, first on "
        f"{show_date(table.date.iloc[at])} ({close[at]:g}, against {low[at]:g} to {high[at]:g}). Check those prices."
    ]


def are_traded(table: pd.DataFrame, targets: list[str], bars: bool, has_tickers: bool) -> bool:
    """Only the first half of each series is judged, so that no test row has a say in the choice of model."""
    each = stretches(table)
    sample = (table.iloc[own] for own in each[:: len(each) // MOST_EXAMINED + 1])
    halves = [rows.iloc[: len(rows) // 2 + 1] for rows in sample]
    if bars:
        halves = [rows[rows.value != 0] for rows in halves]  # days without trading
    if any((rows.value <= 0).any() for rows in halves):
        return False
    if np.mean([has_season(rows) for rows in halves]) > 0.5:
        return False
    whole_numbers = all((rows.value % 1 == 0).all() for rows in halves)
    named_close = all(map(headers.is_close, targets))
    if named_close and not whole_numbers:
        return True
    if named_close or bars:  # some currencies have no cents
        return not np.mean([_spread_ratio(rows.value) < 0.3 for rows in halves]) > 0.5
    if whole_numbers:
        return False
    if all(headers.is_close_of_ticker(name) or (has_tickers and headers.is_price_name(name)) for name in targets):
        return True
    return bool(np.mean([_on_trading_days(rows.date) and _wanders(rows.value) for rows in halves]) > 0.5)


def has_season(rows: pd.DataFrame) -> bool:
    """Whether the steps of a positive series repeat after a usual cycle, or its monthly means after a year."""
    logs = np.log(rows.value)
    if any(_repeats(np.diff(logs), cycle) for cycle in CYCLES):
        return True
    if rows.date.dtype.kind != "M":
        return False
    monthly = logs.groupby(rows.date.to_numpy().astype("datetime64[M]")).mean()
    return _repeats(np.diff(monthly), 12)


def _repeats(steps: np.ndarray, cycle: int) -> bool:
    """Steps must be much more alike a cycle apart than half a cycle apart, and beyond chance by four deviations."""
    pairs = len(steps) - cycle
    if pairs < 10 or not np.ptp(steps):
        return False
    ranks = pd.Series(steps).rank()  # so that one crash counts for little
    with np.errstate(all="ignore"):
        whole, half = ranks.autocorr(cycle), ranks.autocorr(cycle // 2)
    return bool(whole > np.tanh(4 / np.sqrt(pairs - 3)) and whole > max(half, 0) + 0.15)


def _on_trading_days(dates: pd.Series) -> bool:
    """Whether there is a row on most weekdays, and on no weekend."""
    if dates.dtype.kind != "M" or len(dates) < 2:
        return False
    return bool(dates.dt.day_of_week.max() < 5 and dates.diff().median() <= pd.Timedelta(days=1))


def _wanders(values: pd.Series) -> bool:
    """Whether a series moves like a random walk with steps of a few percent."""
    return bool(len(values) >= 100 and np.diff(np.log(values)).std() < 0.1 and 0.3 < _spread_ratio(values) < 2.5)


def _spread_ratio(values: pd.Series) -> float:
    """The variance of long changes over that of a random walk with the same steps. Near 0 for values that revert."""
    logs, lag = np.log(values.to_numpy()), min(20, len(values) // 10)
    if lag < 4 or not (one_step := np.diff(logs).var()):
        return np.nan
    return float((logs[lag:] - logs[:-lag]).var() / (lag * one_step))
