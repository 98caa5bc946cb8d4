import numpy as np
import pytest

import seqkit
from seqkit.gradients.dependence import has_distant_dependence


def detect(x, y, is_real=None):
    return has_distant_dependence([x], [y], np.ones(x.shape[:2], bool) if is_real is None else is_real, min_lag=20)


def test_false_positive_rate_on_noise():
    rng = np.random.default_rng(0)
    targets = [rng.normal(size=32), rng.standard_cauchy(32), rng.integers(3, size=32)]
    assert np.mean([detect(rng.normal(size=(32, 40, 2)), y) for y in targets for _ in range(60)]) <= 0.03


@pytest.mark.parametrize("task", ["recall", "adding"])
def test_long_lag_task_is_detected(task):
    assert detect(*seqkit.make_longlag(task, 100).sample(32))


def test_token_is_detected_only_beyond_the_lag_from_the_last_real_step():
    rng = np.random.default_rng(0)
    lengths, labels = rng.integers(40, 80, 64), rng.integers(2, size=64)
    is_real = np.arange(80) < lengths[:, None]
    for lag, expected in [(30, True), (3, False)]:
        tokens = rng.integers(1, 9, (64, 80)) * is_real
        tokens[np.arange(64), lengths - 1 - lag] = 9 + labels
        assert detect(tokens, labels, is_real) == expected
