"""What happened once passes for no season and no growth."""

import numpy as np
import pytest

import daphne
from daphne.methods.structural.interventions import interventions
from series import frame

TIME = np.arange(48)
SEASON = 100 * np.array([0.8, 0.75, 0.9, 0.95, 1, 1, 0.9, 0.85, 1, 1.1, 1.25, 1.6])[TIME % 12]
EVENTS = {
    "a lost customer": np.where(TIME >= 27, 0.75, 1),
    "a new one": np.where(TIME >= 17, 1.3, 1),
    "roadworks": np.where((TIME >= 27) & (TIME < 30), 0.6, 1),
    "a slow recovery": np.where(TIME >= 16, 0.4 ** (0.75 ** abs(TIME - 16)), 1),
}


def noisy(truth, seed=0):
    return truth * np.random.default_rng(seed).normal(1, 0.03, len(truth))


def found_in(y):
    window = np.append(np.full(60 - len(y), np.nan), np.log(y))
    once = interventions(window[None], 12, 12, 12)
    return np.append(once.past[0, -len(y) :], once.ahead[0]), once.doubt[0]


@pytest.mark.parametrize("name", EVENTS)
def test_an_event_is_found_with_its_size(name):
    effect, _ = found_in(noisy(SEASON * EVENTS[name])[:36])
    np.testing.assert_allclose(effect, np.log(EVENTS[name]), atol=0.1)


@pytest.mark.parametrize("rows", [14, 24, 36])
def test_a_yearly_peak_is_no_event_even_if_seen_once(rows):
    effect, _ = found_in(noisy(np.where(TIME % 12 == 7, 200, 100))[:rows])
    assert np.abs(effect).max() < 0.03


def test_a_jump_in_the_last_value_leaves_doubt():
    effect, doubt = found_in(noisy(SEASON * np.where(TIME == 35, 1.5, 1))[:36])
    assert 0 < effect[-1] < np.log(1.5) / 2 and doubt[-1] > 0.1


@pytest.mark.parametrize("name", EVENTS)
def test_the_default_does_not_replay_it(name):
    truth = SEASON * EVENTS[name]
    histories = (frame(noisy(truth, seed)[:36], "MS") for seed in range(3))
    forecasts = [daphne.optimize(each, horizon=12, executor="inline").model.predict() for each in histories]
    assert np.mean([np.abs(each.yhat / truth[36:] - 1) for each in forecasts]) < 0.04
