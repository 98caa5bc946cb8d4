"""Split series by time, and train on the pinball loss of their scaled changes."""

from __future__ import annotations

import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from dataclasses import replace
from itertools import repeat
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from seqkit import machine
from seqkit.errors import InputError
from seqkit.gradients.findings import Symptoms
from seqkit.gradients.memory import draw_donors
from seqkit.kinds.base import Example, MemoryTask, Validation, WeightedExample
from seqkit.kinds.series.bare import BareWindows
from seqkit.kinds.series.baselines import Baselines
from seqkit.kinds.series.calibration import calibrate
from seqkit.kinds.series.echoes import short_window
from seqkit.kinds.series.fingerprints import seen_hashes
from seqkit.kinds.series.loader import SeriesData
from seqkit.kinds.series.oddities import stale_rows
from seqkit.kinds.series.options import SeriesSettings
from seqkit.kinds.series.predictor import Forecaster, make_windows
from seqkit.kinds.series.preparation import prepare
from seqkit.kinds.series.quantiles import MEDIAN, NORMAL, QUANTILES, pinball
from seqkit.kinds.series.regressions import fit_autoregression
from seqkit.kinds.series.scores import Backtest, Tally, point_metrics, score
from seqkit.kinds.series.seasonal import PlainWindows, SeasonalWindows
from seqkit.kinds.series.splits import Borders, find_borders
from seqkit.kinds.series.windows import Period, Sample, Swap, Windows, thinned
from seqkit.kinds.settings import Settings
from seqkit.model.network import Network
from seqkit.readers.dates import show_date
from seqkit.results import Distances, Facts, Finding, Metrics, Reach, Scores
from seqkit.significance import FEWEST_SERIES, Noise, noise_of_independent, noise_of_mean

if TYPE_CHECKING:
    import keras

FEWEST_UPDATES, MOST_UPDATES = 20, 1000  # in an epoch
ROWS_AT_ONCE = 100_000  # that are encoded together, which is quicker than a batch at a time
MOST_ENCODERS = 3  # threads
MOST_SWAPPED = 1000  # windows on which memory is measured
MOST_SHOWN = 10  # series whose forecast the report holds
# The compared cells have no classical forecast to start from, so they get more updates, on smaller batches.
BARE_TRAINING = {"batch_size": 32, "learning_rate": 6e-3}
MIN_BARE_UPDATES = 60  # in an epoch


def pinball_loss(y: keras.KerasTensor, outputs: keras.KerasTensor) -> keras.KerasTensor:
    """`y` holds each step's target once for every quantile, or NaN if it has none."""
    from seqkit.backend import keras

    errors = keras.ops.where(keras.ops.isnan(y), 0.0, y - outputs)
    losses = pinball(errors, np.resize(QUANTILES, outputs.shape[-1]).astype("float32"))
    return keras.ops.mean(losses, axis=-1)


class Scored(NamedTuple):
    """What a refit goes on from."""

    predictor: Forecaster
    weights: list[np.ndarray]


class SeriesTask(MemoryTask[Forecaster, Backtest]):
    settings: SeriesSettings
    data: SeriesData
    blind_baselines = ("naive", "drift", "median")
    decays_biases = True  # which holds the whole correction to the classical forecast near zero

    def __init__(self, data: SeriesData, settings: SeriesSettings, fold: int = 0) -> None:
        self.data = data
        self.folds = settings.folds
        self.loss = pinball_loss
        self.dates = np.unique(data.table.date.to_numpy())
        self.settings, preprocessing, split = prepare(data, settings, self.dates)
        self._scored: Scored | None = None

        self._unfitted = make_windows(data, self.settings, preprocessing)
        self.longest = self._unfitted.steps
        self._divide(find_borders(self.dates, split, self.folds, fold))
        self._check_sizes()
        self.blueprint = self._unfitted.blueprint()

    def _divide(self, borders: Borders) -> None:
        windows = self._unfitted
        rows = windows.rows
        self.positions = np.searchsorted(self.dates, rows.dates)
        is_past = rows.is_past
        is_training = is_past & (self.positions < borders.validation)
        self.is_seen = is_past & (self.positions < borders.test)
        is_stale = stale_rows(rows, self.is_seen, windows.preprocessing.season)
        self.seen_until = show_date(self.dates[borders.test - 1]) if self.data.date_column else None
        if not np.nansum(np.abs(rows.changes(rows.filled(rows.values), 1)[is_training])) and is_training.sum() > 9:
            raise InputError("The series never varies in its training rows, so there is nothing to learn.")

        is_trained = is_training & ~is_stale
        self.train = Period(windows.training_origins(is_trained), is_trained)
        self.validation = windows.validation_period(self.is_seen & ~is_training)
        self._calibrated_on = Period(self.validation.origins, self.validation.usable & ~is_stale)
        self.test = windows.scored_period(is_past & ~self.is_seen & (self.positions < borders.end))
        self._is_training = is_training

        most = MOST_UPDATES
        if isinstance(windows, SeasonalWindows):  # which starts near a good forecast, and soon learns by heart
            most = min(max(math.isqrt(len(self.train.origins)) // 4, 60), MOST_UPDATES)
        self.updates_per_epoch = int(np.clip(len(self.train.origins) // self.settings.batch_size, FEWEST_UPDATES, most))

    def _check_sizes(self) -> None:
        periods = {"training": self.train, "validation": self.validation, "test": self.test}
        for (name, period), fewest in zip(periods.items(), self._unfitted.fewest, strict=True):
            if len(period.origins) < fewest:
                raise InputError(
                    f"Too few rows: {len(self.dates):,} give {len(period.origins)} {name} windows, and at least "
                    f"{fewest} are needed. {self._advice()}"
                )

    def _advice(self) -> str:
        settings, others = self.settings, []
        if settings.is_bare(self.data.prices):
            others.append(f"a shorter --window than {settings.window} or --horizon than {settings.horizon}")
        if settings.folds > 1:
            others.append("fewer --folds")
        if settings.split:
            others.append("another --split")
        return f"Use more rows, or {' or '.join(others)}." if others else "It takes a series of 8 rows that varies."

    @property
    def windows(self) -> Windows:
        """With what they learn from the training rows."""
        return self.once("windows", self._fit_windows)

    def _fit_windows(self) -> Windows:
        windows = copy(self._unfitted)
        rows = windows.rows
        if not self.data.prices:
            negatives = np.bincount(rows.series, self.is_seen & (rows.values < 0))
            was_negative = dict(zip(rows.names, (negatives > 0).tolist(), strict=True))
            windows.preprocessing = replace(windows.preprocessing, was_negative=was_negative)
        if isinstance(windows, SeasonalWindows):
            earlier = self._scored.predictor.preprocessing.autoregression if self._scored else None
            fitted = fit_autoregression(windows, self.train, self.validation, earlier)
            windows.preprocessing = replace(windows.preprocessing, autoregression=fitted)
        elif isinstance(windows, BareWindows):
            windows.preprocessing = replace(windows.preprocessing, scales=windows.measure_scales(self._is_training))
            windows.use_scales(windows.preprocessing.scales)
        return windows

    def initialise(self, model: keras.Model) -> None:
        """The bare model starts next to the naive forecast with normal bands. A decoder starts near zero by itself."""
        if self._scored:
            model.set_weights(self._scored.weights)
        elif not self.blueprint.future:
            output = model.get_layer("output")
            kernel, bias = output.get_weights()
            bands = np.resize(NORMAL, bias.shape) if isinstance(self.windows, BareWindows) else bias
            output.set_weights([kernel / 100, bands])

    def batches(self, rng: np.random.Generator) -> Iterator[WeightedExample]:
        batch_size = self.settings.batch_size
        origins = np.resize(rng.permutation(self.train.origins), self.updates_per_epoch * batch_size)
        at_once = batch_size * math.ceil(ROWS_AT_ONCE / (batch_size * (self.settings.window + 100)))
        chunks = np.split(origins, range(at_once, len(origins), at_once))
        encode, threads = self.windows.example, min(machine.threads(), MOST_ENCODERS)
        with ThreadPoolExecutor(threads) as pool:  # as encoding takes longer than the update that follows
            usable, own_rngs = repeat(self.train.usable), rng.spawn(len(chunks))
            for example in pool.map(encode, chunks, usable, own_rngs, buffersize=threads):
                for first in range(0, len(example.y), batch_size):
                    yield example.for_keras(slice(first, first + batch_size))

    def probe(self) -> Example:
        x, y, _ = self.windows.example(thinned(self.train.origins, self.probe_size), self.train.usable).for_keras()
        return x, y

    @property
    def _validation_examples(self) -> list[Sample]:
        windows, (origins, usable) = self.windows, self.validation
        return self.once("validation", lambda: [windows.example(chunk, usable) for chunk in windows.chunks(origins)])

    def validation_losses(self, network: Network) -> pd.Series:
        losses = []
        for example in self._validation_examples:
            errors = example.y - network(example.encoded.x).reshape(example.y.shape)
            losses.append((pinball(errors).mean(axis=-1) * example.weights).mean(axis=1))
        return pd.Series(np.concatenate(losses), index=self.positions[self.validation.origins])

    def validate(self, network: Network) -> Validation | None:
        if not len(self.validation.origins):
            return None
        return Validation(self.validation_losses(network).mean(skipna=False))

    def finish(self, network: Network) -> Forecaster:
        windows, earlier = self.windows, self._scored.predictor if self._scored else None
        rows, tuned = windows.rows, earlier.baselines if earlier else None
        widening, margin = calibrate(
            network, windows, self.train, self._calibrated_on, earlier.margin if earlier else None
        )
        return Forecaster(
            self.settings,
            self.data.target,
            windows.preprocessing,
            series_columns=self.data.series_columns,
            widening=widening,
            margin=margin,
            seen_until=self.seen_until,
            seen=seen_hashes(rows.series, rows.values, self.is_seen),
            baselines=self.once("baselines", lambda: Baselines.fit(windows, self.train, self.validation, tuned)),
        )

    def run_test(self, network: Network, predictor: Forecaster, best_epoch: int) -> Backtest:
        return predictor.backtest(network, self.windows, self.test)

    def score(self, outcomes: list[Backtest]) -> Scores:
        scores = score(outcomes, self.data.prices)
        scores.warnings += self._unfitted.rows.notes
        listed = sum(len(fold.forecasts) for fold in outcomes)
        scored = sum(int(fold.by_step["model"]["count"].sum()) for fold in outcomes)
        if listed < scored:
            series = pd.concat(fold.forecasts.series for fold in outcomes).nunique()
            scores.warnings.append(
                f"The predictions list {listed:,} of the {scored:,} test forecasts, for {series:,} series."
            )
        too_long = [season for season in self._unfitted.preprocessing.seasons if season > self.settings.window]
        if too_long and not self.settings.bare:
            scores.warnings.append(f"The model cannot use the season of {too_long[0]:,} rows, as --window is shorter.")
        return scores

    @property
    def is_bare(self) -> bool:
        return self.settings.bare

    @property
    def has_linear_parts(self) -> bool:
        return self.blueprint.future is not None

    @property
    def distances(self) -> Distances:
        unit, size = self._unfitted.preprocessing.spacing.in_words()
        return Distances(unit=unit, size=size, longest=self.settings.window, segment=self.settings.segment)

    @property
    def _swapped_origins(self) -> np.ndarray:
        return thinned(self.validation.origins, min(MOST_SWAPPED, 500_000 // self.settings.window + 50))

    def swapped_losses(self, network: Network, lag: int) -> np.ndarray:
        """The median's error, in units of its series' usual step. How wide the bands are does not count."""
        origins, losses = self._swapped_origins, []
        donors = np.zeros(len(self.positions), int)
        donors[origins] = origins[draw_donors(len(origins))]
        windows = self.windows.swapping(Swap(lag, donors))
        for chunk in windows.chunks(origins):
            errors = _quantiles(network, windows, chunk)[..., MEDIAN] - windows.changes(chunk, self.validation.usable)
            spread = windows.spread(chunk)
            losses.append(np.nanmean(np.abs(errors), axis=1) / np.where(spread > 0, spread, np.inf))
        return np.concatenate(losses)

    def noise(self, values: np.ndarray) -> Noise | None:
        origins = self._swapped_origins
        by_series = pd.Series(values).groupby(self._unfitted.rows.series[origins]).mean()
        if len(by_series) >= FEWEST_SERIES:
            return noise_of_independent(by_series.to_numpy())
        by_date = pd.Series(values).groupby(self.positions[origins]).mean()
        dates_apart = max(np.ptp(by_date.index) / len(by_date), 1)
        return noise_of_mean(by_date.to_numpy(), overlap=math.ceil(self.settings.horizon / dates_apart))

    def plain(self, settings: Settings) -> SeriesTask:
        task = copy(self)
        task.settings = SeriesSettings.parse(**settings.given())
        windows = self.windows
        if isinstance(windows, SeasonalWindows):
            task.settings = task.settings.replace(**BARE_TRAINING)
            task.updates_per_epoch = max(self.updates_per_epoch, MIN_BARE_UPDATES)
            windows = PlainWindows(self.data, task.settings, windows.preprocessing)
        task.shared = {"windows": windows}
        task.blueprint = task.windows.blueprint()
        return task

    def finish_plain(self, network: Network) -> Backtest:
        tally = Tally(self.windows, self.test)
        for origins in self.windows.chunks(self.test.origins):
            tally.add(origins, {"model": _quantiles(network, self.windows, origins)})
        return tally.backtest(recent=pd.DataFrame(), forecasts=pd.DataFrame())

    def pool_plain(self, outcomes: list[Backtest]) -> Metrics:
        return point_metrics(outcomes)

    def headline(self, metrics: Metrics) -> tuple[str, bool]:
        return "mase" if len(self._unfitted.rows.names) > 1 and metrics["mase"] else "mae", False

    def findings(self, symptoms: Symptoms, scores: Scores) -> list[Finding]:
        return short_window(self._unfitted, self._is_training) + super().findings(symptoms, scores)

    def explain_reach(self, scores: Scores, reach: Reach) -> str:
        seasons = self._unfitted.preprocessing.seasons
        rows = f" of {self.settings.segment} rows each" if self.settings.segment > 1 else ""
        if reach["at_least"]:
            return f"which is the whole window, in steps{rows}" if rows else "which is the whole window"
        if self.data.prices:
            return "which is no failure, as old returns say little about the next one"
        if not self.settings.bare:
            return (
                f"of a window of {self.longest} steps{rows}, whose level and seasons also reach the forecast directly"
            )
        if seasons and reach["after"] * self.settings.segment < seasons[0]:
            return f"less than the season of {seasons[0]} rows"
        return f"of a window of {self.longest} steps{rows}"

    def refit(self, network: Network, predictor: Forecaster, epochs: int) -> SeriesTask | None:
        """It goes on from the scored model's weights, which takes far fewer updates than starting again."""
        if not self.settings.refit:
            return None
        task = copy(self)
        task.shared = self.once("for a refit", dict)
        task.settings = self.settings.replace(epochs=math.ceil(max(epochs, 1) / 2), schedule="cosine")
        task._scored = Scored(predictor, network.model.get_weights())
        task._divide(Borders(*[len(self.dates)] * 3))
        return task

    def final_details(self, network: Network, predictor: Forecaster) -> Facts:
        """Without rows for the known columns after the last value, there is no forecast to show."""
        windows = make_windows(self.data, self.settings, predictor.preprocessing)
        origins = windows.last_origins()
        origins = origins[~windows.missing_known(origins).any(axis=(1, 2))]
        origins = origins[np.argsort(-self.positions[origins], kind="stable")[:MOST_SHOWN]]  # those that end last
        future = predictor.forecast(network, windows, origins).to_dict("records") if len(origins) else []
        return {"future": future, "seasons": predictor.preprocessing.seasons}


def _quantiles(network: Network, windows: Windows, origins: np.ndarray) -> np.ndarray:
    """Of the change, before calibration."""
    encoded = windows.encode(origins)
    return np.maximum(encoded.quantiles(network(encoded.x)), windows.lowest(origins))
