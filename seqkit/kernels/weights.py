"""Between weights as Keras has them, with their gates side by side, and as the time loops want them."""

import numpy as np
from numba.extending import register_jitable

from seqkit.kernels.matmul import PANEL
from seqkit.kernels.memory import add, copy, padded, zeros

Array = np.ndarray


@register_jitable
def in_blocks(weight: Array, blocks: Array, units: int) -> Array:
    """With each gate padded to whole vectors, and moved to its block. The lowest of `blocks` comes first."""
    first = _lowest(blocks) if len(blocks) else 0
    laid_out = zeros(len(weight), len(blocks) * padded(units))
    for row in range(len(weight)):
        for gate in range(len(blocks)):
            copy(laid_out, row, (blocks[gate] - first) * padded(units), weight, row, gate * units, units)
    return laid_out


@register_jitable
def _lowest(blocks: Array) -> int:
    lowest = blocks[0]
    for block in blocks:
        lowest = min(lowest, block)
    return lowest


@register_jitable
def packed(matrix: Array, transposed: bool) -> Array:
    """It or its transpose, cut into panels of PANEL columns that are put one above the other."""
    depth, columns = matrix.shape[::-1] if transposed else matrix.shape
    panels = zeros((columns + PANEL - 1) // PANEL * depth, PANEL)
    for start in range(0, columns, PANEL):
        top, count = start // PANEL * depth, min(PANEL, columns - start)
        for row in range(depth):
            if not transposed:
                copy(panels, top + row, 0, matrix, row, start, count)
                continue
            for j in range(np.uintp(count)):
                panels[np.uintp(top + row), j] = matrix[np.uintp(start) + j, np.uintp(row)]
    return panels


@register_jitable
def sum_shares(total: Array, by_share: Array, shares: int, top: int, blocks: Array, units: int) -> None:
    """Fill in the gradient of a Keras weight, from the blocks in each share's rows from `top` on."""
    total.fill(0)
    for share in range(shares):
        for row in range(len(total)):
            source = share * (len(by_share) // shares) + top + row
            for gate in range(len(blocks)):
                add(total, row, gate * units, by_share, source, blocks[gate] * padded(units), units)
