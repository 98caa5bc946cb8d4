"""The table of recurrent cells. A row is all that the rest of the package knows about a cell."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import keras
    import numpy as np
    import pandas as pd

    from seqkit.model.inputs import Batch
    from seqkit.model.options import ModelOptions

PLAIN_CELL = "rnn"  # which every run is set beside
DEFAULT_GATED_CELL = "lstm"  # of the bare model, when the run's own cell is PLAIN_CELL
CELL_OPTIONS = ("activation", "init", "recurrent_gain")  # the model options that not every cell has


@dataclass(frozen=True)
class Bound:
    """After q steps, the gradient of a unit error is at most `at_lag_0(units) * rate(layer, options) ** q`."""

    title: str
    rate: Callable[[keras.layers.RNN, ModelOptions], float]
    at_lag_0: Callable[[int], float] = lambda units: 1


@dataclass(frozen=True)
class Cell:
    """One row of the table. The first four attributes are needed.

    Attributes:
        title: Its name in every output.
        colour: Its colour in every figure.
        build: `build(options, rng, **arguments)` gives one direction of one layer. The arguments are for
            `keras.layers.RNN`, and all randomness must come from `rng`.
        count: `count(inputs, units)` is the number of that layer's parameters.
        options: Those of `CELL_OPTIONS` that it has.
        chrono: With the option "init", `chrono(layer, logs)` starts each unit with a memory of `exp(logs)` steps.
        bounds: The theory's limits on its gradient, by their keys in the results.
        gates: `gates(model, layer_name, x)` gives what the gates do, for the report: a table with the columns
            signal, step and one for each unit.
        memory_gate: The gate in that table which keeps the old state.
        saved_classes: Classes of its own that a saved model may name, each as "module.Class".
    """

    title: str
    colour: str
    build: Callable[..., keras.layers.RNN]
    count: Callable[[int, int], int]
    options: tuple[str, ...] = ()
    chrono: Callable[[keras.layers.RNN, np.ndarray], None] | None = None
    bounds: dict[str, Bound] = field(default_factory=dict)
    gates: Callable[[keras.Model, str, Batch], pd.DataFrame] | None = None
    memory_gate: str = ""
    saved_classes: tuple[str, ...] = ()


def draw_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**31 - 1))


def _fused_layer(class_name: str, options: ModelOptions, rng: np.random.Generator, **arguments: object) -> keras.Layer:
    from seqkit import layers
    from seqkit.backend import keras

    arguments["kernel_initializer"] = keras.initializers.GlorotUniform(draw_seed(rng))
    if "activation" in CELLS[options.cell].options:
        arguments["activation"] = options.activation
    if "recurrent_gain" in CELLS[options.cell].options:
        arguments["recurrent_initializer"] = keras.initializers.Orthogonal(options.recurrent_gain, draw_seed(rng))
    return getattr(layers, class_name)(options.units, dropout=options.dropout, seed=draw_seed(rng), **arguments)


def _count(inputs: int, units: int, *, gates: int, vectors: int) -> int:
    """Each gate has a kernel and a recurrent kernel. The vectors are biases and peepholes."""
    return gates * (inputs + units) * units + vectors * units


def _chrono_biases(layer: keras.layers.RNN, logs: np.ndarray) -> None:
    from seqkit.gradients.chrono import set_memories

    set_memories(layer.cell, logs)


def _simple_rnn_rate(layer: keras.layers.RNN, options: ModelOptions, *, key: str) -> float:
    from seqkit.gradients.bounds import bound_rates

    return bound_rates(layer.cell.recurrent_kernel.numpy(), options.activation)[key]


def _fused_gates(model: keras.Model, layer_name: str, x: Batch) -> pd.DataFrame:
    from seqkit.gradients.gates import gate_activity

    return gate_activity(model, layer_name, x)


# The colours are from Okabe and Ito's colour-blind safe palette.
CELLS = {
    "rnn": Cell(
        "SimpleRNN",
        "#D55E00",
        build=partial(_fused_layer, "SimpleRNN"),
        count=partial(_count, gates=1, vectors=1),
        options=("activation", "recurrent_gain"),
        bounds={
            "paper": Bound("1997 bound", partial(_simple_rnn_rate, key="paper"), at_lag_0=lambda units: units),
            "singular": Bound("singular-value bound", partial(_simple_rnn_rate, key="singular")),
        },
    ),
    "lstm": Cell(
        "LSTM",
        "#0072B2",
        build=partial(_fused_layer, "LSTM"),
        count=partial(_count, gates=4, vectors=4),
        options=("init", "recurrent_gain"),
        chrono=_chrono_biases,
        gates=_fused_gates,
        memory_gate="forget gate",
    ),
    "gru": Cell(
        "GRU",
        "#009E73",
        build=partial(_fused_layer, "GRU"),
        count=partial(_count, gates=3, vectors=6),
        options=("init", "recurrent_gain"),
        chrono=_chrono_biases,
        gates=_fused_gates,
        memory_gate="update gate",
    ),
    "peephole": Cell(
        "PeepholeLSTM",
        "#CC79A7",
        build=partial(_fused_layer, "PeepholeLSTM"),
        count=partial(_count, gates=4, vectors=7),
        options=("init", "recurrent_gain"),
        chrono=_chrono_biases,
        gates=_fused_gates,
        memory_gate="forget gate",
        saved_classes=("seqkit.layers.peephole.PeepholeLSTMCell",),
    ),
    "mingru": Cell(
        "MinGRU",
        "#E69F00",
        build=partial(_fused_layer, "MinGRU"),
        count=lambda inputs, units: 2 * (inputs + 1) * units,
        options=("init",),
        chrono=_chrono_biases,
        saved_classes=("seqkit.layers.mingru.MinGRUCell",),
    ),
}
