import inspect
import io
import sys
from pathlib import Path

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import daphne
from daphne.cli import flags
from daphne.cli.parser import parse
from daphne.data.options import OPTION_NAMES
from daphne.methods.base import BUILT_IN
from daphne.task.splitter_names import splitter_named


def same(table, forecast):
    assert_frame_equal(table, forecast.assign(day=forecast["day"].astype(str)), check_dtype=False)


def test_optimize_prints_the_library_forecast_and_a_summary(optimize):
    run = optimize(
        "--known price --future prices.csv --gap 1 --metric rmse --validation rolling:2 --seed 3 "
        "--bounds none 45 --no-ensemble --level 50,90 --quantiles 0.99 --above -1 40"
    )
    result = daphne.optimize(
        "sales.csv",
        **dict(horizon=3, gap=1, target="sold", known="price", future="prices.csv", space="space.toml"),
        **dict(metric="rmse", validation=daphne.RollingOrigin(2), seed=3, bounds=(None, 45), ensemble=False),
        executor="inline",
    )
    same(run.table, result.model.predict(level=(50, 90), quantiles=0.99, above=(-1, 40)))
    assert "naive" in run.err
    assert "season=" not in run.err
    assert "result." not in run.err


def test_every_argument_of_optimize_and_study_has_a_flag():
    for function, groups in (
        (daphne.optimize, flags.QUESTION | flags.SEARCH),
        (daphne.study, flags.STUDY),
    ):
        arguments = {*inspect.signature(function).parameters, *OPTION_NAMES} - {"data", "reading"}
        assert arguments == {*groups, *flags.READING}


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["--known", "a,b", "c", "--known", "d1,e"], {"known": ["a", "b", "c", "d1", "e"]}),
        (["--known", "Price, EUR", r"a\,b"], {"known": ["Price, EUR", "a,b"]}),
        (["--aggregate", "y=sum,t=mean"], {"aggregate": ["y=sum", "t=mean"]}),
        (["--missing", "-200", "y=-999,9"], {"missing": ["-200", "y=-999,9"]}),
        (["--no-dayfirst", "--min-coverage", "0"], {"dayfirst": False, "min_coverage": 0}),
    ],
)
def test_reading_flags(words, expected):
    assert flags.given(parse(["optimize", "f", "--horizon", "1", *words]), flags.READING) == expected


def test_splitters_by_name():
    assert splitter_named("split") == daphne.Split(0.7)
    assert splitter_named("K-Fold:5") == daphne.KFold(5)
    assert splitter_named("rolling:4,step=7") == daphne.RollingOrigin(4, step=7)


def test_files_for_every_output(optimize):
    run = optimize("--out f.xlsx --save m.daphne --report r.html --spec s.toml --journal j --quiet")
    assert run == (0, "", "")
    model = daphne.load("m.daphne")
    assert daphne.read("f.xlsx")["yhat"].tolist() == pytest.approx(model.predict()["yhat"].tolist())
    assert "<html" in Path("r.html").read_text(encoding="utf-8")
    assert Path("s.toml").read_text(encoding="utf-8") == model.spec
    assert Path("j").stat().st_size > 100
    assert not list(Path().glob(".daphne*"))


def test_standard_input(optimize, monkeypatch):
    text = Path("sales.csv").read_text().replace(",", ";").replace(".", ",")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    assert_frame_equal(optimize(file="-").table, optimize().table)


def test_predict(optimize, daphne_):
    assert optimize("--known price --save m --no-forecast")[:2] == (0, "")
    model = daphne.load("m")
    same(daphne_("predict m --future prices.csv").table, model.predict(future="prices.csv"))
    same(daphne_("predict m --future prices.csv new.csv").table, model.predict("new.csv", "prices.csv"))
    early = daphne_("predict m new.csv --origin 2024-05-01 --level 60").table
    same(early, model.predict("new.csv", origin="2024-05-01", level=60))


def test_refit_replaces_the_model_unless_told_where_to_save(optimize, daphne_):
    optimize("--save m")
    old = Path("m").read_bytes()
    expected = daphne.load("m").refit("new.csv", executor="inline").predict()
    same(daphne_("refit m new.csv --executor inline --save m2 --out -").table, expected)
    assert Path("m").read_bytes() == old
    assert daphne_("refit m new.csv --executor inline")[:2] == (0, "")
    for path in ("m", "m2"):
        assert_frame_equal(daphne.load(path).predict(), expected)


def test_fit_from_a_spec(optimize, daphne_):
    optimize("--spec s.toml")
    expected = daphne.fit("new.csv", "s.toml", executor="inline").predict()
    same(daphne_("fit s.toml new.csv --executor inline --save m").table, expected)
    assert_frame_equal(daphne.load("m").predict(), expected)


def test_own_methods_load_only_when_trusted(optimize, daphne_):
    Path("space.toml").write_text('base = "empty"\nsteps.forecaster = ["sklearn.linear_model:Ridge"]')
    forecast = optimize("--save m").table
    refused = daphne_("predict m")
    assert refused.code == 2
    assert "load it with --trusted" in refused.err
    assert_frame_equal(daphne_("predict m --trusted").table, forecast)


def test_study(daphne_):
    run = daphne_(
        "study sales.csv --target sold --space space.toml --executor inline --repeats 1 --validation kfold:3 "
        "--out scores.csv --runs runs.csv"
    )
    assert run.code == 0
    assert "Table 7" in run.out
    assert (len(pd.read_csv("scores.csv")), len(pd.read_csv("runs.csv"))) == (2, 279)


def test_demo(daphne_):
    run = daphne_("demo --space space.toml --executor inline")
    assert run.code == 0
    assert "naive" in run.out
    week, co2 = run.out.splitlines()[-26].split()[:2]
    assert week == "2002-01-05"
    assert 369 < float(co2) < 374


def test_methods_lists_each_once(daphne_):
    lines = [line.split() for line in daphne_("methods").out.splitlines() if line.startswith(" ")]
    assert sorted(words[0] for words in lines) == sorted(BUILT_IN)
    assert all(len(words) > 2 for words in lines)


def test_the_catalogue_in_the_docs_is_current(daphne_):
    page = (Path(__file__).parents[2] / "docs/methods.md").read_text(encoding="utf-8")
    current = page[page.index("\n## ") + 1 :] == daphne_("methods --markdown").out
    assert current, "Replace all from the first ## of docs/methods.md with `daphne methods --markdown`."


def test_version_and_help(daphne_):
    assert daphne_("--version") == (0, f"daphne {daphne.__version__}\n", "")
    for command in ("optimize", "predict", "refit", "fit", "study", "methods", "demo"):
        assert command in daphne_("--help").out
        assert daphne_(f"{command} --help").out.startswith(f"usage: daphne {command}")
    assert daphne_("").code == 2


def test_the_advice_leaves_out_what_was_asked_for(optimize):
    assert "--save keeps the model, and --report shows" in optimize("").err
    assert optimize("--save m.daphne").err.split("Next")[1].strip().startswith("--report shows")
    assert "Next" not in optimize("--save m.daphne --report r.html").err
