"""From texts to the model's inputs."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from seqkit.kinds.batching import in_batches, pad
from seqkit.kinds.text import evidence, ngrams
from seqkit.kinds.text.options import TextSettings
from seqkit.kinds.text.tfidf import Terms, Tfidf
from seqkit.kinds.text.tokens import Corpus, is_punctuation, tokenise
from seqkit.kinds.text.turkish import SpellingIndex, lower_turkish_i
from seqkit.kinds.text.vectors import Vectors
from seqkit.model.inputs import Batch
from seqkit.model.network import Network

UNKNOWN, FIRST_WORD = 1, 2  # token numbers: 0 is padding, and words follow in order of frequency
STEM = 4  # letters at the start of a word, which its other forms and most of its misspellings share
LINEAR_MODELS = 3  # the n-gram evidence, TF-IDF of words and word pairs, and TF-IDF of stems


class WordVectors(NamedTuple):
    table: np.ndarray  # (words, width): the pretrained ones of some texts' words
    rows: np.ndarray  # each token's in that table

    @property
    def is_known(self) -> np.ndarray:
        """For each token, whether it has a vector."""
        return np.count_nonzero(self.table, axis=1)[self.rows] > 0


class Texts(NamedTuple):
    """Texts that are ready to be put in batches."""

    corpus: Corpus
    ngrams: np.ndarray  # (tokens, orders): rows of the n-gram table
    stems: np.ndarray  # each token's, or 0 for one that training did not see
    vectors: WordVectors | None = None

    def take(self, rows: np.ndarray) -> "Texts":
        positions = self.corpus.positions(rows)
        vectors = self.vectors and self.vectors._replace(rows=self.vectors.rows[positions])
        return Texts(self.corpus.take(rows), self.ngrams[positions], self.stems[positions], vectors)

    @property
    def words_and_pairs(self) -> Terms:
        return Terms(self.corpus, self.ngrams[:, :2])

    @property
    def word_stems(self) -> Terms:
        return Terms(self.corpus, self.stems[:, None])


class Tfidfs(NamedTuple):
    of_words: Tfidf
    of_stems: Tfidf


@dataclass(eq=False)
class Encoder:
    settings: TextSettings
    words: list[str]
    vocabulary: int  # word numbers from here on have n-gram evidence but no vector of their own
    keys: np.ndarray  # the n-gram table
    evidence: np.ndarray  # as `fit_evidence` gives it; a saved run keeps only the first table
    vectors: Vectors | None = None
    tfidfs: Tfidfs | None = None  # a bare model takes none, nor does one of format 1
    folds_turkish_i: bool = True  # false in runs saved before format 3

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {word: number for number, word in enumerate(self.words, start=FIRST_WORD)}

    @cached_property
    def _spellings(self) -> SpellingIndex:
        return SpellingIndex(self._numbers)

    @cached_property
    def _stems(self) -> tuple[dict[str, int], np.ndarray]:
        """The number of each stem, and that of each token number's stem."""
        numbers: dict[str, int] = {}
        of_words = [numbers.setdefault(word[:STEM], len(numbers) + 1) for word in self.words]
        return numbers, np.array([0] * FIRST_WORD + of_words, "int32")

    @cached_property
    def _is_telling(self) -> np.ndarray:
        """For each token number, whether the model knows it and it is more than punctuation."""
        is_telling = np.array([False] * FIRST_WORD + [not is_punctuation(word) for word in self.words])
        if self.settings.bare:
            is_telling[self.vocabulary :] = False
        return is_telling

    def tokenise(self, text: str) -> list[str]:
        return tokenise(lower_turkish_i(text, self._spellings.dotless_words) if self.folds_turkish_i else text)

    def read(self, raw: Iterable[str]) -> Texts:
        known = self._numbers
        new: dict[str, int] = defaultdict(lambda: FIRST_WORD + len(known) + len(new))
        corpus = Corpus.of(map(self.tokenise, raw), cache(lambda word: known.get(word) or new[word]))
        return self.select(corpus, np.arange(len(corpus.lengths)), list(new))

    def select(self, corpus: Corpus, rows: np.ndarray, new_words: list[str]) -> Texts:
        """Some of the texts of a corpus, in which the `new_words` are numbered after those of training."""
        corpus = corpus.take(rows, self.settings.max_tokens)
        if self.folds_turkish_i:
            corpus = self._match_new_spellings(corpus, new_words)
        stems, vectors = self.stems(corpus, new_words), self.word_vectors(corpus, new_words)
        corpus = corpus._replace(ids=np.where(corpus.ids < FIRST_WORD + len(self.words), corpus.ids, np.int32(UNKNOWN)))
        return Texts(corpus, ngrams.find(self.keys, corpus), stems, vectors)

    def _match_new_spellings(self, corpus: Corpus, new_words: list[str]) -> Corpus:
        """Give each new word that differs from a training word only in the dots of its i's that word's number."""
        first_new = FIRST_WORD + len(self.words)
        ids, is_new = corpus.ids.copy(), corpus.ids >= first_new
        ids[is_new] = [
            self._numbers.get(self._spellings.find_spelling(new_words[number - first_new]), number)
            for number in ids[is_new].tolist()
        ]
        return corpus._replace(ids=ids)

    def stems(self, corpus: Corpus, new_words: list[str]) -> np.ndarray:
        numbers, of_known = self._stems
        stems = of_known.take(corpus.ids, mode="clip")
        new = np.flatnonzero(corpus.ids >= len(of_known))
        stems[new] = [numbers.get(new_words[place][:STEM], 0) for place in corpus.ids[new] - len(of_known)]
        return stems

    def word_vectors(self, corpus: Corpus, new_words: list[str]) -> WordVectors | None:
        if self.vectors is None:
            return None
        rows, numbers = pd.factorize(corpus.ids - FIRST_WORD)
        count = len(self.words)
        words = [self.words[number] if number < count else new_words[number - count] for number in numbers]
        if self.folds_turkish_i:
            words = self.vectors.match_spellings(words)
        return WordVectors(self.vectors.of(words), rows.astype("int32"))

    def wholly_unknown(self, texts: Texts) -> np.ndarray:
        """For each text, whether the model knows none of its words."""
        is_telling = self._is_telling[texts.corpus.ids]
        if texts.vectors:
            is_telling |= texts.vectors.is_known & (texts.corpus.ids == UNKNOWN)
        return ~np.logical_or.reduceat(is_telling, texts.corpus.starts[:-1])

    def batch(self, texts: Texts, rows: np.ndarray, folds: np.ndarray | None = None) -> Batch:
        """The model's input for some of the texts. Training texts come with their `folds`."""
        own = texts.take(rows)
        ids, lengths = own.corpus.ids, own.corpus.lengths
        inputs = {"tokens": pad(np.where(ids < self.vocabulary, ids, np.int32(UNKNOWN)), lengths)}
        if not self.settings.bare:
            inputs["features"] = self._features(own, folds)
        if own.vectors:
            inputs["vectors"] = pad(own.vectors.table[own.vectors.rows], lengths)
        if self.tfidfs and folds is None:
            inputs["linear"] = self._linear_logits(own, inputs["features"]).reshape(len(rows), -1)
        elif self.tfidfs:  # they know the training texts by heart, so the network learns without them
            inputs["linear"] = np.zeros((len(rows), LINEAR_MODELS * self._to_logits.shape[1]), "float32")
        return inputs if len(inputs) > 1 else inputs["tokens"]

    def _features(self, texts: Texts, folds: np.ndarray | None = None) -> np.ndarray:
        """The n-gram evidence of each token: (texts, steps, width)."""
        lengths = texts.corpus.lengths
        table_of_text = np.zeros(len(lengths), int) if folds is None else 1 + folds
        return pad(evidence.features(self.evidence, table_of_text, texts.ngrams, lengths), lengths)

    @cached_property
    def _to_logits(self) -> np.ndarray:
        return evidence.to_logits(max(self.evidence.shape[-1], 2)).astype("float32")

    def linear_logits(self, texts: Texts) -> np.ndarray:
        """(texts, linear models, classes)."""

        def logits(rows: np.ndarray) -> np.ndarray:
            own = texts.take(rows)
            return self._linear_logits(own, self._features(own))

        return in_batches(logits, texts.corpus.lengths)

    def _linear_logits(self, texts: Texts, features: np.ndarray) -> np.ndarray:
        logits = [features[..., : len(self._to_logits)].sum(axis=1) @ self._to_logits]
        logits += [tfidf.logits(terms) for tfidf, terms in self._with_terms(texts)]
        return np.stack(logits, axis=1, dtype="float32")

    def linear_by_token(self, texts: Texts) -> np.ndarray:
        """(texts, steps, width): each token's share of the model's input "linear"."""
        shares = [self._features(texts)[..., : len(self._to_logits)] @ self._to_logits]
        shares += [pad(tfidf.logits_by_token(terms), texts.corpus.lengths) for tfidf, terms in self._with_terms(texts)]
        return np.concatenate(shares, axis=-1)

    def _with_terms(self, texts: Texts) -> Iterable[tuple[Tfidf, Terms]]:
        return zip(self.tfidfs or (), (texts.words_and_pairs, texts.word_stems), strict=False)

    def probabilities(self, network: Network, texts: Texts) -> np.ndarray:
        return in_batches(lambda rows: network(self.batch(texts, rows)), texts.corpus.lengths)


def unknown_note(unknown: int, total: int) -> str:
    return (
        f"The model knows no word of {unknown:,} of the {total:,} texts, so their labels are little more than guesses."
    )
