"""The figures and tables of a run on labelled sequences."""

from typing import NotRequired, TypedDict, cast

import numpy as np
import pandas as pd

from seqkit.model.cells import CELLS
from seqkit.plotting import GREY, panels
from seqkit.report.blocks import Block, Picture, Sections
from seqkit.report.classes import class_blocks
from seqkit.results import Record, Summary


class Details(TypedDict):
    by_class: NotRequired[list[Record]]
    confusion: NotRequired[list[list[int]]]
    points: NotRequired[dict[str, list[float]]]  # actual and predicted
    by_part: list[Record]
    by_channel: list[Record]


def sections(run: Summary, predictions: pd.DataFrame) -> Sections:
    details, colour = cast(Details, run["details"]), CELLS[run["cell"]].colour
    target = str(run["data"]["target"] or "target")
    if "points" in details:
        answers: Sections = {"Predictions": [_against_actual(details["points"], target, colour)]}
        unit = f"mean change in {target[:20]}"
    else:
        blocks = class_blocks(details["by_class"], details["confusion"], predictions, "sequences", CELLS[run["cell"]])
        answers = {"How often is it right?": blocks}
        unit = "probability moved"
    mattered: list[Block] = [_by_part(pd.DataFrame(details["by_part"]), unit, colour)]
    if details["by_channel"]:
        mattered.append(_by_channel(pd.DataFrame(details["by_channel"]), unit, colour))
    return answers | {"What mattered": mattered}


def _against_actual(points: dict[str, list[float]], target: str, colour: str) -> Picture:
    actual, predicted = np.array(points["actual"], float), np.array(points["predicted"], float)
    with panels(size=(6.6, 4.5)) as (figure, (axes,)):
        axes.axline((actual.mean(), actual.mean()), slope=1, color=GREY, ls="--", label="exactly right")
        axes.plot(actual, predicted, ".", color=colour, alpha=0.5)
        axes.set(xlabel=f"actual {target}", ylabel="predicted")
        axes.legend()
    return Picture(figure, f"The predictions for {len(actual):,} held-out sequences.")


def _by_part(parts: pd.DataFrame, unit: str, colour: str) -> Picture:
    with panels(size=(6.6, 3)) as (figure, (axes,)):
        axes.bar(100 * parts["from"], parts.effect, 95 / len(parts), align="edge", color=colour)
        axes.set(xlabel="place in the sequence (%)", ylabel=unit, xlim=(0, 100))
    most = parts.loc[parts.effect.fillna(0).idxmax()]
    return Picture(
        figure,
        "How far the answer moves when one part is swapped with the same part of another held-out sequence. "
        f"It moves most for the steps from {most['from']:.0%} to {most['to']:.0%} of the way.",
    )


def _by_channel(channels: pd.DataFrame, unit: str, colour: str) -> Picture:
    channels = channels.sort_values("effect")
    with panels(size=(6.6, 1.2 + 0.24 * len(channels))) as (figure, (axes,)):
        axes.barh(range(len(channels)), channels.effect, color=colour, tick_label=channels.channel.str[:28])
        axes.set(xlabel=unit)
    return Picture(
        figure,
        f"The same for whole channels, where {channels.channel.iloc[-1]} matters most. "
        "Channels that say the same can stand in for one another, so each may seem to matter little.",
    )
