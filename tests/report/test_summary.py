import pickle
import subprocess
import sys

import numpy as np
import pytest
from bs4 import BeautifulSoup

from daphne import methods as m
from daphne.report.words import number
from planted import daily, search, shops


def said(result):
    return " ".join(str(result).split())


def test_the_summary_gives_the_holdout_the_chain_and_the_notes():
    result = search(daily(driver=4), known="x", ensemble=True)
    text, (model, naive) = said(result), result.holdout["mae"]
    assert (
        f"off by {model:.2f} on average, and seasonal naive by {naive:.2f}: {1 - model / naive:.0%} less"
        in text
    )
    assert f"80% band held {result.holdout['coverage-80'].iloc[0]:.0%}" in text
    for part in (
        str(result.best),
        *result.model.members["chain"],
        *result.notes,
        "2 days ahead",
        "future=...",
    ):
        assert part in text
    assert "effects" not in vars(result)
    assert "'x' cut the error" not in text
    assert len(result.effects)
    assert "'x' cut the error" in said(result)
    assert "Made no difference" in said(result)


def test_a_model_that_loses_to_the_baseline_says_so():
    text = said(search(shops(["a", "b"]), {"forecaster": [m.Naive()]}, horizon=3, gap=1, metric="rmse"))
    for part in ("does worse than that baseline", "2 to 4 days ahead, for 2 series", "rmse is"):
        assert part in text


def test_a_constant_series_is_no_better_than_the_baseline():
    assert "no better than that baseline" in said(search(np.full(60, 3.0), {"forecaster": [m.Naive()]}))


def test_a_notebook_shows_names_as_text():
    result = search(daily()[["ds", "y"]].rename(columns={"y": "<script>x</script>"}))
    page = BeautifulSoup(result._repr_html_(), "html.parser")
    assert page.script is None
    assert "<script>x</script>" in page.text


def test_summaries_load_no_plotting_library():
    code = (
        "import pickle, sys; r = pickle.load(sys.stdin.buffer); str(r), r._repr_html_(); print(*sys.modules)"
    )
    run = subprocess.run(
        [sys.executable, "-c", code], input=pickle.dumps(search(daily())), capture_output=True
    )
    assert b"daphne.report.summary" in run.stdout
    assert b"plotly" not in run.stdout


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (0, "0"),
        (0.012345, "0.0123"),
        (-4.5, "-4.50"),
        (123456.7, "123,457"),
        (2e-9, "2.00e-09"),
        (np.inf, "inf"),
    ],
)
def test_numbers(value, text):
    assert number(value) == text
