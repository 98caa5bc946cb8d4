"""How one of our models runs: on which device and path, and as one traced function."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from seqkit.backend import keras, on_device, tf
from seqkit.internals import sublayers
from seqkit.layers.recurrent import Fused
from seqkit.model.inputs import Batch


def keep_on_cpu(model: keras.Model) -> None:
    """Keep the model's layers fused even if a GPU is visible."""
    for layer in sublayers(model):
        if isinstance(layer, Fused):
            layer.stays_on_cpu = True


def execution_path(model: keras.Model) -> str:
    """Whether the recurrent layers run fused, or why not."""
    paths = (layer.execution_path for layer in sublayers(model) if isinstance(layer, Fused))
    return next(paths, "keras (no kernel for this cell)")


def input_specs(model: keras.Model) -> tf.TensorSpec | dict[str, tf.TensorSpec]:
    return keras.tree.map_structure(lambda x: tf.TensorSpec(x.shape, x.dtype, x.name), model.input)


def traced_call(model: keras.Model, device: str) -> Callable[[Batch], np.ndarray]:
    traced = tf.function(lambda x: model(x, training=False), input_signature=[input_specs(model)], autograph=False)

    def call(x: Batch) -> np.ndarray:
        with on_device(device):
            return traced(x).numpy()

    return call
