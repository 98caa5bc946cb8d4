"""The time index of a table whose series are known: step numbers, and whether a column of times belongs to it."""

import numpy as np
import pandas as pd

from seqkit.kinds.series import owners
from seqkit.kinds.series.options import SeriesFile
from seqkit.readers.columns import header_key
from seqkit.readers.date_columns import Dates
from seqkit.readers.numbers import is_numeric, numeric_columns, to_numbers

MAX_STEPS_PER_ROW = 4  # above this, step numbers only order the rows and a gap is not a run of missing rows


def read_steps(frame: pd.DataFrame, dates: Dates, options: SeriesFile) -> pd.Series | None:
    """Return the step numbers of an undated table: its numeric `date_column` or `ds`, if it has one."""
    if dates.values is not None:
        return None
    names = dates.columns[:1] if options.date_column else [name for name in dates.columns if header_key(name) == "ds"]
    if not names or not is_numeric(frame[names[0]]):
        return None
    return pd.Series(to_numbers(frame[names[0]], options.decimal or "."), name=names[0])


def find_descending_steps(frame: pd.DataFrame, dates: Dates, series_columns: list[str]) -> pd.Series | None:
    """Return a numeric column such as `day` or `time` if it decreases throughout every series.

    Any other order is kept, because such a column may be cyclic or a duration.
    """
    series = owners.name_rows(frame[series_columns])[0]
    for name in numeric_columns(frame[dates.columns]):
        steps = pd.Series(to_numbers(frame[name], "."), name=name)
        differences = steps.groupby(series).diff().dropna()
        if len(differences) > 1 and (differences < 0).all():
            return steps
    return None


def convert_steps_to_offsets(steps: pd.Series, series: np.ndarray) -> np.ndarray:
    """Return each row's offset from the first row of its series, or NaN for a row without a step number.

    >>> convert_steps_to_offsets(pd.Series([40.0, 20.0, 10.0, 30.0]), np.array([0, 0, 0, 1])).tolist()
    [3.0, 1.0, 0.0, 0.0]
    """
    offsets = steps - steps.groupby(series).transform("min")
    if offsets.max() < 2**53 and not (offsets % 1).any():
        offsets /= max(np.gcd.reduce(offsets.dropna().to_numpy(np.int64)), 1)
        if offsets.groupby(series).max().sum() <= MAX_STEPS_PER_ROW * len(steps):
            return offsets.to_numpy()
    return steps.groupby(series).rank(method="dense").to_numpy() - 1


def drop_redundant_times(frame: pd.DataFrame, dates: Dates, series_columns: list[str] | None) -> Dates:
    """Return `dates` without a separate column of times that follows no schedule and distinguishes no two rows.

    Such a column is a duration, or the moment of a daily reading. Adding it would make a daily series irregular.

    Args:
        series_columns: The columns that name the series, or None to detect them.
    """
    if dates.values is None or dates.days is None:
        return dates
    is_dated = ~np.isnat(dates.values)
    frame, days = frame[is_dated], dates.days[is_dated]
    follows_schedule = len(np.unique(dates.values[is_dated] - days)) <= 2 * pd.Series(days).value_counts().max()
    if follows_schedule:
        return dates
    if series_columns is None:
        others = frame.drop(columns=dates.columns, errors="ignore")
        series_columns = owners.find_series_columns(others, days, set(numeric_columns(others)), [], must_be_dense=True)
    keys = owners.combined(owners.codes_of(days), owners.name_rows(frame[series_columns])[0] + 1)
    return dates if owners.count_repeats(keys) else dates._replace(values=dates.days)
