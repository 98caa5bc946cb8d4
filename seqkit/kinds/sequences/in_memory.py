"""Sequences as scikit-learn hands them to an estimator."""

import numpy as np

from seqkit.errors import InputError, listing
from seqkit.kinds.sequences.collection import Collection
from seqkit.kinds.sequences.learner import Learner
from seqkit.kinds.sequences.options import SequenceFile, SequenceSettings
from seqkit.kinds.sequences.splits import find_places
from seqkit.options import Keywords


def learner_for(found: Collection, y: np.ndarray, weights: np.ndarray, options: Keywords) -> Learner:
    """Without a test split, and without the sequences that have no weight. `y` is as `Learner` takes it."""
    if foreign := sorted(options.keys() & {*SequenceFile.model_fields, "test_share"}):
        raise InputError(f"An estimator reads no file and has no test split, so it takes no {listing(foreign)}.")
    used = np.flatnonzero(weights)
    store = found.store.take(used)
    places = find_places(store, found.items.iloc[used])
    return Learner(store, y[used], weights[used], places, SequenceSettings.parse(**options), test_share=0)
