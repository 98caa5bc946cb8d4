"""What the time loops are given, and which of them takes which sequence."""

from typing import NamedTuple

import numba
import numpy as np
from numba.extending import register_jitable

Array = np.ndarray
WORK_PER_SHARE = 1_000_000  # multiplications below which another thread is not worth its while
BURST = 128  # tape rows whose weight gradients are taken together, while they are still in cache


class Loop(NamedTuple):
    """A cell's time loop."""

    address: int
    blocks: int
    states: int


class Schedule(NamedTuple):
    shares: int  # share s takes the sequences order[s::shares]
    is_done: Array  # for each share. One that runs out of memory has no other way to say so.
    order: Array  # longest first, so that those still running are always a share's first few
    lengths: Array
    starts: Array  # where each share's rows begin on the tape
    mask: Array  # (batch, steps)
    backwards: bool
    carry: bool  # whether a masked step repeats the output before it, instead of being zero


class Job(NamedTuple):
    """One pass over one batch. In a backward pass, `y` and `ends` hold the gradients of those things.

    An array that is not wanted has no rows.
    """

    schedule: Schedule
    loop: Loop
    x: Array  # (batch * steps, features)
    y: Array  # (batch * steps, units), in the order of processing
    ends: Array  # (batch * states, units): where the loop starts from, and afterwards where it ended
    tape: Array  # a row for each real step: the cell's blocks, and the states before it
    input_weights: Array  # packed for `matmul`, and transposed for a backward pass
    state_weights: Array
    vectors: Array  # (1, count * width)
    d_x: Array
    d_steps: Array  # (batch * steps, states * units): the gradient of each step's new states
    d_weights: Array  # each share's, one above the other: those on the state above those on the input
    d_vectors: Array  # a row for each share


class Share(NamedTuple):
    """One thread's part of a job, with the arrays that it works in. In a backward pass those hold gradients."""

    job: Job
    rows: Array  # its sequences
    places: Array  # how far each of them has got
    state: Array  # (rows, states * width)
    z: Array  # (rows, blocks * width). In a backward pass this and the next two have BURST more rows.
    inputs: Array
    sources: Array  # the row of x that each row of `inputs` is from
    d_weights: Array
    d_vectors: Array


_MATRIX, _LIST, _FLAG = numba.float32[:, ::1], numba.intp[::1], numba.boolean
_LOOP = numba.types.NamedUniTuple(numba.intp, len(Loop._fields), Loop)
_SCHEDULE = numba.types.NamedTuple([numba.intp, _LIST, _LIST, _LIST, _LIST, _FLAG[:, ::1], _FLAG, _FLAG], Schedule)
JOB = numba.types.NamedTuple([_SCHEDULE, _LOOP] + [_MATRIX] * 11, Job)
SHARE = numba.types.NamedTuple([JOB, _LIST, _LIST, _MATRIX, _MATRIX, _MATRIX, _LIST, _MATRIX, _MATRIX], Share)


@register_jitable
def schedule(mask: Array, threads: int, work_a_step: int, backwards: bool, carry: bool) -> Schedule:
    batch, steps = mask.shape
    lengths, longer = np.zeros(batch, np.intp), np.zeros(steps + 2, np.intp)  # the latter for a counting sort
    real_steps = 0
    for row in range(batch):
        length = 0
        for t in range(np.uintp(steps)):
            length += mask[np.uintp(row), t]
        lengths[row] = length
        longer[steps - length + 1] += 1
        real_steps += length
    for t in range(steps):
        longer[t + 1] += longer[t]

    worthwhile = max(real_steps * work_a_step // WORK_PER_SHARE, 1)
    shares = min(threads, batch, max(batch // 4, 2), worthwhile)
    order, starts = np.zeros(batch, np.intp), np.zeros(shares + 1, np.intp)
    for row in range(batch):
        rank = longer[steps - lengths[row]]
        longer[steps - lengths[row]] += 1
        order[rank] = row
        starts[rank % shares + 1] += lengths[row]
    for share in range(shares):
        starts[share + 1] += starts[share]
    return Schedule(shares, np.zeros(shares, np.intp), order, lengths, starts, mask, backwards, carry)
