"""The Theta method of Assimakopoulos and Nikolopoulos, as statsmodels fits it."""

import warnings
from typing import NamedTuple

import numpy as np

from seqkit import machine
from seqkit.kinds.series.timeline import Timeline

MOST_FITTED = 1000  # rows of a series, or five seasons if that is more
FEWEST_FITTED = 4
WORTH_A_PROCESS = 1000  # series


class Fitted(NamedTuple):
    """One series' parameters."""

    smoothing: float
    trend: np.ndarray  # (horizon,)
    season: np.ndarray  # one cycle, from the row after the last that was fitted
    multiplies: bool


class Theta:
    """Fitted once to each series, up to its first origin. For later origins the level alone is brought up to date."""

    def __init__(self, rows: Timeline, origins: np.ndarray, season: int, horizon: int) -> None:
        from joblib import Parallel, delayed
        from scipy.signal import lfilter

        self.rows = rows
        values = rows.filled(rows.values, season)
        numbers, first = np.unique(rows.series[origins], return_index=True)
        ends = origins[first] + 1
        starts = np.maximum(rows.starts[numbers], ends - max(MOST_FITTED, 5 * season))
        jobs = min(machine.cores(), len(numbers) // WORTH_A_PROCESS + 1)
        histories = (values[start:end] for start, end in zip(starts, ends, strict=True))
        fits = Parallel(jobs)(delayed(_fit)(history, season, horizon) for history in histories)

        self.trends = np.zeros((len(rows.names), horizon))
        self.levels = np.full(len(values), np.nan)
        self.is_fitted = np.zeros(len(values), bool)
        self.ends = np.zeros(len(rows.names), int)  # the row at which each series' cycle begins
        self.factors, self.offsets = np.ones((len(rows.names), season)), np.zeros((len(rows.names), season))
        for number, start, end, fitted in zip(numbers, starts, ends, fits, strict=True):
            (self.factors if fitted.multiplies else self.offsets)[number] = fitted.season
            self.ends[number] = end
            own = np.arange(start, rows.lasts[number] + 1)
            phases = (own - end) % season
            adjusted = (values[own] - self.offsets[number, phases]) / self.factors[number, phases]
            kept = 1 - fitted.smoothing
            self.levels[own], _ = lfilter([fitted.smoothing], [1, -kept], adjusted, zi=[kept * adjusted[0]])
            self.trends[number] = fitted.trend
            self.is_fitted[start:end] = True

    def forecast(self, origins: np.ndarray) -> np.ndarray:
        """(windows, horizon) values. NaN from a row that it has not read."""
        series = self.rows.series[origins, None]
        trends = self.trends[series[:, 0]]
        targets = origins[:, None] + np.arange(1, trends.shape[1] + 1)
        phases = (targets - self.ends[series]) % self.factors.shape[1]
        return (self.levels[origins, None] + trends) * self.factors[series, phases] + self.offsets[series, phases]


def _fit(values: np.ndarray, season: int, horizon: int) -> Fitted:
    from statsmodels.tsa.forecasting.theta import ThetaModel

    if len(values) < FEWEST_FITTED or not np.ptp(values):
        return Fitted(1.0, np.zeros(horizon), np.ones(season), multiplies=True)
    size = np.abs(values).mean()  # the optimiser is quickest and surest near 1
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        has_seasons = season > 1 and len(values) > 2 * season
        results = ThetaModel(values / size, period=season, deseasonalize=has_seasons).fit()
        parts = results.forecast_components(max(horizon, season))
    multiplies = results.model.method.startswith("mul")
    cycle = parts.seasonal.to_numpy()[:season] * (1 if multiplies else size)
    half_the_trend = parts.trend.to_numpy()[:horizon] * size / 2  # which is what theta = 2 means
    return Fitted(results.params["alpha"], half_the_trend, cycle, multiplies)
