import onnxruntime
import pandas as pd
import pytest
import samples

import seqkit
from seqkit.model.export import to_onnx
from seqkit.model.network import Network
from seqkit.model.served import ServedNetwork

TEXTS = ["a superb film with a lovely cast", "dull", "", "never seen words but great"]


def assert_onnx_agrees(run, raw, path):
    seqkit.export_onnx(run, path)
    (outputs,) = onnxruntime.InferenceSession(path).run(["output"], run.encode(raw))
    pd.testing.assert_frame_equal(run.decode(outputs, raw), run.predict(raw), atol=1e-4, rtol=0)


@pytest.mark.slow
def test_text_and_series(text_run, series_run, tmp_path):
    assert_onnx_agrees(text_run, TEXTS, tmp_path / "text.onnx")
    assert_onnx_agrees(series_run, samples.prices(), tmp_path / "series.onnx")


@pytest.mark.slow
@pytest.mark.parametrize("cell", ["rnn", "peephole", "mingru"])
def test_bare_models(cell, tmp_path):
    run = seqkit.train(seqkit.load_text(samples.reviews(60)), cell=cell, bare=True, units=4, epochs=2)
    assert_onnx_agrees(run, TEXTS, tmp_path / "bare.onnx")


def test_an_export_that_differs_from_the_model_is_not_written(series_run, tmp_path, monkeypatch):
    other = seqkit.build_model(3, series_run.model.output_shape[1], units=2)
    monkeypatch.setattr("seqkit.model.export.to_stock", lambda _: seqkit.layers.to_stock(other))
    with pytest.raises(seqkit.InputError, match="does not match"):
        seqkit.export_onnx(series_run, tmp_path / "a.onnx")
    assert not list(tmp_path.iterdir())


def test_onnx_runtime_uses_the_configured_thread_count(monkeypatch):
    network = ServedNetwork(to_onnx(Network(seqkit.build_model(1, cell="rnn", units=1))))
    monkeypatch.setenv("NUMBA_NUM_THREADS", "3")
    assert network._get_session().get_session_options().intra_op_num_threads == 3
