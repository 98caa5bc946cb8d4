"""Train on a long-lag task until it is solved."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from seqkit.gradients.findings import Symptoms
from seqkit.gradients.memory import with_old_steps_swapped
from seqkit.kinds.base import Example, MemoryTask, Validation
from seqkit.kinds.longlag.loader import problem_for
from seqkit.kinds.longlag.options import LongLagSettings, defaults
from seqkit.kinds.longlag.predictor import VALIDATION, LongLagPredictor, batches_from, measure
from seqkit.kinds.longlag.problems import LongLag
from seqkit.kinds.settings import Settings
from seqkit.model.network import Network
from seqkit.results import Distances, Finding, Metrics, Reach, Scores

FEW = 128  # validation sequences in every epoch; the rest are drawn only once these are solved
SWAPPED_STEPS = 500_000  # in the sequences on which memory is measured
MARGIN = 0.7  # of the allowed error: training stops well inside it, so that fresh sequences agree


class LongLagTask(MemoryTask[LongLagPredictor, Scores]):
    settings: LongLagSettings
    data: LongLag
    updates_per_epoch = 50
    has_long_dependency = True

    def __init__(self, settings: LongLagSettings) -> None:
        self.settings = settings.with_defaults(defaults(settings.task, settings.lag))
        self.data = problem_for(settings)
        self.blueprint = self.data.blueprint
        self.loss = self.data.loss
        self.longest = self.data.steps

    def batches(self, rng: np.random.Generator) -> Iterator[Example]:
        return (self.data.draw(self.settings.batch_size, rng) for _ in range(self.updates_per_epoch))

    def probe(self) -> Example:
        return self.data.sample(self.probe_size, self.settings.seed)

    def _validation_scores(self, network: Network, count: int) -> dict[str, float]:
        return measure(network, self.data, count, self.settings.seed, VALIDATION)

    def validate(self, network: Network) -> Validation:
        def are_solved(scores: dict[str, float]) -> bool:
            return self.data.shortfall(scores) <= MARGIN

        on_a_few = self._validation_scores(network, FEW)
        solved = are_solved(on_a_few) and are_solved(self._validation_scores(network, self.data.judged_on))
        return Validation(on_a_few["loss"], is_good_enough=solved)

    def finish(self, network: Network) -> LongLagPredictor:
        return LongLagPredictor(self.settings)

    def validation_losses(self, network: Network) -> pd.Series:
        """One loss, 1 for unsolved and 0 for solved, so that models which solve a task tie."""
        solved = self.data.shortfall(self._validation_scores(network, 2 * FEW)) <= 1
        return pd.Series([0.0 if solved else 1.0])

    def run_test(self, network: Network, predictor: LongLagPredictor, best_epoch: int) -> Scores:
        scores = predictor.evaluate(network, self.data, {})
        scores.metrics["sequences"] = None
        if scores.metrics["solved"]:
            sequences = best_epoch * self.updates_per_epoch * self.settings.batch_size
            scores.metrics["sequences"] = sequences
            scores.claim += f" after {sequences:,} sequences"
        return scores

    def score(self, outcomes: list[Scores]) -> Scores:
        return outcomes[0]

    @property
    def is_bare(self) -> bool:
        return True

    @property
    def distances(self) -> Distances:
        return Distances(unit="step", size=1, longest=self.longest, segment=1)

    def swapped_losses(self, network: Network, lag: int) -> np.ndarray:
        rng = np.random.default_rng([self.settings.seed, VALIDATION])
        count, losses = int(np.clip(SWAPPED_STEPS // self.longest, 24, 256)), []
        for x, y in batches_from(self.data, count, rng):
            inputs = x if isinstance(x, dict) else {self.data.inputs[0].name: x}
            is_real = self.data.real_steps(inputs)
            swapped = {name: with_old_steps_swapped(steps, is_real, lag) for name, steps in inputs.items()}
            losses.append(self.data.squared_errors(network(swapped), y))
        return np.concatenate(losses)

    def plain(self, settings: Settings) -> "LongLagTask":
        return LongLagTask(LongLagSettings.parse(**settings.given()))

    def finish_plain(self, network: Network) -> Metrics:
        return LongLagPredictor(self.settings).evaluate(network, self.data, {}).metrics

    def headline(self, metrics: Metrics) -> tuple[str, bool]:
        return ("accuracy", True) if "accuracy" in metrics else ("loss", False)

    def has_failed(self, scores: Scores) -> bool:
        return not scores.metrics["solved"]

    def findings(self, symptoms: Symptoms, scores: Scores) -> list[Finding]:
        return super().findings(symptoms, scores) if self.has_failed(scores) else []

    def explain_reach(self, scores: Scores, reach: Reach) -> str:
        needs = f"the {self.data.needs:,} that the task needs"
        if scores.metrics["solved"]:
            return f"which covers {needs}" if reach["after"] >= self.data.needs else f"less than {needs}"
        if reach["explodes"] or reach["explodes_before"]:
            gain = "" if "recurrent_gain" in self.settings.absent_options() else "--recurrent-gain or "
            return f"so the gradient explodes, which a lower {gain}--clipnorm may tame"
        if min(reach["before"], reach["after"]) < self.data.needs:
            return f"so the gradient vanished before {needs}"
        return f"which covers {needs}, so a vanishing gradient is not the cause"
