"""`Model.check` tells drift from anomalies and from bad luck."""

import numpy as np
import pytest

import daphne
from daphne.serving import drift
from series import frame, panel, quick, seasonal

DATA = panel({f"s{seed:02}": seasonal(228, seed=seed) for seed in range(30)})
OLD, NEW = DATA[DATA.index < 200], DATA[DATA.index >= 200]


@pytest.fixture(scope="module")
def result():
    return quick(OLD, space=daphne.Space({"forecaster": ["ets", "seasonal-mean"]}))


def test_the_errors_are_those_of_the_forecast_and_the_holdout(result):
    week = NEW[NEW.index < 207]
    table = result.model.check(week)
    joined = result.model.predict().merge(week)
    np.testing.assert_allclose(table.mae, (joined.yhat - joined.y).abs().groupby(joined.unique_id).mean())
    np.testing.assert_allclose(table[["holdout-mae", "holdout-bias"]], result.accuracy()[["mae", "bias"]])
    assert table.equals(result.model.update(week).check(week))
    assert set(result.model.check(OLD).status) == {"no new rows"}


def test_a_shift_is_drift_and_a_spike_is_an_anomaly(result):
    shift = 8 * ((NEW.unique_id == "s03") & (NEW.index >= 216))
    spike = 40 * ((NEW.unique_id == "s07") & (NEW.index == 213))
    table = result.model.check(NEW.assign(y=NEW.y + shift + spike)).set_index("unique_id")
    assert table.index[table.status == "drift"].tolist() == ["s03"]
    assert table.loc["s03", "bias"] < 0
    assert table.loc["s07", "anomaly-times"].startswith("2020-08-06")
    assert table.index[table.anomalies > 0].tolist() == ["s03", "s07"]


@pytest.mark.parametrize("factor", [3, 0.4])
def test_a_new_level_is_drift_though_the_forecasts_soon_follow_it(factor):
    model = quick(OLD, horizon=3, space=daphne.Space({"forecaster": ["seasonal-mean"]})).model
    days = NEW[NEW.index < 210]
    table = model.check(days.assign(y=days.y * np.where(days.unique_id == "s03", factor, 1)))
    assert table.unique_id[table.status == "drift"].tolist() == ["s03"]


def test_a_run_of_zeros_or_the_end_of_a_dry_spell_is_no_drift():
    rng = np.random.default_rng(0)
    rain = np.where(np.arange(128) % 20 < 3, rng.gamma(2, 5, 128), 0) * (np.arange(128) < 70)
    rain[108:111] = 11.5, 9.5, 12.5
    counts = np.append(rng.poisson(0.7, 100), np.zeros(7))
    for y in (rain, counts):
        data = frame(y)
        model = quick(data[:100], space=daphne.Space({"forecaster": ["theta"]})).model
        assert model.check(data[100:]).status.tolist() == ["ok"]


@pytest.mark.parametrize("count", [1, 30, 1000])
def test_false_alarms_stay_rare_however_many_series(count):
    errors = np.random.default_rng(0).standard_t(4, (max(count * 20, 900), 112)) / 1.2
    alarms = drift.drifted(errors[:, 84:], errors[:, :84], count)
    assert alarms.reshape(-1, count).any(axis=1).mean() <= 0.05
