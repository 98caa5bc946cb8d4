"""The options of `predict` that every kind of table has."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING, Annotated

from seqkit.errors import InputError, listing
from seqkit.options import Commas, Keywords, Options, Text, option

if TYPE_CHECKING:
    import pandas as pd


class Predicting(Options):
    keep: Annotated[tuple[Text, ...], Commas] = option((), "Columns of the input to copy to the output: a,b.")
    model: Text | None = option(None, "A baseline to predict with, in place of the trained model.")


def split_off(options: Keywords, baselines: Collection[str]) -> tuple[Predicting, Keywords]:
    """These options, and the others."""
    own = Predicting.parse(**{name: value for name, value in options.items() if name in Predicting.model_fields})
    if own.model:
        own = own.replace(model=own.model.replace(" ", "_"))  # as tables show the names
    if own.model is not None and own.model not in baselines:
        raise InputError(f"--model cannot be {own.model!r}: this run has the baselines {listing(baselines)}.")
    return own, {name: value for name, value in options.items() if name not in Predicting.model_fields}


def kept_columns(table: pd.DataFrame, names: tuple[str, ...]) -> list[str]:
    from seqkit.readers.columns import find_column

    return list(dict.fromkeys(find_column(table, name, "--keep") for name in names))


def after_kept(kept: pd.DataFrame, predictions: pd.DataFrame) -> pd.DataFrame:
    """The two side by side. A kept column that has the name of a predicted one gets "input_" in front.

    >>> import pandas as pd
    >>> list(after_kept(pd.DataFrame({"id": ["007"], "label": [1]}), pd.DataFrame({"label": [0]})))
    ['id', 'input_label', 'label']
    """
    import pandas as pd

    for name in kept.columns.intersection(predictions.columns):
        free_name = f"input_{name}"
        while free_name in kept:
            free_name = f"input_{free_name}"
        kept = kept.rename(columns={name: free_name})
    return pd.concat([kept.set_axis(predictions.index), predictions], axis=1)


def no_table_to_keep() -> InputError:
    return InputError("--keep needs a table with those columns: a file or a DataFrame.")
