"""The kernels as one differentiable TensorFlow operation."""

from collections.abc import Callable

from seqkit.backend import tf
from seqkit.internals import custom_gradient, forbid_saving
from seqkit.kernels.calls import ON, Switch
from seqkit.kernels.recurrence import Spec, backward, forward
from seqkit.layers.operation import run

UNSAVEABLE = (
    "seqkit's fused layers call code that this process compiled, so no other could run this model. "
    "Export seqkit.layers.to_stock(model) instead."
)
type Tensor = tf.Tensor
type WithGradient = tuple[object, Callable[..., object]]  # an operation's outputs, and its backward function


def recur(
    spec: Spec, x: Tensor, mask: Tensor, states: Tensor, weights: list[Tensor], training: bool, tap: Tensor = None
) -> tuple[Tensor, Tensor]:
    """Every step's output (or no step's) and the final states. The gradient of `tap` is that of each step's new states.

    Outside training the forward pass keeps no tape, so any backward pass first runs forward again.
    """
    taps = [] if tap is None else [tap]
    taped = training or tap is not None
    want_x = ON if tf.executing_eagerly() else Switch()
    forbid_saving(UNSAVEABLE)

    @custom_gradient
    def noticed(x: Tensor) -> WithGradient:
        """Notices, while the graph is traced, whether anything needs the gradient of x. Raw data does not."""

        def gradient(d_x: Tensor) -> Tensor:
            want_x.turn_on()
            return d_x

        return tf.identity(x), gradient

    @custom_gradient
    def operation(*inputs: Tensor) -> WithGradient:
        x, states, *weights_and_taps = inputs
        arrays = [x, mask, states, *weights_and_taps[: len(weights)]]
        outputs, final, tape = run(forward(spec, taped), *arrays)
        outputs.set_shape([x.shape[0], x.shape[1] if spec.sequences else 0, states.shape[-1]])
        final.set_shape(states.shape)

        def gradient(*errors: Tensor) -> list[Tensor]:
            routine = backward(spec, want_x, want_steps=tap is not None)
            own_tape = tape
            if not taped:
                _, _, own_tape = run(forward(spec, taped=True), *arrays)

            def run_backward(d_outputs: Tensor, d_final: Tensor, *given: Tensor) -> list[Tensor]:
                return run(routine, *given, own_tape, d_outputs, d_final)

            gradients = _first_order(run_backward)(*map(tf.convert_to_tensor, errors), *arrays)
            for result, source in zip(gradients, inputs, strict=False):
                result.set_shape(source.shape)
            return gradients[: len(inputs)]

        return (outputs, final), gradient

    return operation(noticed(x), states, *map(tf.convert_to_tensor, weights), *taps)


def _first_order(function: Callable[..., list[Tensor]]) -> Callable[..., list[Tensor]]:
    """Make differentiating the function an error when it runs. TensorFlow would silently use zero."""

    def refuse() -> None:
        raise NotImplementedError(
            "Fused layers have no second or forward-mode derivatives. Use seqkit.layers.to_stock(model)."
        )

    @custom_gradient
    def guarded(*inputs: Tensor) -> WithGradient:
        def gradient(*_: Tensor) -> list[Tensor]:
            refusal = tf.numpy_function(refuse, [], tf.float32)
            return [x * tf.ensure_shape(refusal, ()) if x.dtype.is_floating else None for x in inputs]

        return function(*inputs), gradient

    return guarded
