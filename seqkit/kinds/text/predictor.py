"""From raw texts to labels, probabilities and explanations, and to scores on a labelled file."""

import os
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from seqkit.errors import InputError, refuse_options
from seqkit.kinds.base import Predictor, State
from seqkit.kinds.batching import by_length
from seqkit.kinds.labels import LabelType, class_table, labels_only, match_labels
from seqkit.kinds.predicting import after_kept, kept_columns, no_table_to_keep, split_off
from seqkit.kinds.text import unlabelled
from seqkit.kinds.text.blending import Blend
from seqkit.kinds.text.encoder import Encoder, Texts, Tfidfs, unknown_note
from seqkit.kinds.text.loader import TextData, fingerprints, read_labelled
from seqkit.kinds.text.near_duplicates import TextHashes, group_near_duplicates, hash_texts
from seqkit.kinds.text.options import TextColumn, TextLayout, TextSettings
from seqkit.kinds.text.scores import score
from seqkit.kinds.text.tfidf import Tfidf
from seqkit.kinds.text.tokens import start_and_end
from seqkit.kinds.text.vectors import Vectors
from seqkit.model.inputs import Arrays
from seqkit.model.network import Network
from seqkit.options import Keywords
from seqkit.results import Scores

Influence = list[tuple[str, float]]  # each token, and how much it speaks for the predicted label
SAVED_VALUES = ("labels", "label_type", "text_column", "label_column", "majority")


@dataclass
class Classifier(Predictor):
    encoder: Encoder
    labels: list[str]
    label_type: LabelType
    text_column: str
    label_column: str
    majority: int  # the commonest class in training
    tfidf: Tfidf
    linear_blend: Blend | None  # of its linear models without the network; None if it is bare
    seen: np.ndarray | None  # `fingerprints` of the training and validation texts; None in a run of format 1
    near_duplicate_hashes: np.ndarray  # `hash_texts` values of the same texts; empty before format 3

    def encode(self, raw: object, options: Keywords) -> Arrays:
        texts = self.encoder.read(self._all(raw, options))
        batch = self.encoder.batch(texts, np.arange(len(texts.corpus.lengths)))
        return batch if isinstance(batch, dict) else {"tokens": batch}

    def decode(self, outputs: np.ndarray, raw: object, options: Keywords) -> pd.DataFrame:
        strings = self._all(raw, options)
        return _indexed_like(raw, self._table(self._labelled(outputs), strings, self.encoder.read(strings)), start=0)

    def predict(self, network: Network, raw: object, options: Keywords) -> Iterator[pd.DataFrame]:
        asked, options = split_off(options, self._baselines)
        explain = options.pop("explain", False)
        if explain and asked.model:
            raise InputError("--explain applies only to the trained model, so leave out --model.")
        done = unknown = 0
        kept: list[str] = []
        for strings, rows in self._chunks(raw, options):
            texts = self.encoder.read(strings)
            table = self._table(self._answers(network, texts, asked.model), strings, texts)
            if explain:
                table["influence"] = self.explain(network, strings)
            if asked.keep:
                if rows is None:
                    raise no_table_to_keep()
                kept = kept or kept_columns(rows, asked.keep)
                table = after_kept(rows.reindex(columns=kept), table)  # a chunk of JSON records may lack one
            unknown += table.unknown.sum()
            yield _indexed_like(raw, table, start=done)
            done += len(table)
        if not done:
            yield self.decode(np.empty((0, len(self.labels))), [], {})
        if unknown:
            warnings.warn(f"{unknown_note(unknown, done)} See the column `unknown`.", stacklevel=2)

    @property
    def _baselines(self) -> list[str]:
        return ["majority", "tfidf"] if self.encoder.settings.bare else ["majority", "tfidf", "evidence_alone"]

    def _answers(self, network: Network, texts: Texts, baseline: str | None) -> pd.DataFrame:
        if baseline is None:
            return self._labelled(self.encoder.probabilities(network, texts))
        if baseline == "majority":
            return labels_only(np.full(len(texts.corpus.lengths), self.majority), self.labels, self.label_type)
        logits = self._baseline_logits(baseline, texts)
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return self._labelled(odds / odds.sum(axis=1, keepdims=True))

    def _labelled(self, probabilities: np.ndarray) -> pd.DataFrame:
        return class_table(probabilities.astype(float), self.labels, self.label_type)

    def _table(self, table: pd.DataFrame, strings: list[str], texts: Texts) -> pd.DataFrame:
        """With the answers to empty texts blanked, and the texts without a known word marked."""
        is_empty = np.array([not string.strip() for string in strings], bool)
        if is_empty.any():
            table = table.assign(label=table.label.convert_dtypes()).mask(pd.Series(is_empty), axis=0)
        return table.assign(empty=is_empty, unknown=self.encoder.wholly_unknown(texts) & ~is_empty)

    def explain(self, network: Network, strings: list[str]) -> list[Influence]:
        model = network.model  # which a serving folder refuses, before TensorFlow is looked for
        from seqkit.kinds.text.influence import influence

        texts = self.encoder.read(strings)
        explained: list[Influence] = [[] for _ in strings]
        for rows in by_length(texts.corpus.lengths):
            linear = self.encoder.linear_by_token(texts.take(rows)) if self.encoder.tfidfs else None
            batch_weights = influence(model, self.encoder.batch(texts, rows), linear)
            for row, weights in zip(rows, batch_weights, strict=True):
                words = start_and_end(self.encoder.tokenise(strings[row]), self.encoder.settings.max_tokens)
                explained[row] = [(word, float(weight)) for word, weight in zip(words, weights, strict=False) if word]
        return explained

    def evaluate(self, network: Network, raw: object, options: Keywords) -> Scores:
        notes: list[str] = []
        if isinstance(raw, TextData):
            refuse_options(options, "data that is already loaded")
            table = raw.table
        else:
            given = TextLayout.parse(**(self.encoder.settings.only(TextLayout) | options))
            table = read_labelled(raw, given, notes, (self.text_column, self.label_column)).table
        hashes = hash_texts(table.text)
        is_unseen = self._find_unseen_rows(table.text, hashes, notes)
        table, hashes = table[is_unseen], hashes.select_texts(is_unseen)
        classes = pd.Index(self.labels).get_indexer(match_labels(table.label, self.labels))
        texts = self.encoder.read(table.text)
        groups = group_near_duplicates(hashes, classes).groups
        probabilities = self.encoder.probabilities(network, texts)
        scores = self.score(probabilities, texts, classes, groups, held_out=self.seen is not None)
        scores.warnings = notes + scores.warnings
        return scores

    def _find_unseen_rows(self, texts: pd.Series, hashes: TextHashes, notes: list[str]) -> np.ndarray:
        """Return a mask of the `texts` that are neither training or validation texts nor near-duplicates of them."""
        if self.seen is None:
            notes.append("This older run cannot know the texts that it trained on. Any that are here flatter it.")
            return np.ones(len(texts), bool)
        is_seen = np.isin(fingerprints(texts), self.seen)
        is_near_duplicate = hashes.match_texts(self.near_duplicate_hashes) & ~is_seen
        if (is_seen | is_near_duplicate).all():
            raise InputError(
                "Nothing to score: the run trained or validated on all these texts, or on near-duplicates of them. "
                "Use new ones."
            )
        if is_seen.any():
            notes.append(f"Left out {is_seen.sum():,} texts that the run trained or validated on.")
        if is_near_duplicate.any():
            notes.append(f"Left out {is_near_duplicate.sum():,} near-duplicates of training or validation texts.")
        return ~(is_seen | is_near_duplicate)

    def score(
        self, probabilities: np.ndarray, texts: Texts, classes: np.ndarray, groups: np.ndarray, held_out: bool
    ) -> Scores:
        """Compare the model's `probabilities` with the baselines. `groups` is each text's near-duplicate group."""
        guesses = {"majority": np.full(len(classes), self.majority)}
        for name in self._baselines[1:]:
            guesses[name] = self._baseline_logits(name, texts).argmax(axis=1)
        scores = score(probabilities, guesses, classes, self.labels, texts.corpus.lengths, groups, held_out)
        if unknown := self.encoder.wholly_unknown(texts).sum():
            scores.warnings.append(unknown_note(unknown, len(classes)))
        return scores

    def _baseline_logits(self, name: str, texts: Texts) -> np.ndarray:
        if name == "evidence_alone" and self.linear_blend:
            return self.linear_blend.weights @ self.encoder.linear_logits(texts) + self.linear_blend.shift
        return self.tfidf.logits(texts.words_and_pairs)

    def _all(self, raw: object, options: Keywords) -> list[str]:
        return [string for chunk in self._chunks(raw, options) for string in chunk.texts]

    def _chunks(self, raw: object, options: Keywords) -> Iterator[unlabelled.Chunk]:
        """A `Path` is a file, and a plain string one text."""
        refuse_options(options.keys() - TextColumn.model_fields.keys(), "a text run")
        given = TextColumn.parse(**({"separator": self.encoder.settings.separator} | options))
        column = given.text_column
        if isinstance(raw, os.PathLike):
            return unlabelled.stream_texts(Path(raw), column, self.text_column, self.labels, given.separator)
        if isinstance(raw, pd.DataFrame):
            frame = raw.rename(columns=str)
            return unlabelled.chunks_of_table(frame, unlabelled.text_column_of(frame, column, self.text_column))
        if column is not None:
            raise InputError("--text-column applies only to a file or a DataFrame.")
        if isinstance(raw, str):
            if _names_a_file(raw):
                raise InputError(f"{raw!r} could be a text or a file. Pass [text] or pathlib.Path(name).")
            return unlabelled.chunked([raw])
        if not isinstance(raw, Iterable):
            raise InputError(f"Expected texts, a DataFrame or a Path, got {type(raw).__name__}.")
        return unlabelled.chunked("" if pd.isna(text) is True else str(text) for text in raw)

    def state(self) -> State:
        values = {name: getattr(self, name) for name in SAVED_VALUES}
        values |= {"vocabulary": self.encoder.vocabulary, "words": self.encoder.words}
        values["folds_turkish_i"] = self.encoder.folds_turkish_i
        arrays = {"keys": self.encoder.keys, "evidence": self.encoder.evidence, **self.tfidf.to_arrays()}
        arrays["near_duplicate_hashes"] = self.near_duplicate_hashes
        if self.linear_blend:
            arrays["blend_weights"], arrays["blend_shift"] = self.linear_blend
        if self.encoder.tfidfs:
            arrays |= self.encoder.tfidfs.of_stems.to_arrays("stem_")
        if self.encoder.vectors:
            arrays |= self.encoder.vectors.to_arrays()
        if self.seen is not None:
            arrays["seen"] = self.seen
        return State(values, arrays)

    @classmethod
    def restore(cls, settings: TextSettings, state: State) -> Self:
        values, arrays = state
        vectors = Vectors.from_arrays(arrays) if settings.vectors else None
        tfidf = Tfidf.from_arrays(arrays)
        encoder = Encoder(settings, values["words"], values["vocabulary"], arrays["keys"], arrays["evidence"], vectors)
        encoder.folds_turkish_i = values.get("folds_turkish_i", False)
        if "stem_idf" in arrays:
            encoder.tfidfs = Tfidfs(tfidf, Tfidf.from_arrays(arrays, "stem_"))
        # In format 1, the n-gram evidence is the only linear model.
        blend = Blend(arrays.get("blend_weights", np.ones(1)), arrays.get("blend_shift", np.zeros(1)))
        saved = {name: values[name] for name in SAVED_VALUES}
        return cls(
            encoder,
            **saved,
            tfidf=tfidf,
            linear_blend=None if settings.bare else blend,
            seen=arrays.get("seen"),
            near_duplicate_hashes=arrays.get("near_duplicate_hashes", np.empty(0, np.uint64)),
        )


def _names_a_file(text: str) -> bool:
    has_suffix = "." in text[-9:]
    return has_suffix and os.path.isfile(text)  # noqa: PTH113 (Path.is_file raises on a long text)


def _indexed_like(raw: object, table: pd.DataFrame, start: int) -> pd.DataFrame:
    """Give the predictions from position `start` on their input's index, so that they can be joined to it."""
    end = start + len(table)
    return table.set_axis(raw.index[start:end] if isinstance(raw, pd.DataFrame | pd.Series) else range(start, end))
