"""The bands of an item that may have stopped, or has."""

import numpy as np
import pytest

import daphne
from series import frame, panel, quick

pytestmark = pytest.mark.filterwarnings("ignore::daphne.DaphneWarning")
LEVEL = 80


def sales(rows, zeros=0, seed=0):
    y = np.random.default_rng(seed).poisson(LEVEL, rows).astype(float)
    y[rows - zeros :] = 0
    return y


@pytest.mark.parametrize(("freq", "rows", "brief", "long"), [("MS", 48, 2, 3), ("D", 400, 9, 12)])
def test_a_long_dropout_may_be_a_stop(freq, rows, brief, long, tmp_path):
    quick(frame(sales(rows)[:-long], freq), 6).model.save(tmp_path / "model")
    model = daphne.load(tmp_path / "model")
    assert (model.predict(frame(sales(rows, brief), freq))["yhat-lo-80"] > LEVEL / 2).all()
    history = frame(sales(rows, long), freq)
    with pytest.warns(daphne.DaphneWarning, match="may have stopped"):
        forecast = model.predict(history)
    np.testing.assert_allclose(forecast.yhat, LEVEL, rtol=0.2)
    np.testing.assert_allclose(forecast["yhat-lo-80"], 0, atol=1e-6)
    assert model.predict(history, total=True)["yhat-lo-80"].item() < 0.1 * forecast.yhat.sum()


@pytest.mark.parametrize("options", [{}, {"hierarchy": [[]]}])
def test_a_backtest_doubts_a_dropout_as_predict_did(options):
    y = sales(440)
    y[405:420] = 0
    data = panel({"a": sales(440, seed=1), "b": y})
    model = quick(data[data.index < 400], **options).model
    backtest = model.backtest(data, step=1)
    for row, is_doubted in ((408, False), (417, True), (425, False)):
        then = model.predict(data[data.index <= row])
        same = backtest[backtest.cutoff == data.ds.iloc[row]]
        np.testing.assert_allclose(same["yhat-lo-80"], then["yhat-lo-80"], atol=1e-6)
        assert (then["yhat-lo-80"] < 1).sum() == 7 * is_doubted


@pytest.mark.parametrize(("freq", "rows", "zeros"), [("MS", 48, 8), ("W", 150, 12)])
def test_a_stopped_item_can_at_most_come_back(freq, rows, zeros):
    model = daphne.optimize(frame(sales(rows, zeros), freq), horizon=6, executor="inline").model
    forecast = model.predict()
    assert (forecast.yhat == 0).all()
    assert forecast["yhat-hi-95"].max() < 1.4 * LEVEL
    assert model.predict(total=True).yhat.item() < 0.3 * 6 * LEVEL


@pytest.mark.parametrize("last", [[0, 0, 0, 1, 0, 0], [0, 0, 0, 3, 3, 1], [0] * 8 + [1] + [0] * 5])
def test_a_stray_sale_does_not_bring_a_stopped_item_back(last):
    y = np.append(sales(48 - len(last)), last)
    result = daphne.optimize(frame(y, "MS", "2010-01-01"), horizon=6, executor="inline")
    assert result.faults.empty
    forecast = result.model.predict()
    assert forecast.yhat.max() < 0.15 * LEVEL
    assert forecast["yhat-hi-95"].max() < 1.5 * LEVEL


def test_a_backtest_through_a_trickle_and_a_comeback_knows_no_more_than_predict():
    y = sales(75)
    y[52:64] = [0, 1, 0, 0, 2, 0, 0, 0, 1, 1, 0, 0]
    data = frame(y, "MS")
    model = quick(data[:48], 3).model
    backtest = model.backtest(data, step=1)
    for row in range(50, 71):
        same, then = backtest[backtest.cutoff == data.ds[row]], model.predict(data[: row + 1])
        for column in ("yhat", "yhat-lo-80", "yhat-hi-80"):
            np.testing.assert_allclose(same[column], then[column], atol=1e-6)
    assert then.yhat.mean() == pytest.approx(LEVEL, rel=0.15)


@pytest.mark.parametrize("first", [[73, 84, 84, 90, 77], [78, 0, 0, 85, 81]], ids=["a repeat", "a weekend"])
def test_a_comeback_is_seen_and_leaves_the_bands_as_they_were(first):
    y = np.append(sales(495, zeros=40), first)
    result = daphne.optimize(frame(y), horizon=14, effort="fast", executor="inline")
    assert result.faults.rows.iloc[0] == 40
    forecast = result.model.predict()
    np.testing.assert_allclose(forecast.yhat, LEVEL, rtol=0.15)
    assert (forecast["yhat-hi-95"] - forecast["yhat-lo-95"]).mean() < LEVEL


def test_a_dropout_leaves_the_band_of_a_negative_series_beside_it():
    sound, stalled = (panel({"a": sales(412, zeros), "costs": -sales(412, seed=1)}) for zeros in (0, 12))
    model = quick(sound[sound.index < 400]).model
    expected, forecast = (model.predict(each).query("unique_id == 'costs'") for each in (sound, stalled))
    np.testing.assert_allclose(forecast["yhat-hi-80"], expected["yhat-hi-80"])
    assert (forecast["yhat-hi-80"] < -0.75 * LEVEL).all()


def test_a_series_that_swings_about_zero_has_not_collapsed():
    data = frame(np.random.default_rng(1).standard_t(3, 900))
    backtest = quick(data[:500]).model.backtest(data)
    held = backtest.y.between(backtest["yhat-lo-80"], backtest["yhat-hi-80"])
    assert held.mean() == pytest.approx(0.8, abs=0.03)
