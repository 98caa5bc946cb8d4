"""The scores of any classifier."""

from collections.abc import Mapping
from typing import TypedDict

import numpy as np
import pandas as pd

from seqkit.errors import listing
from seqkit.kinds.classes import calibration_error
from seqkit.results import Gist, Record
from seqkit.significance import LEVEL

MIN_IMBALANCE_RATIO = 1.5  # largest over smallest class count, from which a headline reports the imbalance


class ByClass(TypedDict):
    by_class: list[Record]
    confusion: list[list[int]]  # a row for each true class


def accuracy_and_f1(predicted: np.ndarray, classes: np.ndarray) -> dict[str, float]:
    from sklearn.metrics import f1_score

    macro_f1 = f1_score(classes, predicted, average="macro", zero_division=0)
    return {"accuracy": float(np.mean(predicted == classes)), "macro_f1": float(macro_f1)}


def model_metrics(probabilities: np.ndarray, classes: np.ndarray) -> dict[str, float]:
    predicted = probabilities.argmax(axis=1)
    error = calibration_error(probabilities.max(axis=1), predicted == classes)
    return accuracy_and_f1(predicted, classes) | {"calibration_error": error}


def by_class(predicted: np.ndarray, classes: np.ndarray, labels: list[str], items: str) -> ByClass:
    """`items` heads the column that counts them, such as "texts"."""
    from sklearn.metrics import confusion_matrix, precision_recall_fscore_support

    numbers = range(len(labels))
    precision, recall, f1, counts = precision_recall_fscore_support(
        classes, predicted, labels=numbers, average=None, zero_division=0
    )
    table = pd.DataFrame({"label": labels, "precision": precision, "recall": recall, "f1": f1, items: counts})
    confusion = confusion_matrix(classes, predicted, labels=numbers)
    return ByClass(by_class=table.to_dict("records"), confusion=confusion.tolist())


def one_class_notes(predicted: np.ndarray, classes: np.ndarray, labels: list[str], item: str) -> list[str]:
    if _has_one_class(predicted, classes):
        return [f"The model predicts only one class, {listing([labels[predicted[0]]])}, for every {item}."]
    return []


def describe_imbalance(
    predicted: np.ndarray, classes: np.ndarray, labels: list[str], baselines: Mapping[str, Mapping]
) -> str:
    """Return a sentence with the majority baseline's accuracy and the rarest class's recall, or "" if balanced.

    Pass it to `class_gist` for the answer, and append it to `Scores.opening` for the verdict.

    Args:
        predicted: The predicted class index of each scored example.
        classes: The true class index of each. Of equally rare classes, the one with the lowest recall is reported.
        labels: The label of each class index.
        baselines: The metrics of each baseline, including "majority".
    """
    counts = np.bincount(classes)
    true_positives = np.bincount(classes[predicted == classes], minlength=len(counts))
    rarest = min(np.flatnonzero(counts), key=lambda index: (counts[index], true_positives[index]))
    if counts.max() < MIN_IMBALANCE_RATIO * counts[rarest]:
        return ""
    return (
        f"The majority baseline gets {baselines['majority']['accuracy']:.1%}, and the model's recall of the rarest "
        f"class, {listing([labels[rarest]])}, is {true_positives[rarest] / counts[rarest]:.1%} "
        f"({true_positives[rarest]:,} of {counts[rarest]:,})."
    )


def class_gist(
    predicted: np.ndarray,
    classes: np.ndarray,
    baselines: Mapping[str, Mapping],
    titles: Mapping[str, str],
    tested: str,
    imbalance: str = "",
) -> Gist:
    """Compare the model with the most accurate of the baselines in `titles` and the majority; the first wins ties.

    `tested` names the scored examples, such as "held-out texts". `imbalance` is the result of `describe_imbalance`.
    """
    titles = {**titles, "majority": "always naming the commonest label"}
    rival = max(titles, key=lambda name: baselines[name]["accuracy"])
    ours, theirs = np.mean(predicted == classes), baselines[rival]["accuracy"]
    claim = how_it_stands(ours > theirs, baselines[rival]["p_value"], titles[rival])
    figures = f"It gets {ours:.1%} of {len(classes):,} {tested} right, against {theirs:.1%}. {imbalance}".strip()
    is_one_class = _has_one_class(predicted, classes)
    return Gist("predicts only one class" if is_one_class else claim, figures, rival if theirs > ours else None)


def _has_one_class(predicted: np.ndarray, classes: np.ndarray) -> bool:
    return len(set(predicted)) == 1 and len(set(classes)) > 1


def how_it_stands(is_ahead: bool, p_value: float | None, rival: str) -> str:
    """Complete "The model ...". `p_value` is None if no significance test was possible."""
    if p_value is None:
        return f"is not shown to beat {rival}, as no significance test was possible"
    if p_value >= LEVEL:
        return f"is not shown to beat {rival}"
    return f"beats {rival}" if is_ahead else f"is worse than {rival}"
