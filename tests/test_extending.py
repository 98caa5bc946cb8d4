"""A new kind of data and a new cell each take one row in a table, and no change to the package."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import samples
import toys
from typer.testing import CliRunner

import seqkit
from seqkit import machine
from seqkit.cli.app import make_app
from seqkit.kinds import KINDS
from seqkit.model.cells import CELLS
from seqkit.model.sizes import count_parameters


@pytest.fixture
def data(monkeypatch, tmp_path):
    monkeypatch.setitem(KINDS, "sums", toys.SumsKind())
    monkeypatch.setitem(CELLS, "leaky", toys.LEAKY)
    monkeypatch.chdir(tmp_path)
    steps = np.random.default_rng(0).normal(size=(300, 5))
    np.savetxt("sums.csv", np.column_stack([steps, steps.sum(axis=1)]), delimiter=",")
    return KINDS["sums"].load("sums.csv", {})


@pytest.mark.slow
def test_the_toys_train_save_and_predict(data):
    run = seqkit.train(data, cell="leaky", out="run")
    assert run.metrics["mae"] < 0.2 * run.baselines["mean"]["mae"]
    assert run.verdict.startswith("Leaky (keras init) is off by")
    assert run.reach[0]["decay"] == pytest.approx(0.9)
    assert run.results["parameters"] == count_parameters(toys.SumsTask(data, run.settings).blueprint, run.settings)
    page = Path("run/report.html").read_text("utf-8")
    assert "<h2>Totals</h2>" in page
    assert "after training, the leak is 0.9" in page
    pd.testing.assert_frame_equal(seqkit.load("run").predict(data.rows), run.predict(data.rows))
    with pytest.raises(seqkit.InputError, match="does not apply to the cell leaky"):
        seqkit.train(data, cell="leaky", recurrent_gain=2)


@pytest.mark.slow
def test_the_toys_are_compared(data):
    comparison = seqkit.compare(data, cells=["leaky", "gru"], seeds=2, epochs=1, match_parameters=True, out="both")
    assert comparison.table[["model", "init", "parameters"]].to_numpy().tolist() == [
        ["leaky", "keras", 101],
        ["gru", "chrono", 89],
    ]
    assert seqkit.load("both/runs/leaky-keras-seed1").metrics == comparison.runs[1].metrics
    if machine.cores() > 1:
        with pytest.raises(seqkit.InputError, match="Other processes cannot see"):
            seqkit.compare(seqkit.make_longlag(), cells="leaky", jobs=2)


@pytest.mark.slow
@pytest.mark.usefixtures("data")
def test_the_toy_kind_gets_every_command():
    def command(line):
        result = CliRunner().invoke(make_app(), line.split(), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    assert command("inspect sums sums.csv --skip 30") == "rows: 270\n"
    assert json.loads(command("train sums sums.csv --skip 30 --cell leaky --out run --json"))["details"] == {"rows": 90}
    assert len(command("predict run sums.csv").splitlines()) == 301
    assert "The model is off by" in command("evaluate run sums.csv")
    assert "Test mae: leaky" in command("compare sums sums.csv --cells leaky --seeds 1 --epochs 1")


@pytest.mark.slow
@pytest.mark.usefixtures("data")
def test_the_toy_cell_serves_a_kind_of_the_package_with_its_masks_and_pooling():
    run = seqkit.train(seqkit.load_text(samples.reviews(60)), cell="leaky", units=2, epochs=1, out="run")
    together = seqkit.load("run").predict(["dull", "a superb film with a lovely cast"])
    assert together.p_pos[0] == pytest.approx(run.predict(["dull"]).p_pos[0], abs=1e-5)


def test_shared_code_names_no_kind_and_no_cell():
    package = Path(seqkit.__file__).parent
    shared = [*package.glob("kinds/[!_]*.py")]
    for folder in ("cli", "comparing", "report", "runs", "training"):
        shared += package.glob(f"{folder}/*.py")
    names = re.compile(
        rf"""["']({"|".join([*KINDS, *CELLS, "solved", "lag", "horizon", "accuracy", "influence"])})["']"""
    )
    found = {path.name: set(names.findall(re.sub(">>>.*", "", path.read_text("utf-8")))) for path in shared}
    assert {name: hits for name, hits in found.items() if hits} == {
        "settings.py": {"rnn", "lstm", "gru"},  # the default cells of a comparison
        "class_scores.py": {"accuracy"},  # for the kinds that classify
        "callbacks.py": {"solved"},  # an ending
        "theory.py": {"lag"},  # a column of every gradient table
    }
