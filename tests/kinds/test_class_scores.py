import numpy as np
import pytest

from seqkit.kinds.class_scores import class_gist, describe_imbalance
from seqkit.kinds.text.scores import score


def test_imbalanced_headline_has_majority_and_recall():
    classes = np.repeat([0, 1], [41, 369])
    predicted = np.repeat([0, 1], [18, 392])
    guesses = {"majority": np.ones(410, int), "tfidf": np.repeat([0, 1], [2, 408])}
    scores = score(
        np.eye(2)[predicted], guesses, classes, ["neg", "pos"], np.ones(410, int), np.arange(410), held_out=True
    )
    expected = "baseline gets 90.0%, and the model's recall of the rarest class, 'neg', is 43.9% (18 of 41)."
    assert scores.gist.claim == "beats the TF-IDF baseline"
    assert expected in scores.gist.answer("The LSTM")
    assert expected in scores.verdict("LSTM")


@pytest.mark.parametrize(
    ("classes", "predicted", "expected"),
    [
        ([0, 0, 0, 1, 1, 1, 1], [0] * 7, ""),
        ([0, 0, 2, 2], [0] * 4, ""),
        ([0, 1, 2, 2], [0, 2, 2, 2], "'b', is 0.0% (0 of 1)."),
    ],
    ids=["nearly balanced", "absent class", "tie"],
)
def test_rarest_class(classes, predicted, expected):
    sentence = describe_imbalance(np.array(predicted), np.array(classes), list("abc"), {"majority": {"accuracy": 0.5}})
    assert sentence.partition("rarest class, ")[2] == expected


@pytest.mark.parametrize("p_value", [None, 0.5])
def test_headline_reports_missing_significance_test(p_value):
    classes = np.array([0, 1, 0, 1])
    gist = class_gist(classes, classes, {"majority": {"accuracy": 0.5, "p_value": p_value}}, {}, "held-out sequences")
    assert ("no significance test was possible" in gist.claim) == (p_value is None)
