"""What compiled code needs to work beside other threads: atomic operations, and calls of C functions."""

import ctypes
import sys

from llvmlite import binding, ir
from numba import types
from numba.extending import intrinsic

from seqkit.kernels.calls import address_of
from seqkit.kernels.codegen import BaseContext, Context, Intrinsic, Signature, Type, Values


def external(library: ctypes.CDLL, name: str, signature: Signature) -> types.ExternalFunction:
    """A C function that compiled code calls by name, so that the code can be cached."""
    binding.add_symbol(name, address_of(library[name]))
    return types.ExternalFunction(name, signature)


if sys.platform == "win32":
    yield_cpu = external(ctypes.windll.kernel32, "SwitchToThread", types.int32())
else:
    yield_cpu = external(ctypes.CDLL(None), "sched_yield", types.int32())

# Python's own locks and allocator, which work without the GIL on every system.
acquire = external(ctypes.pythonapi, "PyThread_acquire_lock", types.int32(types.intp, types.int32))
release = external(ctypes.pythonapi, "PyThread_release_lock", types.void(types.intp))
malloc = external(ctypes.pythonapi, "PyMem_RawMalloc", types.intp(types.intp))
free = external(ctypes.pythonapi, "PyMem_RawFree", types.void(types.intp))
new_lock = ctypes.PYFUNCTYPE(ctypes.c_ssize_t)(("PyThread_allocate_lock", ctypes.pythonapi))
WAIT = 1  # as the second argument of `acquire`


@intrinsic
def compare_and_swap(_: Context, array: Type, place: Type, expected: Type, new: Type) -> Intrinsic:
    """Atomically replace a number if it is the expected one, and say whether it was."""

    def generate(context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Values) -> ir.Value:
        pointer = builder.gep(context.make_array(array)(context, builder, values[0]).data, [values[1]])
        return builder.extract_value(builder.cmpxchg(pointer, values[2], values[3], "seq_cst"), 1)

    return types.boolean(array, types.intp, types.intp, types.intp), generate


@intrinsic
def atomic_load(_: Context, array: Type, place: Type) -> Intrinsic:
    def generate(context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Values) -> ir.Value:
        pointer = builder.gep(context.make_array(array)(context, builder, values[0]).data, [values[1]])
        return builder.load_atomic(pointer, "seq_cst", 8)

    return types.intp(array, types.intp), generate
