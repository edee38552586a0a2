"""What a worker does with a unit: run a chain on a fold, reusing every prefix that it has run before."""

import hashlib
import threading
import time
import weakref
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from daphne.arrays import Floats, Ints
from daphne.execution.cache import ByteCache, array_bytes
from daphne.execution.executor import Outcome, Unit
from daphne.execution.silence import silenced
from daphne.methods.base import Method, Regressor, SeriesStep, TableStep, is_built_in
from daphne.methods.chain import Chain, inverse_steps, predict_final, transform_step
from daphne.methods.forecast import Forecast
from daphne.panel import Context, Panel
from daphne.panel.origins import cut_after
from daphne.panel.wall_clock import WallHistory, wall_train
from daphne.task.folds import Fold

PREFIX_BYTES = 256 << 20
# A bundle is done with its tables before the next begins, and fresh pages cost more than a rare rebuild.
TABLE_BYTES, LEAST_TABLES = 64 << 20, 2
TAIL_BYTES = 192 << 20
PREFIX_PANELS = 4  # large data gets room for this many copies of itself instead


class Fit(NamedTuple):
    """A fitted method, and the training rows as it left them. Fits with equal `content` share later fits."""

    method: Any
    train: Any
    content: Hashable
    seconds: float = 0.0


@dataclass(frozen=True)
class Node:
    """The output of a prefix. Prefixes with equal `content` share all later work."""

    fit: Fit
    history: Any
    history_content: Hashable
    origins: Ints
    work: float
    seconds: float = 0.0

    @property
    def content(self) -> Hashable:
        return self.fit.content, self.history_content


class Job:
    def __init__(self, panel: Panel, folds: Sequence[Fold], methods: Sequence[Method]) -> None:
        self.panel, self.folds, self.methods = panel, tuple(folds), tuple(methods)
        self._prefixes = ByteCache(max(PREFIX_BYTES, PREFIX_PANELS * array_bytes(vars(panel))))
        self._tables = ByteCache(TABLE_BYTES, LEAST_TABLES)
        self._tails = ByteCache(TAIL_BYTES)
        # A cached node of each step's fit, for a prefix that differs from it only in its history.
        self._fitted: weakref.WeakValueDictionary[Hashable, Node] = weakref.WeakValueDictionary()
        self._series = {index for index, method in enumerate(self.methods) if isinstance(method, SeriesStep)}
        self._audited = {index for index, method in enumerate(self.methods) if _may_look_ahead(method)}
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Job, (self.panel, self.folds, self.methods)

    def run(self, unit: Unit) -> Outcome:
        try:
            with self._lock, silenced(), np.errstate(all="ignore"):
                return self._run(unit)
        except Exception as error:
            return Outcome(error=f"{type(error).__name__}: {error}")

    def _run(self, unit: Unit) -> Outcome:
        split = sum(map(self._series.__contains__, unit.chain))
        root, wall = self._root(unit.fold)
        path = self._walk(root, unit.chain[:split])
        # Tables are large and forecasts small, so what follows the series steps is remembered apart.
        audited = not self._audited.isdisjoint(unit.chain)
        keep = unit.keep or audited
        key = (path[-1].content, unit.chain[split:], keep)
        if (tail := self._tails.get(key)) is None:
            tail = self._finish(path[-1], unit.chain[split:], keep)
            fitted = [method.state() for method in tail.fitted or ()]
            self._tails.put(key, tail, array_bytes([tail.forecast.arrays(), fitted]))
        forecast = _inverse(path, tail.forecast)
        # A quantile that the forecaster does not know is NaN.
        if np.isnan(forecast.point).any() or any(np.isinf(each).any() for each in forecast.arrays().values()):
            raise ValueError("the forecast holds NaN or infinite values")
        fits = (*(node.fit.method for node in path[1:]), *(tail.fitted or ()))
        chain = Chain(tuple(map(self._unscaled, unit.chain, fits)) if keep else ())
        if audited:
            _require_causal(chain, root, forecast.point)
        seconds = (*(node.seconds for node in path[1:]), *tail.seconds)
        return Outcome(forecast.map(wall.to_real), chain if unit.keep else None, seconds=seconds)

    def _unscaled(self, index: int, fit: Method) -> Method:
        """A fit under the space's own settings, which are what a model shows and a refit starts from."""
        method = self.methods[index]
        return fit if type(method).scaled is Method.scaled else method.clone(fit.state())

    def _root(self, fold: int) -> tuple[Node, WallHistory]:
        if (root := self._prefixes.get(fold)) is None:
            train, history, origins = self.folds[fold].views(self.panel)
            train, wall = wall_train(train), WallHistory.of(history, origins)
            _freeze(train, wall.history)
            fit, content = Fit(None, train, _root_content(fold, train)), _root_content(fold, wall.history)
            root = Node(fit, wall.history, content, wall.origins, self.folds[fold].work), wall
            self._prefixes.put(fold, root, array_bytes([vars(train), vars(wall.history)]))
        return root

    def _walk(self, start: Node, methods: Sequence[int]) -> list[Node]:
        path = [start]
        for index in methods:
            key = (path[-1].content, index)
            path.append(self._cache_of(index).get(key) or self._extend(path[-1], index))
        return path

    def _cache_of(self, index: int) -> ByteCache:
        return self._prefixes if index in self._series else self._tables

    def _extend(self, parent: Node, index: int) -> Node:
        key, fit_key = (parent.content, index), (parent.fit.content, index)
        twin = self._fitted.get(fit_key)
        fit = twin.fit if twin else self._fit_step(parent, index)
        began = time.process_time()
        history: Any = transform_step(fit.method, parent.history, parent.origins)
        seconds = fit.seconds + time.process_time() - began
        content = _seal(fit.method, index, history, parent.history, parent.history_content)
        self._fitted[fit_key] = node = Node(fit, history, content, parent.origins, parent.work, seconds)
        # Arrays that it shares are counted again, as it keeps them alive when its parent is gone.
        self._cache_of(index).put(
            key, node, array_bytes([_own(fit.train), _own(history), fit.method.state()])
        )
        return node

    def _fit_step(self, parent: Node, index: int) -> Fit:
        began = time.process_time()
        step: Any = self.methods[index].scaled(parent.work)
        train = step.fit_transform(parent.fit.train)
        seconds = time.process_time() - began
        return Fit(step, train, _seal(step, index, train, parent.fit.train, parent.fit.content), seconds)

    def _fit_forecaster(self, parent: Node, index: int) -> Fit:
        key = (parent.fit.content, index)
        if (fit := self._tails.get(key)) is None:
            began = time.process_time()
            forecaster: Any = self.methods[index].scaled(parent.work)
            forecaster.fit(parent.fit.train)
            fit = Fit(forecaster, None, key, time.process_time() - began)
            # Another library's fitted object has no known size.
            if is_built_in(forecaster):
                self._tails.put(key, fit, array_bytes(forecaster.state()))
        return fit

    def _finish(self, start: Node, methods: Sequence[int], keep: bool) -> Outcome:
        path = self._walk(start, methods[:-1])
        fit = self._fit_forecaster(path[-1], methods[-1])
        began = time.process_time()
        forecast = _inverse(path, predict_final(fit.method, path[-1].history, start.origins))
        seconds = (*(node.seconds for node in path[1:]), fit.seconds + time.process_time() - began)
        fitted = (*(node.fit.method for node in path[1:]), fit.method)
        return Outcome(forecast, fitted if keep else None, None, seconds)


def _may_look_ahead(method: Method) -> bool:
    """Built-in methods are tested for it, and a forecaster of table rows sees one origin at a time."""
    return not is_built_in(method) and not isinstance(method, Regressor)


def _require_causal(chain: Chain, root: Node, forecast: Floats) -> None:
    """A search rewards any leak, so a user's method must forecast the same without the later rows."""
    if len(root.origins) < 2:
        return
    for pick in {0, (len(root.origins) - 1) // 2}:
        alone = chain.forecast(*cut_after(root.history, root.origins[[pick]]))
        if not np.allclose(alone, forecast[pick], rtol=1e-5, atol=1e-4 * np.std(forecast)):
            raise ValueError("the chain looks ahead: its forecast changes when later rows are removed")


def _inverse(path: list[Node], forecast: Forecast) -> Forecast:
    # Most steps have nothing to undo, and a study passes by them half a million times.
    undone = [
        (node.fit.method, parent.history)
        for parent, node in pairwise(path)
        if _restores(type(node.fit.method))
    ]
    if not undone:
        return forecast
    steps, inputs = zip(*undone, strict=True)
    return inverse_steps(steps, inputs, forecast, path[0].origins)


def _restores(kind: type) -> bool:
    return getattr(kind, "restore", SeriesStep.restore) not in (SeriesStep.restore, TableStep.restore)


def _own(data: Any) -> list[Any]:
    return [data.y, data.past] if isinstance(data, Panel) else list(vars(data).values())


def _freeze(*outputs: Any) -> None:
    """A method that wrote to its input would corrupt every chain that shares it."""
    for output in outputs:
        for value in vars(output).values():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False


FIELDS = ("y", "observed", "past", "labels", "known", "static", "weights", "period", "clock", "context")


def _root_content(fold: int, panel: Panel) -> Hashable:
    """Steps seldom replace the other fields, and more seldom by equal values."""
    return fold, *(_digest(getattr(panel, name)) if name in ("y", "past") else b"" for name in FIELDS)


def _seal(step: Method, index: int, output: Any, given: Any, given_content: Any) -> Hashable:
    """Freeze a step's output and name its content: a table by its route, and series by their values."""
    _freeze(output)
    if not isinstance(step, SeriesStep):
        return given_content, index
    if output.y.shape != given.y.shape:
        raise ValueError(f"{step!r} must keep every row")
    fold, *digests = given_content
    for place, name in enumerate(FIELDS):
        if (value := getattr(output, name)) is not getattr(given, name):
            digests[place] = _digest(value)
    return fold, *digests


def _digest(field: Any) -> bytes:
    data = repr(field).encode() if isinstance(field, Context) else np.ascontiguousarray(field).data
    return hashlib.sha256(data).digest()
