"""The settings of every run of a comparison, all checked before the first one starts."""

import math
from itertools import product
from pathlib import Path
from typing import NamedTuple

from seqkit.comparing.names import run_folders
from seqkit.errors import InputError, flag
from seqkit.kinds.base import Data
from seqkit.kinds.settings import SEARCHABLE, Settings, Sweep
from seqkit.model.own_cells import by_name
from seqkit.model.sizes import matching_units
from seqkit.options import Keywords, as_items
from seqkit.training.planning import kind_of, plan, settings_for

MOST_RUNS = 10_000


class Planned(NamedTuple):
    settings: Settings
    folds: int


def make_grid(data: Data, recipe: Keywords, options: Keywords, jobs: int) -> list[Planned]:
    """Only the first seed of each model is checked, as the others have the same sizes."""
    sweep_type = kind_of(data).sweep
    swept_by_recipe, recipe = _split_off_sweep(recipe, sweep_type)
    swept_by_keyword, options = _split_off_sweep(options, sweep_type)
    sweep = sweep_type.parse(**(swept_by_recipe | swept_by_keyword))
    searched = {name: _values(name, value) for name, value in (recipe | options).items() if name in SEARCHABLE}
    base = settings_for(data, recipe, options | {name: values[0] for name, values in searched.items()})

    own_axes = {setting: getattr(sweep, name) for name, setting in sweep.varies.items() if getattr(sweep, name)}
    axes = {"cell": sweep.cells} | searched | own_axes
    count = math.prod(map(len, axes.values())) * sweep.seeds
    if count > MOST_RUNS:
        raise InputError(f"These lists make {count:,} runs, and the limit is {MOST_RUNS:,}. Use fewer values.")
    asked = [base.replace(**dict(zip(axes, values, strict=True))) for values in product(*axes.values())]

    grid = []
    for settings in _reset_absent_options(asked):
        task = plan(data, settings)
        if jobs > 1:
            task.check(jobs=min(jobs, count * task.folds))
        settings = task.settings
        if sweep.match_parameters:
            settings = settings.replace(units=matching_units(task.blueprint, settings))
        seeds = range(base.seed, base.seed + sweep.seeds)
        grid += [Planned(settings.replace(seed=seed), task.folds) for seed in seeds]
    grid = list(dict.fromkeys(grid))  # a cell that lacks an option has one run for all its values
    return _with_own_logs(grid, Path(base.tensorboard)) if base.tensorboard else grid


def _values(name: str, given: object) -> list[object]:
    if values := list(as_items(given)):
        return values
    raise InputError(f"{flag(name)} needs at least one value.")


def _with_own_logs(grid: list[Planned], logs: Path) -> list[Planned]:
    folders = run_folders([planned.settings for planned in grid])
    return [
        planned._replace(settings=planned.settings.replace(tensorboard=logs / Path(folders[planned.settings]).name))
        for planned in grid
    ]


def _split_off_sweep(given: Keywords, sweep_type: type[Sweep]) -> tuple[Keywords, Keywords]:
    """The options of the sweep, among which `cell` counts as `cells`, and the rest."""
    if "cell" in given and "cells" in given:
        raise InputError("Give a comparison either `cell` or `cells`.")
    rest = {"cells" if name == "cell" else name: value for name, value in given.items()}
    swept = {name: by_name(rest.pop(name)) for name in sweep_type.model_fields if name in rest}
    return swept, rest


def _reset_absent_options(asked: list[Settings]) -> list[Settings]:
    """Keep an option such as `init` for the cells that have it, of which there must be one."""
    for name in {name for settings in asked for name in settings.absent_options()}:
        changed = [settings for settings in asked if settings.is_changed(name)]
        if changed and all(name in settings.absent_options() for settings in changed):
            raise InputError(f"{flag(name)} applies to none of the cells in this comparison.")
    return [settings.reset_absent_options() for settings in asked]
