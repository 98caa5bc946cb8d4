"""What the benchmark scripts share."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

ROOT = Path(__file__).parents[1]
MODELS, SP500 = ROOT / "models", ROOT / "datasets" / "sp500.csv"
SEQKIT = [sys.executable, "-m", "seqkit"]
LAUNCHER = """
import resource, subprocess, sys
code = subprocess.call(sys.argv[1:])
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)
sys.exit(code)
"""
# The environment that holds Numba, TensorFlow, XLA, PyTorch and NumPy's BLAS to AVX2.
AVX2 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "OPENBLAS_CORETYPE": "Haswell",
}


def drawn_shapes(seed, count):
    """Batch size, steps, inputs and units, each evenly spread in its logarithm."""
    lowest, highest = np.log([8, 20, 1, 16]), np.log([128, 500, 128, 192])
    shapes = np.exp(np.random.default_rng(seed).uniform(lowest, highest, (count, 4)))
    return [tuple(shape) for shape in shapes.round().astype(int).tolist()]


def seconds(action, *arguments, **options):
    began = time.perf_counter()
    action(*arguments, **options)
    return time.perf_counter() - began


def measure(*command, env=None):
    """A command's seconds and peak megabytes (on Linux). A small launcher keeps our own memory out of that."""
    with tempfile.TemporaryFile() as output:
        began = time.perf_counter()
        done = subprocess.run(
            [sys.executable, "-c", LAUNCHER, *map(str, command)],
            stdout=output,
            stderr=subprocess.PIPE,
            text=True,
            env=env,
        )
    if done.returncode:
        sys.exit(done.stderr)
    return {"seconds": round(time.perf_counter() - began, 2), "MB": int(done.stderr.split()[-1]) // 1024}


def show(rows, digits=4):
    print(pd.DataFrame(rows).round(digits).to_string(index=False), end="\n\n", flush=True)


def run_parts(*parts):
    """Run the part named on the command line, with the arguments that follow it."""
    by_name = {part.__name__: part for part in parts}
    if len(sys.argv) < 2 or sys.argv[1] not in by_name:
        sys.exit("\n".join(f"{name}: {part.__doc__}" for name, part in by_name.items() if part.__doc__))
    by_name[sys.argv[1]](*sys.argv[2:])
