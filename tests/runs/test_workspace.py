"""Nothing is lost to Ctrl-C, a kill or a full disk."""

import json
import resource
import signal
import subprocess
import sys
import time
from unittest import mock

import numpy as np
import pytest
import samples

import seqkit
from seqkit.errors import ResumableError
from seqkit.kinds.series.options import SeriesSettings
from seqkit.runs.workspace import workspace
from seqkit.training.callbacks import EarlyStopping

pytestmark = pytest.mark.usefixtures("undrawn")
SETTINGS = {"units": 8, "epochs": 8, "learning_rate": 1e-4, "dropout": 0.1, "schedule": "cosine"}
FLAGS = ["longlag", "--task", "adding", "--lag", "200", *(f"--{k.replace('_', '-')}={v}" for k, v in SETTINGS.items())]
FLAGS += ["--no-plain-rnn"]  # as in this process
DATA = seqkit.make_longlag("adding", 200)


def signalled(folder, arguments, once_there_is, number):
    command = [sys.executable, "-m", "seqkit", *arguments, "--out", "run", "--json"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        while not list(folder.glob(once_there_is)):
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.02)
        process.send_signal(signal.SIGSTOP)  # so that it cannot finish meanwhile
        try:
            with pytest.raises(seqkit.InputError, match="still working"):
                seqkit.train(DATA, out=folder / "run", overwrite=True)
        finally:
            process.send_signal(number)
            process.send_signal(signal.SIGCONT)
        return *process.communicate(timeout=120), process.returncode


def test_ctrl_c_keeps_the_best_weights_so_far(tmp_path):
    out, errors, code = signalled(tmp_path, ["train", *FLAGS], "run.partial/*.npz", signal.SIGINT)
    assert (code, json.loads(out)["ending"], "Traceback" in errors) == (130, "interrupted", False)
    assert "Training stopped" in errors
    run = seqkit.load(tmp_path / "run")
    assert run.results["best_epoch"] == run.tables["history"].val_loss.idxmin() > 0
    assert seqkit.train(DATA, out=tmp_path / "run", resume=True, **SETTINGS).results["ending"] == "finished"
    assert [path.name for path in tmp_path.iterdir()] == ["run"]


def test_ctrl_c_saves_the_run_even_if_nobody_reads_the_messages(tmp_path, monkeypatch):
    """As under `2>&1 | tee`, where Ctrl-C ends `tee` too."""
    monkeypatch.setattr(EarlyStopping, "on_epoch_begin", lambda own, *_: setattr(own, "_interrupted", True))
    monkeypatch.setattr("sys.stderr", mock.Mock(**{"write.side_effect": BrokenPipeError, "isatty.return_value": False}))
    seqkit.train(DATA, out=tmp_path / "run", **SETTINGS)
    assert seqkit.load(tmp_path / "run").results["ending"] == "interrupted"


def test_a_killed_training_resumes_to_the_same_weights(tmp_path, capsys):
    signalled(tmp_path, ["train", *FLAGS], "run.partial/*.npz", signal.SIGKILL)
    out = tmp_path / "run"
    assert not out.exists()
    with pytest.raises(seqkit.InputError, match="--resume"):
        seqkit.train(DATA, out=out, **SETTINGS)
    with pytest.raises(seqkit.InputError, match="differs in 'units'"):
        seqkit.train(DATA, out=out, resume=True, **SETTINGS | {"units": 9})
    resumed, straight = seqkit.train(DATA, out=out, resume=True, **SETTINGS), seqkit.train(DATA, **SETTINGS)
    assert "Resuming after epoch" in capsys.readouterr().err
    np.testing.assert_array_equal(resumed.model.get_weights()[1], straight.model.get_weights()[1])
    assert all(table.equals(straight.tables[name]) for name, table in resumed.tables.items())
    assert [path.name for path in tmp_path.iterdir()] == ["run"]


def test_a_killed_comparison_resumes_from_its_finished_runs(tmp_path, capsys):
    arguments = ["compare", *FLAGS, "--cells=gru", "--seeds=2", "--epochs=2"]
    signalled(tmp_path, arguments, "run.partial/runs/gru*", signal.SIGKILL)
    for draft in ("run.partial/runs/.other.draft", ".run.draft"):
        (tmp_path / draft / "new").mkdir(parents=True)
        (tmp_path / draft / "new" / "half.csv").touch()
    comparison = seqkit.compare(
        DATA, cells=["gru"], seeds=2, out=tmp_path / "run", resume=True, **SETTINGS | {"epochs": 2}
    )
    assert [line[:7] for line in capsys.readouterr().err.splitlines() if line.startswith("[")] == ["[2 of 2"]
    assert [run.settings.seed for run in comparison.runs] == [0, 1]
    assert not list(tmp_path.rglob(".*"))


def test_a_full_disk_leaves_no_half_run_and_the_training_can_be_resumed(tmp_path, cli):
    """Writes fail past a size that the checkpoint is under and the report over."""
    options = {"units": 2, "epochs": 1}
    arguments = ["train", "longlag", "--no-plain-rnn", "--lag=5", "--units=2", "--epochs=1", "--out=run"]
    seqkit.train(data := seqkit.make_longlag("recall", 5), **options)  # so that no kernel has to be cached
    failed = cli(*arguments, code=2, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, 60_000)))
    assert "Cannot write" in failed.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["run.partial"]
    checkpoint = tmp_path / "run.partial" / "fold-0.npz"
    checkpoint.write_bytes((whole := checkpoint.read_bytes())[:999])
    with pytest.raises(seqkit.InputError, match="damaged"):
        seqkit.train(data, out=tmp_path / "run", resume=True, **options)
    checkpoint.write_bytes(whole)
    assert seqkit.train(data, out=tmp_path / "run", resume=True, **options).results["best_epoch"] == 1


def test_other_data_is_not_resumed(tmp_path):
    settings = SeriesSettings()
    first, second = (seqkit.load_series(samples.prices(seed=seed)) for seed in (0, 1))
    with pytest.raises(ResumableError), workspace(tmp_path / "run", first, [settings], overwrite=False, resume=False):
        raise ResumableError
    again = workspace(tmp_path / "run", second, [settings], overwrite=False, resume=True)
    with pytest.raises(seqkit.InputError, match="differs in 'data'"), again:
        pass


def test_ctrl_c_under_overwrite_keeps_the_finished_run(tmp_path):
    finished = seqkit.train(DATA, out=(out := tmp_path / "run"), units=2, epochs=1)
    _, errors, code = signalled(tmp_path, ["train", *FLAGS, "--overwrite"], "run.partial/*.npz", signal.SIGINT)
    assert (code, "--resume" in errors, seqkit.load(out).verdict) == (130, True, finished.verdict)
    finished.results["ending"] = "interrupted"
    with pytest.raises(seqkit.InputError, match="was interrupted"):
        finished.save(out, overwrite=True)
    assert seqkit.train(DATA, out=out, resume=True, overwrite=True, **SETTINGS).results["ending"] == "finished"


def test_tensorboard_logs_may_go_inside_the_run(tmp_path):
    seqkit.train(DATA, out=tmp_path / "run", tensorboard=tmp_path / "run" / "logs", units=2, epochs=1)
    assert seqkit.load(tmp_path / "run").results["ending"] == "finished"
    assert list((tmp_path / "run" / "logs").glob("*tfevents*"))


def test_ctrl_c_waits_for_tensorflows_import_and_offers_no_resume_before_a_checkpoint(tmp_path):
    script = """
import signal, sys
from seqkit.cli import main

def press(event, arguments):
    if event == "import" and arguments[0].startswith("tensorflow.python.platform.") and not pressed:
        pressed.append(True)
        signal.raise_signal(signal.SIGINT)

pressed = []
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
sys.addaudithook(press)
try:
    main()
finally:
    print("keras.layers" in sys.modules)
"""
    command = [sys.executable, "-c", script, "train", *FLAGS, "--out", "run"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout, "--resume" in done.stderr) == (130, "True\n", False), done.stderr
    assert not list(tmp_path.iterdir())
