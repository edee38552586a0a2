"""Faults as people read them: stretches of rows, in a table or in a sentence."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from daphne.arrays import Bools, Floats, Ints
from daphne.data.dataset import Dataset
from daphne.data.frames import long_frame
from daphne.data.grid.anchors import series_times
from daphne.data.grid.rows import changes
from daphne.faults.findings import Findings, Kind

MAX_NAMED = 3
REMOVED = "removed"
# What a sentence calls each kind, and what is done about it.
WORDS = {
    Kind.SPIKE: ("a spike", REMOVED),
    Kind.DIP: ("a dip", REMOVED),
    Kind.DROPOUT: ("a dropout", REMOVED),
    Kind.STUCK: ("a stuck value", REMOVED),
    Kind.BACKLOG: ("a backlog of late reports", "shared among its periods"),
    Kind.CODE: ("a missing-value code", REMOVED),
    Kind.UNIT: ("a change of unit", "multiplied by {:.6g}"),
    Kind.SLUMP: ("a passing slump", REMOVED),
    Kind.SURGE: ("a passing surge", REMOVED),
    Kind.RESET: ("a reset of the meter", "bridged"),
    Kind.IGNORED: ("ignored rows", REMOVED),
}
# `series` and `column` are indexes, `first` and `last` periods, and `factor` is that of a unit.
STRETCH = np.dtype(
    [*((name, "i8") for name in ("series", "column", "first", "last", "count", "kind")), ("factor", "f8")]
)


def stretches(findings: Findings, rows: Bools | None = None) -> np.ndarray:
    """The runs of one kind of fault in one column, or only those that reach into `rows`.

    A missing value does not break a run, nor does another fault break a run in another unit.
    """
    panel, parts = findings.raw, [np.empty(0, STRETCH)]
    inside = np.concatenate([[0], np.cumsum(np.ones(panel.rows) if rows is None else rows)])
    for column in np.flatnonzero(findings.kinds.any(axis=0)).tolist():
        kinds = findings.kinds[:, column]
        given = np.flatnonzero(~np.isnan(findings.given(column)) | (kinds > 0))
        given = given[(panel.position < (panel.lengths - panel.context.reach)[panel.series])[given]]
        factors = findings.rescaled.get(column, np.ones(panel.rows))
        for is_unit, marks in ((False, np.where(kinds == Kind.UNIT, 0, kinds)), (True, np.log(factors))):
            first, last, count = _runs(marks[given], panel.series[given])
            first, last = given[first], given[last]
            part = np.empty(len(first), STRETCH)
            part["series"], part["column"], part["count"] = panel.series[first], column, count
            part["first"], part["last"], part["factor"] = (
                panel.period[first],
                panel.period[last],
                factors[first],
            )
            part["kind"] = Kind.UNIT if is_unit else kinds[first]
            parts.append(part[inside[last + 1] > inside[first]])
    return np.sort(np.concatenate(parts), order=["series", "first", "column"])


def faults_table(dataset: Dataset, findings: Findings) -> pd.DataFrame:
    """A row per stretch: its series, `column`, `start`, `end`, `rows`, `kind` and `action`."""
    found, schema = stretches(findings.with_ignored(dataset)), dataset.schema
    names = np.array([schema.target, *findings.covariates], dtype=object)
    kinds = np.array([kind.name.lower() for kind in Kind], dtype=object)
    columns: dict[str, Any] = {
        "column": names[found["column"]],
        "start": series_times(schema, dataset.keys, found["series"], found["first"]),
        "end": series_times(schema, dataset.keys, found["series"], found["last"]),
        "rows": found["count"],
        "kind": kinds[found["kind"]],
        "action": np.array(
            list(map(_action, found["kind"].tolist(), found["factor"].tolist())), dtype=object
        ),
    }
    series = long_frame(schema, dataset.keys, found["series"], found["first"], {})[list(schema.series)]
    return series.rename(columns={name: f"{name}_" for name in columns}).assign(**columns)


def fault_notes(dataset: Dataset, findings: Findings) -> list[str]:
    """What was found in each column."""
    found, notes = stretches(findings), []
    if ignored := sum(map(len, dataset.ignored.values())):
        notes.append(f"Left out {ignored:,} values of {dataset.schema.target!r}, as ignore= says.")
    elif dataset.schema.reading.ignore:
        notes.append("No row matches ignore=.")
    for column, name in enumerate([dataset.schema.target, *findings.covariates]):
        counts: Counter[str] = Counter()
        for kind, count in found[found["column"] == column][["kind", "count"]].tolist():
            counts[Kind(kind).name.lower()] += count
        if counts:
            listed = ", ".join(f"{kind} {count:,}" for kind, count in counts.most_common())
            notes.append(f"Repaired faulty values of {name!r} ({listed}); see result.faults or model.clean.")
    return notes


def describe(dataset: Dataset, findings: Findings, found: np.ndarray, *, repaired: bool) -> str:
    """Some stretches in words, the latest first."""
    names, label, told = [dataset.schema.target, *findings.covariates], dataset.schema.calendar.label, []
    for series, column, first, last, _, kind, factor in np.sort(found, order="last")[::-1][
        :MAX_NAMED
    ].tolist():
        owner = f" of series {'/'.join(map(str, dataset.keys[series]))!r}" if dataset.schema.series else ""
        when = f"at {label(first)}" if first == last else f"from {label(first)} to {label(last)}"
        done = f", {_action(kind, factor)}" if repaired else ""
        told.append(f"{names[column]!r}{owner} has {WORDS[Kind(kind)][0]} {when}{done}.")
    if len(found) > MAX_NAMED:
        told.append(f"There are {len(found) - MAX_NAMED:,} more faults; model.clean shows them all.")
    return " ".join(told)


def _action(kind: int, factor: float) -> str:
    return WORDS[Kind(kind)][1].format(factor)


def _runs(marks: Floats, series: Ints) -> tuple[Ints, Ints, Ints]:
    """The first and last entry and the length of each run of one mark other than 0."""
    opens = np.flatnonzero(changes(marks) | changes(series))
    sizes = np.diff(opens, append=len(marks))
    opens, sizes = opens[marks[opens] != 0], sizes[marks[opens] != 0]
    return opens, opens + sizes - 1, sizes
