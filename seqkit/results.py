"""What a run finds, from the task to the report, and the phrases made of it. The dicts are also the JSON output."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple, TypedDict

if TYPE_CHECKING:
    import pandas as pd

type Metrics = dict[str, float | None]  # None where a score is undefined
type Record = dict[str, object]  # one row of a table
type Facts = Mapping[str, object]  # plain values and lists of records, whose keys a kind of data declares
type Tables = dict[str, pd.DataFrame]  # by the name of their CSV file in a run
type Ending = Literal["finished", "solved", "stopped early", "diverged", "interrupted"]
type Role = Literal["bare_model", "plain_rnn"]  # the two models of the controlled comparison
type Deficit = Literal["memory", "other", "nothing"]  # what the plain RNN lacks, compared with the bare model
type Cause = Literal["vanishing", "exploding", "saturated", "learning_rate", "padding", "short_window"]
ABNORMAL_ENDINGS: tuple[Ending, ...] = ("interrupted", "diverged")  # which a verdict names, the worst first


class Reach(TypedDict):
    """How far back one layer's gradient travels. A key without "before" is about the trained layer."""

    layer: str
    before: int  # steps
    after: int
    at_least: bool  # whether it covers the whole sequence
    explodes: bool
    decay: float | None  # the factor on the norm at each step
    at_least_before: bool
    explodes_before: bool
    decay_before: float | None


class Bounds(TypedDict):
    """By each of the theory's bounds, the factor by which the gradient can at most grow a step."""

    before: dict[str, float]
    after: dict[str, float]


class Distances(TypedDict):
    """How far apart the steps of the data are: its rows, or its words."""

    unit: str  # such as "hour"
    size: float  # of a step, in that unit
    longest: int  # steps that the model reads
    segment: int  # steps that the recurrent layer takes at once


class ComparedModel(TypedDict):
    """One of the two models of the controlled comparison."""

    metrics: Metrics
    reach: list[Reach]  # in recurrent steps
    memory: int  # rows or tokens
    segment: int  # rows in one recurrent step


class BareModel(ComparedModel):
    """The run's cell with one direction, the last state and no other path to the output."""

    cell: str


class PlainRNN(ComparedModel):
    """The bare model with a SimpleRNN as its cell."""

    lacks: Deficit | None  # None only in a run of format 2 whose own model is the plain RNN


class Finding(TypedDict):
    """Something that is wrong with a training."""

    cause: Cause
    evidence: str  # with this training's numbers
    fix: str  # a flag, or a line of code


class Evaluation(TypedDict):
    """A model's scores on held-out data."""

    metrics: Metrics
    baselines: dict[str, Metrics]
    verdict: str
    warnings: list[str]
    details: Facts  # for the kind's own tables and figures


class Results(Evaluation):
    """All that a training found."""

    answer: str  # the gist of the verdict, in two or three short sentences
    reach: list[Reach]
    memory: int | None  # steps; None where the kind of data, or an older run, does not measure it
    distances: Distances | None
    bare_model: BareModel | None
    plain_rnn: PlainRNN | None
    role: Role | None  # which of those two is the run's own model, if either
    findings: list[Finding]
    bounds: Bounds | None
    validation: float | None  # the mean loss that comparisons rank by
    seconds: float
    parameters: int
    best_epoch: int
    ending: Ending
    path: str  # "fused", or "keras" and why
    data: Facts


class Summary(Results):
    """The results with the main settings, as `train --json` prints them."""

    kind: str
    cell: str
    init: str
    units: int
    clipnorm: float | None
    seed: int


class ComparisonSummary(TypedDict):
    """What `compare --json` prints."""

    winner: str | None
    verdict: str
    table: list[Record]
    runs: list[Record]  # each a `Summary` without its details


class Gist(NamedTuple):
    """What a reader who has ten seconds should learn."""

    claim: str  # completes "The model ...", in a few words
    figures: str = ""  # a sentence
    better_baseline: str | None = None  # the name of the best one, if it did better than the model

    @property
    def advice(self) -> str:
        if not self.better_baseline:
            return ""
        return f"To use the baseline, which did better in this test, pass --model {self.better_baseline} to predict."

    def answer(self, subject: str) -> str:
        return " ".join(filter(None, [f"{subject} {self.claim}.", self.figures, self.advice]))


@dataclass
class Scores:
    """An `Evaluation` whose verdict is still in parts."""

    metrics: Metrics
    baselines: dict[str, Metrics]
    claim: str  # completes "The model ..."
    details: Facts = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    opening: str = ""  # what a reader must know first, such as that a baseline is better
    gist: Gist | None = None  # None where the claim is short enough
    predictions: "pd.DataFrame | None" = None  # each held-out one, beside its actual value

    def verdict(self, subject: str, ending: str = "") -> str:
        return f"{self.opening} {subject} {self.claim}{ending}.".lstrip()


def in_units(steps: int, distances: Distances) -> str:
    """
    >>> in_units(8, Distances(unit="minute", size=15, longest=96, segment=1))
    '120 minutes'
    """
    amount = round(steps * distances["size"], 1)
    return distances["unit"] if amount == 1 else f"{amount:,.10g} {distances['unit']}s"


def show_finding(finding: Finding) -> str:
    return f"Finding, {finding['cause'].replace('_', ' ')}: {finding['evidence']}\n  Fix: {finding['fix']}"


def top_layer(reach: list[Reach]) -> Reach:
    """The entry of the last layer that reads forwards, which a verdict speaks of."""
    return [entry for entry in reach if not entry["layer"].startswith("backward_")][-1]


def reach_before(entry: Reach) -> str:
    return _reach_in_words(entry["before"], entry["at_least_before"], entry["explodes_before"])


def reach_after(entry: Reach) -> str:
    return _reach_in_words(entry["after"], entry["at_least"], entry["explodes"])


def _reach_in_words(steps: int, at_least: bool, explodes: bool) -> str:
    words = f"at least {steps:,}" if at_least else f"{steps:,}"
    return f"{words} (exploding)" if explodes else words
