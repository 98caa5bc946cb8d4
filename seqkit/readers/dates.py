"""A column of dates, read with one format for all its cells."""

import math
import re

import numpy as np
import pandas as pd

from seqkit.errors import InputError
from seqkit.readers.columns import TEXT, as_text
from seqkit.readers.languages import with_english_months
from seqkit.readers.periods import to_split_years, to_weeks

# Separators are all "-" by the time these are tried.
FORMATS = (
    *("%Y-%m-%d", "%d-%m-%Y", "%m-%d-%Y", "%d-%b-%Y", "%b-%d-%Y", "%Y-%b-%d", "%Y%m%d"),
    *("%d-%m-%y", "%m-%d-%y", "%y-%m-%d", "%d-%b-%y", "%b-%d-%y"),
    *("%Y-%m", "%m-%Y", "%b-%Y", "%Y-%b", "%b-%y", "%y-%b"),
)
# A spreadsheet rewrites only the cells that it recognises as dates, which mixes 03-12-2021 with 3/13/21.
YEAR_LAST_FORMATS = ("%d-%m-%Y", "%m-%d-%Y", "%d-%b-%Y", "%b-%d-%Y")
CLOCK = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?"
PARTS = (
    rf"^(?P<day>.*?)(?:[T\s,_]+(?P<clock>{CLOCK})\s*(?P<half>[AaPp][Mm])?"
    r"\s*(?:[A-Z]{1,4}|[A-Za-z]+/[A-Za-z_]+)?(?:(?P<sign>[-+])(?P<hours>\d\d):?(?P<minutes>\d\d)?)?)?$"
)
DOTTED_CLOCK = r" (\d\d)\.(\d\d)\.(\d\d)$", r" \1:\2:\3"  # 09.30.00
# Other spellings, and their rewriting into what PARTS takes.
RESPELLINGS = (
    (r"^(\d+)\.0$", r"\1"),  # a whole number that was stored as a float
    (r"^((?:19|20)\d{6})[T ]?(\d\d)(\d\d)(\d\d)$", r"\1 \2:\3:\4"),  # 20240102 093000
    (r"^((?:19|20)\d{6})[T ]?(\d\d)(\d\d)$", r"\1 \2:\3"),
    (r"^((?:19|20)\d\d[01]\d[0-3]\d)([0-2]\d)$", r"\1 \2:00"),
    DOTTED_CLOCK,
    (r" (\d\d)-([AP]M)$", r" \1:00 \2"),  # 09-AM
    (r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*[.,\s]+", ""),
    (r"^(\d{4})\W?M(\d\d?)$", r"\1-\2"),  # 2024M01
)
EXCEL_DAYS_TO_1970 = 25_569


def to_dates(cells: pd.Series, date_format: str | None = None, trusted: bool = False) -> np.ndarray:
    """Local dates and times, with NaT for a cell that is not in the column's format.

    Plain numbers other than yyyymmdd (years, Unix times, Excel days) count only if the column is `trusted`.

    >>> to_dates(pd.Series(["01/02/2024", "13/02/2024", "11:34"])).astype("datetime64[D]").astype(str).tolist()
    ['2024-02-01', '2024-02-13', 'NaT']
    """
    if isinstance(cells.dtype, pd.PeriodDtype):
        cells = cells.dt.to_timestamp()
    if pd.api.types.is_datetime64_dtype(cells.dtype):
        return cells.to_numpy("datetime64[us]")
    codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    text = as_text(pd.Series(distinct)).str.normalize("NFKC")
    if date_format is None or pd.api.types.is_datetime64_any_dtype(cells.dtype):
        dates = _parse(text, trusted)
    else:
        dates = _parse_as(text, date_format)
    return dates.to_numpy("datetime64[us]")[codes]


def utc_offsets(cells: pd.Series) -> np.ndarray | None:
    """By how much each local time is ahead of UTC, if the column says."""
    if not as_text(cells.iloc[:: len(cells) // 20 + 1]).str.contains(r":\d\d.*[-+]\d\d").any():
        return None
    codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    parts = as_text(pd.Series(distinct)).str.extract(PARTS)
    minutes = parts.hours.astype(float).fillna(0) * 60 + parts.minutes.astype(float).fillna(0)
    return minutes.where(parts.sign != "-", -minutes).to_numpy(int)[codes] * np.timedelta64(1, "m")


def needs_utc(local: np.ndarray, offsets: np.ndarray) -> bool:
    """When clocks go back, one local hour comes twice, and only UTC tells the two apart."""
    return pd.Series(local - offsets).nunique() > pd.Series(local).nunique()


def to_times(cells: pd.Series) -> np.ndarray | None:
    """Times of day (9:30 PM, or 9, 930 or 93000 by the column's widest), if that is what the column holds."""
    codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    text = as_text(pd.Series(distinct)).str.removesuffix(".0")
    is_number = text.str.fullmatch("[0-9]{1,6}")
    if is_number.any() and (is_number | ~text.str.contains(r"\d")).all():
        width = 2 * math.ceil(text[is_number].str.len().max() / 2)
        text = text.str.zfill(width).str.ljust(6, "0").str.replace(r"(..)(..)(..)", r"\1:\2:\3", regex=True)
    parts = ("day " + text).str.replace(*DOTTED_CLOCK, regex=True).str.extract(PARTS)
    times = _clock(parts).to_numpy("timedelta64[us]")
    return times[codes] if (parts.day == "day").mean() > 0.5 and times.max() <= np.timedelta64(1, "D") else None


def show_date(date: object) -> str:
    """
    >>> show_date(np.datetime64("2024-01-02T00:00")), show_date(np.int64(7))
    ('2024-01-02', 'row 8')
    """
    if isinstance(date, int | np.integer):
        return f"row {date + 1}"
    return str(pd.Timestamp(date)).removesuffix(" 00:00:00")


def _parse_as(text: pd.Series, date_format: str) -> pd.Series:
    """A format without a time of day leaves that to be read as usual. Any UTC offset is ignored."""
    parts = text.str.extract(PARTS)
    if "%V" in date_format and not re.search("%[uaAw]", date_format):  # a week alone stands for its Monday
        return _parse_as(text + " 1", f"{date_format} %u")
    try:
        if re.search("%[HI]", date_format):
            return pd.to_datetime(text, format=date_format.replace("%z", ""), exact=False, errors="coerce")
        return pd.to_datetime(parts.day, format=date_format, errors="coerce") + _clock(parts)
    except (ValueError, re.error) as error:
        raise InputError(f"--date-format cannot be {date_format!r}: {error}. Try one like %d/%m/%Y.") from None


def _parse(text: pd.Series, trusted: bool) -> pd.Series:
    for pattern, replacement in RESPELLINGS:
        text = text.str.replace(pattern, replacement, regex=True)
    parts = text.str.extract(PARTS)
    codes, distinct = pd.factorize(parts.day.fillna(""))
    days = _parse_days(pd.Series(distinct, dtype=TEXT), trusted)
    return pd.Series(days.to_numpy()[codes]) + _clock(parts)


def _clock(parts: pd.DataFrame) -> pd.Series:
    """The time since midnight, from the groups of PARTS."""
    fields = parts.clock.fillna("0:0").str.replace(",", ".").str.split(":", expand=True).reindex(columns=range(3))
    hour, minute, second = (fields[position].astype(float).fillna(0) for position in range(3))
    half = as_text(parts.half).str.lower()
    hour = hour.mask(half == "am", hour % 12).mask(half == "pm", hour % 12 + 12)
    microseconds = 1e6 * (3600 * hour + 60 * minute + second)
    return pd.to_timedelta(microseconds.round().astype("int64"), unit="us")


def _parse_days(text: pd.Series, trusted: bool) -> pd.Series:
    """By the format that reads the most cells. It is an error if another reads as many in another way."""
    for read_periods in (to_weeks, to_split_years):
        if (periods := read_periods(text)) is not None:
            return periods
    numbers = pd.to_numeric(text.where(text.str.fullmatch(r"[0-9]{1,19}(\.[0-9]+)?"))).astype(float)
    days = _with_dashes(text)
    if numbers.notna().mean() > 0.5:
        days = days.where(days.str.len() == 8)  # strptime would take 202011 for 2020-1-1
    sample = days.iloc[:: len(days) // 100 + 1]
    readings = {form: _read_as(days, form) for form in FORMATS if form == "%Y%m%d" or _reads_any(sample, form)}
    if trusted and numbers.notna().any() and readings["%Y%m%d"].notna().mean() <= 0.5:
        readings["number"] = _from_numbers(numbers)

    most = max(dates.notna().sum() for dates in readings.values())
    best = {form: dates for form, dates in readings.items() if dates.notna().sum() == most}
    if any("%y" in form for form in best):  # with a short year, the order of the rows may tell
        best = {form: dates for form, dates in best.items() if _is_sorted(dates.dropna())} or best
    chosen, *others = best.values()
    for other in others:
        differs = (other != chosen) & other.notna()
        if differs.any():
            at = differs.idxmax()
            raise InputError(
                f"The dates can be read in two ways: {text[at]!r} may be {show_date(chosen[at])} or "
                f"{show_date(other[at])}. Say which with --date-format, such as %d/%m/%Y or %m/%d/%Y."
            )
    return chosen


def _with_dashes(days: pd.Series) -> pd.Series:
    """Days with "-" between their parts, months in three letters, and a quarter as its first month."""
    days = days.str.replace(r"(\d)(st|nd|rd|th)\b", r"\1", regex=True)
    days = with_english_months(days)
    for quarter, month in enumerate((1, 4, 7, 10), start=1):
        days = days.str.replace(rf"^(\d{{4}})\W?[QT]0?{quarter}$", rf"\1-{month}", regex=True)
        days = days.str.replace(rf"^Q{quarter}\W?(\d{{4}})$", rf"\1-{month}", regex=True)
    days = days.str.replace(r"([A-Za-z]{3})[A-Za-z]*", r"-\1-", regex=True)
    return days.str.replace(r"[-/.,'\s年月日년월일]+", "-", regex=True).str.strip("-")


def _is_sorted(dates: pd.Series) -> bool:
    return dates.is_monotonic_increasing or dates.is_monotonic_decreasing


def _reads_any(days: pd.Series, form: str) -> bool:
    """Much quicker than `_read_as`, for ruling formats out."""
    return bool(pd.to_datetime(days.array, format=form, errors="coerce").notna().any())


def _read_as(days: pd.Series, form: str) -> pd.Series:
    dates = _plausible(pd.to_datetime(days, format=form, errors="coerce"))
    if "%y" in form:  # 65 is 1965, not 2065
        dates = dates.where(dates.dt.year <= pd.Timestamp.now().year + 10, dates - pd.DateOffset(years=100))
    elif form in YEAR_LAST_FORMATS and dates.hasnans:
        dates = dates.fillna(_read_as(days[dates.isna()], form.replace("%Y", "%y")))
    return dates


def _plausible(dates: pd.Series) -> pd.Series:
    dates = dates.astype("datetime64[us]")
    return dates.where(dates.dt.year.between(1600, 2400))


def _from_numbers(numbers: pd.Series) -> pd.Series:
    """Years, yyyymm, Excel's day counts or Unix times, told apart by their size."""
    middle = numbers.median()
    numbers = numbers.where(numbers.between(middle / 2000, middle * 2000))
    digits = numbers.map("{:.0f}".format)
    if numbers.min() >= 1600 and numbers.max() <= 2400:
        return _read_as(digits, "%Y")
    if 160_000 < middle < 240_100:
        return _read_as(digits, "%Y%m")
    if numbers.min() > 10_000 and middle < 80_000:
        seconds = (numbers - EXCEL_DAYS_TO_1970) * 86_400
    elif middle > 1e8:  # seconds, or thousandths of them and so on, which one file may mix
        thousandths = np.log10(numbers.clip(lower=1e8) / 1e7) // 3
        seconds = numbers / 1000**thousandths
    else:
        seconds = pd.Series(np.nan, numbers.index)
    milliseconds = (1000 * seconds.where(seconds < 1e10)).round()
    return _plausible(pd.to_datetime(milliseconds, unit="ms", errors="coerce"))
