"""What counts as a traded price, and as a share split."""

import numpy as np
import pandas as pd
import pytest
import samples

import seqkit

WALK = samples.prices(600)
EVERY_DAY = pd.date_range("2015-01-01", periods=600)
CYCLE = np.sin(np.arange(600) * 2 * np.pi / 5)
COUNTS = np.random.default_rng(0).poisson(200, 600)
LATER = WALK.index >= 400
DAY = "2016-07-14"  # of row 400


def renamed(name, **columns):
    return WALK.assign(**columns).rename(columns={"Close": name})


@pytest.mark.parametrize(
    ("frame", "target"),
    [
        (renamed("rentals", Close=(50 * WALK.Close).round()), "rentals"),
        (renamed("Price", Date=EVERY_DAY), "Price"),
        (renamed("Closing stock", Date=EVERY_DAY), "Closing stock"),
        (renamed("High", Date=EVERY_DAY, Low=WALK.Close - 9), "High"),
        (renamed("modal", Date=EVERY_DAY, least=WALK.Close * 0.9, most=WALK.Close * 1.1), "modal"),
        (renamed("Close", Close=WALK.Close * (1 + 0.03 * CYCLE)), "Close"),
        (renamed("close", Close=COUNTS), "close"),
        (renamed("cars", Close=COUNTS, least=COUNTS - 9, most=COUNTS + 9, median=COUNTS + 1), "cars"),
        (pd.DataFrame({"load": WALK.Close}), "load"),
    ],
    ids=["counts", "produce", "inventory", "temperature", "a range", "a season", "headed close", "in bars", "undated"],
)
def test_what_merely_wanders_is_no_price(frame, target):
    assert not seqkit.load_series(frame, target=target).prices


def test_a_yearly_season_in_daily_rows_is_no_price():
    frame = samples.prices(4000)
    seasonal = frame.Close * np.exp(0.3 * np.sin(2 * np.pi * frame.Date.dt.day_of_year / 365))
    assert not seqkit.load_series(frame.assign(Close=seasonal)).prices


@pytest.mark.slow
def test_traded_prices_are_found_and_no_season_is_seen_in_random_walks():
    for frame in (renamed("MSFT"), renamed("Price", Date=EVERY_DAY, Ticker="BTC"), renamed("A.Close", Date=EVERY_DAY)):
        assert seqkit.load_series(frame).prices
    assert all(seqkit.load_series(samples.prices(30 + 20 * seed, seed)).prices for seed in range(60))


def stepped(factor, **columns):
    return WALK.assign(Close=WALK.Close * np.where(LATER, factor, 1), **columns)


def volume(growth):
    return np.where(LATER, 1000 * growth, 1000)


def splits_in(frame, **options):
    table = seqkit.load_series(frame, **{"target": "Close"} | options).table
    return table.split[table.split != 1].to_dict()


@pytest.mark.parametrize("factor", [0.5, 0.28, 0.25, 0.2, 0.1, 0.05, 4])
def test_a_leap_is_kept_without_evidence_and_the_flag_that_is_named_marks_it(factor):
    (warning,) = seqkit.load_series(stepped(factor)).warnings
    assert warning.endswith(f"kept. If that was a share split, pass --split-dates {DAY}")
    assert splits_in(stepped(factor)) == {}
    assert splits_in(stepped(factor), split_dates=DAY) == {400: pytest.approx(1 / factor, rel=0.15)}


@pytest.mark.parametrize(
    "columns",
    [
        {"Volume": volume(4)},
        {"Stock Splits": np.where(WALK.index == 400, 4, 0)},
        {"Split": np.where(WALK.index == 400, "4:1", "")},
        {"splitFactor": np.where(WALK.index == 400, 0.25, 1)},
        {"Adj Close": WALK.Close / 4},
        {"pre_close": WALK.Close.shift() / np.where(LATER, 4, 1)},
        {"Low": WALK.Close / 4.1, "High": WALK.Close / 3.9},
    ],
    ids=lambda columns: next(iter(columns)),
)
def test_a_split_that_the_file_shows_is_left_out(columns):
    assert splits_in(stepped(0.25, **columns)) == {400: 4}
    assert splits_in(stepped(0.25, **columns), keep_splits=True) == {}


@pytest.mark.parametrize(
    "columns",
    [
        {"Volume": volume(40)},
        {"Volume": volume(1)},
        {"Volume": volume(0)},
        {"Volume": volume(4), "Stock Splits": 0},
        {"Volume": volume(4), "Adj Close": stepped(0.25).Close},
        {"Volume": volume(4), "High": stepped(0.25).Close.shift(), "Low": stepped(0.24).Close},
    ],
    ids=["panic", "the same volume", "no volume", "no split listed", "adjusted too", "during the day"],
)
def test_a_crash_is_kept(columns):
    assert splits_in(stepped(0.25, **columns)) == {}


def test_the_fall_after_a_one_day_surge_is_kept():
    surge = np.where(WALK.index == 400, 1.9, 1)
    highs = WALK.Close * np.maximum(surge, np.roll(surge, 1))
    assert splits_in(WALK.assign(Close=WALK.Close * surge, High=highs, Low=WALK.Close, Volume=1000)) == {}


def test_a_halving_on_the_usual_volume_is_a_split_only_on_a_calm_day_and_a_slip_is_none():
    frame = stepped(0.5, Volume=COUNTS)
    calm = frame.assign(High=frame.Close * 1.01, Low=frame.Close * 0.99)
    assert splits_in(calm) == {400: 2}
    assert splits_in(frame) == splits_in(calm.assign(Volume=1)) == splits_in(calm.assign(Low=calm.Low * 0.9)) == {}
    assert splits_in(calm[:300].assign(Close=calm.Close.mask(calm.index == 99, 10))) == {}


def test_a_listed_split_that_the_price_already_allows_for_changes_nothing():
    assert splits_in(stepped(1, Splits=np.where(WALK.index == 400, 4, 0))) == {}


def test_a_mark_must_fit_one_step_of_one_series():
    both = pd.concat([stepped(0.25, Ticker="A"), stepped(0.5, Ticker="B")])
    assert splits_in(both, split_dates=f"B@{DAY}") == {1000: 2}
    for options, message in (
        ({"split_dates": DAY}, "any of 'A', 'B'"),
        ({"split_dates": "2016-07-15"}, "no price steps"),
        ({"split_dates": DAY, "values": "levels"}, "only to prices"),
    ):
        with pytest.raises(seqkit.InputError, match=message):
            seqkit.load_series(both, **options)
