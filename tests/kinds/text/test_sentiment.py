import numpy as np
import pandas as pd
import pytest
import samples
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

import seqkit
from seqkit.kinds.classes import calibrate, calibration_error
from seqkit.kinds.text import blending, ngrams
from seqkit.kinds.text.options import TextSettings
from seqkit.kinds.text.task import TextTask
from seqkit.kinds.text.tokens import Corpus, tokenise
from seqkit.model.builder import build
from seqkit.model.network import Network


def test_predictions_keep_order_flag_empties_and_ignore_batch_mates(text_run):
    table = text_run.predict(["superb lovely", "", "awful 难吃", None, "the plot " * 2000])
    assert table.label[[0, 2]].tolist() == ["pos", "neg"]
    assert table["empty"].tolist() == table.label.isna().tolist() == [False, True, False, True, False]
    assert table.p_pos[0] + table.p_neg[0] == pytest.approx(1)
    assert text_run.predict("superb lovely").p_pos[0] == pytest.approx(table.p_pos[0], abs=1e-5)
    assert text_run.predict([]).columns.equals(table.columns)


def test_the_telling_word_has_the_most_influence(text_run):
    (influence,) = text_run.predict(["the film was superb and it was the plot"], explain=True).influence
    assert max(influence, key=lambda pair: pair[1])[0] == "superb"


def test_evaluate_scores_every_row_of_a_new_file(text_run):
    new = samples.reviews(60, seed=1)
    scores = text_run.evaluate(new.assign(sentiment=new.sentiment.str.upper(), label="a decoy"))
    assert scores["metrics"]["accuracy"] == (text_run.predict(new).label == new.sentiment).mean() > 0.85
    assert scores["baselines"]["majority"]["accuracy"] == 0.5
    with pytest.raises(seqkit.InputError, match="'so-so' are not among"):
        text_run.evaluate(new.assign(sentiment="so-so"))


def test_splits_are_stratified_and_share_no_text():
    frame = samples.reviews(300, positive=0.2)
    task = TextTask(seqkit.load_text(pd.concat([frame, frame[::3]])), TextSettings())
    parts = [task.rows.iloc[rows] for rows in (task.split.train, task.split.validation, task.split.test)]
    assert pd.concat(parts).text.is_unique
    assert [(part.label == "pos").mean() for part in parts] == pytest.approx([0.2] * 3, abs=0.02)


def test_evidence_in_training_never_holds_a_texts_own_label():
    """Each word occurs in one text only, so any evidence at all would be a leak."""
    frame = pd.DataFrame({"text": [f"w{i} w{i} v{i} w{i} w{i}" for i in range(60)], "label": [0, 1, 2] * 20})
    task = TextTask(seqkit.load_text(frame), TextSettings())
    assert [x["features"].any() for x, *_ in task.batches(np.random.default_rng(0))] == [False, False]


def test_the_baseline_is_as_good_as_scikit_learns(text_run):
    train, new = samples.reviews(), samples.reviews(300, seed=2)
    words = TfidfVectorizer(tokenizer=tokenise, token_pattern=None, ngram_range=(1, 2), sublinear_tf=True)
    theirs = LogisticRegression(alpha=1 / 30).fit(words.fit_transform(train.review), train.sentiment)
    ours = text_run.evaluate(new)["baselines"]["tfidf"]["accuracy"]
    assert ours >= theirs.score(words.transform(new.review), new.sentiment) - 0.03


@pytest.mark.slow
def test_a_rare_class_is_found_and_labels_keep_their_type():
    frame = samples.reviews(800, positive=0.05)
    run = seqkit.train(seqkit.load_text(frame.assign(sentiment=frame.sentiment.map({"pos": 1, "neg": -1}))), epochs=6)
    labels = run.predict(samples.reviews(100, seed=1, positive=1)).label
    assert (labels == 1).mean() > 0.8


def test_calibration_undoes_overconfidence():
    rng = np.random.default_rng(0)
    true = rng.uniform(0.02, 0.98, 20_000)
    classes, brash = (rng.random(len(true)) < true).astype(int), true**3 / (true**3 + (1 - true) ** 3)
    assert calibrate(np.stack([1 - brash, brash], 1), classes, np.array([0.5, 0.5]), np.ones(len(true)))[
        0
    ] == pytest.approx(1 / 3, abs=0.02)
    assert calibration_error(np.array([0.9, 0.9, 0.6, 0.6]), np.array([1, 1, 0, 1])) == pytest.approx(0.1)


@pytest.mark.slow
def test_evaluate_leaves_out_the_texts_that_were_trained_on(text_run, tmp_path):
    text_run.save(tmp_path / "run")
    run, frame = seqkit.load(tmp_path / "run"), samples.reviews()
    scores = run.evaluate(frame.assign(review="<p> " + frame.review.str.upper()))
    assert scores["metrics"]["accuracy"] == text_run.metrics["accuracy"]
    assert "on 40 held-out texts" in scores["verdict"]
    assert scores["warnings"] == ["Left out 160 texts that the run trained or validated on."]
    task = TextTask(seqkit.load_text(frame), TextSettings())
    with pytest.raises(seqkit.InputError, match="Nothing to score"):
        run.evaluate(task.rows.iloc[task.split.train])


def test_predictions_keep_the_index_of_a_frame_or_series(text_run, monkeypatch):
    monkeypatch.setattr("seqkit.kinds.text.unlabelled.CHUNK", 7)
    frame = samples.reviews(30, seed=3).sample(20, random_state=0)
    for raw in (frame, frame.review):
        joined = frame.join(text_run.predict(raw))
        assert joined.label.tolist() == text_run.predict(frame.review.tolist()).label.tolist()
    assert text_run.decode(text_run.network(text_run.encode(frame)), frame).index.equals(frame.index)
    assert text_run.predict(frame.review.tolist()).index.tolist() == list(range(20))


def test_texts_of_unknown_words_are_flagged(text_run):
    with pytest.warns(UserWarning, match="knows no word of 2 of the 4 texts"):
        table = text_run.predict(["Очень плохо.", "dull xyzzy", "", "?!"])
    assert table.unknown.tolist() == [True, False, False, True]
    foreign = pd.DataFrame({"review": ["плохо", "хорошо"], "sentiment": ["neg", "pos"]})
    scores = text_run.evaluate(foreign)
    assert "knows no word of 2" in scores["warnings"][-1]
    assert scores["verdict"].startswith("The model predicts only one class")


def test_a_verdict_opens_with_a_baseline_that_is_clearly_better():
    run = seqkit.train(seqkit.load_text(samples.reviews(300)), bare=True, epochs=1, learning_rate=1e-6)
    assert run.verdict.startswith("TF-IDF is clearly better than the model")


@pytest.mark.parametrize("seed", range(5))
def test_training_and_prediction_give_a_text_the_same_n_grams(seed):
    rng = np.random.default_rng(seed)
    corpus = Corpus.of((rng.integers(2, 9, rng.integers(1, 8)) for _ in range(60)), int)
    table, rows = ngrams.collect(corpus)
    np.testing.assert_array_equal(rows, ngrams.find(table, corpus))
    assert rows[corpus.starts[:-1]].all()


def test_tfidf_weighs_words_as_scikit_learns_own_vectoriser_does(text_run):
    """Our table leaves out rare pairs and has one for a text's start, so single words are compared, in proportion."""
    task = TextTask(seqkit.load_text(samples.reviews()), TextSettings())
    theirs = TfidfVectorizer(tokenizer=tokenise, token_pattern=None, sublinear_tf=True)
    theirs.fit(task.rows.text.iloc[task.split.train])
    text, words = "the the the superb plot", ["the", "superb", "plot"]
    expected = theirs.transform([text]).toarray()[0, [theirs.vocabulary_[word] for word in words]]

    encoder, tfidf = text_run.predictor.encoder, text_run.predictor.tfidf
    weights = tfidf.features(encoder.read([text]).words_and_pairs).toarray()[0]
    found = weights[np.searchsorted(tfidf.ngrams, encoder.read(words).ngrams[:, 0])]
    np.testing.assert_allclose(found / found[0], expected / expected[0], rtol=1e-5)
    assert np.linalg.norm(weights) == pytest.approx(1)


@pytest.mark.slow
@pytest.mark.parametrize("bare", [False, True])
def test_the_recurrent_layer_learns_an_order_of_words_that_no_n_gram_shows(bare):
    rng, records = np.random.default_rng(0), []
    for row in range(1200):
        first, second = ("cat", "dog") if row % 2 else ("dog", "cat")
        before, between, after = (" ".join(rng.choice(samples.FILLER, rng.integers(3, 6))) for _ in range(3))
        records.append({"text": f"{before} {first} {between} {second} {after}", "label": first})
    run = seqkit.train(seqkit.load_text(pd.DataFrame(records)), cell="gru", units=16, epochs=12, bare=bare)
    assert max(baseline["accuracy"] for baseline in run.baselines.values()) < 0.6
    assert run.metrics["accuracy"] > 0.95


def test_a_form_of_a_word_that_training_never_saw_counts_through_its_stem(text_run):
    table = text_run.predict(["the superbly", "the dullness"])
    assert table.label.tolist() == ["pos", "neg"]


def test_each_tokens_shares_add_up_to_the_linear_models_logits(text_run):
    encoder = text_run.predictor.encoder
    texts = encoder.read(["the superb superb plot xyzzy", "dull", "xyzzy"])
    intercepts = [0, 0, *(value for tfidf in encoder.tfidfs for value in (0, *tfidf.intercept))]
    logits = encoder.batch(texts, np.arange(3))["linear"]
    np.testing.assert_allclose(encoder.linear_by_token(texts).sum(axis=1) + intercepts, logits, atol=1e-5)


def test_a_blend_finds_the_weights_that_made_the_labels():
    rng = np.random.default_rng(0)
    own, linear = rng.normal(size=(20_000, 3)), rng.normal(size=(20_000, 2, 3))
    classes = (0.7 * own + 1.2 * linear[:, 0] + rng.gumbel(size=own.shape)).argmax(axis=1)
    labels = blending.ValidationLabels(classes, np.ones(len(classes)), np.full(3, 1 / 3))
    found = blending.with_network(own, linear, labels, is_balanced=True)
    np.testing.assert_allclose(found.weights, [0.7, 1.2, 0], atol=0.04)


def test_logits_that_already_hold_the_priors_are_hardly_shifted_towards_the_common_class():
    rng, priors, shifts = np.random.default_rng(0), np.array([0.9, 0.1]), []
    for _ in range(40):
        classes = rng.choice(2, 20, p=priors)
        log_odds = rng.normal(classes - 0.5) + np.log(priors[1] / priors[0])  # exactly calibrated
        logits = np.stack([0 * log_odds, log_odds], axis=1)[:, None]
        shift = blending.without_network(logits, blending.ValidationLabels(classes, np.ones(20), priors)).shift
        shifts.append(shift[0] - shift[1])
    assert np.median(shifts) < 0.1


@pytest.mark.slow
def test_a_network_that_learns_nothing_is_no_worse_than_tfidf():
    """With many classes of few texts, where the n-gram evidence alone is."""
    rng = np.random.default_rng(0)
    topics, filler = rng.integers(0, 150, (30, 8)), rng.zipf(1.5, (600, 8)).clip(max=150)
    words = np.column_stack([rng.permuted(np.tile(topics, (20, 1)), axis=1)[:, :3], filler])
    texts = [" ".join(f"w{word}" for word in row) for row in words]
    table = pd.DataFrame({"text": texts, "label": [f"topic {row % 30}" for row in range(600)]})
    task = TextTask(seqkit.load_text(table), TextSettings())
    network = Network(build(task.blueprint, task.settings, seed=0))
    output = network.model.get_layer("output")
    output.set_weights([np.zeros_like(weight) for weight in output.get_weights()])
    scores = task.run_test(network, task.finish(network), best_epoch=0)
    assert scores.metrics["accuracy"] >= scores.baselines["tfidf"]["accuracy"] - 0.02 > 0.5
