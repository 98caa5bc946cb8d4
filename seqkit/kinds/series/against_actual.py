"""The figure of forecasts against what happened, over the whole test period."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from seqkit.model.cells import Cell
from seqkit.plotting import GREY, INK, label_numbers, panels
from seqkit.report.blocks import Picture
from seqkit.results import Facts

MOST_POINTS = 1500  # of one line
FEW = 3  # series, up to which all are drawn


def picture(predictions: pd.DataFrame, by_series: pd.DataFrame, data: Facts, cell: Cell) -> Picture:
    shown = _total(predictions, len(by_series), data) | _chosen(predictions, by_series)
    with panels(
        len(shown), size=(6.6, 1.6 + 2 * len(shown) if len(shown) < 3 else 0.8 + 1.9 * len(shown)), share=False
    ) as (figure, all_axes):
        for axes, (title, rows) in zip(all_axes, shown.items(), strict=True):
            _draw(axes, _back_to_back(rows), cell)
            axes.set_title(title[:55], loc="left")
        if predictions.date.dtype.kind != "M":
            all_axes[-1].set_xlabel("row")
        figure.legend(*all_axes[-1].get_legend_handles_labels(), loc="outside lower center", ncols=4, columnspacing=1)
    horizon = predictions.step.max()
    if horizon == 1:
        how = (
            "Each forecast starts from the value before it, as the naive one does, so hugging the line shows no skill."
        )
    else:
        how = f"Each forecast reaches up to {horizon:,} steps ahead, and the next begins where it ends."
    ranked = " Series are ranked by their error against the naive forecast's." if len(by_series) > FEW else ""
    return Picture(figure, f"The test period, which the scored model had not seen. {how}{ranked}")


def _total(predictions: pd.DataFrame, count: int, data: Facts) -> dict[str, pd.DataFrame]:
    """Only for one quantity that is never negative, and that all `count` series have on nearly every date."""
    if count <= FEW or data["values"] == "prices" or not data["target"] or predictions.actual.min() < 0:
        return {}
    groups = predictions.groupby(["origin", "step", "date"])
    sums = groups[["actual", "forecast", "naive"]].sum()[groups.size() == count]
    return {f"Total of the {count:,} series": sums.reset_index()} if len(sums) >= 0.9 * groups.ngroups else {}


def _chosen(predictions: pd.DataFrame, by_series: pd.DataFrame) -> dict[str, pd.DataFrame]:
    scores = by_series[by_series.series.isin(predictions.series.unique())]
    names = {name: name for name in scores.series}
    if len(scores) > FEW:
        ratios = (scores.mae / scores.naive_mae).where(scores.naive_mae > 0)
        ranked = scores.series[(ratios.dropna() if ratios.notna().any() else scores.mae).sort_values().index].tolist()
        places = {"Best series": ranked[0], "Median series": ranked[len(ranked) // 2], "Worst series": ranked[-1]}
        names = {f"{place}: {name}": name for place, name in places.items()}
    return {title: predictions[predictions.series == name] for title, name in names.items()}


def _back_to_back(rows: pd.DataFrame) -> pd.DataFrame:
    """Each date once, from the first forecast that began after the one before it had ended."""
    ends, origins = rows.groupby("origin").date.max(), []
    covered = ends.index[0]  # the last date that the forecasts so far reach
    for origin, end in ends.items():
        if origin >= covered:
            origins.append(origin)
            covered = end
    is_left_over = (rows.origin == ends.index[-1]) & (rows.date > covered)
    rows = rows[rows.origin.isin(origins) | is_left_over]
    return rows.iloc[:: len(rows) // MOST_POINTS + 1]  # to keep the page small


def _draw(axes: Axes, rows: pd.DataFrame, cell: Cell) -> None:
    width = float(np.clip(200 / len(rows), 0.7, 1.6))
    line: dict[str, Any] = {"lw": width, "marker": "." if len(rows) < 15 else None}
    axes.plot(rows.date, rows.actual, color=INK, label="actual", zorder=3, **line)
    axes.plot(rows.date, rows.forecast, color=cell.colour, label=cell.title, zorder=4, **line)
    axes.plot(rows.date, rows.naive, color=GREY, ls="--", label="naive", **line)
    if "lower_80" in rows:
        axes.fill_between(rows.date, rows.lower_80, rows.upper_80, color=cell.colour, alpha=0.2, lw=0, label="80% band")
    label_numbers(axes)
