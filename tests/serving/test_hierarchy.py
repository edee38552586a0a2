from functools import reduce

import numpy as np
import pandas as pd
import pytest

import daphne
from daphne import DaphneWarning, DataError
from daphne.serving import backtesting
from daphne.serving.hierarchy.algebra import reconcile, shrunk_covariance
from daphne.serving.storage.archive import read_archive, write_archive
from series import frame, quick

KEYS = ["shop", "item"]
LEVELS = [[], ["region"], ["item"], ["region", "shop"]]
FLAT = daphne.Space({"forecaster": [daphne.methods.SeasonalMean()]})
# Twelve series under a total, three groups, and two groups that cross them.
GROUPS = np.column_stack([np.zeros(12, int), 1 + np.arange(12) // 4, 4 + np.arange(12) % 2])
SUMS = np.vstack([(np.arange(6)[:, None, None] == GROUPS).any(axis=2), np.eye(12)])


def dense_shrunk(errors):
    """Schäfer and Strimmer's estimate, pair by pair."""
    count, sample = errors.shape[1], errors @ errors.T / errors.shape[1]
    standard = errors / np.sqrt(np.diag(sample))[:, None]
    products, apart = standard[:, None] * standard, ~np.eye(len(errors), dtype=bool)
    share = (products.var(axis=2, ddof=1) / count)[apart].sum() / (products.mean(axis=2) ** 2)[apart].sum()
    return np.where(apart, (1 - share) * sample, sample)


@pytest.mark.parametrize("way", ["ols", "wls", "mint"])
def test_sparse_reconciliation_equals_the_dense_formula(way):
    rng = np.random.default_rng(0)
    base, errors = rng.normal(size=(18, 5)), SUMS @ rng.normal(size=(12, 15)) + rng.normal(size=(18, 15))
    variances = np.ones(18) if way == "ols" else (errors**2).mean(axis=1)
    parts = shrunk_covariance(errors, variances) if way == "mint" else (variances, np.empty((18, 0)))
    weighed = SUMS.T @ np.linalg.inv(dense_shrunk(errors) if way == "mint" else np.diag(variances))
    np.testing.assert_allclose(
        reconcile(GROUPS, *parts, base), np.linalg.solve(weighed @ SUMS, weighed @ base)
    )


@pytest.fixture(scope="module")
def sales():
    """A rise that all series share, and that the flat forecaster of the bottom series cannot follow."""
    rng = np.random.default_rng(0)
    return pd.concat(
        frame(
            50 + 0.5 * np.arange(70) + rng.normal(0, 3, 70), "MS", shop=shop, item=item, region="ns"[shop % 2]
        )
        for shop in range(4)
        for item in "abc"
    )


@pytest.fixture(scope="module")
def result(sales):
    return quick(sales[sales.index < 60], 4, series=KEYS, hierarchy=LEVELS, space=FLAT, season=1)


def test_every_level_adds_up_and_gains_from_the_others(sales, result):
    bottom = result.model.predict().merge(sales)
    for level in LEVELS:
        np.testing.assert_allclose(
            result.model.predict(by=level).yhat, bottom.groupby([*level, "ds"]).yhat.sum()
        )
    alone = quick(sales[sales.index < 60], 4, series=KEYS, space=FLAT, season=1, metric="rmsse")
    assert abs((bottom.y - bottom.yhat).mean()) < 0.5 * (bottom.y - alone.model.predict().yhat).mean()
    assert result.holdout.loc["model", "rmse"] < alone.holdout.loc["model", "rmse"]
    assert any("reconciled by" in note for note in result.notes)
    np.testing.assert_allclose(result.model.explain().yhat, bottom.yhat)


def test_a_backtest_gives_what_predict_would_have(sales, result, monkeypatch):
    monkeypatch.setattr(backtesting, "BACKTEST_CELLS", 100)
    backtest = result.model.backtest(sales)
    then = result.model.predict(sales[sales.index < 63])
    np.testing.assert_allclose(backtest[backtest.cutoff == "2025-04-01"][then.columns[3:]], then.iloc[:, 3:])


def test_the_hierarchy_outlasts_saving_refitting_and_a_spec(sales, result, tmp_path):
    model, train = result.model, sales[sales.index < 60]
    model.save(tmp_path / "model")
    again = model.refit(train, executor="inline"), daphne.fit(train, model.spec, executor="inline")
    for other in (daphne.load(tmp_path / "model"), *again):
        np.testing.assert_allclose(other.predict().yhat, model.predict().yhat)


def test_holes_late_rows_and_new_series_do_not_drag_the_total_down(sales, result):
    history = sales[sales.index < 60]
    expected = result.model.predict(history).yhat
    is_first = (history.shop == 0) & (history.item == "a")
    with pytest.warns(DaphneWarning, match="ends early"):
        late = result.model.predict(history[~(is_first & (history.index > 57))])
    np.testing.assert_allclose(late.yhat, expected, rtol=0.03)
    more = result.model.predict(pd.concat([history, history[is_first].assign(shop=9)]))
    np.testing.assert_allclose(more.yhat[more.shop < 9], expected)


@pytest.mark.parametrize(
    ("hierarchy", "message"), [("region", "list of up to"), ([], "list of up to"), ([["town"]], "'town'")]
)
def test_bad_levels_are_refused(sales, hierarchy, message):
    with pytest.raises(DataError, match=message):
        quick(sales, series=KEYS, hierarchy=hierarchy)


@pytest.mark.parametrize(
    "path",
    ["hierarchy/groups", "hierarchy/variances", "bands/dependence/loadings", "bands/following/carried"],
)
def test_a_file_with_a_short_array_is_refused_when_it_is_loaded(result, tmp_path, path):
    result.model.save(tmp_path / "model")
    content = read_archive(tmp_path / "model")[0]
    *parents, name = path.split("/")
    part = reduce(dict.get, parents, content)
    part[name] = part[name][1:]
    write_archive(tmp_path / "model", content)
    with pytest.raises(daphne.ModelFileError, match="do not fit together"):
        daphne.load(tmp_path / "model")


def test_a_vast_series_does_not_swamp_its_small_neighbours():
    rng, days = np.random.default_rng(12), np.arange(400)  # a draw on which OLS has the least RMSE
    week = 1 + 0.3 * np.sin(days * 2 * np.pi / 7)
    data = pd.concat(
        frame(size * week * rng.lognormal(0, 0.05, 400), unique_id=name, region=name < "c")
        for name, size in zip("abcd", (1e5, 100, 100, 100), strict=True)
    )
    backtest = quick(data, static="region", hierarchy=[[], ["region"]], space=FLAT).backtest
    small = backtest[backtest.unique_id != "a"]
    assert (small.yhat / small.y - 1).abs().mean() < 0.15
