import numpy as np

from seqkit.backend import keras, tf
from seqkit.training.optimizer import LazyAdam


def test_lazy_adam_is_adam_on_the_rows_that_are_used():
    rng = np.random.default_rng(0)
    ours, stock = ([keras.Variable(np.ones((3, 2), "float32")) for _ in range(2)] for _ in range(2))
    lazy, adam = LazyAdam(0.1), keras.optimizers.Adam(0.1)
    for _ in range(5):
        dense = tf.constant(rng.normal(size=(3, 2)), tf.float32)
        sparse = tf.IndexedSlices(dense, tf.constant([0, 2, 0]), tf.constant([3, 2]))
        lazy.apply([dense, sparse], ours)
        adam.apply([dense, tf.convert_to_tensor(sparse)], stock)
    np.testing.assert_allclose([v.numpy() for v in ours], [v.numpy() for v in stock], atol=1e-5)


def test_a_row_stands_still_while_it_is_not_used_where_adam_would_go_on():
    def drift_of_the_first_row(optimizer):
        weight = keras.Variable(np.ones((2, 3), "float32"))
        positions = []
        for row in (0, 1, 1):
            optimizer.apply([tf.IndexedSlices(tf.ones((1, 3)), tf.constant([row]), tf.constant([2, 3]))], [weight])
            positions.append(weight.numpy()[0, 0])
        return positions[0] - positions[-1]

    assert drift_of_the_first_row(LazyAdam(0.1)) == 0
    assert drift_of_the_first_row(keras.optimizers.Adam(0.1)) > 0.05


def test_weight_decay_is_that_of_adamw_and_can_spare_the_biases():
    ours, stock = ([keras.Variable(np.ones(2, "float32"), name=name) for name in ("kernel", "bias")] for _ in range(2))
    lazy, adam = LazyAdam(0.1, weight_decay=2, decays_biases=False), keras.optimizers.AdamW(0.1, weight_decay=2)
    adam.exclude_from_weight_decay(var_names=["bias"])
    for gradient in tf.random.stateless_normal((5, 2), (0, 0)):
        lazy.apply([gradient, gradient], ours)
        adam.apply([gradient, gradient], stock)
    np.testing.assert_allclose([v.numpy() for v in ours], [v.numpy() for v in stock], atol=1e-5)
