from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import nbinom, norm

import daphne
from daphne import DaphneWarning, DataError
from daphne.methods.forecast import Forecast
from daphne.serving.distribution.counts import Demand, NegativeBinomial
from daphne.serving.distribution.own_bands import MOST_APART, OwnBands
from daphne.serving.distribution.wanted import Wanted
from daphne.serving.forecasting import look_ahead
from series import frame, panel, quick, seasonal


@pytest.fixture(scope="module")
def moody():
    """A walk whose steps are calm and wild by turns, and a backtest of it."""
    wild = np.arange(6000) // 150 % 2 == 1
    data = frame(5000 + (np.random.default_rng(0).normal(size=6000) * np.where(wild, 5, 1)).cumsum(), "h")
    model = quick(data[:3000], 6, space=daphne.Space({"forecaster": ["naive"]})).model
    backtest = model.backtest(data, level=(50, 80, 95), quantiles=(0.0001, 0.1, 0.5, 0.9999))
    return model, backtest.assign(wild=wild[backtest.cutoff.map(dict(zip(data.ds, data.index, strict=True)))])


@pytest.mark.parametrize("level", [50, 80, 95])
def test_bands_hold_their_level_at_every_lead(moody, level):
    backtest = moody[1]
    inside = backtest.y.between(backtest[f"yhat-lo-{level}"], backtest[f"yhat-hi-{level}"])
    np.testing.assert_allclose(inside.groupby(backtest.ds - backtest.cutoff).mean(), level / 100, atol=0.05)


def test_bands_nest_and_agree_with_the_quantiles(moody):
    backtest = moody[1]
    order = ["q-0.0001", "lo-95", "lo-80", "lo-50", "q-0.5", "hi-50", "hi-80", "hi-95", "q-0.9999"]
    assert (np.diff(backtest[[f"yhat-{name}" for name in order]], axis=1) > 0).all()
    np.testing.assert_allclose(backtest["yhat-q-0.1"], backtest["yhat-lo-80"])
    np.testing.assert_allclose(backtest["yhat-q-0.5"], backtest.yhat)


def test_bands_widen_with_volatility_and_lead(moody):
    backtest = moody[1]
    width = backtest["yhat-hi-80"] - backtest["yhat-lo-80"]
    assert width[backtest.wild].median() > 3 * width[~backtest.wild].median()
    by_lead = width.groupby(backtest.ds - backtest.cutoff).mean()
    assert by_lead.iloc[-1] / by_lead.iloc[0] == pytest.approx(np.sqrt(6), rel=0.2)


@pytest.mark.filterwarnings("ignore:The bands were calibrated on")
@pytest.mark.parametrize("probability", [0.0001, 0.3, 0.9, 0.9999])
def test_the_chance_above_a_quantile_is_its_complement(moody, probability):
    limit = moody[0].predict(level=(), quantiles=probability).iloc[2, -1]
    assert moody[0].predict(level=(), above=limit).iloc[2, -1] == pytest.approx(1 - probability, rel=1e-6)


def test_limits_outside_the_bounds_are_certain():
    forecast = quick(frame(seasonal()), bounds=(45, 55)).model.predict(above=(44, 55))
    assert (forecast["p-above-44"] == 1).all()
    assert (forecast["p-above-55"] == 0).all()


@pytest.mark.parametrize("options", [{"level": 0.8}, {"level": 100}, {"quantiles": 1}, {"above": "high"}])
def test_bad_requests_are_refused(moody, options):
    with pytest.raises(DataError, match=next(iter(options))):
        moody[0].predict(**options)


@pytest.mark.parametrize("decimals", [0, 1])
def test_the_chance_above_zero_is_the_chance_of_any_sale_or_rain(decimals):
    rng = np.random.default_rng(0)
    data = frame((rng.random(1000) < 0.15) * (0.5 + rng.exponential(4, 1000)).round(decimals))
    backtest = quick(data[:700]).model.backtest(data, above=0)
    assert backtest["p-above-0"].mean() == pytest.approx(0.15, abs=0.07)


NAIVE = daphne.Space({"forecaster": ["naive"]})
MEAN = daphne.Space({"forecaster": [daphne.methods.SeasonalMean()]})


@pytest.mark.parametrize(("is_walk", "least", "most"), [(True, 3, 5), (False, 0.7, 1.5)])
def test_bands_count_the_lead_from_the_last_real_value(is_walk, least, most):
    """After 14 missing days, a random walk's first band is the root of 15 times as wide."""
    steps = np.random.default_rng(0).normal(size=1000)
    data = frame(500 + (steps.cumsum() if is_walk else steps))
    model = quick(data, 3, space=NAIVE if is_walk else MEAN, season=1).model
    fresh, stale = model.predict(), model.predict(origin=data.ds.iloc[-1] + pd.Timedelta(days=14))
    widths = [(each["yhat-hi-80"] - each["yhat-lo-80"])[0] for each in (fresh, stale)]
    assert least < widths[1] / widths[0] < most


def test_quantiles_suit_slow_and_fast_items_alike():
    means = np.geomspace(0.1, 20, 60)
    y = np.random.default_rng(0).negative_binomial(3, 3 / (3 + means[:, None]), (60, 150))
    space = daphne.Space({"forecaster": [daphne.methods.IMAPA()]})
    model = quick(panel(dict(enumerate(y))), 2, space=space, metric="rmse").model
    forecast = model.predict(quantiles=(0.5, 0.95), above=0)[::2]
    for name, expected in (
        ("yhat-q-0.95", nbinom.ppf(0.95, 3, 3 / (3 + means))),
        ("p-above-0", nbinom.sf(0, 3, 3 / (3 + means))),
    ):
        thirds = forecast[name].to_numpy().reshape(3, -1).sum(axis=1)
        np.testing.assert_allclose(thirds, expected.reshape(3, -1).sum(axis=1), rtol=0.2)
    assert (forecast["yhat-q-0.5"][:10] == 0).all()
    assert (forecast.yhat[:10] > 0).all()


def test_count_quantiles_are_those_of_the_negative_binomial():
    mean, excess = np.meshgrid([0.01, 1, 30], [0.001, 2, 90])
    probabilities = np.array([0.01, 0.5, 0.9999])
    expected = nbinom.ppf(probabilities, (mean / excess)[..., None], 1 / (1 + excess[..., None]))
    counts = NegativeBinomial(mean, excess, np.ones((3, 1)), whole=True, pack=np.ones((3, 1)))
    np.testing.assert_array_equal(counts.quantiles(probabilities), expected)


def test_the_median_of_a_skewed_target_lies_below_its_mean():
    data = frame(np.random.default_rng(0).exponential(10, 1500))
    forecast = quick(data, 1, metric="rmse").model.predict(quantiles=0.5)
    assert forecast["yhat-q-0.5"][0] / forecast.yhat[0] == pytest.approx(np.log(2), abs=0.1)


def test_a_members_own_quantiles_shape_the_bands():
    class Informed(daphne.methods.SeriesForecaster):
        """Knows that Mondays are wild."""

        def forecast(self, history, origins):
            spread = np.where(history.position[origins[:, None] + history.context.leads] % 7, 1.0, 8.0)
            return Forecast(np.full(spread.shape, 100.0), (0.1, 0.9), 100 + np.array([-spread, spread]))

    data = frame(100 + np.random.default_rng(0).normal(size=70) * np.where(np.arange(70) % 7, 1, 8))
    forecast = quick(data, 3, space=daphne.Space({"forecaster": [Informed()]}), season=1).model.predict()
    width = forecast["yhat-hi-80"] - forecast["yhat-lo-80"]
    assert width[0] > 3 * width[1]


def test_too_few_errors_for_a_band_are_flagged():
    result = quick(frame(np.random.default_rng(0).normal(50, 3, 24)), 1, space=NAIVE)
    assert any("too few to check a 95% band" in note for note in result.notes)
    with pytest.warns(DaphneWarning, match="too few to check a 99% band"):
        result.model.predict(level=99)


@pytest.mark.filterwarnings("error::daphne.DaphneWarning")
def test_a_trend_that_meets_the_inferred_floor_is_flagged():
    data = frame(1050 - 10 * np.arange(100) + np.random.default_rng(0).normal(0, 2, 100))
    with pytest.warns(DaphneWarning, match="floor at zero"):
        quick(data, 20).model.predict()
    quick(data, 20, bounds=(0, None)).model.predict()


def test_bands_follow_errors_that_the_history_alone_does_not_show():
    """A drift hardly adds to the daily changes, but a mean of the past falls behind it."""
    data = frame(100 + np.random.default_rng(0).normal(size=440) + 0.8 * np.arange(-400, 40).clip(0))
    model = quick(data[:400], 4, space=MEAN, season=1).model
    state = model.state
    bands = replace(state.predictor.bands, following=None)
    fixed = daphne.Model(replace(state, predictor=replace(state.predictor, bands=bands)))
    forecasts = [each.predict(data[:436]) for each in (model, fixed)]
    widths = [(each["yhat-hi-80"] - each["yhat-lo-80"]).mean() for each in forecasts]
    assert widths[0] > 1.5 * widths[1]
    np.testing.assert_allclose(model.backtest(data)["yhat-hi-80"][-4:], forecasts[0]["yhat-hi-80"])


@pytest.mark.parametrize("whole", [False, True])
def test_amounts_in_lots_are_zero_or_spread_evenly(whole):
    lots = NegativeBinomial(
        np.full((2, 1), 5.0), np.full((2, 1), 15.0), np.array([[1.0], [40]]), whole, np.ones((2, 1))
    )
    probabilities = np.array([0.3, 0.5, 0.51, 0.99])
    quantiles = lots.quantiles(probabilities)
    assert (quantiles[..., 0] == 0).all()
    assert 0 < quantiles[1, 0, 1] < quantiles[1, 0, 2]
    assert (quantiles == quantiles.round()).all() == whole
    chances = [lots.chance_up_to(quantiles[..., at])[1, 0] for at in (1, 2, 3)]
    np.testing.assert_allclose(chances, probabilities[1:], atol=0.003)


def test_bands_reach_a_value_that_always_recurs():
    day = np.arange(600) % 6 < 3
    data = frame(day * np.random.default_rng(0).normal(0, 10, 600), "4h")
    model = quick(data, 6, space=daphne.Space({"forecaster": ["seasonal-mean"]}), season=6).model
    outlook, bounds = look_ahead(model.state, model.state.history, None)
    columns = Wanted().columns(replace(outlook, yhat=outlook.yhat + 3), model.state.predictor.bands, bounds)
    assert (columns["yhat-lo-80"][3:] <= 0).all()


@pytest.mark.filterwarnings("ignore::daphne.DaphneWarning")
def test_bands_allow_for_a_covariate_beyond_its_range():
    rng = np.random.default_rng(0)
    booked = 100 * np.exp(rng.normal(0, 0.25, 207))
    booked[-2:] = 500
    data = frame(0.95 * booked + 20 + rng.normal(0, 4, 207), booked=booked)
    model = daphne.optimize(data[:200], horizon=7, known="booked", executor="inline").model
    forecast = model.predict(future=data[200:].drop(columns="y"))
    assert (forecast["yhat-hi-95"][-2:] > 495).all()
    assert ((forecast["yhat-hi-95"] - forecast["yhat-lo-95"])[:5] < 40).all()


def test_bands_reach_a_new_pattern_that_only_some_members_follow():
    y = seasonal(364)
    y[[345, 352, 359]] *= 4
    forecast = daphne.optimize(frame(y), horizon=7, executor="inline").model.predict()
    assert forecast["yhat-hi-95"][2] > y[359] > 2 * forecast["yhat-hi-95"].drop(2).max()


@pytest.mark.filterwarnings("ignore::daphne.DaphneWarning")
def test_a_time_index_widens_no_band():
    data = frame(seasonal(400) + 0.5 * np.arange(400), index=np.arange(400.0))
    model = daphne.optimize(data[:300], horizon=7, known="index", effort="fast", executor="inline").model
    forecast = model.predict(data[:393], future=data[393:].drop(columns="y"))
    assert (forecast["yhat-hi-80"] - forecast["yhat-lo-80"]).max() < 10


def test_a_network_widens_the_side_that_a_covariate_threatens():
    rng = np.random.default_rng(0)
    storm = rng.random(3002) < 0.3
    storm[-2:] = True, False
    shock = rng.normal(size=3002)
    data = frame(100 + np.where(storm & (shock < 0), 10, 1) * shock).assign(storm=storm * 1)
    space = daphne.Space({"forecaster": [daphne.methods.Perceptron()]}, table=daphne.methods.Signals())
    model = quick(data[:-2], 2, space=space, known="storm", season=1).model
    forecast = model.predict(future=data[-2:].drop(columns="y"), above=90)
    below, above = forecast.yhat - forecast["yhat-lo-80"], forecast["yhat-hi-80"] - forecast.yhat
    assert below[0] > 3 * max(above[0], below[1], above[1])
    chance = forecast.filter(like="above").iloc[:, 0]
    assert chance[0] < 0.95 < chance[1]


@pytest.mark.parametrize("form", ["deciles", "quartiles", "paths"])
def test_a_forecasts_spread_is_that_of_its_80_band_in_any_form(form):
    point, chances = np.zeros((1, 1)), {"deciles": (0.1, 0.5, 0.9), "quartiles": (0.25, 0.75)}.get(form)
    scores = norm.ppf(chances or np.linspace(0.0005, 0.9995, 1000))[:, None, None]
    values = scores * np.where(scores < 0, 1, 3)
    forecast = Forecast(point, chances, values) if chances else Forecast(point, paths=values)
    assert forecast.spread()[0, 0] == pytest.approx([1.2816, 3 * 1.2816], rel=0.01)


def test_a_member_that_is_far_too_sure_does_not_narrow_the_bands():
    class Cocksure(daphne.methods.SeriesForecaster):
        def forecast(self, history, origins):
            point = np.full((len(origins), history.context.horizon), 100.0)
            return Forecast(point, (0.1, 0.9), np.array([point - 0.3, point + 0.3]))

    data = frame(np.random.default_rng(0).normal(100, 1, 1000))
    forecast = quick(data, 1, space=daphne.Space({"forecaster": [Cocksure()]}), season=1).model.predict()
    assert (forecast["yhat-hi-80"] - forecast["yhat-lo-80"])[0] == pytest.approx(2 * 1.28, rel=0.25)


def test_bands_allow_for_a_holiday_whose_effect_differs_by_year():
    days, rng = pd.date_range("2019-01-01", "2022-12-31"), np.random.default_rng(0)
    is_christmas = (days.month == 12) & (days.day == 25)
    y = rng.normal(200, 2, len(days))
    y[is_christmas] = 90, 110, 100, 112
    data = pd.DataFrame({"ds": days, "y": y})[:-10]
    forecast = daphne.optimize(data, horizon=7, holidays="US", executor="inline").model.predict()
    width = forecast["yhat-hi-95"] - forecast["yhat-lo-95"]
    assert forecast["yhat-lo-95"][3] < 90 < 112 < forecast["yhat-hi-95"][3]
    assert width[3] > 3 * width[0]


@pytest.mark.filterwarnings("ignore::daphne.DaphneWarning")
def test_members_do_not_hold_the_bands_back_in_a_series_that_has_turned_wild():
    class Unmoved(daphne.methods.SeriesForecaster):
        def forecast(self, history, origins):
            point = np.full((len(origins), history.context.horizon), 100.0)
            return Forecast(point, (0.1, 0.9), np.array([point - 1.28, point + 1.28]))

    noise = np.random.default_rng(0).normal(size=2000)
    data = frame(100 + noise * np.where(np.arange(2000) < 600, 1, 4))
    space = daphne.Space({"forecaster": [Unmoved()]})
    forecast = quick(data[:600], 1, space=space, season=1, repair=False).model.predict(data[:660])
    assert (forecast["yhat-hi-80"] - forecast["yhat-lo-80"])[0] > 0.65 * 4 * 2 * 1.28


@pytest.mark.filterwarnings("ignore::daphne.DaphneWarning")
def test_a_running_total_s_bands_never_fall(tmp_path):
    pace = np.exp(-(np.arange(105) - 70) / 14)
    y = np.random.default_rng(0).poisson(2000 * pace / (1 + pace) ** 2).cumsum()
    daphne.optimize(frame(y), horizon=45, executor="inline").model.save(tmp_path / "model")
    model = daphne.load(tmp_path / "model")
    assert model.predict()["yhat-lo-95"].min() == y[-1] <= model.simulate(50).iloc[:, -1].min()
    corrected = frame(y - 300 * (np.arange(105) >= 100))
    assert model.predict(corrected)["yhat-lo-95"].min() < y[-1] - 1000


def test_bands_widen_on_promotions_whose_lift_varies():
    rng = np.random.default_rng(0)
    is_on = rng.random(3000) < 0.1
    y = np.exp(5 + is_on * rng.normal(0.7, 0.3, 3000) + rng.normal(0, 0.1, 3000))
    data = frame(y).assign(promo=is_on * 1)
    space = daphne.Space({"effects": [daphne.methods.KnownEffects()], "forecaster": [daphne.methods.ETS()]})
    backtest = (
        quick(data[:1000], space=space, known="promo").model.backtest(data).merge(data[["ds", "promo"]])
    )
    held = backtest.y.between(backtest["yhat-lo-80"], backtest["yhat-hi-80"]).groupby(backtest.promo).mean()
    assert held.between(0.7, 0.9).all()


@pytest.mark.parametrize(("is_scheduled", "countable"), [(True, False), (False, True)])
def test_zeros_at_night_do_not_make_large_amounts_counts(is_scheduled, countable):
    rng = np.random.default_rng(0)
    is_on = np.arange(24 * 30) % 24 > 11 if is_scheduled else rng.random(24 * 30) > 0.5
    data = frame(is_on * rng.integers(3000, 9000, len(is_on)), "h")
    state = quick(data, 24, space=daphne.Space({"forecaster": ["seasonal-mean"]}), season=24).model.state
    assert Demand.of(look_ahead(state, state.history, None)[0], whole=True).countable.tolist() == [countable]


def test_a_members_narrower_band_is_believed_once_a_series_has_calmed_down():
    state = quick(frame(seasonal(300))).model.state
    bands, outlook = state.predictor.bands, look_ahead(state, state.history, None)[0]
    calm = replace(outlook, scales=100 * outlook.scales, spread=np.full_like(outlook.spread, 1e-3))
    widths = [replace(bands, own=own).widths(calm) for own in (OwnBands(1.0, 1.0), None)]
    np.testing.assert_allclose(widths[0], widths[1] / MOST_APART)
