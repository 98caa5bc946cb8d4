"""How the network's answer and the rocket's scores are joined and calibrated, on rows that neither has seen."""

from typing import NamedTuple

import numpy as np

from seqkit.kinds.classes import calibrate, log_losses
from seqkit.kinds.sequences.baselines import OutOfFold

SHARES = np.linspace(0, 1, 21)[1:-1]  # of the network in the blend
PRIOR = 2  # sequences' worth of belief that both count alike
SHARPNESS = 8  # a first factor from the rocket's scores to logits


class Blend(NamedTuple):
    """The output layer becomes `network` times itself, plus `rocket` times the scores, plus `shift`."""

    network: float
    rocket: float
    shift: np.ndarray | float = 0.0


def for_classes(
    probabilities: np.ndarray, trial: OutOfFold | None, validation: np.ndarray, classes: np.ndarray, weights: np.ndarray
) -> Blend:
    """`probabilities` are the network's on the `validation` rows. A bare model has no `trial` of the rocket."""
    from scipy.special import softmax

    totals = np.bincount(classes, weights, probabilities.shape[1]) + 1e-9
    priors = totals / totals.sum()

    def calibrated(logits: np.ndarray, rows: np.ndarray) -> tuple[float, np.ndarray]:
        return calibrate(softmax(logits, axis=1), classes[rows], priors, weights[rows])

    own = np.log(np.maximum(probabilities, 1e-30))
    own_factor, own_shift = calibrated(own, validation)
    if trial is None:
        return Blend(own_factor, 0, own_shift)
    factor, _ = calibrated(SHARPNESS * trial.scores, trial.rows)
    rocket_factor, scores = SHARPNESS * factor, trial.scores[: len(validation)]

    def logits(share: float) -> np.ndarray:
        return share * own_factor * own + (1 - share) * rocket_factor * scores

    def loss(share: float) -> float:
        losses = log_losses(softmax(logits(share) + own_shift, axis=1), classes[validation])
        return weights[validation] @ losses - PRIOR * np.log(share * (1 - share))

    share = min(SHARES, key=loss)
    factor, shift = calibrated(logits(share), validation)
    return Blend(factor * share * own_factor, factor * (1 - share) * rocket_factor, shift)


def for_numbers(outputs: np.ndarray, trial: OutOfFold | None, targets: np.ndarray, weights: np.ndarray) -> Blend:
    """All are of the validation rows."""
    if trial is None:
        return Blend(1, 0)

    def loss(share: float) -> float:
        errors = share * outputs + (1 - share) * trial.scores[: len(outputs)] - targets
        squares = np.average((errors**2).mean(axis=1), weights=weights)
        return len(outputs) / 2 * np.log(squares + 1e-12) - PRIOR * np.log(share * (1 - share))

    share = min(SHARES, key=loss)
    return Blend(share, 1 - share)
