"""The Keras callback that logs gradients through time and clips them."""

import json
from collections import defaultdict
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from seqkit.backend import keras
from seqkit.errors import InputError, require_extra
from seqkit.gradients.clipping import Clipper, check_clippable
from seqkit.gradients.examples import Examples
from seqkit.gradients.findings import Symptoms, diagnose
from seqkit.gradients.probe import SOURCES, Probe
from seqkit.gradients.reach import WHOLE, Key, reach, summarise, tabulate
from seqkit.gradients.symptoms import Note, compute_weights_checksum, note, recurrent_weights, symptoms
from seqkit.internals import shadowed
from seqkit.options import FilePath, TrainingOptions
from seqkit.results import Finding, Reach, show_finding

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class GradientFlow(keras.callbacks.Callback):
    """Profile the gradient through time before training and after each epoch, and clip its global norm.

    When a training ends badly, `findings` names the likely causes and what to change.

    Args:
        x_probe: A few of the model's inputs to measure on; 32 is plenty.
        y_probe: Their targets. Without them, there is no profile of the loss.
        clipnorm: Limit on the global gradient norm, or None to only observe.
        log_dir: A folder to which the measurements also go, for TensorBoard.
        verbose: Whether to print the findings when training ends.

    >>> model = keras.Sequential([keras.Input((5, 1)), keras.layers.GRU(4), keras.layers.Dense(1)])
    >>> model.compile("adam", "mse")
    >>> x, y = np.ones((8, 5, 1)), np.ones(8)
    >>> flow = GradientFlow(x, y, clipnorm=1.0)
    >>> _ = model.fit(x, y, batch_size=4, callbacks=[flow], verbose=0)
    >>> len(flow.steps), flow.profiles.epoch.unique().tolist()
    (2, [0, 1])
    """

    def __init__(
        self,
        x_probe: Examples,
        y_probe: Examples = None,
        clipnorm: float | None = 1.0,
        log_dir: FilePath | None = None,
        verbose: bool = True,
    ) -> None:
        super().__init__()
        if log_dir is not None:
            require_extra("tensorboard", "tensorboard")
        self.clipnorm = TrainingOptions.parse(clipnorm=clipnorm).clipnorm
        self._examples, self._log_dir = (x_probe, y_probe), log_dir
        self.verbose = verbose
        self._in_batch = False
        self._forget()

    def _forget(self) -> None:
        self._epochs: list[int] = []
        self._norms: dict[Key, list[np.ndarray]] = defaultdict(list)
        self._squares: list[np.ndarray] = []  # each (steps, layers)
        self._clipper: Clipper | None = None
        self._logged = 0
        self._notes: list[Note] = []  # for the findings, at each epoch
        self._first_weights = np.empty(0)

    @property
    def _layers(self) -> list[str]:
        return self._clipper.layers if self._clipper else []

    @property
    def profiles(self) -> pd.DataFrame:
        """Columns epoch (0 is before training), source, layer, state, lag and norm."""
        return tabulate({key: v for key, v in self._norms.items() if key[2] != WHOLE}, self._epochs)

    @property
    def curves(self) -> pd.DataFrame:
        """As `profiles`, with each layer's states taken together as one vector."""
        whole = {key: v for key, v in self._norms.items() if key[2] == WHOLE}
        return tabulate(whole, self._epochs).drop(columns="state")

    @property
    def steps(self) -> pd.DataFrame:
        """Columns step, norm (global, before clipping), clipped and skipped."""
        norm = np.sqrt(self._all_squares().sum(axis=1))
        is_finite = np.isfinite(norm)
        clipped = is_finite & (norm > (self.clipnorm or np.inf))
        skipped = ~is_finite & (self.clipnorm is not None)
        step = np.arange(1, len(norm) + 1)
        return pd.DataFrame({"step": step, "norm": norm, "clipped": clipped, "skipped": skipped})

    @property
    def layer_norms(self) -> pd.DataFrame:
        """Columns step, layer and norm: each layer's weight gradient before clipping."""
        norms = np.sqrt(self._all_squares())  # (steps, layers)
        index = pd.MultiIndex.from_product([range(1, len(norms) + 1), self._layers], names=["step", "layer"])
        return pd.Series(norms.ravel(), index).reset_index(name="norm")

    @property
    def reach(self) -> list[Reach]:
        """For each layer and direction, the reach before training and with the weights that training left."""
        return self.reach_at(self._epochs[self._find_current_index()]) if self._epochs else []

    def _find_current_index(self) -> int:
        """Return the index in `_epochs` of the model's present weights, or -1 if they are those of no epoch.

        That is an earlier epoch after `EarlyStopping(restore_best_weights=True)`, in any order of the callbacks.
        """
        checksum = compute_weights_checksum(self._probe.model)
        return max((index for index, noted in enumerate(self._notes) if noted.weights_checksum == checksum), default=-1)

    @property
    def findings(self) -> list[Finding]:
        """Each with its cause, evidence and fix, the likeliest first. A model that learned well has none."""
        return diagnose(self.symptoms) if self._epochs else []

    @property
    def symptoms(self) -> Symptoms:
        """The measurements that the findings rest on."""
        first_curves = {key: curves[0] for key, curves in self._norms.items()}
        current = self._notes[self._find_current_index()]
        return symptoms(self._probe, self._notes, current, self._first_weights, first_curves, len(self._all_squares()))

    def reach_at(self, epoch: int) -> list[Reach]:
        """As `reach`, after this `epoch`."""
        return [
            summarise(layer, curves[0], curves[self._epochs.index(epoch)])
            for (source, layer, state), curves in self._norms.items()
            if source == "last_step" and state == WHOLE
        ]

    def reach_by_epoch(self, layer: str) -> list[int]:
        """The reach of one `layer`, from before training on."""
        return [reach(norms) for norms in self._norms["last_step", layer, WHOLE]]

    def plot(self, path: FilePath | None = None, source: str = "last_step") -> "Figure":
        """Draw norm against lag for one `source`, before and after training, and save it if given a `path`."""
        from seqkit.gradients.figures import flow_figure
        from seqkit.plotting import saved_if_asked

        epoch = self._epochs[self._find_current_index()] if self._epochs else None
        return saved_if_asked(flow_figure(self.curves, source, epoch), path)

    def on_train_begin(self, logs: object = None) -> None:
        if getattr(self.model.train_function, "params", None) is self.params:
            raise InputError("One fit takes one GradientFlow. For other examples, call gradient_profile.")
        check_clippable(self.model)
        if self._clipper and self._probe.model is not self.model:
            self._forget()
        self._drain()
        sources = SOURCES if self._examples[1] is not None else ["last_step"]
        self._probe: Probe = Probe(self.model, *self._examples, sources)
        self._clipper = Clipper(self.model, self.clipnorm)
        if not self._epochs:
            self._profile(0, logs={})
            self._first_weights = recurrent_weights(self._probe)
        else:
            self._probe()  # which finds the layers that the findings speak of, even if no epoch is left
        self._install(self._clipper)

    def _install(self, clipper: Clipper) -> None:
        """Give the model a training function of our own, traced while the clipper stands in for `apply`."""
        model = self.model
        original = self._original = model.train_function
        with shadowed(model, train_step=clipper.checking(model.train_step)):
            model.make_train_function(force=True)
        traced = model.train_function

        def train_function(iterator: object) -> object:
            if not self._in_batch:  # left over from a `fit` that raised, and so never ended
                model.train_function = original
                return original(iterator)
            self._in_batch = False
            with shadowed(model.optimizer, apply=clipper):
                return traced(iterator)

        vars(train_function)["params"] = self.params  # which every callback of this fit shares
        model.train_function = train_function

    def on_train_batch_begin(self, batch: int, logs: object = None) -> None:
        self._undrained += self.model.steps_per_execution
        if self._clipper and self._undrained > self._clipper.capacity:
            self._drain(pending=self.model.steps_per_execution)
        self._in_batch = True

    def on_epoch_end(self, epoch: int, logs: dict[str, float] | None = None) -> None:
        self._drain()
        self._profile(max(epoch, self._epochs[-1]) + 1, logs or {})

    def on_train_end(self, logs: object = None) -> None:
        self.model.train_function = self._original
        if not self.verbose:
            return
        for finding in self.findings:
            print(show_finding(finding))
        if skipped := np.count_nonzero(~np.isfinite(self._all_squares()).all(axis=1)):
            print(f"Updates whose gradient was not finite: {skipped:,}. Check the training data for NaN.")

    def _drain(self, pending: int = 0) -> None:
        """Move the clipper's log here, before its ring of `capacity` steps comes round."""
        if self._clipper and len(squares := self._clipper.drain()):
            self._squares.append(squares)
        self._undrained = pending

    def _all_squares(self) -> np.ndarray:
        self._drain()
        return np.concatenate([np.empty((0, len(self._layers))), *self._squares])

    def _profile(self, epoch: int, logs: dict[str, float]) -> None:
        for key, norms in self._probe().items():
            self._norms[key].append(norms)
        self._epochs.append(epoch)
        self._notes.append(note(self._probe, logs))
        if self._log_dir is not None:
            from seqkit.gradients.tensorboard import log_epoch, log_figures

            log_epoch(self._log_dir, epoch, self.reach, self.layer_norms.query("step > @self._logged"))
            log_figures(self._log_dir, epoch, {"gradient_through_time": self.plot()})
            self._logged = len(self._all_squares())

    def get_log(self) -> dict[str, np.ndarray]:
        """All that was measured, as arrays for a checkpoint."""
        norms = {json.dumps(key): np.stack(curves) for key, curves in self._norms.items()}
        for_findings = {"notes": np.array(self._notes), "first_weights": self._first_weights}
        return {"epochs": np.array(self._epochs), "squares": self._all_squares(), **for_findings, **norms}

    def set_log(self, log: dict[str, np.ndarray]) -> None:
        """Go on from the `log` that `get_log` gave."""
        self._epochs = log.pop("epochs").tolist()
        self._squares = [log.pop("squares")]
        self._notes = [Note(*row) for row in log.pop("notes")]
        self._first_weights = log.pop("first_weights")
        self._logged = len(self._squares[0])
        self._norms.update({tuple(json.loads(key)): list(curves) for key, curves in log.items()})
