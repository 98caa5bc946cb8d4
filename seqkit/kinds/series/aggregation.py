"""Bring the rows of each series to one a date, or to one for each day, week or month."""

import numpy as np
import pandas as pd

from seqkit.errors import InputError
from seqkit.readers.dates import show_date

PERIODS = {"minute": "min", "hour": "h", "day": "D", "week": "W", "month": "M", "quarter": "Q", "year": "Y"}
MOST_ROWS = 50_000_000


def aggregate(table: pd.DataFrame, how: str, every: str | None, notes: list[str]) -> pd.DataFrame:
    """`table` is sorted by series and date. Of its other columns, numbers are averaged, and text is the latest."""
    if table.date.dtype.kind != "M":
        raise InputError("--aggregate needs dates, and none were found. Name the --date-column.")
    if every:
        periods = table.date.dt.to_period(PERIODS[every])
        if how == "sum":
            notes += _unfinished(table.date[table.value.notna()], every)
        table = table.assign(date=periods.dt.start_time.astype(table.date.dtype))
    groups = table.groupby(["series", "date"], observed=True)
    others = {
        name: "mean" if table[name].dtype.kind == "f" else "last" for name in table.columns.drop(["series", "date"])
    }
    merged = groups.agg(others | {"value": how})
    merged["value"] = merged.value.where(groups.value.count() > 0)
    merged = merged.reset_index()
    return _with_zeros(merged, every) if every and how == "sum" and merged.value.notna().any() else merged


def _with_zeros(table: pd.DataFrame, every: str) -> pd.DataFrame:
    """For each period without rows, from a series' first to the last of the whole table."""
    firsts = table.groupby("series", observed=True).date.first()
    first, last = (
        firsts.min().to_period(PERIODS[every]),
        table.date[table.value.notna()].max().to_period(PERIODS[every]),
    )
    if (count := len(firsts) * (last - first).n) > MOST_ROWS:
        raise InputError(f"--every {every} would give {count:,} rows; the limit is {MOST_ROWS:,}. Use longer periods.")
    dates = pd.period_range(first, last).start_time.astype(table.date.dtype)
    zeros = pd.MultiIndex.from_product([firsts.index, dates], names=["series", "date"]).to_frame(index=False)
    zeros = zeros[zeros.date.to_numpy() >= firsts.repeat(len(dates)).to_numpy()].assign(value=0.0)
    whole = pd.concat([table, zeros]).drop_duplicates(["series", "date"]).sort_values(["series", "date"])
    return whole.assign(row=whole.row.ffill().astype(int)).reset_index(drop=True)


def _unfinished(dates: pd.Series, every: str) -> list[str]:
    """A note, if the rows end well before their last period does."""
    if dates.nunique() < 2:
        return []
    last, usual_gap = dates.max(), pd.Series(np.unique(dates)).diff().quantile(0.9)
    if last + usual_gap >= last.to_period(PERIODS[every]).end_time:
        return []
    return [f"The rows end on {show_date(last)}, so the sum for the last {every} may be short. If so, remove its rows."]
