"""How much the network and each linear model count in the answer, as validation texts decide."""

from typing import NamedTuple

import numpy as np

from seqkit.kinds.classes import calibrate

SPREAD = 0.3  # by which a weight is expected to differ from its first guess; it matters where there are few texts
NETWORK_GUESS = 0.5  # the linear models share the rest of 1
LEAST_OF_NETWORK = 0.1


class ValidationLabels(NamedTuple):
    classes: np.ndarray
    weights: np.ndarray
    priors: np.ndarray  # each class's share of the training texts

    def calibration(self, logits: np.ndarray, is_balanced: bool) -> tuple[float, np.ndarray]:
        from scipy.special import softmax

        return calibrate(softmax(logits, axis=1), self.classes, self.priors, self.weights, is_balanced)


class Blend(NamedTuple):
    """The logits are each model's times its weight, plus `shift`."""

    weights: np.ndarray
    shift: np.ndarray


def with_network(own: np.ndarray, linear: np.ndarray, labels: ValidationLabels, is_balanced: bool) -> Blend:
    """The network's weight comes first.

    `own` is its logits, and `is_balanced` whether classes counted equally in its training. `linear` is
    (texts, models, classes), and a bare network has no models.
    """
    factor, shift = labels.calibration(own, is_balanced)
    count = linear.shape[1]
    if not count:
        return Blend(np.array([factor]), shift)
    logits = np.concatenate([(factor * own + shift)[:, None], linear], axis=1)
    guess = np.array([NETWORK_GUESS] + [(1 - NETWORK_GUESS) / count] * count)
    blend = _blend(logits, labels, guess, least=[LEAST_OF_NETWORK] + [0] * count)
    of_network, *of_linear = blend.weights
    return Blend(np.array([of_network * factor, *of_linear]), of_network * shift + blend.shift)


def without_network(linear: np.ndarray, labels: ValidationLabels) -> Blend:
    count = linear.shape[1]
    return _blend(linear, labels, np.full(count, 1 / count), least=[0] * count)


def _blend(logits: np.ndarray, labels: ValidationLabels, guess: np.ndarray, least: list[float]) -> Blend:
    from scipy.optimize import minimize
    from scipy.special import log_softmax

    logits = logits.astype(float)
    texts, importance = np.arange(len(logits)), labels.weights / labels.weights.mean()

    def loss(weights: np.ndarray) -> float:
        right = log_softmax(weights @ logits, axis=1)[texts, labels.classes]
        return -importance @ right + 0.5 * np.sum(((weights - guess) / SPREAD) ** 2)

    weights = minimize(loss, guess, bounds=[(low, None) for low in least]).x
    factor, shift = labels.calibration(weights @ logits, is_balanced=False)
    return Blend(factor * weights, shift)
