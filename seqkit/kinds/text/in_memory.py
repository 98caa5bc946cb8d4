"""Texts as scikit-learn hands them to an estimator."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
from scipy import sparse

from seqkit.errors import InputError, listing
from seqkit.kinds.text.loader import fingerprints, load_text
from seqkit.kinds.text.options import TextFile, TextSettings
from seqkit.kinds.text.task import TextTask
from seqkit.options import Keywords


def as_strings(x: object) -> list[str] | None:
    """The texts, if that is what `x` holds, alone or as its only column."""
    if isinstance(x, str):
        raise InputError("Expected a list of texts, got one string.")
    if isinstance(x, Iterator):
        raise InputError("Expected a list or an array, got an iterator. Wrap it in list().")
    if sparse.issparse(x) or not isinstance(x, Iterable):
        return None
    if getattr(x, "shape", ())[1:] == (1,):
        x = np.asarray(x)[:, 0]
    if isinstance(x, pd.DataFrame) or not any(isinstance(item, str) for item in x):
        return None
    return ["" if pd.isna(item) else str(item) for item in x]


def task_for_strings(strings: list[str], classes: np.ndarray, weights: np.ndarray, options: Keywords) -> TextTask:
    """A task without a test split. `classes` are numbered from 0."""
    if foreign := sorted(options.keys() & {*TextFile.model_fields, "test_share"}):
        raise InputError(f"An estimator reads no file and has no test split, so it takes no {listing(foreign)}.")
    # The copies of a text become one row, with the label that weighs most and that label's mean weight.
    rows = pd.DataFrame({"text": strings, "label": classes, "weight": weights, "key": fingerprints(strings)})
    rows = rows[rows.weight > 0]
    votes = rows.groupby(["key", "label"]).weight.transform("sum")
    leading = rows[votes == votes.groupby(rows.key).transform("max")]
    data = load_text(leading[["text", "label"]])
    if len(data.facts["labels"]) < rows.label.nunique():
        raise InputError("Every text of one class is empty, or outweighed by copies in another. Remove that class.")
    by_text = leading.groupby("key").weight.mean()
    own_weights = by_text.reindex(fingerprints(data.table.text), fill_value=by_text.mean()).to_numpy()
    return TextTask(data, TextSettings.parse(**options, test_share=0), own_weights)
