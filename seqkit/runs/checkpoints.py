"""The state of a training after an epoch, from which it goes on to the very same weights."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zipfile import BadZipFile

import numpy as np

from seqkit.errors import InputError
from seqkit.results import Ending
from seqkit.runs.files import replacing

if TYPE_CHECKING:
    import keras

    from seqkit.gradients.callback import GradientFlow


@dataclass
class Progress:
    best_weights: list[np.ndarray]
    best_epoch: int = 0  # 0 if no epoch has improved on the starting weights
    history: list[dict[str, float]] = field(default_factory=list)  # epoch, loss and val_loss, from epoch 0
    ending: Ending | None = None  # set when training must stop
    seconds: float = 0.0

    @property
    def epoch(self) -> int:
        """The last one that is complete."""
        return len(self.history) - 1


def save_checkpoint(path: Path, progress: Progress, model: keras.Model, flow: GradientFlow) -> None:
    arrays: dict[str, Any] = {
        "facts": json.dumps([progress.history, progress.best_epoch, progress.ending, progress.seconds]),
        **{f"variable/{i}": variable.numpy() for i, variable in enumerate(_variables(model))},
        **{f"best/{i}": weight for i, weight in enumerate(progress.best_weights)},
        **{f"flow/{name}": values for name, values in flow.get_log().items()},
    }
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez(file, **arrays)


def restore_checkpoint(path: Path, model: keras.Model, flow: GradientFlow) -> Progress:
    """Put the model, its optimizer and the callback back as they were."""
    try:
        with path.open("rb") as file, np.load(file) as saved:
            history, best_epoch, ending, seconds = json.loads(saved["facts"].item())
            for i, variable in enumerate(_variables(model)):
                variable.assign(saved[f"variable/{i}"])
            flow.set_log({name.removeprefix("flow/"): saved[name] for name in saved if name.startswith("flow/")})
            best_weights = [saved[f"best/{i}"] for i in range(len(model.weights))]
    except BadZipFile, EOFError, KeyError, OSError, ValueError:
        raise InputError(f"The checkpoint {path} is damaged. Start again with --overwrite.") from None
    return Progress(best_weights, best_epoch, history, ending, seconds)


def _variables(model: keras.Model) -> list[keras.Variable]:
    return [*model.variables, *model.optimizer.variables]
