"""From many runs to a row for each, and to one table."""

import pandas as pd

from seqkit.comparing.names import searched_options, tags
from seqkit.kinds.judge import Judge
from seqkit.kinds.settings import Settings
from seqkit.model.cells import CELLS
from seqkit.results import Record, Summary, top_layer
from seqkit.runs.run import Run


def run_table(runs: list[Run], judge: Judge) -> pd.DataFrame:
    """One row a run. `model` names its cell and whatever else the comparison varies, and `title` spells that out."""
    searched = searched_options([run.settings for run in runs])

    def row(run: Summary, settings: Settings) -> Record:
        own = tags(settings, searched)
        title = [CELLS[run["cell"]].title, f"{run['init']} init", *(own[name] for name in own if name != "init")]
        return {
            "model": "-".join([run["cell"], *own.values()]),
            "title": ", ".join(title),
            "cell": run["cell"],
            "init": run["init"],
            "clipnorm": run["clipnorm"],
            "units": run["units"],
            "seed": run["seed"],
            "parameters": run["parameters"],
            "seconds": run["seconds"],
            "validation": run["validation"],
            "diverged": run["ending"] == "diverged",
            "reach_before": top_layer(run["reach"])["before"],
            "reach": top_layer(run["reach"])["after"],
            "memory": run["memory"],
            **judge.columns(run),
        }

    rows = pd.DataFrame(row(run.summary(), run.settings) for run in runs)
    return rows.astype({"validation": float, "memory": float, judge.metric: float})


def summarise(rows: pd.DataFrame, judge: Judge) -> pd.DataFrame:
    """One row for each model and condition: means and standard deviations over the seeds, and median reach."""
    columns = {name: (name, "first") for name in ("cell", "init", "units", "parameters")}
    columns["seconds"] = ("seconds", "mean")
    for name in ("validation", judge.metric, *judge.other_metrics):
        columns[name] = (name, "mean")
        columns[f"{name}_sd"] = (name, "std")
    others = judge.aggregates | {"reach_before": "median", "reach": "median", "memory": "median", "diverged": "sum"}
    columns |= {name: (name, how) for name, how in others.items()}
    return rows.groupby(["model", *judge.conditions], sort=False).agg(**columns).reset_index()
