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
    assert forecast["yhat-hi-95"].max() < 1.1 * LEVEL
    assert model.predict(total=True).yhat.item() < 0.25 * 6 * LEVEL
