"""In a forked child, every entry point answers or raises."""

import os
import subprocess
import sys

import pytest

import seqkit

SCRIPT = """
import gc, os, signal, sys
import pandas as pd
import seqkit

def run_in_child(action, timeout=60, exit_process=os._exit):
    sys.stdout.flush()
    if not (process_id := os.fork()):
        signal.alarm(timeout)
        try:
            print(action())
        except seqkit.InputError as error:
            print("refused" if "forked" in str(error) else error)
        sys.stdout.flush()
        exit_process(0)
    assert os.waitpid(process_id, 0)[1] == 0

def predict_and_delete():
    global served
    is_equal = served.predict(texts).equals(expected)
    del served
    gc.collect()
    return is_equal

served, run, texts = seqkit.load("served"), seqkit.load("run"), ["a dull film"]
expected = served.predict(texts)
run_in_child(predict_and_delete, exit_process=sys.exit)
from seqkit.backend import tf
run_in_child(lambda: len(run.predict(texts)), timeout=600)  # TensorFlow is imported, but has not started
run.predict(texts)
run_in_child(lambda: run.predict(texts))
run_in_child(lambda: run.evaluate(pd.DataFrame({"review": ["one", "two"], "sentiment": ["pos", "neg"]})))
run_in_child(lambda: seqkit.train(seqkit.make_longlag(lag=3), epochs=1))
print(len(run.predict(texts)))
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="forking after threads have started is unsafe elsewhere")
@pytest.mark.usefixtures("undrawn")
def test_forked_child_answers_or_raises(text_run, tmp_path):
    text_run.save(tmp_path / "run")
    seqkit.export_serving(text_run, tmp_path / "served")
    environment = os.environ | {"NUMBA_NUM_THREADS": "2"}
    environment.pop("ORT_DISABLE_TELEMETRY", None)
    result = subprocess.run(
        [sys.executable, "-c", SCRIPT], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert result.stdout.split() == ["True", "1", "refused", "refused", "refused", "1"], result.stderr
