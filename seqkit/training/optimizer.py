"""Adam as a run uses it: one fused operation a weight, and only the embedding rows that a batch touched."""

from collections.abc import Sequence
from typing import NamedTuple

from seqkit.backend import keras, tf
from seqkit.gradients.clipping import Gradient, summed
from seqkit.options import TrainingOptions

BETA_1, BETA_2 = 0.9, 0.999
BIASES = ("bias", "beta")  # in the names of weights


class Step(NamedTuple):
    """What is the same for every weight in one update."""

    rate: tf.Tensor
    power_1: tf.Tensor  # BETA_1 to the power of the update's number
    power_2: tf.Tensor


@keras.saving.register_keras_serializable("seqkit")
class LazyAdam(keras.optimizers.Optimizer):
    """AdamW, except that a row that a sparse gradient lacks gets weight decay and no other change.

    It heeds none of the other options of Keras' optimizers.
    """

    def __init__(
        self,
        learning_rate: object,
        weight_decay: float | None = None,
        epsilon: float = 1e-7,
        decays_biases: bool = True,
        **others: object,
    ) -> None:
        super().__init__(learning_rate, weight_decay, **others)
        self.epsilon, self.decays_biases = epsilon, decays_biases

    def get_config(self) -> dict[str, object]:
        return super().get_config() | {"epsilon": self.epsilon, "decays_biases": self.decays_biases}

    def build(self, variables: Sequence[keras.Variable]) -> None:
        super().build(variables)
        self._moments = {}
        for variable in variables:
            mean = self.add_variable_from_reference(variable, "mean")
            square = self.add_variable_from_reference(variable, "square")
            self._moments[id(variable)] = mean.value, square.value

    def apply(self, grads: Sequence[Gradient], trainable_variables: Sequence[keras.Variable]) -> None:
        """Keras' own would work out the learning rate and its powers again for each weight."""
        if not self.built:
            self.build(trainable_variables)
        number = tf.cast(self.iterations + 1, tf.float32)
        step = Step(tf.cast(self.learning_rate, tf.float32), BETA_1**number, BETA_2**number)
        decay = step.rate * (self.weight_decay or 0)
        for gradient, variable in zip(grads, trainable_variables, strict=True):
            if gradient is None:
                continue
            if self.weight_decay and (self.decays_biases or not any(name in variable.name for name in BIASES)):
                variable.value.assign_sub(variable.value * decay, read_value=False)
            update = self._update_rows if isinstance(gradient, tf.IndexedSlices) else self._update_whole
            update(variable.value, *self._moments[id(variable)], gradient, step)
            if variable.constraint:
                variable.assign(variable.constraint(variable))
        self.iterations.assign_add(1)

    def _update_whole(
        self, weight: tf.Variable, mean: tf.Variable, square: tf.Variable, gradient: tf.Tensor, step: Step
    ) -> None:
        tf.raw_ops.ResourceApplyAdam(
            var=weight.handle,
            m=mean.handle,
            v=square.handle,
            beta1_power=step.power_1,
            beta2_power=step.power_2,
            lr=step.rate,
            beta1=BETA_1,
            beta2=BETA_2,
            epsilon=self.epsilon,
            grad=gradient,
        )

    def _update_rows(
        self, weight: tf.Variable, mean: tf.Variable, square: tf.Variable, gradient: tf.IndexedSlices, step: Step
    ) -> None:
        slices: tf.IndexedSlices = summed(gradient)
        rows = slices.indices
        new_mean = BETA_1 * tf.gather(mean, rows) + (1 - BETA_1) * slices.values
        new_square = BETA_2 * tf.gather(square, rows) + (1 - BETA_2) * tf.square(slices.values)
        mean.scatter_update(tf.IndexedSlices(new_mean, rows))
        square.scatter_update(tf.IndexedSlices(new_square, rows))
        rate = step.rate * tf.sqrt(1 - step.power_2) / (1 - step.power_1)
        weight.scatter_sub(tf.IndexedSlices(rate * new_mean / (tf.sqrt(new_square) + self.epsilon), rows))


def make_optimizer(settings: TrainingOptions, steps_per_epoch: int, decays_biases: bool) -> LazyAdam:
    weight_decay = settings.weight_decay or None
    if settings.schedule == "constant":
        return LazyAdam(settings.learning_rate, weight_decay, settings.epsilon, decays_biases)
    total = settings.epochs * steps_per_epoch
    warm_up = total // 10
    schedule = keras.optimizers.schedules.CosineDecay(
        initial_learning_rate=settings.learning_rate / 10,
        warmup_target=settings.learning_rate,
        warmup_steps=warm_up,
        decay_steps=total - warm_up,
        alpha=0.01,  # of the peak, at the end
    )
    return LazyAdam(schedule, weight_decay, settings.epsilon, decays_biases)
