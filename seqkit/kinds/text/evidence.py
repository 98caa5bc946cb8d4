"""N-gram evidence: how much each n-gram speaks for each class, as extra inputs to the recurrent layer.

There are two types: the n-gram's weight in a logistic regression on naive Bayes log-count ratios (Wang and
Manning 2012), and that ratio itself. A training text gets its evidence from the other folds' texts. Its own
label would otherwise leak in, and the network would learn to trust the evidence too much.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from seqkit.kinds.text.ngrams import FEWEST_TEXTS, ORDERS, repeats_in_text
from seqkit.kinds.text.regression import SOLVER, fit_each

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

FOLDS = 5
STRENGTH = 40  # the n-grams in an average text, over the regression's penalty
TYPES = 2
WEIGHT, RATIO = 0, 1  # the position of each type


def scored_classes(class_count: int) -> range:
    """One score tells two classes apart; more classes take one each."""
    return range(1, 2) if class_count == 2 else range(class_count)


def width_of_a_type(class_count: int) -> int:
    return ORDERS * len(scored_classes(class_count))


def to_logits(class_count: int) -> np.ndarray:
    """The matrix that takes the sums of a text's weights to the regression's logits."""
    for_one_order = [[-0.5, 0.5]] if class_count == 2 else np.eye(class_count)
    return np.tile(for_one_order, (ORDERS, 1))


def fit_evidence(
    counts: csr_matrix, ngrams: np.ndarray, classes: np.ndarray, folds: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Tables of shape (1 + FOLDS, n-grams, types, scores): from all the texts, and then without each fold.

    `ngrams` is each token's rows, which shows the order of each column of `counts`.
    """
    fewest_texts = np.empty(counts.shape[1])
    fewest_texts[ngrams] = FEWEST_TEXTS
    fewest_texts[0] = np.inf  # the row of unknown n-grams
    presence = counts.sign()
    labels = scored_classes(classes.max() + 1)
    tables = np.zeros((1 + FOLDS, counts.shape[1], TYPES, len(labels)), "float16")
    selections = [np.ones(len(folds), bool), *(folds != fold for fold in range(FOLDS))]

    def fill(number: int) -> None:
        table, is_used = tables[number], selections[number]
        texts = presence[is_used]
        is_known = np.bincount(texts.indices, minlength=counts.shape[1]) >= fewest_texts
        penalty = texts.nnz / (STRENGTH * texts.shape[0])
        texts = texts[:, is_known]
        for score, label in enumerate(labels):
            is_own = classes[is_used] == label
            if is_own.any() and not is_own.all():
                ratios = _log_count_ratios(texts, is_own, weights[is_used])
                table[is_known, RATIO, score] = ratios
                table[is_known, WEIGHT, score] = _regression_weights(texts, is_own, weights[is_used], ratios, penalty)

    fit_each(fill, range(len(tables)))
    return tables


def _log_count_ratios(texts: csr_matrix, is_own: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For one class against the rest, with smoothing in proportion to each side's size."""
    own = np.where(is_own, weights, 0) @ texts
    rest = np.where(is_own, 0, weights) @ texts
    own_share = (own.sum() + 1) / ((own + rest).sum() + 2)
    return np.log((own / (2 * own_share) + 1) / (rest / (2 - 2 * own_share) + 1))


def _regression_weights(
    texts: csr_matrix, is_own: np.ndarray, weights: np.ndarray, ratios: np.ndarray, penalty: float
) -> np.ndarray:
    """The intercept is left out of the evidence, so it is a column that is penalised like the others."""
    from scipy.sparse import csr_matrix, hstack
    from sklearn.linear_model import LogisticRegression

    scaled = csr_matrix((ratios.astype("float32")[texts.indices], texts.indices, texts.indptr), texts.shape)
    with_ones = hstack([scaled, csr_matrix(np.ones((len(is_own), 1), "float32"))], format="csr")
    model = LogisticRegression(alpha=penalty, solver=SOLVER, tol=1e-3, fit_intercept=False)
    model.fit(with_ones, is_own, weights)
    return model.coef_[0, :-1] * ratios


def features(tables: np.ndarray, table_of_text: np.ndarray, ngrams: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """(tokens, types * orders * scores) for some texts, end to end. `ngrams` is (tokens, orders)."""
    _, table_size, types, scores = tables.shape
    text_of_token = np.repeat(np.arange(len(lengths)), lengths)[:, None]
    # One flat look-up is much quicker than indexing two axes.
    flat_rows = table_of_text[text_of_token] * table_size + ngrams
    values = (
        tables.reshape(-1, types, scores).take(flat_rows, axis=0).astype("float32")
    )  # (tokens, orders, types, scores)

    # The regression counts an n-gram once a text, so its repeats there share its weight.
    values[:, :, WEIGHT] /= repeats_in_text(ngrams, lengths)[..., None]
    return values.swapaxes(1, 2).reshape(len(ngrams), -1)
