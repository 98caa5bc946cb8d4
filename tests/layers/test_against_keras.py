"""Seeded property tests: fused layers against stock Keras, in values, gradients and profiles."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import seqkit
from seqkit.backend import keras, tf
from seqkit.layers import GRU, LSTM, MinGRU, PeepholeLSTM, SimpleRNN, operation, to_fused, to_stock

LAYERS = [SimpleRNN, LSTM, GRU, PeepholeLSTM, MinGRU]
pytestmark = pytest.mark.filterwarnings("ignore:.*destroy the mask")


def assert_close(ours, theirs):
    for a, b in zip(keras.tree.flatten(ours), keras.tree.flatten(theirs), strict=True):
        np.testing.assert_allclose(a, b, rtol=0, atol=1e-4 * np.abs(b).max(initial=0) + 1e-9)


def values_and_gradients(model, inputs, training=False):
    inputs = [tf.constant(x) for x in inputs]
    floats = [x for x in inputs if x.dtype.is_floating]
    with tf.GradientTape() as tape:
        tape.watch(floats)
        outputs = keras.tree.flatten(model(inputs, training=training))
        rng = np.random.default_rng(0)
        loss = sum(tf.reduce_sum(y * rng.normal(size=y.shape).astype("float32")) for y in outputs)
    return outputs, tape.gradient(loss, [*floats, *model.trainable_variables], unconnected_gradients="zero")


def random_case(kind, seed):
    rng = np.random.default_rng(seed)
    batch, steps, features, units = (
        int(rng.choice(sizes)) for sizes in ([1, 5, 17], [1, 4, 9], [1, 7, 19], [1, 16, 50, 70])
    )
    options = {name: bool(rng.integers(2)) for name in ("return_sequences", "return_state", "zero_output_for_mask")}
    options |= {"use_bias": seed % 5 > 0, "dropout": 0.3 * (seed % 3 == 0), "seed": seed}
    if kind is SimpleRNN:
        options["activation"] = ("tanh", "sigmoid", "relu", "linear")[seed % 4]
    both = seed % 4 == 1
    layer = kind(units, go_backwards=not both and bool(rng.integers(2)), **options)
    states = [rng.normal(size=(batch, units)).astype("float32") for _ in layer.state_size * (1 + both) * (seed % 2)]
    mask = rng.random((batch, steps)) < rng.choice([0.3, 0.8, 1])  # with holes, and sometimes whole rows
    inputs = [rng.normal(size=(batch, steps, features)).astype("float32"), mask, *states]
    x, real, *initial = symbols = [keras.Input(array.shape[1:], dtype=array.dtype.name) for array in inputs]
    layer = keras.layers.Bidirectional(layer) if both else layer
    model = keras.Model(symbols, layer(x, mask=real, initial_state=initial or None))
    model.set_weights([rng.normal(size=w.shape) / np.sqrt(units + features) for w in model.weights])
    return model, inputs


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("kind", LAYERS)
def test_outputs_and_gradients_match(kind, seed):
    fused, inputs = random_case(kind, seed)
    assert_close(*(values_and_gradients(model, inputs, training=seed % 6 < 4) for model in (fused, to_stock(fused))))


@pytest.mark.parametrize("cell", ["rnn", "lstm", "gru", "peephole", "mingru"])
def test_profiles_and_a_traced_update_of_a_stacked_masked_model_match(cell):
    init = "keras" if cell == "rnn" else "chrono"
    fused = seqkit.build_model(vocabulary=9, cell=cell, units=5, layers=2, bidirectional=cell == "lstm", init=init)
    rng = np.random.default_rng(0)
    x, y = rng.integers(1, 9, (6, 30)) * (np.arange(30) < rng.integers(1, 31, (6, 1))), rng.normal(size=(6, 1))
    results = []
    for model in (fused, to_stock(fused)):
        model.compile(keras.optimizers.SGD(1.0), "mse")
        before, flow = model.get_weights(), seqkit.GradientFlow(x, y)
        model.fit(x, y, callbacks=[flow], shuffle=False, verbose=0)
        curves = [curve.to_numpy() for _, curve in flow.profiles.groupby(["epoch", "source", "layer", "state"]).norm]
        results.append((curves, [new - old for new, old in zip(model.get_weights(), before, strict=True)]))
    for ours, theirs in zip(results[0][1], results[1][1], strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-6)
    assert_close(results[0][0], results[1][0])


@pytest.mark.parametrize("seed", range(8))
def test_the_parallel_scan_matches_the_steps_in_turn(seed, monkeypatch):
    model, inputs = random_case(MinGRU, seed)
    monkeypatch.setattr(MinGRU, "kernel_name", None)
    assert_close(*(values_and_gradients(each, inputs, training=seed < 4) for each in (model, to_stock(model))))


def test_the_parallel_scan_is_exact_for_a_gate_that_is_all_but_shut_and_runs_under_xla():
    layer, x = MinGRU(1), np.ones((1, 3000, 1), "float32")
    layer.build(x.shape)
    layer.set_weights([np.array([[0.0, 1.0]]), np.array([np.log(1e-8), 0.0])])

    @tf.function(jit_compile=True)
    def value_and_slope(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = layer(x)
        return y[0, 0], tape.gradient(y, x)[0, 0, 0]

    np.testing.assert_allclose(value_and_slope(x), [1 - (1 - 1e-8) ** 3000, 1e-8], rtol=1e-4)


def test_a_layer_called_twice_and_differentiated_twice_in_one_graph():
    layer, x = GRU(3, return_sequences=True), keras.Input((6, 3))
    fused = keras.Model(x, layer(layer(x)))
    data = tf.random.stateless_normal((4, 6, 3), (0, 0))

    @tf.function
    def twice(model):
        with tf.GradientTape(persistent=True) as tape:
            tape.watch(data)
            y = model(data, training=True)
            squared = y * y
        return tape.gradient(y, model.trainable_variables), tape.gradient(squared, data)

    assert_close(twice(fused), twice(to_stock(fused)))


@pytest.mark.parametrize("has_c_interface", [True, False])
def test_a_traced_layer_matches_and_refuses_a_wrong_state_with_or_without_an_operation(has_c_interface, monkeypatch):
    if not has_c_interface:
        monkeypatch.setattr(operation, "_register", lambda: None)
    fused, inputs = random_case(LSTM, 2)
    traced = tf.function(lambda model: values_and_gradients(model, inputs, training=True), autograph=False)
    assert_close(traced(fused), traced(to_stock(fused)))
    types = {node.type for node in traced.get_concrete_function(fused).graph.get_operations()}
    assert any(name.startswith("PyFunc") for name in types) != has_c_interface
    assert LSTM(2).execution_path == ("fused" if has_c_interface else "fused (through NumPy)")

    layer, specs = GRU(2), [tf.TensorSpec((None, 3, 1)), tf.TensorSpec((None, 2))]
    layer.build((None, 3, 1))
    call = tf.function(lambda x, state: layer(x, initial_state=state), input_signature=specs, autograph=False)
    with pytest.raises(tf.errors.InvalidArgumentError, match="do not match"):
        call(tf.ones((4, 3, 1)), tf.ones((5, 2)))


def test_two_tapes_around_a_traced_model_in_training():
    fused, x = keras.Sequential([keras.Input((3, 2)), LSTM(4)]), tf.ones((2, 3, 2))

    def gradients(model):
        with tf.GradientTape() as first, tf.GradientTape() as second:
            y = tf.function(model)(x, training=True)
        return [tape.gradient(y, model.trainable_variables) for tape in (first, second)]

    assert_close(gradients(fused), gradients(to_stock(fused)))


def test_second_derivatives_are_refused_and_not_silently_zero():
    model, x = keras.Sequential([keras.Input((3, 2)), LSTM(4)]), tf.ones((2, 3, 2))
    with tf.GradientTape(persistent=True) as outer:
        with tf.GradientTape() as inner:
            inner.watch(x)
            y, traced = model(x), tf.function(model)(x)
        penalty = inner.gradient(y, x) ** 2
    assert_close(outer.gradient(traced, model.trainable_variables), outer.gradient(y, model.trainable_variables))
    with pytest.raises(NotImplementedError, match="to_stock"):
        outer.gradient(penalty, model.trainable_variables)


def test_a_stateful_layer_carries_its_state():
    fused = keras.Sequential([keras.Input(batch_shape=(2, 3, 1)), LSTM(4, stateful=True)])
    stock, x = to_stock(fused), np.ones((2, 3, 1), "float32")
    assert_close([fused(x), fused(x)], [stock(x), stock(x)])


@pytest.mark.parametrize("dtype", ["int64", "uint8", "bool"])
def test_whole_numbers_are_read_as_floats(dtype):
    layer, x = LSTM(4), np.random.default_rng(0).integers(0, 2, (2, 3, 5))
    np.testing.assert_array_equal(layer(x.astype("float32")), layer(x.astype(dtype)))


def test_threads_may_make_the_very_first_call_together():
    script = """
from concurrent.futures import ThreadPoolExecutor
import numpy as np, seqkit
layers = [seqkit.layers.GRU(2) for _ in range(4)]
for layer in layers:
    layer.build((1, 3, 1))
print(len(list(ThreadPoolExecutor(4).map(lambda layer: layer(np.ones((1, 3, 1))), layers))))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "4\n"


def test_several_threads_predict_at_once():
    model = keras.Sequential([keras.Input((None, 8)), LSTM(64)])
    batches = [np.random.default_rng(i).normal(size=(20, 50 + i, 8)).astype("float32") for i in range(24)]
    call = tf.function(model, input_signature=[tf.TensorSpec((None, None, 8))])
    alone = [call(x) for x in batches]
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_array_equal(list(pool.map(call, batches)), alone)


@pytest.mark.parametrize(
    ("layer", "reason"),
    [
        (lambda: LSTM(2, activation="relu"), "no kernel"),
        (lambda: GRU(2, reset_after=False), "no kernel"),
        (lambda: PeepholeLSTM(2, recurrent_dropout=0.2, dropout=0.2), "dropout"),
        (lambda: SimpleRNN(2, dtype="float64"), "float32"),
    ],
)
def test_uncovered_options_take_keras_own_path(layer, reason):
    layer = layer()
    assert reason in layer.execution_path
    assert layer(np.ones((1, 3, 2)), training=True).shape == (1, 2)


def test_xla_takes_keras_own_path():
    model, x = keras.Sequential([keras.Input((3, 2)), LSTM(4)]), np.ones((2, 3, 2), "float32")
    assert model.layers[0].execution_path == "fused"
    assert_close(tf.function(model, jit_compile=True)(x), model(x))


@pytest.mark.parametrize("kind", LAYERS)
def test_a_model_survives_saving_and_swapping(kind, tmp_path):
    model, inputs = random_case(kind, 1)
    model.save(tmp_path / "model.keras")
    for twin in (keras.saving.load_model(tmp_path / "model.keras"), to_fused(to_stock(model))):
        assert type(twin.layers[-1].backward_layer) is kind
        assert_close(twin(inputs), model(inputs))
