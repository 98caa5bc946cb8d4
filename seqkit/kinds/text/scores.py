"""Classification scores beside the baselines', and the claim that they support."""

import numpy as np
import pandas as pd

from seqkit.kinds.class_scores import (
    ByClass,
    accuracy_and_f1,
    by_class,
    class_gist,
    describe_imbalance,
    model_metrics,
    one_class_notes,
)
from seqkit.kinds.classes import mcnemar
from seqkit.phrases import show_p
from seqkit.results import Metrics, Record, Scores
from seqkit.significance import LEVEL

TITLES = {
    "majority": "The majority baseline",
    "tfidf": "TF-IDF",
    "evidence_alone": "The blend of its linear models alone",
}


class Details(ByClass):
    by_length: list[Record]
    median_length: int  # tokens


def score(
    probabilities: np.ndarray,
    guesses: dict[str, np.ndarray],
    classes: np.ndarray,
    labels: list[str],
    lengths: np.ndarray,
    groups: np.ndarray,
    held_out: bool,
) -> Scores:
    """Score the model and the baselines.

    `guesses` has each baseline's class for each text, and `groups` each text's near-duplicate group. `held_out` says
    that none of the texts was trained on.
    """
    predicted = probabilities.argmax(axis=1)
    is_right = predicted == classes
    own = model_metrics(probabilities, classes)
    if len(labels) > 2 and all(label.lstrip("-").isdecimal() for label in labels):  # ordered, such as stars
        stars = np.array(labels).astype(float)
        own["mean_distance"] = float(np.abs(stars[predicted] - stars[classes]).mean())
    others = {
        name: accuracy_and_f1(guess, classes) | {"p_value": mcnemar(is_right, guess == classes, groups)}
        for name, guess in guesses.items()
    }

    tfidf = others["tfidf"]
    beats = own["accuracy"] > tfidf["accuracy"] and tfidf["p_value"] < LEVEL
    claim = (
        f"{'beats' if beats else 'is not shown to beat'} TF-IDF on {len(classes):,} "
        f"{'held-out texts' if held_out else 'texts'} ({own['accuracy']:.1%} against {tfidf['accuracy']:.1%}, "
        f"McNemar {show_p(tfidf['p_value'])}; majority {others['majority']['accuracy']:.1%})"
    )
    warnings = one_class_notes(predicted, classes, labels, "text")
    imbalance = describe_imbalance(predicted, classes, labels, others)
    opening = " ".join([_better_baseline(own["accuracy"], others), *warnings, imbalance]).strip()
    baselines: dict[str, Metrics] = {name: {**scores} for name, scores in others.items()}
    details = _details(predicted, guesses["tfidf"], classes, labels, lengths)
    rivals = {"tfidf": "the TF-IDF baseline"}
    if "evidence_alone" in others and others["evidence_alone"]["accuracy"] > own["accuracy"]:
        rivals["evidence_alone"] = "its own linear models"  # which is part of the model, and no rival otherwise
    gist = class_gist(
        predicted, classes, others, rivals, "held-out texts" if held_out else "validation texts", imbalance
    )
    if gist.claim.startswith("beats") and "evidence_alone" in others and others["evidence_alone"]["p_value"] >= LEVEL:
        alone = others["evidence_alone"]["accuracy"]
        gist = gist._replace(figures=f"{gist.figures} Its linear models get {alone:.1%} without the network.")
    return Scores({**own}, baselines, claim, details, warnings, opening, gist)


def _better_baseline(accuracy: float, baselines: dict[str, dict[str, float]]) -> str:
    """A sentence on the best baseline that is better beyond chance, allowing for their number."""
    for name in sorted(baselines, key=lambda name: -baselines[name]["accuracy"]):
        theirs, p = baselines[name]["accuracy"], baselines[name]["p_value"]
        if theirs > accuracy and p / 2 < LEVEL / len(baselines):  # one side of a two-sided test
            return (
                f"{TITLES[name]} is clearly better than the model "
                f"({theirs:.1%} against {accuracy:.1%}, McNemar {show_p(p)})."
            )
    return ""


def _details(
    predicted: np.ndarray, by_tfidf: np.ndarray, classes: np.ndarray, labels: list[str], lengths: np.ndarray
) -> Details:
    fifths = np.searchsorted(np.quantile(lengths, [0.2, 0.4, 0.6, 0.8]), lengths)
    rows = pd.DataFrame({"tokens": lengths, "model": predicted == classes, "tfidf": by_tfidf == classes})
    by_length = rows.groupby(fifths).agg(
        shortest=("tokens", "min"), longest=("tokens", "max"), model=("model", "mean"), tfidf=("tfidf", "mean")
    )
    return Details(
        **by_class(predicted, classes, labels, "texts"),
        by_length=by_length.to_dict("records"),
        median_length=int(np.median(lengths)),
    )
