"""Checks of arguments that several calls share."""

import inspect
import numbers
from collections.abc import Callable, Iterable, Sequence
from difflib import get_close_matches
from typing import Any

from daphne.errors import DataError


def whole_number(name: str, value: Any, least: int, most: int) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or not least <= int(value) <= most:
        raise DataError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}.")
    return int(value)


def keywords(*functions: Callable[..., Any]) -> list[str]:
    """The named arguments of any of `functions`."""
    parameters = (each for function in functions for each in inspect.signature(function).parameters.values())
    return [each.name for each in parameters if each.kind != each.VAR_KEYWORD]


def require_known(given: Iterable[str], known: Sequence[str]) -> None:
    """Refuse an unknown keyword argument, with its likely spelling."""
    for name in given:
        if name not in known:
            close = get_close_matches(name, known, n=1)
            raise DataError(f"There is no option {name!r}." + "".join(f" Use {c}=." for c in close))


def seconds(name: str, value: Any) -> float | None:
    if value is not None and not (isinstance(value, numbers.Real) and 0 < float(value) < 1e9):
        raise DataError(f"{name} must be a positive number of seconds, not {value!r}.")
    return None if value is None else float(value)
