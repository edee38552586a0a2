"""A series' forecast does not depend on which others share its shard."""

import numpy as np
import pandas as pd
import pytest

import daphne
from daphne import methods as m
from daphne.data import limits
from daphne.sharding import splitting
from series import panel, quick

pytest.importorskip("pyarrow")
pytestmark = pytest.mark.filterwarnings("ignore::daphne.DaphneWarning")

SPACE = daphne.Space({"level": [m.Anchor()], "forecaster": [m.Ridge()]}, table=m.Signals())
INLINE = {"executor": "inline"}


@pytest.fixture
def sharded(tmp_path_factory, monkeypatch):
    def fit(table, shard_rows, **options):
        monkeypatch.setattr(limits, "UNSHARDED_ROWS", 500)
        monkeypatch.setattr(splitting, "SHARD_ROWS", shard_rows)
        monkeypatch.setattr(splitting, "SAMPLE_ROWS", 1_200)
        table.to_parquet((folder := tmp_path_factory.mktemp("rows")) / "all.parquet", index=False)
        return quick(folder, 3, space=SPACE, effort="fast", **options).model

    return fit


def test_the_sample_settles_whether_items_end_and_which_errors_are_usual(sharded):
    y = 500 * np.random.default_rng(0).lognormal(0, 0.08, (60, 48))
    y[0:20:2, -20:], y[25, -20:], y[45, -3:], y[46, -5:] = 0, 0, 0, 0
    table = panel({f"item {at:02}": values for at, values in enumerate(y)}, "MS")
    small, whole = (sharded(table, rows).predict(**INLINE) for rows in (480, len(table)))
    np.testing.assert_allclose(small.yhat, whole.yhat, atol=1e-6)
    is_settled = ~small.unique_id.isin(["item 45", "item 46"])
    pd.testing.assert_frame_equal(small[is_settled], whole[is_settled], rtol=0.02)
    assert small.yhat[small.unique_id == "item 46"].max() < 350
