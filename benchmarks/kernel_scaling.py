"""Milliseconds for an LSTM's forward and backward kernels alone, by number of threads. Needs only Numba."""

import itertools
import math
import os
import subprocess
import sys
import timeit
from unittest import mock

import numpy as np

SHAPES = [(32, 60, 5, 64), (64, 200, 2, 64), (32, 1000, 2, 32), (64, 200, 128, 128), (256, 200, 128, 128)]


_BUFFERS = {}


def _reusing_outputs():
    """So that they are spared page faults, as a layer's are by its pool."""
    from seqkit.kernels.memory import aligned

    numbers = itertools.count()

    def reused(shape):
        number, size = next(numbers), math.prod(shape)
        if number not in _BUFFERS or _BUFFERS[number].size < size:
            _BUFFERS[number] = aligned([size])
        return _BUFFERS[number][:size].reshape(shape)

    return mock.patch("seqkit.kernels.calls.aligned", reused)


def kernels_alone(spec, x, mask, units, want_x=False, weights=None):
    """A function that runs one layer's forward and backward kernels. Made-up weights leave the gates open."""
    from seqkit.kernels.calls import ON, Switch
    from seqkit.kernels.cells import KERNELS
    from seqkit.kernels.recurrence import backward, forward

    cell, (batch, _, features) = KERNELS[spec.kernel], x.shape
    if weights is None:
        shapes = (features, len(cell.from_input) * units), (units, len(cell.from_state) * units)
        kernels = [np.random.default_rng(0).normal(0, 0.1, shape).astype("float32") for shape in shapes]
        weights = [*kernels, np.full((1, cell.vectors * units), 4, "float32")]
    given = x, mask, np.zeros((batch, cell.states, units), "float32"), *weights
    there, back = forward(spec, taped=True), backward(spec, ON if want_x else Switch(), want_steps=False)

    def step():
        with _reusing_outputs():
            outputs, final, tape = there(*given)
            back(*given, tape, outputs, final)

    return step


def milliseconds(batch, steps, features, units):
    from seqkit.kernels.recurrence import Spec

    x = np.random.default_rng(0).standard_normal((batch, steps, features), "float32")
    step = kernels_alone(Spec("lstm"), x, np.ones((batch, steps), bool), units)
    return 1e3 * np.median(timeit.repeat(step, number=1, repeat=21))


if __name__ == "__main__":
    if sys.argv[1:] == ["once"]:
        print(os.environ["NUMBA_NUM_THREADS"], *(f"{milliseconds(*shape):.2f}" for shape in SHAPES), sep="\t")
    else:
        print("threads", *SHAPES, sep="\t", flush=True)
        for threads in (n for n in (1, 2, 4, 8, 16) if n <= os.cpu_count()):
            subprocess.run(
                [sys.executable, __file__, "once"], env=os.environ | {"NUMBA_NUM_THREADS": str(threads)}, check=True
            )
