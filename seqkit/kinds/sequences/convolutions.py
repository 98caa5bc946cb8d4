"""Fixed random convolutions, and how often and how far each exceeds a few thresholds.

The first is the method of MiniRocket (Dempster, Schmidt and Webb 2021). Half of the kernels read the steps' changes.
"""

from concurrent.futures import ThreadPoolExecutor
from itertools import combinations
from typing import NamedTuple, Self

import numpy as np

from seqkit import machine
from seqkit.kernels.optional import compiled_if_possible, inner_loop
from seqkit.kinds.sequences.store import Store

TAPS = 9  # of a kernel. Three of them have the weight 2, and the others -1
PATTERNS = np.array(list(combinations(range(TAPS), 3)))
MOST_DILATIONS, MOST_CHANNELS = 24, 8
THRESHOLDS = 12_000
GOLDEN = (5**0.5 - 1) / 2  # whose multiples spread evenly over 0 to 1


class Kernels(NamedTuple):
    """A row a kernel, in the order of their dilations."""

    taps: np.ndarray  # (kernels, 3)
    dilations: np.ndarray
    channels: np.ndarray  # (kernels, most) that it sums, then -1. The changes are numbered after the values
    is_padded: np.ndarray  # whether it also counts where it reaches past an end
    borders: np.ndarray  # (kernels + 1,): where each one's thresholds begin
    thresholds: np.ndarray

    @classmethod
    def draw(cls, store: Store, rng: np.random.Generator) -> Self:
        """Each threshold is a quantile of its kernel's output on one sequence of `store`."""
        widest = max((np.quantile(store.lengths, 0.9) - 1) / (TAPS - 1), 1)
        distinct, shares = np.unique(np.geomspace(1, widest, MOST_DILATIONS).astype(int), return_counts=True)
        a_dilation = 2 * len(PATTERNS)
        dilations = np.repeat(distinct, a_dilation)
        counts = np.repeat(np.maximum(np.round(shares * THRESHOLDS / MOST_DILATIONS / a_dilation), 1), a_dilation)
        borders = np.append(0, np.cumsum(counts)).astype(int)
        numbers, width = np.arange(len(dilations)), store.values.shape[1]

        most = min(width, MOST_CHANNELS)
        sizes = np.floor((most + 1) ** rng.random(len(numbers)))
        channels = np.argsort(rng.random((len(numbers), width)))[:, :most] + width * (numbers[:, None] % 2)
        channels = np.where(np.arange(most) < sizes[:, None], channels, -1)
        is_padded = (numbers // 2 + numbers // a_dilation) % 2 == 0
        taps = PATTERNS[numbers // 2 % len(PATTERNS)]
        kernels = cls(taps, dilations, channels, is_padded, borders, np.zeros(borders[-1], "float32"))

        levels = np.arange(1, borders[-1] + 1) * GOLDEN % 1
        for number, row in enumerate(rng.integers(len(store.starts), size=len(numbers))):
            steps = _with_changes(store.values[store.starts[row] : store.starts[row] + store.lengths[row]])
            output = np.zeros(steps.shape[1], "float32")
            _convolve(steps, channels[number], taps[number], dilations[number], np.empty_like(output), output)
            own = slice(borders[number], borders[number + 1])
            kernels.thresholds[own] = np.sort(output)[(levels[own] * len(output)).astype(int)]
        return kernels

    def features(self, store: Store) -> np.ndarray:
        """(sequences, 2 * thresholds): how often a kernel's output is above each, and then how far."""
        found = np.zeros((len(store.starts), 2, len(self.thresholds)), "float32")

        def fill(sequence: np.ndarray, features: np.ndarray) -> None:
            _measure(_with_changes(sequence), *self, np.empty((2, len(sequence)), "float32"), features)

        with ThreadPoolExecutor(machine.threads()) as threads:
            list(threads.map(fill, store.each(), found))
        return found.reshape(len(found), -1)


def _with_changes(sequence: np.ndarray) -> np.ndarray:
    """(2 * channels, steps)."""
    return np.hstack([sequence, np.diff(sequence, axis=0, prepend=sequence[:1])]).T.astype("float32", order="C")


@inner_loop(lambda target, source, weight: np.add(target, weight * source, out=target))
def _add(target: np.ndarray, source: np.ndarray, weight: np.float32) -> None:
    for step in range(len(target)):
        target[step] += weight * source[step]


@compiled_if_possible
def _convolve(
    steps: np.ndarray, channels: np.ndarray, taps: np.ndarray, dilation: int, summed: np.ndarray, output: np.ndarray
) -> None:
    summed[:] = 0
    output[:] = 0
    for channel in channels:
        if channel >= 0:
            _add(summed, steps[channel], np.float32(1))
    for tap in range(TAPS):
        weight = np.float32(2 if tap == taps[0] or tap == taps[1] or tap == taps[2] else -1)
        shift = (tap - TAPS // 2) * dilation
        overlap = max(len(output) - abs(shift), 0)
        _add(output[max(-shift, 0) :][:overlap], summed[max(shift, 0) :][:overlap], weight)


def _above_in_numpy(output: np.ndarray, threshold: float) -> tuple[float, float]:
    excess = np.maximum(output - threshold, 0)
    return np.count_nonzero(excess) / len(output), (excess.sum() / len(output)) ** 0.5


@inner_loop(_above_in_numpy)
def _above(output: np.ndarray, threshold: float) -> tuple[float, float]:
    """The share of steps above the threshold, and the root of the mean excess."""
    count, excess = np.int32(0), np.float32(0)
    for step in range(len(output)):
        is_above = output[step] > threshold
        count = np.int32(count + np.int32(is_above))
        excess += output[step] - threshold if is_above else np.float32(0)
    return count / len(output), np.sqrt(excess / len(output))


@compiled_if_possible
def _measure(
    steps: np.ndarray,
    taps: np.ndarray,
    dilations: np.ndarray,
    channels: np.ndarray,
    is_padded: np.ndarray,
    borders: np.ndarray,
    thresholds: np.ndarray,
    scratch: np.ndarray,
    features: np.ndarray,
) -> None:
    length, output = steps.shape[1], scratch[1]
    for kernel in range(len(dilations)):
        _convolve(steps, channels[kernel], taps[kernel], dilations[kernel], scratch[0], output)
        margin = TAPS // 2 * dilations[kernel]
        counted = output[:] if is_padded[kernel] or 2 * margin >= length else output[margin : length - margin]
        for feature in range(borders[kernel], borders[kernel + 1]):
            features[0, feature], features[1, feature] = _above(counted, thresholds[feature])
