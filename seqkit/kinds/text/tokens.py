"""A tokeniser for reviews in any script, and texts as arrays of word numbers."""

import html
import re
import unicodedata
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
import regex

_TAG = regex.compile(r"</?[a-zA-Z][a-zA-Z0-9]*(?:\s[^<>]{0,300})?/?>")
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_PATTERN = r"""
    {letter}+ (?: '{letter}+ )*                  # a word, with "n't" and the like still attached
  | [:;=] [-'^]? (?: [()\[\]|] | [dpo/](?![\w/]) ) | </?3 | \^_*\^ | -_-     # emoticons
  | \.\.+ | [.,!?"*/$%(){extra}]
"""
_ASCII = re.compile(_PATTERN.format(letter="[a-z0-9]", extra=""), re.VERBOSE)
_ANY = regex.compile(
    _PATTERN.format(letter=rf"[[\p{{L}}\p{{N}}\p{{M}}]--[{UNSPACED}\ufe0f]]", extra=rf"。、\p{{So}}{UNSPACED}"),
    regex.VERBOSE | regex.VERSION1,
)


def tokenise(text: str) -> list[str]:
    """Lower-case words, punctuation, emoji and emoticons; one token a character in scripts without spaces.

    A text with none of these is the one token "".

    >>> tokenise("Didn\u2019t like it:(<br />Good.BAD 好吃😀")
    ["didn't", 'like', 'it', ':(', 'good', '.', 'bad', '好', '吃', '😀']
    """
    text = without_markup(text)
    if text.isascii():  # the same tokens, at twice the speed
        return _ASCII.findall(text.lower()) or [""]
    return _ANY.findall(unicodedata.normalize("NFKC", text.replace("\u2019", "'")).casefold()) or [""]


def without_markup(text: str) -> str:
    return html.unescape(_TAG.sub(" ", text) if "<" in text else text)


def is_punctuation(token: str) -> bool:
    """
    >>> [is_punctuation(token) for token in ("...", "。", ":(", "a")]
    [True, True, False, False]
    """
    return not token.strip('.,!?"*/$%()。、')


def start_and_end(tokens: list[str], most: int) -> list[str]:
    """The tokens that `Corpus.take` keeps of one text.

    >>> start_and_end(list("abcdef"), most=3)
    ['a', 'e', 'f']
    """
    whole = Corpus(np.arange(len(tokens)), np.array([0, len(tokens)]))
    return [tokens[at] for at in whole.positions(np.array([0]), most)]


class Corpus(NamedTuple):
    """Many texts end to end: text i is `ids[starts[i] : starts[i + 1]]`."""

    ids: np.ndarray
    starts: np.ndarray

    @classmethod
    def of(cls, texts: Iterable[list[str]], number: Callable[[str], int]) -> "Corpus":
        parts = [np.fromiter(map(number, tokens), np.int32, len(tokens)) for tokens in texts]
        return cls(np.concatenate([np.empty(0, np.int32), *parts]), np.cumsum([0, *map(len, parts)]))

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.starts)

    def positions(self, rows: np.ndarray, most: int = 2**31) -> np.ndarray:
        """Where these texts' tokens are in `ids`. A text longer than `most` keeps its start and its end."""
        lengths = self.starts[rows + 1] - self.starts[rows]
        kept = np.minimum(lengths, most)
        text = np.repeat(np.arange(len(rows)), kept)  # of each token that is kept
        first_of_text = np.cumsum(kept) - kept
        place = np.arange(len(text)) - first_of_text[text]
        skipped = np.where(place >= most // 2, (lengths - kept)[text], 0)
        return self.starts[rows][text] + place + skipped

    def take(self, rows: np.ndarray, most: int = 2**31) -> "Corpus":
        lengths = np.minimum(self.lengths[rows], most)
        return Corpus(self.ids[self.positions(rows, most)], np.concatenate([[0], np.cumsum(lengths)]))
