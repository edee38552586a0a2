"""Holidays that keep no date are learned from the data, with no country given."""

import numpy as np
import pandas as pd
import pytest

import daphne
from daphne import methods as m

DAYS = pd.date_range("2021-01-01", "2024-06-30")
WEEK = 200 * np.array([1, 1, 1, 1, 0.9, 0.6, 0.5])[DAYS.day_of_week]
SPACE = daphne.Space({"effects": [m.KnownEffects()], "forecaster": [m.ETS()]})
HOLIDAYS = {
    "Good Friday": (["2021-04-02", "2022-04-15", "2023-04-07", "2024-03-29"], 0.2),
    "Whit Monday": (["2021-05-24", "2022-06-06", "2023-05-29", "2024-05-20"], 0.1),
    "the last Monday of May": (["2021-05-31", "2022-05-30", "2023-05-29", "2024-05-27"], 0.2),
    "the second Sunday of May": (["2021-05-09", "2022-05-08", "2023-05-14", "2024-05-12"], 6),
}


def fit(truth, origin, **options):
    y = pd.Series(truth * np.random.default_rng(0).lognormal(0, 0.05, len(DAYS)), DAYS)
    return daphne.optimize(y[:origin], horizon=7, space=SPACE, executor="inline", **options)


@pytest.mark.parametrize("name", HOLIDAYS)
def test_it_is_forecast_on_its_day_and_is_no_fault(name):
    dates, factor = HOLIDAYS[name]
    truth = pd.Series(WEEK * np.where(DAYS.isin(pd.to_datetime(dates)), factor, 1), DAYS)
    result = fit(truth, pd.Timestamp(dates[-1]) - pd.Timedelta(days=4))
    forecast = result.model.predict().set_index("ds").yhat
    np.testing.assert_allclose(forecast, truth[forecast.index], rtol=0.2)
    assert result.faults.empty
    assert any(name in note for note in result.notes)


def test_a_country_still_names_its_own():
    truth = WEEK * np.where(DAYS.isin(pd.to_datetime(HOLIDAYS["the last Monday of May"][0])), 0.2, 1)
    parts = fit(truth, "2024-05-23", holidays="US").model.explain().set_index("ds")
    assert parts.loc["2024-05-27", "Memorial Day"] < -130


def test_plain_weeks_have_none():
    assert not any("Found effects" in note for note in fit(WEEK, "2024-05-23").notes)
