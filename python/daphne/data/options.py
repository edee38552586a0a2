"""Every option that says how to read data. The command line imports this, so it needs no pandas."""

# ruff: noqa: RUF009  (`_option` only wraps `dataclasses.field`)

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from numbers import Real
from typing import Any, NamedTuple

from daphne.arguments import require_known
from daphne.errors import DataError

AGGREGATES = ("mean", "sum", "min", "max", "median", "first", "last", "count")
EMPTY_MEANINGS = ("zero", "last", "unsold", "unknown")

Names = str | Sequence[str]
Roles = dict[str, tuple[str, ...]]  # the columns of each role
Codes = float | str | Sequence[float | str]


class Since1970(NamedTuple):
    """A `freq` whose multiples are counted from 1970, as in a spec of format 1."""

    name: str


def _option(kind: str, text: str, default: Any = None) -> Any:
    return field(default=default, metadata={"kind": kind, "help": text})


@dataclass(frozen=True)
class DataOptions:
    """Each field's metadata has a `help` string and a `kind` for the command line.

    The kinds are `text`, `names` (a list), `number`, `switch` (true, false or unset), and `pairs` (a list
    whose items are `VALUE` or `COLUMN=VALUE`). Such a list can be passed on as it is.
    """

    target: Names | None = _option(
        "names", "Column or columns to forecast; * for all with numbers. Default: y, or the only numeric one."
    )
    time: Names | None = _option("names", "Time column or columns. Default: ds, or the only one that fits.")
    series: Names | None = _option("names", "Column or columns that name each series. Default: unique_id.")
    known: Names = _option("names", "Covariates whose future values are known in advance.", ())
    static: Names = _option("names", "Columns that describe a series and never change.", ())
    weights: str | Mapping[Any, float] | None = _option("text", "Column with each series' weight.")
    future: Any = _option("text", "Table or file with the known covariates after the origin.")
    origin: Any = _option("text", "Time to forecast from. Default: each series' last row.")
    freq: Any = _option("text", "Period of the forecast, such as 15min, h, D, B, W or MS. Default: inferred.")
    aggregate: str | Sequence[str] | Mapping[str, str] | None = _option(
        "pairs", f"How to combine the rows of one period, for all columns or each: {', '.join(AGGREGATES)}."
    )
    min_coverage: float = _option("number", "Share of its readings that a resampled period needs.", 0.75)
    absent: str = _option("text", "What a period without a row means: unknown or zero.", "unknown")
    empty: str | Sequence[str] | Mapping[str, str] | None = _option(
        "pairs",
        f"What an empty cell means, for all known columns or each: {', '.join(EMPTY_MEANINGS)}.",
    )
    missing: Codes | Mapping[str, Codes] | None = _option(
        "pairs",
        "Values that mean missing, for all columns or each; none for no such value. Default: inferred.",
    )
    ignore: Any = _option(
        "pairs", "Rows that are no observations: a true/false column, COLUMN=VALUE, or dates as FIRST..LAST."
    )
    dayfirst: bool | None = _option("switch", "Whether 01/02/2024 is 1 February. Default: inferred.")
    date_format: str | None = _option("text", "A strptime format for the time column. Default: inferred.")
    timezone: str | None = _option("text", "Time zone of the times, such as Europe/London.")
    sep: str | None = _option("text", "Separator of a text file. Default: inferred.")
    decimal: str | None = _option("text", "Decimal mark, a point or a comma. Default: inferred.")
    encoding: str | None = _option("text", "Encoding of a text file. Default: inferred.")
    sheet: str | int | None = _option("text", "Sheet of a workbook, by name or from 0. Default: the data's.")

    def __post_init__(self) -> None:
        if self.absent not in ("unknown", "zero"):
            raise DataError(f"absent must be 'unknown' or 'zero', not {self.absent!r}.")
        if not isinstance(self.min_coverage, Real) or not 0 <= self.min_coverage <= 1:
            raise DataError(f"min_coverage must be a share from 0 to 1, not {self.min_coverage!r}.")
        if self.decimal not in (None, ".", ","):
            raise DataError(f"decimal must be '.' or ',', not {self.decimal!r}.")
        for name, choices in (("aggregate", AGGREGATES), ("empty", EMPTY_MEANINGS)):
            given = getattr(self, name)
            if any(len(rules) != 1 or rules[0] not in choices for rules in per_column(given).values()):
                raise DataError(f"{name} must be one of {', '.join(choices)}, not {given!r}.")

    @property
    def one_target(self) -> str | None:
        """The target's name, unless there is none or several."""
        names = as_names(self.target)
        return names[0] if len(names) == 1 and names != ("*",) else None

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> DataOptions:
        """The options from keyword arguments. An unknown one is refused with its likely spelling."""
        require_known(options, OPTION_NAMES)
        return cls(**{name: value for name, value in options.items() if value is not None})


OPTION_NAMES = tuple(option.name for option in fields(DataOptions))


def as_list(value: Any) -> list[Any]:
    if value is None:
        return []
    return [value] if isinstance(value, str) or not hasattr(value, "__iter__") else list(value)


def as_names(value: Any) -> tuple[str, ...]:
    return tuple(dict.fromkeys(str(name) for name in as_list(value)))


def per_column(value: Any) -> dict[str | None, list[Any]]:
    """An option that is set for all columns (the key None) or for each."""
    if isinstance(value, Mapping):
        return {str(name): as_list(items) for name, items in value.items()}
    if value is None:
        return {}
    settings: dict[str | None, list[Any]] = {}
    for item in as_list(value):
        name, _, setting = item.rpartition("=") if isinstance(item, str) else ("", "", item)
        settings.setdefault(name or None, []).append(setting)
    return settings or {None: []}
