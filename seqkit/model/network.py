"""A trained model as a quick function of arrays."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import keras
    import numpy as np

    from seqkit.model.inputs import Batch


class Network:
    """Predicts one batch of any size, without the set-up that `model.predict` repeats at each call.

    Given the bytes of a .keras file, it loads TensorFlow only when it is first used, so that bad input is
    refused before that.
    """

    file_name = "model.keras"  # in a run's folder

    def __init__(self, source: keras.Model | bytes, device: str = "cpu") -> None:
        self._source = source
        self._device = device

    @property
    def model(self) -> keras.Model:
        if isinstance(self._source, bytes):
            from seqkit.model.keras_file import from_bytes

            self._source = from_bytes(self._source)
        return self._source

    def __call__(self, x: Batch) -> np.ndarray:
        if isinstance(x, dict) and len(x) == 1:
            (x,) = x.values()
        return self._call(x)

    @cached_property
    def _call(self) -> Callable[[Batch], np.ndarray]:
        from seqkit.model.tracing import traced_call

        return traced_call(self.model, self._device)

    def to_bytes(self) -> bytes:
        """A .keras file with stock layers, which plain Keras opens."""
        if isinstance(self._source, bytes):
            return self._source
        from seqkit.model.keras_file import to_bytes

        return to_bytes(self._source)

    def __reduce__(self) -> tuple[type[Network], tuple[bytes]]:
        return type(self), (self.to_bytes(),)
