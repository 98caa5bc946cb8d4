"""Forecast errors, pooled over the folds, and the test for skill."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple, TypedDict

import numpy as np
import pandas as pd

from seqkit.errors import listing
from seqkit.kinds.series.held_out import in_natural_order
from seqkit.kinds.series.quantiles import BANDS, MEDIAN, pinball
from seqkit.kinds.series.verdict import Contest, Standing
from seqkit.kinds.series.windows import Period, Windows
from seqkit.model.inputs import Arrays
from seqkit.phrases import natural_key
from seqkit.results import Facts, Metrics, Record, Scores
from seqkit.significance import FEWEST_SERIES, has_enough_values, noise_across, noise_of_mean

MOST_POINTS = 400  # in the report's line of errors saved
MIN_SERIES_PER_DATE = 10  # for a standard deviation across series


class Details(TypedDict):
    forecasts: int
    by_step: list[Record]
    by_series: list[Record]
    by_fold: list[Record]
    gain: list[Record]  # date, and the absolute error saved against naive up to then
    recent: list[Record]


class Backtest(NamedTuple):
    """One fold's test errors, under "model" and each baseline's name. The sums are of the columns of `measure`."""

    origins: pd.DataFrame  # series, date
    by_origin: dict[str, pd.DataFrame]  # sums over the horizon
    by_step: dict[str, pd.DataFrame]  # sums over the origins
    by_outcome: pd.DataFrame  # each one's mean scaled error, by series and the date that was forecast
    recent: pd.DataFrame  # one series' latest one-step forecasts, for the report
    forecasts: pd.DataFrame  # as `held_out` lists them


class Tally:
    """Collects a `Backtest`, a chunk of windows at a time."""

    def __init__(self, windows: Windows, period: Period) -> None:
        self.windows = windows
        self.period = period
        rows = windows.rows
        numbers, first = np.unique(rows.series[period.origins], return_index=True)
        self.scales = np.zeros(len(rows.names))  # MASE's, from the rows before each series' first outcome
        self.scales[numbers] = windows.naive_error[period.origins[first]]
        self._by_origin: dict[str, list[pd.DataFrame]] = defaultdict(list)
        self._by_step: dict[str, pd.DataFrame] = {}
        self._by_row: Arrays = defaultdict(lambda: np.zeros(len(rows.series)))

    def add(self, origins: np.ndarray, forecasts: Arrays) -> None:
        """`forecasts` are quantiles of the change."""
        windows = self.windows
        changes = windows.changes(origins, self.period.usable)
        actual = windows.to_values(origins, changes)
        scales = self.scales[windows.rows.series[origins], None]
        targets = origins[:, None] + windows.steps_ahead
        for name, quantiles in forecasts.items():
            errors = actual - windows.to_values(origins, quantiles[..., MEDIAN])
            measures = measure(changes, quantiles, errors, scales)
            self._by_origin[name].append(pd.DataFrame({key: values.sum(axis=1) for key, values in measures.items()}))
            by_step = pd.DataFrame({key: values.sum(axis=0) for key, values in measures.items()})
            self._by_step[name] = self._by_step.get(name, 0) + by_step
            np.add.at(self._by_row[name], targets, measures["scaled"])
        np.add.at(self._by_row["count"], targets, measures["has_scale"].astype(float))

    def backtest(self, recent: pd.DataFrame, forecasts: pd.DataFrame) -> Backtest:
        rows, origins = self.windows.rows, self.period.origins
        series = pd.Categorical.from_codes(rows.series[origins], rows.names)
        scored = np.flatnonzero(self._by_row["count"])
        by_outcome = pd.DataFrame({name: sums[scored] for name, sums in self._by_row.items()})
        by_outcome = by_outcome.set_index([rows.series[scored], rows.dates[scored]])
        return Backtest(
            origins=pd.DataFrame({"series": series, "date": rows.dates[origins]}),
            by_origin={name: pd.concat(parts) for name, parts in self._by_origin.items()},
            by_step=self._by_step,
            by_outcome=by_outcome.drop(columns="count").div(by_outcome["count"], axis=0),
            recent=recent,
            forecasts=forecasts,
        )


def measure(changes: np.ndarray, quantiles: np.ndarray, errors: np.ndarray, scales: np.ndarray) -> Arrays:
    """What the metrics are made of, each (windows, horizon) and 0 where there is no outcome.

    `errors` are the median's, in the user's units.
    """
    is_given = ~np.isnan(changes)
    call = np.sign(quantiles[..., MEDIAN])
    measures = {
        "count": is_given,
        "mae": np.abs(errors),
        "mse": errors**2,
        "scaled": np.abs(errors) / np.where(scales > 0, scales, np.inf),
        "has_scale": scales > 0,
        "pinball": pinball(changes[..., None] - quantiles).mean(axis=-1),
        "called": call != 0,
        "moved": changes != 0,
        "rose": changes > 0,
        "called_right": (changes != 0) & (call == np.sign(changes)),
    }
    for percent, (low, high) in BANDS.items():
        measures[f"coverage_{percent}"] = (quantiles[..., low] <= changes) & (changes <= quantiles[..., high])
    return {key: np.where(is_given, values, 0) for key, values in measures.items()}


def diebold_mariano(gains: np.ndarray, horizon: int) -> float | None:
    """Return the one-sided p-value that the mean gain is positive, or None with too few independent forecasts."""
    noise = noise_of_mean(gains, overlap=horizon)
    if noise is None or _is_saturated(gains.mean(), gains.std()):
        return None
    return noise.p_value(gains.mean())


def compute_p_value_over_dates(gains: pd.Series, horizon: int) -> float | None:
    """Run `diebold_mariano` on the mean gain of each date. `gains` is indexed by date, with a value for each series."""
    by_date = gains.groupby(level=0)
    means = by_date.mean().to_numpy()
    p_value = diebold_mariano(means, horizon)
    if p_value is None or by_date.count().min() < FEWEST_SERIES:
        return p_value
    deviations = by_date.std().to_numpy()
    if _is_saturated(means, deviations):
        return None
    # The inverse hyperbolic sine keeps one date with a small deviation from dominating the rest.
    standardized = np.arcsinh(means / np.where(deviations > 0, deviations, 1))
    return _combine_p_values(p_value, diebold_mariano(standardized, horizon))


def across_series(gains: np.ndarray) -> float | None:
    """Return the same p-value for (series, dates) gains, which may be NaN, with many series and few dates."""

    def compute_p_value(values: np.ndarray) -> float | None:
        noise = noise_across(values)
        return noise.p_value(np.nanmean(values, axis=1).mean()) if noise else None

    dense = gains[:, np.isfinite(gains).sum(axis=0) >= MIN_SERIES_PER_DATE]
    dense = dense[np.isfinite(dense).any(axis=1)]
    if not dense.size:
        return None
    deviations = np.nanstd(dense, axis=0)
    if _is_saturated(np.nanmean(dense, axis=0), deviations):
        return None
    return _combine_p_values(compute_p_value(gains), compute_p_value(dense / np.where(deviations > 0, deviations, 1)))


def _is_saturated(means: np.ndarray, deviations: np.ndarray) -> bool:
    """Return whether any group of gains is one repeated nonzero value, which counts as a single observation."""
    return bool(np.any(deviations < 1e-9 * np.abs(means)))


def _combine_p_values(raw: float | None, standardized: float | None) -> float | None:
    """Return the less significant of two one-sided p-values, or 0.5 if they disagree in direction.

    A gain in absolute error is bounded by the difference between the two forecasts. A large shock that all series
    share holds every gain at that bound, so the raw gains look constant and precise. Their standard deviation across
    series shrinks too, so gains that are standardized by it on each date still follow the shock.
    """
    return None if raw is None or standardized is None else sorted([raw, standardized, 0.5])[1]


def score(folds: list[Backtest], prices: bool) -> Scores:
    numbered = (fold.origins.assign(fold=number) for number, fold in enumerate(folds, start=1))
    origins = pd.concat(numbered, ignore_index=True)
    names = list(folds[0].by_origin)
    by_origin = {name: pd.concat([fold.by_origin[name] for fold in folds], ignore_index=True) for name in names}
    by_step = {name: pd.concat(fold.by_step[name] for fold in folds).groupby(level=0).sum() for name in names}
    by_series = {name: sums.groupby(origins.series, observed=True).sum() for name, sums in by_origin.items()}
    metrics = {name: _metrics(sums.sum(), mase=_mase(sums)) for name, sums in by_series.items()}

    is_scaled = len(by_series["model"]) > 1 and metrics["model"]["mase"] is not None
    by_outcome = pd.concat(fold.by_outcome for fold in folds) if is_scaled else None
    p_values = _p_values(origins, by_origin, by_outcome, horizon=len(by_step["model"]))
    error = "mase" if is_scaled else "mae"
    standings = [Standing(name, metrics[name][error] or 0.0, p_value) for name, p_value in p_values.items()]
    contest = Contest(error.upper(), metrics["model"][error] or 0.0, standings, prices)

    sums = by_origin["model"].sum()
    always_up = float(sums.rose / sums.moved) if sums.moved else None
    unscored = origins.series.cat.categories.difference(origins.series.unique().tolist())
    warnings = [f"Not scored, for want of rows in the test period: {listing(unscored)}."] if len(unscored) else []
    return Scores(
        metrics["model"] | {"always_up": always_up, "skill": contest.has_skill},
        baselines={name: metrics[name] | {"p_value": p_value} for name, p_value in p_values.items()},
        claim=contest.claim(sums.coverage_80 / sums["count"]),
        details=_details(origins, by_origin, by_step, folds[-1].recent),
        warnings=warnings,
        opening=contest.opening(),
        gist=contest.gist(),
        predictions=in_natural_order(pd.concat(fold.forecasts for fold in folds)),
    )


def point_metrics(folds: list[Backtest]) -> Metrics:
    """Return the MAE, RMSE and MASE of the model's median, pooled over the folds as in `score`."""
    series = pd.concat((fold.origins.series for fold in folds), ignore_index=True)
    sums = pd.concat((fold.by_origin["model"] for fold in folds), ignore_index=True)
    by_series = sums.groupby(series, observed=True).sum()
    metrics = _metrics(by_series.sum(), mase=_mase(by_series))
    return {name: metrics[name] for name in ("mae", "rmse", "mase")}


def _p_values(
    origins: pd.DataFrame, by_origin: dict[str, pd.DataFrame], by_outcome: pd.DataFrame | None, horizon: int
) -> dict[str, float | None]:
    """That the model is better than each baseline. With `by_outcome`, on scaled errors, so all series count alike."""
    total, count = ("mae", "count") if by_outcome is None else ("scaled", "has_scale")
    errors = pd.DataFrame({name: sums[total] / sums[count] for name, sums in by_origin.items()})
    errors = errors.set_index(origins.date).dropna()
    baselines = errors.columns.drop("model")
    # The number of dates alone selects the test. Trying one after the other would add up their false positives.
    if by_outcome is None or has_enough_values(errors.index.nunique(), horizon):
        return {name: compute_p_value_over_dates(errors[name] - errors.model, horizon) for name in baselines}
    return {name: across_series((by_outcome[name] - by_outcome.model).unstack().to_numpy()) for name in baselines}


def _details(
    origins: pd.DataFrame, by_origin: dict[str, pd.DataFrame], by_step: dict[str, pd.DataFrame], recent: pd.DataFrame
) -> Details:
    def breakdown(key: str) -> list[Record]:
        groups = origins[key]
        own = by_origin["model"].assign(forecasts=1, naive=by_origin["naive"].mae).groupby(groups, observed=True).sum()
        return [
            {
                key: name,
                "forecasts": int(sums["forecasts"]),
                **_metrics(sums),
                "naive_mae": sums["naive"] / sums["count"],
            }
            for name, sums in own.to_dict("index").items()
        ]

    steps = []
    for step, sums in by_step["model"].query("count > 0").to_dict("index").items():
        rivals = {f"{name}_mae": own.mae[step] / sums["count"] for name, own in by_step.items() if name != "model"}
        steps.append({"step": step + 1, **_metrics(sums), **rivals})

    errors = pd.DataFrame({name: sums.mae / sums["count"] for name, sums in by_origin.items()})
    by_date = errors.groupby(origins.date).mean().dropna()
    saved = (by_date.naive - by_date.model).cumsum().rename("gain").reset_index()
    stride = len(saved) // MOST_POINTS + 1
    return Details(
        forecasts=len(origins),
        by_step=steps,
        by_series=sorted(breakdown("series"), key=lambda row: natural_key(row["series"])),
        by_fold=breakdown("fold"),
        gain=saved.iloc[(len(saved) - 1) % stride :: stride].to_dict("records"),  # up to the very last date
        recent=recent.to_dict("records"),
    )


def _mase(by_series: pd.DataFrame) -> float | None:
    """The mean over the series that have a scale."""
    scaled = by_series[by_series.has_scale > 0]
    return float((scaled.scaled / scaled.has_scale).mean()) if len(scaled) else None


def _metrics(sums: Mapping[str, float], mase: float | None = None) -> Metrics:
    """From the sums of `measure`. Unless it is given, `mase` counts every forecast alike."""
    count = sums["count"]
    if mase is None and sums["has_scale"]:
        mase = float(sums["scaled"] / sums["has_scale"])
    return {
        "mae": float(sums["mae"] / count),
        "rmse": float((sums["mse"] / count) ** 0.5),
        "mase": mase,
        "direction": float(sums["called_right"] / sums["moved"]) if sums["moved"] and sums["called"] else None,
        "pinball": float(sums["pinball"] / count),
        "coverage_80": float(sums["coverage_80"] / count),
        "coverage_95": float(sums["coverage_95"] / count),
    }


def short_breakdowns(details: Facts) -> list[pd.DataFrame]:
    """The main scores by step, series and fold, wherever there are from 2 to 12 of those."""
    shown = ["mae", "mase", "pinball", "coverage_80", "coverage_95", "naive_mae"]
    tables = {key: pd.DataFrame(details[f"by_{key}"]) for key in ("step", "series", "fold")}
    return [table[[key, *shown]] for key, table in tables.items() if 2 <= len(table) <= 12]
