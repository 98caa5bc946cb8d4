"""Dated warnings on what happened in a series: share splits, spikes, gaps and early ends."""

from itertools import pairwise

import numpy as np
import pandas as pd

from seqkit.errors import listing, printable
from seqkit.kinds.series.share_splits import LEAP, mark_for
from seqkit.kinds.series.spacing import DAY, find_spacing
from seqkit.readers.dates import show_date

MOST_WARNINGS = 5
Event = tuple[float, str]  # its size, and the warning


def stretches(table: pd.DataFrame) -> list[slice]:
    """The rows of each series, in a table sorted by series."""
    starts = np.searchsorted(table.series.cat.codes.to_numpy(), range(len(table.series.cat.categories) + 1))
    return [slice(start, end) for start, end in pairwise(starts)]


def warnings_for(table: pd.DataFrame, prices: bool) -> list[str]:
    """Notes on every split, and on the largest spikes and the longest gaps."""
    splits: list[str] = []
    spikes: list[Event] = []
    gaps: list[Event] = []
    names = table.series.cat.categories
    columns = [table[name].to_numpy() for name in ("date", "value", "split")]
    for name, own in zip(map(printable, names), stretches(table), strict=True):
        dates, values, ratios = (column[own] for column in columns)
        for at in np.flatnonzero(ratios != 1):
            kind = f"{ratios[at]:.3g}-for-1" if ratios[at] > 1 else f"1-for-{1 / ratios[at]:.3g}"
            splits.append(
                f"{name}: the step from {values[at - 1]:g} to {values[at]:g} on {show_date(dates[at])} is taken as a "
                f"{kind} split and left out. --keep-splits keeps it."
            )
        if len(values) < 10:
            continue
        sizes = np.abs(np.diff(np.log(values) if prices else values))
        sizes[ratios[1:] != 1] = 0
        usual = np.sort(sizes)[round(0.9 * (len(sizes) - 1))] or np.inf  # as np.quantile is slow for many short series
        is_spike = sizes > 6 * usual
        are_habitual = not prices and is_spike.sum() > max(len(sizes) / 50, MOST_WARNINGS)  # such as a daily peak
        for at in [] if are_habitual else np.flatnonzero(is_spike):
            note = f"{name}: a spike from {values[at]:g} to {values[at + 1]:g} on {show_date(dates[at + 1])}, kept."
            if prices and sizes[at] > LEAP:
                mark = mark_for(name if len(names) > 1 else None, dates[at + 1])
                note += f" If that was a share split, pass --split-dates {mark}"
            spikes.append((sizes[at] / usual, note))
        gaps += _gaps(name, dates)
    return splits + _largest(spikes, "spikes") + _largest(gaps, "gaps")


def ended_early(table: pd.DataFrame) -> list[str]:
    """A note on the series whose last value lies well before the table's."""
    if table.date.dtype.kind != "M" or len(table.series.cat.categories) < 2:
        return []
    ends = table.groupby("series", observed=True).date.last()
    if ends.nunique() == 1:
        return []
    spacing = find_spacing(table.date.to_numpy(), table.series.cat.codes.to_numpy())
    if not spacing.step:
        return []
    most_late = 3 if spacing.step <= DAY else 1  # rows, as for the holidays of another exchange
    if spacing.is_regular:
        late = [spacing.steps_between(np.array([end, ends.to_numpy().max()]))[0] for end in ends.to_numpy()]
    else:
        late = (ends.max() - ends).dt.total_seconds() / (5 * spacing.step)
    early = ends[np.array(late) > most_late]
    names = listing((f"{name[:20]} ({show_date(date)})" for name, date in early.items()), most=MOST_WARNINGS)
    return [f"Ended early, so any forecast starts from there: {names}."] if len(early) else []


def _gaps(name: str, dates: np.ndarray) -> list[Event]:
    if dates.dtype.kind != "M":
        return []
    days = np.diff(dates) / np.timedelta64(1, "D")
    step = np.sort(days)[len(days) // 2]
    longest_usual = 5 if step < 1 else max(10, 2.5 * step)
    return [
        (days[at], f"{name}: a gap of {days[at]:.0f} days from {show_date(dates[at])} to {show_date(dates[at + 1])}.")
        for at in np.flatnonzero(days > longest_usual)
    ]


def _largest(events: list[Event], what: str) -> list[str]:
    notes = [note for _, note in sorted(events, reverse=True)[:MOST_WARNINGS]]
    if len(events) > MOST_WARNINGS:
        notes.append(f"{len(events) - MOST_WARNINGS:,} smaller {what} are not listed.")
    return notes
