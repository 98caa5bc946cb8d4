"""Logistic regression on TF-IDF weights: the baseline to beat, and a part of the blend.

The weights are scikit-learn's with `sublinear_tf=True`.
"""

from __future__ import annotations

from dataclasses import dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from seqkit.kinds.batching import in_batches
from seqkit.kinds.text.ngrams import count_rows, repeats_in_text
from seqkit.kinds.text.regression import SOLVER
from seqkit.kinds.text.tokens import Corpus
from seqkit.model.inputs import Arrays

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

PENALTIES = (1 / 3, 1 / 30, 1 / 300)  # of the regression, among which validation texts choose
AT_ONCE = 256  # texts, whose terms then stay in cache


class Terms(NamedTuple):
    """What is counted in some texts, such as their words and word pairs."""

    corpus: Corpus
    numbers: np.ndarray  # (tokens, terms that end at a token), with 0 for an unknown term

    def take(self, rows: np.ndarray) -> Terms:
        return Terms(self.corpus.take(rows), self.numbers[self.corpus.positions(rows)])


class Labelled(NamedTuple):
    terms: Terms
    classes: np.ndarray
    weights: np.ndarray


@dataclass
class Tfidf:
    ngrams: np.ndarray  # the number of each column's term
    idf: np.ndarray
    weights: np.ndarray  # (columns, scores), with one score for two classes
    intercept: np.ndarray

    @classmethod
    def fit(cls, train: Labelled, validation: Labelled) -> Tfidf:
        """Call it through `regression.fit_each`."""
        from sklearn.linear_model import LogisticRegression

        corpus, numbers = train.terms
        texts_with_it = np.bincount(count_rows(corpus, numbers, numbers.max() + 1).indices)
        texts_with_it[0] = 0
        used = np.flatnonzero(texts_with_it).astype("int32")
        idf = np.log((1 + len(train.classes)) / (1 + texts_with_it[used])) + 1
        unfitted = cls(used, idf.astype("float32"), np.empty(0), np.empty(0))
        x, x_validation = unfitted.features(train.terms), unfitted.features(validation.terms)

        model = LogisticRegression(solver=SOLVER, tol=1e-5, max_iter=20, warm_start=True)
        trials = []
        for penalty in PENALTIES:
            model.set_params(alpha=penalty).fit(x, train.classes, train.weights)
            fitted = cls(used, unfitted.idf, model.coef_.T.astype("float32", order="C"), model.intercept_.copy())
            trials.append((model.score(x_validation, validation.classes, validation.weights), fitted))
        _, best = max(trials, key=lambda trial: trial[0])
        return best

    @cached_property
    def _column_of_term(self) -> np.ndarray:
        """-1 for a term that it does not use, as for all from the last here on."""
        columns = np.full(self.ngrams[-1] + 2, -1, "int32")
        columns[self.ngrams] = np.arange(len(self.ngrams))
        return columns

    def _shares(self, terms: Terms) -> tuple[np.ndarray, np.ndarray]:
        """Each term's column, and its TF-IDF weight, which its repeats in a text share. Both are (tokens, terms)."""
        corpus, numbers = terms
        columns = self._column_of_term.take(numbers, mode="clip")
        repeats = repeats_in_text(numbers, corpus.lengths).astype("float32")
        weights = np.where(columns >= 0, (1 + np.log(repeats)) * self.idf[columns], 0)
        norms = np.sqrt(np.add.reduceat(np.sum(weights**2 / repeats, axis=1), corpus.starts[:-1]))
        norms[norms == 0] = 1
        return columns.clip(min=0), weights / repeats / np.repeat(norms, corpus.lengths)[:, None]

    def features(self, terms: Terms) -> csr_matrix:
        """(texts, columns)."""
        from scipy.sparse import vstack

        def of(rows: np.ndarray) -> csr_matrix:
            own = terms.take(rows)
            columns, shares = self._shares(own)
            return count_rows(own.corpus, columns, len(self.ngrams), shares)

        count = len(terms.corpus.lengths)
        return vstack([of(rows) for rows in np.split(np.arange(count), range(AT_ONCE, count, AT_ONCE))])

    def logits_by_token(self, terms: Terms) -> np.ndarray:
        """(tokens, classes): each token's share of its text's logits, apart from the intercept."""
        columns, shares = self._shares(terms)
        return _for_each_class(np.einsum("tk,tks->ts", shares, self.weights.take(columns, axis=0)))

    def logits(self, terms: Terms) -> np.ndarray:
        """(texts, classes)."""

        def of(rows: np.ndarray) -> np.ndarray:
            own = terms.take(rows)
            return np.add.reduceat(self.logits_by_token(own), own.corpus.starts[:-1])

        return in_batches(of, terms.corpus.lengths) + _for_each_class(self.intercept[None])

    def to_arrays(self, prefix: str = "") -> Arrays:
        return {prefix + field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: Arrays, prefix: str = "") -> Tfidf:
        return cls(**{field.name: arrays[prefix + field.name] for field in fields(cls)})


def _for_each_class(scores: np.ndarray) -> np.ndarray:
    return np.column_stack([np.zeros_like(scores), scores]) if scores.shape[1] == 1 else scores
