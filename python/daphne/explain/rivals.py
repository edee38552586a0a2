"""Someone else's forecasts, lined up with the holdout's."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from daphne.arrays import Floats
from daphne.data.columns.raw import RawTable, listed
from daphne.data.conform import conform
from daphne.data.dataset import Dataset
from daphne.data.io.loading import load
from daphne.data.options import DataOptions
from daphne.data.schema import Schema
from daphne.errors import DataError, warn
from daphne.explain.evidence import Evidence
from daphne.panel.ragged import locate_rows

CUTOFF = "cutoff"


def rival_forecast(evidence: Evidence, against: Any) -> Floats | None:
    """Their forecast of each of the holdout's values, or NaN. None without `against`.

    With a `cutoff` column a forecast meets ours from the same origin, and without one ours at every lead.
    """
    if against is None:
        return None
    dataset, panel = evidence.task.dataset, evidence.task.panel
    calendar, width = dataset.schema.calendar, len(dataset.schema.series)
    origins, targets = evidence.rows
    theirs = read_rival(dataset.schema, against)
    numbers = {key: number for number, key in enumerate(dataset.keys)}
    owner, position = locate_rows(theirs.offsets)
    given = {
        "series": np.array([numbers.get(key[:width], -1) for key in theirs.keys])[owner],
        "period": theirs.starts[owner] + position,
    }
    wanted = {"series": evidence.truth.series, "period": panel.period[targets]}
    if len(theirs.schema.series) > width:
        periods = {time: calendar.period_of(time) for time in {key[-1] for key in theirs.keys}}
        given[CUTOFF] = np.array([periods[key[-1]] for key in theirs.keys])[owner]
        wanted[CUTOFF] = panel.period[origins]
    # Of two forecasts made in one period, the later one counts.
    table = pd.DataFrame(given).assign(yhat=theirs.y).dropna().drop_duplicates(list(given), keep="last")
    found = pd.DataFrame(wanted).merge(table, how="left")["yhat"].to_numpy()
    if np.isnan(found).all():
        first, last = (calendar.label(int(end(wanted["period"]))) for end in (np.min, np.max))
        raise DataError(
            f"against= has no forecast for the holdout, which runs from {first} to {last}. "
            "Check its series, its times and any cutoffs, or change holdout=."
        )
    if not (kept := np.isfinite(found)).all():
        warn(
            f"against= has a forecast for {kept.sum():,} of the holdout's {len(kept):,} values, "
            "so all forecasts are scored on those alone."
        )
    return found


def read_rival(schema: Schema, against: Any) -> Dataset:
    """Their forecasts as the target of a dataset. A cutoff is one more series column."""
    try:
        table = load(against, DataOptions(), schema.target, schema.reading)
        dated = (CUTOFF,) if table.find(CUTOFF) and CUTOFF not in (*schema.series, schema.time) else ()
        column = _forecast_column(table, schema)
        reading = replace(schema.reading, peers=(), targets=() if column else schema.reading.targets)
        plain = replace(
            schema,
            target=column or schema.target,
            reading=reading,
            series=(*schema.series, *dated),
            series_dtypes=(*schema.series_dtypes, *("object" for _ in dated)),
            past=(),
            known=(),
            static=(),
            weights=None,
            absent="unknown",
            resampling=None,
        )
        return conform(plain, against)
    except DataError as error:
        raise DataError(f"In against=: {error}") from error


def _forecast_column(table: RawTable, schema: Schema) -> str | None:
    """`yhat`, else the only column that the data lacks. None if they are laid out as the data was."""
    times = (schema.time, *schema.reading.time)
    covariates = [column.name for column in (*schema.past, *schema.known, *schema.static)]
    taken = {table.find(name) for name in (schema.target, *times, *schema.series, *covariates, CUTOFF)}
    others = [name for name in table.columns if name not in taken]
    if found := table.find("yhat"):
        return found
    if not others or not all(map(table.find, schema.series)):
        return None
    if len(others) > 1 and any(map(table.find, times)) and schema.reading.wide not in ("months", "quarters"):
        raise DataError(f"any of {listed(others)} could be the forecast. Name its column 'yhat'.")
    return others[0] if len(others) == 1 else None
