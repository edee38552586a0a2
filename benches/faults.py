"""Plants faults in the suite's tasks, and sets the error beside that on the clean task and Chronos-2's.

With --false-warnings it instead counts the forecasts of the clean tasks that raise a fault warning.
"""

import importlib
import warnings
from collections import defaultdict
from statistics import geometric_mean, mean
from types import ModuleType
from typing import Any

import pandas as pd

import daphne
from daphne import methods as m
from tasks import load_suite, parser, print_header, print_row, score

TASKS = ("madrid_bikes", "melbourne_temp", "us_employment", "victoria_load_day")

FAULT_WORDS = (" has a ", "Check its unit", "pass them as ignore=")


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--tasks", nargs="+", help=f"default: {', '.join(TASKS)}, or all for the warnings")
    arguments.add_argument("--faults", nargs="+", help="default: all six")
    arguments.add_argument("--space", default="default", help="ridge is one quick chain")
    arguments.add_argument("--seed", type=int, default=0, help="of the planted faults")
    arguments.add_argument("--n-jobs", type=int)
    arguments.add_argument("--false-warnings", action="store_true")
    given = arguments.parse_args()
    suite = load_suite(given.shared)
    tasks = suite.load()
    if given.false_warnings:
        count_warnings([tasks[name] for name in given.tasks or tasks])
        return
    space = (
        daphne.Space({"level": [m.Anchor()], "forecaster": [m.Ridge()]}, table=m.Signals())
        if given.space == "ridge"
        else given.space
    )
    peers = pd.concat(
        pd.read_csv(given.shared / "suite" / name) for name in ("peers.csv", "peers_faults.csv")
    )
    chronos = peers[peers["peer"] == "chronos2"].set_index("task")["error"]
    planting = importlib.import_module("faults")
    kinds, options = given.faults or list(planting.FAULTS), {"space": space, "n_jobs": given.n_jobs}

    print_header(["Error over the clean task's", "Clean error", *kinds, "All"])
    ratios, theirs, coverage = defaultdict(list), defaultdict(list), defaultdict(list)
    for name in given.tasks or TASKS:
        clean = score(suite, tasks[name], **options)["error"]
        for kind in kinds:
            run = score_faulty(suite, tasks[name], planting.plant(tasks[name], kind, given.seed), options)
            ratios[kind].append(run["error"] / clean)
            coverage[kind].append(run["coverage80"])
            theirs[kind].append(chronos.get(f"{name}+{kind}", float("nan")) / chronos[name])
        own = [ratios[kind][-1] for kind in kinds]
        print_row([f"`{name}`", clean, *own, geometric_mean(own)])
    for label, table in (("**Daphne**", ratios), ("Chronos-2", theirs)):
        means = [geometric_mean(table[kind]) for kind in kinds]
        print_row([label, "", *means, geometric_mean(means)])
    held = [mean(coverage[kind]) for kind in kinds]
    print_row(["Daphne's 80% band", "", *(f"{share:.0%}" for share in (*held, mean(held)))])


def score_faulty(suite: ModuleType, clean: Any, faulty: Any, options: dict[str, Any]) -> dict[str, float]:
    """Learn and forecast from the faulty copy, and score on the clean values."""
    with warnings.catch_warnings(action="ignore", category=daphne.DaphneWarning):
        return score(suite, faulty, truth=clean, **options)


def count_warnings(tasks: list[Any]) -> None:
    """The audit does not depend on the chains, so the naive forecaster stands in for a search."""
    print_header(["Task", "Forecasts", "With a warning", "First warning"])
    space, forecasts, warned = daphne.Space({"forecaster": [m.Naive()]}), 0, 0
    for task in tasks:
        splits = list(task.splits())
        options = {"horizon": task.horizon, "known": task.known, "executor": "inline", "progress": False}
        model, raised = daphne.optimize(splits[0][0], space=space, **options).model, []
        for history, future in splits:
            with warnings.catch_warnings(record=True, action="always") as caught:
                model.predict(history, future if task.known else None)
            texts = [str(each.message) for each in caught]
            raised += [text for text in texts if any(words in text for words in FAULT_WORDS)][:1]
        forecasts, warned = forecasts + len(splits), warned + len(raised)
        print_row([f"`{task.name}`", len(splits), len(raised), raised[0] if raised else ""])
    print_row(["**All**", forecasts, f"{warned} ({warned / forecasts:.1%})", ""])


if __name__ == "__main__":
    main()
