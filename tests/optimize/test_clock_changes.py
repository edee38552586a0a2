import numpy as np
import pandas as pd
import pytest

from series import quick


@pytest.mark.parametrize("change", ["2023-03-26", "2023-10-29"])
@pytest.mark.parametrize("freq", ["h", "30min"])
def test_a_morning_peak_keeps_its_hour_and_backtest_equals_predict(change, freq):
    middle = pd.Timestamp(change, tz="Europe/London")
    times = pd.date_range(middle - pd.Timedelta("30D"), middle + pd.Timedelta("4D"), freq=freq)
    noise = np.random.default_rng(0).normal(0, 0.3, len(times))
    data = pd.DataFrame({"ds": times, "y": 20 + 30 * (times.hour == 8) + noise})
    model = quick(data[times < middle - pd.Timedelta("1D")], 24, max_evals=3).model
    backtest = model.backtest(data)
    assert (backtest.groupby("cutoff").ds.diff().dropna() == times.freq).all()
    # The last lead across the spring change stands in for one beyond the horizon.
    inner = backtest[backtest.groupby("cutoff").cumcount() < 22]
    assert (inner.y - inner.yhat).abs().max() < 3
    for origin in times[(times > middle - pd.Timedelta("2h")) & (times < middle + pd.Timedelta("4h"))]:
        expected = model.predict(data[times <= origin]).drop(columns="ds")
        np.testing.assert_allclose(backtest[backtest.cutoff == origin][list(expected)], expected, rtol=1e-8)
