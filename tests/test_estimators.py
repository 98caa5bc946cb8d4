import pickle
from functools import partial
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import samples
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import estimator_checks
from sklearn.utils.estimator_checks import parametrize_with_checks

import seqkit
from seqkit.model.builder import build
from seqkit.model.network import Network

RNG = np.random.default_rng(0)
RAGGED = [RNG.normal(1000 + 50 * (i % 2), 30, (RNG.integers(5, 15), 2)) for i in range(80)]
LABELS = np.array(["low", "high"] * 40)


@pytest.mark.slow
def test_grid_search_in_two_processes_over_unequal_sequences():
    search = GridSearchCV(seqkit.RNNClassifier(epochs=3), {"units": np.array([4, 8])}, cv=2, n_jobs=2).fit(
        RAGGED, LABELS
    )
    best = search.best_estimator_
    assert search.best_score_ > 0.9
    assert best.gradients_.lag.max() == 13
    np.testing.assert_allclose(best.predict_proba(RAGGED).sum(axis=1), 1)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(best)).predict_proba(RAGGED), best.predict_proba(RAGGED))
    with pytest.raises(NotFittedError):
        clone(best).predict(RAGGED)
    with pytest.raises(seqkit.InputError, match="Expected 2 features"):
        best.predict(np.ones((1, 4, 3)))


@pytest.mark.slow
def test_raw_strings_in_a_pipeline():
    frame = samples.reviews()
    pipeline = make_pipeline(
        FunctionTransformer(lambda texts: texts.str.upper()), seqkit.RNNClassifier("gru", epochs=15)
    )
    assert cross_val_score(pipeline, frame.review, frame.sentiment, cv=2).min() > 0.8


@pytest.mark.slow
@pytest.mark.parametrize("shape", [(), (2,)])
def test_regression_in_the_targets_own_units(shape):
    x = RNG.normal(size=(300, 6, 2))
    y = 5000 + 100 * (x.sum(axis=1) if shape else x[:, 0, 0])
    model = seqkit.RNNRegressor("gru", epochs=12).fit(x[:250], y[:250])
    assert model.predict(x[250:]).shape == (50, *shape)
    assert model.score(x[250:], y[250:]) > 0.9


def test_an_iterator_is_refused_before_it_loses_an_item():
    with pytest.raises(seqkit.InputError, match="iterator"):
        seqkit.RNNClassifier().fit(iter(["a b"] * 80), LABELS)


@pytest.mark.parametrize("x", [[np.array([1.0, np.inf])] * 80, [[]] * 80, np.ones((80, 2, 2, 2))])
def test_bad_sequences_are_refused(x):
    with pytest.raises(seqkit.InputError, match="Expected a 3-D array"):
        seqkit.RNNClassifier().fit(x, LABELS)


CANNOT_APPLY = {
    "check_sample_weight_equivalence_on_dense_data": "repeating a row changes the batches and the validation split"
}


@pytest.fixture
def untrained(monkeypatch):
    """These checks are of the interface, and fit over a hundred times. So the rocket alone does the learning."""

    def fit(task):
        model = build(task.blueprint, task.settings, task.settings.seed)
        model.set_weights([weight / 10 for weight in model.get_weights()])
        task.initialise(model)
        tables = dict.fromkeys(("gradients", "history"))
        return SimpleNamespace(network=Network(model), ending="finished", reach=[], tables=tables)

    monkeypatch.setattr("seqkit.training.fit.fit", fit)


@pytest.mark.slow
@pytest.mark.usefixtures("untrained")
@pytest.mark.filterwarnings("ignore::UserWarning")
@parametrize_with_checks(
    [seqkit.RNNClassifier("gru", units=2), seqkit.RNNRegressor("gru", units=2)],
    expected_failed_checks=lambda _: CANNOT_APPLY,
)
def test_scikit_learns_own_checks(estimator, check, monkeypatch):
    for name in ("assert_allclose", "assert_allclose_dense_sparse"):
        # scikit-learn's own tolerance for float32, in which the model computes.
        monkeypatch.setattr(estimator_checks, name, partial(getattr(estimator_checks, name), rtol=1e-4))
    check(estimator)


def test_options_cannot_beat_a_parameter():
    with pytest.raises(seqkit.InputError, match="Pass 'units' to the estimator itself"):
        seqkit.RNNClassifier(options={"units": 4}).set_params(units=8).fit(RAGGED, LABELS)


@pytest.mark.slow
@pytest.mark.parametrize("texts", [False, True])
def test_weights_decide_where_the_inputs_say_nothing(texts):
    rng = np.random.default_rng(0)
    x = [" ".join(rng.choice(samples.FILLER, 6)) for _ in range(400)] if texts else rng.normal(size=(400, 3, 1))
    y = np.array(["a", "b"] * 200)
    by_class = seqkit.RNNClassifier(epochs=3, units=4, class_weight={"a": 9, "b": 1}).fit(x, y)
    by_row = seqkit.RNNClassifier(epochs=3, units=4).fit(x, y, sample_weight=np.where(y == "a", 1, 9))
    assert by_class.predict_proba(x)[:, 0].mean() == pytest.approx(0.9, abs=0.07)
    assert by_row.predict_proba(x)[:, 0].mean() == pytest.approx(0.1, abs=0.07)


@pytest.mark.slow
def test_a_weighted_regression_and_rows_without_weight():
    x, y = np.ones((300, 2, 1)), np.tile([0, 10, 1e6], 100)
    model = seqkit.RNNRegressor(epochs=5, units=4).fit(x, y, sample_weight=np.tile([1, 4, 0], 100))
    assert model.predict(x[:1]) == pytest.approx(8, abs=0.7)


@pytest.mark.slow
def test_the_names_of_each_steps_features_are_checked():
    frames = [pd.DataFrame(sequence, columns=["x", "y"]) for sequence in RAGGED]
    model = seqkit.RNNClassifier(epochs=1, units=2).fit(frames, LABELS)
    assert (model.n_features_in_, model.feature_names_in_.tolist()) == (2, ["x", "y"])
    with pytest.raises(ValueError, match="same order"):
        model.predict([frames[0], frames[1][["y", "x"]]])


@pytest.mark.slow
def test_among_copies_of_a_text_the_heavier_label_wins():
    frame = samples.reviews(100)
    opposite = frame.sentiment.map({"pos": "neg", "neg": "pos"}).tolist()
    x, y = frame.review.tolist() * 3, frame.sentiment.tolist() + opposite * 2
    model = seqkit.RNNClassifier(epochs=2, units=2).fit(x, y, sample_weight=np.repeat([9, 1, 1], 100))
    assert model.score(frame.review, frame.sentiment) > 0.9


@pytest.mark.slow
def test_with_groups_validation_cannot_reward_knowing_the_person():
    rng = np.random.default_rng(0)
    people = np.arange(400) // 10
    x = rng.normal(size=(40, 1, 8))[people] + rng.normal(0, 0.1, (400, 4, 8))
    y = rng.normal(size=40)[people]
    mixed, apart = (seqkit.RNNRegressor(epochs=3).fit(x, y, groups=groups) for groups in (None, people))
    assert mixed.history_.val_loss.min() < apart.history_.val_loss.min() / 2


@pytest.mark.usefixtures("untrained")
def test_prior_outside_the_training_domain():
    x = np.random.default_rng(0).normal(size=(80, 20, 2))
    model = seqkit.RNNClassifier(units=2).fit(x, np.arange(80) % 4 == 0)
    with pytest.warns(UserWarning, match="cannot predict 2 of 3"):
        probabilities = model.predict_proba([x[0], x[1, :2], x[2] * [1, np.nan]])
    np.testing.assert_allclose(probabilities[1:], [[0.75, 0.25]] * 2)
    with pytest.raises(seqkit.InputError, match="'channel 2'"):
        model.predict(x * [1, np.nan])
