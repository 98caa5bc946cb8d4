"""The five quantiles that a forecast consists of: their loss, and how their bands are widened."""

from statistics import NormalDist

import numpy as np

QUANTILES = np.array([0.025, 0.1, 0.5, 0.9, 0.975])
NORMAL = np.array([NormalDist().inv_cdf(quantile) for quantile in QUANTILES])
MEDIAN = 2
BANDS = {80: (1, 3), 95: (0, 4)}  # the positions of each interval's two quantiles
COLUMNS = {"forecast": MEDIAN, "lower_80": 1, "upper_80": 3, "lower_95": 0, "upper_95": 4}


def pinball[Errors: np.ndarray](errors: Errors, quantiles: np.ndarray | float = QUANTILES) -> Errors:
    """The quantile loss of actual minus forecast, for arrays and tensors alike.

    >>> pinball(np.array([2.0, -2.0]), 0.9).round(6).tolist()
    [1.8, 0.2]
    """
    return (abs(errors) + errors * (2 * quantiles - 1)) / 2


def widened(quantiles: np.ndarray, widening: list[float]) -> np.ndarray:
    median = quantiles[..., MEDIAN, None]
    return np.sort(median + (quantiles - median) * widening)
