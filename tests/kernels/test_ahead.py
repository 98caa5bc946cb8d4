import os
import subprocess
import sys
from unittest import mock

import pytest

from seqkit.kernels import ahead

FIRST_RUN = """
import threading
from numba.core import event
from seqkit.kernels import ahead

ahead.compile_ahead()
for waiting in threading.enumerate()[1:]:
    waiting.join()
with event.install_recorder("numba:compile") as compiled:
    ahead.forward(ahead.PLAIN, taped=True), ahead.backward(ahead.PLAIN, ahead.ON, want_steps=False)
print(len(compiled.buffer), ahead.cache_lacks(ahead.loops_for("rnn_tanh")[1], "rnn_tanh"))
"""


@pytest.mark.slow
def test_a_second_process_leaves_nothing_of_the_plain_rnn_to_compile(tmp_path):
    (tmp_path / "numba.py").write_text("raise SystemExit(3)")  # a user's file, which must not be imported
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "NUMBA_NUM_THREADS": "2"}
    assert subprocess.check_output([sys.executable, "-Pc", FIRST_RUN], cwd=tmp_path, env=env, text=True) == "0 False\n"


@pytest.mark.parametrize(
    ("name", "value", "processes"),
    [
        ("seqkit.kernels.ahead.THREADS", 2, 1),
        ("seqkit.kernels.ahead.THREADS", 1, 0),
        ("seqkit.kernels.compiling.cache_folder", lambda: None, 0),
        ("sys.frozen", True, 0),
    ],
)
def test_none_is_started_where_it_could_not_help(tmp_path, monkeypatch, name, value, processes):
    monkeypatch.setattr(ahead, "THREADS", 2)
    monkeypatch.setattr("seqkit.kernels.compiling.cache_folder", lambda: tmp_path)
    monkeypatch.setattr(name, value, raising=False)
    with mock.patch("subprocess.Popen", side_effect=OSError) as start:
        ahead.compile_ahead.__wrapped__()
    assert start.call_count == processes
