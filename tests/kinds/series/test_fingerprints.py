import numpy as np
import pytest

from seqkit.kinds.series import fingerprints
from seqkit.kinds.series.fingerprints import seen_hashes, unseen_rows

SERIES, IS_SEEN = np.zeros(400, int), np.arange(400) < 300


@pytest.mark.parametrize("dense_rows", [50, 1000])
@pytest.mark.parametrize("start", [0, 50])
@pytest.mark.parametrize("decimals", [0, 1, 4])
def test_rounded_rows_are_recognized(decimals, start, dense_rows, monkeypatch):
    monkeypatch.setattr(fingerprints, "DENSE_ROWS", dense_rows)
    values = np.random.default_rng(0).normal(0, 5, 400)
    is_new = unseen_rows(SERIES[start:], values.round(decimals)[start:], seen_hashes(SERIES, values, IS_SEEN))
    np.testing.assert_array_equal(is_new, ~IS_SEEN[start:])


def test_rounded_seasonal_rows_stay_new():
    values = np.resize([1.0, 5, 3, 8, 2], 400) + np.random.default_rng(0).normal(0, 0.05, 400)
    np.testing.assert_array_equal(unseen_rows(SERIES, values.round(), seen_hashes(SERIES, values, IS_SEEN)), ~IS_SEEN)
