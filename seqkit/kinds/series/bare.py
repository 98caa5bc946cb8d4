"""The bare model's windows: whole ones only, each scaled by its own past or by the training rows.

Prices always go this way, as their returns have no level, trend or season.
"""

import numpy as np
import pandas as pd

from seqkit.errors import InputError
from seqkit.kinds.series.loader import SeriesData
from seqkit.kinds.series.options import SeriesSettings
from seqkit.kinds.series.preprocessing import Preprocessing, Scale, Scales
from seqkit.kinds.series.quantiles import QUANTILES
from seqkit.kinds.series.spacing import find_spacing
from seqkit.kinds.series.timeline import Timeline
from seqkit.kinds.series.windows import Encoded, Sample, Windows
from seqkit.model.inputs import Blueprint, Features, Output
from seqkit.readers.dates import show_date

SPLIT_TOLERANCE = 0.15  # between the log steps of the price and of a feature that splits with it


class BareWindows(Windows):
    fewest = (16, 5, 5)

    def __init__(self, data: SeriesData, settings: SeriesSettings, preprocessing: Preprocessing) -> None:
        super().__init__(Timeline.of_rows(data, preprocessing.covariates), settings, preprocessing)
        rows = self.rows
        self.history = settings.window + self.transform.extra_rows
        self.fewest_targets = settings.horizon
        if data.prices and rows.values.min() <= 0:
            row = data.table.iloc[rows.values.argmin()]
            raise InputError(
                f"Prices must be positive, but {row.series} is {row.value:g} on {show_date(row.date)}. "
                "Remove that row, or train with --values levels."
            )

        self.path = self.transform.path(rows.values)
        self.features = rows.latest_columns()
        if rows.is_split.any():
            self._take_out_splits()
        self.use_scales(preprocessing.scales)

    def _take_out_splits(self) -> None:
        """From the path, and from features such as Open and High, which split with the close."""
        values = self.rows.values
        jumps = np.where(self.rows.is_split, np.diff(np.log(values), prepend=0), 0)[:, None]
        self.path = self.transform.path(values / np.exp(self._running_sum(jumps)[:, 0]))
        if self.features.size:
            with np.errstate(all="ignore"):
                feature_steps = np.diff(np.log(self.features), axis=0, prepend=0)
                splits_too = np.abs(feature_steps - jumps) < SPLIT_TOLERANCE
            self.features = self.features / np.exp(self._running_sum(np.where(splits_too, jumps, 0)))

    def _running_sum(self, steps: np.ndarray) -> np.ndarray:
        return pd.DataFrame(steps).groupby(self.rows.series).cumsum().to_numpy()

    def measure_scales(self, usable: np.ndarray) -> Scales:
        """The scale of each series that varies within the `usable` rows."""
        steps = self.rows.changes(self.path, 1)
        rows = pd.DataFrame({"series": self.rows.series, "step": steps, "value": self.path})[usable].dropna()
        found = rows.groupby("series").agg(drift=("step", "mean"), spread=("step", "std"), range=("value", "std"))
        found["spread"] = np.maximum(found.spread, 1e-3 * found.drift.abs())  # a straight line's steps do not vary
        return found[found.range > 0].rename(lambda number: self.rows.names[number]).to_dict("index")

    def use_scales(self, trained: Scales) -> None:
        """Take each series' scale from training or, for one that training never saw, from its first window."""
        rows = self.rows
        if len(trained) == len(rows.names) == 1:  # then it is the same series, whatever its name
            trained = dict(zip(rows.names, trained.values(), strict=True))
        first_windows = self.measure_scales(np.arange(len(rows.series)) < rows.starts[rows.series] + self.history)
        drifts = [scale["drift"] for scale in trained.values()]
        usual_drift = float(np.mean(drifts)) if drifts and self.preprocessing.prices else 0.0

        def scale_of(name: str) -> Scale:
            if name in trained:
                return trained[name]
            own = first_windows.get(name, Scale(drift=0.0, spread=1.0, range=1.0))
            return Scale(drift=usual_drift, spread=own["spread"], range=own["range"])

        self._scales = pd.DataFrame(map(scale_of, rows.names))

    def _scale(self, name: str, origins: np.ndarray) -> np.ndarray:
        return self._scales[name].to_numpy()[self.rows.series[origins]]

    def drift(self, origins: np.ndarray) -> np.ndarray:
        return self._scale("drift", origins)

    def spread(self, origins: np.ndarray) -> np.ndarray:
        return self._scale("spread", origins)

    def blueprint(self) -> Blueprint:
        width = self.encode(self.rows.lasts[:1]).features.shape[-1]
        return Blueprint([Features(width)], Output(self.settings.horizon * len(QUANTILES)), longest_memory=self.steps)

    def training_origins(self, usable: np.ndarray) -> np.ndarray:
        return self.origins(usable, self.settings.horizon)

    def future_dates(self, origins: np.ndarray) -> np.ndarray:
        """Each series by its own calendar, as shares and coins may share a file."""
        pasts = [self.rows.dates[self.rows.starts[self.rows.series[origin]] : origin + 1] for origin in origins]
        return np.array([find_spacing(past).after(past, self.settings.horizon) for past in pasts])

    def encode(self, origins: np.ndarray) -> Encoded:
        spread = self.spread(origins)[:, None]
        moves = self.transform.moves(self.past_values(origins))
        if self.settings.scaling == "series":
            size = self.transform.usual_size(spread, self._scale("range", origins)[:, None])
        else:  # with a floor, for a window that is flat
            size = np.sqrt(self.transform.variance(moves)[:, None] + (0.1 * spread) ** 2)
        channels = np.stack(self.transform.channels(moves / size, size / spread), axis=-1)
        if self.features.size:
            channels = np.concatenate([channels, self._standardised_features(origins)], axis=-1)
        features = channels.reshape(len(origins), self.steps, -1).astype("float32")
        unit = size * self.transform.growth(self.steps_ahead)
        return Encoded(features, None, unit, start=np.zeros((*unit.shape, len(QUANTILES))))

    def _standardised_features(self, origins: np.ndarray) -> np.ndarray:
        """(windows, window, inputs). A value that is still missing becomes 0."""
        features = np.ma.masked_invalid(self.past_inputs(self.features, origins))
        centred = (features - features.mean(axis=1, keepdims=True)).filled(0)
        deviations = np.sqrt(np.mean(centred**2, axis=1, keepdims=True))
        rounding_error = 1e-9 * np.nan_to_num(np.abs(self.features[origins, None])) + 1e-300
        trained = self.preprocessing.inputs
        by_training = ((features - trained.mean) / trained.deviation).filled(0)
        return np.where(trained.is_steady, by_training, centred / (deviations + rounding_error))

    def example(self, origins: np.ndarray, usable: np.ndarray, rng: np.random.Generator | None = None) -> Sample:
        encoded = self.encode(origins)
        y = self.changes(origins, usable) / encoded.unit
        return Sample(encoded, np.repeat(y[..., None], len(QUANTILES), axis=-1), np.ones_like(y))
