"""Keras and TensorFlow, imported without their start-up noise. Other modules take both from here."""

import os
import re
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

from threadpoolctl import threadpool_limits

from seqkit import machine
from seqkit.errors import InputError

__all__ = ["keras", "on_ctrl_c", "on_device", "quietly", "tf"]


@contextmanager
def quietly() -> Iterator[None]:
    """TensorFlow's C++ core writes to descriptor 2 before it reads its own log level."""
    sys.stderr.flush()
    original = os.dup(2)
    try:
        with open(os.devnull, "w") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(original, 2)
        os.close(original)


@contextmanager
def on_ctrl_c(action: Callable[[], None]) -> Iterator[None]:
    """Call this in place of being interrupted. Only the main thread ever is."""
    if threading.current_thread() is not threading.main_thread() or signal.getsignal(signal.SIGINT) is None:
        yield
        return
    previous = signal.signal(signal.SIGINT, lambda *_: action())
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)


@contextmanager
def _ctrl_c_put_off() -> Iterator[None]:
    """TensorFlow may abort the process if its import is interrupted."""
    pressed = threading.Event()
    with on_ctrl_c(pressed.set):
        yield
    if pressed.is_set():
        signal.raise_signal(signal.SIGINT)


def _limit_threads() -> None:
    """In a container, TensorFlow and BLAS would start a thread for each core of the host."""
    os.environ.setdefault("TF_NUM_INTRAOP_THREADS", str(machine.threads()))
    if not {"OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"} & os.environ.keys():
        os.environ["OMP_NUM_THREADS"] = str(machine.threads())
        threadpool_limits(machine.threads())  # for the libraries that are already loaded


os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("KERAS_BACKEND", "tensorflow")
if machine.cores() < (os.cpu_count() or 1):
    _limit_threads()
with _ctrl_c_put_off(), quietly():
    import keras
    import tensorflow as tf

    tf.config.list_physical_devices()  # the search for GPUs is noisy too

if keras.backend.backend() != "tensorflow":
    raise InputError(f"seqkit needs Keras on TensorFlow, not {keras.backend.backend()}. Unset KERAS_BACKEND.")

# TensorFlow counts traces by source line, so it takes several short runs, each traced once, for a fault.
_TRACED_PER_RUN = re.compile(r"(Probe\._squares|traced_call\.|_make_function\.).* triggered tf.function retracing")
tf.get_logger().addFilter(lambda record: not _TRACED_PER_RUN.search(record.getMessage()))


@contextmanager
def on_device(device: str) -> Iterator[None]:
    """Enter the scope in which a run's model is built, trained, called, saved or loaded.

    Inside it Keras defaults to float32, which the kernels, the optimizer and the run format require.

    Args:
        device: "cpu" keeps all work on the CPU. "gpu" leaves placement to TensorFlow, which prefers a GPU.
    """
    if machine.has_inherited_tensorflow():
        raise InputError(
            "This process was forked after TensorFlow had started, so a Keras model would hang in it. Use the "
            "multiprocessing start method 'spawn' or 'forkserver', fork before the first use of a model, or predict "
            "from a directory that export_serving wrote."
        )
    if device != "cpu" and not tf.config.get_visible_devices("GPU"):
        raise InputError("--device gpu needs a GPU, and TensorFlow sees none. Leave the option out.")
    with _use_float32(), tf.device("/CPU:0") if device == "cpu" else nullcontext():
        yield


_FLOATX_LOCK = threading.Lock()
_saved_floatx: list[str] = []  # an entry for each open scope, in any thread; the first is the user's setting


@contextmanager
def _use_float32() -> Iterator[None]:
    """Override Keras' dtype policy, which is thread-local, and `floatx`, which the last scope to exit restores."""
    policy = keras.config.dtype_policy()
    keras.config.set_dtype_policy("float32")
    with _FLOATX_LOCK:
        _saved_floatx.append(keras.config.floatx())
        keras.config.set_floatx("float32")
    try:
        yield
    finally:
        keras.config.set_dtype_policy(policy)
        with _FLOATX_LOCK:
            keras.config.set_floatx(_saved_floatx.pop())
