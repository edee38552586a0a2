"""A model as the plain data of its file. docs/formats.md describes the fields."""

import os
from collections.abc import Sequence
from typing import IO, Any

from daphne import pickling
from daphne.data.panels import context_of
from daphne.data.schema import Schema
from daphne.errors import ModelFileError
from daphne.faults.audit import Audit
from daphne.methods.chain import Chain
from daphne.panel.named_days import NamedDays
from daphne.serving.blend import Blend
from daphne.serving.distribution.bands import Bands
from daphne.serving.hierarchy.reconciling import Hierarchy
from daphne.serving.predictor import Predictor
from daphne.serving.state import ModelState
from daphne.serving.storage import histories
from daphne.serving.storage.archive import DAMAGE, count_attachments, pack, read_open, write_archive
from daphne.serving.storage.migration import migrate
from daphne.serving.storage.validation import check_state


def save(
    state: ModelState, path: str | os.PathLike[str], shards: Any = None, files: Sequence[str] = ()
) -> None:
    """`shards` outlines the `files` of a model that is in shards."""
    write_archive(path, _to_plain(state) | {"shards": shards}, files)


def write(state: ModelState, file: IO[bytes]) -> None:
    pack(file, _to_plain(state) | {"shards": None})


def read(file: IO[bytes], name: str, trusted: bool) -> tuple[ModelState, Any]:
    """The state, and the outline of any shards."""
    plain, version = read_open(file, name, trusted)
    try:
        migrate(plain, version)
        check_state(state := _from_plain(plain))
        # Without its outlines, a model in shards would pass for a model of its sample.
        if (count := count_attachments(file)) != len(plain["shards"] or ()):
            raise ValueError(f"its {count} shards are not those that it lists")
        return state, plain["shards"] or None
    except DAMAGE as error:
        raise ModelFileError(f"{name} does not hold a whole Daphne model ({error!r}).") from error


def dumps(state: ModelState) -> bytes:
    """For pickle, which on its own cannot carry a method that was defined in a script or notebook."""
    import cloudpickle

    return cloudpickle.dumps((_to_plain(state), state.history.polars))


def loads(data: bytes) -> ModelState:
    return _from_plain(*pickling.loads(data))


def _to_plain(state: ModelState) -> dict[str, Any]:
    predictor, history, updated = state.predictor, state.history, state.updated
    return {
        "schema": history.schema.to_dict(),
        "question": state.question,
        "aim": predictor.context.aim,
        "named_days": predictor.context.named_days and dict(vars(predictor.context.named_days)),
        "chains": [list(chain.methods) for chain in predictor.chains],
        "blend": predictor.blend.to_plain(),
        "bands": predictor.bands.to_plain(),
        "hierarchy": predictor.hierarchy and predictor.hierarchy.to_plain(),
        "bounds": predictor.bounds,
        "scales": predictor.scales,
        "need": predictor.need,
        "floored": predictor.floored,
        "keys": history.keys,
        "history": histories.history_to_plain(history),
        "updated": updated and histories.update_to_plain(updated, history, state.ids(updated)),
        "holdout_scores": state.holdout_scores,
        "trained_rows": state.trained_rows,
        "audit": dict(vars(state.audit)),
        "notes": list(state.notes),
    }


def _from_plain(plain: dict[str, Any], polars: bool = False) -> ModelState:
    schema, question = Schema.from_dict(plain["schema"]), plain["question"]
    task = {name: question[name] for name in ("horizon", "gap", "seed")}
    named = plain["named_days"] and NamedDays(**plain["named_days"])
    predictor = Predictor(
        context=context_of(schema, named, seasons=question["season"], aim=plain["aim"], **task),
        chains=tuple(Chain(tuple(methods)) for methods in plain["chains"]),
        blend=Blend.from_plain(plain["blend"]),
        bands=Bands.from_plain(plain["bands"]),
        bounds=plain["bounds"],
        scales=plain["scales"],
        need=plain["need"],
        floored=plain["floored"],
        hierarchy=None if plain["hierarchy"] is None else Hierarchy.from_plain(plain["hierarchy"]),
    )
    history = histories.history_from_plain(schema, plain["keys"], plain["history"], polars)
    updated = plain["updated"] and histories.update_from_plain(plain["updated"], history)
    return ModelState(
        predictor,
        question,
        history,
        plain["trained_rows"],
        Audit(**plain["audit"]),
        tuple(plain["notes"]),
        plain["holdout_scores"],
        updated,
    )
