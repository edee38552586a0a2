"""The user's own named dates."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd

from daphne.arrays import Ints
from daphne.data import limits
from daphne.data.columns.cells import gist, label_of
from daphne.data.columns.keys import Key, read_keys
from daphne.data.columns.raw import RawTable, listed, note_and_warn
from daphne.data.dataset import Dataset
from daphne.data.options import DataOptions
from daphne.data.schema import Reading, Schema
from daphne.data.time.calendar import DAY_US, to_wall
from daphne.errors import DataError
from daphne.panel.durations import DAY_SECONDS
from daphne.panel.named_days import ANY, NamedDays, keys_matching, labels_of, period_days
from daphne.panel.ragged import runs

MAX_NAMES, MAX_OWN_NAMES, MAX_KEY_COLUMNS, MAX_DAYS = 200, 32, 6, 1_000_000

Events = dict[str, list[str]]  # a table of text, as a model's file and its spec hold it


def read_events(source: Any, schema: Schema, notes: list[str]) -> Events:
    """A table or file of `name`, `ds`, perhaps `end`, series and static columns, with a row for each day."""
    from daphne.data.io.loading import load  # a forecast from stored history starts without the readers

    if schema.calendar.seconds is None:
        raise DataError("events= needs dates, and this data has only numbered steps. Pass time=.")
    if isinstance(source, list | tuple):
        raise DataError("events= must be a table or a file, with the columns 'name' and 'ds'.")
    order = schema.reading.date_order
    try:
        table = load(source, DataOptions(), None, Reading(date_order=None if order == "ymd" else order))
        names = table.columns[table.require("name", "what each event is called")]
        if (blank := _blank(names)).any():
            raise DataError(f"'name' is empty in {table.where(np.argmax(blank))}.")
        time = table.find("ds") or table.find(schema.time) or table.require("ds", "each event's date")
        days, hours = np.divmod(_wall_times(table, time, schema), DAY_US)
        first = last = days
        if end := table.find("end"):
            last = first.copy()
            if (given := ~_blank(table.columns[end])).any():
                last[given] = _wall_times(table.take(given), end, schema) // DAY_US
        if (last < first).any():
            raise DataError(f"The event in {table.where(np.argmax(last < first))} ends before it starts.")
        limits.check((last - first + 1).sum(), MAX_DAYS, "days of events", "Pass fewer or shorter ones.")
        columns = {"name": [label_of(name).strip() for name in names], **_series_columns(table, schema)}
        limits.check(len(set(columns["name"])), MAX_NAMES, "names", "Give events of one kind one name.")
    except DataError as error:
        raise DataError(f"In events: {error}") from error
    if schema.calendar.seconds < DAY_SECONDS and np.ptp(hours):
        note_and_warn(
            notes,
            "The events' times of day were not used: the hours that an event moves are learned, and are the "
            "same each time. For exact times, pass a column of 0 and 1 in known=.",
        )
    sizes = last - first + 1
    rows = np.repeat(np.arange(len(sizes)), sizes).tolist()
    events = {name: [cells[row] for row in rows] for name, cells in columns.items()}
    return events | {"ds": runs(first, sizes).astype("M8[D]").astype(str).tolist()}


def named_days(place: str | None, events: Events | None) -> NamedDays | None:
    """The events, and room for the holidays of `place`."""
    if not events:
        return NamedDays({}, place) if place else None
    keyed_by = tuple(name for name in events if name not in ("name", "ds"))
    days = np.array(events["ds"], "M8[D]").astype(int).tolist()
    found: dict[str, dict[Key, list[int]]] = defaultdict(lambda: defaultdict(list))
    for name, day, *key in zip(events["name"], days, *map(events.__getitem__, keyed_by), strict=True):
        found[name][tuple(key)].append(day)
    everywhere = (ANY,) * len(keyed_by)
    dates = {name: {key: np.unique(days) for key, days in by.items()} for name, by in found.items()}
    own = {name: by_key for name, by_key in dates.items() if by_key.keys() != {everywhere}}
    shared = {("event", name): by_key[everywhere] for name, by_key in dates.items() if name not in own}
    limits.check(len(own), MAX_OWN_NAMES, "events that differ by series", "Give events of one kind one name.")
    return NamedDays(shared, place or None, own=own, keyed_by=keyed_by)


def event_notes(named: NamedDays | None, dataset: Dataset, seen: Ints) -> list[str]:
    """What of the events cannot be used. `seen` is the clock of the observed rows."""
    if named is None:
        return []
    dates = {name: [days] for (kind, name), days in named.days.items() if kind == "event"}
    dates |= {name: list(by_key.values()) for name, by_key in named.own.items()}
    present = set(labels_of([dataset.attribute(name) for name in named.keyed_by]))
    matched, notes = {key for labels in present for key in keys_matching(labels)}, []
    if strangers := sorted({key for by_key in named.own.values() for key in by_key} - matched):
        names = (", ".join(filter(None, key)) for key in strangers)
        notes.append(f"Events name series that the data lacks: {listed(names)}.")
    start = seen.min() // DAY_SECONDS
    stop = period_days(seen.max(keepdims=True), dataset.schema.calendar.seconds or 0)[1][0]
    if new := [
        name for name, each in dates.items() if not any(((d >= start) & (d < stop)).any() for d in each)
    ]:
        notes.append(f"Events that never occur in the history have no effect: {listed(new)}.")
    return notes


def _series_columns(table: RawTable, schema: Schema) -> Events:
    """The series and static columns that some row fills, as text and as the data spells them."""
    types = dict(zip(schema.series, schema.series_dtypes, strict=True))
    categories = {column.name: column.categories or () for column in schema.static}
    columns: Events = {}
    for name in (*types, *categories):
        if name in ("name", "ds", "end") or not (column := table.find(name)):
            continue
        if not (given := ~_blank(table.columns[column])).any():
            continue
        cells = np.full(len(table), ANY, dtype=object)
        if name in types:
            series, keys = read_keys(table.take(given), (column,), (types[name],))
            cells[given] = np.array([str(key[0]) for key in keys], dtype=object)[series]
        else:
            spelled = {gist(label): label for label in categories[name]}
            labels = [label_of(cell) for cell in table.columns[column][given]]
            cells[given] = [spelled.get(gist(label), label) for label in labels]
        columns[name] = cells.tolist()
    limits.check(len(columns), MAX_KEY_COLUMNS, "columns that name series", "Leave some out.")
    return columns


def _wall_times(table: RawTable, name: str, schema: Schema) -> Ints:
    from daphne.data.columns.timestamps import NO_TIME, read_stamps

    stamps = read_stamps(table, name)
    if (unread := (stamps.ticks == NO_TIME) | (not stamps.dated)).any():
        raise DataError(f"{name!r} holds no date in {table.where(np.argmax(unread))}.")
    return to_wall(stamps.ticks, schema.calendar.zone or stamps.zone) if stamps.zone else stamps.ticks


def _blank(column: pd.Series) -> np.ndarray:
    return (column.isna() | (column.astype(str).str.strip() == "")).to_numpy(dtype=bool)
