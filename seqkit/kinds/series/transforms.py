"""What the model forecasts in place of a series' values: log returns for prices, and changes for levels.

Either way the values become a path, and a forecast is a change along it from the last known value.
"""

from abc import ABC, abstractmethod

import numpy as np


class Transform(ABC):
    extra_rows: int  # that a window takes beyond its length

    @abstractmethod
    def path(self, values: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def inverse(self, last_values: np.ndarray, changes: np.ndarray) -> np.ndarray:
        """The values that these changes lead to."""

    @abstractmethod
    def moves(self, past: np.ndarray) -> np.ndarray:
        """What the model reads of stretches of the path: (windows, window)."""

    @abstractmethod
    def variance(self, moves: np.ndarray) -> np.ndarray:
        """Of each window's moves."""

    @abstractmethod
    def usual_size(self, of_steps: np.ndarray, of_path: np.ndarray) -> np.ndarray:
        """Of a move, from the standard deviations in the training rows."""

    @abstractmethod
    def channels(self, scaled_moves: np.ndarray, relative_size: np.ndarray) -> list[np.ndarray]:
        """The model's inputs, each (windows, window)."""

    @abstractmethod
    def growth(self, steps_ahead: np.ndarray) -> np.ndarray:
        """How the size of a change grows along the horizon."""


class Returns(Transform):
    """The path is 100 times the log of the price, so that its steps are returns in percent."""

    extra_rows = 1  # a return takes two prices

    def path(self, values: np.ndarray) -> np.ndarray:
        return 100 * np.log(values)

    def inverse(self, last_values: np.ndarray, changes: np.ndarray) -> np.ndarray:
        return last_values * np.exp(changes / 100)

    def moves(self, past: np.ndarray) -> np.ndarray:
        return np.diff(past)

    def variance(self, moves: np.ndarray) -> np.ndarray:
        return np.mean(moves**2, axis=1)

    def usual_size(self, of_steps: np.ndarray, of_path: np.ndarray) -> np.ndarray:
        return of_steps

    def channels(self, scaled_moves: np.ndarray, relative_size: np.ndarray) -> list[np.ndarray]:
        """Each return, its size about its usual mean, and the window's volatility, which tends back to the usual."""
        volatility = np.broadcast_to(np.log(relative_size), scaled_moves.shape)
        return [scaled_moves, np.abs(scaled_moves) - 0.75, volatility]

    def growth(self, steps_ahead: np.ndarray) -> np.ndarray:
        return np.sqrt(steps_ahead)


class Levels(Transform):
    """The path is the values themselves, which the model reads relative to the last one."""

    extra_rows = 0

    def path(self, values: np.ndarray) -> np.ndarray:
        return values

    def inverse(self, last_values: np.ndarray, changes: np.ndarray) -> np.ndarray:
        return last_values + changes

    def moves(self, past: np.ndarray) -> np.ndarray:
        return past - past[:, -1:]

    def variance(self, moves: np.ndarray) -> np.ndarray:
        return moves.var(axis=1)

    def usual_size(self, of_steps: np.ndarray, of_path: np.ndarray) -> np.ndarray:
        return of_path

    def channels(self, scaled_moves: np.ndarray, relative_size: np.ndarray) -> list[np.ndarray]:
        return [scaled_moves]

    def growth(self, steps_ahead: np.ndarray) -> np.ndarray:
        return np.ones(len(steps_ahead))
