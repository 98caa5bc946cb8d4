"""How much each token pushed a classifier towards its answer. This module alone here loads TensorFlow."""

import numpy as np

from seqkit.backend import keras, on_device, tf
from seqkit.model.inputs import Batch


def influence(model: keras.Model, x: Batch, linear_by_token: np.ndarray | None) -> np.ndarray:
    """Gradient times input, (batch, steps), for the log-odds of each text's predicted class.

    The input is a token's embedding, any features and pretrained vector, and its share of the linear models' logits.
    """
    output = model.get_layer("output")
    up_to_the_output = keras.Model(model.input, [model.get_layer("embedding").output, output.input])
    tensors = keras.tree.map_structure(tf.constant, x)
    inputs = {name: tensors[name] for name in x if name != "tokens"} if isinstance(x, dict) else {}
    with on_device("cpu"), tf.GradientTape() as tape:
        tape.watch(inputs)
        inputs["embedded"], summary = up_to_the_output(tensors, training=False)
        best_two = tf.math.top_k(summary @ output.kernel + output.bias, 2).values
        log_odds = best_two[:, 0] - best_two[:, 1]
    gradients = tape.gradient(log_odds, inputs)
    if linear_by_token is not None:
        inputs["linear"], gradients["linear"] = linear_by_token, gradients["linear"][:, None]
    return np.sum([np.sum(gradients[name] * inputs[name], axis=-1) for name in inputs], axis=0)
