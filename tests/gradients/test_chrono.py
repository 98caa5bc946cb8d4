import numpy as np
import pytest

import seqkit
from seqkit.backend import keras

L = keras.layers


@pytest.mark.slow
@pytest.mark.parametrize(
    "make",
    [
        lambda: L.Bidirectional(L.LSTM(8)),
        lambda: L.GRU(8),
        lambda: L.GRU(8, reset_after=False),
        lambda: L.RNN([L.LSTMCell(8), L.GRUCell(8)]),
        lambda: seqkit.layers.MinGRU(8),
    ],
)
def test_with_open_gates_the_first_step_still_moves_the_last_output(make):
    keras.utils.set_random_seed(0)
    model, x = keras.Sequential([keras.Input((200, 1)), make()]), np.zeros((2, 200, 1))
    x[0, 0] = 1

    def effect():
        with_cue, without = model(x).numpy()[:, :8]
        return np.abs(with_cue - without).max()

    before = effect()
    seqkit.open_gates(model, lag=200)
    assert effect() > max(1e-5, 100 * before)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (lambda: keras.Sequential([keras.Input((3, 1)), L.SimpleRNN(2)]), "no gate to open"),
        (lambda: keras.Sequential([L.LSTM(2)]), "no weights yet"),
    ],
)
def test_a_model_without_gates_or_weights_is_refused(model, message):
    with pytest.raises(seqkit.InputError, match=message):
        seqkit.open_gates(model(), lag=10)
