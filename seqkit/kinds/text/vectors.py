"""Pretrained word vectors, which are looked up and never trained."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from seqkit.errors import require_extra
from seqkit.kinds.text.turkish import SpellingIndex
from seqkit.model.inputs import Arrays

if TYPE_CHECKING:
    from tokenizers import CompiledTokenizer

LARGEST = 10  # of a standardised number, which also keeps it within float16


@dataclass(eq=False)
class Vectors:
    table: np.ndarray  # (rows, width), standardised, in float16
    index: str  # the words of the rows, a line each; or a Hugging Face tokenizer, as JSON, which cuts a word into rows
    has_pieces: bool  # whether it is the latter

    @classmethod
    def standardised(cls, table: np.ndarray, index: str, has_pieces: bool) -> Self:
        centred = table - table.mean(axis=0, dtype="float32")
        centred /= centred.std() or 1
        return cls(centred.clip(-LARGEST, LARGEST).astype("float16"), index, has_pieces)

    @property
    def width(self) -> int:
        return self.table.shape[1]

    def of(self, words: Sequence[str]) -> np.ndarray:
        """(words, width), all of one size, or zeros for a word without a vector."""
        pieces = self._pieces(words)
        counts = np.fromiter(map(len, pieces), int, len(pieces))
        sums = np.zeros((len(words), self.width), "float32")
        for place in range(counts.max(initial=0)):
            has_it = np.flatnonzero(counts > place)
            sums[has_it] += self.table[[pieces[word][place] for word in has_it]]
        sizes = np.sqrt(np.mean(sums**2, axis=1, keepdims=True))
        return sums / np.maximum(sizes, 1e-6)

    def match_spellings(self, words: list[str]) -> list[str]:
        """Return `words` with the dotted or dotless i's that they have in a file of word vectors."""
        return words if self.has_pieces else [self._spellings.find_spelling(word) for word in words]

    @cached_property
    def _spellings(self) -> SpellingIndex:
        return SpellingIndex(self._rows)

    def _pieces(self, words: Sequence[str]) -> list[list[int]]:
        if not self.has_pieces:
            return [[self._rows[word]] if word in self._rows else [] for word in words]
        # With a space in front, as some tokenizers spell the start of a word with one.
        encodings = self._tokenizer.encode_batch([f" {word[:100]}" for word in words], add_special_tokens=False)
        return [
            [row for row in encoding.ids if row not in self._special and row < len(self.table)]
            for encoding in encodings
        ]

    @cached_property
    def _special(self) -> set[int]:
        """Such as the token for an unknown word."""
        return {token["id"] for token in json.loads(self.index).get("added_tokens", []) if token.get("special")}

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(self.index.split("\n"))}

    @cached_property
    def _tokenizer(self) -> "CompiledTokenizer":
        require_extra("tokenizers", "vectors")
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_str(self.index)
        tokenizer.padding = None
        return tokenizer.compile()

    def __reduce__(self) -> tuple[type[Self], tuple[np.ndarray, str, bool]]:
        return type(self), (self.table, self.index, self.has_pieces)

    def to_arrays(self) -> Arrays:
        index = np.frombuffer(self.index.encode(), "uint8")
        return {"vectors": self.table, "vectors_index": index, "vectors_have_pieces": np.array(self.has_pieces)}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        return cls(arrays["vectors"], arrays["vectors_index"].tobytes().decode(), bool(arrays["vectors_have_pieces"]))
