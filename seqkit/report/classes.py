"""The tables and figures that every classifier's report has."""

import numpy as np
import pandas as pd

from seqkit.model.cells import Cell
from seqkit.plotting import GREY, INK, panels
from seqkit.report.blocks import Block, Picture, Table
from seqkit.results import Record

MOST_IN_MATRIX = 15  # classes
MOST_PAIRS, MOST_POINTS = 12, 400
SHARES_KEPT = (1, 0.9, 0.75, 0.5, 0.25)


def class_blocks(
    by_class: list[Record], confusion: list[list[int]], predictions: pd.DataFrame, items: str, cell: Cell
) -> list[Block]:
    """`items` says what was classified, such as "texts"."""
    table, counts = pd.DataFrame(by_class), np.array(confusion)
    labels = list(table.label)
    pairs = _confused_pairs(counts, labels)
    blocks = _by_threshold(predictions, items, cell) if len(predictions) else []
    if len(labels) <= MOST_IN_MATRIX:
        return [*blocks, _matrix(counts, labels, pairs, items), Table(table, "Held-out scores for each class.")]
    if len(pairs):
        blocks.append(_worst_pairs(pairs, items, cell))
    return [*blocks, Table(table.nsmallest(MOST_PAIRS, "f1"), "The weakest classes. run.json has all.")]


def _by_threshold(predictions: pd.DataFrame, items: str, cell: Cell) -> list[Block]:
    """What is gained by acting only on answers whose probability reaches a threshold."""
    is_right = predictions.label == predictions.actual
    so_far = is_right.groupby(predictions.probability.fillna(0)).agg(cases="size", right="sum")[::-1].cumsum()
    curve = so_far.assign(kept=so_far.cases / len(predictions), accuracy=so_far.right / so_far.cases)
    first_to_keep_enough = curve.kept.searchsorted(SHARES_KEPT).clip(max=len(curve) - 1)
    marks = curve.iloc[pd.unique(first_to_keep_enough)]
    steady = curve[curve.kept >= min(20 / len(predictions), 0.25)]  # as the first few are all luck
    steady = steady.iloc[np.unique(np.linspace(0, len(steady) - 1, MOST_POINTS).astype(int))]
    with panels() as (figure, (axes,)):
        axes.axhline(100 * is_right.mean(), color=GREY, ls="--", label="all kept")
        axes.plot(100 * steady.kept, 100 * steady.accuracy, color=cell.colour, lw=2, label=cell.title)
        axes.plot(100 * marks.kept, 100 * marks.accuracy, "o", color=cell.colour)
        axes.set(xlabel=f"share of {items} kept, the surest first (%)", ylabel="accuracy (%)", xlim=(0, 102))
        figure.legend(loc="outside lower center", ncols=2)
    thresholds = pd.DataFrame(
        {
            "probability at least": [f"{np.floor(threshold * 1e4) / 1e4:.4f}" for threshold in marks.index],
            f"{items} kept": marks.kept.map("{:.0%}".format).to_numpy(),
            "right": marks.accuracy.map("{:.1%}".format).to_numpy(),
        }
    )
    return [
        Picture(
            figure, f"Accuracy on the held-out {items} if only the surest answers are kept, and the rest set aside."
        ),
        Table(thresholds, "The thresholds at the dots."),
    ]


def _confused_pairs(counts: np.ndarray, labels: list[str]) -> pd.DataFrame:
    """Columns true, predicted and count, the commonest mistake first."""
    cells = pd.DataFrame(counts, pd.Index(labels, name="true"), pd.Index(labels, name="predicted"))
    pairs = cells.stack().reset_index(name="count")
    pairs = pairs[(pairs["true"] != pairs.predicted) & (pairs["count"] > 0)]
    return pairs.sort_values("count", ascending=False, kind="stable")


def _matrix(counts: np.ndarray, labels: list[str], pairs: pd.DataFrame, items: str) -> Picture:
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    names = [label[:18] for label in labels]
    with panels(size=(6.6, 3 + 0.25 * len(labels))) as (figure, (axes,)):
        image = axes.imshow(shares, cmap="Greys", vmin=0, vmax=1, aspect="auto")
        figure.colorbar(image, label="share of the true label")
        axes.set_xticks(range(len(labels)), names, rotation=90 if len("".join(names)) > 24 else 0)
        axes.set(yticks=range(len(labels)), yticklabels=names, xlabel="predicted", ylabel="true")
        for (row, column), count in np.ndenumerate(counts):
            colour = "white" if shares[row, column] > 0.5 else INK
            axes.text(
                column, row, f"{count:,}", ha="center", va="center", color=colour, size=min(11, 120 / len(labels))
            )
    if pairs.empty:
        return Picture(figure, "There were no mistakes.")
    true, predicted, count = pairs.iloc[0]
    mistake = f"a true “{true}” taken for “{predicted}”"
    return Picture(figure, f"The commonest mistake is {mistake}: {count:,} of {counts.sum():,} {items}.")


def _worst_pairs(pairs: pd.DataFrame, items: str, cell: Cell) -> Picture:
    worst = pairs.head(MOST_PAIRS)
    names = [f"{true[:40]}\ntaken for {predicted[:34]}" for true, predicted, _ in worst.to_numpy()]
    with panels(size=(6.6, 0.9 + 0.48 * len(worst))) as (figure, (axes,)):
        axes.bar_label(axes.barh(range(len(worst)), worst["count"], color=cell.colour, tick_label=names), padding=3)
        axes.set(xlabel=items, xticks=[], title="The most confused pairs")
        axes.invert_yaxis()
    share = worst["count"].sum() / pairs["count"].sum()
    return Picture(figure, f"These make {share:.0%} of the {pairs['count'].sum():,} mistakes.")
