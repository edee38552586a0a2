from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import HuberRegressor

import daphne
from daphne import methods as m
from daphne.serving.storage.archive import read_archive, write_archive
from series import frame, quick, seasonal

FIXTURES = Path(__file__).parents[1] / "fixtures"


def test_a_loaded_model_is_the_same_model_and_keeps_only_the_rows_it_needs(tmp_path):
    data = frame(seasonal(4000, 24), "h")
    model = quick(data[:3900], max_evals=4).model
    model.save(tmp_path / "model")
    loaded = daphne.load(tmp_path / "model")
    pd.testing.assert_frame_equal(loaded.predict(), model.predict(data[:3900]), check_exact=True)
    pd.testing.assert_frame_equal(loaded.backtest(data), model.backtest(data), check_exact=True)
    assert (loaded.spec, loaded.notes) == (model.spec, model.notes)
    stored = read_archive(tmp_path / "model")[0]["history"]["y"]
    assert len(stored) < 1600
    assert data.y[0].tobytes() not in (tmp_path / "model").read_bytes()


def test_a_loaded_model_reads_a_short_ambiguous_file_as_it_read_the_first(tmp_path):
    data = frame(seasonal(378), start="2023-01-01")
    for name, rows in (("long.csv", data[:365]), ("short.csv", data[365:377])):
        rows.to_csv(tmp_path / name, index=False, sep=";", decimal=",", date_format="%d/%m/%Y")
    quick(tmp_path / "long.csv").model.save(tmp_path / "model")
    with pytest.warns(daphne.DaphneWarning, match="12 rows"):
        forecast = daphne.load(tmp_path / "model").predict(tmp_path / "short.csv")
    assert forecast.ds[0] == pd.Timestamp("2024-01-13")


def test_a_users_estimator_loads_only_when_trusted(tmp_path):
    model = quick(frame(seasonal()), 1, space=daphne.Space({"forecaster": [HuberRegressor()]})).model
    model.save(tmp_path / "model")
    with pytest.raises(daphne.ModelFileError, match="trusted"):
        daphne.load(tmp_path / "model")
    pd.testing.assert_frame_equal(daphne.load(tmp_path / "model", trusted=True).predict(), model.predict())


def test_a_damaged_file_is_refused_or_unharmed(tmp_path):
    model = quick(frame(seasonal()), max_evals=2).model
    model.save(tmp_path / "model")
    whole, rng = (tmp_path / "model").read_bytes(), np.random.default_rng(0)
    for _ in range(100):
        damaged = bytearray(whole)
        damaged[rng.integers(len(whole))] ^= int(rng.integers(1, 256))
        (tmp_path / "damaged").write_bytes(damaged)
        try:
            loaded = daphne.load(tmp_path / "damaged")
        except daphne.ModelFileError:
            continue
        pd.testing.assert_frame_equal(loaded.predict(), model.predict())


@pytest.mark.parametrize("forecaster", [m.Perceptron(width=4, steps=5, gated=True), m.Ridge()], ids=repr)
def test_weights_that_forecast_nothing_are_refused(tmp_path, forecaster):
    space = daphne.Space({"forecaster": [forecaster]}, table=m.Signals())
    model = quick(frame(seasonal(700)), space=space, ensemble=False).model
    fitted = model.state.predictor.chains[0].methods[-1]
    name, standard = "slopes_" if isinstance(fitted, m.Ridge) else "weights_", fitted.standard_
    weights = getattr(fitted, name)
    flat = standard | {"spread": 0 * standard["spread"]}
    for damage in ({name: weights * np.nan}, {name: weights[:0]}, {"standard_": flat}):
        vars(fitted).update({name: weights, "standard_": standard} | damage)
        model.save(tmp_path / "model")
        with pytest.raises(daphne.ModelFileError, match="impossible value"):
            daphne.load(tmp_path / "model")


def edits(node, path=()):
    """Each way to drop one field or to cut one array short, made in place and then undone."""
    if isinstance(node, daphne.methods.Method):
        yield from edits(vars(node), (*path, node.name))
    for key, value in list(
        node.items() if type(node) is dict else enumerate(node) if type(node) is list else ()
    ):
        if len(path) < 1 or str(key).endswith("_"):
            del node[key]
            yield (*path, key, "dropped")
        if isinstance(value, np.ndarray) and len(value) > 1:
            node[key] = value[:-1]
            yield (*path, key, "cut")
        node[key] = value
        yield from edits(value, (*path, key))


@pytest.mark.filterwarnings("ignore::daphne.DaphneWarning")
def test_a_file_with_a_field_dropped_or_cut_short_never_fails_after_loading(tmp_path):
    model = daphne.load(FIXTURES / "released-1" / "panel" / "model.daphne")
    model.save(tmp_path / "model")
    whole, refused = read_archive(tmp_path / "model")[0], 0
    for edit in edits(whole):
        write_archive(tmp_path / "model", whole)
        try:
            loaded = daphne.load(tmp_path / "model")
        except daphne.ModelFileError:
            refused += 1
        else:
            assert np.isfinite(loaded.predict()["yhat"]).all(), edit
    assert refused > 50
