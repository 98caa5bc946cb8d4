import hashlib
import json
import os
import shutil
import subprocess
import sys
import zipfile
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
import samples

import seqkit
from seqkit.runs.format import FORMAT, write_manifest

FROZEN = Path(__file__).parents[1] / "format_1"


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(FROZEN / "series", tmp_path / "run")


@pytest.mark.slow
def test_plain_keras_opens_the_model_without_seqkit(text_run, tmp_path):
    text_run.save(tmp_path / "run")
    np.savez(tmp_path / "x.npz", **text_run.encode(["a great film", "dull"]))
    script = """
import sys, keras, numpy
print(keras.saving.load_model("run/model.keras")(dict(numpy.load("x.npz"))).numpy()[:, 1].tolist())
assert "seqkit" not in sys.modules
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True)
    np.testing.assert_allclose(json.loads(done.stdout), text_run.predict(["a great film", "dull"]).p_pos, atol=1e-5)


@pytest.mark.parametrize("name", ["run.json", "model.keras", "arrays.npz", "gradients.csv"])
@pytest.mark.parametrize("damage", [lambda b: b[: len(b) // 2], lambda b: b.replace(b"2", b"3", 1) + b" "])
def test_a_damaged_run_is_refused(folder, name, damage):
    (folder / name).write_bytes(damage((folder / name).read_bytes()))
    with pytest.raises(seqkit.InputError, match=f"{name} is .*altered"):
        seqkit.load(folder)


def test_a_newer_format_and_a_folder_that_is_no_run_are_refused(folder):
    (folder / "run.json").write_text(json.dumps({"format": FORMAT + 1}))
    with pytest.raises(seqkit.InputError, match=f"newer format {FORMAT + 1}"):
        seqkit.load(folder)
    with pytest.raises(seqkit.InputError, match="not a run"):
        seqkit.load(folder.parent)


def test_only_a_run_is_overwritten_and_a_users_files_in_it_survive(folder, tmp_path):
    run = seqkit.load(FROZEN / "longlag")
    (folder / "notes.txt").write_text("mine")
    with pytest.raises(seqkit.InputError, match="--overwrite"):
        run.save(folder)
    (tmp_path / "run.json").write_text("{}")
    with pytest.raises(seqkit.InputError, match="never replaced"):
        run.save(tmp_path, overwrite=True)
    run.save(folder, overwrite=True)
    assert (seqkit.load(folder).settings.kind, (folder / "notes.txt").read_text()) == ("longlag", "mine")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["run", "run.json"]


@pytest.mark.slow
def test_users_text_stays_text_in_the_page_and_in_csv(tmp_path, cli):
    frame = samples.reviews(60).replace({"pos": "<img src=x>$a$", "neg": "=SUM(好)"})
    seqkit.train(seqkit.load_text(frame), units=4, epochs=8, out=tmp_path / "run")
    tags, parser = set(), HTMLParser()
    parser.handle_starttag = lambda tag, _: tags.add(tag)
    parser.feed(page := (tmp_path / "run" / "report.html").read_text())
    assert not tags & {"img", "script", "link"}
    assert ">=SUM(好)</text>" in page
    done = cli(
        "predict", "run", "-", "--explain", input="awful 难吃\n\n", env=os.environ | {"PYTHONIOENCODING": "cp1252"}
    )
    assert [line[:9] for line in done.stdout.splitlines()] == ["label,pro", "'=SUM(好),", ",,,,True,"]
    assert done.stderr == ""


@pytest.mark.parametrize(
    "planted",
    [
        {"class_name": "Lambda", "registered_name": None},
        {"module": "a_module_beside_the_run"},
        {"config": {"activation": {"class_name": "__lambda__", "config": {}}}},
        {"config": {"activation": {"module": "builtins", "class_name": "function", "config": "print"}}},
        {"registered_name": "Custom>Mine"},
    ],
)
def test_a_model_file_with_any_other_class_is_refused_even_with_good_checksums(folder, planted):
    with zipfile.ZipFile(folder / "model.keras") as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    config = json.loads(parts["config.json"])
    config["config"]["layers"][-1] |= planted
    with zipfile.ZipFile(folder / "model.keras", "w") as archive:
        for name, content in (parts | {"config.json": json.dumps(config)}).items():
            archive.writestr(name, content)
    record = json.loads((folder / "run.json").read_text())
    del record["checksum"]
    record["files"]["model.keras"] = hashlib.sha256((folder / "model.keras").read_bytes()).hexdigest()
    write_manifest(folder / "run.json", record)
    with pytest.raises(seqkit.InputError, match="could run code"):
        seqkit.load(folder)


@pytest.mark.slow
def test_a_users_file_survives_a_new_run_with_a_file_of_that_name(folder, series_run):
    (folder / "validation.csv").write_text("mine")
    (folder / ".forecast.csv.draft").mkdir()
    (folder / ".forecast.csv.draft" / "new.csv").touch()
    series_run.save(folder, overwrite=True)
    assert (folder / "kept-validation.csv").read_text() == "mine"
    assert not list(folder.glob(".*"))
