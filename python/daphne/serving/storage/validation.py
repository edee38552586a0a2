"""Checks a loaded model, so that a damaged or edited file fails when it is opened and not in a forecast."""

from collections.abc import Container
from dataclasses import replace
from typing import Any

import numpy as np

from daphne.data.categories import ROLES
from daphne.data.dataset import Dataset
from daphne.data.grid.layout import ABSENT, EMPTY, GIVEN
from daphne.data.panels import select_series
from daphne.data.schema import pair_columns
from daphne.faults.audit import NORMS
from daphne.faults.excuses import AT_LIMIT, HIGH, LEVEL, LOW, MOVE, RESTART
from daphne.methods.base import Method, is_built_in
from daphne.methods.chain import Chain
from daphne.methods.local.naive import Naive
from daphne.methods.neural.perceptron import Perceptron
from daphne.methods.regressors.pooled_ridge import PooledRidge
from daphne.methods.regressors.ridge import Ridge
from daphne.panel.origins import last_origins
from daphne.panel.totals import KINDS
from daphne.serving.distribution.wanted import Wanted
from daphne.serving.guard import audited
from daphne.serving.state import HOLDOUT_SCORES, ModelState
from daphne.serving.storage.declared import require_declared

# A dearer method, such as a pretrained network, would make loading slow.
MAX_PROBED_COST = 100.0
MAX_LOOKBACKS, MAX_LOOKBACK = 16, 2**24


def check_state(state: ModelState) -> None:
    """Raises one of Python's ordinary errors unless the parts of `state` fit together."""
    predictor = state.predictor
    parts = state.audit, predictor.bands, predictor.blend, predictor.hierarchy, predictor.context.named_days
    for part in filter(None, parts):
        require_declared(part)
    _check_shapes(state)
    _check_audit(state)
    _check_named_days(state)
    if state.updated:
        _check_update(state.updated, state.history)
    if hierarchy := state.predictor.hierarchy:
        hierarchy.check(len(state.history.keys))
    for chain in (*state.predictor.chains, *(hierarchy.chains if hierarchy else ())):
        Chain.of(chain.methods)
        for method in filter(is_built_in, chain.methods):
            _check_method(method)
    with np.errstate(all="ignore"):
        _probe(state)


def require_array(name: str, value: Any, kinds: str, *shape: int) -> None:
    """`kinds` are NumPy's letters for the types that it may have."""
    if not isinstance(value, np.ndarray) or value.dtype.kind not in kinds or value.shape != shape:
        raise ValueError(f"{name} is not an array of numbers of shape {shape}")


def _check_method(method: Method) -> None:
    """The probe misses a member that forecasts NaN, as the others stand in for it."""
    state = method.state()
    if odd := state.keys() ^ method.fitted_names:
        raise ValueError(f"{method.name} lacks, or does not know, {min(odd)!r}")
    if isinstance(method, Perceptron | PooledRidge | Ridge):
        numbers = state["weights_" if isinstance(method, Perceptron) else "slopes_"]
        _require(
            weights=numbers.size > 0 and np.isfinite(numbers).all(),
            spread=(method.standard_["spread"] > 0).all(),
        )


def _check_shapes(state: ModelState) -> None:
    history, predictor = state.history, state.predictor
    series, members, blend = len(history.keys), len(predictor.chains), predictor.blend
    for each in filter(None, (history, state.updated)):
        _check_history(each)
    if state.holdout_scores is not None:
        require_array("holdout_scores", state.holdout_scores, "f", series, len(HOLDOUT_SCORES))
    require_array("trained_rows", state.trained_rows, "i", series)
    require_array("scales", predictor.scales, "f", series)
    require_array("floored", predictor.floored, "b", series)
    require_array("shares", blend.shares, "f", members)
    if blend.by_series is not None:
        require_array("by_series", blend.by_series, "f", series, members)
    predictor.bands.check(predictor.context, series)
    low, high = predictor.bounds
    holds = {
        "shares": (blend.shares >= 0).all() and np.isclose(blend.shares.sum(), 1),
        "agility": 0 <= blend.agility < np.inf and 0 <= blend.usual_error < np.inf,
        "lookbacks": all(
            len(backs) <= MAX_LOOKBACKS and all(0 < back <= MAX_LOOKBACK for back in backs)
            for backs in (blend.lookbacks, predictor.bands.lookbacks)
        ),
        "counting": not blend.counting or all(kind in KINDS for kind in blend.counting.restarts),
        "capacity": not blend.capacity or {*blend.capacity.columns} <= {*range(len(predictor.context.known))},
        "bounds": low < high,
        "need": predictor.need >= 1,
        "aim": predictor.context.aim in ("median", "mean"),
        "notes": all(isinstance(note, str) for note in state.notes),
    }
    _require(**holds)


def _require(**holds: Any) -> None:
    if wrong := [name for name, is_sound in holds.items() if not is_sound]:
        raise ValueError(f"{wrong[0]} has an impossible value")


def _check_named_days(state: ModelState) -> None:
    if not (named := state.predictor.context.named_days):
        return
    schema = state.history.schema
    own = [pair for by_key in named.own.values() for pair in by_key.items()]
    dates = [*named.days.values(), *(days for _, days in own)]
    _require(
        days=all(days.ndim == 1 and (np.diff(days) >= 0).all() for days in dates),
        keyed_by={*named.keyed_by} <= {*schema.series, *(column.name for column in schema.static)},
        own=all(len(key) == len(named.keyed_by) for key, _ in own),
    )


def _check_update(updated: Dataset, history: Dataset) -> None:
    """It may have further categories, and may be read otherwise."""

    def columns(dataset: Dataset) -> list[Any]:
        schema = dataset.schema
        roles = [[(each.name, each.categories is None) for each in getattr(schema, role)] for role in ROLES]
        return [schema.target, schema.time, schema.series, schema.resampling, schema.calendar.kind, roles]

    _require(updated=columns(updated) == columns(history))


def _check_history(history: Dataset, least_rows: int = 1) -> None:
    series, schema = len(history.keys), history.schema
    require_array("offsets", history.offsets, "i", series + 1)
    for name in ("lengths", "starts"):
        require_array(name, getattr(history, name), "i", series)
    rows, sizes = int(history.offsets[-1]), np.diff(history.offsets)
    require_array("y", history.y, "f", rows)
    for role, count in (("past", rows), ("known", rows), ("static", series)):
        require_array(role, getattr(history, role), "f", count, len(getattr(schema, role)))
    if history.future_cells is not None:
        require_array(
            "future_cells", history.future_cells, "iu", rows - history.lengths.sum(), len(schema.known)
        )
    require_array("weights", history.weights, "fi", series)
    _require(
        offsets=history.offsets[0] == 0
        and ((history.lengths >= least_rows) & (history.lengths <= sizes)).all(),
        future_cells=history.future_cells is None
        or np.isin(history.future_cells, (ABSENT, EMPTY, GIVEN)).all(),
        keys=len({*history.keys}) == series and all(len(key) == len(schema.series) for key in history.keys),
        categories=not any(
            ((codes < 0) | (codes >= len(column.categories))).any()
            for role in ROLES
            for column, codes in zip(getattr(schema, role), getattr(history, role).T, strict=True)
            if column.categories is not None
        ),
    )
    if history.launches:
        _check_history(history.launches, least_rows=0)
    if readings := history.readings:
        require_declared(readings)
        require_array("since", readings.since, "i", len(readings.keys))
        for values in (readings.series, readings.ticks, *readings.values.values()):
            require_array("readings", values, "fi", len(readings.ticks))
        names = {schema.target, *(column.name for column in schema.past + schema.known)}
        _require(
            readings=np.isin(readings.series, np.arange(len(readings.keys))).all()
            and readings.values.keys() == names - pair_columns(schema.reading.peers).keys()
        )


def _check_audit(state: ModelState) -> None:
    audit, context = state.audit, state.predictor.context
    shape = len(state.history.keys), 1 + len(context.past) + len(audit.known)
    require_array("norms", audit.norms, "f", *shape, len(NORMS))
    require_array("anchors", audit.anchors, "i", *shape)
    require_array("outages", audit.outages, "f", shape[1])
    require_array("ranges", audit.ranges, "f", len(audit.ranges) and len(context.known), 2)
    feasts = range(len(context.named_days.days) if context.named_days else 0)
    places: dict[str, Container[int]] = {"restart": KINDS, "feast_week": feasts}
    _require(
        known=all(0 <= at < len(context.known) for at in audit.known),
        excuses=all(
            at in places.get(sign, range(-1, len(context.known)))
            and 0 < side <= HIGH | LOW | MOVE | LEVEL | RESTART | AT_LIMIT
            for sign, at, _, side in audit.excuses
        ),
    )
    audit.require_sound()


def _probe(state: ModelState) -> None:
    """Only a method knows what shapes its state must have, so the first and the last series are forecast."""
    panel = audited(state, select_series(state.history, np.unique([0, len(state.history.keys) - 1]))).raw
    origins, stand_in = last_origins(panel), Chain((Naive(),)).fit(panel)
    chains = tuple(
        chain
        if all(is_built_in(each) and each.cost <= MAX_PROBED_COST for each in chain.methods)
        else stand_in
        for chain in state.predictor.chains
    )
    predictor = replace(state.predictor, chains=chains, need=0)
    outlook, _ = predictor.outlook(panel, origins, predictor.bounds, state.trained_to(panel))
    Wanted().columns(outlook, predictor.bands, predictor.bounds)
    _require(bands=not np.isinf(predictor.bands.widths(outlook)).any())
