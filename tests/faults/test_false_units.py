"""Real moves that are about as large as a change of unit."""

import numpy as np
import pytest

import daphne
from daphne import methods as m
from series import frame, panel, quick, seasonal

NAIVE = daphne.Space({"forecaster": [m.SeasonalNaive()]})
pytestmark = pytest.mark.filterwarnings("ignore::daphne.DaphneWarning")


def test_three_values_at_twilight_are_no_new_unit():
    day = np.clip(9 * np.sin(np.pi * (np.arange(48) - 11) / 28), 0, None)
    y = np.tile(day, (40, 1)) * np.random.default_rng(0).uniform(0.7, 1, (40, 48))
    y[:, 39], y[::6, 40] = 0.1, np.random.default_rng(1).uniform(0.001, 0.003, 7)
    y[31, 8:12] = 0.001, 0, 0.001, 0.002
    y[31, 12:14] = 0.073, 0.47
    model = quick(frame(y[:28].ravel(), "30min"), 48, space=NAIVE).model
    for rows in (31 * 48 + 12, 31 * 48 + 24, 40 * 48):
        assert "unit" not in set(model.clean(frame(y.ravel()[:rows], "30min"))["y-fault"])


def test_a_fall_that_takes_weeks_is_no_new_unit():
    shares = np.r_[np.ones(60), np.linspace(1, 0.4, 6), np.geomspace(0.04, 0.01, 6), np.full(128, 0.01)]
    assert "unit" not in set(quick(frame(seasonal(200, noise=3) * shares), space=NAIVE).faults.kind)


def test_a_recovery_to_half_the_old_level_ends_the_belief_in_a_unit():
    y = seasonal(300, level=200, noise=4)
    model = quick(frame(y[:200]), space=NAIVE).model
    y[240:297] /= 60
    y[294:297] *= 2.5
    y[297:] *= 0.4
    assert model.predict(frame(y)).yhat.max() < 250


def test_a_warning_gives_the_leap_of_the_series_that_it_names():
    y = seasonal(300)
    model = quick(panel({"a": y[:280], "b": y[:280]}), space=NAIVE).model
    leapt = panel({name: np.r_[y[:290], y[290:] * factor] for name, factor in (("a", 8), ("b", 20))})
    with pytest.warns(daphne.DaphneWarning, match="Series 'a': 'y' has been 8.* Series 'b' also leapt"):
        model.predict(leapt)


@pytest.mark.parametrize("hours", [6, 200])
def test_a_fog_that_lifts_to_the_ceiling_was_no_new_unit(hours):
    y = np.minimum(10, np.random.default_rng(0).normal(12, 2, 1000)).round()
    fog = [*[10] * 30, 8, 9, 7, 8, 6, 7, 0.12, 0.15, 0.12, 0.12, 0.15, 0.12, *[10] * hours]
    model = quick(frame(y, "h"), 3, space=daphne.Space({"forecaster": [m.Naive()]})).model
    np.testing.assert_allclose(model.predict(frame(np.r_[y, fog], "h")).yhat, 10)
