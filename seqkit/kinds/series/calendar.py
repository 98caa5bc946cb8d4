"""Where a date lies in its day, week, month and year, as inputs to the model."""

import numpy as np
import pandas as pd

from seqkit.kinds.series.spacing import DAY, MONTH, WEEK, Spacing

CYCLES = {"day": DAY, "week": WEEK, "month": MONTH, "year": 12 * MONTH}  # in seconds
WIDTHS = {"day": 6, "week": 7, "month": 4, "year": 4}  # the inputs that each takes
# A cycle that has come round only once or twice would let the model learn the dates of its training rows by heart.
FEWEST_TURNS = {"day": 3, "week": 3, "month": 12, "year": 3}


def find_cycles(spacing: Spacing, dates: np.ndarray) -> list[str]:
    """The cycles that these sorted dates can teach."""
    if not spacing.step:
        return []
    span = (dates[-1] - dates[0]) / np.timedelta64(1, "s")
    cycles = [name for name, length in CYCLES.items() if length > 3 * spacing.step]
    cycles = [name for name in cycles if span > FEWEST_TURNS[name] * CYCLES[name]]
    return [name for name in cycles if name != "month" or spacing.step >= DAY]


def calendar_inputs(dates: np.ndarray, cycles: list[str]) -> np.ndarray:
    """(dates, inputs), which are all 0 for row numbers in place of dates."""
    if dates.dtype.kind != "M" or not cycles:
        return np.zeros((len(dates), sum(WIDTHS[name] for name in cycles)), "float32")
    index = pd.DatetimeIndex(dates)
    inputs = {
        "day": _waves((index.hour + index.minute / 60) / 24, WIDTHS["day"]),
        "week": np.eye(7)[index.day_of_week],
        "month": _waves((index.day - 1) / index.days_in_month, WIDTHS["month"]),
        "year": _waves(index.day_of_year / 365.25, WIDTHS["year"]),
    }
    return np.hstack([inputs[name] for name in cycles]).astype("float32")


def _waves(turns: pd.Index, width: int) -> np.ndarray:
    """The sines and cosines of the first harmonics."""
    angles = 2 * np.pi * np.outer(turns, np.arange(1, width // 2 + 1))
    return np.hstack([np.sin(angles), np.cos(angles)])
