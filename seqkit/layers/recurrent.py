"""SimpleRNN, LSTM and GRU: the stock layers, with their time loop replaced."""

from seqkit.backend import keras, tf
from seqkit.internals import exporting, has_mask_for_each_gate, under_xla
from seqkit.kernels.cells import KERNELS
from seqkit.kernels.recurrence import Spec
from seqkit.layers.bridge import recur
from seqkit.layers.operation import is_registered

type Tensor = tf.Tensor
type LoopResult = tuple[Tensor, Tensor, list[Tensor]]  # the last output, all outputs and the final states
register = keras.saving.register_keras_serializable("seqkit")


class Fused(keras.layers.RNN):
    """What the layers share. A subclass names its kernel, or None if its options have none."""

    stays_on_cpu = False  # if not, a visible GPU gets Keras' own loop

    @property
    def kernel_name(self) -> str | None:
        raise NotImplementedError

    @property
    def execution_path(self) -> str:
        """One of "fused", "fused (through NumPy)" if TensorFlow has no C interface, or "keras" and the reason."""
        if reason := self._find_fallback_reason():
            return f"keras ({reason})"
        return "fused" if is_registered() else "fused (through NumPy)"

    @property
    def is_fused(self) -> bool:
        """Whether the time loop runs in seqkit's kernels. Decided by the configuration alone."""
        return self._find_fallback_reason() is None

    def _find_fallback_reason(self) -> str | None:
        reasons = {
            "a GPU is visible": not self.stays_on_cpu and tf.config.get_visible_devices("GPU"),
            "export": exporting(),
            "XLA": under_xla(),
            "no kernel for these options": self.kernel_name not in KERNELS,
            "a dropout mask for each gate or state": self.cell.recurrent_dropout or has_mask_for_each_gate(self.cell),
            "not float32": (self.compute_dtype, self.variable_dtype) != ("float32", "float32"),
            "unrolled": self.unroll,
        }
        return next((reason for reason, holds in reasons.items() if holds), None)

    def vectors(self) -> tf.Tensor:
        """The biases, side by side in one row."""
        shape = 1, KERNELS[str(self.kernel_name)].vectors * self.cell.units
        return tf.reshape(self.cell.bias, shape) if self.cell.use_bias else tf.zeros(shape)

    def inner_loop(
        self, sequences: Tensor, initial_state: list[Tensor], mask: Tensor | None, training: bool = False
    ) -> LoopResult:
        if not self.is_fused:
            return self.keras_loop(sequences, initial_state, mask, training)
        return self.fused_loop(sequences, initial_state, mask, training)

    def keras_loop(
        self, sequences: Tensor, initial_state: list[Tensor], mask: Tensor | None, training: bool
    ) -> LoopResult:
        return super().inner_loop(sequences, initial_state, mask, training)

    def dropped_out(self, sequences: Tensor, training: bool) -> Tensor:
        if training and 0 < self.cell.dropout < 1:
            return sequences * self.cell.get_dropout_mask(sequences[:, 0])[:, None]
        return sequences

    def fused_loop(
        self, sequences: Tensor, initial_state: list[Tensor], mask: Tensor | None, training: bool, tap: Tensor = None
    ) -> LoopResult:
        """As `inner_loop`. The gradient of `tap` is that of each step's new states."""
        has_mask = keras.tree.flatten(mask)[0] is not None
        is_real = real_steps(sequences, mask) if has_mask else tf.zeros((0, 0), tf.bool)
        sequences = self.dropped_out(tf.cast(sequences, tf.float32), training)  # Keras leaves whole numbers alone
        spec = Spec(str(self.kernel_name), self.return_sequences, self.go_backwards, not self.zero_output_for_mask)
        weights = [self.cell.kernel, self.cell.recurrent_kernel, self.vectors()]
        states = tf.cast(tf.stack(keras.tree.flatten(initial_state), axis=1), tf.float32)
        outputs, final = recur(spec, sequences, is_real, states, weights, bool(training), tap)
        final_states = tf.unstack(final, axis=1)
        last_output = final_states[0]
        if has_mask:  # where no step has given an output, Keras gives zeros
            last_step = 0 if self.go_backwards else -1
            has_output = tf.reduce_any(is_real, axis=1) if spec.carry else is_real[:, last_step]
            last_output = tf.where(has_output[:, None], last_output, 0.0)
        return last_output, outputs, final_states


def real_steps(sequences: Tensor, mask: Tensor | None) -> Tensor:
    """(batch, steps) booleans."""
    mask = keras.tree.flatten(mask)[0]  # it may come in a list, with the masks of the states
    shape = tf.shape(sequences)[:2]
    return tf.ones(shape, tf.bool) if mask is None else tf.reshape(tf.cast(mask, tf.bool), shape)


def has_usual_gates(cell: keras.Layer) -> bool:
    return (cell.activation, cell.recurrent_activation) == (keras.activations.tanh, keras.activations.sigmoid)


@register
class SimpleRNN(Fused, keras.layers.SimpleRNN):
    """`keras.layers.SimpleRNN` with all its arguments, fused for the activations tanh, sigmoid, relu and linear."""

    @property
    def kernel_name(self) -> str | None:
        name = getattr(self.cell.activation, "__name__", "")
        return f"rnn_{name}" if self.cell.activation is getattr(keras.activations, name, None) else None


@register
class LSTM(Fused, keras.layers.LSTM):
    """`keras.layers.LSTM` with all its arguments, fused for its default activations.

    >>> LSTM(8, return_sequences=True)(tf.ones((2, 5, 3))).shape
    TensorShape([2, 5, 8])
    """

    @property
    def kernel_name(self) -> str | None:
        return "lstm" if has_usual_gates(self.cell) else None


@register
class GRU(Fused, keras.layers.GRU):
    """`keras.layers.GRU` with all its arguments, fused for its default activations and `reset_after=True`."""

    @property
    def kernel_name(self) -> str | None:
        return "gru" if has_usual_gates(self.cell) and self.cell.reset_after else None
