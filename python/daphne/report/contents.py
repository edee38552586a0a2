"""What a report holds, whether it becomes a page or a workbook."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from daphne.execution.executor import Outcome
from daphne.explain.accuracy import LEAD, accuracy_table
from daphne.explain.evidence import Evidence
from daphne.explain.rivals import rival_forecast
from daphne.report.columns import describe_data
from daphne.report.headline import headline, title
from daphne.report.listings import span_labels
from daphne.report.plan import Plan
from daphne.report.summary import describe_members, summarise
from daphne.report.times import time_format, time_labels
from daphne.report.words import counted, number, percent, period_name
from daphne.serving.distribution.periods import spans_of
from daphne.serving.state import ModelState

Wording = Callable[[str], str]

MAX_LEAD_TOTALS = 3
GLOSSARY = {
    "Ranges": "The shaded bands are ranges. The actual value should fall inside the 80% range four "
    "times in five, and inside the 95% range 19 times in 20.",
    "Totals": "A total is an expected value, and has its own range. Ranges do not add up, since "
    "some errors cancel.",
    "Error %": "All the errors, whether high or low, as a share of the actual total (WAPE).",
    "Bias": "How far the forecasts' total was above (+) or below (-) the actual total.",
    "Holdout": "The latest part of the history, which was kept from the search and then forecast as a test.",
    "Baseline": "A forecast that anyone could make. Naive repeats the last value, and seasonal "
    "naive the last season.",
}
SO_FAR = " A period that has already begun counts its actual values so far."
MEDIANS = " Single forecasts are medians, so their sum can differ from the total."


@dataclass(frozen=True)
class Search:
    """What takes more fits is only worked out by the kind of report that shows it."""

    evidence: Evidence
    effects: Callable[[], pd.DataFrame]
    distances: Callable[[], pd.DataFrame]
    unrepaired: Callable[[], Outcome | None]


@dataclass
class Contents:
    plan: Plan
    title: str
    lead: list[str]  # the sentences that open it
    figures: list[tuple[str, str]]  # a few numbers as text, each with its caption
    facts: dict[str, list[str]]  # lines, by label
    glossary: dict[str, str]
    # The holdout's errors: "overall", by "group" and by "lead". A saved model has none.
    accuracy: dict[str, pd.DataFrame] = field(default_factory=dict)
    wording: Wording | None = None  # given on the command line, where messages name flags
    search: Search | None = None

    def __post_init__(self) -> None:
        reword = self.wording or str
        self.facts = {label: list(map(reword, lines)) for label, lines in self.facts.items() if lines}
        self.lead = list(map(reword, self.lead))
        self.plan.no_forecast = reword(self.plan.no_forecast)


def model_contents(plan: Plan, state: ModelState, wording: Wording | None) -> Contents:
    facts = {
        "Warnings": plan.warnings,
        "Data": describe_data(plan.dataset),
        "Model": describe_members(state),
        "Notes": list(state.notes),
    }
    lead, figures = _outlook(plan)
    return Contents(
        plan,
        title(plan.dataset, plan.context, plan.count),
        lead,
        figures,
        facts,
        _glossary(plan, 2),
        {},
        wording,
    )


def result_contents(plan: Plan, search: Search, against: Any, wording: Wording | None) -> Contents:
    evidence = search.evidence
    splits: dict[str, Any] = {"overall": [], "group": plan.by or None, "lead": LEAD}
    rival = rival_forecast(evidence, against)
    accuracy = {name: accuracy_table(evidence, split, rival) for name, split in splits.items()}
    overall, summary = accuracy["overall"].iloc[0], summarise(evidence, None, search.unrepaired())
    lead, figures = _outlook(plan)
    figures = [
        *figures[:1],
        (percent(overall["wape"]), "error on the holdout (WAPE)"),
        (percent(overall["bias"], signed=True), "bias: + is too high"),
        (percent(overall["coverage-80"]), "of actual values were in the 80% range"),
    ]
    lead.append(headline(evidence))
    if against is not None and pd.notna(overall["wape"]):
        lead.append(
            f"Your own forecasts' error was {percent(overall['against-wape'])}, where Daphne's was "
            f"{percent(overall['wape'])} on the same values."
        )
    facts = {label: lines for label, lines in summary.facts.items() if label != "Next"}
    facts["Notes"] = list(dict.fromkeys([*facts.get("Notes", ()), *plan.warnings]))
    shown = [(value, caption) for value, caption in figures if value]
    return Contents(plan, summary.title, lead, shown, facts, _glossary(plan), accuracy, wording, search)


def _glossary(plan: Plan, most: int | None = None) -> dict[str, str]:
    terms = dict(list(GLOSSARY.items())[:most])
    terms["Totals"] += MEDIANS if plan.context.aim == "median" else ""
    if any(isinstance(total.span, str) for total in plan.totals):
        terms["Totals"] += SO_FAR
    return terms


def _outlook(plan: Plan) -> tuple[list[str], list[tuple[str, str]]]:
    """The forecast in a sentence and as key figures: the totals that were asked for, else both its ends."""
    if (table := plan.whole) is None:
        return [f"The series are not added up. {plan.no_sum}"] if plan.no_sum else [], []
    schema, count = plan.dataset.schema, plan.count
    totals = [total for total in plan.totals if total.span and not (plan.is_panel and total.by)]
    so_far = ""
    if plan.is_asked and totals:
        table, labels = totals[0].table[:MAX_LEAD_TOTALS], span_labels(plan, totals[0])[:MAX_LEAD_TOTALS]
        origin = int(plan.dataset.ends.max())
        if observed := spans_of(totals[0].span, schema.calendar, origin, plan.context).observed:
            actuals = counted(observed, period_name(schema.calendar))
            so_far = f" The figure for {labels[0]} includes {actuals} of actual values."
    else:
        table = table.iloc[sorted({0, len(table) - 1})]
        labels = time_labels(table[schema.time], time_format(schema.calendar))
        labels = labels if schema.calendar.seconds else [f"step {label}" for label in labels]
    rows = table[["yhat", "yhat-lo-80", "yhat-hi-80"]].map(number).to_numpy()
    parts = [
        f"{yhat} for {label} ({'' if place else '80% range '}{low} to {high})"
        for place, (label, (yhat, low, high)) in enumerate(zip(labels, rows, strict=True))
    ]
    joined = " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
    subject = f"The forecast for all {count:,} series together" if count > 1 else "The forecast"
    return [f"{subject} is {joined}.{so_far}"], [
        (row[0], f"forecast for {label}") for label, row in zip(labels, rows, strict=True)
    ]
