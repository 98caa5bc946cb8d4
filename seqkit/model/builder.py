"""One builder for every recurrent model."""

import random

import numpy as np

from seqkit.backend import keras
from seqkit.errors import InputError
from seqkit.gradients.chrono import draw_log_memories
from seqkit.layers.swap import directions, keeping_masks
from seqkit.model.cells import CELLS, draw_seed
from seqkit.model.decoder import decode
from seqkit.model.inputs import Blueprint, Features, Input, Mask, Output, Tokens
from seqkit.model.options import ModelOptions
from seqkit.options import documents

type Tensor = keras.KerasTensor


@documents(ModelOptions)
def build_model(
    features: int = 0,
    outputs: int = 1,
    *,
    vocabulary: int = 0,
    masked: bool = False,
    softmax: bool = False,
    every_step: bool = False,
    shortcut: int = 0,
    lag: int = 100,
    seed: int = 0,
    **options: object,
) -> keras.Model:
    """Build an uncompiled Keras model. It takes one array, or a dict of them if it has several inputs.

    Args:
        features: Width of the input "features", of shape (batch, steps, features), or 0 for none.
        outputs: Width of the output.
        vocabulary: Size of the vocabulary of the input "tokens", of shape (batch, steps), or 0 for none.
            The token 0 is padding.
        masked: Whether there is a boolean input "mask", of shape (batch, steps).
        softmax: Whether the output is probabilities.
        every_step: Whether there is an output for each step.
        shortcut: How many of the first features also go straight to the output layer, summed over the unmasked steps.
        lag: The longest memory that chrono initialisation prepares.
        seed: Seed of the starting weights.
        {options}

    >>> build_model(features=3, outputs=2, cell="gru", units=8).output_shape
    (None, 2)
    """
    inputs: list[Input] = []
    if vocabulary > 0:
        inputs.append(Tokens(vocabulary))
    if features > 0:
        inputs.append(Features(features, shortcut))
    if not inputs:
        raise InputError("build_model needs `features` or `vocabulary` to be at least 1.")
    if not 0 <= shortcut <= max(features, 0):
        raise InputError(f"`shortcut` must be between 0 and features={features}; got {shortcut}.")
    if shortcut and every_step:
        raise InputError(f"shortcut={shortcut} sums over all steps, so it cannot be combined with every_step=True.")
    if masked:
        inputs.append(Mask())
    return build(Blueprint(inputs, Output(outputs, softmax, every_step), lag), ModelOptions.parse(**options), seed)


def build(blueprint: Blueprint, options: ModelOptions, seed: int) -> keras.Model:
    blueprint.check(options)
    users_state = random.getstate()
    random.seed(seed)  # from which Keras seeds any initialiser that has no seed, as in a user's own cell
    try:
        return _build(blueprint, options, np.random.default_rng(seed))
    finally:
        random.setstate(users_state)


def _build(blueprint: Blueprint, options: ModelOptions, rng: np.random.Generator) -> keras.Model:
    wirings = [given.wire(options, rng) for given in blueprint.inputs]
    to_steps = [wiring.to_steps for wiring in wirings if wiring.to_steps is not None]
    to_pool = [wiring.to_pool for wiring in wirings if wiring.to_pool is not None]
    mask = next((wiring.mask for wiring in reversed(wirings) if wiring.mask is not None), None)
    to_output = []
    for wiring in wirings:
        if wiring.to_output is not None:
            to_output.append(wiring.to_output)
        if wiring.to_sum is not None:
            to_output.append(_sum_unmasked_steps(wiring.to_sum, mask))

    x = keras.layers.Concatenate(name="joined")(to_steps) if len(to_steps) > 1 else to_steps[0]
    for depth in range(1, options.layers + 1):
        return_sequences = depth < options.layers or options.head == "pool" or blueprint.output.every_step
        layer = _recurrent_layer(options, options.layer_name(depth), return_sequences, rng)
        x = keeping_masks(layer)(x, mask=mask)  # explicit, as stock layers do not hand a mask on
        _initialise(layer, options, blueprint.longest_memory, rng)

    if options.head == "pool":
        x = _pool(x, mask)
        if to_pool:
            x = _with_pooled_inputs(x, to_pool, mask)
        if blueprint.standardises(options):  # as pooled values differ little from one sequence to the next
            x = keras.layers.BatchNormalization(momentum=0.9, center=False, scale=False, name="standardised_pool")(x)
    if options.dropout:
        x = keras.layers.Dropout(options.dropout, seed=draw_seed(rng), name="dropout")(x)
    if to_output:
        x = keras.ops.concatenate([x, *to_output], axis=-1)
    by_name = {wiring.input.name: wiring.input for wiring in wirings}
    if future := blueprint.future:
        by_name[future.name] = keras.Input((None, future.width), name=future.name)
        answers = decode(x, by_name[future.name], future, blueprint.output.width, rng)
        return keras.Model(by_name, answers, name=options.cell)
    output = keras.layers.Dense(
        blueprint.output.width,
        activation="softmax" if blueprint.output.softmax else None,
        kernel_initializer=keras.initializers.GlorotUniform(draw_seed(rng)),
        name="output",
    )
    return keras.Model(by_name if len(wirings) > 1 else wirings[0].input, output(x), name=options.cell)


def _recurrent_layer(options: ModelOptions, name: str, return_sequences: bool, rng: np.random.Generator) -> keras.Layer:
    cell = CELLS[options.cell]
    arguments = {"return_sequences": return_sequences, "zero_output_for_mask": return_sequences}
    forward = cell.build(options, rng, name=name, go_backwards=False, **arguments)
    if not options.bidirectional:
        return forward
    backward = cell.build(options, rng, name=f"backward_{name}", go_backwards=True, **arguments)
    return keras.layers.Bidirectional(forward, backward_layer=backward, name=name)


def _initialise(layer: keras.Layer, options: ModelOptions, longest_memory: int, rng: np.random.Generator) -> None:
    """With chrono initialisation, each unit starts with a memory of between 1 step and the longest."""
    chrono = CELLS[options.cell].chrono
    if chrono and options.init == "chrono":
        for direction in directions(layer):
            chrono(direction, draw_log_memories(options.units, longest_memory, rng))


def _sum_unmasked_steps(x: Tensor, mask: Tensor | None) -> Tensor:
    """Sum (batch, steps, width) over steps. Masked steps may hold any value, including NaN."""
    return keras.ops.sum(x if mask is None else keras.ops.where(mask[..., None], x, 0.0), axis=1)


def _with_pooled_inputs(pooled: Tensor, inputs: list[Tensor], mask: Tensor | None) -> Tensor:
    if mask is not None:
        inputs = [steps * keras.ops.cast(mask, "float32")[..., None] for steps in inputs]
    return keras.ops.concatenate([pooled, *(_pool(steps, mask) for steps in inputs)], axis=-1)


def _pool(x: Tensor, mask: Tensor | None) -> Tensor:
    """The maximum and the mean over the real steps of x, which is zero where it is padded."""
    maximum = keras.ops.relu(keras.ops.max(x, axis=1))  # floored at zero, so that padding cannot change it
    real = keras.ops.ones_like(x[:, :, 0]) if mask is None else keras.ops.cast(mask, "float32")
    steps = keras.ops.maximum(keras.ops.sum(real, axis=1, keepdims=True), 1.0)
    mean = keras.ops.sum(x, axis=1) / steps
    return keras.ops.concatenate([maximum, mean], axis=-1)
