"""The files of a run's folder, their checksums, and the migration of older formats. See docs/run-format.md."""

import hashlib
import io
import json
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import seqkit
from seqkit.errors import InputError
from seqkit.kinds.base import State
from seqkit.model.admission import check_model_file
from seqkit.model.network import Network
from seqkit.model.served import ServedNetwork
from seqkit.options import Keywords
from seqkit.results import Facts, Results, Tables
from seqkit.runs.encoding import jsonable, read_json, to_csv
from seqkit.runs.predictions import column_types, read_predictions

FORMAT = 3
RUN_MANIFEST, COMPARISON_MANIFEST = "run.json", "comparison.json"
PACKAGES = ("keras", "tensorflow", "numba", "numpy", "pandas", "scikit-learn")
TABLES = ("gradients", "curves", "steps", "layer_norms", "gates", "history")
ADDED_TABLES = {  # which an older format may lack, with their columns
    "validation": "example loss",
    "memory": "lag loss gain",
    "plain_memory": "lag loss gain",
    "plain_curves": "epoch source layer lag norm",
    "bare_memory": "lag loss gain",
    "bare_curves": "epoch source layer lag norm",
}
DAMAGED = "truncated or altered. Restore the run, or train it again."


class Stored(NamedTuple):
    """A run as its folder holds it."""

    kind: str
    settings: Keywords
    results: Results
    tables: Tables
    predictions: pd.DataFrame
    predictor: State
    network: Network


def empty_table(name: str) -> pd.DataFrame:
    return pd.DataFrame(columns=ADDED_TABLES[name].split())


def write_run(folder: Path, run: Stored, for_people: dict[str, str]) -> None:
    """`for_people` has further files by name, which are never read back."""
    (folder / run.network.file_name).write_bytes(run.network.to_bytes())
    arrays: dict[str, Any] = run.predictor.arrays
    if pickled := [name for name, array in arrays.items() if array.dtype.hasobject]:
        raise TypeError(f"The arrays {pickled} hold Python objects, which `load` would refuse.")
    np.savez(folder / "arrays.npz", **arrays)
    tables = {f"{name}.csv": to_csv(run.tables[name]) for name in (*TABLES, *ADDED_TABLES)}
    if len(run.predictions.columns):
        tables["predictions.csv"] = to_csv(run.predictions)
    for name, text in (tables | for_people).items():
        (folder / name).write_text(text, "utf-8")
    files = {file.name: _digest(file.read_bytes()) for file in sorted(folder.iterdir())}
    record = {"kind": run.kind, "settings": run.settings, "results": run.results, "preprocessing": run.predictor.values}
    write_manifest(folder / RUN_MANIFEST, record | {"predictions": column_types(run.predictions), "files": files})


def read_run(folder: Path) -> Stored:
    manifest = _read_manifest(folder)

    def checked(name: str) -> bytes:
        content = (folder / name).read_bytes() if (folder / name).is_file() else b""
        if _digest(content) != manifest["files"][name]:
            raise InputError(f"{folder / name} is missing, {DAMAGED}")
        return content

    if ServedNetwork.file_name in manifest["files"]:
        network: Network = ServedNetwork(checked(ServedNetwork.file_name))
    else:
        network = Network(checked(Network.file_name))
        check_model_file(network.to_bytes(), str(folder / Network.file_name))
    with np.load(io.BytesIO(checked("arrays.npz")), allow_pickle=False) as arrays:
        predictor = State(manifest["preprocessing"], dict(arrays))
    settings, results = _migrate(manifest["format"], manifest["settings"], manifest["results"])
    tables = {
        name: pd.read_csv(io.BytesIO(checked(f"{name}.csv")))
        if f"{name}.csv" in manifest["files"]
        else empty_table(name)
        for name in (*TABLES, *ADDED_TABLES)
    }
    types = manifest.get("predictions")
    predictions = read_predictions(checked("predictions.csv"), types) if types else pd.DataFrame()
    return Stored(manifest["kind"], settings, results, tables, predictions, predictor, network)


def _migrate(format_number: int, settings: Keywords, results: Any) -> tuple[Keywords, Results]:
    """Add the settings and results that an older format lacks. Each kind migrates its own predictor."""
    if format_number < 2:
        settings = settings | {"plain_rnn": False}
        results = results | dict.fromkeys(("memory", "distances", "plain_rnn"))
        results |= {"findings": [], "answer": results["verdict"]}
    if format_number < 3:
        plain = results["plain_rnn"]
        results = results | {"bare_model": None, "role": "plain_rnn" if plain and not plain["lacks"] else None}
        if plain:
            results["plain_rnn"] = plain | {"segment": results["distances"]["segment"]}
    return settings, results


def write_manifest(path: Path, record: Facts) -> None:
    versions = {"seqkit": seqkit.__version__} | {name: version(name) for name in PACKAGES}
    manifest = jsonable({"format": FORMAT, "versions": versions, **record})
    manifest["checksum"] = _checksum(manifest)
    path.write_text(json.dumps(manifest, indent=1))


def _read_manifest(folder: Path) -> dict[str, Any]:
    if (folder / COMPARISON_MANIFEST).is_file():
        raise InputError(f"{folder} is a comparison. Name one of the runs in {folder / 'runs'}.")
    if not (folder / RUN_MANIFEST).is_file():
        raise InputError(f"{folder} is not a run: it has no {RUN_MANIFEST}. Name the folder that `train` wrote.")
    manifest = read_json(folder / RUN_MANIFEST)
    number = manifest.get("format")
    if isinstance(number, int) and number > FORMAT:
        raise InputError(f"{folder} has the newer format {number}; this seqkit reads {FORMAT}. Upgrade seqkit.")
    if manifest.pop("checksum", None) != _checksum(manifest):
        raise InputError(f"{folder / RUN_MANIFEST} is {DAMAGED}")
    return manifest


def own_files(folder: Path) -> set[Path]:
    """What seqkit wrote in a folder; nothing, unless that is a run or a comparison."""
    for name in (RUN_MANIFEST, COMPARISON_MANIFEST):
        manifest = read_json(folder / name)
        try:
            if "seqkit" in manifest["versions"]:
                listed = {folder / file for file in manifest["files"]}
                of_its_runs = (own_files(path) for path in listed if path.is_dir())
                return {folder / name}.union(listed, *of_its_runs)
        except KeyError, TypeError:  # another program's file of that name
            continue
    return set()


def was_interrupted(folder: Path) -> bool:
    """Whether it holds what a Ctrl-C saved, which resuming may replace."""
    results = read_json(folder / RUN_MANIFEST).get("results")
    return isinstance(results, dict) and results.get("ending") == "interrupted"


def _checksum(manifest: Facts) -> str:
    return _digest(json.dumps(manifest, sort_keys=True).encode())


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
