"""The forward and the backward pass of one layer, as routines to call.

    forward(x, mask, states, kernel, recurrent, vectors) -> outputs, final states, tape
    backward(the same six, tape, gradient of outputs, gradient of final states) -> the gradients of x, states,
        kernel, recurrent and vectors, and that of each step's new states, (batch, steps, states * units)

x is (batch, steps, features), and the mask (batch, steps) or empty. States are (batch, states, units). The two kernels
are as Keras has them, and the vectors lie side by side in one row. Outputs are in the order of processing, as in Keras.
"""

from typing import NamedTuple

import numpy as np

from seqkit.kernels import passes
from seqkit.kernels.calls import Routine, Switch
from seqkit.kernels.cells import KERNELS
from seqkit.kernels.compiling import Work, compiled_address
from seqkit.kernels.crew import THREADS, board_address
from seqkit.kernels.loops import loops_for
from seqkit.kernels.memory import padded
from seqkit.kernels.shares import run_share

Array = np.ndarray


class Spec(NamedTuple):
    """What a layer does, apart from its weights."""

    kernel: str
    sequences: bool = False  # whether every step's output is wanted
    backwards: bool = False
    carry: bool = False  # whether a masked step repeats the output before it, instead of being zero


def forward(spec: Spec, taped: bool) -> Routine:
    """The tape, which a backward pass needs, is empty unless it is `taped`."""
    loop, _ = loops_for(spec.kernel)
    return _routine(passes.forward, loop, spec, outputs=3, taped=taped)._replace(tape=passes.TAPE_OUTPUT)


def backward(spec: Spec, want_x: Switch, want_steps: bool) -> Routine:
    _, loop = loops_for(spec.kernel)
    return _routine(passes.backward, loop, spec, outputs=6, want_x=want_x.address, want_steps=want_steps)


def _routine(set_up: Work, loop: Work, spec: Spec, outputs: int, **wanted: int) -> Routine:
    cell = KERNELS[spec.kernel]
    loop_address = compiled_address(loop, cell.name, allocates=False)  # first, as `ahead` may be compiling the rest
    settings = passes.Settings(
        board=board_address(),
        threads=THREADS,
        work=compiled_address(run_share),
        loop=loop_address,
        blocks=len(cell.kept),
        states=cell.states,
        sequences=spec.sequences,
        backwards=spec.backwards,
        carry=spec.carry,
        **wanted,
    )
    lists = settings, cell.from_input, cell.from_state, range(cell.vectors)
    return Routine(compiled_address(set_up), tuple(np.array(own, np.intp) for own in lists), outputs)


def gates_and_memory(kernel: str, *given: Array) -> dict[str, Array]:
    """For a batch of one, each gate and the cell's memory after every real step: (steps, units)."""
    cell = KERNELS[kernel]
    _, final, tape = forward(Spec(kernel), taped=True)(*given)
    count, units = len(cell.kept) + cell.states, final.shape[-1]
    blocks = tape[:, : count * padded(units)].reshape(-1, count, padded(units))[..., :units]
    gates = {name: blocks[:, i] for i, name in enumerate(cell.kept) if name.endswith("gate")}
    return gates | {"memory": np.concatenate([blocks[1:, -1], final[:, -1]])}
