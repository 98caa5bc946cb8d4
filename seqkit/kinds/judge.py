"""How a comparison ranks and describes runs. This judge goes by validation loss; a kind may bring its own."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
import pandas as pd

from seqkit.phrases import show_number
from seqkit.report.blocks import Picture
from seqkit.results import Record, Summary
from seqkit.significance import LEVEL, Noise, noise_of_mean


class Lead(NamedTuple):
    """The best model's lead over one rival, and how much of a lead each kind of noise could explain."""

    rival: str
    size: float
    by_seeds: float
    by_sample: float

    @property
    def margin(self) -> float:
        return float(np.hypot(self.by_seeds, self.by_sample))

    @property
    def is_clear(self) -> bool:
        return self.size > self.margin


@dataclass(frozen=True)
class Judge:
    """Its methods take `rows`, which has a row a run, as `comparing.ranking.run_table` makes it."""

    metric: str  # the test score that is shown
    higher_is_better: bool = False
    overlap: int = 1  # validation examples in a row that share an outcome
    other_metrics: tuple[str, ...] = ()  # test scores that the table shows too
    in_percent: bool = False  # whether a verdict gives the metric so

    conditions: ClassVar[tuple[str, ...]] = ()  # settings that change the problem and not the model
    aggregates: ClassVar[dict[str, str]] = {}  # further columns of the table, and how each sums up the seeds
    caption: ClassVar[str] = "Reach and memory are medians. A lower validation score is better."

    def columns(self, run: Summary) -> Record:
        """This kind's part of a run's row, with its conditions."""
        return {name: run["metrics"][name] for name in (self.metric, *self.other_metrics)}

    def lead(self, rows: pd.DataFrame, losses: Sequence[pd.Series], best: str, rival: str, level: float) -> Lead:
        """`losses` has each run's `Task.validation_losses`. Chance exceeds each margin in a share `level` of trials."""
        ours = rows[rows.model == best].sort_values("seed")
        theirs = rows[rows.model == rival].sort_values("seed")
        by_seed = theirs.validation.to_numpy() - ours.validation.to_numpy()
        if not np.isfinite(by_seed).all():  # the rival has no score at all
            return Lead(rival, np.inf if np.isfinite(ours.validation).all() else 0.0, 0.0, 0.0)
        seed_noise = Noise(by_seed.std(ddof=1) / np.sqrt(len(by_seed)), freedom=len(by_seed) - 1)

        # Seeds that share a validation example share its luck, so each example counts once.
        paired = pd.concat(losses[their] - losses[our] for our, their in zip(ours.index, theirs.index, strict=True))
        by_example = (paired - paired.mean()).groupby(level=0).sum()
        sample_noise = noise_of_mean(by_example.to_numpy() * len(by_example) / len(paired), self.overlap)
        by_sample = sample_noise.margin(level) if sample_noise else np.inf
        return Lead(rival, by_seed.mean(), seed_noise.margin(level), by_sample)

    def opening(self, rows: pd.DataFrame, runs: list[Summary]) -> str:
        """A sentence, if no model beats the best baseline beyond chance with most of its seeds."""
        means = self._baseline_scores(runs).mean()
        best = means.idxmax() if self.higher_is_better else means.idxmin()
        baseline = pd.DataFrame(run["baselines"][best] for run in runs).reindex(columns=[self.metric, "p_value"])
        gains = rows[self.metric] - baseline[self.metric]
        is_better = gains > 0 if self.higher_is_better else gains < 0
        is_clear = baseline.p_value.astype(float) < LEVEL / rows.model.nunique()
        share_of_seeds_that_beat_it = (is_better & is_clear).groupby(rows.model).mean()
        if share_of_seeds_that_beat_it.max() > 0.5:
            return ""
        return f"No model is shown to beat the best baseline, {best.replace('_', ' ')}."

    def outcomes(self, rows: pd.DataFrame, runs: list[Summary]) -> str:
        """The sentence that ends a verdict: what the models achieved."""

        def listed(scores: pd.Series) -> str:
            shown = scores.map("{:.1%}".format if self.in_percent else show_number)
            return ", ".join(f"{name} {score}" for name, score in shown.items())

        models = rows.groupby("model", sort=False)[self.metric].mean()
        baselines = self._baseline_scores(runs).mean().rename(lambda name: name.replace("_", " "))
        return f"Test {self.metric}: {listed(models)}; baselines: {listed(baselines)}."

    def for_reading(self, table: pd.DataFrame) -> pd.DataFrame:
        """The comparison's table as a page or a terminal shows it."""
        return table

    def picture(self, rows: pd.DataFrame, runs: list[Summary]) -> Picture:
        from seqkit.report.comparison import scores_by_seed

        return scores_by_seed(rows, self.metric, self._baseline_scores(runs))

    def legend(self, row: pd.Series) -> str:
        """The label of one run's curve."""
        return row.title

    def _baseline_scores(self, runs: list[Summary]) -> pd.DataFrame:
        scores = ({name: metrics[self.metric] for name, metrics in run["baselines"].items()} for run in runs)
        return pd.DataFrame(scores)
