"""An exported model, run by ONNX Runtime. Needs no TensorFlow."""

from __future__ import annotations

import ctypes
import os
import weakref
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from seqkit import machine
from seqkit.errors import InputError, require_extra
from seqkit.model.network import Network

if TYPE_CHECKING:
    import keras
    from onnxruntime import InferenceSession

    from seqkit.model.inputs import Batch

TYPES = {"tensor(float)": "float32", "tensor(int32)": "int32", "tensor(bool)": "bool"}
_LIVE_SESSIONS: weakref.WeakSet[InferenceSession] = weakref.WeakSet()


def _leak_inherited_sessions() -> None:
    """Keep a forked child from destroying its parent's sessions, whose destructor would wait for absent threads."""
    for session in _LIVE_SESSIONS:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(session))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leak_inherited_sessions)


class ServedNetwork(Network):
    """Made from the bytes of an ONNX file."""

    file_name = "model.onnx"

    @property
    def model(self) -> keras.Model:
        raise InputError("This needs the Keras model, and a serving folder has none. Use the run that it came from.")

    def __call__(self, x: Batch) -> np.ndarray:
        session = self._get_session()
        types = {tensor.name: TYPES[tensor.type] for tensor in session.get_inputs()}
        if isinstance(x, dict) and len(x) == 1:
            (x,) = x.values()
        arrays = x if isinstance(x, dict) else dict.fromkeys(types, x)
        (outputs,) = session.run(None, {name: np.asarray(arrays[name], dtype) for name, dtype in types.items()})
        return outputs

    @cached_property
    def _sessions(self) -> dict[int, InferenceSession]:
        """By process id, since a session's threads do not survive a fork."""
        return {}

    def _get_session(self) -> InferenceSession:
        if os.getpid() not in self._sessions:
            require_extra("onnxruntime", "onnx")
            # Its telemetry thread uploads usage events, and makes a forked child hang at exit.
            os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
            import onnxruntime

            options = onnxruntime.SessionOptions()
            options.intra_op_num_threads = machine.threads()  # the default is a thread for each core of the host
            session = onnxruntime.InferenceSession(self.to_bytes(), options, providers=["CPUExecutionProvider"])
            self._sessions[os.getpid()] = session
            _LIVE_SESSIONS.add(session)
        return self._sessions[os.getpid()]
