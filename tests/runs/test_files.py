"""Files that a user names."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import seqkit
from seqkit.runs.files import users_file


def write(path, overwrite=False):
    with users_file(path, overwrite) as file:
        file.write(b"new")


def test_a_file_is_replaced_only_when_asked_and_only_whole(tmp_path):
    (path := tmp_path / "a.csv").write_text("old")
    path.chmod(0o600)
    with pytest.raises(seqkit.InputError, match="--overwrite"):
        write(path)
    with pytest.raises(ZeroDivisionError), users_file(path, overwrite=True) as file:
        file.write(bytes(1 // 0))
    assert path.read_text() == "old"
    write(path, overwrite=True)
    assert (path.read_text(), path.stat().st_mode & 0o777, list(tmp_path.iterdir())) == ("new", 0o600, [path])


@pytest.mark.parametrize("name", ["run.json", "model.keras", "history.csv"])
def test_a_runs_own_file_is_never_replaced_even_through_a_link(tmp_path, name):
    run = shutil.copytree(Path(__file__).parents[1] / "format_1" / "longlag", tmp_path / "run")
    (tmp_path / "link").symlink_to(run / name)
    for path in (run / name, tmp_path / "link"):
        with pytest.raises(seqkit.InputError, match="part of a run"):
            write(path, overwrite=True)


def test_a_link_and_a_pipe_are_written_through(tmp_path):
    (link := tmp_path / "link").symlink_to(tmp_path / "target")
    write(link)
    with pytest.raises(seqkit.InputError, match="--overwrite"):
        write(link)
    write(link, overwrite=True)
    assert (link.is_symlink(), (tmp_path / "target").read_text()) == (True, "new")
    os.mkfifo(pipe := tmp_path / "pipe")
    with ThreadPoolExecutor() as pool:
        reading = pool.submit(pipe.read_text)
        write(pipe)
    assert (pipe.is_fifo(), reading.result()) == (True, "new")
