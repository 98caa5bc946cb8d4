"""Standard errors and p-values for the mean of independent, autocorrelated or panel data."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

LEVEL = 0.05  # the share of false claims that any test allows
SAFETY = 1.1  # on the standard error across series, which is a little small for values that are far from normal
FEWEST_SERIES, WALK_WAVES = 20, 4  # for a test across series
MAX_FREQUENCY_COUNT = 48  # cosine coefficients from which the autocorrelation is estimated
MAX_UNIT_ROOT_PROBABILITY = 0.08  # the posterior probability of a random walk above which there is no test


class Noise(NamedTuple):
    """The sampling distribution of a mean: Student's t, or a mixture of such distributions with different scales."""

    error: float | np.ndarray  # the standard error of the mean, or one for each component of the mixture
    freedom: int  # degrees of freedom of that estimate
    weights: float | np.ndarray = 1.0  # of the components; they sum to 1

    def margin(self, level: float) -> float:
        """Return the mean whose p-value is `level` (below 0.5), or infinity if no mean is that significant."""
        from scipy import optimize, stats

        errors = np.atleast_1d(self.error)
        quantile = stats.t.isf(level, self.freedom)
        if len(errors) == 1:
            return float(quantile * errors[0])
        upper_bound = 1e6 * quantile * errors[np.isfinite(errors)].max()
        if self.p_value(upper_bound) >= level:
            return np.inf
        return optimize.brentq(lambda mean: self.p_value(mean) - level, 0, upper_bound, xtol=1e-9 * errors.min())

    def p_value(self, mean: float) -> float:
        """Return the one-sided p-value of `mean` under the null hypothesis that its expectation is zero."""
        from scipy.special import stdtr

        if not np.all(self.error > 0):
            return 0.5 if mean == 0 else float(not mean > 0)
        return float(np.sum(self.weights * stdtr(self.freedom, -mean / self.error)))


def noise_of_independent(values: np.ndarray) -> Noise | None:
    """None with fewer than three."""
    return Noise(float(values.std(ddof=1) / np.sqrt(len(values))), len(values) - 1) if len(values) > 2 else None


def has_enough_values(count: int, overlap: int) -> bool:
    """Return whether `count` values, of which `overlap` in a row share an outcome, suffice for `noise_of_mean`."""
    return count >= 8 * overlap + 4


def noise_of_mean(values: np.ndarray, overlap: int = 1) -> Noise | None:
    """Estimate the sampling distribution of the mean of a time series whose autocorrelation is unknown.

    The low-frequency cosine coefficients of a series are nearly independent and normal, and its spectrum gives their
    variances. Each candidate spectrum therefore implies a standard error, and has a likelihood. The result is the
    mixture of those standard errors, weighted by posterior probability.

    Args:
        values: The series, in time order.
        overlap: How many consecutive values share an outcome, such as the forecast horizon.

    Returns:
        None if there are too few values, or if they may be a random walk, whose mean has no finite variance.
    """
    from scipy.fft import dct
    from scipy.special import softmax

    count = len(values)
    if not has_enough_values(count, overlap):
        return None
    spectra, priors = _build_candidate_spectra(count, overlap)
    freedom = spectra.shape[1] - 1
    powers = dct(np.asarray(values, float), norm="ortho")[1 : freedom + 1] ** 2
    scales = np.mean(powers / spectra[:, 1:], axis=1)  # the maximum-likelihood factor on each spectrum
    if not np.all(scales > 0):
        return Noise(0.0, freedom)
    weights = softmax(np.log(priors) - (np.log(spectra[:, 1:]).sum(axis=1) + freedom * np.log(scales)) / 2)
    errors = np.sqrt(scales * spectra[:, 0] / count)
    has_unit_root = weights[np.isinf(errors)].sum() > MAX_UNIT_ROOT_PROBABILITY
    return None if has_unit_root else Noise(errors, freedom, weights)


@lru_cache(maxsize=32)
def _build_candidate_spectra(count: int, overlap: int) -> tuple[np.ndarray, np.ndarray]:
    """Return spectra of shape (candidates, frequencies), starting at frequency 0, and their prior weights.

    The weights are calibrated so that the tests in benchmarks/false_claims.py hold their level.
    """
    frequency_count = min(count - 1, MAX_FREQUENCY_COUNT, int(1.25 * count / overlap))
    frequencies = np.pi * np.arange(frequency_count + 1) / count

    def compute_ar_spectrum(decay: float) -> np.ndarray:
        """Return the spectrum of an AR(1) process with an autocorrelation of about `exp(-decay * lag / count)`."""
        return 1 / (1 + (2 * np.sin(frequencies / 2) * count / decay) ** 2)

    moving_sum = (np.sinc(overlap * frequencies / (2 * np.pi)) / np.sinc(frequencies / (2 * np.pi))) ** 2
    random_walk = np.append(np.inf, np.sin(frequencies[1:] / 2) ** -2)
    candidates = [(np.ones_like(frequencies), 24.0), (moving_sum, 46.0)]
    walk_prior = min(1, 12 / frequency_count)  # with more frequencies, the likelihood alone identifies a walk
    candidates += [(random_walk, 11.5 * walk_prior), (random_walk * moving_sum, 2.0 * walk_prior)]
    autoregressive = [(compute_ar_spectrum(2**power), 1.0) for power in range(8)]
    # White noise plus an AR(1) process, and plus one so slow that it is almost a random walk.
    autoregressive += [(1 + ratio * compute_ar_spectrum(decay), 0.5) for decay in (2, 8, 32) for ratio in (4, 16, 64)]
    autoregressive += [(1 + ratio * compute_ar_spectrum(1), 1.5) for ratio in (128, 1024)]
    candidates += autoregressive + [(spectrum * moving_sum, prior) for spectrum, prior in autoregressive]
    spectra, priors = zip(*candidates, strict=True)
    return np.array(spectra), np.array(priors)


def noise_across(values: np.ndarray) -> Noise | None:
    """The noise in the mean of (series, dates) values, which may be NaN, where the series are many and the dates few.

    All series may meet the same lasting shock, which no number of them averages out. So their mean on each date
    is taken for a random walk, whose slowest waves show how far it could have strayed. None with too few of either.
    """
    from scipy.fft import dct

    series, dates = values.shape
    if series < FEWEST_SERIES or dates <= WALK_WAVES:
        return None
    own = np.nanmean(values, axis=1).var(ddof=1) / series
    waves = np.arange(1, WALK_WAVES + 1)
    steps = dct(np.nanmean(values, axis=0), norm="ortho")[waves] * 2 * np.sin(np.pi * waves / (2 * dates))
    shared = np.mean(steps**2) * (dates + 1) * (2 * dates + 1) / (6 * dates)  # the variance of a walk's mean
    return Noise(float(SAFETY * np.sqrt(own + shared)), WALK_WAVES)
