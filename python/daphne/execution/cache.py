"""A least-recently-used cache that is bounded in bytes."""

from collections import OrderedDict
from collections.abc import Hashable
from typing import Any

import numpy as np

ENTRY_BYTES = 1_000  # the Python objects around an entry


class ByteCache:
    """The `least` latest entries stay, however large they are."""

    def __init__(self, limit: int, least: int = 0) -> None:
        self.limit, self.least, self.size = limit, least, 0
        self._entries: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()

    def get(self, key: Hashable) -> Any:
        if key not in self._entries:
            return None
        self._entries.move_to_end(key)
        return self._entries[key][0]

    def put(self, key: Hashable, value: Any, size: int) -> None:
        self.size += size + ENTRY_BYTES - self._entries.pop(key, (None, 0))[1]
        self._entries[key] = (value, size + ENTRY_BYTES)
        while self.size > self.limit and len(self._entries) > self.least:
            self.size -= self._entries.popitem(last=False)[1][1]


def array_bytes(value: Any) -> int:
    """The bytes in the arrays of nested plain data."""
    if isinstance(value, dict):
        return sum(map(array_bytes, value.values()))
    if isinstance(value, list | tuple):
        return sum(map(array_bytes, value))
    return value.nbytes if isinstance(value, np.ndarray) else 32
