"""A task's batches as a `tf.data.Dataset`."""

from collections.abc import Callable, Iterator

import numpy as np

from seqkit.backend import keras, tf
from seqkit.kinds.base import Example, Trainable, WeightedExample


def batches_of(task: Trainable, epoch: Callable[[], int]) -> tf.data.Dataset:
    """Each pass is seeded by the number of its epoch, so that a resumed training sees the same batches.

    `Dataset.from_generator` would take longer over each batch than a small model does.
    """

    def new_pass() -> Iterator[Example | WeightedExample]:
        return task.batches(np.random.default_rng([task.settings.seed, 0, epoch()]))

    current = new_pass()
    specs = keras.tree.map_structure(_spec, next(current))

    def next_arrays(number: int) -> list[np.ndarray]:
        nonlocal current
        if number == 0:
            current = new_pass()
        batch = next(current)
        if number == task.updates_per_epoch - 1:
            assert next(current, None) is None, "The task has more batches than `updates_per_epoch`."
        return keras.tree.flatten(batch)

    def next_batch(number: tf.Tensor) -> object:
        flat = keras.tree.flatten(specs)
        tensors = tf.numpy_function(next_arrays, [number], [spec.dtype for spec in flat])
        for tensor, spec in zip(tensors, flat, strict=True):
            tensor.set_shape(spec.shape)
        return keras.tree.pack_sequence_as(specs, tensors)

    options = tf.data.Options()
    options.autotune.enabled = False  # its thread sleeps twice as long each time, and an epoch's end waits for it
    options.experimental_optimization.apply_default_optimizations = False  # one would make batches out of turn
    numbers = tf.data.Dataset.range(task.updates_per_epoch)
    return numbers.map(tf.autograph.experimental.do_not_convert(next_batch)).with_options(options)


def _spec(array: np.ndarray) -> tf.TensorSpec:
    """Any batch size and, for a sequence, any length. 2-D floats, such as targets, keep their width."""
    shape: list[int | None] = [None, *array.shape[1:]]
    if array.ndim > 2 or (array.ndim == 2 and array.dtype.kind != "f"):
        shape[1] = None
    return tf.TensorSpec(shape, array.dtype)
