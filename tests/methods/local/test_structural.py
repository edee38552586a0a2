"""A few years of months keep their growth and their season."""

import numpy as np
import pandas as pd
import pytest

import daphne
from daphne import methods as m
from panels import fit_and_forecast, make_panel
from series import frame, panel

MONTH = 365.2425 * 86_400 / 12
SHAPE = np.array([0.8, 0.75, 0.9, 0.95, 1, 1, 0.9, 0.85, 1, 1.1, 1.25, 1.6])
TIME = np.arange(60)
SEASON = SHAPE[TIME % 12]
PUSHES = 1 + 0.8 * (TIME % 3 == 2) + 0.7 * (TIME % 12 == 11)


def noisy(truth, seed=0):
    return truth * (1 + 0.03 * np.random.default_rng(seed).normal(size=len(truth)))


def error(forecast, truth):
    return np.abs(np.asarray(forecast) - truth).sum() / np.abs(truth).sum()


def forecast_of(y, **context):
    context = {"horizon": 12, "seasons": (12,), "period_seconds": MONTH} | context
    months = make_panel(np.append(y, np.zeros(context["horizon"] + context.get("gap", 0))), **context)
    return fit_and_forecast([m.Structural()], months, len(y))[0][0]


def default(data):
    return daphne.optimize(data, horizon=12, executor="inline").model


@pytest.mark.parametrize(
    ("truth", "rows", "most"),
    [
        (100 * 1.02**TIME * SEASON, 36, 0.04),
        (-100 * 1.02**TIME * SEASON, 36, 0.04),
        (100 * 1.01**TIME * PUSHES, 36, 0.035),
        (5000 * 0.95**TIME * SEASON, 48, 0.1),
    ],
    ids=["growth", "costs as negatives", "quarter-end pushes", "decay"],
)
def test_the_default_keeps_a_steady_growth(truth, rows, most):
    forecasts = [default(frame(noisy(truth, seed)[:rows], "MS")).predict().yhat for seed in range(3)]
    assert np.mean([error(each, truth[rows : rows + 12]) for each in forecasts]) < most


def test_noise_gets_no_season_and_no_growth():
    assert np.ptp(forecast_of(100 + 10 * np.random.default_rng(0).normal(size=48))) < 10


@pytest.mark.parametrize("scale", [1e-150, 1e-6, 1e9, 1e150, -1])
def test_the_unit_changes_nothing(scale):
    y = noisy(100 * 1.02**TIME * SEASON)
    np.testing.assert_allclose(forecast_of(scale * y), scale * forecast_of(y), rtol=1e-6)


def test_gaps_and_skipped_periods_keep_the_phase():
    truth = 100 * 1.01**TIME * SEASON
    y = noisy(truth)[:45]
    y[[7, 20, 21, 22, 43, 44]] = np.nan
    assert error(forecast_of(y, gap=3), truth[48:]) < 0.04


@pytest.mark.parametrize("y", [[5.0], [0.0] * 30, [7.0] * 30])
def test_a_constant_stays(y):
    np.testing.assert_allclose(forecast_of(y), y[0], atol=1e-9)


def among_stores(truth, rows):
    stores = panel({f"store {i}": noisy(100 * i * SEASON, i)[:48] for i in range(1, 11)}, "MS")
    young = frame(noisy(truth)[:48], "MS").assign(unique_id="young")[-rows:]
    return stores, young


@pytest.mark.parametrize(
    ("truth", "rows", "most"),
    [(300 * SEASON, 3, 0.05), (300 * SEASON, 5, 0.05), (300.0 + 0 * TIME, 14, 0.05), (1.06**TIME, 18, 0.18)],
    ids=["three months", "five months", "flat", "growing"],
)
@pytest.mark.filterwarnings("ignore::daphne.DaphneWarning")
def test_a_young_series_borrows_the_season_only_if_it_fits(truth, rows, most):
    forecast = default(pd.concat(among_stores(truth, rows))).predict()
    assert error(forecast.yhat[forecast.unique_id == "young"], truth[48:]) < most


def test_a_series_first_seen_at_a_forecast_borrows_it_too(tmp_path):
    stores, young = among_stores(300 * SEASON, 4)
    default(stores).save(tmp_path / "model")
    with pytest.warns(daphne.DaphneWarning, match="a simple one"):
        forecast = daphne.load(tmp_path / "model").predict(young)
    assert error(forecast.yhat, 300 * SEASON[48:]) < 0.05


def levelling(rows, seed):
    return 97 / (1 + np.exp((0.42 - np.arange(rows) / rows) * 9.5)) + np.random.default_rng(seed).normal(
        0, 0.5, rows
    )


@pytest.mark.parametrize("seed", range(3))
def test_a_share_that_levels_off_does_not_speed_up(seed):
    y = levelling(66, seed)
    assert error(forecast_of(y[:48]), y[48:60]) < 0.03
    model = daphne.optimize(frame(y[:48], "MS"), horizon=18, executor="inline").model
    assert error(model.predict().yhat, y[48:]) < 0.08


def test_smoothing_follows_a_bend_only_if_it_may_choose_its_trend():
    y = levelling(66, 0)
    days = make_panel(y, horizon=18)
    free, damped = (fit_and_forecast([m.ETS(trend=trend)], days, 48)[0][0] for trend in ("auto", "damped"))
    assert error(free, y[48:]) < 0.8 * error(damped, y[48:])


@pytest.mark.parametrize(("rival_noise", "least", "most"), [(0.05, 0.5, 1), (0.002, 0, 0.1)])
def test_a_short_series_leans_on_the_structural_models_unless_they_are_far_behind(rival_noise, least, most):
    y = noisy(100 * SEASON)
    told = np.resize(y * np.random.default_rng(1).normal(1, rival_noise / 2, 60), 72)

    class Told(m.SeriesForecaster):
        def forecast(self, history, origins):
            return told[history.position[origins[:, None] + history.context.leads]]

    space = daphne.Space({"forecaster": [m.Structural(), Told()]})
    members = daphne.optimize(frame(y, "MS"), horizon=12, space=space, executor="inline").model.members
    assert least <= members.weight[members.chain.astype(str) == "structural"].sum() <= most


def weeks(mean, rows, seed):
    y = mean * np.random.default_rng(seed).normal(1, 0.04, len(mean))
    model = daphne.optimize(frame(y[:rows], "W"), horizon=13, executor="inline").model
    return model.predict(), y[rows : rows + 13]


def wave(start):
    return 100 + 40 * np.sin(2 * np.pi * (np.arange(80) + start) / 52.18)


def test_little_more_than_a_year_of_weeks_shows_a_smooth_season():
    errors = [error(weeks(wave(start), 66, start)[0].yhat, wave(start)[66:79]) for start in range(0, 52, 9)]
    assert np.mean(errors) < 0.06


@pytest.mark.parametrize("seed", range(3))
def test_growth_from_year_to_year_does_not_blow_up_the_first_bands(seed):
    forecast, y = weeks(wave(17 * seed) * 1.01 ** np.arange(80), 60, seed)
    assert ((forecast["yhat-hi-80"] - forecast["yhat-lo-80"]) / y).mean() < 0.5
    assert ((forecast["yhat-lo-95"] <= y) & (y <= forecast["yhat-hi-95"])).mean() > 0.7


def own_forecast(y, origins, **context):
    data, method = make_panel(y, **context), m.Structural()
    method.fit(data)
    return method.forecast(data, np.array(origins))


@pytest.mark.parametrize(("seconds", "season"), [(3600, 24), (86_400, 7), (7 * 86_400, 52), (MONTH, 12)])
@pytest.mark.parametrize("sign", [1, -1])
def test_its_own_band_holds_about_four_fifths(seconds, season, sign):
    rng, rows = np.random.default_rng(0), np.arange(2000)
    y = sign * (500 + 20 * np.sin(2 * np.pi * rows / season) + rng.normal(0, 1, 2000).cumsum())
    y += rng.normal(0, 3, 2000)
    origins = rows[120:-6:6]
    low, high = own_forecast(y, origins, horizon=6, seasons=(season,), period_seconds=seconds).quantiles
    truth = y[origins[:, None] + 1 + np.arange(6)]
    assert 0.72 < ((low < truth) & (truth < high)).mean() < 0.88


def test_it_has_no_band_from_a_few_values_or_equal_ones():
    y = np.concatenate([[5.0, 9, 7], np.full(70, 8.0), noisy(np.full(20, 8.0))])
    forecast = own_forecast(y, [2, 70, 85], horizon=3, period_seconds=MONTH)
    assert np.isfinite(forecast.point).all()
    assert np.isfinite(forecast.quantiles).all(axis=(0, 2)).tolist() == [False, False, True]


@pytest.mark.filterwarnings("ignore::daphne.DaphneWarning")
def test_a_series_with_no_band_does_not_fail_the_chain():
    data = panel({"steady": np.full(48, 7.0), "noisy": noisy(100 * SEASON)[:48]}, "MS")
    space = daphne.Space({"forecaster": [m.Structural()]})
    forecast = daphne.optimize(data, horizon=6, space=space, executor="inline").model.predict()
    assert forecast.notna().all(axis=None)
    np.testing.assert_allclose(forecast.yhat[forecast.unique_id == "steady"], 7)


def test_an_s_curve_is_not_sped_up_by_logarithms():
    truth = 50 + 1000 / (1 + np.exp((35 - TIME) / 6))
    histories = (truth[:48] + np.random.default_rng(seed).normal(0, 8, 48) for seed in range(3))
    assert np.mean([error(default(frame(y, "MS")).predict().yhat, truth[48:]) for y in histories]) < 0.12


def test_a_month_with_no_sale_does_not_make_a_fading_part_fall_in_a_line():
    rate = 25 * np.exp(-np.arange(72) / 22)
    parts = np.random.default_rng(0).poisson(rate[:60], (100, 60)).astype(float)
    parts[:, 55] = 0
    forecasts = np.array([forecast_of(y) for y in parts]).clip(min=0)
    assert forecasts[:, -1].mean() > 0.25 * rate[-1]
    assert 0.45 < forecasts.mean() / rate[60:].mean() < 1
