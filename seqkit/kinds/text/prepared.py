"""What is worked out from a task's texts whatever its model: each split encoded, and the linear models."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter

import numpy as np

from seqkit.kinds.text import evidence, ngrams
from seqkit.kinds.text.encoder import FIRST_WORD, Encoder, Texts, Tfidfs
from seqkit.kinds.text.numbering import Numbering
from seqkit.kinds.text.options import TextSettings
from seqkit.kinds.text.regression import fit_each
from seqkit.kinds.text.splits import Split
from seqkit.kinds.text.tfidf import Labelled, Terms, Tfidf
from seqkit.kinds.text.tokens import Corpus
from seqkit.kinds.text.vectors import Vectors

WORDS, STEMS = attrgetter("words_and_pairs"), attrgetter("word_stems")  # the terms of some `Texts`


@dataclass(eq=False)
class Prepared:
    """Each part is made when it is first needed."""

    settings: TextSettings  # of whichever run came first, so no option of the model or its training may be read
    numbering: Numbering
    vectors: Vectors | None
    split: Split
    classes: np.ndarray
    weights: np.ndarray
    _of_words: Tfidf | None = None

    @cached_property
    def reader(self) -> Encoder:
        """An encoder without the linear models, which are fitted to the texts that it reads."""
        keys, _ = self._training_ngrams
        words = self.numbering.words
        return Encoder(self.settings, words, FIRST_WORD + len(words), keys, np.empty(0), self.vectors)

    @cached_property
    def _training_corpus(self) -> Corpus:
        return self.numbering.corpus.take(self.split.train, self.settings.max_tokens)

    @cached_property
    def _training_ngrams(self) -> tuple[np.ndarray, np.ndarray]:
        """The n-gram table, and each training token's rows of it."""
        return ngrams.collect(self._training_corpus)

    @cached_property
    def training(self) -> Texts:
        corpus, (_, rows) = self._training_corpus, self._training_ngrams
        return Texts(corpus, rows, self.reader.stems(corpus, []), self.reader.word_vectors(corpus, []))

    @cached_property
    def validation(self) -> Texts:
        return self.reader.select(self.numbering.corpus, self.split.validation, self.numbering.new_words)

    @cached_property
    def scored(self) -> Texts:
        return self.reader.select(self.numbering.corpus, self.split.scored, self.numbering.new_words)

    @cached_property
    def evidence_tables(self) -> np.ndarray:
        texts, rows = self.training, self.split.train
        counts = ngrams.count_rows(texts.corpus, texts.ngrams, len(self.reader.keys))
        folds = self.split.evidence_folds
        return evidence.fit_evidence(counts, texts.ngrams, self.classes[rows], folds, self.weights[rows])

    @property
    def baseline(self) -> Tfidf:
        """The TF-IDF of words and word pairs."""
        if self._of_words is None:
            (self._of_words,) = self._fit_tfidfs(WORDS)
        return self._of_words

    @cached_property
    def tfidfs(self) -> Tfidfs:
        if self._of_words is None:
            self._of_words, of_stems = self._fit_tfidfs(WORDS, STEMS)
        else:  # a bare model has needed its baseline
            (of_stems,) = self._fit_tfidfs(STEMS)
        return Tfidfs(self._of_words, of_stems)

    def _fit_tfidfs(self, *wanted: Callable[[Texts], Terms]) -> list[Tfidf]:
        """Side by side."""
        splits = (self.training, self.split.train), (self.validation, self.split.validation)

        def fit(terms_of: Callable[[Texts], Terms]) -> Tfidf:
            return Tfidf.fit(*(Labelled(terms_of(own), self.classes[rows], self.weights[rows]) for own, rows in splits))

        return fit_each(fit, wanted)
