"""Find a header that is a row of dates."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from seqkit.errors import InputError, listing
from seqkit.kinds.series import headers
from seqkit.kinds.series.options import SeriesFile
from seqkit.readers.columns import as_text, header_key, is_unnamed, named
from seqkit.readers.date_columns import DATES, find_dates
from seqkit.readers.dates import to_dates
from seqkit.readers.numbers import are_numbers, numeric_columns
from seqkit.readers.periods import YEAR, is_coarser

HEADER_ROWS = 6  # among which it is looked for
FEWEST_DATES = 2
LIKE_A_DATE = r"\d\d.*\D\d|\d\D.*\d\d|[^\d\s]{3}.*\d\d|\d\d.*[^\d\s]{3}"
FULL_DATE = r"\d{1,4}[-/.]\w{1,3}[-/.]\d{1,4}(?:[ T][\d:]+)?"
USUAL_STEPS = (1, 2, 3, 5, 7, 10)  # between dates that are plain numbers


class Parts(NamedTuple):
    labels: pd.DataFrame  # the columns that describe the rows
    values: pd.DataFrame  # those that are headed by dates
    dates: pd.Series  # as they are spelt


def split_at_dates(table: pd.DataFrame, given: SeriesFile, notes: list[str]) -> Parts | None:
    if isinstance(table.columns, pd.MultiIndex):
        return None
    if is_unnamed(table):
        choices = [(row, below) for below, row in enumerate(table.head(HEADER_ROWS).to_numpy(object), start=1)]
    else:
        table = headers.with_index_as_column(table)
        choices = [(table.columns.to_numpy(object), 0)]
    for row, below in choices:
        header = _without_year_marks(as_text(pd.Series(row, dtype=object)))
        is_date = _are_dates(header, given.date_format)
        if not _are_enough(is_date):
            if below == 1 and header.map(header_key).isin(DATES).any():
                return None  # it is an ordinary header
            continue
        labels, values = named(table.iloc[below:, ~is_date], header[~is_date]), table.iloc[below:, is_date]
        if numeric_columns(values.iloc[:, -50:]) and (given.layout == "rows" or not _have_dates(labels)):
            _check_one_date_format(header, is_date)
            positions, dated = np.flatnonzero(~is_date), np.flatnonzero(is_date)
            unread = numeric_columns(labels.loc[:, positions > dated[0]])
            is_between = (dated[0] < positions) & (positions < dated[-1])  # as flags on the values are
            notes.append("The headers are dates, so each row is read along. --layout columns reads down.")
            notes += [f"Not read, as their headers are no dates: {listing(unread)}."] if unread else []
            return Parts(labels.loc[:, ~is_between & ~labels.columns.isin(unread)], values, header[is_date])
    return None


def _check_one_date_format(header: pd.Series, is_date: np.ndarray) -> None:
    """Raise `InputError` if a header is written like a date but was not parsed with the others."""
    unparsed = header[~is_date & header.str.fullmatch(FULL_DATE)]
    if len(unparsed):
        raise InputError(
            f"The headers {listing(unparsed, 3)} are not dates in the format of {header[is_date].iloc[0]!r}. "
            "Write all dates in one format."
        )


def _without_year_marks(header: pd.Series) -> pd.Series:
    """As in Y1990, 1990 [YR1990], 1990* and 1990 (p)."""
    header = header.str.replace(r"(\d)\s*(?:\*+|\(\D{1,12}\)|\[.*\])$", r"\1", regex=True)
    return header.str.replace(rf"^[XYF]?({YEAR})(?:\.0)?$", r"\1", regex=True)


def _are_enough(is_date: np.ndarray | pd.Series) -> bool:
    return bool(is_date.sum() >= max(FEWEST_DATES, len(is_date) / 4))


def _are_dates(header: pd.Series, date_format: str | None) -> np.ndarray:
    """None are in a row of data, which has other numbers, or years that keep to no usual step."""
    is_flagged_year = header.str.fullmatch(rf"{YEAR}\D+")  # such as 2024 p, which is no amount
    is_number = are_numbers(header) & ~is_flagged_year
    may_be = header.str.fullmatch(rf"{YEAR}(\d\d){{0,2}}") | (~is_number & header.str.contains(LIKE_A_DATE))
    none = np.zeros(len(header), bool)
    if (is_number & ~may_be).any() or not _are_enough(may_be):
        return none
    steps = pd.to_numeric(header[is_number]).diff().abs().dropna()
    if len(steps) > len(header) / 3 and steps.isin(USUAL_STEPS).mean() < 0.6:
        return none
    coarser = is_coarser(header)  # such as a year among its months
    return coarser | ~np.isnat(to_dates(header.where(may_be & ~coarser, ""), date_format, trusted=True))


def _have_dates(labels: pd.DataFrame) -> bool:
    """Whether each row has a date of its own, as where the headers are the years in which contracts end."""
    if labels.empty or not as_text(labels.iloc[:, 0]).str.contains(r"\d").any():
        return False
    dates = find_dates(labels.iloc[:, :1], None, None).values
    return dates is not None and pd.Index(dates).nunique() > len(dates) / 2
