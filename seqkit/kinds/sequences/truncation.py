"""Random truncation of training windows, so that a model also predicts from the tail of a recording."""

import math
from typing import NamedTuple, Self

import numpy as np

from seqkit.kinds.sequences.store import Store

EXPANDING_PROBABILITY, FIXED_PROBABILITY = 0.75, 0.2  # for windows of growing length, and of one length


class Truncation(NamedTuple):
    """Each window loses its first rows with `probability`, and keeps at least `min_length`."""

    probability: float
    min_length: int

    @classmethod
    def choose(cls, lengths: np.ndarray, is_expanding: bool) -> Self:
        """Return the truncation for windows of these `lengths`.

        Expanding windows start at their recording's first row, so their length reveals its age. Without frequent
        truncation, a model takes every short log for a new machine's.
        """
        if is_expanding:
            return cls(EXPANDING_PROBABILITY, 1)
        return cls(FIXED_PROBABILITY, math.ceil(np.median(lengths) / 4))

    def apply(self, windows: Store, rng: np.random.Generator) -> Store:
        """Return the windows with a random subset truncated. Short tails are drawn more often than long ones."""
        count = len(windows.starts)
        removable = np.maximum(windows.lengths - self.min_length, 0)
        removed = np.ceil(removable * (1 - rng.random(count) ** 2)).astype(int)
        removed[rng.random(count) >= self.probability] = 0
        return Store(windows.values, windows.starts + removed, windows.lengths - removed)
