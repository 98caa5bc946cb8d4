"""Ridge regression, with its penalty chosen on held-out windows."""

from typing import NamedTuple, Self

import numpy as np

from seqkit.model.inputs import Arrays

PENALTIES = (1e-4, 1e-3, 1e-2, 0.1, 1, 10, 100, 10_000)  # each times the number of examples


class Examples(NamedTuple):
    x: np.ndarray  # (examples, inputs)
    y: np.ndarray  # (examples, outputs)
    weights: np.ndarray  # (examples, outputs), and 0 where `y` is missing


class Linear(NamedTuple):
    weights: np.ndarray  # (inputs, outputs)
    intercept: np.ndarray
    penalty: float

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return x @ self.weights + self.intercept

    def to_arrays(self, prefix: str) -> Arrays:
        return {prefix + name: np.asarray(value) for name, value in self._asdict().items()}

    @classmethod
    def from_arrays(cls, arrays: Arrays, prefix: str) -> Self:
        return cls(arrays[f"{prefix}weights"], arrays[f"{prefix}intercept"], float(arrays.get(f"{prefix}penalty", 1)))


def fit_ridge(
    train: Examples, held_out: Examples, earlier: Linear | None, intercept: bool = True, tolerance: float = 0
) -> Linear:
    """With the strongest penalty whose held-out error is within a share `tolerance` of the lowest.

    A refit, which holds nothing out, keeps the penalty of the `earlier` fit.
    """
    from sklearn.linear_model import Ridge

    x, weights = train.x.astype(float), train.weights.mean(axis=1) + 1e-9

    def fit(penalty: float) -> Linear:
        ridge = Ridge(weights.sum() * penalty, fit_intercept=intercept).fit(x, train.y, sample_weight=weights)
        return Linear(np.atleast_2d(ridge.coef_).T.astype("float32"), np.asarray(ridge.intercept_, "float32"), penalty)

    def error(linear: Linear) -> float:
        return np.sum(held_out.weights * np.abs(linear(held_out.x) - held_out.y))

    if earlier:
        return fit(earlier.penalty)
    fits = [fit(penalty) for penalty in reversed(PENALTIES)]
    errors = np.array([error(linear) for linear in fits])
    return fits[np.argmax(errors <= (1 + tolerance) * errors.min())]
