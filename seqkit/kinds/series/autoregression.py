"""A linear correction from a few of the numbers in a window, which finds the cycles that no calendar names.

No recurrent layer of a usual size can carry a single noisy value across hundreds of steps, and this can.
"""

from typing import NamedTuple, Self

import numpy as np

from seqkit.kinds.series.ridge import Examples, Linear, fit_ridge
from seqkit.model.inputs import Arrays

MOST_READ = 200  # numbers, by each regression
CLEAR_GAIN = 0.03  # in held-out error. A smaller one may be the luck of those dates, which all series share
STRONG_GAIN = 0.1  # from which echoes may go first
RECENT = 16  # rows of the target, which are no echo
WEAKEST_ECHO = 0.25  # correlation with what is left to explain
STANDARD_ERRORS = 6


class Regression(NamedTuple):
    """It has no intercept, which would carry the growth of the training years into every forecast."""

    positions: np.ndarray  # of what it reads, in a flattened window
    linear: Linear

    @classmethod
    def fit(
        cls, positions: np.ndarray, train: Examples, held_out: Examples, earlier: Linear | None, tolerance: float = 0
    ) -> Self:
        train, held_out = (examples._replace(x=examples.x[:, positions]) for examples in (train, held_out))
        return cls(positions, fit_ridge(train, held_out, earlier, intercept=False, tolerance=tolerance))

    def __call__(self, windows: np.ndarray) -> np.ndarray:
        return self.linear(windows[:, self.positions])

    def unexplained(self, examples: Examples) -> Examples:
        return examples._replace(y=np.where(examples.weights > 0, examples.y - self(examples.x), 0))


class Autoregression(NamedTuple):
    regressions: list[Regression]  # each on what those before it leave unexplained

    @classmethod
    def fit(cls, regressors: np.ndarray, train: Examples, held_out: Examples) -> Self:
        """One regression on the target's latest rows, and perhaps one on echoes, from any older row or any input.

        A strong echo is also tried first, as the other regression would spread it over its many rows.
        `regressors` are as the windows give them.
        """

        def latest(train: Examples, held_out: Examples) -> Regression:
            return Regression.fit(regressors[0, -MOST_READ:], train, held_out, None, tolerance=CLEAR_GAIN)

        older = np.append(regressors[0, :-RECENT], regressors[1:])
        first = latest(train, held_out)
        echoes = _fit_echoes(older, first.unexplained(train), first.unexplained(held_out), CLEAR_GAIN)
        choices = [cls([first, echoes] if echoes else [first])]
        if strong := _fit_echoes(older, train, held_out, STRONG_GAIN):
            choices.append(cls([strong, latest(strong.unexplained(train), strong.unexplained(held_out))]))
        return min(choices, key=lambda choice: _error(held_out._replace(y=held_out.y - choice(held_out.x))))

    def refit(self, train: Examples) -> Self:
        """With the same positions and penalties."""
        regressions = []
        for positions, linear in self.regressions:
            regressions.append(Regression.fit(positions, train, train, earlier=linear))
            train = regressions[-1].unexplained(train)
        return type(self)(regressions)

    def __call__(self, windows: np.ndarray) -> np.ndarray:
        """(windows, horizon) from flattened windows."""
        return np.sum([regression(windows) for regression in self.regressions], axis=0)

    def to_arrays(self) -> Arrays:
        arrays: Arrays = {}
        for number, (positions, linear) in enumerate(self.regressions):
            arrays |= {f"{_prefix(number)}positions": positions, **linear.to_arrays(_prefix(number))}
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        prefixes = [prefix for prefix in map(_prefix, range(2)) if f"{prefix}positions" in arrays]
        return cls(
            [Regression(arrays[f"{prefix}positions"], Linear.from_arrays(arrays, prefix)) for prefix in prefixes]
        )


def _prefix(number: int) -> str:
    return f"autoregression_{number}_"


def _fit_echoes(positions: np.ndarray, train: Examples, held_out: Examples, least_gain: float) -> Regression | None:
    """On the positions whose numbers go with some step ahead, far beyond chance. None unless that gains enough."""
    strengths = np.abs(_unit_columns(train.x[:, positions]).T @ _unit_columns(train.y)).max(axis=1)
    strongest = np.argsort(-strengths)[:MOST_READ]
    clear = strongest[strengths[strongest] > max(WEAKEST_ECHO, STANDARD_ERRORS / np.sqrt(len(train.x)))]
    if not len(clear):
        return None
    echoes = Regression.fit(positions[clear], train, held_out, None)
    return echoes if _error(echoes.unexplained(held_out)) < (1 - least_gain) * _error(held_out) else None


def _error(examples: Examples) -> float:
    return np.sum(examples.weights * np.abs(examples.y))


def _unit_columns(array: np.ndarray) -> np.ndarray:
    """Centred and of length 1, so that their products are correlations."""
    centred = (array - array.mean(axis=0)).astype("float32")
    return centred / (np.linalg.norm(centred, axis=0) + 1e-3)
