"""Train and test one fold, and make a run of all the folds."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from seqkit.gradients.memory import Memory
from seqkit.kinds.base import MemoryTask, Predictor, Task
from seqkit.model.cells import CELLS
from seqkit.results import (
    ABNORMAL_ENDINGS,
    BareModel,
    Ending,
    Gist,
    PlainRNN,
    Results,
    Scores,
    Tables,
    reach_after,
    reach_before,
    top_layer,
)
from seqkit.runs.encoding import jsonable
from seqkit.runs.format import empty_table
from seqkit.runs.run import Run
from seqkit.training.cell_comparison import CellComparison, CellFit, compare_cells, measure_memory, train_cells
from seqkit.training.final_model import FinalModel
from seqkit.training.memory_verdict import describe_memory

if TYPE_CHECKING:
    from seqkit.training.fit import Fit


@dataclass
class Fold:
    """One trained and tested fold. This is what a worker sends back."""

    fit: Fit
    predictor: Predictor
    validation_losses: pd.Series
    outcome: object  # of `Task.run_test`
    memory: Memory | None  # of the last fold only
    cells: dict[str, CellFit] | None = None  # of `train_cells`; None if the run has no plain RNN


class NamedFit(NamedTuple):
    name: str  # such as "fold 2", or "" for a run's only fit
    fit: Fit

    def epoch(self, number: int | None = None) -> str:
        """Such as "epoch 3 of fold 2", or without a number "epoch of fold 2"."""
        words = "epoch" if number is None else f"epoch {number}"
        return f"{words} of {self.name}" if self.name else words


def train_fold(task: Task, number: int, checkpoint: Path | None = None, verbose: bool = False) -> Fold:
    from seqkit.training.fit import fit

    fitted = fit(task, checkpoint, verbose)
    predictor = task.finish(fitted.network)
    losses = task.validation_losses(fitted.network)
    outcome = task.run_test(fitted.network, predictor, fitted.best_epoch)
    memory = None
    if isinstance(task, MemoryTask) and number == task.folds - 1 and fitted.ending != "interrupted":
        memory = measure_memory(task, fitted.network)
    return Fold(fitted, predictor, losses, outcome, memory)


def add_cell_comparison(task: Task, number: int, fold: Fold, verbose: bool = False) -> None:
    """Set `fold.cells` by training the bare model and the plain RNN on fold `number`, if the run has them."""
    if isinstance(task, MemoryTask) and task.settings.plain_rnn and fold.fit.ending != "interrupted":
        fold.cells = train_cells(task, fold.fit.last_epoch, number == task.folds - 1, verbose)


def conclude(task: Task, folds: list[Fold], final: FinalModel) -> Run:
    """Pool the folds' scores into a run that keeps the `final` model. `task` is the last fold's."""
    scores = task.score([fold.outcome for fold in folds])
    last = folds[-1].fit
    fits = [NamedFit(f"fold {number}" if task.folds > 1 else "", fold.fit) for number, fold in enumerate(folds, 1)]
    notes = [
        f"No {named.epoch()} did better on validation data than the starting weights, so those are kept."
        for named in fits
        if named.fit.best_epoch == 0
    ]
    if final.refit:
        fits.append(NamedFit("the refit", final.refit))
        if final.refit.ending in ABNORMAL_ENDINGS:
            notes.append(f"The run keeps the scored model, as the refit ended early ({final.refit.ending}).")
    if skipped := sum(int(fit.tables["steps"].skipped.sum()) for _, fit in fits):
        notes.append(f"Updates skipped because their gradient was not finite: {skipped:,}.")

    memory = folds[-1].memory
    findings = [] if last.ending == "interrupted" else task.findings(last.symptoms, scores)
    comparison, memory_verdict = None, ""
    if isinstance(task, MemoryTask) and memory:
        cell_fits = [fold.cells for fold in folds if fold.cells]
        if len(cell_fits) == len(folds):
            comparison = compare_cells(task, last, memory, scores.metrics, cell_fits)
        memory_verdict = describe_memory(task, memory, comparison, has_findings=bool(findings))
    bare_model, plain_rnn = _summarize_comparison(comparison) if comparison else (None, None)
    endings = [fit.ending for _, fit in fits]
    gist = scores.gist or Gist(scores.claim)
    results = Results(
        metrics=scores.metrics,
        baselines=scores.baselines,
        reach=last.reach,
        memory=memory.steps if memory else None,
        distances=task.distances if isinstance(task, MemoryTask) else None,
        bare_model=bare_model,
        plain_rnn=plain_rnn,
        role=comparison.role if comparison else None,
        findings=findings,
        bounds=last.bounds,
        answer=gist.answer(_model_in_words(task, endings)),
        verdict=" ".join(filter(None, [_verdict(task, scores, last, fits), gist.advice, memory_verdict])),
        validation=float(np.mean([fold.validation_losses.mean(skipna=False) for fold in folds])),
        seconds=sum(fit.seconds for _, fit in fits),
        parameters=last.parameters,
        best_epoch=last.best_epoch,
        ending=next((trouble for trouble in ABNORMAL_ENDINGS if trouble in endings), last.ending),
        path=last.path,
        warnings=task.data.warnings + scores.warnings + notes,
        data={name: fact for name, fact in task.data.summary().items() if name != "warnings"},
        details={**scores.details, **final.details},
    )
    losses = pd.concat(fold.validation_losses for fold in folds).groupby(level=0).mean()
    tables = last.tables | {"validation": losses.rename_axis("example").reset_index(name="loss")}
    tables |= _build_memory_tables(memory, comparison)
    predictions = pd.DataFrame() if scores.predictions is None else scores.predictions
    run = Run(task.settings, jsonable(results), tables, predictions, final.predictor, final.network)
    if task.settings.tensorboard:
        _log_pictures(run, task.settings.tensorboard)
    return run


def _summarize_comparison(comparison: CellComparison) -> tuple[BareModel, PlainRNN]:
    bare, plain, _, lacks = comparison
    return (
        BareModel(
            cell=bare.cell, metrics=bare.metrics, reach=bare.reach, memory=bare.memory.steps, segment=bare.segment
        ),
        PlainRNN(
            metrics=plain.metrics, reach=plain.reach, memory=plain.memory.steps, segment=plain.segment, lacks=lacks
        ),
    )


def _build_memory_tables(memory: Memory | None, comparison: CellComparison | None) -> Tables:
    """Return the run's tables of memory and of the compared cells' gradients. One that was not measured is empty."""
    tables = {"memory": memory.table() if memory else empty_table("memory")}
    for prefix in ("bare", "plain"):
        result = getattr(comparison, prefix, None)
        tables[f"{prefix}_memory"] = result.memory.table() if result else empty_table(f"{prefix}_memory")
        tables[f"{prefix}_curves"] = result.curves if result else empty_table(f"{prefix}_curves")
    return tables


def _model_in_words(task: Task, endings: list[Ending]) -> str:
    troubles = {"interrupted": ", which was interrupted,", "diverged": ", whose training diverged,"}
    trouble = next((words for ending, words in troubles.items() if ending in endings), "")
    return f"The {CELLS[task.settings.cell].title}{trouble}"


def _verdict(task: Task, scores: Scores, last: Fit, fits: list[NamedFit]) -> str:
    troubled = [named for named in fits if named.fit.ending in ABNORMAL_ENDINGS]
    troubles = [f"{named.fit.ending} in {named.epoch(named.fit.last_epoch)}" for named in troubled]
    remarks = ", ".join([f"{task.settings.init} init", *troubles])
    reach = top_layer(last.reach)
    steps = "step" if reach["after"] == 1 else "steps"
    return scores.verdict(
        subject=f"{CELLS[task.settings.cell].title} ({remarks})",
        ending=f"; its gradient reaches {reach_after(reach)} {steps} back ({reach_before(reach)} before training), "
        f"{task.explain_reach(scores, reach)}",
    )


def _log_pictures(run: Run, folder: str) -> None:
    from seqkit.gradients.tensorboard import log_figures
    from seqkit.report.theory import pictures

    figures = {name: picture.figure for name, picture in pictures(run.summary(), run.tables).items()}
    log_figures(folder, run.results["best_epoch"], figures)
