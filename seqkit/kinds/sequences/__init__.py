"""Labelled sequences of numbers, such as sensor readings, and their classes or numbers."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from seqkit.kinds.base import Kind, Predictor, State, Task, in_file
from seqkit.kinds.sequences.options import SequenceFile, SequenceLayout, SequencePrediction, SequenceSettings
from seqkit.results import Facts, Summary

if TYPE_CHECKING:
    import pandas as pd

    from seqkit.kinds.judge import Judge
    from seqkit.kinds.sequences.loader import SequenceData
    from seqkit.report.blocks import Sections


class SequencesKind(Kind["SequenceData", SequenceSettings]):
    settings = SequenceSettings
    data_options = SequenceFile
    predict_options = SequencePrediction
    evaluate_options = SequenceLayout
    choices = ("label_column", "target", "id_column", "time_column", "group_column", "window", "stride")

    def load(self, file: Path, options: dict[str, Any]) -> SequenceData:
        from seqkit.kinds.sequences.loader import load_sequences

        return load_sequences(file, **options)

    def task(self, data: SequenceData, settings: SequenceSettings, fold: int) -> Task:
        from seqkit.kinds.sequences.task import SequenceTask

        return SequenceTask(data, settings)

    def restore(self, settings: SequenceSettings, state: State) -> Predictor:
        from seqkit.kinds.sequences.predictor import SequencePredictor

        predictor = SequencePredictor.restore(settings, state)
        if predictor.columns.is_wide:  # formats 1 and 2 did not save the channel count with the columns
            predictor.columns = predictor.columns._replace(channel_count=predictor.pipeline.channels)
        return predictor

    def judge(self, settings: SequenceSettings) -> Judge:
        from seqkit.kinds.judge import Judge

        return Judge("rmse") if settings.target else Judge("accuracy", higher_is_better=True, in_percent=True)

    def subject(self, settings: SequenceSettings, data: Facts) -> str:
        name = data["label_column"] or data["target"]
        return in_file(name if name and not str(name).startswith("column ") else "sequences", data)

    def sections(self, summary: Summary, predictions: pd.DataFrame) -> Sections:
        from seqkit.kinds.sequences.report import sections

        return sections(summary, predictions)
