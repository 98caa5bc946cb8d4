"""Batches of sequences of unequal length."""

from collections.abc import Callable, Iterator

import numpy as np

STEPS_AT_ONCE = 40_000  # padded steps in a batch that is only predicted


def pad(flat: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Sequences given end to end, as rows with zeros on the right.

    >>> pad(np.array([1, 2, 3]), np.array([1, 2])).tolist()
    [[1, 0], [2, 3]]
    """
    real = np.arange(lengths.max(initial=1)) < lengths[:, None]
    padded = np.zeros(real.shape + flat.shape[1:], flat.dtype)
    padded[real] = flat
    return padded


def bucketed(lengths: np.ndarray, batch_size: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Shuffled batches of row numbers, each of rows of similar length."""
    order = rng.permutation(len(lengths))
    # Rows are sorted by length only within a pool, so that batches differ from epoch to epoch.
    batches_in_a_pool = int(np.clip(len(lengths) // (8 * batch_size), 1, 50))
    pools = np.arange(len(order)) // (batch_size * batches_in_a_pool)
    order = order[np.lexsort((lengths[order], pools))]
    batches = np.split(order, range(batch_size, len(order), batch_size))
    return [batches[i] for i in rng.permutation(len(batches))]


def by_length(lengths: np.ndarray) -> Iterator[np.ndarray]:
    """Batches of row numbers, longest rows first, with about the same number of steps in each."""
    order = np.argsort(-lengths, kind="stable")
    start = 0
    while start < len(order):
        longest = max(lengths[order[start]], 1)
        size = max(STEPS_AT_ONCE // longest, 8)
        yield order[start : start + size]
        start += size


def in_batches(compute: Callable[[np.ndarray], np.ndarray], lengths: np.ndarray) -> np.ndarray:
    """`compute(rows)` for every row, in the original order."""
    batches = list(by_length(lengths))
    results = np.concatenate([compute(rows) for rows in batches])
    return results[np.argsort(np.concatenate(batches))]


def sample_of(lengths: np.ndarray, steps: int, fewest: int = 64, most: int = 1000) -> np.ndarray:
    """Row numbers, evenly spread, of as many sequences as have about that many steps in all."""
    count = min(int(np.clip(steps / lengths.mean(), fewest, most)), len(lengths))
    return np.linspace(0, len(lengths) - 1, count).astype(int)
