"""Sigmoid and tanh on vectors, to float32's relative precision even in the tails where long memories live."""

import math

from numba.extending import register_jitable

from seqkit.kernels.vectors import Vector, at_least, at_most, shift_bits

LN2 = math.log(2)
ROUNDER = 1.5 * 2**23 + 127  # adding this rounds to a whole number, and leaves a float's exponent in the low bits


@register_jitable
def _exp_less(x: Vector, offset: float) -> Vector:
    """exp(x) - offset, as 2^n (1 + a Taylor polynomial of the remainder), without cancelling near x = 0."""
    x = at_least(at_most(x, 80), -80)
    rounded = x * (1 / LN2) + ROUNDER
    r = x - (rounded - ROUNDER) * LN2
    power = shift_bits(rounded, 23)
    series = r * (1 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * (1 / 720))))))
    return power * series + (power - offset)


@register_jitable
def sigmoid(x: Vector) -> Vector:
    return 1 / _exp_less(x * -1, -1.0)


@register_jitable
def tanh(x: Vector) -> Vector:
    grown = _exp_less(x + x, 1.0)
    return grown / (grown + 2)
