"""A seasonal item sells nothing in its off-season, and grows by factors in the rest of the year."""

import numpy as np
import pandas as pd
import pytest

import daphne
from daphne.methods.features.off_seasons import OffSeasons
from panels import make_panel
from series import frame

YEAR = np.array([0, 0, 0, 20, 100, 300, 500, 450, 120, 10, 0, 0])


def sales(growth, rows=54):
    truth = np.resize(YEAR, rows) * growth ** np.arange(rows)
    return frame(truth * np.random.default_rng(0).lognormal(0, 0.05, rows), "MS", "2020-01-01"), truth


@pytest.mark.parametrize("growth", [1.02, 0.985])
def test_the_off_season_is_zero_and_the_peak_follows_the_trend(growth, tmp_path):
    data, truth = sales(growth)
    result = daphne.optimize(data[:42], horizon=12, executor="inline")
    result.model.save(tmp_path / "model")
    yhat = daphne.load(tmp_path / "model").predict().yhat
    assert (yhat[truth[42:] == 0] == 0).all()
    assert np.abs(yhat - truth[42:]).sum() < 0.12 * truth[42:].sum()
    assert any("off-season" in note for note in result.notes)


@pytest.mark.filterwarnings("ignore::daphne.DaphneWarning")
def test_a_month_that_has_begun_to_sell_is_no_longer_off():
    data = sales(1)[0]
    model = daphne.optimize(data[:42], horizon=12, executor="inline").model
    data.loc[46, "y"] = 12
    forecast = model.predict(data[:50]).set_index("ds").yhat
    assert forecast["2024-11-01"] > 0 == forecast["2024-12-01"]
    backtest = model.backtest(data.reindex(range(54)), step=1)
    same = backtest[backtest.cutoff == pd.Timestamp("2024-02-01")].set_index("ds").yhat
    np.testing.assert_allclose(same, forecast[same.index], rtol=1e-5)


@pytest.mark.parametrize("rate", [0.3, 1, 2])
def test_sparse_demand_has_no_off_season(rate):
    panels = (make_panel(np.random.default_rng(seed).poisson(rate, 26) * 1.0) for seed in range(300))
    assert sum(len(OffSeasons.find(each, 12).ids) for each in panels) <= 1


def forecast_of(y):
    return daphne.optimize(frame(y, "MS", "2020-01-01"), horizon=12, executor="inline").model.predict().yhat


@pytest.mark.parametrize("zeros", [slice(0, 12), slice(29, 31)], ids=["before the launch", "a stock-out"])
def test_zeros_in_season_are_not_replayed(zeros):
    y = sales(1)[0].y.to_numpy(copy=True)[:36]
    y[zeros] = 0
    assert np.abs(forecast_of(y) - YEAR).sum() < 0.1 * YEAR.sum()


def test_a_season_of_two_months_is_one_too():
    year = np.array([0] * 10 + [150, 400])
    forecast = forecast_of(np.tile(year, 3) * np.random.default_rng(0).lognormal(0, 0.05, 36))
    np.testing.assert_allclose(forecast, year, rtol=0.1)


@pytest.mark.filterwarnings("ignore::daphne.DaphneWarning")
@pytest.mark.parametrize(("first", "end", "sold"), [(46, 48, 70), (36, 55, 0)], ids=["all year now", "gone"])
def test_an_item_that_changes_its_ways_is_followed_with_no_refit(first, end, sold):
    data = sales(1, 60)[0][:end]
    model = daphne.optimize(data[:36], horizon=4 if sold else 12, executor="inline").model
    data.loc[first:, "y"] = sold
    forecast = model.update(data[36:]).predict().yhat
    np.testing.assert_allclose(forecast[: 3 if sold else None], sold)


def test_growth_that_ended_with_the_launch_does_not_go_on():
    forecast = forecast_of(np.outer([0.4, 0.9, 1, 1], YEAR).ravel())
    assert forecast.sum() == pytest.approx(YEAR.sum(), rel=0.05)


def test_slow_sellers_share_their_shape():
    counts = np.random.default_rng(0).poisson(np.tile(YEAR, 3) / 70, (30, 36)) * 1.0
    found = OffSeasons.find(make_panel(*counts), 12)
    shares = found.shapes / found.shapes.sum(axis=1, keepdims=True)
    own = counts.reshape(30, 3, 12).sum(axis=1) / counts.sum(axis=1, keepdims=True)
    assert np.abs(shares - YEAR / YEAR.sum()).mean() < 0.6 * np.abs(own - YEAR / YEAR.sum()).mean()


def missing(*seasons, years=4):
    y = sales(1, 12 * years)[0].y.to_numpy()
    return y * ~np.isin(np.arange(len(y)) // 12, seasons)


@pytest.mark.parametrize(("season", "years"), [(3, 4), (2, 3), (1, 3)])
def test_one_missed_season_is_a_stock_out(season, years):
    assert np.abs(forecast_of(missing(season, years=years)) - YEAR).sum() < 0.1 * YEAR.sum()


def test_two_are_the_end():
    assert not forecast_of(missing(3, 4, years=5)).any()


@pytest.mark.filterwarnings("ignore::daphne.DaphneWarning")
@pytest.mark.parametrize("fitted", [36, 48], ids=["since the fit", "before it"])
@pytest.mark.parametrize("stop", [36, 40, 42], ids=["whole", "after its first month", "at its height"])
def test_after_a_missed_season_the_next_is_usual_and_its_band_reaches_zero(fitted, stop, tmp_path):
    data = frame(missing() * (np.arange(48) < stop), "MS", "2020-01-01")
    daphne.optimize(data[:fitted], horizon=12, executor="inline").model.save(tmp_path / "model")
    model = daphne.load(tmp_path / "model")
    for forecast in (model.predict(data, level=[80]), model.refit(data).predict(level=[80])):
        july = forecast.iloc[YEAR.argmax()]
        assert np.abs(forecast.yhat - YEAR).sum() < 0.1 * YEAR.sum()
        assert july["yhat-lo-80"] == pytest.approx(0, abs=1e-6)
        assert 0.95 * YEAR.max() < july["yhat-hi-80"] < 1.4 * YEAR.max()


def test_a_season_that_was_missed_earlier_does_not_widen_the_bands():
    fits = (
        daphne.optimize(frame(y, "MS", "2020-01-01"), horizon=12, executor="inline")
        for y in (missing(2), missing())
    )
    after, usual = (each.model.predict(level=[80]).iloc[YEAR.argmax()]["yhat-hi-80"] for each in fits)
    assert after == pytest.approx(usual, rel=0.2)


def test_a_closing_month_that_sold_nothing_after_a_full_peak_is_no_stock_out():
    y = missing()
    y[[20, 31, 32]] = 0
    panel = make_panel(y)
    assert np.flatnonzero(OffSeasons.find(panel, 12).stock_outs(panel)).tolist() == [31, 32]
