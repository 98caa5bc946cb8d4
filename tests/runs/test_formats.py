"""Runs that a release saved open in every later one. They were saved once, and must never be regenerated."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import seqkit
from seqkit.kinds.base import State
from seqkit.kinds.series.preprocessing import Preprocessing
from seqkit.runs.format import FORMAT

TESTS = Path(__file__).parents[1]
EXPECTED = sorted(TESTS.glob("format_*/*.json"))


def test_every_format_has_its_runs():
    assert {path.parent.name for path in EXPECTED} == {f"format_{number + 1}" for number in range(FORMAT)}


@pytest.mark.slow
@pytest.mark.parametrize("path", EXPECTED, ids=lambda path: f"{path.parent.name}-{path.stem}")
@pytest.mark.filterwarnings("ignore:The model knows no word")
def test_a_released_run_still_opens_whole(path, tmp_path, request):
    if path.parent.name == f"format_{FORMAT}":  # other tests draw the figures of such runs
        request.getfixturevalue("undrawn")
    run, expected = seqkit.load(path.with_suffix("")), json.loads(path.read_text("utf-8"))
    raw = expected["input"]
    if run.settings.kind == "longlag":
        raw = {key: np.array(values) for key, values in raw.items()} if isinstance(raw, dict) else np.array(raw)
    elif isinstance(raw, dict):
        raw = pd.DataFrame(raw)
    run.save(tmp_path / "again")
    again = seqkit.load(tmp_path / "again")
    assert again.verdict == expected["verdict"]
    assert again.predictions.shape == tuple(expected.get("held_out", (0, 0)))
    pd.testing.assert_frame_equal(again.gradients, run.gradients, rtol=1e-12, atol=0)
    assert_has(again.predict(raw), expected["predictions"])
    for name, columns in expected.get("baselines", {}).items():
        assert_has(again.predict(raw, model=name), columns)
    if "evaluation" in expected:
        scores = again.evaluate(raw)
        everyone = {"model": scores["metrics"], **scores["baselines"]}
        found = {name: own[expected["metric"]] for name, own in everyone.items()}
        assert found == pytest.approx(expected["evaluation"], rel=1e-4)


def test_saved_series_names_are_normalised_like_those_of_new_data():
    run = seqkit.load(TESTS / "format_2" / "bare-series")
    values, arrays = run.predictor.preprocessing.state()
    scale = values["scales"]["sales"]
    state = State(values | {"scales": {"North\u00a0Street": scale}}, arrays)
    assert Preprocessing.restore(run.settings, state).scales == {"North Street": scale}


def assert_has(table, columns):
    for name, values in columns.items():
        if table[name].dtype.kind == "f":
            np.testing.assert_allclose(table[name], values, rtol=1e-4)
        else:
            np.testing.assert_array_equal(table[name].astype(str) if name == "date" else list(table[name]), values)
