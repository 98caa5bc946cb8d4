"""What classifiers share: stratified splits, weights, calibration, and a paired test."""

import numpy as np

BINS = 15  # of confidence, for the calibration error


def hold_out(classes: np.ndarray, groups: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """Mark about `share` of each class, in whole groups: at least one group of a class, and never all."""
    held = np.zeros(len(classes), bool)
    if not share:
        return held
    for label in np.unique(classes):
        own_groups = rng.permutation(np.unique(groups[classes == label]))
        count = min(max(round(share * len(own_groups)), 1), len(own_groups) - 1)
        held |= np.isin(groups, own_groups[:count])
    return held


def balancing_weights(classes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The rows' weights, rescaled so that every class counts the same and their mean is 1."""
    totals = np.bincount(classes, weights)
    return (weights / totals[classes] * len(classes) / np.count_nonzero(totals)).astype("float32")


def log_losses(probabilities: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Each example's cross-entropy. The last axis of `probabilities` is the classes."""
    right = np.take_along_axis(probabilities, classes[..., None], axis=-1)[..., 0]
    return -np.log(np.maximum(right.astype(float), 1e-7))


def brier_scores(probabilities: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Each example's squared error. Unlike the cross-entropy, it is not ruled by a few confident mistakes."""
    return ((probabilities - np.eye(probabilities.shape[-1])[classes]) ** 2).sum(axis=-1)


def calibrate(
    probabilities: np.ndarray, classes: np.ndarray, priors: np.ndarray, weights: np.ndarray, is_balanced: bool = True
) -> tuple[float, np.ndarray]:
    """A factor on the logits and a shift of them that fit validation data.

    The shift undoes as much of training's class balancing as the data asks for: about half is expected if training
    `is_balanced`, and else none. Targets are softened as in Platt's method, so that separable data does not drive
    the factor to infinity.
    """
    from scipy.optimize import minimize
    from scipy.special import log_softmax

    logits = np.log(np.maximum(probabilities.astype(float), 1e-30))
    doubt = 1 / (len(classes) + 2)
    targets = np.eye(len(priors))[classes] * (1 - doubt) + doubt / len(priors)
    targets *= weights[:, None] / weights.mean()
    full_shift = np.log(priors) - np.log(priors).mean()
    expected_share = 0.5 if is_balanced else 0.0

    def loss(point: np.ndarray) -> float:
        log_factor, share = point
        calibrated = np.exp(log_factor) * logits + share * full_shift
        penalty = 0.5 * (log_factor**2 + (share - expected_share) ** 2)
        return -(targets * log_softmax(calibrated, axis=1)).sum() + penalty

    log_factor, share = minimize(loss, [0.0, expected_share], bounds=[(-3, 3), (0, 1.5)]).x
    return float(np.exp(log_factor)), share * full_shift


def calibration_error(confidence: np.ndarray, right: np.ndarray) -> float:
    """The mean gap between confidence and accuracy, over equal bins."""
    bins = np.minimum((confidence * BINS).astype(int), BINS - 1)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(right))


def mcnemar(right: np.ndarray, rival_right: np.ndarray, groups: np.ndarray | None = None) -> float:
    """Return the two-sided p-value that two classifiers are correct equally often.

    The test is exact for independent examples. Examples with the same index in `groups` may be correlated, so the
    counts of discordant pairs are divided by the design effect that the groups' sums show.
    """
    from scipy.special import betainc

    gains = right.astype(int) - rival_right
    min_count, max_count = sorted([np.sum(gains > 0), np.sum(gains < 0)])
    if min_count == max_count:
        return 1.0
    design_effect = 1 if groups is None else max(np.sum(np.bincount(groups, gains) ** 2) / (min_count + max_count), 1)
    # Both tails of the binomial distribution.
    return float(min(2 * betainc(max_count / design_effect, min_count / design_effect + 1, 0.5), 1))
