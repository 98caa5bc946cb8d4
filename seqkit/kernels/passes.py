"""The two routines that set a pass up for the time loops, and gather what those leave. They serve every cell."""

from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from seqkit.kernels.calls import (
    DONE,
    HEAD,
    MISMATCH,
    OUTCOME,
    call_at,
    flags,
    floats,
    is_on,
    new_output,
    numbers,
    shape_of,
)
from seqkit.kernels.crew import share_out
from seqkit.kernels.jobs import Job, Loop, Schedule, schedule
from seqkit.kernels.memory import copy, empty, padded, stride
from seqkit.kernels.weights import in_blocks, packed, sum_shares

Array = np.ndarray
# The arrays of a call. A forward pass is given those up to VECTORS.
SETTINGS, FROM_INPUT, FROM_STATE, VECTOR_BLOCKS, X, MASK, STATES, KERNEL, RECURRENT, VECTORS, TAPE, D_Y, D_FINAL = (
    range(13)
)
Y_OUTPUT, FINAL_OUTPUT, TAPE_OUTPUT = range(3)  # what a forward pass makes
D_X, D_STATES, D_KERNEL, D_RECURRENT, D_VECTORS, D_STEPS = range(6)  # and a backward pass


class Settings(NamedTuple):
    board: int  # the address of the crew's
    threads: int
    work: int  # the address of `run_share`
    loop: int  # that of the cell's time loop
    blocks: int
    states: int
    sequences: int  # this and the next four are yes or no
    backwards: int
    carry: int
    taped: int = 0
    want_steps: int = 0
    want_x: int = 0  # the address of a switch


@register_jitable
def _settings(call: Array) -> Settings:
    s = numbers(call, SETTINGS)
    return Settings(s[0], s[1], s[2], s[3], s[4], s[5], s[6], s[7], s[8], s[9], s[10], s[11])


@register_jitable
def _loop(settings: Settings) -> Loop:
    return Loop(settings.loop, settings.blocks, settings.states)


@register_jitable
def _shapes_match(call: Array, states: int) -> bool:
    (batch, steps, features), (units, _, _) = shape_of(call, X), shape_of(call, RECURRENT)
    return (
        (shape_of(call, MASK) == (batch, steps, 0) or shape_of(call, MASK) == (0, 0, 0))
        and shape_of(call, STATES) == (batch, states, units)
        and shape_of(call, KERNEL) == (features, len(numbers(call, FROM_INPUT)) * units, 0)
        and shape_of(call, RECURRENT) == (units, len(numbers(call, FROM_STATE)) * units, 0)
        and shape_of(call, VECTORS) == (1, len(numbers(call, VECTOR_BLOCKS)) * units, 0)
    )


@register_jitable
def _schedule(call: Array, settings: Settings) -> Schedule:
    batch, steps, _ = shape_of(call, X)
    mask = flags(call, MASK)
    if not mask.size:
        mask = np.ones((batch, steps), np.bool_)
    work_a_step = floats(call, KERNEL).size + floats(call, RECURRENT).size
    return schedule(mask, settings.threads, work_a_step, settings.backwards > 0, settings.carry > 0)


@register_jitable
def _tape_width(settings: Settings, units: int) -> int:
    return stride((settings.blocks + settings.states) * padded(units))


@register_jitable
def _weight(call: Array, position: int, blocks_position: int) -> Array:
    return in_blocks(floats(call, position), numbers(call, blocks_position), len(floats(call, RECURRENT)))


@register_jitable
def _output_by_step(call: Array, number: int, width: int, wanted: int, plan: Schedule, may_stop: bool) -> Array:
    """(batch, steps, width), with zeros where the loops may skip a step. It has no steps if it is not wanted."""
    batch, steps = plan.mask.shape
    output = new_output(call, number, 3, (batch, steps if wanted else 0, width))
    if may_stop or plan.starts[-1] < batch * steps:
        output.fill(0)
    return output


@register_jitable
def _output_copied(call: Array, number: int, position: int) -> Array:
    output, source = new_output(call, number, 3, shape_of(call, position)), floats(call, position)
    for row in range(len(source)):
        copy(output, row, 0, source, row, 0, source.shape[1])
    return output


@register_jitable
def _run(settings: Settings, job: Job) -> bool:
    """Whether every share was done. If not, the call's outcome stays OUT_OF_MEMORY."""
    share_out(settings.board, settings.work, job, job.schedule.shares)
    return np.count_nonzero(job.schedule.is_done) == job.schedule.shares


def forward(address: int, _: int) -> None:
    """Makes every step's output, the final states and the tape."""
    call = call_at(address)
    settings = _settings(call)
    if not _shapes_match(call, settings.states):
        call[HEAD, OUTCOME] = MISMATCH
        return
    plan, units, none = _schedule(call, settings), len(floats(call, RECURRENT)), empty(0, 0)
    y = _output_by_step(call, Y_OUTPUT, units, settings.sequences, plan, False)
    ends = _output_copied(call, FINAL_OUTPUT, STATES)
    tape_rows = plan.starts[-1] if settings.taped else 0
    tape = new_output(call, TAPE_OUTPUT, 2, (tape_rows, _tape_width(settings, units), 0))

    of_input = packed(_weight(call, KERNEL, FROM_INPUT), False)
    of_state = packed(_weight(call, RECURRENT, FROM_STATE), False)
    job = Job(
        schedule=plan,
        loop=_loop(settings),
        x=floats(call, X),
        y=y,
        ends=ends,
        tape=tape,
        input_weights=of_input,
        state_weights=of_state,
        vectors=_weight(call, VECTORS, VECTOR_BLOCKS),
        d_x=none,
        d_steps=none,
        d_weights=none,
        d_vectors=none,
    )
    if _run(settings, job):
        call[HEAD, OUTCOME] = DONE


def backward(address: int, _: int) -> None:
    """Makes the gradients of x, the states, the two kernels, the vectors, and each step's new states."""
    call = call_at(address)
    settings = _settings(call)
    if not _shapes_match(call, settings.states):
        call[HEAD, OUTCOME] = MISMATCH
        return
    plan, (batch, steps, features), units = _schedule(call, settings), shape_of(call, X), len(floats(call, RECURRENT))
    if (
        shape_of(call, TAPE) != (plan.starts[-1], _tape_width(settings, units), 0)
        or shape_of(call, D_Y) != (batch, steps if settings.sequences else 0, units)
        or shape_of(call, D_FINAL) != shape_of(call, STATES)
    ):
        call[HEAD, OUTCOME] = MISMATCH
        return
    may_stop = not settings.sequences  # where the gradient has vanished
    d_x = _output_by_step(call, D_X, features, int(is_on(settings.want_x)), plan, may_stop)
    d_ends = _output_copied(call, D_STATES, D_FINAL)
    d_kernel = new_output(call, D_KERNEL, 2, shape_of(call, KERNEL))
    d_recurrent = new_output(call, D_RECURRENT, 2, shape_of(call, RECURRENT))
    d_vectors = new_output(call, D_VECTORS, 2, shape_of(call, VECTORS))
    d_steps = _output_by_step(call, D_STEPS, settings.states * units, settings.want_steps, plan, may_stop)

    vectors = _weight(call, VECTORS, VECTOR_BLOCKS)
    weight_sums = empty(plan.shares * (units + features), stride(settings.blocks * padded(units)))
    vector_sums = empty(plan.shares, vectors.size)
    job = Job(
        schedule=plan,
        loop=_loop(settings),
        x=floats(call, X),
        y=floats(call, D_Y),
        ends=d_ends,
        tape=floats(call, TAPE),
        input_weights=packed(_weight(call, KERNEL, FROM_INPUT), True) if len(d_x) else empty(0, 0),
        state_weights=packed(_weight(call, RECURRENT, FROM_STATE), True),
        vectors=vectors,
        d_x=d_x,
        d_steps=d_steps,
        d_weights=weight_sums,
        d_vectors=vector_sums,
    )
    if not _run(settings, job):
        return

    sum_shares(d_recurrent, weight_sums, plan.shares, 0, numbers(call, FROM_STATE), units)
    sum_shares(d_kernel, weight_sums, plan.shares, units, numbers(call, FROM_INPUT), units)
    sum_shares(d_vectors, vector_sums, plan.shares, 0, numbers(call, VECTOR_BLOCKS), units)
    call[HEAD, OUTCOME] = DONE
