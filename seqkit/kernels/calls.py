"""How a compiled routine gets its arrays from any caller, be that NumPy or TensorFlow, without Python.

A call is a table of whole numbers. It has a row for each given array, with its address, rank and sizes. To get an
output, the routine describes it in the row WANTED and calls the caller's `allocate`, which fills in the address.
"""

import ctypes
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, register_jitable

from seqkit.kernels.codegen import BaseContext, Context, Intrinsic, Signature, Type, Values
from seqkit.kernels.memory import aligned, never_freed

Array = np.ndarray
SHAPE = 17, 5  # of the table
HEAD, WANTED, CALLERS_OWN, FIRST_GIVEN = range(4)  # its rows
ALLOCATE, OUTCOME = range(2)  # the columns of HEAD
ADDRESS, RANK, SIZES = range(3)  # those of the other rows
OUT_OF_MEMORY, MISMATCH, DONE = range(3)  # outcomes; the first stays if the routine raises
ERRORS = (
    "There is not enough memory for a recurrent layer. Use smaller batches or shorter sequences.",
    "The shapes of a recurrent layer's inputs, mask, states and weights do not match.",
)
Function = ctypes.CFUNCTYPE(None, ctypes.c_ssize_t, ctypes.c_ssize_t)


class Switch:
    """A yes or no that a routine reads each time it runs, and so can be set after a graph that calls it was traced."""

    def __init__(self) -> None:
        self._value = never_freed(1)
        self.address = self._value.ctypes.data

    def turn_on(self) -> Self:
        self._value[0] = True
        return self


ON = Switch().turn_on()


class Routine(NamedTuple):
    address: int  # of a compiled function of a call's address
    settings: tuple[Array, ...]  # which it is given before all other arrays
    outputs: int  # how many it makes, all of float32
    tape: int = -1  # which of them is worth a pooled buffer, if any

    def __call__(self, *arrays: Array) -> list[Array]:
        """Run it on NumPy arrays, without the GIL."""
        given = [
            *self.settings,
            *(np.ascontiguousarray(own, bool if own.dtype == bool else "float32") for own in arrays),
        ]
        call = np.zeros(SHAPE, np.intp)
        for row, array in zip(call[FIRST_GIVEN:], given, strict=False):
            row[:] = (array.ctypes.data, array.ndim, *array.shape, 0, 0, 0)[: len(row)]
        outputs: list[Array] = []
        errors: list[BaseException] = []

        @Function
        def allocate(_call: int, _number: int) -> None:
            try:
                outputs.append(aligned(_sizes(call[WANTED])))
                call[WANTED, ADDRESS] = outputs[-1].ctypes.data
            except BaseException as error:  # such as Ctrl-C, which cannot pass through compiled code
                errors.append(error)

        call[HEAD, ALLOCATE] = address_of(allocate)
        Function(self.address)(call.ctypes.data, 0)
        if errors:
            raise errors[0]
        if (outcome := call[HEAD, OUTCOME]) != DONE:
            raise (ValueError if outcome == MISMATCH else MemoryError)(ERRORS[outcome])
        return outputs


def address_of(function: Any) -> int:
    """Of a function from `ctypes`."""
    return ctypes.cast(function, ctypes.c_void_p).value or 0


def _sizes(row: Array) -> Sequence[int]:
    return row[SIZES : SIZES + row[RANK]].tolist()


@intrinsic
def call_function(_: Context, address: Type, first: Type, second: Type) -> Intrinsic:
    """Call the compiled function at an address, with two whole numbers."""

    def generate(context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Values) -> None:
        kind = ir.FunctionType(ir.VoidType(), [value.type for value in values[1:]])
        builder.call(builder.inttoptr(values[0], kind.as_pointer()), values[1:])

    return types.void(types.intp, types.intp, types.intp), generate


@intrinsic
def as_pointer(_: Context, address: Type) -> Intrinsic:
    def generate(context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Values) -> ir.Value:
        return builder.inttoptr(values[0], cgutils.voidptr_t)

    return types.voidptr(types.intp), generate


@register_jitable
def call_at(address: int) -> Array:
    return numba.carray(as_pointer(address), SHAPE, np.intp)


@register_jitable
def is_on(switch_address: int) -> bool:
    return numba.carray(as_pointer(switch_address), 1, np.intp)[0] > 0


@register_jitable
def numbers(call: Array, position: int) -> Array:
    """A given list of whole numbers."""
    row = FIRST_GIVEN + position
    return numba.carray(as_pointer(call[row, ADDRESS]), call[row, SIZES], np.intp)


@register_jitable
def flags(call: Array, position: int) -> Array:
    """A given matrix of booleans."""
    row = FIRST_GIVEN + position
    return numba.carray(as_pointer(call[row, ADDRESS]), (call[row, SIZES], call[row, SIZES + 1]), np.bool_)


@register_jitable
def shape_of(call: Array, position: int) -> tuple[int, int, int]:
    """Of a given array, with zeros past its rank. One of too high a rank has a shape that matches nothing."""
    row = FIRST_GIVEN + position
    if call[row, RANK] > 3:
        return -1, -1, -1
    return call[row, SIZES], call[row, SIZES + 1], call[row, SIZES + 2]


@register_jitable
def _matrix(call: Array, row: int) -> Array:
    rows = call[row, SIZES] * (call[row, SIZES + 1] if call[row, RANK] == 3 else 1)
    return numba.carray(as_pointer(call[row, ADDRESS]), (rows, call[row, SIZES + call[row, RANK] - 1]), np.float32)


@register_jitable
def floats(call: Array, position: int) -> Array:
    """A given array of rank 2 or 3, as a matrix: any first two axes are joined."""
    return _matrix(call, FIRST_GIVEN + position)


@register_jitable
def new_output(call: Array, number: int, rank: int, sizes: tuple[int, int, int]) -> Array:
    """As `floats` would give it. Its values are not set."""
    call[WANTED, ADDRESS], call[WANTED, RANK] = 0, rank
    call[WANTED, SIZES], call[WANTED, SIZES + 1], call[WANTED, SIZES + 2] = sizes
    call_function(call[HEAD, ALLOCATE], call.ctypes.data, number)
    output = _matrix(call, WANTED)
    if output.size and not call[WANTED, ADDRESS]:
        raise MemoryError
    return output
