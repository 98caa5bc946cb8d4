"""A trained run: its results, its model, and its folder."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from seqkit.errors import InputError
from seqkit.kinds import KINDS
from seqkit.kinds.base import Kind, Predictor
from seqkit.kinds.settings import Settings
from seqkit.model.cells import CELLS
from seqkit.model.inputs import Arrays
from seqkit.model.network import Network
from seqkit.model.served import ServedNetwork
from seqkit.options import FilePath
from seqkit.results import BareModel, Evaluation, Finding, Metrics, PlainRNN, Reach, Results, Summary, Tables
from seqkit.runs.encoding import jsonable
from seqkit.runs.files import holds_finished_work, new_folder
from seqkit.runs.format import Stored, read_run, write_run

if TYPE_CHECKING:
    import keras
    from matplotlib.figure import Figure

    from seqkit.report.blocks import Picture


class Run:
    """What `train` returns and `load` reads back.

    Attributes:
        settings: Every option, as it was resolved.
        results: All that the training found.
        tables: The gradients and the course of training, by the names of their CSV files.
        predictions: Every held-out prediction of the scored model, beside its actual value.
        predictor: The way from raw input to the model, and from its output to answers.
        network: The model as a function of one batch.
    """

    def __init__(
        self,
        settings: Settings,
        results: Results,
        tables: Tables,
        predictions: pd.DataFrame,
        predictor: Predictor,
        network: Network,
    ) -> None:
        self.settings = settings
        self.results = results
        self.tables = tables
        self.predictions = predictions
        self.predictor = predictor
        self.network = network

    def __repr__(self) -> str:
        return f"<Run: {self.answer}>"

    def _repr_html_(self) -> str:
        from seqkit.report.page import run_in_notebook

        return run_in_notebook(self.summary(), self._title(), self._main_picture())

    @property
    def kind(self) -> Kind:
        return KINDS[self.settings.kind]

    @property
    def metrics(self) -> Metrics:
        """The model's scores on held-out data."""
        return self.results["metrics"]

    @property
    def baselines(self) -> dict[str, Metrics]:
        """Each baseline's scores on the same data."""
        return self.results["baselines"]

    @property
    def reach(self) -> list[Reach]:
        """For each layer and direction, how far back the gradient travels."""
        return self.results["reach"]

    @property
    def memory(self) -> int | None:
        """How many of the last steps the model gains from: rows, or tokens."""
        return self.results["memory"]

    @property
    def bare_model(self) -> BareModel | None:
        """The cell, metrics, reach and memory of the bare model, or None with `plain_rnn=False`."""
        return self.results["bare_model"]

    @property
    def plain_rnn(self) -> PlainRNN | None:
        """The same for the bare model with a SimpleRNN, and what it `lacks` compared with `bare_model`."""
        return self.results["plain_rnn"]

    @property
    def findings(self) -> list[Finding]:
        """What is wrong with the training, the likeliest cause first, each with the flag that mends it."""
        return self.results["findings"]

    @property
    def subject(self) -> str:
        """What it predicts, and from which file."""
        return self.kind.subject(self.settings, self.results["data"])

    @property
    def answer(self) -> str:
        """The result in two or three short sentences."""
        return self.results["answer"]

    @property
    def verdict(self) -> str:
        """The result in full, with its tests, the gradient's reach and the model's memory."""
        return self.results["verdict"]

    @property
    def warnings(self) -> list[str]:
        return self.results["warnings"]

    @property
    def seconds(self) -> float:
        """The time that training took."""
        return self.results["seconds"]

    @property
    def model(self) -> "keras.Model":
        return self.network.model

    @property
    def gradients(self) -> pd.DataFrame:
        """As `GradientFlow.profiles`: epoch, source, layer, state, lag and norm."""
        return self.tables["gradients"]

    def summary(self) -> Summary:
        """The results as `train --json` prints them."""
        return {
            "kind": self.settings.kind,
            "cell": self.settings.cell,
            "init": self.settings.init,
            "units": self.settings.units,
            "clipnorm": self.settings.clipnorm,
            "seed": self.settings.seed,
            **self.results,
        }

    def predict(self, raw: object, **options: object) -> pd.DataFrame:
        """Forecasts or labels.

        Args:
            raw: New data of the run's kind. For series: a file, a DataFrame, loaded data or a sequence of values.
                For text: one text, many, a DataFrame or a `pathlib.Path`.
            options: How to read it, as for the loader. Also `keep`, for columns to copy to the result; `model`,
                for a baseline to use; and for text `explain=True`.
        """
        first, *rest = self.stream(raw, **options)
        return pd.concat([first, *rest]) if rest else first

    def stream(self, raw: object, **options: object) -> Iterator[pd.DataFrame]:
        """As `predict(raw, **options)`, a few thousand rows at a time."""
        return self.predictor.predict(self.network, raw, options)

    def evaluate(self, raw: object, **options: object) -> Evaluation:
        """Score the model and its baselines on new labelled data, leaving out any that it trained on.

        Args:
            raw: A file, a DataFrame or loaded data.
            options: How to read it, as for the loader.
        """
        scores = self.predictor.evaluate(self.network, raw, options)
        evaluation = Evaluation(
            metrics=scores.metrics,
            baselines=scores.baselines,
            details=scores.details,
            warnings=scores.warnings,
            verdict=scores.verdict("The model"),
        )
        return jsonable(evaluation)

    def encode(self, raw: object, **options: object) -> Arrays:
        """The model's inputs by name for `predict(raw, **options)`, to serve it elsewhere. Needs no TensorFlow."""
        return self.predictor.encode(raw, options)

    def decode(self, outputs: np.ndarray, raw: object, **options: object) -> pd.DataFrame:
        """What `predict` returns, from the model's `outputs` for `encode(raw, **options)`. Needs no TensorFlow."""
        return self.predictor.decode(outputs, raw, options)

    def save(self, path: FilePath, overwrite: bool = False) -> None:
        """Write the run's folder, whole or not at all.

        Args:
            path: The folder.
            overwrite: Whether to replace a run that is there. Files that you added to it are kept.
        """
        if self.results["ending"] == "interrupted" and holds_finished_work(Path(path)):
            raise InputError(f"This run was interrupted, so it does not replace {path}. Save it elsewhere.")
        if isinstance(self.network, ServedNetwork):
            raise InputError("This run came from a serving folder. Copy that folder instead.")
        with new_folder(Path(path), overwrite) as folder:
            write_run(folder, as_stored(self), {"config.toml": self.settings.to_toml(), "report.html": self._page()})

    def plot(self, path: FilePath | None = None) -> "Figure":
        """Draw the report's first figure, such as forecasts against actual values, and save it if given a `path`."""
        from seqkit.plotting import saved_if_asked

        return saved_if_asked(self._main_picture().figure, path)

    def _title(self) -> str:
        return f"{CELLS[self.settings.cell].title} on {self.subject}"

    def _main_picture(self) -> "Picture":
        from seqkit.report.page import main_picture

        has_details = not isinstance(self.network, ServedNetwork)
        own_sections = self.kind.sections(self.summary(), self.predictions) if has_details else {}
        return main_picture(self.summary(), self.tables, own_sections)

    def _page(self) -> str:
        from seqkit.report.page import run_page

        summary = self.summary()
        settings = self.settings.model_dump(exclude=set(self.settings.paths))
        return run_page(summary, self.tables, self._title(), self.kind.sections(summary, self.predictions), settings)


def as_stored(run: Run) -> Stored:
    settings, state = run.settings.model_dump(), run.predictor.state()
    return Stored(run.settings.kind, settings, run.results, run.tables, run.predictions, state, run.network)


def load(path: FilePath) -> Run:
    """Open a run. This runs no code from it, and refuses one that is damaged.

    Args:
        path: The folder that `train`, `Run.save` or `export_serving` wrote.
    """
    stored = read_run(Path(path))
    if stored.kind not in KINDS or stored.settings["cell"] not in CELLS:
        raise InputError(
            f"{path} has a kind of data or a cell that is not seqkit's own. Add that first, as with seqkit.add_cell."
        )
    kind = KINDS[stored.kind]
    settings = kind.settings.parse(**kind.migrate(stored.settings))
    predictor = kind.restore(settings, stored.predictor)
    return Run(settings, stored.results, stored.tables, stored.predictions, predictor, stored.network)
