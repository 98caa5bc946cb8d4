"""Adversarial training (Miyato et al. 2017): learn from inputs that were moved the way that hurts the model most."""

from seqkit.backend import keras, tf
from seqkit.kinds.base import Nudge


def train_adversarially(model: keras.Model, nudge: Nudge) -> None:
    """Each update then takes two passes through the model: one finds the direction, and one learns."""
    usual_step = model.train_step

    def train_step(data: object) -> object:
        x, y, weights = keras.utils.unpack_x_y_sample_weight(data)
        moved = x[nudge.input] + nudge.length * worst_direction(model, x, y, nudge.input)
        return usual_step((x | {nudge.input: moved}, y, weights))

    model.train_step = train_step


def worst_direction(model: keras.Model, x: dict[str, tf.Tensor], y: tf.Tensor, name: str) -> tf.Tensor:
    """Of length 1 for each sequence of the input `name`. Steps that are all zero, such as padding, stay."""
    with tf.GradientTape(watch_accessed_variables=False) as tape:
        tape.watch(x[name])
        loss = keras.losses.get(model.loss)(y, model(x, training=True))
    is_real = tf.reduce_any(x[name] != 0, axis=-1, keepdims=True)
    gradient = tf.where(is_real, tape.gradient(loss, x[name]), 0.0)
    return tf.math.l2_normalize(gradient, axis=[1, 2], epsilon=1e-30)
