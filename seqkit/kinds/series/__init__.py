"""Prices and other series from a table, forecast with bands."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, cast

from seqkit.kinds.base import Kind, Predictor, State, Task, in_file
from seqkit.kinds.series.options import SeriesFile, SeriesLayout, SeriesPrediction, SeriesSettings
from seqkit.options import Keywords
from seqkit.results import Facts, Summary

if TYPE_CHECKING:
    import pandas as pd

    from seqkit.kinds.judge import Judge
    from seqkit.kinds.series.loader import SeriesData
    from seqkit.report.blocks import Sections


class SeriesKind(Kind["SeriesData", SeriesSettings]):
    settings = SeriesSettings
    data_options = SeriesFile
    predict_options = SeriesPrediction
    evaluate_options = SeriesLayout
    choices = ("target", "values")

    def load(self, file: Path, options: Keywords) -> SeriesData:
        from seqkit.kinds.series.loader import load_series

        return load_series(file, **options)

    def task(self, data: SeriesData, settings: SeriesSettings, fold: int) -> Task:
        from seqkit.kinds.series.task import SeriesTask

        return SeriesTask(data, settings, fold)

    def restore(self, settings: SeriesSettings, state: State) -> Predictor:
        from seqkit.kinds.series.predictor import Forecaster

        return Forecaster.restore(settings, state)

    def migrate(self, settings: Keywords) -> Keywords:
        return {"bare": True} | settings  # the only model of format 1

    def judge(self, settings: SeriesSettings) -> Judge:
        from seqkit.kinds.judge import Judge

        return Judge("mase", overlap=settings.horizon, other_metrics=("mae",))

    def subject(self, settings: SeriesSettings, data: Facts) -> str:
        count = len(cast(list, data["series"]))
        several = f"{count:,} series of {data['target']}" if data["target"] else f"{count:,} series"
        return in_file(several if count > 1 else data["target"] or "a series", data)

    def sections(self, summary: Summary, predictions: pd.DataFrame) -> Sections:
        from seqkit.kinds.series.report import sections

        return sections(summary, predictions)

    def terminal_tables(self, details: Facts) -> list[pd.DataFrame]:
        from seqkit.kinds.series.scores import short_breakdowns

        return short_breakdowns(details)
