"""`daphne.read`: a file as a clean table."""

from typing import Any

import numpy as np
import pandas as pd

from daphne.data.columns.cells import is_text
from daphne.data.columns.keys import key_column
from daphne.data.columns.raw import ATTRS_KEY
from daphne.data.columns.time_columns import time_name
from daphne.data.options import DataOptions
from daphne.data.parsing.parse import parse
from daphne.errors import DataError

# Joining the columns in one block is slow, but pandas warns of a table that grows past 100 separate ones.
MOST_UNJOINED = 30


def read(path: Any, **options: Any) -> pd.DataFrame:
    """A CSV, TSV, Excel or Parquet file as a table with one time column, numbers, and NaN for missing values.

    The options are those of `optimize`. Rows keep the file's order. `frame.attrs["daphne"]` holds the
    notes and how the file was read, so that optimizing the table is the same as optimizing the path.
    """
    if options.get("ignore") is not None:
        raise DataError("read keeps every row and column of the file. Pass ignore= to optimize instead.")
    parsed = parse(path, DataOptions.of(options))
    table, named = parsed.table, parsed.named
    columns: dict[str, Any] = {}
    is_joined = len(table.columns) > MOST_UNJOINED
    for name in table.columns:
        if name in named["time"]:
            columns.setdefault(time_name(named["time"]), parsed.blank.as_times(parsed.stamps.ticks.copy()))
        elif name in named["series"]:
            at = named["series"].index(name)
            levels = key_column([key[at] for key in parsed.keys], parsed.dtypes[at])
            columns[name] = levels.take(parsed.series)
        else:
            values = parsed.columns[name]
            cells = _cells(table.columns[name], values.numbers, values.labels)
            columns[name] = cells if is_joined else cells.copy()
    frame = pd.DataFrame(columns, copy=is_joined)
    frame.attrs[ATTRS_KEY] = {"reading": dict(vars(table.reading)), "notes": table.notes}
    return frame


def _cells(original: pd.Series, numbers: Any, labels: list[str] | None) -> Any:
    if labels is not None:
        cells = pd.Series([*labels, None]).array.take(np.nan_to_num(numbers, nan=-1).astype(np.intp))
        return pd.Categorical(cells) if isinstance(original.dtype, pd.CategoricalDtype) else cells
    if original.dtype == np.int64 and not np.isnan(numbers).any():
        return original.values
    if not all(map(float.is_integer, numbers[:8].tolist())) or np.any(numbers != np.floor(numbers)):
        return numbers
    # Codes such as 007 and long identifiers would not survive as numbers.
    if is_text(original) and original.astype(str).str.fullmatch(r"0\d+|\d{16,}").any():
        return original.to_numpy()
    return numbers.astype(np.int64) if np.abs(numbers).max() < 2**53 else numbers
