"""Chrono initialisation (Tallec and Ollivier 2018): gate biases with which a cell starts out remembering."""

import numpy as np

from seqkit.backend import keras
from seqkit.errors import InputError
from seqkit.gradients.taps import recurrent_layers
from seqkit.layers.mingru import MinGRUCell

# By the number of each gate in Keras' order: 1 if it keeps the old state, and -1 if it lets the input in.
SIGNS = {keras.layers.LSTMCell: {0: -1, 1: 1}, keras.layers.GRUCell: {0: 1}, MinGRUCell: {0: -1}}


def open_gates(model: keras.Layer, lag: int, seed: int = 0) -> None:
    """Start each unit of every LSTM and GRU with a memory of between 1 step and `lag`. Call it before `fit`.

    Args:
        model: A built Keras model, or one recurrent layer. Its gates' biases are changed in place.
        lag: The longest dependency to prepare for, in steps. If in doubt, the length of the sequences.
        seed: Seed of the units' memories.

    >>> model = keras.Sequential([keras.Input((500, 1)), keras.layers.LSTM(8), keras.layers.Dense(1)])
    >>> open_gates(model, lag=500)
    """
    if not 1 <= lag < np.inf:
        raise InputError(f"Expected a lag of 1 step or more, got {lag!r}.")
    cells = [cell for layer in recurrent_layers(model) for cell in gated_cells(layer)]
    if not cells:
        raise InputError(f"{model.name!r} has no LSTM, GRU or MinGRU with biases, so there is no gate to open.")
    if not all(cell.built for cell in cells):
        raise InputError(f"{model.name!r} has no weights yet. Begin it with keras.Input, or call it once.")
    rng = np.random.default_rng(seed)
    for cell in cells:
        set_memories(cell, draw_log_memories(cell.units, lag, rng))


def gated_cells(layer: keras.layers.RNN) -> list[keras.Layer]:
    cells = layer.cell.cells if isinstance(layer.cell, keras.layers.StackedRNNCells) else [layer.cell]
    return [cell for cell in cells if getattr(cell, "use_bias", False) and isinstance(cell, tuple(SIGNS))]


def draw_log_memories(units: int, longest: int, rng: np.random.Generator) -> np.ndarray:
    return np.log(rng.uniform(1, max(longest, 2), units))


def set_memories(cell: keras.Layer, logs: np.ndarray) -> None:
    """The biases are assigned, because plain Keras could not load a file that names a custom initialiser."""
    signs = next(signs for kind, signs in SIGNS.items() if isinstance(cell, kind))
    bias = cell.bias.numpy()
    by_gate = bias.reshape(len(np.atleast_2d(bias)), -1, cell.units)  # a GRU has a second row, for the recurrent part
    for gate, sign in signs.items():
        by_gate[:, gate] = 0
        by_gate[0, gate] = sign * logs
    cell.bias.assign(bias)
