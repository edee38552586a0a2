"""A new level is followed soon and without bias, and a leap that may be a new unit is never silent."""

import warnings

import numpy as np
import pandas as pd
import pytest

import daphne
from daphne import methods as m
from daphne.data.build import build_dataset
from daphne.faults.findings import Kind
from daphne.faults.shifts import latest_shifts
from daphne.serving.storage.archive import read_archive, write_archive
from daphne.task.posing import pose
from daphne.task.question import Question
from series import frame, panel, quick, seasonal

SPACE = daphne.Space({"level": [m.Anchor(scale="level")], "forecaster": [m.Ridge()]}, table=m.Signals())
FEEDS = {
    "h": seasonal(1500, 24),
    "D": seasonal(400),
    "W": seasonal(260, 52) * np.exp(np.arange(260) / 300),
}


@pytest.fixture(scope="module")
def models():
    return {freq: quick(frame(y[:-60], freq), 4, space=SPACE).model for freq, y in FEEDS.items()}


def ending(y, rows, factor):
    return y * np.where(np.arange(len(y)) < len(y) - rows, 1, factor)


def followed(model, freq, rows, factor):
    """The forecast after a shift, over that without it."""
    shifted, plain = (model.predict(frame(ending(FEEDS[freq], rows, each), freq)) for each in (factor, 1))
    return shifted.yhat.mean() / plain.yhat.mean()


@pytest.mark.parametrize("factor", [0.5, 0.7, 1.4, 3])
@pytest.mark.parametrize(("freq", "ages"), [("h", (12, 17, 50)), ("D", (3, 5, 20)), ("W", (3, 8))])
def test_a_new_level_is_followed_within_half_a_window_even_in_a_growing_series(models, freq, ages, factor):
    for age in ages:
        assert followed(models[freq], freq, age, factor) == pytest.approx(factor, rel=0.05)


@pytest.mark.parametrize(("freq", "rows"), [("h", 8), ("D", 2)])
def test_a_briefer_move_is_not(models, freq, rows):
    assert followed(models[freq], freq, rows, 1.4) < 1.15


def test_a_model_file_that_does_not_say_how_to_follow_waits_a_whole_window(models, tmp_path):
    models["D"].save(tmp_path / "model")
    assert followed(daphne.load(tmp_path / "model"), "D", 4, 1.4) == pytest.approx(1.4, rel=0.05)
    content = read_archive(tmp_path / "model")[0]
    del content["audit"]["following"]
    write_archive(tmp_path / "model", content)
    older = daphne.load(tmp_path / "model")
    assert followed(older, "D", 6, 1.4) < 1.15
    assert followed(older, "D", 7, 1.4) == pytest.approx(1.4, rel=0.05)


@pytest.mark.parametrize("following", [(0, 3, 0.5), (0.5, 10**9, 0.5), (0.5, 3.0, 0.5), (0.5, 3)])
def test_an_impossible_way_to_follow_is_refused(models, tmp_path, following):
    models["D"].save(tmp_path / "model")
    content = read_archive(tmp_path / "model")[0]
    content["audit"]["following"] = following
    write_archive(tmp_path / "model", content)
    with pytest.raises(daphne.ModelFileError):
        daphne.load(tmp_path / "model")


def gusty(rows=1500):
    """Like wind power: mostly high, with calms in which it falls to a hundredth."""
    rng = np.random.default_rng(0)
    calms = np.repeat(np.where(rng.random(rows // 15) < 0.2, 0.01, 1), 15)
    calms[-210:] = 1
    return 40 * calms * rng.lognormal(0, 0.5, rows)


@pytest.fixture(scope="module")
def restless():
    return quick(frame(gusty()[:1200]), space=daphne.Space({"forecaster": ["naive"]})).model


@pytest.mark.parametrize(
    ("factor", "rows"), [(10, 5), (10, 60), (1000, 1), (1000, 4), (1000, 60), (1e-3, 60)]
)
def test_a_leap_in_a_restless_series_warns(restless, factor, rows):
    with pytest.warns(daphne.DaphneWarning, match="Check its unit|a spike"):
        restless.predict(frame(ending(gusty(), rows, factor)))


def test_its_own_leaps_do_not(restless):
    with warnings.catch_warnings(action="error"):
        for end in range(1200, 1320, 5):
            assert np.isfinite(restless.predict(frame(gusty()[:end])).yhat).all()


@pytest.mark.parametrize("factor", [1000, 1e-3])
def test_a_lasting_new_unit_in_a_restless_series_is_repaired(restless, factor):
    with pytest.warns(daphne.DaphneWarning, match="a change of unit"):
        forecast = restless.predict(frame(ending(gusty(), 120, factor)))
    assert forecast.yhat[0] == pytest.approx(gusty()[-1])


def findings_of(data):
    return pose(build_dataset(data), Question(2)).findings


@pytest.mark.parametrize("factor", [1000, 0.001, 1e6])
def test_a_new_unit_is_found_in_sparse_counts(factor):
    sales = np.random.default_rng(0).poisson(0.2, (40, 50)).astype(float)
    sales[:, [3, 30, 40]] = 1
    changed = {f"s{at:02}": y * np.where(np.arange(50) < 25, factor, 1) for at, y in enumerate(sales)}
    repaired = findings_of(panel(changed, "MS")).faulty_target.reshape(40, -1)[:, :50]
    np.testing.assert_allclose(repaired, sales)


def test_one_bulk_order_among_sparse_counts_is_no_new_unit():
    y = np.resize([0, 1, 0, 0, 2], 50).astype(float)
    y[[21, 49]] = 1000
    assert not findings_of(frame(y, "MS")).rescaled


def test_a_code_that_keeps_coming_does_not_vouch_for_itself():
    y = np.random.default_rng(0).lognormal(3, 0.4, 900)
    rows = (np.arange(100, 900, 200)[:, None] + np.arange(4)).ravel()
    y[rows] = -1
    assert np.flatnonzero(findings_of(frame(y)).kinds[:, 0] == Kind.CODE).tolist() == rows.tolist()


@pytest.mark.parametrize(("struck", "factor", "removed"), [(4, 3, 0), (1, 3, 1), (4, 50, 4)])
def test_a_mild_peak_that_many_series_share_is_real(struck, factor, removed):
    values = {f"s{at}": seasonal(300, seed=at) for at in range(6)}
    for y in list(values.values())[:struck]:
        y[100] *= factor
    assert (findings_of(panel(values)).kinds[:, 0] == Kind.SPIKE).sum() == removed


def test_last_year_s_shift_is_no_new_level_this_year():
    y = seasonal(140, 52, level=200) * np.where(np.isin(np.arange(140), range(66, 90)), 2, 1)
    task = pose(build_dataset(frame(y, "W")), Question(4, season=52))
    assert latest_shifts(task.audit, task.panel, np.arange(118, 130))[0].max() < 118


@pytest.mark.parametrize("weeks", [112, 157])
def test_promotions_of_this_year_or_the_last_neither_fake_nor_hide_a_new_level(weeks):
    rng, items, moved = np.random.default_rng(0), 30, 24
    promo = rng.random((items, weeks + 4)) < 0.15
    levels = np.where(np.arange(items) < moved, 1, 0.5)
    y = 100 * np.where(promo, 3, 1) * np.exp(rng.normal(0, 0.06, promo.shape))
    y[:, weeks - 8 :] *= levels[:, None]
    y[:, weeks:] = np.nan
    data = pd.concat(frame(y[at], "W").assign(unique_id=at, promo=promo[at] * 1) for at in range(items))
    space = daphne.Space({"effects": [m.KnownEffects()], "forecaster": [m.SeasonalMean()]})
    with warnings.catch_warnings(action="ignore"):
        forecast = quick(data, 4, known=["promo"], space=space).model.predict()
    shares = (forecast.yhat.to_numpy().reshape(items, 4) / np.where(promo[:, weeks:], 300, 100)).mean(axis=1)
    assert shares[:moved] == pytest.approx(1, rel=0.12)
    assert np.median(shares[moved:]) == pytest.approx(0.5, rel=0.12)


@pytest.mark.filterwarnings("ignore::daphne.DaphneWarning")
def test_the_band_reaches_back_towards_the_old_level_while_the_new_one_is_young():
    y = seasonal(400, level=100)
    model = quick(frame(y[:300]), 14).model
    young, old = (model.predict(frame(np.r_[y[:-age], y[-age:] / 2])).iloc[-1] for age in (7, 42))
    assert young.yhat == pytest.approx(old.yhat, rel=0.1)
    assert young["yhat-hi-80"] > 1.5 * young.yhat > 1.1 * old["yhat-hi-80"]
    assert young["yhat-lo-80"] > 0.9 * young.yhat
    history = frame(np.r_[y[:-7], y[-7:] / 2])
    assert model.predict(history, total=True).yhat[0] == pytest.approx(
        model.predict(history).yhat.sum(), rel=0.02
    )


def shifts_in(y, origins, trained=9 * 168):
    task = pose(build_dataset(frame(y, "h")), Question(24, holdout=len(y) - trained))
    return latest_shifts(task.audit, task.findings.repaired, origins)[0]


def hours_with_a_week(weeks):
    hour = np.arange(weeks * 168)
    return seasonal(len(hour), 24) * np.where(hour % 168 < 120, 1, 0.7)


@pytest.mark.parametrize("factor", [1, 1.5])
def test_the_end_of_a_surge_is_a_new_level_only_if_it_is_not_the_old_one(factor):
    y, end = hours_with_a_week(14), 13 * 168
    y[end - 400 : end] *= 2.5
    y[end:] *= factor
    assert (shifts_in(y, np.array([end + 60])) == end) == (factor != 1)


def test_the_empty_hours_of_a_weekend_do_not_make_a_level_last():
    hour = np.arange(13 * 168)
    y = np.where((hour % 168 < 120) & (hour % 24 >= 7) & (hour % 24 < 21), seasonal(len(hour), 24), np.nan)
    closing = 11 * 168 + 4 * 24 + 21
    y[closing - 3 : closing] *= 0.3
    assert (shifts_in(y, np.arange(closing, closing + 50)) < 0).all()


@pytest.mark.filterwarnings("ignore::daphne.DaphneWarning")
def test_the_band_in_a_storm_reaches_most_of_the_way_back_within_hours(models):
    y = FEEDS["h"]
    last, usual = (models["h"].predict(frame(ending(y, 14, each), "h")).iloc[-1] for each in (0.2, 1))
    assert last.yhat < 0.25 * usual.yhat
    assert last["yhat-hi-80"] > 0.5 * usual.yhat
