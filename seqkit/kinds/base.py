"""What a kind of data provides: a `Kind`, whose loader gives `Data`, whose `Task` trains and leaves a `Predictor`."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol

from seqkit.errors import InputError
from seqkit.kinds.settings import Settings, Sweep
from seqkit.model.inputs import Arrays, Batch, Blueprint
from seqkit.model.network import Network
from seqkit.model.sizes import check_memory
from seqkit.options import Keywords, Options
from seqkit.results import Distances, Facts, Finding, Metrics, Reach, Scores, Summary

if TYPE_CHECKING:
    import keras
    import numpy as np
    import pandas as pd

    from seqkit.gradients.findings import Symptoms
    from seqkit.kinds.judge import Judge
    from seqkit.report.blocks import Sections
    from seqkit.significance import Noise

FEWEST_TO_STANDARDISE = 4  # sequences in a batch
CLEAR_LEAD = 0.03  # of a baseline over the blind ones, as a share of their score
type Example = tuple[Batch, np.ndarray]  # inputs and targets
type WeightedExample = tuple[Batch, np.ndarray, np.ndarray]


class Data(Protocol):
    """What a loader returns. A resumed job knows it again by its attributes that are arrays or DataFrames."""

    kind: ClassVar[str]  # its key in the table of kinds

    @property
    def options(self) -> Options:
        """Those that it was loaded with."""

    @property
    def warnings(self) -> list[str]: ...

    def summary(self) -> Facts:
        """What `inspect` shows."""


class State(NamedTuple):
    """A predictor as it is saved."""

    values: dict[str, Any]  # plain JSON
    arrays: Arrays


class Predictor(ABC):
    """All that a run keeps besides its model: the way from raw input to answers, and the baselines."""

    @abstractmethod
    def encode(self, raw: object, options: Keywords) -> Arrays:
        """The model's inputs by name."""

    @abstractmethod
    def decode(self, outputs: np.ndarray, raw: object, options: Keywords) -> pd.DataFrame:
        """The model's output for `encode(raw)`, in the user's terms."""

    def predict(self, network: Network, raw: object, options: Keywords) -> Iterator[pd.DataFrame]:
        """Predictions, in as many pieces as flat memory takes."""
        yield self.decode(network(self.encode(raw, options)), raw, options)

    @abstractmethod
    def evaluate(self, network: Network, raw: object, options: Keywords) -> Scores:
        """Score the model and the baselines on new labelled data."""

    def state(self) -> State:
        """What `Kind.restore` needs besides the settings."""
        return State({}, {})


class Validation(NamedTuple):
    loss: float
    is_good_enough: bool = False  # ends the training at once
    noise: float = 0  # by which the loss may exceed the lowest so far, and this epoch still be kept


class Nudge(NamedTuple):
    """What adversarial training moves, and how far."""

    input: str
    length: float  # of the move, over all of a sequence's steps


class Trainable(ABC):
    """One split of one data set, ready to fit. Construction checks the input; heavy work waits until needed."""

    settings: Settings  # with this kind's defaults filled in
    blueprint: Blueprint
    loss: str | Callable[[keras.KerasTensor, keras.KerasTensor], keras.KerasTensor]
    updates_per_epoch: int
    longest: int  # steps in the longest sequence
    decays_biases = False  # weight decay would undo chrono initialisation, and so shorten the memory

    @abstractmethod
    def batches(self, rng: np.random.Generator) -> Iterator[Example | WeightedExample]:
        """One epoch."""

    @abstractmethod
    def probe(self) -> Example:
        """`probe_size` examples on which to measure gradients; never from a test split."""

    @abstractmethod
    def validate(self, network: Network) -> Validation | None:
        """None if nothing is held out, in which case the last epoch counts as the best."""

    @property
    def nudge(self) -> Nudge | None:
        return None

    def initialise(self, model: keras.Model) -> None:  # noqa: B027
        """Set starting weights that depend on the data."""

    def check(self, jobs: int = 1) -> None:
        """Refuse options without effect, and a training that is too large when `jobs` of them run at once."""
        self.blueprint.check(self.settings)
        if self.settings.batch_size < FEWEST_TO_STANDARDISE and self.blueprint.standardises(self.settings):
            raise InputError(f"This model needs a --batch-size of {FEWEST_TO_STANDARDISE} or more. Or use --bare.")
        if self.settings.weight_decay * self.settings.learning_rate >= 1:
            raise InputError("--weight-decay times --learning-rate must be under 1, or each update erases the weights.")
        check_memory(self.blueprint, self.settings, self.settings.batch_size, self.longest, jobs)

    @cached_property
    def shared(self) -> dict[str, Any]:
        """A comparison gives one dict to all tasks that differ only in their model and its training."""
        return {}

    def once[Made](self, name: str, make: Callable[[], Made]) -> Made:
        """What `make` gives, unless a task that shares with this one has already made it.

        So it must not depend on any option of the model or its training.
        """
        if name not in self.shared:
            self.shared[name] = make()
        return self.shared[name]

    @property
    def probe_size(self) -> int:
        return min(max(50_000 // self.longest, 2), 16)


class Task[OwnPredictor: Predictor, Outcome](Trainable):
    """A `Trainable` that is also scored against baselines and saved as a run."""

    data: Data
    folds = 1

    @abstractmethod
    def finish(self, network: Network) -> OwnPredictor:
        """Calibrate the trained model, and give all else that predicting takes, the fitted baselines included."""

    @abstractmethod
    def validation_losses(self, network: Network) -> pd.Series:
        """The finished model's loss on each validation example, by a number that places it in the data."""

    @abstractmethod
    def run_test(self, network: Network, predictor: OwnPredictor, best_epoch: int) -> Outcome:
        """Try the model and the baselines on this fold's test split."""

    @abstractmethod
    def score(self, outcomes: list[Outcome]) -> Scores:
        """Pool the folds' outcomes."""

    def explain_reach(self, scores: Scores, reach: Reach) -> str:
        """Completes "its gradient reaches N steps back, ...": what that means for this data."""
        return f"in sequences of up to {self.longest:,} steps"

    def findings(self, symptoms: Symptoms, scores: Scores) -> list[Finding]:
        """What is wrong with the training."""
        from seqkit.gradients.findings import diagnose
        from seqkit.kinds.remedies import format_remedies

        return diagnose(symptoms, format_remedies(self.settings), has_failed=self.has_failed(scores))

    def has_failed(self, scores: Scores) -> bool:
        """Whether the model missed something that is known to be there."""
        return False

    def refit(self, network: Network, predictor: OwnPredictor, epochs: int) -> Task | None:
        """The task of training on all rows after the scored model's best `epochs`, if the settings ask for that."""
        return None

    def final_details(self, network: Network, predictor: OwnPredictor) -> Facts:
        """Further details for the report, from the model that the run keeps."""
        return {}


class MemoryTask[OwnPredictor: Predictor, Outcome](Task[OwnPredictor, Outcome]):
    """A task whose runs also measure their model's memory, and compare a bare model with a plain RNN."""

    has_long_dependency = False  # whether that is known, however the models fare
    blind_baselines: tuple[str, ...] = ()  # those that look for no pattern

    @property
    @abstractmethod
    def is_bare(self) -> bool:
        """Whether the task builds bare models, whose input reaches the output only through the recurrent layers."""

    @property
    def has_linear_parts(self) -> bool:
        """Whether a linear model of the input also reaches the output."""
        return not self.is_bare

    @property
    @abstractmethod
    def distances(self) -> Distances: ...

    @abstractmethod
    def swapped_losses(self, network: Network, lag: int) -> np.ndarray:
        """The loss on some validation examples, always the same, when only their last `lag` steps are their own.

        It must mean the same for the plain RNN, and the network must not have learned from those examples.
        """

    def noise(self, values: np.ndarray) -> Noise | None:
        """In the mean of a value for each of those examples."""
        from seqkit.significance import noise_of_independent

        return noise_of_independent(values)

    @abstractmethod
    def plain(self, settings: Settings) -> MemoryTask:
        """Return the bare task on the same splits, on which both models of the controlled comparison train."""

    @abstractmethod
    def finish_plain(self, network: Network) -> object:
        """On the task that `plain` returned: calibrate `network`, test it, and return the fold's outcome."""

    def pool_plain(self, outcomes: list[Any]) -> Metrics:
        """Return the main test metrics from each fold's `finish_plain`, whose outcome by default is those metrics."""
        (metrics,) = outcomes
        return metrics

    @abstractmethod
    def headline(self, metrics: Metrics) -> tuple[str, bool]:
        """Which of them a verdict quotes, and whether higher is better."""

    def has_failed(self, scores: Scores) -> bool:
        """The verdict opens with bad news, and some baseline has found a pattern."""
        metric, higher_is_better = self.headline(scores.metrics)
        sign = 1 if higher_is_better else -1
        merits = {name: sign * (metrics[metric] or 0) for name, metrics in scores.baselines.items()}
        blind = max((merits[name] for name in self.blind_baselines if name in merits), default=0)
        return bool(scores.opening) and max(merits.values(), default=0) > blind + CLEAR_LEAD * abs(blind)


class Kind[OwnData: Data, OwnSettings: Settings](ABC):
    """One kind of data. Its methods import their modules when called, so that `--help` stays quick."""

    settings: type[OwnSettings]  # whose docstring is the kind's line in `--help`
    data_options: type[Options] = Options  # the part of the settings that its loader takes
    predict_options: type[Options] = Options  # the flags of `predict`
    evaluate_options: type[Options] = Options
    sweep: type[Sweep] = Sweep
    reads_file = True
    choices: tuple[str, ...] = ()  # keys of the data's summary that a terminal repeats above the scores

    @abstractmethod
    def load(self, file: Path, options: Keywords) -> OwnData:
        """The data for a command. A kind that reads no file ignores `file`."""

    @abstractmethod
    def task(self, data: OwnData, settings: OwnSettings, fold: int) -> Task:
        """The task of one fold, counted from 0. A kind without folds only ever gets 0."""

    @abstractmethod
    def restore(self, settings: OwnSettings, state: State) -> Predictor:
        """The predictor of a saved run, from what its `state` gave."""

    @abstractmethod
    def judge(self, settings: OwnSettings) -> Judge:
        """How a comparison ranks and describes runs of this kind."""

    def migrate(self, settings: Keywords) -> Keywords:
        """A saved run's settings, with those that it was saved without and whose default would now change it."""
        return settings

    def subject(self, settings: OwnSettings, data: Facts) -> str:
        """What is predicted, for a report's title. `data` is the data's summary."""
        return settings.kind

    def sections(self, summary: Summary, predictions: pd.DataFrame) -> Sections:
        """Its own part of a run's report. The first section shows the result, and opens the page."""
        return {}

    def terminal_tables(self, details: Facts) -> list[pd.DataFrame]:
        """What a terminal shows under the scores."""
        return []

    def input_to_predict(self, file: Path | None, options: Keywords) -> object:
        """What the command `predict` hands to the run. This takes out of `options` those that it uses."""
        if file is None:
            raise InputError(f"This is a {self.settings.kind} run, so it needs a FILE.")
        return file

    def for_csv(self, predictions: pd.DataFrame) -> pd.DataFrame:
        """The predictions with only numbers and strings in their cells."""
        return predictions


def in_file(what: object, data: Facts) -> str:
    """
    >>> in_file("Close", {"file": "prices.csv"})
    'Close in prices.csv'
    """
    return f"{what} in {data['file']}" if data.get("file") else str(what)
