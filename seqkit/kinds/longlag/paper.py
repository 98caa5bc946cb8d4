"""Three experiments of Hochreiter and Schmidhuber (1997). Lengths vary, and the worst error counts."""

from typing import ClassVar

import numpy as np

from seqkit.kinds.base import Example
from seqkit.kinds.longlag.problems import Adding, LongLag, Order, Rng, marked, one_hot
from seqkit.model.inputs import Features, Input, Mask, Output, Tokens


class Experiment(LongLag):
    judged_on = 2000
    allowed: ClassVar[dict[str, float]]  # the limit on each error

    @property
    def steps(self) -> int:
        return self.lag + self.lag // 10

    def mask(self, count: int, rng: Rng) -> np.ndarray:
        lengths = rng.integers(self.lag, self.steps + 1, (count, 1))
        return np.arange(self.steps) < lengths

    def score(self, predicted: np.ndarray, y: np.ndarray) -> dict[str, float]:
        errors = 1 - predicted[np.arange(len(y)), y] if self.output.softmax else np.abs(predicted - y)
        return super().score(predicted, y) | {"worst_error": float(errors.max()), "mean_error": float(errors.mean())}

    def shortfall(self, scores: dict[str, float]) -> float:
        return float(np.max([scores[name] / limit for name, limit in self.allowed.items()]))


class PaperRecall(Experiment):
    """2c: a start, one of two cues, `lag` or a few more distractors of `lag` kinds, and a trigger."""

    output = Output(2, softmax=True)
    judged_on = 10_000
    criterion = "every error of 10,000 below 0.2"
    allowed = {"worst_error": 0.2}
    MOST_EXTRA = 100  # distractors; more would come once in 40,000 sequences
    FIRST_CUE, START, TRIGGER, FIRST_DISTRACTOR = 1, 3, 4, 5  # tokens

    @property
    def inputs(self) -> list[Input]:
        return [Tokens(self.FIRST_DISTRACTOR + self.lag)]

    @property
    def steps(self) -> int:
        return self.lag + self.MOST_EXTRA + 3

    @property
    def needs(self) -> int:
        return self.lag + 1

    def draw(self, count: int, rng: Rng) -> Example:
        extra = np.minimum(rng.geometric(0.1, (count, 1)) - 1, self.MOST_EXTRA)
        trigger_at = 2 + self.lag + extra
        places = np.arange(trigger_at.max() + 1)
        cues = rng.integers(2, size=count)
        tokens = rng.integers(self.FIRST_DISTRACTOR, self.FIRST_DISTRACTOR + self.lag, (count, len(places)))
        tokens[:, 0] = self.START
        tokens[:, 1] = self.FIRST_CUE + cues
        tokens[places == trigger_at] = self.TRIGGER
        tokens[places > trigger_at] = 0
        return tokens.astype("int32"), cues


class PaperAdding(Experiment, Adding):
    """4: values in [-1, 1], one marked among the first 10 and one in the first half; the target is 0.5 + sum / 4.

    The markers of the first and last steps are -1. If the first step is one of the two, its value is 0.
    """

    inputs = [Features(2), Mask()]
    shortest_lag = 22
    criterion = "every error of 2,000 below 0.04, and their mean below 0.01"
    allowed = {"worst_error": 0.04, "mean_error": 0.01}

    @property
    def chance(self) -> dict[str, float]:
        first_is_marked = 0.1 + 0.9 / (self.lag // 2 - 1)
        return {"loss": (2 - first_is_marked) / 3 / 16}  # each random value has a variance of 1/3

    def draw(self, count: int, rng: Rng) -> Example:
        first = rng.integers(10, size=count)
        second = rng.integers(self.lag // 2 - 1, size=count)
        second[second >= first] += 1  # it is chosen among those still unmarked
        values = 2 * rng.random((count, self.steps), "float32") - 1
        mask = self.mask(count, rng)
        first_is_marked = (first == 0) | (second == 0)
        values[first_is_marked, 0] = 0
        features, total = marked(values, first, second)
        features[~first_is_marked, 0, 1] = -1
        features[np.arange(count), mask.sum(axis=1) - 1, 1] = -1
        return {"features": features, "mask": mask}, 0.5 + total / 4


class PaperOrder(Experiment, Order):
    """6a: as `Order`, between a start symbol and a trigger."""

    inputs = [Features(8), Mask()]
    criterion = "every error of 2,000 below 0.3, and their mean below 0.1"
    allowed = {"worst_error": 0.3, "mean_error": 0.1}
    START, TRIGGER = 6, 7  # symbols

    def draw(self, count: int, rng: Rng) -> Example:
        symbols, orders = self.symbols(count, rng)
        mask = self.mask(count, rng)
        symbols[:, 0] = self.START
        symbols[np.arange(count), mask.sum(axis=1) - 1] = self.TRIGGER
        return {"features": one_hot(symbols, 8), "mask": mask}, orders
