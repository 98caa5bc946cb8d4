"""From raw sequences to labels or numbers, and to scores on labelled ones."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from seqkit.errors import InputError, listing, refuse_options
from seqkit.kinds.base import Predictor, State
from seqkit.kinds.labels import LabelType, beside_actual, class_table, labels_only, match_labels, read_labels
from seqkit.kinds.predicting import after_kept, kept_columns, no_table_to_keep, split_off
from seqkit.kinds.sequences import scores
from seqkit.kinds.sequences.collection import Collection, Trained
from seqkit.kinds.sequences.cutting import Cut
from seqkit.kinds.sequences.loader import SequenceData, check_channels, collect, labelled
from seqkit.kinds.sequences.options import SequenceFile, SequenceLayout, SequenceSettings
from seqkit.kinds.sequences.pipeline import Pipeline
from seqkit.kinds.sequences.seen_rows import SeenRows
from seqkit.kinds.sequences.shingle_index import ShingleIndex
from seqkit.kinds.sequences.splits import find_places
from seqkit.kinds.sequences.store import Store
from seqkit.kinds.sequences.tables import Columns
from seqkit.model.inputs import Arrays
from seqkit.model.network import Network
from seqkit.options import Keywords
from seqkit.readers.options import TableOptions
from seqkit.results import Scores

SAVED_VALUES = ("labels", "label_type", "usual")


@dataclass
class SequencePredictor(Predictor):
    settings: SequenceSettings
    pipeline: Pipeline
    labels: list[str]  # empty for numbers
    label_type: LabelType
    columns: Columns
    cut: Cut | None
    usual: float  # the number of the commonest class, or the mean
    seen: SeenRows  # the sequences that it trained or validated on
    seen_groups: np.ndarray  # the fingerprints of their groups' names

    def encode(self, raw: object, options: Keywords) -> Arrays:
        return self.pipeline.inputs(self._read(raw, options, []).store)

    def decode(self, outputs: np.ndarray, raw: object, options: Keywords) -> pd.DataFrame:
        found = self._read(raw, options, [])
        return _named(self._mask_outside(self._answers(self.pipeline.in_units(outputs)), found.store), found.items)

    def predict(self, network: Network, raw: object, options: Keywords) -> Iterator[pd.DataFrame]:
        asked, options = split_off(options, ["majority" if self.labels else "mean", "rocket"])
        notes: list[str] = []
        found = self._read(raw, options, notes)
        if asked.model:
            guesses = self._guesses(self.pipeline.rocket_scores(found.store))[asked.model]
            answers = (
                labels_only(guesses, self.labels, self.label_type)
                if self.labels
                else pd.DataFrame({"prediction": guesses})
            )
        else:
            answers = self._answers(self.pipeline.answers(network, found.store))
        table = _named(self._mask_outside(answers, found.store), found.items)
        for note in notes:
            warnings.warn(note, stacklevel=2)
        if asked.keep:
            if found.cells is None:
                raise no_table_to_keep()
            table = after_kept(found.cells.loc[found.items.row, kept_columns(found.cells, asked.keep)], table)
        yield table

    def _mask_outside(self, answers: pd.DataFrame, store: Store) -> pd.DataFrame:
        """Return `answers` with empty rows for the sequences outside the model's domain, and warn of those."""
        if problem := self.pipeline.domain.check(store, self._channel_names):
            warnings.warn(f"{problem} Their predictions are empty.", stacklevel=3)
            answers = answers.astype(dict.fromkeys(answers.select_dtypes("integer"), "Int64"))  # or 1 would become 1.0
            return answers[~self.pipeline.domain.find_outside(store)].reindex(answers.index)
        return answers

    @property
    def _channel_names(self) -> list[str]:
        return [] if self.columns.is_wide else self.columns.features

    def _answers(self, outputs: np.ndarray) -> pd.DataFrame:
        return (
            class_table(outputs, self.labels, self.label_type)
            if self.labels
            else pd.DataFrame({"prediction": outputs[:, 0]})
        )

    def _guesses(self, rocket: np.ndarray) -> dict[str, np.ndarray]:
        """Each baseline's classes or numbers, given the rocket's scores."""
        if self.labels:
            return {"majority": np.full(len(rocket), int(self.usual)), "rocket": rocket.argmax(axis=1)}
        return {"mean": np.full(len(rocket), self.usual), "rocket": self.pipeline.in_units(rocket)[:, 0]}

    def evaluate(self, network: Network, raw: object, options: Keywords) -> Scores:
        notes: list[str] = []
        found = labelled(self._read(raw, options, notes), notes)
        is_new = ~self.seen.find_copies(found.store)
        if not is_new.any():
            raise InputError("Nothing to score: the run trained or validated on all these sequences. Use new ones.")
        if not is_new.all():
            notes.append(f"Left out {np.count_nonzero(~is_new):,} sequences that the run trained or validated on.")
        self.pipeline.domain.check(found.store.take(is_new), self._channel_names)
        result = self.score(network, found.store.take(is_new), found.items[is_new])
        result.warnings = notes + self.notes_on_groups(found.items[is_new]) + result.warnings
        return result

    def notes_on_groups(self, items: pd.DataFrame) -> list[str]:
        """A warning, if some of these held-out sequences are of people or machines that the run knows."""
        known = group_names(items)[np.isin(group_fingerprints(items), self.seen_groups)]
        if not len(known):
            return []
        return [f"The run also trained on the groups {listing(known, 4)}, so their scores say little about new ones."]

    def score(self, network: Network, store: Store, items: pd.DataFrame, rocket: np.ndarray | None = None) -> Scores:
        """Beside the baselines. `rocket` has that baseline's scores, if they are not to come from the saved one."""
        rocket = self.pipeline.rocket_scores(store) if rocket is None else rocket
        answers, places = self.pipeline.answers(network, store, rocket), find_places(store, items)
        if self.labels:
            classes = pd.Index(self.labels).get_indexer(match_labels(items.label, self.labels))
            found = scores.for_classes(answers, self._guesses(rocket), classes, self.labels, places)
            table = beside_actual(answers, classes, self.labels, self.label_type)
        else:
            actual = items.label.to_numpy(float)
            found = scores.for_numbers(answers[:, 0], self._guesses(rocket), actual, places)
            table = pd.DataFrame({"actual": actual, "prediction": answers[:, 0]})
        if problem := self.pipeline.domain.describe_outside(store, self._channel_names):
            found.warnings.append(
                f"{problem} They are scored with the {'majority' if self.labels else 'mean'} baseline."
            )
        found.predictions = pd.concat([items[["row"]], _named(table, items)], axis=1).reset_index(drop=True)
        return found

    def _read(self, raw: Any, options: Keywords, notes: list[str]) -> Collection:
        if isinstance(raw, SequenceData):
            refuse_options(options, "data that is already loaded")
            features = raw.columns.features
            if features and self.columns.features and features != self.columns.features and not self.columns.is_wide:
                raise InputError(f"Load the data as in training, with features={self.columns.features}.")
            if bool(raw.labels) != bool(self.labels):
                raise InputError(
                    f"Load the data as in training, with {'classes' if self.labels else 'numbers'} to predict."
                )
            found = Collection(raw.store, raw.table, raw.columns, counts={}, dropped={})
        else:
            layout = SequenceLayout.parse(
                **(self.settings.only(TableOptions) | {"decimal": self.settings.decimal} | options)
            )
            trained = Trained(self.columns, bool(self.labels), self.cut)
            found = collect(raw, SequenceFile.parse(**layout.given()), notes, trained)
        check_channels(found.store, self.pipeline.channels)
        return found

    def state(self) -> State:
        values, arrays = self.pipeline.state()
        values |= {name: getattr(self, name) for name in SAVED_VALUES}
        values |= {"columns": self.columns._asdict(), "cut": self.cut._asdict() if self.cut else None}
        arrays |= {"seen": self.seen.fingerprints, "seen_groups": self.seen_groups}
        return State(values, arrays | (self.seen.shingles.to_arrays() if self.seen.shingles else {}))

    @classmethod
    def restore(cls, settings: SequenceSettings, state: State) -> Self:
        values, arrays = state
        cut = Cut(**values["cut"]) if values["cut"] else None
        return cls(
            settings,
            Pipeline.restore(state, settings.bare),
            **{name: values[name] for name in SAVED_VALUES},
            columns=Columns(**values["columns"]),
            cut=cut,
            seen=SeenRows(arrays["seen"], ShingleIndex.from_arrays(arrays), cut),
            seen_groups=arrays["seen_groups"],
        )


def _named(answers: pd.DataFrame, items: pd.DataFrame) -> pd.DataFrame:
    return pd.concat([items.filter(["id", "group", "time"]), answers.set_axis(items.index)], axis=1)


def group_names(items: pd.DataFrame) -> np.ndarray:
    """Each once, and the same for 7, 7.0 and "7"."""
    groups = items.group.dropna().drop_duplicates() if "group" in items else pd.Series()
    return read_labels(groups).to_numpy(object)


def group_fingerprints(items: pd.DataFrame) -> np.ndarray:
    return pd.util.hash_array(group_names(items))
