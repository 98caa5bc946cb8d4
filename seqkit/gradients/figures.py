"""Figures of the gradient through time."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from seqkit.errors import InputError
from seqkit.gradients.reach import FOLD
from seqkit.plotting import BLUE, GREY, log_scale, panels

LAG = "lag (steps before the last)"
SOURCES = {"last_step": "a unit error at the last step", "loss": "the gradient of the loss"}
UNDERFLOW, OVERFLOW = 1e-40, 1e40
SMALLEST_FLOAT32 = 1e-38


def draw_norms(
    axes: Axes, curve: pd.DataFrame, label: str, colour: str, dashes: str = "-", faint: bool = False
) -> None:
    """One curve for a log axis. A norm that underflowed to zero lies along the bottom, and is named so."""
    norms = curve.norm.fillna(OVERFLOW).clip(UNDERFLOW, OVERFLOW)
    axes.plot(curve.lag, norms, label=label, color=colour, ls=dashes, lw=1.5 if faint else 2, alpha=0.7 if faint else 1)
    note = "below float32"
    if (curve.norm == 0).any() and note not in (text.get_text() for text in axes.texts):
        axes.axhspan(UNDERFLOW / 10, SMALLEST_FLOAT32, color="#eeeeee", zorder=0)
        at_the_right = axes.get_yaxis_transform()
        axes.text(0.99, SMALLEST_FLOAT32, note, transform=at_the_right, ha="right", va="bottom", color=GREY)


def draw_end_of_reach(axes: Axes, label: str) -> None:
    axes.axhline(1 / FOLD, color=GREY, lw=1, ls=":", label=label)


def flow_figure(curves: pd.DataFrame, source: str, epoch: int | None = None, colour: str = BLUE) -> Figure:
    """Norm against lag, before training and at `epoch` (by default the last), in a panel for each layer."""
    curves = curves[curves.source == source]
    if curves.empty:
        raise InputError(f"There is no {source!r} profile to draw. Pass the callback to model.fit first.")
    epoch = curves.epoch.max() if epoch is None else epoch
    layers = curves.layer.unique()
    with panels(len(layers), size=(6.6, 1.4 + 2.2 * len(layers))) as (figure, all_axes):
        for axes, layer in zip(all_axes, layers, strict=True):
            own = curves[curves.layer == layer]
            draw_norms(axes, own[own.epoch == 0], "before training", colour, dashes="--", faint=True)
            if epoch > 0:
                draw_norms(axes, own[own.epoch == epoch], f"after epoch {epoch}", colour)
            if source == "last_step":
                draw_end_of_reach(axes, "end of reach")
            axes.set(title=f"{layer}: {SOURCES[source]}", ylabel="gradient norm")
            log_scale(axes)
        all_axes[-1].set_xlabel(LAG)
        figure.legend(*all_axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure
