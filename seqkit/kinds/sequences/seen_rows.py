"""Recognise copies of sequences in other data: in a file to evaluate, or between a training and a test file."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from seqkit.kinds.sequences.cutting import Cut
from seqkit.kinds.sequences.shingle_index import ShingleIndex
from seqkit.kinds.sequences.shingles import MIN_VALUES, VALUE_VIEWS, round_values
from seqkit.kinds.sequences.splits import Places, find_places
from seqkit.kinds.sequences.store import Store

RECENT_ROWS = 64  # that identify an expanding window, whose earlier rows are only its history


class SeenRows(NamedTuple):
    """What a run saves of its training and validation data: hashes, and no readings."""

    fingerprints: np.ndarray  # of whole sequences, or of the endings of windows
    shingles: ShingleIndex | None  # of their parts; None in a run of format 2
    cut: Cut | None

    @classmethod
    def build(cls, store: Store, places: Places, cut: Cut | None, excluded: Store) -> Self:
        """Hash the sequences of `store`, which lie at `places`.

        `excluded` has those and any others that are not to be scored, such as windows across a split's border.
        """
        fingerprints = _compute_rounded_fingerprints(excluded, cut).ravel()
        if cut:
            fingerprints = np.concatenate([fingerprints, cut.every_ending(excluded).fingerprints()])
        return cls(np.unique(fingerprints), _build_index(store, places, cut), cut)

    def find_copies(self, store: Store) -> np.ndarray:
        """Return, for each sequence of `store`, whether it was seen, perhaps rounded, scaled or shifted."""
        endings = self.cut.endings(store) if self.cut else store
        is_copy = np.isin([endings.fingerprints(), round_values(endings, None).fingerprints()], self.fingerprints)
        if self.shingles is None:
            return is_copy.any(axis=0)
        return is_copy.any(axis=0) | self.shingles.find_copies(_get_recent_rows(store, self.cut))


def find_test_overlaps(train: Store, test: Store, test_items: pd.DataFrame, cut: Cut | None) -> np.ndarray:
    """Return, for each sequence of `train`, whether it shares rows with a sequence of `test`."""
    test_fingerprints = round_values(cut.endings(test) if cut else test, None).fingerprints()
    is_copy = np.isin(_compute_rounded_fingerprints(train, cut), test_fingerprints).any(axis=0)
    # Sequences with few distinct values, such as those of an idle sensor, are equal by chance.
    is_copy[is_copy] = [len(np.unique(sequence)) >= MIN_VALUES for sequence in train.take(is_copy).each()]
    index = _build_index(test, find_places(test, test_items), cut)
    return is_copy | index.find_copies(_get_recent_rows(train, cut))


def _compute_rounded_fingerprints(store: Store, cut: Cut | None) -> np.ndarray:
    """Return (roundings, sequences) fingerprints, of which the first are unrounded.

    Where rounding leaves a sequence nearly constant, and so equal to unrelated ones, its fingerprint is unrounded.
    """
    endings = cut.endings(store) if cut else store
    views = (round_values(endings, decimals) for decimals in VALUE_VIEWS.values())
    unrounded = round_values(endings, None).fingerprints()
    min_change_counts = np.minimum(_count_changes(endings) / 2, MIN_VALUES)
    return np.array(
        [np.where(_count_changes(view) >= min_change_counts, view.fingerprints(), unrounded) for view in views]
    )


def _count_changes(store: Store) -> np.ndarray:
    """Return, for each sequence, the number of readings that differ from the previous row's."""
    totals = np.cumulative_sum((np.abs(np.diff(store.values, axis=0)) > 0).sum(axis=1), include_initial=True)
    return totals[store.starts + store.lengths - 1] - totals[store.starts]


def _build_index(store: Store, places: Places, cut: Cut | None) -> ShingleIndex:
    recent = _get_recent_rows(store, cut)
    return ShingleIndex.build(recent, places.ends - recent.lengths)


def _get_recent_rows(store: Store, cut: Cut | None) -> Store:
    return cut._replace(shortest=max(cut.shortest, RECENT_ROWS)).endings(store) if cut else store
