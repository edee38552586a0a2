"""ETS beside statsmodels and, if installed, statsforecast: `python benches/ets_libraries.py SHARED`."""

from __future__ import annotations

import argparse
import importlib.util
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from daphne.arrays import Floats
from daphne.methods import ETS, Context, Panel

SEASON, HORIZON = 12, 18


def with_daphne(y: Floats) -> Floats:
    rows, nothing = np.arange(len(y)), np.empty((len(y), 0))
    panel = Panel(
        Context(HORIZON, seasons=(SEASON,)),
        offsets=np.array([0, len(y)]),
        ids=np.array([0]),
        weights=np.ones(1),
        static=np.empty((1, 0)),
        y=y,
        observed=np.isfinite(y),
        past=nothing,
        labels=nothing,
        known=nothing,
        period=rows,
        clock=0 * rows,
    )
    method = ETS()
    method.fit(panel)
    return method.forecast(panel, rows[-1:])[0]


def with_statsmodels(y: Floats) -> Floats:
    from statsmodels.tsa.exponential_smoothing.ets import ETSModel

    model = ETSModel(pd.Series(y), trend="add", damped_trend=True, seasonal="add", seasonal_periods=SEASON)
    return model.fit(disp=False).forecast(HORIZON).to_numpy()


def with_statsforecast(y: Floats) -> Floats:
    from statsforecast.models import AutoETS

    return AutoETS(season_length=SEASON).forecast(y, HORIZON)["mean"]


def measure(forecaster: Callable[[Floats], Floats], series: list[Floats]) -> tuple[float, float]:
    """CPU seconds a series, after a first call that pays for imports, and the mean scaled error."""
    forecaster(series[0])
    start = time.process_time()
    forecasts = [forecaster(y[:-HORIZON]) for y in series]
    seconds = (time.process_time() - start) / len(series)
    errors = [
        np.abs(forecast - y[-HORIZON:]).mean() / np.abs(y[SEASON:-HORIZON] - y[: -HORIZON - SEASON]).mean()
        for forecast, y in zip(forecasts, series, strict=True)
    ]
    return seconds, float(np.mean(errors))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--quick", action="store_true", help="every fifth series")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    table = pd.read_csv(arguments.shared / "suite/data/m3_monthly.csv")
    # The suite's test rows are left out.
    series = [rows.y.to_numpy(float)[:-HORIZON] for _, rows in table.groupby("unique_id")]
    series = series[:: 5 if arguments.quick else 1]
    forecasters = {"Daphne, all forms": with_daphne, "statsmodels, one form": with_statsmodels}
    if importlib.util.find_spec("statsforecast"):
        forecasters["statsforecast, all forms"] = with_statsforecast
    results = {name: measure(forecaster, series) for name, forecaster in forecasters.items()}
    print("| ETS | CPU ms a series | Times Daphne's | MASE |\n|---|---|---|---|")
    for name, (seconds, error) in results.items():
        ratio = seconds / results["Daphne, all forms"][0]
        print(f"| {name} | {1000 * seconds:.2f} | {ratio:.0f} | {error:.3f} |")


if __name__ == "__main__":
    main()
