import json
import os
import subprocess
import sys

import pandas as pd
import pytest
import samples

WITHOUT_TENSORFLOW = """
import atexit, os, sys
atexit.register(lambda: "tensorflow" in sys.modules and os._exit(9))
from seqkit.cli import main
main()
"""


@pytest.fixture
def light(tmp_path):
    """Run a command that must end without loading TensorFlow."""
    samples.prices().to_csv(tmp_path / "prices.csv", index=False)
    samples.prices(12).to_csv(tmp_path / "short.csv", index=False)
    samples.reviews().to_csv(tmp_path / "reviews.csv")
    samples.reviews(positive=1).to_csv(tmp_path / "happy.csv")
    command = [sys.executable, "-c", WITHOUT_TENSORFLOW]
    return lambda line: subprocess.run([*command, *line.split()], cwd=tmp_path, capture_output=True, text=True)


@pytest.mark.slow
def test_help_and_inspect(light):
    for line, expected in (("train series --help", "--horizon"), ("inspect longlag --task copy", "needs lag: 110")):
        assert (expected in (done := light(line)).stdout, done.returncode) == (True, 0)
    series, text = (
        json.loads(light(f"inspect {line} --json").stdout) for line in ("series prices.csv", "text reviews.csv")
    )
    assert (series["target"], series["series"][0]["first_date"], series["warnings"]) == ("Close", "2015-01-01", [])
    assert (text["rows"], text["labels"], text["duplicates"]) == (200, {"neg": 100, "pos": 100}, 0)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train series nowhere.csv", "no file 'nowhere.csv'"),
        ("train series prices.csv --target Open", "Set --target to one of 'Date', 'Close'"),
        ("train series short.csv", "Too few rows"),
        ("train text happy.csv", "only one class"),
        ("train longlag --units 0", "--units cannot be '0'"),
        ("compare longlag --cells rnn,transformer", "--cells cannot be 'transformer'"),
        ("train longlag --lag 1000000 --units 4096", "GB of memory"),
        ("train longlag --out prices.csv/run", "Cannot write"),
        ("train longlag --out . --overwrite", "never replaced"),
        ("train longlag --config prices.csv", "Cannot read the config"),
        ("train longlag --resume", "nothing to resume"),
        ("predict nowhere prices.csv", "not a run"),
    ],
)
def test_bad_input_exits_2_with_one_message_before_tensorflow_loads(light, line, message):
    done = light(line)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1), done.stderr
    assert message in done.stderr


@pytest.mark.slow
def test_train_predict_and_evaluate_quietly(cli, tmp_path):
    samples.prices().to_csv(tmp_path / "prices.csv", index=False)
    (tmp_path / "recipe.toml").write_text('cell = "gru"\nepochs = 9\nhorizon = 2\ntarget = "close"\nrefit = false')
    trained = cli("train", "series", "prices.csv", "--config", "recipe.toml", "--epochs", 1, "--json")
    result = json.loads(trained.stdout)
    assert {"metrics", "baselines", "verdict", "cell", "seed", "reach", "seconds"} <= result.keys()
    assert (result["cell"], result["out"][:12]) == ("gru", "runs/series-")
    predicted = cli("predict", result["out"], "prices.csv", "--out", "forecast.csv")
    forecast = pd.read_csv(tmp_path / "forecast.csv")
    assert ",".join(forecast.columns) == "series,date,step,forecast,lower_80,upper_80,lower_95,upper_95"
    assert forecast.step.tolist() == [1, 2]
    evaluated = cli("evaluate", result["out"], "prices.csv")
    assert f"MAE {result['metrics']['mae']:.4g}" in evaluated.stdout
    lines = (trained.stderr + predicted.stderr + evaluated.stderr).splitlines()
    assert [line for line in lines if not line.startswith(("GRU: epoch", "warning: No epoch", "warning: Scored"))] == []


@pytest.mark.usefixtures("undrawn")
def test_predict_and_export_replace_a_file_only_when_asked(command, series_run, tmp_path):
    series_run.save(tmp_path / "run")
    samples.prices().to_csv(tmp_path / "prices.csv", index=False)
    (tmp_path / "mine").write_text("mine")
    for arguments in (("export", "run", "--onnx", "mine"), ("predict", "run", "prices.csv", "--out", "mine")):
        assert "--overwrite" in command(*arguments, code=2).err
    assert (tmp_path / "mine").read_text() == "mine"
    command(*arguments, "--overwrite")
    assert (tmp_path / "mine").read_text().startswith("series,date")


def test_names_reach_a_cp1252_terminal_without_their_control_characters(cli, tmp_path):
    frame = samples.prices().assign(Ticker="株\x1b[31m\x9b\u2067").drop(range(9, 40))
    frame.to_csv(tmp_path / "prices.csv", index=False)
    done = cli("inspect", "series", "prices.csv", env=os.environ | {"PYTHONIOENCODING": "cp1252"}, encoding="cp1252")
    for output in (done.stdout, done.stderr):
        assert r"\u682a\x1b[31m\x9b\u2067" in output
