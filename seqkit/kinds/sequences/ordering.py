"""Parse a time column, check that it is a time axis, and order each recording's rows by it."""

import numpy as np
import pandas as pd

from seqkit.errors import InputError
from seqkit.readers.columns import header_key
from seqkit.readers.dates import needs_utc, to_dates, to_times, utc_offsets
from seqkit.readers.numbers import is_numeric, to_numbers

DAY_SECONDS = 86_400
DAY_LENGTHS = (24, 1440, DAY_SECONDS)  # in hours, minutes and seconds
MAX_REVERSAL_SHARE = 0.15  # of time steps that run against the majority direction; above it, rows count as shuffled
MIN_INTERLEAVED_COUNT = 8  # adjacent row pairs that sorting would separate, to conclude that the time restarts
MIN_Z_SCORE = 4  # for a difference between lag-1 autocorrelations


def read_times(frame: pd.DataFrame, name: str, decimal: str) -> np.ndarray:
    """Parse column `name` as numbers, as datetime64 or, for times of day without a date column, as timedelta64."""
    cells = frame[name]
    if cells.dtype.kind == "m":
        return cells.dt.total_seconds().to_numpy()
    times = to_numbers(cells, decimal) if is_numeric(cells) else to_dates(cells)
    if times.dtype.kind == "M" and (offsets := utc_offsets(cells)) is not None and needs_utc(times, offsets):
        times = times - offsets
    if pd.isna(times).all() and (clock := to_times(cells)) is not None:
        days = [to_dates(frame[other]) for other in frame if header_key(other) == "date"]
        times = days[0] + clock if days else clock
    if pd.isna(times).mean() > 0.5:
        raise InputError(f"Cannot read {cells.name!r} as numbers or dates. Name another --time-column.")
    if times.dtype.kind == "f" and not (times % 1).any():
        return times.astype(int)
    return times


def to_float_times(times: np.ndarray) -> np.ndarray:
    """Convert the result of `read_times` to floats: seconds for dates and times of day, and NaN if missing."""
    if times.dtype.kind == "M":
        times = times - np.datetime64(0, "s")
    return times / np.timedelta64(1, "s") if times.dtype.kind == "m" else times.astype(float)


def is_regular(steps: np.ndarray) -> bool:
    """Return whether at least 80% of the time `steps` are within 50% of their median, which is positive."""
    median_step = np.median(steps) if len(steps) else 0
    return bool(median_step > 0 and np.mean(np.abs(steps - median_step) <= median_step / 2) >= 0.8)


def is_time_axis(name: str, times: np.ndarray, recordings: np.ndarray, signals: pd.DataFrame) -> bool:
    """Return whether a column that was selected by its header orders the rows, unlike a duration or a temperature.

    Args:
        name: The column's header.
        times: Its values, from `read_times`.
        recordings: Each row's recording index.
        signals: Each row's channels and label code.

    Raises:
        InputError: If the values are unordered and nothing shows whether the rows are shuffled.
    """
    if times.dtype.kind == "M":
        return True
    rows = pd.DataFrame({"time": to_float_times(times), "recording": recordings}).dropna()
    steps = rows.groupby("recording").time.diff()
    direction_counts = pd.DataFrame({"rises": steps > 0, "falls": steps < 0}).groupby(rows.recording).sum().to_numpy()
    if direction_counts.min(axis=1).sum() <= MAX_REVERSAL_SHARE * direction_counts.sum():
        return True
    sorted_rows = rows.sort_values(["recording", "time"], kind="stable")
    sorted_steps = sorted_rows.groupby("recording").time.diff().dropna().to_numpy()
    if is_regular(sorted_steps) and np.mean(sorted_steps == 0) < 0.05:
        return True

    # Shuffling destroys autocorrelation, so the true row order is the one with more of it.
    ranks = signals.groupby(recordings).rank()
    ranks = (ranks - ranks.groupby(recordings).transform("mean")).fillna(0).to_numpy()
    file_rows = rows.sort_values("recording", kind="stable")
    gains = _compute_autocorrelation(ranks, sorted_rows.recording) - _compute_autocorrelation(
        ranks, file_rows.recording
    )
    threshold = MIN_Z_SCORE * np.sqrt(2 / len(sorted_steps))
    if (gains < -threshold).any():
        return False
    are_recordings_mixed = (rows.recording.diff() != 0).mean() > 0.5 + rows.recording.nunique() / len(rows) / 2
    is_nearly_sorted = np.mean(np.abs(sorted_rows.index - file_rows.index)) < len(rows) / len(direction_counts) / 10
    if (gains > threshold).any() or are_recordings_mixed or is_nearly_sorted:
        return True
    raise InputError(
        f"The values of {name!r} are unordered, so either the rows are shuffled or the column is a measurement, such "
        f"as a duration. Pass --time-column {name!r} to sort by it, or list it in --features to keep the row order."
    )


def _compute_autocorrelation(centred_values: np.ndarray, recordings: pd.Series) -> np.ndarray:
    """Return each column's lag-1 autocorrelation within recordings, with rows in the order of `recordings.index`."""
    values = centred_values[recordings.index]
    products = (values[1:] * values[:-1])[np.diff(recordings) == 0]
    return products.sum(axis=0) / np.maximum((values**2).sum(axis=0), 1)


def order_rows(rows: pd.DataFrame) -> pd.DataFrame:
    """Sort `rows` by recording, and each recording by its own times, independently of the other recordings.

    Args:
        rows: A table with the columns `recording` and `time`.

    Returns:
        The sorted table, with times of day as seconds, and with the column `time_step`: the time since the
        recording's previous row. That is NaN in its first row, and negative only where the time restarts.
    """
    rows = rows.sort_values("recording", kind="stable")
    is_clock = rows.time.dtype.kind == "m"
    times = to_float_times(rows.time.to_numpy())
    if is_clock:
        rows = rows.assign(time=times.copy())
    recordings, order = rows.recording.to_numpy(), np.arange(len(rows))
    is_inside = np.diff(recordings) == 0
    for recording in np.unique(recordings[1:][is_inside & (np.diff(times) < 0)]):
        span = slice(*np.searchsorted(recordings, [recording, recording + 1]))
        recording_order, times[span] = _order_recording(times[span], is_clock)
        order[span] = span.start + recording_order
    return rows.iloc[order].assign(time_step=np.append(np.nan, np.where(is_inside, np.diff(times), np.nan)))


def _order_recording(times: np.ndarray, is_clock: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return the permutation that orders one recording, and its times in that order, unwrapped at midnight."""
    if is_clock:
        distinct_times = np.unique(times)
        gaps = np.diff(distinct_times)
        if gaps.max() > DAY_SECONDS / 2:  # the recording is shortest if it starts after this gap
            times = times + DAY_SECONDS * (times <= distinct_times[gaps.argmax()])
    else:
        times = _unwrap_numeric_clock(times)
    steps = np.diff(times)
    rise_count, fall_count = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    order, segments = np.arange(len(times)), np.zeros(len(times))
    if min(rise_count, fall_count) <= MAX_REVERSAL_SHARE * (rise_count + fall_count):
        if fall_count > rise_count:
            order, times = order[::-1], times[::-1]
        if is_clock:
            times = times + DAY_SECONDS * np.cumsum(np.diff(times, prepend=times[0]) < -DAY_SECONDS / 2)
        segments[1:] = np.cumsum(_find_restarts(times))
    by_time = np.lexsort([times, segments])
    return order[by_time], times[by_time]


def _unwrap_numeric_clock(times: np.ndarray) -> np.ndarray:
    """Unwrap hours, minutes or seconds of the day at midnight, if that makes all steps of `times` about equal.

    >>> _unwrap_numeric_clock(np.array([22.0, 23.0, 0.0, 1.0])).tolist()
    [22.0, 23.0, 24.0, 25.0]
    """
    for period in DAY_LENGTHS:
        if len(times) > 3 and times.min() >= 0 and times.max() <= period:
            unwrapped = np.unwrap(times, period=period)
            steps = np.diff(unwrapped)
            if np.allclose(steps, np.median(steps), rtol=0.5, atol=0):
                return unwrapped
    return times


def _find_restarts(times: np.ndarray) -> np.ndarray:
    """Mark the steps at which mostly increasing `times` restart. Rows or blocks that are merely misplaced do not."""
    steps, order = np.diff(times), np.argsort(times, kind="stable")
    sorted_steps, rises = np.diff(times[order]), steps[steps > 0]
    if not (steps < 0).any() or np.allclose(sorted_steps, sorted_steps[0], rtol=0.01, atol=0):
        return np.zeros(len(steps), bool)
    median_step, min_gap = np.median(rises), 5 * np.quantile(rises, 0.9)
    is_large_fall = steps <= -3 * median_step
    # Overlapping time ranges: sorting would insert other rows between consecutive samples.
    is_interleaved = (steps > 0) & (steps <= 2 * median_step) & (np.diff(np.argsort(order)) > 1)
    overlaps = is_interleaved.sum() >= max(MIN_INTERLEAVED_COUNT, 4 * is_large_fall.sum())
    # Disjoint time ranges: a counter wraps around to zero, and sorting would leave a gap where it joins the ranges.
    falls_to_zero = ((steps < 0) & (np.abs(times[1:]) <= min_gap)).any()
    wraps = falls_to_zero and (sorted_steps[np.diff(order) != 1] > min_gap).any()
    return is_large_fall & (overlaps or wraps)
