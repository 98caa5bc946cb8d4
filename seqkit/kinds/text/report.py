"""A text run's own figures, tables and quoted texts."""

from typing import NotRequired, TypedDict, cast

import pandas as pd

from seqkit.kinds.text.scores import Details
from seqkit.model.cells import CELLS, Cell
from seqkit.plotting import GREY, panels
from seqkit.report.blocks import Block, Note, Picture, Quote, Quotes, Sections
from seqkit.report.classes import class_blocks
from seqkit.report.tables import show
from seqkit.results import Summary


class Answer(TypedDict):
    label: str
    predicted: str
    probability: float
    influence: list[tuple[str, float | None]]


class UsedVectors(TypedDict):
    name: str
    covered: float  # share of the training tokens


class RunDetails(Details):
    vectors: NotRequired[UsedVectors]
    mistakes: list[Answer]
    right: list[Answer]


def sections(run: Summary, predictions: pd.DataFrame) -> Sections:
    details = cast(RunDetails, run["details"])
    cell = CELLS[run["cell"]]
    quoted = len(details["mistakes"]) + len(details["right"])
    return {
        "How often is it right?": class_blocks(details["by_class"], details["confusion"], predictions, "texts", cell),
        "What the model read": [
            *_parts(run, details),
            _by_length(pd.DataFrame(details["by_length"]), cell),
            Quotes(
                [_quote(answer) for answer in details["mistakes"]],
                f"This page quotes {quoted} held-out texts, as the model's tokens. Blue words spoke for the "
                "predicted label and orange words against it. First, the most confident mistakes.",
            ),
            Quotes([_quote(answer) for answer in details["right"]], "Long texts that the model got right."),
        ],
    }


def _parts(run: Summary, details: RunDetails) -> list[Block]:
    notes: list[Block] = []
    if alone := run["baselines"].get("evidence_alone"):
        notes.append(
            Note(
                "The model blends a recurrent network with linear models of words and phrases. It gets "
                f"{run['metrics']['accuracy']:.1%} right. Without the network, as the baseline “evidence alone”, "
                f"they get {alone['accuracy']:.1%}."
            )
        )
    if vectors := details.get("vectors"):
        notes.append(Note(f"The pretrained vectors of {vectors['name']} cover {vectors['covered']:.0%} of the words."))
    return notes


def _quote(answer: Answer) -> Quote:
    heading = f"Labelled {answer['label']}, predicted {answer['predicted']} ({show(answer['probability'])})"
    influence = [(word, weight or 0.0) for word, weight in answer["influence"]]
    strongest = max((abs(weight) for _, weight in influence), default=0) or 1
    return Quote(heading, [(word, round(weight / strongest, 2)) for word, weight in influence])


def _by_length(groups: pd.DataFrame, cell: Cell) -> Picture:
    names = [
        f"{low:,} to {high:,}" if low < high else f"{low:,}" for low, high in groups[["shortest", "longest"]].to_numpy()
    ]
    with panels() as (figure, (axes,)):
        axes.plot(names, 100 * groups.model, "o-", color=cell.colour, lw=2, label=cell.title)
        axes.plot(names, 100 * groups.tfidf, "s--", color=GREY, label="TF-IDF")
        axes.set(xlabel="length in tokens", ylabel="accuracy (%)")
        axes.legend()
    first, last = groups.model.iloc[[0, -1]]
    return Picture(figure, f"Accuracy is {first:.1%} on the shortest texts and {last:.1%} on the longest.")
