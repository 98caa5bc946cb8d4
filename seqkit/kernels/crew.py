"""Helper threads that take shares of a job without the GIL, and stay awake for a moment between jobs.

A pass can take less time than waking a sleeping thread, so a thread pool would lose most of what it gains.
The caller takes shares too, so a job ends even if no helper turns up. Shares are fixed before they are
taken, so results do not depend on who takes which.
"""

import os
import threading
from functools import cache

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, register_jitable

from seqkit import machine
from seqkit.kernels.calls import Function, as_pointer, call_function
from seqkit.kernels.codegen import BaseContext, Context, Intrinsic, Signature, Type, Values
from seqkit.kernels.compiling import compiled_address
from seqkit.kernels.memory import never_freed
from seqkit.kernels.system import WAIT, acquire, atomic_load, compare_and_swap, new_lock, release, yield_cpu

THREADS = machine.threads()
PATIENCE = 4000  # looks for work before a helper goes to sleep: a millisecond or two
_STARTING = threading.Lock()
# The places on the board. Each helper has two more: whether it is asleep, and the lock that it sleeps on.
IN_USE, WORK, JOB, UNTAKEN, UNDONE, END, FIRST_HELPER = range(7)


@intrinsic
def on_stack(_: Context, value: Type) -> Intrinsic:
    """The address of a copy on the caller's stack."""

    def generate(context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Values) -> ir.Value:
        return builder.ptrtoint(cgutils.alloca_once_value(builder, values[0]), cgutils.intp_t)

    return types.intp(value), generate


@intrinsic
def keep_alive(_: Context, value: Type) -> Intrinsic:
    """Numba frees an array after its last use, and does not know of uses through an address."""
    return types.void(value), lambda *_: None


@intrinsic
def job_at(_: Context, address: Type, kind: types.TypeRef) -> Intrinsic:
    """What `on_stack` put there, such as the job that `share_out` posted. It was of the Numba type `kind`."""

    def generate(context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Values) -> ir.Value:
        job = builder.load(builder.inttoptr(values[0], context.get_value_type(kind.instance_type).as_pointer()))
        if context.enable_nrt:
            context.nrt.incref(builder, kind.instance_type, job)
        return job

    return kind.instance_type(types.intp, kind), generate


@register_jitable
def _count_down(board: np.ndarray, place: int) -> int:
    """Take one off a positive count. Returns what is left, or -1 if it was zero."""
    while True:
        count = atomic_load(board, place)
        if count == 0 or compare_and_swap(board, place, count, count - 1):
            return count - 1


@register_jitable
def _take_share(board: np.ndarray) -> bool:
    share = _count_down(board, UNTAKEN)
    if share >= 0:
        call_function(board[WORK], board[JOB], share)
        _count_down(board, UNDONE)
    return share >= 0


@register_jitable
def _board_at(address: int) -> np.ndarray:
    length = numba.carray(as_pointer(address), FIRST_HELPER, np.intp)[END]
    return numba.carray(as_pointer(address), length, np.intp)


@register_jitable
def share_out(board_address: int, work: int, job: object, shares: int) -> None:
    """Call `work(address of job, share)` for every share."""
    if shares == 1:
        call_function(work, on_stack(job), 0)
        keep_alive(job)
        return
    board = _board_at(board_address)
    # One job has the crew at a time, and the next one's caller helps with it.
    while not compare_and_swap(board, IN_USE, 0, 1):
        if not _take_share(board):
            yield_cpu()
    board[WORK], board[JOB], board[UNDONE] = work, on_stack(job), shares
    compare_and_swap(board, UNTAKEN, 0, shares)
    for helper in range(FIRST_HELPER, min(FIRST_HELPER + 2 * (shares - 1), len(board)), 2):
        if compare_and_swap(board, helper, 1, 0):
            release(board[helper + 1])
    while atomic_load(board, UNDONE):
        if not _take_share(board):
            yield_cpu()
    compare_and_swap(board, IN_USE, 1, 0)
    keep_alive(job)


def _help(board_address: int, helper: int) -> None:
    board = _board_at(board_address)
    while acquire(board[helper + 1], WAIT):
        idle = 0
        while idle < PATIENCE:
            idle = 0 if _take_share(board) else idle + 1
            yield_cpu()
        compare_and_swap(board, helper, 0, 1)


@cache
def _board_of(process: int) -> np.ndarray:
    """With its helpers started. There is one for each process, as threads do not survive a fork."""
    board = never_freed(FIRST_HELPER + 2 * (THREADS - 1))
    board[END] = len(board)
    for helper in range(FIRST_HELPER, len(board), 2):
        board[helper + 1] = new_lock()
        work = Function(compiled_address(_help))
        threading.Thread(target=work, args=(board.ctypes.data, helper), name="seqkit", daemon=True).start()
    return board


def board_address() -> int:
    with _STARTING:
        return _board_of(os.getpid()).ctypes.data
