"""Brings an older format's fields up to today's, so that the model forecasts the numbers that it did."""

from typing import Any

import numpy as np

from daphne.data.public_holidays import YEARS_AHEAD, covering
from daphne.data.time.calendar import Calendar
from daphne.faults.audit import Audit
from daphne.methods.features.lags import Lags
from daphne.methods.features.signals import Signals
from daphne.methods.local.exponential import ETS
from daphne.methods.local.windowed import NO_SHAPES, Windowed
from daphne.methods.neural.perceptron import Perceptron
from daphne.methods.series.trailing import ClipSpikes
from daphne.methods.table.anchor import Anchor
from daphne.panel.named_days import NamedDays
from daphne.serving.distribution.bands import GROWTH_LEADS, PARTS

Fields = dict[str, Any]

WIDTH_FEATURES_1 = (
    "recent_change long_run_step last_steps last_steps_by_lead change_at_phase training_change "
    "forecast_move disagreement forecast_size level lead lead_squared"
)


def migrate(fields: Fields, version: int) -> None:
    """Change `fields` in place. Its methods are built already, with the state that their format held."""
    for step in MIGRATIONS[version - 1 :]:
        step(fields)


def _from_format_1(fields: Fields) -> None:
    """Format 1 left unsaid what format 2 writes out."""
    _schema_of_format_1(fields["schema"])
    fields["hierarchy"], fields["floored"] = None, np.zeros(len(fields["keys"]), dtype=bool)
    fields["bands"]["features"] = tuple(WIDTH_FEATURES_1.split())
    fields["bands"] |= dict.fromkeys(("errors", *PARTS)) | {
        "reaches_repeats": False,
        "in_steps": False,
        "skips_lumps": False,
        "growth": np.zeros(len(GROWTH_LEADS)),
        "whole": not np.nan_to_num(fields["history"]["y"] % 1).any(),
    }
    fields["shards"] = None
    fields["updated"] = fields["holdout_scores"] = fields["history"]["readings"] = None
    fields["history"] |= {"launches": None, "scaled": np.zeros(0, dtype=np.int64)}
    fields["blend"] |= {"agility": 0.0, "lookbacks": (), "usual_error": 0.0, "counting": None}
    fields["blend"]["capacity"] = None
    fields["audit"] = _audit_of_format_1(fields)
    fields["named_days"] = _holidays_of_format_1(fields)
    for method in {id(method): method for chain in fields["chains"] for method in chain}.values():
        if isinstance(method, Signals):
            method.features_, method.bridge_ = _signals_of_format_1(vars(method)), None
        elif isinstance(method, Anchor):
            method.tops_ = np.full((len(method.ids_), 2), np.nan)
        elif isinstance(method, Perceptron):
            method.has_tails_ = False
        elif isinstance(method, ClipSpikes):
            method.minds_gaps_ = method.spares_runs_ = False
        elif isinstance(method, Windowed):
            method.shapes_ = NO_SHAPES
            if isinstance(method, ETS):
                method.bends_ = False
        elif isinstance(method, Lags):
            method.features_ = [("lags", {"count": method.lags}), ("last_seasons", {})]
            method.features_ += [("plain", {"role": role}) for role in ("past", "labels", "known", "static")]


def _schema_of_format_1(schema: Fields) -> None:
    """Its tables were long, its weeks ISO's and its calendars not fiscal, and a sum was left as it came."""
    schema["reading"] |= {"wide": None, "header_format": None, "series": [], "targets": [], "peers": []}
    schema["reading"] |= {"units": {}, "week_system": None, "row_order": [], "polars_types": {}, "ignore": []}
    schema["reading"] |= {"cuts_padding": False, "marks": [], "unfilled": []}
    calendars = [schema["calendar"]]
    if plan := schema["resampling"]:
        plan |= {"whole_sums": False, "is_log": False, "ends_at_target": False}
        calendars += [plan["source"]] if plan["source"] else []
    for calendar in calendars:
        calendar |= {"weeks": [], "year_start": []}


def _audit_of_format_1(fields: Fields) -> Fields:
    """It learned no norms and repaired nothing, so it judges each history by itself, and only warns."""
    schema = fields["schema"]
    seasons = {*fields["question"]["season"], *Calendar.from_dict(schema["calendar"]).cycles[:1]}
    past = sum(column["categories"] is None for column in schema["past"])
    audit = Audit.unlearned(tuple(sorted(seasons)), (), len(fields["keys"]), past)
    return vars(audit) | {"repairs": False}


def _holidays_of_format_1(fields: Fields) -> Fields | None:
    """It held no dates, so they are looked up now, and kept if the model is saved again."""
    if not (place := fields["question"].get("holidays")):
        return None
    starts, lengths = fields["history"]["starts"], fields["history"]["lengths"]
    clock = Calendar.from_dict(fields["schema"]["calendar"]).clock(np.append(starts, starts + lengths))
    return dict(vars(covering(NamedDays({}, place), clock, YEARS_AHEAD)))


def _signals_of_format_1(state: Fields) -> list[tuple[str, Fields]]:
    ids, levels, plan = (state.pop(name) for name in ("ids_", "levels_", "plan_"))
    flags, angles, knots = plan["free_days"], plan["known_angles"], plan["knots"]
    return [
        ("own_past", {"ids": ids, "levels": levels, "gaps": plan["gaps"], "flags": flags}),
        *([("last_years", {})] if plan["yearly"] else []),
        ("log_lead", {}),
        ("season_and_weekday", {"flags": flags}),
        *([("day_of_year", {})] if plan["yearly"] else []),
        *(("past_course", {"column": at, "angle": at in plan["past_angles"]}) for at in plan["past"]),
        *(
            ("known_course", {"column": at, "angle": at in angles, "knots": knots.get(str(at))})
            for at in plan["known"]
        ),
        *(("plain", {"role": role}) for role in ("labels", "static")),
    ]


MIGRATIONS = (_from_format_1,)
