"""A permutation test of whether the targets depend on input steps beyond a lag. Needs no TensorFlow."""

from collections.abc import Sequence

import numpy as np

PERMUTATION_COUNT = 199
SIGNIFICANCE_LEVEL = 0.01
MAX_EXAMPLES, MAX_FEATURES = 256, 50_000
MAX_TOKENS = 32  # the most frequent ones of an integer input, which are one-hot encoded
MAX_PRODUCT_WIDTH = 16  # channels up to which their pairwise products are tested too


def has_distant_dependence(
    inputs: Sequence[np.ndarray], targets: Sequence[np.ndarray], is_real: np.ndarray, min_lag: int
) -> bool:
    """Test whether any input feature at `min_lag` or older is associated with the targets.

    The features are each channel at each of those lags, and the sums over those lags of each channel and of each
    product of two channels. The statistic is the largest share of a feature's variance that the targets explain.

    Args:
        inputs: Arrays of shape (examples, steps, ...). Integers of shape (examples, steps) are tokens.
        targets: Arrays of shape (examples, ...). Integers are classes.
        is_real: (examples, steps) booleans, false for padding.
        min_lag: The smallest lag to test. An example's last real step has lag 0.

    >>> x = np.random.default_rng(0).normal(size=(32, 50, 1))
    >>> [has_distant_dependence([x], [x[:, step]], np.ones((32, 50), bool), min_lag=10) for step in (0, -1)]
    [True, False]
    """
    inputs, targets = ([array[:MAX_EXAMPLES] for array in arrays] for arrays in (inputs, targets))
    is_real = is_real[:MAX_EXAMPLES]
    features = np.concatenate([_extract_features(array, is_real, min_lag) for array in inputs], axis=1)
    features = features - features.mean(axis=0)
    norms = np.linalg.norm(features, axis=0)
    features = features[:, norms > 1e-9] / norms[norms > 1e-9]
    basis = _compute_target_basis(targets)

    def compute_statistic(permuted_basis: np.ndarray) -> float:
        return float(np.square(permuted_basis.T @ features).sum(axis=0).max(initial=0))

    rng, observed = np.random.default_rng(0), compute_statistic(basis)
    exceedances = sum(compute_statistic(rng.permutation(basis)) >= observed - 1e-9 for _ in range(PERMUTATION_COUNT))
    return (exceedances + 1) / (PERMUTATION_COUNT + 1) <= SIGNIFICANCE_LEVEL


def _extract_features(array: np.ndarray, is_real: np.ndarray, min_lag: int) -> np.ndarray:
    """Return (examples, features) from the steps of one input that are at `min_lag` or older."""
    if array.ndim == 2 and array.dtype.kind in "iu":
        tokens, counts = np.unique(array[is_real], return_counts=True)
        array = array[..., None] == tokens[np.argsort(-counts)[:MAX_TOKENS]]
    steps = array.reshape(*is_real.shape, -1) * is_real[..., None].astype(float)
    # Move the padding to the front, so that index -1 is every example's last real step.
    aligned = np.take_along_axis(steps, np.argsort(is_real, axis=1, kind="stable")[..., None], axis=1)
    distant = aligned[:, : max(aligned.shape[1] - min_lag, 0)]
    features = [distant.reshape(len(distant), -1)[:, :MAX_FEATURES], distant.sum(axis=1)]
    if distant.shape[-1] <= MAX_PRODUCT_WIDTH:
        features.append((distant.swapaxes(1, 2) @ distant).reshape(len(distant), -1))
    return np.concatenate(features, axis=1)


def _compute_target_basis(targets: Sequence[np.ndarray]) -> np.ndarray:
    """Return the leading principal components of the targets, as orthonormal columns of (examples, components)."""
    columns = [y[..., None] == np.unique(y) if y.dtype.kind in "iu" else y for y in targets]
    matrix = np.concatenate([y.reshape(len(y), -1) for y in columns], axis=1, dtype=float)
    vectors, singular_values, _ = np.linalg.svd(matrix - matrix.mean(axis=0), full_matrices=False)
    return vectors[:, singular_values > 1e-9][:, : max(len(matrix) // 4, 1)]
