import warnings

import numpy as np
import pandas as pd
import pytest
from statsmodels.tsa.forecasting.theta import ThetaModel
from statsmodels.tsa.seasonal import seasonal_decompose

import seqkit
from seqkit.kinds.series import sums
from seqkit.kinds.series.components import find_level, find_season
from seqkit.kinds.series.theta import Theta
from seqkit.kinds.series.timeline import Timeline
from seqkit.training.planning import plan, settings_for

AHEAD = np.arange(1, 15)


def with_gaps(seed, rows=60):
    rng = np.random.default_rng(seed)
    windows = rng.normal(size=(6, rows)).astype("float32")
    windows[:, :-1][rng.random((6, rows - 1)) < 0.2] = np.nan
    return windows


@pytest.mark.parametrize("seed", range(3))
def test_the_sums_agree_with_pandas_where_rows_are_missing(seed):
    windows = with_gaps(seed)
    frame = pd.DataFrame(windows.T.astype(float))
    for lag, own in ((0, frame), (3, frame.diff(3))):
        found = sums.moments(windows, lag)
        expected = [own.count(), own.mean(), own.var(ddof=0), own.abs().mean()]
        np.testing.assert_allclose(np.hstack(found[:4]), np.transpose(expected), atol=1e-5)
    smoothed = sums.smoothed(windows, np.array([0.7]))
    np.testing.assert_allclose(smoothed.level[:, 0], frame.ewm(alpha=0.3).mean().iloc[-1], atol=1e-3)
    np.testing.assert_allclose(sums.recent_median(windows)[:, 0], frame.quantile(interpolation="lower"))


def test_the_deviations_from_the_trend_are_those_of_a_classical_decomposition():
    values = np.random.default_rng(0).normal(size=70).cumsum()
    expected = values - seasonal_decompose(values, period=7).trend
    np.testing.assert_allclose(
        sums.over_cycles(values[None].astype("float32"), 7).before_last[0], expected[-14:-7], atol=1e-5
    )


@pytest.mark.parametrize("missing", [[], [50, 51, 52], list(range(20))])
def test_a_clean_season_on_a_line_goes_on_in_phase(missing):
    pattern = np.array([3.0, -1, 0, 2, -4, 1, -1])
    values = (0.02 * np.arange(74) + np.resize(pattern, 74)).astype("float32")
    past = values[None, :60].copy()
    past[:, missing] = np.nan
    season, rest = find_season(past, 7, np.zeros((1, 1), "float32"), AHEAD)
    level, _ = find_level(rest, 7, AHEAD)
    np.testing.assert_allclose(season.forecast[0], np.resize(pattern, 74)[60:], atol=0.05)
    np.testing.assert_allclose((season.forecast + level.forecast)[0], values[60:], atol=0.25)


def test_noise_is_not_taken_for_a_season_and_is_smoothed_more_than_a_walk():
    noise = np.random.default_rng(0).normal(size=(300, 96)).astype("float32")
    season, _ = find_season(noise, 12, np.zeros((300, 1), "float32"), AHEAD)
    assert season.forecast.std() < 0.3 / np.sqrt(8)  # the plain mean of 8 cycles would have 1 / sqrt(8)
    assert find_level(noise, 1, AHEAD)[0].forecast[:, 0].std() < 0.5
    walks = noise.cumsum(axis=1)
    assert (find_level(walks, 1, AHEAD)[0].forecast[:, 0] - walks[:, -1]).std() < 0.3


@pytest.mark.parametrize(("height", "season"), [(50, 12), (0, 12), (50, 1)])
def test_theta_is_the_librarys_at_the_first_origin_and_never_reads_past_a_later_one(height, season):
    steps = np.arange(90)
    values = (
        height + 0.1 * steps + 6 * np.sin(steps * np.pi / 6) + np.random.default_rng(0).normal(size=90).cumsum() / 3
    )
    origins = np.arange(69, 80)

    def forecasts(values):
        rows = Timeline.of_rows(seqkit.load_series(pd.DataFrame({"y": values}), values="levels"), [])
        return Theta(rows, origins, season, 10).forecast(origins)

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        expected = ThetaModel(values[:70], period=season, deseasonalize=season > 1).fit().forecast(10)
    np.testing.assert_allclose(forecasts(values)[0], expected, atol=0.02)
    altered = forecasts(values + 9 * (steps > 74))
    np.testing.assert_array_equal(altered[:6], forecasts(values)[:6])
    assert (altered[6:] > forecasts(values)[6:]).all()


def test_training_batches_do_not_depend_on_the_number_of_threads(monkeypatch):
    values = np.sin(np.arange(900) * 2 * np.pi / 7) + np.random.default_rng(0).normal(size=900)
    data = seqkit.load_series(pd.DataFrame({"date": pd.date_range("2020", periods=900), "value": values}))
    task, epochs = plan(data, settings_for(data, {}, {})), []
    for threads in (1, 3):
        monkeypatch.setattr("seqkit.machine.threads", lambda threads=threads: threads)
        epochs.append([(x["features"], x["future"], y) for x, y, _ in task.batches(np.random.default_rng(0))])
    assert len(epochs[0]) == task.updates_per_epoch
    np.testing.assert_equal(*epochs)
