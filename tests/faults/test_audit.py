"""What the audit finds, and what it leaves alone."""

import numpy as np
import pytest

from audits import RNG, ROWS, changed, found, posed
from daphne.faults.findings import Kind
from daphne.faults.stretches import faults_table
from series import frame, seasonal


@pytest.mark.parametrize(
    ("y", "expected"),
    [
        (changed(300, lambda y: 2.5 * y), ("spike", 300, 1)),
        (changed(ROWS - 1, lambda y: 4 * y), ("spike", ROWS - 1, 1)),
        (changed(2, lambda y: 9 * y), ("spike", 2, 1)),
        (changed(slice(300, 304), lambda y: 20 * y), ("spike", 300, 4)),
        (changed(300, lambda y: y / 4), ("dip", 300, 1)),
        (changed(slice(300, 311), lambda y: 0), ("dropout", 300, 11)),
        (changed(slice(300, 305), lambda y: 0.5), ("dropout", 300, 5)),
        (changed(slice(300, 315), lambda y: y[0]), ("stuck", 301, 14)),
        (changed(slice(300, 305), lambda y: [0, 0, 0, 0, y.sum()]), ("backlog", 300, 5)),
        (changed(slice(300, 303), lambda y: [np.nan, np.nan, y.sum()]), ("backlog", 300, 3)),
        (changed(slice(300, 306), lambda y: 7777), ("code", 300, 6)),
        (changed(slice(300, 306), lambda y: -1), ("code", 300, 6)),
        (changed(slice(0, 250), lambda y: y / 100), ("unit", 0, 250)),
        (changed(slice(0, 250), lambda y: y * 1e6), ("unit", 0, 250)),
        (changed(slice(0, 250), lambda y: y * 10), ("unit", 0, 250)),
        (changed(slice(250, 300), lambda y: y * 60), ("unit", 250, 50)),
        (changed(slice(ROWS - 5, None), lambda y: y * 1000), ("unit", ROWS - 5, 5)),
        (changed(slice(300, 360), lambda y: y * 0.4), ("slump", 300, 60)),
    ],
    ids=lambda value: "-".join(map(str, value)) if isinstance(value, tuple) else "",
)
def test_a_fault_is_named_placed_and_repaired(y, expected):
    assert found(y) == [expected]
    task = posed(y)
    repaired = task.audit.run(task.findings.raw, task.panel.period[:1], estimates_all=True).repaired.y[:ROWS]
    assert np.nanmax(np.abs(repaired - seasonal(ROWS))) < 9
    assert np.isnan(repaired).any() == (expected[0] == "slump")


@pytest.mark.parametrize("rows", [14, 36])
@pytest.mark.parametrize("factor", [1000, 0.001])
def test_a_change_of_unit_is_found_in_short_and_noisy_series(rows, factor):
    for seed in range(10):
        y = RNG(seed).lognormal(3, 0.3, rows) * np.resize([1, 2, 1, 0.5], rows)
        task = posed(np.r_[factor * y[:6], y[6:]], freq="QS")
        np.testing.assert_allclose(task.findings.faulty_target[:rows], y)


def test_a_few_rows_in_another_unit_are_found_in_a_noisy_series():
    y = RNG(0).lognormal(3, 0.4, ROWS)
    y[300:308] *= 1000
    assert found(y) == [("unit", 300, 8)]


def test_a_backlog_keeps_its_total():
    y = changed(slice(300, 305), lambda y: [0, 0, 0, 0, y.sum()])
    assert posed(y).panel.y[300:305].sum() == pytest.approx(y[304])


def test_a_collapse_that_creeps_back_is_no_change_of_unit():
    y = changed(slice(300, 400), lambda y: y * np.interp(range(100), [0, 40, 100], [0.01, 0.01, 1]))
    assert [kind for kind, *_ in found(y)] == ["slump"]


def sunny(days=60):
    sun = np.maximum(np.sin((np.arange(24 * days) % 24 - 6) / 12 * np.pi), 0).round(3)
    return 100 * sun * np.repeat(RNG(0).uniform(0.4, 1, days), 24)


def bursts():
    y = seasonal(ROWS)
    for start in range(30, ROWS - 10, 53):
        y[start : start + 4] += RNG(start).uniform(100, 400) * np.array([1, 0.5, 0.2, 0.1])
    return y


def every_year(factor, years=3):
    y = seasonal(365 * years)
    dates = frame(y).ds.dt
    return np.where((dates.month == 12) & (dates.day == 25), factor * y, y)


@pytest.mark.parametrize(
    ("y", "freq"),
    [
        pytest.param(seasonal(ROWS), "D", id="plain"),
        pytest.param(RNG(0).poisson(0.3, ROWS), "D", id="sparse"),
        pytest.param(RNG(0).poisson(4, ROWS), "D", id="small counts"),
        pytest.param(RNG(0).gamma(4, 30, ROWS) * (RNG(1).random(ROWS) < 0.8), "D", id="lumpy"),
        pytest.param(seasonal(ROWS) * (np.arange(ROWS) % 7 != 6), "D", id="closed on Sundays"),
        pytest.param(sunny(), "h", id="nights"),
        pytest.param(np.minimum(seasonal(ROWS, 60), 53.7), "D", id="cap"),
        pytest.param(np.minimum(seasonal(ROWS) + np.arange(ROWS) / 15, 90), "D", id="new cap"),
        pytest.param(np.repeat(RNG(0).uniform(5, 9, 35), 20), "D", id="tariff"),
        pytest.param(bursts(), "D", id="price spikes"),
        pytest.param(changed(slice(400, None), lambda y: 3 * y), "D", id="new level"),
        pytest.param(
            changed(slice(399, None), lambda y: np.r_[np.nan, 2 * y[1:]]), "D", id="new level after a gap"
        ),
        pytest.param(changed(slice(400, None), lambda y: y / 3), "D", id="lasting fall"),
        pytest.param(changed(slice(600, None), lambda y: 0), "D", id="discontinued"),
        pytest.param(changed(slice(0, 100), lambda y: 0), "D", id="launch"),
        pytest.param(seasonal(ROWS, 365, level=2), "D", id="frost"),
        pytest.param(every_year(0), "D", id="closed at Christmas"),
        pytest.param(every_year(4), "D", id="peak at Christmas"),
        pytest.param(seasonal(36, 12) * np.tile([1] * 11 + [4], 3), "MS", id="three Decembers"),
        pytest.param(seasonal(20, 12) * np.resize([1] * 11 + [4], 20), "MS", id="one December"),
    ],
)
def test_what_is_real_stays(y, freq):
    assert found(y, freq=freq) == []


@pytest.mark.parametrize(("factor", "other"), [(5, 1.0), (0, 1.0), (6, None)])
def test_a_known_covariate_makes_an_extreme_real(factor, other):
    special = RNG(0).random(ROWS) < 0.03
    sign = special * other if other else RNG(1).normal(10, 0.2, ROWS) - 3 * special
    y = np.where(special, factor * seasonal(ROWS), seasonal(ROWS))
    assert found(y)
    assert found(y, known=["sign"], sign=sign) == []


def test_an_outage_by_day_is_found_among_the_nights():
    y = sunny()
    y[24 * 40 : 24 * 41] = 0
    assert found(y, freq="h") == [("dropout", 24 * 40 + 7, 11)]


def test_covariates_are_repaired_too():
    sensor, temp = seasonal(ROWS, seed=1), seasonal(ROWS, seed=2)
    bad_sensor, bad_temp = sensor.copy(), temp.copy()
    bad_sensor[:200] *= 1000
    bad_temp[400:404] = 0
    task = posed(seasonal(ROWS), known=["temp"], sensor=bad_sensor, temp=bad_temp)
    table = faults_table(task.dataset, task.findings)
    assert table[["column", "kind", "rows"]].to_numpy().tolist() == [
        ["sensor", "unit", 200],
        ["temp", "dropout", 4],
    ]
    np.testing.assert_allclose(task.panel.past[:ROWS, 0], sensor)
    np.testing.assert_allclose(task.panel.known[:ROWS, 0], temp, atol=6)
    assert task.panel.observed[:ROWS].all()


def test_faults_are_out_of_the_scores():
    y = changed(slice(650, 655), lambda y: 0)
    y[500] = 900
    task = posed(y)
    scored = np.concatenate([fold.truth.ravel() for fold in task.folds])
    assert np.nanmin(scored) > 30
    assert np.nanmax(scored) < 70
    assert task.scales[0] == pytest.approx(posed(seasonal(ROWS)).scales[0], rel=0.05)
    assert any("dropout 5, spike 1" in note for note in task.notes)


def messy(seed, rows=400):
    """Faults of every kind, at random and on top of each other."""
    rng = RNG(seed)
    y = seasonal(rows, seed=seed, noise=rng.choice([0.5, 3]))
    y = y.round() if seed % 2 else y
    for start, size in zip(rng.integers(0, rows - 2, 14), rng.choice([1, 2, 3, 5, 12, 30], 14), strict=True):
        part = y[start : start + size]
        lump = np.r_[0 * part[1:], np.nansum(part)]
        part[:] = [0, np.nan, part[0], 9999, 1000 * part, part / 1000, 8 * part, part / 4, lump][
            rng.integers(9)
        ]
    return y


@pytest.mark.parametrize("seed", range(24))
def test_a_settled_past_is_judged_the_same_without_the_later_rows(seed):
    task = posed(seasonal(400))
    y = np.r_[messy(seed), [np.nan] * 3]
    panel = task.findings.raw.replace(y=y, observed=np.isfinite(y))
    audit = task.audit.learn(panel.take(panel.position < 103), (7,), panel.period[99:100])
    whole = audit.run(panel, panel.period[99:100])
    origins = np.arange(99, 400)
    assert (whole.kinds != Kind.SOUND).any()
    for origin in origins[whole.is_settled(origins)]:
        part = audit.run(panel.take(panel.position <= origin + 3), panel.period[99:100]).repaired
        np.testing.assert_array_equal(part.y[: origin + 1], whole.repaired.y[: origin + 1], f"at {origin}")
