"""Functions that are compiled where Numba is installed, and plain Python in an install for serving."""

from collections.abc import Callable
from importlib.util import find_spec

HAS_NUMBA = find_spec("numba") is not None


def compiled_if_possible[Function: Callable[..., object]](function: Function) -> Function:
    if not HAS_NUMBA:
        return function
    from seqkit.kernels.compiling import compiled

    return compiled(function)


def inner_loop[Function: Callable[..., object]](without_numba: Callable[..., object]) -> Callable[[Function], Function]:
    """For a loop that a compiled function calls. In Python it would be too slow, so NumPy stands in."""

    def choose(loop: Function) -> Function:
        if not HAS_NUMBA:
            return without_numba  # type: ignore[return-value]
        from numba.extending import register_jitable

        return register_jitable(loop)

    return choose
