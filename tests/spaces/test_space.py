import itertools
import pickle

import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from daphne.errors import DataError
from daphne.methods import GLM, Lags, Method, Naive, SimpleStep, Skip
from daphne.methods.estimators import FeatureTransformer, TargetTransformer
from daphne.spaces import Space, grid, resolve_space


class Cap(SimpleStep, name="cap"):
    at: float = 1.0


SPACE = Space(
    {
        "clean": ["none", Cap, Cap(at=2.0)],
        "scale": [Skip(), StandardScaler()],
        "forecaster": ["naive", grid("glm", family=["poisson", "gamma"]), Ridge()],
    },
    starts=[{"clean": Cap(), "forecaster": "glm"}, {"scale": StandardScaler(), "forecaster": Ridge()}],
    varied=["clean", "scale"],
)


def labels(space, step):
    return [repr(method) for method in space.steps[step]]


def test_methods_may_be_names_classes_instances_grids_and_estimators():
    assert repr(SPACE).splitlines() == [
        "Space of 24 chains",
        "  clean: none, cap, cap(at=2.0)",
        "  scale: none, StandardScaler",
        "  forecaster: naive, glm, glm(family=gamma), Ridge",
    ]
    assert str(SPACE.chain((2, 1, 3))) == "cap(at=2.0) > lags > StandardScaler > Ridge"
    assert SPACE.ignored_steps() == [[1], [], [], []]
    assert SPACE.start_choices() == [(1, 0, 1), (0, 1, 3)]


def test_changes_make_a_new_space():
    before = repr(SPACE)
    added = SPACE.add("forecaster", "naive", grid(Ridge(), alpha=[1.0, 9.0]))
    assert labels(added, "forecaster") == [*labels(SPACE, "forecaster"), "Ridge(alpha=9.0)"]
    assert labels(added.remove("forecaster", "glm", Ridge), "forecaster") == ["naive"]
    assert labels(added.remove("forecaster", GLM(), Ridge(), Naive), "forecaster") == [
        "glm(family=gamma)",
        "Ridge(alpha=9.0)",
    ]
    assert labels(added.pin("forecaster", "Ridge"), "forecaster") == ["Ridge", "Ridge(alpha=9.0)"]
    assert labels(SPACE.pin("clean", "cap(at=2.0)", Cap(at=3)), "clean") == ["cap(at=2.0)", "cap(at=3)"]
    assert SPACE.remove("scale").varied == ("clean",)
    assert repr(SPACE) == before


def test_starts_survive_changes():
    assert SPACE.remove("clean", Cap()).start_choices() == [(0, 0, 1), (0, 1, 3)]
    assert SPACE.remove("forecaster", "glm").start_choices() == [(0, 1, 1)]
    assert SPACE.pin("forecaster", "drift").start_choices() == [(1, 0, 0), (0, 1, 0)]
    assert SPACE.pin("forecaster", "drift").pin("clean", "none").remove("scale").start_choices() == [(0, 0)]
    assert SPACE.add_step("more", Cap()).start_choices() == [(1, 0, 0, 1), (0, 1, 0, 0), (0, 0, 1, 3)]
    assert SPACE.add("forecaster", "drift").start_choices() == [(1, 0, 1), (0, 0, 4), (0, 1, 3)]
    assert pickle.loads(pickle.dumps(SPACE.pin("clean", "none"))).start_choices() == [(0, 0, 1), (0, 1, 3)]


def test_a_new_step_finds_its_place_and_can_be_skipped():
    space = SPACE.add_step("select", StandardScaler()).add_step("table", Lags(lags=9)).add_step("cap", Cap())
    assert list(space.steps) == ["clean", "cap", "table", "scale", "select", "forecaster"]
    assert labels(space, "cap") == ["none", "cap"]
    assert (
        max(len(space.chain(choice).methods) for choice in itertools.product(*map(range, space.shape))) == 6
    )
    assert next(iter(SPACE.add_step("first", Cap(), before="clean").steps)) == "first"
    assert list(SPACE.add_step("second", Cap(), after="clean").steps)[1] == "second"


def test_a_transformer_acts_on_what_its_step_acts_on():
    assert type(SPACE.add("clean", StandardScaler()).steps["clean"][-1]) is TargetTransformer
    assert type(SPACE.pin("clean", StandardScaler()).steps["clean"][0]) is TargetTransformer
    assert type(SPACE.add_step("new", StandardScaler(), before="clean").steps["new"][1]) is TargetTransformer
    assert type(SPACE.add_step("new", StandardScaler()).steps["new"][1]) is FeatureTransformer


def test_a_grid_reaches_inside_a_pipeline():
    pipeline = make_pipeline(StandardScaler(), Ridge())
    space = Space(
        {"forecaster": grid(pipeline, ridge__alpha=[2, 3], standardscaler__with_mean=[True, False])}
    )
    assert labels(space, "forecaster")[1:3] == [
        "StandardScaler(with_mean=False) + Ridge(alpha=2)",
        "StandardScaler + Ridge(alpha=3)",
    ]
    assert space.size == 4
    assert pipeline[-1].alpha == 1


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Space({}), "needs a dict"),
        (lambda: Space({"a": [], "b": ["naive"]}), "'a' has no methods"),
        (lambda: Space({"a": [Cap()]}), "is for forecasters"),
        (lambda: Space({"a": ["naive"], "b": ["naive"]}), "belongs in the last step"),
        (lambda: Space({"a": ["lags"], "b": ["lags"], "c": ["naive"]}), "at most one table"),
        (lambda: Space({"a": [type("Bare", (Method,), {})]}), "must subclass a kind"),
        (lambda: Space({"a": ["naive"]}, table="naive"), "must make features"),
        (lambda: Space({"a": ["naive"]}, starts=[{"b": "naive"}]), "no step 'b'"),
        (lambda: SPACE.add("forcaster", "naive"), "Did you mean 'forecaster'"),
        (lambda: SPACE.add("forecaster", "least-square"), "Did you mean 'least-squares'"),
        (lambda: SPACE.add("forecaster", print), "is not a method"),
        (lambda: SPACE.add("forecaster", LogisticRegression()), "neither a regressor"),
        (lambda: SPACE.add("clean", type("cap", (SimpleStep,), {})), "two different methods called cap"),
        (lambda: SPACE.add("scale", *map(FunctionTransformer, [lambda x: x, lambda x: -x])), "two different"),
        (lambda: SPACE.remove("clean", "naive"), "has no method 'naive'"),
        (lambda: SPACE.remove("clean", "cap", "none"), "has no methods"),
        (lambda: SPACE.add_step("clean", Cap()), "already has"),
        (lambda: SPACE.add_step("late", Cap(), after="scale"), "cannot come after the step 'scale'"),
        (lambda: SPACE.add_step("model", "naive"), "belongs in the last step"),
        (lambda: grid("lags", lag=[1]), "Did you mean 'lags'"),
        (lambda: grid("lags", lags=3), "must be a list"),
        (lambda: grid("lags", lags=["3"]), "must be of type int"),
        (lambda: grid(Ridge(), beta=[1]), "beta"),
        (lambda: resolve_space("papr"), "Did you mean 'paper'"),
        (lambda: resolve_space("missing.toml"), "Cannot read the space missing.toml"),
        (lambda: resolve_space(3), "must be a name"),
    ],
)
def test_a_mistake_is_named(mistake, message):
    with pytest.raises(DataError, match=message):
        mistake()


@pytest.mark.parametrize("name", ["default", "paper", "full"])
def test_built_in_spaces_resolve_by_name(name):
    space = resolve_space(name)
    assert space.size > 1
    assert resolve_space(space) is space
