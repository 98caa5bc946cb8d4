"""Weeks, quarters and years, as statistics offices write them."""

import numpy as np
import pandas as pd

from seqkit.errors import InputError
from seqkit.readers.columns import as_text

YEAR = r"(?:1[6-9]|2[0-3])\d\d"
WEEK = r"(?i:W|WK|KW|CW|WEEK)\W?(?P<week>\d\d?)"
WEEKS = (rf"^(?P<year>{YEAR})\W*{WEEK}$", rf"^{WEEK}\W+(?P<year>{YEAR})$")
# The coarsest first. M13, Q05 and S03 are the yearly mean, to the US Bureau of Labor Statistics.
COARSE = (
    rf"{YEAR}(?:\W*(?i:A01|AN01|M13|Q0?5|S0?3|ANNUAL|YEAR|TOTAL))?",
    rf"{YEAR}\W*[SH]0?[12]",
    rf"{YEAR}\W*[QT]0?[1-4]|Q[1-4]\W*{YEAR}",
)
FEWEST_FINER = 4


def to_weeks(text: pd.Series) -> pd.Series | None:
    """The first day of each, if most cells are weeks.

    They are ISO weeks, unless a week 53 shows them to be the Sunday weeks of US health statistics.

    >>> to_weeks(pd.Series(["2019-W01", "2020 W53"])).astype(str).tolist()
    ['2018-12-31', '2020-12-28']
    """
    pattern = next((pattern for pattern in WEEKS if text.str.match(pattern).mean() > 0.5), None)
    if pattern is None:
        return None
    parts = text.str.extract(pattern).astype(float)
    # Week 1 is the one with 4 January in it, so the middle day of every week lies in its own year.
    fourth = pd.to_datetime(parts.year.map("{:.0f}-01-04".format), format="%Y-%m-%d", errors="coerce")
    for days_before_monday in (0, 1):
        into_its_week = (fourth.dt.day_of_week + days_before_monday) % 7
        firsts = fourth + pd.to_timedelta(7 * (parts.week - 1) - into_its_week, unit="D")
        is_outside = firsts.notna() & ((firsts + pd.Timedelta(days=3)).dt.year != parts.year)
        if not is_outside.any():
            return firsts.astype("datetime64[us]")
    raise InputError(f"These weeks, such as {text[is_outside].iloc[0]!r}, are not ISO weeks. Give each its date.")


def to_split_years(text: pd.Series) -> pd.Series | None:
    """The start of the first calendar year of each, if most cells are fiscal or school years.

    >>> to_split_years(pd.Series(["2010-11", "2011/12"])).dt.year.tolist()
    [2010, 2011]
    """
    parts = text.str.extract(rf"^(?P<first>{YEAR})[-/](?:\d\d)?(?P<second>\d\d)$")
    is_split = (parts["first"].astype(float) + 1) % 100 == parts["second"].astype(float)
    if is_split.sum() < 2 or is_split.mean() <= 0.5:
        return None
    return pd.to_datetime(parts["first"].where(is_split), format="%Y").astype("datetime64[us]")


def is_coarser(cells: pd.Series) -> np.ndarray:
    """Where years, quarters and months share a column, mark all but the finest.

    >>> is_coarser(pd.Series(["2012", "2012 Q1", "2012 Q2", "2012 Q3", "2012 Q4"])).tolist()
    [True, False, False, False, False]
    """
    codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    text = as_text(pd.Series(distinct))
    has_a_year = text.str.contains(YEAR) & (text.str.len() < 24)
    is_of_length = [*(text.str.fullmatch(f"(?:{pattern})") for pattern in COARSE), has_a_year]
    fineness = np.select(is_of_length, range(len(is_of_length)), default=len(is_of_length))
    counts = np.bincount(fineness, minlength=len(is_of_length))[: len(is_of_length)]
    finest = np.flatnonzero(counts >= FEWEST_FINER).max(initial=0)
    return (fineness < finest)[codes]
