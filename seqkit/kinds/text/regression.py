"""Logistic regressions on many sparse columns."""

import warnings
from collections.abc import Callable, Iterable

from seqkit import machine

SOLVER = "newton-cg"
MOST_AT_ONCE = 3  # as each holds its own copy of the texts


def fit_each[Given, Fitted](fit: Callable[[Given], Fitted], problems: Iterable[Given]) -> list[Fitted]:
    """Side by side, as a sparse product uses only one core.

    The solver's warnings that it ran out of steps, or of float32's digits, are not shown.
    """
    import joblib  # whose threads Ctrl-C does not wait for
    import sklearn.linear_model  # noqa: F401  # which loads the libraries whose threads are to be limited
    from threadpoolctl import threadpool_limits

    with warnings.catch_warnings(), threadpool_limits(1):
        warnings.filterwarnings("ignore", "(?i).*(line search|failed to converge)")
        in_threads = joblib.Parallel(min(machine.threads(), MOST_AT_ONCE), backend="threading")
        return in_threads(map(joblib.delayed(fit), problems))
