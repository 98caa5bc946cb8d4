"""Held-out predictions, the options of `predict`, what a reader is shown, and serving."""

import io
import pickle
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import samples

import seqkit
from seqkit.kinds.series import held_out
from seqkit.runs.encoding import to_csv

QUICK = {"epochs": 1, "units": 4, "verbose": False}
RNG = np.random.default_rng(0)
MONTHS = pd.date_range("2015-01-01", periods=72, freq="MS")
SHOPS = pd.concat(
    pd.DataFrame(
        {"date": MONTHS, "shop": name, "zip": "00" + str(size), "sales": size * (9 + MONTHS.month + RNG.random(72))}
    )
    for size, name in enumerate(["10", "2", "=1", "NA", "007"], start=1)
)
REVIEWS = samples.reviews(80).set_axis(["text", "label"], axis=1).assign(id=[f"{number:03}" for number in range(80)])
WALKS = samples.walks()


@pytest.fixture(scope="module")
def shops_run():
    return seqkit.train(
        seqkit.load_series(SHOPS, target="sales", series_column="shop"), horizon=3, refit=False, **QUICK
    )


@pytest.fixture(scope="module")
def reviews_run():
    return seqkit.train(seqkit.load_text(REVIEWS), **QUICK)


EVERY_KIND = pytest.mark.parametrize("name", ["series_run", "text_run", "sequences_run", "longlag_run"])


@pytest.mark.slow
def test_forecasts_stand_beside_the_files_own_values_and_give_the_scores(shops_run):
    table, values = shops_run.predictions, SHOPS.set_index(["shop", "date"]).sales
    np.testing.assert_array_equal(table.actual, values[list(zip(table.series, table.date, strict=True))])
    np.testing.assert_array_equal(table.naive, values[list(zip(table.series, table.origin, strict=True))])
    assert (table.actual - table.forecast).abs().mean() == pytest.approx(shops_run.metrics["mae"])
    assert (table.actual - table.naive).abs().mean() == pytest.approx(shops_run.baselines["naive"]["mae"])
    assert table.actual.between(table.lower_80, table.upper_80).mean() == shops_run.metrics["coverage_80"]
    assert table.series.unique().tolist() == ["2", "007", "10", "=1", "NA"]


@pytest.mark.slow
def test_a_large_panel_lists_every_series_over_the_whole_period_within_the_limit(shops_run, monkeypatch):
    monkeypatch.setattr(held_out, "MOST_ROWS", 100)
    run = seqkit.train(seqkit.load_series(SHOPS, target="sales", series_column="shop"), horizon=3, refit=False, **QUICK)
    assert len(run.predictions) <= 100
    assert run.predictions.origin.dt.month.unique().tolist() == [9, 2, 7]  # five apart, which is no part of a year
    assert run.predictions.series.nunique() == 5
    assert run.predictions.date.max() >= MONTHS[-3]
    assert f"list {len(run.predictions)} of the {len(shops_run.predictions)} test" in " ".join(run.warnings)


@pytest.mark.slow
def test_classes_are_listed_by_row_and_id_without_their_texts(reviews_run, sequences_run):
    table = reviews_run.predictions
    rows = REVIEWS.iloc[table.row]
    assert (table.id.tolist(), table.actual.tolist()) == (rows.id.tolist(), rows.label.tolist())
    np.testing.assert_allclose(table.probability, reviews_run.predict(rows).probability, atol=1e-5)
    rows = WALKS.iloc[sequences_run.predictions.row]
    assert (
        sequences_run.predictions[["id", "actual"]].to_numpy().tolist()
        == rows[["walk", "activity"]].to_numpy().tolist()
    )


@pytest.mark.slow
@EVERY_KIND
def test_a_run_shows_itself_and_keeps_its_predictions(name, request, tmp_path):
    run = request.getfixturevalue(name)
    if "accuracy" in run.metrics:
        assert (run.predictions.actual == run.predictions.label).mean() == pytest.approx(run.metrics["accuracy"])
    sentences = re.split(r"\. ", run.answer)
    assert 2 <= len(sentences) <= 3
    assert max(len(sentence.split()) for sentence in sentences) <= 22
    run.save(tmp_path / "run")
    saved = seqkit.load(tmp_path / "run")
    assert saved.predictions.to_dict("list") == run.predictions.to_dict("list")
    assert run.answer in (tmp_path / "run" / "report.html").read_text()
    words = {"series": "80% band", "longlag": "gradient norm"}.get(run.settings.kind, "the surest first")
    assert words in saved._repr_html_()


def test_rows_count_the_empty_ones_and_only_a_texts_own_id_is_listed(tmp_path):
    def under_an_empty_row(frame):
        frame.astype(str).reindex(range(-1, len(frame))).to_csv(tmp_path / "a.csv", index=False)
        return tmp_path / "a.csv"

    places = seqkit.load_text(under_an_empty_row(REVIEWS.assign(patient_id=REVIEWS.id + "p").iloc[:, ::-1])).places
    assert places.id.tolist() == REVIEWS.id[places.row - 1].tolist()
    walks = seqkit.load_sequences(under_an_empty_row(WALKS), id_column="walk", label_column="activity")
    assert walks.table.row.tolist() == list(range(12, 361, 12))


@pytest.mark.slow
def test_kept_columns_come_through_as_they_were_written(shops_run, reviews_run, sequences_run, tmp_path):
    REVIEWS.to_csv(path := tmp_path / "new.csv", index=False)
    table = reviews_run.predict(path, keep="ID,label")
    assert table[["id", "input_label"]].to_numpy().tolist() == REVIEWS[["id", "label"]].to_numpy().tolist()
    SHOPS.to_csv(path, index=False)
    table = shops_run.predict(path, keep="zip")
    assert dict(zip(table.series, table.zip, strict=True)) == dict(zip(SHOPS.shop, SHOPS.zip, strict=True))
    table = sequences_run.predict(WALKS.assign(badge="0" + WALKS.walk.astype(str)), keep="badge")
    assert table.badge.tolist() == ("0" + table.id.astype(str)).tolist()
    with pytest.raises(seqkit.InputError, match="--keep needs a table"):
        reviews_run.predict(["Fine"], keep="id")


@pytest.mark.slow
def test_a_baseline_predicts_what_it_was_scored_on(shops_run, reviews_run, sequences_run):
    rows = REVIEWS.iloc[reviews_run.predictions.row]
    for name, scores in reviews_run.baselines.items():
        assert (reviews_run.predict(rows, model=name).label == rows.label).mean() == scores["accuracy"]
    tested = sequences_run.predictions.set_index("id").actual
    for name, scores in sequences_run.baselines.items():
        labels = sequences_run.predict(WALKS, model=name).set_index("id").label[tested.index]
        assert (labels == tested).mean() == scores["accuracy"]

    last_year = SHOPS[SHOPS.date.isin(MONTHS[-12:-9])].sort_values(["shop", "date"]).sales
    np.testing.assert_allclose(shops_run.predict(SHOPS, model="seasonal_naive").forecast, last_year)
    np.testing.assert_allclose(shops_run.predict(SHOPS, model="theta").forecast, last_year, rtol=0.1)
    from_three_rows = shops_run.predict(SHOPS.head(3), model="theta")
    assert (from_three_rows.upper_95 > from_three_rows.lower_95).all()
    with pytest.raises(seqkit.InputError, match=r"has the baselines 'naive', .*'theta'"):
        shops_run.predict(SHOPS, model="arima")
    assert shops_run.predict(SHOPS, model="seasonal naive").equals(shops_run.predict(SHOPS, model="seasonal_naive"))


@pytest.mark.slow
def test_the_answer_names_a_better_baseline(reviews_run):
    run = seqkit.train(seqkit.load_text(REVIEWS), bare=True, learning_rate=1e-9, **QUICK)
    assert "--model tfidf" in run.answer
    assert "--model tfidf" in run.verdict
    assert "--model" not in reviews_run.answer


SERVE = """
import pickle, sys
ABSENT = "tensorflow", "keras", "numba", "scipy", "sklearn", "statsmodels", "matplotlib", "jinja2", "psutil"
sys.modules.update(dict.fromkeys(ABSENT))
import seqkit
inputs = pickle.load(sys.stdin.buffer)
pickle.dump({folder: seqkit.load(folder).predict(raw) for folder, raw in inputs.items()}, sys.stdout.buffer)
"""


@pytest.mark.slow
def test_a_serving_folder_predicts_alike_without_the_heavy_packages(
    shops_run, reviews_run, sequences_run, longlag_run, tmp_path
):
    cases = [
        (shops_run, SHOPS),
        (reviews_run, REVIEWS),
        (sequences_run, WALKS[WALKS.walk.isin(WALKS.walk.unique()[:3])]),
    ]
    cases.append((longlag_run, seqkit.make_longlag("copy", 3).sample(4)[0]))
    inputs = {str(tmp_path / run.settings.kind): raw for run, raw in cases}
    for folder, (run, _) in zip(inputs, cases, strict=True):
        seqkit.export_serving(run, folder)
    done = subprocess.run([sys.executable, "-W", "error", "-c", SERVE], input=pickle.dumps(inputs), capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    for served, (run, raw) in zip(pickle.loads(done.stdout).values(), cases, strict=True):
        pd.testing.assert_frame_equal(served, run.predict(raw), rtol=1e-3, atol=1e-3)

    with pytest.raises(seqkit.InputError, match="needs the Keras model"):
        seqkit.load(tmp_path / "text").predict("Fine", explain=True)
    reviews_run.save(tmp_path / "run")
    with pytest.raises(seqkit.InputError, match="never replaces"):
        seqkit.export_serving(reviews_run, tmp_path / "run", overwrite=True)


def test_the_serving_requirements_are_among_the_packages_own():
    root = Path(__file__).parents[2]
    project = tomllib.loads((root / "pyproject.toml").read_text())["project"]
    lines = (root / "requirements-serving.txt").read_text().splitlines()[1:]
    assert set(lines) <= {*project["dependencies"], *project["optional-dependencies"]["onnx"]}


def test_floats_are_written_exactly_and_stay_floats():
    floats = RNG.normal(size=300) * 10.0 ** RNG.integers(-30, 30, 300)
    table = pd.DataFrame({"any": [*floats, np.nan, np.inf], "whole": -2.0}, index=[7] * 302)
    read = pd.read_csv(io.BytesIO(to_csv(table).encode()), engine="pyarrow")
    pd.testing.assert_frame_equal(read, table.reset_index(drop=True), check_exact=True)
