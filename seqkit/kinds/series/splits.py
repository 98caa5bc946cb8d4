"""Where training, validation and test begin: the same cut-off dates for every series."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from seqkit.errors import InputError

FEWEST_TRAINED = 6  # rows
MOST_OUTCOMES = 500_000  # in a default period: each step of each window of each series
Split = tuple[str, ...] | tuple[int, int]  # as the user wrote it, or as positions among the dates


class Borders(NamedTuple):
    """Positions among the distinct dates of all series. Each period ends where the next begins."""

    validation: int
    test: int
    end: int


def default_split(dates: int, lengths: np.ndarray, horizon: int, folds: int, prices: bool) -> Split:
    """A fifth of the usual series tests, and 15% before that validates.

    Each gets a whole horizon, up to a third of the series. Many series need only a few windows each.

    >>> default_split(1000, np.array([1000]), 5, 1, False), default_split(40, np.array([40]), 12, 1, False)
    ((650, 800), (16, 28))
    """
    if prices:
        return "0.65", "0.8"
    usual = int(np.median(np.repeat(lengths, lengths.clip(max=100))))  # a stub of a few rows has little say
    enough = horizon + max(MOST_OUTCOMES // (horizon * len(lengths)), 12)

    def rows_for(share: int, blocks: int) -> int:
        fewest = min(horizon * blocks, usual // 3)
        rows = max(min(share, enough * blocks), fewest)
        return max(min(rows, (usual - FEWEST_TRAINED) // 2), 1)

    test = rows_for(usual - int(0.8 * usual), folds)
    validation = rows_for(int(0.8 * usual) - int(0.65 * usual), 1)
    return max(dates - test - validation, 0), dates - test


def find_borders(dates: np.ndarray, split: Split, folds: int, fold: int) -> Borders:
    """Cut the test period into `folds` blocks. A fold validates on the stretch just before its own block.

    >>> find_borders(np.arange(100), ("0.6", "80"), folds=2, fold=1)
    Borders(validation=70, test=90, end=100)
    """
    written = [border for border in split if isinstance(border, str)]
    positions = [_position(border, dates) for border in _with_years(written, dates)] if written else map(int, split)
    validation, test, *ends = positions
    end = ends[0] if ends else len(dates)
    if not 0 <= validation <= test <= end <= len(dates):
        raise InputError(
            f"--split {','.join(written)} gives rows {validation}, {test} and {end} of {len(dates):,}. "
            "Expected where validation begins and then where test begins, such as 0.65,0.8."
        )
    start = test + (end - test) * fold // folds
    stop = test + (end - test) * (fold + 1) // folds
    return Borders(start - (test - validation), start, stop)


def _with_years(split: list[str], dates: np.ndarray) -> list[str]:
    """In a file with dates, whole numbers stand for New Year's days if the first two look like years."""
    numbers = [border for border in split if border.isdecimal() and border != "1"]
    if dates.dtype.kind != "M":
        return list(split)
    first, last = pd.DatetimeIndex(dates[[0, -1]]).year
    if not all(min(first, 1900) <= int(number) <= max(last, 2100) for number in numbers[:2]):
        return list(split)
    if outside := [number for number in numbers if not first < int(number) <= last + 1]:
        raise InputError(
            f"--split {outside[0]} looks like a year, but the dates run from {first} to {last}. "
            "Give a year after the first, a date such as 2020-01-31, or a share such as 0.8."
        )
    return [f"{border}-01-01" if border in numbers else border for border in split]


def _position(border: str, dates: np.ndarray) -> int:
    is_share = border.replace(".", "", 1).isdecimal() and float(border) <= 1
    if is_share:
        return int(float(border) * len(dates))
    if border.isdecimal():
        is_yyyymmdd = len(border) == 8 and int(border) > len(dates)
        if not is_yyyymmdd:
            return int(border)
    date = pd.to_datetime(border, format="ISO8601", errors="coerce")
    if pd.isna(date) or dates.dtype.kind != "M":
        raise InputError(
            f"--split cannot have {border!r}. Expected a share such as 0.8, a row number or, "
            "for a file with dates, a year or a date such as 2020-01-31."
        )
    return int(np.searchsorted(dates, date.tz_localize(None).to_datetime64()))
