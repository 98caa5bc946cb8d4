import gc
import os
import subprocess
import sys
import warnings

import pytest
import samples

import seqkit
from seqkit.cli import main
from seqkit.kernels.ahead import compile_ahead
from seqkit.kinds.settings import Settings

collect_ignore = ["toys.py"]  # which a search for doctests would import, and so register, a second time
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # for the tests that import ONNX Runtime themselves
gc.set_threshold(100_000)  # as on the command line


def pytest_configure(config):
    """Each worker has one core, where idle threads of BLAS and TensorFlow would spin at the others' cost."""
    if config.getoption("numprocesses", None):
        os.environ.update(OMP_NUM_THREADS="1", TF_NUM_INTRAOP_THREADS="1")
        compile_ahead()  # while the workers start


def pytest_collection_finish():
    gc.freeze()  # so that the collector need not look through TensorFlow's modules again


@pytest.fixture(scope="session", autouse=True)
def plain_rnn_only_when_asked():
    """The bare model and the plain RNN would double the time of these tiny runs. Subprocesses still train them."""
    with_defaults = Settings.with_defaults
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Settings, "with_defaults", lambda own, usual: with_defaults(own, usual | {"plain_rnn": False}))
        yield


@pytest.fixture(scope="session")
def series_run():
    return seqkit.train(seqkit.load_series(samples.prices()), cell="gru", window=20, horizon=3, epochs=2, refit=False)


@pytest.fixture(scope="session")
def text_run():
    return seqkit.train(seqkit.load_text(samples.reviews()), units=8, embedding=8, epochs=12, layers=2)


@pytest.fixture(scope="session")
def sequences_run():
    data = seqkit.load_sequences(samples.walks(), id_column="walk", label_column="activity")
    return seqkit.train(data, epochs=1, units=4, verbose=False)


@pytest.fixture(scope="session")
def longlag_run():
    return seqkit.train(seqkit.make_longlag("copy", 3), epochs=1, units=4, verbose=False)


@pytest.fixture
def undrawn(monkeypatch):
    """For tests that save runs to try something else. A report's figures are made, but not drawn, which is slow."""
    monkeypatch.setattr("seqkit.report.page.inline_svg", lambda _: "<svg></svg>")


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """As `cli`, but in this process, which has TensorFlow loaded already."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("warnings.formatwarning", warnings.formatwarning)  # to undo what `main` sets

    def run(*arguments, code=0):
        monkeypatch.setattr(sys, "argv", ["seqkit", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            main()
        printed = capsys.readouterr()
        assert ending.value.code == code, printed.err
        return printed

    return run


@pytest.fixture
def cli(tmp_path):
    """Run `python -m seqkit` in a scratch folder."""

    def run(*arguments, code=0, **options):
        command = [sys.executable, "-m", "seqkit", *map(str, arguments)]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, **options)
        assert done.returncode == code, done.stderr
        return done

    return run
