"""The tables that the terminal and the page both show."""

import numpy as np
import pandas as pd

from seqkit.model.cells import CELLS
from seqkit.phrases import show_number
from seqkit.results import Evaluation, Metrics, Reach, Results, reach_after, reach_before


def show(value: object) -> str:
    """A table cell, for a page or a terminal.

    >>> [show(value) for value in (0.123456, 12345.6, 20000, True, None)]
    ['0.1235', '12,346', '20,000', 'yes', '-']
    """
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, list | tuple):
        return ", ".join(map(show, value))
    if pd.isna(value):
        return "-"
    if isinstance(value, int | float | np.number):
        return show_number(float(value))
    return str(value).removesuffix(" 00:00:00")


def get_comparison_metrics(results: Results) -> dict[str, Metrics]:
    """Return the metrics of the bare model and the plain RNN by column title, except for the run's own model."""
    bare, plain, role = results["bare_model"], results["plain_rnn"], results["role"]
    columns = {}
    if bare and role != "bare_model":
        columns[f"bare {CELLS[bare['cell']].title}"] = bare["metrics"]
    if plain and role != "plain_rnn":
        columns["plain RNN"] = plain["metrics"]
    return columns


def scores_table(scores: Evaluation, model_name: str, other_models: dict[str, Metrics] | None = None) -> pd.DataFrame:
    """A row for each metric; a column for the model, for each baseline and for each of `other_models`."""
    columns = {model_name: scores["metrics"], **scores["baselines"], **(other_models or {})}
    metrics = list(dict.fromkeys(metric for column in columns.values() for metric in column))
    cells = {name: [_cell(metric, column.get(metric)) for metric in metrics] for name, column in columns.items()}
    return pd.DataFrame({"metric": metrics, **cells}, dtype=object)


def _cell(metric: str, value: float | None) -> object:
    return "< 0.001" if metric == "p_value" and value is not None and value < 0.001 else value


def reach_table(reach: list[Reach]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "layer": entry["layer"],
            "reach before": reach_before(entry),
            "reach after": reach_after(entry),
            "decay before": entry["decay_before"],
            "decay after": entry["decay"],
        }
        for entry in reach
    )


def with_spread(table: pd.DataFrame) -> pd.DataFrame:
    """A comparison's table for reading: each mean beside its standard deviation, and no idle columns."""
    table = table.drop(columns="cell").assign(seconds=table.seconds.round(1))
    for name in [name.removesuffix("_sd") for name in table.columns if name.endswith("_sd")]:
        rounded = (float(f"{sd:.2g}") for sd in table.pop(f"{name}_sd").astype(float))
        spreads = ["" if np.isnan(sd) else f" ± {show_number(sd)}" for sd in rounded]
        table[name] = [show(mean) + spread for mean, spread in zip(table[name], spreads, strict=True)]
    last = ["init", "units", "parameters", "seconds"]  # so that the scores show on a narrow screen
    table = table[[*table.columns.drop(last), *last]]
    return table if table.diverged.any() else table.drop(columns="diverged")
