"""The plain lag table: recent values, the last season, the calendar and the covariates."""

import numpy as np

from daphne.arrays import Floats, Ints
from daphne.methods.base import State, Tabulator
from daphne.methods.feature_table import Feature, Table
from daphne.methods.features.library import Named, build, feature
from daphne.methods.features.pairs import forecast_pairs, training_pairs
from daphne.panel import Column, Context, Panel
from daphne.panel.cycles import phase

MAX_INDICATORS = 12


class Lags(Tabulator, name="lags"):
    """The last `lags` values, each season's last value and phase, and every covariate's latest value."""

    lags: int = 3
    max_rows: int = 40_000

    features_: list[tuple[str, State]]
    means_: Floats

    def memory(self, context: Context) -> int | None:
        return max((self.lags, *context.seasons))

    def fit_transform(self, train: Panel) -> Table:
        origin, lead = training_pairs(train, np.isfinite(train.y), self.max_rows, self.lags - 1)
        self.features_ = [("lags", {"count": self.lags}), ("last_seasons", {})]
        self.features_ += [("plain", {"role": role}) for role in ("past", "labels", "known", "static")]
        features, x = self._build(train, origin, lead)
        present = np.isfinite(x)
        self.means_ = np.where(present, x, 0).sum(axis=0) / np.maximum(present.sum(axis=0), 1)
        x = np.where(present, x, self.means_)
        return Table(
            x, features, train.y[origin + lead], train.weights[train.series[origin]], origin, lead, train
        )

    def transform(self, history: Panel, origins: Ints) -> Table:
        origin, lead = forecast_pairs(history, origins)
        features, x = self._build(history, origin, lead)
        x = np.where(np.isfinite(x), x, self.means_)
        return Table(x, features, np.full(len(x), np.nan), np.ones(len(x)), origin, lead, history)

    def _build(self, panel: Panel, origin: Ints, lead: Ints) -> tuple[tuple[Feature, ...], Floats]:
        features, columns = zip(*self._columns(panel, origin, lead), strict=True)
        return features, np.column_stack(columns)

    def _columns(self, panel: Panel, origin: Ints, lead: Ints) -> Named:
        return build(self.features_, panel, origin, lead)


@feature
def lags(panel: Panel, origin: Ints, lead: Ints, count: int) -> Named:
    for back in range(count):
        yield Feature(f"lag {back + 1}", "level"), panel.lag(panel.y, origin, back)


@feature
def last_seasons(panel: Panel, origin: Ints, lead: Ints) -> Named:
    for season in panel.context.seasons:
        yield Feature(f"last season of {season}", "level"), panel.lag(panel.y, origin, -lead % season)
        if panel.context.horizon > 1:
            yield Feature(f"lag {season + 1}", "level"), panel.lag(panel.y, origin, season)
        angle = 2 * np.pi * phase(panel, origin + lead, season) / season
        yield Feature(f"sine of {season}"), np.sin(angle)
        yield Feature(f"cosine of {season}"), np.cos(angle)


@feature
def plain(panel: Panel, origin: Ints, lead: Ints, role: str) -> Named:
    """The covariates of one role, as they are on the latest row where they can be known."""
    rows = origin + lead if role == "known" else panel.series[origin] if role == "static" else origin
    return covariates(getattr(panel.context, role), getattr(panel, role)[rows])


def covariates(columns: tuple[Column, ...], values: Floats) -> Named:
    """Numeric columns as they are; categorical ones as a code and as indicators."""
    for column, value in zip(columns, values.T, strict=True):
        if column.categories is None:
            yield Feature(column.name), value
            continue
        yield Feature(column.name, form="code"), value
        for code, category in enumerate(column.categories[:MAX_INDICATORS]):
            yield Feature(f"{column.name} is {category}", form="basis"), (value == code).astype(float)
