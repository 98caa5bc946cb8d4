import numpy as np
import pytest
import samples

import seqkit
from seqkit.backend import keras, tf
from seqkit.kinds.base import Nudge
from seqkit.kinds.text.options import TextSettings
from seqkit.training.adversarial import train_adversarially
from seqkit.training.fit import compiled_model
from seqkit.training.planning import plan


def test_an_update_learns_from_the_worst_input_within_reach_and_padding_stays():
    """For two classes and a linear model, the worst move is along the weights, spread evenly over the real steps."""
    vectors = keras.Input((None, 2), name="vectors")
    dense = keras.layers.Dense(2, "softmax", use_bias=False)
    model = keras.Model({"vectors": vectors}, dense(keras.ops.sum(vectors, axis=1)))
    dense.set_weights([np.array([[0, 3], [0, 4]]) / 10])
    model.compile("sgd", "sparse_categorical_crossentropy")
    train_adversarially(model, Nudge("vectors", length=0.5))

    x = tf.constant([[[1.0, 0.0], [0.0, 1.0], [0.0, 0.0]]])
    loss = model.train_on_batch({"vectors": x}, np.array([1]))
    log_odds = 0.3 + 0.4 - 0.5 * np.hypot(0.3, 0.4) * np.sqrt(2)
    np.testing.assert_allclose(loss, np.log1p(np.exp(-log_odds)), rtol=1e-5)


@pytest.mark.parametrize("bare", [False, True])
def test_a_text_model_with_vectors_trains_adversarially_unless_it_is_bare(bare, tmp_path):
    (tmp_path / "glove.txt").write_text("superb 1 0\ndull 0 1\nthe 1 1\n")
    task = plan(seqkit.load_text(samples.reviews()), TextSettings(vectors=str(tmp_path / "glove.txt"), bare=bare))
    assert ("train_step" in vars(compiled_model(task))) != bare
