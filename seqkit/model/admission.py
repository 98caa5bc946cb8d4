"""Check that a run's model file names only classes that a run is made of. Needs no TensorFlow.

Keras' safe mode is not enough, as `keras.config.enable_unsafe_deserialization()` turns it off for everyone.
"""

import io
import json
import zipfile
from collections.abc import Iterator
from typing import Any

from seqkit.errors import InputError
from seqkit.model.cells import CELLS

# For each module as a file names it, the classes that it may name there. Each cell adds its own.
KNOWN = {
    "__main__": "__keras_tensor__ __tuple__ __slice__ __ellipsis__",
    "keras": "DTypePolicy",
    "keras.src.models.functional": "Functional",
    "keras.layers": "InputLayer Embedding Conv1D BatchNormalization Concatenate Dropout Dense "
    "Bidirectional RNN SimpleRNN LSTM GRU",
    "keras.initializers": "GlorotUniform Ones Orthogonal RandomUniform Zeros",
    "keras.src.ops.nn": "Relu",
    "keras.src.ops.core": "Cast",
    "keras.src.ops.numpy": "Add All Any BroadcastTo Concatenate Divide ExpandDims GetItem LogicalOr Max Maximum "
    "Multiply NotEqual OnesLike Sum TrueDivide Where ZerosLike",
}


def read_config(content: bytes) -> Any:
    """Return the model's config from the bytes of a .keras file."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return json.loads(archive.read("config.json"))


def get_cell_name(config: object) -> str:
    """Return the name of the model, which the builder sets to that of its cell."""
    match config:
        case {"config": {"name": str(name)}}:
            return name
    return ""


def check_model_file(content: bytes, file_name: str) -> None:
    try:
        config = read_config(content)
    except zipfile.BadZipFile, KeyError, ValueError:
        raise InputError(f"{file_name} is not a Keras model file. Restore the run, or train it again.") from None
    admitted = {f"{module}.{name}" for module, names in KNOWN.items() for name in names.split()}
    cell_name = get_cell_name(config)
    cells = [CELLS[cell_name]] if cell_name in CELLS else CELLS.values()
    admitted |= {name for cell in cells for name in cell.saved_classes}
    for entry in _serialised_objects(config):
        name = entry["class_name"]
        # Keras looks for a registered name first. Ours are the class's own, perhaps after "package>".
        registered = str(entry.get("registered_name") or name).rpartition(">")[-1]
        module = entry.get("module") or "__main__"  # as Keras names no module for a class of the running script
        if f"{module}.{name}" not in admitted or registered != name:
            raise InputError(
                f"{file_name} holds {module}.{name}, which could run code, so it was not loaded. "
                "If that is a cell of your own, use seqkit.add_cell, or name it in the `saved_classes` of its row."
            )


def _serialised_objects(value: object) -> Iterator[dict[str, object]]:
    """Every one in a Keras config, at any depth."""
    if isinstance(value, dict):
        if "class_name" in value:
            yield value
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _serialised_objects(item)
