"""The minGRU of Feng et al. (2024): its gate sees only the input, so it has no recurrent matrix."""

from typing import Any

from seqkit.backend import keras, tf
from seqkit.layers.recurrent import Fused, LoopResult, Tensor, real_steps, register

ops = keras.ops
type Initializer = str | keras.initializers.Initializer
OF_CELL = ("units", "use_bias", "kernel_initializer", "dropout", "seed")


@register
class MinGRUCell(keras.layers.SimpleRNNCell):
    """One step at a time, for saving and export. From SimpleRNN's cell it takes only the dropout and the state."""

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        self.kernel = self.add_weight((input_shape[-1], 2 * self.units), self.kernel_initializer, name="kernel")
        self.bias = self.add_weight((2 * self.units,), "zeros", name="bias") if self.use_bias else None

    @property
    def recurrent_kernel(self) -> Tensor:
        return tf.zeros((self.units, 0))

    def gate_and_candidate(self, x: Tensor) -> tuple[Tensor, Tensor]:
        z = ops.matmul(x, self.kernel)
        gate, candidate = ops.split(z + self.bias if self.use_bias else z, 2, axis=-1)
        return ops.sigmoid(gate), candidate

    def call(self, sequence: Tensor, states: list[Tensor], training: bool = False) -> tuple[Tensor, list[Tensor]]:
        (h,) = keras.tree.flatten(states)
        if training and 0 < self.dropout < 1:
            sequence = sequence * self.get_dropout_mask(sequence)
        gate, candidate = self.gate_and_candidate(sequence)
        h = h + gate * (candidate - h)
        return h, [h]

    def get_config(self) -> dict[str, Any]:
        config = super().get_config() | {"seed": self.seed}
        return {name: config[name] for name in ("name", "trainable", "dtype", *OF_CELL)}


@register
class MinGRU(Fused):
    """At each step, `h += sigmoid(x @ W + b) * (x @ V + c - h)`. Where it is not fused, it runs as a parallel scan.

    Args:
        units: Size of the state and of the output.
        use_bias: Whether there are the biases b and c, which `seqkit.open_gates` needs.
        kernel_initializer: Of W and V.
        dropout: Share of the inputs dropped in training.
        seed: Seed of the dropout.
        kwargs: Any argument of `keras.layers.RNN`, such as `return_sequences`.

    >>> MinGRU(8)(tf.ones((2, 5, 3))).shape
    TensorShape([2, 8])
    """

    kernel_name = "mingru"

    def __init__(
        self,
        units: int,
        use_bias: bool = True,
        kernel_initializer: Initializer = "glorot_uniform",
        dropout: float = 0.0,
        seed: int | None = None,
        **kwargs: Any,
    ) -> None:
        shared = {name: kwargs[name] for name in ("dtype", "trainable") if name in kwargs}
        of_cell = {"use_bias": use_bias, "kernel_initializer": kernel_initializer, "dropout": dropout, "seed": seed}
        super().__init__(MinGRUCell(units, **of_cell, **shared, name="mingru_cell"), **kwargs)
        self.input_spec = keras.InputSpec(ndim=3)

    def get_config(self) -> dict[str, Any]:
        config, of_cell = super().get_config(), self.cell.get_config()
        del config["cell"]
        return config | {name: of_cell[name] for name in OF_CELL}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "MinGRU":
        return cls(**config)

    def keras_loop(
        self, sequences: Tensor, initial_state: list[Tensor], mask: Tensor | None, training: bool
    ) -> LoopResult:
        gates, candidates = self.cell.gate_and_candidate(self.dropped_out(sequences, training))
        is_real = ops.cast(real_steps(sequences, mask), gates.dtype)[..., None]
        if self.go_backwards:
            gates, candidates, is_real = (ops.flip(steps, axis=1) for steps in (gates, candidates, is_real))
        gates *= is_real
        replaced, written = _scan(gates, gates * candidates)
        (initial,) = keras.tree.flatten(initial_state)
        states = initial[:, None] - replaced * initial[:, None] + written
        is_shown = is_real if self.zero_output_for_mask else ops.minimum(ops.cumsum(is_real, axis=1), 1)
        outputs = states * is_shown
        return outputs[:, -1], outputs, [states[:, -1]]


def _scan(replaced: Tensor, written: Tensor) -> tuple[Tensor, Tensor]:
    """Each step turns h into `h - replaced * h + written`. Gives the same two for all the steps up to each.

    Every round joins each stretch of steps to the one before it, so that it takes log2(steps) rounds. The share
    that is kept would be the plainer thing to multiply, but float32 cannot tell 1 - 1e-8 from 1.
    """
    steps = ops.shape(replaced)[1]

    def join(span: Tensor, replaced: Tensor, written: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        has_earlier = (ops.arange(steps) >= span)[:, None]

        def with_earlier(own: Tensor) -> Tensor:
            earlier = ops.where(has_earlier, tf.roll(own, span, axis=1), ops.zeros_like(own))
            return earlier - replaced * earlier + own

        return 2 * span, with_earlier(replaced), with_earlier(written)

    _, replaced, written = tf.while_loop(
        lambda span, *_: span < steps, join, (1, replaced, written), maximum_iterations=24
    )
    return replaced, written
