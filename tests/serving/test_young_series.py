"""A series of a few values gets a simple forecast, which knows the promotions and has a band of its own."""

import numpy as np
import pytest

import daphne
from daphne import methods as m
from series import panel, quick

pytestmark = pytest.mark.filterwarnings("ignore:.*too little recent history")
RNG = np.random.default_rng
SPACE = daphne.Space({"effects": [m.KnownEffects()], "forecaster": [m.SeasonalMean()]})


def loads(count, rows, seed):
    """Smooth from hour to hour, so a few values say little of the day's swing."""
    rng = RNG(seed)
    swing = 1 + 0.4 * np.sin(2 * np.pi * (np.arange(rows) + rng.integers(24, size=(count, 1))) / 24)
    values = 10 ** rng.uniform(1, 3, (count, 1)) * swing * np.exp(rng.normal(0, 0.01, (count, rows)))
    return panel({f"meter {seed}.{at}": y for at, y in enumerate(values)}, "h")


@pytest.mark.parametrize("age", [1, 4, 12])
def test_the_band_of_a_new_series_allows_for_the_season_that_it_has_yet_to_show(age, tmp_path):
    quick(loads(8, 500, 0), 24, space=SPACE).model.save(tmp_path / "model.daphne")
    new = loads(100, age + 24, 1)
    forecast = daphne.load(tmp_path / "model.daphne").predict(new.groupby("unique_id").head(age)).merge(new)
    assert 0.68 < forecast.y.between(forecast["yhat-lo-80"], forecast["yhat-hi-80"]).mean() < 0.92


def test_a_new_item_gets_the_lift_of_its_promotions_and_its_level_without_them():
    rng = RNG(0)
    promo = rng.random((12, 120)) < 0.15
    sales = 100 * np.where(promo, 3, 1) * np.exp(rng.normal(0, 0.03, promo.shape))
    data = panel(dict(enumerate(sales)), "W").assign(promo=promo.ravel() * 1)
    model = quick(data, 3, known=["promo"], space=SPACE).model
    new = panel({99: [50, 50, 150, np.nan, np.nan, np.nan]}, "W", "2022-04-04").assign(
        promo=[0, 0, 1, 0, 1, 0]
    )
    assert model.predict(new).yhat.tolist() == pytest.approx([50, 150, 50], rel=0.05)


def test_the_total_of_a_new_series_allows_for_a_level_that_is_wrong_throughout():
    def sales(count, rows, seed):
        return panel({f"{seed}.{at}": y for at, y in enumerate(RNG(seed).normal(100, 10, (count, rows)))})

    model, new = quick(sales(10, 200, 0), 14, space=SPACE).model, sales(150, 2 + 14, 1)
    totals = model.predict(new.groupby("unique_id").head(2), total=True).set_index("unique_id")
    truth = new.groupby("unique_id").y.apply(lambda y: y[2:].sum())
    assert 0.68 < truth.between(totals["yhat-lo-80"], totals["yhat-hi-80"]).mean() < 0.92


def test_a_small_new_series_does_not_inherit_the_rent_of_large_ones():
    data = panel(dict(enumerate(RNG(0).normal(100, 10, (4, 300)))))
    model = quick(data.assign(y=data.y + 3000 * (data.ds.dt.day == 15)), 14, space=SPACE).model
    forecast = model.predict(panel({9: [20, 21, 20]}, start="2020-11-05"))
    assert forecast.yhat.to_numpy() == pytest.approx(20, abs=2)


def test_a_new_meter_counts_on():
    space = daphne.Space({"meter": [m.Increments()], "forecaster": [m.SeasonalMean()]})
    model = quick(
        panel(dict(enumerate(RNG(0).normal(100, 5, (4, 200)).cumsum(axis=1)))), 3, space=space
    ).model
    assert model.predict(panel({9: [500, 540, 580]})).yhat.tolist() == pytest.approx([620, 660, 700])
