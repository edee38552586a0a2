"""One item that starts late, or never, must not size the other series' bands."""

import numpy as np
import pytest

import daphne
from series import panel

TIME = np.arange(48)
ODD_ITEMS = {
    "launched in validation": 300.0 * (TIME >= 18),
    "launched in the holdout": 300.0 * (TIME >= 31),
    "never sold": 0.0 * TIME,
    "one sale, then thousands": np.where(TIME >= 31, 9000.0, TIME == 3),
}


@pytest.mark.parametrize("name", ODD_ITEMS)
@pytest.mark.filterwarnings("ignore::daphne.DaphneWarning")
def test_the_others_keep_their_bands(name):
    steady = np.random.default_rng(0).normal(300, 25, (9, 36)).round()
    data = panel({**{f"steady {i}": y for i, y in enumerate(steady)}, "x": ODD_ITEMS[name][:36]}, "MS")
    forecast = daphne.optimize(data, horizon=12, executor="inline").model.predict().query("unique_id != 'x'")
    for side in (forecast["yhat-hi-80"] - forecast.yhat, forecast.yhat - forecast["yhat-lo-80"]):
        assert 0.8 < side.mean() / (1.28 * 25) < 1.4


@pytest.mark.filterwarnings("ignore::daphne.DaphneWarning")
def test_days_of_waiting_for_a_launch_are_no_perfect_forecasts():
    sales = np.random.default_rng(0).normal(300, 25, (20, 200))
    sales[12:, :175] = 0
    model = daphne.optimize(panel(dict(enumerate(sales))), horizon=14, executor="inline", effort="fast").model
    forecast = model.predict().query("unique_id < 12")
    assert 0.85 < (forecast["yhat-hi-80"] - forecast["yhat-lo-80"]).mean() / (2 * 1.28 * 25) < 1.3
