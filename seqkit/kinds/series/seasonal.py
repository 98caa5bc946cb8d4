"""The windows of the default model for levels. Each has its own scale, and may be short or have gaps."""

from functools import cached_property

import numpy as np
import pandas as pd

from seqkit.kinds.series.calendar import calendar_inputs
from seqkit.kinds.series.components import Component, find_effect, find_level, find_season
from seqkit.kinds.series.loader import SeriesData
from seqkit.kinds.series.options import SeriesSettings
from seqkit.kinds.series.outliers import blank_outliers
from seqkit.kinds.series.preprocessing import Preprocessing
from seqkit.kinds.series.quantiles import NORMAL, QUANTILES
from seqkit.kinds.series.spacing import DAY
from seqkit.kinds.series.sums import Moments, moments
from seqkit.kinds.series.timeline import Timeline
from seqkit.kinds.series.windows import Encoded, Sample, Windows
from seqkit.model.inputs import Blueprint, Features, Future, Output

MOST_STEPS_TRAINED = 24  # of the horizon in one batch, drawn at random; the decoder is the same for all
SHARE_CUT_SHORT = 0.5  # of training windows. Otherwise the length of a history would give away its date
SHARE_UNDATED = 0.05  # of training windows, so that a run can also forecast from values alone
MOST_WEIGHT = 20
FEWEST_DAYS_TO_TELL = 50  # that a series is closed on a day of the week
BELOW_ZERO = 0.3  # in units of the output


class SeasonalWindows(Windows):
    history = 1
    fewest = (3, 1, 1)
    fewest_targets = 1

    def __init__(self, data: SeriesData, settings: SeriesSettings, preprocessing: Preprocessing) -> None:
        rows = Timeline.in_time(data, preprocessing, settings.window, settings.horizon)
        super().__init__(rows, settings, preprocessing)
        self.path = rows.values
        self.seasons = [season for season in preprocessing.seasons if season <= settings.window]
        self.calendar = calendar_inputs(rows.dates, preprocessing.cycles)
        inputs = preprocessing.inputs
        self.columns = ((rows.latest_columns() - inputs.mean) / inputs.deviation).T.astype("float32", order="C")

    def blueprint(self) -> Blueprint:
        encoded, alternatives = self._encode(self.rows.lasts[:1], self.steps_ahead[:1])
        assert encoded.future is not None
        features, future = Features(encoded.features.shape[-1]), Future(encoded.future.shape[-1], alternatives)
        return Blueprint([features], Output(len(QUANTILES)), longest_memory=self.steps, future=future)

    def training_origins(self, usable: np.ndarray) -> np.ndarray:
        """Any with a few rows behind it and one target, as targets past the `usable` rows get no weight."""
        origins = self.origins(usable, steps=1)
        return origins[(origins >= self.rows.starts[self.rows.series[origins]] + 2) & (self.naive_error[origins] > 0)]

    def missing_known(self, origins: np.ndarray) -> np.ndarray:
        is_known = self.preprocessing.inputs.is_known.astype(bool)
        is_missing = np.isnan(self.rows.columns[origins[:, None] + self.steps_ahead])
        return is_missing & is_known & self.is_open(origins)[..., None]

    def is_open(self, origins: np.ndarray) -> np.ndarray:
        """A shop that has never opened on a Sunday gets no forecast for one, though others in its file do."""
        rows = self.rows
        if rows.dates.dtype.kind != "M" or not 0 < self.preprocessing.spacing.step <= DAY:
            return super().is_open(origins)
        days = rows.dates.astype("datetime64[D]").astype(int)
        given = pd.DataFrame({"series": rows.series, "day": days})[~np.isnan(rows.values)].drop_duplicates()
        by_weekday = np.zeros((len(rows.names), 7), int)
        np.add.at(by_weekday, (given.series, given.day % 7), 1)
        is_open = (by_weekday > 0) | (by_weekday.sum(axis=1, keepdims=True) < FEWEST_DAYS_TO_TELL)
        return is_open[rows.series[origins, None], days[origins[:, None] + self.steps_ahead] % 7]

    def drift(self, origins: np.ndarray) -> np.ndarray:
        first = self.rows.starts[self.rows.series[origins]]
        return (self.path[origins] - self.path[first]) / np.maximum(origins - first, 1)

    def spread(self, origins: np.ndarray) -> np.ndarray:
        return self._mean_step[origins]

    def future_dates(self, origins: np.ndarray) -> np.ndarray:
        return self.rows.dates[origins[:, None] + self.steps_ahead]

    def encode(self, origins: np.ndarray) -> Encoded:
        return self._encode(origins, self.steps_ahead)[0]

    def example(self, origins: np.ndarray, usable: np.ndarray, rng: np.random.Generator | None = None) -> Sample:
        """Weighted so that the loss is in units of each series' naive error, as MASE is."""
        ahead = self._steps_to_train(rng) if rng else self.steps_ahead
        encoded, _ = self._encode(origins, ahead, rng)
        changes = self.changes(origins, usable)[:, ahead - 1]
        # Zeros are trained on as a little negative, so that low quantiles fall below zero and are held at exactly 0.
        changes = np.where(changes <= self.lowest(origins)[..., 0], changes - BELOW_ZERO * encoded.unit, changes)
        naive_error = self.naive_error[origins, None]
        counts = ~np.isnan(changes) & (encoded.unit > 0) & (naive_error > 0)
        with np.errstate(all="ignore"):
            y = np.where(counts[..., None], (changes[..., None] - encoded.start) / encoded.unit[..., None], 0)
            weights = np.where(counts, np.minimum(encoded.unit / naive_error, MOST_WEIGHT), 0)
        return Sample(encoded, y.clip(-30, 30), weights)

    def _steps_to_train(self, rng: np.random.Generator) -> np.ndarray:
        if len(self.steps_ahead) <= MOST_STEPS_TRAINED:
            return self.steps_ahead
        return np.sort(rng.choice(self.steps_ahead, MOST_STEPS_TRAINED, replace=False))

    def regressors(self, width: int) -> np.ndarray:
        """(columns, rows): where a flattened window has the target without its seasons, and then each input."""
        by_channel = np.arange(width).reshape(self.steps, -1, self.settings.segment).swapaxes(0, 1)
        _, adjusted, _, *inputs = by_channel.reshape(-1, self.settings.window)
        return np.stack([adjusted, *inputs])

    def _encode(
        self, origins: np.ndarray, ahead: np.ndarray, rng: np.random.Generator | None = None
    ) -> tuple[Encoded, int]:
        """Also returns how many of the decoder's first inputs are alternatives."""
        season = self.seasons[0] if self.seasons else 1
        past, centre, size = self._scaled(origins, season, rng)
        zero = (-centre / np.where(size > 0, size, 1)).astype("float32")

        parts, adjusted = [], past
        for length in self.seasons:
            part, adjusted = find_season(adjusted, length, zero, ahead)
            parts.append(part)
        columns, effects, adjusted = self._covariates(origins, ahead, adjusted)
        level, deviation = find_level(adjusted, season, ahead)
        # Corrections are in units of what the seasons leave unexplained, which in a clean series is very little.
        rest = np.sqrt(moments(adjusted).variance + moments(adjusted, 1).variance / 2) + 0.01
        features = self._in_steps([past, adjusted / rest, np.isnan(past) - np.float32(0.5), *columns])

        regressed = rest * self._autoregression(features, ahead)
        parts += [level, *effects, Component(regressed, [regressed], [])]
        first = np.sum(np.broadcast_arrays(*(part.forecast for part in parts)), axis=0)
        parts.append(self._position(origins, zero, first, ahead))
        alternatives = [_squashed(array / rest) for part in parts for array in part.alternatives]
        evidence = [array for part in parts for array in part.evidence]
        future = _side_by_side([*alternatives, *evidence], self._calendar(origins, ahead, rng))

        median = centre - self.path[origins, None] + size * first
        start = median[..., None] + (size * deviation)[..., None] * NORMAL
        return Encoded(features, future, np.broadcast_to(size * rest, median.shape), start), len(alternatives)

    def _scaled(
        self, origins: np.ndarray, season: int, rng: np.random.Generator | None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The windows, the centre that each was moved by (the mean of its last season), and what a 1 stands for."""
        window, last, mean_step = self.settings.window, self.path[origins, None], self._mean_step[origins, None]
        # In steps from the last value first, so that float32 holds a series of any size.
        step = np.where(mean_step > 0, mean_step, 1)
        past = self.past_values(origins)
        past -= last
        past = np.divide(past, step, out=past).astype("float32")
        blank_outliers(past, self.seasons)
        if rng:
            cuts = rng.integers(0, window - min(2 * season, window // 2), len(origins))
            cuts[rng.random(len(origins)) > SHARE_CUT_SHORT] = 0
            past[np.arange(window) < cuts[:, None]] = np.nan
        shift, whole = moments(past[:, -season:].copy()).mean, moments(past)

        if self.settings.scaling == "series":
            deviation = self._deviation_so_far[origins, None] / step
        else:
            deviation = np.sqrt(whole.variance)
        # The flatter or shorter a window, the more it borrows from its series' past.
        share_flat = np.count_nonzero(past[:, 1:] == past[:, :-1], axis=1, keepdims=True) / whole.number
        in_steps = np.maximum(deviation, 0.3 * np.maximum(share_flat, 1 / whole.number))
        past -= shift
        past /= in_steps
        # A series that has never moved is forecast as it is, with bands only if that rests on very few rows.
        if_constant = np.where(whole.number < 8, np.abs(last) / (2 * whole.number**2), 0)
        return past, last + shift * step, np.where(mean_step > 0, in_steps * step, if_constant)

    def _in_steps(self, channels: list[np.ndarray]) -> np.ndarray:
        """(windows, steps, width) from (windows, rows) channels, with 0 where missing."""
        count, segment = len(channels[0]), self.settings.segment
        features = np.stack([channel.reshape(count, self.steps, segment) for channel in channels], axis=2)
        features[np.isnan(features)] = 0
        return features.reshape(count, self.steps, -1)

    @cached_property
    def _deviation_so_far(self) -> np.ndarray:
        rows = self.rows
        shifted = rows.values - rows.values[rows.starts[rows.series]]
        return np.sqrt(np.maximum(rows.running_mean(shifted**2) - rows.running_mean(shifted) ** 2, 0))

    @cached_property
    def _share_of_zeros(self) -> np.ndarray:
        return self.rows.running_mean(np.where(np.isnan(self.path), np.nan, self.path == 0))

    def _covariates(
        self, origins: np.ndarray, ahead: np.ndarray, target: np.ndarray
    ) -> tuple[list[np.ndarray], list[Component], np.ndarray]:
        """Each as the recurrent layer reads it, what it tells the decoder, and the `target` without their effects."""
        inputs, is_missing = self.preprocessing.inputs, np.isnan(target)
        channels, parts = [], []
        for number, values in enumerate(self.columns):
            channel, centre, size = self._covariate(number, origins, is_missing)
            channels.append(channel)
            # Beside the window's own scale, the decoder sees the value on the training rows', such as how hot it is.
            latest = values[origins[:, None] + ahead] if inputs.is_known[number] else values[origins, None]
            usual, own = np.nan_to_num([_squashed(latest), _squashed((latest - centre) / size)])
            if inputs.is_known[number]:
                effect, target = find_effect(target, channels[-1], own, self.seasons, ahead)
            else:
                effect = Component(np.zeros_like(own), [own], [])
            parts.append(effect._replace(evidence=[*effect.evidence, usual]))
        return channels, parts, target

    def _covariate(
        self, number: int, origins: np.ndarray, is_missing: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """One input in each window, with the centre and the size that it was scaled by."""
        inputs, past = self.preprocessing.inputs, self.past_inputs(self.columns[number], origins)
        past[is_missing] = np.nan
        centre, size = np.zeros((1, 1), "float32"), np.ones((1, 1), "float32")
        if not inputs.is_steady[number]:
            centre, size = _own_scale(moments(past), zero=-inputs.mean[number] / inputs.deviation[number])
        return _squashed((past - centre) / size), centre, size

    def _autoregression(self, features: np.ndarray, ahead: np.ndarray) -> np.ndarray | float:
        fitted = self.preprocessing.autoregression
        return fitted(features.reshape(len(features), -1))[:, ahead - 1] if fitted else 0.0

    def _position(self, origins: np.ndarray, zero: np.ndarray, first: np.ndarray, ahead: np.ndarray) -> Component:
        """How far ahead each step is, and how the window stands to zero, where intermittent series mostly lie."""
        zeros = self._share_of_zeros[origins, None]
        to_zero = np.where(zeros > 0.1, zero - first, 0)
        steps = [ahead / self.settings.horizon, 1 / ahead, np.exp((1 - ahead) / 6)]
        heights = [np.log1p(np.abs(zero).clip(max=1000)) - 1.5, zero.clip(-3, 3) + 2]
        return Component(np.zeros_like(zero), [to_zero], [first, zeros, *steps, *heights])

    def _calendar(self, origins: np.ndarray, ahead: np.ndarray, rng: np.random.Generator | None) -> np.ndarray:
        inputs = self.calendar[origins[:, None] + ahead]
        if rng:
            inputs[rng.random(len(origins)) < SHARE_UNDATED] = 0
        return inputs


class PlainWindows(SeasonalWindows):
    """The same windows for the bare model and the plain RNN, which read only the rows and have no decoder."""

    def blueprint(self) -> Blueprint:
        width = self.encode(self.rows.lasts[:1]).features.shape[-1]
        return Blueprint([Features(width)], Output(self.settings.horizon * len(QUANTILES)), longest_memory=self.steps)

    def _steps_to_train(self, rng: np.random.Generator) -> np.ndarray:
        return self.steps_ahead

    def _encode(
        self, origins: np.ndarray, ahead: np.ndarray, rng: np.random.Generator | None = None
    ) -> tuple[Encoded, int]:
        """Each row is given relative to the last value, from which changes count, and to the series' mean so far."""
        past, centre, size = self._scaled(origins, self.seasons[0] if self.seasons else 1, rng=None)
        offset = (centre - self._mean_so_far[origins, None]) / np.where(size > 0, size, 1)
        level = _squashed(past + offset.astype("float32"))
        columns = [self._covariate(number, origins, np.isnan(past))[0] for number in range(len(self.columns))]
        features = self._in_steps([past - past[:, -1:], level, np.isnan(past) - np.float32(0.5), *columns])
        unit = np.broadcast_to(size, (len(origins), len(ahead)))
        return Encoded(features, None, unit, start=unit[..., None] * NORMAL), 0


def _side_by_side(arrays: list[np.ndarray], calendar: np.ndarray) -> np.ndarray:
    """(windows, steps ahead, inputs)."""
    joined = np.empty((*calendar.shape[:2], len(arrays) + calendar.shape[2]), "float32")
    for position, array in enumerate(arrays):
        joined[..., position] = array
    joined[..., len(arrays) :] = calendar
    return joined


def _own_scale(window: Moments, zero: float) -> tuple[np.ndarray, np.ndarray]:
    """A window's mean and deviation, on the training rows' scale, with a floor for a window that is flat."""
    height = np.abs(window.mean - np.float32(zero))
    floor = 0.1 * np.where(height > 1e-6, np.minimum(height, 1), 1)
    return window.mean, np.maximum(np.sqrt(window.variance), floor)


def _squashed(values: np.ndarray) -> np.ndarray:
    """The same near 0, and only a logarithm of it far out."""
    return 2 * np.arcsinh(values / 2)
