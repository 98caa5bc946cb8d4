"""The options that shape a model."""

from typing import Annotated, Literal, Self

from seqkit.errors import InputError, flag
from seqkit.model.cells import CELL_OPTIONS, CELLS
from seqkit.options import Options, one_of, option

CellName = Annotated[str, one_of(CELLS)]
Init = Literal["keras", "chrono"]
Activation = Literal["tanh", "sigmoid", "relu", "linear"]


class ModelOptions(Options):
    cell: CellName = option("lstm", f"Recurrent cell: {', '.join(CELLS)}. Default: lstm.")
    units: int = option(32, "Units in each layer and direction.", ge=1, le=16_384)
    layers: int = option(1, "Stacked recurrent layers.", ge=1, le=32)
    bidirectional: bool = option(False, "Also read each sequence backwards.")
    dropout: float = option(0.0, "Share of each layer's inputs dropped in training.", ge=0, lt=1)
    embedding: int = option(32, "Size of a token's vector, where inputs are tokens.", ge=1, le=4096)
    head: Literal["last", "pool"] = option("last", "Read the last state (last) or all steps (pool).")
    init: Init = option("keras", "Gate biases: keras, or chrono to start with a long memory.")
    activation: Activation = option("tanh", "SimpleRNN's activation: tanh, sigmoid, relu or linear.")
    recurrent_gain: float = option(1.0, "Scale of the initial orthogonal recurrent weights.", ge=0, le=100)

    def is_changed(self, name: str) -> bool:
        """Whether a model option differs from its neutral value."""
        return getattr(self, name) != ModelOptions.model_fields[name].default

    def absent_options(self) -> list[str]:
        """The options that this cell does not have."""
        return [name for name in CELL_OPTIONS if name not in CELLS[self.cell].options]

    def reset_absent_options(self) -> Self:
        """Return a copy in which each option that this cell does not have is at its default."""
        return self.replace(**{name: ModelOptions.model_fields[name].default for name in self.absent_options()})

    def check_cell(self) -> None:
        for name in self.absent_options():
            if self.is_changed(name):
                raise InputError(f"{flag(name)} {getattr(self, name)} does not apply to the cell {self.cell}.")

    def layer_name(self, depth: int) -> str:
        """The name of a recurrent layer, counting from 1."""
        return f"{self.cell}_{depth}"
