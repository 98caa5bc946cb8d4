"""Number the training texts' words by frequency, and then all others."""

from typing import NamedTuple

import numpy as np

from seqkit.kinds.text.encoder import FIRST_WORD
from seqkit.kinds.text.tokens import Corpus


class Numbering(NamedTuple):
    corpus: Corpus  # all the texts, in the new numbers
    words: list[str]  # of the training texts, the commonest first
    new_words: list[str]
    repeated: int  # how many of `words` occur more than once


def number_words(words: list[str], corpus: Corpus, train: np.ndarray, max_tokens: int) -> Numbering:
    """The ids of `corpus` are positions in `words`, and `train` is its training rows."""
    counts = np.bincount(corpus.take(train, max_tokens).ids, minlength=len(words))
    by_frequency = np.argsort(-counts, kind="stable")
    numbers = np.empty(len(words), np.int32)
    numbers[by_frequency] = FIRST_WORD + np.arange(len(words))
    in_order, trained = [words[position] for position in by_frequency], np.count_nonzero(counts)
    renumbered = Corpus(numbers[corpus.ids], corpus.starts)
    return Numbering(renumbered, in_order[:trained], in_order[trained:], int((counts > 1).sum()))
