"""Names for the types that Numba's intrinsics deal in.

An intrinsic takes the Numba types of its arguments. It returns a signature, and a function that emits LLVM code.
"""

from collections.abc import Callable, Sequence

from llvmlite import ir
from numba.core.base import BaseContext
from numba.core.types import Type
from numba.core.typing import Context, Signature

__all__ = ["BaseContext", "Context", "Intrinsic", "Signature", "Type", "Values"]

type Values = Sequence[ir.Value]
type Intrinsic = tuple[Signature, Callable[[BaseContext, ir.IRBuilder, Signature, Values], ir.Value | None]]
