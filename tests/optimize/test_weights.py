"""What the ensemble believes before validation has its say."""

import pytest

import daphne
from daphne import methods as m
from daphne.training import ensemble
from series import frame, quick, seasonal

SPACE = daphne.Space(
    {"level": [m.Anchor()], "forecaster": [m.Ridge(), m.Decomposition()]},
    table=m.Signals(),
    starts=[{}, {"forecaster": m.Decomposition()}],
)


def odds_of_decomposition(years):
    members = quick(frame(seasonal(12 * years, 12), "MS", "1950"), 6, space=SPACE).model.members
    share = members.weight[members.chain == "decomposition"].sum()
    return share / (1 - share)


def test_the_favour_for_a_series_own_season_fades_with_its_cycles(monkeypatch):
    monkeypatch.setattr(ensemble, "FITTED_SHARE", 0.0)
    monkeypatch.setattr(ensemble, "LEAST_SHARE", 0.0)
    favoured = [odds_of_decomposition(years) for years in (15, 27, 45)]
    monkeypatch.setattr(ensemble, "LATE_BLOOMERS", {})
    few, more, many = (
        odds / odds_of_decomposition(years) for odds, years in zip(favoured, (15, 27, 45), strict=True)
    )
    assert few > 2 * more > 4 * many
    assert many == pytest.approx(1)
