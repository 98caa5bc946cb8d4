"""The baseline to beat, `rocket`: ridge regression on the features of random convolutions."""

from typing import NamedTuple, Self

import numpy as np

from seqkit.kinds.sequences.convolutions import Kernels
from seqkit.kinds.sequences.store import Store
from seqkit.model.inputs import Arrays

PENALTIES = (1e-3, 1e-2, 0.1, 1, 10)  # for features whose squares sum to 1, on average, in a sequence
MOST_FITTED = 3000  # sequences, as the cost grows with their cube
INTERCEPT = 10  # the square of a constant feature, large enough to be all but free of the penalty
AT_ONCE = 1000  # sequences whose features are held


class Rocket(NamedTuple):
    kernels: Kernels
    highest: np.ndarray  # of each feature in training, which keeps one wild reading from deciding an answer
    weights: np.ndarray  # (features, outputs)
    intercept: np.ndarray

    def scores(self, store: Store) -> np.ndarray:
        """(sequences, outputs): about 1 for the right class and 0 for others, or the scaled numbers."""
        parts = np.array_split(np.arange(len(store.starts)), len(store.starts) // AT_ONCE + 1)
        features = (self.kernels.features(store.take(rows)) for rows in parts)
        return np.concatenate([np.minimum(x, self.highest, out=x) @ self.weights for x in features]) + self.intercept

    def to_arrays(self) -> Arrays:
        return self.kernels._asdict() | {name: getattr(self, name) for name in self._fields[1:]}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        return cls(Kernels(*(arrays[name] for name in Kernels._fields)), *(arrays[name] for name in cls._fields[1:]))


class OutOfFold(NamedTuple):
    """The scores of rows that a fit did not see. The validation rows come first."""

    rows: np.ndarray
    scores: np.ndarray


class Fitted(NamedTuple):
    rocket: Rocket
    without_validation: Rocket
    trial: OutOfFold


def fit_rocket(
    store: Store, targets: np.ndarray, weights: np.ndarray, folds: list[tuple[np.ndarray, np.ndarray]], seed: int
) -> Fitted:
    """Choose the penalty on the `folds`, and then fit all their rows."""
    from sklearn.kernel_ridge import KernelRidge

    rng = np.random.default_rng(seed)
    train, validation = folds[0]
    kernels = Kernels.draw(store.take(train), rng)
    fitted = np.sort(rng.permutation(np.concatenate([train, validation]))[:MOST_FITTED])
    if len(fitted) < len(train) + len(validation):  # the other folds try rows that are left out
        folds = folds[:1]
    rows = np.union1d(fitted, validation)
    x = kernels.features(store.take(rows))
    highest, mean = x.max(axis=0), x.mean(axis=0)
    x -= mean
    deviation = np.sqrt(np.einsum("ij,ij->j", x, x) * x.shape[1] / len(x))  # `std` would copy x
    deviation[deviation < 1e-3] = np.inf
    x /= deviation
    products = x @ x.T + INTERCEPT
    centre = np.average(targets[fitted], axis=0, weights=weights[fitted])

    def coefficients(own: np.ndarray, penalty: float) -> tuple[np.ndarray, np.ndarray]:
        """The positions among `rows` that are fitted, and the weight on each."""
        own = np.intersect1d(own, fitted)
        at = np.searchsorted(rows, own)
        ridge = KernelRidge(penalty, kernel="precomputed")
        ridge.fit(products[np.ix_(at, at)].astype(float), targets[own] - centre, weights[own])
        return at, ridge.dual_coef_

    def trial(penalty: float) -> OutOfFold:
        scores = []
        for own, tried in folds:
            at, dual = coefficients(own, penalty)
            scores.append(products[np.ix_(np.searchsorted(rows, tried), at)] @ dual + centre)
        return OutOfFold(np.concatenate([tried for _, tried in folds]), np.concatenate(scores))

    def error(found: OutOfFold) -> float:
        return float(weights[found.rows] @ ((found.scores - targets[found.rows]) ** 2).sum(axis=1))

    def rocket(own: np.ndarray, penalty: float) -> Rocket:
        at, dual = coefficients(own, penalty)
        by_row = np.zeros((len(x), dual.shape[1]), "float32")
        by_row[at] = dual
        on_features = x.T @ by_row / deviation[:, None]
        return Rocket(kernels, highest, on_features, centre + INTERCEPT * dual.sum(axis=0) - mean @ on_features)

    trials = {penalty: trial(penalty) for penalty in PENALTIES}
    best = min(PENALTIES, key=lambda penalty: error(trials[penalty]))
    return Fitted(rocket(fitted, best), rocket(train, best), trials[best])
