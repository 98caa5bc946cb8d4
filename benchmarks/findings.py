"""Whether GradientFlow names a planted fault of a stock Keras model, and its fix mends it.

python benchmarks/findings.py scored     # or `development`, the cases on which the thresholds were set
"""

import warnings
from dataclasses import dataclass, replace

import joblib
import numpy as np
import pandas as pd
from common import run_parts, show
from sklearn.datasets import load_digits

import seqkit

COUNT, HELD_OUT = 1792, 256


def recent_sum(steps, rng):
    x = rng.normal(size=(COUNT, steps, 2))
    return x, x[:, -4:, 0].sum(axis=1) / 2, 0


def noisy_sum(steps, rng):
    x, y, _ = recent_sum(steps, rng)
    return x, 0.8 * y + 0.6 * rng.normal(size=COUNT), 0


def very_noisy_sum(steps, rng):
    x, y, _ = recent_sum(steps, rng)
    return x, 0.6 * y + 0.8 * rng.normal(size=COUNT), 0


def flipped_signs(steps, rng):
    x, y, _ = recent_sum(steps, rng)
    return x, ((y > 0) ^ (rng.random(COUNT) < 0.12)).astype(int), 2


def next_of_a_wave(steps, rng):
    waves = np.sin(rng.uniform(0.2, 0.8, (COUNT, 1)) * np.arange(steps + 1) + rng.uniform(0, 7, (COUNT, 1)))
    return waves[:, :-1, None] + rng.normal(0, 0.1, (COUNT, steps, 1)), waves[:, -1], 0


def first_symbol(steps, rng):
    return *seqkit.make_longlag("recall", steps - 1).sample(COUNT, int(rng.integers(1000))), 4


def first_value(steps, rng):
    x = rng.normal(size=(COUNT, steps, 2)) * [0.3, 0]
    x[:, :3, 1] = rng.normal(size=(COUNT, 1))
    return x, x[:, 0, 1], 0


def digit_rows(steps, rng):
    digits, order = load_digits(), rng.permutation(COUNT)
    return digits.images[order] / 8 - 0.6, digits.target[order], 10


@dataclass(frozen=True)
class Case:
    cause: str | None  # None for a healthy model
    task: object
    cell: str
    steps: int = 12
    units: int = 32
    input_scale: float = 1
    target_scale: float = 1
    rate: float = 5e-3
    gain: float = 1  # of the recurrent weights
    activation: str = "tanh"
    padding: int = 0
    is_masked: bool = False
    opens_gates: bool = False


MENDS = {  # by words in a fix, what a user who follows it does
    "Standardise the inputs": {"input_scale": 1},
    "Standardise the targets": {"target_scale": 1},
    "orthogonal": {"gain": 1, "activation": "tanh"},
    "Adam(0.003)": {"rate": 0.003},
    "Masking()": {"is_masked": True},
    "Use a GRU": {"cell": "GRU", "opens_gates": True},
    "open_gates": {"opens_gates": True},
}


def train(case, seed):
    """The findings, and the share of a constant answer's loss that is gone on held-out examples."""
    from seqkit.backend import keras

    warnings.simplefilter("ignore")
    keras.utils.set_random_seed(seed)
    rng = np.random.default_rng(seed)
    x, y, classes = case.task(case.steps, rng)
    x, y = (x + (case.input_scale > 1)) * case.input_scale, y if classes else y * case.target_scale
    if case.padding:
        unused = rng.integers(3, size=COUNT)  # so that the lengths differ
        x = np.stack([np.pad(own[n:], ((0, case.padding + n), (0, 0))) for own, n in zip(x, unused, strict=True)])
    initializer = keras.initializers.Orthogonal(case.gain)
    cell = getattr(keras.layers, case.cell)(case.units, case.activation, recurrent_initializer=initializer)
    output = keras.layers.Dense(classes or 1, "softmax" if classes else None)
    model = keras.Sequential([keras.Input(x.shape[1:]), *[keras.layers.Masking()] * case.is_masked, cell, output])
    if case.opens_gates:
        seqkit.open_gates(model, lag=x.shape[1])
    model.compile(keras.optimizers.Adam(case.rate), "sparse_categorical_crossentropy" if classes else "mse")

    flow = seqkit.GradientFlow(x[:32], y[:32], verbose=False)
    model.fit(x[HELD_OUT:], y[HELD_OUT:], epochs=6, callbacks=[flow], verbose=0)
    loss = model.test_on_batch(x[:HELD_OUT], y[:HELD_OUT])
    return flow.findings, 1 - loss / (np.log(classes) if classes else y.var())


def outcome(case, seed):
    findings, learned = train(case, seed)
    row = {"planted": case.cause or "healthy", "task": case.task.__name__, "cell": case.cell, "learned": learned}
    row["found"] = findings[0]["cause"] if findings else "healthy"
    if findings and case.cause:
        changes = next(changes for words, changes in MENDS.items() if words in findings[0]["fix"])
        row["after"] = train(replace(case, **changes), seed)[1]
    return row


def draw_case(cause, rng):
    def one_of(*choices):
        return choices[rng.integers(len(choices))]

    task = one_of(recent_sum, next_of_a_wave, digit_rows)
    usual = Case(cause, task, one_of("SimpleRNN", "LSTM", "GRU"), int(rng.integers(10, 40)), one_of(16, 32, 48))
    if cause == "saturated":
        scaled = one_of("input_scale", "input_scale", "input_scale" if task is digit_rows else "target_scale")
        return replace(usual, **{scaled: 10 ** rng.uniform(1.7, 4)})
    if cause == "learning_rate":
        return replace(usual, rate=10 ** one_of(rng.uniform(-0.7, 0.7), rng.uniform(-6.5, -4.3)))
    if cause == "exploding":
        large = {"gain": rng.uniform(2.5, 5), "activation": one_of("tanh", "relu"), "steps": int(rng.integers(30, 60))}
        return replace(usual, task=one_of(recent_sum, next_of_a_wave), cell="SimpleRNN", **large)
    if cause == "padding":
        return replace(usual, steps=10, padding=int(rng.integers(60, 100)))
    if cause == "vanishing":
        return replace(usual, task=one_of(first_symbol, first_value), steps=int(rng.integers(70, 120)))
    if rng.random() < 0.2:
        return replace(usual, task=first_value, cell=one_of("LSTM", "GRU"), steps=60, opens_gates=True)
    return replace(
        usual, task=one_of(task, task, noisy_sum, very_noisy_sum, flipped_signs), rate=10 ** rng.uniform(-3, -1.8)
    )


def report(seed, each):
    rng = np.random.default_rng(seed)
    causes = ["vanishing", "exploding", "saturated", "learning_rate", "padding", None, None] * each
    jobs = (joblib.delayed(outcome)(draw_case(cause, rng), seed + number) for number, cause in enumerate(causes))
    rows = pd.DataFrame(joblib.Parallel(-1)(jobs)).sort_values("planted")
    show(rows, digits=2)
    healthy, faulty = rows[rows.planted == "healthy"], rows[rows.planted != "healthy"]
    # Mended: at least half of what was left of the loss is gone, and half of the constant answer's.
    is_mended = faulty.after > np.maximum((1 + faulty.learned.fillna(0)) / 2, 0.5)
    print(f"Named first: {(faulty.found == faulty.planted).sum()} of {len(faulty)}. Mended: {is_mended.sum()}.")
    print(f"Healthy with a finding: {(healthy.found != 'healthy').sum()} of {len(healthy)}.")


def development():
    """15 faulty models and 6 healthy ones."""
    report(seed=0, each=3)


def scored():
    """50 faulty models and 20 healthy ones, drawn from another seed."""
    report(seed=3000, each=10)


if __name__ == "__main__":
    run_parts(development, scored)
