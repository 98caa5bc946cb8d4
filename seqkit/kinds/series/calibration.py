"""How far to widen a model's bands, so that they hold the share of new outcomes that they promise."""

import math

import numpy as np

from seqkit.kinds.series.quantiles import BANDS, MEDIAN, QUANTILES
from seqkit.kinds.series.windows import Period, Windows, thinned
from seqkit.model.network import Network

USUAL_OPTIMISM = 1.1  # the ratio of errors on new rows to those on training rows
PRIOR_DATES = 10  # what that figure is worth
LEAST_WIDENING = 0.25


def calibrate(
    network: Network, windows: Windows, train: Period, validation: Period, margin: list[float] | None
) -> tuple[list[float], list[float]]:
    """The widening for each quantile: what the training rows need, times a margin for new rows. And that margin.

    A refit has no new rows left, so it passes the scored model's `margin`.
    """
    on_training = _needed_in(network, windows, Period(thinned(train.origins, windows.affordable()), train.usable))
    if margin is None:
        rows = np.unique(validation.origins[:, None] + windows.steps_ahead)
        rows = rows[validation.usable[rows] & ~np.isnan(windows.path[rows])]
        alike = math.sqrt(windows.settings.horizon)  # about so many rows in a row err alike
        outcomes, dates = len(rows) / alike, len(np.unique(windows.rows.dates[rows])) / alike
        outcomes += len(train.origins) / alike / 20  # a model of many rows is less likely to have been lucky
        margin = _margin(_needed_in(network, windows, validation) / on_training, outcomes, dates).tolist()
    return (on_training * margin).tolist(), margin


def _needed_in(network: Network, windows: Windows, period: Period) -> np.ndarray:
    encodings = map(windows.encode, windows.chunks(period.origins))
    quantiles = np.concatenate([encoded.quantiles(network(encoded.x)) for encoded in encodings])
    actual = windows.changes(*period)
    is_lowest = actual <= windows.lowest(period.origins)[..., 0]
    counts = ~np.isnan(actual) & (np.ptp(quantiles, axis=-1) > 0)
    return _needed_widening(quantiles[counts], actual[counts], is_lowest[counts])


def _needed_widening(quantiles: np.ndarray, actual: np.ndarray, is_lowest: np.ndarray) -> np.ndarray:
    """For each quantile, the factor on its distance from the median that gives its band the right coverage.

    `quantiles` is (forecasts, quantiles). A band that is held at zero holds an outcome of zero, which `is_lowest`.
    """
    widening = np.ones(len(QUANTILES))
    if not len(actual):
        return widening
    errors = actual - quantiles[:, MEDIAN]
    errors = np.where(is_lowest, np.minimum(errors, 0), errors)
    for percent, (low, high) in BANDS.items():
        edge_on_that_side = np.where(errors < 0, quantiles[:, low], quantiles[:, high])
        distances = np.maximum(np.abs(edge_on_that_side - quantiles[:, MEDIAN]), 1e-3 * np.ptp(quantiles, axis=1))
        widening[[low, high]] = max(np.quantile(np.abs(errors) / distances, percent / 100), LEAST_WIDENING)
    return widening


def _margin(optimism: np.ndarray, outcomes: float, dates: float) -> np.ndarray:
    """How much wider bands must be on new rows than on training rows, given the `optimism` that validation showed.

    A few independent `dates` may all have been calm or all wild, so with those it stays near the usual.
    With few independent `outcomes` it also grows, as Student's t does.
    """
    from scipy import stats

    trust = dates / (dates + PRIOR_DATES)
    upper = np.maximum(QUANTILES, 1 - QUANTILES).clip(min=0.6)  # the median's own factor has no effect
    for_doubt = stats.t.ppf(upper, outcomes + PRIOR_DATES / 2) / stats.norm.ppf(upper)
    return optimism**trust * USUAL_OPTIMISM ** (1 - trust) * for_doubt
