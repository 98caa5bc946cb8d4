"""What Keras promises of any layer holds for ours."""

import re

import numpy as np
import onnxruntime
import pytest

import seqkit
from seqkit.backend import keras, tf
from seqkit.internals import sublayers
from seqkit.layers import GRU, LSTM, MinGRU, PeepholeLSTM, SimpleRNN, to_fused, to_stock

L = keras.layers
X = np.random.default_rng(0).normal(50, 9, (4, 5, 2)).astype("float32")
TEXTS = tf.constant(["b a b", "c\u2028a b"])
pytestmark = pytest.mark.filterwarnings("ignore:.*destroy the mask")


def adapted(layer, data):
    layer.adapt(data)
    return layer


def numbers(*layers):
    return keras.Sequential([keras.Input((5, 2)), *layers]), X


def strings(*layers):
    return keras.Sequential([keras.Input((), dtype="string"), *layers]), TEXTS


def shared():
    inner, x = keras.Sequential([keras.Input((5, 2)), L.GRU(2, return_sequences=True)]), keras.Input((5, 2))
    return keras.Model(x, inner(inner(x / 50))), X


MODELS = {
    "Normalization": lambda: numbers(adapted(L.Normalization(), X), L.LSTM(3)),
    "nested": lambda: numbers(keras.Sequential([adapted(L.Normalization(), X), L.GRU(3)])),
    "Discretization": lambda: numbers(adapted(L.Discretization(num_bins=3), X), L.Rescaling(1.0), L.GRU(3)),
    "TextVectorization": lambda: strings(adapted(L.TextVectorization(), TEXTS), L.Embedding(9, 2), L.GRU(3)),
    "TF-IDF": lambda: strings(adapted(L.TextVectorization(output_mode="tf_idf"), TEXTS), L.RepeatVector(2), L.GRU(3)),
    "Lambda": lambda: numbers(L.Lambda(lambda x: x / X.max()), L.SimpleRNN(3)),
    "TimeDistributed": lambda: numbers(L.Reshape((5, 2, 1)), L.TimeDistributed(L.GRU(3))),
    "own activation": lambda: numbers(L.Dense(2, tf.sin), L.GRU(3, activation=tf.nn.softsign)),
    "shared": shared,
}


@pytest.mark.parametrize("name", MODELS)
def test_a_copy_gives_the_same_outputs(name):
    model, x = MODELS[name]()
    fused = to_fused(model)
    assert any(isinstance(layer, GRU | LSTM | SimpleRNN) for layer in sublayers(fused))
    for copy in (fused, to_stock(fused)):
        np.testing.assert_allclose(copy(x), model(x), atol=1e-5)
        assert len(copy.weights) == len(model.weights)


def test_a_copy_keeps_use_cudnn_and_what_is_frozen():
    both = L.Bidirectional(L.GRU(2, use_cudnn=False, return_sequences=True))
    model, _ = numbers(both, PeepholeLSTM(2, return_sequences=True, trainable=False), L.LSTM(2, use_cudnn=False))
    both.trainable = model.layers[-1].cell.bias.trainable = False
    for copy in (to_fused(model), to_stock(model), to_fused(to_stock(model))):
        assert [copy.layers[0].backward_layer.use_cudnn, copy.layers[-1].use_cudnn] == [False, False]
        assert [weight.name for weight in copy.trainable_weights] == ["kernel", "recurrent_kernel"]


class Subclassed(keras.Model):
    def __init__(self):
        super().__init__()
        self.recurrent = LSTM(2)

    def call(self, x):
        return self.recurrent(x)


def test_a_subclassed_model_gets_a_clear_error():
    with pytest.raises(seqkit.InputError, match="Sequential or Functional"):
        to_stock(Subclassed())
    with pytest.raises(seqkit.InputError, match="in its own code"):
        to_stock(numbers(Subclassed())[0])


@pytest.mark.parametrize("kind", [SimpleRNN, LSTM, GRU, PeepholeLSTM, MinGRU])
def test_a_frozen_layer_has_nothing_to_train_and_its_path_is_keras_own(kind):
    policies = keras.dtype_policies.DTypePolicyMap()
    policies["mine"] = keras.DTypePolicy("float64")
    layer = kind(2, trainable=False, name="mine")
    layer(X)
    assert (layer.trainable_weights, layer.path) == ([], "mine")
    layer.dtype_policy = policies
    assert layer.compute_dtype == "float64"


def test_keras_own_export_runs_without_python_and_any_other_raises_before_writing(tmp_path):
    model, _ = numbers(L.Bidirectional(LSTM(2, return_sequences=True)), GRU(2))
    expected = model(X)
    model.export(tmp_path / "model.onnx", format="onnx", verbose=False)
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    np.testing.assert_allclose(session.run(None, {session.get_inputs()[0].name: X})[0], expected, atol=1e-5)
    model.export(tmp_path / "saved", verbose=False)
    assert not re.search(b"SeqkitRoutine|PyFunc", (tmp_path / "saved" / "saved_model.pb").read_bytes())
    loaded = tf.saved_model.load(tmp_path / "saved")
    np.testing.assert_allclose(loaded.serve(X), expected, atol=1e-5)

    module = tf.Module()
    module.weights = [weight.value for weight in model.weights]
    module.serve = tf.function(lambda x: model(x), input_signature=[tf.TensorSpec(X.shape)], autograph=False)
    with pytest.raises(ValueError, match="to_stock"):
        tf.saved_model.save(module, tmp_path / "by hand")
    assert not (tmp_path / "by hand").exists()


def test_a_copy_keeps_its_state_and_its_regulariser():
    both = L.Bidirectional(L.GRU(2), activity_regularizer=keras.regularizers.L2())
    model = keras.Sequential([keras.Input(batch_shape=X.shape), L.LSTM(2, stateful=True, return_sequences=True), both])
    model(X / 50)
    copy = to_fused(model)
    np.testing.assert_allclose(copy(X / 50), model(X / 50), atol=1e-5)
    np.testing.assert_allclose(copy.losses, model.losses, rtol=1e-4)
