"""Containers, read-only installs and GPUs."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import samples

import seqkit
from seqkit import machine
from seqkit.backend import keras, tf

GB = 2**30


@pytest.mark.parametrize(
    ("own", "limit"),
    [("0::/", "memory.max"), ("0::/a/b", "a/memory.max"), ("4:memory:/a", "memory/a/memory.limit_in_bytes")],
)
def test_a_containers_memory_limit_counts_and_so_do_jobs(tmp_path, monkeypatch, own, limit):
    (tmp_path / "a" / "b").mkdir(parents=True)
    (tmp_path / "a" / "b" / "memory.max").write_text("max\n")
    (tmp_path / limit).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / limit).write_text(f"{3 * GB // 2}\n")
    (tmp_path / "own").write_text(own)
    monkeypatch.setattr(machine, "CGROUPS", tmp_path)
    monkeypatch.setattr(machine, "OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(machine, "cores", lambda: 4)
    assert machine.memory() == 1.5 * GB
    with pytest.raises(seqkit.InputError, match=r"in 2 jobs, and the limit here is 1\.5 GB"):
        seqkit.compare(seqkit.make_longlag(), jobs=2)


@pytest.mark.slow
def test_one_core_of_a_quota_and_no_writable_cache(tmp_path):
    package = shutil.copytree(Path(seqkit.__file__).parent, tmp_path / "seqkit", ignore=lambda *_: ["__pycache__"])
    for blocked in (package / "kernels" / "__pycache__", tmp_path / "file"):
        blocked.touch()
    env = {name: value for name, value in os.environ.items() if not name.startswith(("NUMBA_", "OMP_", "TF_NUM"))}
    env |= dict.fromkeys(("HOME", "XDG_CACHE_HOME"), str(tmp_path / "file")) | {"LOKY_MAX_CPU_COUNT": "1"}
    script = """
import seqkit
from seqkit.kernels.crew import THREADS
print(THREADS, seqkit.train(seqkit.make_longlag(lag=3), cell="rnn", epochs=1, out="run").results["path"])
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.stdout == "1 fused\n", done.stderr


@pytest.fixture
def gpu(monkeypatch):
    """Make every check that Keras and seqkit have say that there is a GPU."""
    for name in ("list_physical_devices", "list_logical_devices", "get_visible_devices"):
        devices = [tf.config.PhysicalDevice(f"/physical_device:{kind}:0", kind) for kind in ("CPU", "GPU")]
        monkeypatch.setattr(
            tf.config, name, lambda kind=None, d=devices: [x for x in d if kind in (None, x.device_type)]
        )


@pytest.mark.slow
@pytest.mark.usefixtures("gpu")
def test_beside_a_gpu_a_run_keeps_to_the_cpu_path_and_exports(tmp_path):
    (stock := keras.Sequential([keras.layers.Dense(1)])).compile()
    assert stock.jit_compile
    assert "GPU" in seqkit.layers.LSTM(2).execution_path
    run = seqkit.train(seqkit.load_text(samples.reviews(60)), units=4, epochs=1, out=tmp_path / "run")
    assert (run.results["path"], run.model.jit_compile) == ("fused", False)
    loaded = seqkit.load(tmp_path / "run")
    assert loaded.predict(["dull"]).equals(run.predict(["dull"]))
    seqkit.export_onnx(loaded, tmp_path / "a.onnx")
    assert b"Cudnn" not in (tmp_path / "a.onnx").read_bytes()


@pytest.mark.slow
@pytest.mark.usefixtures("gpu")
def test_device_gpu_takes_keras_own_loop_without_xla():
    data = seqkit.load_text(samples.reviews(60))
    on_gpu, on_cpu = (seqkit.train(data, cell="rnn", units=4, epochs=1, dropout=0, device=d) for d in ("gpu", "cpu"))
    assert (on_gpu.results["path"], on_gpu.model.jit_compile) == ("keras (a GPU is visible)", False)
    np.testing.assert_allclose(on_gpu.predict(["dull"]).p_pos, on_cpu.predict(["dull"]).p_pos, atol=1e-3)


@pytest.mark.skipif(bool(tf.config.get_visible_devices("GPU")), reason="there is one")
def test_device_gpu_is_refused_without_one():
    with pytest.raises(seqkit.InputError, match="needs a GPU"):
        seqkit.train(seqkit.make_longlag(), device="gpu")
