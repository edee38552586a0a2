"""Holidays, events, dates and covariates reach every forecaster, even one that only repeats the past."""

import re

import holidays
import numpy as np
import pandas as pd
import pytest
from dateutil.easter import easter

import daphne
from daphne import methods as m
from daphne.cli import main
from panels import make_panel

DAYS = pd.date_range("2015-01-01", "2018-12-31")


def noise(rows, size=0.02, seed=0):
    return np.random.default_rng(seed).lognormal(0, size, rows)


def fitted(data, horizon, forecaster=None, **options):
    steps = {"effects": [m.KnownEffects()], "forecaster": [forecaster or m.SeasonalMean()]}
    space = daphne.Space(steps, table=m.Signals())
    return daphne.optimize(data, horizon=horizon, space=space, executor="inline", **options).model


def share_of_truth(times, truth, horizon, **options):
    data = pd.DataFrame({"ds": times, "y": truth * noise(len(times))})
    return fitted(data[:-horizon], horizon, **options).predict()["yhat"].to_numpy() / truth[-horizon:]


def on(month, day):
    return (DAYS.month == month) & (DAYS.day == day)


def test_each_holiday_has_its_own_effect_and_so_has_its_eve():
    truth = (1000 - 300 * (DAYS.day_of_week >= 5)) * np.where(on(12, 25), 0.1, np.where(on(12, 24), 1.5, 1))
    np.testing.assert_allclose(share_of_truth(DAYS, truth, 31, holidays="US"), 1, atol=0.08)


def test_an_eve_too_faint_for_any_one_holiday_is_learned_from_all():
    closed = pd.to_datetime(list(holidays.US(years=range(2015, 2020))))
    truth = 100 * np.where(DAYS.isin(closed), 0.5, np.where(DAYS.isin(closed - pd.Timedelta("1D")), 1.15, 1))
    data = pd.DataFrame({"ds": DAYS, "y": truth * noise(len(DAYS), 0.1)})
    parts = fitted(data[:-10], 4, holidays="US").explain()
    assert 0.1 < parts["Christmas Day"][2] / parts["base"][2] < 0.2


def test_easter_counts_where_it_is_no_public_holiday():
    months = pd.date_range("2008-01-01", "2018-12-01", freq="MS")
    truth = np.array([100 + 50 * (easter(month.year).month == month.month) for month in months])
    np.testing.assert_allclose(share_of_truth(months[:-24], truth[:-24], 12, holidays="US"), 1, atol=0.08)


def test_one_line_of_a_budget_follows_working_days():
    months = pd.date_range("2020-01-01", periods=61, freq="MS")
    days = np.busday_count(*(each.to_numpy("M8[D]") for each in (months[:-1], months[1:])))
    lines = {"fees": 900.0 * days, **{f"cost {at}": np.full(60, -5000.0) for at in range(6)}}
    data = pd.DataFrame({name: y * noise(60, seed=at) for at, (name, y) in enumerate(lines.items())})
    forecast = fitted(data.assign(ds=months[:-1])[:-6], 6, target=list(lines), season=12).predict()
    np.testing.assert_allclose(forecast.query("unique_id == 'fees'")["yhat"], 900 * days[-6:], rtol=0.025)


def test_a_shock_to_all_series_is_not_put_down_to_a_leap_day():
    quarters = pd.date_range("1998-01-01", periods=12, freq="QS")
    shock = np.where(np.arange(12) < 10, 1, 0.1)
    rows = [
        pd.DataFrame({"unique_id": at, "ds": quarters, "y": 100 * shock * noise(12, seed=at)})
        for at in range(40)
    ]
    assert fitted(pd.concat(rows), 4).predict().yhat.max() < 120


def test_no_slow_mover_follows_working_days_by_chance():
    months = pd.date_range("2020-01-01", periods=36, freq="MS")
    data = pd.DataFrame({"unique_id": np.repeat(np.arange(400), 36), "ds": np.tile(months, 400)})
    model = fitted(data.assign(y=np.random.default_rng(0).poisson(0.1, len(data))), 3, season=12)
    assert not any(note.startswith("Found effects") for note in model.notes)


def test_a_closure_is_forecast_and_leaves_no_trace_in_the_next_week():
    data = pd.DataFrame({"ds": DAYS, "y": 100 * ~on(12, 25) * noise(len(DAYS))})
    model = fitted(data[:-10], 7, m.SeasonalNaive(), season=7)
    assert model.predict()["yhat"][3] < 2
    np.testing.assert_allclose(model.predict(history=data[:-3])["yhat"], 100, rtol=0.1)


@pytest.mark.parametrize("freq", ["MS", "ME", "W-MON", "W-SUN"])
def test_easter_moves_between_months_and_weeks(freq):
    times = pd.date_range("2000-01-01", "2016-05-01", freq=freq)
    fridays = pd.to_datetime([easter(year) for year in range(2000, 2017)]) - pd.Timedelta(days=2)
    period = "M" if freq[0] == "M" else "W"
    truth = 100.0 + 30 * times.to_period(period).isin(fridays.to_period(period))
    np.testing.assert_allclose(share_of_truth(times, truth, 8, holidays="DE"), 1, atol=0.05)


@pytest.mark.parametrize("freq", ["B", "3D", "SMS", "QE", "YE"])
def test_an_event_counts_in_the_period_that_it_dates(freq):
    times = pd.date_range("1950-01-01", periods=100, freq=freq)
    marked = np.isin(np.arange(100), [20, 41, 63, 80, 98])
    events = pd.DataFrame({"name": "Sale", "ds": times[marked]})
    np.testing.assert_allclose(share_of_truth(times, 100.0 + 100 * marked, 4, events=events), 1, atol=0.07)


@pytest.mark.parametrize(("factor", "late"), [(6, 0), (0, 0), (6, 1)])
def test_an_extreme_at_an_event_is_no_fault(factor, late):
    dates = np.array([100, 333, 600, 901, 1100, len(DAYS) - 3])
    y = 100 * np.where(np.isin(np.arange(len(DAYS)), dates + late), factor, 1) * noise(len(DAYS))
    events = pd.DataFrame({"name": "Sale", "ds": DAYS[dates]})
    forecast = fitted(pd.DataFrame({"ds": DAYS, "y": y})[:-3], 3, events=events).predict()
    np.testing.assert_allclose(forecast["yhat"], y[-3:], rtol=0.1, atol=2)


def test_a_closure_on_a_regional_holiday_is_no_fault():
    mondays = pd.to_datetime([easter(year) for year in range(2012, 2019)]) + pd.Timedelta(days=1)
    days = pd.date_range("2012-01-01", mondays[-1])
    data = pd.DataFrame({"ds": days, "y": 100 * ~days.isin(mondays) * noise(len(days))})
    assert fitted(data[:-1], 1, holidays="GB").predict()["yhat"][0] < 2


def test_a_peak_keeps_its_week_after_a_year_of_53():
    weeks = pd.date_range("2014-01-06", "2022-01-17", freq="W-MON")
    truth = 100.0 + 100 * (weeks.isocalendar().week.to_numpy() == 51)
    np.testing.assert_allclose(share_of_truth(weeks, truth, 12), 1, atol=0.06)


def test_the_turn_of_the_month_and_paydays():
    days = DAYS[:-20]
    truth = 100.0 * np.where(days.day <= 3, 1.3, 1) * np.where(days == days + pd.offsets.BMonthEnd(0), 2, 1)
    np.testing.assert_allclose(share_of_truth(days, truth, 21), 1, atol=0.05)


def test_months_follow_their_working_days():
    months = pd.date_range("2012-01-01", periods=96, freq="MS")
    truth = 50.0 * np.busday_count(*(each.to_numpy("M8[D]") for each in (months, months.shift(1))))
    np.testing.assert_allclose(share_of_truth(months, truth, 12, season=12), 1, atol=0.035)


@pytest.mark.parametrize(("place", "region"), [("GB", "ENG"), ("DE-augsburg", "Augsburg"), ("CH", "ZH")])
def test_regions_days_are_offered(place, region):
    days = DAYS[:-120]
    off = np.isin(days.date, list(holidays.country_holidays(place[:2], region, range(2015, 2019))))
    shares = share_of_truth(days, 100.0 - 50 * off, 160, holidays=place, holdout=170, season=7)
    np.testing.assert_allclose(shares, 1, atol=0.08)


def test_an_unknown_region_is_refused_with_the_known_ones():
    with pytest.raises(daphne.DataError, match="regions of GB are: ENG"):
        fitted(pd.DataFrame({"ds": DAYS, "y": 1.0}), 7, holidays="GB-Mercia")


def test_noise_and_one_odd_day_make_no_effect():
    y = 100 * noise(1500, 0.1)
    y[700] *= 10
    step = m.KnownEffects()
    np.testing.assert_array_equal(step.fit_transform(make_panel(y)).y, y)


def test_one_bad_week_before_a_holiday_is_not_expected_every_year():
    truth = np.where((DAYS >= "2016-12-18") & (DAYS < "2016-12-25"), 50.0, 100)
    np.testing.assert_allclose(share_of_truth(DAYS, truth, 21, holidays="US"), 1, atol=0.04)


def test_effects_are_amounts_where_the_target_goes_negative():
    flag = np.random.default_rng(1).random(400) < 0.1
    y = 20 * flag + np.random.default_rng(0).normal(size=400)
    adjusted = m.KnownEffects().fit_transform(make_panel(y, known=flag[:, None])).y
    assert adjusted.std() < 1.1


def test_each_series_gets_its_own_elasticity_even_from_sparse_counts():
    rng = np.random.default_rng(0)
    price = rng.choice([0.7, 1, 1.3], (3, 900))
    y = rng.poisson(1.5 * price ** np.array([[-1], [-2], [-3]]))
    step = m.KnownEffects()
    step.fit_transform(make_panel(*y, known=price.reshape(-1, 1)))
    assert step.groups[0].effects.terms == [("log", 0)]
    np.testing.assert_allclose(step.groups[0].effects.slopes[:, 0], [-1, -2, -3, -2], atol=0.35)


@pytest.fixture(scope="module")
def shops():
    days = DAYS[:300]
    sales, fairs = days[[40, 130, 200, 295]], days[[20, 90, 170, 240, 297]]
    sale = days.isin(sales) | days.isin(sales + pd.Timedelta(days=1))
    truth = 100.0 * np.array([(1 + sale) * (1 + 2 * days.isin(fairs)), 1 + sale])
    data = pd.DataFrame(
        {"shop": np.repeat([1, 2], 300), "ds": np.tile(days, 2), "y": truth.ravel() * noise(600)}
    )
    events = pd.concat(
        [
            pd.DataFrame({"name": "Sale", "ds": sales, "end": sales + pd.Timedelta(days=1)}),
            pd.DataFrame({"name": "Fair", "ds": fairs, "shop": 1}),
            pd.DataFrame({"name": "Launch", "ds": days[-2:-1]}),
        ]
    )
    data = data[data["ds"] < days[-7]]
    return data, events, truth[:, -7:].ravel(), fitted(data, 7, series="shop", events=events)


def test_events_apply_to_all_series_or_some_and_are_kept(shops, tmp_path):
    data, _, truth, model = shops
    model.save(tmp_path / "model")
    again = model.refit(data, executor="inline"), daphne.fit(data, model.spec, executor="inline")
    for each in (model, daphne.load(tmp_path / "model"), *again):
        np.testing.assert_allclose(each.predict()["yhat"], truth, rtol=0.05)
    assert "Events that never occur in the history have no effect: 'Launch'." in model.notes


@pytest.mark.parametrize(
    ("scope", "raised"),
    [({"shop": 1}, [1, 1, 0, 0]), ({"item": "b"}, [0, 1, 0, 1]), ({"kind": "TOY "}, [0, 1, 1, 0])],
)
def test_an_event_learned_everywhere_may_next_be_for_some_series(scope, raised, tmp_path):
    past = DAYS[[20, 55, 90]]
    data = pd.concat(
        pd.DataFrame({"shop": shop, "item": item, "kind": kind, "ds": DAYS[:120]})
        for shop, item, kind in [(1, "a", "tool"), (1, "b", "toy"), (2, "a", "toy"), (2, "b", "tool")]
    )
    data["y"] = 100 * (1 + data["ds"].isin(past)) * noise(480)
    rows = [{"ds": day} for day in past] + [
        {"ds": DAYS[120], **scope},
        {"ds": DAYS[150], "shop": 2, "item": "a"},
    ]
    model = fitted(data, 1, series=["shop", "item"], events=pd.DataFrame(rows).assign(name="Sale"))
    assert not any(note.startswith("Events") for note in model.notes)
    model.save(tmp_path / "model")
    for each in (daphne.load(tmp_path / "model"), daphne.fit(data, model.spec, executor="inline")):
        np.testing.assert_allclose(each.predict()["yhat"], 100 + 100 * np.array(raised), rtol=0.05)


def test_events_of_some_series_stay_where_covariates_are_left_to_the_forecaster(shops):
    data, events, truth, _ = shops
    space = daphne.Space({"effects": [m.KnownEffects(covariates=False)], "forecaster": [m.SeasonalMean()]})
    result = daphne.optimize(data, horizon=7, series="shop", events=events, space=space, executor="inline")
    np.testing.assert_allclose(result.model.predict()["yhat"], truth, rtol=0.05)


def test_a_note_says_what_was_found(shops):
    [note] = [note for note in shops[-1].notes if note.startswith("Found effects")]
    sizes = dict(re.findall(r"'(\w+)' \(([-+.\d]+)%", note))
    assert {name: float(size) for name, size in sizes.items()} == pytest.approx(
        {"Sale": 100, "Fair": 200}, rel=0.05
    )


def test_a_refit_takes_newly_announced_dates(shops, tmp_path):
    data, events, _, model = shops
    paths = [str(tmp_path / name) for name in ("model", "data.csv", "events.csv")]
    model.save(paths[0])
    data.to_csv(paths[1], index=False)
    events = pd.concat([events, pd.DataFrame({"name": ["Sale"], "ds": DAYS[293:294]})])
    events.astype({"shop": "Int64"}).to_csv(paths[2], index=False)
    assert main(["refit", *paths[:2], "--events", paths[2], "--executor", "inline", "--quiet"]) == 0
    for each in (daphne.load(paths[0]), daphne.fit(data, model.spec, events=events, executor="inline")):
        assert each.predict()["yhat"][0] == pytest.approx(200, rel=0.05)


def test_events_come_from_a_file(shops, tmp_path):
    data, events, _, model = shops
    events.astype({"shop": "Int64"}).to_csv(tmp_path / "events.csv", index=False)
    other = fitted(data, 7, series="shop", events=tmp_path / "events.csv")
    pd.testing.assert_frame_equal(other.predict(), model.predict())


@pytest.mark.parametrize(
    ("events", "message"),
    [
        ({"ds": ["2015-02-03"]}, "no column 'name'"),
        ({"name": ["a", "b"], "ds": ["2015-02-03", None]}, "no date in row 1"),
        ({"name": ["a"], "ds": ["2015-02-03"], "end": ["2015-02-01"]}, "ends before it starts"),
        ({"name": list(map(str, range(300))), "ds": DAYS[:300]}, "names"),
    ],
)
def test_bad_events_are_refused(shops, events, message):
    with pytest.raises(daphne.DataError, match=f"In events: .*{message}"):
        fitted(shops[0], 7, series="shop", events=pd.DataFrame(events))


@pytest.mark.parametrize("options", [{}, {"holidays": "US"}])
def test_black_friday_and_cyber_monday_move_with_thanksgiving(options):
    days = pd.date_range("2021-06-01", "2024-12-10")
    is_friday = (days.month == 11) & (days.day_of_week == 4) & (days.day >= 23) & (days.day <= 29)
    truth = 100 * (1 + 5 * is_friday + 2 * np.roll(is_friday, 3))
    np.testing.assert_allclose(share_of_truth(days, truth, 28, **options), 1, atol=0.1)


def test_a_quarterly_payment_is_expected_again():
    days = pd.date_range("2022-11-01", "2024-04-30")
    truth = 500 - 9000 * (days.day == 28) - 15_000 * ((days.day == 15) & (days.month % 3 == 1))
    np.testing.assert_allclose(share_of_truth(days, truth, 30), 1, atol=0.1)


@pytest.mark.parametrize(("factor", "amount"), [(1, 3000), (8, 0)], ids=["rent", "a rush"])
def test_a_lump_on_a_slow_day_is_an_amount_or_a_factor_as_it_has_been(factor, amount):
    days = pd.date_range("2022-01-01", "2024-06-10")
    usual = np.where(days.day_of_week >= 5, 40, 100)
    truth = np.where(days.day == 1, factor * usual + amount, usual)
    np.testing.assert_allclose(share_of_truth(days, truth, 14), 1, atol=0.05)


@pytest.mark.parametrize("freq", ["D", "B"])
@pytest.mark.parametrize("factor", [0, 0.3])
def test_one_christmas_is_enough_to_expect_the_next(freq, factor):
    days = pd.date_range("2023-10-01", "2024-12-31", freq=freq)
    truth = 100 * np.where((days.month == 12) & days.day.isin([25, 26]), factor, 1)
    data = pd.DataFrame({"ds": days, "y": truth * noise(len(days))})
    np.testing.assert_allclose(fitted(data[:-10], 10).predict().yhat, truth[-10:], atol=8)


def test_a_closure_of_three_days_is_expected_whole():
    days = pd.date_range("2022-06-01", "2024-10-07")
    truth = 100 * ~((days.month == 10) & (days.day <= 3))
    data = pd.DataFrame({"ds": days, "y": truth * noise(len(days))})
    np.testing.assert_allclose(fitted(data[:-10], 10).predict().yhat, truth[-10:], atol=10)


@pytest.mark.parametrize(("lift", "found"), [(0, 0), (6, 10)])
def test_a_series_that_wanders_has_a_part_of_the_month_only_if_it_is_real(lift, found):
    days, notes = DAYS[:700], []
    for seed in range(10):
        wander = pd.Series(np.random.default_rng(seed).normal(0, 15, 700)).ewm(alpha=0.2).mean()
        data = pd.DataFrame({"ds": days, "y": 200 + wander + lift * (days.day <= 5)})
        notes += fitted(data, 14, m.Naive()).notes
    assert sum("Found effects" in note for note in notes) == found
