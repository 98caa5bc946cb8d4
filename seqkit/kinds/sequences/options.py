"""The options and defaults of labelled sequences."""

from typing import Annotated, Literal

from seqkit.kinds.predicting import Predicting
from seqkit.kinds.settings import Settings
from seqkit.options import Commas, Keywords, Text, option
from seqkit.readers.options import TableOptions

MOST_STEPS = 32  # of the recurrent layer, unless the model is bare


class SequenceColumns(TableOptions):
    """How one file is written. A later file may differ in these from the one that a run trained on."""

    id_column: Text | None = option(None, "Column that names each row's sequence or recording.")
    time_column: Text | None = option(None, "Column that orders the rows of a sequence.")
    stride: int | None = option(None, "Rows from one window of a recording to the next.", ge=1)
    decimal: Literal[".", ","] | None = option(None, "Decimal mark, where the file does not show it.")


class SequencePrediction(SequenceColumns, Predicting):
    """The flags of `predict`."""


class SequenceLayout(SequenceColumns):
    label_column: Text | None = option(None, "Column of labels.")
    target: Text | None = option(None, "Column of numbers to predict.")
    group_column: Text | None = option(None, "Column, such as a person, whose rows no split may separate.")


class SequenceFile(SequenceLayout):
    features: Annotated[tuple[Text, ...], Commas] = option((), "Input columns: a,b. Default: all other numbers.")
    window: int | None = option(None, "Rows in each window of a continuous recording.", ge=2, le=1_000_000)
    layout: Literal["rows", "channels-first", "channels-last"] | None = option(
        None, "rows if each row of a table is a sequence; or an array's axis order. Default: inferred."
    )
    test: Text | None = option(None, "A separate test file, scored whole.")


class SequenceSettings(SequenceFile, Settings):
    """Sequences of numbers, such as sensor readings, each with a class or a number."""

    kind = "sequences"
    paths = (*Settings.paths, "test")

    bare: bool = option(False, "A one-way, last-state model with no convolution, pooling or rocket scores.")
    test_share: float = option(0.2, "Share held out when there is no test file.", ge=0, le=0.9)


def defaults(bare: bool, label_at_end: bool) -> Keywords:
    """A window of a recording has its last row's label, so there the last state knows best."""
    if bare:
        return {"init": "chrono", "learning_rate": 1e-2, "epochs": 50, "patience": 8}
    training: Keywords = {"epochs": 10, "patience": None, "schedule": "cosine", "learning_rate": 6e-3, "init": "chrono"}
    if label_at_end:
        return training | {"units": 48, "dropout": 0.3, "weight_decay": 2.0}
    return training | {"bidirectional": True, "head": "pool", "dropout": 0.2, "weight_decay": 1.0}
