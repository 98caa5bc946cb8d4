"""The model that a run keeps: the last fold's, or its refit on all rows."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from seqkit.kinds.base import Predictor, Task
from seqkit.model.network import Network
from seqkit.results import ABNORMAL_ENDINGS, Facts

if TYPE_CHECKING:
    from seqkit.training.fit import Fit

MAX_REFIT_LOSS_RATIO = 2  # to the scored model's validation loss; above it, a refit has diverged


@dataclass
class FinalModel:
    network: Network
    predictor: Predictor
    details: Facts  # of `Task.final_details`
    refit: Fit | None  # also when it ended early, in which case `network` is the scored model


def build_final_model(
    task: Task, scored: Fit, predictor: Predictor, checkpoint: Path | None = None, verbose: bool = False
) -> FinalModel:
    """Refit the last fold's `scored` model on all rows, if the settings of that fold's `task` ask for it."""
    from seqkit.training.fit import fit

    network, refit = scored.network, None
    refit_task = None if scored.ending == "interrupted" else task.refit(network, predictor, scored.best_epoch)
    if refit_task:
        refit = fit(refit_task, checkpoint, verbose, in_brief=True)
        # A refit holds nothing out. But it trains on the validation rows, so it must not be far worse on them.
        max_loss = MAX_REFIT_LOSS_RATIO * task.validation_losses(network).mean()
        if refit.ending != "interrupted" and not task.validation_losses(refit.network).mean(skipna=False) <= max_loss:
            refit.ending = "diverged"
        if refit.ending not in ABNORMAL_ENDINGS:
            network, predictor = refit.network, refit_task.finish(refit.network)
    return FinalModel(network, predictor, task.final_details(network, predictor), refit)
