import numpy as np
import pandas as pd
import pytest
import samples
from scipy.signal import lfilter

import seqkit
from seqkit.gradients.memory import draw_donors
from seqkit.kinds.series.echoes import short_window
from seqkit.kinds.series.windows import Swap
from seqkit.results import Scores
from seqkit.training.planning import plan, settings_for

QUICK = {"plain_rnn": True, "verbose": False}


@pytest.mark.slow
def test_a_long_lag_is_located_and_the_plain_rnns_memory_is_blamed(tmp_path):
    run = seqkit.train(seqkit.make_longlag("adding", 200), cell="gru", out=tmp_path / "run", **QUICK)
    assert run.metrics["solved"]
    assert 170 < run.memory <= 201
    assert (run.plain_rnn["lacks"], run.findings) == ("memory", [])
    assert run.verdict.endswith("it lacks memory.")
    assert [run.bare_model[key] for key in ("cell", "metrics", "memory")] == ["gru", run.metrics, run.memory]
    assert "Where does a plain RNN fail?" in (tmp_path / "run" / "report.html").read_text()
    pd.testing.assert_frame_equal(seqkit.load(tmp_path / "run").tables["memory"], run.tables["memory"])


@pytest.mark.slow
def test_daily_returns_have_no_long_dependency_to_miss():
    run = seqkit.train(seqkit.load_series(samples.prices()), epochs=2, folds=2, refit=False, **QUICK)
    assert (run.memory, run.findings) == (0, [])
    assert run.verdict.endswith("this run shows no long dependency.")


def echoing(lag, cycles=60):
    values = np.random.default_rng(0).normal(size=(cycles, lag))
    for cycle in range(1, cycles):
        values[cycle] += 0.8 * values[cycle - 1]
    hours = pd.date_range("2024-01-01", periods=values.size, freq="h")
    return seqkit.load_series(pd.DataFrame({"date": hours, "value": 50 + values.ravel()}))


@pytest.mark.slow
def test_an_echo_in_a_series_is_located_in_its_own_units():
    run = seqkit.train(echoing(70), window=120, season=1, horizon=2, epochs=1, refit=False, **QUICK)
    assert 69 <= run.memory <= 80
    assert f"Only the full model, with its linear parts, uses the last {run.memory} hours" in run.verdict
    assert run.plain_rnn["lacks"] != "memory"
    assert min(model["metrics"]["mae"] for model in (run.bare_model, run.plain_rnn)) > 1.3 * run.metrics["mae"]


@pytest.mark.parametrize(("window", "count"), [(48, 1), (100, 0)])
def test_an_echo_from_beyond_the_window_is_a_finding(window, count):
    task = plan(data := echoing(70), settings_for(data, {}, {"window": window}))
    findings = short_window(task.windows, task.train.usable)
    assert [finding["fix"] for finding in findings] == ["--season 70 --window 210"] * count


def test_advised_window_is_a_multiple_of_the_segment():
    task = plan(data := echoing(70), settings_for(data, {}, {"window": 48, "segment": 8}))
    (finding,) = short_window(task.windows, task.train.usable)
    assert finding["fix"] == "--season 70 --window 216"


def test_an_echo_with_the_opposite_sign_is_no_season():
    values = lfilter([1], [1, *[0] * 69, 0.9], np.random.default_rng(0).normal(size=4000))
    task = plan(data := seqkit.load_series(pd.DataFrame({"value": values})), settings_for(data, {}, {}))
    assert [finding["fix"] for finding in short_window(task.windows, task.train.usable)] == ["--window 87"]


def driven(lag):
    rng = np.random.default_rng(0)
    driver = rng.normal(size=4000)
    table = pd.DataFrame({"value": 50 - np.roll(driver, lag) + rng.normal(0, 0.3, 4000), "driver": driver})
    return seqkit.load_series(table, target="value", features="driver")


@pytest.mark.slow
@pytest.mark.parametrize("data", [echoing(260, cycles=20), driven(260)], ids=["itself", "an input"])
@pytest.mark.usefixtures("undrawn")
def test_an_echo_from_far_back_in_the_window_is_used_and_saved(data, tmp_path):
    run = seqkit.train(data, window=400, segment=20, season=1, epochs=1, out=tmp_path / "run", verbose=False)
    assert 260 <= run.memory <= 290
    assert run.metrics["mae"] < 0.75 * run.baselines["median"]["mae"]
    pd.testing.assert_frame_equal(seqkit.load(tmp_path / "run").predict(data), run.predict(data))


def test_an_input_that_acts_from_beyond_the_window_is_a_finding():
    task = plan(data := driven(200), settings_for(data, {}, {}))
    (finding,) = short_window(task.windows, task.train.usable)
    assert "those of 'driver' 200 rows earlier" in finding["evidence"]
    assert finding["fix"] == "--window 250"


@pytest.mark.slow
def test_the_evidence_of_a_word_is_swapped_with_it():
    rng = np.random.default_rng(0)
    words, labels = rng.choice(samples.FILLER, (400, 60)), rng.choice(["yes", "no"], 400)
    words[:, -40] = labels
    texts = pd.DataFrame({"text": map(" ".join, words), "label": labels})
    run = seqkit.train(seqkit.load_text(texts), epochs=2, units=4, verbose=False)
    assert 40 <= run.memory <= 44


@pytest.mark.slow
def test_a_rocket_that_has_seen_the_validation_sequences_does_not_lengthen_the_memory():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(300, 80, 1)), rng.integers(2, size=300)
    x[:, -3:] += 4 * (2 * y - 1)[:, None, None]
    run = seqkit.train(seqkit.load_sequences(x, y), epochs=2, units=8, **QUICK)
    assert 1 <= run.memory <= 3
    assert run.plain_rnn["metrics"]["accuracy"] > 0.9
    assert run.plain_rnn["lacks"] == "nothing"


@pytest.mark.slow
def test_a_run_whose_gates_start_shut_is_told_so(capsys):
    run = seqkit.train(seqkit.make_longlag("recall", 100), init="keras", epochs=1, units=4)
    assert [(finding["cause"], finding["fix"]) for finding in run.findings] == [("vanishing", "--init chrono")]
    assert "Fix: --init chrono" in capsys.readouterr().err


@pytest.mark.parametrize("persistence", [0.5, 0.9, 1])
def test_swapped_rows_lead_up_to_those_that_stay(persistence):
    """In a first-order autoregression, the swapped windows are again such windows, with the same mean."""
    values = 50 + lfilter([1], [1, -persistence], np.random.default_rng(0).normal(size=20_000))
    data = seqkit.load_series(pd.DataFrame({"value": values}))
    windows, origins = plan(data, settings_for(data, {}, {})).windows, np.arange(10_000, 20_000, 10)
    donors = np.zeros(len(values), int)
    donors[origins] = origins[draw_donors(len(origins))]
    own, swapped = windows.past_values(origins), windows.swapping(Swap(3, donors)).past_values(origins)
    np.testing.assert_array_equal(swapped[:, -3:], own[:, -3:])
    assert abs(np.corrcoef(np.diff(swapped)[:, 10], np.diff(own)[:, 10])[0, 1]) < 0.1
    np.testing.assert_allclose(np.diff(swapped).std(axis=0), np.diff(own).std(), rtol=0.12)
    assert swapped.mean(axis=1).std() == pytest.approx(own.mean(axis=1).std(), rel=0.12)


@pytest.mark.parametrize(("ridge", "has_failed"), [(0.995, False), (0.8, True)])
def test_losing_to_a_baseline_is_a_failure_only_where_one_finds_a_pattern(ridge, has_failed):
    task = plan(data := seqkit.load_series(samples.prices()), settings_for(data, {}, {}))
    baselines = {"naive": {"mae": 1.0}, "drift": {"mae": 1.01}, "ridge": {"mae": ridge}}
    assert task.has_failed(Scores({"mae": 1.05}, baselines, "", opening="A baseline is better.")) == has_failed
    assert not task.has_failed(Scores({"mae": 0.7}, baselines, ""))


@pytest.mark.slow
def test_a_short_series_makes_no_claim_about_memory():
    run = seqkit.train(
        seqkit.load_series(pd.DataFrame({"n": np.arange(40.0) % 7})), horizon=6, epochs=1, refit=False, **QUICK
    )
    assert run.verdict.endswith("too few, or too correlated, for a test of memory.")
