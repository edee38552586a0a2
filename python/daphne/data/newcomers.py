"""New items: the series that have rows and no value yet, in a table of the future or in the history."""

from dataclasses import replace

import numpy as np

from daphne.arrays import Floats, Ints
from daphne.data.columns.keys import show_key
from daphne.data.columns.raw import note_and_warn
from daphne.data.dataset import Dataset
from daphne.data.grid import layout
from daphne.data.grid.rows import SortedRows, changes
from daphne.data.panels import join_series, select_series
from daphne.data.schema import Schema
from daphne.panel.ragged import offsets_of


def lay_out_items(rows: SortedRows, schema: Schema, ends: Ints, static: Floats, weights: Floats) -> Dataset:
    """As `lay_out`. A series with no value at all becomes one of the dataset's `launches`."""
    dataset = layout.lay_out(rows, schema, ends, static, weights)
    if len(dataset.keys) == len(rows.keys):
        return dataset
    is_blank = np.bincount(rows.series, ~np.isnan(rows.values[schema.target])) == 0
    items = launches_in(rows.take(is_blank[rows.series]), static, dataset)
    kept = set(dataset.keys)
    if items:
        kept.update(items.keys[at] for at in np.flatnonzero(stops(items) > _usual_end(dataset)))
    if left := [rows.keys[at] for at in rows.series[changes(rows.series)] if rows.keys[at] not in kept]:
        note_and_warn(
            rows.table.notes,
            f"Left out {len(left):,} series with no {schema.target!r} up to the origin, first "
            f"{show_key(left[0])}. A new item is forecast once it has rows in future=.",
        )
    return replace(dataset, launches=items, notes=tuple(rows.table.notes))


def launches_in(rows: SortedRows, static: Floats, dataset: Dataset) -> Dataset | None:
    """The series of `rows` that `dataset` lacks, with only their rows after its end, or else their last.

    `rows` are dated in periods, and `static` has the attributes of each of their keys. Where one is
    missing, that of the dataset's present `launches` stands in.
    """
    schema, seen = dataset.schema, set(dataset.keys)
    is_new, is_last = np.array([key not in seen for key in rows.keys]), np.diff(rows.series, append=-1) != 0
    rows = rows.take(is_new[rows.series] & (is_last | (rows.times >= _usual_end(dataset))))
    if not len(rows):
        return None
    heads = changes(rows.series)
    new, starts, owner = rows.series[heads], rows.times[heads], np.cumsum(heads) - 1
    sizes = rows.times[np.append(heads[1:], True)] - starts + 1
    layout.check_size(rows, sizes, 1 + len(schema.past) + len(schema.known), schema.calendar)
    offsets, keys, attributes = offsets_of(sizes), [rows.keys[at] for at in new], static[new]
    known, cells = layout.future_cells(rows, schema, (offsets[:-1] - starts)[owner] + rows.times, offsets[-1])
    if before := dataset.launches:
        told = dict(zip(before.keys, before.static, strict=True))
        earlier = np.array([told.get(key, own) for key, own in zip(keys, attributes, strict=True)])
        attributes = np.where(np.isnan(attributes), earlier, attributes)
    layout.blank_unseen(attributes, schema.static)
    return Dataset(
        schema,
        keys,
        offsets,
        lengths=np.zeros_like(sizes),
        starts=starts,
        y=np.full(len(known), np.nan),
        past=np.full((len(known), len(schema.past)), np.nan),
        known=known,
        static=attributes,
        weights=np.ones(len(new)),
        future_cells=cells,
    )


def still_to_come(stored: Dataset, updated: Dataset) -> Dataset | None:
    """The launches of both that have no history yet. Of one item's two plans, the longer counts."""
    if not (plans := [each.launches for each in (stored, updated) if each.launches]):
        return None
    items, begun = join_series(plans), set(updated.keys)
    longest = {items.keys[at]: at for at in np.argsort(stops(items), kind="stable").tolist()}
    waiting = sorted(at for key, at in longest.items() if key not in begun)
    return select_series(items, np.array(waiting)) if waiting else None


def stops(items: Dataset) -> Ints:
    """The period after each one's last row."""
    return items.starts + np.diff(items.offsets)


def _usual_end(dataset: Dataset) -> float:
    return float(np.median(dataset.ends + 1))
