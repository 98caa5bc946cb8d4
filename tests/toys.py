"""A cell and a kind of data from outside the package, written as docs/architecture.md says."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from seqkit.backend import keras
from seqkit.kinds.base import Kind, Predictor, State, Task, Validation
from seqkit.kinds.judge import Judge
from seqkit.kinds.settings import Settings
from seqkit.model.cells import Bound, Cell, draw_seed
from seqkit.model.inputs import Blueprint, Features, Output
from seqkit.options import Options, option
from seqkit.report.blocks import Table
from seqkit.results import Scores


@keras.saving.register_keras_serializable("toys")
class LeakyCell(keras.layers.Layer):
    """Keeps nine tenths of its state and adds its input. It has no recurrent matrix."""

    def __init__(self, units, seed=0, **arguments):
        super().__init__(**arguments)
        self.units = self.state_size = units
        self.seed = seed

    def build(self, shape):
        self.kernel = self.add_weight((shape[-1], self.units), keras.initializers.GlorotUniform(self.seed))

    def call(self, x, states):
        state = 0.9 * states[0] + keras.ops.matmul(x, self.kernel)
        return state, [state]

    def get_config(self):
        return super().get_config() | {"units": self.units, "seed": self.seed}


LEAKY = Cell(
    "Leaky",
    "#56B4E9",
    build=lambda options, rng, **arguments: keras.layers.RNN(LeakyCell(options.units, draw_seed(rng)), **arguments),
    count=lambda inputs, units: inputs * units,
    bounds={"leak": Bound("leak", rate=lambda layer, options: 0.9)},
    saved_classes=("toys.LeakyCell",),
)


class SumsFile(Options):
    skip: int = option(0, "Rows to skip.", ge=0)


class SumsSettings(SumsFile, Settings):
    """Rows of numbers, each followed by its total."""

    kind = "sums"


@dataclass
class SumsData:
    kind = "sums"
    rows: np.ndarray
    options: SumsFile
    warnings: list

    def summary(self):
        return {"rows": len(self.rows), "warnings": self.warnings}


def read(raw):
    rows = raw if isinstance(raw, np.ndarray) else np.loadtxt(raw, delimiter=",")
    return rows[:, :-1, None].astype("float32"), rows[:, -1:].astype("float32")


@dataclass
class SumsPredictor(Predictor):
    mean: float

    def encode(self, raw, options):
        return {"features": read(raw)[0]}

    def decode(self, outputs, raw, options):
        return pd.DataFrame({"total": outputs[:, 0]})

    def evaluate(self, network, raw, options):
        x, y = read(raw)
        error, of_mean = np.abs(network(x) - y).mean(), np.abs(self.mean - y).mean()
        return Scores({"mae": error}, {"mean": {"mae": of_mean}}, f"is off by {error:.2f}", {"rows": len(y)})

    def state(self):
        return State({"mean": self.mean}, {})


class SumsTask(Task):
    loss = "mse"
    updates_per_epoch = 40

    def __init__(self, data, settings):
        self.data = data
        self.settings = settings.with_defaults({"epochs": 3, "units": 4, "learning_rate": 0.03, "init": "chrono"})
        self.train, self.validation, self.test = np.array_split(data.rows, 3)
        self.longest = data.rows.shape[1] - 1
        self.blueprint = Blueprint([Features(1)], Output(1), longest_memory=self.longest)

    def batches(self, rng):
        return (read(rng.choice(self.train, self.settings.batch_size)) for _ in range(self.updates_per_epoch))

    def probe(self):
        return read(self.train[: self.probe_size])

    def validation_losses(self, network):
        x, y = read(self.validation)
        return pd.Series((network(x) - y)[:, 0] ** 2)

    def validate(self, network):
        return Validation(float(self.validation_losses(network).mean()))

    def finish(self, network):
        return SumsPredictor(self.train[:, -1].mean())

    def run_test(self, network, predictor, best_epoch):
        return predictor.evaluate(network, self.test, {})

    def score(self, outcomes):
        return outcomes[0]


class SumsKind(Kind):
    settings = SumsSettings
    data_options = SumsFile

    def load(self, file, options):
        given = SumsFile.parse(**options)
        return SumsData(np.loadtxt(file, delimiter=",", skiprows=given.skip), given, warnings=[])

    def task(self, data, settings, fold):
        return SumsTask(data, settings)

    def restore(self, settings, state):
        return SumsPredictor(**state.values)

    def judge(self, settings):
        return Judge("mae")

    def sections(self, summary, predictions):
        return {"Totals": [Table(pd.DataFrame([summary["details"]]), "The rows that were scored.")]}
