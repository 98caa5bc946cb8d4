"""Find the windows that were cut from one recording before they reached us, so that no split separates them.

Shared shingles propose pairs of windows with a shift. A pair is accepted if its overlapping rows are equal, or have
the same shape to within rounding error, which allows for per-window scaling and missing readings.
"""

import numpy as np
import pandas as pd

from seqkit.kinds.sequences.shingles import (
    MIN_VALUES,
    SHAPE_VIEWS,
    compute_angles,
    concatenate_ranges,
    find_shingles,
    select_channels,
)
from seqkit.kinds.sequences.store import Store

MAX_CANDIDATES = 4  # verified for each window
MAX_COMPARED_ROWS = 256  # of one overlap
PAIRS_PER_BATCH = 2000
DENSE_ROWS = 100_000  # above which shingles are sampled
ANGLE_BINS = 2**14
MAX_TOLERANCE = 0.016  # turns
INEXACT_COST, MISMATCH_COST = 0.5, 2.0  # bits for each compared angle
MIN_CHANNEL_BITS = -10  # one channel that disagrees rejects a pair, as others may be a common stimulus
RECURRENCE_LAG = 3  # rows, over which a smooth random signal departs from a sinusoid
MARGIN_BITS = 10  # beyond what the best of all alignments reaches by chance


def find_recordings(store: Store) -> tuple[np.ndarray, np.ndarray]:
    """For each sequence, the number of its recording and the row of that recording at which it starts.

    >>> values = np.random.default_rng(0).normal(size=(40, 1))
    >>> find_recordings(Store.of([values[5:25], 3 * values[:20] + 1, -values[:20], values[15:35]]))
    (array([0, 0, 1, 0]), array([ 5,  0,  0, 15]))
    """
    store = Store.of(list(store.each()))
    channels = select_channels(store.values)
    pairs = _find_candidates(store, channels)
    is_match = np.zeros(len(pairs), bool)
    if len(pairs):
        shapes = _Shapes(store._replace(values=store.values[:, channels]))
        for first in range(0, len(pairs), PAIRS_PER_BATCH):
            batch = slice(first, first + PAIRS_PER_BATCH)
            later, earlier, shifts = pairs[batch].T
            lengths = np.minimum(store.lengths[later], store.lengths[earlier] - shifts).clip(max=MAX_COMPARED_ROWS)
            starts = store.starts[later], store.starts[earlier] + shifts
            is_match[batch] = _compare_values(store.values, *starts, lengths) | shapes.compare(*starts, lengths)
    return _align_windows(pairs[is_match], len(store.starts))


def _choose_sampling(store: Store) -> int:
    """Return the interval that limits the shingles of a large store, but leaves each window 16 or more."""
    return max(min(len(store.values) // DENSE_ROWS + 1, int(np.median(store.lengths)) // 16), 1)


def _find_candidates(store: Store, channels: np.ndarray) -> np.ndarray:
    """Return rows of (later window, earlier window, shift): for each window, those with the most shared shingles."""
    votes = []
    for view in ("exact", *SHAPE_VIEWS):
        shingles = pd.DataFrame(find_shingles(store, view, channels, _choose_sampling(store))._asdict())
        shingles = shingles[shingles.hashes.duplicated(keep=False)]
        # A shape that recurs within one window is periodic, and does not identify a recording.
        shingles = shingles.drop_duplicates(["hashes", "sequences"], keep="first" if view == "exact" else False)
        hashes, windows, offsets = (shingles[name].to_numpy() for name in shingles)
        order = np.lexsort((offsets, hashes))
        later, earlier = order[:-1], order[1:]
        neighbours = {"later": windows[later], "earlier": windows[earlier], "shift": np.diff(offsets[order])}
        votes.append(pd.DataFrame(neighbours)[hashes[later] == hashes[earlier]])
    ranked = pd.concat(votes).value_counts().index.to_frame(index=False)
    return ranked.groupby("later").head(MAX_CANDIDATES).to_numpy(int)


def _compare_values(
    values: np.ndarray, starts: np.ndarray, other_starts: np.ndarray, lengths: np.ndarray
) -> np.ndarray:
    """Return, for each pair of spans, whether they are equal and hold at least `MIN_VALUES` distinct values."""
    first, second = values[starts], values[other_starts]
    is_equal = ((first == second) | np.isnan(first)).all(axis=1)
    for index in np.flatnonzero(is_equal):
        rows, other_rows = (values[start : start + lengths[index]] for start in (starts[index], other_starts[index]))
        is_equal[index] = np.array_equal(rows, other_rows, equal_nan=True) and len(np.unique(rows)) >= MIN_VALUES
    return is_equal


class _Shapes:
    """The angles of sequences that lie end to end, with their rounding errors and their distribution."""

    def __init__(self, store: Store) -> None:
        # Two rows of padding give each row an angle. Those that cross the end of a sequence are never compared.
        values = np.pad(np.nan_to_num(store.values.astype(float)), ((0, 2), (0, 0)), "edge")
        differences = np.diff(values, axis=0)
        radii = np.hypot(differences[:-1], differences[1:])
        resolutions = _estimate_resolutions(store._replace(values=values[:-2]))
        is_recurrence = _detect_recurrences(store._replace(values=values[:-2]), resolutions)
        self.is_informative = (radii > 0) & ~np.repeat(is_recurrence, store.lengths, axis=0)
        self.is_informative &= ~np.repeat(_detect_periodic(store), store.lengths)[:, None]
        self.angles = (compute_angles(values) * ANGLE_BINS).astype("float32")  # in bins, like the errors
        errors = np.repeat(resolutions, store.lengths, axis=0) / np.where(radii > 0, radii, np.inf) / (2 * np.pi)
        self.errors = (errors * ANGLE_BINS).astype("float32")
        counts = [
            np.bincount(_to_bins(angles[is_moving]), minlength=ANGLE_BINS)
            for angles, is_moving in zip(self.angles.T, radii.T > 0, strict=True)
        ]
        self.row_count = len(radii)
        # Three turns, so that an interval around any angle needs no wrapping.
        self.cumulative_counts = np.tile(counts, 3).cumsum(axis=1)

    def compare(self, starts: np.ndarray, other_starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """Return, for each pair of spans, whether their angles agree more closely than chance allows."""
        counts = np.maximum(lengths - 2, 1)
        rows, other_rows = concatenate_ranges(starts, counts), concatenate_ranges(other_starts, counts)
        angles = self.angles[rows]
        distances = np.abs(angles - self.angles[other_rows])
        distances = np.minimum(distances, ANGLE_BINS - distances)
        tolerances = np.minimum(self.errors[rows] + self.errors[other_rows], MAX_TOLERANCE * ANGLE_BINS)
        is_informative, is_other_informative = self.is_informative[rows], self.is_informative[other_rows]
        is_close = (distances <= tolerances) & is_informative & is_other_informative

        # How many of all angles are as close. Consecutive angles share a difference, so each has half its surprisal.
        centers, radii, channels = ANGLE_BINS + _to_bins(angles), _to_bins(distances), np.arange(angles.shape[1])
        as_close = (
            self.cumulative_counts[channels, centers + radii] - self.cumulative_counts[channels, centers - radii - 1]
        )
        surprisals = np.log2(self.row_count / np.maximum(as_close, 1)) / 2
        bits = np.where(
            is_close, surprisals - INEXACT_COST * (radii > 0), -MISMATCH_COST * (is_informative | is_other_informative)
        )
        channel_bits = np.add.reduceat(bits, np.cumsum(counts) - counts)
        min_bits = np.log2(self.row_count) + MARGIN_BITS
        return (channel_bits.sum(axis=1) >= min_bits) & (channel_bits.min(axis=1) >= MIN_CHANNEL_BITS)


def _to_bins(angles: np.ndarray) -> np.ndarray:
    return np.rint(angles).astype("int32") % ANGLE_BINS


def _detect_periodic(store: Store) -> np.ndarray:
    """Mark the sequences in which most shapes recur exactly, as in a square wave."""
    shingles = find_shingles(store, "fine_long", np.arange(store.values.shape[1]), _choose_sampling(store))
    is_repeated = pd.DataFrame(shingles._asdict()).duplicated(["hashes", "sequences"], keep=False).to_numpy()
    return np.bincount(shingles.sequences, is_repeated - 0.5, len(store.starts)) > 0


def _estimate_resolutions(store: Store) -> np.ndarray:
    """Return (sequences, channels) rounding steps: the last decimal in use, or else six significant digits."""
    magnitudes = np.maximum.reduceat(np.abs(store.values), store.starts)
    resolutions = 1e-5 * magnitudes
    for decimals in range(7):
        residuals = np.maximum.reduceat(np.abs(store.values - store.values.round(decimals)), store.starts)
        is_rounded = residuals <= np.minimum(1e-7 * magnitudes, 0.1 * 10.0**-decimals)  # float32's error
        resolutions = np.maximum(resolutions, is_rounded * 10.0**-decimals)
    return resolutions


def _detect_recurrences(store: Store, resolutions: np.ndarray) -> np.ndarray:
    """Mark the (sequences, channels) that are noiseless ramps, exponentials or sinusoids.

    Unrelated sequences of these families have the same shape. Their differences obey d[t-1] + d[t+1] = k * d[t].
    """
    lag, span = RECURRENCE_LAG, 4 * RECURRENCE_LAG
    padded = np.pad(store.values, ((0, span), (0, 0)), "edge")
    differences = padded[lag:] - padded[:-lag]
    d0, d1, d2, d3 = (differences[first : first + len(store.values)] for first in range(0, span, lag))
    is_inside = (concatenate_ranges(span - store.lengths, store.lengths) < 0)[:, None]
    residuals = np.add.reduceat(np.abs((d0 + d2) * d2 - (d1 + d3) * d1) * is_inside, store.starts)
    scales = np.add.reduceat((np.abs(d1) + np.abs(d2)) * is_inside, store.starts)
    ranges = np.maximum.reduceat(store.values, store.starts) - np.minimum.reduceat(store.values, store.starts)
    return residuals < scales * np.minimum(resolutions, ranges / 200)


def _align_windows(pairs: np.ndarray, window_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each window's connected component and start row, given rows of (later window, earlier window, shift)."""
    neighbours: list[list[tuple[int, int]]] = [[] for _ in range(window_count)]
    for later, earlier, shift in pairs.tolist():
        neighbours[earlier].append((later, shift))
        neighbours[later].append((earlier, -shift))
    recordings, starts = np.full(window_count, -1), np.zeros(window_count, int)
    for root in range(window_count):
        if recordings[root] >= 0:
            continue
        recordings[root], component = root, [root]
        for window in component:  # breadth first, as the list grows
            for neighbour, shift in neighbours[window]:
                if recordings[neighbour] < 0:
                    recordings[neighbour], starts[neighbour] = root, starts[window] + shift
                    component.append(neighbour)
        starts[component] -= starts[component].min()
    return pd.factorize(recordings)[0], starts
