"""Which sequences train, validate and test. No split separates a group, or windows that overlap."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from seqkit.errors import InputError
from seqkit.kinds.classes import hold_out
from seqkit.kinds.sequences.cutting import FEWEST_RECORDINGS
from seqkit.kinds.sequences.overlaps import find_recordings
from seqkit.kinds.sequences.store import Store

VALIDATION_SHARE = 0.15
ENOUGH_VALIDATED = 300  # sequences, with which the baseline needs no further folds
FOLDS = 5


class Places(NamedTuple):
    """For each sequence."""

    groups: np.ndarray  # the number of its group or recording, or else one of its own
    starts: np.ndarray  # its rows, with all recordings laid end to end
    ends: np.ndarray
    by_time: bool  # whether the groups are too few to hold any out whole
    are_windows: bool  # whether sequences overlap, or were cut from recordings
    are_given: bool = False  # whether the user named the groups

    @property
    def are_grouped(self) -> bool:
        return len(np.unique(self.groups)) < len(self.groups)

    def take(self, rows: np.ndarray) -> "Places":
        return self._replace(groups=self.groups[rows], starts=self.starts[rows], ends=self.ends[rows])


def find_places(store: Store, items: pd.DataFrame) -> Places:
    """`items` may have the columns group and, for windows that we cut, recording."""
    if "recording" in items and items.recording.notna().all():
        recordings, starts, are_windows = items.recording.to_numpy(), store.starts, True
    else:
        recordings, offsets = find_recordings(store)
        starts = offsets + recordings * (offsets + store.lengths).max()
        are_windows = "recording" in items or bool(np.mean(offsets > 0) > 0.5)
    ends = starts + store.lengths
    if "group" in items and items.group.notna().all():  # which a test file may lack
        return Places(pd.factorize(items.group)[0], starts, ends, False, are_windows, are_given=True)
    groups = pd.factorize(recordings)[0]
    sizes = np.bincount(groups)
    by_time = are_windows and (len(sizes) < FEWEST_RECORDINGS or sizes.max() > len(groups) / 2)
    return Places(groups, starts, ends, bool(by_time), are_windows)


def for_splitting(places: Places, strata: np.ndarray) -> Places:
    """If a class has too few recordings for each split to have one, recordings are split by time."""
    fewest = pd.Series(places.groups).groupby(strata).nunique().min()
    return places._replace(by_time=True) if places.are_windows and not places.are_given and fewest < 3 else places


class Split(NamedTuple):
    """Row numbers. A split by time leaves out the windows across each border."""

    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray

    @property
    def fitted(self) -> np.ndarray:
        return np.concatenate([self.train, self.validation])


def split_sequences(places: Places, strata: np.ndarray, test_share: float, seed: int) -> Split:
    rng = np.random.default_rng(seed)
    rows, test = _divide(np.arange(len(strata)), places, strata, test_share, rng)
    train, validation = _divide(rows, places, strata, VALIDATION_SHARE, rng)
    if not len(validation) or not len(train) or (test_share and not len(test)):
        groups = len(np.unique(places.groups))
        whole = f" in {groups} groups, which stay whole" if groups < len(strata) and not places.by_time else ""
        raise InputError(
            f"Too few sequences to hold any out: n_samples = {len(strata)}{whole}. "
            "Use more of each class or, for a recording, a shorter --window. For numbers, pass floats or --target."
        )
    return Split(train, validation, test)


def _divide(
    rows: np.ndarray, places: Places, strata: np.ndarray, share: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The rows to keep, and about `share` to hold out."""
    own, strata = places.take(rows), strata[rows]
    if not share or not len(rows):
        return rows, rows[:0]
    if own.by_time:
        kept, held = _ends(own, own.groups, share)
        misses_a_class = len(np.intersect1d(strata[kept], strata[held])) < len(np.unique(strata))
        if misses_a_class:  # as when each activity was done once, in turn
            kept, held = _ends(own, own.groups * (strata.max() + 1) + strata, share)
        return rows[kept], rows[held]
    if pd.Series(strata).groupby(own.groups).nunique().max() == 1:
        is_held = hold_out(strata, own.groups, share, rng)
    else:
        is_held = _mixed_groups(own.groups, strata, share, rng)
    return rows[~is_held], rows[is_held]


def _ends(places: Places, stretches: np.ndarray, share: float) -> tuple[np.ndarray, np.ndarray]:
    """Mark the last `share` of each stretch of windows, and before that, the windows that overlap none of those."""
    borders = pd.Series(places.starts).groupby(stretches).transform("quantile", 1 - share).to_numpy()
    is_held = (places.starts >= borders) & (np.bincount(stretches)[stretches] > 1)
    # A recording that is too short for a gap is kept whole.
    is_held &= np.isin(places.groups, places.groups[_clear_of(places, is_held)])
    return _clear_of(places, is_held), is_held


def _clear_of(places: Places, is_held: np.ndarray) -> np.ndarray:
    offsets = places.groups * places.ends.max()  # which lay the recordings end to end
    starts, ends = places.starts + offsets, places.ends + offsets
    held_begun = np.searchsorted(np.sort(starts[is_held]), ends)
    held_over = np.searchsorted(np.sort(ends[is_held]), starts, "right")
    return held_begun == held_over


def _mixed_groups(groups: np.ndarray, strata: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """Of several draws of whole groups, the one that leaves every class to train on, and holds out the most classes."""
    distinct = np.unique(groups)
    count = min(max(round(share * len(distinct)), 1), len(distinct) - 1)
    draws = (np.isin(groups, rng.permutation(distinct)[:count]) for _ in range(20))
    return max(draws, key=lambda is_held: (len(np.unique(strata[~is_held])), len(np.unique(strata[is_held]))))


def baseline_folds(split: Split, places: Places, strata: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Pairs of rows to fit and to try. The validation rows come first, and are all that a large set needs."""
    folds = [(split.train, split.validation)]
    if len(split.validation) >= ENOUGH_VALIDATED or places.by_time:
        return folds
    # Dealing the groups out in the order of their classes gives every fold its share of each.
    groups = pd.Series(strata[split.train]).groupby(places.groups[split.train]).first().sort_values(kind="stable").index
    fold_of_row = pd.Series(np.arange(len(groups)) % FOLDS, groups)[places.groups[split.train]].to_numpy()
    for fold in np.unique(fold_of_row):
        is_tried = fold_of_row == fold
        folds.append((np.concatenate([split.train[~is_tried], split.validation]), split.train[is_tried]))
    return folds
