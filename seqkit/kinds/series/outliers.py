"""Lone wild values, which would otherwise set a window's scale and drown its seasons."""

import numpy as np

MOST = 2  # on each side of a window
FEWEST_VALUES = 12
DISTANCE = 3  # beyond the other values, in units of their range


def blank_outliers(windows: np.ndarray, seasons: list[int]) -> None:
    """Make them missing. The latest rows stay, as they may begin a new level, and so does a peak that may recur."""
    if windows.shape[1] < FEWEST_VALUES:
        return
    ordered = np.sort(windows)  # with NaN last
    last = np.count_nonzero(~np.isnan(ordered), axis=1) - 1
    each = np.arange(len(windows))
    low, high = ordered[:, MOST], ordered[each, last - MOST]
    floor, ceiling = low - DISTANCE * (high - low), high + DISTANCE * (high - low)
    has_any = (ordered[:, 0] < floor) | (ordered[each, last] > ceiling)

    for number in np.flatnonzero(has_any & (high > low) & (last + 1 >= FEWEST_VALUES)):
        values = windows[number]
        is_wild = (values < floor[number]) | (values > ceiling[number])
        lone = [
            row for row in np.flatnonzero(is_wild[:-MOST]).tolist() if not _may_recur(values, is_wild, row, seasons)
        ]
        values[lone] = np.nan


def _may_recur(values: np.ndarray, is_wild: np.ndarray, row: int, seasons: list[int]) -> bool:
    """Whether the rows a season away are wild too, or are not there to tell. A year is a day longer than 52 weeks."""
    for season in seasons:
        others = [row + lag for lag in (-season - 1, -season, season, season + 1) if 0 <= row + lag < len(values)]
        if is_wild[others].any() or np.isnan(values[others]).all():
            return True
    return False
