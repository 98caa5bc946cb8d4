"""Each claim is tried where there is nothing to find, and where there is. benchmarks/ has the whole grid."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from seqkit.comparing.winner import pick_winner
from seqkit.kinds.judge import Judge
from seqkit.kinds.longlag.judge import SolvedOrNot
from seqkit.kinds.series.scores import across_series, compute_p_value_over_dates, diebold_mariano
from seqkit.kinds.series.verdict import Contest, Standing
from seqkit.significance import noise_of_mean


def finds_skill(gains, horizon):
    p_value = diebold_mariano(gains, horizon)
    return p_value is not None and p_value < 0.05


@pytest.mark.parametrize(("forecasts", "horizon"), [(12, 1), (30, 1), (60, 6), (250, 24), (1000, 96)])
def test_the_skill_test_holds_its_level_and_finds_a_real_gain(forecasts, horizon):
    rng = np.random.default_rng(0)
    gains = [np.convolve(rng.normal(size=forecasts + horizon - 1), np.ones(horizon), "valid") for _ in range(1500)]
    assert 0.02 < np.mean([finds_skill(gain, horizon) for gain in gains]) < 0.06
    six_errors = 6 * horizon / np.sqrt(forecasts)
    assert np.mean([finds_skill(gain + six_errors, horizon) for gain in gains[:100]]) > 0.75


def test_too_few_independent_forecasts_get_no_p_value():
    gains = np.random.default_rng(0).normal(5, 1, 60)
    assert (diebold_mariano(gains, 12), diebold_mariano(gains[:8], 1)) == (None, None)


@pytest.mark.parametrize(("forecasts", "horizon"), [(12, 1), (20, 1), (100, 1), (100, 5)])
@pytest.mark.parametrize("coefficient", [0.9, 0.99, 1])
def test_skill_level_with_autocorrelated_gains(forecasts, horizon, coefficient):
    innovations = np.random.default_rng(0).normal(size=(1000, forecasts + 300))
    gains = lfilter([1], [1, -coefficient], innovations)[:, 300:]
    assert np.mean([finds_skill(gain, horizon) for gain in gains]) < 0.06


def simulate_shared_walk(rng, series_count, date_count):
    """Return the gains of the forecast 0.2 over the forecast -0.2, for outcomes that share a random walk."""
    outcomes = rng.normal(0, 0.7, date_count).cumsum() + rng.normal(size=(series_count, date_count))
    return np.abs(outcomes + 0.2) - np.abs(outcomes - 0.2)


def compute_long_panel_p_value(gains):
    return compute_p_value_over_dates(pd.DataFrame(gains.T).stack().droplevel(1), horizon=1)


@pytest.mark.parametrize(("compute_p_value", "date_count"), [(across_series, 12), (compute_long_panel_p_value, 100)])
def test_panel_level_and_power(compute_p_value, date_count):
    rng = np.random.default_rng(0)
    p_values = [compute_p_value(simulate_shared_walk(rng, 30, date_count)) for _ in range(300)]
    assert np.mean([p_value is not None and p_value < 0.05 for p_value in p_values]) < 0.06
    assert compute_p_value(rng.normal(2, 1, (30, date_count))) < 0.05
    assert compute_p_value(rng.normal(-2, 1, (30, date_count))) > 0.95


def test_across_series_accepts_missing_dates():
    gains = np.random.default_rng(0).normal(1, 1, (40, 8))
    gains[1:, 0] = gains[:5, 3] = np.nan
    assert across_series(gains) < 0.05


@pytest.mark.parametrize("level", [0.05, 0.01])
def test_margin_inverts_p_value(level):
    noise = noise_of_mean(np.random.default_rng(0).normal(size=200))
    assert noise.p_value(noise.margin(level)) == pytest.approx(level)
    assert noise.margin(1e-300) == np.inf


def test_headline_says_when_no_test_was_possible():
    contest = Contest("MAE", 1.0, [Standing("naive", 1.2, 0.01), Standing("drift", 1.3, None)], prices=True)
    assert "no test of skill was possible" in contest.gist().claim
    assert "too few independent forecasts" in contest.claim(0.8)


def picked(rng, models, seeds, of_seed, of_sample, lead=0):
    rows = pd.DataFrame(product("abcdef"[:models], range(seeds)), columns=["model", "seed"])
    losses = of_seed * rng.normal(size=(models, seeds, 1)) + of_sample * rng.normal(size=(models, 1, 100))
    losses[0] -= lead
    losses = losses.reshape(len(rows), -1)
    return pick_winner(rows.assign(validation=losses.mean(axis=1)), list(map(pd.Series, losses)), Judge("loss"))


@pytest.mark.slow
@pytest.mark.parametrize(("models", "seeds"), [(2, 2), (2, 5), (3, 3)])
@pytest.mark.parametrize("noise", [(1, 0), (0.01, 10)], ids=["seeds", "sample"])
def test_equal_models_seldom_have_a_winner(models, seeds, noise):
    rng = np.random.default_rng(0)
    assert np.mean([picked(rng, models, seeds, *noise)[0] is not None for _ in range(300)]) <= 0.05


def test_a_real_lead_wins_and_each_doubt_is_named():
    rng = np.random.default_rng(0)
    assert [picked(rng, 3, 3, 1, 10, lead=15)[0] for _ in range(10)] == ["a"] * 10
    winner, reason = picked(rng, 3, 1, 1, 0, lead=15)
    assert winner is None
    assert reason.startswith("One seed is too few to name a winner, though")
    assert picked(rng, 3, 2, 1, 0, lead=3)[1].startswith("2 seeds are too few")
    assert "few validation examples" in picked(rng, 2, 5, 0.01, 10, lead=0.1)[1]


@pytest.mark.parametrize(("seeds", "winner"), [(2, None), (3, "a")])
def test_seeds_that_all_agree_prove_little_when_they_are_few(seeds, winner):
    """Two models that solve a task half the time split 2 to 0 once in eight, and 3 to 0 once in 32."""
    rows = pd.DataFrame(product("ab", range(seeds)), columns=["model", "seed"])
    assert pick_winner(rows.assign(lag=9, validation=1.0 * (rows.model == "b")), [], SolvedOrNot("loss"))[0] == winner
