"""Faults that hide: by coming often, lasting long, or striking where the series is low or noisy."""

import numpy as np
import pytest

from audits import RNG, ROWS, changed, found, posed
from daphne import DaphneWarning
from series import frame, quick, seasonal


def now_and_then(count):
    return np.sort(RNG(1).choice(np.arange(30, ROWS - 10, 6), count, replace=False)).tolist()


def test_an_outage_that_begins_in_a_quiet_night_is_found():
    hours = np.arange(24 * 60) % 24
    y = RNG(0).poisson(np.where((hours > 6) & (hours < 22), 300, 6)) + 1.0
    y[24 * 58 + 3 :] = 0
    assert found(y, freq="h") == [("dropout", 24 * 58 + 3, 45)]


def test_a_product_that_dwindles_to_nothing_has_no_outage():
    y = RNG(0).poisson(np.interp(range(ROWS), [600, 680], [60, 0]))
    assert found(y) == []


def test_a_floor_that_comes_often_does_not_vouch_for_itself():
    y, starts = RNG(0).lognormal(3.5, 0.25, ROWS), now_and_then(14)
    for start in starts:
        y[start : start + 4] = 0.7
    assert found(y) == [("dropout", start, 4) for start in starts]


def test_frequent_late_reports_do_not_make_a_steady_series_sparse():
    y, starts = seasonal(ROWS), now_and_then(45)
    for start in starts:
        y[start : start + 2] = 0, y[start : start + 2].sum()
    assert found(y) == [("backlog", start, 2) for start in starts]


@pytest.mark.parametrize(
    ("change", "expected"), [(np.zeros_like, ("dropout", 620, 60)), (lambda y: y[0], ("stuck", 621, 59))]
)
def test_a_run_that_was_believed_is_a_fault_once_the_series_revives(change, expected):
    y = changed(slice(620, 680), change)
    assert found(y[:680]) == []
    assert found(y) == [expected]
    assert not posed(y).findings.is_settled(np.arange(620, 682)).any()


def smog(rows, seed):
    """It wanders over more than a decade."""
    logs, shocks = np.zeros(rows), RNG(seed).normal(0, 0.35, rows)
    for row in range(1, rows):
        logs[row] = 0.93 * logs[row - 1] + shocks[row]
    return 50 * np.exp(logs)


@pytest.mark.parametrize("factor", [100, 0.01])
@pytest.mark.parametrize("seed", range(4))
def test_a_hundredfold_unit_is_found_in_a_series_that_ranges_widely(factor, seed):
    y = smog(1500, seed)
    converted = posed(np.r_[factor * y[:700], y[700:]], "h").findings.faulty_target[:1500]
    np.testing.assert_allclose(converted, y, rtol=0.67)  # such noise cannot tell 60 from 100


@pytest.mark.parametrize("seed", range(4))
def test_a_season_in_another_unit_is_found_among_promotions(seed):
    y = RNG(seed).lognormal(8, 0.2, 100) * np.where(RNG(seed + 9).random(100) < 0.3, 15, 1)
    planted = np.r_[y[:40], 1000 * y[40:56], y[56:]]
    np.testing.assert_allclose(posed(planted, "W").findings.faulty_target[:100], y)


def test_the_end_of_a_long_deep_slump_leaves_the_rows_before_it_alone():
    y = smog(4000, 0)
    y[2600:3100] /= 25
    y[3097:3103] = [0.7, 0.6, 0.7, 60, 55, 62]
    np.testing.assert_allclose(posed(y, "h").findings.faulty_target[:2600], y[:2600])


def test_sparse_counts_in_hundredths_are_not_taken_for_thousandths():
    y = RNG(0).poisson(0.6, ROWS).astype(float)
    np.testing.assert_allclose(posed(np.r_[y[:400] / 100, y[400:]]).findings.faulty_target[:ROWS], y)


def test_a_promotion_excuses_a_peak_but_not_a_thousandfold_slip():
    promoted = np.arange(ROWS) % 30 == 9
    y = seasonal(ROWS) * np.where(promoted, 6, 1)
    y[-1] *= 1000
    assert promoted[-1]
    assert found(y, known=["promoted"], promoted=promoted * 1.0) == [("spike", ROWS - 1, 1)]


@pytest.mark.parametrize("peak", [50, 100])
def test_a_burst_that_fades_over_weeks_is_no_change_of_unit(peak):
    y = changed(slice(650, None), lambda y: y * (1 + peak * np.exp(-np.arange(50) / 25)))
    assert found(y) == []


def test_small_counts_that_stop_for_two_weeks_are_out():
    y = RNG(0).poisson(6, ROWS)
    y[-14:] = 0
    assert found(y) == [("dropout", ROWS - 14, 14)]


def test_zeros_before_a_gap_are_no_backlog():
    y = changed(slice(300, 305), lambda y: [0, 0, 0, 0, np.nan])
    assert found(y) == [("dropout", 300, 4)]


@pytest.mark.parametrize("days", [3, 10])
def test_a_flipped_sign_is_named(days):
    model = quick(frame(seasonal(300))).model
    y = seasonal(320) * np.where(np.arange(320) < 320 - days, 1, -1)
    with pytest.warns(DaphneWarning, match="has been -.* times its earlier level"):
        model.predict(frame(y))


@pytest.mark.parametrize("coming_unit", [1, 1000])
def test_coming_values_may_be_in_the_new_unit_or_the_old(coming_unit):
    x = RNG(0).normal(50, 10, 407)
    data = frame(2 * x + RNG(1).normal(size=407), x=x)
    model = quick(data[:350], known="x").model
    data["x"] *= np.select([data.index >= 400, data.index >= 383], [coming_unit, 1000], 1)
    with pytest.warns(DaphneWarning, match="change of unit"):
        forecast, backtest = model.predict(data[:400], data[400:].drop(columns="y")), model.backtest(data)
    np.testing.assert_allclose(forecast.yhat, data.y[400:], atol=6)
    np.testing.assert_allclose(backtest.yhat[backtest.cutoff == data.ds[399]], forecast.yhat)


def test_a_unit_that_training_repaired_is_converted_in_coming_values_too():
    x = RNG(0).normal(50, 10, 407)
    data = frame(2 * x + RNG(1).normal(size=407), x=x)
    data["x"] *= np.where((data.index < 100) | (data.index >= 383), 1000, 1)
    model = quick(data[:350], known="x").model
    with pytest.warns(DaphneWarning, match="change of unit"):
        forecast = model.predict(data[:400], data[400:].drop(columns="y"))
    np.testing.assert_allclose(forecast.yhat, data.y[400:], atol=6)


def months(seed=0):
    return 1000 * (1 + 0.25 * np.sin(np.arange(48) * np.pi / 6)) * RNG(seed).normal(1, 0.03, 48)


@pytest.mark.parametrize("row", [16, 28, 38])
@pytest.mark.parametrize("late", [0.5, 0.8])
def test_a_month_that_was_partly_booked_in_the_next_gets_its_part_back(row, late):
    y = months()
    y[row : row + 2] += late * y[row] * np.array([-1, 1])
    assert found(y, freq="MS") == [("backlog", row, 2)]
    repaired = posed(y, "MS").panel.y[row : row + 2]
    assert repaired.sum() == pytest.approx(y[row : row + 2].sum())
    np.testing.assert_allclose(repaired, months()[row : row + 2], rtol=0.08)


def test_a_feast_that_comes_a_month_sooner_is_no_late_booking():
    y = months()
    y[[1, 13, 24, 37]] *= 0.5
    assert "backlog" not in [kind for kind, *_ in found(y, freq="MS")]


def test_two_months_that_are_uneven_year_after_year_are_no_late_booking():
    y = np.tile(months(), 2)
    for row in range(41, 96, 12):
        y[row : row + 2] += 0.4 * y[row] * np.array([-1, 1])
    assert found(y[:50], freq="MS") == [("backlog", 41, 2)]
    assert found(y, freq="MS") == []
