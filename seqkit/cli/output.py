"""Results on stdout, warnings on stderr."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table

from seqkit.errors import printable, tell
from seqkit.kinds.base import Data, Kind
from seqkit.model.cells import CELLS
from seqkit.report.tables import get_comparison_metrics, reach_table, scores_table, show
from seqkit.results import Evaluation, Facts, Metrics
from seqkit.runs.encoding import jsonable, to_csv

if TYPE_CHECKING:
    from seqkit.comparing.comparison import Comparison
    from seqkit.runs.run import Run

MOST_LISTED = 100  # series, by `inspect`


def show_data(data: Data, as_json: bool) -> None:
    _warn(data.warnings)
    if as_json:
        _print_json(data.summary())
        return
    facts = {
        name: value for name, value in data.summary().items() if name != "warnings" and value not in (None, [], {})
    }
    for name, value in facts.items():
        if isinstance(value, dict):
            _say(f"{_spaced(name)}: " + ", ".join(f"{key} {show(item)}" for key, item in value.items()))
        elif not _is_table(value):
            _say(f"{_spaced(name)}: {show(value)}")
    for table in map(pd.DataFrame, filter(_is_table, facts.values())):
        with_every_digit = table.astype(dict.fromkeys(table.select_dtypes(float), str))
        _print_table(with_every_digit.head(MOST_LISTED))
        if len(table) > MOST_LISTED:
            _say(f"And {len(table) - MOST_LISTED:,} more, which --json lists.")


def show_run(run: Run, out: Path, as_json: bool) -> None:
    _warn(run.warnings)
    if as_json:
        _print_json({**run.summary(), "out": out})
        return
    _say_choices(run)
    _print_scores(run.results, CELLS[run.settings.cell].title, run.kind, get_comparison_metrics(run.results))
    _print_table(reach_table(run.reach))
    _say(run.verdict, "", run.answer, f"Report: {out / 'report.html'}")


def show_evaluation(evaluation: Evaluation, kind: Kind, as_json: bool) -> None:
    _warn(evaluation["warnings"])
    if as_json:
        _print_json(evaluation)
        return
    _print_scores(evaluation, "model", kind)
    _say(evaluation["verdict"])


def show_comparison(comparison: Comparison, out: Path, as_json: bool) -> None:
    _warn(comparison.warnings)
    if as_json:
        _print_json({**comparison.summary(), "out": out})
        return
    _say_choices(comparison.runs[0])
    _print_table(comparison.readable_table())
    _say(comparison.verdict, f"Report: {out / 'report.html'}")


def write_predictions(pieces: Iterable[pd.DataFrame], out: Path | None, overwrite: bool) -> None:
    """CSV in UTF-8, which loses no letter, unless it is for a person to read in a terminal."""
    from seqkit.runs.files import users_file

    texts = (to_csv(piece, header=number == 0) for number, piece in enumerate(pieces))
    if out is None and sys.stdout.isatty():
        for text in texts:
            _say(*text.removesuffix("\n").split("\n"))
        return
    with nullcontext(sys.stdout.buffer) if out is None else users_file(out, overwrite) as file:
        for text in texts:
            file.write(text.encode())


def _say(*lines: str) -> None:
    print(*map(printable, lines), sep="\n")


def _warn(warnings: list[str]) -> None:
    for warning in warnings:
        tell(f"warning: {printable(warning)}")


def _print_json(result: Facts) -> None:
    print(json.dumps(jsonable(result), allow_nan=False))


def _say_choices(run: Run) -> None:
    data = run.results["data"]
    if choices := [f"{_spaced(name)}: {data[name]}" for name in run.kind.choices if data[name]]:
        _say("; ".join(choices))


def _print_scores(
    scores: Evaluation, model_name: str, kind: Kind, other_models: dict[str, Metrics] | None = None
) -> None:
    for table in (scores_table(scores, model_name, other_models), *kind.terminal_tables(scores["details"])):
        _print_table(table)


def _print_table(frame: pd.DataFrame) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for position, name in enumerate(frame.columns):
        table.add_column(_spaced(name), justify="left" if position == 0 else "right")
    for row in frame.itertuples(index=False):
        table.add_row(*(printable(show(cell)) for cell in row))
    Console(markup=False, emoji=False, highlight=False, width=1000).print(table)


def _is_table(value: object) -> bool:
    return isinstance(value, list) and isinstance(value[0], dict)


def _spaced(name: str) -> str:
    return name.replace("_", " ")
