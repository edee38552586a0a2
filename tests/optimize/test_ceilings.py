"""A limit that a series keeps resting at holds its forecasts too, until the series passes it."""

import numpy as np
import pandas as pd
import pytest

import daphne
from series import frame, panel, quick, seasonal


@pytest.fixture(scope="module")
def occupancy():
    return frame(np.minimum(seasonal(400, noise=6, level=95).round(1), 100))


def test_a_full_house_is_the_most(occupancy, tmp_path):
    result = quick(occupancy)
    result.model.save(tmp_path / "model")
    model = daphne.load(tmp_path / "model")
    assert any("often rests at 100" in note for note in result.notes)
    assert model.predict()["yhat-hi-95"].max() == result.backtest["yhat-hi-95"].max() == 100
    assert model.simulate(200).y.max() == 100
    assert (model.predict(above=100)["p-above-100"] == 0).all()
    assert model.predict(total=True)["yhat-hi-95"].max() <= 700
    assert model.refit(occupancy).predict()["yhat-hi-95"].max() == 100
    assert quick(occupancy, bounds=(None, None)).model.predict()["yhat-hi-95"].max() > 100


def test_a_ceiling_ends_once_it_is_passed(occupancy):
    model = quick(occupancy).model
    grown = frame(np.r_[occupancy.y, seasonal(470, noise=6, level=105)[400:]])
    assert model.predict(grown).yhat.max() > 105
    backtest = model.backtest(grown)
    is_before = backtest.cutoff < grown.ds[grown.y > 100].min()
    assert backtest["yhat-hi-95"][is_before].max() == 100 < backtest["yhat-hi-95"][~is_before].max()


def test_costs_that_rest_at_zero_stay_at_or_below_it():
    costs = -np.random.default_rng(0).lognormal(3, 0.5, 300) * (np.arange(300) % 7 < 5)
    assert quick(frame(costs)).model.predict()["yhat-hi-95"].max() == 0


@pytest.mark.parametrize("rate", [0.05, 0.5, 3, 50])
def test_the_largest_count_so_far_is_no_ceiling(rate):
    sales = np.random.default_rng(0).poisson(rate, 300)
    assert quick(frame(sales)).model.state.predictor.bounds[1] == np.inf


def test_a_loss_that_shrinks_turns_into_a_profit():
    loss = np.linspace(-200, -5, 40) + np.random.default_rng(0).normal(0, 1, 40)
    assert quick(frame(loss, "MS"), 6).model.predict().yhat.iloc[-1] > 10


@pytest.mark.parametrize("seats", [[100] * 3, [60, 80, 100]])
def test_a_capacity_that_may_grow_is_no_ceiling(seats):
    seats = np.repeat(seats, 100)
    data = frame(np.minimum(seasonal(300, noise=6, level=100), seats))
    result = quick(data.assign(seats=seats), known="seats") if seats[0] == 100 else quick(data)
    assert result.model.state.predictor.bounds[1] == np.inf


def test_a_yes_or_no_has_its_own_chance():
    is_up = np.random.default_rng(1).random(400) < 0.85
    forecast = quick(frame(is_up * 1.0)).model.predict(above=0.5)
    np.testing.assert_allclose(forecast["p-above-0.5"], 0.85, atol=0.1)
    assert (forecast["yhat-lo-95"] == 0).all()
    assert (forecast["yhat-hi-95"] == 1).all()


def hotels():
    rooms = {"a": 100, "b": 150, "c": 60}
    full = {
        name: np.minimum(seasonal(300, noise=6, level=n - 3, seed=n).round(), n) for name, n in rooms.items()
    }
    return panel(full).assign(rooms=lambda rows: rows.unique_id.map(rooms)), rooms


def test_each_series_of_a_panel_keeps_its_own_ceiling(tmp_path):
    data, rooms = hotels()
    result = quick(data.drop(columns="rooms"))
    assert any("a greatest value of each series" in note for note in result.notes)
    result.model.save(tmp_path / "model")
    model = daphne.load(tmp_path / "model")
    for forecast in (model.predict(), result.backtest, model.refit(data).predict()):
        assert forecast.groupby("unique_id")["yhat-hi-95"].max().to_dict() == rooms
    free = quick(data.drop(columns="rooms"), bounds=(0, None)).model.predict()
    assert free["yhat-hi-95"].max() > 150


def test_a_known_capacity_is_the_ceiling_also_when_the_plan_lowers_it():
    data, rooms = hotels()
    is_ahead = data.ds > data.ds.unique()[-8]
    model, plan = quick(data[~is_ahead], known="rooms").model, data[is_ahead].drop(columns="y")
    assert model.predict(future=plan).groupby("unique_id")["yhat-hi-95"].max().to_dict() == rooms
    assert model.predict(future=plan.assign(rooms=40)).yhat.max() == 40


def test_one_overbooked_night_leaves_the_rooms_as_the_ceiling():
    data, _ = hotels()
    data.loc[(data.unique_id == "c") & (data.ds == data.ds.min()), "y"] = 61
    is_ahead = data.ds > data.ds.unique()[-8]
    plan = data[is_ahead].drop(columns="y").assign(rooms=200)
    forecast = quick(data[~is_ahead], known="rooms").model.predict(future=plan)
    assert 100 < forecast[forecast.unique_id == "a"]["yhat-hi-95"].max() <= 200


def test_a_slow_seller_among_full_houses_has_no_ceiling():
    sales = np.random.default_rng(0).poisson(1.2, 300).clip(max=3)
    data = pd.concat([hotels()[0].drop(columns="rooms"), frame(sales, unique_id="d")])
    forecast = quick(data).model.predict(above=3)
    assert (forecast[forecast.unique_id == "d"]["p-above-3"] > 0).all()


@pytest.mark.filterwarnings("ignore::daphne.DaphneWarning")
def test_a_hotel_with_fewer_rooms_is_full_and_never_fuller(tmp_path):
    rooms = np.where(np.arange(600) < 560, 100.0, 60)
    rooms[150:154] = 90
    data = frame(np.minimum(seasonal(600, noise=10, level=92).round(), rooms)).assign(rooms=rooms)
    quick(data[:540], known="rooms").model.save(tmp_path / "model")
    model = daphne.load(tmp_path / "model")
    backtest = model.backtest(data, step=1)
    assert backtest["yhat-hi-95"][backtest.ds >= data.ds[560]].max() == 60


@pytest.mark.filterwarnings("ignore::daphne.DaphneWarning")
def test_a_code_that_a_known_column_shares_is_no_ceiling():
    data = frame(seasonal(300)).assign(temp=seasonal(300, 30, level=15, seed=1))
    model = quick(data, known="temp").model
    data.loc[290:291, ["y", "temp"]] = 7777
    assert model.clean(data).y.max() < 70


@pytest.mark.filterwarnings("ignore::daphne.DaphneWarning")
@pytest.mark.parametrize("left", [0, 50])
def test_a_sold_out_week_is_sound_and_a_closed_one_is_no_level(left):
    rooms = np.where(np.arange(407) // 50 % 2, 97.0, 103)
    data = frame(np.minimum(seasonal(407, noise=6, level=90).round(), rooms)).assign(rooms=rooms)
    data.loc[255:264, "y"] = 97
    result = quick(data[:390], known="rooms")
    assert result.faults.empty
    data.loc[390:399, ["y", "rooms"]] = left
    forecast = result.model.predict(data[:400], future=data[400:].drop(columns="y"))
    assert forecast.yhat.mean() == pytest.approx(90, rel=0.1)
