"""The seasons, level and trend of each window, found by the classical methods from that window alone.

Their sum is a first forecast, which the network corrects. To do so it gets `alternatives`, each a way in which
the forecast might differ, and `evidence` on which of them to trust. `windows` are as in `sums`.
"""

from typing import NamedTuple

import numpy as np

from seqkit.kinds.series.sums import Cycles, moments, over_cycles, recent_median, seasons_ago, smoothed, without

SHORT_HALF_LIVES, LONG_HALF_LIVES = np.array([1, 2.5, 6, 15, 40]), np.array([1, 3, 8, 24, 72, 240])  # in rows
LONG_WINDOW = 200
DOUBT = 4  # the squared t statistic at which half of an effect is believed


class Component(NamedTuple):
    """Each array is (windows, steps ahead), or (windows, 1) if it holds for every step."""

    forecast: np.ndarray
    alternatives: list[np.ndarray]
    evidence: list[np.ndarray]


def find_season(windows: np.ndarray, season: int, zero: np.ndarray, ahead: np.ndarray) -> tuple[Component, np.ndarray]:
    """The pattern that repeats, shrunk by how much of it is noise, and the windows without it.

    `zero` is where the series' own 0 lies on each window's scale.
    """
    sums = over_cycles(windows, season)
    number = np.maximum(sums.number, 1)
    pattern = sums.total / number

    # The share of the variance that comes again in each cycle. With few cycles, it is taken to be about half.
    variance = _over_phases(sums.squares) / np.maximum(_over_phases(sums.number), 1) + 1e-6
    within_phases, repeats = _over_phases(sums.squares - sums.total * pattern), _over_phases(number - 1)
    strength = np.clip(1 - (within_phases / variance + 1) / (repeats + 2), 0, 1)
    shrunk = sums.total * strength / (1 + (number - 1) * strength)

    # From here on, only the phases that are forecast count.
    phases = (ahead - 1) % season
    own, own_pattern, forecast = Cycles(*(array[:, phases] for array in sums)), pattern[:, phases], shrunk[:, phases]
    recent = own.recent_total / np.maximum(own.recent_number, 1e-9)
    # A season may grow with the level, if that is above zero.
    heights = np.maximum(own.trend / number[:, phases] - zero, 0)
    in_proportion = np.where(zero < 0, np.clip(own_pattern * -zero / (heights + 0.05) - own_pattern, -3, 3), 0)

    alternatives = [forecast, own_pattern - forecast, recent - own_pattern, in_proportion]
    evidence = [strength, np.log1p(_over_phases(sums.number) / season) - 1]
    for back, deviations in enumerate((own.last, own.before_last), start=1):
        lagged = seasons_ago(windows, season, back, ahead)
        is_seen = ~np.isnan(lagged)
        alternatives.append(np.where(is_seen, deviations - own_pattern, 0))
        evidence += [np.where(is_seen, lagged, 0), is_seen]
    return Component(forecast, alternatives, evidence), without(windows, shrunk)


def _over_phases(sums: np.ndarray) -> np.ndarray:
    return sums.sum(axis=1, keepdims=True)


def find_level(windows: np.ndarray, season: int, ahead: np.ndarray) -> tuple[Component, np.ndarray]:
    """Exponential smoothing with a shrunken trend, of windows without seasons, and the deviation of its error."""
    whole, steps, lag = moments(windows), moments(windows, 1), max(season, 4)
    leaps = moments(windows, lag)

    # The level wanders and is read with noise. How changes grow with their length tells the two variances apart.
    # A made-up step among the real ones keeps a few that are alike from passing for certainty.
    of_steps = (steps.number * steps.variance + 1 / (steps.number + 1)) / (steps.number + 1)
    of_leaps = leaps.variance + (leaps.mean - lag * steps.mean) ** 2
    wandering = np.where(leaps.number > 0, (of_leaps - of_steps) / (lag - 1), of_steps).clip(of_steps / 100, of_steps)
    noise = (of_steps - wandering) / 2
    # The steady state of a Kalman filter gives the right smoothing for those.
    uncertainty = (wandering + np.sqrt(wandering**2 + 4 * wandering * noise)) / 2
    smoothing = np.minimum(uncertainty / (uncertainty + noise), 0.99)
    level, age, _ = smoothed(windows, 1 - smoothing)
    distance = age + ahead.astype("float32")

    half_lives = LONG_HALF_LIVES if windows.shape[1] > LONG_WINDOW else SHORT_HALF_LIVES
    levels, _, slopes = smoothed(windows, 0.5 ** (1 / half_lives))
    slope = slopes[:, -1:]
    clarity = slope**2 * whole.number / wandering  # the square of its t statistic
    trend = 0.7 * slope * clarity / (clarity + 2) * distance

    alternatives = [level, trend, windows[:, -1:] - level, recent_median(windows) - level]
    alternatives += [other[:, None] - level for other in levels.T]
    alternatives += [np.arcsinh(other[:, None] * distance) / 2 for other in slopes.T[2:]]
    deviation = np.sqrt(uncertainty + noise + wandering * (ahead - 1).astype("float32"))
    correlation = steps.covariance / (steps.variance + steps.mean**2 + 1e-6)
    sizes = [deviation, np.log(whole.variance + 1e-3) / 2, np.log(steps.size + 0.02) + 1]
    return Component(level + trend, alternatives, [smoothing, np.log1p(clarity) / 2, correlation, *sizes]), deviation


def find_effect(
    target: np.ndarray, known: np.ndarray, future: np.ndarray, seasons: list[int], ahead: np.ndarray
) -> tuple[Component, np.ndarray]:
    """What a known column adds, by its regression within the window, and the `target` without that.

    The slope comes from the changes from row to row, as any two columns that wander seem related.
    """
    evidence = [future, future - known[:, -1:]]
    evidence += [future - seasons_ago(known, season, 1, ahead) for season in seasons]
    evidence.append(future.mean(axis=1, keepdims=True))
    for season in seasons:
        if known.shape[1] >= 3 * season:  # the target has lost its seasons, and with them this column's
            part, known = find_season(known, season, np.zeros((1, 1), "float32"), ahead)
            future = future - part.forecast
    own = moments(known)
    known, future = np.nan_to_num(known - own.mean), future - own.mean

    steps, own_steps = moments(target, 1), moments(known, 1)
    covariance = moments(np.diff(known) * np.diff(target)).mean
    slope = covariance / (own_steps.variance + 1e-3)
    clarity = steps.number * slope * covariance / (steps.variance + 1e-6)  # about the square of its t statistic
    slope *= clarity / (clarity + DOUBT)
    of_levels = moments(known * target).mean / (own.variance + 0.02)
    change = future - smoothed(known, np.array([0.8])).level
    alternatives = [slope * future, (of_levels - slope) * change, change]
    evidence = [np.nan_to_num(array) for array in [*evidence, future, slope, np.log1p(clarity) / 2]]
    return Component(slope * future, alternatives, evidence), target - slope * known
