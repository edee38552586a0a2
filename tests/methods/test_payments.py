"""A regular payment is followed when it changes, and is an amount beside effects that are factors."""

import warnings

import numpy as np
import pandas as pd
import pytest

import daphne
from daphne import methods as m
from daphne.methods.features.paydays import are_paid
from panels import make_panel

DAYS = pd.date_range("2022-01-01", "2024-07-04")
HORIZON = 45  # it holds a Saturday the 1st
TRADE = 1000 * np.array([1, 0.95, 1, 1.05, 1.2, 0.3, 0.15])[DAYS.day_of_week]
RENT = 8000 * (DAYS.day == 1)
IS_LATE = DAYS.year == 2024
SPACE = daphne.Space({"effects": [m.KnownEffects()], "forecaster": [m.ETS()]})


def table(trade, payments, seed=0, **columns):
    y = trade * np.random.default_rng(seed).lognormal(0, 0.1, len(DAYS)) + payments
    return pd.DataFrame({"ds": DAYS, "y": y, **columns})[:-HORIZON]


def fit(data):
    return daphne.optimize(data, horizon=HORIZON, space=SPACE, executor="inline")


@pytest.mark.parametrize(
    "payments",
    [RENT * IS_LATE, RENT * ~IS_LATE, RENT * (1 + IS_LATE / 2), 8000 * (DAYS.day == 1 + 4 * IS_LATE)],
    ids=["began", "ended", "raised", "moved"],
)
def test_a_change_five_months_ago_is_followed(payments, tmp_path):
    result = fit(table(TRADE, payments))
    result.model.save(tmp_path / "model")
    forecast = daphne.load(tmp_path / "model").predict().yhat
    np.testing.assert_allclose(forecast, (TRADE + payments)[-HORIZON:], atol=500)
    assert any("a change to day" in note for note in result.notes)


def test_a_payment_that_has_come_three_times_is_expected_again():
    result = fit(table(TRADE, RENT * (DAYS >= "2024-03-01")))
    forecast = result.model.predict(level=[80])
    np.testing.assert_allclose(forecast.yhat, (TRADE + RENT)[-HORIZON:], atol=400)
    assert (forecast["yhat-hi-80"] - forecast["yhat-lo-80"]).median() < 500
    assert any("a change to" in note for note in result.notes)
    assert result.faults.empty


def every(days):
    return 8000 * ((DAYS - pd.Timestamp("2024-05-17")).days % days == 0)


@pytest.mark.parametrize(
    "trade", [TRADE, TRADE / 5, 0 * TRADE], ids=["beside trade", "beside little", "alone"]
)
@pytest.mark.parametrize(
    ("payments", "days"),
    [(RENT, 90), (every(14), 56), (every(28), 120), (every(14) * (DAYS != "2024-05-03"), 300)],
    ids=["three months", "four fortnights", "every four weeks", "a fortnight skipped"],
)
def test_a_payment_is_forecast_in_full(trade, payments, days):
    forecast = fit(table(trade, payments)[-days:]).model.predict().yhat
    np.testing.assert_allclose(forecast, (trade + payments)[-HORIZON:], atol=400)


@pytest.mark.parametrize("days", [14, 28])
def test_a_new_pay_cycle_is_followed(days, tmp_path):
    payments = every(days) * (DAYS >= "2024-02-20")
    result = fit(table(TRADE, payments))
    result.model.save(tmp_path / "model")
    model = daphne.load(tmp_path / "model")
    for each in (model, model.refit()):
        np.testing.assert_allclose(each.predict().yhat, (TRADE + payments)[-HORIZON:], atol=400)
    assert any(f"a Friday every {days // 7} weeks" in note for note in result.notes)


@pytest.mark.filterwarnings("ignore::daphne.DaphneWarning")
def test_the_first_payments_are_spikes_until_the_third_has_come():
    data = table(TRADE, every(14) * (DAYS >= "2024-02-01"))
    model = fit(data[data.ds < "2024-02-01"]).model
    backtest = model.backtest(data, step=1)
    for cutoff in pd.to_datetime(["2024-02-09", "2024-02-24", "2024-03-07", "2024-03-08", "2024-03-11"]):
        then = backtest[backtest.cutoff == cutoff].yhat
        np.testing.assert_allclose(then, model.predict(data[data.ds <= cutoff]).yhat, rtol=1e-5)
    assert [len(fit(data[data.ds <= last]).faults) for last in ("2024-03-07", "2024-03-08")] == [2, 0]


def test_each_series_of_a_short_panel_keeps_its_own_payday():
    payments = [RENT, np.roll(RENT, 9), every(14), every(28), 0 * RENT, 0 * RENT]
    data = pd.concat(table(TRADE / 2, each, at, unique_id=at)[-100:] for at, each in enumerate(payments))
    forecast = fit(data).model.predict().yhat.to_numpy().reshape(-1, HORIZON)
    np.testing.assert_allclose(forecast, (TRADE / 2 + payments)[:, -HORIZON:], atol=400)


@pytest.mark.parametrize("rate", [0.02, 0.1, 0.4])
def test_sparse_demand_has_no_payday(rate):
    sales = make_panel(*np.random.default_rng(0).poisson(rate, (500, 400)) * 1.0)
    assert are_paid(sales, sales.observed).mean() < 0.01


def test_a_steady_payment_has_no_change():
    assert not any("a change to" in note for note in fit(table(TRADE, RENT)).notes)


def test_two_unlike_spikes_a_month_apart_are_both_faults():
    spikes = 9000 * (DAYS == "2024-02-07") + 20_000 * (DAYS == "2024-03-07")
    assert fit(table(TRADE, spikes)).faults.kind.tolist() == ["spike", "spike"]


def test_the_year_stays_a_factor_beside_the_rent():
    trade = TRADE * np.exp(0.7 * np.sin(2 * np.pi * np.arange(len(DAYS)) / 365))
    forecast = fit(table(trade, RENT)).model.predict().yhat
    np.testing.assert_allclose(forecast, (trade + RENT)[-HORIZON:], rtol=0.15)


@pytest.mark.parametrize("other", ["rent", "profit"])
def test_each_series_of_a_panel_gets_factors_or_amounts(other):
    shop = TRADE * 2 ** (np.arange(len(DAYS)) / 365) * np.where(DAYS.day == 15, 4, 1)
    fixed = RENT if other == "rent" else RENT - 900
    shops = [table(shop, 0, seed, unique_id=f"shop {seed}") for seed in range(3)]
    forecast = fit(pd.concat([*shops, table(TRADE, fixed, 3, unique_id=other)])).model.predict()
    by_series = forecast.groupby("unique_id").yhat
    np.testing.assert_allclose(by_series.get_group("shop 0"), shop[-HORIZON:], rtol=0.25)
    np.testing.assert_allclose(by_series.get_group(other), (TRADE + fixed)[-HORIZON:], atol=500)


def skipping(*months):
    return RENT * ~(IS_LATE & DAYS.month.isin(months))


@pytest.mark.parametrize("months", [(4, 5), (3, 4)], ids=["the last two", "paid since"])
def test_two_skipped_payments_are_no_change(months):
    result = fit(table(TRADE, skipping(*months)))
    forecast = result.model.predict().yhat
    np.testing.assert_allclose(
        forecast[RENT[-HORIZON:] == 0], TRADE[-HORIZON:][RENT[-HORIZON:] == 0], atol=90
    )
    np.testing.assert_allclose(forecast, (TRADE + RENT)[-HORIZON:], atol=1000)
    assert not any("a change to" in note for note in result.notes)


def test_they_leave_the_other_days_and_their_bands_as_they_were(tmp_path):
    paid, skipped = table(TRADE, RENT), table(TRADE, skipping(4, 5))
    fit(paid[:-90]).model.save(tmp_path / "model")
    model, is_ordinary = daphne.load(tmp_path / "model"), RENT[-HORIZON:] == 0
    usual, after = (model.predict(each, level=[80]).set_index("ds")[is_ordinary] for each in (paid, skipped))
    np.testing.assert_allclose(after.yhat, usual.yhat, atol=30)
    widths = [(each["yhat-hi-80"] - each["yhat-lo-80"]).mean() for each in (after, usual)]
    assert widths[0] == pytest.approx(widths[1], rel=0.2)


MONTH_STARTS = DAYS.to_numpy().astype("M8[M]").astype("M8[D]")
THE_30TH = np.minimum(MONTH_STARTS + 30, (MONTH_STARTS.astype("M8[M]") + 1).astype("M8[D]")) - 1
RULES = {
    "the month's second Tuesday": (DAYS.day_of_week == 1) & (DAYS.day > 7) & (DAYS.day <= 14),
    "the month's last Friday": (DAYS.day_of_week == 4) & (DAYS.days_in_month - DAYS.day < 7),
    "working day 3 of the month": np.busday_offset(MONTH_STARTS, 2, "forward") == DAYS,
    "the first working day from day 15": np.busday_offset(MONTH_STARTS + 14, 0, "forward") == DAYS,
    "the last working day up to day 2 ": np.isin(
        DAYS.to_numpy("M8[D]"), np.busday_offset(MONTH_STARTS + 1, 0, "backward")
    ),
    "the first working day from day 30": np.isin(
        DAYS.to_numpy("M8[D]"), np.busday_offset(THE_30TH, 0, "forward")
    ),
    "the month's second last working day": np.isin(
        DAYS.to_numpy("M8[D]"), np.busday_offset(MONTH_STARTS, -2, "forward")
    ),
}


@pytest.mark.parametrize("name", RULES)
@pytest.mark.parametrize("size", [2000, 20_000])
def test_a_payment_may_keep_a_weekday_or_a_working_day_of_the_month(name, size, tmp_path):
    payments = size * RULES[name]
    result = fit(table(TRADE, payments))
    result.model.save(tmp_path / "model")
    forecast = daphne.load(tmp_path / "model").predict().yhat
    np.testing.assert_allclose(forecast, (TRADE + payments)[-HORIZON:], rtol=0.1, atol=50)
    assert result.faults.empty
    assert any(name in note for note in result.notes)


def test_six_second_tuesdays_are_no_erratic_weekday():
    payments = 8000 * RULES["the month's second Tuesday"]
    forecast = fit(table(TRADE, payments)[-175:]).model.predict().yhat
    np.testing.assert_allclose(forecast, (TRADE + payments)[-HORIZON:], rtol=0.15)


@pytest.mark.parametrize("weekdays", [[5, 6], [6], [0]])
@pytest.mark.parametrize("seed", range(3))
def test_faults_that_merely_keep_a_weekday_are_no_payment(weekdays, seed):
    rng, data = np.random.default_rng(seed), table(np.full(len(DAYS), 1000.0), 0, seed)
    struck = rng.choice(
        data.index[data.ds.dt.day_of_week.isin(weekdays) & (data.ds.dt.month < 12)][10:], 8, replace=False
    )
    data.loc[struck, "y"] *= rng.uniform(5, 20, 8)
    assert set(fit(data).faults.start) == set(data.ds[struck])


def test_three_spikes_that_keep_no_rule_are_no_payment():
    days = pd.to_datetime(["2023-09-04", "2023-10-07", "2023-11-03"])
    assert fit(table(TRADE, 9000 * DAYS.isin(days))).faults.start.tolist() == days.tolist()


def payroll(weeks):
    runs = pd.Series(1, pd.date_range("2012-01-06", "2017-12-31", freq=f"{weeks}W-FRI")).resample("MS").sum()
    y = 500 * runs.to_numpy() * np.random.default_rng(0).lognormal(0, 0.01, len(runs))
    return pd.DataFrame({"ds": runs.index, "y": y})


@pytest.mark.parametrize(("weeks", "name"), [(1, "each Friday"), (2, "each Friday every 2 weeks")])
def test_a_month_with_one_more_pay_run_is_foreseen(weeks, name):
    data = payroll(weeks)
    result = daphne.optimize(data[:40], horizon=12, executor="inline")
    np.testing.assert_allclose(result.model.predict().yhat, data.y[40:52], rtol=0.06)
    assert any(name in note for note in result.notes)


def test_a_pay_run_that_has_changed_its_month_is_no_partial_load():
    data = payroll(2)
    model = daphne.optimize(data[:48], horizon=3, executor="inline").model
    with warnings.catch_warnings(action="error", category=daphne.DaphneWarning):
        for rows in range(49, len(data)):
            model.predict(data[:rows])
    with pytest.warns(daphne.DaphneWarning, match="of what was expected"):
        model.predict(data[:56].assign(y=data.y.mask(data.index == 55, 500)))
