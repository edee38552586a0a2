"""The commands that search, fit and forecast."""

from __future__ import annotations  # so that naming `daphne.Result` does not import the search

from argparse import Namespace

import daphne
from daphne.cli.calls import call_arguments, source
from daphne.cli.console import Console
from daphne.cli.flags import (
    EVENTS,
    HISTORY,
    PATHS,
    QUESTION,
    READING,
    SEARCH,
    STUDY,
    TOTALS,
    WANTED,
    WORKERS,
    given,
)
from daphne.cli.outputs import check_outputs, deliver_fit, deliver_search, write_table
from daphne.cli.paths import STANDARD, check_paths
from daphne.cli.wording import with_flags

DEMO_WEEKS = 26


def optimize(args: Namespace, console: Console) -> None:
    check_outputs(args)
    with call_arguments(args, QUESTION, READING, SEARCH) as arguments:
        result = daphne.optimize(source(args.file), **arguments)
        deliver_search(result, args, console, forecast=not args.no_forecast)
        console.summarise(result, args)


def demo(args: Namespace, console: Console) -> None:
    check_outputs(args)
    from statsmodels.datasets import co2

    data = co2.load_pandas().data.rename_axis("week")
    console.say(
        f"Forecasting {DEMO_WEEKS} weeks of CO2 (ppm) at Mauna Loa, from {len(data):,} weeks with gaps."
    )
    with call_arguments(args, SEARCH) as arguments:
        result = daphne.optimize(data, horizon=DEMO_WEEKS, **arguments)
        deliver_search(result, args, console, forecast=args.out is not None)
        console.print(with_flags(str(result), args))
    if args.out is None:
        forecast = result.model.predict(**given(args, WANTED, TOTALS))
        console.print("\n" + forecast.to_string(index=False, float_format="{:.2f}".format))


def predict(args: Namespace, console: Console) -> None:
    check_outputs(args)
    model = daphne.load(args.model, trusted=args.trusted)
    with call_arguments(args, HISTORY, WANTED, TOTALS, WORKERS) as arguments:
        forecast = model.predict(source(args.file), **arguments)
        if not console.objects:
            write_table(forecast, args.out, console)
            if args.report:
                model.report(args.report, args.file, wording=with_flags, **arguments)


def explain(args: Namespace, console: Console) -> None:
    check_paths(args)
    model = daphne.load(args.model, trusted=args.trusted)
    with call_arguments(args, HISTORY) as arguments:
        parts = model.explain(source(args.file), **arguments)
    if not console.objects:
        write_table(parts, args.out, console)


def simulate(args: Namespace, console: Console) -> None:
    check_paths(args)
    model = daphne.load(args.model, trusted=args.trusted)
    with call_arguments(args, HISTORY, PATHS) as arguments:
        paths = model.simulate(history=source(args.file), **arguments)
    if not console.objects:
        write_table(paths, args.out, console)


def fit(args: Namespace, console: Console) -> None:
    check_outputs(args)
    with call_arguments(args, READING, EVENTS, WORKERS) as arguments:
        model = daphne.fit(source(args.file), args.recipe, **arguments)
        deliver_fit(model, args, console, forecast=not args.no_forecast)


def study(args: Namespace, console: Console) -> None:
    check_paths(args)
    with call_arguments(args, STUDY, READING) as arguments:
        outcome = daphne.study(source(args.file), **arguments)
    for path, table in ((args.out, outcome.scores), (args.runs, outcome.runs)):
        if path:
            with console.attempt():
                write_table(table, path, console)
    show = console.say if STANDARD in (args.out, args.runs) else console.print
    show(with_flags(str(outcome)))


def methods(args: Namespace, console: Console) -> None:
    from daphne.cli import catalogue

    console.print(catalogue.markdown() if args.markdown else catalogue.listing())
