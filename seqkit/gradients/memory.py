"""How far back a trained model really looks, found by swapping old steps between examples. Needs no TensorFlow."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from seqkit.significance import LEVEL, Noise, noise_of_independent

ENOUGH = 0.95  # of the whole gain
LAGS = 8  # that are tried at first, spread evenly on a log scale
PRECISION = 1.1  # the ratio between the lags on either side of the memory, once it is found
type NoiseOf = Callable[[np.ndarray], Noise | None]  # the noise in the mean of a value for each example


@dataclass
class Memory:
    losses: dict[int, np.ndarray]  # by lag: each example's, when only that many of its last steps are its own
    has_gain: bool  # whether the losses with everything and with nothing swapped differ beyond noise
    is_testable: bool = True  # whether there are enough independent examples to tell

    @classmethod
    def measure(cls, losses: Callable[[int], np.ndarray], longest: int, noise: NoiseOf = noise_of_independent) -> Self:
        """
        >>> Memory.measure(lambda lag: np.arange(30) % 3 + (lag <= 8), longest=100).steps
        9
        """
        ends = {0: losses(0), longest: losses(longest)}
        gains = ends[0] - ends[longest]
        memory = cls(
            ends,
            has_gain=is_positive(gains, noise),
            is_testable=noise(np.nan_to_num(gains, posinf=0, neginf=0)) is not None,
        )
        if memory.has_gain:
            lags = set(np.geomspace(1, longest, LAGS).round().astype(int).tolist()) - ends.keys()
            memory.losses |= {lag: losses(lag) for lag in lags}
            while lag := memory.next_lag():
                memory.losses[lag] = losses(lag)
        return memory

    @property
    def whole(self) -> np.ndarray:
        """The losses with nothing swapped."""
        return self.losses[max(self.losses)]

    @property
    def steps(self) -> int:
        return min((lag for lag in self.losses if self.gain(lag) >= ENOUGH), default=0)

    def gain(self, lag: int) -> float:
        if not self.has_gain:
            return np.nan
        return float((self.losses[0] - self.losses[lag]).mean() / (self.losses[0] - self.whole).mean())

    def next_lag(self) -> int | None:
        """One between the memory and the lag before it, unless those two are close enough."""
        too_few = max(lag for lag in self.losses if lag < self.steps)
        if self.steps <= max(too_few * PRECISION, too_few + 1):
            return None
        return max(int(np.sqrt(too_few * self.steps)), too_few + 1)

    def gains_beyond(self, lag: int, noise: NoiseOf) -> bool:
        """Whether steps older than `lag` are within its memory, and help beyond noise."""
        nearest = min((tried for tried in self.losses if tried >= lag), default=self.steps)
        return nearest < self.steps and is_positive(self.losses[nearest] - self.whole, noise)

    def table(self) -> pd.DataFrame:
        """Columns lag, loss and gain."""
        rows = [(lag, float(self.losses[lag].mean()), self.gain(lag)) for lag in sorted(self.losses)]
        return pd.DataFrame(rows, columns=["lag", "loss", "gain"])


def is_positive(differences: np.ndarray, noise: NoiseOf) -> bool:
    """Whether their mean is above zero beyond noise."""
    found = noise(differences) if np.isfinite(differences).all() else None
    return found is not None and found.p_value(differences.mean()) < LEVEL / 2


def draw_donors(count: int) -> np.ndarray:
    """For each example, another one. They are the same at every call."""
    order = np.random.default_rng(0).permutation(count)
    return np.roll(order, 1)[np.argsort(order)]


def swapped_steps(lengths: np.ndarray, lag: int) -> np.ndarray:
    """For sequences laid end to end, where each step comes from when only the last `lag` of each stay its own.

    A donor that is too short comes round again.

    >>> swapped_steps(np.array([4, 2]), lag=1).tolist()
    [4, 5, 4, 3, 2, 5]
    """
    lasts = np.cumsum(lengths) - 1
    owners = np.repeat(np.arange(len(lengths)), lengths)
    lags = lasts[owners] - np.arange(len(owners))
    sources = np.where(lags < lag, owners, draw_donors(len(lengths))[owners])
    return lasts[sources] - lags % lengths[sources]


def with_old_steps_swapped(padded: np.ndarray, is_real: np.ndarray, lag: int) -> np.ndarray:
    """The same for an array (examples, steps, ...), whose padding stays where it is."""
    swapped = padded.copy()
    swapped[is_real] = padded[is_real][swapped_steps(is_real.sum(axis=1), lag)]
    return swapped
