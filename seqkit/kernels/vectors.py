"""A Numba type for one SIMD register of floats, with arithmetic, loads and stores.

Code written with it is vectorised by construction. LLVM splits a vector that is too wide for the CPU, so
the width chosen here affects speed only.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from seqkit.kernels.codegen import BaseContext, Context, Intrinsic, Signature, Type, Values

FEATURES = config.CPU_FEATURES if config.CPU_FEATURES is not None else binding.get_host_cpu_features().flatten()
ARCHITECTURE = binding.get_process_triple().partition("-")[0].replace("arm64", "aarch64")
LANES = 16 if "+avx512f" in FEATURES else 8 if "+avx" in FEATURES else 4
FLOATS, INTEGERS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(ir.IntType(32), LANES)
FUSE = ("contract",)  # a product and a sum may become one instruction; NaN and the order of sums are kept


class VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__(f"Vector{LANES}")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: object, front_type: Type) -> None:
        super().__init__(manager, front_type, FLOATS)


VECTOR = VectorType()
type Vector = Any  # a value of that type, which exists only in compiled code


def broadcast(builder: ir.IRBuilder, number: ir.Value) -> ir.Value:
    first = builder.insert_element(FLOATS(ir.Undefined), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, FLOATS(ir.Undefined), INTEGERS(None))


def _lanewise(emit: Callable[..., ir.Value]) -> Callable[..., Vector]:
    """A function of two vectors or numbers, from one that emits its LLVM instructions."""

    @intrinsic
    def function(_: Context, left: Type, right: Type) -> Intrinsic:
        def generate(context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Values) -> ir.Value:
            vectors = [
                value if kind == VECTOR else broadcast(builder, context.cast(builder, value, kind, types.float32))
                for kind, value in zip(signature.args, values, strict=True)
            ]
            return emit(builder, *vectors)

        return VECTOR(left, right), generate

    return function


def _define(symbol: Callable[..., object], instruction: str) -> None:
    """Give vectors an arithmetic operator."""
    function = _lanewise(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=FUSE))

    @overload(symbol)
    def for_vectors(a, b):  # type: ignore[no-untyped-def]  # Numba wants the implementation's very signature
        return (lambda a, b: function(a, b)) if VECTOR in (a, b) else None


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")

# A NaN in the first argument of these two stays NaN.
at_most = _lanewise(lambda builder, x, top: builder.select(builder.fcmp_ordered(">", x, top), top, x))
at_least = _lanewise(lambda builder, x, low: builder.select(builder.fcmp_ordered("<", x, low), low, x))
where_positive = _lanewise(lambda b, x, value: b.select(b.fcmp_ordered(">", x, FLOATS(None)), value, FLOATS(None)))
shift_bits = _lanewise(lambda b, x, by: b.bitcast(b.shl(b.bitcast(x, INTEGERS), b.fptosi(by, INTEGERS)), FLOATS))


def _pointer(
    context: BaseContext, builder: ir.IRBuilder, kind: Type, array: ir.Value, at: Values, checked: int = 1
) -> ir.Value:
    """The address of `array[row, column]`. Under NUMBA_BOUNDSCHECK, `checked` values from there must be in it."""
    struct, (row, column) = context.make_array(kind)(context, builder, array), at
    if checked and context.enable_boundscheck:
        for end in (column, builder.add(column, column.type(checked - 1))):
            cgutils.get_item_pointer(context, builder, kind, struct, [row, end], boundscheck=True)
    return cgutils.get_item_pointer(context, builder, kind, struct, [row, column])


def _blocks(
    context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Values, checked: int = LANES
) -> list[ir.Value]:
    """Pointers to a vector in each of several blocks, for arguments (array, row, column, stride, a tuple)."""
    array, row, column, stride, _ = values
    columns = (builder.add(column, builder.mul(stride, stride.type(i))) for i in range(len(signature.args[-1])))
    pointers = (_pointer(context, builder, signature.args[0], array, (row, at), checked) for at in columns)
    return [builder.bitcast(pointer, FLOATS.as_pointer()) for pointer in pointers]


@intrinsic
def address(_: Context, array: Type, row: Type, column: Type) -> Intrinsic:
    def generate(context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Values) -> ir.Value:
        return _pointer(context, builder, array, values[0], values[1:])

    return types.CPointer(types.float32)(array, types.intp, types.intp), generate


@intrinsic
def load(_: Context, array: Type, row: Type, column: Type, stride: Type, like: types.UniTuple) -> Intrinsic:
    """A tuple as long as `like`, of the vectors at `column`, `column + stride` and so on."""

    def generate(context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Values) -> ir.Value:
        vectors = [builder.load(pointer, align=4) for pointer in _blocks(context, builder, signature, values)]
        return context.make_tuple(builder, signature.return_type, vectors)

    return types.UniTuple(VECTOR, len(like))(array, types.intp, types.intp, types.intp, like), generate


def _writer(adds: bool) -> Callable[..., None]:
    @intrinsic
    def write(_: Context, array: Type, row: Type, column: Type, stride: Type, vectors: Type) -> Intrinsic:
        def generate(context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Values) -> None:
            pointers = _blocks(context, builder, signature, values)
            for pointer, vector in zip(pointers, cgutils.unpack_tuple(builder, values[-1]), strict=True):
                total = builder.fadd(builder.load(pointer, align=4), vector, flags=FUSE) if adds else vector
                builder.store(total, pointer, align=4)

        return types.void(array, types.intp, types.intp, types.intp, vectors), generate

    return write


store, add_to = _writer(adds=False), _writer(adds=True)


@intrinsic
def prefetch(_: Context, array: Type, row: Type, column: Type, stride: Type, like: types.UniTuple) -> Intrinsic:
    """Start to bring into cache what `load` would read. The row need not exist."""

    def generate(context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Values) -> None:
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        to_read, locality, is_data = map(cgutils.int32_t, (0, 2, 1))
        for pointer in _blocks(context, builder, signature, values, checked=0):
            builder.call(function, [builder.bitcast(pointer, cgutils.voidptr_t), to_read, locality, is_data])

    return types.void(array, types.intp, types.intp, types.intp, like), generate


# Bits of the floating-point control register: flush-to-zero and denormals-are-zero in MXCSR, and FZ in FPCR.
FLUSH_BITS = {"x86_64": 0x8040, "aarch64": 1 << 24}
FLUSH_DENORMALS = FLUSH_BITS.get(ARCHITECTURE, 0)


def emit_float_mode_swap(builder: ir.IRBuilder, architecture: str, keep: ir.Value, turn_on: ir.Value) -> ir.Value:
    """Emit the instructions of `swap_float_mode`. On an unknown `architecture` they leave the mode unchanged."""

    def call(name: str, return_type: ir.Type, *arguments: ir.Value) -> ir.Value:
        function_type = ir.FunctionType(return_type, [argument.type for argument in arguments])
        return builder.call(cgutils.get_or_insert_function(builder.module, function_type, name), arguments)

    if architecture == "aarch64":  # FPCR has 64 bits, of which the upper 32 are reserved as zero
        previous = builder.trunc(call("llvm.aarch64.get.fpcr", ir.IntType(64)), keep.type)
        mode = builder.or_(builder.and_(previous, keep), turn_on)
        call("llvm.aarch64.set.fpcr", ir.VoidType(), builder.zext(mode, ir.IntType(64)))
        return previous
    if architecture == "x86_64":
        slot = cgutils.alloca_once(builder, keep.type)
        pointer = builder.bitcast(slot, cgutils.voidptr_t)
        call("llvm.x86.sse.stmxcsr", ir.VoidType(), pointer)
        previous = builder.load(slot)
        builder.store(builder.or_(builder.and_(previous, keep), turn_on), slot)
        call("llvm.x86.sse.ldmxcsr", ir.VoidType(), pointer)
        return previous
    return keep


@intrinsic
def swap_float_mode(_: Context, keep: Type, turn_on: Type) -> Intrinsic:
    """Set this thread's floating-point control register to `mode & keep | turn_on`, and return its previous value."""

    def generate(context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Values) -> ir.Value:
        return emit_float_mode_swap(builder, ARCHITECTURE, *values)

    return types.int32(types.int32, types.int32), generate
