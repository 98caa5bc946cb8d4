"""Headerless tables, wide tables, axis order and ARFF."""

import numpy as np
import pandas as pd
import pytest

import seqkit
from seqkit.kinds.sequences.collection import Trained
from seqkit.kinds.sequences.loader import collect
from seqkit.kinds.sequences.options import SequenceFile
from seqkit.kinds.sequences.tables import Columns

RNG = np.random.default_rng(0)
WALKS = RNG.normal(size=(600, 12)).cumsum(axis=0).round(3)
NOISE = RNG.normal(size=(600, 12)).round(3)
CLASSES = np.arange(600) // 100 % 3


@pytest.fixture
def write_columns(tmp_path):
    """Return a function that writes its 1-D and 2-D arguments side by side, as a CSV file without a header."""

    def write(*columns):
        pd.concat(map(pd.DataFrame, columns), axis=1).to_csv(tmp_path / "a.csv", header=False, index=False)
        return tmp_path / "a.csv"

    return write


def collect_as_trained(data, source):
    return collect(source, SequenceFile(), [], Trained(data.columns, bool(data.labels), data.cut))


def stack_sequences(data):
    return np.stack(list(data.store.each()))


@pytest.mark.parametrize(
    ("leading_columns", "channels"),
    [
        ([range(600)], NOISE[:, :3]),
        ([np.r_[:400, np.arange(400, 600).round(-1)]], WALKS[:, :3]),
        ([pd.date_range("2024-01-01", periods=600, freq="s")], NOISE),
        ([], WALKS[:, :4]),
        ([], WALKS),
        ([], NOISE[:, :1]),
    ],
    ids=["counter", "rounded counter", "dates", "4 channels", "12 channels", "1 channel"],
)
@pytest.mark.parametrize("options", [{}, {"window": 64}])
def test_headerless_recording(leading_columns, channels, options, write_columns):
    data = seqkit.load_sequences(write_columns(*leading_columns, channels, CLASSES), **options)
    np.testing.assert_array_equal(data.values, channels)
    assert (data.labels, data.cut.window) == (["0", "1", "2"], 64)


@pytest.mark.parametrize("options", [{}, {"label_column": "column 2", "id_column": "column 1", "window": 20}])
def test_headerless_user_activity_and_timestamp(options, write_columns):
    users, activities = np.repeat([33, 17], 300), np.take(["Jog", "Sit", "Walk"], CLASSES)
    timestamps = 49 * 10**12 + RNG.integers(4 * 10**7, 11 * 10**7, 600).cumsum()
    timestamps[150:160] = 0
    data = seqkit.load_sequences(write_columns(users, activities, timestamps, NOISE[:, :3]), **options)
    assert data.columns[:3] == ("column 2", "column 1", "column 3")
    np.testing.assert_array_equal(data.values, NOISE[:, :3])
    unlabelled = collect_as_trained(data, write_columns(users, timestamps, NOISE[:, :3]))
    np.testing.assert_array_equal(unlabelled.store.values, NOISE[:, :3])


def test_headerless_log_requires_a_target(write_columns):
    units, cycles = np.repeat(range(1, 7), 100), np.tile(range(1, 101), 6)
    with pytest.raises(seqkit.InputError, match=r"--id-column is 'column 1'.*--target"):
        seqkit.load_sequences(write_columns(units, cycles, NOISE))
    data = seqkit.load_sequences(write_columns(units, cycles, NOISE, 100 - cycles), target="column 15")
    assert (data.columns.id, data.columns.time) == ("column 1", "column 2")
    np.testing.assert_array_equal(data.values, NOISE)


def test_ambiguous_headerless_table_requires_an_option(write_columns):
    path = write_columns(NOISE[:, :5], CLASSES)
    with pytest.raises(seqkit.InputError, match=r"--window.*--layout rows"):
        seqkit.load_sequences(path)
    assert stack_sequences(seqkit.load_sequences(path, layout="rows")).shape == (600, 5, 1)
    assert stack_sequences(seqkit.load_sequences(path, window=20)).shape[1:] == (20, 5)


@pytest.mark.parametrize(
    "columns",
    [(np.sort(CLASSES), NOISE), (range(600), NOISE, np.sort(CLASSES)), (NOISE[:, :5], RNG.permutation(CLASSES))],
    ids=["sorted classes", "row index", "5 steps"],
)
def test_headerless_wide_table(columns, write_columns):
    expected = next(column for column in columns if np.ndim(column) == 2)
    np.testing.assert_array_equal(stack_sequences(seqkit.load_sequences(write_columns(*columns)))[..., 0], expected)


@pytest.mark.parametrize("row_count", [1, 3, 50])
@pytest.mark.parametrize(("labels", "options"), [(np.arange(600) % 3, {}), (WALKS[:, 0], {"target": "column 1"})])
def test_headerless_wide_table_is_read_as_in_training(row_count, labels, options, write_columns):
    data = seqkit.load_sequences(write_columns(labels, NOISE), **options)
    for columns in ([labels[:row_count], NOISE[:row_count]], [NOISE[:row_count]]):
        sequences = stack_sequences(collect_as_trained(data, write_columns(*columns)))
        np.testing.assert_array_equal(sequences[..., 0], NOISE[:row_count])


def test_numeric_header_is_recognised_in_a_short_file(tmp_path):
    table = pd.DataFrame(NOISE, columns=range(400, 412)).assign(variety=["a", "b"] * 300)
    table.head(2).to_csv(tmp_path / "a.csv", index=False)
    sequences = stack_sequences(collect_as_trained(seqkit.load_sequences(table), tmp_path / "a.csv"))
    np.testing.assert_array_equal(sequences[..., 0], NOISE[:2])


@pytest.mark.parametrize("options", [{}, {"window": 4}, {"layout": "rows"}])
@pytest.mark.parametrize(
    "text", ["Some plain text\nin a few lines\nand nothing else\n", "word", "One, two\nthree, four\n"]
)
def test_plain_text_is_refused(text, options, tmp_path):
    (tmp_path / "a.txt").write_text(text)
    with pytest.raises(seqkit.InputError):
        seqkit.load_sequences(tmp_path / "a.txt", **options)


@pytest.mark.parametrize("step_count", [3, 11])
@pytest.mark.parametrize("patterns", [("x{}", "y{}"), ("t{}_ch1", "t{}_ch2"), ("dim_0_{}", "dim_1_{}")])
@pytest.mark.parametrize("variant", ["id", "no id", "features", "extra columns"])
def test_interleaved_wide_columns_are_channels(step_count, patterns, variant):
    x = RNG.normal(size=(30, step_count, 2))
    headers = [pattern.format(step + 1) for step in range(step_count) for pattern in patterns]
    table = pd.DataFrame(x.reshape(30, -1), columns=headers).assign(label=["a", "b"] * 15)
    if variant != "no id":
        table["id"] = range(30)
    if variant == "extra columns":
        table = table.assign(age=NOISE[:30, 0], height=NOISE[:30, 1], weight=NOISE[:30, 2])
    data = seqkit.load_sequences(table, features=headers if variant == "features" else ())
    np.testing.assert_array_equal(stack_sequences(data), x)
    np.testing.assert_array_equal(stack_sequences(collect_as_trained(data, table.head(1))), x[:1])


def test_wide_table_keeps_the_channel_count_of_training():
    table = pd.DataFrame(NOISE[:30, :4], columns=["x1", "y1", "x2", "y2"])
    columns = Columns(features=list(table), is_wide=True, channel_count=1)
    sequences = stack_sequences(collect(table, SequenceFile(), [], Trained(columns, True, None)))
    np.testing.assert_array_equal(sequences[..., 0], table)


def test_wide_table_with_empty_steps_keeps_its_channels():
    x = RNG.normal(size=(30, 10, 2))
    headers = [f"{axis}{step}" for step in range(10) for axis in "xy"]
    table = pd.DataFrame(x.reshape(30, -1), columns=headers).assign(id=range(30), label=["a", "b"] * 15)
    short = table.head(1).assign(**dict.fromkeys(headers[8:], np.nan))
    np.testing.assert_array_equal(stack_sequences(collect_as_trained(seqkit.load_sequences(table), short)), x[:1, :4])


@pytest.mark.parametrize("channel_count", [1, 3])
def test_channels_first_is_transposed(channel_count):
    x, y = RNG.normal(size=(10, channel_count, 200)).cumsum(axis=2), ["a", "b"] * 5
    data = seqkit.load_sequences(x, y, test=(x[:2], y[:2]))
    np.testing.assert_array_equal(stack_sequences(data), np.concatenate([x, x[:2]]).swapaxes(1, 2))
    assert "channels-last" in data.warnings[0]
    np.testing.assert_array_equal(stack_sequences(seqkit.load_sequences(x, y, layout="channels-last")), x)
    ragged = [sequence[:, : 5 + index] for index, sequence in enumerate(x)]
    assert seqkit.load_sequences(ragged, y).table.length.tolist() == list(range(5, 15))


def test_smooth_spectra_keep_the_documented_axis_order():
    x = RNG.normal(size=(10, 10, 64)).cumsum(axis=2)
    np.testing.assert_array_equal(stack_sequences(seqkit.load_sequences(x, ["a", "b"] * 5)), x)


def test_extra_channel_in_one_sequence_is_refused():
    with pytest.raises(seqkit.InputError, match=r"sequence 9 has shape \(50, 4\)"):
        seqkit.load_sequences([*RNG.normal(size=(9, 50, 3)), RNG.normal(size=(50, 4))], ["a", "b"] * 5)


def test_rows_layout_is_refused_for_arrays():
    with pytest.raises(seqkit.InputError, match="--layout rows applies to tables"):
        seqkit.load_sequences(RNG.normal(size=(10, 20, 2)), ["a", "b"] * 5, layout="rows")


def test_ambiguous_axis_order_warns():
    x, y = RNG.normal(size=(10, 5, 100)), ["a", "b"] * 5
    data = seqkit.load_sequences(x, y)
    np.testing.assert_array_equal(stack_sequences(data), x)
    assert "channels-first" in data.warnings[0]
    assert stack_sequences(seqkit.load_sequences(x, y, layout="channels-first")).shape == (10, 100, 5)
    assert not seqkit.load_sequences(x[..., :8], y).warnings


def test_relational_arff(tmp_path):
    header = ["@relation r", "@attribute x relational", *(f"@attribute t{step} numeric" for step in range(3)), "@end x"]
    rows = [r"'1,2,3\n4,5,6',2.0", r"'7,8,?\n9,0,?',1.0"]
    (tmp_path / "a.arff").write_text("\n".join([*header, "@attribute gesture {1.0,2.0}", "@data", *rows]))
    data = seqkit.load_sequences(tmp_path / "a.arff", test=tmp_path / "a.arff")
    assert [x.tolist() for x in data.store.each()] == [[[1, 4], [2, 5], [3, 6]], [[7, 9], [8, 0]]] * 2
    assert data.table.label.tolist() == ["2", "1"] * 2


def test_last_nominal_arff_attribute_is_the_label(tmp_path):
    header = ["@relation r", "@attribute left numeric", "@attribute right numeric", "@attribute open {0,1,2}", "@data"]
    rows = (f"{left},{right},{label}" for (left, right), label in zip(WALKS[:, :2], CLASSES, strict=True))
    (tmp_path / "a.arff").write_text("\n".join([*header, *rows]))
    data = seqkit.load_sequences(tmp_path / "a.arff")
    assert (data.columns.label, data.columns.features) == ("open", ["left", "right"])
