"""The sums over each window that its components are made of. Compiled, as training needs them for every batch.

`windows` is always (windows, rows) in float32, with NaN where a row is missing.
"""

import math
from typing import NamedTuple

import numpy as np

from seqkit.kernels.optional import compiled_if_possible

RECENCY = 0.6  # the weight of a cycle, against that of the next
NEGLIGIBLE = 1e-4  # a weight
MOST_FOR_MEDIAN = 200  # rows


class Moments(NamedTuple):
    """Each (windows, 1), and 0 where there is nothing to count."""

    number: np.ndarray
    mean: np.ndarray
    variance: np.ndarray
    size: np.ndarray  # the mean absolute value
    covariance: np.ndarray  # the mean product with the next


def moments(windows: np.ndarray, lag: int = 0) -> Moments:
    """Of the values or, with a `lag`, of their changes over so many rows."""
    sums = np.zeros((5, len(windows), 1), "float32")
    _add_moments(windows, lag, sums)
    number = sums[0]
    mean, square, size, product = sums[1:] / np.maximum(number, 1)
    return Moments(number, mean, np.maximum(square - mean**2, 0), size, product)


@compiled_if_possible
def _add_moments(windows: np.ndarray, lag: int, sums: np.ndarray) -> None:
    for window in range(len(windows)):
        later, earlier = windows[window, lag:], windows[window]
        number = total = squares = sizes = products = previous = 0.0
        for row in range(len(later)):
            change = later[row] - earlier[row] if lag else later[row]
            is_there = not math.isnan(change)
            value = change if is_there else 0.0  # a jump past the sums would keep them from being vectorised
            number += 1.0 if is_there else 0.0
            total += value
            squares += value * value
            sizes += abs(value)
            products += value * previous
            previous = value
        for part, found in enumerate((number, total, squares, sizes, products)):
            sums[part, window, 0] = found


class Smoothed(NamedTuple):
    """Each (windows, decays), with weights that shrink by the decay for each row of age."""

    level: np.ndarray  # the weighted mean
    age: np.ndarray  # of the rows that it stands for
    slope: np.ndarray  # by weighted least squares


def smoothed(windows: np.ndarray, decays: np.ndarray) -> Smoothed:
    """`decays` is (windows, decays), or one row for all."""
    decays = np.broadcast_to(decays, (len(windows), decays.shape[-1])).astype("float32", order="C")
    sums = np.zeros((5, *decays.shape), "float32")
    _add_smoothed(windows, decays, sums)
    level, age, square, product = sums[1:] / np.maximum(sums[0], 1e-30)
    return Smoothed(level, age, (age * level - product) / (square - age**2 + 1))


@compiled_if_possible
def _add_smoothed(windows: np.ndarray, decays: np.ndarray, sums: np.ndarray) -> None:
    last = windows.shape[1] - 1
    for window in range(len(windows)):
        for column in range(decays.shape[1]):
            weight = 1.0
            weights = values = ages = squares = products = 0.0
            for age in range(last + 1):
                value = windows[window, last - age]
                if not math.isnan(value):
                    weights += weight
                    values += weight * value
                    ages += weight * age
                    squares += weight * age * age
                    products += weight * age * value
                weight *= decays[window, column]
                if weight < NEGLIGIBLE * min(weights, 1):
                    break
            for part, found in enumerate((weights, values, ages, squares, products)):
                sums[part, window, column] = found


class Cycles(NamedTuple):
    """Sums over the cycles of the deviations from the trend, each (windows, season). Phase 0 is the next row's."""

    number: np.ndarray
    total: np.ndarray
    squares: np.ndarray
    recent_number: np.ndarray  # with each cycle weighted by its recency
    recent_total: np.ndarray
    trend: np.ndarray  # the sum of the trend itself
    last: np.ndarray  # the deviations of the last cycle alone, and 0 where missing
    before_last: np.ndarray


def over_cycles(windows: np.ndarray, season: int) -> Cycles:
    """The trend is a centred mean over a season. Near the ends it goes on from the nearest one, at the mean slope."""
    slopes = moments(windows, season).mean[:, 0] / np.float32(season)
    sums = np.zeros((len(Cycles._fields), len(windows), season), "float32")
    _add_cycles(windows, slopes, np.zeros((3, windows.shape[1] + 1)), sums)
    return Cycles(*sums)


@compiled_if_possible
def _add_cycles(windows: np.ndarray, slopes: np.ndarray, scratch: np.ndarray, sums: np.ndarray) -> None:
    length, season = windows.shape[1], sums.shape[2]
    totals, numbers, means = scratch[0], scratch[1], scratch[2]
    later_totals, later_numbers = totals[season:], numbers[season:]
    for window in range(len(windows)):
        values, first = windows[window], 0
        total = number = 0.0
        for row in range(length):
            value = values[row]
            # A mean over part of a season would be biased, so a gap takes the value of a season before or after.
            if math.isnan(value) and row >= season:
                value = values[row - season]
            if math.isnan(value) and first < row < length - season:
                value = values[row + season]
            if not math.isnan(value):
                total, number = total + np.float64(value), number + 1
            elif number == 0:
                first = row + 1
            totals[row + 1], numbers[row + 1] = total, number
        for start in range(len(later_totals)):
            means[start] = (later_totals[start] - totals[start]) / max(later_numbers[start] - numbers[start], 1.0)

        for phase in range(season):
            number = total = squares = recent_number = recent_total = trends = 0.0
            row, back, weight = length - season + phase, 0, 1.0
            while row >= first:
                if not math.isnan(values[row]):
                    start = min(max(row - season // 2, first), length - season)
                    trend = means[start] + slopes[window] * (row - start - (season - 1) / 2)
                    deviation = values[row] - trend
                    number += 1
                    total += deviation
                    squares += deviation**2
                    recent_number += weight
                    recent_total += weight * deviation
                    trends += trend
                    if back < 2:
                        sums[6 + back, window, phase] = deviation
                row, back, weight = row - season, back + 1, weight * RECENCY
            for part, found in enumerate((number, total, squares, recent_number, recent_total, trends)):
                sums[part, window, phase] = found


def without(windows: np.ndarray, pattern: np.ndarray) -> np.ndarray:
    """Less a (windows, season) pattern that repeats."""
    length, season = windows.shape[1], pattern.shape[1]
    repeated = pattern.take(np.arange(-length, 0) % season, axis=1)
    return np.subtract(windows, repeated, out=repeated)


def seasons_ago(windows: np.ndarray, season: int, back: int, ahead: np.ndarray) -> np.ndarray:
    """(windows, steps ahead): for each future step, the value at its phase in the last cycle (`back` 1) or earlier."""
    rows = windows.shape[1] - back * season + (ahead - 1) % season
    return np.where(rows >= 0, windows[:, rows.clip(min=0)], np.float32("nan"))


def recent_median(windows: np.ndarray) -> np.ndarray:
    """(windows, 1): of the latest rows. Of two in the middle, it is the lower. This is far quicker than `nanmedian`."""
    ordered = np.sort(windows[:, -MOST_FOR_MEDIAN:])  # with NaN last
    number = np.count_nonzero(~np.isnan(ordered), axis=1, keepdims=True)
    return np.take_along_axis(ordered, (number - 1) // 2, axis=1)
