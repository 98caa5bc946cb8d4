"""Directories with one recording per file."""

import numpy as np
import pandas as pd
import pytest

import seqkit

X = np.random.default_rng(0).normal(size=(6, 30, 2)).round(3)
Y = ["jog"] * 3 + ["rest"] * 3
NAMES = [f"{label}/{index % 3}.csv" for index, label in enumerate(Y)]


def write_recordings(directory, names=NAMES, header=True, **extra_columns):
    for name, x in zip(names, X, strict=True):
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        table = pd.DataFrame({"time_ms": range(0, 1500, 50), "x": x[:, 0], "y": x[:, 1], **extra_columns})
        table.to_csv(directory / name, header=header, index=False)
    return directory


@pytest.mark.parametrize("header", [True, False])
def test_subdirectories_are_classes(header, tmp_path):
    write_recordings(tmp_path, header=header)
    for name in ("README.txt", "index.csv", "jog/.DS_Store", "jog/._0.csv", "jog/plot.png"):
        (tmp_path / name).write_text("not a recording")
    data = seqkit.load_sequences(tmp_path)
    np.testing.assert_array_equal(list(data.store.each()), X)
    assert (data.table.id.tolist(), data.table.label.tolist()) == (NAMES, Y)
    assert data.warnings == ["Skipped files that are not recordings of a class: 'index.csv', 'jog/plot.png'."]


def test_columns_are_matched_by_header(tmp_path):
    path = write_recordings(tmp_path) / NAMES[4]
    pd.read_csv(path).rename(columns=str.upper).iloc[::-1, ::-1].to_csv(path, index=False, sep=";")
    np.testing.assert_array_equal(list(seqkit.load_sequences(tmp_path).store.each()), X)


@pytest.mark.parametrize("text", ["time_ms,x\n0,1\n50,2\n", "time_ms,x,y\n", ""])
def test_invalid_file_is_named(text, tmp_path):
    (write_recordings(tmp_path) / NAMES[4]).write_text(text)
    with pytest.raises(seqkit.InputError, match=NAMES[4]):
        seqkit.load_sequences(tmp_path)


def test_empty_directory_is_refused(tmp_path):
    with pytest.raises(seqkit.InputError, match="no recording in the directory"):
        seqkit.load_sequences(tmp_path)


def test_train_and_test_subdirectories(tmp_path):
    for split in ("train", "test"):
        write_recordings(tmp_path / split)
    for data in (seqkit.load_sequences(tmp_path), seqkit.load_sequences(tmp_path / "train", test=tmp_path / "test")):
        assert (data.table.label.tolist(), data.table.is_test.sum()) == (Y * 2, 6)


def test_capitalised_split_directories(tmp_path):
    for split in ("Train", "Test", "Val"):
        write_recordings(tmp_path / split)
    data = seqkit.load_sequences(tmp_path)
    assert (data.labels, data.table.is_test.sum()) == (["jog", "rest"], 6)
    assert "'Val' is not read" in data.warnings[0]


def test_default_header_of_pandas_is_no_step(tmp_path):
    for name, x in zip(NAMES, X, strict=True):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        pd.DataFrame(x).to_csv(tmp_path / name, index=False)
    np.testing.assert_array_equal(list(seqkit.load_sequences(tmp_path).store.each()), X)


def test_id_column_in_the_files_is_no_channel(tmp_path):
    assert seqkit.load_sequences(write_recordings(tmp_path, trial=7)).columns.features == ["x", "y"]


def test_train_may_be_a_class(tmp_path):
    write_recordings(tmp_path, [name.replace("rest", "train") for name in NAMES])
    assert seqkit.load_sequences(tmp_path).labels == ["jog", "train"]


def test_label_column_in_the_files(tmp_path):
    write_recordings(tmp_path, activity=np.repeat(["sit", "run"], 15))
    with pytest.raises(seqkit.InputError, match="--label-column 'activity' or --label-column directory"):
        seqkit.load_sequences(tmp_path)
    data = seqkit.load_sequences(tmp_path, label_column="activity", group_column="directory")
    assert (data.labels, set(data.table.group)) == (["run", "sit"], {"jog", "rest"})
    assert seqkit.load_sequences(tmp_path / "jog").labels == ["run", "sit"]


@pytest.mark.slow
@pytest.mark.usefixtures("undrawn")
def test_predict_and_evaluate(tmp_path):
    rng = np.random.default_rng(1)
    for index in range(30):
        path = tmp_path / "training" / Y[index % 6] / f"{index}.csv"
        path.parent.mkdir(parents=True, exist_ok=True)
        pd.DataFrame(rng.normal(size=(30, 2)), columns=["x", "y"]).to_csv(path, index=False)
    data = seqkit.load_sequences(tmp_path / "training")
    seqkit.train(data, epochs=1, units=4, plain_rnn=False, verbose=False).save(tmp_path / "run")
    run, directory = seqkit.load(tmp_path / "run"), write_recordings(tmp_path / "new")
    expected = run.predict(X).p_jog
    assert run.predict(directory).id.tolist() == NAMES
    for source, rows in ((directory, slice(6)), (directory / "jog", slice(3)), (directory / NAMES[0], slice(1))):
        np.testing.assert_allclose(run.predict(source).p_jog, expected[rows], atol=1e-4)
    assert run.evaluate(directory)["metrics"] == run.evaluate((X, Y))["metrics"]
