"""The sections on memory: the bare model beside the plain RNN, and the run's own model."""

from typing import NamedTuple

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from seqkit.gradients.figures import draw_end_of_reach, draw_norms
from seqkit.gradients.memory import ENOUGH
from seqkit.model.cells import CELLS, PLAIN_CELL
from seqkit.plotting import GREY, log_scale, panels
from seqkit.report.blocks import Picture, Sections
from seqkit.results import ComparedModel, Deficit, Distances, Summary, Tables, in_units, top_layer

OUTCOMES: dict[Deficit | None, str] = {
    "memory": "The plain RNN does worse, because it makes less use of distant steps.",
    "other": "The plain RNN does worse, but memory is not shown to be the cause.",
    "nothing": "The plain RNN is not shown to do worse, so a shorter reach or memory is no failure on this data.",
}
GAIN_CAPTION = (
    "the share of its skill on validation data that a model keeps when all older steps are swapped between examples. "
    "Its memory is the lag at which that reaches 95%."
)


class Line(NamedTuple):
    """One model's line in a panel."""

    name: str
    colour: str
    dashes: str
    gains: pd.DataFrame  # as `Memory.table` returns
    memory: int


def sections(run: Summary, tables: Tables) -> Sections:
    distances = run["distances"]
    if not distances or tables["memory"].empty:
        return {}
    result: Sections = {}
    if run["plain_rnn"] and not tables["plain_memory"].empty:
        result["Where does a plain RNN fail?"] = [_draw_comparison(run, tables, distances)]
    if not (result and run["role"]):
        result["How far back does the run's model look?"] = [_draw_run_memory(run, tables, distances)]
    return result


def _draw_comparison(run: Summary, tables: Tables, distances: Distances) -> Picture:
    """Draw the gradient and the gain of the bare model and the plain RNN. A run of format 2 has no bare model."""
    bare, plain = run["bare_model"], run["plain_rnn"]
    models: list[tuple[str, str, str, ComparedModel]] = []
    if bare:
        models.append(("bare", f"bare {CELLS[bare['cell']].title}", bare["cell"], bare))
    if plain:
        models.append(("plain", "plain RNN", PLAIN_CELL, plain))
    lines = []
    with panels(2, size=(6.6, 5.4)) as (figure, (gradient_axes, gain_axes)):
        for prefix, name, cell, model in models:
            dashes = "--" if cell == PLAIN_CELL else "-"
            lines.append(Line(name, CELLS[cell].colour, dashes, tables[f"{prefix}_memory"], model["memory"]))
            curves = tables[f"{prefix}_curves"]
            curve = curves[curves.layer == top_layer(model["reach"])["layer"]]
            lags = (curve.lag + 1) * model["segment"] * distances["size"]
            draw_norms(gradient_axes, curve.assign(lag=lags), name, CELLS[cell].colour, dashes)
        draw_end_of_reach(gradient_axes, "end of reach")
        gradient_axes.set(title="How far back the gradient travels", ylabel="gradient norm")
        log_scale(gradient_axes)
        gradient_axes.legend(loc="best")
        _draw_gains(gain_axes, lines, distances)
    controlled = f"The two models differ only in their cell. {OUTCOMES[plain['lacks']]} " if bare and plain else ""
    return Picture(
        figure,
        f"{controlled}Above, how much of a unit error at the last step arrives at each distance, after training. "
        f"Below, {GAIN_CAPTION}",
    )


def _draw_run_memory(run: Summary, tables: Tables, distances: Distances) -> Picture:
    cell = CELLS[run["cell"]]
    with panels(1, size=(6.6, 3.0)) as (figure, (axes,)):
        _draw_gains(axes, [Line(cell.title, cell.colour, "-", tables["memory"], run["memory"] or 0)], distances)
    return Picture(figure, f"For the whole model, with any linear parts, {GAIN_CAPTION}")


def _draw_gains(axes: Axes, lines: list[Line], distances: Distances) -> None:
    size = distances["size"]
    for line in lines:
        gains = line.gains[line.gains.lag > 0]
        label = f"{line.name}: {f'last {in_units(line.memory, distances)}' if line.memory else 'no clear gain'}"
        shares = gains.gain.astype(float).clip(-0.08, 1.13)
        axes.plot(gains.lag * size, shares, color=line.colour, ls=line.dashes, lw=2, marker=".", label=label)
    if not any(line.memory for line in lines):
        axes.text(0.5, 0.45, "no distance shows a clear gain", ha="center", transform=axes.transAxes)
    axes.axhline(ENOUGH, color=GREY, lw=1, ls=":")
    axes.set(title="Gain from the last steps", ylabel="share of the whole gain", ylim=(-0.1, 1.15))
    axes.set(xlabel=f"{distances['unit']}s back", xscale="log")
    axes.set_xlim(0.9 * size, 1.1 * size * distances["longest"])
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,g}"))
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if distances["longest"] < 2000 else (1,)))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=2)
