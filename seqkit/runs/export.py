"""A run's model as an ONNX file, or the whole run as a folder around one, for serving without TensorFlow."""

from pathlib import Path

import pandas as pd

from seqkit.errors import InputError, require_extra
from seqkit.model.network import Network
from seqkit.model.served import ServedNetwork
from seqkit.options import FilePath
from seqkit.runs.files import new_folder, users_file
from seqkit.runs.format import own_files, write_run
from seqkit.runs.run import Run, as_stored


def export_onnx(run: Run, path: FilePath, overwrite: bool = False) -> None:
    """Write the model, if ONNX Runtime gives the same outputs with it as the run does.

    Args:
        run: The file takes what its `encode` gives, and its `decode` reads the file's one output, "output".
        path: The file.
        overwrite: Whether to replace a file that is there.
    """
    with users_file(Path(path), overwrite) as file:
        file.write(_as_onnx(run.network))


def export_serving(run: Run, path: FilePath, overwrite: bool = False) -> None:
    """Write a folder that `load` opens, and that predicts from raw input through ONNX Runtime.

    Args:
        run: Its held-out predictions and its report are left out.
        path: The folder.
        overwrite: Whether to replace a serving folder that is there. A run is never replaced.
    """
    if own_files(Path(path)) and not Path(path, ServedNetwork.file_name).exists():
        raise InputError(f"{path} holds a run, which a serving folder never replaces. Choose another name.")
    with new_folder(Path(path), overwrite) as folder:
        results = run.results | {"details": {}}  # which quote held-out data
        stored = as_stored(run)._replace(
            network=ServedNetwork(_as_onnx(run.network)), predictions=pd.DataFrame(), results=results
        )
        write_run(folder, stored, for_people={})


def _as_onnx(network: Network) -> bytes:
    if isinstance(network, ServedNetwork):
        return network.to_bytes()
    require_extra("tf2onnx", "onnx")
    require_extra("onnxruntime", "onnx")
    from seqkit.model.export import to_onnx

    return to_onnx(network)
