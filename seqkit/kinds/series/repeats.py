"""Rows of one series on the same date: merged where the file makes plain why, and refused with a remedy otherwise."""

import numpy as np
import pandas as pd

from seqkit.errors import InputError, listing
from seqkit.kinds.series import owners
from seqkit.kinds.series.parsing import Parsed
from seqkit.readers.date_parts import part_under
from seqkit.readers.dates import show_date
from seqkit.readers.numbers import to_numbers

FEW = 0.02  # of the rows, up to which repeats are slips
CHANGE_MONTHS = (2, 3, 4, 9, 10, 11)  # in which clocks go back, south of the equator and north of it
SATURDAY, SUNDAY = 5, 6
LATEST_TIME = 2400  # as a number


def merge_repeats(table: pd.DataFrame, parsed: Parsed) -> tuple[pd.DataFrame, dict[str, int]]:
    """The sorted table with one row for each series and date, and the number dropped for each reason."""
    is_repeat = ((table.date == table.date.shift()) & (table.series.cat.codes.diff() == 0)).to_numpy()
    differs = is_repeat & (table.value.diff() != 0).to_numpy()
    if not differs.any():
        return table[~is_repeat], {"repeated row": int(is_repeat.sum())}
    is_change = differs & _at_a_clock_change(table.date, is_repeat)
    if (differs & ~is_change).any():
        second = np.flatnonzero(differs & ~is_change)[0]
        earlier, row = table.iloc[second - 1], table.iloc[second]
        raise InputError(
            f"{row.series} has two values on {show_date(row.date)}: {earlier.value:g} and {row.value:g}. "
            + _remedy(table, differs, parsed)
        )
    means = table.value.groupby(np.cumsum(~is_repeat)).transform("mean")
    dropped = {"repeated row": int((is_repeat & ~differs).sum())}
    dropped["hour repeated at a clock change (the two are averaged)"] = int(differs.sum())
    return table.assign(value=means)[~is_repeat], dropped


def _at_a_clock_change(dates: pd.Series, is_repeat: np.ndarray) -> np.ndarray:
    """The second of just two rows, in the night from a Saturday to a Sunday in autumn, in a table of hours or less."""
    if dates.dtype.kind != "M" or dates[~is_repeat].diff().abs().median() > pd.Timedelta(hours=1):
        return np.zeros(len(dates), bool)
    day, hour = dates.dt.day_of_week, dates.dt.hour
    is_night = ((day == SATURDAY) & (hour == 23)) | ((day == SUNDAY) & (hour <= 3))
    has_a_third = np.append(False, is_repeat[:-1]) | np.append(is_repeat[1:], False)
    return (is_night & dates.dt.month.isin(CHANGE_MONTHS)).to_numpy() & ~has_a_third


def _remedy(table: pd.DataFrame, differs: np.ndarray, parsed: Parsed) -> str:
    if differs.sum() <= max(FEW * len(table), 1):
        return (
            f"Few dates are like that ({differs.sum():,}). Remove one of each, or pass --aggregate last, mean or sum."
        )
    groups = owners.combined(table.series.cat.codes.to_numpy().astype(int), owners.codes_of(table.date))
    named_by = parsed.columns.series
    others = parsed.frame.drop(columns=[*named_by, *parsed.dates.columns[:1]], errors="ignore")
    if len(parsed.columns.targets) == 1:
        others = others.drop(columns=parsed.columns.targets, errors="ignore")
    others = others.iloc[table.row, : owners.MOST_COLUMNS]
    # A column that makes a date or a name whole has about as many values as a date has rows.
    most = 2 * np.bincount(groups).max()
    few_valued = others[[name for name, cells in others.items() if cells.nunique() <= most]]
    chosen, left = owners.tell_apart(few_valued, groups)
    if chosen and left <= FEW * len(table) and owners.are_dense(others[chosen], table.date.to_numpy()):
        as_series = f"--series-column '{','.join([*named_by, *chosen])}'"
        if len(chosen) == 1 and _may_be_time(others[chosen[0]]):
            return (
                f"{chosen[0]!r} tells them apart. If that is part of the time, add it to --date-column, as in "
                f"--date-column '{parsed.dates.columns[0]},{chosen[0]}'. If it names series, pass {as_series}."
            )
        in_all = "--aggregate sum --series-column none"
        return f"If {listing(chosen)} name the series, pass {as_series}. To add the rows up, pass {in_all}."
    target = " Choose what to forecast with --target." if len(parsed.columns.targets) > 1 else ""
    return (
        "If the rows are transactions, pass --aggregate sum (or mean, or last) with --every day, week or month. "
        f"If they are of several series, name the --series-column too.{target}"
    )


def _may_be_time(cells: pd.Series) -> bool:
    return bool(part_under(str(cells.name))) or bool(np.isin(to_numbers(cells, "."), range(LATEST_TIME + 1)).all())
