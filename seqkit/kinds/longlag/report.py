"""The failure map: which models solved the task at which lags."""

import pandas as pd

from seqkit.model.cells import CELLS
from seqkit.plotting import panels
from seqkit.report.blocks import Picture


def failure_map(rows: pd.DataFrame) -> Picture:
    models = list(rows.model.unique())
    lags = sorted(rows.lag.unique())
    with panels(size=(max(6.6, 1.8 + 1.1 * len(lags)), 0.9 + 0.65 * len(models))) as (figure, (axes,)):
        for (model, lag), seeds in rows.groupby(["model", "lag"]):
            fill: str | tuple[str, float] = "#f4f4f4"
            text = f"{seeds.solved.sum()} of {len(seeds)}"
            if seeds.solved.any():
                fill = (CELLS[seeds.cell.iloc[0]].colour, 0.55 * seeds.solved.mean())
                text += f"\n{seeds.sequences.median():,.0f}"
            x, y = lags.index(lag), models.index(model)
            axes.bar(x, height=0.94, width=0.96, bottom=y - 0.47, color=fill)
            axes.text(x, y, text, ha="center", va="center")
        titles = [title.replace(", ", "\n", 1) for title in rows.drop_duplicates("model").title]
        axes.set(xlabel="lag", xticks=range(len(lags)), xticklabels=[f"{lag:,}" for lag in lags])
        axes.set(yticks=range(len(models)), yticklabels=titles, ylim=(len(models) - 0.5, -0.5))
        axes.set_title("Seeds that solved the task, and the sequences that they needed")
        axes.spines[:].set_visible(False)
        axes.tick_params(length=0)
    foreseen = ((rows.reach_before >= rows.needs) == rows.solved).sum()
    return Picture(
        figure,
        f"{rows.solved.sum()} of {len(rows)} runs solved their task; sequences are medians over those. Whether the "
        f"reach before training covered the lag foretold the outcome in {foreseen} of the {len(rows)}.",
    )
