import tomllib

import numpy as np
import pandas as pd
import pytest
import tomli_w

from daphne.data.build import build_dataset

Y = np.where(np.arange(120) % 9 == 4, -999, 20 + np.sin(np.arange(120)))


def dated(freq, **zone):
    return pd.DataFrame({"when": pd.date_range("2021-03-01", periods=120, freq=freq, **zone), "y": Y})


@pytest.mark.parametrize(
    ("data", "options"),
    [
        *((dated(freq), {}) for freq in ("15min", "D", "B", "W-TUE", "2W", "ME", "MS", "QS", "YE")),
        (dated("h", tz="Europe/London"), {}),
        (dated("h"), {"freq": "D", "aggregate": "max"}),
        (dated("D").set_index("when").y, {}),
        (dated("D").assign(when=lambda table: table.when.dt.strftime("%d/%m/%Y")), {}),
        (Y, {}),
    ],
)
def test_a_schemas_options_read_the_same_data_the_same_way(data, options):
    first = build_dataset(data, **options)
    second = build_dataset(data, **tomllib.loads(tomli_w.dumps(first.schema.options())))
    assert second.schema.calendar == first.schema.calendar
    np.testing.assert_array_equal(second.y, first.y)
