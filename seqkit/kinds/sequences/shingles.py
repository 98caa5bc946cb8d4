"""Hashes of short spans of rows (shingles), by which copies are found after shifting, scaling or rounding.

A view maps each row to a symbol, and a shingle hashes consecutive runs of equal symbols. It therefore spans more
rows where a signal is smooth or has few levels, and a constant span has no shingle.
"""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from seqkit.kinds.sequences.store import BASE, Store, hash_rows

MAX_CHANNELS = 3  # that the shape views read
MIN_VALUES = 8  # in a shingle of a value view
# Shape views are invariant to scale and offset: (angle bins, runs in a shingle). 2 bins are a difference's sign.
SHAPE_VIEWS = {"fine": (256, 5), "fine_long": (256, 10), "coarse": (16, 10), "sign": (2, 20)}
# Value views hash whole rows, rounded to this number of decimals.
VALUE_VIEWS = {"exact": None} | {f"decimals_{decimals}": decimals for decimals in range(7)}


class Shingles(NamedTuple):
    """One entry for each occurrence of a shingle in a sequence."""

    hashes: np.ndarray
    sequences: np.ndarray  # indices into the store
    offsets: np.ndarray  # of the shingle's first row within its sequence


def select_channels(values: np.ndarray) -> np.ndarray:
    """Return the indices of the `MAX_CHANNELS` channels that change most often."""
    change_counts = np.count_nonzero((values[1:] > values[:-1]) | (values[1:] < values[:-1]), axis=0)
    return np.argsort(-change_counts, kind="stable")[:MAX_CHANNELS]


def round_values(store: Store, decimals: int | None) -> Store:
    """Return `store` rounded to `decimals`, if that is not None, and with -0.0 replaced by 0.0."""
    values = store.values if decimals is None else store.values.astype(float).round(decimals)
    return store._replace(values=values + 0.0)


def compute_angles(values: np.ndarray) -> np.ndarray:
    """Return the angle of the two differences within each three consecutive rows, in turns from 0 to 1."""
    differences = np.diff(values, axis=0)
    return np.arctan2(differences[1:], differences[:-1]) / (2 * np.pi) % 1


def find_shingles(store: Store, view: str, channels: np.ndarray, sampling: int) -> Shingles:
    """Return the shingles that lie wholly within a sequence of `store`.

    Args:
        store: The sequences, which may share rows.
        view: A key of `SHAPE_VIEWS` or `VALUE_VIEWS`.
        channels: The channels that a shape view reads, each on its own.
        sampling: Keep one hash value in this many, so that copies keep the same shingles.
    """
    if view in VALUE_VIEWS:
        columns = [hash_rows(round_values(store, VALUE_VIEWS[view]).values)]
        run_count, extra_rows = max(math.ceil(MIN_VALUES / store.values.shape[1]), 2), 0
    else:
        bin_count, run_count = SHAPE_VIEWS[view]
        columns = [_quantize_shape(store.values[:, channel], bin_count) + channel * bin_count for channel in channels]
        extra_rows = 1 if view == "sign" else 2

    parts = []
    for symbols in columns:
        hashes, first_rows, last_rows = _hash_runs(symbols.astype(np.uint64), run_count)
        is_sampled = hashes % sampling == 0
        hashes, first_rows, last_rows = hashes[is_sampled], first_rows[is_sampled], last_rows[is_sampled]
        begins = np.searchsorted(first_rows, store.starts)
        counts = np.maximum(np.searchsorted(last_rows + extra_rows, store.starts + store.lengths) - begins, 0)
        sequences, indices = np.repeat(np.arange(len(counts)), counts), concatenate_ranges(begins, counts)
        parts.append((hashes[indices], sequences, first_rows[indices] - store.starts[sequences]))
    return Shingles(*map(np.concatenate, zip(*parts, strict=True)))


def concatenate_ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Return `range(start, start + length)` for each pair, end to end.

    >>> concatenate_ranges(np.array([5, 0]), np.array([2, 3])).tolist()
    [5, 6, 0, 1, 2]
    """
    return np.arange(lengths.sum()) + np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)


def _quantize_shape(readings: np.ndarray, bin_count: int) -> np.ndarray:
    if bin_count == 2:
        return (np.diff(readings) > 0).astype(int)
    return np.rint(compute_angles(np.nan_to_num(readings)) * bin_count).astype(int) % bin_count


def _hash_runs(symbols: np.ndarray, run_count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the hash, first index and last index of each `run_count` consecutive runs of equal symbols.

    The outer two runs contribute one element each, because a window may have cut them short.
    """
    changes = np.flatnonzero(symbols[1:] != symbols[:-1]) + 1
    count = max(len(changes) - run_count + 2, 0)
    first, last = changes[:count] - 1, changes[run_count - 2 :]
    inner_runs = pd.util.hash_array(symbols[changes[:-1]] * np.uint64(BASE) + np.diff(changes).astype(np.uint64))
    hashes = pd.util.hash_array(symbols[first])
    for lag in range(run_count - 2):
        hashes = hashes * np.uint64(BASE) + inner_runs[lag : lag + count]
    return pd.util.hash_array(hashes * np.uint64(BASE) + symbols[last]), first, last
