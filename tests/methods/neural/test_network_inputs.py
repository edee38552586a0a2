import numpy as np
import pandas as pd
import pytest

import daphne
from daphne import methods as m
from daphne.methods.neural.augmentation import stretched
from daphne.methods.standardising import fit_squash, fit_standard, standard_inputs, with_squashed
from panels import make_panel
from series import frame, quick, seasonal

RNG = np.random.default_rng(0)
KNOWN = np.column_stack([RNG.normal(size=900), RNG.standard_cauchy(900)])
TABLE = m.Lags().fit_transform(make_panel(5 + RNG.random(900), known=KNOWN))


def test_a_stretched_row_is_the_same_pattern_at_another_size_and_counts_as_much():
    rows = stretched(TABLE, 0.5, 3 * len(TABLE.y), np.random.default_rng(1))
    source = np.arange(len(rows.y)) % len(TABLE.y)
    factor, own = rows.y / TABLE.y[source], np.array([each.unit != "other" for each in TABLE.features])
    assert len(rows.y) == 3 * len(TABLE.y)
    assert np.log(factor).std() == pytest.approx(0.5, abs=0.03)
    np.testing.assert_allclose(rows.x[:, own], TABLE.x[source][:, own] * factor[:, None], rtol=1e-5)
    np.testing.assert_array_equal(rows.x[:, ~own], TABLE.x[source][:, ~own])
    np.testing.assert_allclose(rows.weight * factor, TABLE.weight[source], rtol=1e-5)


def test_only_inputs_with_heavy_tails_get_a_squashed_copy():
    state = fit_standard(TABLE)
    state |= fit_squash(state, TABLE)
    plain = standard_inputs(state, TABLE)
    x = with_squashed(state, plain)
    (heavy,) = state["heavy"]
    assert np.abs(plain[:, heavy]).max() > 5
    assert np.median(np.abs(x[:, -2])) > 0.4 > 0.1 > np.median(np.abs(plain[:, heavy]))
    np.testing.assert_array_equal(np.delete(x, -2, axis=1), plain)


def test_such_a_network_forecasts_well_and_alike_after_a_file_and_a_spec(tmp_path):
    data = frame(seasonal(400))
    network = m.Perceptron(width=16, steps=300, gated=True, networks=2, stretch=0.8, squashed=True)
    space = daphne.Space({"level": m.Anchor(), "forecaster": network}, table=m.Signals())
    result = quick(data, space=space)
    assert result.holdout.relative.iloc[0] < 0.9
    result.model.save(tmp_path / "model")
    for other in (daphne.load(tmp_path / "model"), daphne.fit(data, result.model.spec, executor="inline")):
        pd.testing.assert_frame_equal(other.predict(), result.model.predict())


@pytest.mark.parametrize("stretch", [-0.1, 1.5, np.nan])
def test_a_stretch_out_of_range_is_refused(stretch):
    with pytest.raises(daphne.DataError, match="stretch must be from 0 to 1"):
        m.Perceptron(stretch=stretch)
