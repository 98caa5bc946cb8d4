"""From data and options to a task, with every check that can be made before TensorFlow loads."""

import os
from pathlib import Path

from seqkit.errors import InputError, listing, require_extra
from seqkit.kinds import KINDS
from seqkit.kinds.base import Data, Kind, Task
from seqkit.kinds.settings import Settings
from seqkit.options import Keywords


def kind_of(data: Data) -> Kind:
    name = getattr(data, "kind", None)
    if not isinstance(name, str) or name not in KINDS:
        raise InputError(f"Expected data from a loader such as seqkit.load_series, got {type(data).__name__}.")
    return KINDS[name]


def settings_for(data: Data, recipe: Keywords, options: Keywords) -> Settings:
    """Keywords override the recipe, and so do those that the data was loaded with."""
    kind = kind_of(data)
    loaded = data.options.model_dump()
    if too_late := sorted(options.keys() & loaded.keys()):
        raise InputError(f"Pass {listing(too_late)} to the function that loads or makes the data.")
    _check_loaded_as(recipe, data)
    return kind.settings.parse(**(recipe | options | loaded))


def _check_loaded_as(recipe: Keywords, data: Data) -> None:
    """Refuse a recipe that wants the data loaded in another way than it was."""
    left_open = type(data.options).model_fields.keys() - data.options.given().keys()
    wanted = {name: recipe[name] for name in sorted(recipe.keys() & left_open)}
    if not wanted:
        return
    asked = data.options.replace(**wanted).model_dump()
    loaded = data.options.model_dump()
    detected = data.summary()  # the loader may have come to the same choice by itself
    if unmet := [name for name in wanted if asked[name] != loaded[name] and asked[name] != detected.get(name)]:
        keywords = ", ".join(f"{name}={wanted[name]!r}" for name in unmet)
        raise InputError(f"The recipe says how to load or make the data. Pass {keywords} to the function that does so.")


def plan(data: Data, settings: Settings) -> Task:
    """The first fold's task, checked."""
    if settings.tensorboard:
        require_extra("tensorboard", "tensorboard")
        _check_log_folder(Path(settings.tensorboard))
    task = kind_of(data).task(data, settings, fold=0)
    task.check()
    return task


def _check_log_folder(folder: Path) -> None:
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"Cannot write the TensorBoard logs to {folder}. Choose another place.")
