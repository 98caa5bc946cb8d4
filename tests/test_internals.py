"""Each private or undocumented name of Keras and TensorFlow that we use still does what we rely on."""

import gc
import re
import sys
from pathlib import Path

import numpy as np
import pytest

import seqkit
from seqkit import internals
from seqkit.backend import keras, tf

L = keras.layers
X = np.ones((2, 3, 1), "float32")


def test_no_other_module_uses_a_private_name():
    public = r"(?!_[a-z_]+__|(replace|asdict|fields)\b)"  # special methods, and those of a NamedTuple
    owners = r"(?<!self)(?<!task)(?<!Probe\\)"
    private = re.compile(rf"{owners}\._{public}[a-z]|__internal__|tensorflow\.python|keras\.src")
    package = Path(seqkit.__file__).parent
    users = {path.name for path in package.rglob("*.py") if private.search(path.read_text("utf-8"))}
    assert users == {"internals.py", "admission.py"}  # which lists the modules that saved files name


@pytest.mark.parametrize("jit_compile", [False, True])
def test_under_xla(jit_compile):
    assert tf.function(lambda: tf.constant(internals.under_xla()), jit_compile=jit_compile)() == jit_compile


def test_exporting(tmp_path):
    seen = []

    def note(x):
        seen.append(internals.exporting())
        return x

    model = keras.Sequential([keras.Input((3, 1)), L.Lambda(note, output_shape=(3, 1))])
    model.predict(X, verbose=0)
    assert set(seen) == {False}
    model.export(tmp_path / "saved", verbose=False)
    assert seen[-1]


def test_forbid_saving(tmp_path):
    module = tf.Module()
    module.call = tf.function(lambda: internals.forbid_saving("Not this one") or 1, input_signature=[])
    with pytest.raises(ValueError, match="Not this one"):
        tf.saved_model.save(module, tmp_path)


@pytest.mark.slow
def test_a_custom_gradient_lives_as_long_as_its_graph_and_no_longer():
    from tensorflow.python.framework.ops import _gradient_registry

    def registered():
        for _ in range(3):
            gc.collect()
        return len(_gradient_registry.list())

    before = registered()
    triple = internals.custom_gradient(lambda x: (x, lambda upstream: 3 * upstream))
    traced = tf.function(lambda x: triple(x), autograph=False).get_concrete_function(tf.TensorSpec(()))
    assert registered() == before + 1
    with tf.GradientTape() as tape:
        tape.watch(x := tf.constant(1.0))
        y = traced(x)
    assert tape.gradient(y, x) == 3
    del traced, tape, y
    assert registered() == before


def test_shadowed_attributes_are_not_tracked():
    layer = L.Dense(1)
    with internals.shadowed(layer, units=5, other=L.Dense(2)):
        assert (layer.units, internals.sublayers(layer)) == (5, [layer])
    assert (layer.units, hasattr(layer, "other")) == (1, False)


def test_sublayers():
    model = keras.Sequential([keras.Input((3, 1)), L.Bidirectional(L.GRU(2))])
    kinds = {type(layer).__name__ for layer in internals.sublayers(model)}
    assert {"Bidirectional", "GRU", "GRUCell"} <= kinds
    assert "InputLayer" not in kinds


def test_declared_output_shape():
    assert internals.declared_output_shape(L.Lambda(abs, output_shape=(7,))) == (7,)


@pytest.mark.parametrize("implementation", [1, 2])
def test_has_mask_for_each_gate(implementation):
    cell = L.LSTMCell(2, dropout=0.5, implementation=implementation)
    assert internals.has_mask_for_each_gate(cell) == isinstance(cell.get_dropout_mask(tf.ones((1, 2))), list)


def test_logits_and_masks_are_where_keras_puts_and_reads_them():
    logits = tf.constant([[[40.0], [40.0]]])
    assert internals.logits_of(keras.activations.sigmoid(logits)) is logits
    assert internals.mask_of(L.Masking()(tf.constant([[[1.0], [0.0]]]))).numpy().tolist() == [[True, False]]
    certain = tf.ones((1, 2, 1))
    internals.attach(certain, logits, mask=tf.constant([[True, False]]))
    assert keras.losses.BinaryCrossentropy(reduction="sum")(tf.zeros((1, 2, 1)), certain).numpy() == pytest.approx(40)


def test_a_recurrent_layer_calls_inner_loop_and_fit_calls_train_function():
    """The fused layers and the probe replace the first, and the callback the second."""
    model = keras.Sequential([keras.Input((3, 1)), layer := L.LSTM(1)])
    model.compile("sgd", "mse")
    with internals.shadowed(layer, inner_loop=lambda **_: 1 / 0), pytest.raises(ZeroDivisionError):
        model(X)
    model.train_function = lambda iterator: 1 / 0
    with pytest.raises(ZeroDivisionError):
        model.fit(X, X[:, 0], verbose=0)


def test_this_build_lets_us_register_an_operation():
    assert hasattr(internals.tensorflow_library(), "TF_RegisterOpDefinition") or sys.platform == "win32"
