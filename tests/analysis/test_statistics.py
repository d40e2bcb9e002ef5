import ml_dtypes
import numpy as np
import pytest

from graphview.analysis.statistics import statistics_of


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.int8, ml_dtypes.bfloat16])
def test_agrees_with_numpy(dtype):
    array = (np.random.default_rng(0).normal(3, 10, (1100, 1000))).astype(dtype)
    found, exact = statistics_of(array), array.astype(np.float64)
    assert (found.minimum, found.maximum) == (exact.min(), exact.max())
    assert (found.mean, found.deviation) == pytest.approx((exact.mean(), exact.std()))
    assert (found.zeros, sum(found.histogram)) == ((exact == 0).sum(), array.size)


def test_values_that_are_not_finite_are_counted_apart():
    found = statistics_of(np.array([np.nan, np.inf, -np.inf, -1.7e308, 1.7e308]))
    assert (found.nans, found.infinities, found.mean, sum(found.histogram)) == (1, 2, 0, 2)
    assert statistics_of(np.array([np.nan])).minimum is None


def test_large_integers_stay_exact():
    assert statistics_of(np.array([-1, 2**63 - 1])).maximum == 9223372036854775807
