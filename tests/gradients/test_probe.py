import numpy as np
import pytest

import seqkit
from seqkit.backend import keras, tf

L = keras.layers
pytestmark = pytest.mark.filterwarnings("ignore:.*destroy the mask")


def norms(profile, state="h", layer=None):
    rows = profile[(profile.state == state) & (profile.layer == (layer or profile.layer.iloc[0]))]
    assert rows.lag.tolist() == list(range(len(rows)))
    return rows.norm.to_numpy()


def compiled(*layers, features=3, loss="mse"):
    keras.utils.set_random_seed(0)
    model = keras.Sequential([keras.Input((None, features)), *layers])
    model.compile("sgd", loss)
    return model


def examples(count=4, steps=6, features=3):
    rng = np.random.default_rng(0)
    return rng.normal(size=(count, steps, features)), rng.normal(size=(count, 1))


@pytest.mark.parametrize("home", [L, seqkit.layers], ids=["stock", "fused"])
def test_a_halving_rnn_gives_powers_of_a_half_until_float32_ends(home):
    model = compiled(home.SimpleRNN(4, "linear", recurrent_initializer=keras.initializers.Identity(0.5)))
    found = norms(seqkit.gradient_profile(model, examples(steps=160)[0], source="last_step"))
    np.testing.assert_allclose(found[:120], 0.5 ** np.arange(120), rtol=1e-5)
    assert found[-1] == 0


@pytest.mark.parametrize("home", [L, seqkit.layers], ids=["stock", "fused"])
def test_an_lstm_with_a_closed_carousel_keeps_the_gradient_of_c(home):
    model = compiled(lstm := home.LSTM(4))
    lstm.set_weights([np.zeros((3, 16)), np.zeros((4, 16)), np.repeat([-40.0, 40, 0, 0], 4)])
    found = norms(seqkit.gradient_profile(model, examples(steps=50)[0], source="last_step"), "c")
    assert found[0] == 0
    np.testing.assert_allclose(found[1:], 0.5, rtol=1e-6)  # the output gate's value


@pytest.mark.parametrize("name", ["SimpleRNN", "LSTM", "GRU"])
def test_each_cell_agrees_with_finite_differences(name):
    model = compiled(layer := getattr(L, name)(2), head := L.Dense(1))
    x, y = examples(count=2, steps=4)
    profile = seqkit.gradient_profile(model, x, y)
    cell = type(layer.cell)(2, dtype="float64")
    cell.build((None, 3))
    cell.set_weights(layer.get_weights())

    def losses(step, which, nudge):
        states = cell.get_initial_state(len(x))
        for t in range(4):
            _, states = cell(x[:, t], states)
            states = [state + nudge * (t == step and i == which) for i, state in enumerate(states)]
        kernel, bias = head.get_weights()
        return ((states[0].numpy() @ kernel + bias - y) ** 2)[:, 0]

    for which, state in enumerate(profile.state.unique()):
        slopes = [[(losses(t, which, e) - losses(t, which, -e)) / 2e-6 for e in 1e-6 * np.eye(2)] for t in range(4)]
        expected = np.linalg.norm(slopes, axis=1).mean(axis=1)[::-1]
        np.testing.assert_allclose(norms(profile, state), expected, rtol=1e-4, atol=1e-9)


@pytest.mark.parametrize("source", ["loss", "last_step"])
def test_masked_padding_changes_nothing_in_either_direction(source):
    model = compiled(L.Masking(), L.Bidirectional(L.LSTM(3)), L.Dense(1))
    x, y = examples()
    plain = seqkit.gradient_profile(model, x, y, source)
    padded = seqkit.gradient_profile(model, np.pad(x, ((0, 0), (2, 3), (0, 0))), y, source)
    assert plain.layer.nunique() == 2
    assert plain.drop(columns="norm").equals(padded.drop(columns="norm"))
    np.testing.assert_allclose(padded.norm, plain.norm, rtol=1e-5)


@pytest.mark.parametrize("reduction", ["sum", "sum_over_batch_size"])
def test_the_profile_is_the_mean_of_each_examples_own(reduction):
    loss = keras.losses.MeanSquaredError(reduction)
    model = compiled(L.Masking(), L.GRU(3, return_sequences=True), L.Dense(1), loss=loss)
    x, y = examples(count=2)[0], np.ones((2, 6, 1))
    x[1, 4:] = 0
    both, long, short = (norms(seqkit.gradient_profile(model, x[i], y[i])) for i in ([0, 1], [0], [1]))
    np.testing.assert_allclose(both, [*(long[:4] + short) / 2, *long[4:]], rtol=1e-5)


@pytest.mark.parametrize("activation", ["sigmoid", "softmax"])
def test_a_confidently_wrong_output_keeps_its_gradient(activation):
    loss = keras.losses.BinaryCrossentropy if activation == "sigmoid" else keras.losses.CategoricalCrossentropy
    found = []
    for last in (activation, None):
        keras.utils.set_random_seed(0)
        model = compiled(L.SimpleRNN(3), head := L.Dense(2, last), loss=loss(from_logits=bool(found)))
        head.bias.assign([30, -30])
        found.append(norms(seqkit.gradient_profile(model, examples()[0], np.array([[0.0, 1]] * 4))))
    assert found[0][0] > 0.1
    np.testing.assert_allclose(*found, rtol=1e-5)


def test_strings_and_stacked_cells():
    words = L.TextVectorization(vocabulary=["a", "b"])
    layers = [keras.Input((), dtype="string"), words, L.Embedding(4, 2), L.RNN([L.GRUCell(2), L.GRUCell(3)])]
    profile = seqkit.gradient_profile(keras.Sequential(layers), np.array(["a b a"], object), source="last_step")
    assert (profile.state.unique().tolist(), profile.lag.max()) == (["state_0", "state_1"], 2)


class Leaky(L.Layer):
    """A cell whose output is not its state."""

    state_size = output_size = 3

    def call(self, x, states):
        state = 0.9 * states[0] + x
        return 2 * state, [state]


def test_a_custom_cell():
    profile = seqkit.gradient_profile(compiled(L.RNN(Leaky())), examples()[0], source="last_step")
    np.testing.assert_allclose(norms(profile), [0, *(2 * 0.9 ** np.arange(1, 6))], rtol=1e-5)
    assert norms(profile, "output")[0] == pytest.approx(1)


def test_nested_models_and_shared_layers_are_found():
    shared, inputs = keras.Sequential([L.GRU(2, name="inner")]), [keras.Input((6, 3)) for _ in range(2)]
    model = keras.Model(inputs, L.Add()([shared(x) for x in inputs]))
    profile = seqkit.gradient_profile(model, [examples()[0]] * 2, source="last_step")
    assert profile.layer.unique().tolist() == ["inner", "inner#2"]


def test_a_layer_that_reads_padding_is_named():
    model = keras.Sequential([keras.Input((None,), dtype="int32"), L.Embedding(9, 2), L.GRU(2, name="careless")])
    with pytest.warns(UserWarning, match="'careless' gets no mask"):
        seqkit.gradient_profile(model, np.array([[1, 2, 3, 4], [5, 6, 0, 0]]), source="last_step")


@pytest.mark.parametrize(
    ("layers", "shape", "message"),
    [
        (lambda: [L.Dense(1)], (2, 6, 3), "no keras.layers.RNN"),
        (lambda: [L.GRU(2, stateful=True)], (2, 6, 3), "stateful"),
        (lambda: [L.TimeDistributed(L.GRU(2))], (2, 4, 6, 3), "TimeDistributed"),
        (lambda: [L.ConvLSTM1D(2, 1)], (2, 4, 6, 3), "batch, steps, features"),
    ],
)
def test_a_model_that_cannot_be_probed_gets_a_clear_error(layers, shape, message):
    model = keras.Sequential([keras.Input(batch_shape=shape), *layers()])
    with pytest.raises(seqkit.InputError, match=message):
        seqkit.gradient_profile(model, np.ones(shape), source="last_step")


def test_probe_examples_must_be_arrays_with_targets():
    model = compiled(L.GRU(2))
    with pytest.raises(seqkit.InputError, match="needs targets"):
        seqkit.gradient_profile(model, examples()[0])
    with pytest.raises(seqkit.InputError, match="as arrays"):
        seqkit.gradient_profile(model, tf.data.Dataset.range(3), source="last_step")
