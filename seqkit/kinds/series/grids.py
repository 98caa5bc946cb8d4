"""One series as a grid of years and months, or of years and quarters."""

import pandas as pd

from seqkit.errors import InputError, listing
from seqkit.kinds.series import owners
from seqkit.kinds.series.melting import Upright, melt
from seqkit.kinds.series.options import SeriesFile
from seqkit.options import Keywords
from seqkit.readers.columns import as_text, header_key
from seqkit.readers.date_columns import SURELY
from seqkit.readers.date_parts import has_years, part_under
from seqkit.readers.languages import all_months
from seqkit.readers.numbers import numeric_columns

MOST_NAMES = 40  # among which the twelve months are looked for


def from_years_down(frame: pd.DataFrame, given: SeriesFile, notes: list[str]) -> Upright | None:
    """None unless it has a row for each year, and a column for each month or quarter that is not the target."""
    if frame.shape[1] > MOST_NAMES or header_key(given.target) in map(header_key, frame.columns):
        return None
    may_be_years = (name for name in frame if part_under(name) == "year" or name == frame.columns[0])
    year = next((name for name in may_be_years if has_years(frame[name])), None)
    months = _month_columns(list(frame.columns)) if year else {}
    if not months:
        return None
    frame = frame[as_text(frame[year]).str.contains(r"\d")]  # without the header, which may come again
    labels = frame.drop(columns=[year, *months])
    if any(header_key(name) in SURELY or part_under(name) in ("month", "week", "day") for name in labels):
        return None
    totals = [name for name in numeric_columns(labels) if not owners.is_code(name)]
    without = f", without {listing(totals)}" if totals else ""
    notes.append(f"Each row is read as one year of a series{without}. --layout columns reads down.")
    of_rows = labels.drop(columns=totals).assign(year=frame[year])
    return _grid(frame[list(months)], of_rows, pd.DataFrame({"month": months.values()}), given)


def from_months_down(labels: pd.DataFrame, values: pd.DataFrame, years: pd.Series, given: SeriesFile) -> Upright | None:
    """None unless one of the `labels` names the months, in a table that has a column for each year."""
    for name, cells in labels.items():
        if (months := all_months(as_text(cells).unique())) and has_years(years):
            of_rows = labels.drop(columns=name).assign(month=as_text(cells).map(months))
            is_month = of_rows.month.notna().to_numpy()  # as against a total
            return _grid(values[is_month], of_rows[is_month], years.to_frame("year"), given)
    return None


def _grid(values: pd.DataFrame, of_rows: pd.DataFrame, of_columns: pd.DataFrame, given: SeriesFile) -> Upright:
    if given.target and header_key(given.target) != "value":
        raise InputError("The table is a grid of years and months, with one value in each cell. Leave out --target.")
    months = pd.concat([of_rows, of_columns]).month.dropna().drop_duplicates()
    if (months.diff() < 0).sum() == 1 and len(months) > 2:
        raise InputError(
            "The months do not begin with the calendar year, so the year of each is unclear. "
            "Arrange the table by calendar years, or give each value a row with its date."
        )
    options: Keywords = {"date_column": "year,month", "date_format": None, "target": "value"}
    return Upright(melt(values, of_rows, of_columns), options)


def _month_columns(header: list[str]) -> dict[str, int]:
    """The month of each header that is one. A quarter counts as its first."""
    keys = {header_key(name): name for name in header}
    for spelling in ("{}", "{:02}", "m{}", "m{:02}"):
        if all(spelling.format(month) in keys for month in range(1, 13)) and spelling.format(13) not in keys:
            return {keys[spelling.format(month)]: month for month in range(1, 13)}
    if months := all_months(header):
        return months
    for spelling in ("q{}", "qtr{}"):
        if all(spelling.format(quarter) in keys for quarter in range(1, 5)) and spelling.format(5) not in keys:
            return {keys[spelling.format(quarter)]: 3 * quarter - 2 for quarter in range(1, 5)}
    return {}
