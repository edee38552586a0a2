"""What a search takes from a journal: all that still applies, and nothing stale."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import daphne
from daphne.execution.job import Job
from daphne.execution.resuming import records

FIXTURES = Path(__file__).parents[1] / "fixtures"
Y = 50 + 5 * (np.arange(90) % 7) + np.random.default_rng(0).normal(size=90)
# The calls with which version 4d491db wrote the fixtures.
RELEASED = {
    "pinned": {"season": 7, "space": daphne.Space({"forecaster": ["naive", "seasonal-mean", "theta"]})},
    "default": {"max_evals": 3},
}


@pytest.fixture
def search(monkeypatch, tmp_path):
    """Returns the leaderboard, and how many units were run."""
    units, run = [], Job.run
    monkeypatch.setattr(Job, "run", lambda self, unit: (units.append(unit), run(self, unit))[1])

    def search(y=Y, journal=tmp_path / "journal", **options):
        units.clear()
        board = daphne.optimize(y, horizon=2, executor="inline", journal=journal, **options).leaderboard
        return board.drop(columns="seconds", errors="ignore"), len(units)

    return search


@pytest.mark.parametrize("name", RELEASED)
def test_a_released_journal_opens_for_its_own_data_only(search, tmp_path, name):
    path = Path(shutil.copy(FIXTURES / f"released-{name}.journal", tmp_path / "journal"))
    before = path.read_bytes()
    with pytest.raises(daphne.ModelFileError, match="other data"):
        search(Y + np.random.default_rng(1).normal(size=90), **RELEASED[name])
    assert path.read_bytes() == before
    fresh, all_units = search(journal=None, **RELEASED[name])
    (first, first_units), (second, second_units) = search(**RELEASED[name]), search(**RELEASED[name])
    pd.testing.assert_frame_equal(first, fresh)
    pd.testing.assert_frame_equal(second, fresh)
    assert second_units < first_units <= all_units - (name == "pinned")
    assert path.read_bytes().startswith(before)


def test_a_released_journal_opens_for_the_default_space_less_a_class(search, tmp_path):
    """Version 4d491db wrote it with this call. Its networks had other settings than today's."""
    path = Path(shutil.copy(FIXTURES / "released-no-networks.journal", tmp_path / "journal"))
    before, space = path.read_bytes(), daphne.Space.named("default").remove("forecaster", "perceptron")
    search(np.tile(Y, 8), season=7, max_evals=1, space=space)
    assert path.read_bytes().startswith(before)
    assert path.stat().st_size > len(before)


def test_a_released_record_is_not_reused_once_its_method_has_changed(search, tmp_path, monkeypatch):
    shutil.copy(FIXTURES / "released-pinned.journal", tmp_path / "journal")
    forecast = daphne.methods.Theta.forecast
    monkeypatch.setattr(daphne.methods.Theta, "forecast", lambda *arguments: forecast(*arguments) + 1)
    options = RELEASED["pinned"]
    pd.testing.assert_frame_equal(search(**options)[0], search(journal=None, **options)[0])


def scaling(factor, *forecasters):
    def scaled(y):
        return y * factor

    class Mine(daphne.methods.SimpleStep):
        def apply(self, y):
            return scaled(y)

    return daphne.Space({"step": [Mine()], "forecaster": [*forecasters, "naive"]})


def test_only_what_changed_runs_again(search, monkeypatch):
    _, all_units = search(space=scaling(1.01))
    assert search(space=scaling(1.01))[1] < all_units
    for options in ({"space": scaling(1.5)}, {"space": scaling(1.5), "holdout": 20}):
        pd.testing.assert_frame_equal(search(**options)[0], search(journal=None, **options)[0])
    wider = scaling(1.01, "theta")
    assert search(space=wider)[1] < search(journal=None, space=wider)[1]
    monkeypatch.setattr(records, "engine_digest", lambda: "an upgrade")
    assert search(space=scaling(1.01))[1] == all_units
