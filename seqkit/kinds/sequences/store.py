"""Many sequences of unequal length in one array, where windows that overlap share their rows."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

BASE = 0x9E3779B97F4A7C15


def hash_rows(values: np.ndarray) -> np.ndarray:
    """Return a 64-bit hash of each row of (rows, channels) `values`, at float32 precision."""
    return pd.util.hash_pandas_object(pd.DataFrame(values.astype("float32")), index=False).to_numpy()


class Store(NamedTuple):
    values: np.ndarray  # (rows, channels); NaN only in a channel that a recording lacks altogether
    starts: np.ndarray  # each sequence's first row
    lengths: np.ndarray

    @classmethod
    def of(cls, sequences: list[np.ndarray]) -> Self:
        lengths = np.array([len(sequence) for sequence in sequences])
        return cls(np.concatenate(sequences), np.cumsum(lengths) - lengths, lengths)

    def take(self, rows: np.ndarray) -> "Store":
        return Store(self.values, self.starts[rows], self.lengths[rows])

    def joined(self, other: "Store") -> "Store":
        starts = np.concatenate([self.starts, other.starts + len(self.values)])
        return Store(np.concatenate([self.values, other.values]), starts, np.concatenate([self.lengths, other.lengths]))

    def each(self) -> Iterator[np.ndarray]:
        """As (steps, channels) arrays."""
        return (self.values[start : start + length] for start, length in zip(self.starts, self.lengths, strict=True))

    def is_used(self) -> np.ndarray:
        """Mark the rows of `values` that lie in any of the sequences."""
        count = len(self.values) + 1
        opened = np.bincount(self.starts, minlength=count) - np.bincount(self.starts + self.lengths, minlength=count)
        return np.cumsum(opened)[:-1] > 0

    def used_rows(self) -> np.ndarray:
        return self.values[self.is_used()]

    def fingerprints(self) -> np.ndarray:
        """A hash of each sequence, wherever it lies, and coarse enough to survive being saved as text."""
        singles = hash_rows(self.values)
        # A polynomial in an odd number, which has an inverse as 64-bit integers wrap around.
        powers, inverses = (np.cumprod(np.full(len(singles), base, np.uint64)) for base in (BASE, pow(BASE, -1, 2**64)))
        sums = np.append(np.uint64(0), np.cumsum(singles * powers))
        return (sums[self.starts + self.lengths] - sums[self.starts]) * inverses[self.starts]
