"""Unpickles what cloudpickle wrote, without touching the user's own classes."""

from __future__ import annotations

import io
import pickle
import sys
from typing import Any

FILL_CLASS = "_class_setstate"


class Unpickler(pickle.Unpickler):
    """When a script's class comes home, cloudpickle replaces its functions with copies that have frozen
    globals. A helper that the user then redefines in a notebook would be ignored, so this skips that step.
    """

    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        if name != FILL_CLASS or not module.startswith("cloudpickle"):
            return found

        def fill(kind: type, state: Any) -> Any:
            at_home = getattr(sys.modules.get(kind.__module__), kind.__name__, None) is kind
            return kind if at_home else found(kind, state)

        return fill


def loads(data: bytes | bytearray) -> Any:
    return Unpickler(io.BytesIO(data)).load() if FILL_CLASS.encode() in data else pickle.loads(data)
