"""What `GradientFlow` notes for its findings, besides the gradients."""

import zlib
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from seqkit.backend import keras
from seqkit.gradients.chrono import gated_cells
from seqkit.gradients.dependence import has_distant_dependence
from seqkit.gradients.examples import real_steps, swapped, unpadded_steps
from seqkit.gradients.findings import NOTHING, WELL, Symptoms
from seqkit.gradients.probe import Probe
from seqkit.gradients.reach import WHOLE, Key, reach

UNSCALED = (keras.optimizers.SGD, keras.optimizers.Adagrad, keras.optimizers.Adadelta, keras.optimizers.Ftrl)


class Note(NamedTuple):
    """Of one epoch. The first three are the probe's vital signs."""

    loss: float
    constant_loss: float
    drive: float
    learning_rate: float
    training_loss: float
    validation_loss: float
    weights_checksum: float  # of `compute_weights_checksum`


def note(probe: Probe, logs: Mapping[str, float]) -> Note:
    """After the probe has measured."""
    loss, constant_loss, drive = probe.vital_signs
    rate = float(probe.model.optimizer.learning_rate)
    losses = logs.get("loss", np.nan), logs.get("val_loss", np.nan)
    return Note(loss, constant_loss, drive, rate, *losses, compute_weights_checksum(probe.model))


def compute_weights_checksum(model: keras.Model) -> int:
    """Return the CRC-32 of the model's weights, which identifies the epoch that restored weights come from."""
    checksum = 0
    for weight in model.get_weights():
        checksum = zlib.crc32(np.asarray(weight).tobytes(), checksum)
    return checksum


def recurrent_weights(probe: Probe) -> np.ndarray:
    """Those that are being trained, without the biases, end to end."""
    weights = [weight for layer in probe.layers for weight in layer.trainable_weights if weight.ndim > 1]
    return np.concatenate([np.empty(0), *(weight.numpy().ravel() for weight in weights)])


def symptoms(
    probe: Probe,
    notes: list[Note],
    current: Note,
    first_weights: np.ndarray,
    first_curves: Mapping[Key, np.ndarray],
    updates: int,
) -> Symptoms:
    """`notes` has one item for each epoch, of which `current` describes the weights that the model has now."""
    optimizer = getattr(probe.model.optimizer, "inner_optimizer", probe.model.optimizer)
    unit_errors = [
        curve for (source, _, state), curve in first_curves.items() if (source, state) == ("last_step", WHOLE)
    ]
    weights = recurrent_weights(probe)
    change = weights - first_weights if weights.shape == first_weights.shape else np.nan  # a layer was thawed
    losses = [np.fmin(noted.loss, noted.training_loss) for noted in notes]  # so that overfitting is no rise
    learned = _learned(current) if "loss" in probe.sources else np.nan
    loss_curve = first_curves.get(("loss", probe.taps[-1].name, WHOLE), np.zeros(1))
    strongest = int(loss_curve.argmax())  # which pooling may put anywhere
    reached = strongest + reach(loss_curve[strongest:]) + 1
    may_vanish = learned < WELL and reached < len(loss_curve)
    with np.errstate(all="ignore"):
        return Symptoms(
            first_loss=notes[0].loss,
            highest_loss=np.max(losses),
            learned=learned,
            from_beyond=_share_from_beyond(probe, reached, current) if may_vanish and learned >= NOTHING else np.nan,
            has_distant_dependence=may_vanish and _has_distant_dependence(probe, reached),
            drive=notes[0].drive,
            target_size=_target_size(probe),
            padding=_padding(probe),
            has_a_mask=any(tap.mask is not None for tap in probe.taps),
            growth=max(np.nan_to_num(curve, nan=np.inf).max() for curve in unit_errors),
            steps=len(loss_curve),
            reached=reached,
            has_gates=all(map(gated_cells, probe.layers)),
            learning_rate=max(noted.learning_rate for noted in notes),
            scales_its_steps=not isinstance(optimizer, UNSCALED),
            updates=updates,
            moved=float(np.linalg.norm(change) / np.linalg.norm(first_weights)),
        )


def _learned(last: Note) -> float:
    """NaN for a loss that goes below zero. The validation loss counts too, as the probe may be known by heart."""
    if not np.isfinite(last.loss):
        return -np.inf
    loss = np.fmax(last.loss, last.validation_loss)
    return 1 - loss / last.constant_loss if loss >= 0 and last.constant_loss > 0 else np.nan


def _share_from_beyond(probe: Probe, lag: int, last: Note) -> float:
    is_real = real_steps(probe.data[0])
    if is_real is None or not is_real.any(axis=1).all():
        return np.nan
    loss = probe.loss_on(probe.data[0])  # anew, as earlier weights may have been restored
    learned = last.constant_loss - loss
    return (probe.loss_on(swapped(probe.data[0], is_real, lag)) - loss) / learned if learned > 0 else np.nan


def _has_distant_dependence(probe: Probe, lag: int) -> bool:
    x, y = probe.data
    is_real = real_steps(x)
    if is_real is None:
        return False
    inputs, targets = ([a for a in keras.tree.flatten(arrays) if a.dtype.kind in "biuf"] for arrays in (x, y))
    inputs = [array for array in inputs if array.shape[:2] == is_real.shape]
    return bool(targets) and has_distant_dependence(inputs, targets, is_real, lag)


def _target_size(probe: Probe) -> float:
    """0 where they are the numbers of classes."""
    if "sparse" in str(getattr(probe.model.loss, "name", probe.model.loss)).lower():
        return 0
    targets = [y for y in keras.tree.flatten(probe.data[1]) if y.dtype.kind in "iuf"]
    return max((float(np.sqrt(np.mean(np.square(y, dtype=float)))) for y in targets), default=0)


def _padding(probe: Probe) -> float:
    """Padding that a layer reads first does little harm."""
    is_real = unpadded_steps(probe.data[0])
    unmasked = [tap.layer for tap in probe.taps if tap.mask is None]
    if is_real is None or not unmasked:
        return 0
    return max((is_real if layer.go_backwards else is_real[:, ::-1]).argmax(axis=1).mean() for layer in unmasked)
