import numpy as np
import pytest

import seqkit
from seqkit.backend import keras

X = np.random.default_rng(0).normal(size=(960, 60, 1))
PADDED = X * (np.arange(60) < np.arange(960)[:, None] % 10 + 5)[..., None]
RECENT, FIRST = X[:, -1], X[:, 0]


@pytest.mark.parametrize(
    ("cause", "x", "y", "rate", "options"),
    [
        (None, X, RECENT, 0.02, {}),
        (None, X, RECENT + 1.2 * X[::-1, 30], 0.02, {}),  # which is mostly noise
        (None, X, np.random.default_rng(1).normal(size=(960, 1)), 0.003, {}),  # which is independent of the inputs
        ("vanishing", X, FIRST, 0.003, {}),
        ("saturated", 1000 + 300 * X, RECENT, 0.003, {}),
        ("learning_rate", X, RECENT, 3.0, {}),
        ("padding", PADDED, FIRST, 0.003, {}),
        ("exploding", X, RECENT, 0.003, {"recurrent_initializer": keras.initializers.Orthogonal(12, seed=0)}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_first_finding_names_the_planted_cause_and_is_printed(cause, x, y, rate, options, capsys):
    keras.utils.set_random_seed(0)
    model = keras.Sequential([keras.Input((60, 1)), seqkit.layers.GRU(16, **options), keras.layers.Dense(1)])
    model.compile(keras.optimizers.Adam(rate), "mse")
    flow = seqkit.GradientFlow(x[:32], y[:32])
    with pytest.warns(UserWarning, match="padded") if cause == "padding" else np.errstate():
        model.fit(x[32:], y[32:], batch_size=16, callbacks=[flow], verbose=0)
    assert next((finding["cause"] for finding in flow.findings), None) == cause
    assert capsys.readouterr().out.count("Fix: ") == len(flow.findings)


@pytest.mark.parametrize(
    ("loss", "has_targets"), [(lambda y, predicted: (y - predicted) ** 2 - 5, True), ("mse", False)]
)
def test_nothing_is_claimed_where_learning_cannot_be_judged_even_with_no_epoch_left(loss, has_targets):
    model = keras.Sequential([keras.Input((60, 1)), seqkit.layers.GRU(4), keras.layers.Dense(1)])
    model.compile(keras.optimizers.Adam(0.05), loss)
    flow = seqkit.GradientFlow(X[:32], RECENT[:32] if has_targets else None)
    model.fit(X, RECENT, callbacks=[flow], verbose=0)
    model.fit(X, RECENT, callbacks=[flow], verbose=0, initial_epoch=1)
    assert flow.findings == []
