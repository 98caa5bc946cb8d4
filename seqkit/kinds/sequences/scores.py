"""Scores beside the baselines', and the claim that a paired test supports."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from seqkit.kinds.class_scores import (
    accuracy_and_f1,
    by_class,
    class_gist,
    describe_imbalance,
    how_it_stands,
    model_metrics,
    one_class_notes,
)
from seqkit.kinds.classes import mcnemar
from seqkit.kinds.sequences.splits import Places
from seqkit.phrases import show_number, show_p
from seqkit.results import Gist, Metrics, Scores
from seqkit.significance import LEVEL, Noise, noise_of_independent, noise_of_mean

MOST_POINTS = 500  # in the report's figure of predicted against actual


class Standing(NamedTuple):
    """The model, or one baseline beside it."""

    loss: float  # the share of mistakes, or the mean squared error
    shown: str
    p_value: float | None = None  # two-sided, that it is as good as the model; None with too few independent ones


def for_classes(
    probabilities: np.ndarray, guesses: dict[str, np.ndarray], classes: np.ndarray, labels: list[str], places: Places
) -> Scores:
    predicted = probabilities.argmax(axis=1)
    is_right = predicted == classes
    baselines: dict[str, Metrics] = {}
    rivals = {}
    for name, guess in guesses.items():
        rival_right = guess == classes
        p_value = (
            paired_test(is_right.astype(int) - rival_right, places)
            if places.are_grouped
            else mcnemar(is_right, rival_right)
        )
        baselines[name] = {**accuracy_and_f1(guess, classes), "p_value": p_value}
        rivals[name] = Standing(1 - rival_right.mean(), f"{rival_right.mean():.1%}", p_value)
    own = Standing(1 - is_right.mean(), f"{is_right.mean():.1%}")
    warnings = one_class_notes(predicted, classes, labels, "sequence")
    imbalance = describe_imbalance(predicted, classes, labels, baselines)
    opening = " ".join([_opening(own, rivals), *warnings, imbalance]).strip()
    details = by_class(predicted, classes, labels, "sequences")
    gist = class_gist(predicted, classes, baselines, {"rocket": "the rocket baseline"}, "held-out sequences", imbalance)
    claim = _claim(own, rivals, places)
    return Scores({**model_metrics(probabilities, classes)}, baselines, claim, details, warnings, opening, gist)


def for_numbers(predicted: np.ndarray, guesses: dict[str, np.ndarray], actual: np.ndarray, places: Places) -> Scores:
    def standing(errors: np.ndarray, p_value: float | None = None) -> Standing:
        return Standing(np.mean(errors**2), f"RMSE {show_number(np.sqrt(np.mean(errors**2)))}", p_value)

    errors, baselines, rivals = predicted - actual, {}, {}
    for name, guess in guesses.items():
        p_value = paired_test((guess - actual) ** 2 - errors**2, places)
        baselines[name] = rmse_and_mae(guess - actual) | {"p_value": p_value}
        rivals[name] = standing(guess - actual, p_value)
    shown = np.linspace(0, len(actual) - 1, min(len(actual), MOST_POINTS)).astype(int)
    details = {"points": {"actual": actual[shown], "predicted": predicted[shown]}}
    own = standing(errors)
    best = min(rivals, key=lambda name: rivals[name].loss)
    ours, theirs = (show_number(np.sqrt(standing.loss)) for standing in (own, rivals[best]))
    gist = Gist(
        how_it_stands(own.loss < rivals[best].loss, rivals[best].p_value, f"the {best} baseline"),
        f"On {len(actual):,} held-out sequences its typical error (RMSE) is {ours}, against {theirs}.",
        best if rivals[best].loss < own.loss else None,
    )
    claim, opening = _claim(own, rivals, places), _opening(own, rivals)
    return Scores(rmse_and_mae(errors), baselines, claim, details, opening=opening, gist=gist)


def noise_in(values: np.ndarray, places: Places) -> Noise | None:
    """In the mean of a value for each sequence: that between groups, or along time."""
    if places.by_time and len(values) > 1:
        order = np.lexsort((places.starts, places.groups))
        stride = max(np.median(np.abs(np.diff(places.starts[order]))), 1)
        return noise_of_mean(values[order], overlap=int(np.ceil(np.median(places.ends - places.starts) / stride)))
    sums = pd.Series(values - values.mean()).groupby(places.groups).sum().to_numpy()
    return noise_of_independent(sums * len(sums) / len(values))


def paired_test(gains: np.ndarray, places: Places) -> float | None:
    """The two-sided p-value that the mean gain is zero."""
    noise = noise_in(gains, places)
    # It is at least how often chance alone puts every group on the same side.
    floor = 0 if places.by_time else 0.5 ** (len(np.unique(places.groups)) - 1)
    return float(np.clip(2 * noise.p_value(abs(gains.mean())), floor, 1)) if noise else None


def rmse_and_mae(errors: np.ndarray) -> Metrics:
    return {"rmse": float(np.sqrt(np.mean(errors**2))), "mae": float(np.abs(errors).mean())}


def _claim(own: Standing, rivals: dict[str, Standing], places: Places) -> str:
    """Completes "The model ...". It is about the better baseline, which is nearly always the rocket."""
    name, other = sorted(rivals, key=lambda name: (rivals[name].loss, name != "rocket"))
    rival = rivals[name]
    tested = f"{len(places.groups):,} held-out sequences"
    if places.are_grouped and not places.by_time:
        tested += f" in {len(np.unique(places.groups)):,} groups"
    test = "too few independent sequences" if rival.p_value is None else show_p(rival.p_value)
    stands = how_it_stands(own.loss < rival.loss, rival.p_value, f"the {name} baseline")
    return f"{stands} on {tested} ({own.shown} against {rival.shown}, {test}; {other} {rivals[other].shown})"


def _opening(own: Standing, rivals: dict[str, Standing]) -> str:
    for name, rival in sorted(rivals.items(), key=lambda pair: pair[1].loss):
        if rival.loss < own.loss and rival.p_value is not None and rival.p_value / 2 < LEVEL / len(rivals):
            figures = f"{rival.shown} against {own.shown}, {show_p(rival.p_value)}"
            return f"The {name} baseline is clearly better than the model ({figures})."
    return ""
