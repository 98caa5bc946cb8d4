"""What a thread does with its share of a job, before and after the cell's time loop. It serves every cell."""

import numpy as np

from seqkit.kernels.calls import call_function
from seqkit.kernels.crew import job_at, keep_alive, on_stack
from seqkit.kernels.jobs import BURST, JOB, Share
from seqkit.kernels.memory import copy, empty, padded, stride, zeros
from seqkit.kernels.vectors import FLUSH_DENORMALS, swap_float_mode


def run_share(address: int, number: int) -> None:
    """Each thread makes the arrays that it works in, so that no other's cache holds them or their neighbours."""
    job = job_at(address, JOB)
    shares, order, states, units = job.schedule.shares, job.schedule.order, job.loop.states, job.ends.shape[1]
    count, width = (len(order) - number + shares - 1) // shares, padded(units)
    rows, places, state = np.zeros(count, np.intp), np.zeros(count, np.intp), zeros(count, stride(states * width))
    for r in range(count):
        rows[r] = order[number + r * shares]
        for s in range(states):
            copy(state, r, s * width, job.ends, rows[r] * states + s, 0, units)

    room = count + BURST if len(job.d_weights) else count
    z, inputs = empty(room, stride(job.loop.blocks * width)), empty(room, stride(job.x.shape[1]))
    height = len(job.d_weights) // shares
    d_weights, d_vectors = job.d_weights[number * height : (number + 1) * height], zeros(1, job.d_vectors.shape[1])
    d_weights.fill(0)
    share = Share(job, rows, places, state, z, inputs, np.zeros(room, np.intp), d_weights, d_vectors)

    mode = swap_float_mode(-1, FLUSH_DENORMALS)
    call_function(job.loop.address, on_stack(share), number)
    swap_float_mode(0, mode)

    for r in range(count):
        for s in range(states):
            copy(job.ends, rows[r] * states + s, 0, state, r, s * width, units)
    copy(job.d_vectors, number, 0, d_vectors, 0, 0, d_vectors.size)
    job.schedule.is_done[number] = True
    keep_alive(share)
