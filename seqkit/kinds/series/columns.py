"""Which columns of a table are forecast, which are extra inputs, and which names the series."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from seqkit.errors import InputError, listing
from seqkit.kinds.series import headers, owners
from seqkit.kinds.series.covariates import MOST_CATEGORIES
from seqkit.kinds.series.options import SeriesFile
from seqkit.readers.columns import as_text, find_column, find_columns, header_key, header_words
from seqkit.readers.numbers import has_stray_characters, is_null, numeric_columns, to_numbers

COUNTERS = ("unnamed0", "index", "level0", "id", "no", "sno", "row", "rowid", "instant")


class Trained(NamedTuple):
    """What a saved run read in its training file. A later file is read alike, if it has those columns."""

    target: str | None = None
    series: list[str] | None = None  # the columns that named the series; None if that is not known
    keep: tuple[str, ...] = ()  # columns that `predict` is to copy


class Columns(NamedTuple):
    targets: list[str]
    covariates: list[str]  # the features, and then the known columns
    series: list[str]  # those that name it
    numeric: list[str]  # all columns of numbers
    is_every_column: bool  # whether the targets are all of those, for want of a choice


def choose_columns(
    frame: pd.DataFrame,
    dates: np.ndarray | None,
    date_columns: list[str],
    given: SeriesFile,
    trained: Trained,
    notes: list[str],
) -> Columns:
    known = [find_column(frame, name, "--known") for name in given.known]
    features = [find_column(frame, name, "--features") for name in given.features]
    covariates = [name for name in dict.fromkeys(features) if name not in known] + known
    others = [name for name in frame.columns if name not in date_columns]
    numbers = set(numeric_columns(frame[others]))
    asked = find_columns(frame, given.target, "--target") if given.target else []
    series = get_stated_series_columns(frame, given, trained)
    if series is None:
        naming = frame[[name for name in others if name not in asked]]
        series = owners.find_series_columns(naming, dates, numbers, covariates, must_be_dense=bool(given.aggregate))
        if given.aggregate and trained.series is None:
            notes += _how_rows_are_grouped(series, has_words=not numbers >= set(others))
    categories = [name for name in covariates if _is_category(frame[name])]
    numeric = [name for name in others if name in numbers and name not in (*series, *categories)]

    unknown = [name for name in others if name not in known]
    as_in_training = [name for name in numeric if trained.target and header_key(name) == header_key(trained.target)]
    targets = asked or as_in_training[:1]
    targets = targets or _by_convention(frame, [name for name in numeric if name not in covariates], series)
    targets = targets or _closes(unknown, [name for name in numeric if name not in known], notes)
    is_every_column = not targets
    targets = targets or _all_measurements(frame, others, numeric, covariates, notes)
    for name in known:
        if name in targets or known.count(name) > 1:
            raise InputError(f"--known cannot have {name!r}, as that is the target or is named twice.")
    for name in sorted({*targets, *covariates} - {*numeric}):
        if name in targets or (name not in categories and has_stray_characters(frame[name])):
            examples = listing(as_text(frame[name].drop_duplicates().head(3)))
            choices = f" The columns of numbers are {listing(numeric)}." if numeric else ""
            raise InputError(f"Expected numbers in {name!r}, got {examples}.{choices}")
    return Columns(targets, covariates, series, numeric, is_every_column)


def get_stated_series_columns(frame: pd.DataFrame, given: SeriesFile, trained: Trained) -> list[str] | None:
    """By the user or by training. None if they are still to be found."""
    if given.series_column == owners.NONE and owners.NONE not in frame.columns:
        return []
    if given.series_column:
        return find_columns(frame, given.series_column, "--series-column")
    if trained.series and set(trained.series) <= set(frame.columns):
        return trained.series
    return [] if trained.series == [] and given.aggregate else None


def _how_rows_are_grouped(series: list[str], has_words: bool) -> list[str]:
    if series:
        return [f"There is a series for each {listing(series)}. For one in all, pass --series-column none."]
    if has_words:
        return ["All rows are aggregated together. For a series of each shop or product, name the --series-column."]
    return []


def _by_convention(frame: pd.DataFrame, numeric: list[str], series: list[str]) -> list[str]:
    """Prophet and Nixtla have the target `y` beside `ds`. Statistics offices have a `value` beside a series' name."""
    usual = ["y"] if {"ds", "uniqueid"} & set(map(header_key, frame.columns)) else []
    if series and not headers.find_closes(numeric):
        usual += ["value", "obsvalue"]
    return [name for name in numeric if header_key(name) in usual][:1]


def _closes(others: list[str], numeric: list[str], notes: list[str]) -> list[str]:
    closes = headers.find_closes(numeric) or headers.find_closes(others)
    twins = [
        name for name in numeric if closes and name not in closes and header_words(name) == header_words(closes[0])
    ]
    if twins:
        notes.append(f"Used {closes[0]!r} and not {listing(twins)}. Choose with --target.")
    return closes


def _all_measurements(
    frame: pd.DataFrame, others: list[str], numeric: list[str], covariates: list[str], notes: list[str]
) -> list[str]:
    for name in sorted({*others} - {*numeric, *covariates}):
        if has_stray_characters(frame[name]):
            raise InputError(
                f"{name!r} has numbers with other characters, such as {str(frame[name].iloc[-1])[:30]!r}. "
                "Remove those, or choose other columns with --target."
            )
    candidates = [name for name in numeric if name not in covariates]
    targets = [name for name in candidates if not _numbers_the_rows(frame, name)] or candidates
    if not targets:
        raise InputError(f"Found no column of numbers among {listing(frame.columns)}. Name one with --target.")
    if len(targets) == 1:
        notes.append(f"The target is {targets[0]!r}, the only column of measurements. See --target.")
    else:
        notes.append(f"Each column of numbers is a series: {listing(targets)}. Choose one with --target.")
    return targets


def _numbers_the_rows(frame: pd.DataFrame, name: str) -> bool:
    is_an_id = header_key(name) in COUNTERS or header_words(name)[-1:] in (["id"], ["code"])
    if name != "column 1" and not is_an_id:
        return False
    values = to_numbers(frame[name].head(99), ".")
    if name == "column 1":  # which has no header
        return len(values) > 1 and bool((np.abs(np.diff(values)) == 1).mean() > 0.5)
    return not (values % 1 > 0).any()


def _is_category(column: pd.Series) -> bool:
    """A few values with a word among them, such as 0, a and b."""
    if column.dtype.kind in "iuf" or column.nunique() > MOST_CATEGORIES:
        return False
    values = as_text(column.drop_duplicates())
    return bool((~values.str.contains(r"\d") & ~is_null(values)).any())
