"""Load prices or other series from the file that the user already has."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
import pandas as pd

from seqkit.errors import InputError, dropped_notes
from seqkit.kinds.predicting import kept_columns
from seqkit.kinds.series import events, headers, prices, rows, share_splits
from seqkit.kinds.series.columns import Columns, Trained
from seqkit.kinds.series.options import SeriesFile
from seqkit.kinds.series.parsing import parse
from seqkit.kinds.series.spacing import Spacing, find_spacing
from seqkit.options import documents
from seqkit.readers.columns import header_key
from seqkit.readers.numbers import spread_sample, to_numbers
from seqkit.readers.tables import Source, file_name
from seqkit.results import Facts

MOST_QUOTES = 30  # columns among which a high and a low are looked for


@dataclass(frozen=True, eq=False)
class SeriesData:
    """Checked series."""

    kind: ClassVar[str] = "series"
    table: pd.DataFrame  # series, date (the row number in an undated file), value, split (a ratio, or 1)
    covariates: pd.DataFrame  # for each of those rows, the features and then the known columns: floats, or text
    future: pd.DataFrame  # series, date: the rows after a series' last value, which supply its known columns
    future_covariates: pd.DataFrame
    target: str | None  # None where each column is a series
    date_column: str | None
    series_columns: list[str]
    prices: bool
    dropped: dict[str, int]
    warnings: list[str]
    options: SeriesFile
    file: str | None
    kept: pd.DataFrame  # by series, from its last row: the columns that `predict` is to copy

    @cached_property
    def spacing(self) -> Spacing:
        return find_spacing(self.table.date.to_numpy(), self.table.series.cat.codes.to_numpy())

    def summary(self) -> Facts:
        """What was read, chosen and dropped."""
        groups = self.table.groupby("series", observed=True)
        first, last = groups.first(), groups.last()
        series = pd.DataFrame({"rows": groups.size(), "first_date": None, "last_date": None})
        if self.date_column:
            # Spelt together with other rows, so that midnight keeps its time in a file that has times.
            spelt = pd.concat([first.date, last.date, self.table.date.head(100)]).astype(str).to_numpy()
            series["first_date"], series["last_date"] = spelt[: 2 * len(series)].reshape(2, -1)
        series = series.assign(first_value=first.value, last_value=last.value)
        return {
            "file": self.file,
            "target": self.target,
            "date_column": self.date_column,
            "values": "prices" if self.prices else "levels",
            "features": list(self.options.features),
            "known": list(self.options.known),
            "series": series.rename_axis("name").reset_index().to_dict("records"),
            "dropped": self.dropped,
            "warnings": self.warnings,
        }


@documents(SeriesFile)
def load_series(source: Source | pd.Series, **options: object) -> SeriesData:
    """Read one or many series, to train on or to forecast.

    Args:
        source: A path, a DataFrame or a Series.
        {options}

    >>> prices = pd.DataFrame({"Date": ["2024-01-03", "2024-01-02"], "Close": ["$11", "$10"]})
    >>> load_series(prices).table.value.tolist()
    [10.0, 11.0]
    """
    return read_series(source, SeriesFile.parse(**options), Trained())


def read_series(
    source: Source | pd.Series, given: SeriesFile, trained: Trained, marks_must_match: bool = True
) -> SeriesData:
    """As `load_series`. The `split_dates` of a run's training need not match any row of a later file."""
    if given.every and not given.aggregate:
        raise InputError(
            f"--every {given.every} needs --aggregate sum, mean or last, to say what a {given.every} holds."
        )
    notes: list[str] = []
    found = parse(source, given, trained, notes)
    frame, columns, decimal = found.frame, found.columns, found.decimal
    table, ahead, dropped = rows.tidy(found, given, notes)

    has_bars = len(columns.targets) == 1 and _has_bars(frame, columns, decimal)
    has_tickers = bool({"ticker", "symbol"} & set(map(header_key, columns.series)))
    are_traded = prices.are_traded(table, columns.targets, has_bars, has_tickers)
    are_prices = given.values == "prices" if given.values else are_traded
    is_zero = table.value == 0
    if has_bars and (are_traded or are_prices) and is_zero.any():
        dropped["zero price (no trading)"] = int(is_zero.sum())
        table = rows.without_unused_series(table[~is_zero])

    if given.split_dates and not are_prices:
        raise InputError("--split-dates applies only to prices. Add --values prices, or leave it out.")
    has_returns = are_prices and table.value.min() > 0
    table["split"] = _splits(table, frame, columns, decimal, given, marks_must_match) if has_returns else 1.0
    ahead["series"] = ahead.series.cat.set_categories(table.series.cat.categories)
    notes += dropped_notes(dropped) + events.warnings_for(table, has_returns) + events.ended_early(table)
    notes += rows.describe_missing_covariates(table, columns)
    notes += prices.outside_their_range(table, frame[columns.numeric], decimal)
    kept = found.as_written[kept_columns(frame, trained.keep)]
    last_rows = table.iloc[[own.stop - 1 for own in events.stretches(table)]]
    data = SeriesData(
        table=table[["series", "date", "value", "split"]],
        covariates=rows.covariates_of(table, columns),
        future=ahead[["series", "date"]],
        future_covariates=rows.covariates_of(ahead, columns),
        target=columns.targets[0] if len(columns.targets) == 1 else None,
        date_column=None if found.dates.values is None else found.dates.columns[0],
        series_columns=columns.series,
        prices=are_prices,
        dropped=dropped,
        warnings=notes,
        options=given.replace(times="utc") if found.is_in_utc else given,
        file=file_name(source),
        kept=kept.take(last_rows.row).set_axis(last_rows.series.astype(str)),
    )
    if not are_prices and not given.every and not data.spacing.is_regular:
        notes.append("The rows come at irregular times, and each is a step. See --every and --aggregate.")
    return data


def _has_bars(frame: pd.DataFrame, columns: Columns, decimal: str) -> bool:
    (target,) = columns.targets
    quotes = {
        name: to_numbers(spread_sample(frame[name]), decimal) for name in [*columns.numeric[:MOST_QUOTES], target]
    }
    return prices.has_bars(quotes, target)


def _splits(
    table: pd.DataFrame, frame: pd.DataFrame, columns: Columns, decimal: str, given: SeriesFile, must_match: bool
) -> np.ndarray:
    """For each row, the ratio of a share split that the user marked or the file shows, or 1."""
    ratios = share_splits.marked_splits(table, given.split_dates, must_match)
    target, *other_targets = columns.targets
    if given.keep_splits or other_targets or headers.is_adjusted(target):
        return ratios
    return np.where(ratios == 1, share_splits.find_splits(table, frame, target, decimal), ratios)
