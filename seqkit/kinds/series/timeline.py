"""All series end to end, a step a row."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from seqkit.errors import listing
from seqkit.kinds.series.covariates import Covariate
from seqkit.kinds.series.events import stretches
from seqkit.kinds.series.loader import SeriesData
from seqkit.kinds.series.preprocessing import Preprocessing
from seqkit.kinds.series.spacing import Spacing
from seqkit.readers.dates import show_date


@dataclass(frozen=True, eq=False)
class Timeline:
    """A window is named by its origin: the row of its last known value."""

    names: list[str]
    series: np.ndarray  # each row's position in `names`
    starts: np.ndarray  # each series' first row
    lasts: np.ndarray  # and the row of its last value
    dates: np.ndarray
    values: np.ndarray  # NaN in a missing row
    is_split: np.ndarray
    columns: np.ndarray  # (rows, inputs): the covariates as numbers
    notes: tuple[str, ...] = ()  # on rows that have no place

    @classmethod
    def of_rows(cls, data: SeriesData, covariates: list[Covariate]) -> Self:
        """The rows of the table as they are."""
        table = data.table
        names = list(table.series.cat.categories)
        series = table.series.cat.codes.to_numpy().astype(int)
        borders = np.searchsorted(series, np.arange(len(names) + 1))
        dates, values, is_split = table.date.to_numpy(), table.value.to_numpy(), table.split.to_numpy() != 1
        columns = _as_numbers(data.covariates, covariates)
        return cls(names, series, borders[:-1], borders[1:] - 1, dates, values, is_split, columns)

    @classmethod
    def in_time(cls, data: SeriesData, trained: Preprocessing, window: int, horizon: int) -> Self:
        """With the missing rows in their places, and `horizon` rows after each series for what is known ahead.

        A gap that no window sees across is shortened, by whole seasons.
        """
        covariates, reach = trained.covariates, window + horizon
        spacing = trained.spacing if trained.spacing.step and data.date_column else data.spacing
        given = cls.of_rows(data, covariates)
        is_extra = np.append(False, (spacing.steps_between(given.dates) == 0) & (np.diff(given.series) == 0))
        notes: tuple[str, ...] = ()
        if is_extra.any():  # such as one open Sunday, which would put the week out of phase
            extra = listing(map(show_date, np.unique(given.dates[is_extra])), most=3)
            notes = (f"Left out {is_extra.sum():,} of the rows, on days or at hours that seldom have one: {extra}.",)
            data = replace(data, table=data.table[~is_extra], covariates=data.covariates[~is_extra])
            given = cls.of_rows(data, covariates)
        steps = spacing.steps_between(given.dates)
        cycle = math.lcm(*trained.seasons)
        steps = np.where(steps > reach, reach + (steps - reach) % cycle, steps)
        steps[given.lasts[:-1]] = horizon + 1
        rows = np.concatenate([[0], np.cumsum(steps)])
        starts, lasts = rows[given.starts], rows[given.lasts]
        count = rows[-1] + 1 + horizon

        next_given = np.searchsorted(rows, np.arange(count)).clip(max=len(rows) - 1)
        dates = given.dates[next_given]  # so that a missing row lies in the same period as the next value
        future = [spacing.after(given.dates[own], horizon) for own in stretches(data.table)]
        dates[lasts[:, None] + np.arange(1, horizon + 1)] = future
        series = np.repeat(np.arange(len(starts)), np.diff(starts, append=count))
        values, columns = np.full(count, np.nan), np.full((count, given.columns.shape[1]), np.nan)
        values[rows], columns[rows] = given.values, given.columns
        timeline = cls(given.names, series, starts, lasts, dates, values, np.zeros(count, bool), columns, notes)
        timeline.supply_future(data, covariates, spacing, horizon)
        return timeline

    def supply_future(self, data: SeriesData, covariates: list[Covariate], spacing: Spacing, horizon: int) -> None:
        """A supplied row keeps its own date, which may be a day off the usual one."""
        numbers, dates = _as_numbers(data.future_covariates, covariates), data.future.date.to_numpy()
        for number, own in data.future.groupby(data.future.series.cat.codes).indices.items():
            last = self.lasts[number]
            steps = spacing.steps_between(np.append(self.dates[last], dates[own]))
            is_used = (steps > 0) & (np.cumsum(steps) <= horizon)
            rows, own = last + np.cumsum(steps)[is_used], own[is_used]
            self.columns[rows], self.dates[rows] = numbers[own], dates[own]

    @property
    def lengths(self) -> np.ndarray:
        """Of each series, up to its last value."""
        return self.lasts - self.starts + 1

    @property
    def is_past(self) -> np.ndarray:
        """False for the rows after a series' last value."""
        return np.arange(len(self.series)) <= self.lasts[self.series]

    def latest_columns(self) -> np.ndarray:
        """The covariates, with each gap filled from the past."""
        return pd.DataFrame(self.columns).groupby(self.series).ffill().to_numpy() if self.columns.size else self.columns

    def past(self, array: np.ndarray, origins: np.ndarray, length: int) -> np.ndarray:
        """(windows, length, ...) rows of `array` up to each origin, with NaN before the series began."""
        taken = np.full((len(origins), length, *array.shape[1:]), np.nan, array.dtype)
        firsts = np.maximum(origins + 1 - length, self.starts[self.series[origins]])
        for window, first, origin in zip(taken, firsts.tolist(), origins.tolist(), strict=True):
            window[first - origin - 1 :] = array[first : origin + 1]
        return taken

    def changes(self, values: np.ndarray, lag: int) -> np.ndarray:
        """Each row's change from `lag` rows earlier in its own series, or NaN."""
        rows = np.arange(len(values))
        is_comparable = (rows - lag >= self.starts[self.series]) & ~self.is_split
        return np.where(is_comparable, values - values.take(rows - lag, mode="clip"), np.nan)

    def running_mean(self, values: np.ndarray) -> np.ndarray:
        """Of each series' values up to each row; 0 until there is one."""
        is_given = ~np.isnan(values)
        sums = pd.DataFrame({"total": np.where(is_given, values, 0), "count": is_given}).groupby(self.series).cumsum()
        return (sums["total"] / sums["count"].clip(lower=1)).to_numpy()

    def filled(self, values: np.ndarray, season: int = 1) -> np.ndarray:
        """With each missing value taken from the latest season that has it, or else from the row before."""
        if not np.isnan(values).any():
            return values
        phases = np.arange(len(values)) % season
        in_phase = pd.Series(values).groupby(self.series * season + phases).ffill()
        return in_phase.groupby(self.series).ffill().to_numpy()


def _as_numbers(cells: pd.DataFrame, covariates: list[Covariate]) -> np.ndarray:
    numbers = [covariate.numbers(cells.iloc[:, position]) for position, covariate in enumerate(covariates)]
    return np.hstack([np.empty((len(cells), 0)), *numbers])
