"""Show how far a training has come: as a bar in a terminal, and as a line every few seconds elsewhere."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from seqkit.backend import keras
from seqkit.errors import tell
from seqkit.kinds.base import Trainable

SECONDS_BETWEEN_LINES = 5
Show = Callable[[str, float], None]  # takes the words, and the share that is done


@contextmanager
def showing_progress(task: Trainable, title: str) -> Iterator[keras.callbacks.Callback]:
    if not sys.stderr.isatty():
        yield ShowProgress(task, title, lambda words, _: tell(words), SECONDS_BETWEEN_LINES)
        return
    columns = BarColumn(20), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        row = bar.add_task(f"{title}: starting", total=1)
        yield ShowProgress(task, title, lambda words, share: bar.update(row, description=words, completed=share), 0)


class ShowProgress(keras.callbacks.Callback):
    """The epoch, the loss and the most time that is left, at most once in so many `seconds`."""

    def __init__(self, task: Trainable, title: str, show: Show, seconds: float) -> None:
        super().__init__()
        self.task = task
        self.title = title
        self.show = show
        self.seconds = seconds
        self._epoch = 0  # counted from 0, as Keras does
        self._shown_at = time.perf_counter()
        self._start: tuple[float, int] | None = None  # the time and the updates done, once tracing is over

    def on_epoch_begin(self, epoch: int, logs: dict[str, float]) -> None:
        self._epoch = epoch

    def on_train_batch_end(self, batch: int, logs: dict[str, float]) -> None:
        now, settings, per_epoch = time.perf_counter(), self.task.settings, self.task.updates_per_epoch
        done, total = self._epoch * per_epoch + min(batch + 1, per_epoch), settings.epochs * per_epoch
        self._start = self._start or (now, done)
        began, done_before = self._start
        if now - self._shown_at > self.seconds and done > done_before:
            left = (total - done) * (now - began) / (done - done_before)
            epoch = f"{self.title}: epoch {self._epoch + 1} of {settings.epochs}"
            self.show(f"{epoch}, loss {logs['loss']:.4g}, at most {left:.0f} s left", done / total)
            self._shown_at = now
