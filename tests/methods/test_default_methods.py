import numpy as np
import pandas as pd
import pytest

from daphne import _core
from daphne import methods as m
from daphne.panel.rolling import rolling_last, rolling_mean, rolling_median
from panels import fit_and_forecast, make_panel
from series import seasonal


def holed(rows, seed):
    rng = np.random.default_rng(seed)
    return np.where(rng.random(rows) < 0.3, np.nan, rng.normal(size=rows))


@pytest.mark.parametrize(("count", "stride"), [(1, 1), (5, 1), (4, 7), (300, 2)])
def test_rolling_statistics_match_pandas(count, stride):
    panel = make_panel(holed(90, 0), holed(40, 1))
    groups = pd.Series(panel.y).groupby([panel.series, panel.position % stride])
    for ours, name in ((rolling_mean, "mean"), (rolling_median, "median")):
        expected = groups.transform(lambda y, name=name: getattr(y.rolling(count, min_periods=1), name)())
        np.testing.assert_allclose(ours(panel, panel.y, count, stride), expected, atol=1e-12)
    held = groups.ffill(limit=count - 1) if count > 1 else panel.y
    np.testing.assert_array_equal(rolling_last(panel, panel.y, count, stride), held)


def test_a_decaying_mean_matches_pandas_and_is_bit_equal_wherever_the_history_starts():
    panel = make_panel(holed(200, 0))
    expected = pd.Series(panel.y).ewm(alpha=0.3).mean()
    np.testing.assert_allclose(rolling_mean(panel, panel.y, 150, decay=0.7), expected, atol=1e-12)
    late = panel.take(panel.position >= 37)
    whole, cut = (rolling_mean(each, each.y, 9, 3, 0.8)[-100:] for each in (panel, late))
    np.testing.assert_array_equal(whole, cut)


def test_log_matches_numpy_and_is_finite_below_zero():
    panel, step = make_panel([1.0, 2, 9]), m.Log(offset=0.25)
    np.testing.assert_allclose(step.fit_transform(panel).y, np.log(panel.y + 1))
    assert step.transform(make_panel([-5.0])).y == [-5]


def test_clipping_takes_the_spike_and_leaves_the_season():
    y = seasonal(200, noise=0.5)
    y[150] += 60
    cleaned = m.ClipSpikes(limit=4).transform(make_panel(y, seasons=(7,))).y
    assert cleaned[150] < y[150] - 50
    assert np.abs(np.delete(cleaned - y, 150)).max() < 1


def test_the_fills():
    y = np.array([1.0, 10, 3, 20, np.nan, np.nan, np.nan])
    panel = make_panel(y, seasons=(2,))
    np.testing.assert_array_equal(m.Hold(limit=2).transform(panel).y[4:], [20, 20, np.nan])
    np.testing.assert_array_equal(m.SeasonalFill().transform(panel).y[4:], [2, 15, 2])
    sensor = np.arange(50.0)
    panel = make_panel(np.where(sensor == 40, np.nan, 3 * sensor + 1), past=sensor[:, None])
    assert m.CovariateFill().fit_transform(panel).y[40] == pytest.approx(121)


def test_forgetting_halves_weights_each_half_life():
    table = m.Forgetting(half_life=0.25).fit_transform(m.Lags().fit_transform(make_panel(seasonal(100))))
    assert table.weight[[-1, -26, -51]] == pytest.approx([1, 0.5, 0.25])


def test_trees_that_loop_or_overrun_are_refused():
    one = np.zeros(1, np.int32)
    for left, feature in ((one, one), (~one, one + 5)):
        with pytest.raises(ValueError, match="do not fit"):
            _core.forest_sum(np.zeros((1, 2), np.float32), one, feature, np.zeros(1), left, ~one, np.zeros(1))


def error_of(forecaster, panel, rows):
    forecast, truth = fit_and_forecast([m.Signals(), forecaster], panel, rows)
    return np.abs(forecast - truth).mean()


def test_ridge_shrugs_off_wild_targets():
    rng = np.random.default_rng(0)
    x = rng.normal(size=1500)
    y = 5 * x + rng.normal(0, 0.1, 1500)
    y[rng.choice(900, 30)] += 80
    assert error_of(m.Ridge(), make_panel(y, known=x[:, None]), 1200) < 0.25


def test_local_ridges_learn_slopes_of_their_own():
    x = np.random.default_rng(0).normal(size=2000)
    by_phase = make_panel(x * (np.arange(2000) % 2 * 2 - 1), known=x[:, None], seasons=(2,))
    by_series = make_panel(x[:1000], -x[1000:], known=x[:, None])
    for local, panel, rows in (("phase", by_phase, 1600), ("series", by_series, 800)):
        assert error_of(m.Ridge(local), panel, rows) < 0.3 * error_of(m.Ridge(), panel, rows)


@pytest.mark.parametrize("forecaster", [m.Boosting(), m.Boosting(start="ridge"), m.Perceptron()])
def test_trees_and_the_network_learn_an_interaction_that_a_ridge_cannot(forecaster):
    x = np.random.default_rng(0).uniform(0, 2, (6000, 2))
    panel = make_panel(np.minimum(x[:, 0], x[:, 1]), known=x)
    assert error_of(forecaster, panel, 5500) < 0.6 * error_of(m.Ridge(), panel, 5500)


def test_an_anchor_lets_trees_follow_a_trend_past_the_training_range():
    panel = make_panel(np.arange(600) + seasonal(600), seasons=(7,))
    forecast, truth = fit_and_forecast([m.Signals(), m.Anchor(), m.Boosting()], panel, 400)
    assert np.abs(forecast - truth).mean() < 2 < 50 < error_of(m.Boosting(), panel, 400)


@pytest.mark.parametrize(("growth", "later", "most"), [(0, 0, 10.6), (0, 5, 50), (0.05, 0, 50)])
def test_a_forecast_stays_near_a_top_that_has_always_held(growth, later, most):
    y = np.tile([-10.0, 0, 10, 0], 100) + growth * np.arange(400)
    lags, anchor = m.Lags(), m.Anchor()
    anchor.fit_transform(lags.fit_transform(make_panel(y)))
    table = lags.transform(make_panel(np.r_[y + later, np.nan]), np.array([399]))
    wild = 50 - anchor.restore(np.zeros(1), table) if most == 50 else 100
    restored = anchor.restore(wild / anchor.scales_, table)
    assert restored == pytest.approx(most)
