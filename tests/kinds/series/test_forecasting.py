import numpy as np
import pandas as pd
import pytest
import samples
from scipy import stats

import seqkit
from seqkit.kinds.series.options import SeriesSettings
from seqkit.kinds.series.splits import find_borders
from seqkit.kinds.series.task import SeriesTask, pinball_loss
from seqkit.phrases import show_p

PRICES = samples.prices()
BANDS = ["lower_95", "lower_80", "forecast", "upper_80", "upper_95"]


def like(run, frame, **options):
    settings = {name: getattr(run.settings, name) for name in ("cell", "window", "horizon", "epochs", "refit")}
    return seqkit.train(seqkit.load_series(frame), **settings | options)


def test_altering_the_test_period_changes_no_weight_and_no_earlier_forecast(series_run):
    altered = PRICES.assign(Close=PRICES.Close * np.where(PRICES.index > 350, np.linspace(1, 1.3, 400), 1))
    other = like(series_run, altered)
    for ours, theirs in zip(series_run.model.get_weights(), other.model.get_weights(), strict=True):
        np.testing.assert_array_equal(ours, theirs)
    assert other.results["validation"] == series_run.results["validation"]
    earlier = [
        [row for row in run.results["details"]["recent"] if row["date"] < "2016-05"] for run in (series_run, other)
    ]
    assert earlier[0] == earlier[1] != []
    assert other.metrics["mae"] != series_run.metrics["mae"]


def test_scaled_and_shuffled_prices_give_scaled_forecasts(series_run):
    scaled = PRICES.assign(Close=1000 * PRICES.Close).sample(frac=1, random_state=0)
    forecast = series_run.predict(PRICES)
    np.testing.assert_allclose(like(series_run, scaled).predict(scaled)[BANDS], 1000 * forecast[BANDS], rtol=1e-6)
    assert (np.diff(forecast[BANDS]) >= 0).all()
    assert forecast.date.tolist() == list(pd.bdate_range("2015-01-01", periods=403)[-3:])
    np.testing.assert_allclose(series_run.predict(PRICES.Close.tolist())[BANDS], forecast[BANDS])


def test_the_naive_score_is_the_plain_one_and_evaluate_skips_seen_rows(series_run):
    errors = [PRICES.Close[t + step] - PRICES.Close[t] for t in range(319, 397) for step in (1, 2, 3)]
    assert series_run.baselines["naive"]["mae"] == pytest.approx(np.abs(errors).mean())
    assert series_run.evaluate(PRICES)["metrics"] == series_run.metrics
    assert not series_run.metrics["skill"]
    with pytest.raises(seqkit.InputError, match="Nothing to score"):
        series_run.evaluate(PRICES[:300])
    with pytest.raises(seqkit.InputError, match="last 21 rows"):
        series_run.predict(PRICES[:9])


def test_a_saved_run_keeps_to_its_target_and_says_what_it_dropped(series_run):
    assert series_run.predict(PRICES.assign(AdjClose=5)).equals(series_run.predict(PRICES))
    with pytest.warns(UserWarning, match="no column 'Close', so Last"):
        series_run.predict(PRICES.rename(columns={"Close": "Last"}))
    with pytest.warns(UserWarning, match="last one left is of 2016-02-24"):
        series_run.predict(PRICES.assign(Close=PRICES.Close[:300]))


def test_a_late_zero_does_not_quietly_change_the_kind_of_model():
    with pytest.raises(seqkit.InputError, match=r"Close is 0 on .* --values levels"):
        seqkit.train(seqkit.load_series(PRICES.assign(Close=PRICES.Close.mask(PRICES.index == 390, 0))))


@pytest.mark.slow
def test_planted_persistence_is_found_and_ridge_gets_its_due():
    run = seqkit.train(seqkit.load_series(samples.prices(3000, persistence=0.4)), window=10, epochs=8)
    assert run.metrics["skill"]
    for name in ("naive", "drift", "ridge"):
        assert f"{name} {run.baselines[name]['mae']:.4g}, {show_p(run.baselines[name]['p_value'])}" in run.verdict
    assert "not shown to beat a simpler model (ridge" in run.verdict


@pytest.mark.slow
def test_a_leading_feature_is_used_and_gaps_in_it_are_filled_from_the_past():
    frame = samples.prices(800)
    frame["Hint"] = np.log(frame.Close).diff().shift(-1).mask(frame.index % 50 == 7)
    run = seqkit.train(seqkit.load_series(frame, features=["hint"]), window=20, epochs=15, learning_rate=0.02)
    assert run.metrics["mae"] < 0.6 * run.baselines["naive"]["mae"]


@pytest.mark.slow
def test_a_seasonal_series_around_zero_with_folds_and_refit():
    months = pd.date_range("2000-01-31", periods=200, freq="ME")
    values = 10 * np.sin(np.arange(200) * np.pi / 6) + np.random.default_rng(0).normal(0, 0.3, 200)
    data = seqkit.load_series(pd.DataFrame({"Month": months, "Balance": values}))
    run = seqkit.train(data, folds=2, epochs=4)
    assert run.metrics["mae"] < run.baselines["seasonal_naive"]["mae"]
    assert run.baselines["seasonal_naive"]["mae"] == pytest.approx(np.abs(values[160:] - values[148:-12]).mean())
    assert [fold["forecasts"] for fold in run.results["details"]["by_fold"]] == [20, 20]
    assert run.predictor.seen_until == "2016-08-31"
    assert str(run.predict(data).date[0].date()) == "2016-09-30"


@pytest.mark.parametrize("split", ["0.5,0.7", "200,280", "2015-10-08,2016-01-28"])
def test_no_window_spans_two_series_and_no_target_two_periods(split):
    long = pd.concat([PRICES.assign(Ticker="A"), samples.prices(seed=1)[100:].assign(Ticker="B")])
    tests = []
    for fold in range(3):
        task = SeriesTask(seqkit.load_series(long), SeriesSettings(window=10, horizon=4, folds=3, split=split), fold)
        rows, parts = task.windows.rows, (task.train.origins, task.validation.origins, task.test.origins)
        assert all((rows.series[part - 10] == rows.series[part + 4]).all() for part in parts)
        assert all(rows.dates[a + 4].max() < rows.dates[b + 1].min() for a, b in (parts[:2], parts[1:]))
        tests.append((rows.dates[parts[2] + 1].min(), rows.dates[parts[2] + 4].max()))
    assert tests[0][0] == PRICES.Date[280]
    assert np.all(np.diff(np.ravel(tests)) > np.timedelta64(0, "D"))


def test_a_share_split_reaches_neither_inputs_nor_targets():
    halved = PRICES.assign(Close=PRICES.Close / np.where(PRICES.index >= 100, 4, 1), Open=lambda frame: frame.Close)
    plain, split = (
        SeriesTask(seqkit.load_series(frame, features="Open", split_dates=marks), SeriesSettings(window=10, horizon=2))
        for frame, marks in ((PRICES.assign(Open=PRICES.Close), ()), (halved, "2015-05-21"))
    )
    assert set(plain.train.origins) - set(split.train.origins) == {98, 99}
    assert abs(np.diff(split.windows.path)).max() < 5
    assert abs(np.diff(np.log(split.windows.features[:, 0]))).max() < 0.05


def test_whole_numbers_that_look_like_years_are_years():
    dates = pd.date_range("2005-01-01", "2019-12-31").to_numpy()

    def borders(*split):
        return [str(dates[at])[:10] for at in find_borders(dates, split, 1, 0)[:2]]

    for split in (("2010", "2015"), ("2010", "2015-01-01"), ("20100101", "20150101"), ("1826", "3652")):
        assert borders(*split) == ["2010-01-01", "2015-01-01"]
    assert find_borders(np.arange(3000), ("2010", "2015"), 1, 0) == (2010, 2015, 3000)
    with pytest.raises(seqkit.InputError, match="2025 looks like a year"):
        borders("2010", "2025")


def test_without_dates_evaluate_still_leaves_out_the_rows_that_were_trained_on(series_run):
    assert series_run.evaluate(PRICES.Close.tolist())["metrics"] == series_run.metrics
    assert series_run.evaluate(samples.prices(seed=9).Close.tolist())["details"]["forecasts"] == 400 - 20 - 3


@pytest.mark.slow
def test_a_verdict_opens_with_a_baseline_that_is_clearly_better_and_admits_too_few_forecasts():
    days = pd.date_range("2020-01-01", periods=400)
    values = 10 * (days.day_of_week == 2) + np.random.default_rng(0).normal(0, 0.3, 400)
    data = seqkit.load_series(pd.DataFrame({"Date": days, "Sales": values}))
    weak, long = (seqkit.train(data, bare=True, epochs=1, learning_rate=1e-6, horizon=horizon) for horizon in (1, 30))
    best = min(weak.baselines, key=lambda name: weak.baselines[name]["mae"])
    assert weak.verdict.startswith(f"The {best} baseline is clearly better than the model")
    assert "baseline did better than the model" in long.verdict.split(". ")[0]
    assert "too few independent forecasts" in long.verdict
    assert (long.metrics["skill"], long.baselines["naive"]["p_value"]) == (False, None)


@pytest.mark.slow
@pytest.mark.parametrize(("broken", "named"), [(0, "of fold 1"), (2, "of the refit")])
def test_a_fold_or_refit_that_diverged_is_named(broken, named, monkeypatch):
    initialise, models = SeriesTask.initialise, []

    def spoil(task, model):
        initialise(task, model)
        models.append(model)
        factor = np.nan if len(models) == broken + 1 else 1
        task.loss = lambda y, outputs: factor * pinball_loss(y, outputs)

    monkeypatch.setattr(SeriesTask, "initialise", spoil)
    data = seqkit.load_series(samples.prices(persistence=0.8))
    run = seqkit.train(data, folds=2, refit=True, epochs=2, window=5, clipnorm=None)
    assert run.results["ending"] == "diverged"
    assert f"diverged in epoch 1 {named})" in run.verdict
    assert run.model is models[1 if broken == 2 else 2]


@pytest.mark.slow
def test_flat_stretches_in_new_undated_rows_are_not_taken_for_training_rows():
    rng = np.random.default_rng(0)
    old, new = (pd.DataFrame({"sold": rng.integers(1, 4, 3000) * (rng.random(3000) < 0.02)}) for _ in range(2))
    run = seqkit.train(seqkit.load_series(old), window=10, epochs=1, units=2, refit=False)
    assert run.evaluate(new)["details"]["forecasts"] == 2990
    assert 600 <= run.evaluate(old)["details"]["forecasts"] < 700


@pytest.mark.slow
def test_bands_hold_their_share_of_heavy_tailed_outcomes():
    """An untrained model's bands are normal ones, which are too wide at 80% here, so only calibration can do this."""
    steps = 0.005 * np.random.default_rng(0).standard_t(2.5, 12_000)
    frame = pd.DataFrame({"Date": pd.bdate_range("1970-01-01", periods=12_000), "Close": 100 * np.exp(steps.cumsum())})
    run = seqkit.train(seqkit.load_series(frame), units=2, epochs=1, learning_rate=1e-9, scaling="series", window=2)
    assert run.metrics["coverage_80"] == pytest.approx(0.8, abs=0.03)
    assert run.metrics["coverage_95"] == pytest.approx(0.95, abs=0.015)
    forecast, last = run.predict(frame), frame.Close.iloc[-1]
    for column, level in (("lower_80", 0.1), ("upper_80", 0.9), ("lower_95", 0.025), ("upper_95", 0.975)):
        assert np.log(forecast[column][0] / last) == pytest.approx(0.005 * stats.t.ppf(level, 2.5), rel=0.15)
