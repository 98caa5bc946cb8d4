"""What the data fixes about a model: its named inputs and its output.

A new sort of input is one more subclass of `Input`. The builder and the sizes need no change for it.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from seqkit.errors import InputError
from seqkit.model.cells import draw_seed
from seqkit.model.options import ModelOptions

if TYPE_CHECKING:
    import numpy as np
    from keras import KerasTensor

type Arrays = dict[str, np.ndarray]
type Batch = np.ndarray | Arrays  # a model's one input, or its several by name


@dataclass(frozen=True)
class Wiring:
    """A Keras input, and what it gives to the rest of the model."""

    input: KerasTensor
    to_steps: KerasTensor | None = None  # (batch, steps, step width): for the first recurrent layer
    to_pool: KerasTensor | None = None  # (batch, steps, pool width): pooled too, where the recurrent layer is
    to_output: KerasTensor | None = None  # (batch, output width): straight to the output layer
    mask: KerasTensor | None = None  # (batch, steps): false for padding
    to_sum: KerasTensor | None = None  # (batch, steps, output width): its sum over unmasked steps joins `to_output`


@dataclass(frozen=True)
class Size:
    step_width: int = 0
    pool_width: int = 0
    output_width: int = 0
    parameters: int = 0


class Input(ABC):
    name: str  # of the Keras input, and of its array in a batch
    uses_embedding: ClassVar[bool] = False  # whether the option `embedding` has an effect on it

    @abstractmethod
    def wire(self, options: ModelOptions, rng: np.random.Generator) -> Wiring: ...

    @abstractmethod
    def size(self, options: ModelOptions) -> Size:
        """What `wire` would make, worked out without Keras."""


@dataclass(frozen=True)
class Tokens(Input):
    """Numbers below `vocabulary`, of shape (batch, steps), each with a learned vector. 0 is padding."""

    vocabulary: int
    name: str = "tokens"
    layer_name: str = "embedding"
    uses_embedding = True

    def wire(self, options: ModelOptions, rng: np.random.Generator) -> Wiring:
        from seqkit.backend import keras

        tokens = keras.Input((None,), dtype="int32", name=self.name)
        initializer = keras.initializers.RandomUniform(-0.05, 0.05, seed=draw_seed(rng))
        embedding = keras.layers.Embedding(self.vocabulary, options.embedding, initializer, name=self.layer_name)
        return Wiring(tokens, to_steps=embedding(tokens), mask=keras.ops.not_equal(tokens, 0))

    def size(self, options: ModelOptions) -> Size:
        return Size(step_width=options.embedding, parameters=self.vocabulary * options.embedding)


@dataclass(frozen=True)
class Features(Input):
    """Floats of shape (batch, steps, width). The sums of the first `shortcut` also go straight to the output."""

    width: int
    shortcut: int = 0
    name: str = "features"

    def wire(self, options: ModelOptions, rng: np.random.Generator) -> Wiring:
        from seqkit.backend import keras

        features = keras.Input((None, self.width), name=self.name)
        return Wiring(features, to_steps=features, to_sum=features[:, :, : self.shortcut] if self.shortcut else None)

    def size(self, options: ModelOptions) -> Size:
        return Size(step_width=self.width, output_width=self.shortcut)


@dataclass(frozen=True)
class Convolved(Input):
    """Floats of shape (batch, steps, width), with zeros for padding, which a convolution reads first."""

    width: int
    pooled: bool  # whether its output is also pooled, beside the recurrent layer's
    standardised: bool  # whether that output is, and what is pooled
    filters: int = 64
    span: int = 3  # steps
    name: str = "features"

    def wire(self, options: ModelOptions, rng: np.random.Generator) -> Wiring:
        from seqkit.backend import keras

        features = keras.Input((None, self.width), name=self.name)
        initializer = keras.initializers.GlorotUniform(draw_seed(rng))
        convolution = keras.layers.Conv1D(
            self.filters, self.span, padding="same", kernel_initializer=initializer, name="convolution"
        )
        x = convolution(features)
        if self.standardised:
            x = keras.layers.BatchNormalization(momentum=0.9, scale=False, name="standardised_convolution")(x)
        x = keras.ops.relu(x)
        return Wiring(features, to_steps=x, to_pool=x if self.pooled else None)

    def size(self, options: ModelOptions) -> Size:
        parameters = (self.span * self.width + 1) * self.filters
        if self.standardised:
            parameters += 3 * self.filters
        return Size(self.filters, pool_width=self.filters if self.pooled else 0, parameters=parameters)


@dataclass(frozen=True)
class Evidence(Input):
    """Floats of shape (batch, width), such as another model's scores, which go straight to the output layer."""

    width: int
    name: str = "evidence"

    def wire(self, options: ModelOptions, rng: np.random.Generator) -> Wiring:
        from seqkit.backend import keras

        evidence = keras.Input((self.width,), name=self.name)
        return Wiring(evidence, to_output=evidence)

    def size(self, options: ModelOptions) -> Size:
        return Size(output_width=self.width)


@dataclass(frozen=True)
class Mask(Input):
    """Booleans of shape (batch, steps), which are false for padding."""

    name: str = "mask"

    def wire(self, options: ModelOptions, rng: np.random.Generator) -> Wiring:
        from seqkit.backend import keras

        mask = keras.Input((None,), dtype="bool", name=self.name)
        return Wiring(mask, mask=mask)

    def size(self, options: ModelOptions) -> Size:
        return Size()


@dataclass(frozen=True)
class Output:
    width: int
    softmax: bool = False
    every_step: bool = False  # an answer at each step, and not one for the sequence


@dataclass(frozen=True)
class Future:
    """Floats of shape (batch, steps ahead, width), for a decoder that gives an `Output` at each of those steps."""

    width: int
    alternatives: int  # of those, from the first on, that also reach the output by a linear path
    units: int = 64
    name: str = "future"

    def parameters(self, state_width: int, output_width: int) -> int:
        into_decoder = (state_width + 1 + self.width + 1 + self.units + 1) * self.units
        return into_decoder + (self.units + 1) * (self.alternatives + output_width)


@dataclass(frozen=True)
class Blueprint:
    inputs: list[Input]  # of several masks, the last one counts
    output: Output
    longest_memory: int  # steps, which chrono initialisation prepares for
    future: Future | None = None

    def standardises(self, options: ModelOptions) -> bool:
        """Whether training standardises what is pooled by the other sequences of its batch."""
        pooled = [given for given in self.inputs if isinstance(given, Convolved) and given.pooled]
        return options.head == "pool" and any(given.standardised for given in pooled)

    def check(self, options: ModelOptions) -> None:
        """Refuse an option that would have no effect on this model."""
        options.check_cell()
        if options.is_changed("embedding") and not any(given.uses_embedding for given in self.inputs):
            raise InputError("--embedding does not apply here, as the inputs are not tokens.")
        if options.head == "pool" and self.output.every_step:
            raise InputError("--head pool does not apply here, as the model answers at every step.")
