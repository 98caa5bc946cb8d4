"""Train on labelled sequences of any lengths. A run's task adds the test, and an estimator uses this as it is."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from seqkit.kinds.base import Example, Trainable, Validation, WeightedExample
from seqkit.kinds.batching import bucketed
from seqkit.kinds.classes import balancing_weights, log_losses
from seqkit.kinds.sequences import blending
from seqkit.kinds.sequences.baselines import Fitted, fit_rocket
from seqkit.kinds.sequences.domain import InputDomain
from seqkit.kinds.sequences.encoder import Encoder, Scaler
from seqkit.kinds.sequences.options import MOST_STEPS, SequenceSettings, defaults
from seqkit.kinds.sequences.pipeline import Pipeline
from seqkit.kinds.sequences.splits import Places, baseline_folds, for_splitting, split_sequences
from seqkit.kinds.sequences.store import Store
from seqkit.kinds.sequences.truncation import Truncation
from seqkit.model.inputs import Blueprint, Convolved, Evidence, Features, Input, Mask, Output
from seqkit.model.network import Network

if TYPE_CHECKING:
    import keras

FEWEST_UPDATES, MOST_UPDATES = 50, 150  # in an epoch
SMOOTHING = 0.1  # of the class targets, so that a small set does not teach certainty


class Learner(Trainable):
    """`y` is class numbers of shape (sequences,), or floats of shape (sequences, targets).

    `is_expanding` says that the sequences are windows that grow from the start of their recording.
    """

    settings: SequenceSettings

    def __init__(
        self,
        store: Store,
        y: np.ndarray,
        weights: np.ndarray,
        places: Places,
        settings: SequenceSettings,
        test_share: float,
        is_expanding: bool = False,
    ) -> None:
        self.y = y
        self.has_classes = y.ndim == 1
        self._strata = y if self.has_classes else np.zeros(len(y), int)
        self.places = for_splitting(places, self._strata)
        self.split = split_sequences(self.places, self._strata, test_share, settings.seed)
        train, fitted = self.split.train, self.split.fitted

        label_at_end = not self.has_classes and places.are_windows
        self.settings = settings.with_defaults(defaults(settings.bare, label_at_end))
        usual = np.quantile(store.lengths[train], 0.9)
        segment = 1 if settings.bare else math.ceil(usual / MOST_STEPS)
        self.encoder = Encoder.fit(store.take(train), segment, settings.bare, label_at_end, is_expanding)
        self.scaled = self.encoder.scaled(store)
        self.truncation = Truncation.choose(store.lengths[train], is_expanding) if label_at_end else None
        # The rocket and validation use one draw of tails. Windows of a fixed length stay whole for them, because
        # truncation would cost the rocket accuracy at that length.
        self.truncated = self._truncate(self.scaled, np.random.default_rng(settings.seed) if is_expanding else None)
        self.longest = math.ceil(store.lengths.max() / segment)

        self.target_scaler = None if self.has_classes else Scaler.fit(y[train])
        self.targets = self.target_scaler.scale(y) if self.target_scaler else np.eye(y.max() + 1, dtype="float32")[y]
        self.weights, self.balanced = np.zeros((2, len(y)), "float32")  # of which a test row has none
        self.weights[fitted] = weights[fitted] / weights[fitted].mean()
        self.balanced[fitted] = balancing_weights(self._strata[fitted], self.weights[fitted])
        prior = np.average(self.targets, axis=0, weights=self.weights)
        self.domain = InputDomain.fit(store.take(fitted), np.isfinite(self.encoder.scaler.spread), prior)
        if self.truncation and is_expanding:
            self.domain = self.domain._replace(min_length=self.truncation.min_length)
        self.loss = "categorical_crossentropy" if self.has_classes else "mse"
        a_pass = math.ceil(len(train) / self.settings.batch_size)
        self.updates_per_epoch = max(a_pass, 20) if settings.bare else min(max(a_pass, FEWEST_UPDATES), MOST_UPDATES)

        self.blueprint = self._blueprint()

    def _truncate(self, windows: Store, rng: np.random.Generator | None) -> Store:
        """Return `windows` truncated at random, or whole without `rng`. A bare model's fixed windows stay whole."""
        if not self.truncation or not rng or (self.settings.bare and not self.encoder.is_expanding):
            return windows
        return self.truncation.apply(windows, rng)

    def _blueprint(self) -> Blueprint:
        width = self.targets.shape[1]
        inputs: list[Input] = [Features(self.encoder.width), Mask()]
        if not self.settings.bare:
            is_pooled = self.encoder.is_pooled
            inputs = [Convolved(self.encoder.width, pooled=is_pooled, standardised=is_pooled), Mask(), Evidence(width)]
        return Blueprint(inputs, Output(width, softmax=self.has_classes), longest_memory=self.longest)

    @property
    def _rocket(self) -> Fitted:
        def fit() -> Fitted:
            folds = baseline_folds(self.split, self.places, self._strata)
            return fit_rocket(self.truncated, self.targets, self.balanced, folds, self.settings.seed)

        return self.once("rocket", fit)

    def initialise(self, model: keras.Model) -> None:
        """The network learns alone. The rocket's scores get their weight only in `pipeline`."""
        self._set_output(model, blending.Blend(network=1, rocket=0))

    def _set_output(self, model: keras.Model, blend: blending.Blend) -> None:
        output = model.get_layer("output")
        kernel, bias = output.get_weights()
        kernel = blend.network * kernel
        if not self.settings.bare:
            kernel[-len(bias) :] = blend.rocket * np.eye(len(bias))
        output.set_weights([kernel, blend.network * bias + blend.shift])

    def _example(self, rows: np.ndarray, rng: np.random.Generator | None = None) -> Example:
        targets = self.targets[rows]
        if self.has_classes and not self.settings.bare:
            targets = targets * (1 - SMOOTHING) + SMOOTHING / targets.shape[1]
        sequences = self._truncate(self.scaled.take(rows), rng)
        return self.encoder.batch(sequences, np.zeros_like(targets), rng), targets

    def batches(self, rng: np.random.Generator) -> Iterator[WeightedExample]:
        size, train = self.settings.batch_size, self.split.train
        passes = math.ceil(self.updates_per_epoch * size / len(train))
        drawn = np.concatenate([rng.permutation(train) for _ in range(passes)])[: self.updates_per_epoch * size]
        batches = drawn.reshape(-1, size)
        if self.settings.bare:  # batches of like lengths are quicker, but would bias batch normalisation
            batches = drawn[np.stack(bucketed(self.scaled.lengths[drawn], size, rng))]
        for rows in batches:
            yield *self._example(rows, rng), self.balanced[rows]

    def probe(self) -> Example:
        """The longest training sequences."""
        train = self.split.train
        return self._example(train[np.argsort(self.scaled.lengths[train], kind="stable")][-self.probe_size :])

    def _on_validation(self, network: Network, evidence: np.ndarray | None = None) -> np.ndarray:
        rows = self.split.validation
        evidence = np.zeros_like(self.targets[rows]) if evidence is None else evidence[: len(rows)]
        return self.encoder.outputs(network, self.truncated.take(rows), evidence)

    def _losses(self, outputs: np.ndarray) -> np.ndarray:
        rows = self.split.validation
        return (
            log_losses(outputs, self.y[rows])
            if self.has_classes
            else ((outputs - self.targets[rows]) ** 2).mean(axis=1)
        )

    def validate(self, network: Network) -> Validation:
        """As the learning rate falls, a later epoch is kept unless it is worse by a standard error."""
        losses = self._losses(self._on_validation(network))
        mean = float(np.average(losses, weights=self.balanced[self.split.validation]))
        noise = 0 if self.settings.bare else min(losses.std(), mean) / np.sqrt(len(losses))
        return Validation(mean, noise=float(noise))

    def validation_losses(self, network: Network) -> pd.Series:
        """Of the finished model, with the rocket's scores from a fit that had not seen those rows."""
        return pd.Series(self._losses(self._on_validation(network, self._rocket.trial.scores)), self.split.validation)

    def pipeline(self, network: Network, with_baseline: bool) -> Pipeline:
        """Fold the blend and the calibration into the output layer, so that the saved model needs nothing after it."""
        trial = None if self.settings.bare else self._rocket.trial
        outputs, rows = self._on_validation(network), self.split.validation
        if self.has_classes:
            blend = blending.for_classes(outputs, trial, rows, self.y, self.weights)
        else:
            blend = blending.for_numbers(outputs, trial, self.targets[rows], self.weights[rows])
        self._set_output(network.model, blend)
        rocket = self._rocket.rocket if trial or with_baseline else None
        return Pipeline(self.encoder, rocket, self.target_scaler, self.domain)
