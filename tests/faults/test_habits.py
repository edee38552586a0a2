"""What comes back week after week is a new pattern, and no fault."""

import numpy as np
import pytest

import daphne
from audits import ROWS, changed, found
from series import frame, quick, seasonal

LAST_MONDAYS = np.arange(ROWS - 21, ROWS, 7)


def deliveries(weeks_since_the_move):
    day = np.arange(364)
    weekdays = np.where(day < 364 - 7 * weeks_since_the_move, day % 7, (day - 1) % 7)
    return 500 * np.isin(weekdays, (0, 3)) * np.random.default_rng(0).normal(1, 0.1, 364)


@pytest.mark.parametrize("factor", [0, 0.2, 4])
def test_the_third_occurrence_clears_the_first_two(factor):
    y = changed(LAST_MONDAYS, lambda usual: factor * usual)
    assert found(y) == []
    assert [row for _, row, _ in found(y[:-7])] == LAST_MONDAYS[:2].tolist()


def test_an_outage_of_three_weeks_is_no_habit():
    assert found(changed(slice(400, 418), lambda usual: 0 * usual)) == [("dropout", 400, 18)]


def test_deliveries_that_move_to_other_days_are_no_backlog():
    assert found(deliveries(3)) == []
    forecast = daphne.optimize(frame(deliveries(5)), horizon=7, executor="inline").model.predict()
    assert (forecast.yhat > 250).tolist() == [False, True, False, False, True, False, False]


@pytest.mark.filterwarnings("ignore::daphne.DaphneWarning")
@pytest.mark.parametrize("y", [changed(LAST_MONDAYS - 7, lambda usual: 0 * usual), deliveries(4)])
def test_a_backtest_learns_of_a_habit_when_predict_does(y):
    data = frame(y)
    model = quick(data[:-40], 2).model
    backtest = model.backtest(data, step=1)
    for rows in range(len(y) - 32, len(y) - 2):
        expected = backtest[backtest.cutoff == data.ds[rows - 1]]
        np.testing.assert_allclose(model.predict(data[:rows]).yhat, expected.yhat, atol=1e-6)


def test_two_weeks_of_hours_keep_their_weekend():
    hour = np.arange(16 * 24)
    truth = 100 * (1 + 0.6 * np.sin(hour * np.pi / 12)) * np.where(hour // 24 % 7 < 5, 1, 0.5)
    y = truth * np.random.default_rng(0).normal(1, 0.05, len(hour))
    forecast = daphne.optimize(frame(y[:-48], "h"), horizon=48, executor="inline").model.predict()
    assert abs(forecast.yhat - truth[-48:]).mean() < 10


def test_a_refill_every_ten_days_is_no_effect_of_the_month():
    truth = 230 - 20.0 * (np.arange(219) % 10)
    y = truth + np.random.default_rng(0).normal(0, 3, len(truth))
    forecast = daphne.optimize(frame(y[:-14]), horizon=14, executor="inline").model.predict()
    np.testing.assert_allclose(forecast.yhat, truth[-14:], atol=10)


def test_two_like_weeks_give_no_band_as_wide_as_their_swing():
    y = seasonal(14) * np.tile([1, 1, 1, 1, 1, 0.3, 0.2], 2)
    forecast = daphne.optimize(frame(y), horizon=14, executor="inline").model.predict()
    widths = (forecast["yhat-hi-80"] - forecast["yhat-lo-80"]).to_numpy()
    assert (widths[7:12] < 2.5 * widths[:5].max()).all()


def test_an_outage_that_starts_on_a_slow_day_is_no_habit():
    y = 100 * np.where(np.arange(ROWS) % 7 == 6, 0.3, 1) * np.random.default_rng(0).normal(1, 0.05, ROWS)
    for start in range(600, 607):
        assert found(np.where(np.isin(np.arange(ROWS), start + np.arange(10)), 0, y)) == [
            ("dropout", start, 10)
        ]


@pytest.mark.parametrize(("freq", "per_day"), [("h", 24), ("15min", 96)])
@pytest.mark.parametrize("weekend", [0.4, 1, 1.8])
def test_a_single_weekend_is_believed(freq, per_day, weekend):
    day = np.arange(13 * per_day) / per_day
    truth = (60 - 40 * np.cos(2 * np.pi * day)) * np.where(day % 7 < 5, 1, weekend)
    y = truth * np.random.default_rng(0).normal(1, 0.05, len(day))
    result = daphne.optimize(frame(y[:-per_day], freq), horizon=per_day, executor="inline")
    assert result.faults.empty
    assert any("the weekend" in note for note in result.notes) == (weekend != 1)
    assert abs(result.model.predict().yhat / truth[-per_day:] - 1).mean() < 0.15


@pytest.mark.parametrize("rows", [200, 216, 238, 250])
def test_a_weekend_is_no_slump_and_its_end_no_new_level(rows):
    day = np.arange(rows + 120) / 24
    truth = (100 + 40 * np.sin(2 * np.pi * day)) * np.where(day % 7 < 5, 1, 0.4)
    y = truth + np.random.default_rng(1).normal(0, 3, len(day))
    result = daphne.optimize(frame(y[:rows], "h"), horizon=120, executor="inline")
    assert result.faults.empty
    assert abs(result.model.predict().yhat / truth[rows:] - 1).mean() < 0.1


@pytest.mark.parametrize(("size", "stays"), [(100, True), (15, False)])
def test_large_orders_stay_where_they_are_most_of_the_business(size, stays):
    rng = np.random.default_rng(0)
    y = rng.poisson(6, 200) + 1.0
    y[[9, 31, 47, 80, 99, 122, 151, 190]] += size * np.array([1, 5, 2, 9, 3, 1, 6, 2])
    assert (found(y, freq="W") == []) == stays
