"""Slumps in weeks, months, quarters and years, and collapses that look like something else."""

import numpy as np
import pandas as pd
import pytest

import daphne
from daphne import methods as m
from series import frame, quick

NAIVE = daphne.Space({"forecaster": [m.Naive()]})
pytestmark = pytest.mark.filterwarnings("ignore::daphne.DaphneWarning")


def sales(freq="MS", first=2015, last=2026, struck=2020, depth=1.0, noise=0.03, recovers=1.0):
    """Seasonal and growing, with two waves from the March of the year `struck`."""
    days = pd.date_range(f"{first}-01-01", f"{last}-12-31")
    time = (days.year + days.day_of_year / 365.25).to_numpy()
    knots = struck + np.array([0.19, 0.23, 0.33, 0.6, 0.95, 1.2, 1.6, 2.0])
    shares = np.interp(time, knots, [1, 0.15, 0.15, 0.6, 0.35, 0.4, 0.8 * recovers, recovers]) ** depth
    y = 1000 * shares * np.exp(0.03 * (time - 2020) + 0.25 * np.sin(2 * np.pi * time))
    y = pd.Series(y, days).resample(freq).mean()
    return pd.DataFrame({"ds": y.index, "y": y.values * np.random.default_rng(0).lognormal(0, noise, len(y))})


def slumps(data):
    faults = quick(data, 2, space=NAIVE).faults
    return faults[faults.kind == "slump"]


@pytest.mark.parametrize(
    ("freq", "first"), [("W", 2019), ("W", 2020), ("MS", 2019), ("MS", 2020), ("QS", 2015), ("YS", 2005)]
)
def test_both_waves_of_the_pandemic_are_one_slump(freq, first):
    [(start, end)] = slumps(sales(freq, first))[["start", "end"]].to_numpy()
    assert "2020-01-01" <= str(start) < "2020-04-02"
    assert "2021-01-01" <= str(end) < "2022-03-01"


@pytest.mark.parametrize(("struck", "depth", "found"), [(2020, 0.2, 1), (2019, 0.2, 0), (2019, 1, 1)])
def test_a_mild_fall_is_a_slump_only_in_the_spring_of_2020(struck, depth, found):
    assert len(slumps(sales(struck=struck, depth=depth, noise=0.01))) == found


@pytest.mark.parametrize("changes", [{"depth": 0}, {"depth": 0, "noise": 0.2}, {"recovers": 0.4}])
def test_ordinary_months_and_a_lasting_fall_stay(changes):
    assert slumps(sales(**changes)).empty


def test_the_pandemic_neither_bends_the_forecast_nor_widens_its_band():
    plain, struck = (
        daphne.optimize(sales(first=2017, last=2024, depth=depth), horizon=12, n_jobs=1).model.predict()
        for depth in (0, 1)
    )
    np.testing.assert_allclose(struck.yhat, plain.yhat, rtol=0.06)
    widths = [(each["yhat-hi-80"] - each["yhat-lo-80"]).mean() for each in (plain, struck)]
    assert widths[1] < 2 * widths[0]


@pytest.mark.parametrize(("freq", "first"), [("W", 2015), ("MS", 2015), ("QS", 2015), ("MS", 2020)])
def test_a_backtest_knows_of_a_slump_no_sooner_than_predict(freq, first):
    data, space = sales(freq, first, 2024), daphne.Space({"forecaster": [m.SeasonalMean()]})
    model = quick(data[data.ds < ("2020" if first < 2020 else "2022-07")], 2, space=space).model
    backtest = model.backtest(data, step=1)
    cutoffs = backtest.cutoff.unique()
    assert len(cutoffs) > 12
    for cutoff in cutoffs[:: len(cutoffs) // 40 + 1]:
        forecast = model.predict(data[data.ds <= cutoff]).yhat
        theirs = backtest.yhat[backtest.cutoff == cutoff]
        np.testing.assert_allclose(theirs, forecast[: len(theirs)])


@pytest.mark.parametrize(
    ("last", "is_followed"), [([0.4], False), ([0.4, 0.1], True), ([0.1, 0.4], False), ([0.4, 0], False)]
)
def test_two_falling_months_are_believed(last, is_followed):
    y = 1000 * np.random.default_rng(0).lognormal(0, 0.03, 60)
    model = quick(frame(y, "MS"), 2, space=NAIVE).model
    forecast = model.predict(frame(np.append(y, 1000 * np.array(last)), "MS")).yhat
    assert forecast[0] == pytest.approx(100 if is_followed else 1000, rel=0.1)


@pytest.mark.parametrize(
    "after",
    [
        [0.5, 0.014, 0.004, 0.03, *[0.02, 0.025, 0.015] * 5],
        [0.3, 0.05, 0.01, 0.002, 0.0021, 0.0019, 0.002, 0.2, 0.21, 0.19, 0.2],
    ],
    ids=["ragged fall", "partial recovery"],
)
def test_a_collapse_is_no_change_of_unit(after):
    y = sales(first=2010, last=2019, depth=0, noise=0.05).y.to_numpy()
    data = frame(np.append(y, y[-1] * np.array(after)), "MS", "2005-01-01")
    assert "unit" not in set(quick(data, 2, space=NAIVE).faults.kind)


@pytest.mark.parametrize("phase", range(0, 48, 4))
def test_a_cycle_that_turns_down_in_2020_stays(phase):
    y = (
        100
        + 30 * np.sin(2 * np.pi * (np.arange(120) + phase) / 48)
        + np.random.default_rng(0).normal(size=120)
    )
    assert slumps(frame(y, "MS", "2016-01-01")).empty


def test_growth_from_a_lower_level_is_no_recovery():
    data = sales(depth=0, noise=0.02)
    data["y"] *= np.exp(0.07 * np.arange(len(data)) / 12) * np.where(data.ds < "2020-03", 1, 0.75)
    assert slumps(data).empty


@pytest.mark.parametrize("odd", [58, 61])
def test_a_promotion_beside_a_change_of_unit_does_not_hide_it(odd):
    y = 50_000 * np.random.default_rng(0).lognormal(0, 0.05, 96)
    y[odd] *= 1.6
    y[60:] /= 100
    assert "unit" in set(quick(frame(y, "MS"), 2, space=NAIVE).faults.kind)


@pytest.mark.parametrize(("struck", "kinds"), [(2020, ["surge"]), (2018, [])])
def test_a_boom_is_removed_only_if_the_pandemic_brought_it(struck, kinds, tmp_path):
    data = sales(struck=struck, depth=-0.4)
    result = quick(data, 2, space=NAIVE)
    assert result.faults.kind.tolist() == kinds
    result.model.save(tmp_path / "model")
    assert set(daphne.load(tmp_path / "model").clean(data)["y-fault"]) == {"", *kinds}


def test_two_months_of_lockdown_are_enough():
    data = sales(depth=0)
    data.loc[data.ds.between("2020-03", "2020-04"), "y"] *= [0.6, 0.3]
    assert quick(data, 2, space=NAIVE).faults.rows.sum() == 2


def test_a_new_level_is_followed_in_the_third_year_of_months():
    y = 10_000 * np.random.default_rng(0).lognormal(0, 0.04, 30)
    y[27:] *= 3
    model = quick(frame(y[:24], "MS"), 6, space=daphne.Space({"forecaster": [m.SeasonalMean()]})).model
    np.testing.assert_allclose(model.predict(frame(y, "MS")).yhat, 30_000, rtol=0.12)


@pytest.mark.parametrize("freq", ["W", "MS"])
def test_a_winter_business_whose_data_begins_in_2020_has_no_slump(freq):
    data = sales(freq, 2020, depth=0)
    assert slumps(data.assign(y=data.y * np.where(data.ds.dt.month.isin(range(4, 11)), 0.3, 1))).empty


def test_a_yearly_peak_that_began_in_2020_stays():
    data = sales(depth=0)
    data.loc[(data.ds >= "2020") & data.ds.dt.month.isin([4, 5]), "y"] *= 1.5
    assert "surge" not in set(quick(data, 2, space=NAIVE).faults.kind)
