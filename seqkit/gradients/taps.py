"""Taps: watched zeros added to each step's state, so that their gradient is the gradient through time."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import TypeGuard

from seqkit.backend import keras, tf
from seqkit.errors import InputError
from seqkit.internals import shadowed
from seqkit.layers.recurrent import Fused, LoopResult, Tensor


@dataclass
class Tap:
    """One call of one recurrent layer."""

    name: str
    layer: keras.layers.RNN
    sizes: dict[str, int]  # the width of each state
    inputs: tf.Tensor  # (batch, steps, features)
    zeros: tf.Tensor  # (batch, steps, summed sizes), in the order of the input
    mask: tf.Tensor | None
    last_output: tf.Tensor  # (batch, units), at each example's last real step


def recurrent_layers(layer: keras.Layer) -> list[keras.layers.RNN]:
    """Every recurrent layer inside a model, from input to output, with each direction on its own."""
    if isinstance(layer, keras.layers.RNN):
        return [layer]
    if isinstance(layer, keras.layers.Bidirectional):
        return [layer.forward_layer, layer.backward_layer]
    held = layer.layers if isinstance(layer, keras.Model) else keras.tree.flatten(list(vars(layer).values()))
    found = [rnn for part in held if isinstance(part, keras.Layer) for rnn in recurrent_layers(part)]
    if found and isinstance(layer, keras.layers.TimeDistributed):
        raise InputError(f"Cannot probe {layer.name!r}: inside TimeDistributed, an example has no single lag.")
    return list(dict.fromkeys(found))


@contextmanager
def tapped(layers: list[keras.layers.RNN], tape: tf.GradientTape) -> Iterator[list[Tap]]:
    """While this is open, each call of one of the layers adds a tap to the list."""
    taps: list[Tap] = []

    def loop(
        layer: keras.layers.RNN, sequences: Tensor, initial_state: list[Tensor], mask: Tensor, training: bool = False
    ) -> LoopResult:
        if len(sequences.shape) != 3:
            raise InputError(f"Cannot probe {layer.name!r}: expected (batch, steps, features) inputs.")
        mask = keras.tree.flatten(mask)[0]
        mask = None if mask is None else tf.cast(mask, tf.bool)

        def watched_zeros(sizes: dict[str, int]) -> Tensor:
            zeros = tf.zeros([*tf.unstack(tf.shape(sequences)[:2]), sum(sizes.values())], sequences.dtype)
            tape.watch(zeros)
            return zeros

        if _runs_fused(layer):  # its backward pass has each step's gradient
            sizes = dict(zip(("h", "c"), layer.state_size, strict=False))
            zeros = watched_zeros(sizes)
            result = layer.fused_loop(sequences, initial_state, mask, training=False, tap=zeros)
        else:
            cell = _TappedCell(layer.cell, sequences[:, 0], initial_state)
            sizes = cell.sizes
            zeros = watched_zeros(sizes)
            options = ("return_sequences", "go_backwards", "zero_output_for_mask")
            stand_in = keras.layers.RNN(cell, **{name: getattr(layer, name) for name in options})
            result = stand_in.inner_loop(tf.concat([sequences, zeros], -1), initial_state, mask)

        earlier_calls = sum(tap.layer.name == layer.name for tap in taps)
        name = f"{layer.name}#{earlier_calls + 1}" if earlier_calls else layer.name
        taps.append(Tap(name, layer, sizes, sequences, zeros, mask, _last_real_output(layer, result, mask)))
        return result

    with ExitStack() as stack:
        for layer in layers:  # without cuDNN, which could run both directions and call neither layer
            stack.enter_context(shadowed(layer, inner_loop=partial(loop, layer), use_cudnn=False))
        yield taps


def _runs_fused(layer: keras.layers.RNN) -> TypeGuard[Fused]:
    return isinstance(layer, Fused) and layer.is_fused


def _last_real_output(layer: keras.layers.RNN, result: LoopResult, mask: Tensor) -> Tensor:
    last_output, outputs, final_states = result
    if mask is None or not layer.return_sequences:
        return last_output
    if _runs_fused(layer):  # its output is its first state, whose gradient is much quicker to trace
        return final_states[0]
    is_real = mask[:, ::-1] if layer.go_backwards else mask
    last_real_step = tf.reduce_max(tf.where(is_real, tf.range(tf.shape(is_real)[1]), 0), axis=1)
    return tf.gather(outputs, last_real_step, batch_dims=1)


class _TappedCell:
    """Wraps any cell: takes the tap off the end of the input and adds it to the new states."""

    def __init__(self, cell: keras.Layer, example: Tensor, states: list[Tensor]) -> None:
        self.cell = cell
        self.state_size = cell.state_size
        self.features = example.shape[-1]
        output, states = cell(example, states)
        states = keras.tree.flatten(states)
        is_usual = len(states) <= 2 and not isinstance(cell, keras.layers.StackedRNNCells)
        names = ["h", "c"] if is_usual else [f"state_{i}" for i in range(len(states))]
        self.sizes = {name: state.shape[-1] for name, state in zip(names, states, strict=False)}
        # A cell's output is usually one of its states. If not, it is tapped as one more.
        self.output_at = next((i for i, state in enumerate(states) if state is output), len(states))
        if self.output_at == len(states):
            self.sizes["output"] = output.shape[-1]

    def call(self, inputs: tf.Tensor, states: list[Tensor]) -> tuple[Tensor, list[Tensor]]:
        x, *zeros = tf.split(inputs, [self.features, *self.sizes.values()], axis=-1)
        output, states = self.cell(x, states)
        flat = keras.tree.flatten(states)
        values = [value + zero for value, zero in zip([*flat, output], zeros, strict=False)]
        return values[self.output_at], keras.tree.pack_sequence_as(states, values[: len(flat)])

    __call__ = call
