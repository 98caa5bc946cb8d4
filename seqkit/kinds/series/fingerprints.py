"""Hashes by which a run knows its training rows in a file without dates."""

import numpy as np
import pandas as pd

CHANGES = 16  # of value in a row, which tell where in a series they come from
MAX_DECIMALS = 6  # a copy that is rounded to this many decimals or fewer is also recognised
DENSE_ROWS = 100_000  # above which the hashes of rounded copies are sampled


def seen_hashes(series: np.ndarray, values: np.ndarray, is_seen: np.ndarray) -> np.ndarray:
    """Return the hashes of the rows that `is_seen` marks, as they are and after each rounding that changes them.

    `series` has each row's series number, in rising order.
    """
    parts = []
    sampling = len(values) // DENSE_ROWS + 1
    roundings = (values.round(decimals) + 0.0 for decimals in range(MAX_DECIMALS + 1))  # + 0.0 turns -0.0 into 0.0
    for copy in (values, *(rounded for rounded in roundings if not np.array_equal(rounded, values, equal_nan=True))):
        rows, hashes = _of_changes(series, copy)
        parts.append(_select_last(hashes, series[rows], is_seen[rows]))
        hashes = hashes[is_seen[rows]]
        if copy is not values:
            # Rounding can make a seasonal series repeat exactly, and a repeated hash would match new rows too.
            is_repeated = pd.Index(hashes).duplicated(keep=False)
            parts[-1] = np.setdiff1d(parts[-1], hashes[is_repeated])
            hashes = hashes[~is_repeated & (hashes % sampling == 0)]
        rows, prefix_hashes = _of_beginnings(series, copy)
        parts += [hashes, _select_last(prefix_hashes, series[rows], is_seen[rows])]
    return np.unique(np.concatenate(parts))


def _select_last(hashes: np.ndarray, series: np.ndarray, is_seen: np.ndarray) -> np.ndarray:
    """Return the last seen hash of each series."""
    return pd.Series(hashes[is_seen]).groupby(series[is_seen]).last().to_numpy()


def _of_beginnings(series: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows with a value, and for each a hash of its whole series so far. This knows even a short or flat one."""
    given = np.flatnonzero(~np.isnan(values))
    firsts = np.searchsorted(series[given], series[given])
    places = (np.arange(len(given)) - firsts).astype(np.uint64)
    singles = pd.util.hash_array(pd.util.hash_array(values[given].astype("float32")) + places)
    sums = np.cumsum(singles)
    return given, sums - (sums - singles)[firsts]


def _of_changes(series: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows at which the value changes, and for each a hash of the last changes and the gaps between them.

    This knows a series that has lost its beginning. A flat stretch could be anywhere, so it has no hash.
    """
    given = np.flatnonzero(~np.isnan(values))
    series, values = series[given], values[given].astype("float32")  # coarse enough to survive being saved as text
    rows = np.flatnonzero(np.diff(values, prepend=np.nan) != 0)
    gaps = np.diff(rows, prepend=0).astype(np.uint64)
    singles = pd.util.hash_array(values[rows]) + gaps
    hashes = singles.copy()
    for lag in range(1, CHANGES):
        hashes = hashes * np.uint64(1_000_003) + np.roll(singles, lag)
    earlier_changes = np.arange(len(rows)) - np.searchsorted(series[rows], series[rows])
    complete = earlier_changes >= CHANGES
    return given[rows[complete]], hashes[complete]


def unseen_rows(series: np.ndarray, values: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Mark the rows that follow the last of their series' fingerprints to be among `seen`."""
    found = [compute(series, copy) for compute in (_of_changes, _of_beginnings) for copy in (values, values + 0.0)]
    rows = np.concatenate([own[np.isin(hashes, seen)] for own, hashes in found])
    last_seen = np.full(series.max() + 1, -1)
    np.maximum.at(last_seen, series[rows], rows)
    return np.arange(len(series)) > last_seen[series]
