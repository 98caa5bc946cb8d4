"""The controlled comparison: a bare model and a plain RNN that differ only in their cell."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from seqkit.gradients.memory import Memory, is_positive
from seqkit.kinds.base import MemoryTask
from seqkit.kinds.settings import Settings
from seqkit.model.cells import DEFAULT_GATED_CELL, PLAIN_CELL
from seqkit.model.network import Network
from seqkit.model.options import ModelOptions
from seqkit.results import Deficit, Metrics, Reach, Role

if TYPE_CHECKING:
    from seqkit.training.fit import Fit

MIN_LONG_LAG = 10  # steps; a dependency counts as long beyond this lag
MEMORY_MARGIN = 1.5  # a step is outside a model's memory beyond this multiple of it
MIN_DISTANT_SHARE = 0.9  # of the difference between two models' gains, to attribute it to distant steps


@dataclass
class CellFit:
    """One model of the comparison, trained and tested on one fold."""

    outcome: object  # of `MemoryTask.finish_plain`
    reach: list[Reach]
    curves: pd.DataFrame  # as in `BranchFit`
    has_diverged: bool
    memory: Memory | None  # measured on the last fold only
    segment: int  # rows in one recurrent step


@dataclass
class CellResult:
    """One model of the comparison, with its test metrics pooled over the folds. The rest is from the last fold."""

    cell: str
    metrics: Metrics
    reach: list[Reach]
    curves: pd.DataFrame
    has_diverged: bool
    memory: Memory
    segment: int


class CellComparison(NamedTuple):
    bare: CellResult
    plain: CellResult
    role: Role | None  # which of the two is the run's own model
    lacks: Deficit


def measure_memory(task: MemoryTask, network: Network) -> Memory:
    return Memory.measure(lambda lag: task.swapped_losses(network, lag), task.distances["longest"], task.noise)


def get_role(task: MemoryTask) -> Role | None:
    """Return which model of the comparison the run's own model is, or None if it has other paths to its output."""
    settings = task.settings
    if not task.is_bare or settings.bidirectional or settings.head != "last":
        return None
    return "plain_rnn" if settings.cell == PLAIN_CELL else "bare_model"


def get_compared_cells(settings: Settings) -> tuple[str, str]:
    """Return the cells of the bare model and of the plain RNN."""
    return DEFAULT_GATED_CELL if settings.cell == PLAIN_CELL else settings.cell, PLAIN_CELL


def train_cells(task: MemoryTask, epoch_count: int, is_last_fold: bool, verbose: bool = False) -> dict[str, CellFit]:
    """Train those models of the comparison that the run's own model is not.

    Args:
        task: The run's task on one fold. Models that `task.shared` already holds are not trained again.
        epoch_count: The epochs that the run's own model trained for.
        is_last_fold: Whether to measure each model's memory.
        verbose: Whether to print progress on stderr.

    Returns:
        Each model by its cell.
    """
    from seqkit.training.branches import fit_branches

    settings = task.settings.replace(patience=None, tensorboard=None)
    cells = list(get_compared_cells(settings))
    if get_role(task):
        cells.remove(settings.cell)
        bare_task = task.plain(settings)
    else:
        model = ModelOptions(units=settings.units, embedding=settings.embedding).model_dump()
        bare_task = task.plain(settings.replace(**model, epochs=epoch_count, weight_decay=0))
        epoch_count = bare_task.settings.epochs

    branches = {cell: bare_task.settings.replace(cell=cell, init="chrono").reset_absent_options() for cell in cells}
    keys = {cell: (branch.model_dump_json(), epoch_count) for cell, branch in branches.items()}
    cache: dict[tuple[str, int], CellFit] = task.once("cell comparison", dict)
    if missing := [cell for cell in cells if keys[cell] not in cache]:
        fits = fit_branches(bare_task, [branches[cell] for cell in missing], epoch_count, verbose)
        for cell, fit in zip(missing, fits, strict=True):
            outcome = bare_task.finish_plain(fit.network)
            memory = measure_memory(bare_task, fit.network) if is_last_fold else None
            segment = bare_task.distances["segment"]
            cache[keys[cell]] = CellFit(outcome, fit.reach, fit.curves, fit.has_diverged, memory, segment)
    return {cell: cache[keys[cell]] for cell in cells}


def compare_cells(
    task: MemoryTask, fit: Fit, memory: Memory, metrics: Metrics, folds: list[dict[str, CellFit]]
) -> CellComparison:
    """Pool the folds, and test whether the plain RNN lacks memory.

    Args:
        task: The run's task on the last fold.
        fit: The run's own model on that fold.
        memory: That model's memory.
        metrics: That model's test metrics on all folds.
        folds: What `train_cells` returned for each fold.
    """

    def get_result(cell: str) -> CellResult:
        if cell not in folds[-1]:
            curves = fit.tables["curves"].query("epoch == @fit.best_epoch and source == 'last_step'")
            segment = task.distances["segment"]
            return CellResult(cell, metrics, fit.reach, curves, fit.ending == "diverged", memory, segment)
        fits = [fold[cell] for fold in folds]
        last = fits[-1]
        assert last.memory
        pooled = task.pool_plain([fold.outcome for fold in fits])
        has_diverged = any(fold.has_diverged for fold in fits)
        return CellResult(cell, pooled, last.reach, last.curves, has_diverged, last.memory, last.segment)

    bare, plain = map(get_result, get_compared_cells(task.settings))
    return CellComparison(bare, plain, get_role(task), find_deficit(task, bare, plain))


def is_worse_on_test(task: MemoryTask, first: CellResult, second: CellResult) -> bool:
    """Return whether `first` has the worse value of the task's main metric."""
    metric, higher_is_better = task.headline(second.metrics)
    difference = (first.metrics[metric] or 0.0) - (second.metrics[metric] or 0.0)
    return difference < 0 if higher_is_better else difference > 0


def is_worse(task: MemoryTask, first: CellResult, second: CellResult) -> bool:
    """Return whether `first` has a significantly higher validation loss than `second`, and a worse test score."""
    return is_worse_on_test(task, first, second) and is_positive(first.memory.whole - second.memory.whole, task.noise)


def has_longer_memory(task: MemoryTask, memory: Memory, other_steps: int) -> bool:
    """Return whether `memory` gains significantly from steps well outside a memory of `other_steps`."""
    return memory.gains_beyond(max(round(MEMORY_MARGIN * other_steps), MIN_LONG_LAG), task.noise)


def find_deficit(task: MemoryTask, bare: CellResult, plain: CellResult) -> Deficit:
    """Return what the plain RNN lacks: nothing unless it is worse, and memory only if distant steps explain that."""
    if not is_worse(task, plain, bare):
        return "nothing"
    if plain.has_diverged:
        return "other"
    is_longer = has_longer_memory(task, bare.memory, plain.memory.steps)
    return "memory" if is_longer or _is_gap_from_distant_steps(task, bare.memory, plain.memory) else "other"


def _is_gap_from_distant_steps(task: MemoryTask, bare: Memory, plain: Memory) -> bool:
    """Return whether nearly all that the bare model gains over the plain RNN is from steps beyond MIN_LONG_LAG.

    A plain RNN that learns a long dependency only in part has as long a memory as the bare model, but a smaller gain.
    """
    if not has_longer_memory(task, bare, 0):
        return False

    def compute_extra_gain(lag: int) -> np.ndarray:
        return (bare.losses[lag] - bare.whole) - (plain.losses[lag] - plain.whole)

    lag = min(lag for lag in bare.losses.keys() & plain.losses.keys() if lag >= MIN_LONG_LAG)
    distant, total = compute_extra_gain(lag), compute_extra_gain(0)
    return is_positive(distant, task.noise) and distant.mean() >= MIN_DISTANT_SHARE * total.mean()
