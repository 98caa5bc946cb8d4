"""Each cell's step and that step's derivative, on tuples of vectors.

    gates(z, before, v) -> opened
    step(opened, before, v) -> kept, after
    derivative(kept, before, d_after, v) -> d_z, d_before, d_v

`z` is the matrix products in blocks, `before` and `after` the states with h first, and `v` the cell's biases
and peepholes. `kept` is one value a block that the derivative wants back. `d_before` leaves out the path
through the recurrent matrix, which the time loop adds.

`gates` has the activations that wait for no other, and `step` has the rest. Each gets a loop of its own, as a
processor overlaps short rounds of a loop much better than long ones.
"""

from collections.abc import Callable
from typing import NamedTuple

from numba.extending import register_jitable

from seqkit.kernels.activations import sigmoid, tanh
from seqkit.kernels.vectors import Vector, at_least, where_positive

Vectors = tuple[Vector, ...]
Stepped = tuple[Vectors, Vectors]
Derived = tuple[Vectors, Vectors, Vectors]


class Kernel(NamedTuple):
    name: str
    gates: Callable[..., Vectors]
    step: Callable[..., Stepped]
    derivative: Callable[..., Derived]
    kept: tuple[str, ...]  # what each block holds after a step
    from_input: tuple[int, ...]  # the block of z that each of Keras' gates takes x @ kernel in; these come first
    from_state: tuple[int, ...]  # likewise for h @ recurrent_kernel; these come last, if there are any
    states: int
    vectors: int


@register_jitable
def no_gates(z: Vectors, before: Vectors, v: Vectors) -> Vectors:
    return z


def _simple(
    name: str, activation: Callable[[Vector], Vector], times_slope: Callable[[Vector, Vector], Vector]
) -> Kernel:
    """A SimpleRNN, from its activation and the product of a gradient with the slope at an output."""
    activation, times_slope = register_jitable(activation), register_jitable(times_slope)

    @register_jitable
    def step(z: Vectors, before: Vectors, v: Vectors) -> Stepped:
        h = activation(z[0] + v[0])
        return (h,), (h,)

    @register_jitable
    def derivative(kept: Vectors, before: Vectors, d_after: Vectors, v: Vectors) -> Derived:
        d_z = times_slope(kept[0], d_after[0])
        return (d_z,), (kept[0] * 0,), (d_z,)

    return Kernel(f"rnn_{name}", no_gates, step, derivative, ("h",), (0,), (0,), states=1, vectors=1)


@register_jitable
def lstm_gates(z: Vectors, before: Vectors, v: Vectors) -> Vectors:
    return sigmoid(z[0] + v[0]), sigmoid(z[1] + v[1]), tanh(z[2] + v[2]), sigmoid(z[3] + v[3])


@register_jitable
def lstm_step(opened: Vectors, before: Vectors, v: Vectors) -> Stepped:
    i, f, g, o = opened
    c = f * before[1] + i * g
    return (i, f, g, o), (o * tanh(c), c)


@register_jitable
def lstm_derivative(kept: Vectors, before: Vectors, d_after: Vectors, v: Vectors) -> Derived:
    (i, f, g, o), (d_h, d_c) = kept, d_after
    shown = tanh(f * before[1] + i * g)
    d_c = d_c + d_h * o * (1 - shown * shown)
    d_z = d_c * g * i * (1 - i), d_c * before[1] * f * (1 - f), d_c * i * (1 - g * g), d_h * shown * o * (1 - o)
    return d_z, (o * 0, d_c * f), d_z


@register_jitable
def peephole_gates(z: Vectors, before: Vectors, v: Vectors) -> Vectors:
    """An LSTM whose input and forget gates also see the old c, and whose output gate sees the new one."""
    old = before[1]
    return sigmoid(z[0] + v[0] + v[4] * old), sigmoid(z[1] + v[1] + v[5] * old), tanh(z[2] + v[2]), z[3] + v[3]


@register_jitable
def peephole_step(opened: Vectors, before: Vectors, v: Vectors) -> Stepped:
    i, f, g, z_o = opened
    c = f * before[1] + i * g
    o = sigmoid(z_o + v[6] * c)
    return (i, f, g, o), (o * tanh(c), c)


@register_jitable
def peephole_derivative(kept: Vectors, before: Vectors, d_after: Vectors, v: Vectors) -> Derived:
    (i, f, g, o), (d_h, d_c), old = kept, d_after, before[1]
    c = f * old + i * g
    through_output_gate = d_h * tanh(c) * o * (1 - o) * v[6]
    (d_i, d_f, d_g, d_o), (none, d_old), _ = lstm_derivative(kept, before, (d_h, d_c + through_output_gate), v)
    d_v = d_i, d_f, d_g, d_o, d_i * old, d_f * old, d_o * c
    return (d_i, d_f, d_g, d_o), (none, d_old + d_i * v[4] + d_f * v[5]), d_v


@register_jitable
def gru_gates(z: Vectors, before: Vectors, v: Vectors) -> Vectors:
    """The reset gate scales only the recurrent part of the candidate, so its two parts have a block each."""
    return z[0], sigmoid(z[1] + v[0] + v[3]), sigmoid(z[2] + v[1] + v[4]), z[3]


@register_jitable
def gru_step(opened: Vectors, before: Vectors, v: Vectors) -> Stepped:
    update, reset, recurrent = opened[1], opened[2], opened[3] + v[5]
    candidate = tanh(opened[0] + v[2] + reset * recurrent)
    return (candidate, update, reset, recurrent), (update * before[0] + (1 - update) * candidate,)


@register_jitable
def gru_derivative(kept: Vectors, before: Vectors, d_after: Vectors, v: Vectors) -> Derived:
    (candidate, update, reset, recurrent), d_h = kept, d_after[0]
    d_candidate = d_h * (1 - update) * (1 - candidate * candidate)
    d_update = d_h * (before[0] - candidate) * update * (1 - update)
    d_recurrent = d_candidate * reset
    d_reset = d_recurrent * recurrent * (1 - reset)
    d_v = d_update, d_reset, d_candidate, d_update, d_reset, d_recurrent
    return (d_candidate, d_update, d_reset, d_recurrent), (d_h * update,), d_v


@register_jitable
def mingru_step(z: Vectors, before: Vectors, v: Vectors) -> Stepped:
    gate, candidate = sigmoid(z[0] + v[0]), z[1] + v[1]
    return (gate, candidate), (before[0] + gate * (candidate - before[0]),)


@register_jitable
def mingru_derivative(kept: Vectors, before: Vectors, d_after: Vectors, v: Vectors) -> Derived:
    (gate, candidate), d_h = kept, d_after[0]
    d_candidate = d_h * gate
    d_z = d_candidate * (candidate - before[0]) * (1 - gate), d_candidate
    return d_z, (d_h - d_candidate,), d_z


_LSTM = ("input gate", "forget gate", "candidate", "output gate"), (0, 1, 2, 3), (0, 1, 2, 3)
_GRU = ("candidate", "update gate", "reset gate", "recurrent part"), (1, 2, 0), (1, 2, 3)
_MINGRU = ("input gate", "candidate"), (0, 1), ()
KERNELS = {
    kernel.name: kernel
    for kernel in (
        _simple("tanh", lambda z: tanh(z), lambda h, d: d * (1 - h * h)),
        _simple("sigmoid", lambda z: sigmoid(z), lambda h, d: d * h * (1 - h)),
        _simple("relu", lambda z: at_least(z, 0), lambda h, d: where_positive(h, d)),
        _simple("linear", lambda z: z, lambda h, d: d),
        Kernel("lstm", lstm_gates, lstm_step, lstm_derivative, *_LSTM, states=2, vectors=4),
        Kernel("peephole", peephole_gates, peephole_step, peephole_derivative, *_LSTM, states=2, vectors=7),
        Kernel("gru", gru_gates, gru_step, gru_derivative, *_GRU, states=1, vectors=6),
        Kernel("mingru", no_gates, mingru_step, mingru_derivative, *_MINGRU, states=1, vectors=2),
    )
}
