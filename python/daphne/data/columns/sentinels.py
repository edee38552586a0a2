"""Missing-value codes such as -999. A value is one only if it cannot be a reading."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from daphne.arrays import Floats, Ints
from daphne.data.columns.numbers import Values
from daphne.data.columns.raw import RawTable, counted, listed
from daphne.data.options import per_column
from daphne.errors import DataError

NINES = [10**digits - 1 + tail for digits in range(3, 10) for tail in (0, 0.9, 0.99)]
SURE = np.array(
    [-code for code in (*NINES, 999.25, 3276.8, 6999, 7999, 32767, 32768, 2147483647, 2147483648)]
)
LIKELY = np.array([-99, -99.9, -99.99, -888, -8888, -777, -7777, -127, -273.15, -327.68, -998, -9998])
ROUND = np.array([-200.0])
HIGH = np.array([*NINES, 32767, 65535, 2147483647, 4294967295])
FILL = 1e20  # the fill values of scientific formats start here
CODES = np.concatenate([SURE, LIKELY, ROUND, HIGH])[::-1].tolist()
# Each code under its own value and under that in single precision. Of two that share one, the first counts.
USUAL = {value: code for code in CODES for value in (code, float(np.float32(code)))}
FEW_LEVELS = 5


def given_codes(table: RawTable, missing: Any) -> dict[str, list[float | str]]:
    """The `missing` option, by column. A column that is not in it is left to detection."""
    settings = {
        name and table.require(name, "missing="): [_plain(c) for c in codes if c != "none"]
        for name, codes in per_column(missing).items()
    }
    everywhere = settings.pop(None, None)
    names = settings if everywhere is None else table.columns
    return {str(name): settings.get(name, []) + (everywhere or []) for name in names}


def _plain(code: Any) -> float | str:
    try:
        return float(code) if np.isfinite(float(code)) else str(code)
    except (TypeError, ValueError):
        if isinstance(code, str):
            return code
        raise DataError(f"missing must hold numbers or words, not {code!r}.") from None


def _equal(numbers: Floats, code: float) -> Any:
    """Equality that also holds for a code that was stored in single precision."""
    return (numbers == code) | (numbers == (float(np.float32(code)) if abs(code) < 1e38 else code))


def blank_out(numbers: Floats, codes: Sequence[float | str]) -> tuple[Floats, dict[float, int]]:
    """The numbers without `codes`, and how often each occurred."""
    counts = {}
    for code in codes:
        if not isinstance(code, str) and (found := _equal(numbers, code)).any():
            numbers, counts[code] = np.where(found, np.nan, numbers), int(found.sum())
    return numbers, counts


def _usual(value: float) -> float | None:
    if abs(value) >= FILL:
        return value
    return USUAL.get(value)


def _lone_low(numbers: Floats) -> float | None:
    """The lowest value, if it recurs far below zero and all the others."""
    low, high = float(numbers.min()), float(numbers.max())
    if low > -50 or low > -high or low == high or np.count_nonzero(numbers == low) < 3:
        return None
    second = float(numbers[numbers > low].min())
    return low if second > low / 4 and second - low > 3 * (high - second) else None


def _suspects(numbers: Floats) -> tuple[dict[float, int], Floats]:
    """The possible codes at either end of the column's range, and the other values."""
    if len(numbers) and numbers.min() > -50 and numbers.max() < HIGH.min():  # as most columns are
        return {}, numbers
    rest, suspects = numbers[~np.isnan(numbers)], {}
    for extreme in (np.min, np.max):
        for _ in range(3):
            code = _usual(float(extreme(rest))) if len(rest) else None
            code = _lone_low(rest) if code is None and extreme is np.min and len(rest) else code
            if code is None or (code < 0) != (extreme is np.min):
                break
            found = _equal(rest, code)
            suspects[code], rest = int(found.sum()), rest[~found]
    return suspects, rest


def _is_code(code: float, count: int, rest: Floats, shared: bool) -> bool:
    if not len(rest):
        return code in SURE
    low, high = float(rest.min()), float(rest.max())
    if abs(code) >= FILL:
        return max(-low, high) < abs(code) / 1e6
    levels = np.unique(rest[:: len(rest) // 10_000 + 1])
    if code > 0:
        priced = np.mean(np.floor(levels) % 10 == 9) > 0.5
        apart = high < code / 2 if count >= 3 else high < code / 20 and code >= 9999
        return apart and len(levels) >= FEW_LEVELS and not priced
    far = low - code > 3 * (high - low)
    if code in SURE:
        return low >= 0 or far or (count >= 3 and low > code / 4)
    varied = count >= 3 and len(levels) >= FEW_LEVELS
    if code in LIKELY:
        return (far and low > code / 2) or (varied and (low >= 0 or (shared and low > code / 2)))
    if code not in ROUND:  # beside other negative values, it may be a real one, such as a rent
        return varied and (low >= 0 or shared)
    return (varied and far and low > code / 4) or (shared and varied and low > code / 4)


def _fills_a_series(numbers: Floats, code: float, groups: Sequence[Ints]) -> bool:
    """Whether some series sits at this value, as a product does at a price of 999."""
    found = _equal(numbers, code)
    return any(g.any() and (np.bincount(g, found) > 0.5 * np.bincount(g)).any() for g in groups)


def new_codes(numbers: Floats, series: Ints) -> list[float]:
    """The codes in new data for a column that was never far below zero in training."""
    if np.isnan(numbers).all():
        return []
    sure = list(blank_out(numbers, SURE.tolist())[1]) if np.nanmin(numbers) <= SURE.max() else []
    numbers = blank_out(numbers, sure)[0]
    found, rest = _suspects(numbers)
    return sure + [
        code for code, count in found.items() if _passes(code, count, rest, False, numbers, [series])
    ]


def _passes(
    code: float, count: int, rest: Floats, shared: bool, numbers: Floats, groups: Sequence[Ints]
) -> bool:
    may_be_level = 0 < code < FILL or _usual(code) is None
    return _is_code(code, count, rest, shared) and not (
        may_be_level and _fills_a_series(numbers, code, groups)
    )


def remove_codes(
    table: RawTable, columns: dict[str, Values], given: dict[str, list[float | str]], groups: Sequence[Ints]
) -> None:
    """Blank the given and the detected codes in `columns`, and remember them in the table's reading."""
    missing, guarded = dict(table.reading.missing), dict.fromkeys(table.reading.guarded)
    numeric = {name: values for name, values in columns.items() if values.labels is None}
    settled = given.keys() | missing.keys()
    suspects = {name: _suspects(values.numbers) for name, values in numeric.items() if name not in settled}
    homes: dict[float, int] = {}
    for found, rest in suspects.values():
        for code in found:
            homes[code] = homes.get(code, 0) + bool(len(rest) and rest.min() > code / 4)
    for name, (found, rest) in suspects.items():
        numbers = numeric[name].numbers
        missing[name] = [c for c, n in found.items() if _passes(c, n, rest, homes[c] > 1, numbers, groups)]
        if len(rest) and rest.min() > -100 and all(code in missing[name] for code in found if code < 0):
            guarded[name] = None
        for code, count in found.items():
            apart = len(rest) and not rest.min() / 2 <= code / 4 <= rest.max() / 2
            if code not in missing[name] and count >= 3 and apart:
                table.notes.append(
                    f"{name!r}: {code:.10g} occurs {count:,} times and was kept. "
                    "If it means missing, pass missing=."
                )
    missing |= {name: codes for name, codes in given.items() if name in columns}
    table.remember(missing=missing, guarded=tuple(name for name in guarded if name not in given))
    removed: dict[float, dict[str, int]] = {}
    for name, values in numeric.items():
        values.numbers, counts = blank_out(values.numbers, missing[name])
        for code, count in counts.items():
            removed.setdefault(code, {})[name] = count
    for code, places in removed.items():
        cells = counted(sum(places.values()), "cell")
        table.notes.append(
            f"{code:.10g} was treated as missing in {listed(places)} ({cells}). "
            "Set missing= to other codes, or to 'none' to keep it."
        )
