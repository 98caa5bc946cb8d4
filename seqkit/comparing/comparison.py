"""The result of a comparison, and its folder."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from seqkit.comparing.names import run_folders
from seqkit.comparing.ranking import run_table, summarise
from seqkit.comparing.winner import pick_winner
from seqkit.options import FilePath
from seqkit.report.blocks import Picture, Sections, Table
from seqkit.report.tables import with_spread
from seqkit.results import ComparisonSummary
from seqkit.runs.encoding import jsonable, to_csv
from seqkit.runs.files import new_folder
from seqkit.runs.format import COMPARISON_MANIFEST, write_manifest
from seqkit.runs.run import Run

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Comparison:
    """What `compare` returns.

    Attributes:
        runs: Every run, all of one kind of data.
        metric: The name of the test score that is shown.
        rows: A row for each run.
        table: A row for each model and, where lags vary, each lag.
        winner: The model that leads on validation data beyond chance, or None.
        verdict: The outcome in words.
    """

    def __init__(self, runs: list[Run]) -> None:
        self.runs = runs
        self._judge = judge = runs[0].kind.judge(runs[0].settings)
        self._folders = run_folders([run.settings for run in runs])
        self.metric = judge.metric
        summaries = [run.summary() for run in runs]
        self.rows = run_table(runs, judge)
        self.table = summarise(self.rows, judge)
        losses = [run.tables["validation"].set_index("example").loss for run in runs]
        self.winner, reason = pick_winner(self.rows, losses, judge)
        self.verdict = f"{judge.opening(self.rows, summaries)} {reason} {judge.outcomes(self.rows, summaries)}".lstrip()

    def __repr__(self) -> str:
        return f"<Comparison: {self.verdict}>"

    def _repr_html_(self) -> str:
        from seqkit.report.page import in_notebook

        return in_notebook(self._title(), self.verdict, [self._scores(), self._table()])

    def plot(self, path: FilePath | None = None) -> "Figure":
        """Draw the models' test scores beside the baselines', and save that if given a `path`."""
        from seqkit.plotting import saved_if_asked

        return saved_if_asked(self._scores().figure, path)

    def _title(self) -> str:
        return f"Models compared: {self.runs[0].subject}"

    def _scores(self) -> Picture:
        return self._judge.picture(self.rows, [run.summary() for run in self.runs])

    def _table(self) -> Table:
        return Table(self.readable_table(), f"Means ± standard deviations over seeds. {self._judge.caption}")

    @property
    def warnings(self) -> list[str]:
        """Those of all the runs, each once."""
        counts = Counter(warning for run in self.runs for warning in run.warnings)
        total = len(self.runs)
        return [note if count >= total else f"In {count} of {total} runs: {note}" for note, count in counts.items()]

    def readable_table(self) -> pd.DataFrame:
        """The table as the report and a terminal show it."""
        return self._judge.for_reading(with_spread(self.table))

    def summary(self) -> ComparisonSummary:
        """The results as `compare --json` prints them."""
        runs = [{key: value for key, value in run.summary().items() if key != "details"} for run in self.runs]
        table = self.table.to_dict("records")
        return jsonable(ComparisonSummary(winner=self.winner, verdict=self.verdict, table=table, runs=runs))

    def save(self, path: FilePath, overwrite: bool = False) -> None:
        """Write the table, the report and every run, whole or not at all.

        Args:
            path: The folder.
            overwrite: Whether to replace a comparison or a run that is there. Files that you added are kept.
        """
        with new_folder(Path(path), overwrite) as folder:
            for run in self.runs:
                run.save(folder / self._folders[run.settings])
            self.write_overview(folder)

    def _gradients(self) -> Picture:
        """Each model's first seed, under the hardest conditions."""
        from seqkit.report.comparison import Line, gradients_figure

        shown = self.rows
        for name in self._judge.conditions:
            shown = shown[shown[name] == shown[name].max()]
        shown = shown.drop_duplicates("model")
        lines = [
            Line(self._judge.legend(row), self.runs[number].summary(), self.runs[number].tables["curves"])
            for number, row in shown.iterrows()
        ]
        reaches = ", ".join(f"{row.model} {row.reach_before:,} and {row.reach:,}" for row in shown.itertuples())
        return Picture(
            gradients_figure(lines),
            f"How a unit error at the last step travels back, for seed {shown.seed.iloc[0]}. "
            f"Reach before and after training: {reaches}.",
        )

    def write_overview(self, folder: Path) -> None:
        """Write all but the runs themselves into an existing `folder`."""
        from seqkit.plotting import save
        from seqkit.report.page import comparison_page

        gradients = self._gradients()
        sections: Sections = {"Results": [self._scores(), self._table()], "Gradients": [gradients]}
        answers = {self._folders[run.settings]: run.answer for run in self.runs}
        page = comparison_page(self._title(), self.verdict, self.warnings, sections, answers)
        (folder / "table.csv").write_text(to_csv(self.table), "utf-8")
        (folder / "report.html").write_text(page, "utf-8")
        save(gradients.figure, folder / "gradients.svg")
        files = ["table.csv", "report.html", "gradients.svg", *answers]
        write_manifest(folder / COMPARISON_MANIFEST, {**self.summary(), "files": files})
