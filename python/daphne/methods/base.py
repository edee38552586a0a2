"""The method contract.

A method is a small class whose annotated attributes are its settings. What it learns goes into attributes
whose names end in an underscore, as plain data: arrays, numbers, strings, lists and string-keyed dicts.
"""

from __future__ import annotations

import copy
import dataclasses
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from daphne.arrays import Floats, Ints
from daphne.methods.feature_table import Table, lead_groups
from daphne.methods.forecast import Forecast
from daphne.panel import Context, Panel

State = dict[str, Any]

BUILT_IN: dict[str, type[Method]] = {}


class Method:
    """Base of all methods. Subclass one of the kinds below: `class Mine(SeriesStep, name="mine")`."""

    name: ClassVar[str]
    source: ClassVar[str] = "Daphne"
    # Declared work, with a least-squares fit as 1. The search never decides from timings.
    cost: ClassVar[float] = 1.0
    # Its `restore` takes a forecast and its quantiles at once, along a further first axis.
    restores_layers: ClassVar[bool] = False
    fitted_names: ClassVar[frozenset[str]] = frozenset()

    if TYPE_CHECKING:

        def __init__(self, *args: Any, **settings: Any) -> None: ...

    def __init_subclass__(cls, name: str | None = None) -> None:
        # An annotated `mean_: Floats` only types the fitted state; it is no setting.
        annotations = cls.__annotations__
        fitted = {key for key in annotations if key.endswith("_")}
        cls.fitted_names |= fitted
        for key in fitted:
            del annotations[key]
        dataclasses.dataclass(cls, repr=False)
        cls.name = name or cls.__name__
        if name and cls.__module__.startswith("daphne."):
            BUILT_IN[name] = cls

    def applies(self, data: Panel) -> bool:
        """Whether a search on `data` should try this method at all."""
        return True

    def memory(self, context: Context) -> int | None:
        """How many rows before a row can sway the output at that row; None if there is no bound.

        A model stores only as much history as its chains can use.
        """
        return None

    def settings(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in self._fields()}

    def state(self) -> State:
        return {key: value for key, value in vars(self).items() if key.endswith("_")}

    def clone(self, state: State | None = None) -> Self:
        """A copy with the same settings, unfitted unless `state` is given."""
        twin = type(self)(**copy.deepcopy(self.settings()))
        vars(twin).update(state or {})
        return twin

    def scaled(self, work: float) -> Self:
        """An unfitted copy whose `fit` does about `work` times as much, and whose state suits this method."""
        return self.clone()

    def __repr__(self) -> str:
        changed = [
            f"{field.name}={getattr(self, field.name)}"
            for field in self._fields()
            if repr(getattr(self, field.name)) != repr(field.default)
        ]
        return f"{self.name}({', '.join(changed)})" if changed else self.name

    def _fields(self) -> tuple[dataclasses.Field[Any], ...]:
        return dataclasses.fields(self)  # type: ignore[arg-type]


def is_built_in(method: Method) -> bool:
    return BUILT_IN.get(method.name) is type(method)


class SeriesStep(Method):
    """Cleans or transforms series. It keeps every row."""

    cost: ClassVar[float] = 0.1

    def fit_transform(self, train: Panel) -> Panel:
        """Learn from the training rows and return them processed. It may look both ways."""
        return self.transform(train)

    def transform(self, history: Panel) -> Panel:
        """Process a history. A row of the output may depend only on that row and earlier ones."""
        raise NotImplementedError

    def restore(self, forecast: Floats, history: Panel, origins: Ints) -> Floats:
        """Undo the step on a forecast of shape (origins, horizon). `history` is `transform`'s input."""
        return forecast


class Tabulator(Method):
    """Turns series into a table of features."""

    def fit_transform(self, train: Panel) -> Table:
        raise NotImplementedError

    def transform(self, history: Panel, origins: Ints) -> Table:
        """A row for each origin and lead, with the lead varying fastest."""
        raise NotImplementedError


class TableStep(Method):
    """Scales, selects or weighs the columns and rows of a table."""

    cost: ClassVar[float] = 0.1

    def fit_transform(self, train: Table) -> Table:
        return self.transform(train)

    def transform(self, table: Table) -> Table:
        """Process each row on its own, keeping their order."""
        raise NotImplementedError

    def restore(self, forecast: Floats, table: Table) -> Floats:
        """Undo the step on one forecast per row. `table` is what `transform` was given."""
        return forecast

    def memory(self, context: Context) -> int | None:
        return 0


class SeriesForecaster(Method):
    """Forecasts from the series itself, and so ignores a chain's table steps."""

    def fit(self, train: Panel) -> None:
        """Learn from the training rows."""

    def forecast(self, history: Panel, origins: Ints) -> Floats | Forecast:
        """Shape (origins, horizon), for `context.leads`, each row from the data up to its origin.

        `origins` are ascending rows of `history`. NaN is allowed only for a series it was not fitted on.
        """
        raise NotImplementedError


class TableForecaster(Method):
    """Forecasts each row of a table."""

    def fit(self, train: Table) -> None:
        raise NotImplementedError

    def predict(self, table: Table) -> Floats | Forecast:
        raise NotImplementedError

    def memory(self, context: Context) -> int | None:
        return 0


class Regressor(TableForecaster):
    """A plain regression, fitted once per group of leads. Write `learn` and `apply`."""

    # Trees set this: they take codes, where other models take the basis columns.
    splits: ClassVar[bool] = False

    fits_: list[State]

    def learn(self, x: Floats, y: Floats, weight: Floats, context: Context) -> State:
        """Fit rows that are ordered by series, then time, and return plain data."""
        raise NotImplementedError

    def apply(self, state: State, x: Floats) -> Floats:
        raise NotImplementedError

    def fit(self, train: Table) -> None:
        x, context = self._inputs(train), train.context
        groups = lead_groups(context, train.lead)
        self.fits_ = []
        for group in range(int(lead_groups(context, context.leads)[-1]) + 1):
            rows = groups == group
            if not rows.any():
                raise ValueError("the training rows are too few for this horizon")
            self.fits_.append(self.learn(x[rows], train.y[rows], train.weight[rows], context))

    def predict(self, table: Table) -> Floats:
        x, groups = self._inputs(table), lead_groups(table.context, table.lead)
        forecast = np.empty(len(x))
        for group, state in enumerate(self.fits_):
            rows = groups == group
            forecast[rows] = self.apply(state, x[rows])
        return forecast

    def _inputs(self, table: Table) -> Floats:
        used = table.columns(without="basis" if self.splits else "code")
        return np.asarray(table.x if used.all() else table.x[:, used], dtype=float)


class Skip(SeriesStep, name="none"):
    """Leaves the step out. It fits any step but the last."""

    cost: ClassVar[float] = 0.0

    def transform(self, history: Panel) -> Panel:
        return history

    def memory(self, context: Context) -> int | None:
        return 0
