"""Lends buffers for tapes, as a fresh one costs a page fault every 4 KB.

It never holds more buffers than were once in use together. A pool is a table with a row for each buffer.
"""

import numba
import numpy as np
from numba.extending import register_jitable

from seqkit.kernels.calls import as_pointer
from seqkit.kernels.memory import LINE, never_freed, on_a_line
from seqkit.kernels.system import WAIT, acquire, free, malloc, new_lock, release

SHAPE = 65, 3
START, SIZE, IS_LENT = range(3)  # the columns; the first row has only a lock

_POOL = never_freed(*SHAPE)
_POOL[0, 0] = new_lock()
POOL = _POOL.ctypes.data


@register_jitable
def take(pool_address: int, size: int) -> int:
    """The address of at least `size` bytes, or 0 if there are none to be had."""
    pool = numba.carray(as_pointer(pool_address), SHAPE, np.intp)
    acquire(pool[0, 0], WAIT)
    smallest_fit = largest = address = 0
    for row in range(1, len(pool)):
        if pool[row, IS_LENT]:
            continue
        if pool[row, SIZE] >= size and (not smallest_fit or pool[row, SIZE] < pool[smallest_fit, SIZE]):
            smallest_fit = row
        if not largest or pool[row, SIZE] > pool[largest, SIZE]:
            largest = row
    row = smallest_fit or largest
    if row and not smallest_fit:
        free(pool[row, START])
        pool[row, START] = malloc(size + LINE)
        pool[row, SIZE] = size if pool[row, START] else 0
    if row and pool[row, START]:
        pool[row, IS_LENT] = True
        address = on_a_line(pool[row, START])
    release(pool[0, 0])
    return address


def give_back(address: int, _size: int, pool_address: int) -> None:
    pool = numba.carray(as_pointer(pool_address), SHAPE, np.intp)
    acquire(pool[0, 0], WAIT)
    for row in range(1, len(pool)):
        if on_a_line(pool[row, START]) == address:
            pool[row, IS_LENT] = False
    release(pool[0, 0])
