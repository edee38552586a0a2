"""What keeps the work of a forecast in proportion to its input."""

import numpy as np
import pandas as pd

import daphne
from daphne import methods as m
from daphne.faults.audit import Audit
from daphne.methods import chain
from series import frame, quick, seasonal

RIDGE = daphne.Space({"level": [m.Anchor()], "forecaster": [m.Ridge()]}, table=m.Signals())


def test_a_table_forecasts_the_same_in_blocks(monkeypatch):
    data = frame(seasonal(200))
    model = quick(data[:150], space=RIDGE).model
    whole, sizes, predict = model.backtest(data), [], m.Ridge.predict
    monkeypatch.setattr(chain, "BLOCK_ROWS", 30)
    monkeypatch.setattr(
        m.Ridge, "predict", lambda self, table: sizes.append(len(table.x)) or predict(self, table)
    )
    pd.testing.assert_frame_equal(model.backtest(data), whole)
    assert max(sizes) == 28


def test_explaining_audits_no_more_often_for_more_covariates(monkeypatch):
    rng, audits, run = np.random.default_rng(0), [], Audit.run
    columns = {f"x{at}": rng.normal(size=200) for at in range(8)}
    y = seasonal(200) + 5 * np.roll(columns["x0"], 1)
    data = frame(y, **columns)
    few, many = (quick(data.iloc[:, :width], horizon=1, space=RIDGE).model for width in (3, 10))
    monkeypatch.setattr(Audit, "run", lambda *given, **named: audits.append(1) or run(*given, **named))
    few.explain()
    count, parts = len(audits), many.explain()
    assert len(audits) == 2 * count
    usual = data.assign(**{name: np.median(values) for name, values in columns.items()})
    np.testing.assert_allclose(parts["base"], many.predict(usual)["yhat"])
    assert abs(parts["x0"][0]) > 0.1
