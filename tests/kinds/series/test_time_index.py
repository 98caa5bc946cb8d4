"""Step numbers in place of dates, and a column of times beside the dates."""

import numpy as np
import pandas as pd
import pytest

import seqkit

PANEL = pd.DataFrame({"unique_id": list("AAAABBB"), "ds": [1, 2, 3, 4, 1, 2, 3], "y": [5.0, 6, 7, 9, 1, 2, 4]})


@pytest.mark.parametrize(
    ("names", "options"),
    [({}, {}), ({}, {"date_column": "ds"}), ({"ds": "t"}, {"date_column": "t"}), ({"unique_id": "name"}, {})],
)
@pytest.mark.parametrize("step", [1, 10])
def test_step_numbers_order_the_rows(names, options, step):
    shuffled = PANEL.assign(ds=PANEL.ds * step).sample(frac=1, random_state=0).rename(columns=names)
    table = seqkit.load_series(shuffled, **options).table
    assert table.value.tolist() == PANEL.y.tolist()
    assert table.date.tolist() == [0, 1, 2, 3, 1, 2, 3]


@pytest.mark.parametrize("steps", [[0.9, 0.25, 0.1, 0], [9001, 500, 3, 0]])
def test_irregular_steps_only_order_the_rows(steps):
    table = seqkit.load_series(pd.DataFrame({"t": steps, "n": [5, 6, 7, 9]}), date_column="t").table
    assert (table.date.tolist(), table.value.tolist()) == ([0, 1, 2, 3], [9, 7, 6, 5])


def test_skipped_step_is_a_missing_row():
    data = seqkit.load_series(PANEL.assign(ds=[1, None, 3, 4, 1, 2, 3]))
    assert (data.table.date.tolist(), data.dropped) == ([0, 2, 3, 1, 2, 3], {"no date": 1})


def test_repeated_step_is_refused():
    with pytest.raises(seqkit.InputError, match="two values"):
        seqkit.load_series(PANEL.drop(columns="unique_id"))


@pytest.mark.parametrize(("weeks", "expected"), [([4, 3, 2, 1], [9, 7, 6, 5]), ([51, 52, 1, 2], [5, 6, 7, 9])])
def test_other_counter_reorders_only_if_descending(weeks, expected):
    assert seqkit.load_series(pd.DataFrame({"week": weeks, "n": [5, 6, 7, 9]})).table.value.tolist() == expected


DAYS = pd.date_range("2024-01-01", periods=30)
TIMES = [f"{number % 3:02}:{number:02}:00" for number in range(60)]


@pytest.mark.parametrize("athletes", [["Ann"], ["Ann", "Bo"]])
def test_duration_is_not_added_to_daily_dates(athletes):
    log = pd.MultiIndex.from_product([athletes, DAYS], names=["athlete", "date"]).to_frame(index=False)
    data = seqkit.load_series(log.assign(time=TIMES[: len(log)], km=np.arange(len(log)) + 0.5))
    assert data.table.date.tolist() == list(DAYS) * len(athletes)
    assert data.table.series.nunique() == len(athletes)


@pytest.mark.parametrize(
    ("days", "times", "options"),
    [
        (DAYS.repeat(2), TIMES, {}),
        (DAYS, ["16:00:00"] * 30, {}),
        (DAYS[:2], ["23:00:00", "00:00:00"], {}),
        (DAYS, TIMES[:30], {"date_column": "date,time"}),
    ],
    ids=["repeated dates", "constant time", "midnight", "explicit"],
)
def test_time_of_day_is_added(days, times, options):
    log = pd.DataFrame({"date": days.astype(str), "time": times, "km": np.arange(len(days)) + 0.5})
    assert seqkit.load_series(log, **options).table.date.tolist() == sorted(days + pd.to_timedelta(times))
