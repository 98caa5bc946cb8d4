"""A user's inputs or targets, as `model.fit` takes them."""

from typing import Any

import numpy as np

from seqkit.backend import keras
from seqkit.errors import InputError
from seqkit.gradients.memory import with_old_steps_swapped

type Examples = Any  # an array, or a list or dict of arrays


def as_arrays(data: Examples) -> Examples:
    """One array, or a list or dict of arrays for a model with several inputs, with floats as `fit` has them."""
    if isinstance(data, dict):
        return {name: as_arrays(value) for name, value in data.items()}
    if isinstance(data, list | tuple) and data and all(getattr(part, "ndim", 0) for part in data):
        return [as_arrays(part) for part in data]
    array = np.asarray(data)
    if array.ndim == 0 or (array.dtype == object and not all(isinstance(item, str | bytes) for item in array.flat)):
        raise InputError(f"Expected the probe examples as arrays of numbers or strings, got {type(data).__name__}.")
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        raise InputError("The probe examples hold NaN or infinity. Choose finite ones.")
    return array.astype(keras.config.floatx()) if array.dtype.kind == "f" else array


def count_examples(data: Examples) -> int:
    sizes = {len(array) for array in keras.tree.flatten(data)}
    if len(sizes) != 1 or 0 in sizes:
        raise InputError(f"Expected the same number of probe inputs and targets, got {sorted(sizes)}.")
    return sizes.pop()


def take(data: Examples, rows: slice | np.ndarray) -> Examples:
    return keras.tree.map_structure(lambda array: array[rows], data)


def unpadded_steps(x: Examples) -> np.ndarray | None:
    """(examples, steps) booleans, if some input has steps of padding, and only before or after its other steps.

    Padding is all zeros, or all one negative number.
    """
    for array in keras.tree.flatten(x):
        if array.ndim < 2 or array.dtype.kind not in "biuf":
            continue
        steps = array.reshape(*array.shape[:2], -1)
        ends, counts = np.unique(steps[:, [0, -1]], return_counts=True)
        commonest_end = ends[counts.argmax()]
        for padding in (0, commonest_end) if commonest_end < 0 else (0,):
            real = (steps != padding).any(axis=2)
            has_begun = np.logical_or.accumulate(real, axis=1)
            has_not_ended = np.logical_or.accumulate(real[:, ::-1], axis=1)[:, ::-1]
            if np.ptp(real.sum(axis=1)) > 1 and (real == has_begun & has_not_ended).all():
                return real
    return None


def real_steps(x: Examples) -> np.ndarray | None:
    """(examples, steps), unless no input has steps. A 2-D input of floats has them only where no other does."""
    arrays = [array for array in keras.tree.flatten(x) if array.ndim > 1 and array.dtype.kind in "biuf"]
    sequences = [array for array in arrays if array.ndim > 2 or array.dtype.kind != "f"] or arrays
    if not sequences:
        return None
    steps = max(array.shape[1] for array in sequences)
    is_real = unpadded_steps([array for array in sequences if array.shape[1] == steps])
    return np.ones((len(sequences[0]), steps), bool) if is_real is None else is_real


def swapped(x: Examples, is_real: np.ndarray, lag: int) -> Examples:
    """With the steps older than `lag` swapped between the examples, in each input that has steps."""

    def swap(array: np.ndarray) -> np.ndarray:
        return with_old_steps_swapped(array, is_real, lag) if array.shape[:2] == is_real.shape else array

    return keras.tree.map_structure(swap, x)
