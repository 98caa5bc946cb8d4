"""A date that is split over columns: a year and its months, quarters or weeks; a day and its hours."""

import numpy as np
import pandas as pd

from seqkit.errors import InputError
from seqkit.readers.columns import as_text, header_key
from seqkit.readers.dates import to_times
from seqkit.readers.languages import all_months
from seqkit.readers.periods import YEAR

HEADERS = {  # of each part, the largest first
    "year": "year yr yyyy isoyear jahr année annee año ano anno jaar rok år",
    "quarter": "quarter qtr quartal trimestre",
    "month": "month mnth mo mon mm monat mois mes mês mese maand",
    "period": "period",
    "week": "week wk weeknumber weeknum weekno weekofyear isoweek kw woche semaine semana",
    "day of the year": "doy dayofyear yday",
    "day": "day dd dy dayofmonth tag jour día dia giorno dag",
    "hour": "time hour hr hh hourofday hourending uhrzeit stunde heure hora 时间",
    "minute": "minute min",
}
PART_UNDER = {header: part for part, headers in HEADERS.items() for header in headers.split()}
# What may follow the year, the finest first. A week is left aside beside a month and a day.
WITH_A_YEAR = (("month", "day"), ("day of the year",), ("week",), ("month",), ("period",), ("quarter",))
LETTERS = {"month": "", "week": "W", "quarter": "Q", "day of the year": ""}  # before the number of such a part
BY_LAST_NUMBER = {4: "quarter", 12: "month", 52: "week", 53: "week", 365: "day of the year", 366: "day of the year"}
SLOTS = (48, 96, 144, 288)  # of a day, which may be counted from 0 or from 1


def part_under(name: str) -> str | None:
    return PART_UNDER.get(header_key(name))


def has_years(cells: pd.Series) -> bool:
    return bool(as_text(cells.head(1000)).str.fullmatch(rf"{YEAR}(\.0)?").mean() > 0.5)


def headed_parts(frame: pd.DataFrame) -> list[str]:
    """The columns that make a date by their headers, if there are any."""
    names = {part_under(name): name for name in reversed(frame.columns)}
    if "year" not in names or not has_years(frame[names["year"]]):
        return _year_beside_month_names(frame)
    usable = {part for part, name in names.items() if part and not _text(frame[name]).str.contains(YEAR).any()}
    if {"month", "week"} <= usable and _text(frame[names["week"]]).nunique() <= 6:  # weeks of the month
        usable.remove("week")
    rest = next((parts for parts in WITH_A_YEAR if usable >= set(parts)), ())
    return [names[part] for part in ("year", *rest)] if rest else []


def _year_beside_month_names(frame: pd.DataFrame) -> list[str]:
    first_two = frame.iloc[:1000, :2]
    are_parts = (
        first_two.shape[1] == 2 and has_years(first_two.iloc[:, 0]) and all_months(_text(first_two.iloc[:, 1]).unique())
    )
    return list(first_two.columns) if are_parts else []


def joined(parts: pd.DataFrame, date_format: str | None) -> pd.Series:
    """One column, as `to_dates` reads it. The parts come largest first, unless their headers tell them apart.

    >>> joined(pd.DataFrame({"Week": [1, 20], "Year": [2019, 2019]}), None).tolist()
    ['2019-W1', '2019-W20']
    """
    names = list(parts.columns)
    if not date_format and all(map(part_under, names)):
        names.sort(key=lambda name: list(HEADERS).index(str(part_under(name))))
    first, *rest = (_text(parts[name]) for name in names)
    if date_format:
        return first.str.cat(rest, sep=" ").rename(", ".join(names))
    if not has_years(first):
        times = rest
    elif len(rest) == 1:
        first, times = _in_the_year(first, rest[0]), []
    elif part_under(str(rest[0].name)) in (None, "month"):
        first, times = first.str.cat(rest[:2], sep="-"), rest[2:]
    else:
        raise _unclear(rest[0])
    return (first + " " + _clock(times) if times else first).rename(", ".join(names))


def _text(cells: pd.Series) -> pd.Series:
    return as_text(cells).str.removesuffix(".0")


def _in_the_year(years: pd.Series, cells: pd.Series) -> pd.Series:
    """Plain numbers are what their header says, or else what a whole year's worth of them shows."""
    numbers = pd.to_numeric(cells, errors="coerce")
    if numbers.notna().mean() < 0.5:  # such as March, M03 or Q1
        return years + "-" + cells
    part = part_under(str(cells.name))
    part = part if part in LETTERS else BY_LAST_NUMBER.get(numbers.max())
    if part == "quarter" and years.nunique() == 1 and part_under(str(cells.name)) != "quarter":
        part = None  # as it may be January to April
    if part is None:
        raise _unclear(cells)
    if part == "day of the year":
        return as_text(pd.to_datetime(years + " " + cells, format="%Y %j", errors="coerce"))
    return years + "-" + cells.mask(numbers.notna(), LETTERS[part] + cells)


def _unclear(cells: pd.Series) -> InputError:
    return InputError(
        f"Cannot tell what {cells.name!r} counts. Name the parts with --date-column, and say what they are with "
        "--date-format: '%Y %m' for months, '%G %V' for weeks, '%G %V %u' with weekdays, or '%Y %j' for days."
    )


def _clock(parts: list[pd.Series]) -> pd.Series:
    """From a column of times, or from columns of hours, minutes and perhaps seconds."""
    first, *rest = parts
    if rest:
        return first.str.cat([part.str.zfill(2) for part in rest], sep=":")
    numbers = pd.to_numeric(first, errors="coerce")
    if (slots := numbers.max() + 1 - numbers.min()) in SLOTS and numbers.notna().all():
        times = (numbers - numbers.min()).to_numpy(int) * np.timedelta64(86_400 // int(slots), "s")
    elif (found := to_times(first)) is not None:
        times = found
    else:
        raise InputError(
            f"Cannot read {first.name!r} as times of day: its cells go from {first.iloc[0][:20]!r} to "
            f"{first.iloc[-1][:20]!r}. Write them like 13:30, or pass a --date-format for all the parts."
        )
    seconds = pd.Series(times // np.timedelta64(1, "s"), first.index)
    return _clock([_text(part) for part in (seconds // 3600, seconds // 60 % 60, seconds % 60)])


def with_times(frame: pd.DataFrame, dates: np.ndarray, used: list[str]) -> tuple[np.ndarray, list[str]]:
    """Add a separate column of times, or those of hours and minutes, if the dates have none of their own."""
    if (dates.astype("datetime64[D]") < dates).any():
        return dates, used
    first_row = frame.iloc[0]
    for name in frame.columns.drop(used[0]):
        may_be_times = part_under(name) == "hour" or ":" in str(first_row[name])
        if may_be_times and (times := to_times(frame[name])) is not None:
            return _with_minutes(frame, dates + times, [*used, name])
    return dates, used


def _with_minutes(frame: pd.DataFrame, dates: np.ndarray, used: list[str]) -> tuple[np.ndarray, list[str]]:
    """A header "min" may also be a minimum, so they count only if whole hours repeat without them."""
    name = next((name for name in frame.columns if part_under(name) == "minute"), None)
    if name is None or (dates.astype("datetime64[h]") < dates).any():
        return dates, used
    minutes = pd.to_numeric(as_text(frame[name]), errors="coerce")
    if not minutes.isin(range(60)).all() or (header_key(name) == "min" and pd.Index(dates).is_unique):
        return dates, used
    return dates + minutes.to_numpy(int) * np.timedelta64(1, "m"), [*used, name]
