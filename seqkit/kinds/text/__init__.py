"""Labelled texts, such as reviews, and their classification."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from seqkit.errors import InputError
from seqkit.kinds.base import Kind, Predictor, State, Task, in_file
from seqkit.kinds.text.options import TextFile, TextLayout, TextPrediction, TextSettings
from seqkit.options import Keywords
from seqkit.results import Facts, Summary

if TYPE_CHECKING:
    import pandas as pd

    from seqkit.kinds.judge import Judge
    from seqkit.kinds.text.loader import TextData
    from seqkit.report.blocks import Sections


class TextKind(Kind["TextData", TextSettings]):
    settings = TextSettings
    data_options = TextFile
    predict_options = TextPrediction
    evaluate_options = TextLayout
    choices = ("text_column", "label_column")

    def load(self, file: Path, options: Keywords) -> TextData:
        from seqkit.kinds.text.loader import load_text

        return load_text(file, **options)

    def task(self, data: TextData, settings: TextSettings, fold: int) -> Task:
        from seqkit.kinds.text.task import TextTask

        return TextTask(data, settings)

    def restore(self, settings: TextSettings, state: State) -> Predictor:
        from seqkit.kinds.text.predictor import Classifier

        return Classifier.restore(settings, state)

    def judge(self, settings: TextSettings) -> Judge:
        from seqkit.kinds.judge import Judge

        return Judge("accuracy", higher_is_better=True, in_percent=True)

    def subject(self, settings: TextSettings, data: Facts) -> str:
        label = str(data["label_column"])
        return in_file("labels" if label.startswith("column ") else label, data)

    def sections(self, summary: Summary, predictions: pd.DataFrame) -> Sections:
        from seqkit.kinds.text.report import sections

        return sections(summary, predictions)

    def input_to_predict(self, file: Path | None, options: Keywords) -> object:
        from seqkit.readers.files import standard_input

        texts = options.pop("text", None)
        if (file is None) == (texts is None):
            raise InputError("Give either a FILE, --text, or - to read stdin.")
        return standard_input() if str(file) == "-" else texts or file

    def for_csv(self, predictions: pd.DataFrame) -> pd.DataFrame:
        if "influence" not in predictions:
            return predictions
        spelt = [" ".join(f"{word}[{weight:+.2f}]" for word, weight in row) for row in predictions.influence]
        return predictions.assign(influence=spelt)
