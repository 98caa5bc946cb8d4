"""The long-lag tasks in their usual modern forms."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from seqkit.errors import InputError
from seqkit.kinds.base import Example
from seqkit.kinds.classes import brier_scores, log_losses
from seqkit.kinds.longlag.options import LongLagOptions
from seqkit.model.inputs import Arrays, Blueprint, Features, Input, Output
from seqkit.results import Facts

Rng = np.random.Generator

MESSAGE = 10  # symbols that the task `copy` repeats


class LongLag(ABC):
    """An endless source of sequences for one task at one lag."""

    kind: ClassVar[str] = "longlag"
    loss: ClassVar[str] = "sparse_categorical_crossentropy"
    output: ClassVar[Output]
    criterion: ClassVar[str] = "99% right"
    judged_on: ClassVar[int] = 1000  # fresh sequences
    shortest_lag: ClassVar[int] = 1

    def __init__(self, options: LongLagOptions) -> None:
        self.options = options
        self.lag = options.lag
        self.warnings: list[str] = []
        if self.lag < self.shortest_lag:
            raise InputError(f"The {options.task} task needs --lag {self.shortest_lag} or more, got {self.lag}.")

    @property
    @abstractmethod
    def inputs(self) -> list[Input]: ...

    @abstractmethod
    def draw(self, count: int, rng: Rng) -> Example: ...

    @property
    def steps(self) -> int:
        """The length of the longest sequence."""
        return self.lag + 1

    @property
    def needs(self) -> int:
        """The longest lag that a solution must bridge."""
        return self.steps - 1

    @property
    def chance(self) -> dict[str, float]:
        """The scores of the best guess that ignores the cue."""
        return {"loss": float(np.log(self.output.width)), "accuracy": 1 / self.output.width}

    @property
    def blueprint(self) -> Blueprint:
        return Blueprint(self.inputs, self.output, longest_memory=self.steps)

    def sample(self, count: int, seed: int = 0) -> Example:
        """Inputs and targets for `count` sequences, which are the same for the same `seed`."""
        return self.draw(count, np.random.default_rng(seed))

    def score(self, predicted: np.ndarray, y: np.ndarray) -> dict[str, float]:
        return {"loss": float(log_losses(predicted, y).mean()), "accuracy": float((predicted.argmax(-1) == y).mean())}

    def squared_errors(self, predicted: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Of each sequence's last answer."""
        if self.output.every_step:
            predicted, y = predicted[:, -1], y[:, -1]
        return brier_scores(predicted, y) if self.output.softmax else ((predicted - y) ** 2)[:, 0]

    def real_steps(self, inputs: Arrays) -> np.ndarray:
        if "tokens" in inputs:
            return inputs["tokens"] > 0
        return inputs.get("mask", np.ones(inputs["features"].shape[:2], bool))

    def shortfall(self, scores: dict[str, float]) -> float:
        """The error as a multiple of what the criterion allows: at most 1 when the task is solved."""
        return round((1 - scores["accuracy"]) / 0.01, 9)

    def summary(self) -> Facts:
        """The task, its lengths, its criterion and the chance level."""
        facts = {"steps": self.steps, "needs_lag": self.needs, "solved_when": self.criterion, "chance": self.chance}
        return {**self.options.model_dump(), **facts, "warnings": self.warnings}


def one_hot(symbols: np.ndarray, kinds: int) -> np.ndarray:
    return np.eye(kinds, dtype="float32").take(symbols, axis=0)


def marked(values: np.ndarray, first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Values beside a channel that marks two of them, and the sum of those two."""
    marks = np.zeros_like(values)
    rows = np.arange(len(values))
    marks[rows, first] = 1
    marks[rows, second] = 1
    return np.stack([values, marks], axis=-1), (values * marks).sum(axis=1, keepdims=True)


class Recall(LongLag):
    """Name the first symbol, one of 4, after `lag` distractors of 8 kinds."""

    inputs = [Features(12)]
    output = Output(4, softmax=True)

    def draw(self, count: int, rng: Rng) -> Example:
        symbols = rng.integers(4, 12, (count, self.steps))
        cues = rng.integers(4, size=count)
        symbols[:, 0] = cues
        return one_hot(symbols, 12), cues


class Adding(LongLag):
    """Add the two marked values in [0, 1], one in each half."""

    inputs: list[Input] = [Features(2)]
    output = Output(1)
    loss = "mse"
    criterion = "MSE below 0.01"

    @property
    def chance(self) -> dict[str, float]:
        return {"loss": 1 / 6}

    def draw(self, count: int, rng: Rng) -> Example:
        half = self.steps // 2
        values = rng.random((count, self.steps), "float32")
        return marked(values, rng.integers(half, size=count), rng.integers(half, self.steps, count))

    def score(self, predicted: np.ndarray, y: np.ndarray) -> dict[str, float]:
        return {"loss": float(np.mean((predicted.astype(float) - y) ** 2))}

    def shortfall(self, scores: dict[str, float]) -> float:
        return scores["loss"] / 0.01


class Order(LongLag):
    """Name the order of two cues, each X or Y, at 10-20% and 50-60% of the way among 4 kinds of distractor."""

    inputs: list[Input] = [Features(6)]
    output = Output(4, softmax=True)
    shortest_lag = 10

    @property
    def needs(self) -> int:
        return self.steps - 1 - self.lag // 10

    def symbols(self, count: int, rng: Rng) -> tuple[np.ndarray, np.ndarray]:
        symbols = rng.integers(2, 6, (count, self.steps))
        orders = rng.integers(4, size=count)
        first_cue, second_cue = np.divmod(orders, 2)
        for tenths, cue in ((1, first_cue), (5, second_cue)):
            earliest, latest = self.lag * tenths // 10, self.lag * (tenths + 1) // 10
            symbols[np.arange(count), rng.integers(earliest, latest + 1, count)] = cue
        return symbols, orders

    def draw(self, count: int, rng: Rng) -> Example:
        symbols, orders = self.symbols(count, rng)
        return one_hot(symbols, 6), orders


class Copy(LongLag):
    """Repeat 10 symbols of 8 kinds after `lag` blanks, the last of which is the signal to start."""

    inputs = [Features(10)]
    output = Output(9, softmax=True, every_step=True)
    criterion = "99% of the symbols right"

    @property
    def steps(self) -> int:
        return self.lag + 20

    @property
    def needs(self) -> int:
        return self.lag + MESSAGE

    @property
    def chance(self) -> dict[str, float]:
        return {"loss": float(MESSAGE * np.log(8) / self.steps), "accuracy": 1 / 8}

    def draw(self, count: int, rng: Rng) -> Example:
        message = rng.integers(1, 9, (count, MESSAGE))
        symbols, answers = np.zeros((2, count, self.steps), int)
        symbols[:, :MESSAGE] = message
        symbols[:, -MESSAGE - 1] = 9  # the signal
        answers[:, -MESSAGE:] = message
        return one_hot(symbols, 10), answers

    def score(self, predicted: np.ndarray, y: np.ndarray) -> dict[str, float]:
        on_the_message = super().score(predicted[:, -MESSAGE:], y[:, -MESSAGE:])
        return super().score(predicted, y) | {"accuracy": on_the_message["accuracy"]}
