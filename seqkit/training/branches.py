"""Train several independent models on the same batches, as branches of one Keras model."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass

import pandas as pd

from seqkit.backend import keras, on_device
from seqkit.gradients.clipping import Clipper
from seqkit.gradients.probe import Probe
from seqkit.gradients.reach import WHOLE, summarise, tabulate, thin_lags
from seqkit.internals import shadowed
from seqkit.kinds.base import Trainable
from seqkit.kinds.settings import Settings
from seqkit.model.cells import CELLS
from seqkit.model.network import Network
from seqkit.results import Reach
from seqkit.runs.checkpoints import Progress
from seqkit.training.callbacks import EarlyStopping, Logs
from seqkit.training.feeding import batches_of
from seqkit.training.fit import compiled_model
from seqkit.training.progress import showing_progress


@dataclass
class BranchFit:
    """One trained branch, with the weights of its best epoch."""

    network: Network
    reach: list[Reach]
    curves: pd.DataFrame  # the `last_step` gradient norms of those weights, with the columns of `GradientFlow.curves`
    has_diverged: bool


class _BranchedModel(keras.Model):
    """Runs each compiled branch's own `train_step`, so no loss, optimizer state or gradient norm is shared."""

    def __init__(self, branches: list[keras.Model]) -> None:
        super().__init__()
        self.branches = branches
        self.built = True
        self.compile(optimizer=None, steps_per_execution=branches[0].steps_per_execution, jit_compile=False)

    def train_step(self, data: object) -> Logs:
        losses = {branch.name: branch.train_step(data)["loss"] for branch in self.branches}
        return losses | {"loss": losses[self.branches[0].name]}  # "loss" is the one that the progress bar shows


class _BranchValidation(keras.callbacks.Callback):
    """Calls each branch's `EarlyStopping` until that branch has ended, and stops training when all have."""

    def __init__(self, callbacks: list[EarlyStopping]) -> None:
        super().__init__()
        self.callbacks = callbacks
        for callback in callbacks:
            callback.set_model(callback.network.model)

    def on_epoch_end(self, epoch: int, logs: Logs) -> None:
        for callback in self.callbacks:
            if not callback.progress.ending:
                callback.on_epoch_end(epoch, {"loss": logs[callback.model.name]})
        self.model.stop_training = all(callback.progress.ending for callback in self.callbacks)


def fit_branches(task: Trainable, branches: Sequence[Settings], epoch_count: int, verbose: bool) -> list[BranchFit]:
    """Train one model for each item of `branches`, with the weights that it would reach if trained alone.

    The models share the input pipeline and one traced training function, which costs less than a fit for each.

    Args:
        task: Supplies the batches, the validation and the training options.
        branches: Each model's settings. They have different cells and the training options of `task`.
        epoch_count: Epochs to run, which may be fewer than the learning-rate schedule spans.
        verbose: Whether to print progress on stderr.
    """
    settings = task.settings
    with on_device(settings.device), ExitStack() as stack:
        models = [compiled_model(task, branch) for branch in branches]
        x_probe, _ = task.probe()
        probes = [Probe(model, x_probe, None, ["last_step"], checks_padding=False) for model in models]
        initial_norms = [probe() for probe in probes]
        validators = [
            EarlyStopping(task, Network(model, settings.device), Progress(model.get_weights())) for model in models
        ]
        for model in models:
            stack.enter_context(shadowed(model.optimizer, apply=Clipper(model, settings.clipnorm)))
        title = f"Bare {' and '.join(CELLS[branch.cell].title for branch in branches)}"
        progress_bar = [stack.enter_context(showing_progress(task, title))] if verbose else []
        _BranchedModel(models).fit(
            batches_of(task, epoch=lambda: max(validator.progress.epoch for validator in validators) + 1),
            epochs=epoch_count,
            callbacks=[_BranchValidation(validators), *progress_bar],
            shuffle=False,
            verbose=0,
        )

        fits = []
        for validator, probe, initial in zip(validators, probes, initial_norms, strict=True):
            progress = validator.progress
            validator.model.set_weights(progress.best_weights)
            final = {key: norms for key, norms in probe().items() if key[2] == WHOLE}
            reach = [summarise(key[1], initial[key], norms) for key, norms in final.items()]
            curves = tabulate({key: [norms] for key, norms in final.items()}, [progress.best_epoch])
            has_diverged = progress.ending == "diverged"
            fits.append(BranchFit(validator.network, reach, thin_lags(curves.drop(columns="state")), has_diverged))
        return fits
