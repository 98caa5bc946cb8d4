import gzip

import numpy as np
import pandas as pd
import pytest

import seqkit
from seqkit.kinds.sequences.options import SequenceSettings
from seqkit.kinds.sequences.task import SequenceTask

RNG = np.random.default_rng(0)
X = [RNG.normal(size=(10 + number % 4, 2)).round(3) for number in range(12)]
Y = ["up", "down"] * 6


def long_table():
    parts = (
        pd.DataFrame(x, columns=["a", "b"]).assign(id=f"s{n}", step=range(len(x)), label=Y[n]) for n, x in enumerate(X)
    )
    return pd.concat(parts, ignore_index=True)


def padded(sequences):
    return np.stack([np.pad(x, ((0, 13 - len(x)), (0, 0)), constant_values=np.nan) for x in sequences])


def assert_holds(data, sequences, labels=Y):
    for found, expected in zip(data.store.each(), sequences, strict=True):
        np.testing.assert_allclose(found, expected)
    assert data.table.label.tolist() == list(labels)


def test_every_source_gives_the_same_sequences(tmp_path):
    lines = [":".join([*(",".join(map(str, channel)) for channel in x.T), y]) for x, y in zip(X, Y, strict=True)]
    (tmp_path / "a.ts.gz").write_bytes(
        gzip.compress("\r\n".join(["# x", "@classLabel true up down", "@data", *lines]).encode())
    )
    np.savez(tmp_path / "a.npz", X=padded(X), y=Y)
    long_table().to_csv(tmp_path / "a.csv", index=False)
    german = long_table().rename(columns=str.upper).to_csv(index=False, sep=";", decimal=",")
    (tmp_path / "b.csv").write_text("Export;;;;\n\n" + german)
    for name in ("a.ts.gz", "a.npz", "a.csv", "b.csv"):
        assert_holds(seqkit.load_sequences(tmp_path / name), X)
    assert_holds(seqkit.load_sequences(X, Y), X)
    assert_holds(seqkit.load_sequences(long_table().sort_values("step", kind="stable")), X)
    assert seqkit.load_sequences(padded(X), Y).summary()["padding"] == 18


@pytest.mark.parametrize("layout", ["ucr", "words last", "headed", "with ids"])
def test_a_row_a_sequence(layout, tmp_path):
    single = [x[:, :1] for x in X]
    rows, labels = pd.DataFrame(padded(single)[..., 0]), Y
    if layout == "ucr":
        labels = ["1", "-1"] * 6
        rows.insert(0, "label", [1.0, -1.0] * 6)
    else:
        rows = rows.add_prefix("t").assign(label=Y)
    if layout == "with ids":
        rows.insert(0, "id", range(100, 112))
    rows.to_csv(tmp_path / "a.tsv", sep="\t", index=False, header=layout in ("headed", "with ids"), na_rep="NaN")
    assert_holds(seqkit.load_sequences(tmp_path / "a.tsv"), single, labels)


def test_missing_readings_are_counted_and_filled_within_their_own_sequence():
    data = seqkit.load_sequences([[1, np.nan, 3, np.nan], [[np.nan], [5], [np.nan], [7]]], ["a", "b"])
    assert_holds(data, [[[1], [1], [3]], [[5], [5], [7]]], ["a", "b"])
    assert (data.summary()["missing"], data.summary()["padding"]) == (2, 2)


def test_empty_channel_is_not_reported_as_filled():
    data = seqkit.load_sequences([[[1, np.nan], [2, np.nan]], [[1, 2], [3, 4]]], ["a", "b"])
    assert "except in a channel that is empty" in data.warnings[0]


def test_a_recording_is_cut_back_from_its_end_and_each_window_has_its_last_rows_label():
    rows = pd.DataFrame({"unit": [1] * 11 + [2] * 3, "cycle": [*range(1, 12), 1, 2, 3], "heat": np.arange(14.0)})
    data = seqkit.load_sequences(rows.assign(life=100 - rows.heat), target="life", window=4, stride=3)
    assert data.table[["id", "time", "label"]].to_numpy().tolist() == [[1, 5, 96], [1, 8, 93], [1, 11, 90], [2, 3, 87]]
    assert [window.ravel().tolist() for window in data.store.each()][2:] == [[7, 8, 9, 10], [11, 12, 13]]


def recordings(count, rows, seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"id": np.repeat(range(count), rows), "a": rng.normal(size=count * rows)})
    return frame.assign(label=np.arange(len(frame)) // 20 % 3)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("count", [1, 3, 9])
@pytest.mark.parametrize("precut", [False, True])
def test_no_split_separates_windows_that_overlap(count, precut, seed):
    data = seqkit.load_sequences(recordings(count, 300, seed), window=16, stride=seed + 1)
    if precut:  # and shuffled, with nothing to say where they came from
        order = np.random.default_rng(seed).permutation(len(data.table))
        data = seqkit.load_sequences(np.stack(list(data.store.take(order).each())), data.table.label.to_numpy()[order])
    split = SequenceTask(data, SequenceSettings(seed=seed)).split
    values = [set(data.store.take(rows).used_rows().ravel()) for rows in split]
    assert sum(map(len, values)) == len(set.union(*values))
    assert len(split.train) > 0.4 * len(data.table)


@pytest.mark.parametrize("seed", range(3))
def test_no_split_separates_a_group_whether_or_not_it_has_several_classes(seed):
    rng = np.random.default_rng(seed)
    groups = rng.integers(10, size=200)
    for y in (groups % 2, rng.integers(4, size=200)):
        split = SequenceTask(
            seqkit.load_sequences(rng.normal(size=(200, 9)), y, groups=groups), SequenceSettings(seed=seed)
        ).split
        assert sum(len(set(groups[rows])) for rows in split) == 10
        assert len(split.train) > 100


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda rows: rows.drop(columns="label"), {}, "Name what to predict"),
        (lambda rows: rows.drop(columns="id"), {}, "--id-column"),
        (lambda rows: rows, {"target": "label"}, "For classes, use --label-column"),
        (lambda rows: rows, {"features": "a,label"}, "cannot have 'label'"),
        (lambda rows: rows, {"stride": 2}, "--stride applies only"),
        (lambda rows: rows, {"test": ([np.ones((4, 3))], ["up"])}, "Expected 2 features"),
        (lambda rows: rows, {"test": (X[:1], ["left"])}, "not among the training labels"),
    ],
)
def test_what_is_unclear_or_wrong_is_refused(change, options, message):
    with pytest.raises(seqkit.InputError, match=message):
        seqkit.load_sequences(change(long_table()), **options)


def test_an_axis_called_y_and_an_id_that_numbers_the_rows_are_not_misread():
    rows = pd.DataFrame(RNG.normal(size=(200, 3)), columns=["x", "y", "z"]).assign(id=range(200), time=range(200))
    found = seqkit.load_sequences(rows.assign(gesture=np.repeat(["wave", "clap"], 100))).summary()
    assert (found["label_column"], found["features"], found["window"]) == ("gesture", ["x", "y", "z"], 64)


def test_one_recording_a_class_is_split_by_time():
    data = seqkit.load_sequences(recordings(6, 300, 0).assign(label=lambda rows: rows.id), window=16)
    task = SequenceTask(data, SequenceSettings())
    assert [len(set(task.y[rows])) for rows in task.split] == [6, 6, 6]


def test_groups_are_never_dropped_silently_and_a_tuple_may_be_just_sequences(tmp_path):
    np.savez(tmp_path / "a.npz", x_train=padded(X), y_train=Y, x_test=padded(X[:2]), y_test=Y[:2])
    found = seqkit.load_sequences(tmp_path / "a.npz", groups=np.arange(12) // 3).summary()
    assert (found["groups"], found["test_sequences"]) == (4, 2)
    with pytest.raises(seqkit.InputError, match="no group"):
        seqkit.load_sequences(X, Y, groups=[np.nan, *range(11)])
    assert_holds(seqkit.load_sequences(tuple(X[:2]), Y[:2]), X[:2], Y[:2])


def phone(rows=1500):
    """Each activity once, in turn, with a pause in the middle."""
    frame = pd.DataFrame({"ax": RNG.normal(size=rows), "sample": range(rows), "code": np.arange(rows) * 3 // rows})
    times = pd.Timestamp("2024-05-01") + pd.to_timedelta(frame["sample"] + 200_000 * (frame.index >= 700), "s")
    return frame.assign(
        date=times.dt.date, time=times.dt.time, activity=frame.code.map(["walk", "sit", "run"].__getitem__)
    )


def test_a_phones_recording_gives_nothing_away_spans_no_pause_and_tests_every_activity(tmp_path):
    phone().to_csv(tmp_path / "a.csv", index=False)
    data = seqkit.load_sequences(tmp_path / "a.csv", window=20, stride=5)
    assert data.summary()["features"] == ["ax"]
    assert not data.table.start.between(681, 699).any()
    task = SequenceTask(data, SequenceSettings())
    assert [len(set(task.y[rows])) for rows in task.split] == [3, 3, 3]
    assert np.sum([data.store.take(rows).is_used() for rows in task.split], axis=0).max() == 1


def test_ids_that_start_anew_need_their_group_and_numbers_may_head_a_wide_table(tmp_path):
    rows = pd.concat(long_table().drop(columns="step").assign(volunteer=f"v{number}") for number in range(3))
    with pytest.raises(seqkit.InputError, match="--group-column"):
        seqkit.load_sequences(rows)
    assert seqkit.load_sequences(rows, group_column="volunteer").summary()["sequences"] == 36
    spectra = pd.DataFrame(RNG.normal(size=(40, 12)), columns=range(400, 412)).assign(variety=["a", "b"] * 20)
    spectra.to_csv(tmp_path / "a.csv", index=False)
    assert seqkit.load_sequences(tmp_path / "a.csv").summary()["labels"] == {"a": 20, "b": 20}


def test_numbered_columns_are_steps_or_channels_by_the_way_in_which_the_values_run():
    walks = np.random.default_rng(0).normal(size=(300, 12))
    labels, headers = np.repeat(["a", "b", "a"], 100), [f"v{number}" for number in range(12)]
    across = pd.DataFrame(walks.cumsum(axis=1), columns=headers).assign(age=30 + walks[:, 0], label=labels)
    data = seqkit.load_sequences(across)
    assert_holds(data, walks.cumsum(axis=1)[..., None], labels.tolist())
    assert "Not used: 'age'." in data.warnings
    patterns = pd.DataFrame(RNG.normal(size=(3, 12)).repeat(100, axis=0) + walks / 20, columns=headers)
    assert seqkit.load_sequences(patterns.assign(label=np.repeat(["a", "b", "c"], 100))).summary()["sequences"] == 300
    down = seqkit.load_sequences(pd.DataFrame(walks.cumsum(axis=0), columns=headers).assign(label=labels))
    assert (down.summary()["channels"], down.summary()["window"]) == (12, 64)


def test_a_number_is_predicted_from_all_of_its_recording_so_far_unless_a_window_is_given():
    rows = pd.DataFrame({"id": np.repeat(range(5), 20), "heat": RNG.normal(size=100), "life": np.arange(100.0)})
    data = seqkit.load_sequences(rows, target="life")
    ends = [end for end in range(100) if end % 20 >= 7]
    assert_holds(data, [rows[["heat"]][end // 20 * 20 : end + 1] for end in ends], ends)
    assert set(seqkit.load_sequences(rows, target="life", window=10).table.length) == {10}
    thinned = seqkit.load_sequences(rows, target="life", stride=5)
    starting_later = seqkit.load_sequences(rows[rows.index % 20 > 3], target="life").store
    seen = thinned.cut.every_ending(thinned.store).fingerprints()
    assert np.isin(thinned.cut.endings(starting_later).fingerprints(), seen).all()


@pytest.mark.parametrize("longest", [100, 280, 600, 2000])
def test_every_recording_but_the_held_out_is_trained_on_however_long_one_is(longest):
    engines = np.repeat(range(5), [longest, 100, 100, 100, 100])
    rows = pd.DataFrame({"id": engines, "heat": RNG.normal(size=len(engines)), "life": RNG.normal(size=len(engines))})
    data = seqkit.load_sequences(rows, target="life")
    assert data.table.id[SequenceTask(data, SequenceSettings()).split.train].nunique() >= 3


def test_numbered_steps_are_read_by_their_numbers_and_stems_in_any_order_and_case():
    x = RNG.normal(size=(12, 11, 2))
    steps = {f"{axis}{step}": x[:, step, channel] for channel, axis in enumerate("xy") for step in range(11)}
    table = pd.DataFrame(steps).rename(columns={"x3": "X3"}).assign(id=range(12), label=Y)
    assert_holds(seqkit.load_sequences(table[RNG.permutation(table.columns)]), x)


@pytest.mark.parametrize(
    "change",
    [
        lambda rows: rows.assign(id=rows.id.where(rows.step == 0)),
        lambda rows: rows.assign(id=rows.id.where(rows.step > 3, rows.id.str.upper())),
        lambda rows: rows.rename(columns={"id": "pump", "step": "hours"}),
    ],
    ids=["merged cells", "letter case", "unusual headers"],
)
def test_ids_as_people_write_them(change):
    assert_holds(seqkit.load_sequences(change(long_table()), label_column="label"), X)


def test_an_id_that_only_numbers_a_recordings_rows_makes_no_sequences_of_them():
    rows = pd.DataFrame(RNG.normal(size=(300, 8)).cumsum(axis=0)).add_prefix("ch").assign(id=range(300), label="a")
    for options in ({}, {"window": 64}):
        assert set(seqkit.load_sequences(rows, **options).table.length) == {64}
