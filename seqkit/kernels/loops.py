"""The two time loops that serve every cell, each for one share of a `Job`. Padded steps cost nothing.

A sequence's `place` counts its steps, masked ones too, in the order of processing.
"""

from functools import cache

import numpy as np
from numba.extending import register_jitable

from seqkit.kernels.cells import KERNELS
from seqkit.kernels.compiling import Work
from seqkit.kernels.crew import job_at
from seqkit.kernels.jobs import BURST, SHARE
from seqkit.kernels.matmul import ALL, OVER_ROWS, TIMES_WEIGHTS, matmul
from seqkit.kernels.memory import LINE, add, copy, padded
from seqkit.kernels.vectors import LANES, add_to, load, prefetch, store


@register_jitable
def _step_at(place: int, steps: int, backwards: bool) -> int:
    return steps - 1 - place if backwards else place


@register_jitable(forceinline=True)
def _fetch(inputs: np.ndarray, row: int, x: np.ndarray, source: int, backwards: bool) -> None:
    """Copy a row of x, and send for the one after it. A processor follows only a few sequences by itself."""
    copy(inputs, row, 0, x, source, 0, x.shape[1])
    for j in range(0, x.shape[1], LINE // 4):
        prefetch(x, source - 1 if backwards else source + 1, j, 0, (0,))


@register_jitable
def _is_zero(matrix: np.ndarray) -> bool:
    for value in matrix.flat:  # noqa: SIM110  # Numba has no generator expressions
        if value != 0:
            return False
    return True


@cache
def loops_for(name: str) -> tuple[Work, Work]:
    """The forward and backward loops of one cell, still to be compiled."""
    cell = KERNELS[name]
    gates, step, derivative = cell.gates, cell.step, cell.derivative
    blocks, states = len(cell.kept), cell.states
    each_block, each_state, each_vector = (0,) * blocks, (0,) * states, (0,) * cell.vectors
    input_blocks, first_state_block = len(cell.from_input), min(cell.from_state, default=blocks)
    has_recurrent_matrix, each_on_tape = bool(cell.from_state), each_block + each_state

    def forward(address: int, share: int) -> None:
        job, rows, places, state, z, inputs, _, _, _ = job_at(address, SHARE)
        plan = job.schedule
        lengths, starts, mask, backwards, carry = plan.lengths, plan.starts, plan.mask, plan.backwards, plan.carry
        x, y, tape, vectors = job.x, job.y, job.tape, job.vectors
        of_input, of_state = (job.input_weights, 0, 0), (job.state_weights, 0, 0)
        steps, features, units, width = mask.shape[1], x.shape[1], job.ends.shape[1], padded(job.ends.shape[1])
        # The columns of z: blocks up to `fed` take the input, and those from `skip` to `before` the state.
        skip, fed, before = first_state_block * width, input_blocks * width, blocks * width
        running, base = len(rows), starts[share]

        for t in range(lengths[rows[0]]):
            while lengths[rows[running - 1]] <= t:
                running -= 1
            # Find each sequence's next real step, and its input.
            for r in range(running):
                while not mask[rows[r], _step_at(places[r], steps, backwards)]:
                    places[r] += 1
                _fetch(inputs, r, x, rows[r] * steps + _step_at(places[r], steps, backwards), backwards)
            # z = x @ kernel + h @ recurrent_kernel
            matmul((z, 0, 0), (inputs, 0, 0), of_input, (running, fed, features), 0, TIMES_WEIGHTS)
            if has_recurrent_matrix:
                sizes = running, before - skip, units
                matmul((z, 0, skip), (state, 0, 0), of_state, sizes, fed - skip, TIMES_WEIGHTS)
            # The cell's own step, a vector of units at a time.
            for r in range(running):
                for j in range(0, width, LANES):
                    old, v = load(state, r, j, width, each_state), load(vectors, 0, j, width, each_vector)
                    store(z, r, j, width, gates(load(z, r, j, width, each_block), old, v))
            for r in range(running):
                for j in range(0, width, LANES):
                    old = load(state, r, j, width, each_state)
                    kept, new = step(load(z, r, j, width, each_block), old, load(vectors, 0, j, width, each_vector))
                    store(state, r, j, width, new)
                    if len(tape):
                        store(tape, base + r, j, width, kept + old)
                        prefetch(tape, base + running + r, j, width, each_on_tape)
            # Its output, which any masked steps that follow may repeat.
            for r in range(running):
                is_shown = len(y) > 0
                while is_shown:
                    copy(y, rows[r] * steps + places[r], 0, state, r, 0, units)
                    following = places[r] + 1
                    is_shown = carry and following < steps and not mask[rows[r], _step_at(following, steps, backwards)]
                    if is_shown:
                        places[r] = following
                places[r] += 1
            base += running

    def backward(address: int, share: int) -> None:
        job, rows, places, d_state, d_z, inputs, sources, d_weights, d_vectors = job_at(address, SHARE)
        plan = job.schedule
        lengths, starts, mask, backwards, carry = plan.lengths, plan.starts, plan.mask, plan.backwards, plan.carry
        x, d_y, tape, vectors, d_x, d_steps = job.x, job.y, job.tape, job.vectors, job.d_x, job.d_steps
        to_input, to_state = (job.input_weights, 0, 0), (job.state_weights, 0, 0)
        steps, features, units, width = mask.shape[1], x.shape[1], job.ends.shape[1], padded(job.ends.shape[1])
        skip, fed, before = first_state_block * width, input_blocks * width, blocks * width
        room = len(d_z)  # a burst fills d_z, inputs and sources from the last row up, as it goes up the tape
        running, base, at = 0, starts[share + 1], room
        places.fill(steps)

        for t in range(lengths[rows[0]] - 1, -1, -1):
            while running < len(rows) and lengths[rows[running]] > t:
                running += 1
            base, at = base - running, at - running
            # Go back to each sequence's previous real step, adding the gradient of the outputs that showed it.
            for r in range(running):
                is_real = False
                while not is_real:
                    places[r] -= 1
                    is_real = mask[rows[r], _step_at(places[r], steps, backwards)]
                    if len(d_y) and (is_real or carry):
                        add(d_state, r, 0, d_y, rows[r] * steps + places[r], 0, units)
                sources[at + r] = rows[r] * steps + _step_at(places[r], steps, backwards)
                _fetch(inputs, at + r, x, sources[at + r], not backwards)
                for s in range(states if len(d_steps) else 0):
                    copy(d_steps, sources[at + r], s * units, d_state, r, s * width, units)
            # The cell's own derivative, and the path through the recurrent matrix.
            for r in range(running):
                for j in range(0, width, LANES):
                    kept, d_new = load(tape, base + r, j, width, each_block), load(d_state, r, j, width, each_state)
                    old = load(tape, base + r, before + j, width, each_state)
                    prefetch(tape, base - running + r, j, width, each_on_tape)
                    d_blocks, d_old, d_v = derivative(kept, old, d_new, load(vectors, 0, j, width, each_vector))
                    store(d_z, at + r, j, width, d_blocks)
                    store(d_state, r, j, width, d_old)
                    add_to(d_vectors, 0, j, width, d_v)
            of_state, of_input = (d_z, at, skip), (d_z, at, 0)  # the gradients of the two products
            if has_recurrent_matrix:
                matmul((d_state, 0, 0), of_state, to_state, (running, width, before - skip), ALL, TIMES_WEIGHTS)
            pending = room - at
            if pending < BURST and t > 0:
                continue
            # The gradients of the weights and the inputs, for the whole burst at once.
            if has_recurrent_matrix:
                sizes = units, before - skip, pending
                matmul((d_weights, 0, skip), (tape, base, before), of_state, sizes, ALL, OVER_ROWS)
            matmul((d_weights, units, 0), (inputs, at, 0), of_input, (features, fed, pending), ALL, OVER_ROWS)
            if len(d_x):
                matmul((inputs, at, 0), of_input, to_input, (pending, padded(features), fed), 0, TIMES_WEIGHTS)
                for row in range(at, room):
                    copy(d_x, sources[row], 0, inputs, row, 0, features)
            at = room
            # Once the gradient has vanished to exactly zero, and no more can come in, the earlier steps add nothing.
            if not len(d_y) and _is_zero(d_state):
                break

    return forward, backward
