"""What passes and what lasts: low seasons, fading bursts and discontinued items."""

import warnings

import numpy as np
import pytest

import daphne
from daphne import methods as m
from series import frame, panel, quick

MEAN = daphne.Space({"effects": [m.KnownEffects()], "forecaster": [m.SeasonalMean()]})


def noise(*shape, size=0.07, seed=0):
    return np.exp(np.random.default_rng(seed).normal(0, size, shape))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("freq", "rows"), [("MS", 30), ("W-MON", 104)])
def test_a_deep_low_season_is_no_change_of_unit(freq, rows, seed):
    data = frame(np.zeros(rows), freq, "2020-01-01")
    data["y"] = np.where(data.ds.dt.month.isin([12, 1, 2, 3, 4]), 1000, 17) * noise(
        rows, size=0.12, seed=seed
    )
    assert "unit" not in set(quick(data, 4, space=MEAN).faults.kind)


@pytest.mark.filterwarnings("ignore::daphne.DaphneWarning")
@pytest.mark.parametrize(("fades", "level"), [(True, 1000), (False, 5000)])
@pytest.mark.parametrize("age", [3, 5])
def test_a_burst_is_a_new_level_only_if_it_holds(age, fades, level):
    since = np.arange(200) - 200 + age
    y = 1000 * (1 + 4 * (since >= 0) * np.exp(-since.clip(0) / 2 * fades)) * noise(200)
    space = daphne.Space({"forecaster": [m.SeasonalMean()]})
    forecast = quick(frame(y), 14, space=space, season=7).model.predict().yhat
    assert forecast.median() == pytest.approx(level, rel=0.3)


@pytest.mark.filterwarnings("ignore::daphne.DaphneWarning")
@pytest.mark.parametrize(("has_churn", "share"), [(True, 0), (False, 1)])
def test_three_months_of_zeros_are_an_end_where_items_have_ended_before(has_churn, share, tmp_path):
    y = 500 * noise(10, 36)
    y[0, -3:], y[1, -2:] = 0, 0
    y[2, -15:] *= not has_churn
    quick(panel(dict(enumerate(y)), "MS"), 3, space=MEAN).model.save(tmp_path / "model.daphne")
    forecast = daphne.load(tmp_path / "model.daphne").predict().groupby("unique_id").yhat.mean()
    assert forecast[[0, 1, 3]].tolist() == pytest.approx([500 * share, 500, 500], rel=0.15)


def test_an_incomplete_month_that_only_the_series_together_show_raises_a_warning():
    y = 500 * noise(30, 48, size=0.15)
    y[:, -1] *= 0.62
    model = quick(panel(dict(enumerate(y)), "MS"), 3, space=MEAN).model
    with pytest.warns(daphne.DaphneWarning, match="of what was expected"):
        model.predict()


@pytest.mark.filterwarnings("ignore::daphne.DaphneWarning")
def test_a_step_that_overshoots_and_settles_is_a_new_level():
    y = np.r_[np.full(195, 1000), 3000, 2300, 2000, 2000, 2000] * noise(200, size=0.04)
    forecast = quick(frame(y), 14, space=MEAN, season=7).model.predict().yhat
    assert forecast.median() == pytest.approx(2100, rel=0.15)


def test_the_echo_of_a_shared_shock_is_no_incomplete_quarter():
    shock = np.r_[np.ones(20), 0.85, 0.2, 0.5, 0.4, 0.45, 0.7, 0.9, np.ones(3)]
    y = 500 * shock * np.resize([0.7, 1, 1.5, 0.8], 30) * noise(20, 30, size=0.04)
    model = quick(panel(dict(enumerate(y)), "QS", "2015-01-01"), 4, space=MEAN).model
    with warnings.catch_warnings(record=True, action="always") as caught:
        model.predict()
    assert not any("of what was expected" in str(each.message) for each in caught)


def test_placeholder_zeros_in_a_panel_whose_items_end_raise_a_warning():
    y = 500 * noise(10, 36)
    y[:, -3:], y[2, -15:] = 0, 0
    with pytest.warns(daphne.DaphneWarning, match="not reported yet"):
        quick(panel(dict(enumerate(y)), "MS"), 3, space=MEAN).model.predict()


def test_a_flag_that_rose_with_three_launches_announces_a_delisting():
    listed = np.arange(64) >= np.array([0, 0, 0, 10, 20, 30])[:, None]
    listed[0, -4:] = False
    data = panel(dict(enumerate(50 * noise(6, 64) * listed)), "W-MON").assign(listed=listed.ravel() * 1)
    is_ahead = data.ds > data.ds.unique()[-5]
    model = quick(data[~is_ahead], 4, known="listed", space=MEAN).model
    forecast = model.predict(future=data[is_ahead].drop(columns="y")).groupby("unique_id").yhat.mean()
    assert forecast.tolist() == pytest.approx([0, 50, 50, 50, 50, 50], rel=0.15)
