"""Faults that only later rows reveal give the search and its holdout no hindsight."""

import numpy as np
import pandas as pd
import pytest

import daphne
from daphne import methods as m
from daphne.data.build import build_dataset
from daphne.faults.audit import NORMS
from daphne.faults.findings import Kind
from daphne.task.posing import pose
from daphne.task.question import Question
from series import frame, quick, seasonal

ROWS, HOLDOUT = 500, 70
CUT = ROWS - HOLDOUT
DAYS = frame(np.zeros(ROWS)).ds
SPACE = daphne.Space({"level": [m.Anchor()], "forecaster": [m.Ridge(), m.SeasonalMean()]}, table=m.Signals())


def searched(factor, first, stop, **options):
    y = seasonal(ROWS)
    y[first:stop] *= factor
    return quick(frame(y), holdout=HOLDOUT, **{"space": SPACE} | options)


@pytest.mark.parametrize(
    ("factor", "first", "stop"),
    [(0.4, CUT - 30, CUT + 15), (0.4, CUT + 5, CUT + 35), (0, CUT - 5, CUT + 6), (3, CUT + 20, CUT + 22)],
    ids=["slump over the cut", "slump in the holdout", "outage over the cut", "two spikes"],
)
def test_whether_a_change_passes_or_lasts_alters_nothing_before_it_shows(factor, first, stop):
    passing, lasting = searched(factor, first, stop), searched(factor, first, ROWS)
    assert len(passing.faults) == 1
    assert lasting.faults.empty
    pd.testing.assert_frame_equal(passing.leaderboard, lasting.leaderboard)
    both = passing.backtest.merge(lasting.backtest, on=["cutoff", "ds"])
    both = both[both.cutoff < DAYS[stop]]
    assert both.cutoff.max() == DAYS[stop - 1]
    for name in ("yhat", "yhat-lo-80"):
        np.testing.assert_allclose(both[f"{name}_x"], both[f"{name}_y"])


def test_the_holdout_scores_the_weeks_in_which_a_real_end_passed_for_an_outage():
    backtest = searched(0, ROWS - 40, ROWS).backtest
    assert backtest.cutoff.nunique() == HOLDOUT - 6
    misled = backtest[backtest.cutoff == DAYS[ROWS - 30]]
    assert (misled.y == 0).all()
    assert misled.yhat.mean() == pytest.approx(50, rel=0.1)


def test_the_final_model_learns_nothing_from_a_slump_that_ends_in_the_holdout():
    space = daphne.Space({"forecaster": [m.Ridge()]}, table=m.Signals())
    result = searched(0.4, CUT - 30, CUT + 15, space=space)
    [slump] = result.faults.itertuples()
    ignored = searched(0.4, CUT - 30, CUT + 15, space=space, ignore=[(str(slump.start), str(slump.end))])
    np.testing.assert_allclose(result.model.predict().yhat, ignored.model.predict().yhat)


def test_the_notes_count_the_origins_at_which_a_new_unit_was_not_yet_known():
    assert any("leaves out 2 of its 64 origins" in note for note in searched(1000, CUT + 20, ROWS).notes)


def test_a_covariate_s_new_unit_in_the_holdout_leaves_the_searched_rows_alone():
    x = seasonal(ROWS, seed=1)
    data = frame(seasonal(ROWS), x=x * np.where(np.arange(ROWS) < CUT + 20, 1, 1000))
    task = pose(build_dataset(data), Question(7, holdout=HOLDOUT))
    np.testing.assert_array_equal(task.for_search.searched.past[:, 0], x[:CUT])
    np.testing.assert_allclose(task.panel.past[:ROWS, 0], 1000 * x)


def test_sizes_are_learned_in_the_unit_that_the_data_ends_in():
    y = np.minimum(seasonal(ROWS, 60), 53.7) * np.where(np.arange(ROWS) < CUT + 20, 1, 1000)
    task = pose(build_dataset(frame(y)), Question(7, holdout=HOLDOUT))
    assert task.audit.norms[0, 0, NORMS.index("cap")] == pytest.approx(53_700)
    assert set(task.findings.kinds[:, 0]) == {Kind.SOUND, Kind.UNIT}


def test_rows_of_a_long_series_are_first_seen_as_its_whole_past_shows_them():
    y = seasonal(3000)
    y[2800:2810], y[2900:2902], y[2950:2954] = y[2800], 200, [0, 0, 0, 200]
    task = pose(build_dataset(frame(y)), Question(1))
    raw = task.findings.raw
    for row in (*range(2800, 2811), *range(2900, 2903), *range(2950, 2955)):
        then = task.audit.run(raw.take(raw.position <= row + 1), raw.period[:1]).repaired
        np.testing.assert_allclose(task.panel.y[row], then.y[row])
