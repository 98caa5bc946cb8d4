"""Figures of the course of training: loss, clipping and weight gradients."""

from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from seqkit.model.cells import CELLS
from seqkit.plotting import DASHES, GREY, INK, ORANGE, log_scale, panels
from seqkit.report.blocks import Picture, Sections
from seqkit.results import Summary, Tables


def sections(run: Summary, tables: Tables) -> Sections:
    colour = CELLS[run["cell"]].colour
    learning = _learning(tables["history"], run, colour)
    return {"Training": [learning, _clipping(tables["steps"], run["clipnorm"], colour), _layers(tables["layer_norms"])]}


def _learning(history: pd.DataFrame, run: Summary, colour: str) -> Picture:
    best = run["best_epoch"]
    with panels() as (figure, (axes,)):
        axes.plot(history.epoch, history.loss, ".--", color=GREY, label="training")
        axes.plot(history.epoch, history.val_loss, ".-", color=colour, lw=2, label="validation")
        axes.axvline(best, color=INK, lw=1, ls=":", label="weights kept")
        axes.set(xlabel="epoch", ylabel="loss")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.legend()
    return Picture(
        figure,
        f"Training ended in epoch {len(history) - 1} ({run['ending']}). The run keeps epoch {best}, "
        f"with a validation loss of {history.val_loss[best]:.4g}.",
    )


def _binned(steps: pd.DataFrame, how: str, bins: int) -> pd.DataFrame:
    """At most `bins` drawable points."""
    drawable = steps.assign(norm=steps.norm.where(np.isfinite(steps.norm)).clip(1e-30, 1e30))
    return drawable.groupby(drawable.step * bins // (steps.step.max() + 1)).agg({"step": "last", "norm": how})


def _clipping(steps: pd.DataFrame, limit: float | None, colour: str) -> Picture:
    peaks = _binned(steps, "max", 1000)
    skipped = steps.step[steps.skipped]
    with panels() as (figure, (axes,)):
        axes.plot(peaks.step, peaks.norm, color=colour, lw=0.8, label="before clipping")
        if limit:
            axes.axhline(limit, color=INK, lw=1, ls="--", label="limit")
        if len(skipped):
            marks = skipped.iloc[:: len(skipped) // 200 + 1]
            along_the_top = axes.get_xaxis_transform()
            axes.plot(marks, np.full(len(marks), 0.97), "x", color=INK, transform=along_the_top, label="skipped")
        axes.set(xlabel="update", ylabel="global gradient norm")
        log_scale(axes)
        axes.legend()
    clipping = "Clipping was off"
    if limit:
        clipping = f"{steps.clipped.sum():,} of {len(steps):,} updates were clipped to a norm of {limit:g}"
    return Picture(
        figure,
        f"{clipping}. The largest finite norm was {peaks.norm.max():.3g}; "
        f"updates that were not finite: {(~np.isfinite(steps.norm)).sum():,}.",
    )


def _layers(norms: pd.DataFrame) -> Picture:
    has_a_gradient = norms.norm.ne(0).groupby(norms.layer).transform("any")  # which one that only keeps averages lacks
    by_layer = (norms[has_a_gradient] if has_a_gradient.any() else norms).groupby("layer", sort=False)
    with panels() as (figure, (axes,)):
        for (layer, own), colour, dashes in zip(by_layer, cycle([INK, ORANGE, GREY]), cycle(DASHES)):
            binned = _binned(own, "median", 100)
            axes.plot(binned.step, binned.norm.fillna(1e30), color=colour, ls=dashes, label=layer)
        axes.set(xlabel="update", ylabel="weight-gradient norm")
        log_scale(axes)
        figure.legend(loc="outside lower center", ncols=3)
    medians = ", ".join(f"{layer} {norm:.2g}" for layer, norm in by_layer.norm.median().items())
    return Picture(figure, f"The gradient of each layer's weights before clipping. Medians: {medians}.")
