"""The chains are ranked in the unit that came before the holdout."""

import numpy as np
import pandas as pd
import pytest

import daphne
from daphne import methods as m
from daphne.data.build import build_dataset
from daphne.task.posing import pose
from daphne.task.question import Question
from series import frame, panel, quick, seasonal

ROWS, HOLDOUT = 500, 70
CUT = ROWS - HOLDOUT
SPACE = daphne.Space({"level": [m.Anchor()], "forecaster": [m.Ridge(), m.SeasonalMean()]}, table=m.Signals())


@pytest.mark.parametrize(
    ("factor", "first"), [(1000, CUT + 20), (0.001, CUT + 20), (10, CUT + 5), (60, CUT + 50)]
)
def test_a_new_unit_in_the_holdout_leaves_the_leaderboard_alone(factor, first):
    def both(factor):
        y = seasonal(ROWS) * np.where(np.arange(ROWS) < first, 1, factor)
        data = panel({"a": y, "b": seasonal(ROWS, seed=1, noise=3)})
        return quick(data, holdout=HOLDOUT, space=SPACE, metric="mae")

    plain, changed = both(1), both(factor)
    pd.testing.assert_frame_equal(changed.leaderboard, plain.leaderboard, check_exact=True)
    pd.testing.assert_frame_equal(changed.distances, plain.distances)
    for table, expected in (
        (changed.model.predict(), plain.model.predict()),
        (changed.backtest, plain.backtest),
    ):
        for name in ("yhat", "yhat-hi-80"):
            ours, theirs = (each.groupby("unique_id")[name].mean() for each in (table, expected))
            np.testing.assert_allclose(ours / theirs, [factor, 1], rtol=0.03)


def test_whether_a_jump_just_before_the_holdout_lasts_leaves_the_leaderboard_alone():
    jumps = (np.where(np.isin(range(ROWS), range(CUT - 2, stop)), 1000, 1) for stop in (CUT, ROWS))
    passing, lasting = (quick(frame(seasonal(ROWS) * each), holdout=HOLDOUT, space=SPACE) for each in jumps)
    pd.testing.assert_frame_equal(passing.leaderboard, lasting.leaderboard, check_exact=True)
    assert lasting.model.predict().yhat.mean() == pytest.approx(50e3, rel=0.05)


@pytest.mark.filterwarnings("ignore::daphne.DaphneWarning")
@pytest.mark.parametrize(("freq", "rows", "holdout", "year"), [("MS", 21, 7, 12), ("W-MON", 88, 26, 52)])
def test_a_low_season_s_return_changes_no_earlier_forecast_in_the_holdout(freq, rows, holdout, year):
    data = frame(seasonal(rows) / 50, freq, "2020-01-01")
    is_high = data.ds.dt.month.isin([12, 1, 2, 3, 4])
    space, forecasts = daphne.Space({"forecaster": [m.SeasonalNaive()]}), []
    for high in (is_high, is_high | (data.ds >= "2021-04")):
        given = data.assign(y=data.y * np.where(high, 1000, 17))
        backtest = quick(given, 3, space=space, holdout=holdout, season=year).backtest
        forecasts.append(backtest.yhat[backtest.cutoff < "2021-04-30"].to_numpy())
    assert len(forecasts[0]) >= 9
    np.testing.assert_allclose(*forecasts)


def test_a_brief_swing_that_recurs_a_year_later_costs_validation_no_year():
    def origins(starts):
        bearing = np.random.default_rng(0).uniform(2.5, 3.5, 12_000)
        for start in starts:
            bearing[start : start + 10] = [290, 310, 300, 305, 80, 40, 20, 12, 8, 5]
        data = frame(seasonal(12_000, 24), "h").assign(bearing=bearing)
        return sum(len(fold.origins) for fold in pose(build_dataset(data), Question(24)).validation)

    assert origins([1200, 1200 + 365 * 24]) >= 0.95 * origins([])
