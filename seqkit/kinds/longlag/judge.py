"""A comparison of long-lag runs, each of which solves its task or does not."""

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np
import pandas as pd

from seqkit.kinds.judge import Judge, Lead
from seqkit.report.blocks import Picture
from seqkit.results import Record, Summary


class SolvedOrNot(Judge):
    conditions = ("lag",)
    aggregates = {"solved": "mean", "sequences": "median"}
    caption = "Reach, memory and sequences are medians."

    def columns(self, run: Summary) -> Record:
        metrics = run["metrics"]
        own: Record = {"lag": metrics["lag"], "solved": metrics["solved"], "sequences": metrics["sequences"] or np.nan}
        return super().columns(run) | own | {"needs": run["data"]["needs_lag"]}

    def lead(self, rows: pd.DataFrame, losses: Sequence[pd.Series], best: str, rival: str, level: float) -> Lead:
        """The Cochran-Mantel-Haenszel test, lag by lag. A few seeds that all agree have no spread, but prove little.

        Each seed has fresh validation sequences, so their noise is part of the seeds'.
        """
        both = rows[rows.model.isin([best, rival])]
        means = both.groupby("model").validation.mean()
        by_lag = both.groupby("lag").validation
        variance = (4 * by_lag.var() / by_lag.size()).sum() / by_lag.ngroups**2
        margin = NormalDist().inv_cdf(1 - level) * np.sqrt(variance)
        return Lead(rival, means[rival] - means[best], by_seeds=margin, by_sample=0.0)

    def opening(self, rows: pd.DataFrame, runs: list[Summary]) -> str:
        return "" if rows.solved.any() else "No model solves the task."

    def outcomes(self, rows: pd.DataFrame, runs: list[Summary]) -> str:
        return "; ".join(_outcome(model, own) for model, own in rows.groupby("model", sort=False)) + "."

    def for_reading(self, table: pd.DataFrame) -> pd.DataFrame:
        return table.assign(solved=table.solved.map("{:.0%}".format)).drop(columns="validation")

    def picture(self, rows: pd.DataFrame, runs: list[Summary]) -> Picture:
        from seqkit.kinds.longlag.report import failure_map

        return failure_map(rows)

    def legend(self, row: pd.Series) -> str:
        return f"{row.title}: {'solves' if row.solved else 'fails'} lag {row.lag:,}"


def _outcome(model: str, rows: pd.DataFrame) -> str:
    """Such as "rnn (keras init) solves lag 10 and 30 (1 of 3 seeds), but fails at lag 100"."""
    solved, failed = [], []
    for lag, seeds in rows.groupby("lag").solved:
        if seeds.all():
            solved.append(f"{lag:,}")
        elif seeds.any():
            solved.append(f"{lag:,} ({seeds.sum()} of {len(seeds)} seeds)")
        else:
            failed.append(f"{lag:,}")
    clauses = [f"{verb} lag {_in_a_row(lags)}" for verb, lags in (("solves", solved), ("fails at", failed)) if lags]
    init = rows.init.iloc[0]
    name = model if init in model else f"{model} ({init} init)"
    return f"{name} {', but '.join(clauses)}"


def _in_a_row(items: list[str]) -> str:
    *first, last = items
    return f"{', '.join(first)} and {last}" if first else last
