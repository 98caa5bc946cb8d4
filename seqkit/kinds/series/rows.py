"""From a parsed file to one row for each series and date.

The tables here have the columns series, date, value and `row`, which is that of the file. Then come the covariates,
numbered from 0.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from seqkit.errors import InputError, listing
from seqkit.kinds.series import owners, repeats
from seqkit.kinds.series.aggregation import aggregate
from seqkit.kinds.series.columns import Columns
from seqkit.kinds.series.options import SeriesFile
from seqkit.kinds.series.parsing import Parsed
from seqkit.kinds.series.time_index import convert_steps_to_offsets
from seqkit.readers.columns import as_text

FLAGS = {"true": 1, "yes": 1, "false": 0, "no": 0}


class Tidy(NamedTuple):
    table: pd.DataFrame  # the rows with a value
    ahead: pd.DataFrame  # those after a series' last value, which supply known columns
    dropped: dict[str, int]


def tidy(parsed: Parsed, given: SeriesFile, notes: list[str]) -> Tidy:
    table, dropped = _sorted(_stack(parsed), parsed.dates.is_coarser)
    if parsed.steps is not None:  # floats until the rows without a step number were dropped
        table = table.astype({"date": int})
    dropped["no value"] = int((table.value.isna() & ~_is_ahead(table, given)).sum())
    if given.aggregate:  # which makes other rows, so those ahead are marked again below
        table = aggregate(table, given.aggregate, given.every, notes)
    ahead = table[_is_ahead(table, given)].drop_duplicates(["series", "date"]).reset_index(drop=True)
    table = table[table.value.notna()]
    if table.empty:
        raise InputError(f"No row has both a date and a value in {listing(parsed.columns.targets)}. Check --target.")
    table, repeated = repeats.merge_repeats(table, parsed)
    every_series, table = table.series.cat.categories, without_unused_series(table)
    if len(unusable := every_series.difference(table.series.cat.categories)):
        notes.append(f"Left out, as none of their rows can be used: {listing(unusable)}.")
    return Tidy(table, ahead, {reason: count for reason, count in (dropped | repeated).items() if count})


def without_unused_series(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(series=table.series.cat.remove_unused_categories()).reset_index(drop=True)


def covariates_of(table: pd.DataFrame, columns: Columns) -> pd.DataFrame:
    return table[list(range(len(columns.covariates)))].set_axis(columns.covariates, axis=1)


def describe_missing_covariates(table: pd.DataFrame, columns: Columns) -> list[str]:
    """Return a note with the count of missing values in each numeric covariate that has any."""
    covariates = covariates_of(table, columns)
    # In a column with one distinct value, such as 1 on holidays, an empty cell is the other category.
    counts = {name: cells.isna().sum() for name, cells in covariates.items() if cells.nunique() != 1}
    missing = ", ".join(f"{count:,} in {name!r}" for name, count in counts.items() if count)
    return [f"Missing values among the {len(table):,} rows of the input columns: {missing}."] if missing else []


def _stack(parsed: Parsed) -> pd.DataFrame:
    """There is a series for each target and each owner, such as a ticker."""
    frame, targets, dates = parsed.frame, parsed.columns.targets, parsed.dates.values
    owner_of_row, owner_names = owners.name_rows(frame[parsed.columns.series])
    if parsed.steps is not None:
        dates = convert_steps_to_offsets(parsed.steps, owner_of_row)
    elif dates is None:
        dates = pd.Series(owner_of_row).groupby(owner_of_row).cumcount().to_numpy()

    titles = [
        owner if owner and len(targets) == 1 else f"{owner} {target}".strip()
        for target in targets
        for owner in owner_names
    ]
    code_of_title, series_names = pd.factorize(pd.Series(titles, dtype=object))
    rows = np.tile(np.arange(len(frame)), len(targets))
    target_numbers = np.repeat(np.arange(len(targets)), len(frame))
    has_owner = owner_of_row[rows] >= 0
    codes = np.full(len(rows), -1)
    by_target_and_owner = code_of_title.reshape(len(targets), len(owner_names))
    codes[has_owner] = by_target_and_owner[target_numbers[has_owner], owner_of_row[rows[has_owner]]]
    table = pd.DataFrame(
        {
            "series": pd.Categorical.from_codes(codes, list(series_names)),
            "date": dates[rows],
            "value": parsed.numbers[targets].to_numpy().ravel("F"),
            "row": rows,
        }
    )
    for position, name in enumerate(parsed.columns.covariates):
        cells = parsed.numbers[name].to_numpy() if name in parsed.numbers else _words_or_flags(frame[name])
        table[position] = cells.take(rows)
    if dates.dtype.kind != "M":  # undated series end together
        last = _last_dates(table)
        table["date"] += (last.max() - last).fillna(0).astype(int)
    return table


def _words_or_flags(column: pd.Series) -> np.ndarray | pd.api.extensions.ExtensionArray:
    """A yes or no is 1 or 0, however a file spells it."""
    words = as_text(column)
    flags = words.str.lower().map(FLAGS)
    is_flag = flags.notna()
    return flags.to_numpy(float) if is_flag.any() and (is_flag | (words == "")).all() else words.array


def _sorted(table: pd.DataFrame, is_coarser: np.ndarray | None) -> tuple[pd.DataFrame, dict[str, int]]:
    """By series and date, without the rows that lack either."""
    reasons = {} if is_coarser is None else {"a longer period than the rest": is_coarser[table.row]}
    reasons |= {"no date": table.date.isna().to_numpy(), "no series name": table.series.isna().to_numpy()}
    dropped, is_gone = {}, np.zeros(len(table), bool)
    for reason, applies in reasons.items():
        dropped[reason] = int((applies & ~is_gone).sum())
        is_gone |= applies
    order = np.lexsort((table.date.to_numpy(), table.series.cat.codes.to_numpy()))
    return table.take(order[~is_gone[order]]), dropped


def _last_dates(table: pd.DataFrame) -> pd.Series:
    """For each row, the date of its series' last value."""
    return table.date.where(table.value.notna()).groupby(table.series.cat.codes).transform("max")


def _is_ahead(table: pd.DataFrame, given: SeriesFile) -> np.ndarray:
    return (table.date > _last_dates(table)).to_numpy() if given.known else np.zeros(len(table), bool)
