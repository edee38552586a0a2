"""A total for the month, the quarter or the year to date starts again on its day."""

import numpy as np
import pandas as pd
import pytest

import daphne


def to_date(period, freq="D", end="2024-05-20"):
    days = pd.date_range("2021-01-01", end, freq=freq)
    sales = pd.Series(np.random.default_rng(0).normal(100, 10, len(days)), days)
    return sales.groupby(days.to_period(period)).cumsum().rename_axis("ds").reset_index(name="y")


@pytest.mark.parametrize(
    ("period", "freq", "end"),
    [
        ("Y", "D", "2024-01-20"),
        ("Y-MAR", "D", "2024-04-20"),
        ("Q", "B", "2024-04-20"),
        ("M", "D", "2024-03-20"),
    ],
)
def test_the_forecast_starts_again_with_the_total(period, freq, end):
    data = to_date(period, freq, end)
    result = daphne.optimize(data[:-45], horizon=45, executor="inline", effort="fast")
    assert result.faults.empty
    np.testing.assert_allclose(result.model.predict().yhat, data.y[-45:], atol=250)


@pytest.mark.filterwarnings("error::daphne.DaphneWarning")
@pytest.mark.parametrize("gap", [0, 3])
def test_a_stored_model_passes_the_turn_as_its_backtest_does(gap, tmp_path):
    data = to_date("Y", end="2024-01-25")
    daphne.optimize(data[:-60], horizon=7, gap=gap, executor="inline").model.save(tmp_path / "model")
    model = daphne.load(tmp_path / "model")
    backtest = model.backtest(data)
    assert (backtest.yhat - backtest.y).abs().max() < 150
    for cutoff in pd.to_datetime(["2023-12-29", "2024-01-01", "2024-01-05"]):
        forecast = model.predict(data[data.ds <= cutoff])
        np.testing.assert_allclose(backtest.yhat[backtest.cutoff == cutoff], forecast.yhat, rtol=1e-5)


def fit(data, horizon=14):
    return daphne.optimize(data, horizon=horizon, executor="inline", effort="fast").model


@pytest.mark.filterwarnings("ignore::daphne.DaphneWarning")
@pytest.mark.parametrize("origin", ["2024-04-02", "2024-04-12"], ids=["across the turn", "within the month"])
def test_periods_with_no_reading_yet_count_too(origin):
    data = to_date("M")
    history = data[data.ds <= origin].copy()
    history.loc[history.index[-3:], "y"] = np.nan
    forecast = fit(data[:-100]).predict(history, origin=origin)
    np.testing.assert_allclose(forecast.yhat, data.y[data.ds > origin][:14], atol=120)


def test_what_is_booked_on_the_first_day_is_kept():
    data = to_date("M", end="2024-05-07")
    data["y"] += 2000
    np.testing.assert_allclose(fit(data[:-14]).predict().yhat, data.y[-14:], rtol=0.08)


def test_each_series_starts_again_on_its_own_day_or_never():
    periods = {"a": "M", "b": "M", "c": "M", "quarter": "Q", "year": "Y"}
    parts = {name: to_date(period, end="2024-05-07") for name, period in periods.items()}
    parts["lifetime"] = parts["a"].assign(
        y=np.random.default_rng(1).normal(100, 10, len(parts["a"])).cumsum()
    )
    data = pd.concat(part.assign(unique_id=name) for name, part in parts.items())
    both = fit(data[data.ds < "2024-04-24"]).predict().merge(data)
    np.testing.assert_allclose(both.yhat, both.y, atol=150)


def test_an_old_meter_that_was_replaced_at_new_year_runs_on():
    days = pd.date_range("2022-01-01", "2024-01-07")
    use = pd.Series(np.random.default_rng(0).normal(100, 10, len(days)))
    data = pd.DataFrame({"ds": days, "y": use.groupby(days.year > 2022).cumsum() + 5e5 * (days.year == 2022)})
    np.testing.assert_allclose(fit(data[:-14]).predict().yhat, data.y[-14:], atol=150)


def summed(added, period, freq="D", start="2023-01-01"):
    days = pd.date_range(start, periods=len(added), freq=freq)
    return pd.DataFrame({"ds": days, "y": pd.Series(added).groupby(days.to_period(period)).cumsum()})


def amounts(rows, seed=0):
    return np.random.default_rng(seed).normal(100, 10, rows)


@pytest.mark.parametrize("sign", [1, -1], ids=["sales", "costs"])
def test_refunds_leave_it_a_total(sign):
    added = amounts(230)
    added[12:200:25] = -20
    data = summed(sign * added, "M")
    np.testing.assert_allclose(fit(data[:-14]).predict().yhat, data.y[-14:], atol=150)


@pytest.mark.parametrize(
    ("period", "freq", "start", "rows", "horizon"),
    [
        ("Y", "W", "2023-01-01", 60, 13),
        ("Q", "W", "2023-01-01", 150, 13),
        ("M", "D", "2023-01-01", 85, 30),
        ("Q", "D", "2023-01-01", 170, 30),
        ("Q", "D", "2022-10-01", 170, 30),
        ("Y-MAR", "D", "2022-04-01", 715, 30),
    ],
)
def test_a_young_total_is_recognised(period, freq, start, rows, horizon):
    data = summed(amounts(rows + horizon), period, freq, start)
    np.testing.assert_allclose(fit(data[:rows], horizon).predict().yhat, data.y[rows:], atol=200)


def test_a_total_of_rare_sales_keeps_its_zeros_and_its_pace():
    data = summed(np.random.default_rng(0).poisson(0.5, 400).astype(float), "M")
    result = daphne.optimize(data, horizon=20, executor="inline", effort="fast")
    assert result.faults.empty
    added = np.diff(result.model.predict().yhat, prepend=data.y.iloc[-1])
    assert added.min() >= 0 and 0.3 < added.mean() < 0.7


def test_a_series_that_is_no_total_neither_spoils_the_others_nor_is_summed():
    parts = [summed(amounts(260, seed), "M").assign(unique_id=seed) for seed in range(4)]
    noise = np.random.default_rng(0).lognormal(np.log(100), 0.5, 260)
    data = pd.concat([*parts, parts[0].assign(unique_id=9, y=noise)])
    both = fit(data[data.ds < "2023-09-04"]).predict().merge(data)
    is_total = both.unique_id != 9
    np.testing.assert_allclose(both.yhat[is_total], both.y[is_total], atol=150)
    assert both.yhat[~is_total].between(70, 150).all()


@pytest.mark.filterwarnings("ignore::daphne.DaphneWarning")
@pytest.mark.parametrize("sign", [1, -1], ids=["sales", "costs"])
def test_bands_keep_what_is_counted_until_the_total_starts_again(sign, tmp_path):
    data = summed(sign * np.random.default_rng(0).lognormal(4, 1, 385), "M")
    fit(data).save(tmp_path / "model")
    model, last = daphne.load(tmp_path / "model"), sign * data.y.iloc[-1]
    forecast = model.predict(quantiles=[0.001, 0.999], above=sign * (last - 1))
    least = sign * forecast["yhat-q-0.001" if sign > 0 else "yhat-q-0.999"]
    is_january = forecast.ds.dt.month == 1
    assert least[is_january].min() == last
    assert least[~is_january].max() < last / 2
    assert (forecast.filter(like="p-above")[is_january] == (sign > 0)).all(axis=None)
    paths = model.simulate(200)
    assert (sign * paths[paths.ds.dt.month == 1].iloc[:, -1]).min() == last


@pytest.mark.filterwarnings("ignore::daphne.DaphneWarning")
@pytest.mark.parametrize(("gap", "unread"), [(14, 0), (0, 14)], ids=["gap", "unread"])
def test_a_restart_before_the_first_forecast_frees_the_bands(gap, unread):
    data = summed(np.random.default_rng(0).lognormal(4, 1, 385 + unread), "M")
    model = daphne.optimize(data[:385], horizon=14, gap=gap, executor="inline", effort="fast").model
    forecast = model.predict(data.assign(y=data.y[:385]), origin=data.ds.iloc[-1])
    assert (forecast["yhat-lo-80"] < 0.9 * forecast.yhat).all()


def test_a_total_does_not_fall_on_idle_days():
    days = pd.date_range("2023-01-01", periods=500)
    data = summed(np.random.default_rng(0).normal(100, 20, 500) * (days.day_of_week < 5), "Q")
    backtest = fit(data[:400], 7).backtest(data)
    last = backtest.cutoff.map(data.set_index("ds").y)
    is_same = backtest.ds.dt.quarter == backtest.cutoff.dt.quarter
    assert (last - backtest.yhat)[is_same].max() < 1e-6


@pytest.mark.filterwarnings("ignore::daphne.DaphneWarning")
@pytest.mark.parametrize(("period", "pace", "sign"), [("Y", 0.1, 1), ("Y", 0, -1), (None, 0, 1)])
def test_a_total_does_not_fall_after_a_sharp_slowdown(period, pace, sign):
    days = pd.date_range("2021-01-01", periods=900)
    added = sign * amounts(900, seed=1) * (days.day_of_week < 5) * np.where(np.arange(900) < 800, 1, pace)
    data = summed(added, period, start=days[0]) if period else pd.DataFrame({"ds": days, "y": added.cumsum()})
    backtest = daphne.optimize(data[:760], horizon=14, executor="inline").model.backtest(data)
    last = backtest.cutoff.map(data.set_index("ds").y)
    assert (sign * (backtest.yhat - backtest.groupby("cutoff").yhat.shift().fillna(last))).min() == 0
    assert (sign * (backtest["yhat-lo-80" if sign > 0 else "yhat-hi-80"] - last)).min() == 0


def test_a_total_keeps_its_floor_beside_a_series_that_goes_both_ways():
    rng = np.random.default_rng(0)
    parts = [summed(rng.lognormal(4, 1, 250), "M").assign(unique_id=name) for name in "abc"]
    data = pd.concat([*parts, parts[0].assign(unique_id="flag", y=rng.integers(0, 2, 250))])
    least = fit(data).predict(quantiles=[0.001]).groupby("unique_id")["yhat-q-0.001"].min()
    assert least.tolist() == [*(part.y.iloc[-1] for part in parts), 0]


def test_a_meter_that_was_replaced_does_not_fall_on_idle_days():
    days = pd.date_range("2023-01-01", periods=500)
    use = pd.Series(np.random.default_rng(0).normal(100, 20, 500) * (days.day_of_week < 5))
    data = pd.DataFrame({"ds": days, "y": use.groupby(use.index > 290).cumsum() + 5e5 * (use.index <= 290)})
    backtest = fit(data[:400], 7).backtest(data)
    assert (backtest.yhat - backtest.cutoff.map(data.set_index("ds").y)).min() == 0


def test_a_forecaster_of_the_readings_themselves_is_left_as_it_is():
    data = pd.DataFrame({"ds": pd.date_range("2023-01-01", periods=200), "y": 1000.0 + np.arange(200)})
    space = daphne.Space({"forecaster": [daphne.methods.SeasonalNaive()]})
    model = daphne.optimize(data, horizon=7, season=7, space=space, executor="inline").model
    np.testing.assert_array_equal(model.predict().yhat, data.y[-7:])


@pytest.mark.parametrize("sign", [1, -1], ids=["sales", "costs"])
@pytest.mark.parametrize("share", [0, 0.1])
def test_a_fall_within_the_month_is_a_fault(sign, share, tmp_path):
    data = summed(sign * amounts(400), "M")
    fit(data[:300]).save(tmp_path / "model")
    history = data[:380].assign(y=data.y * np.where(data.index == 379, share, 1))
    with pytest.warns(daphne.DaphneWarning, match="removed"):
        forecast = daphne.load(tmp_path / "model").predict(history)
    np.testing.assert_allclose(forecast.yhat, data.y[380:394], atol=120)


@pytest.mark.parametrize(("period", "rows", "late"), [("M", 260, 1), ("M", 260, 14), ("Y", 1105, 5)])
def test_a_total_may_start_again_on_any_day_of_the_month(period, rows, late):
    data = summed(amounts(rows), period).assign(ds=lambda rows: rows.ds + pd.Timedelta(days=late))
    np.testing.assert_allclose(fit(data[:-30], 30).predict().yhat, data.y[-30:], atol=200)


@pytest.mark.parametrize("is_due", [lambda days: days == "2024-01-01", lambda days: days.day == 1])
def test_a_small_fall_at_the_calendar_s_turn_is_no_restart(is_due):
    days = pd.date_range("2023-05-01", "2025-01-15")
    data = pd.DataFrame({"ds": days, "y": 2000 + (amounts(len(days)) - 700 * is_due(days)).cumsum()})
    np.testing.assert_allclose(fit(data[:-30], 30).predict().yhat, data.y[-30:], rtol=0.01)


@pytest.mark.filterwarnings("ignore::daphne.DaphneWarning")
def test_bands_grow_with_what_is_added_since_the_reading_or_the_restart():
    data = summed(amounts(1100), "Y")
    model = fit(data[:600], 60)
    forecast = model.predict(data[data.ds <= "2025-12-01"])
    periods = np.append(np.arange(1, 31), np.arange(1, 31))
    widths = (forecast["yhat-hi-80"] - forecast["yhat-lo-80"]) / (2.56 * 10 * np.sqrt(periods))
    assert widths.between(0.7, 2.2).all()


def test_sample_paths_never_fall_within_the_month():
    paths = fit(summed(np.random.default_rng(0).lognormal(4, 1, 385), "M")).simulate(50)
    steps = paths.groupby(["path", paths.ds.dt.month]).y.diff()
    assert steps.min() >= 0 and steps.median() > 0


def test_a_large_last_order_counts_but_sets_no_pace():
    data = summed(amounts(314) + 6000 * (np.arange(314) == 299), "Y")
    np.testing.assert_allclose(fit(data[:250]).predict(data[:300]).yhat, data.y[300:], atol=150)


def test_a_quarterly_invoice_is_no_fault_and_is_expected_again():
    days = pd.date_range("2023-01-01", "2024-10-10")
    data = summed(amounts(len(days)) + 8000 * days.is_quarter_end, "Y")
    result = daphne.optimize(data[:-20], horizon=20, executor="inline", effort="fast")
    assert result.faults.empty
    np.testing.assert_allclose(result.model.predict().yhat, data.y[-20:], atol=500)
