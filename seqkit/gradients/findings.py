"""From what a training showed to what is wrong with it, and the change that mends it. Needs no TensorFlow."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from seqkit.results import Cause, Finding

WELL, POORLY, NOTHING = 0.85, 0.5, 0.1  # shares of a constant answer's loss that a model got rid of
LEAST_DRIVE, MOST_DRIVE, LARGE_TARGETS, LARGEST_TARGETS = 0.005, 3, 3, 20  # root mean squares
MOST_GROWTH = 50  # of the gradient through time, before training
HIGH_RATE, USUAL_RATE, LOW_RATE = 0.04, 0.003, 2e-4  # for an optimizer that scales its own steps, as Adam does
FAR_TOO_HIGH = 4  # times a high rate, from which it is a fault however much the model learned
HIGH_PLAIN_RATE = 1  # for one that does not, such as SGD
LEAST_MOVED = 0.1  # of the recurrent weights' starting size
FEWEST_STEPS, FEWEST_UPDATES = 20, 50  # to speak of a vanishing gradient

GATED_CELL: dict[str, object] = {"cell": "gru", "init": "chrono"}  # a run's options for the remedy "no gates"
IN_CODE = {
    "inputs": "Standardise the inputs: x = (x - x.mean(axis=(0, 1))) / (x.std(axis=(0, 1)) + 1e-12)",
    "targets": "Standardise the targets: y = (y - y.mean(axis=0)) / y.std(axis=0)",
    "growth": 'Give the layer activation="tanh" and recurrent_initializer="orthogonal", and keep clipnorm=1.0',
    "rate": "model.compile(keras.optimizers.Adam(0.003), model.loss), on a new model",
    "padding": "Mask it, with Embedding(mask_zero=True) or with keras.layers.Masking() set to the padding's value",
    "lost mask": "Pad before the data. Or, in a Functional model, hand each layer the mask: layer(x, mask=mask)",
    "shut gates": "seqkit.open_gates(model, lag={steps})",
    "no gates": "Use a GRU or an LSTM, and call seqkit.open_gates(model, lag={steps})",
}


@dataclass(frozen=True)
class Symptoms:
    """What `GradientFlow` saw. Losses are on the probe examples, and NaN without their targets."""

    first_loss: float  # before training
    highest_loss: float  # of any epoch
    learned: float  # the share of a constant answer's loss that the model gets rid of
    from_beyond: float  # the share of that which it owes to steps out of reach; NaN unless it learned in part
    has_distant_dependence: bool  # whether the probe's targets depend on steps out of reach, by a permutation test
    drive: float  # the size of what the inputs add to the first layer's gates, before training
    target_size: float
    padding: float  # the steps of it that an example ends on, on average, if a layer reads those
    has_a_mask: bool  # in some layer
    growth: float  # of a unit error on its way back, before training
    steps: int
    reached: int  # of those, by the loss's gradient before training
    has_gates: bool
    learning_rate: float  # the highest
    scales_its_steps: bool
    updates: int
    moved: float  # how far the recurrent weights went, as a share of their starting size


def diagnose(seen: Symptoms, fixes: Mapping[str, str] = IN_CODE, has_failed: bool | None = None) -> list[Finding]:
    """The likeliest cause first. One for which `fixes` has no remedy is left out.

    A gradient that vanishes is a fault only if the model `has_failed` to find something that is there. Where that
    is not known, it has failed if it learned next to nothing, or in part from steps out of its reach. One that
    learned in part from its latest steps is what a sound model looks like on noisy data. A model also learns
    nothing from pure noise, so the probe's targets must then be shown to depend on steps out of reach.
    """
    if np.isnan(seen.learned) or (seen.learned >= WELL and not has_failed):
        return []
    misses_dependency = bool(has_failed)
    if has_failed is None:
        has_failed = seen.learned < NOTHING or seen.from_beyond > 0.5
        misses_dependency = has_failed and seen.has_distant_dependence
    findings: dict[Cause, Finding] = {}
    for cause, evidence, remedy in _causes(seen, has_failed, misses_dependency):
        if remedy in fixes and cause not in findings:
            fix = fixes[remedy].format(steps=seen.steps)
            findings[cause] = Finding(cause=cause, evidence=evidence, fix=fix)
    return list(findings.values())


def _causes(seen: Symptoms, has_failed: bool, misses_dependency: bool) -> Iterator[tuple[Cause, str, str]]:
    """Each with its evidence and the key of its remedy."""
    rate = seen.learning_rate
    if seen.drive > MOST_DRIVE:
        evidence = f"The inputs move the first layer's gates by {seen.drive:.3g} on average; past 3, those are flat."
        yield "saturated", evidence, "inputs"
    if seen.drive < LEAST_DRIVE and seen.learned < POORLY:
        yield "vanishing", f"The inputs move the first layer's gates by only {seen.drive:.2g} on average.", "inputs"
    if seen.target_size > (LARGE_TARGETS if seen.learned < -1 else LARGEST_TARGETS):
        evidence = f"The targets are about {seen.target_size:.3g} in size, and a unit's output ends at 1."
        yield "saturated", evidence, "targets"
    if seen.growth > MOST_GROWTH:
        evidence = f"Before training, the gradient grew {seen.growth:.2g} times on its way back through time."
        yield "exploding", evidence, "growth"

    has_risen = rate > USUAL_RATE and seen.highest_loss > 3 * seen.first_loss
    high_rate = HIGH_RATE if seen.scales_its_steps else HIGH_PLAIN_RATE
    if not has_failed and seen.learned >= POORLY:
        high_rate *= FAR_TOO_HIGH
    if rate >= high_rate or has_risen:
        rise = f", and the loss rose from {seen.first_loss:.3g} to {seen.highest_loss:.3g}" if has_risen else ""
        distance = f"by {seen.moved:.3g} times their own size" if np.isfinite(seen.moved) else "to infinity"
        evidence = f"A learning rate of {rate:.3g} moved the weights {distance}{rise}."
        yield "learning_rate", evidence, "rate"
    if seen.padding >= 1:
        evidence = f"A layer without a mask reads {seen.padding:.0f} steps of padding after an average example."
        yield "padding", evidence, "lost mask" if seen.has_a_mask else "padding"
    if seen.updates < FEWEST_UPDATES:
        return
    if seen.moved < LEAST_MOVED and (rate < LOW_RATE or not seen.scales_its_steps):
        evidence = f"At a learning rate of {rate:.3g}, {seen.updates:,} updates moved the weights by {seen.moved:.1%}."
        yield "learning_rate", evidence, "rate"

    if misses_dependency and seen.steps >= FEWEST_STEPS and seen.reached < seen.steps:
        evidence = (
            f"Before training, the gradient reached {seen.reached:,} of {seen.steps:,} steps. "
            "If the answer depends on older ones, the model can hardly learn that."
        )
        yield "vanishing", evidence, "shut gates" if seen.has_gates else "no gates"
