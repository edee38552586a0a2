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
    ours = _core.trailing_statistic(
        "median", values, np.array([0, 1500]), np.array([0]), (count, stride), 1.0, None
    )
    np.testing.assert_array_equal(ours, expected)


@pytest.mark.parametrize("decay", [1.0, 0.7])
@pytest.mark.parametrize("stride", [1, 3, 24, 500])
@pytest.mark.parametrize("count", [1, 2, 7, 97, 5000])
def test_a_mean_is_right_and_the_same_to_the_bit_wherever_the_history_starts(count, stride, decay):
    rng = np.random.default_rng(count)
    values = np.where(rng.random(400) < 0.2, np.nan, rng.normal(0, 20, 400))
    values[200:230] = np.nan

    def means(first, at=None):
        given = values[first:], np.array([0, 400 - first]), np.array([first - 55])
        return _core.trailing_statistic("mean", *given, (count, stride), decay, at)

    windows = [values[row::-stride][:count] for row in range(400)]
    weights = [decay ** np.arange(len(each)) * ~np.isnan(each) for each in windows]
    expected = [
        np.nansum(v * w) / w.sum() if w.any() else np.nan for v, w in zip(windows, weights, strict=True)
    ]
    np.testing.assert_allclose(means(0), expected, atol=1e-10)
    for first in (1, 13, 50):
        whole = np.arange(first + (count - 1) * stride, 400)
        np.testing.assert_array_equal(means(first)[whole - first], means(0)[whole])


@pytest.mark.parametrize("name", ["mean", "median", "last"])
@pytest.mark.parametrize("window", [(1, 1), (5, 1), (4, 7), (300, 1)])
def test_chosen_rows_get_what_they_get_among_all(name, window):
    rng = np.random.default_rng(0)
    values = np.where(rng.random(600) < 0.3, np.nan, rng.normal(size=600))
    given = name, values, np.array([0, 100, 101, 350, 600]), np.array([3, 9, -20, 1000]), window, 1.0
    at = np.array([599, 420, 420, 0, 100, 99, 500])
    every = _core.trailing_statistic(*given, None)
    np.testing.assert_array_equal(_core.trailing_statistic(*given, at), every[at])
    with pytest.raises(ValueError, match="outside"):
        _core.trailing_statistic(*given, np.array([600]))
