"""The default model for levels, end to end."""

import numpy as np
import pandas as pd
import pytest

import seqkit
from seqkit.kinds.series.fingerprints import seen_hashes, unseen_rows
from seqkit.kinds.series.options import SeriesSettings
from seqkit.kinds.series.outliers import blank_outliers
from seqkit.kinds.series.task import SeriesTask
from seqkit.significance import noise_across

BANDS = ["lower_95", "lower_80", "forecast", "upper_80", "upper_95"]
WEEK = np.array([100.0, 100, 100, 100, 100, 300, 20])
QUICK = {"epochs": 2, "units": 8, "verbose": False}


def weekly(days=400, seed=0):
    dates = pd.date_range("2021-01-04", periods=days)
    return pd.DataFrame(
        {"date": dates, "sales": WEEK[dates.day_of_week] + np.random.default_rng(seed).normal(0, 3, days)}
    )


def shops(days=260, ahead=5):
    """A promotion adds half and a fair doubles. The last rows have no sales yet."""
    rng, parts = np.random.default_rng(0), []
    for shop, size in (("a", 10), ("b", 100), ("c", 1000)):
        rows = pd.DataFrame({"date": pd.date_range("2022-01-03", periods=days), "shop": shop})
        rows["promotion"] = (rng.random(days) < 0.2).astype(int)
        rows["event"] = rng.choice(["", "Fair", "Strike"], days, p=[0.8, 0.1, 0.1])
        effects = (1 + rows.promotion / 2) * rows.event.map({"": 1, "Fair": 2, "Strike": 0.5})
        parts.append(rows.assign(sales=(size * effects * rng.normal(1, 0.03, days))[: days - ahead]))
    return pd.concat(parts, ignore_index=True)


def task_for(frame, loading=None, **settings):
    data = seqkit.load_series(frame, **(loading or {}))
    return SeriesTask(data, SeriesSettings.parse(**data.options.model_dump() | settings))


@pytest.fixture(scope="module")
def run():
    return seqkit.train(seqkit.load_series(weekly()), horizon=7, **QUICK)


@pytest.fixture(scope="module")
def known_run():
    data = seqkit.load_series(shops(), target="sales", known=["promotion", "event"])
    return seqkit.train(data, horizon=5, units=8, verbose=False)


@pytest.mark.slow
def test_the_season_stays_in_phase_whatever_rows_are_missing_and_however_few_are_given(run):
    rows = weekly()
    long_ago = rows[:30].assign(date=rows.date[:30] - pd.Timedelta(weeks=1000))
    blanked = rows.assign(sales=rows.sales.mask(rows.index % 11 == 5))
    for given in (rows, rows.drop(398), rows.drop(range(385, 396)), rows[-21:], pd.concat([long_ago, rows[-21:]])):
        forecast = run.predict(given)
        assert forecast.date.tolist() == list(pd.date_range("2022-02-08", periods=7))
        np.testing.assert_allclose(forecast.forecast, WEEK[forecast.date.dt.day_of_week], atol=12)
    np.testing.assert_allclose(run.predict(seqkit.load_series(blanked)).forecast, np.roll(WEEK, -1), atol=12)
    np.testing.assert_allclose(run.predict(rows.sales.tolist()).forecast, np.roll(WEEK, -1), atol=12)
    assert np.isfinite(run.predict(rows[:1])[BANDS]).all(axis=None)


@pytest.mark.slow
@pytest.mark.parametrize("factor", [1e-9, 0.01, 1e12])
def test_a_smaller_or_larger_series_gets_the_same_forecast_to_scale(run, factor):
    scaled = run.predict(weekly().assign(sales=lambda rows: factor * rows.sales))
    np.testing.assert_allclose(scaled[BANDS], factor * run.predict(weekly())[BANDS], rtol=1e-4)


@pytest.mark.slow
def test_another_frequency_is_refused(run, series_run):
    for freq, found in (("h", "every hour"), ("W", "every week"), ("MS", "every month")):
        with pytest.raises(seqkit.InputError, match=f"a row every day, but this data has one {found}"):
            run.predict(weekly().assign(date=pd.date_range("2000-01-01", periods=400, freq=freq)))
    with pytest.raises(seqkit.InputError, match="every hour"):
        series_run.predict(pd.DataFrame({"Date": pd.date_range("2000", periods=99, freq="h"), "Close": 5.5}))


@pytest.mark.slow
def test_the_saved_model_has_seen_every_row_and_the_scored_one_no_test_row(run):
    altered = weekly().assign(sales=lambda rows: rows.sales * np.where(rows.index >= 320, -1.5, 1))
    first, second = (
        seqkit.train(seqkit.load_series(rows), horizon=7, refit=False, **QUICK) for rows in (weekly(), altered)
    )
    for ours, theirs in zip(first.model.get_weights(), second.model.get_weights(), strict=True):
        np.testing.assert_array_equal(ours, theirs)
    pd.testing.assert_frame_equal(first.predict(weekly()), second.predict(weekly()))
    assert (first.metrics, first.baselines) == (run.metrics, run.baselines)
    assert first.evaluate(weekly())["metrics"] == first.metrics
    assert (first.predictor.seen_until, run.predictor.seen_until) == ("2021-11-19", "2022-02-07")
    assert not np.array_equal(first.model.get_weights()[0], run.model.get_weights()[0])
    with pytest.raises(seqkit.InputError, match="--no-refit"):
        run.evaluate(weekly())
    assert run.evaluate(weekly(403))["details"]["forecasts"] == 1  # fewer new rows than the horizon


@pytest.mark.parametrize("scaling", ["window", "series"])
def test_no_input_depends_on_a_later_value(scaling):
    rows = shops().assign(rain=lambda rows: np.random.default_rng(1).gamma(1, size=len(rows)))
    is_later = rows.date > "2022-08-01"
    altered = rows.assign(sales=rows.sales.mask(is_later, -rows.sales), rain=rows.rain.mask(is_later, 50))
    loading = {"target": "sales", "known": "promotion", "features": "rain"}
    ours, theirs = (task_for(given, loading, horizon=5, scaling=scaling).windows for given in (rows, altered))
    origins = np.flatnonzero(ours.rows.dates == np.datetime64("2022-08-01"))
    for own, other in zip(ours.encode(origins), theirs.encode(origins), strict=True):
        np.testing.assert_array_equal(own, other)
    np.testing.assert_array_equal(ours.lowest(origins), theirs.lowest(origins))


@pytest.mark.slow
def test_mase_and_the_plain_baselines_are_what_their_definitions_give():
    rng = np.random.default_rng(0)
    series = {f"s{n}": 10.0**n * (5 + np.resize([0, 2, 1, -2], 20 + 4 * n) + rng.random(20 + 4 * n)) for n in range(5)}
    long = pd.concat(pd.DataFrame({"unique_id": name, "y": values}) for name, values in series.items())
    found = seqkit.train(seqkit.load_series(long), horizon=4, season=4, split="26,32", refit=False, **QUICK)

    def mase(forecast):
        return np.mean(
            [np.abs(y[-4:] - forecast(y[:-4])).mean() / np.abs(y[4:-4] - y[:-8]).mean() for y in series.values()]
        )

    assert found.results["details"]["forecasts"] == 5  # one each, as undated series end together
    assert found.baselines["naive"]["mase"] == pytest.approx(mase(lambda y: y[-1]))
    assert found.baselines["seasonal_naive"]["mase"] == pytest.approx(mase(lambda y: y[-4:]))
    assert found.baselines["median"]["mase"] == pytest.approx(mase(lambda y: np.quantile(y, 0.5, method="lower")))
    own = found.predict(long[long.groupby("unique_id").cumcount(ascending=False) >= 4])
    forecasts = iter(own.forecast.to_numpy().reshape(5, 4))
    assert found.metrics["mase"] == pytest.approx(mase(lambda y: next(forecasts)), rel=1e-4)
    assert "MASE" in found.verdict


@pytest.mark.slow
def test_forty_months_are_enough(tmp_path):
    months = np.arange(52)
    truth = 200 + 2 * months + 40 * np.sin(months * np.pi / 6)
    values = truth[:40] + np.random.default_rng(0).normal(0, 4, 40)
    rows = pd.DataFrame({"month": pd.date_range("2020-01-01", periods=40, freq="BMS"), "orders": values})
    seqkit.train(seqkit.load_series(rows), horizon=12, out=tmp_path / "run", verbose=False)
    forecast = seqkit.load(tmp_path / "run").predict(rows)
    assert forecast.date.tolist() == list(pd.date_range("2020-01-01", periods=52, freq="BMS")[40:])
    assert np.abs(forecast.forecast - truth[40:]).mean() < np.abs(values[-12:] - truth[40:]).mean() / 2
    assert ((forecast.lower_95 < truth[40:]) & (truth[40:] < forecast.upper_95)).all()


@pytest.mark.slow
def test_known_numbers_and_categories_move_the_forecast_as_they_moved_the_past(known_run):
    rows = shops()
    is_ahead = rows.sales.isna()
    rows.loc[is_ahead, "promotion"] = np.tile([0, 1, 0, 0, 0], 3)
    rows.loc[is_ahead, "event"] = np.tile(["", "", "FAIR", "Strike", ""], 3)
    expected = np.outer([10, 100, 1000], [1, 1.5, 2, 0.5, 1]).ravel()
    np.testing.assert_allclose(known_run.predict(rows).forecast, expected, rtol=0.15)
    assert known_run.baselines["ridge"]["mase"] < 0.5 * known_run.baselines["median"]["mase"]  # it gets them too
    assert known_run.results["data"]["dropped"] == {}


@pytest.mark.slow
def test_predict_says_which_known_values_are_missing(known_run):
    rows = shops()
    with pytest.raises(seqkit.InputError, match="'promotion', 'event' are missing for 'a' on '2022-09-15'"):
        known_run.predict(rows.dropna())
    with pytest.warns(UserWarning, match="of 'promotion' are missing for 'c' on '2022-09-19'. After"):
        found = known_run.predict(rows.assign(promotion=rows.promotion[:-1]))
    assert set(found.series) == {"a", "b"}
    with pytest.warns(UserWarning, match="never saw 'flood' in 'event'"):
        known_run.predict(rows.assign(event=rows.event.mask(rows.index == 259, "Flood")))


@pytest.mark.slow
def test_a_run_with_a_decoder_is_the_same_saved_exported_and_in_two_halves(known_run, tmp_path):
    import onnxruntime

    known_run.save(tmp_path / "run")
    again, expected = seqkit.load(tmp_path / "run"), known_run.predict(shops())
    pd.testing.assert_frame_equal(again.predict(shops()), expected)
    seqkit.export_onnx(again, tmp_path / "model.onnx")
    (outputs,) = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(None, again.encode(shops()))
    pd.testing.assert_frame_equal(again.decode(outputs, shops()), expected, rtol=1e-3)


@pytest.mark.parametrize("bare", [False, True])
def test_flags_attributes_and_categories_survive_scaling(bare):
    parts = [weekly().assign(shop=n, open=n % 2, area=50.0 * n, kind="xyz"[n]) for n in range(3)]
    for column in ("open", "area", "kind"):
        loading = {"target": "sales", "series_column": "shop", "features": column}
        windows = task_for(pd.concat(parts), loading, bare=bare).windows
        first, second, _ = windows.encode(windows.rows.lasts).features
        assert np.abs(first - second).max() > 0.5


@pytest.mark.slow
def test_counts_stay_above_zero_a_constant_stays_put_and_an_early_end_is_named():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"date": pd.date_range("2020-01-01", periods=300), "fixed": 0.001})
    rows["rare"] = rng.poisson(4, 300) * (rng.random(300) < 0.2)
    rows["balance"] = rng.normal(0, 1, 300)
    rows["gone"] = pd.Series(rng.poisson(1, 150))
    found = seqkit.train(seqkit.load_series(rows), horizon=3, **QUICK)
    assert any("Ended early" in note and "gone (2020-05-29)" in note for note in found.warnings)
    assert any("Not scored" in note and "'gone'" in note for note in found.warnings)
    with pytest.warns(UserWarning, match="Ended early"):
        forecast = found.predict(seqkit.load_series(rows.assign(balance=rows.balance.abs()))).set_index("series")
    assert forecast.loc[["rare", "gone"], BANDS].min(axis=None) == 0
    assert found.predict(seqkit.load_series(rows, target="rare"))[BANDS].min(axis=None) == 0
    assert forecast.lower_95["balance"].max() < 0  # as it was in training
    assert (forecast.loc["fixed", BANDS] == 0.001).all(axis=None)
    assert not found.metrics["skill"]


@pytest.mark.slow
def test_a_suspension_in_the_validation_rows_does_not_collapse_the_bands():
    returns = np.random.default_rng(0).normal(0, 0.01, 600)
    returns[380:490] = 0
    rows = pd.DataFrame({"Date": pd.bdate_range("2020-01-01", periods=600), "Close": 100 * np.exp(returns.cumsum())})
    forecast = seqkit.train(seqkit.load_series(rows), **QUICK).predict(rows)
    assert np.log(forecast.upper_95[0] / forecast.lower_95[0]) == pytest.approx(2 * 0.0196, rel=0.25)


@pytest.mark.slow
def test_a_cycle_that_no_calendar_names_is_found_and_seasonal_naive_needs_no_window():
    values = np.sin(np.arange(1500) * 2 * np.pi / 17) + np.random.default_rng(0).normal(0, 0.1, 1500)
    data = seqkit.load_series(pd.DataFrame({"level": values}))
    assert seqkit.train(data, horizon=9, refit=False, **QUICK).metrics["mae"] < 0.11  # the noise alone gives 0.08
    short = seqkit.train(data, season=17, window=4, bare=True, refit=False, **QUICK)
    assert short.baselines["seasonal_naive"]["mae"] == pytest.approx(np.abs(values[1200:] - values[1183:-17]).mean())


@pytest.mark.parametrize(("weekend", "seasons"), [(0, [24]), (1, [24, 168])])
def test_a_longer_season_is_added_without_dates_only_if_it_is_there(weekend, seasons):
    hours = np.arange(2000)
    values = np.sin(hours * np.pi / 12) + weekend * (hours % 168 >= 120) + np.random.default_rng(0).normal(0, 0.3, 2000)
    assert task_for(pd.DataFrame({"load": values}), season=24).windows.preprocessing.seasons == seasons


def test_a_countdown_is_pointed_to_sequences():
    rows = pd.concat(pd.DataFrame({"id": n, "life": np.arange(150 + n)[::-1].clip(max=125)}) for n in range(5))
    with pytest.raises(seqkit.InputError, match=r"'life' counts down.*`sequences`"):
        task_for(rows, {"series_column": "id"})
    assert task_for(rows, {"series_column": "id", "values": "levels"}).blueprint.future


@pytest.mark.parametrize(
    ("loading", "settings", "message"),
    [
        ({"known": "sales", "target": "sales"}, {}, "is the target"),
        ({"known": "promotion", "target": "sales"}, {"bare": True}, "--known does not apply with --bare"),
        ({"known": "promotion", "target": "sales", "values": "prices"}, {}, "does not apply to prices"),
        ({"target": "sales"}, {"season": 400}, "--season 400 does not fit"),
        ({"target": "sales"}, {"horizon": 300}, "Too few rows"),
    ],
)
def test_options_that_cannot_work_are_refused(loading, settings, message):
    with pytest.raises(seqkit.InputError, match=message):
        task_for(shops(), loading, **settings)


@pytest.mark.parametrize("shared", [0, 0.3, 1])
def test_the_test_across_series_holds_its_level_when_series_share_shocks(shared):
    rng = np.random.default_rng(0)

    def finds_skill(lead):
        gains = lead + rng.normal(size=(100, 12)) + shared * rng.normal(size=12).cumsum()
        return noise_across(gains).p_value(gains.mean()) < 0.05

    assert np.mean([finds_skill(0) for _ in range(600)]) < 0.06
    assert np.mean([finds_skill(0.6 + 7 * shared) for _ in range(100)]) > 0.8


@pytest.mark.slow
@pytest.mark.parametrize("wild", [2000, 99_999, -5000])
def test_one_wild_value_spoils_neither_the_season_nor_the_bands(run, wild):
    spoilt = weekly().assign(sales=lambda rows: rows.sales.mask(rows.index == 380, wild))
    np.testing.assert_allclose(run.predict(spoilt)[BANDS], run.predict(weekly())[BANDS], atol=6)


def test_a_peak_that_comes_every_year_is_no_outlier():
    windows = np.random.default_rng(0).normal(size=(2, 104)).astype("float32")
    windows[0, [20, 72]] = windows[1, 20] = 100
    blank_outliers(windows, [52])
    assert np.argwhere(np.isnan(windows)).tolist() == [[1, 20]]


@pytest.mark.slow
def test_the_odd_open_sunday_keeps_the_week_in_phase_and_a_closed_shop_gets_no_sunday(run):
    rows = weekly()
    is_sunday = rows.date.dt.day_of_week == 6
    windows = task_for(rows[~is_sunday | (rows.index == 391)], horizon=6).windows
    assert "2022-01-30" in windows.rows.notes[0]
    lasts = windows.rows.lasts
    np.testing.assert_allclose(
        windows.to_values(lasts, windows.seasonal_naive(lasts))[0], np.roll(WEEK[:6], -1), atol=12
    )

    both = pd.concat([rows.assign(shop="open"), rows[~is_sunday].assign(shop="closed")])
    days = run.predict(both).groupby("series").date.apply(lambda dates: set(dates.dt.day_of_week))
    assert days.to_dict() == {"closed": set(range(6)), "open": set(range(7))}


@pytest.mark.slow
def test_no_baseline_looks_past_the_test_period():
    altered = weekly().assign(sales=lambda rows: rows.sales * np.where(rows.index >= 300, 9, 1))
    options = {"split": "200,250,300", "refit": False, **QUICK, "epochs": 1}
    first, second = (seqkit.train(seqkit.load_series(rows), **options) for rows in (weekly(), altered))
    assert (first.metrics, first.baselines) == (second.metrics, second.baselines)


def test_short_and_flat_undated_series_are_known_again():
    counts = np.random.default_rng(0).poisson(0.3, (50, 30)).astype(float)
    series, is_seen = np.repeat(np.arange(50), 30), np.tile(np.arange(30) < 24, 50)
    is_new = unseen_rows(series, counts.ravel(), seen_hashes(series, counts.ravel(), is_seen))
    np.testing.assert_array_equal(is_new, ~is_seen)


@pytest.mark.slow
@pytest.mark.parametrize(("yes", "no"), [(True, False), ("Yes", "no"), ("1", "0")])
def test_a_flag_is_the_same_however_it_is_spelt(known_run, yes, no):
    spelt = shops().assign(promotion=lambda rows: rows.promotion.map({1: yes, 0: no}))
    pd.testing.assert_frame_equal(known_run.predict(spelt), known_run.predict(shops()))


def test_columns_that_are_mostly_numbers_or_start_late_are_read_for_what_they_are():
    rows = weekly().assign(holiday=np.resize(["0"] * 18 + ["a", "b"], 400))
    rows["price"] = (5000 + rows.index % 9).where(rows.index > 330)
    task = task_for(rows, {"known": "holiday,price"})
    holiday, price = task.windows.preprocessing.covariates
    assert all(np.isfinite(array).all() for array in task.windows.encode(task.train.origins))
    assert (holiday.categories, round(price.mean), price.is_steady) == (["0", "a", "b"], 5004, False)


@pytest.mark.parametrize(("freq", "missing"), [("h", 6), ("D", 5), ("W", 2), ("MS", 2)])
def test_an_early_end_is_judged_in_rows_and_shops_are_told_apart_without_shared_dates(freq, missing):
    whole = pd.DataFrame({"date": pd.date_range("2000-01-02", periods=60, freq=freq), "y": np.arange(60) % 7})
    early = whole[:-missing].assign(shop="b", date=whole.date[:-missing] - pd.Timedelta(minutes=1))
    notes = seqkit.load_series(pd.concat([whole.assign(shop="a"), early])).warnings
    assert [note for note in notes if note.startswith("Ended early") and "'b (" in note]


@pytest.mark.parametrize(("rows", "horizon"), [(8, 1), (12, 3), (16, 5), (40, 24)])
def test_the_default_split_fits_the_fewest_rows(rows, horizon):
    values = pd.DataFrame({"y": np.random.default_rng(0).normal(size=rows)})
    assert len(task_for(values, horizon=horizon).test.origins)
    with pytest.raises(seqkit.InputError, match="series of 8 rows"):
        task_for(values[:7])
