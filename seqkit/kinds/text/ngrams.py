"""The 1-, 2- and 3-gram that ends at each token, as rows of one table of sorted keys."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from seqkit.kinds.text.tokens import Corpus

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

FEWEST_TEXTS = (1, 2, 2)  # in training that must have an n-gram of each order for it to count
ORDERS = len(FEWEST_TEXTS)
MIXER = np.uint64(0x9E3779B97F4A7C15)  # odd, so that multiplying by it loses no bits


def collect(corpus: Corpus) -> tuple[np.ndarray, np.ndarray]:
    """The table of the training texts' n-grams, and their `find`. Row 0 stands for every unknown n-gram."""
    kept = [np.zeros(1, np.uint64)]
    by_order = []
    for keys, fewest in zip(_keys(corpus), FEWEST_TEXTS, strict=True):
        codes, distinct = pd.factorize(keys)
        texts_with_it = np.bincount(count_rows(corpus, codes[:, None], len(distinct)).indices)
        kept.append(distinct[texts_with_it >= fewest])
        by_order.append((codes.astype(np.int32), distinct))
    table = np.sort(pd.unique(np.concatenate(kept)))  # a text's first token has one key as a 2-gram and as a 3-gram
    return table, np.stack([_look_up(table, distinct)[codes] for codes, distinct in by_order], axis=1)


def find(table: np.ndarray, corpus: Corpus) -> np.ndarray:
    """The row of each token's n-grams, or 0: (tokens, orders)."""
    return np.stack([_look_up(table, keys) for keys in _keys(corpus)], axis=1)


def count_rows(corpus: Corpus, rows: np.ndarray, table_size: int, amounts: np.ndarray | None = None) -> csr_matrix:
    """How often each text has each row of a table, or the sum of their `amounts`: (texts, table size).

    `rows` and `amounts` are (tokens, any).
    """
    from scipy.sparse import csr_matrix

    values = np.ones(rows.size, "float32") if amounts is None else amounts.flatten()
    starts = rows.shape[1] * corpus.starts
    counts = csr_matrix((values, rows.flatten(), starts), shape=(len(corpus.lengths), table_size))
    counts.sum_duplicates()
    return counts


def repeats_in_text(rows: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """How often its own text has each of `rows`, which is (tokens, any).

    >>> repeats_in_text(np.array([[7], [8], [7], [7]]), lengths=np.array([3, 1])).ravel().tolist()
    [2, 1, 2, 1]
    """
    text_of_token = np.repeat(np.arange(len(lengths)), lengths)[:, None]
    row_in_text, _ = pd.factorize((text_of_token * (rows.max(initial=0) + 1) + rows).ravel())
    return np.bincount(row_in_text)[row_in_text].reshape(rows.shape)


def _keys(corpus: Corpus) -> np.ndarray:
    """A 64-bit key for each order and token. Saved runs hold such keys, so they must never change."""
    keys = np.empty((ORDERS, len(corpus.ids)), np.uint64)
    keys[0] = corpus.ids
    for order in range(1, ORDERS):
        before = np.roll(keys[order - 1], 1)
        before[corpus.starts[:-1]] = 0
        keys[order] = (before + np.uint64(1)) * MIXER + keys[0]
    return keys


def _look_up(table: np.ndarray, keys: np.ndarray) -> np.ndarray:
    order = np.argsort(keys)  # a search in order stays in cache
    at = np.searchsorted(table, keys[order]).clip(max=len(table) - 1)
    rows = np.empty(len(keys), np.int32)
    rows[order] = np.where(table[at] == keys[order], at, 0)
    return rows
