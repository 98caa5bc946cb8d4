"""A model's input domain: sequences with about the lengths and channels of its training data."""

import math
from typing import NamedTuple, Self

import numpy as np

from seqkit.errors import InputError, listing
from seqkit.kinds.sequences.store import Store

MIN_LENGTH_RATIO = 0.5  # of the shortest training sequence
MIN_EMPTY_SHARE = 0.05  # of training sequences that must lack a channel for a model to learn to do without it


class InputDomain(NamedTuple):
    min_length: int
    required_channels: list[int]
    prior: list[float]  # the output for any other sequence: the class frequencies, or the mean scaled targets

    @classmethod
    def fit(cls, store: Store, is_varying: np.ndarray, prior: np.ndarray) -> Self:
        """Return the domain of the training sequences. `is_varying` marks the channels that the model reads."""
        is_required = is_varying & (_find_empty_channels(store).mean(axis=0) < MIN_EMPTY_SHARE)
        min_length = math.ceil(MIN_LENGTH_RATIO * store.lengths.min())
        return cls(min_length, np.flatnonzero(is_required).tolist(), prior.tolist())

    def find_outside(self, store: Store) -> np.ndarray:
        """Return, for each sequence, whether it is too short or has no reading in a required channel."""
        return (store.lengths < self.min_length) | _find_empty_channels(store)[:, self.required_channels].any(axis=1)

    def check(self, store: Store, channel_names: list[str]) -> str:
        """Return `describe_outside`, or raise it as an InputError if no sequence is within the domain."""
        problem = self.describe_outside(store, channel_names)
        if self.find_outside(store).all():
            raise InputError(f"{problem} Pass longer sequences with every channel, or train on sequences like these.")
        return problem

    def describe_outside(self, store: Store, channel_names: list[str]) -> str:
        """Return a sentence on the sequences outside the domain, or "" if there are none."""
        causes = []
        if store.lengths.min() < self.min_length:
            causes.append(f"a length of {store.lengths.min():,}, where training supports {self.min_length:,} or more")
        is_empty = _find_empty_channels(store).any(axis=0)
        if empty := [channel for channel in self.required_channels if is_empty[channel]]:
            names = [channel_names[channel] if channel_names else f"channel {channel + 1}" for channel in empty]
            causes.append(f"an empty channel that the training data had: {listing(names, 4)}")
        counts = f"{self.find_outside(store).sum():,} of {len(store.starts):,}"
        return f"The model cannot predict {counts} sequences, which have {', or '.join(causes)}." if causes else ""


def _find_empty_channels(store: Store) -> np.ndarray:
    """Return a (sequences, channels) mask. The loader has filled every channel that has any reading."""
    return np.isnan(store.values[store.starts])
