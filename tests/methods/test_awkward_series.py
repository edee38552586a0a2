"""The other papers' methods on series that are short, constant, gappy or new."""

import numpy as np
import pytest

from daphne import methods as m
from panels import fit_and_forecast, make_panel

FORECASTERS = [
    m.NearestNeighbours(),
    m.NearestWindow(span=40),
    m.RegressionTree(),
    m.ModelTree(min_leaf=5),
    m.ModelRules(min_leaf=5),
    m.PolynomialSVR(),
    m.RadialSVR(),
    m.PearsonSVR(),
    m.SigmoidNetwork(max_epochs=10),
    m.GeneticNetwork(iterations=8, generations=2),
    m.MultilevelEnsemble(iterations=8),
    *(kind(loop=loop, iterations=20) for kind in (m.NAR, m.NARX) for loop in ("open", "closed")),
    m.Elman(iterations=10),
    m.Jordan(iterations=10),
]
STEPS = [
    m.Difference(),
    m.Difference(order=2),
    m.Difference(seasonal=True),
    m.Deseasonalise(),
    m.Deseasonalise(multiplicative=True),
    m.TrailingAverage(),
    m.MaxAbs(),
    m.ZScore(),
    m.GainSelection(),
    m.ColonySelection(),
    m.ColonyGainSelection(rounds=1),
]
CHAINS = [[method] for method in FORECASTERS] + [[step, m.ModelTree()] for step in STEPS]

pytestmark = [pytest.mark.parametrize("methods", CHAINS, ids=repr), pytest.mark.filterwarnings("error")]


@pytest.mark.parametrize(("value", "rows"), [(0.0, 40), (0.1, 40), (7.0, 8)])
def test_a_constant_series_stays_constant(methods, value, rows):
    panel = make_panel(np.full(rows + 5, value), seasons=(4,), horizon=2)
    np.testing.assert_allclose(fit_and_forecast(methods, panel, rows)[0], value, atol=1e-9)


def test_a_forecast_depends_on_its_own_remembered_rows_alone(methods):
    rng = np.random.default_rng(0)
    y = [20 + 3 * np.sin(np.arange(rows) * np.pi / 2) + rng.normal(size=rows) for rows in (130, 6, 110)]
    y[0][[0, 1, 17, 99, *range(40, 72)]] = np.nan
    past, known = np.where(rng.random((2, 246, 2)) < 0.05, np.nan, rng.normal(size=(2, 246, 2)))
    panel = make_panel(*y, past=past, known=known, seasons=(4,), horizon=2, gap=1)
    chain = m.Chain.of(methods).fit(panel.take((panel.position < 90) & (panel.series < 2)))
    panel = panel.replace(ids=np.array([0, 1, -1]))
    origins = np.flatnonzero(panel.position < panel.lengths[panel.series] - 3)
    together = chain.forecast(panel, origins)
    assert np.isfinite(together).all() and np.abs(np.median(together) - 20) < 4

    rows, memory = np.arange(panel.rows), chain.memory(panel.context)
    for origin in (70, 99, 120, 131, 230):
        kept = (panel.series == panel.series[origin]) & (rows >= origin - memory) & (rows <= origin + 3)
        unknown = rows > origin
        cut = panel.replace(
            y=np.where(unknown, np.nan, panel.y), past=np.where(unknown[:, None], np.nan, past)
        )
        alone = chain.forecast(cut.take(kept), np.array([kept.sum() - 4]))
        np.testing.assert_allclose(alone, together[origins == origin], rtol=0, atol=1e-9)
