"""A user's own Keras cell, as a row of the table of cells."""

import sys
from collections.abc import Sequence
from inspect import signature
from typing import TYPE_CHECKING

from seqkit.errors import InputError
from seqkit.model.cells import CELLS, Cell, draw_seed
from seqkit.model.options import ModelOptions

if TYPE_CHECKING:
    import keras
    import numpy as np

BUILT_IN = frozenset(CELLS)
COLOURS = ("#56B4E9", "#000000", "#999999")
_CLASSES: dict[str, type] = {}  # by name in `CELLS`


def add_cell(cell_class: type) -> str:
    """Make a cell known by its name, which is returned. `train` and `compare` do this for a class; `load` needs it.

    Different classes of one name are numbered in the order in which they are added: "mycell", "mycell_2". A class that
    is redefined, as in a notebook, replaces its earlier definition.

    Args:
        cell_class: A cell for `keras.layers.RNN`, which `cell_class(units)` makes.
    """
    return _add_cell(cell_class, classes_in_use=())


def _add_cell(cell_class: type, classes_in_use: Sequence[object]) -> str:
    from seqkit.backend import keras

    if not issubclass(cell_class, keras.Layer) or issubclass(cell_class, keras.layers.RNN):
        raise InputError(f"Expected the class of a cell, such as keras.layers.GRUCell, got {cell_class.__name__}.")

    def build(options: ModelOptions, rng: "np.random.Generator", **arguments: object) -> "keras.layers.RNN":
        offered = {"dropout": options.dropout, "seed": draw_seed(rng)}
        taken = {name: value for name, value in offered.items() if name in signature(cell_class).parameters}
        return keras.layers.RNN(cell_class(options.units, **taken), **arguments)

    def count(inputs: int, units: int) -> int:
        layer = keras.layers.RNN(cell_class(units))
        layer.build((None, None, inputs))
        return layer.count_params()

    name, title = _choose_name(cell_class, classes_in_use)
    module = keras.saving.serialize_keras_object(cell_class(1))["module"] or "__main__"
    colour = CELLS[name].colour if name in CELLS else COLOURS[(len(CELLS) - len(BUILT_IN)) % len(COLOURS)]
    CELLS[name] = Cell(title, colour, build, count, saved_classes=(f"{module}.{cell_class.__name__}",))
    _CLASSES[name] = cell_class
    register_with_keras(name)
    return name


def _choose_name(cell_class: type, classes_in_use: Sequence[object]) -> tuple[str, str]:
    """Return the class's key in `CELLS` and its title. No key of a class in `classes_in_use` is taken over."""
    classes = {name: added for name, added in _CLASSES.items() if name in CELLS}
    known = [name for name, added in classes.items() if added is cell_class]
    known += [name for name, added in classes.items() if added not in classes_in_use and _redefines(cell_class, added)]
    if known:
        return known[0], CELLS[known[0]].title
    title = cell_class.__name__
    name = f"own_{title.lower()}" if title.lower() in BUILT_IN else title.lower()
    if name not in CELLS:
        return name, title
    number = 2
    while f"{name}_{number}" in CELLS:
        number += 1
    return f"{name}_{number}", f"{title} {number}"


def _redefines(new: type, old: type) -> bool:
    """Return whether `new` is now bound to the module-level name under which `old` was defined."""
    is_bound = getattr(sys.modules.get(new.__module__), new.__qualname__, None) is new
    return is_bound and (new.__module__, new.__qualname__) == (old.__module__, old.__qualname__)


def register_with_keras(name: str) -> None:
    """Make Keras deserialize the class of the cell `name`. Its registry holds one class for each class name."""
    from seqkit.backend import keras

    if name in _CLASSES:
        keras.saving.get_custom_objects()[keras.saving.get_registered_name(_CLASSES[name])] = _CLASSES[name]


def by_name(cells: object, classes_in_use: Sequence[object] = ()) -> object:
    """One cell or several, with each class added to the table and replaced by its name."""
    if isinstance(cells, list | tuple):
        return [by_name(cell, cells) for cell in cells]
    if hasattr(cells, "state_size") and not isinstance(cells, type):
        raise InputError(f"Pass the class of your cell, {type(cells).__name__}, and not an instance.")
    return _add_cell(cells, classes_in_use) if isinstance(cells, type) else cells
