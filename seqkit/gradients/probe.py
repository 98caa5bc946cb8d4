"""The gradient norm of each recurrent state at each lag."""

import warnings
from collections import defaultdict
from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from seqkit.backend import keras, tf
from seqkit.errors import InputError, listing
from seqkit.gradients.examples import Examples, as_arrays, count_examples, take, unpadded_steps
from seqkit.gradients.reach import WHOLE, Key, tabulate
from seqkit.gradients.taps import Tap, recurrent_layers, tapped
from seqkit.internals import attach, logits_of, mask_of

SOURCES = ("loss", "last_step")
BATCH = 64  # probe examples in memory at once
MOST_DRIVEN = 2000  # steps of each, on which the size of the inputs is measured


def gradient_profile(model: keras.Model, x: Examples, y: Examples = None, source: str = "loss") -> pd.DataFrame:
    """The mean gradient norm at each lag, with columns layer, state, lag and norm.

    Args:
        model: Any Keras model with recurrent layers.
        x: A few of its inputs: an array, or a list or dict of arrays.
        y: Their targets.
        source: "loss" differentiates the compiled loss. "last_step" sends a unit error into each layer's last
            output, and needs neither `y` nor `compile`.

    >>> halving = keras.layers.SimpleRNN(2, "linear", recurrent_initializer=keras.initializers.Identity(0.5))
    >>> model = keras.Sequential([keras.Input((3, 1)), halving])
    >>> gradient_profile(model, np.ones((1, 3, 1)), source="last_step").norm.round(4).tolist()
    [1.0, 0.5, 0.25]
    """
    measured = Probe(model, x, y, [source])()
    table = tabulate({key: [norms] for key, norms in measured.items()}, epochs=[0])
    return table.loc[table.state != WHOLE, ["layer", "state", "lag", "norm"]].reset_index(drop=True)


class Probe:
    """Measures one model on fixed examples, as often as asked, and leaves the model as it was."""

    def __init__(
        self,
        model: keras.Model,
        x: Examples,
        y: Examples,
        sources: Sequence[str] = SOURCES,
        checks_padding: bool = True,
    ) -> None:
        if not set(sources) <= set(SOURCES):
            raise InputError(f"Expected the source to be one of {listing(SOURCES)}, got {listing(sources)}.")
        if "loss" in sources and (y is None or not model.compiled):
            raise InputError('The loss profile needs targets and a compiled model. Or use source="last_step".')
        self.model = model
        self.sources = sources
        self.layers = recurrent_layers(model)
        if not self.layers:
            raise InputError(f"Cannot probe {model.name!r}: it has no keras.layers.RNN layer, such as LSTM.")
        if stateful := [layer.name for layer in self.layers if layer.stateful]:
            raise InputError(f"Cannot probe {listing(stateful)}: a stateful layer's lags span batches.")
        self.data = as_arrays(x), as_arrays(y) if "loss" in sources else ()
        self.size = count_examples(self.data)
        if not model.built:
            model(take(self.data[0], slice(BATCH)))
        self.taps: list[Tap] = []
        self.vital_signs = np.full(3, np.nan)  # as `_vital_signs` gave them at the latest measurement
        self._warned = not checks_padding
        self._measure = tf.function(self._squares, autograph=False, reduce_retracing=True)

    def __call__(self) -> dict[Key, np.ndarray]:
        parts, self.vital_signs = self._measure_all(self.data)
        rows: dict[Key, list[np.ndarray]] = defaultdict(list)
        padded = unpadded_steps(self.data[0]) is not None
        for part in parts:
            for tap, (mask, by_source) in zip(self.taps, part, strict=True):
                padded |= not mask.numpy().all()
                for source, squares in zip(self.sources, by_source, strict=True):
                    for state, of_state in zip([*tap.sizes, WHOLE], squares.numpy(), strict=True):
                        rows[source, tap.name, state] += _norms_by_lag(of_state, mask.numpy(), tap)
        if padded and not self._warned:
            self._warn_of_padding()
        return {key: _ragged_mean(examples) for key, examples in rows.items()}

    def loss_on(self, x: Examples) -> float:
        """With other inputs in place of its own, of the same shape."""
        _, (loss, _, _) = self._measure_all((x, self.data[1]))
        return float(loss)

    def _measure_all(self, data: Examples) -> tuple[tuple[list, ...], np.ndarray]:
        """What `_squares` gives for each batch, with the vital signs averaged over all examples."""
        weights = {id(weight) for weight in self.model.weights}
        seeds = [(v, v.numpy()) for v in self.model.variables if id(v) not in weights]
        batches = (take(data, slice(start, start + BATCH)) for start in range(0, self.size, BATCH))
        parts, signs = zip(*(self._measure(*batch) for batch in batches), strict=True)
        for variable, value in seeds:  # any forward pass advances the seeds of recurrent dropout
            variable.assign(value)
        return parts, np.average(signs, axis=0, weights=np.bincount(np.arange(self.size) // BATCH))

    def _squares(self, x: Examples, y: Examples) -> tuple[list[tuple[tf.Tensor, list[tf.Tensor]]], tf.Tensor]:
        """For each tap, its mask and each source's squared norms (states + 1, batch, steps). Then the vital signs."""
        with tf.GradientTape(persistent=True, watch_accessed_variables=False) as tape:
            with tapped(self.layers, tape) as self.taps:
                predicted = self.model(x, training=False)
            if not self.taps:
                raise InputError(f"Cannot probe {self.model.name!r}: it calls none of its recurrent layers.")

        def back(outputs: tf.Tensor, errors: tf.Tensor, zeros: tf.Tensor) -> tf.Tensor:
            return tape.gradient(outputs, zeros, errors, unconnected_gradients="zero")

        gradients = {}
        if "loss" in self.sources:
            gradients["loss"] = back(*self._loss_errors(x, y, predicted), [tap.zeros for tap in self.taps])
        if "last_step" in self.sources:
            gradients["last_step"] = [back(t.last_output, _unit_error(t), t.zeros) for t in self.taps]
        by_tap = [
            (
                tf.ones(tf.shape(tap.zeros)[:2], tf.bool) if tap.mask is None else tap.mask,
                [_state_squares(gradients[source][i], tap) for source in self.sources],
            )
            for i, tap in enumerate(self.taps)
        ]
        return by_tap, self._vital_signs(x, y, predicted)

    def _vital_signs(self, x: Examples, y: Examples, predicted: Examples) -> tf.Tensor:
        """The loss; that of giving every example the same answer; and how hard the inputs drive the first layer."""

        def mean_answer(output: tf.Tensor, answers: tf.Tensor) -> tf.Tensor:
            answer = tf.broadcast_to(tf.reduce_mean(answers, axis=0), tf.shape(output))
            attach(answer, None, mask_of(output))
            return answer

        signs = [np.nan, np.nan, _drive(self.taps[0])]
        if "loss" in self.sources:
            constants = [keras.tree.map_structure(mean_answer, predicted, predicted)]
            if _are_alike(y, predicted):  # the model's own mean is no guide where its answers are wild
                constants.append(mean_answer(predicted, tf.reshape(tf.cast(y, predicted.dtype), tf.shape(predicted))))
            signs[0] = self.model.compute_loss(x, y, predicted)
            signs[1] = tf.reduce_min([self.model.compute_loss(x, y, constant) for constant in constants])
        return tf.stack([tf.cast(sign, tf.float32) for sign in signs])

    def _loss_errors(self, x: Examples, y: Examples, predicted: Examples) -> tuple[list[tf.Tensor], list[tf.Tensor]]:
        """What the loss reads, and each example's own derivative by that: alone, so that no reduction scales it.

        Keras hangs a mask and the logits of a sigmoid or softmax on an output, and its losses use both.
        """
        outputs = keras.tree.flatten(predicted)
        with_logits = [position for position, output in enumerate(outputs) if logits_of(output) is not None]
        read = outputs + [logits_of(outputs[position]) for position in with_logits]

        def alone(i: tf.Tensor) -> list[tf.Tensor]:
            row = partial(tf.gather, indices=tf.expand_dims(i, 0))
            x_i, y_i, own = keras.tree.map_structure(row, (x, y, read))
            parts = own[: len(outputs)]
            logits = dict(zip(with_logits, own[len(outputs) :], strict=True))
            for position, (part, whole) in enumerate(zip(parts, outputs, strict=True)):
                mask = mask_of(whole)
                attach(part, logits.get(position), None if mask is None else row(mask))
            with tf.GradientTape(watch_accessed_variables=False) as tape:
                tape.watch(own)
                loss = self.model.compute_loss(x_i, y_i, keras.tree.pack_sequence_as(predicted, parts))
            return [error[0] for error in tape.gradient(loss, own, unconnected_gradients="zero")]

        examples = tf.range(tf.shape(outputs[0])[0])
        return read, tf.map_fn(alone, examples, fn_output_signature=[value.dtype for value in read])

    def _warn_of_padding(self) -> None:
        self._warned = True
        if unmasked := [tap.name for tap in self.taps if tap.mask is None]:
            warnings.warn(
                f"The inputs look padded, but {listing(unmasked)} gets no mask and so reads padding as data. "
                "Hand each recurrent layer the mask: layer(x, mask=mask).",
                stacklevel=4,
            )


def _norms_by_lag(squares: np.ndarray, mask: np.ndarray, tap: Tap) -> list[np.ndarray]:
    """For each example, the norms of its real steps from the last one that the layer read back to the first."""
    norms = [np.sqrt(example[is_real]) for example, is_real in zip(squares, mask, strict=True)]
    return norms if tap.layer.go_backwards else [by_step[::-1] for by_step in norms]


def _are_alike(y: Examples, predicted: Examples) -> bool:
    """Whether there is one output, with as many numbers as its target."""
    if not tf.is_tensor(y) or not tf.is_tensor(predicted):
        return False
    return y.shape[1:].num_elements() == (predicted.shape[1:].num_elements() or -1)


def _drive(tap: Tap) -> tf.Tensor:
    """The root mean square of the inputs times the kernel, at the real steps. NaN for a cell without a kernel."""
    kernel = getattr(tap.layer.cell, "kernel", None)
    if not isinstance(kernel, keras.Variable) or tuple(kernel.shape[:-1]) != (tap.inputs.shape[-1],):
        return np.nan
    inputs = tap.inputs[:, :MOST_DRIVEN]
    real = inputs if tap.mask is None else tf.boolean_mask(inputs, tap.mask[:, :MOST_DRIVEN])
    return tf.sqrt(tf.reduce_mean(tf.square(tf.cast(real, tf.float32) @ tf.cast(kernel, tf.float32))))


def _unit_error(tap: Tap) -> tf.Tensor:
    error = np.random.default_rng(0).normal(size=tap.last_output.shape[-1])
    return tf.ones_like(tap.last_output) * (error / np.linalg.norm(error))


def _state_squares(gradient: tf.Tensor, tap: Tap) -> tf.Tensor:
    # In float64, because the square of a float32 below 1e-19 is zero.
    states = tf.split(tf.square(tf.cast(gradient, tf.float64)), list(tap.sizes.values()), axis=-1)
    sums = [tf.reduce_sum(state, axis=-1) for state in states]
    return tf.stack([*sums, tf.add_n(sums)])


def _ragged_mean(rows: list[np.ndarray]) -> np.ndarray:
    """The mean at each position, over the rows that are long enough to have it."""
    total, count = np.zeros((2, max(map(len, rows))))
    for row in rows:
        total[: len(row)] += row
        count[: len(row)] += 1
    return total / count
