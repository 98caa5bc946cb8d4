"""Fill an empty cache from a second process, while this one loads TensorFlow and compiles its own cell.

Nothing waits for that process. Whatever it has not cached in time is compiled as usual.
"""

import atexit
import os
import subprocess
import sys
import threading
from contextlib import suppress
from functools import cache

from filelock import FileLock, Timeout

from seqkit.kernels import passes
from seqkit.kernels.calls import ON
from seqkit.kernels.compiling import cache_folder, cache_lacks, compiled_address
from seqkit.kernels.crew import THREADS
from seqkit.kernels.loops import loops_for
from seqkit.kernels.recurrence import Spec, backward, forward
from seqkit.kernels.shares import run_share

PLAIN = Spec("rnn_tanh")  # the cell that every run is set beside


@cache
def compile_ahead() -> None:
    _, last_to_compile = loops_for(PLAIN.kernel)
    is_bundled = getattr(sys, "frozen", False)  # so that `sys.executable` is an application, and not Python
    if THREADS == 1 or is_bundled or not cache_lacks(last_to_compile, PLAIN.kernel):
        return
    command = [sys.executable, "-P", "-m", __name__]
    env = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
    nowhere = subprocess.DEVNULL
    with suppress(OSError):
        process = subprocess.Popen(command, env=env, stdin=nowhere, stdout=nowhere, stderr=nowhere)
        threading.Thread(target=process.wait, daemon=True).start()
        atexit.register(process.kill)


def _compile() -> None:
    """In the order in which a run needs them: the parts that serve every cell, and then the plain RNN's loops."""
    for work in (passes.forward, run_share, passes.backward):
        compiled_address(work)
    forward(PLAIN, taped=True)
    backward(PLAIN, ON, want_steps=False)


if __name__ == "__main__":
    with suppress(Timeout), FileLock(f"{cache_folder()}/ahead.lock", blocking=False):  # one serves every run
        _compile()
