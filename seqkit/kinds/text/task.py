"""Train on labelled texts, in batches of similar length."""

from __future__ import annotations

import math
from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np
import pandas as pd

from seqkit.errors import InputError, listing
from seqkit.gradients.memory import swapped_steps
from seqkit.kinds.base import Example, MemoryTask, Nudge, Validation, WeightedExample
from seqkit.kinds.batching import bucketed, sample_of
from seqkit.kinds.class_scores import accuracy_and_f1
from seqkit.kinds.classes import balancing_weights, brier_scores, log_losses
from seqkit.kinds.labels import beside_actual
from seqkit.kinds.settings import Settings
from seqkit.kinds.text import blending, evidence
from seqkit.kinds.text.encoder import FIRST_WORD, LINEAR_MODELS, Encoder
from seqkit.kinds.text.loader import FEWEST_OF_A_CLASS, TextData, fingerprints
from seqkit.kinds.text.near_duplicates import group_near_duplicates
from seqkit.kinds.text.numbering import number_words
from seqkit.kinds.text.options import TextSettings, defaults
from seqkit.kinds.text.predictor import Classifier
from seqkit.kinds.text.prepared import Prepared
from seqkit.kinds.text.quotes import quotes
from seqkit.kinds.text.scores import Details
from seqkit.kinds.text.splits import split_texts
from seqkit.model.inputs import Blueprint, Convolved, Evidence, Features, Input, Output, Tokens
from seqkit.model.network import Network
from seqkit.results import Distances, Metrics, Reach, Scores

if TYPE_CHECKING:
    import keras

FEWEST_TEXTS = 20
SWAPPED_TOKENS = 100_000  # in the texts on which memory is measured
FILTERS = 128  # of the layer that reads each pretrained vector
NUDGE = 0.08  # how far adversarial training moves a text's vectors, as a share of the length of one
LEAST_COVERED = 0.5  # share of the words with a pretrained vector, below which a run warns


class TextTask(MemoryTask[Classifier, Scores]):
    settings: TextSettings
    blind_baselines = ("majority",)
    data: TextData
    loss = "sparse_categorical_crossentropy"

    def __init__(self, data: TextData, settings: TextSettings, weights: np.ndarray | None = None) -> None:
        """`weights` says how much each row of `data.table` counts."""
        if data.test is not None and settings.test_share != TextSettings().test_share:
            raise InputError("--test-share does not apply when there is a test file.")
        self.data = data
        self.labels = list(data.facts["labels"])
        self.rows = pd.concat([data.table, data.test], ignore_index=True)
        self.classes = pd.Index(self.labels).get_indexer(self.rows.label)
        self.weights = np.ones(len(data.table)) if weights is None else weights / weights.mean()
        own_classes = self.classes[: len(data.table)]
        _check_classes(self.labels, np.bincount(own_classes, minlength=len(self.labels)))
        test_file_rows = len(self.rows) - len(data.table)
        rows, groups = self._exclude_test_near_duplicates(), data.near_duplicates.groups
        self.split = split_texts(own_classes, groups, rows, test_file_rows, settings.test_share, settings.seed)

        self.settings = settings.with_defaults(defaults(settings.bare, bool(settings.vectors), len(self.split.train)))
        self.updates_per_epoch = math.ceil(len(self.split.train) / self.settings.batch_size)
        self.numbering = number_words(*data.tokens, self.split.train, self.settings.max_tokens)
        self.corpus = self.numbering.corpus
        self.vectors = data.vectors(settings.vectors) if settings.vectors else None
        self.longest = int(min(self.corpus.lengths.max(), settings.max_tokens))
        self.blueprint = self._blueprint()

    def _exclude_test_near_duplicates(self) -> np.ndarray:
        """Return the indices of the rows of `data.table` that have no near-duplicate in the test file."""
        rows = np.arange(len(self.data.table))
        if self.data.test_hashes is None:
            return rows
        rows = rows[~self.data.near_duplicates.hashes.match_texts(self.data.test_hashes.values)]
        try:
            _check_classes(self.labels, np.bincount(self.classes[rows], minlength=len(self.labels)))
        except InputError as error:
            excluded_count = len(self.data.table) - len(rows)
            raise InputError(
                f"{excluded_count:,} training texts are near-duplicates of --test texts. {error}"
            ) from None
        return rows

    @property
    def vocabulary(self) -> int:
        return FIRST_WORD + min(self.numbering.repeated, self.settings.vocabulary)

    @property
    def _leans_on_vectors(self) -> bool:
        """Whether the network learns from nothing on pretrained vectors, and not from where the evidence left off."""
        return self.vectors is not None and not self.settings.bare

    def _blueprint(self) -> Blueprint:
        inputs: list[Input] = [Tokens(self.vocabulary)]
        if not self.settings.bare:
            width = evidence.width_of_a_type(len(self.labels))
            inputs.append(Features(evidence.TYPES * width, shortcut=0 if self.vectors else width))
        if self.vectors and self.settings.bare:
            inputs.append(Features(self.vectors.width, name="vectors"))
        elif self.vectors:
            inputs.append(
                Convolved(self.vectors.width, pooled=True, standardised=False, filters=FILTERS, span=1, name="vectors")
            )
        if not self.settings.bare:  # last, so that its weights are the last rows of the output layer's kernel
            inputs.append(Evidence(LINEAR_MODELS * len(self.labels), name="linear"))
        long_text = int(min(np.quantile(self.corpus.lengths[self.split.train], 0.9), self.longest))
        return Blueprint(inputs, Output(len(self.labels), softmax=True), longest_memory=long_text)

    @property
    def prepared(self) -> Prepared:
        def prepare() -> Prepared:
            return Prepared(self.settings, self.numbering, self.vectors, self.split, self.classes, self.weights)

        return self.once("prepared", prepare)

    @cached_property
    def encoder(self) -> Encoder:
        bare = replace(self.prepared.reader, settings=self.settings, vocabulary=self.vocabulary)
        if self.settings.bare:
            return bare
        return replace(bare, evidence=self.prepared.evidence_tables, tfidfs=self.prepared.tfidfs)

    @property
    def nudge(self) -> Nudge | None:
        if self.vectors and self._leans_on_vectors:
            return Nudge("vectors", NUDGE * math.sqrt(self.vectors.width))
        return None

    def initialise(self, model: keras.Model) -> None:
        """The linear models count for nothing until `calibrate`.

        Without vectors, the network starts next to the one behind the evidence, and so learns what that misses.
        """
        if self.settings.bare:
            return
        output = model.get_layer("output")
        kernel, bias = output.get_weights()
        own = kernel[: -LINEAR_MODELS * len(self.labels)]
        if not self._leans_on_vectors:
            from_shortcut = evidence.to_logits(len(self.labels))
            own = np.concatenate([own[: -len(from_shortcut)] / 100, from_shortcut])
        output.set_weights([self._with_linear_rows(own, np.zeros(LINEAR_MODELS)), bias])

    def _with_linear_rows(self, own: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The output layer's kernel: the network's `own` rows, then each linear model's weight on a diagonal."""
        return np.concatenate([own, *(weight * np.eye(len(self.labels)) for weight in weights)])

    def batches(self, rng: np.random.Generator) -> Iterator[WeightedExample]:
        texts, classes = self.prepared.training, self.classes[self.split.train]
        weights = self._loss_weights(self.split.train)
        for rows in bucketed(texts.corpus.lengths, self.settings.batch_size, rng):
            yield self.encoder.batch(texts, rows, self.split.evidence_folds[rows]), classes[rows], weights[rows]

    def probe(self) -> Example:
        """Validation texts from short to long."""
        by_length = np.argsort(self.prepared.validation.corpus.lengths, kind="stable")
        rows = by_length[(np.linspace(0.1, 0.95, self.probe_size) * len(by_length)).astype(int)]
        return self.encoder.batch(self.prepared.validation, rows), self.classes[self.split.validation][rows]

    def validation_losses(self, network: Network) -> pd.Series:
        probabilities = self.encoder.probabilities(network, self.prepared.validation)
        return pd.Series(log_losses(probabilities, self.classes[self.split.validation]), index=self.split.validation)

    def _loss_weights(self, rows: np.ndarray) -> np.ndarray:
        """Classes count equally, unless there are vectors, with which the network would learn a rare one by heart."""
        if self._leans_on_vectors:
            return self.weights[rows].astype("float32")
        return balancing_weights(self.classes[rows], self.weights[rows])

    def validate(self, network: Network) -> Validation:
        losses = self.validation_losses(network)
        loss = float(np.average(losses, weights=self._loss_weights(self.split.validation)))
        # With vectors, late epochs are more often right but too sure of it, and calibration mends that.
        return Validation(loss, noise=float(losses.sem()) if self._leans_on_vectors else 0)

    @property
    def _validation_labels(self) -> blending.ValidationLabels:
        train, validation = self.split.train, self.split.validation
        totals = np.bincount(self.classes[train], self.weights[train])
        return blending.ValidationLabels(self.classes[validation], self.weights[validation], totals / totals.sum())

    @property
    def _linear_on_validation(self) -> np.ndarray:
        if self.settings.bare:
            return np.empty((len(self.split.validation), 0, len(self.labels)))
        return self.once("linear logits", lambda: self.encoder.linear_logits(self.prepared.validation))

    def calibrate(self, network: Network) -> None:
        """Fold the blend and its calibration into the output layer, so that the saved model needs nothing after it."""
        own = np.log(np.maximum(self.encoder.probabilities(network, self.prepared.validation), 1e-30))
        is_balanced = not self._leans_on_vectors
        blend = blending.with_network(own, self._linear_on_validation, self._validation_labels, is_balanced)
        of_network, of_linear = blend.weights[0], blend.weights[1:]
        output = network.model.get_layer("output")
        kernel, bias = (of_network * weight for weight in output.get_weights())
        own_rows = kernel[: len(kernel) - len(of_linear) * len(self.labels)]
        output.set_weights([self._with_linear_rows(own_rows, of_linear), bias + blend.shift])

    def finish(self, network: Network) -> Classifier:
        self.calibrate(network)
        train, validation = self.split.train, self.split.validation
        linear_blend = None
        if not self.is_bare:
            linear_blend = blending.without_network(self._linear_on_validation, self._validation_labels)
        hashes = self.data.near_duplicates.hashes
        return Classifier(
            replace(self.encoder, evidence=self.encoder.evidence[:1].copy()),
            self.labels,
            self.data.label_type,
            self.data.facts["text_column"],
            self.data.facts["label_column"],
            majority=int(np.bincount(self.classes[train]).argmax()),
            tfidf=self.prepared.baseline,
            linear_blend=linear_blend,
            seen=np.sort(fingerprints(self.rows.text.iloc[np.concatenate([train, validation])])),
            near_duplicate_hashes=np.unique(hashes.values[np.isin(hashes.rows, np.concatenate([train, validation]))]),
        )

    def run_test(self, network: Network, predictor: Classifier, best_epoch: int) -> Scores:
        has_test = len(self.split.test) > 0
        rows, texts = self.split.scored, self.prepared.scored
        probabilities = self.encoder.probabilities(network, texts)
        scores = predictor.score(probabilities, texts, self.classes[rows], self._group_scored_rows(), held_out=has_test)
        scores.warnings += self._describe_near_duplicates()
        if not has_test:
            scores.warnings.append(
                "There is no test split, so these scores are on the validation texts. They flatter the model, "
                "whose blend and best epoch were chosen on them."
            )
        truncated = float(np.mean(self.corpus.lengths > self.settings.max_tokens))
        if truncated:
            kept = self.settings.max_tokens // 2
            scores.warnings.append(f"{truncated:.2%} of texts were truncated to their first and last {kept:,} tokens.")
        answers = beside_actual(probabilities, self.classes[rows], self.labels, self.data.label_type)
        places = self.data.places.iloc[rows].reset_index(drop=True).dropna(axis=1)
        scores.predictions = pd.concat([places, answers], axis=1).sort_values("row", ignore_index=True)
        sizes = {name: len(getattr(self.split, name)) for name in ("train", "validation", "test")}
        quoted = quotes(network, predictor, self._to_quote(rows, probabilities))
        details = {**scores.details, "truncated": truncated, "split": sizes, **quoted}
        if vectors := self.prepared.training.vectors:
            covered = float(vectors.is_known.mean())
            details["vectors"] = {"name": Path(str(self.settings.vectors)).name, "covered": covered}
            if covered < LEAST_COVERED:
                scores.warnings.append(
                    f"Only {covered:.0%} of the words have a pretrained vector. Is --vectors for this language?"
                )
        scores.details = details
        return scores

    def _group_scored_rows(self) -> np.ndarray:
        """Return the near-duplicate group of each scored text."""
        if self.data.test_hashes is None:
            return self.data.near_duplicates.groups[self.split.scored]
        return group_near_duplicates(self.data.test_hashes, self.classes[self.split.test]).groups

    def _describe_near_duplicates(self) -> list[str]:
        """Return warnings about rows that were excluded, and about similar texts that may be in several splits."""
        notes = []
        if excluded_count := len(self.rows) - sum(map(len, (self.split.train, self.split.validation, self.split.test))):
            notes.append(f"Near-duplicates of test texts, and so left out of training: {excluded_count:,}.")
        if template_row_count := self.data.near_duplicates.template_row_count:
            notes.append(
                f"{template_row_count:,} texts share a template, and are too many to keep in one split. "
                "The scores apply only to new texts with the same templates."
            )
        return notes

    def _to_quote(self, rows: np.ndarray, probabilities: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(
            {
                "text": self.rows.text.iloc[rows].tolist(),
                "tokens": self.corpus.lengths[rows],
                "label": np.take(self.labels, self.classes[rows]),
                "predicted": np.take(self.labels, probabilities.argmax(axis=1)),
                "probability": probabilities.max(axis=1),
            }
        )

    def score(self, outcomes: list[Scores]) -> Scores:
        return outcomes[0]

    @cached_property
    def _swapped_rows(self) -> np.ndarray:
        rows = self.split.validation
        return rows[sample_of(self.corpus.lengths[rows], SWAPPED_TOKENS)]

    @property
    def is_bare(self) -> bool:
        return self.settings.bare

    @property
    def distances(self) -> Distances:
        longest = min(self.corpus.lengths[self._swapped_rows].max(), self.longest)
        return Distances(unit="word", size=1, longest=int(longest), segment=1)

    def swapped_losses(self, network: Network, lag: int) -> np.ndarray:
        own = self.corpus.take(self._swapped_rows, self.settings.max_tokens)
        swapped = own._replace(ids=own.ids[swapped_steps(own.lengths, lag)])
        probabilities = self.encoder.probabilities(
            network, self.encoder.select(swapped, np.arange(len(own.lengths)), self.numbering.new_words)
        )
        return brier_scores(probabilities, self.classes[self._swapped_rows])

    def plain(self, settings: Settings) -> TextTask:
        """Without evidence, it needs the bare model's vocabulary."""
        task = copy(self)
        vocabulary = max(self.settings.vocabulary, 0 if self.settings.bare else TextSettings().vocabulary)
        task.settings = TextSettings.parse(**settings.given()).replace(bare=True, vocabulary=vocabulary)
        task.shared = self.shared
        vars(task).pop("encoder", None)
        task.blueprint = task._blueprint()
        return task

    def finish_plain(self, network: Network) -> Metrics:
        self.calibrate(network)
        probabilities = self.encoder.probabilities(network, self.prepared.scored)
        return {**accuracy_and_f1(probabilities.argmax(axis=1), self.classes[self.split.scored])}

    def headline(self, metrics: Metrics) -> tuple[str, bool]:
        return "accuracy", True

    def explain_reach(self, scores: Scores, reach: Reach) -> str:
        length = cast(Details, scores.details)["median_length"]
        if reach["after"] >= length - 1:
            return f"which covers the median text of {length:,} tokens"
        way_round = ", a limit that pooling gets around" if self.settings.head == "pool" else ""
        return f"less than the median text of {length:,} tokens{way_round}"


def _check_classes(labels: list[str], counts: np.ndarray) -> None:
    if len(labels) < 2:
        raise InputError(
            f"There is only one class, {labels[0]!r}, and training needs two or more. "
            "Add texts of another class, or check --label-column."
        )
    if counts.sum() < FEWEST_TEXTS:
        raise InputError(f"Too few rows: {counts.sum()} different texts. Training needs at least {FEWEST_TEXTS}.")
    if rare := [label for label, count in zip(labels, counts, strict=True) if count < FEWEST_OF_A_CLASS]:
        raise InputError(
            f"Too few rows of {listing(rare)}: each class needs {FEWEST_OF_A_CLASS} different texts. "
            "Add more, correct the label, or remove those rows."
        )
