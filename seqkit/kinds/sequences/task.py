"""A run on labelled sequences: the learner, and its test."""

import math
from copy import copy
from dataclasses import replace

import numpy as np
import pandas as pd

from seqkit.errors import InputError, listing
from seqkit.gradients.memory import swapped_steps
from seqkit.kinds.base import MemoryTask
from seqkit.kinds.batching import sample_of
from seqkit.kinds.class_scores import accuracy_and_f1
from seqkit.kinds.sequences.collection import MOST_CLASSES
from seqkit.kinds.sequences.cutting import FEWEST_RECORDINGS
from seqkit.kinds.sequences.importance import importances
from seqkit.kinds.sequences.learner import Learner
from seqkit.kinds.sequences.loader import SequenceData
from seqkit.kinds.sequences.options import MOST_STEPS, SequenceSettings
from seqkit.kinds.sequences.predictor import SequencePredictor, group_fingerprints
from seqkit.kinds.sequences.scores import noise_in, rmse_and_mae
from seqkit.kinds.sequences.seen_rows import SeenRows, find_test_overlaps
from seqkit.kinds.sequences.splits import find_places
from seqkit.kinds.sequences.store import Store
from seqkit.kinds.settings import Settings
from seqkit.model.network import Network
from seqkit.results import Distances, Metrics, Reach, Scores
from seqkit.significance import Noise, noise_of_independent, noise_of_mean

SWAPPED_ROWS = 30_000  # in the sequences on which memory is measured
MAX_BARE_STEPS = 256  # recurrent steps of the compared cells; a longer sequence has several rows a step


def _drop_test_overlaps(data: SequenceData) -> SequenceData:
    """Return `data` without the training sequences that share rows with its test file, which is scored whole."""
    table, is_test = data.table, data.table.is_test.to_numpy()
    if not is_test.any():
        return data
    is_dropped = np.zeros(len(table), bool)
    train, test = data.store.take(~is_test), data.store.take(is_test)
    is_dropped[~is_test] = find_test_overlaps(train, test, table[is_test], data.cut)
    if not is_dropped.any():
        return data
    overlap = f"{is_dropped.sum():,} of {len(train.starts):,} training sequences share rows with the test file"
    remaining_labels = table.label[~is_test & ~is_dropped]
    if remaining_labels.empty or remaining_labels.nunique() < len(data.labels):
        raise InputError(f"{overlap}, which leaves too few to train on. Pass other recordings as --test, or omit it.")
    warnings = [*data.warnings, f"{overlap}, and are left out of training."]
    return replace(data, table=table[~is_dropped].reset_index(drop=True), warnings=warnings)


class SequenceTask(Learner, MemoryTask[SequencePredictor, Scores]):
    data: SequenceData

    blind_baselines = ("majority", "mean")

    def __init__(self, data: SequenceData, settings: SequenceSettings) -> None:
        self.data = data = _drop_test_overlaps(data)
        self.test_file = np.flatnonzero(data.table.is_test)
        if len(self.test_file) and settings.test_share != SequenceSettings().test_share:
            raise InputError("--test-share does not apply when there is a test file.")
        own = np.flatnonzero(~data.table.is_test)
        store, items = data.store.take(own), data.table.iloc[own]
        if data.labels and not 2 <= len(data.labels) <= MOST_CLASSES:
            raise InputError(
                f"Training needs 2 to {MOST_CLASSES} classes, but there are {len(data.labels):,}: "
                f"{listing(data.labels, 4)}. Check --label-column or, for numbers, use --target."
            )
        y = pd.Index(data.labels).get_indexer(items.label) if data.labels else items[["label"]].to_numpy(float)
        if not data.labels:  # by which a comparison knows how to judge the run
            settings = settings.replace(target=data.columns.label or "y")
        test_share = 0 if len(self.test_file) else settings.test_share
        is_expanding = data.cut is not None and data.cut.shortest < data.cut.window
        super().__init__(store, y, np.ones(len(y)), find_places(store, items), settings, test_share, is_expanding)

    def finish(self, network: Network) -> SequencePredictor:
        data, fitted = self.data, self.split.fitted
        labels = self.y[fitted]
        # All but the test's, as the windows across a border overlap those that were trained on.
        seen = data.store.take(np.setdiff1d(np.arange(len(self.y)), self.split.test))
        return SequencePredictor(
            self.settings,
            self.pipeline(network, with_baseline=True),
            data.labels,
            data.label_type,
            data.columns,
            data.cut,
            usual=float(np.bincount(labels).argmax() if data.labels else labels.mean()),
            seen=self.once(
                "seen rows", lambda: SeenRows.build(data.store.take(fitted), self.places.take(fitted), data.cut, seen)
            ),
            seen_groups=group_fingerprints(data.table.iloc[fitted]),
        )

    @property
    def _scored(self) -> np.ndarray:
        return next(rows for rows in (self.test_file, self.split.test, self.split.validation) if len(rows))

    def run_test(self, network: Network, predictor: SequencePredictor, best_epoch: int) -> Scores:
        rows, notes = self._scored, []
        store, items = self.data.store.take(rows), self.data.table.iloc[rows]
        if len(self.test_file) or len(self.split.test):
            rocket_scores = self.once("rocket on the test", lambda: predictor.pipeline.rocket_scores(store))
        else:
            rocket_scores = self._rocket.without_validation.scores(self.scaled.take(rows))
            notes.append("There is no test split, so these scores are on the validation sequences.")
        scores = predictor.score(network, store, items, rocket_scores)
        scores.warnings += notes + self._warnings(predictor)
        sizes = {"train": len(self.split.train), "validation": len(self.split.validation), "test": len(rows)}
        by = "time" if self.places.by_time else "group" if self.places.are_grouped else "sequence"
        names = [] if self.data.columns.is_wide else self.data.columns.features
        found = importances(network, predictor.pipeline, store, names)
        scores.details = {**scores.details, "split": sizes, "split_by": by, **found}
        return scores

    def _warnings(self, predictor: SequencePredictor) -> list[str]:
        notes, table = [], self.data.table
        if self.has_classes and len(untrained := np.setdiff1d(self.y, self.y[self.split.train])):
            labels = listing(np.take(self.data.labels, untrained))
            notes.append(f"The split left no training sequence of {labels}. Record those more than once.")
        if len(self.test_file) and (copies := predictor.seen.find_copies(self.data.store.take(self.test_file)).sum()):
            notes.append(f"Test sequences that are also in the training file, and so flatter all scores: {copies:,}.")
        return notes + predictor.notes_on_groups(table[table.is_test])

    def score(self, outcomes: list[Scores]) -> Scores:
        return outcomes[0]

    @property
    def _swapped_rows(self) -> np.ndarray:
        rows = self.split.validation
        return rows[sample_of(self.scaled.lengths[rows], SWAPPED_ROWS, most=300)]

    @property
    def is_bare(self) -> bool:
        return self.settings.bare

    @property
    def distances(self) -> Distances:
        longest = int(self.scaled.lengths[self._swapped_rows].max())
        segment = self.encoder.segment
        return Distances(unit="row" if segment > 1 else "step", size=1, longest=longest, segment=segment)

    def swapped_losses(self, network: Network, lag: int) -> np.ndarray:
        rows = self._swapped_rows
        own = Store.of(list(self.scaled.take(rows).each()))
        swapped = own._replace(values=own.values[swapped_steps(own.lengths, lag)])
        evidence = self.targets[rows, :0] if self.settings.bare else self._rocket.without_validation.scores(swapped)
        return ((self.encoder.outputs(network, swapped, evidence) - self.targets[rows]) ** 2).sum(axis=1)

    def noise(self, values: np.ndarray) -> Noise | None:
        """Validation often has too few groups to show their noise. Windows are then taken along time."""
        places = self.places.take(self._swapped_rows)
        if len(np.unique(places.groups)) >= FEWEST_RECORDINGS:
            return noise_in(values, places)
        return noise_of_mean(values) if places.are_windows else noise_of_independent(values)

    def plain(self, settings: Settings) -> "SequenceTask":
        task = copy(self)
        task.settings = SequenceSettings.parse(**settings.given()).replace(bare=True)
        segment = math.ceil(self.encoder.segment * MOST_STEPS / MAX_BARE_STEPS)
        task.encoder = replace(self.encoder, segment=segment, bare=True)
        task.longest = math.ceil(self.scaled.lengths.max() / segment)
        task.blueprint = task._blueprint()
        return task

    def finish_plain(self, network: Network) -> Metrics:
        labels = self.data.table.label.iloc[self._scored]
        answers = self.pipeline(network, with_baseline=False).answers(network, self.data.store.take(self._scored))
        if not self.has_classes:
            return rmse_and_mae(answers[:, 0] - labels.to_numpy(float))
        return {**accuracy_and_f1(answers.argmax(axis=1), pd.Index(self.data.labels).get_indexer(labels))}

    def headline(self, metrics: Metrics) -> tuple[str, bool]:
        return ("accuracy", True) if self.has_classes else ("rmse", False)

    def explain_reach(self, scores: Scores, reach: Reach) -> str:
        rows = f" of {self.encoder.segment} rows each" if self.encoder.segment > 1 else ""
        return f"in sequences of up to {self.longest:,} steps{rows}"
