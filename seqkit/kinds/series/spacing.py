"""How a series' rows are spaced in time: its seasons, its missing rows and its future dates."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from seqkit.kinds.series.months import months_after

HOUR, DAY, WEEK = 3600, 86_400, 604_800  # seconds
MONTH = 365.25 * DAY / 12
MONDAY = np.datetime64("1970-01-05")
UNITS = {"year": 12 * MONTH, "month": MONTH, "week": WEEK, "day": DAY, "hour": HOUR, "minute": 60, "second": 1}
NEARLY_ALL = 0.9
MOST_EXAMINED = 200_000  # rows, from the end of a table


@dataclass(frozen=True)
class Spacing:
    step: float = 0  # the usual seconds from one row to the next; 0 without dates
    is_regular: bool = True  # whether rows keep to that step, so that a longer gap means missing rows
    follows_months: bool = False
    times_of_week: tuple[float, ...] = ()  # in seconds since Monday began, if nights or some days have no rows

    def __str__(self) -> str:
        """
        >>> str(Spacing(900)), str(Spacing(DAY))
        ('every 15 minutes', 'every day')
        """
        unit, size = self._in_largest_unit()
        return f"every {unit}" if size == 1 else f"every {size:g} {unit}s"

    def _in_largest_unit(self) -> tuple[str, float]:
        unit = next((name for name, seconds in UNITS.items() if self.step > 0.99 * seconds), "second")
        return unit, float(f"{self.step / UNITS[unit]:.3g}")

    def in_words(self) -> tuple[str, float]:
        """A unit, and the size of a step in it. Where nights or weekends are left out, only whole steps count.

        >>> Spacing(900).in_words(), Spacing(DAY, times_of_week=(0, DAY)).in_words()
        (('hour', 0.25), ('working day', 1))
        """
        if self.step == DAY and self.times_of_week:
            return "working day", 1
        if not self.step or not self.is_regular or self.times_of_week:
            return "row", 1
        return ("hour", self.step / HOUR) if HOUR / 6 <= self.step < HOUR else self._in_largest_unit()

    def matches(self, other: "Spacing") -> bool:
        """Whether two sets of dates have the same frequency. Rows at random times have only a rough one."""
        tolerance = 1.4 if self.is_regular and other.is_regular else 4
        return 1 / tolerance < self.step / other.step < tolerance

    def has_times_of(self, dates: np.ndarray) -> bool:
        """Whether nearly all the recent ones of these dates fall on times of the week that have a row."""
        if not self.times_of_week:
            return True
        return bool(np.isin(_recent(_seconds(np.unique(dates))) % WEEK, self.times_of_week).mean() >= NEARLY_ALL)

    def seasons(self) -> list[int]:
        """The rows in a day, a week and a year, where those are several. A year of days is 52 weeks."""
        if not self.step or not self.is_regular:
            return []
        if self.times_of_week:
            in_a_week = float(len(self.times_of_week))
            in_a_day = in_a_week / len({time // DAY for time in self.times_of_week})
        else:
            in_a_week, in_a_day = WEEK / self.step, DAY / self.step
        if self.follows_months:
            cycles = [12 * MONTH / self.step]
        elif self.step < DAY:
            cycles = [in_a_day, in_a_week]
        else:
            cycles = [in_a_week, 52 * in_a_week]
        return [round(rows) for rows in cycles if rows > 1.5 and abs(rows - round(rows)) < 0.01]

    def steps_between(self, dates: np.ndarray) -> np.ndarray:
        """From each date to the next: 1, and 1 more for each missing row. 0 to a date between the usual times."""
        if dates.dtype.kind != "M":
            steps = np.diff(dates)
        elif not self.is_regular:
            steps = np.ones(len(dates) - 1)
        elif self.times_of_week:
            return np.diff(self._positions(dates))
        else:
            steps = np.diff(_seconds(dates)) / self.step
        return np.maximum(steps.round(), 1).astype(int)

    def after(self, dates: np.ndarray, count: int) -> np.ndarray:
        """The dates that follow those of one series.

        >>> days = pd.bdate_range("2024-01-01", "2024-01-19").to_numpy()
        >>> find_spacing(days).after(days, 2).astype("datetime64[D]").astype(str).tolist()
        ['2024-01-22', '2024-01-23']
        """
        ahead = np.arange(1, count + 1)
        if dates.dtype.kind != "M":
            return dates[-1] + ahead
        if self.follows_months:
            return months_after(dates, self.step / MONTH, count).astype(dates.dtype)
        if self.times_of_week:
            weeks, slots = np.divmod(self._positions(dates[-1:]) + ahead, len(self.times_of_week))
            start, seconds = MONDAY, weeks * WEEK + np.array(self.times_of_week)[slots]
        else:
            start, seconds = dates[-1], ahead * self.step
        return (start + np.round(seconds * 1e6).astype("timedelta64[us]")).astype(dates.dtype)

    def _positions(self, dates: np.ndarray) -> np.ndarray:
        """The number of usual times up to each date."""
        weeks, times = np.divmod(_seconds(dates), WEEK)
        return weeks.astype(int) * len(self.times_of_week) + np.searchsorted(self.times_of_week, times, "right") - 1


def find_spacing(dates: np.ndarray, series: np.ndarray | None = None) -> Spacing:
    """The spacing of sorted dates or, given each row's series number, of several series end to end."""
    if dates.dtype.kind != "M":
        return Spacing()
    gaps = np.diff(_seconds(dates))
    if series is not None:
        gaps = gaps[np.diff(series) == 0]
    if not len(gaps):
        return Spacing()
    gaps, distinct = gaps[-MOST_EXAMINED:], np.unique(dates[-MOST_EXAMINED:])
    # Missing rows only ever lengthen a gap, so the step is among the short ones.
    step = float(np.quantile(gaps[gaps <= 1.5 * np.quantile(gaps, 0.1)], 0.5, method="lower"))

    if _follows_months(dates[-500:], gaps, step):
        months = 0.5 if step < 20 * DAY else round(step / MONTH)
        return Spacing(months * MONTH, follows_months=True)
    if times := _usual_times_of_week(_seconds(distinct), gaps, step):
        return Spacing(step, times_of_week=times)
    steps = gaps / step
    if np.mean(np.abs(steps - steps.round()) < 0.25) >= 0.8 and np.median(steps) <= 4:
        return Spacing(_without_jitter(step, steps))
    return Spacing(float(np.median(gaps)), is_regular=False)


def _seconds(dates: np.ndarray) -> np.ndarray:
    return (dates - MONDAY) / np.timedelta64(1, "s")


def _recent(seconds: np.ndarray) -> np.ndarray:
    return seconds[seconds > seconds[-1] - 8 * WEEK]


def _follows_months(dates: np.ndarray, gaps: np.ndarray, step: float) -> bool:
    if step < 27 * DAY:  # then only twice a month, on the same days
        days = pd.DatetimeIndex(dates).day
        return 12 * DAY < step < 18 * DAY and days.nunique() <= 6 and bool((gaps % WEEK).any())
    is_near_months = abs(step / MONTH - round(step / MONTH)) < 0.15
    return is_near_months and not (step == 4 * WEEK and np.mean(gaps == step) > 0.8)


def _usual_times_of_week(seconds: np.ndarray, gaps: np.ndarray, step: float) -> tuple[float, ...]:
    """Empty unless the rows keep to the same times every week, and leave some out."""
    span = seconds[-1] - seconds[0]
    ignores_weeks = WEEK % step and np.mean(gaps == step) > 0.9  # such as every third day
    if span < DAY or step >= WEEK or ignores_weeks:
        return ()
    recent = _recent(seconds)
    times = _common(recent % WEEK)
    if span < 2 * WEEK:  # too short to have shown every day of the week
        days = np.arange(5 if (seconds % WEEK).max() < 5 * DAY else 7)
        times = np.add.outer(days * DAY, np.unique(seconds % DAY)).ravel()
    elif len(recent) < 0.8 * len(times) * min(span / WEEK, 8):  # with many rows missing, it takes all to see a pattern
        times = np.add.outer(_common(seconds % WEEK // DAY) * DAY, _common(seconds % DAY)).ravel()
    is_usual = np.isin(recent % WEEK, times).mean() >= NEARLY_ALL
    is_on_a_clock = not (np.diff(times) % min(step, 60)).any() and np.diff(times).min(initial=step) >= step / 2
    return tuple(times.tolist()) if is_usual and is_on_a_clock and len(times) < WEEK / step else ()


def _common(times: np.ndarray) -> np.ndarray:
    """Those that come again, and at least a third as often as the commonest."""
    distinct, counts = np.unique(times, return_counts=True)
    return distinct[counts > max(counts.max() / 3, 1)]


def _without_jitter(step: float, steps: np.ndarray) -> float:
    """A logger that stamps its rows a few seconds early or late still means a whole number of minutes."""
    single = steps[steps.round() == 1]
    if np.mean(single == 1) > 0.9:
        return step
    mean = step * float(single.mean())
    return next((round(mean / unit) * unit for unit in (DAY, HOUR, 60, 1) if mean > 0.97 * unit), mean)
