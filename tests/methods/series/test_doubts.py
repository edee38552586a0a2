"""The steps that blank doubtful values, and one that fills the gaps."""

import numpy as np
import pytest

from daphne import methods as m
from panels import make_panel


def blanked(step, y, season=()):
    panel = make_panel(np.array(y), seasons=season)
    return np.flatnonzero(np.isnan(step.transform(panel).y)).tolist()


def test_repeats_are_blanked_until_they_are_believed():
    y = [1, 2, 2, 3, 0, 0, 0, 4, 4, 4, 4, 4, 4]
    assert blanked(m.DropRepeats(limit=3), y) == [2, 8, 9, 10]
    assert blanked(m.DropRepeats(count=2), y) == [9, 10, 11, 12]


def test_a_run_of_zeros_is_blanked_once_chance_cannot_explain_it():
    y = np.tile([3, 1, 0, 2, 4], 30)
    y[120:127] = 0
    assert blanked(m.DropZeroRuns(), y)[-5:] == [123, 124, 125, 126, 127]
    assert not set(blanked(m.DropZeroRuns(), y)) & set(range(20, 122))


def test_zeros_that_the_season_explains_stay():
    y = np.tile([5, 6, 7, 6, 5, 4, 5, 6, 7, 0, 0, 0, 0, 0], 12)
    assert max(blanked(m.DropZeroRuns(), y, (14,)), default=0) < 28


def test_a_spike_is_blanked_and_a_new_level_stays():
    y = 50 + np.random.default_rng(0).uniform(-1, 1, 200)
    y[100] += 9
    y[150:] += 9
    assert blanked(m.DropSpikes(), y) == [100, 150, 151]


@pytest.mark.parametrize("step", [m.DropRepeats(), m.DropZeroRuns(), m.Increments()])
def test_a_step_is_not_tried_where_it_has_nothing_to_do(step):
    assert not step.applies(make_panel(50 + np.random.default_rng(0).normal(size=200)))


def test_a_long_gap_is_filled_with_the_trend_and_the_season():
    truth = 100 + 0.5 * np.arange(140) + np.tile([3, 1, 0, -2, -4, 0, 2], 20)
    y = np.where((np.arange(140) >= 100) & (np.arange(140) < 125), np.nan, truth)
    filled = m.ForecastFill(limit=20).fit_transform(make_panel(y, seasons=(7,))).y
    np.testing.assert_allclose(filled[:120], truth[:120], atol=1.5)
    assert np.isnan(filled[120:125]).all()


def test_a_spike_is_clipped_and_a_slide_stays_from_its_third_value():
    y = 50 + np.random.default_rng(0).uniform(-1, 1, 200)
    y[100] += 9
    y[-4:] -= [5, 10, 15, 20]
    clipped = m.ClipSpikes().transform(make_panel(y)).y
    assert np.flatnonzero(clipped != y).tolist() == [100, 196, 197]
