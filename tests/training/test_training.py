"""One contract for every cell and kind of data."""

import gc
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import samples

import seqkit
from seqkit.kinds import KINDS
from seqkit.kinds.longlag.options import TASKS
from seqkit.kinds.settings import SEARCHABLE
from seqkit.model.cells import CELLS
from seqkit.options import as_items, read_recipe

LONG_LAG = seqkit.make_longlag("recall", 12)
CASES = {
    "series": (lambda: seqkit.load_series(samples.prices(200)), samples.prices(200), {"naive"}),
    "text": (lambda: seqkit.load_text(samples.reviews(60)), ["a great film"], {"majority", "tfidf"}),
    "longlag": (lambda: LONG_LAG, LONG_LAG.sample(3)[0], {"chance"}),
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", CASES)
@pytest.mark.parametrize("cell", CELLS)
def test_contract(cell, kind, tmp_path, request):
    if cell != "lstm" and kind != "longlag":  # so each cell's figures are drawn once, and each kind's
        request.getfixturevalue("undrawn")
    make, raw, baselines = CASES[kind]
    run = seqkit.train(make(), cell=cell, units=4, epochs=2, out=tmp_path / "a")
    assert baselines <= run.baselines.keys()
    assert {"layer", "before", "after", "at_least", "explodes"} <= run.reach[0].keys()
    assert f"{CELLS[cell].title} ({run.settings.init} init)" in run.verdict
    assert run.results["path"] == "fused"
    assert run.results["best_epoch"] == run.tables["history"].val_loss.idxmin() or run.metrics["solved"]
    json.dumps(run.summary(), allow_nan=False)

    loaded = seqkit.load((tmp_path / "a").rename(tmp_path / "moved"))
    assert [path.name for path in tmp_path.iterdir()] == ["moved"]
    assert loaded.summary() == run.summary()
    pd.testing.assert_frame_equal(loaded.gradients, run.gradients)
    pd.testing.assert_frame_equal(loaded.predict(raw), run.predict(raw))
    assert (
        KINDS[kind].settings.parse(**read_recipe(tmp_path / "moved" / "config.toml")).model_dump()
        == run.settings.model_dump()
    )
    assert (tmp_path / "moved" / "report.html").read_text().count("<svg") >= 7  # figures that were made


@pytest.mark.slow
@pytest.mark.parametrize("task", TASKS[1:])
def test_every_long_lag_task_trains(task):
    run = seqkit.train(seqkit.make_longlag(task, 22), cell="gru", units=8, epochs=2)
    assert run.tables["history"].val_loss.iloc[-1] < run.tables["history"].val_loss[0]
    assert (run.metrics["sequences"] is None) == (not run.metrics["solved"])


@pytest.mark.slow
def test_at_a_long_lag_chrono_gates_succeed_where_a_simple_rnn_fails():
    data = seqkit.make_longlag("recall", 200)
    simple, gated = (seqkit.train(data, cell=cell, epochs=10) for cell in ("rnn", "gru"))
    assert not simple.metrics["solved"]
    assert "vanished" in simple.verdict
    assert gated.metrics["solved"]
    assert gated.reach[0]["at_least"]


@pytest.mark.slow
def test_early_stopping_keeps_the_best_weights():
    data = seqkit.load_series(samples.prices())
    run = seqkit.train(data, learning_rate=0.05, patience=2)
    losses = run.tables["history"].val_loss
    assert run.results["ending"] == "stopped early"
    assert run.results["validation"] == pytest.approx(losses.min())
    assert len(losses) - 1 == losses.idxmin() + 2


@pytest.mark.slow
def test_a_saved_config_repeats_the_run(text_run, tmp_path):
    (tmp_path / "config.toml").write_text(text_run.settings.to_toml())
    again = seqkit.train(seqkit.load_text(samples.reviews()), tmp_path / "config.toml")
    np.testing.assert_array_equal(again.model.get_weights()[0], text_run.model.get_weights()[0])


@pytest.mark.parametrize("recipe", sorted((Path(__file__).parents[2] / "models").glob("*.toml")), ids=lambda p: p.stem)
def test_every_recipe_is_valid(recipe):
    options = read_recipe(recipe)
    fitting = [
        kind for kind in KINDS.values() if options.keys() <= {*kind.settings.model_fields, *kind.sweep.model_fields}
    ]
    swept = {name: options.pop(name) for name in fitting[0].sweep.model_fields if name in options}
    assert fitting[0].sweep.parse(**swept).given().keys() == swept.keys()
    firsts = {name: next(iter(as_items(value))) if name in SEARCHABLE else value for name, value in options.items()}
    assert fitting[0].settings.parse(**firsts).given().keys() == options.keys()


@pytest.mark.slow
def test_a_finished_training_leaves_no_graph_behind():
    def graphs():
        for _ in range(3):
            gc.collect()
        return sum(type(item).__name__.endswith("FuncGraph") for item in gc.get_objects())

    counts = []
    for _ in range(3):
        seqkit.train(LONG_LAG, units=2, epochs=1)
        counts.append(graphs())
    assert counts[2] <= counts[1]
