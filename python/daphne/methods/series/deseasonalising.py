"""Classical seasonal adjustment."""

import numpy as np

from daphne.arrays import Floats, Ints
from daphne.methods.base import SeriesStep
from daphne.panel import Context, Panel
from daphne.panel.cycles import phase


class Deseasonalise(SeriesStep, name="deseasonalise"):
    """Takes out each series' classical seasonal indices, by subtraction or division, and puts them back.

    `season` defaults to the shortest. A series is left as it is if it is new, if it had too few values for
    an index at every point of the season, or if it is to be divided and was not positive throughout.
    """

    source = "Gvaladze (2015)"

    multiplicative: bool = False
    season: int | None = None

    ids_: Ints
    indices_: Floats

    def applies(self, data: Panel) -> bool:
        return self._season(data.context) > 1 and not (self.multiplicative and (data.y <= 0).any())

    def memory(self, context: Context) -> int | None:
        return 0

    def fit_transform(self, train: Panel) -> Panel:
        season = self._season(train.context)
        phases = phase(train, np.arange(train.rows), season)
        self.ids_ = train.ids
        self.indices_ = np.array(
            [self._indices(train.y[rows], phases[rows], season) for rows in train.slices()]
        )
        return self.transform(train)

    def transform(self, history: Panel) -> Panel:
        index = self._index_at(history, np.arange(history.rows))
        return history.replace(y=history.y / index if self.multiplicative else history.y - index)

    def restore(self, forecast: Floats, history: Panel, origins: Ints) -> Floats:
        index = self._index_at(history, origins[:, None] + history.context.leads)
        return forecast * index if self.multiplicative else forecast + index

    def _season(self, context: Context) -> int:
        return self.season or context.season

    def _index_at(self, panel: Panel, rows: Ints) -> Floats:
        indices = np.nan_to_num(panel.per_series(self.ids_, self.indices_), nan=float(self.multiplicative))
        return indices[panel.series[rows], phase(panel, rows, indices.shape[1])]

    def _indices(self, y: Floats, phases: Ints, season: int) -> Floats:
        unknown = np.full(season, np.nan)
        if len(y) < 2 * season or (self.multiplicative and (y <= 0).any()):
            return unknown
        trend = centred_average(y, season)
        seasonal = y / trend if self.multiplicative else y - trend
        present = np.isfinite(seasonal)
        counts = np.bincount(phases[present], minlength=season)
        if not counts.all():
            return unknown
        means = np.bincount(phases[present], seasonal[present], season) / counts
        return means / means.mean() if self.multiplicative else means - means.mean()


def centred_average(y: Floats, season: int) -> Floats:
    """The mean over a season around each row; NaN at the ends and where a quarter of it is missing."""
    kernel = np.ones(season) if season % 2 else np.convolve(np.ones(season), [0.5, 0.5])
    present = np.isfinite(y)
    cover = np.convolve(present, kernel, "valid")
    total = np.convolve(np.where(present, y, 0), kernel, "valid")
    average = total / np.where(cover > 0.75 * season, cover, np.nan)
    return np.pad(average, len(kernel) // 2, constant_values=np.nan)
