"""A known flag or an event that has always meant zero is forecast as zero, and leaves the level alone."""

import warnings

import numpy as np
import pandas as pd
import pytest

import daphne
from daphne.panel.gates import Gates
from panels import make_panel
from series import frame, seasonal

ROWS, HORIZON = 400, 14
SALES = seasonal(ROWS)


def shop(*closures, sundays=False):
    is_open = (np.arange(ROWS) % 7 != 6) | (not sundays)
    for closure in closures:
        is_open[closure] = False
    return frame(SALES * is_open), is_open


def fitted(data, **options):
    known = [name for name in data if name not in ("ds", "y", "unique_id")]
    return daphne.optimize(
        data, horizon=HORIZON, known=known, effort="fast", executor="inline", **options
    ).model


def assert_follows(model, data):
    future = data[-HORIZON:].drop(columns="y")
    with warnings.catch_warnings():
        warnings.simplefilter("error", daphne.DaphneWarning)
        forecast = model.predict(data[:-HORIZON], future=future if future.shape[1] > 1 else None)
    truth = data.y[-HORIZON:].to_numpy()
    assert (forecast.filter(like="yhat")[truth == 0] == 0).all(axis=None)
    np.testing.assert_allclose(forecast.yhat, truth, rtol=0.1)
    assert (forecast["yhat-hi-95"] - forecast["yhat-lo-95"])[truth > 0].between(2, 40).all()


@pytest.mark.parametrize(
    ("closures", "sundays"),
    [([slice(-50, -10)], False), ([slice(150, 180), slice(-50, -10)], False), ([slice(-30, -10)], True)],
)
@pytest.mark.parametrize("written", [(0, 1), (1, 0), ("shut", "open"), (0, 9.5)])
def test_a_closure_ends_on_the_day_that_the_flag_says(closures, sundays, written, tmp_path):
    data, is_open = shop(*closures, sundays=sundays)
    data["state"] = np.where(is_open, written[1], written[0])
    if written[1] == 9.5 and len(closures) == 1 and not sundays:
        data.loc[100:110, ["y", "state"]] = 0  # only a flag is believed before training has shown it
    fitted(data[:-HORIZON]).save(tmp_path / "model")
    model = daphne.load(tmp_path / "model")
    assert_follows(model, data)
    assert f"The target is zero where 'state' is {written[0]!r}" in " ".join(model.notes)


def test_a_flag_first_raised_after_training_is_learned_from_the_history():
    data, is_open = shop(slice(-50, -10))
    data["open"] = is_open * 1
    model = fitted(data[:300])
    assert_follows(model, data)
    assert_follows(model.refit(data[:-HORIZON], executor="inline"), data)


def test_an_event_may_be_a_closure():
    data, _ = shop(slice(150, 180), slice(-50, -10))
    first, last = data.ds.to_numpy()[[[150, -50], [179, -11]]]
    model = fitted(data[:-HORIZON], events=pd.DataFrame({"name": "works", "ds": first, "end": last}))
    assert_follows(model, data)
    assert "zero during 'works'" in " ".join(model.notes)


def test_a_new_flag_under_which_the_series_sells_is_no_gate():
    data = frame(SALES).assign(promo=(np.arange(ROWS) > 350) * 1)
    assert_follows(fitted(data[:300]), data)


def test_announced_zeros_are_not_intermittent_demand_and_have_no_chance_of_a_sale():
    is_open = np.random.default_rng(0).random(ROWS) > 0.5
    data = frame(np.random.default_rng(1).poisson(8, ROWS) * is_open).assign(open=is_open * 1)
    model = fitted(data[:-HORIZON])
    assert "ntermittent" not in " ".join(model.notes)
    forecast = model.predict(future=data[-HORIZON:].drop(columns="y"), above=[0])
    np.testing.assert_allclose(forecast.iloc[:, -1], is_open[-HORIZON:], atol=0.05)


def test_zeros_that_meet_a_flag_by_chance_make_no_gate():
    y = (np.random.default_rng(0).random(300) < 0.2) * 1.0
    flag = np.isin(np.arange(300), np.flatnonzero(y == 0)[:10]) * 1.0
    panel = make_panel(y, known=flag[:, None])
    assert not Gates.find(panel, panel.observed).found


def test_a_series_that_never_sold_has_no_gate():
    panel = make_panel(np.zeros(100), known=np.ones((100, 1)))
    assert not Gates.find(panel, panel.observed).found


def proved(panel):
    return [gate for gate in Gates.find(panel, panel.observed).found if gate[2]]


def test_zeros_with_another_cause_prove_nothing():
    day = np.arange(ROWS)
    sunday_matches = np.isin(day, 6 + 49 * np.arange(8))[:, None]
    assert not proved(make_panel(SALES * (day % 7 != 6), known=sunday_matches))
    assert not proved(make_panel(SALES[:150] * (day[:150] >= 90), known=(day[:150, None] >= 90)))
    assert not proved(make_panel(SALES, 0 * SALES, known=np.repeat([[0], [1]], ROWS, axis=0)))


def test_a_run_of_sales_lifts_a_gate():
    is_shut = np.arange(ROWS) >= 300
    history = make_panel(SALES * ~(is_shut & (np.arange(ROWS) < 380)), known=is_shut[:, None])
    gates = Gates.find(history, np.arange(ROWS) < 350)
    assert gates.ahead(history, np.array([379, 381, 382])).ravel().tolist() == [True, True, False]


def test_a_slow_item_s_zeros_do_not_prove_a_new_flag():
    slow, flag = (np.arange(ROWS) % 5 == 0) * (np.arange(ROWS) < 390), np.arange(ROWS) >= 390
    history = make_panel(SALES, SALES, SALES, slow, known=np.tile(flag, 4)[:, None])
    gates = Gates.find(history, history.position < 300)
    assert gates.found and not gates.ahead(history, np.array([4 * ROWS - 2])).any()
    assert not gates.zeros(history).any()


def test_the_first_day_after_a_closure_is_no_new_level():
    data, is_open = shop(slice(150, 180), slice(-45, -15))
    data["open"] = is_open * 1
    assert_follows(fitted(data[:300]), data)


@pytest.mark.filterwarnings("ignore::daphne.DaphneWarning", "error::RuntimeWarning")
def test_a_new_shop_is_shut_on_its_closed_days_too():
    data, is_open = shop(sundays=True)
    shops = [
        data.assign(open=is_open * 1, unique_id=name, y=data.y * (1 + i)) for i, name in enumerate("abcd")
    ]
    model = fitted(pd.concat(each[:-HORIZON] for each in shops[:3]))
    future = pd.concat(each[-HORIZON:] for each in shops).drop(columns="y")
    forecast = model.predict(future=future).query("unique_id == 'd'")
    assert ((forecast["yhat-hi-95"] > 0) == is_open[-HORIZON:]).all()
    assert (model.predict(future=future, total=True).yhat > 0).all()
