"""The texts that a report quotes, with the influence of each word."""

import pandas as pd

from seqkit.kinds.text.predictor import Classifier
from seqkit.model.network import Network
from seqkit.results import Facts, Record

QUOTED = 5  # confident mistakes, and as many right answers


def quotes(network: Network, predictor: Classifier, answers: pd.DataFrame) -> Facts:
    """The most confident mistakes, and right answers on long texts, though not on the longest tenth.

    `answers` has the columns text, tokens, label, predicted and probability.
    """

    def quoted(chosen: pd.DataFrame) -> list[Record]:
        influences = predictor.explain(network, chosen.text.tolist())
        rounded = [[(word, round(weight, 4)) for word, weight in influence] for influence in influences]
        return chosen[["label", "predicted", "probability"]].assign(influence=rounded).to_dict("records")

    is_right = answers.label == answers.predicted
    right = answers[is_right].sort_values("tokens")
    without_longest_tenth = right.head(len(right) * 9 // 10)
    return {
        "mistakes": quoted(answers[~is_right].nlargest(QUOTED, "probability")),
        "right": quoted(without_longest_tenth.tail(QUOTED)),
    }
