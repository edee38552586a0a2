import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import check_estimator

from daphne.errors import DataError
from daphne.integrations.selection import METHODS, GainSelector

X = pd.DataFrame(np.random.default_rng(0).normal(size=(1500, 8)), columns=list("abcdefgh"))


@pytest.mark.parametrize("method", METHODS)
def test_the_selector_passes_scikit_learns_checks(method):
    results = check_estimator(GainSelector(method, rounds=1, patience=5), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "y", [X.b + X.f, (10 * (X.b + X.f)).round().astype(int), np.where(X.b + X.f > 0, "wet", "dry")]
)
def test_the_selector_finds_the_planted_features(method, y):
    kept = GainSelector(method, share=0.25, rounds=1).fit(X, y).get_feature_names_out().tolist()
    assert {"b", "f"} <= set(kept) and len(kept) <= 3


def test_the_trees_rescue_a_feature_that_the_colonys_fitness_leaves_out():
    # Three copies of one strong feature crowd out a weaker one that completes the picture.
    x = X.assign(c=X.a, d=X.a)
    y = X.a + 0.7 * X.b > 0
    assert "b" not in GainSelector("ant-colony").fit(x, y).get_feature_names_out()
    assert "b" in GainSelector("ac-ig").fit(x, y).get_feature_names_out()


def test_an_unknown_method_is_named():
    with pytest.raises(DataError, match="ac-ig, not 'bees'"):
        GainSelector("bees").fit(X, X.a)
