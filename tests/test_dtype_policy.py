"""Runs are float32 under any global Keras setting, and leave that setting unchanged."""

from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest
import samples

import seqkit
from seqkit.backend import keras, on_device

SETTINGS = [("float64", "float64"), ("float32", "mixed_bfloat16"), ("float32", "mixed_float16")]


@contextmanager
def use_settings(floatx, policy):
    keras.config.set_floatx(floatx)
    keras.config.set_dtype_policy(policy)
    try:
        yield
        assert (keras.config.floatx(), keras.config.dtype_policy().name) == (floatx, policy)
    finally:
        keras.config.set_floatx("float32")
        keras.config.set_dtype_policy("float32")


def test_settings_are_restored_after_an_error():
    with use_settings("float64", "mixed_float16"), pytest.raises(KeyError), on_device("cpu"), on_device("cpu"):
        raise KeyError


@pytest.mark.slow
@pytest.mark.usefixtures("undrawn")
@pytest.mark.parametrize("settings", SETTINGS, ids=lambda settings: settings[1])
def test_training_and_loading_ignore_global_settings(settings, tmp_path):
    with use_settings(*settings):
        run = seqkit.train(seqkit.load_text(samples.reviews(60)), units=4, epochs=1, out=tmp_path / "run")
        predictions = seqkit.load(tmp_path / "run").predict(["a dull film"], explain=True)
    assert run.results["path"] == "fused"
    pd.testing.assert_frame_equal(predictions, run.predict(["a dull film"], explain=True), check_exact=True)


@pytest.mark.parametrize("settings", SETTINGS, ids=lambda settings: settings[1])
def test_build_model_follows_global_settings(settings):
    with use_settings(*settings):
        model = seqkit.build_model(2, masked=True, shortcut=1, head="pool", units=2, init="chrono")
        outputs = model({"features": np.ones((1, 3, 2)), "mask": np.ones((1, 3), bool)})
    assert outputs.dtype == settings[1].removeprefix("mixed_")
