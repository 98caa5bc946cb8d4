"""The folder OUT.partial, which holds a job's progress until its result is saved."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

from seqkit.errors import InputError, ResumableError, listing
from seqkit.kinds.base import Data
from seqkit.kinds.settings import Settings
from seqkit.options import FilePath
from seqkit.results import Record
from seqkit.runs.encoding import jsonable, read_json
from seqkit.runs.files import LOCK, check_destination, empty, is_draft, locked, replacing, writing
from seqkit.runs.format import FORMAT, was_interrupted

JOB = "job.json"


@contextmanager
def workspace(
    out: FilePath | None, data: Data, runs: list[Settings], overwrite: bool, resume: bool
) -> Iterator[Path | None]:
    """Check `out` before any training, and give the folder for the job's progress. It is removed once finished."""
    if out is None:
        if resume:
            raise InputError("To resume, pass the same `out` as before.")
        yield None
        return
    out = Path(out).resolve()
    check_destination(out, overwrite)
    folder = _folder_for(out)
    with writing(out):
        if folder.exists() and not (folder / JOB).is_file() and _contents(folder):
            raise InputError(f"{folder} is in the way and is not seqkit's. Move it, or choose another --out.")
    if any(run.tensorboard and Path(run.tensorboard).resolve().is_relative_to(folder) for run in runs):
        raise InputError(f"{folder} is removed when the job ends. Choose another --tensorboard.")

    job = _describe(data, runs)
    with locked(folder):
        if resume:
            _check_same(folder, job)
        elif _has_progress(folder) and not overwrite:
            raise InputError(f"{folder} holds an unfinished job. Pass --resume to continue it, or --overwrite.")
        else:
            empty(folder)
        try:
            with replacing(folder / JOB) as draft:
                draft.write_text(json.dumps(job))
            yield folder
        except ResumableError as error:
            raise ResumableError(f"{error} Then repeat with --resume --out {out}") from None
        except BaseException:
            if not _has_progress(folder):
                empty(folder)
            raise
        if not was_interrupted(out):
            empty(folder)


def can_resume(out: FilePath) -> bool:
    return _has_progress(_folder_for(Path(out).resolve()))


def _folder_for(out: Path) -> Path:
    return out.with_name(f"{out.name}.partial")


def _contents(folder: Path) -> list[Path]:
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != LOCK)
    return [path for path in files if not is_draft(path.relative_to(folder))]


def _has_progress(folder: Path) -> bool:
    return any(path.name != JOB for path in _contents(folder))


def _describe(data: Data, runs: list[Settings]) -> Record:
    """All that must be the same for a job to be resumed."""
    settings = {name: [getattr(run, name) for run in runs] for name in type(runs[0]).model_fields}
    return jsonable({"format": FORMAT, "data": _fingerprint(data), **settings})


def _check_same(folder: Path, job: Record) -> None:
    earlier = read_json(folder / JOB)
    if not earlier:
        raise InputError(f"There is nothing to resume in {folder}. Run without --resume.")
    if changed := [name for name in job | earlier if job.get(name) != earlier.get(name)]:
        raise InputError(
            f"Cannot resume: the job in {folder} differs in {listing(changed)}. "
            "Use the same data and settings, or start again with --overwrite."
        )


def _fingerprint(data: Data) -> str:
    digest = hashlib.sha256(data.kind.encode())
    for part in vars(data).values():
        if isinstance(part, pd.DataFrame):
            part = pd.util.hash_pandas_object(part, categorize=False).to_numpy()
        if isinstance(part, np.ndarray):
            digest.update(part.tobytes())
    return digest.hexdigest()
