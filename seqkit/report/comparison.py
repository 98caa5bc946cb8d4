"""Figures that set many runs side by side."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from seqkit.gradients.figures import LAG, draw_end_of_reach, draw_norms
from seqkit.model.cells import CELLS
from seqkit.plotting import DASHES, GREY, log_scale, panels
from seqkit.report.blocks import Picture
from seqkit.report.gradients import top_curves
from seqkit.report.tables import show
from seqkit.results import Summary

FAR = 6  # times the spread of the scores, or the distance to the nearest baseline


class Line(NamedTuple):
    """One run in the figure of gradients."""

    label: str
    run: Summary
    curves: pd.DataFrame


def gradients_figure(lines: list[Line]) -> Figure:
    """Each run's `last_step` curve, before and after training."""
    drawn: Counter[str] = Counter()  # of each cell, whose variants differ in their dashes
    with panels(1, 2, size=(8, 3.8 + 0.12 * len(lines))) as (figure, (before, after)):
        for label, run, curves in lines:
            curves = top_curves(run, curves)
            colour, dashes = CELLS[run["cell"]].colour, DASHES[drawn[run["cell"]] % len(DASHES)]
            drawn[run["cell"]] += 1
            draw_norms(before, curves[curves.epoch == 0], label, colour, dashes)
            draw_norms(after, curves[curves.epoch == run["best_epoch"]], label, colour, dashes)
        for axes, title in ((before, "Before training"), (after, "After training")):
            draw_end_of_reach(axes, "end of reach (1/1000)")
            axes.set(title=title, xlabel=LAG)
        log_scale(before)
        log_scale(after)
        before.set_ylabel("gradient norm")
        figure.legend(*before.get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return figure


def scores_by_seed(rows: pd.DataFrame, metric: str, by_run: pd.DataFrame) -> Picture:
    """`by_run` has a column a baseline. One far worse than every model would squeeze the rest, so is only named."""
    scores, baselines = rows[metric], by_run.mean()
    distances = (baselines - scores.median()).abs()
    is_near = distances <= FAR * max(distances.min(), np.ptp(scores.dropna()) if scores.notna().any() else 0)
    titles = {name: f"{name.replace('_', ' ')} (baseline)" for name in baselines.index}
    near = by_run.loc[:, is_near].rename(columns=titles).melt().drop_duplicates()
    with panels(size=(6.6, 1.2 + 0.4 * (rows.model.nunique() + is_near.sum()))) as (figure, (axes,)):
        axes.scatter(scores, rows.model, c=[CELLS[cell].colour for cell in rows.cell], s=60, alpha=0.7)
        axes.scatter(near.value, near.variable, color=GREY, marker="D", s=45)
        axes.grid(axis="y", color="#e8e8e8")
        axes.set(xlabel=f"test {metric}", axisbelow=True)
        axes.margins(y=0.15)
        axes.invert_yaxis()
    far = ", ".join(f"{name.replace('_', ' ')} {show(score)}" for name, score in baselines[~is_near].items())
    caption = "One dot a seed. The winner is chosen on validation data, not on these."
    return Picture(figure, f"{caption} Off the scale: {far}." if far else caption)
