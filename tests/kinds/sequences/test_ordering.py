"""Row order, pauses and recording ids."""

import numpy as np
import pandas as pd
import pytest

import seqkit
from seqkit.kinds.sequences.collection import Trained
from seqkit.kinds.sequences.loader import collect
from seqkit.kinds.sequences.options import SequenceFile

NIGHT = pd.date_range("2024-01-01 23:30", periods=60, freq="min")
TIMES = {
    "steps": np.arange(60),
    "irregular": np.random.default_rng(0).exponential(size=60).cumsum(),
    "dates": NIGHT.astype(str),
    "midnight": NIGHT.strftime("%H:%M:%S"),
    "timedeltas": NIGHT - NIGHT[0],
}


def make_table(times, ids=range(10)):
    """Return one recording per id, with a random walk as its channel."""
    rng = np.random.default_rng(0)
    recordings = (
        pd.DataFrame({"id": name, "time": times, "x": rng.normal(size=len(times)).cumsum(), "label": "ab"[index % 2]})
        for index, name in enumerate(ids)
    )
    return pd.concat(recordings, ignore_index=True)


def collect_as_trained(data, table):
    return collect(table, SequenceFile(), [], Trained(data.columns, bool(data.labels), data.cut))


def get_windows(collection, name):
    windows = collection.store.take((collection.items.id == name).to_numpy())
    return [window.tolist() for window in windows.each()]


@pytest.mark.parametrize("times", TIMES)
@pytest.mark.parametrize(
    "order",
    [
        np.arange(60),
        np.arange(60)[::-1],
        np.random.default_rng(0).permutation(60),
        np.r_[20:60, :20],
        np.r_[:10, 11:40, 10, 40:60],
    ],
    ids=["sorted", "newest first", "shuffled", "swapped blocks", "late row"],
)
def test_rows_are_ordered_by_time(times, order):
    table = make_table(TIMES[times])
    data = seqkit.load_sequences(table.iloc[np.add.outer(np.arange(0, 600, 60), order).ravel()])
    np.testing.assert_array_equal(data.values[:, 0], table.x)
    assert any("Sorted" in warning for warning in data.warnings) == (order != np.arange(60)).any()


def test_shuffled_table_of_noise_is_ordered():
    table = make_table(TIMES["irregular"]).assign(x=np.random.default_rng(1).normal(size=600))
    data = seqkit.load_sequences(table.sample(frac=1, random_state=0))
    np.testing.assert_array_equal(data.values[:, 0], table.x.to_numpy().reshape(10, 60)[data.table.id].ravel())


@pytest.mark.parametrize(
    "times",
    [np.arange(86_370, 86_430) % 86_400, np.r_[20:24, :9], np.r_[6:24, :6], np.r_[6:24, :2], np.r_[21:24, :3]],
    ids=["seconds", "hours", "whole day", "most of a day", "short night"],
)
def test_numeric_time_wraps_at_midnight(times):
    table = make_table(times)
    np.testing.assert_array_equal(seqkit.load_sequences(table).values[:, 0], table.x)


@pytest.mark.parametrize("header", ["time", "T"])
@pytest.mark.parametrize("decimals", [0, 3])
def test_duration_is_a_channel(header, decimals):
    durations = np.random.default_rng(1).gamma(2, 2, 600).round(decimals)
    table = make_table(range(60)).assign(time=durations).rename(columns={"time": header})
    data = seqkit.load_sequences(table)
    assert data.columns.time is None
    np.testing.assert_array_equal(data.values, table[[header, "x"]])


def test_date_orders_rows_beside_a_duration():
    table = make_table(np.random.default_rng(1).gamma(2, 2, 60)).assign(date=np.tile(NIGHT, 10))
    data = seqkit.load_sequences(table)
    assert (data.columns.time, data.columns.features) == ("date", ["time", "x"])


def test_ambiguous_time_requires_an_option():
    rng = np.random.default_rng(1)
    table = make_table(range(60)).assign(time=rng.gamma(2, 2, 600), x=rng.normal(size=600))
    with pytest.raises(seqkit.InputError, match=r"--time-column 'time'.*--features"):
        seqkit.load_sequences(table)
    np.testing.assert_array_equal(seqkit.load_sequences(table, features="time,x").values, table[["time", "x"]])
    expected = table.sort_values(["id", "time"])[["x"]]
    np.testing.assert_array_equal(seqkit.load_sequences(table, time_column="time").values, expected)


@pytest.mark.parametrize("jitter", [0, 0.1])
@pytest.mark.parametrize("options", [{}, {"time_column": "time"}, {"window": 30}])
@pytest.mark.parametrize("id_column", [{}, {"id": "person"}])
def test_no_window_spans_a_restart(jitter, options, id_column):
    times = np.random.default_rng(1).normal(1, jitter, (6, 100)).cumsum(axis=1).ravel()
    table = make_table(range(100), range(6)).drop(columns="id").assign(time=times, **id_column)
    data = seqkit.load_sequences(table, **options)
    np.testing.assert_array_equal(data.values[:, 0], table.x)
    assert (data.table.start // 100 == (data.table.start + data.table.length - 1) // 100).all()
    assert data.table.recording.nunique() == (1 if id_column else 6)


@pytest.mark.parametrize("splits_at_pauses", [True, None], ids=["current", "format 2"])
@pytest.mark.parametrize("other_times", [np.arange(400) * 60, np.arange(400) + np.arange(400) // 20 * 500])
def test_windows_are_independent_of_other_recordings(other_times, splits_at_pauses):
    data = seqkit.load_sequences(make_table(range(400)), window=32)
    trained = Trained(data.columns, True, data.cut._replace(splits_at_pauses=splits_at_pauses))
    paused = make_table(np.r_[:390, 900:910], ["paused"])
    alone, together = (
        get_windows(collect(table, SequenceFile(), [], trained), "paused")
        for table in (paused, pd.concat([paused, make_table(other_times, ["other"])]))
    )
    assert alone == together
    assert len(alone[-1]) == 10


def test_frequent_pauses_are_treated_as_in_training():
    times = np.arange(200) + np.arange(200) // 20 * 500
    data = seqkit.load_sequences(make_table(times), window=32)
    assert set(data.table.length) == {32}
    assert set(collect_as_trained(data, make_table(np.r_[:390, 900:910], [0])).store.lengths) == {32}


def test_confirmed_time_column_may_repeat_in_new_data():
    table = make_table(np.arange(60) // 5)
    data = seqkit.load_sequences(table, time_column="time")
    np.testing.assert_array_equal(collect_as_trained(data, table).store.values[:, 0], table.x)


@pytest.mark.parametrize("ids", [["aB", "Ab"], ["a", "A"]])
@pytest.mark.parametrize("has_time", [True, False])
def test_ids_are_case_sensitive(ids, has_time):
    table = make_table(range(20), ids)
    assert seqkit.load_sequences(table if has_time else table.drop(columns="time")).table.id.tolist() == ids


def test_group_spellings():
    table = make_table(range(20), range(4)).assign(person=np.repeat(["Ann", "ann", "aB", "Ab"], 20))
    assert seqkit.load_sequences(table).table.group.tolist() == ["Ann", "Ann", "aB", "Ab"]


@pytest.mark.parametrize("spelling", ["café\u00a01", "café  1", "cafe\u0301 1"])
def test_id_whitespace_and_unicode_form_are_normalised(spelling):
    table = make_table(range(20), ["café 1", "café 2"])
    table.loc[3, "id"] = spelling
    assert seqkit.load_sequences(table).table.length.tolist() == [20, 20]
