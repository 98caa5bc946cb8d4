"""Recognise rows that a run has seen, after they were shifted, scaled or rounded, from saved hashes alone."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from seqkit.kinds.sequences.shingles import SHAPE_VIEWS, VALUE_VIEWS, Shingles, find_shingles, select_channels
from seqkit.kinds.sequences.store import Store
from seqkit.model.inputs import Arrays

VIEWS = (*VALUE_VIEWS, *SHAPE_VIEWS)
SHINGLES_PER_SEQUENCE = 12  # that sampling leaves in each view and channel, at the median length
MIN_SHARE = 0.2  # of a sequence's shingles that must be in the index
CHANCE_QUANTILE, CHANCE_FACTOR = 0.995, 3
PSEUDOCOUNT = 4
PREFIX = "shingles_"


class ShingleIndex(NamedTuple):
    """For each view, the sampled shingles of some sequences and the share of them that identifies a copy."""

    hashes: dict[str, np.ndarray]
    thresholds: np.ndarray  # for each of `VIEWS`
    channels: np.ndarray
    sampling: int

    @classmethod
    def build(cls, store: Store, positions: np.ndarray) -> Self:
        """Index `store`, whose sequences start at `positions` on an axis where only shared rows coincide.

        Distinct sequences of smooth or periodic data share shingles too. So each view's threshold is set above the
        share that the indexed sequences have in common with rows at other positions.
        """
        channels = select_channels(store.used_rows())
        sampling = max(int(np.median(store.lengths)) // SHINGLES_PER_SEQUENCE, 1)
        hashes, thresholds = {}, np.ones(len(VIEWS))
        for number, view in enumerate(VIEWS):
            shingles = find_shingles(store, view, channels, sampling)
            occurrences = pd.Series(positions[shingles.sequences] + shingles.offsets).groupby(shingles.hashes)
            is_repeated = (occurrences.transform("min") < occurrences.transform("max")).to_numpy()
            chance = np.quantile(_compute_shares(shingles, is_repeated, len(positions)), CHANCE_QUANTILE)
            thresholds[number] = max(CHANCE_FACTOR * chance, MIN_SHARE)
            if thresholds[number] < 1:
                hashes[view] = np.unique(shingles.hashes)
        return cls(hashes, thresholds, channels, sampling)

    def find_copies(self, store: Store) -> np.ndarray:
        """Return, for each sequence of `store`, whether it shares rows with the indexed sequences."""
        is_copy = np.zeros(len(store.starts), bool)
        for view, hashes in self.hashes.items():
            shingles = find_shingles(store, view, self.channels, self.sampling)
            shares = _compute_shares(shingles, np.isin(shingles.hashes, hashes), len(is_copy))
            is_copy |= shares > self.thresholds[VIEWS.index(view)]
        return is_copy

    def to_arrays(self) -> Arrays:
        arrays = {"thresholds": self.thresholds, "channels": self.channels, "sampling": np.array(self.sampling)}
        return {PREFIX + name: array for name, array in (arrays | self.hashes).items()}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self | None:
        """Return None for a run of format 2, which has no index."""
        if PREFIX + "sampling" not in arrays:
            return None
        hashes = {view: arrays[PREFIX + view] for view in VIEWS if PREFIX + view in arrays}
        return cls(hashes, arrays[PREFIX + "thresholds"], arrays[PREFIX + "channels"], int(arrays[PREFIX + "sampling"]))


def _compute_shares(shingles: Shingles, is_marked: np.ndarray, sequence_count: int) -> np.ndarray:
    """Return the share of each sequence's shingles that are marked, shrunk towards 0 where it has few."""
    totals = np.bincount(shingles.sequences, minlength=sequence_count)
    return np.bincount(shingles.sequences, is_marked, sequence_count) / (totals + PSEUDOCOUNT)
