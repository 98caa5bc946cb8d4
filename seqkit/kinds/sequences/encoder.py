"""From sequences to the model's inputs."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from seqkit.kinds.batching import in_batches
from seqkit.kinds.sequences.store import Store
from seqkit.model.inputs import Arrays
from seqkit.model.network import Network

STRETCH, SHIFT, GAIN = 0.07, 0.04, 0.07  # by which training varies a sequence's length, start and height
DEVIATION_GAIN = 2  # as values vary less within a window than across all rows


class Scaler(NamedTuple):
    """Standardises each column. A missing value becomes 0."""

    mean: np.ndarray
    spread: np.ndarray

    @classmethod
    def fit(cls, values: np.ndarray) -> Self:
        given = np.ma.masked_invalid(values)
        varies = (given.max(axis=0) > given.min(axis=0)).filled(False)
        return cls(given.mean(axis=0).filled(0), np.where(varies, given.std(axis=0).filled(1), np.inf))

    def scale(self, values: np.ndarray) -> np.ndarray:
        return np.nan_to_num((values - self.mean) / self.spread).astype("float32")

    def inverse(self, scaled: np.ndarray) -> np.ndarray:
        return scaled * np.nan_to_num(self.spread, posinf=0) + self.mean


@dataclass(frozen=True)
class Encoder:
    scaler: Scaler
    change_size: np.ndarray  # the usual change of each scaled channel from one row to the next
    segment: int  # rows in a recurrent step
    bare: bool
    label_at_end: bool  # as for the windows of a recording
    is_expanding: bool  # whether those windows grow from the recording's first row

    @classmethod
    def fit(cls, store: Store, segment: int, bare: bool, label_at_end: bool, is_expanding: bool) -> Self:
        rows = store.used_rows()
        scaler = Scaler.fit(rows)
        scaled = scaler.scale(rows)
        changes = np.diff(scaled, axis=0, prepend=scaled[:1])
        return cls(scaler, np.maximum(changes.std(axis=0), 1e-3), segment, bare, label_at_end, is_expanding)

    @property
    def is_pooled(self) -> bool:
        """Whether the model looks for shapes anywhere in a sequence, and so reads the changes too."""
        return not self.bare and not self.label_at_end

    @property
    def reads_deviations(self) -> bool:
        """Whether the model also reads deviations from a window's mean, which show a trend at any offset."""
        return self.is_expanding and self.label_at_end and not self.bare

    @property
    def width(self) -> int:
        return len(self.change_size) * self.segment * (2 if self.is_pooled or self.reads_deviations else 1)

    def scaled(self, store: Store) -> Store:
        return store._replace(values=self.scaler.scale(store.values))

    def batch(self, scaled: Store, evidence: np.ndarray, rng: np.random.Generator | None = None) -> Arrays:
        """`evidence` has the rocket's scores. With `rng`, the sequences are varied a little, to train on."""
        starts, lengths = scaled.starts[:, None], scaled.lengths[:, None]
        steps = -(-lengths // self.segment)
        # (sequences, rows) places in each, padded at the front with its first row to a multiple of `segment`.
        places = np.arange(steps.max() * self.segment) - (steps * self.segment - lengths)
        is_real = places < lengths
        if rng and self.is_pooled:
            places = _stretched_and_shifted(places, lengths, rng)
        rows = starts + places.clip(0, lengths - 1)

        values = scaled.values.take(rows, axis=0)
        if self.is_pooled:
            before = scaled.values.take(np.maximum(rows - 1, starts), axis=0)
            values = np.concatenate([values, (values - before) / self.change_size], axis=-1)
        if self.reads_deviations:
            weights = ((places >= 0) & is_real) / lengths
            means = weights[:, None].astype("float32") @ values
            values = np.concatenate([values, DEVIATION_GAIN * (values - means)], axis=-1)
        if rng and self.is_pooled:
            values *= rng.normal(1, GAIN, (len(values), 1, 1)).astype("float32")
        values[~is_real] = 0
        inputs = {"features": values.reshape(len(values), steps.max(), -1), "mask": np.arange(steps.max()) < steps}
        return inputs if self.bare else inputs | {"evidence": evidence.astype("float32")}

    def outputs(self, network: Network, scaled: Store, evidence: np.ndarray) -> np.ndarray:
        return in_batches(lambda rows: network(self.batch(scaled.take(rows), evidence[rows])), scaled.lengths)


def _stretched_and_shifted(places: np.ndarray, lengths: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    stretch = rng.uniform(-STRETCH, STRETCH, lengths.shape) * (places - lengths / 2)
    shift = np.trunc(rng.uniform(-SHIFT, SHIFT, lengths.shape) * lengths)
    return np.round(places + stretch + shift).astype(int)
