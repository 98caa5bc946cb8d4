"""The trainings of a comparison, in an order that lets each share its data's preparation with the next."""

import time
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple
from uuid import uuid4

from seqkit.comparing.grid import Planned
from seqkit.comparing.names import conditions_of
from seqkit.comparing.workers import spread
from seqkit.errors import InputError
from seqkit.kinds import KINDS
from seqkit.kinds.base import Data, Task
from seqkit.kinds.settings import Settings
from seqkit.model.cells import CELLS
from seqkit.runs.run import Run
from seqkit.training.final_model import FinalModel, build_final_model
from seqkit.training.folds import Fold, add_cell_comparison, conclude, train_fold
from seqkit.training.planning import kind_of

Problem = tuple[object, ...]  # the seed, and any other condition, of runs that have the same splits


class Job(NamedTuple):
    """One fold of one run. The last fold's job includes the refit."""

    comparison: str  # by which a worker knows that two jobs have the same data
    settings: Settings
    fold: int
    fold_count: int


def train_all(
    data: Data, to_do: list[Planned], processes: int, cluster: str | None
) -> Iterator[tuple[Settings, Run, float]]:
    """Each run of `to_do` as its last part ends, with the seconds that the rest may take."""
    jobs = _list_jobs(to_do)
    folds: dict[Settings, dict[int, Fold]] = defaultdict(dict)
    final_models: dict[Settings, FinalModel] = {}
    began = time.perf_counter()
    try:
        for done, (index, (fold, final)) in enumerate(spread(_train, data, jobs, processes, cluster), start=1):
            job, settings = jobs[index], jobs[index].settings
            if fold.fit.ending == "interrupted" or (final and final.refit and final.refit.ending == "interrupted"):
                raise KeyboardInterrupt
            folds[settings][job.fold] = fold
            if final:
                final_models[settings] = final
            if len(folds[settings]) == job.fold_count:
                task = _task(data, job.comparison, settings, job.fold_count - 1)
                by_number = folds.pop(settings)
                run = conclude(task, [by_number[number] for number in sorted(by_number)], final_models.pop(settings))
                yield settings, run, (time.perf_counter() - began) * (len(jobs) - done) / done
    finally:
        _shared.cache_clear()


def _problem(settings: Settings) -> Problem:
    return tuple(getattr(settings, name) for name in conditions_of(settings))


def _list_jobs(runs: list[Planned]) -> list[Job]:
    """Order the jobs by problem and then by fold, so that consecutive jobs can use the same `Task.shared`."""
    comparison = uuid4().hex
    by_problem: dict[Problem, list[Planned]] = defaultdict(list)
    for planned in runs:
        by_problem[_problem(planned.settings)].append(planned)
    return [
        Job(comparison, planned.settings, fold, planned.folds)
        for group in by_problem.values()
        for fold in range(group[0].folds)
        for planned in group
    ]


@lru_cache(maxsize=1)
def _shared(comparison: str, problem: Problem, fold: int) -> dict[str, object]:
    """A process keeps the `Task.shared` of its latest problem."""
    return {}


def _task(data: Data, comparison: str, settings: Settings, fold: int) -> Task:
    task = kind_of(data).task(data, settings, fold)
    task.shared = _shared(comparison, _problem(settings), fold)
    return task


def _train(data: Data, job: Job) -> tuple[Fold, FinalModel | None]:
    if data.kind not in KINDS or job.settings.cell not in CELLS:
        raise InputError("Other processes cannot see a cell or a kind that you added. Leave out --jobs or --cluster.")
    task = _task(data, job.comparison, job.settings, job.fold)
    fold = train_fold(task, job.fold)
    add_cell_comparison(task, job.fold, fold)
    return fold, build_final_model(task, fold.fit, fold.predictor) if job.fold == job.fold_count - 1 else None
