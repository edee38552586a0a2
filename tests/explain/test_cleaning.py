from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.preprocessing import StandardScaler

from daphne import methods as m
from daphne.methods.estimators import adapt
from daphne.serving.cleaning import clean
from panels import make_panel
from planted import daily, search, shops

ROWS = 200
MOVERS = [
    m.Log(),
    m.Sqrt(),
    m.Difference(),
    m.Difference(order=2),
    m.Difference(seasonal=True),
    m.PolynomialTrend(),
    m.HodrickPrescott(),
    m.Deseasonalise(multiplicative=True),
    adapt(StandardScaler(), on_target=True),
]


class Thousands(m.SimpleStep):
    def apply(self, y):
        return y / 1000

    def undo(self, forecast, y):
        return forecast * 1000


def dirty():
    y = 100 + np.random.default_rng(0).normal(size=ROWS)
    y[120], y[[60, 150, 151]] = 400, np.nan
    return y


def cleaned(steps, *series, trained_to=None, **panel):
    history = make_panel(*series, seasons=(7,), horizon=3, gap=1, **panel)
    chain = m.Chain.of([*steps, m.Naive()]).fit(history)
    return clean(history, chain, None if trained_to is None else np.full(len(series), trained_to))


@pytest.mark.parametrize("mover", [*MOVERS, Thousands()], ids=repr)
@pytest.mark.parametrize("trained_to", [None, ROWS])
def test_a_step_that_moves_the_target_leaves_no_trace(mover, trained_to):
    alone = cleaned([mover], dirty(), 2 * dirty(), trained_to=trained_to)
    np.testing.assert_array_equal(alone.values, alone.raw)
    assert not (alone.removed | alone.changed | alone.filled).any()

    # A fill after it comes back in the user's units, and every observed value stays exact.
    y = np.where(np.arange(ROWS) == 120, 100, dirty())
    found = cleaned([mover, m.Hold()], y, 2 * y, trained_to=trained_to)
    gaps = np.isnan(found.raw)
    np.testing.assert_array_equal(found.values[~gaps], found.raw[~gaps])
    np.testing.assert_array_equal(found.filled, gaps)
    np.testing.assert_allclose(found.values[gaps], np.repeat([100, 200], 3), rtol=0.15)


def test_a_clip_in_log_space_comes_back_right():
    y = dirty()
    shift = 0.05 * np.nanmean(y)
    by_hand = shift * np.expm1(m.ClipSpikes().transform(make_panel(np.log1p(y / shift), seasons=(7,))).y)
    found = cleaned([m.Log(), m.ClipSpikes()], y)
    np.testing.assert_allclose(found.values[:, 0], by_hand)
    assert found.changed[120, 0]
    assert 100 < found.values[120, 0] < 110


def test_a_first_row_is_restored_too():
    y = np.r_[np.nan, 5.0, np.arange(6.0, 50)]
    found = cleaned([m.Log(), m.Interpolate()], y, 10 * y, trained_to=100)
    np.testing.assert_allclose(found.values[[0, len(y)], 0], [5, 50])


def test_a_removed_value_is_flagged_in_the_target_and_in_covariates():
    found = cleaned(
        [m.MedianOutliers(limit=6), m.Interpolate()], dirty(), past=dirty()[::-1, None], trained_to=ROWS
    )
    assert np.argwhere(found.removed).tolist() == [[79, 1], [120, 0]]
    assert np.flatnonzero(found.filled[:, 0]).tolist() == [60, 120, 150, 151]
    assert found.values[120, 0] == pytest.approx(dirty()[[119, 121]].mean())
    assert not found.changed.any()


def test_training_rows_are_cleaned_both_ways_and_later_rows_never_look_ahead():
    history = make_panel(dirty())
    chain = m.Chain.of([m.Interpolate(), m.CentredAverage(), m.Naive()]).fit(
        history.take(history.position < 100)
    )
    whole = clean(history, chain, np.array([99]))
    assert whole.values[10, 0] == pytest.approx(dirty()[8:13].mean())
    assert whole.values[150, 0] == dirty()[149]
    for end in (101, 121, 151):
        cut = clean(history.take(history.position < end), chain, np.array([99]))
        np.testing.assert_array_equal(cut.values, whole.values[:end])


def test_model_clean_keeps_the_users_columns():
    data = daily(rows=ROWS).assign(y=dirty()).rename(columns={"ds": "day", "y": "load"})
    data["day"] = data["day"].dt.tz_localize(ZoneInfo("Europe/London"))
    steps = {
        "transform": [m.Log()],
        "outliers": [m.ClipSpikes()],
        "fill": [m.Hold()],
        "forecaster": [m.Naive()],
    }
    table = search(data, steps, target="load", known="x").model.clean(data.drop(index=30))
    flags = [f"{name}-{flag}" for name in ("load", "noise") for flag in ("filled", "removed", "changed")]
    assert list(table) == ["day", "load", "noise", "x", *flags, "load-fault", "noise-fault", "x-fault"]
    pd.testing.assert_series_equal(table["day"], data["day"])
    assert np.flatnonzero(table["load-filled"]).tolist() == [30, 60, 120, 150, 151]
    assert table["load"].max() < 110
    kept = ~table["load-filled"] & ~table["load-changed"]
    np.testing.assert_array_equal(table["load"][kept], data["load"][kept])


def test_polars_and_unseen_series():
    data = shops(["a", "b", "new"])
    data.loc[[20, 300], "y"] = np.nan
    steps = {"transform": [m.Log()], "fill": [m.Hold()], "forecaster": [m.Naive()]}
    table = search(data[data["unique_id"] != "new"], steps).model.clean(pl.from_pandas(data))
    assert isinstance(table, pl.DataFrame)
    assert table["unique_id"].to_list() == data["unique_id"].tolist()
    np.testing.assert_allclose(table["y"], data["y"].ffill())
