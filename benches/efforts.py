"""Error and wall time of each effort, beside StatsForecast, AutoMLForecast and an earlier build of Daphne.

Each runs in a process of its own, and is timed for one fit and every window's forecast, without imports.
"""

import argparse
import json
import os
import signal
import subprocess
import sys
import time
import warnings
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import pandas as pd

import daphne
from tasks import load_suite, parser, print_header, print_row, score

EFFORTS = ("fast", "default", "best")
PEERS = ("StatsForecast", "AutoMLForecast")
EARLIER = "earlier build"
MEASURES = ["error", "search", "seconds"]
IMPORT_SECONDS = 10  # allowed beyond the limit, for the imports and the data


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--tasks", nargs="+", help="default: all")
    arguments.add_argument("--only", nargs="+", choices=(*EFFORTS, *PEERS), default=[*EFFORTS, *PEERS])
    arguments.add_argument("--earlier", type=Path, help="the folder that holds an earlier build's daphne/")
    arguments.add_argument("--picture", type=Path, help="a .png file for error against time")
    arguments.add_argument("--limit", type=float, default=60, help="seconds after which a peer is stopped")
    arguments.add_argument("--contender", help=argparse.SUPPRESS)
    given = arguments.parse_args()
    if given.contender:
        return compete(given)
    contenders = [*given.only, *([EARLIER] if given.earlier else [])]
    tasks = given.tasks or list(load_suite(given.shared).load())
    # Task by task, so that a slow spell of the machine falls on every contender alike.
    runs = pd.DataFrame([run_apart(name, task, given) for task in tasks for name in contenders])
    table = runs.pivot(index="task", columns="contender", values=MEASURES)
    print_header(["Task", *contenders])
    for task, row in table.iterrows():
        cells = (f"{row['error', name]:.3f} in {row['seconds', name]:.1f} s" for name in contenders)
        print_row([f"`{task}`", *cells])

    base = "default" if "default" in contenders else contenders[0]
    print(f"\nGeometric means, and ratios to {base} on the same tasks. A stopped run counts as the limit.\n")
    print_header(["Contender", "Finished", *MEASURES, *(f"relative {measure}" for measure in MEASURES)])
    for name in contenders:
        own = [table[measure, name].dropna() for measure in MEASURES]
        ratios = [(table[measure, name] / table[measure, base]).dropna() for measure in MEASURES]
        print_row([name, len(own[0]), *map(geometric_mean, [*own, *ratios])])
    if given.picture:
        means = table.dropna().apply(geometric_mean).unstack(0).loc[contenders]
        print(f"\nOn the {len(table.dropna())} tasks that all finished:\n{means.round(3)}")
        draw(means, len(table.dropna()), given.picture)


def run_apart(contender: str, task: str, given: argparse.Namespace) -> dict[str, Any]:
    environment = os.environ | ({"PYTHONPATH": str(given.earlier)} if contender == EARLIER else {})
    command = [sys.executable, __file__, given.shared, "--tasks", task, "--contender", contender]
    with subprocess.Popen(
        command, env=environment, stdout=subprocess.PIPE, text=True, start_new_session=True
    ) as process:
        try:
            output, _ = process.communicate(
                timeout=given.limit + IMPORT_SECONDS if contender in PEERS else None
            )
            if process.returncode:
                raise subprocess.CalledProcessError(process.returncode, command)
            run = json.loads(output.splitlines()[-1])
        except subprocess.TimeoutExpired:
            run = {"error": float("nan"), "search": given.limit, "seconds": given.limit}
        finally:
            if process.returncode is None:  # Ctrl-C does not reach its process group
                os.killpg(process.pid, signal.SIGKILL)
    print(task, contender, run, file=sys.stderr)
    return {"task": task, "contender": contender} | run


def compete(given: argparse.Namespace) -> None:
    warnings.simplefilter("ignore")
    suite, name = load_suite(given.shared), given.contender
    task = suite.load()[given.tasks[0]]
    print(json.dumps(run_peer(suite, task, name) if name in PEERS else run_daphne(suite, task, name)))


def run_daphne(suite: Any, task: Any, effort: str) -> dict[str, float]:
    assert callable(daphne.optimize)  # which imports it
    run = score(suite, task, **({} if effort == EARLIER else {"effort": effort}))
    total = run["seconds"] + task.windows * run["predict_ms"] / 1000
    return {"error": run["error"], "search": run["seconds"], "seconds": total}


def run_peer(suite: Any, task: Any, name: str) -> dict[str, float]:
    import forecasting_peers

    peer = forecasting_peers.statsforecast if name == "StatsForecast" else forecasting_peers.mlforecast
    splits, began = list(task.splits()), time.perf_counter()
    try:
        forecasts = peer(task, splits)
        seconds = time.perf_counter() - began
        return {"error": suite.score(task, forecasts)["error"], "search": seconds, "seconds": seconds}
    except Exception as error:
        print(f"{name} failed on {task.name}: {error!r}", file=sys.stderr)
        return dict.fromkeys(MEASURES, float("nan"))


def draw(means: pd.DataFrame, tasks: int, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 3.8), layout="constrained")
    axes, own = figure.subplots(), means[means.index.isin(EFFORTS)]
    axes.plot(own.seconds, own.error, color="#1f6f50")
    for name, row in means.iterrows():
        axes.plot(row.seconds, row.error, "o", color="#1f6f50" if name in EFFORTS else "#777777")
        label, above = (f"Daphne, {name}", name in EFFORTS) if name not in PEERS else (name, False)
        place = {"xytext": (0, -15 if above else 8), "textcoords": "offset points", "ha": "center"}
        axes.annotate(label, (row.seconds, row.error), fontsize=9, **place)
    axes.set(
        xscale="log", xlabel="Seconds to fit and make every forecast", ylabel="Error over seasonal naive's"
    )
    axes.set_title(f"Geometric means over {tasks} real tasks; lower left is better", loc="left", fontsize=11)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter(lambda x, _: f"{x:g}" if f"{x:e}"[0] in "25" else "")
    axes.margins(0.15)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=130)


if __name__ == "__main__":
    main()
