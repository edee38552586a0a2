"""The holdout follows a new level and forgets a slump, as `predict` does."""

import numpy as np
import pytest

import daphne
from daphne import methods as m
from series import panel, quick, seasonal

ROWS, HOLDOUT = 560, 130
CUT = ROWS - HOLDOUT


@pytest.mark.filterwarnings("ignore::daphne.DaphneWarning")
@pytest.mark.parametrize(
    ("factor", "first", "stop"), [(3, CUT + 10, ROWS), (0.7, CUT - 4, ROWS), (0.4, CUT + 10, CUT + 50)]
)
def test_the_holdout_is_what_a_backtest_of_the_same_fit_gives(factor, first, stop):
    y = seasonal(ROWS)
    y[first:stop] *= factor
    data = panel({"a": seasonal(ROWS, seed=1), "b": y})
    space = daphne.Space({"forecaster": [m.SeasonalMean()]})
    holdout = quick(data, space=space, holdout=HOLDOUT).backtest
    backtest = quick(data[data.index < CUT], space=space).model.backtest(data)
    both = holdout.merge(backtest, on=["unique_id", "cutoff", "ds"])
    assert len(both) == len(holdout)
    # The first two values of a large move stay spikes in the holdout, which delays it by as much.
    both = both[~both.cutoff.isin(data.ds[data.index.isin([first + 2, first + 3, stop + 2, stop + 3])])]
    # Those two stay missing, and a lasting level's ratio is renewed only now and then.
    np.testing.assert_allclose(both.yhat_x, both.yhat_y, rtol=0.05)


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
