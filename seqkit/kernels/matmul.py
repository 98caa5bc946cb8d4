"""The one matrix product: small tiles of the result, each held in registers while it is summed.

A step's products are too small for BLAS, which spends its time copying the operands.
"""

from itertools import product
from typing import NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, register_jitable

from seqkit.kernels.codegen import BaseContext, Context, Intrinsic, Signature, Type, Values
from seqkit.kernels.vectors import ARCHITECTURE, FLOATS, FUSE, LANES, address, broadcast

# A tile, the vectors of one row of b and one value of a must fit in the registers: 32, or 16 before AVX-512.
ROWS, VECTORS = (6, 4) if LANES == 16 or ARCHITECTURE != "x86_64" else (6, 2)
PANEL = VECTORS * LANES  # columns
ALL = 2**62  # as `keep`: add to all of c
Corner = tuple[np.ndarray, int, int]  # a matrix that starts at [row, column] of an array


class Layout(NamedTuple):
    a_is_transposed: bool  # stored as (k, m)
    b_is_packed: bool  # by `weights.packed`, so that a tile reads it in one sweep


TIMES_WEIGHTS = Layout(a_is_transposed=False, b_is_packed=True)
OVER_ROWS = Layout(a_is_transposed=True, b_is_packed=False)  # a sum over the rows of both, as for a weight's gradient


@intrinsic
def _tile(_: Context, shape: Type, pointers: Type, strides: Type, depth: Type, keep: Type) -> Intrinsic:
    """Emits one unrolled loop for every tile shape up to ROWS by VECTORS, and picks among them at run time."""

    def generate(context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Values) -> None:
        rows, vectors = cgutils.unpack_tuple(builder, values[0])
        c, a, b = cgutils.unpack_tuple(builder, values[1])
        c_row, a_row, a_step, b_row = cgutils.unpack_tuple(builder, values[2])
        depth, keep = values[3:]
        number = depth.type

        def vector_at(start: ir.Value, row: ir.Value, stride: ir.Value, j: int) -> ir.Value:
            offset = builder.add(builder.mul(row, stride), number(j * LANES))
            return builder.bitcast(builder.gep(start, [offset]), FLOATS.as_pointer())

        def emit(height: int, width: int) -> None:
            sums = {at: cgutils.alloca_once_value(builder, FLOATS(None)) for at in product(range(height), range(width))}
            with cgutils.for_range(builder, depth) as loop:
                right = [builder.load(vector_at(b, loop.index, b_row, j), align=4) for j in range(width)]
                column = builder.gep(a, [builder.mul(loop.index, a_step)])
                for i in range(height):
                    left = broadcast(builder, builder.load(builder.gep(column, [builder.mul(number(i), a_row)])))
                    for j in range(width):
                        term = builder.fmul(left, right[j], flags=FUSE)
                        builder.store(builder.fadd(builder.load(sums[i, j]), term, flags=FUSE), sums[i, j])
            for (i, j), total in sums.items():
                target = vector_at(c, number(i), c_row, j)
                kept = builder.icmp_signed("<", number(j * LANES), keep)
                old = builder.select(kept, builder.load(target, align=4), FLOATS(None))
                builder.store(builder.fadd(old, builder.load(total)), target, align=4)

        done = builder.append_basic_block()
        choice = builder.switch(builder.add(builder.mul(rows, number(VECTORS)), vectors), done)
        for height, width in product(range(1, ROWS + 1), range(1, VECTORS + 1)):
            block = builder.append_basic_block()
            choice.add_case(number(height * VECTORS + width), block)
            builder.position_at_end(block)
            emit(height, width)
            builder.branch(done)
        builder.position_at_end(done)

    return types.void(shape, pointers, strides, types.intp, types.intp), generate


@register_jitable
def matmul(c: Corner, a: Corner, b: Corner, sizes: tuple[int, int, int], keep: int, layout: Layout) -> None:
    """c = a @ b for c (m, n), a (m, k) and b (k, n), adding to c's first `keep` columns instead of replacing them.

    `n` is a multiple of LANES.
    """
    m, n, k = sizes
    transposed = layout.a_is_transposed
    down, along = (1, a[0].shape[1]) if transposed else (a[0].shape[1], 1)
    strides = c[0].shape[1], down, along, b[0].shape[1]
    # The far corners, which matter only to NUMBA_BOUNDSCHECK.
    address(c[0], c[1] + m - 1, c[2] + n - 1)
    address(a[0], a[1] + (k if transposed else m) - 1, a[2] + (m if transposed else k) - 1)
    for j in range(0, n, PANEL):
        vectors = min(VECTORS, (n - j) // LANES)
        top, left_edge = (j // PANEL * k, 0) if layout.b_is_packed else (b[1], b[2] + j)
        address(b[0], top + k - 1, left_edge + vectors * LANES - 1)
        i = 0
        while i < m:
            left = m - i
            rows = min(left, ROWS)
            if ROWS < left < 2 * ROWS:  # two even tiles, and no sliver at the end
                rows = (left + 1) // 2
            start = address(a[0], a[1], a[2] + i) if transposed else address(a[0], a[1] + i, a[2])
            pointers = address(c[0], c[1] + i, c[2] + j), start, address(b[0], top, left_edge)
            _tile((rows, vectors), pointers, strides, k, keep - j)
            i += rows
