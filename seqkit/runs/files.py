"""Files and folders that appear whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import filelock

from seqkit.errors import InputError
from seqkit.runs.format import own_files, was_interrupted

LOCK, DRAFT = "seqkit.lock", ".draft"


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn whatever goes wrong in writing there into an `InputError`."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. Make room, or choose another place."
        ) from None


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make a folder and hold its lock, which the system frees if this process is killed."""
    lock = filelock.FileLock(folder / LOCK, timeout=0)
    try:
        with writing(folder):
            folder.mkdir(parents=True, exist_ok=True)
            with suppress(filelock.Timeout):
                lock.acquire()
        if not lock.is_locked:
            raise InputError(f"Another process is still working in {folder}. Wait for it, or choose another --out.")
        yield
    finally:
        if lock.is_locked:
            with suppress(OSError):
                (folder / LOCK).unlink()
            lock.release()
            with suppress(OSError):
                folder.rmdir()  # which fails if anything is left, or if another process has moved in


def empty(folder: Path) -> None:
    """Remove all that a locked folder holds. It then goes too, when it is unlocked."""
    for path in set(folder.iterdir()) - {folder / LOCK}:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink()


def is_draft(path: Path) -> bool:
    return any(part.startswith(".") and part.endswith(DRAFT) for part in path.parts)


@contextmanager
def _draft_beside(path: Path) -> Iterator[Path]:
    """A place to write `path` first. What a kill left there is cleared by the next attempt."""
    scratch = path.with_name(f".{path.name}{DRAFT}")
    with writing(path), locked(scratch):
        try:
            empty(scratch)
            yield scratch / f"new{path.suffix}"
        finally:
            empty(scratch)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Write to the path that this gives; it becomes `path` only if all went well."""
    with _draft_beside(path) as draft:
        yield draft
        draft.replace(path)


@contextmanager
def users_file(path: Path, overwrite: bool) -> Iterator[BinaryIO]:
    """Open a file that the user named, which appears whole. A link, a pipe or a device is written through."""
    with writing(path):
        if path.is_fifo() or path.is_char_device() or path.parent in (Path("/dev"), Path("/dev/fd")):
            with path.open("ab") as file:
                yield file
            return
        path = Path(os.path.realpath(path))
        _check_replaceable(path, overwrite)
        with replacing(path) as draft, draft.open("wb") as file:
            yield file
            _check_replaceable(path, overwrite)
            if path.exists():
                shutil.copymode(path, draft)


def _check_replaceable(path: Path, overwrite: bool) -> None:
    if not os.path.lexists(path):
        return
    if not path.is_file():
        raise InputError(f"{path} exists and is not a file. Choose another name.")
    if path in own_files(path.parent):
        raise InputError(f"{path} is part of a run, so --overwrite never replaces it. Choose another name.")
    if not overwrite:
        raise InputError(f"{path} already exists. Choose another name, or pass --overwrite.")


@contextmanager
def new_folder(path: Path, overwrite: bool) -> Iterator[Path]:
    """Fill the folder that this gives; it becomes `path` only if all went well."""
    path = path.resolve()
    check_destination(path, overwrite)
    with _draft_beside(path) as draft:
        draft.mkdir()
        yield draft
        check_destination(path, overwrite)
        _publish(draft, path)


def check_destination(path: Path, overwrite: bool) -> None:
    """Refuse a folder that a run may not take."""
    if _is_free(path):
        return
    if not own_files(path):
        raise InputError(f"{path} exists and is not a seqkit run, so it is never replaced. Choose another --out.")
    if not overwrite:
        raise InputError(f"{path} already holds a run. Choose another --out, or pass --overwrite.")


def _is_free(path: Path) -> bool:
    """Whether a folder is missing, or holds nothing but TensorBoard logs, which a training may write ahead."""
    with writing(path):
        if not path.exists():
            return True
        files = (file for file in path.rglob("*") if not file.is_dir())
        return path.is_dir() and path != Path.cwd() and all(".tfevents." in file.name for file in files)


def holds_finished_work(path: Path) -> bool:
    return not _is_free(path) and not was_interrupted(path)


def _publish(draft: Path, path: Path) -> None:
    """Move a finished folder into place. Files that a user added to the run it replaces move with it."""
    if not path.exists():
        draft.rename(path)
        return
    aside = Path(tempfile.mkdtemp(prefix=f"{path.name}.replaced-", dir=path.parent))
    old = path.rename(aside / path.name)
    draft.rename(path)
    old_files = {file for file in old.rglob("*") if file.is_symlink() or not file.is_dir()}
    for added in old_files - own_files(old):
        if not is_draft(added.relative_to(old)):
            home = path / added.relative_to(old)
            while os.path.lexists(home):  # the new run has a file of that name
                home = home.with_name(f"kept-{home.name}")
            home.parent.mkdir(parents=True, exist_ok=True)
            added.rename(home)
    shutil.rmtree(aside)
