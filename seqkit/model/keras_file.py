"""A model as the bytes of a .keras file, which holds stock layers only."""

import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from seqkit.backend import keras, on_device
from seqkit.layers.swap import directions, keeping_masks, to_fused, to_stock
from seqkit.model.admission import get_cell_name, read_config
from seqkit.model.own_cells import register_with_keras
from seqkit.model.tracing import keep_on_cpu


def to_bytes(model: keras.Model) -> bytes:
    with _scratch_file() as path, on_device("cpu"):
        to_stock(model).save(path)
        return path.read_bytes()


def from_bytes(content: bytes) -> keras.Model:
    """Open the file in safe mode, and make the model fast again, on the CPU."""
    with _scratch_file() as path, on_device("cpu"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*will therefore destroy the mask")  # each layer is handed its own
        path.write_bytes(content)
        register_with_keras(get_cell_name(read_config(content)))
        stock = keras.saving.load_model(path, compile=False, safe_mode=True)
        for layer in stock.layers:
            if isinstance(directions(layer)[0], keras.layers.RNN):
                keeping_masks(layer)
        model = to_fused(stock)
    keep_on_cpu(model)
    return model


@contextmanager
def _scratch_file() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder) / "model.keras"
