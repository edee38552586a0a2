import numpy as np
import pandas as pd
import pytest

from daphne import _core


@pytest.mark.parametrize("stride", [1, 3])
@pytest.mark.parametrize("count", [1, 2, 4, 5, 96, 97, 300, 5000])
def test_short_and_long_windows_match_pandas_through_ties_and_gaps(count, stride):
    rng = np.random.default_rng(count)
    values = np.where(rng.random(1500) < 0.2, np.nan, rng.normal(0, 20, 1500).round())
    values[600:1000] = np.nan
    phases = pd.Series(values).groupby(np.arange(1500) % stride)
    expected = phases.transform(lambda phase: phase.rolling(count, min_periods=1).median())
    ours = _core.trailing_statistic("median", values, np.array([0, 1500]), np.array([0]), count, stride, 1.0)
    np.testing.assert_array_equal(ours, expected)
