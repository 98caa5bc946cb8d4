"""Whether a series repeats its own moves, or follows an input's, from further back than the window reaches."""

from typing import NamedTuple

import numpy as np

from seqkit.kinds.series.windows import Windows
from seqkit.results import Finding

MOST_LAGS, MOST_SERIES, MOST_INPUTS = 10_000, 200, 20
WEAKEST = 0.2  # correlation that is worth a longer window
LEAD = 1.5  # times the strongest one within the window, as a season that is in sight comes round again
STANDARD_ERRORS = 6


class Echo(NamedTuple):
    lag: int
    correlation: float


def short_window(windows: Windows, is_training: np.ndarray) -> list[Finding]:
    rows, window = windows.rows, windows.settings.window
    bounds = zip(rows.starts[:MOST_SERIES], rows.lasts[:MOST_SERIES] + 1, strict=True)
    stretches = [start + np.flatnonzero(is_training[start:end]) for start, end in bounds]
    moves = rows.changes(windows.path, 1)
    stretches = [own for own in stretches if np.isfinite(moves[own]).sum() > 2 * window]
    if not stretches:
        return []
    target = _ranks(moves, stretches)
    # Series may share their shocks, so only the longest one's rows count against chance.
    weakest = max(WEAKEST, STANDARD_ERRORS / np.sqrt(max(map(len, stretches))))

    def format_window(min_rows: int) -> str:
        """Round up to a multiple of the run's segment, as any other window is refused."""
        return f"--window {min_rows + -min_rows % windows.settings.segment}"

    own = _correlations(target, target)
    own[:2] = 0  # a noisy reading's move is always undone by the next
    if echo := _beyond(window, own, weakest):
        is_season = echo.correlation > 0 and not windows.settings.is_bare(windows.preprocessing.prices)
        fix = f"--season {echo.lag} {format_window(3 * echo.lag)}" if is_season else format_window(echo.lag * 5 // 4)
        return [_finding(echo, "its own", window, fix)]
    for name, values in zip(windows.preprocessing.inputs.name.tolist()[:MOST_INPUTS], rows.columns.T, strict=False):
        correlations = _correlations(target, _ranks(rows.changes(values, 1), stretches))
        if echo := _beyond(window, correlations, weakest):
            return [_finding(echo, f"those of {name!r}", window, format_window(echo.lag * 5 // 4))]
    return []


def _finding(echo: Echo, whose: str, window: int, fix: str) -> Finding:
    evidence = (
        f"The series' moves have a correlation of {echo.correlation:.2f} with {whose} {echo.lag:,} rows earlier, "
        f"and the window has {window:,}."
    )
    return Finding(cause="short_window", evidence=evidence, fix=fix)


def _beyond(window: int, correlations: np.ndarray, weakest: float) -> Echo | None:
    if len(correlations) <= window + 1:
        return None
    sizes = np.abs(correlations)
    lag = window + 1 + int(sizes[window + 1 :].argmax())
    is_clear = sizes[lag] >= max(weakest, LEAD * sizes[1 : window + 1].max())
    return Echo(lag, correlations[lag]) if is_clear else None


def _ranks(moves: np.ndarray, stretches: list[np.ndarray]) -> list[np.ndarray]:
    """Centred, within each series. With ranks, two outliers cannot make an echo."""
    from scipy.stats import rankdata

    ranks = (rankdata(moves[own], nan_policy="omit") for own in stretches)
    return [np.nan_to_num((own - (np.isfinite(own).sum() + 1) / 2) / len(own)) for own in ranks]


def _correlations(later: list[np.ndarray], earlier: list[np.ndarray]) -> np.ndarray:
    """From lag 0 on, over all series."""
    from scipy.signal import correlate

    sums = np.zeros(min(max(map(len, later)) // 3, MOST_LAGS) + 1)
    for ours, theirs in zip(later, earlier, strict=True):
        products = correlate(ours, theirs, method="fft")[len(ours) - 1 :][: len(sums)]
        sums[: len(products)] += products
    size = np.linalg.norm(np.concatenate(later)) * np.linalg.norm(np.concatenate(earlier))
    return sums / (size + 1e-9)
