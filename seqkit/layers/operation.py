"""A compiled `Routine` as a TensorFlow operation, which runs on TensorFlow's own buffers and threads, without Python.

It is registered through the C functions that TensorFlow has for plug-ins. Where a build does not export those, the
routine is called through NumPy.
"""

import ctypes
import threading
from functools import cache

import numba
import numpy as np
from numba.types import ExternalFunction, int32, intp, void

from seqkit.backend import tf
from seqkit.internals import run_operation, tensorflow_library
from seqkit.kernels import calls, pool
from seqkit.kernels.calls import (
    ADDRESS,
    ALLOCATE,
    CALLERS_OWN,
    FIRST_GIVEN,
    HEAD,
    OUTCOME,
    RANK,
    SIZES,
    WANTED,
    Routine,
)
from seqkit.kernels.compiling import compiled_address
from seqkit.kernels.system import external

CONTEXT, STATUS, TENSOR, SETUP = range(4)  # what we keep in our own row of a call
# The operation's first input, its setup: the routine's address and tape, and the addresses that `_register` gives.
ROUTINE_AT, TAPE, ALLOCATE_AT, POOL_AT, GIVE_BACK_AT, ERRORS_AT = range(6)
SETUP_SIZE = ERRORS_AT + len(calls.ERRORS)
FLOAT32, INVALID_ARGUMENT, RESOURCE_EXHAUSTED = 1, 3, 8  # as the C interface numbers them
_REGISTERING = threading.Lock()

_C_FUNCTIONS = [
    new_status := ExternalFunction("TF_NewStatus", intp()),
    delete_status := ExternalFunction("TF_DeleteStatus", void(intp)),
    fail := ExternalFunction("TF_OpKernelContext_Failure", void(intp, intp)),
    count_inputs := ExternalFunction("TF_NumInputs", int32(intp)),
    get_input := ExternalFunction("TF_GetInput", void(intp, int32, intp, intp)),
    allocate_output := ExternalFunction("TF_AllocateOutput", intp(intp, int32, int32, intp, int32, intp, intp)),
    new_tensor := ExternalFunction("TF_NewTensor", intp(int32, intp, int32, intp, intp, intp, intp)),
    set_output := ExternalFunction("TF_SetOutput", void(intp, int32, intp, intp)),
    tensor_data := ExternalFunction("TF_TensorData", intp(intp)),
    tensor_rank := ExternalFunction("TF_NumDims", int32(intp)),
    tensor_size := ExternalFunction("TF_Dim", intp(intp, int32)),
    let_go_of := ExternalFunction("TF_DeleteTensor", void(intp)),  # the context still holds its buffer
]


def is_registered() -> bool:
    """Return whether routines run as a native TensorFlow operation, as opposed to through `tf.numpy_function`."""
    with _REGISTERING:
        return _register() is not None


def run(routine: Routine, *tensors: tf.Tensor) -> list[tf.Tensor]:
    """Its outputs, whose shapes TensorFlow does not know. The tensors are of float32, but for a mask."""
    with _REGISTERING:
        registered = _register()
    if registered:
        name, addresses = registered
        inputs = [np.array([routine.address, routine.tape, *addresses]), *routine.settings, *tensors]
        return run_operation(name, list(map(tf.convert_to_tensor, inputs)), routine.outputs)
    return tf.numpy_function(routine, tensors, [tf.float32] * routine.outputs, stateful=False)


def _compute(_: int, context: int) -> None:
    """The operation."""
    call = np.zeros(calls.SHAPE, np.intp)
    own, status = call[CALLERS_OWN], new_status()
    own[CONTEXT], own[STATUS] = context, status
    for position in range(count_inputs(context)):
        get_input(context, position, own[TENSOR:].ctypes.data, status)
        tensor, row = own[TENSOR], FIRST_GIVEN + position - 1
        if position == 0:
            own[SETUP] = tensor_data(tensor)
        else:
            call[row, ADDRESS], call[row, RANK] = tensor_data(tensor), tensor_rank(tensor)
            for axis in range(min(call[row, RANK], calls.SHAPE[1] - SIZES)):
                call[row, SIZES + axis] = tensor_size(tensor, axis)
        let_go_of(tensor)

    setup = numba.carray(calls.as_pointer(own[SETUP]), SETUP_SIZE, np.intp)
    call[HEAD, ALLOCATE] = setup[ALLOCATE_AT]
    calls.call_function(setup[ROUTINE_AT], call.ctypes.data, 0)
    if call[HEAD, OUTCOME] != calls.DONE:
        fail(context, setup[ERRORS_AT + call[HEAD, OUTCOME]])
    delete_status(status)


def _allocate(address: int, number: int) -> None:
    call = calls.call_at(address)
    context, status = call[CALLERS_OWN, CONTEXT], call[CALLERS_OWN, STATUS]
    setup = numba.carray(calls.as_pointer(call[CALLERS_OWN, SETUP]), SETUP_SIZE, np.intp)
    rank, sizes, length = call[WANTED, RANK], np.intp(call[WANTED, SIZES:].ctypes.data), 4  # bytes
    for axis in range(rank):
        length *= call[WANTED, SIZES + axis]

    buffer = pool.take(setup[POOL_AT], length) if length and number == setup[TAPE] else 0
    if buffer:
        tensor = new_tensor(FLOAT32, sizes, rank, buffer, length, setup[GIVE_BACK_AT], setup[POOL_AT])
        set_output(context, number, tensor, status)
    else:
        tensor = allocate_output(context, number, FLOAT32, sizes, rank, length, status)
    if tensor:
        call[WANTED, ADDRESS] = tensor_data(tensor)
        let_go_of(tensor)


@cache
def _register() -> tuple[str, list[int]] | None:
    """The operation's name, and the addresses that end its setup. None if this build cannot register one."""
    library = tensorflow_library()
    if not hasattr(library, "TF_RegisterOpDefinition"):
        return None

    def c(name: str, *arguments: int | str) -> int:
        """Call a C function."""
        types = [ctypes.c_char_p if isinstance(own, str) else ctypes.c_ssize_t for own in arguments]
        function = ctypes.CFUNCTYPE(ctypes.c_ssize_t, *types)((name, library))
        return function(*(own.encode() if isinstance(own, str) else own for own in arguments))

    for function in _C_FUNCTIONS:
        external(library, function.symbol, function.sig)
    compute = compiled_address(_compute)
    name = f"SeqkitRoutine{compute}"  # unique even if this module is reloaded, as TensorFlow aborts on a repeated name

    definition, status = c("TF_NewOpDefinitionBuilder", name), c("TF_NewStatus")
    c("TF_OpDefinitionBuilderAddAttr", definition, "T: list(type)")
    c("TF_OpDefinitionBuilderAddAttr", definition, "N: int")
    c("TF_OpDefinitionBuilderAddInput", definition, "inputs: T")
    c("TF_OpDefinitionBuilderAddOutput", definition, "outputs: N * float")
    unknown_shapes = calls.address_of(library.TF_ShapeInferenceContextSetUnknownShape)
    c("TF_OpDefinitionBuilderSetShapeInferenceFunction", definition, unknown_shapes)
    c("TF_RegisterOpDefinition", definition, status)
    c("TF_RegisterKernelBuilder", name, c("TF_NewKernelBuilder", name, "CPU", 0, compute, 0), status)
    tf.no_gradient(name)  # the bridge gives it one; without this, a function that hands on a tape could not be traced

    errors = [c("TF_NewStatus") for _ in calls.ERRORS]
    for error, code, message in zip(errors, (RESOURCE_EXHAUSTED, INVALID_ARGUMENT), calls.ERRORS, strict=True):
        c("TF_SetStatus", error, code, message)
    allocate, give_back = compiled_address(_allocate), compiled_address(pool.give_back)
    return name, [allocate, pool.POOL, give_back, *errors]
