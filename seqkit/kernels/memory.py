"""Aligned arrays, and copies between them."""

import ctypes
import math
from collections.abc import Callable, Sequence

import numpy as np
from numba.extending import register_jitable

from seqkit.kernels.vectors import LANES

Array = np.ndarray
LINE = 64  # bytes in a cache line


def aligned(shape: Sequence[int]) -> Array:
    """Floats that start on a cache line, which vector loads like and which TensorFlow takes without a copy."""
    size = math.prod(shape)
    return _from_a_line(np.empty(size + LINE // 4, np.float32), size).reshape(shape)


def never_freed(*shape: int) -> Array:
    """Whole numbers, all zero, whose address a thread or a traced graph may hold until the process ends."""
    calloc = ctypes.PYFUNCTYPE(ctypes.POINTER(ctypes.c_ssize_t), ctypes.c_size_t, ctypes.c_size_t)
    start = calloc(("PyMem_RawCalloc", ctypes.pythonapi))(math.prod(shape), np.dtype(np.intp).itemsize)
    return np.ctypeslib.as_array(start, shape)


@register_jitable
def on_a_line(address: int) -> int:
    """The first address from this one on that starts a cache line."""
    return (address + LINE - 1) // LINE * LINE


@register_jitable
def _from_a_line(raw: Array, size: int) -> Array:
    address = np.intp(raw.ctypes.data)
    start = (on_a_line(address) - address) // 4
    return raw[start : start + size]


@register_jitable
def empty(rows: int, columns: int) -> Array:
    """An aligned matrix, for compiled code."""
    return _from_a_line(np.empty(rows * columns + LINE // 4, np.float32), rows * columns).reshape(rows, columns)


@register_jitable
def zeros(rows: int, columns: int) -> Array:
    matrix = empty(rows, columns)
    matrix.fill(0)
    return matrix


def _mover(adds: bool) -> Callable[..., None]:
    @register_jitable(forceinline=True)
    def move(target: Array, row: int, column: int, source: Array, at: int, start: int, count: int) -> None:
        """`count` values from source[at, start] on, to target[row, column] and on."""
        for j in range(np.uintp(count)):  # unsigned, so that Numba adds no check for negative indices
            place, value = (np.uintp(row), np.uintp(column) + j), source[np.uintp(at), np.uintp(start) + j]
            target[place] = target[place] + value if adds else value

    return move


copy, add = _mover(adds=False), _mover(adds=True)


@register_jitable
def padded(count: int) -> int:
    """Rounded up to whole vectors."""
    return (count + LANES - 1) // LANES * LANES


@register_jitable
def stride(columns: int) -> int:
    """An odd number of cache lines a row, so that a column's values do not all compete for one cache set."""
    lines = (columns + 15) // 16
    return (lines | 1) * 16
