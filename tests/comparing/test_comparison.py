import json
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
import samples

import seqkit

DATA = seqkit.load_series(samples.prices(300))
# Small enough for one thread everywhere, so that results must agree to the bit.
OPTIONS = {"cells": ["rnn", "gru"], "seeds": 1, "folds": 2, "units": 4, "window": 10, "epochs": 2, "refit": False}


def results(comparison):
    return [(run.settings, run.metrics, run.reach) for run in comparison.runs]


@pytest.fixture(scope="module")
def local():
    return seqkit.compare(DATA, **OPTIONS)


@pytest.mark.slow
def test_a_run_is_the_same_alone_or_in_a_comparison(local):
    alone = seqkit.train(DATA, cell="gru", **{name: OPTIONS[name] for name in OPTIONS.keys() - {"cells", "seeds"}})
    assert alone.metrics == local.runs[1].metrics
    assert (local.winner, local.table.model.tolist()) == (None, ["rnn", "gru"])


@pytest.mark.slow
@pytest.mark.usefixtures("undrawn")
def test_overwriting_a_comparison_keeps_what_a_user_added(local, tmp_path):
    local.save(out := tmp_path / "c")
    added = [out / "runs" / "notes.txt", out / "runs" / "gru-keras-seed0" / "model.onnx"]
    for path in added:
        path.touch()
    local.runs[0].save(out, overwrite=True)
    assert sorted(path for path in (out / "runs").rglob("*") if path.is_file()) == sorted(added)


@pytest.mark.slow
def test_local_processes_give_the_same_results(local):
    assert results(seqkit.compare(DATA, jobs=2, **OPTIONS)) == results(local)


class Cluster:
    """A scheduler and workers on this machine, each in a folder of its own: they share no files."""

    def __init__(self, folder):
        self.folder, self.processes = folder, []

    def start(self, *arguments, prelude=""):
        (own := self.folder / f"process-{len(self.processes)}").mkdir()
        command = [sys.executable, "-c", f"{prelude}\nfrom dask.__main__ import main; main()", *arguments]
        command += ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        self.processes.append(subprocess.Popen(command, cwd=own, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL))

    def add_workers(self, count, prelude=""):
        for _ in range(count):
            self.start("worker", self.address, "--nthreads", "1", "--no-nanny", prelude=prelude)
        self.client.wait_for_workers(count, timeout=60)

    def kill_when_busy(self, victim, workers):
        def watch():
            for _ in range(1200):
                if sum(any("remotely" in key for key in keys) for keys in self.client.processing().values()) == workers:
                    self.client.close()
                    return self.processes[victim].kill()
                time.sleep(0.05)

        threading.Thread(target=watch).start()


@pytest.fixture
def cluster(tmp_path):
    import distributed

    own, found_at = Cluster(tmp_path), tmp_path / "scheduler.json"
    try:
        own.start("scheduler", "--port", "0", "--scheduler-file", str(found_at))
        with distributed.Client(scheduler_file=str(found_at), timeout=60, set_as_default=False) as own.client:
            own.address = json.loads(found_at.read_text())["address"]
            yield own
    finally:
        for process in own.processes:
            process.kill()
            process.wait()


@pytest.mark.slow
def test_a_cluster_gives_the_same_results_and_survives_losing_a_worker(local, cluster):
    cluster.add_workers(2)
    cluster.kill_when_busy(victim=1, workers=2)
    assert results(seqkit.compare(DATA, cluster=cluster.address, **OPTIONS)) == results(local)
    assert cluster.processes[1].poll() is not None


@pytest.mark.slow
@pytest.mark.parametrize(("victim", "message"), [(0, "Lost the Dask scheduler"), (1, "has no workers")])
@pytest.mark.usefixtures("undrawn")
def test_losing_the_scheduler_or_the_last_worker_is_a_resumable_error(local, cluster, victim, message, monkeypatch):
    monkeypatch.setattr("seqkit.comparing.cluster.PATIENCE", 1)
    cluster.add_workers(1)
    cluster.kill_when_busy(victim, workers=1)
    with pytest.raises(seqkit.InputError, match=f"{message}.*--resume"):
        seqkit.compare(DATA, cluster=cluster.address, out=cluster.folder / "c", **OPTIONS)
    if victim:
        assert results(seqkit.compare(DATA, out=cluster.folder / "c", resume=True, **OPTIONS)) == results(local)


@pytest.mark.parametrize(
    ("prelude", "theirs"),
    [("import seqkit; seqkit.__version__ = '9'", "9 "), ("import sys; sys.modules['seqkit'] = None", "an older")],
    ids=["newer", "missing"],
)
def test_a_worker_with_another_version_is_refused(cluster, prelude, theirs):
    cluster.add_workers(1, prelude)
    with pytest.raises(seqkit.InputError, match=f"a worker has {theirs}"):
        seqkit.compare(DATA, cluster=cluster.address, **OPTIONS)


@pytest.mark.slow
def test_sweeps_name_their_models_and_one_that_diverges_ends_nothing(tmp_path):
    wild = {"activation": "linear", "recurrent_gain": 10, "units": 4, "epochs": 1, "seeds": 1}
    comparison = seqkit.compare(
        seqkit.make_longlag("adding", 60),
        cells="rnn,gru",
        init=["keras", "chrono"],
        clipnorm=[None],
        out=tmp_path / "c",
        **wild,
    )
    assert comparison.table.set_index("model").diverged.to_dict() == {"rnn": 1, "gru-keras": 0, "gru-chrono": 0}
    assert comparison.runs[0].reach[0]["explodes"]
    assert all(np.isfinite(weight).all() for weight in comparison.runs[0].model.get_weights())
    assert sorted(path.name for path in (tmp_path / "c").iterdir()) == [
        "comparison.json",
        "gradients.svg",
        "report.html",
        "runs",
        "table.csv",
    ]


@pytest.mark.slow
def test_the_verdict_says_that_no_model_beats_the_baseline_and_ends_on_the_scores(local):
    assert local.verdict.startswith("No model is shown to beat the best baseline")
    assert "did best on validation data. Test mase:" in local.verdict


@pytest.mark.slow
@pytest.mark.usefixtures("undrawn")
def test_saved_runs_are_ranked_as_fresh_ones(tmp_path):
    fresh = seqkit.compare(DATA, out=tmp_path / "c", **OPTIONS | {"seeds": 2, "folds": 1, "refit": True})
    saved = [
        seqkit.load(tmp_path / "c" / "runs" / f"{cell}-keras-seed{seed}") for cell in ("rnn", "gru") for seed in (0, 1)
    ]
    assert seqkit.Comparison(saved).verdict == fresh.verdict
    assert "on validation data by" in fresh.verdict
