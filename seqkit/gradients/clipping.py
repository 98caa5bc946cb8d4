"""Global-norm clipping and a log of every step's norm, inside the traced training step."""

from collections.abc import Callable, Sequence

import numpy as np

from seqkit.backend import keras, tf
from seqkit.errors import InputError, listing
from seqkit.internals import under_xla

type Gradient = tf.Tensor | tf.IndexedSlices | None
type TrainStep = Callable[[object], object]
ONE_UPDATE = "GradientFlow needs a train_step that updates the weights once, through model.optimizer"
INSTEAD = "To only measure, call seqkit.gradient_profile; to clip, set global_clipnorm on each optimizer."


def summed(gradient: Gradient) -> Gradient:
    """Add up the repeated rows of an embedding's sparse gradient, whose norm is wrong until then."""
    if not isinstance(gradient, tf.IndexedSlices):
        return gradient
    if under_xla():  # which needs static shapes
        return tf.convert_to_tensor(gradient)
    rows, position = tf.unique(gradient.indices)
    values = tf.math.unsorted_segment_sum(gradient.values, position, tf.size(rows))
    return tf.IndexedSlices(values, rows, gradient.dense_shape)


def check_clippable(model: keras.Model) -> None:
    """Refuse a model whose updates a `Clipper` would miss, or would see only a part of."""
    with model.distribute_strategy.scope():
        if tf.distribute.has_strategy() and not isinstance(model.distribute_strategy, tf.distribute.OneDeviceStrategy):
            raise InputError(f"GradientFlow does not work under {type(model.distribute_strategy).__name__}. {INSTEAD}")
    others = [name for name, value in vars(model).items() if _holds_another_optimizer(value, model.optimizer)]
    if model.optimizer is None or others:
        raise InputError(f"{ONE_UPDATE}, but this model has {listing(others) or 'none'}. {INSTEAD}")


def _holds_another_optimizer(value: object, own: keras.Optimizer) -> bool:
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, list | tuple) else [value]
    return any(isinstance(part, keras.Optimizer) and part is not own for part in parts)


class Clipper:
    """A stand-in for `optimizer.apply`. With `limit=None` it passes the gradients on untouched."""

    def __init__(self, model: keras.Model, limit: float | None) -> None:
        self.optimizer, self.limit = model.optimizer, limit
        self._apply: Callable[..., None] = self.optimizer.apply
        self._variables = model.trainable_variables
        # Frozen layers are listed too, so that the log keeps its columns when they are thawed.
        self._layer_of = {id(weight): layer.name for layer in model.layers for weight in layer.weights}
        self.layers = list(dict.fromkeys(self._name(weight) for weight in model.weights))
        # A ring of each step's squared norm by layer. Reading it after every step would cost more than the step.
        self.capacity = 256 + 2 * model.steps_per_execution
        self._ring = tf.Variable(tf.zeros((self.capacity, len(self.layers)), tf.float64), trainable=False)
        self._written = tf.Variable(0, dtype=tf.int64, trainable=False)
        self._read = 0
        self._calls = 0

    def checking(self, train_step: TrainStep) -> TrainStep:
        """The step, raising unless it calls us once. A traced step raises before it has changed any weight."""

        @tf.autograph.experimental.do_not_convert
        def checked(data: object) -> object:
            self._calls = 0
            logs = train_step(data)
            if self._calls != 1:
                raise InputError(f"{ONE_UPDATE}, but this one does so {self._calls} times. {INSTEAD}")
            return logs

        return checked

    def _name(self, variable: keras.Variable) -> str:
        return self._layer_of.get(id(variable), "model")

    def _squared_norms(self, gradients: list[Gradient], variables: list[keras.Variable]) -> tf.Tensor:
        """For each layer, of shape (1, layers), in float64 because float32 overflows at 2e19."""
        half_squares, owners = [], []
        for gradient, variable in zip(gradients, variables, strict=True):
            if gradient is not None:
                values = gradient.values if isinstance(gradient, tf.IndexedSlices) else gradient
                half_squares.append(tf.nn.l2_loss(tf.cast(values, tf.float64)))
                owners.append(self.layers.index(self._name(variable)))
        by_layer = tf.matmul(tf.stack(half_squares)[None], 2 * np.eye(len(self.layers))[owners])
        return by_layer / tf.square(tf.cast(self.optimizer.scale_loss(1.0), tf.float64))

    def __call__(self, grads: Sequence[Gradient], trainable_variables: Sequence[keras.Variable] | None = None) -> None:
        self._calls += 1
        variables = list(trainable_variables or self._variables)
        whole = [summed(gradient) for gradient in grads]
        squares = self._squared_norms(whole, variables)
        slot = (self._written.assign_add(1) - 1) % self.capacity
        self._ring.scatter_nd_update(tf.reshape(slot, (1, 1)), squares)
        if self.limit is None:
            self._apply(grads, variables)
            return

        norm = tf.sqrt(tf.reduce_sum(squares))
        factor = self.limit / tf.maximum(norm, self.limit)
        clipped = [_scaled(gradient, factor) for gradient in whole]
        if isinstance(self.optimizer, keras.optimizers.LossScaleOptimizer):
            self._apply(clipped, variables)  # it skips a non-finite step itself, and must see it to adapt
            return
        if not self.optimizer.built:
            self.optimizer.build(variables)
        tf.cond(tf.math.is_finite(norm), lambda: self._apply(clipped, variables), lambda: None)

    def drain(self) -> np.ndarray:
        """The squared norms, (steps, layers), logged since the last call."""
        start, self._read = self._read, int(self._written.numpy())
        return self._ring.numpy()[np.arange(start, self._read) % self.capacity]


def _scaled(gradient: Gradient, factor: tf.Tensor) -> Gradient:
    if isinstance(gradient, tf.IndexedSlices):
        return tf.IndexedSlices(_scaled(gradient.values, factor), gradient.indices, gradient.dense_shape)
    return None if gradient is None else gradient * tf.cast(factor, gradient.dtype)
