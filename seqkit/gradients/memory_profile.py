"""The memory of anyone's Keras model."""

import numpy as np
import pandas as pd

from seqkit.backend import keras
from seqkit.errors import InputError
from seqkit.gradients.examples import Examples, as_arrays, count_examples, real_steps, swapped, take
from seqkit.gradients.memory import Memory

FEWEST_EXAMPLES = 8
BATCHES, LARGEST_BATCH = 16, 256  # the differences between the batches' losses show their noise


def memory_profile(model: keras.Model, x: Examples, y: Examples) -> pd.DataFrame:
    """What a trained model gains from its last steps, with columns lag, loss and gain.

    `loss` is the model's own when the steps older than `lag` are swapped between examples. `gain` is the share of the
    way from everything swapped to nothing swapped, or NaN if those two differ only by noise. `attrs["memory"]` is
    the smallest lag that gains 0.95, or else 0.

    Args:
        model: A compiled Keras model of any layers, which reads its steps along axis 1.
        x: A few hundred of its inputs that it did not train on: an array, or a list or dict of arrays.
        y: Their targets. Where there is one for each step, the last counts.

    >>> model = keras.Sequential([keras.Input((9, 1)), keras.layers.Lambda(lambda x: x[:, -4])])
    >>> model.compile(loss="mse")
    >>> x = np.random.default_rng(0).normal(size=(64, 9, 1))
    >>> memory_profile(model, x, x[:, -4]).attrs["memory"]
    4
    """
    if not getattr(model, "compiled", False):
        raise InputError('memory_profile needs a Keras model with a loss. Call model.compile(loss="mse") or the like.')
    x, y = as_arrays(x), as_arrays(y)
    count_examples((x, y))
    is_real = real_steps(x)
    if is_real is None:
        raise InputError(
            "Expected inputs of shape (examples, steps, ...). For strings, pass the model after its tokeniser."
        )
    x, y, is_real = take((x, y, is_real), np.flatnonzero(is_real.any(axis=1)))
    count = len(is_real)
    if count < FEWEST_EXAMPLES:
        raise InputError(f"memory_profile needs at least {FEWEST_EXAMPLES} examples, and got {count}.")
    weights = _on_last_step(model, x, is_real)
    batches = np.array_split(np.arange(count), min(count, max(BATCHES, count // LARGEST_BATCH)))

    def losses(lag: int) -> np.ndarray:
        own = swapped(x, is_real, lag)
        return np.array([_loss(model, take(own, rows), take(y, rows), weights, rows) for rows in batches])

    memory = Memory.measure(losses, longest=int(is_real.sum(axis=1).max()))
    table = memory.table()
    table.attrs["memory"] = memory.steps
    return table


def _on_last_step(model: keras.Model, x: Examples, is_real: np.ndarray) -> np.ndarray | None:
    """Sample weights, if the model answers at every step. Its earlier answers are swapped with their steps."""
    outputs = keras.tree.flatten(model.predict_on_batch(take(x, slice(1))))
    if not all(output.ndim > 2 and output.shape[1] == is_real.shape[1] for output in outputs):
        return None
    is_last = is_real & (is_real.cumsum(axis=1) == is_real.sum(axis=1, keepdims=True))
    return is_last.astype("float32") * is_real.shape[1]


def _loss(model: keras.Model, x: Examples, y: Examples, weights: np.ndarray | None, rows: np.ndarray) -> float:
    model.reset_metrics()
    return model.test_on_batch(x, y, None if weights is None else weights[rows], return_dict=True)["loss"]
