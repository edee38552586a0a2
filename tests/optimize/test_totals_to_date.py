"""A total for the month, the quarter or the year to date starts again on its day."""

import numpy as np
import pandas as pd
import pytest

import daphne


def to_date(period, freq="D", end="2024-05-20"):
    days = pd.date_range("2021-01-01", end, freq=freq)
    sales = pd.Series(np.random.default_rng(0).normal(100, 10, len(days)), days)
    return sales.groupby(days.to_period(period)).cumsum().rename_axis("ds").reset_index(name="y")


@pytest.mark.parametrize(
    ("period", "freq", "end"),
    [
        ("Y", "D", "2024-01-20"),
        ("Y-MAR", "D", "2024-04-20"),
        ("Q", "B", "2024-04-20"),
        ("M", "D", "2024-03-20"),
    ],
)
def test_the_forecast_starts_again_with_the_total(period, freq, end):
    data = to_date(period, freq, end)
    result = daphne.optimize(data[:-45], horizon=45, executor="inline", effort="fast")
    assert result.faults.empty
    np.testing.assert_allclose(result.model.predict().yhat, data.y[-45:], atol=250)


@pytest.mark.filterwarnings("error::daphne.DaphneWarning")
@pytest.mark.parametrize("gap", [0, 3])
def test_a_stored_model_passes_the_turn_as_its_backtest_does(gap, tmp_path):
    data = to_date("Y", end="2024-01-25")
    daphne.optimize(data[:-60], horizon=7, gap=gap, executor="inline").model.save(tmp_path / "model")
    model = daphne.load(tmp_path / "model")
    backtest = model.backtest(data)
    assert (backtest.yhat - backtest.y).abs().max() < 150
    for cutoff in pd.to_datetime(["2023-12-29", "2024-01-01", "2024-01-05"]):
        forecast = model.predict(data[data.ds <= cutoff])
        np.testing.assert_allclose(backtest.yhat[backtest.cutoff == cutoff], forecast.yhat, rtol=1e-5)
