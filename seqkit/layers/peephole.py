"""The LSTM with peephole connections of Gers and Schmidhuber (2000), which Keras 3 lacks."""

from inspect import signature
from typing import Any

from seqkit.backend import keras, tf
from seqkit.layers.recurrent import Fused, has_usual_gates, register

ops = keras.ops


@register
class PeepholeLSTMCell(keras.layers.LSTMCell):
    """The step in Keras operations, for a GPU, XLA and export."""

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        super().build(input_shape)
        self.peepholes = self.add_weight(shape=(3, self.units), initializer="zeros", name="peepholes")

    def call(
        self, inputs: tf.Tensor, states: list[tf.Tensor], training: bool = False
    ) -> tuple[tf.Tensor, list[tf.Tensor]]:
        h, c = states
        z = _product(inputs, self.kernel, self.get_dropout_mask(inputs) if training else None)
        z += _product(h, self.recurrent_kernel, self.get_recurrent_dropout_mask(h) if training else None)
        i, f, g, o = ops.split(z + self.bias if self.use_bias else z, 4, axis=1)
        gate = self.recurrent_activation
        to_i, to_f, to_o = ops.unstack(self.peepholes)
        c = gate(f + to_f * c) * c + gate(i + to_i * c) * self.activation(g)
        h = gate(o + to_o * c) * self.activation(c)
        return h, [h, c]


def _product(x: tf.Tensor, kernel: tf.Tensor, dropout: tf.Tensor | list[tf.Tensor] | None) -> tf.Tensor:
    """`dropout` is None, one mask, or a mask for each gate."""
    if not isinstance(dropout, list):
        return ops.matmul(x if dropout is None else x * dropout, kernel)
    gates = zip(ops.split(kernel, 4, axis=1), dropout, strict=True)
    return ops.concatenate([_product(x, *gate) for gate in gates], axis=1)


@register
class PeepholeLSTM(Fused, keras.layers.LSTM):
    """An LSTM with one more weight: `peepholes`, of shape (3, units).

    The input and forget gates see the previous cell state through it, and the output gate the new one.

    Args:
        units: Size of the state and of the output.
        kwargs: Any other argument of `keras.layers.LSTM`.
    """

    def __init__(self, units: int, **kwargs: Any) -> None:
        of_cell = {name: kwargs.pop(name) for name in signature(keras.layers.LSTMCell).parameters if name in kwargs}
        kwargs.pop("use_cudnn", None)
        shared = {name: kwargs[name] for name in ("dtype", "trainable") if name in kwargs}
        cell = PeepholeLSTMCell(units, **of_cell, **shared, name="peephole_cell")
        keras.layers.RNN.__init__(self, cell, **kwargs)
        self.input_spec, self.use_cudnn = keras.InputSpec(ndim=3), False

    @property
    def kernel_name(self) -> str | None:
        return "peephole" if has_usual_gates(self.cell) else None

    def vectors(self) -> tf.Tensor:
        bias = self.cell.bias if self.cell.use_bias else tf.zeros(4 * self.cell.units)
        return tf.concat([bias, tf.reshape(self.cell.peepholes, [-1])], axis=0)[None]
