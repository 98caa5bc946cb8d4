import os

import pytest

from seqkit.comparing.workers import spread


@pytest.mark.slow
def test_jobs_divide_a_configured_thread_count(monkeypatch):
    names = ["NUMBA_NUM_THREADS", "TF_NUM_INTRAOP_THREADS", "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"]
    for name, value in zip(names, "6661", strict=True):
        monkeypatch.setenv(name, value)
    results = dict(spread(lambda _, name: os.environ[name], None, names, processes=2, cluster=None))
    assert results == {0: "3", 1: "3", 2: "3", 3: "1"}
    assert os.environ["NUMBA_NUM_THREADS"] == "6"
