"""Windows cut on demand: what the seasonal model's and the bare model's have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from copy import copy
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from seqkit.kinds.base import WeightedExample
from seqkit.kinds.series.options import SeriesSettings
from seqkit.kinds.series.preprocessing import Preprocessing
from seqkit.kinds.series.timeline import Timeline
from seqkit.kinds.series.transforms import Levels, Returns
from seqkit.model.inputs import Arrays, Batch, Blueprint

MOST_VALIDATED = 20_000  # windows
ENOUGH_VALIDATED = 50


class Encoded(NamedTuple):
    """A quantile of the change from the last value is `start + unit * output`."""

    features: np.ndarray  # (windows, steps, width): what the recurrent layer reads
    future: np.ndarray | None  # (windows, horizon, width): what a decoder reads
    unit: np.ndarray  # (windows, horizon)
    start: np.ndarray  # (windows, horizon, quantiles)

    @property
    def inputs(self) -> Arrays:
        return {"features": self.features} | ({} if self.future is None else {"future": self.future})

    @property
    def x(self) -> Batch:
        return self.features if self.future is None else self.inputs

    def quantiles(self, outputs: np.ndarray) -> np.ndarray:
        """Of the change, (windows, horizon, quantiles), sorted so that they never cross."""
        return np.sort(self.start + self.unit[..., None] * outputs.reshape(self.start.shape))


class Sample(NamedTuple):
    encoded: Encoded
    y: np.ndarray  # (windows, horizon, quantiles): the outputs that would be exactly right; 0 for a missing row
    weights: np.ndarray  # (windows, horizon) in the loss; 0 for a missing row

    def for_keras(self, rows: slice = slice(None)) -> WeightedExample:
        """Without a decoder, the whole horizon is one flat output with one weight, and NaN marks a missing row."""
        features, future = self.encoded.features[rows], self.encoded.future
        y, weights = self.y[rows].astype("float32"), self.weights[rows].astype("float32")
        if future is None:
            y[weights == 0] = np.nan
            return features, y.reshape(len(y), -1), weights.max(axis=1)
        return {"features": features, "future": future[rows]}, y, weights


class Period(NamedTuple):
    origins: np.ndarray  # of its windows
    usable: np.ndarray  # for each row, whether it may be a target


class Swap(NamedTuple):
    """Each window keeps its last `lag` rows, and takes the older ones from its donor."""

    lag: int
    donors: np.ndarray  # by the row of a window's origin, that of its donor's


class Windows(ABC):
    fewest: tuple[int, int, int]  # windows to train, validate and test on
    fewest_targets: int  # that a window needs to be scored
    history: int  # the fewest rows that a window needs
    path: np.ndarray  # the values as they are modelled
    swap: Swap | None = None

    def __init__(self, rows: Timeline, settings: SeriesSettings, preprocessing: Preprocessing) -> None:
        self.rows = rows
        self.settings = settings
        self.preprocessing = preprocessing
        self.transform = Returns() if preprocessing.prices else Levels()
        self.steps_ahead = np.arange(1, settings.horizon + 1)
        self.steps = settings.window // settings.segment  # of the recurrent layer

    @abstractmethod
    def blueprint(self) -> Blueprint: ...

    @abstractmethod
    def encode(self, origins: np.ndarray) -> Encoded: ...

    @abstractmethod
    def example(self, origins: np.ndarray, usable: np.ndarray, rng: np.random.Generator | None = None) -> Sample:
        """Only `usable` rows count as targets. With `rng`, it is an example to train on."""

    @abstractmethod
    def training_origins(self, usable: np.ndarray) -> np.ndarray:
        """The windows to train on, with targets in the `usable` rows."""

    @abstractmethod
    def drift(self, origins: np.ndarray) -> np.ndarray:
        """The mean step of each window's series."""

    @abstractmethod
    def spread(self, origins: np.ndarray) -> np.ndarray:
        """The usual size of a step in each window's series."""

    @abstractmethod
    def future_dates(self, origins: np.ndarray) -> np.ndarray:
        """(windows, horizon) dates after these last rows."""

    def swapping(self, swap: Swap) -> Self:
        swapped = copy(self)
        swapped.swap = swap
        return swapped

    def past_inputs(self, columns: np.ndarray, origins: np.ndarray) -> np.ndarray:
        """The rows of `columns` in each window."""
        past = self.rows.past(columns, origins, self.settings.window)
        if self.swap:
            old = slice(max(self.settings.window - self.swap.lag, 0))
            past[:, old] = self.rows.past(columns, self.swap.donors[origins], self.settings.window)[:, old]
        return past

    def past_values(self, origins: np.ndarray) -> np.ndarray:
        """The path in each window. A donor's is brought to the scale and the mean of the window's own series."""
        length = self.settings.window + self.transform.extra_rows
        past = self.rows.past(self.path, origins, length)
        if not self.swap or self.swap.lag >= self.settings.window:
            return past

        def standardised(rows: np.ndarray) -> np.ndarray:
            centred = self.rows.past(self.path, rows, length) - self._mean_so_far[rows, None]
            spread = self.spread(rows)[:, None]
            return centred / np.where(spread > 0, spread, np.inf)

        old = min(self.settings.window - self.swap.lag, length - 1)  # changes count from the last value, so it stays
        donated = _leading_up_to(standardised(origins), standardised(self.swap.donors[origins]), old)
        past[:, :old] = self._mean_so_far[origins, None] + self.spread(origins)[:, None] * donated
        return past

    @cached_property
    def _mean_so_far(self) -> np.ndarray:
        return self.rows.running_mean(self.path)

    def origins(self, usable: np.ndarray, steps: int) -> np.ndarray:
        """The windows whose next `steps` rows are all `usable`, with a value and no share split among them."""
        rows = self.rows
        origins = np.flatnonzero(~np.isnan(rows.values))
        has_history = origins - self.history + 1 >= rows.starts[rows.series[origins]]
        has_targets = origins + steps <= rows.lasts[rows.series[origins]]
        origins = origins[has_history & has_targets]
        unusable_so_far = np.cumsum(~usable | rows.is_split)
        values_so_far = np.cumsum(~np.isnan(rows.values))
        is_usable = unusable_so_far[origins + steps] == unusable_so_far[origins]
        return origins[is_usable & (values_so_far[origins + steps] > values_so_far[origins])]

    def scored_period(self, usable: np.ndarray) -> Period:
        """Its windows have the whole horizon in these rows, or as much of it as fits."""
        longest = int(np.bincount(self.rows.series, usable & self.rows.is_past).max())
        return Period(self.origins(usable, int(np.clip(longest, self.fewest_targets, self.settings.horizon))), usable)

    def validation_period(self, usable: np.ndarray) -> Period:
        """Where whole windows are few, those that run past the end count too."""
        origins = self.scored_period(usable).origins
        if len(origins) < ENOUGH_VALIDATED:
            origins = self.origins(usable, self.fewest_targets)
        return Period(thinned(origins, min(self.affordable(), MOST_VALIDATED)), usable)

    def has_history(self) -> np.ndarray:
        """Mark the rows that follow a whole window, or half of a series that is shorter than two."""
        rows = self.rows
        enough = np.minimum(self.settings.window, rows.lengths // 2)
        return np.arange(len(rows.series)) >= (rows.starts + enough)[rows.series]

    def missing_known(self, origins: np.ndarray) -> np.ndarray:
        """(windows, horizon, inputs): where a value that should be known ahead is not."""
        return np.zeros((len(origins), self.settings.horizon, 0), bool)

    def is_open(self, origins: np.ndarray) -> np.ndarray:
        """(windows, horizon): whether the series has rows on such a day at all."""
        return np.ones((len(origins), self.settings.horizon), bool)

    def last_origins(self) -> np.ndarray:
        """The last row of each series that is long enough to forecast."""
        return self.rows.lasts[self.rows.lengths >= self.history]

    def changes(self, origins: np.ndarray, usable: np.ndarray) -> np.ndarray:
        """What is to be forecast: (windows, horizon) changes from the last value, and NaN where not `usable`."""
        targets = origins[:, None] + self.steps_ahead
        return np.where(usable[targets], self.path[targets] - self.path[origins, None], np.nan)

    def seasonal_naive(self, origins: np.ndarray) -> np.ndarray:
        """(windows, horizon) changes to the latest value at the same point of the season; 0 if there is none."""
        season = self.preprocessing.season
        last_season = self.rows.past(self._filled_in_phase, origins, season)
        return np.nan_to_num(last_season[:, (self.steps_ahead - 1) % season] - self.path[origins, None])

    @cached_property
    def _filled_in_phase(self) -> np.ndarray:
        return self.rows.filled(self.path, self.preprocessing.season)

    def lowest(self, origins: np.ndarray) -> np.ndarray:
        """(windows, 1, 1): the change that leads to zero if the series has never been negative, or else -inf."""
        lowest = np.where(self._may_be_negative[origins], -np.inf, -self.path[origins])
        return lowest[:, None, None]

    @cached_property
    def _may_be_negative(self) -> np.ndarray:
        """For each row. Training speaks too, as a new file may hold only the summer of a temperature."""
        rows, trained = self.rows, self.preprocessing.was_negative
        if not trained:
            return np.ones(len(rows.values), bool)
        if_new = any(trained.values())  # a series that training never saw may be of the same sort as any that it did
        was_negative = np.array([trained.get(name, if_new) for name in rows.names])
        return was_negative[rows.series] | pd.Series(rows.values < 0).groupby(rows.series).cummax().to_numpy()

    @cached_property
    def naive_error(self) -> np.ndarray:
        """For each row, the mean absolute error of seasonal naive on its series so far, which MASE divides by."""
        rows, season = self.rows, self.preprocessing.season
        errors = np.abs(rows.changes(rows.values, season))
        has_a_season = rows.running_mean(np.where(np.isnan(errors), np.nan, 1)) > 0
        return np.where(has_a_season, rows.running_mean(errors), self._mean_step)

    @cached_property
    def _mean_step(self) -> np.ndarray:
        """For each row, the mean absolute change from one value of its series to the next, so far."""
        rows = self.rows
        steps = np.abs(rows.changes(rows.filled(rows.values), 1))
        return rows.running_mean(np.where(np.isnan(rows.values), np.nan, steps))

    def to_values(self, origins: np.ndarray, changes: np.ndarray) -> np.ndarray:
        """From changes, of any shape that starts with the windows, back to the user's units."""
        last_values = np.expand_dims(self.rows.values[origins], tuple(range(1, changes.ndim)))
        return self.transform.inverse(last_values, changes)

    def affordable(self) -> int:
        """The windows whose inputs may be held at once."""
        encoded = self.encode(self.rows.lasts[:1])
        floats = sum(array.size for array in encoded.inputs.values()) + 10 * self.settings.horizon
        return int(np.clip(5_000_000 // floats, 1000 if floats < 20_000 else 100, 50_000))

    def chunks(self, origins: np.ndarray) -> Iterator[np.ndarray]:
        """As many at a time as take little memory."""
        size = max(200_000 // (self.settings.window + 10 * self.settings.horizon), 8)
        return (origins[start : start + size] for start in range(0, len(origins), size))


def _leading_up_to(own: np.ndarray, donated: np.ndarray, old: int) -> np.ndarray:
    """The donors' `old` rows, shifted by a regression on how the two windows differ in the rows that stay.

    So a series that wanders gets no jump, and one that keeps to its mean is not moved off it.
    """
    differences = np.ma.masked_invalid(own - donated)
    later = np.column_stack([differences[:, old].filled(0), differences[:, old:].mean(axis=1).filled(0)])
    slopes = np.linalg.lstsq(later, differences[:, :old].filled(0), rcond=None)[0]
    return donated[:, :old] + later @ slopes


def thinned(origins: np.ndarray, most: int) -> np.ndarray:
    """At most so many, evenly spread."""
    return origins[np.linspace(0, len(origins) - 1, min(most, len(origins))).astype(int)]
