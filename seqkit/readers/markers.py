"""Cells such as -200 and -99.99, which stand for a missing value."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from seqkit.errors import InputError
from seqkit.readers.columns import as_text, by_column, end_to_end
from seqkit.readers.numbers import PLAIN

NO_MORE = "none"  # among the markers, says that any other number is real
FEWEST_MARKERS = 3
FEWEST_OTHERS = 10  # distinct values, which show how far off a marker lies
STEPS_APART = 20  # usual gaps between those values, from which a negative one stands alone
NINES, ROUND_AND_NEGATIVE = r"-?99+(\.9+)?", r"-\d0+"


class Suspect(NamedTuple):
    value: float
    is_sure: bool  # whether it is also written like a marker


def words_among(markers: tuple[str, ...]) -> tuple[str, ...]:
    """Those that must go before a column can be known for one of numbers."""
    return tuple(marker for marker in markers if not re.fullmatch(PLAIN, marker))


def without_cells(frame: pd.DataFrame, markers: tuple[str, ...]) -> pd.DataFrame:
    """With each cell empty that is spelt like one of the markers, in any letter case.

    >>> without_cells(pd.DataFrame({"t": ["-1", "m", "none"]}), ("-1", "M", "none")).t.isna().tolist()
    [True, True, False]
    """
    spellings = {marker.lower() for marker in markers} - {NO_MORE}
    if not spellings:
        return frame
    return frame.mask(by_column(as_text(end_to_end(frame)).str.lower().isin(spellings), frame))


def without_numbers(numbers: pd.DataFrame, markers: tuple[str, ...], notes: list[str]) -> pd.DataFrame:
    """With NaN for the markers. Stops at another value that is surely one, and warns of one that may be."""
    if given := [float(marker) for marker in markers if re.fullmatch(PLAIN, marker)]:
        numbers = numbers.mask(numbers.isin(given))
    if NO_MORE in map(str.lower, markers):
        return numbers
    warnings = []
    for name, values in zip(numbers.columns, numbers.to_numpy().T, strict=True):
        if suspect := _recurring_extreme(values[~np.isnan(values)]):
            spelt, rows = f"{suspect.value:.12g}", np.count_nonzero(values == suspect.value)
            warnings.append(
                f"{name!r} is exactly {spelt} in {rows:,} rows, far from all its other values. "
                f"If that stands for a missing value, pass --missing={','.join([*markers, spelt])}"
            )
            if suspect.is_sure:
                raise InputError(f"{warnings[-1]}. If it is real, pass --missing={','.join([*markers, NO_MORE])}.")
    notes += [f"{warning}." for warning in warnings[:1]]
    return numbers


def _recurring_extreme(values: np.ndarray) -> Suspect | None:
    """The lowest or highest value, if it recurs and lies far off."""
    for extreme in (values.min(), values.max()) if len(values) else ():
        is_extreme = values == extreme
        if extreme == 0 or np.count_nonzero(is_extreme) < FEWEST_MARKERS:
            continue
        others = np.unique(values[~is_extreme])
        if len(others) < FEWEST_OTHERS:
            continue
        gap, span, spelt = np.abs(others - extreme).min(), np.ptp(others), f"{extreme:.12g}"
        is_odd = extreme < 0 <= others[0] or bool(re.fullmatch(NINES, spelt))
        if gap > span:
            return Suspect(extreme, is_sure=is_odd or bool(re.fullmatch(ROUND_AND_NEGATIVE, spelt)))
        if extreme < 0 and is_odd and gap > STEPS_APART * np.median(np.diff(others)):
            return Suspect(extreme, is_sure=gap > span / STEPS_APART)
    return None
