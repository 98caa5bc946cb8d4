"""Detect texts that differ only by links, handles or one short span, such as a prefix.

Each text gets a few 64-bit hashes, and texts that share a hash are near-duplicates. Saved runs store these hashes,
so neither the normalisation nor the hash functions may change without a new run format.
"""

import hashlib
import re
import unicodedata
import zlib
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
import regex

from seqkit.kinds.text.ngrams import MIXER
from seqkit.kinds.text.tokens import UNSPACED, without_markup
from seqkit.kinds.text.turkish import remove_i_dots

MIN_SPAN_SHARE = 0.6  # of a text's words
MIN_SPAN_LETTERS = 36  # shorter spans are stock phrases that unrelated texts share
MIN_FINAL_SPAN_LETTERS = 20  # of a span that ends the text, since stock phrases more often start one
MIN_WORD_LETTERS = 3  # so that a character of an unspaced script counts as a short word
SPAN_LENGTHS = np.unique(np.round(4 * 1.2 ** np.arange(70))).astype(int)  # in words; a grid that all texts share
SPANS_PER_QUARTER = 3  # that start in each quarter of a text, for each span length
MAX_MIXED_GROUP_SIZE = 30  # distinct texts; a larger group with mixed labels is a template
MIN_MAJORITY_SHARE = 0.8  # of a group's texts; below it, the group's labels count as mixed

_LINK_OR_HANDLE = re.compile(r"(?:https?://|www\.|pic\.twitter\.com/)[!-~]+|(?:\b(?:rt|via) )?@\w+:?")
# Up to three words that end in ":" or "]", as in "Re: Fwd:" and "[Ticket 17]", before four words or more.
_PREFIX = re.compile(r"\s*+(?:\S++\s++){0,2}\S++(?<=[:\]])(?=(?:\s++\S++){4})")
_UNSPACED_RUN = regex.compile(f"[{UNSPACED}]+")
# The same in a script without spaces: up to eight characters, before four or more.
_UNSPACED_PREFIX = regex.compile(rf"^\s*[\[\u3010]?[{UNSPACED}]{{1,8}}[:\]\u3011](?=.{{4}})")
_REPLACEMENTS = dict.fromkeys('.,!?"*\u201c\u201d。、', " ") | {"\u2019": "'"}


class TextHashes(NamedTuple):
    """The hashes of several texts, concatenated."""

    values: np.ndarray  # uint64
    rows: np.ndarray  # the index of each hash's text, ascending
    is_span: np.ndarray  # false for the one hash of each whole text
    text_count: int

    def select_hashes(self, mask: np.ndarray) -> "TextHashes":
        """Return the hashes where `mask`, which has an entry for each hash, is true."""
        return TextHashes(self.values[mask], self.rows[mask], self.is_span[mask], self.text_count)

    def select_texts(self, mask: np.ndarray) -> "TextHashes":
        """Return the hashes of the texts where `mask` is true, with those texts renumbered from 0."""
        selected = self.select_hashes(mask[self.rows])
        return selected._replace(rows=np.cumsum(mask)[selected.rows] - 1, text_count=int(mask.sum()))

    def match_texts(self, other_values: np.ndarray) -> np.ndarray:
        """Return a mask of the texts that have any of the hashes `other_values`."""
        return np.bincount(self.rows[pd.Index(self.values).isin(other_values)], minlength=self.text_count) > 0


class NearDuplicates(NamedTuple):
    groups: np.ndarray  # for each text, the index of its group, numbered in order of first appearance
    hashes: TextHashes  # without those that identify only a template
    template_row_count: int  # texts whose similarity to others was ignored


def hash_texts(texts: Iterable[str]) -> TextHashes:
    """Hash each normalised text as a whole, and a sample of its long spans."""
    parts = [_hash_words(_split_words(text)) for text in texts]
    rows = np.repeat(np.arange(len(parts), dtype="int32"), [len(part) for part in parts])
    values = np.concatenate([np.empty(0, np.uint64), *parts])
    return TextHashes(values, rows, np.diff(rows, prepend=-1) == 0, len(parts))


def group_near_duplicates(hashes: TextHashes, classes: np.ndarray) -> NearDuplicates:
    """Group the texts that are connected by shared hashes, except where they share only a template.

    A template, such as a form or a signature, would chain unrelated texts into a group that no split could
    distribute. In a group that holds most of a class, or is large and has mixed labels, only whole texts are
    compared. A group that still holds an entire class is dissolved.

    Args:
        hashes: The result of `hash_texts`.
        classes: The class index of each text.
    """
    table = pd.DataFrame({"label": classes, "text_hash": hashes.values[~hashes.is_span]})
    initial_groups = groups = _find_components(hashes)
    by_group = table.groupby(groups)
    majority_counts = table.groupby([groups, classes]).label.transform("size").groupby(groups).transform("max")
    is_mixed = majority_counts < MIN_MAJORITY_SHARE * by_group.label.transform("size")
    is_template = (by_group.text_hash.transform("nunique") > MAX_MIXED_GROUP_SIZE) & is_mixed
    is_template = is_template.to_numpy() | (_compute_class_shares(groups, classes) > 0.5)
    if is_template.any():
        hashes = hashes.select_hashes(~(hashes.is_span & is_template[hashes.rows]))
        is_whole_class = _compute_class_shares(_find_components(hashes), classes) == 1
        hashes = hashes.select_hashes(~is_whole_class[hashes.rows])
        groups = _find_components(hashes)
    is_divided = np.bincount(groups)[groups] < np.bincount(initial_groups)[initial_groups]
    return NearDuplicates(groups, hashes, int(is_divided.sum()))


def _split_words(text: str) -> list[str]:
    """Return the case-folded words without links, handles and a marked prefix, unless nothing else is left."""
    text = without_markup(text)
    text = text.lower() if text.isascii() else remove_i_dots(unicodedata.normalize("NFKC", text).casefold())
    content = text
    if any(marker in text for marker in ("@", "://", "www.", ".com/")):  # much quicker than the search
        content = _LINK_OR_HANDLE.sub(" ", text)
    if not content.isascii():
        content = _UNSPACED_PREFIX.sub("", content)
        content = _UNSPACED_RUN.sub(lambda match: f" {' '.join(match[0])} ", content)
    for character, replacement in _REPLACEMENTS.items():
        content = content.replace(character, replacement)
    prefix = _PREFIX.match(content)
    return content[prefix.end() if prefix else 0 :].split() or [text]


def _hash_words(words: list[str]) -> np.ndarray:
    """Return the hash of all `words`, followed by those of spans that cover at least `MIN_SPAN_SHARE` of them.

    Spans wrap around from the last word to the first, so one edit in the middle, or an edit at both ends, leaves
    some intact. The first and last spans are always hashed. The others start at each quarter's word pairs with the
    smallest hashes, which near-duplicates mostly have in common (as in MinHash).
    """
    content = " ".join(words).encode(errors="replace")
    text_hash = np.frombuffer(hashlib.blake2b(content, digest_size=8).digest(), "<u8")
    word_count = len(words)
    first, last = SPAN_LENGTHS.searchsorted([MIN_SPAN_SHARE * word_count, word_count + 1])
    if first == last:
        return text_hash
    lengths = SPAN_LENGTHS[first:last, None]
    word_hashes = np.fromiter(map(zlib.crc32, content.split(b" ")), np.uint64, word_count)
    pair_hashes = (word_hashes << 32 | np.concatenate([word_hashes[1:], word_hashes[:1]])) * MIXER
    pair_hashes = (pair_hashes ^ pair_hashes >> 32) * MIXER
    quarters = np.arange(word_count + -word_count % 4).reshape(4, -1) % word_count  # word indices
    sampled_starts = (quarters[:, :1] + pair_hashes[quarters].argsort(stable=True)[:, :SPANS_PER_QUARTER]) % word_count
    starts = np.zeros((len(lengths), 2 + sampled_starts.size), int)  # (span lengths, spans)
    starts[:, 1:2] = word_count - lengths
    starts[:, 2:] = sampled_starts.ravel()
    span_hashes = _sum_cyclic_spans(pair_hashes, starts, lengths - 1)
    if lengths[0, 0] * MIN_WORD_LETTERS < MIN_SPAN_LETTERS:  # otherwise every span has enough letters
        letter_counts = np.maximum([len(word) for word in words], MIN_WORD_LETTERS)
        min_letters = np.where(starts + lengths == word_count, MIN_FINAL_SPAN_LETTERS, MIN_SPAN_LETTERS)
        span_hashes = span_hashes[_sum_cyclic_spans(letter_counts, starts, lengths) >= min_letters]
    return np.concatenate([text_hash, span_hashes.ravel()])


def _sum_cyclic_spans(values: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    sums = np.cumulative_sum(np.concatenate([values, values]), include_initial=True)
    return sums[starts + lengths] - sums[starts]


def _find_components(hashes: TextHashes) -> np.ndarray:
    """Return each text's connected component in the graph whose edges are shared hashes."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    order = hashes.values.argsort()
    rows, is_edge = hashes.rows[order], np.diff(hashes.values[order]) == 0
    edges = coo_array((np.ones(is_edge.sum()), (rows[:-1][is_edge], rows[1:][is_edge])), (hashes.text_count,) * 2)
    return pd.factorize(connected_components(edges, directed=False)[1])[0]


def _compute_class_shares(groups: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Return, for each text, the largest share of any class that its group holds. One text alone counts as 0."""
    counts = pd.Series(classes).groupby([groups, classes]).transform("size")
    shares = counts.where(counts > 1, 0) / np.bincount(classes)[classes]
    return shares.groupby(groups).transform("max").to_numpy()
