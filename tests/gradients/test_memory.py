import numpy as np
import pytest

import seqkit
from seqkit.backend import keras
from seqkit.gradients.examples import unpadded_steps
from seqkit.gradients.memory import Memory, swapped_steps

RNG = np.random.default_rng(0)


def fixed(function, shape, **options):
    model = keras.Sequential([keras.Input(shape, **options), keras.layers.Lambda(function)])
    model.compile(loss="mse")
    return model


def test_the_gain_of_a_sum_is_the_share_of_its_variance_that_is_kept():
    x = RNG.normal(size=(4000, 100, 1))
    model = fixed(lambda x: x[:, -3] + 2 * x[:, -60], (100, 1))
    profile = seqkit.memory_profile(model, x, x[:, -3] + 2 * x[:, -60])
    expected = np.select([profile.lag < 3, profile.lag < 60], [0, 0.2], 1)
    np.testing.assert_allclose(profile.gain, expected, atol=0.03)
    assert profile.loss[0] == pytest.approx(10, rel=0.1)
    assert 60 <= profile.attrs["memory"] <= 66


def test_lags_count_from_each_examples_last_real_step():
    lengths = np.append(0, RNG.integers(10, 40, 199))
    tokens = RNG.integers(1, 9, (200, 40)) * (np.arange(40) < lengths[:, None])

    def fifth_from_the_end(x):
        ends = keras.ops.count_nonzero(x, axis=1)[:, None]
        return keras.ops.cast(keras.ops.take_along_axis(x, ends - 5, axis=1), "float32")

    model = fixed(fifth_from_the_end, (40,), dtype="int32")
    assert seqkit.memory_profile(model, tokens, tokens[range(200), lengths - 5] * 1.0).attrs["memory"] == 5


def test_of_a_model_that_answers_at_every_step_the_last_answer_counts():
    x = RNG.normal(size=(200, 30, 1))
    model = fixed(lambda x: keras.ops.roll(x, 6, axis=1), (30, 1))
    assert seqkit.memory_profile(model, x, np.roll(x, 6, axis=1)).attrs["memory"] == 7


def test_answers_that_have_nothing_to_do_with_the_targets_seldom_show_a_memory():
    def memory(rng):
        x, y, lengths = rng.normal(size=(60, 20)), rng.normal(size=60), np.full(60, 20)
        return Memory.measure(lambda lag: (x.ravel()[swapped_steps(lengths, lag)][5::20] - y) ** 2, 20).steps

    assert np.mean([memory(np.random.default_rng(seed)) > 0 for seed in range(300)]) < 0.05


def test_a_model_without_a_loss_is_refused():
    with pytest.raises(seqkit.InputError, match="compile"):
        seqkit.memory_profile(seqkit.build_model(1), np.ones((9, 3, 1)), np.ones(9))


def test_lags_count_from_before_padding_with_a_negative_number():
    rng = np.random.default_rng(0)
    x, lengths = rng.normal(size=(64, 20, 1)), rng.integers(5, 12, 64)
    x[np.arange(20) >= lengths[:, None]] = -1
    np.testing.assert_array_equal(unpadded_steps(x).sum(axis=1), lengths)
