import numpy as np
import pandas as pd
import pytest

from seqkit.kinds.series.calendar import calendar_inputs, find_cycles
from seqkit.kinds.series.spacing import find_spacing


def dates(freq, periods=100, start="2020-01-01", **options):
    return pd.bdate_range(start, periods=periods, freq=freq, normalize=False, **options)


CALENDARS = {
    "weekdays": (dates("B"), [5, 260]),
    "days": (dates("D"), [7, 364]),
    "hours": (dates("h", 600), [24, 168]),
    "quarter hours": (dates("15min", 2000), [96, 672]),
    "office hours": (dates("bh", 400, "2020-01-01 09:00"), [8, 40]),
    "three days a week": (dates("C", weekmask="Mon Wed Fri"), [3, 156]),
    "every third day": (dates("3D"), []),
    "weeks": (dates("W"), [52]),
    "four weeks": (dates("4W"), [13]),
    "twice a month": (dates("SMS"), [24]),
    "middle and end of the month": (dates("SME"), [24]),
    "months": (dates("MS"), [12]),
    "month ends": (dates("ME"), [12]),
    "first weekdays": (dates("BMS"), [12]),
    "last weekdays": (dates("BME"), [12]),
    "third Fridays": (dates("WOM-3FRI"), [12]),
    "last Thursdays": (dates("LWOM-THU"), [12]),
    "the 30th": (pd.DatetimeIndex([pd.Timestamp("2020-01-30") + pd.DateOffset(months=k) for k in range(90)]), [12]),
    "quarters": (dates("QE"), [4]),
    "years": (dates("YS", start="1950-01-01"), []),
}


@pytest.mark.parametrize("name", CALENDARS)
def test_seasons_missing_rows_and_future_dates_follow_the_files_own_calendar(name):
    whole, seasons = CALENDARS[name]
    kept = np.delete(np.arange(len(whole) - 30), [5, 20, 21, 22])
    past = whole[kept].to_numpy()
    spacing = find_spacing(past)
    assert spacing.seasons() == seasons
    np.testing.assert_array_equal(spacing.steps_between(past), np.diff(kept))
    np.testing.assert_array_equal(spacing.after(past, 30), whole[-30:].to_numpy())


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("name", ["days", "weekdays", "hours", "weeks", "months"])
def test_any_rows_may_be_missing(name, seed):
    whole, seasons = CALENDARS[name]
    whole = dates(whole.freq, 2000 if name == "hours" else 400, "1980-01-01")
    kept = np.flatnonzero(np.random.default_rng(seed).random(len(whole)) < 0.6)
    spacing = find_spacing(whole[kept].to_numpy())
    assert spacing.seasons() == seasons
    np.testing.assert_array_equal(spacing.steps_between(whole[kept].to_numpy()), np.diff(kept))


def test_stamps_that_are_a_little_off_keep_their_step_and_random_ones_are_just_rows():
    rng = np.random.default_rng(0)
    logged = dates("10min", 4000).delete([100, 101]) + pd.to_timedelta(rng.integers(-20, 20, 3998), "s")
    spacing = find_spacing(logged.to_numpy())
    assert (str(spacing), spacing.steps_between(logged.to_numpy()).sum()) == ("every 10 minutes", 3999)

    events = (pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.exponential(5, 500).cumsum(), "h")).to_numpy()
    spacing = find_spacing(events)
    assert (spacing.seasons(), spacing.steps_between(events).max()) == ([], 1)


def test_series_that_report_on_different_weekdays_are_still_weekly():
    both = np.concatenate([dates("W-MON").to_numpy(), dates("W-FRI").to_numpy()])
    assert str(find_spacing(both, np.repeat([0, 1], 100))) == "every week"


def test_a_calendar_input_needs_several_turns_of_its_cycle():
    def cycles(index):
        return find_cycles(find_spacing(index.to_numpy()), index.to_numpy())

    assert cycles(dates("h", 600)) == ["day", "week"]
    assert cycles(dates("D", 200)) == ["week"]
    assert cycles(dates("D", 1200)) == ["week", "month", "year"]
    assert cycles(dates("MS", 60)) == ["year"]
    inputs = calendar_inputs(dates("h", 400).to_numpy(), ["day", "week"])
    np.testing.assert_allclose(inputs[168:], inputs[:-168], atol=1e-6)
    assert len(np.unique(inputs.round(3), axis=0)) == 168
