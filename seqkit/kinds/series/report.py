"""A forecasting run's own figures and tables."""

from typing import cast

import numpy as np
import pandas as pd

from seqkit.kinds.series import against_actual
from seqkit.kinds.series.quantiles import COLUMNS
from seqkit.kinds.series.scores import Details
from seqkit.model.cells import CELLS, Cell
from seqkit.phrases import show_p
from seqkit.plotting import DASHES, GREY, INK, label_numbers, panels
from seqkit.report.blocks import Block, Note, Picture, Sections, Table
from seqkit.results import Record, Summary

MOST_ROWS = 200  # in a table


class RunDetails(Details):
    future: list[Record]  # the forecast past the last row


def sections(run: Summary, predictions: pd.DataFrame) -> Sections:
    details = cast(RunDetails, run["details"])
    cell, by_series = CELLS[run["cell"]], pd.DataFrame(details["by_series"])
    recent, future = _dated(details["recent"]), _dated(details["future"])
    forecasts: list[Block] = []
    if len(predictions):
        forecasts.append(against_actual.picture(predictions, by_series, run["data"], cell))
    ahead: list[Block] = []
    if len(recent):
        ahead.append(_bands(recent, future, run["data"]["target"], cell.colour))
    if len(future):
        ahead.append(
            Table(future.head(30), "The start of the forecast past the last row. The command predict gives all of it.")
        )
    sections = {"Forecast against actual": forecasts, "The latest rows, and what comes next": ahead}
    return {heading: blocks for heading, blocks in sections.items() if blocks} | {"Errors": _errors(run, details, cell)}


def _errors(run: Summary, details: RunDetails, cell: Cell) -> list[Block]:
    blocks: list[Block] = []
    by_step = pd.DataFrame(details["by_step"])
    if len(by_step) > 1:
        blocks.append(_errors_by_step(by_step, run, cell))
    if len(details["gain"]) > 1:
        blocks.append(_errors_saved(_dated(details["gain"]), run, cell))
    blocks.append(_coverage(by_step, run, cell.colour))
    for name, rows in (("step", details["by_step"]), ("series", details["by_series"]), ("fold", details["by_fold"])):
        if len(rows) > 1:
            cut = f" (the first {MOST_ROWS} of {len(rows):,}; run.json has all)" if len(rows) > MOST_ROWS else ""
            blocks.append(Table(pd.DataFrame(rows[:MOST_ROWS]), f"Test scores for each {name}{cut}."))
    return blocks


def _dated(records: list[Record]) -> pd.DataFrame:
    """Dates are stored as strings, and the rows of an undated file as numbers."""
    table = pd.DataFrame(records) if records else pd.DataFrame(columns=["series", "date", "step", *COLUMNS])
    if records and isinstance(records[0]["date"], str):
        table["date"] = pd.to_datetime(table.date, format="ISO8601")
    return table


def _time_label(table: pd.DataFrame) -> str:
    return "date" if table.date.dtype.kind == "M" else "row"


def _bands(recent: pd.DataFrame, future: pd.DataFrame, target: object, colour: str) -> Picture:
    name = recent.series[0]
    future = future[future.series == name]
    if _time_label(recent) == "row":
        future = future.assign(date=recent.date.iloc[-1] + future.step)
    with panels(size=(6.6, 4)) as (figure, (axes,)):
        for percent, alpha in ((95, 0.15), (80, 0.3)):
            lower, upper = f"lower_{percent}", f"upper_{percent}"
            shade = {"color": colour, "alpha": alpha}
            axes.fill_between(recent.date, recent[lower], recent[upper], lw=0, label=f"{percent}% band", **shade)
            if len(future) > 1:
                axes.fill_between(future.date, future[lower], future[upper], lw=0, **shade)
            elif len(future):
                axes.vlines(future.date, future[lower], future[upper], lw=6, **shade)
        axes.plot(recent.date, recent.actual, color=INK, lw=1.2, label="actual")
        if len(future):
            axes.plot(future.date, future.forecast, ".-", color=colour, label="forecast")
        axes.set(title=name, xlabel=_time_label(recent), ylabel=target or name)
        label_numbers(axes)
        figure.legend(loc="outside lower center", ncols=4)
    inside = recent.actual.between(recent.lower_80, recent.upper_80).mean()
    then = ", and then the forecast" if len(future) else ""
    return Picture(
        figure,
        f"One-step bands over the last {len(recent)} test rows, of which {inside:.0%} fell inside the 80% band"
        f"{then}. Each band starts from the value before it, so hugging the line is no sign of skill.",
    )


def _errors_by_step(by_step: pd.DataFrame, run: Summary, cell: Cell) -> Picture:
    rivals = sorted(run["baselines"], key=lambda name: by_step[f"{name}_mae"].mean())[:3]
    with panels() as (figure, (axes,)):
        for name, dashes in zip(rivals, DASHES, strict=False):
            axes.plot(by_step.step, by_step[f"{name}_mae"], color=GREY, ls=dashes, label=name.replace("_", " "))
        axes.plot(by_step.step, by_step.mae, color=cell.colour, lw=2, label=cell.title)
        axes.set(xlabel="steps ahead", ylabel="mean absolute error", xticks=by_step.step[:: len(by_step) // 10 + 1])
        label_numbers(axes)
        figure.legend(loc="outside lower center", ncols=4)
    return Picture(figure, "The test error at each step of the horizon, beside that of the three best baselines.")


def _errors_saved(saved: pd.DataFrame, run: Summary, cell: Cell) -> Picture:
    with panels() as (figure, (axes,)):
        axes.axhline(0, color=GREY, ls="--", label="naive")
        axes.plot(saved.date, saved.gain, color=cell.colour, lw=2, label=cell.title)
        axes.set(xlabel=_time_label(saved), ylabel="absolute error saved, summed")
        label_numbers(axes)
        axes.legend()
    mae, naive = run["metrics"]["mae"], run["baselines"]["naive"]
    ratio = mae / naive["mae"] if mae is not None and naive["mae"] else np.inf
    p = naive["p_value"]
    test = "too few independent forecasts for a test" if p is None else show_p(p)
    return Picture(
        figure,
        f"Errors against the naive forecast: the line climbs while the model does better. Its MAE is {ratio:.3f} "
        f"times naive's ({test}).",
    )


def _coverage(by_step: pd.DataFrame, run: Summary, colour: str) -> Picture | Note:
    held = (
        f"The 80% band held {run['metrics']['coverage_80']:.1%} of test outcomes, and the 95% band "
        f"{run['metrics']['coverage_95']:.1%}."
    )
    if len(by_step) == 1:
        return Note(held)
    with panels(size=(6.6, 3)) as (figure, (axes,)):
        for percent, marker in ((80, "o"), (95, "s")):
            inside = 100 * by_step[f"coverage_{percent}"]
            axes.axhline(percent, color=GREY, ls="--", lw=1)
            axes.plot(by_step.step, inside, marker=marker, ms=5, color=colour, label=f"{percent}% band")
        axes.set(xlabel="steps ahead", ylabel="outcomes inside (%)", xticks=by_step.step[:: len(by_step) // 10 + 1])
        axes.set_ylim(min(60, axes.get_ylim()[0]), 101)
        figure.legend(loc="outside lower center", ncols=2)
    return Picture(figure, f"{held} Dashed lines mark what each promises.")
