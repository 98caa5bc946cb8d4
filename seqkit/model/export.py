"""A model as ONNX, checked against the model itself."""

import logging

import numpy as np

from seqkit.backend import keras, on_device, quietly, tf
from seqkit.errors import InputError
from seqkit.internals import sublayers
from seqkit.layers.swap import to_stock
from seqkit.model.inputs import Arrays
from seqkit.model.network import Network
from seqkit.model.served import ServedNetwork
from seqkit.model.tracing import input_specs

TOLERANCE = 1e-3  # between the outputs of the export and of the model
LENGTHS = (8, 5, 1)  # of the sequences that are compared


def to_onnx(network: Network) -> bytes:
    with on_device("cpu"):
        content = _convert(network.model)
    inputs = _random_inputs(network.model)
    expected = network(inputs)
    try:
        np.testing.assert_allclose(ServedNetwork(content)(inputs), expected, rtol=TOLERANCE, atol=TOLERANCE)
    except Exception as error:  # ONNX Runtime's errors have no base class of their own
        reason = " ".join(str(error).split())[:200]
        raise InputError(f"The ONNX model does not match the run's, so nothing was written: {reason}") from None
    return content


def _convert(model: keras.Model) -> bytes:
    stock = to_stock(model)
    for layer in sublayers(stock):
        layer.use_cudnn = False  # which Keras would use beside a GPU, and ONNX does not have
    specs = input_specs(stock)

    @tf.function(autograph=False)
    def serve(*inputs: tf.Tensor) -> dict[str, tf.Tensor]:
        return {"output": stock(keras.tree.pack_sequence_as(specs, inputs), training=False)}

    with quietly():
        import tf2onnx

        logging.getLogger("tf2onnx").setLevel(logging.ERROR)
        converted, _ = tf2onnx.convert.from_function(serve, keras.tree.flatten(specs), opset=18)
    return converted.SerializeToString()


def _random_inputs(model: keras.Model) -> Arrays:
    """A batch that is padded with zeros wherever an input has a free number of steps."""
    rng = np.random.default_rng(0)
    vocabularies = [layer.input_dim for layer in model.layers if isinstance(layer, keras.layers.Embedding)]
    inputs = {}
    for given in model.inputs:
        shape = (len(LENGTHS), *(size or max(LENGTHS) for size in given.shape[1:]))
        if given.dtype == "bool":
            values = np.ones(shape)
        elif given.dtype == "int32":
            values = rng.integers(1, min(vocabularies, default=2), shape).astype(float)
        else:
            values = rng.normal(0, 0.3, shape)
        if given.shape[1] is None:
            for example, length in zip(values, LENGTHS, strict=True):
                example[length:] = 0
        inputs[given.name] = values.astype(given.dtype)
    return inputs
