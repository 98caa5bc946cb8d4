"""What happens around the updates of one fit: validation, early stopping and Ctrl-C."""

import signal
import time
from collections.abc import Callable

import numpy as np

from seqkit.backend import keras
from seqkit.kinds.base import Trainable, Validation
from seqkit.model.network import Network
from seqkit.results import Ending
from seqkit.runs.checkpoints import Progress

Logs = dict[str, float]


class EarlyStopping(keras.callbacks.Callback):
    """After each epoch: validates, remembers the best weights, and decides whether to go on.

    It keeps `progress` up to date, and calls `on_progress` after each whole epoch.
    """

    def __init__(
        self, task: Trainable, network: Network, progress: Progress, on_progress: Callable[[], None] = lambda: None
    ) -> None:
        super().__init__()
        self.task = task
        self.network = network
        self.progress = progress
        self.on_progress = on_progress
        self._interrupted = False
        self._began = time.perf_counter() - progress.seconds
        if not progress.history:
            self._record(training_loss=np.nan)

    def interrupt(self) -> None:
        """The first Ctrl-C ends training after the current updates; a second one aborts as usual."""
        self._interrupted = True
        signal.signal(signal.SIGINT, signal.default_int_handler)

    def on_train_batch_end(self, batch: int, logs: Logs) -> None:
        self.model.stop_training = self._interrupted

    def on_epoch_end(self, epoch: int, logs: Logs) -> None:
        progress = self.progress
        validation = self._record(logs["loss"])
        weights = self.model.get_weights()
        loss = validation.loss if validation else logs["loss"]
        is_finite = np.isfinite(loss) and all(np.isfinite(weight).all() for weight in weights)
        lowest = np.nanmin([np.inf, *(earlier["val_loss"] for earlier in progress.history[:-1])])
        is_best = validation is None or validation.is_good_enough or loss < lowest + validation.noise
        if is_finite and is_best:
            progress.best_epoch, progress.best_weights = progress.epoch, weights
        progress.ending = self._ending(is_finite, validation)
        self.model.stop_training = progress.ending is not None
        if not self._interrupted:
            self.on_progress()

    def _record(self, training_loss: float) -> Validation | None:
        validation = self.task.validate(self.network)
        validation_loss = validation.loss if validation else np.nan
        self.progress.history.append(
            {"epoch": self.progress.epoch + 1, "loss": training_loss, "val_loss": validation_loss}
        )
        self.progress.seconds = time.perf_counter() - self._began
        return validation

    def _ending(self, is_finite: bool, validation: Validation | None) -> Ending | None:
        patience = self.task.settings.patience
        if self._interrupted:
            return "interrupted"
        if not is_finite:
            return "diverged"
        if validation and validation.is_good_enough:
            return "solved"
        if patience and self.progress.epoch - self.progress.best_epoch >= patience:
            return "stopped early"
        return None
