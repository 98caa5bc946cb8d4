"""Theory beside measurement: the gradient over epochs, a cell's bounds, and gate activity."""

from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from seqkit.gradients.figures import LAG, UNDERFLOW, draw_norms
from seqkit.model.cells import CELLS
from seqkit.plotting import DASHES, GREY, INK, log_scale, panels
from seqkit.report.blocks import Picture, Sections
from seqkit.report.gradients import top_curves
from seqkit.results import Bounds, Summary, Tables


def pictures(run: Summary, tables: Tables) -> dict[str, Picture]:
    curves = top_curves(run, tables["curves"])
    found = {"reach_by_epoch": _over_epochs(curves, tables["history"])}
    if run["bounds"]:
        found["bounds"] = _bounds(curves, run["bounds"], run)
    if len(tables["gates"]):
        found["gates"] = _gates(tables["gates"], CELLS[run["cell"]].memory_gate)
    return found


def sections(run: Summary, tables: Tables) -> Sections:
    return {"Why?": list(pictures(run, tables).values())}


def _over_epochs(curves: pd.DataFrame, history: pd.DataFrame) -> Picture:
    norms = curves.pivot(index="epoch", columns="lag", values="norm").fillna(np.inf)
    last_epoch, longest_lag = norms.index[-1], norms.columns[-1]
    even_lags = np.linspace(0, longest_lag, min(norms.shape[1], 500)).round()  # as a long table's lags are not
    shades = np.log10(norms.iloc[:, norms.columns.searchsorted(even_lags)].clip(1e-30, 1e30))
    with panels() as (figure, (axes,)):
        extent = -0.5, longest_lag + 0.5, -0.5, last_epoch + 0.5
        image = axes.imshow(
            shades, "cividis", vmin=-8, vmax=2, aspect="auto", origin="lower", extent=extent, interpolation="none"
        )
        figure.colorbar(image, label="log₁₀ of the gradient norm", extend="both")
        axes.plot(history.reach, history.epoch, "o-", color="white", ms=4, clip_on=False, mec=INK, mew=0.6)
        axes.set(xlabel=LAG, ylabel="epoch", yticks=history.epoch[:: len(history) // 8 + 1])
    return Picture(
        figure,
        f"The same measurement at every epoch. White dots mark the reach, which starts at {history.reach[0]:,} "
        f"and ends at {history.reach.iloc[-1]:,}.",
    )


def _bounds(curves: pd.DataFrame, bounds: Bounds, run: Summary) -> Picture:
    with panels(1, 2, size=(6.6, 3.8)) as (figure, (before, after)):
        notes = _draw_bounds(before, "before", curves[curves.epoch == 0], bounds["before"], run)
        notes += _draw_bounds(after, "after", curves[curves.epoch == run["best_epoch"]], bounds["after"], run)
        log_scale(before)
        log_scale(after)
        before.set_ylabel("gradient norm")
        lines = {line.get_label(): line for line in [*before.lines, *after.lines]}
        figure.legend(lines.values(), lines.keys(), loc="outside lower center", ncols=3)
    return Picture(
        figure, f"A bound below 1 a step proves that the gradient vanishes. As a factor a step: {'; '.join(notes)}."
    )


def _draw_bounds(axes: Axes, when: str, curve: pd.DataFrame, rates: dict[str, float], run: Summary) -> list[str]:
    """Draw the curve under each bound that does not grow. Gives a note on each."""
    cell = CELLS[run["cell"]]
    draw_norms(axes, curve, "measured", cell.colour)
    axes.set(title=f"{when.capitalize()} training", xlabel="lag (steps)")
    notes = []
    for (key, bound), colour, dashes in zip(cell.bounds.items(), cycle([INK, GREY]), cycle(DASHES[1:])):
        name, rate = bound.title, rates[key]
        note = f"{when} training, the {name} is {rate:.3g}"
        if round(rate, 5) > 1:
            notes.append(f"{note} (too loose to draw)")
            continue
        notes.append(note)
        limits = bound.at_lag_0(run["units"]) * rate ** curve.lag.astype(float)
        axes.plot(curve.lag, limits.where(limits > UNDERFLOW), color=colour, ls=dashes, lw=2, label=name)
    return notes


def _gates(table: pd.DataFrame, memory_gate: str) -> Picture:
    signals = {
        name: rows.set_index("step").drop(columns="signal") for name, rows in table.groupby("signal", sort=False)
    }
    openness = signals[memory_gate].mean().sort_values(ascending=False)  # of each unit
    steps = signals[memory_gate].index
    with panels(len(signals), size=(6.6, 0.6 + 1.3 * len(signals))) as (figure, all_axes):
        for axes, (name, values) in zip(all_axes, signals.items(), strict=True):
            largest = np.clip(values.abs().max().max(), 1e-3, 2)  # past 2, tanh has saturated
            colours, low, high = ("Greys", 0, 1) if name.endswith("gate") else ("PuOr", -largest, largest)
            image = axes.imshow(
                values[openness.index].T, colours, vmin=low, vmax=high, aspect="auto", interpolation="none"
            )
            figure.colorbar(image, aspect=8, pad=0.02)
            axes.set(title=name, ylabel="units", yticks=[])
        ticks = np.unique(np.linspace(0, len(steps) - 1, 6).round().astype(int))
        all_axes[-1].set(xlabel="step", xticks=ticks, xticklabels=steps[ticks])
    return Picture(
        figure,
        f"The first layer reading one example, a row for each unit. In {(openness > 0.95).sum()} of the "
        f"{len(openness)} units shown the {memory_gate} averages above 0.95; what such a unit stores shows "
        "as a streak.",
    )
