"""Every use of a private name of Keras or TensorFlow. tests/test_internals.py fails if a release changes one."""

import ctypes
import traceback
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from seqkit.backend import keras, tf


def under_xla() -> bool:
    """Whether the function being traced will be compiled by XLA."""
    return not tf.executing_eagerly() and tf.__internal__.get_enclosing_xla_context() is not None


def exporting() -> bool:
    """Whether a function is being traced to run without Python. No flag says so, but the callers' names do."""
    if tf.executing_eagerly():
        return False
    callers = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(None))
    return any(name.startswith(("keras.src.export", "tf2onnx")) for name in callers)


def forbid_saving(reason: str) -> None:
    """Make `tf.saved_model.save` raise on the function being traced, if there is one."""
    if tf.inside_function():
        tf.compat.v1.get_default_graph().mark_as_unsaveable(reason)


def custom_gradient(function: Callable[..., object]) -> Callable[..., tf.Tensor]:
    """`tf.custom_gradient` without its leak: TensorFlow's registry keeps each traced call, and its graph, for ever."""
    from tensorflow.python.framework.ops import _gradient_registry

    registry = _gradient_registry._registry
    wrapped = tf.custom_gradient(function)

    def call(*inputs: tf.Tensor) -> tf.Tensor:
        outputs = wrapped(*inputs)
        if not tf.executing_eagerly():
            operation = tf.nest.flatten(outputs)[0].op
            name = operation.get_attr("_gradient_op_type").decode()
            gradient = registry[name]["type"]
            setattr(operation.graph, name, gradient)  # the graph owns it, and the registry only borrows it
            registry[name]["type"] = weakref.proxy(gradient, lambda _: registry.pop(name))
        return outputs

    return call


def tensorflow_library() -> ctypes.CDLL:
    """A library that is already loaded, through which the system finds TensorFlow's C functions."""
    from tensorflow.python.client import _pywrap_tf_session

    return ctypes.CDLL(_pywrap_tf_session.__file__)


def run_operation(name: str, inputs: list[tf.Tensor], outputs: int) -> list[tf.Tensor]:
    """One that was registered after TensorFlow's import, with a list of `inputs` of types T, and N outputs."""
    from tensorflow.python.eager import context, execute
    from tensorflow.python.framework import op_def_library

    if not tf.executing_eagerly():
        return op_def_library.apply_op(name, inputs=inputs, N=outputs)
    attributes = "T", [tensor.dtype.as_datatype_enum for tensor in inputs], "N", outputs
    return execute.execute(name.encode(), outputs, inputs, attributes, context.context())


@contextmanager
def shadowed(owner: object, **attributes: object) -> Iterator[None]:
    """Give one object other attributes for a while, unseen by Keras' tracking of attributes."""
    own = vars(owner)
    before = {name: own[name] for name in attributes if name in own}
    own.update(attributes)
    try:
        yield
    finally:
        for name in attributes:
            del own[name]
        own.update(before)


def sublayers(layer: keras.Layer) -> list[keras.Layer]:
    """A layer and all the layers inside it, at any depth."""
    return [part for part in layer._flatten_layers() if not isinstance(part, keras.layers.InputLayer)]


def declared_output_shape(layer: keras.layers.Lambda) -> object:
    return layer._output_shape


def has_mask_for_each_gate(cell: keras.Layer) -> bool:
    """Whether a cell's dropout differs from gate to gate, as with `implementation=1`."""
    return hasattr(cell, "dropout_mask_count")


def logits_of(output: tf.Tensor) -> tf.Tensor | None:
    """What went into a sigmoid or softmax. Keras hangs it on the output, for its losses to read."""
    return getattr(output, "_keras_logits", None)


def mask_of(output: tf.Tensor) -> tf.Tensor | None:
    return getattr(output, "_keras_mask", None)


def attach(output: tf.Tensor, logits: tf.Tensor | None, mask: tf.Tensor | None) -> None:
    """Hang these on a tensor as Keras does."""
    if logits is not None:
        output._keras_logits = logits
    if mask is not None:
        output._keras_mask = mask
