"""Synthetic tasks whose answer depends on inputs a known number of steps back."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from seqkit.kinds.base import Kind, Predictor, State, Task
from seqkit.kinds.longlag.options import LongLagOptions, LongLagSettings, LongLagSweep
from seqkit.options import Keywords
from seqkit.results import Facts

if TYPE_CHECKING:
    from seqkit.kinds.judge import Judge
    from seqkit.kinds.longlag.problems import LongLag


class LongLagKind(Kind["LongLag", LongLagSettings]):
    settings = LongLagSettings
    data_options = LongLagOptions
    sweep = LongLagSweep
    reads_file = False

    def load(self, file: Path, options: Keywords) -> LongLag:
        from seqkit.kinds.longlag.loader import problem_for

        return problem_for(LongLagOptions.parse(**options))

    def task(self, data: LongLag, settings: LongLagSettings, fold: int) -> Task:
        from seqkit.kinds.longlag.task import LongLagTask

        return LongLagTask(settings)  # which a comparison may have given another lag than the data's

    def restore(self, settings: LongLagSettings, state: State) -> Predictor:
        from seqkit.kinds.longlag.predictor import LongLagPredictor

        return LongLagPredictor(settings)

    def judge(self, settings: LongLagSettings) -> Judge:
        from seqkit.kinds.longlag.judge import SolvedOrNot

        return SolvedOrNot("loss")

    def input_to_predict(self, file: Path | None, options: Keywords) -> object:
        return file  # which the predictor refuses, saying what it takes instead

    def subject(self, settings: LongLagSettings, data: Facts) -> str:
        return f"the {settings.task} task"
