"""The table of a run's held-out forecasts, beside what happened."""

import math
from itertools import count

import numpy as np
import pandas as pd

from seqkit.kinds.series.quantiles import COLUMNS
from seqkit.kinds.series.windows import Period, Windows
from seqkit.phrases import natural_key

MOST_ROWS = 250_000  # of all folds together


def listed_origins(windows: Windows, period: Period) -> np.ndarray:
    """All, if their forecasts fit. Otherwise those of every so many dates, and then of the first series."""
    origins, settings = period.origins, windows.settings
    most = max(MOST_ROWS // (settings.folds * settings.horizon), 1)
    _, date_numbers = np.unique(windows.rows.dates[origins], return_inverse=True)
    strides = count(math.ceil(len(origins) / most))
    cycle = math.lcm(*windows.preprocessing.seasons)
    stride = next(stride for stride in strides if math.gcd(stride, cycle) == 1)  # so that it meets every weekday
    return origins[date_numbers % stride == 0][:most]


def forecast_rows(windows: Windows, period: Period, origins: np.ndarray, quantiles: np.ndarray) -> pd.DataFrame:
    """`quantiles` are those of the change. A step without an outcome gets no row."""
    rows = windows.rows
    numbers, steps = np.nonzero(~np.isnan(windows.changes(origins, period.usable)))
    values, starts = windows.to_values(origins, quantiles)[numbers, steps], origins[numbers]
    targets = starts + steps + 1
    dates = rows.dates if rows.dates.dtype.kind == "M" else rows.dates + 1  # rows are counted from 1
    return pd.DataFrame(
        {
            "series": np.array(rows.names, object)[rows.series[starts]],
            "origin": dates[starts],
            "date": dates[targets],
            "step": steps + 1,
            "actual": rows.values[targets],
            **{name: values[:, at] for name, at in COLUMNS.items()},
            "naive": rows.values[starts],
        }
    )


def in_natural_order(table: pd.DataFrame) -> pd.DataFrame:
    """By its column `series`, and otherwise as it was."""
    ranks = {name: rank for rank, name in enumerate(sorted(table.series.unique(), key=natural_key))}
    return table.sort_values("series", key=lambda names: names.map(ranks), kind="stable", ignore_index=True)
