"""Compile to Numba's disk cache."""

import hashlib
import logging
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numba
from llvmlite.binding import get_host_cpu_name
from numba.core import event
from numba.core.ccallback import CFunc
from numba.core.compiler_lock import global_compiler_lock

from seqkit.kernels.vectors import LANES

type Work = Callable[..., None]  # of whole numbers
# Numba watches only the file that a function is in. Its cache name must change with all that it includes.
_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_TOOLS = sys.version, numba.__version__, numba.config.BOUNDSCHECK, get_host_cpu_name(), LANES
_VERSION = hashlib.sha256(_SOURCES + repr(_TOOLS).encode()).hexdigest()[:10]


class _Notice(event.Listener):
    """Says once why the first use is slow. It hears all that Numba compiles, the user's own code too."""

    is_given = False

    def on_start(self, happening: event.Event) -> None:
        is_ours = str(happening.data["dispatcher"].py_func.__module__).startswith("seqkit.")
        if is_ours and not self.is_given:
            self.is_given = True
            later = "Later runs reuse them." if _can_cache() else "Set NUMBA_CACHE_DIR to a folder to keep them in."
            logging.getLogger("seqkit").warning("Compiling seqkit's kernels, which takes some seconds. %s", later)

    def on_end(self, _: event.Event) -> None:
        pass


event.register("numba:compile", _Notice())


@cache
def cache_folder() -> Path | None:
    """The first that Numba can write to. Without one, each process compiles anew."""
    try:
        return Path(numba.njit(lambda: None, cache=True).stats.cache_path)
    except RuntimeError:
        return None


def _can_cache() -> bool:
    return cache_folder() is not None


def cache_lacks(function: Work, cell: str) -> bool:
    """Whether there is a cache, and `compiled_address` has yet to put this in it."""
    folder = cache_folder()
    return folder is not None and not any(folder.glob(f"*.{_cache_name(function, cell)}-*.nbc"))


def _cache_name(function: Callable[..., object], cell: str = "") -> str:
    return f"{function.__name__}_{cell}_{_VERSION}"


def compiled[Function: Callable[..., object]](function: Function) -> Function:
    """For calling from Python. It runs without the GIL, and may reorder its sums so as to vectorise them."""
    function.__qualname__ = _cache_name(function)
    return numba.njit(function, nogil=True, cache=_can_cache(), error_model="numpy", fastmath={"reassoc", "nsz"})


def compiled_address(function: Work, cell: str = "", allocates: bool = True) -> int:
    """For calling by address, with whole numbers such as the address of a job and the number of a share.

    A function that has a version for each cell needs the name of its `cell`.
    Code that `allocates` no arrays is spared counting references to them, which threads would contend for.
    """
    with global_compiler_lock:  # so that two threads get the same one
        return _compiled_for_c(function, cell, allocates).address or 0


@cache
def _compiled_for_c(function: Work, cell: str, allocates: bool) -> CFunc:
    function.__qualname__ = _cache_name(function, cell)
    signature = numba.void(*[numba.intp] * function.__code__.co_argcount)
    return numba.cfunc(signature, cache=_can_cache(), error_model="numpy", _nrt=allocates)(function)
