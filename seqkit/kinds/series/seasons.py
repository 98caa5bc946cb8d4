"""Which seasons a run uses."""

import numpy as np
import pandas as pd

from seqkit.errors import InputError
from seqkit.kinds.series.timeline import Timeline

LONGEST_SECOND = 1000  # rows in a season besides the first, which the window has to hold three times
MULTIPLES = range(2, 13)
CLEARLY_LOWER = 0.95


def from_dates(candidates: list[int], rows: int) -> list[int]:
    """Those of the dates' seasons that so many rows can show."""
    first = [season for season in candidates[:1] if season < rows]
    return first + [season for season in candidates[1:] if 1.5 * season <= rows and season <= LONGEST_SECOND]


def as_given(given: tuple[int, ...], rows: int) -> list[int]:
    """A season of 1 means none."""
    if max(given) >= rows:
        raise InputError(f"--season {max(given)} does not fit in the {rows:,} rows of the longest series.")
    return sorted(set(given) - {1})


def find_longer(rows: Timeline, is_training: np.ndarray, season: int) -> list[int]:
    """A multiple of the season at which the series repeat clearly better than one season sooner and one later.

    That is how a week of hours shows itself where there are no dates.
    """
    length = np.median(np.bincount(rows.series[is_training]))
    multiples = [multiple for multiple in MULTIPLES if multiple * season <= min(length / 3, LONGEST_SECOND)]
    if not multiples or np.count_nonzero(is_training) < 1000:
        return []
    values = np.where(is_training, rows.values, np.nan)
    lags = range(1, multiples[-1] + 2)
    errors = pd.DataFrame({lag: np.abs(rows.changes(values, lag * season)) for lag in lags}).groupby(rows.series).mean()
    ratios = pd.Series({lag: (2 * errors[lag] / (errors[lag - 1] + errors[lag + 1])).mean() for lag in multiples})
    return [int(ratios.idxmin()) * season] if ratios.min() < CLEARLY_LOWER else []
