"""False positive rate and power of each statistical test. Run without arguments for the list of parts."""

from itertools import product

import numpy as np
import pandas as pd
from common import run_parts, show
from scipy.signal import lfilter

from seqkit.comparing.winner import pick_winner
from seqkit.kinds.judge import Judge
from seqkit.kinds.longlag.judge import SolvedOrNot
from seqkit.kinds.series.scores import across_series, compute_p_value_over_dates, diebold_mariano

SHAPES = [(8, 1), (12, 1), (20, 1), (50, 1), (100, 1), (250, 1), (1000, 1)]  # forecast dates, and horizon
SHAPES += [(20, 2), (50, 5), (100, 5), (100, 12), (250, 24), (1000, 24), (1000, 96)]


def compute_rejection_rate(p_values, level=0.05):
    return np.mean([p_value is not None and p_value < level for p_value in p_values])


def simulate_ar(innovations, coefficient):
    """Return a stationary AR(1) series, or a random walk from zero if `coefficient` is 1."""
    if coefficient < 1:
        innovations[0] /= np.sqrt(1 - coefficient**2)
    return lfilter([1], [1, -coefficient], innovations)


def equal_forecasts(rng, kind, forecasts, horizon):
    """The gains in absolute error of one forecast over another that is just as good."""
    steps = forecasts + horizon - 1
    name, _, parameter = kind.partition(" ")

    def summed(values):
        return np.convolve(values, np.ones(horizon), "valid")

    if name == "AR":  # summed over the horizon
        return summed(simulate_ar(rng.normal(size=steps), float(parameter)))
    if name == "unsummed":
        return simulate_ar(rng.normal(size=forecasts), float(parameter))
    if name == "t3":  # heavy-tailed innovations
        return summed(simulate_ar(rng.standard_t(3, steps), float(parameter)))
    if name == "noisy":  # AR(1) plus white noise of the same variance
        persistent = simulate_ar(rng.normal(size=steps), float(parameter)) * np.sqrt(1 - float(parameter) ** 2)
        return summed(persistent + rng.normal(size=steps))
    if name == "walks":  # each forecast has its own errors, with heavy tails
        return np.abs(summed(rng.standard_t(4, steps))) - np.abs(summed(rng.standard_t(4, steps)))
    walk, ahead = np.cumsum(rng.normal(size=steps + 1)), np.arange(1, horizon + 1)  # two opposite drifts
    changes = walk[np.arange(forecasts)[:, None] + ahead] - walk[:forecasts, None]
    return (np.abs(changes - 0.1 * ahead) - np.abs(changes + 0.1 * ahead)).mean(axis=1)


def skill(trials="2000"):
    """[TRIALS]: the share of equally good forecasts that the skill test calls better."""
    rng, rows = np.random.default_rng(0), []
    kinds = [f"AR {coefficient}" for coefficient in (0, 0.5, 0.9, 0.97, 0.99, 1)]
    kinds += ["unsummed 0.9", "unsummed 0.99", "unsummed 1", "t3 0", "t3 0.9", "walks", "drifts", "noisy 0.9"]
    for forecasts, horizon in SHAPES:
        row = {"forecasts": forecasts, "horizon": horizon}
        for kind in kinds:
            gains = (equal_forecasts(rng, kind, forecasts, horizon) for _ in range(int(trials)))
            row[kind] = compute_rejection_rate(diebold_mariano(gain, horizon) for gain in gains)
        rows.append(row)
    show(rows, 3)
    print("Largest shares:", pd.DataFrame(rows)[kinds].max().to_dict())


def power(trials="1000"):
    """[TRIALS]: how often the skill test detects a mean gain of 3 or 6 standard errors, at the 5% and 2.5% levels."""
    rng, rows = np.random.default_rng(0), []
    for forecasts, horizon in SHAPES:
        row = {"forecasts": forecasts, "horizon": horizon}
        for coefficient, size in product((0, 0.5), (3, 6)):
            shift = size * horizon / np.sqrt(forecasts) / (1 - coefficient)
            gains = (equal_forecasts(rng, f"AR {coefficient}", forecasts, horizon) for _ in range(int(trials)))
            p_values = [diebold_mariano(gain + shift, horizon) for gain in gains]
            for level in (0.05, 0.025):
                row[f"AR {coefficient}, {size} SE, {level:.1%}"] = compute_rejection_rate(p_values, level)
        rows.append(row)
    show(rows, 2)


def equal_panels(rng, kind, series, dates, shared):
    """The (series, dates) gains of one forecast over its opposite, where this share of the variance is common."""

    def steps(share):
        return np.sqrt(share) * rng.normal(size=dates) + np.sqrt(1 - share) * rng.normal(size=(series, dates))

    if kind == "noise":
        outcomes = steps(shared)
    elif kind == "walks":
        outcomes = steps(shared).cumsum(axis=1)
    else:  # a common walk under each series' own noise
        outcomes = np.sqrt(shared) * rng.normal(size=dates).cumsum() + steps(0)
    forecasts = rng.uniform(0.1, 0.3, (series, 1)) if kind == "uneven" else 0.2
    return outcomes if kind == "additive" else np.abs(outcomes - forecasts) - np.abs(outcomes + forecasts)


def measure_panel_test(compute_p_value, series_counts, date_counts, trials):
    """Print the false positive rate of a test of (series, dates) gains, and its power for a constant gain of 0.1."""
    rng, rows = np.random.default_rng(0), []
    kinds = "noise", "walks", "hidden walk", "additive", "uneven"
    for series, dates, shared in product(series_counts, date_counts, (0, 0.05, 0.5, 0.9)):
        row = {"series": series, "dates": dates, "shared": shared}
        for column, kind, shift in [*((kind, kind, 0) for kind in kinds), ("power", "noise", 0.1)]:
            panels = (equal_panels(rng, kind, series, dates, shared) + shift for _ in range(trials))
            row[column] = compute_rejection_rate(map(compute_p_value, panels))
        rows.append(row)
    show(rows, 3)
    print("Largest shares:", pd.DataFrame(rows)[list(kinds)].max().to_dict())


def panels(trials="1000"):
    """[TRIALS]: the same for the test across series, by how much of their movement they share."""
    measure_panel_test(across_series, (20, 500), (6, 12, 48), int(trials))


def long_panels(trials="1000"):
    """[TRIALS]: the same for panels with enough dates for a test over time, at horizon 1."""

    def compute_p_value(gains):
        series, dates = gains.shape
        return compute_p_value_over_dates(pd.Series(gains.ravel(), np.tile(np.arange(dates), series)), horizon=1)

    measure_panel_test(compute_p_value, (1, 5, 20, 500), (12, 100), int(trials))


def equal_models(rng, kind, models, seeds, examples=100):
    """What `pick_winner` takes, for models that are equally good."""
    rows = pd.DataFrame(product(map(str, range(models)), range(seeds)), columns=["model", "seed"])
    if kind == "solved or not":
        return rows.assign(lag=1, validation=1.0 * (rng.random(len(rows)) < 1 - 1 / models)), [], SolvedOrNot("loss")
    of_seed, of_sample = {"seeds": (1, 0), "sample": (0, 10), "both": (1, 10), "uneven": (1, 1)}[kind]
    spread = np.geomspace(1, 10 if kind == "uneven" else 1, models)[:, None, None]
    losses = of_seed * rng.normal(size=(models, seeds, 1)) + of_sample * rng.normal(size=(models, 1, examples))
    losses = (spread * losses).reshape(len(rows), examples)
    return rows.assign(validation=losses.mean(axis=1)), list(map(pd.Series, losses)), Judge("loss")


def winners(trials="3000"):
    """[TRIALS]: the share of comparisons of equal models that name a winner, by where the noise comes from."""
    rng, rows = np.random.default_rng(0), []
    kinds = "seeds", "sample", "both", "uneven", "solved or not"
    for models, seeds in product(range(2, 7), range(2, 6)):
        row = {"models": models, "seeds each": seeds}
        for kind in kinds:
            count = int(trials) if models == 2 else int(trials) // 5  # with more models, winners are far rarer
            row[kind] = np.mean([bool(pick_winner(*equal_models(rng, kind, models, seeds))[0]) for _ in range(count)])
        rows.append(row)
    show(rows, 3)
    print("Largest share:", pd.DataFrame(rows)[list(kinds)].max(axis=None))


if __name__ == "__main__":
    run_parts(skill, power, panels, long_panels, winners)
