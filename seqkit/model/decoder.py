"""A small network that answers for each future step, from the recurrent state and that step's own inputs."""

import numpy as np

from seqkit.backend import keras
from seqkit.model.cells import draw_seed
from seqkit.model.inputs import Future


def decode(
    state: keras.KerasTensor, inputs: keras.KerasTensor, future: Future, width: int, rng: np.random.Generator
) -> keras.KerasTensor:
    """From a (batch, units) state and (batch, steps ahead, inputs) to (batch, steps ahead, width).

    Every step has the same weights, so any number of steps may be asked for. The output starts near zero.
    """

    def dense(units: int, name: str, activation: str | None = None) -> keras.Layer:
        initializer = keras.initializers.GlorotUniform(draw_seed(rng))
        return keras.layers.Dense(units, activation, kernel_initializer=initializer, name=name)

    def near_zero(units: int, name: str) -> keras.Layer:
        initializer = keras.initializers.RandomUniform(-1e-3, 1e-3, seed=draw_seed(rng))
        return keras.layers.Dense(units, kernel_initializer=initializer, name=name)

    from_state = keras.ops.expand_dims(dense(future.units, "from_state")(state), axis=1)
    hidden = keras.ops.relu(dense(future.units, "from_future")(inputs) + from_state)
    hidden = dense(future.units, "decoder", "relu")(hidden)

    # The linear path. Each alternative has a weight of its own, the layer's bias, which the decoder adjusts.
    weights = near_zero(future.alternatives, "weights")(hidden)
    linear = keras.ops.sum(weights * inputs[:, :, : future.alternatives], axis=-1, keepdims=True)
    return near_zero(width, "output")(hidden) + linear
