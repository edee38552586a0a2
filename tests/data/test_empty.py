"""`empty=` says what an empty cell of a known column means."""

import numpy as np
import pandas as pd
import pytest

import daphne
from daphne import methods as m
from daphne.cli import main
from daphne.data.build import build_dataset
from daphne.data.carrying import carried_known
from series import frame, panel, quick, seasonal

NAN = np.nan
RIDGE = daphne.Space({"effects": [m.KnownEffects()], "forecaster": [m.Ridge()]}, table=m.Signals())


@pytest.mark.parametrize(
    ("meaning", "expected"),
    [("zero", [5, 0, 0, 5.1, 0]), ("last", [5, 5, 5, 5.1, 5.1]), ("unknown", [5, NAN, NAN, 5.1, NAN])],
)
@pytest.mark.parametrize("spelling", [str, "price={}".format, lambda meaning: {"price": meaning}])
def test_each_meaning_fills_the_cells_with_no_guess(meaning, expected, spelling):
    data = frame(seasonal(100), price=np.tile([5, NAN, NAN, 5.1, NAN], 20))
    dataset = build_dataset(data, known="price", empty=spelling(meaning))
    np.testing.assert_allclose(carried_known(dataset)[:, 0], np.tile(expected, 20), rtol=1e-6)
    assert not [note for note in dataset.notes if "empty=" in note]


def test_the_last_category_is_carried_too():
    data = frame(seasonal(60), tariff=np.tile(["low", None, "high", None, None], 12))
    codes = carried_known(build_dataset(data, known="tariff", empty="last"))[:5, 0]
    assert codes[0] == codes[1] != codes[2] == codes[3] == codes[4]


@pytest.mark.parametrize(
    ("empty", "message"),
    [
        ("none", "empty must be one of zero, last, unsold, unknown"),
        ({"prize": "last"}, "prize"),
        ({"rain": "last"}, "add 'rain' to known="),
    ],
)
def test_a_wrong_meaning_or_column_is_refused(empty, message):
    data = frame(seasonal(60), price=seasonal(60, seed=1), rain=seasonal(60, seed=2))
    with pytest.raises(daphne.DataError, match=message):
        build_dataset(data, known="price", empty=empty)


def slow_sales(blank):
    y = np.random.default_rng(0).poisson(0.8, (12, 50))
    return panel(dict(enumerate(y)), "W-MON").assign(price=np.where(y > 0, 2.99, blank).ravel() * 1.0)


@pytest.mark.filterwarnings("ignore::daphne.DaphneWarning")
@pytest.mark.parametrize("blank", [NAN, 0])
def test_a_spec_carries_a_price_in_too_few_rows_to_show_the_need(blank):
    data = slow_sales(blank)
    data["price"] *= 1 + (data.ds > data.ds.unique()[20]) + data.unique_id
    spec, one = quick(data, 2, known="price", space=RIDGE).model.spec, data[data.unique_id == 0][:35]
    assert not build_dataset(one, known="price").schema.reading.carried
    known = carried_known(daphne.fit(one, spec, n_jobs=1).state.history)
    np.testing.assert_allclose(known[:, 0], one.price.where(one.y > 0).ffill(), rtol=1e-6)


@pytest.mark.filterwarnings("ignore::daphne.DaphneWarning")
def test_unknown_outlasts_a_saved_model_its_refit_and_its_spec(tmp_path):
    data = slow_sales(NAN)
    data["price"] *= 1 + data.unique_id + (data.ds > data.ds.unique()[20])
    quick(data, 2, known="price", empty="unknown", space=RIDGE).model.save(tmp_path / "model")
    model = daphne.load(tmp_path / "model")
    for each in (model, model.refit(data, n_jobs=1), daphne.fit(data, model.spec, n_jobs=1)):
        assert 'price = "unknown"' in each.spec


def test_a_list_of_price_changes_forecasts_as_the_full_column_does(tmp_path):
    price = np.repeat(np.random.default_rng(0).uniform(4, 6, 21).round(2), 10)[3:]
    full = frame(seasonal(207) * (5 / price) ** 2, price=price)
    full.loc[200:, "y"] = NAN
    forecasts = []
    for table in (full, full.assign(price=full.price.where(full.price.diff() != 0))):
        table.to_csv(tmp_path / "sales.csv", index=False)
        flags = "--horizon 7 --known price --empty price=last --effort fast --n-jobs 1 --out"
        assert main(["optimize", str(tmp_path / "sales.csv"), *flags.split(), str(tmp_path / "out.csv")]) == 0
        forecasts.append(pd.read_csv(tmp_path / "out.csv").yhat)
    np.testing.assert_allclose(*forecasts)


def test_the_last_value_replaces_no_price_that_was_given():
    is_open = np.arange(210) % 7 < 6
    price = np.where(is_open, np.random.default_rng(0).uniform(4.5, 5.5, 210).round(2), NAN)
    dataset = build_dataset(frame(500.0 * is_open, price=price), known="price", empty="last")
    np.testing.assert_allclose(carried_known(dataset)[:, 0], pd.Series(price).ffill(), rtol=1e-6)


def test_the_last_value_fills_the_rows_before_they_are_resampled_and_those_of_an_update():
    price = np.repeat(np.random.default_rng(0).uniform(4, 6, 8).round(2), 90)[:700]
    full = frame(seasonal(700), price=price)
    changes = full.assign(price=full.price.where(full.price.diff() != 0))
    options = {"known": "price", "empty": "last", "freq": "W", "space": RIDGE}
    whole, sparse = (quick(each[:620], 2, **options).model.update(each[620:]) for each in (full, changes))
    np.testing.assert_allclose(*(carried_known(each.state.latest) for each in (sparse, whole)))
