"""The settings of one run, and what a comparison varies among them. Each kind of data extends both."""

from typing import Annotated, ClassVar, Self

from seqkit.model.options import CellName, ModelOptions
from seqkit.options import Commas, Keywords, Options, TrainingOptions, option

# The options that a comparison also takes as lists.
SEARCHABLE = [
    name
    for name in (*ModelOptions.model_fields, *TrainingOptions.model_fields)
    if name not in ("cell", "seed", "device", "tensorboard")
]


class Settings(ModelOptions, TrainingOptions):
    """All that defines one run."""

    kind: ClassVar[str]  # its key in the table of kinds
    paths: ClassVar[tuple[str, ...]] = ("tensorboard",)  # options that name local files, which a report leaves out

    plain_rnn: bool = option(True, "Also compare the bare cell with a SimpleRNN on this data. Default: on.")

    def with_defaults(self, defaults: Keywords) -> Self:
        """Fill in the options that the user did not give, as far as the cell has them."""
        usable = {name: value for name, value in defaults.items() if name not in self.absent_options()}
        return self.parse(**(usable | self.given()))


class Sweep(Options):
    """What a comparison varies, besides any of SEARCHABLE."""

    # For each list here, the setting that takes its values in turn.
    varies: ClassVar[dict[str, str]] = {"cells": "cell"}

    cells: Annotated[tuple[CellName, ...], Commas] = option(
        ("rnn", "lstm", "gru"), "Cells to compare. Default: rnn,lstm,gru.", min_length=1
    )
    seeds: int = option(3, "Seeds for each model, counting up from --seed. Default: 3.", ge=1, le=1000)
    match_parameters: bool = option(False, "Size each cell to the parameter count of an LSTM of --units.")
