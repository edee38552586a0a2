"""The holdout revises the past as `predict` does."""

import numpy as np
import pytest

import daphne
from daphne import methods as m
from series import panel, quick, seasonal

ROWS, HOLDOUT = 560, 130
CUT = ROWS - HOLDOUT


@pytest.mark.filterwarnings("ignore::daphne.DaphneWarning")
@pytest.mark.parametrize(
    ("factor", "first", "stop"),
    [
        pytest.param(3, CUT + 10, ROWS, id="leap"),
        pytest.param(0.7, CUT - 4, ROWS, id="new level"),
        pytest.param(0.4, CUT + 10, CUT + 50, id="slump"),
        pytest.param(0, CUT + 10, ROWS, id="discontinued"),
        pytest.param(None, CUT + 10, CUT + 22, id="stuck"),
    ],
)
def test_the_holdout_is_what_a_backtest_of_the_same_fit_gives(factor, first, stop):
    y = seasonal(ROWS)
    y[first:stop] = y[first] if factor is None else y[first:stop] * factor
    data = panel({"a": seasonal(ROWS, seed=1), "b": y})
    space = daphne.Space({"forecaster": [m.SeasonalMean()]})
    holdout = quick(data, space=space, holdout=HOLDOUT).backtest
    backtest = quick(data[data.index < CUT], space=space).model.backtest(data)
    both = holdout.merge(backtest, on=["unique_id", "cutoff", "ds"])
    assert len(both) == len(holdout)
    np.testing.assert_allclose(both.yhat_x, both.yhat_y)


def test_an_ensemble_s_holdout_follows_a_new_level_without_looking_ahead():
    rising = np.where(np.arange(ROWS) < CUT + 10, 1, 1.6)
    results = [
        quick(
            panel({"a": seasonal(ROWS) * rising * np.where(np.arange(ROWS) < CUT + 25, 1, later)}),
            holdout=HOLDOUT,
        )
        for later in (1, 1.15)
    ]
    days = panel({"a": rising}).ds
    one, other = (each.backtest[each.backtest.cutoff < days[CUT + 25]] for each in results)
    np.testing.assert_allclose(one.yhat, other.yhat)
    soon = one[one.cutoff >= days[CUT + 12]]
    assert soon.yhat.mean() == pytest.approx(soon.y.mean(), rel=0.03)


@pytest.mark.filterwarnings("ignore::daphne.DaphneWarning")
def test_the_holdout_s_band_reaches_back_from_a_young_level():
    data = panel({"a": seasonal(ROWS) * np.where(np.arange(ROWS) < CUT + 10, 1, 2)})
    backtest = quick(data, space=daphne.Space({"forecaster": [m.SeasonalMean()]}), holdout=HOLDOUT).backtest
    furthest = backtest[backtest.cutoff == data.ds[CUT + 14]].iloc[-1]
    assert furthest.yhat > 80
    assert furthest["yhat-lo-80"] < 0.8 * furthest.yhat
