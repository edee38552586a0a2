"""Where a fault and a real event look alike: what stays, and what the user is told."""

import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy.signal import lfilter

import daphne
from daphne import methods as m
from daphne.data.build import build_dataset
from daphne.faults.findings import Kind
from daphne.task.posing import pose
from daphne.task.question import Question
from series import frame, quick, seasonal

ROWS, TRAINED = 500, 400
SPACE = daphne.Space({"forecaster": [m.SeasonalMean()]})
SCATTERED = np.sort(np.random.default_rng(3).choice(np.arange(20, ROWS, 4), 24, replace=False))


def times(factor, rows):
    y = seasonal(ROWS)
    y[rows] *= factor
    return y


def findings_in(y):
    return pose(build_dataset(frame(y)), Question(7)).findings


def spikes_in(y):
    return np.flatnonzero(findings_in(y).kinds[:, 0] == Kind.SPIKE).tolist()


@pytest.fixture(scope="module")
def model():
    return quick(frame(seasonal(ROWS)[:TRAINED]), space=SPACE).model


def test_frequent_promotions_stay_without_a_flag_and_a_slip_among_them_goes():
    y = times(3, SCATTERED)
    y[301] *= 100
    assert spikes_in(y) == [301]


@pytest.mark.parametrize(("factor", "rows"), [(10, SCATTERED), (3, SCATTERED[::5])], ids=["wild", "rare"])
def test_other_spikes_are_no_habit(factor, rows):
    assert spikes_in(times(factor, rows)) == rows.tolist()


def test_a_habit_is_learned_before_the_holdout():
    rows = np.arange(430, ROWS, 5)
    assert spikes_in(times(3, rows)) == rows.tolist()


@pytest.mark.parametrize("factor", [10, 0.1])
def test_a_tenfold_level_is_followed_with_a_warning(model, factor):
    data = frame(times(factor, slice(-20, None)))
    with pytest.warns(daphne.DaphneWarning, match="times its earlier level since 2021-04-30"):
        assert model.predict(data).yhat.mean() == pytest.approx(50 * factor, rel=0.05)
    with pytest.warns(daphne.DaphneWarning, match="Check its unit"):
        model.backtest(data, windows=1)


@pytest.mark.parametrize("factor", [10, 0.1])
@pytest.mark.parametrize("rows", range(1, 9))
def test_no_day_after_a_tenfold_leap_passes_without_a_warning(model, factor, rows):
    with pytest.warns(daphne.DaphneWarning, match="a spike|a dip|Check its unit"):
        model.predict(frame(times(factor, slice(-rows, None))))


def test_a_fivefold_level_is_followed_without_one(model):
    with warnings.catch_warnings(action="error"):
        assert model.predict(frame(times(5, slice(-20, None)))).yhat.mean() == pytest.approx(250, rel=0.05)


def test_a_refit_says_once_that_its_forecasts_are_in_a_new_unit(model):
    data = frame(times(1000, slice(-60, None)))
    with pytest.warns(daphne.DaphneWarning, match="multiplied by 1000, and forecasts are in the new unit"):
        refitted = model.refit(data, executor="inline")
    with warnings.catch_warnings(action="error"):
        assert refitted.refit(data, executor="inline").predict().yhat.mean() == pytest.approx(50e3, rel=0.05)


@pytest.mark.parametrize("factor", [60, 100, 1 / 60, 1 / 100])
def test_minutes_are_told_from_cents(factor):
    y = seasonal(ROWS, noise=4) * np.where(np.arange(ROWS) < 300, 1, factor)
    assert findings_in(y).rescaled[0][0] == pytest.approx(factor)


def test_values_that_all_but_vanish_are_dips_even_in_a_noisy_series():
    y = seasonal(ROWS, noise=8)
    y[-2:] /= 1000
    assert findings_in(y).kinds[ROWS - 3 : ROWS, 0].tolist() == [Kind.SOUND, Kind.DIP, Kind.DIP]


@pytest.mark.parametrize(
    ("y", "faults"),
    [
        (np.arange(0.0, 500, 5), []),
        (np.r_[0, 0, np.cumsum(seasonal(98))], []),
        (np.r_[0, 0, seasonal(98)], [0, 1]),
    ],
    ids=["ramp", "running total", "feed not yet up"],
)
def test_opening_zeros_stay_if_the_series_climbs_from_them(y, faults):
    assert np.flatnonzero(findings_in(y).kinds[:, 0]).tolist() == faults


@pytest.mark.parametrize("seed", [2, 4, 10])
def test_lumpy_orders_stay_though_the_first_comes_late(seed):
    rng = np.random.default_rng(seed)
    orders = (rng.random(430) < 0.05) * np.ceil(rng.gamma(2, 25, 430))
    assert not findings_in(orders).kinds.any()


def queue(rows=ROWS, seed=0):
    return np.maximum(300 + 60 * lfilter([1], [1, -0.95], np.random.default_rng(seed).normal(size=rows)), 0)


@pytest.mark.parametrize("seed", range(3))
def test_zeros_that_a_series_sinks_to_stay_and_a_sudden_one_goes(seed):
    y = queue(1500, seed)
    assert (y == 0).sum() > 30
    peak = 30 + sliding_window_view(y[:-20], 30).min(axis=1).argmax()
    y[peak : peak + 5] = 0
    assert np.flatnonzero(findings_in(y).kinds[:, 0]).tolist() == list(range(peak, peak + 5))


def test_a_lull_that_goes_on_is_judged_alike_by_backtest_and_predict():
    y = queue(2500)
    start = 1400 + np.flatnonzero(y[1400:] == 0)[0]
    y[start : start + 70] = 0
    data = frame(y[: start + 90])
    model = quick(data[:1300], 1, space=SPACE).model
    with warnings.catch_warnings(action="ignore"):
        backtest = model.backtest(data).set_index("ds").yhat
        for end in range(start, start + 90, 3):
            assert model.predict(data[:end]).yhat[0] == pytest.approx(backtest[data.ds[end]])


@pytest.mark.parametrize(("rows", "growth", "peak"), [(48, 1.5, 3), (48, 0.7, 3), (26, 2, 4), (48, 1.5, 0.3)])
def test_a_yearly_peak_grows_with_its_series(rows, growth, peak):
    months = np.arange(rows)
    y = 100 * growth ** (months / 12) * np.where(months % 12 == 5, peak, 1)
    data = frame(y * np.random.default_rng(0).lognormal(0, 0.05, rows), "MS")
    assert not pose(build_dataset(data), Question(3)).findings.kinds.any()


def test_a_day_s_yield_stands_still_at_night_and_is_stuck_only_for_longer():
    rng, hours = np.random.default_rng(0), np.arange(24)
    y = (np.sin((hours - 6) * np.pi / 12).clip(0).round(9) * rng.uniform(0.5, 1, (40, 1))).cumsum(1).ravel()
    y[24 * 30 + 12 : 24 * 33] = y[24 * 30 + 12]
    stuck = np.flatnonzero(pose(build_dataset(frame(y, "h")), Question(24)).findings.kinds[:, 0])
    assert stuck.min() >= 24 * 30 and stuck.max() < 24 * 33 and len(stuck) > 48


def test_an_outage_at_christmas_is_one_in_a_feed_that_has_many():
    data = frame(seasonal(24 * 120, season=24), "h", "2023-10-01")
    days = [284, 291, 303, 308, 322, 331, 345, 359, 15, 24]
    is_out = data.ds.dt.day_of_year.isin(days) & data.ds.dt.hour.between(9, 12)
    faults = quick(data.assign(y=data.y.mask(is_out, 0)), space=SPACE).faults
    assert faults.rows.sum() == is_out.sum()
    assert (faults.start.dt.strftime("%m-%d") == "12-25").any()


def test_calms_below_an_anemometer_s_least_reading_are_no_dropouts():
    rng = np.random.default_rng(0)
    weather = pd.Series(rng.normal(0, 21, 2500)).ewm(alpha=0.07).mean().to_numpy()
    knots = (8 + weather + rng.normal(0, 1.3, 2500)).round()
    miles = np.where(knots < 3, 0, 1.151 * knots)
    assert (miles == 0).sum() > 100
    assert len(quick(frame(miles, "h"), 6, space=SPACE).faults) < 3
