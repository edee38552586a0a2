import numpy as np
import pytest
from statsmodels.stats.multitest import multipletests

from daphne.explain.bootstrap import Bootstrap, significant


def false_alarms(bootstrap, draw, repeats=300):
    """The share of equally good pairs of forecasts whose interval misses zero."""
    rng = np.random.default_rng(0)
    found = [bootstrap.compare(draw(rng), draw(rng)) for _ in range(repeats)]
    return np.mean([not one.low <= 0 <= one.high for one in found])


@pytest.mark.parametrize(("origins", "horizon"), [(60, 1), (60, 12), (200, 12)])
def test_intervals_hold_when_horizons_overlap(origins, horizon):
    place = np.repeat(np.arange(origins), horizon)
    target = place + np.tile(np.arange(1, horizon + 1), origins)

    def random_walk_errors(rng):
        walk = rng.normal(size=origins + horizon).cumsum()
        return walk[target] - walk[place]

    bootstrap = Bootstrap(place, np.zeros_like(place), np.ones(len(place)), horizon, seed=0)
    assert 0.01 <= false_alarms(bootstrap, random_walk_errors) <= 0.09


@pytest.mark.parametrize("shared", ["days", "series"])
def test_intervals_hold_when_a_panel_shares_its_errors(shared):
    place, series = np.tile(np.arange(30), 30), np.repeat(np.arange(30), 30)
    group = place if shared == "days" else series
    bootstrap = Bootstrap(place, series, np.ones(900), 1, seed=0)
    assert (
        false_alarms(bootstrap, lambda rng: rng.normal(size=30)[group] + 0.2 * rng.normal(size=900)) <= 0.09
    )


def test_independent_errors_give_the_textbook_interval():
    first, second = np.random.default_rng(1).normal(size=(2, 5000))
    cells = np.arange(5000)
    found = Bootstrap(0 * cells, cells, np.ones(5000), 1, seed=0).compare(first, second)
    paired = np.abs(first) - np.abs(second)
    assert found.change == pytest.approx(paired.mean())
    assert found.high - found.change == pytest.approx(1.96 * paired.std() / np.sqrt(5000), rel=0.1)


def test_significance_is_holms():
    rng = np.random.default_rng(0)
    for _ in range(10):
        p_values = rng.random(8) ** 5
        found = significant(np.r_[np.nan, p_values])
        assert found.tolist() == [False, *multipletests(p_values, method="holm")[0]]
