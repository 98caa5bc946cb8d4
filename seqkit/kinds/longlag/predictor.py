"""Answers to a long-lag task, and scores on fresh sequences."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from seqkit.errors import InputError, refuse_options
from seqkit.kinds.base import Example, Predictor
from seqkit.kinds.labels import beside_actual
from seqkit.kinds.longlag.loader import problem_for
from seqkit.kinds.longlag.options import LongLagSettings
from seqkit.kinds.longlag.problems import MESSAGE, LongLag
from seqkit.model.inputs import Arrays
from seqkit.model.network import Network
from seqkit.options import Keywords
from seqkit.phrases import show_number
from seqkit.results import Gist, Metrics, Scores

VALIDATION, TEST = 1, 2  # streams of random numbers, apart from each other and from training's


def batches_from(problem: LongLag, count: int, rng: np.random.Generator) -> Iterator[Example]:
    """`count` sequences, as many at a time as take little memory."""
    batch_size = int(np.clip(400_000 // problem.steps, 8, 500))
    return (problem.draw(min(batch_size, count - start), rng) for start in range(0, count, batch_size))


def outputs_and_targets(
    network: Network, problem: LongLag, count: int, seed: int, stream: int
) -> tuple[np.ndarray, np.ndarray]:
    predicted, actual = [], []
    for x, y in batches_from(problem, count, np.random.default_rng([seed, stream])):
        predicted.append(network(x))
        actual.append(y)
    return np.concatenate(predicted), np.concatenate(actual)


def measure(network: Network, problem: LongLag, count: int, seed: int, stream: int) -> dict[str, float]:
    return problem.score(*outputs_and_targets(network, problem, count, seed, stream))


def _beside_targets(problem: LongLag, predicted: np.ndarray, actual: np.ndarray) -> pd.DataFrame:
    """A row for each sequence or, where the answer is a message, for each of its symbols."""
    if not problem.output.softmax:
        return pd.DataFrame({"row": range(len(actual)), "actual": actual[:, 0], "prediction": predicted[:, 0]}).astype(
            {"actual": float, "prediction": float}
        )
    symbols = MESSAGE if problem.output.every_step else 1
    if problem.output.every_step:
        predicted, actual = predicted[:, -MESSAGE:], actual[:, -MESSAGE:]
    labels = list(map(str, range(problem.output.width)))
    table = beside_actual(predicted.reshape(-1, len(labels)), actual.ravel(), labels, "int")
    table.insert(0, "row", np.arange(len(table)) // symbols)
    return table


class LongLagPredictor(Predictor):
    def __init__(self, settings: LongLagSettings) -> None:
        self.settings = settings
        self.problem = problem_for(settings)

    def encode(self, raw: object, options: Keywords) -> Arrays:
        refuse_options(options, "a long-lag run")
        example, _ = self.problem.sample(1)
        if isinstance(example, dict):
            if isinstance(raw, dict) and raw.keys() == example.keys():
                return raw
        elif isinstance(raw, np.ndarray) and raw.shape[2:] == example.shape[2:]:
            return {self.problem.inputs[0].name: raw.astype(example.dtype)}
        raise InputError("A long-lag run predicts from Python only, on inputs from make_longlag(...).sample(n).")

    def decode(self, outputs: np.ndarray, raw: object, options: Keywords) -> pd.DataFrame:
        answers = outputs.argmax(axis=-1) if self.problem.output.softmax else outputs[:, 0]
        return pd.DataFrame({"prediction": list(answers)})

    def evaluate(self, network: Network, raw: object, options: Keywords) -> Scores:
        """Score on fresh sequences of the same task, at any lag."""
        refuse_options(options, "a long-lag run")
        if not isinstance(raw, LongLag) or (raw.inputs, raw.output) != (self.problem.inputs, self.problem.output):
            raise InputError(f"This run is scored from Python only, on make_longlag({self.settings.task!r}, lag).")
        predicted, actual = outputs_and_targets(network, raw, raw.judged_on, self.settings.seed, TEST)
        scores = raw.score(predicted, actual)
        solved = bool(raw.shortfall(scores) <= 1)
        shown = "accuracy" if "accuracy" in scores else "loss"
        outcome = f"{'solves' if solved else 'fails'} {raw.options.task} at lag {raw.lag:,}"
        ours, by_chance = scores[shown], raw.chance[shown]
        claim = f"{outcome} ({shown} {ours:.3g} on fresh sequences, chance {by_chance:.3g})"
        if shown == "accuracy":
            figures = f"It gets {ours:.1%} of its answers on fresh sequences right, where chance gets {by_chance:.1%}."
        else:
            figures = f"Its loss on fresh sequences is {show_number(ours)}, where chance has {show_number(by_chance)}."
        metrics: Metrics = {"lag": raw.lag, **scores, "solved": solved}
        predictions = _beside_targets(raw, predicted, actual)
        return Scores(metrics, {"chance": {**raw.chance}}, claim, gist=Gist(outcome, figures), predictions=predictions)
