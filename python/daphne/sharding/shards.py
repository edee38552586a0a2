"""A model's shards. Each is a whole model of some series, and waits in a temporary file until it is used."""

import io
import json
import os
import tempfile
import weakref
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from daphne.arrays import Ints
from daphne.data.columns.keys import Key
from daphne.errors import ModelFileError
from daphne.serving.state import ModelState
from daphne.serving.storage import fields
from daphne.serving.storage.archive import DAMAGE, read_attachments
from daphne.sharding.crew import Deferred


class Outline(NamedTuple):
    """What is known of a shard without opening it."""

    keys: list[Key]
    learned: Ints  # rows per series at the last fit
    stored: Ints  # rows per series in its history
    end: int  # the last period of that history


class Packed(NamedTuple):
    """A shard on its way from a worker."""

    outline: Outline
    content: bytes

    @classmethod
    def of(cls, state: ModelState) -> "Packed":
        latest, ids = state.latest, state.ids(state.latest)
        learned = np.where(ids >= 0, state.trained_rows[ids], 0)
        end = int(latest.ends.max())
        fields.write(state, file := io.BytesIO())
        return cls(Outline(latest.keys, learned, latest.lengths, end), file.getvalue())

    def checksum(self) -> int:
        """Ties a shard to its outline, so that `load` notices an edit of either without opening it."""
        keys, learned, stored, end = self.outline
        outline = json.dumps([keys, learned.tolist(), stored.tolist(), end], default=str)
        return zlib.crc32(self.content, zlib.crc32(outline.encode()))


@dataclass(frozen=True)
class _Stored(Deferred):
    place: str | bytes  # a file, or its content
    trusted: bool

    def here(self) -> ModelState:
        with open(self.place, "rb") if isinstance(self.place, str) else io.BytesIO(self.place) as file:
            return fields.read(file, "a shard of the model", self.trusted)[0]

    def on_cluster(self) -> "_Stored":
        return _Stored(Path(os.fsdecode(self.place)).read_bytes(), self.trusted)


class Shard:
    def __init__(self, packed: Packed, trusted: bool = True) -> None:
        handle, self.path = tempfile.mkstemp(prefix="daphne-", suffix=".shard")
        weakref.finalize(self, _remove, self.path, os.getpid())
        with open(handle, "wb") as file:
            file.write(packed.content)
        self.outline, self.trusted, self.checksum = packed.outline, trusted, packed.checksum()

    @property
    def state(self) -> Deferred:
        return _Stored(self.path, self.trusted)

    def __reduce__(self) -> tuple[Any, ...]:
        return Shard, (Packed(self.outline, Path(self.path).read_bytes()), self.trusted)


@dataclass(frozen=True)
class Shards:
    parts: Sequence[Shard]
    scores: dict[str, float] = field(default_factory=dict)  # on the holdout of all series; not saved

    @property
    def keys(self) -> list[Key]:
        return [key for shard in self.parts for key in shard.outline.keys]

    def outlines(self) -> list[dict[str, Any]]:
        """As plain data, for the model's file."""
        return [shard.outline._asdict() | {"checksum": shard.checksum} for shard in self.parts]


def read_shards(file: Any, name: str, outlines: Iterable[dict[str, Any]], trusted: bool) -> Shards:
    """Checksums are tested now, and the rest of a shard when it is opened."""
    try:
        parts = []
        for plain, content in zip(outlines, read_attachments(file), strict=True):
            parts.append(Shard(Packed(Outline(*(plain[name] for name in Outline._fields)), content), trusted))
            if parts[-1].checksum != plain["checksum"]:
                raise ValueError(f"shard {len(parts)} does not match its checksum")
    except DAMAGE as error:
        if isinstance(error, OSError) and error.errno:
            raise
        raise ModelFileError(
            f"Cannot load {name}: its shards are damaged or incomplete ({error})."
        ) from error
    return Shards(parts)


def _remove(path: str, owner: int) -> None:
    if os.getpid() == owner:  # a forked process must leave its parent's files
        Path(path).unlink(missing_ok=True)
