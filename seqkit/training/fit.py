"""Fit one model to one task, through Keras' `fit`."""

import warnings
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from seqkit.backend import keras, on_ctrl_c, on_device
from seqkit.errors import tell
from seqkit.gradients.callback import GradientFlow
from seqkit.gradients.findings import Symptoms
from seqkit.gradients.reach import thin_lags
from seqkit.kinds.base import Trainable
from seqkit.kinds.settings import Settings
from seqkit.layers.swap import directions
from seqkit.model.builder import build
from seqkit.model.cells import CELLS
from seqkit.model.inputs import Batch
from seqkit.model.network import Network
from seqkit.model.options import ModelOptions
from seqkit.model.tracing import execution_path, keep_on_cpu
from seqkit.results import Bounds, Ending, Reach, Tables, top_layer
from seqkit.runs.checkpoints import Progress, restore_checkpoint, save_checkpoint
from seqkit.training.adversarial import train_adversarially
from seqkit.training.callbacks import EarlyStopping
from seqkit.training.feeding import batches_of
from seqkit.training.optimizer import make_optimizer
from seqkit.training.progress import showing_progress

# Several updates a call save overhead, but Ctrl-C has to wait for them.
MOST_UPDATES_A_CALL, MOST_STEPS_A_CALL = 25, 2_000_000


@dataclass
class Fit:
    network: Network  # with the best epoch's weights
    best_epoch: int  # 0 if no epoch improved on the starting weights
    last_epoch: int
    ending: Ending
    seconds: float
    parameters: int
    path: str  # "fused", or "keras" and why
    reach: list[Reach]
    symptoms: Symptoms
    bounds: Bounds | None
    tables: Tables


def fit(task: Trainable, checkpoint: Path | None = None, verbose: bool = False, in_brief: bool = False) -> Fit:
    """Train from scratch or, if `checkpoint` exists, from where it left off.

    `in_brief` saves the time that it takes to trace the gradient of the loss through time.
    """
    settings = task.settings
    with on_device(settings.device):
        model = compiled_model(task)
        network = Network(model, settings.device)
        x_probe, y_probe = task.probe()
        flow = GradientFlow(
            x_probe, None if in_brief else y_probe, settings.clipnorm, settings.tensorboard, verbose=False
        )
        bounds_before = _bounds(model, settings)
        progress = _train(task, network, flow, checkpoint, verbose)
        symptoms = replace(flow.symptoms, learning_rate=settings.learning_rate)
        model.set_weights(progress.best_weights)
        gates = _gates(model, settings, x_probe)

    reach = flow.reach_at(progress.best_epoch)
    return Fit(
        network=network,
        best_epoch=progress.best_epoch,
        last_epoch=progress.epoch,
        ending=progress.ending or "finished",
        seconds=progress.seconds,
        parameters=model.count_params(),
        path=execution_path(model),
        reach=reach,
        symptoms=symptoms,
        bounds=Bounds(before=bounds_before, after=_bounds(model, settings)) if bounds_before else None,
        tables={
            "history": pd.DataFrame(progress.history).assign(reach=flow.reach_by_epoch(top_layer(reach)["layer"])),
            "steps": flow.steps,
            "layer_norms": flow.layer_norms,
            "gradients": thin_lags(flow.profiles),
            "curves": thin_lags(flow.curves),
            "gates": gates,
        },
    )


def _train(task: Trainable, network: Network, flow: GradientFlow, checkpoint: Path | None, verbose: bool) -> Progress:
    model = network.model
    progress = Progress(best_weights=model.get_weights())
    if checkpoint and checkpoint.exists():
        progress = restore_checkpoint(checkpoint, model, flow)
        if verbose:
            tell(f"Resuming after epoch {progress.epoch}.")

    def save() -> None:
        if checkpoint:
            save_checkpoint(checkpoint, progress, model, flow)

    stopping = EarlyStopping(task, network, progress, on_progress=save)
    shown = (
        showing_progress(task, CELLS[task.settings.cell].title) if verbose else nullcontext(keras.callbacks.Callback())
    )
    with on_ctrl_c(stopping.interrupt), warnings.catch_warnings(), shown as show_progress:
        warnings.filterwarnings("ignore", "The inputs look padded")  # our inputs have a mask wherever they are
        model.fit(
            batches_of(task, epoch=lambda: progress.epoch + 1),
            initial_epoch=progress.epoch,
            epochs=0 if progress.ending else task.settings.epochs,
            callbacks=[flow, stopping, show_progress],
            shuffle=False,
            verbose=0,
        )
    if verbose and progress.ending == "interrupted":
        tell("Training stopped. Scoring the run so far, unless you press Ctrl-C again.")
    return progress


def compiled_model(task: Trainable, settings: Settings | None = None) -> keras.Model:
    """Build and compile the task's model, with `settings` in place of the task's own if given."""
    settings = settings or task.settings
    model = build(task.blueprint, settings, settings.seed)
    if settings.device == "cpu":
        keep_on_cpu(model)
    task.initialise(model)
    if task.nudge:
        train_adversarially(model, task.nudge)
    updates_a_call = MOST_STEPS_A_CALL // (task.longest * settings.batch_size)
    model.compile(
        make_optimizer(settings, task.updates_per_epoch, task.decays_biases),
        task.loss,
        steps_per_execution=int(np.clip(updates_a_call, 1, MOST_UPDATES_A_CALL)),
        jit_compile=False,  # beside a GPU Keras would use XLA, which compiles for each length and has no sparse updates
    )
    model.optimizer.build(model.trainable_variables)
    return model


def _bounds(model: keras.Model, options: ModelOptions) -> dict[str, float]:
    """Of the top layer, if the cell has any."""
    forward = directions(model.get_layer(options.layer_name(options.layers)))[0]
    return {key: bound.rate(forward, options) for key, bound in CELLS[options.cell].bounds.items()}


def _gates(model: keras.Model, options: ModelOptions, x: Batch) -> pd.DataFrame:
    """Of the first layer, if the cell has any."""
    gates = CELLS[options.cell].gates
    return gates(model, options.layer_name(1), x) if gates else pd.DataFrame(columns=["signal"])
