"""The simple forecasts that a model has to beat, with bands from their own errors on earlier rows."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from seqkit.kinds.series.quantiles import MEDIAN, QUANTILES
from seqkit.kinds.series.regressions import WindowRidge
from seqkit.kinds.series.sums import recent_median
from seqkit.kinds.series.theta import Theta
from seqkit.kinds.series.windows import Encoded, Period, Windows, thinned
from seqkit.model.inputs import Arrays

MOST_FOR_BANDS = 1_000_000  # errors of one baseline


@dataclass
class Baselines:
    ridge: WindowRidge
    bands: Arrays  # for each baseline, (horizon, quantiles) in units of a series' spread
    has_theta: bool

    @classmethod
    def fit(cls, windows: Windows, train: Period, validation: Period, earlier: "Baselines | None") -> Self:
        """A refit passes the `earlier` baselines, as it has no validation rows to choose their settings on."""
        ridge = WindowRidge.fit(windows, train, validation, earlier.ridge if earlier else None)
        baselines = cls(ridge, bands={}, has_theta=not windows.preprocessing.prices)
        origins = thinned(train.origins, min(windows.affordable(), MOST_FOR_BANDS // len(windows.steps_ahead)))
        for name, point in baselines.points(windows, origins, windows.encode(origins)).items():
            baselines.bands[name] = _bands(windows, Period(origins, train.usable), point)
        return baselines

    def points(self, windows: Windows, origins: np.ndarray, encoded: Encoded) -> Arrays:
        """Each baseline's forecast of the change, (windows, horizon)."""
        ahead = windows.steps_ahead
        points = {"naive": np.zeros((len(origins), len(ahead))), "drift": windows.drift(origins)[:, None] * ahead}
        if windows.preprocessing.seasons:
            points["seasonal_naive"] = windows.seasonal_naive(origins)
        if not windows.preprocessing.prices:
            recent = windows.rows.past(windows.path, origins, windows.settings.window)
            points["median"] = np.tile(recent_median(recent) - windows.path[origins, None], len(ahead))
        points["ridge"] = self.ridge.forecast(encoded)
        return points

    @property
    def names(self) -> list[str]:
        return [*self.bands, "theta"] if self.has_theta else list(self.bands)

    def forecast(self, name: str, windows: Windows, origins: np.ndarray) -> np.ndarray:
        """One baseline's quantiles of the change after these rows."""
        rivals = Rivals(replace(self, has_theta=name == "theta"), windows, origins)
        return np.concatenate(
            [rivals.forecast(chunk, windows.encode(chunk))[name] for chunk in windows.chunks(origins)]
        )

    def to_arrays(self) -> Arrays:
        bands = {f"{name}_bands": bands for name, bands in self.bands.items()}
        return {"has_theta": np.array(self.has_theta), **self.ridge.to_arrays(), **bands}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        bands = {name.removesuffix("_bands"): bands for name, bands in arrays.items() if name.endswith("_bands")}
        return cls(WindowRidge.from_arrays(arrays), bands, bool(arrays.get("has_theta", False)))


class Rivals:
    """The baselines on some windows. Theta has no weights to keep, so it is fitted here."""

    def __init__(self, baselines: Baselines, windows: Windows, origins: np.ndarray) -> None:
        self.baselines = baselines
        self.windows = windows
        self.bands = dict(baselines.bands)
        self.theta = None
        if baselines.has_theta:
            season, horizon = windows.preprocessing.season, windows.settings.horizon
            self.theta = Theta(windows.rows, origins, season, horizon)
            is_fitted = self.theta.is_fitted
            earlier = thinned(windows.training_origins(is_fitted), MOST_FOR_BANDS // horizon)
            bands = _bands(windows, Period(earlier, is_fitted), self._theta(self.theta, earlier))
            self.bands["theta"] = bands if bands.any() else self.bands["naive"]  # too few rows for errors of its own

    def _theta(self, theta: Theta, origins: np.ndarray) -> np.ndarray:
        return theta.forecast(origins) - self.windows.path[origins, None]

    def forecast(self, origins: np.ndarray, encoded: Encoded) -> Arrays:
        """Each one's quantiles of the change, (windows, horizon, quantiles), held at zero as the model's are."""
        points = self.baselines.points(self.windows, origins, encoded)
        if self.theta:
            points["theta"] = self._theta(self.theta, origins)
        spread, lowest = self.windows.spread(origins)[:, None, None], self.windows.lowest(origins)
        return {
            name: np.maximum(point[..., None] + spread * self.bands[name], lowest)
            for name, point in points.items()
            if name in self.bands  # an older run has fewer
        }


def _bands(windows: Windows, period: Period, points: np.ndarray) -> np.ndarray:
    """The quantiles of each step's errors. A step that has none takes those of the step before."""
    spread = windows.spread(period.origins)[:, None]
    errors = (windows.changes(*period) - points) / np.where(spread > 0, spread, np.nan)
    bands = np.zeros((errors.shape[1], len(QUANTILES)))
    for step, own in enumerate(errors.T):
        own = own[~np.isnan(own)]
        bands[step] = np.quantile(own, QUANTILES) if len(own) else bands[step - 1]
    # The median stays the baseline's own forecast, so no other quantile may cross it.
    bands[:, : MEDIAN + 1] = bands[:, : MEDIAN + 1].clip(max=0)
    bands[:, MEDIAN:] = bands[:, MEDIAN:].clip(min=0)
    return bands
