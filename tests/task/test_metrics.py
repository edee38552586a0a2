import numpy as np
import pytest
from sklearn import metrics as reference

from daphne import DataError
from daphne.task.metrics import Truth, pinball, resolve_metric, root_scales, series_scales
from panels import make_panel

Y, YHAT = np.array([1.0, 2, 4, 9]), np.array([2.0, 2, 3, 6])
TRUTH = Truth(np.arange(4), Y, np.zeros(4, int), np.full(4, 0.25), np.full(4, 2.0), np.full(4, 3.0))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("MAE", reference.mean_absolute_error(Y, YHAT)),
        ("rmse", reference.root_mean_squared_error(Y, YHAT)),
        ("mase", 1.25 / 2),
        ("rmsse", reference.root_mean_squared_error(Y, YHAT) / 3),
        ("wape", 5 / 16),
        ("sMAPE", 200 * (1 / 3 + 0 + 1 / 7 + 3 / 15) / 4),
        ("r", np.corrcoef(Y, YHAT)[0, 1]),
        ("r squared", reference.r2_score(Y, YHAT)),
        ("d_r", 1 - 5 / 20),
    ],
)
def test_metrics_match_their_definitions(name, expected):
    assert resolve_metric(name).score(TRUTH, YHAT) == pytest.approx(expected)


def test_pinball_is_twice_the_mean_loss_of_three_scaled_quantiles():
    quantiles = {0.1: YHAT - 1, 0.5: YHAT, 0.9: YHAT + 2}
    losses = [reference.mean_pinball_loss(Y / 2, each / 2, alpha=level) for level, each in quantiles.items()]
    assert pinball(TRUTH, *quantiles.values()) == pytest.approx(2 * np.mean(losses))


def test_rmsse_takes_each_series_root_and_wape_pools_all_values():
    truth = Truth(np.arange(4), Y, np.array([0, 1, 1, 1]), np.array([3, 1, 1, 1]) / 6, np.ones(4), np.ones(4))
    assert resolve_metric("rmsse").score(truth, YHAT) == pytest.approx((1 + np.sqrt(10 / 3)) / 2)
    assert resolve_metric("wape").score(truth, YHAT) == pytest.approx(5 / 16)


def test_the_squared_scale_starts_with_the_first_sale():
    assert root_scales(make_panel(np.array([0, 0, 0, 0, 2, 0, 2])), 1).tolist() == [2]


def test_dr_turns_negative_for_errors_beyond_twice_the_spread():
    assert resolve_metric("dr").score(TRUTH, Y + 10) == pytest.approx(20 / 40 - 1)


def test_performance_follows_the_papers_scale():
    assert resolve_metric("dr").performance(1 - 0.5, naive_loss=1) == pytest.approx(0.75)
    assert resolve_metric("mae").performance(3, naive_loss=6) == pytest.approx(1 / 1.5)


def test_a_users_metric_may_be_negative():
    metric = resolve_metric(lambda y, yhat: -1.0)
    assert 1 > metric.performance(-5, -1) > metric.performance(-1, -1) > metric.performance(9, -1) > 0


def test_zero_scales_fall_back_on_size_then_on_other_series():
    panel = make_panel(np.arange(10) * 3.0, np.full(10, 7.0), np.zeros(10))
    assert series_scales(panel, 3).tolist() == [3, 7, 5]


def test_a_price_that_only_changes_over_a_weekend_is_scaled_by_its_changes():
    week = np.array([1, 1, 1, 1, 1, np.nan, np.nan])
    assert series_scales(make_panel(np.r_[400 * week, 409 * week]), 1).tolist() == [1]


def test_unknown_metric_lists_the_choices():
    with pytest.raises(DataError, match="mase, mae"):
        resolve_metric("mape")
