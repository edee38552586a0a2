"""How a large table is cut into shards, and which of its series are searched on."""

import zlib
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from daphne.arrays import Ints
from daphne.data import limits
from daphne.data.build import build_dataset
from daphne.data.columns.keys import Key
from daphne.data.dataset import Dataset
from daphne.data.io.partitioned import partitioned
from daphne.data.options import as_names
from daphne.data.schema import Reading
from daphne.sharding.crew import Crew, Deferred
from daphne.sharding.selections import Future, PieceIndex, find_columns
from daphne.task.question import Question

SHARD_ROWS = 2_000_000
SAMPLE_ROWS = 1_000_000
LEAST_SAMPLE = 8  # series, however long


class Split:
    """A large table's series and future, ready to be read shard by shard."""

    def __init__(self, index: PieceIndex, future: Future, origin: Any, crew: Crew) -> None:
        self.index, self.future, self.origin, self.crew = index, future, origin, crew

    @cached_property
    def sampled(self) -> Ints:
        return sample_of(self.index.keys, self.index.rows)

    def sample(self) -> tuple[Any, Any]:
        """The rows and the future of the sample."""
        [future] = self.future.split([[self.index.keys[at] for at in self.sampled]], launches=False)
        if isinstance(future, Deferred):
            [future] = self.crew.run([(lambda table: table, future)], light=True)
        return self.index.fetch(self.sampled, self.crew), future

    def shards(self) -> list[tuple[Any, Any]]:
        """The same for each shard, not yet read."""
        groups = groups_of(np.arange(len(self.index.keys)), self.index.rows)
        futures = self.future.split([[self.index.keys[at] for at in series] for series in groups])
        return list(zip(map(self.index.select, groups), futures, strict=True))


def is_large(data: Any, crew: Crew) -> bool:
    source = partitioned(data, crew.client)
    return source is not None and source.rows > limits.UNSHARDED_ROWS


def read_or_sample(
    data: Any, reading: dict[str, Any], question: Question, crew: Crew
) -> tuple[Dataset, Split | None]:
    """All of the data; or, if it is large and has series, a sample of them and the way to the rest."""
    source, targets = partitioned(data, crew.client), as_names(reading.get("target"))
    names = source and find_columns(source.columns, as_names(reading.get("series")) or ("unique_id",))
    if not names or not is_large(source, crew) or len(targets) > 1 or targets == ("*",) or question.hierarchy:
        return build_dataset(source or data, **reading), None
    index = PieceIndex(source, names, None, crew)
    split = Split(
        index, Future(reading.get("future"), names, None, Reading(), crew), reading.get("origin"), crew
    )
    rows, future = split.sample()
    if isinstance(weights := reading.get("weights"), Mapping):
        sampled = {key if len(key) > 1 else key[0] for key in map(index.keys.__getitem__, split.sampled)}
        reading = reading | {"weights": {key: weight for key, weight in weights.items() if key in sampled}}
    return build_dataset(rows, **reading | {"future": future}), split


def sample_of(keys: Sequence[Key], rows: Ints) -> Ints:
    """Series of every length in proportion, and at random within a length, whatever their order."""
    draws = [zlib.crc32(repr(key).encode()) * 2654435761 % 2**32 for key in keys]
    order = np.lexsort((np.array(draws), rows))
    count = min(max(round(len(keys) * SAMPLE_ROWS / rows.sum()), LEAST_SAMPLE), len(keys))
    return np.sort(order[((np.arange(count) + 0.5) * len(keys) / count).astype(int)])


def groups_of(series: Ints, rows: Ints) -> list[Ints]:
    """Runs of `series` with about equal rows, each small enough for a shard."""
    if not len(series):
        return []
    ends = np.cumsum(rows[series])
    shard = (ends - 1) * -(-ends[-1] // SHARD_ROWS) // ends[-1]
    return np.split(series, np.flatnonzero(np.diff(shard)) + 1)
