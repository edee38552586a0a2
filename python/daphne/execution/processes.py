"""The default executor: worker processes on this machine, any of which can be killed."""

import pickle
import threading
import time
import weakref
from collections import deque
from collections.abc import Callable, Iterator, Sequence

from daphne import pickling
from daphne.errors import DataError, SearchError
from daphne.execution import worker
from daphne.execution.backlog import Backlog, Recent
from daphne.execution.child import GONE, Child, Parcel, pack
from daphne.execution.executor import Failure, Outcome, Unit, Work
from daphne.execution.resources import default_workers, workers_that_fit

# All in seconds.
POLL = 0.02
START_LIMIT = 600.0
# An abandoned unit gets this long to end, as a new worker is slow to start and has an empty cache.
PATIENCE = 0.2
CAUSE_LENGTH = 200


class Seat:
    """A worker and what it was given."""

    def __init__(self, child: Child, failed_starts: int = 0) -> None:
        self.child = child
        self.failed_starts = failed_starts
        self.ready = False
        self.recent = Recent()
        self.units: deque[Unit] = deque()  # the first is running
        self.since = time.monotonic()  # when that unit, or the worker, started
        self.overdue: float | None = None  # when it was first seen to be late
        self.asked = 0  # unanswered calls to give units back
        self.began = self.warmed = 0.0  # when the bundle's first unit started and ended
        self.finished = 0

    def assign(self, bundle: Sequence[Unit]) -> None:
        self.units.extend(bundle)
        self.since = self.began = time.monotonic()
        self.finished = 0
        self.child.send(worker.UNITS, pickle.dumps([tuple(unit) for unit in bundle]))

    def ask(self, kind: int) -> None:
        self.asked += 1
        self.child.send(kind)

    def finish(self, when: float) -> Unit:
        if not self.finished:
            self.warmed = when
        self.finished += 1
        self.since, self.overdue = when, None
        return self.units.popleft()

    def spare_seconds(self, now: float) -> float:
        """The time that its waiting units need, less what another worker would spend on their prefix."""
        if not self.finished or len(self.units) < 2:
            return 0.0
        pace = (now - self.warmed) / self.finished
        return pace * (len(self.units) - 1) - (self.warmed - self.began)

    def late(self, now: float, limit: float) -> bool:
        if now - self.since <= limit:
            return False
        # If this process was the one held up, the answer is in the pipe: look once more.
        self.overdue = self.overdue or now
        return now - self.overdue >= POLL


class Processes:
    """Runs units in `workers` fresh interpreters, each with one BLAS thread. See `Executor`.

    By default there is one per core, as far as the free memory holds them.
    """

    def __init__(self, workers: int | None = None) -> None:
        if workers is not None and workers < 1:
            raise DataError(f"There must be at least one worker, not {workers}.")
        self._asked, self.workers = workers, workers or 1
        self._early: list[Child] = []  # started before there was work
        self._retried: set[Unit] = set()
        self._parcel: Parcel = []
        self._seats: list[Seat] = []
        self._wake = threading.Event()
        self._backlog = Backlog()
        self._arrived: deque[tuple[Unit, Outcome]] = deque()
        self._turn: object = None
        weakref.finalize(self, stop_all, self._seats, self._early)

    def warm(self) -> None:
        """Have the workers load their libraries while the work is prepared."""
        self._early.append(Child(self._wake))  # counting the cores takes a while too
        self._early += [Child(self._wake) for _ in range(self._count(0) - 1)]

    def start(self, work: Work) -> None:
        self._turn, self._parcel = None, pack(work)
        self.workers = self._count(sum(len(part) for _, part in self._parcel))
        self._restart()

    def run(
        self,
        bundles: Sequence[Sequence[Unit]],
        timeout: float,
        deadline: float | None,
        cancelled: Callable[[], bool] = lambda: False,
    ) -> Iterator[tuple[Unit, Outcome]]:
        """Once `cancelled()` is true, this acts as at the deadline."""
        self._abandon()
        self._turn = turn = object()
        self._backlog, self._retried = Backlog(bundles), set()
        left = sum(map(len, bundles))
        self._wake.set()
        try:
            while left:
                if self._turn is not turn or not self._seats:
                    raise RuntimeError("The executor is not started, or has moved on to another run.")
                if cancelled() or (deadline is not None and time.monotonic() >= deadline):
                    raise TimeoutError
                if not self._arrived or self._wake.is_set():
                    self._collect()
                    self._enforce(timeout)
                    self._dispatch()
                if self._arrived:
                    left -= 1
                    yield self._arrived.popleft()
        except (TimeoutError, GeneratorExit):
            if self._turn is turn:
                self._abandon()
            raise
        except BaseException:
            # Ctrl-C can strike in mid-message, so no worker's record is to be trusted.
            if self._turn is turn:
                self._restart()
            raise

    def close(self) -> None:
        self._turn, self._parcel = None, []
        stop_all(self._seats, self._early)

    def _count(self, data_bytes: int) -> int:
        return self._asked or min(default_workers(), workers_that_fit(data_bytes))

    def _new_seat(self, failed_starts: int = 0) -> Seat:
        child = self._early.pop(0) if self._early else Child(self._wake)
        child.give(self._parcel)
        return Seat(child, failed_starts)

    def _collect(self) -> None:
        """Wait briefly for news, then take in all there is."""
        if not self._wake.is_set():
            self._wake.wait(POLL)
        self._wake.clear()
        for seat in self._seats:
            if self._read(seat):
                seat.child.stop()
                ending, stderr = seat.child.last_words()
                if not seat.ready and seat.failed_starts:
                    raise SearchError(f"A worker process could not start ({ending}).\n{stderr}")
                last_line = stderr.rpartition("\n")[2][-CAUSE_LENGTH:]
                cause = f"its worker died ({ending}){': ' if last_line else ''}{last_line}"
                self._replace(seat, Failure.DEATH, cause)

    def _read(self, seat: Seat) -> bool:
        """Take in a worker's messages, and tell whether it is gone."""
        while seat.child.messages:
            kind, body, when = seat.child.messages.popleft()
            if kind == GONE:
                return True
            if kind == worker.READY:
                seat.ready, seat.overdue = True, None
            elif kind == worker.GAVE:
                seat.asked -= 1
                self._backlog.put_back([seat.units.pop() for _ in range(int(body))][::-1])
            else:
                self._arrived.append((seat.finish(when), unpack(kind, body)))
        return False

    def _enforce(self, timeout: float) -> None:
        now = time.monotonic()
        for seat in self._seats:
            if seat.child.messages:
                continue
            if seat.units and seat.late(now, timeout):
                self._replace(seat, Failure.TIMEOUT, f"timed out after {timeout:g} s")
            elif not seat.ready and seat.late(now, START_LIMIT):
                raise SearchError(f"A worker process did not start within {START_LIMIT:g} s.")

    def _dispatch(self) -> None:
        for seat in self._seats:
            if not seat.ready or seat.units:
                continue
            if self._backlog:
                seat.assign(self._backlog.take(seat.recent))
            elif not any(other.asked for other in self._seats):
                now = time.monotonic()
                busiest = max(self._seats, key=lambda other: other.spare_seconds(now))
                if busiest.spare_seconds(now) > POLL:
                    busiest.ask(worker.GIVE_HALF)

    def _replace(self, seat: Seat, failure: Failure, cause: str) -> None:
        """Fail the worker's running unit, put the rest back and start another worker."""
        seat.child.stop()
        if seat.units and failure is Failure.DEATH and seat.units[0] not in self._retried:
            # The system may have killed the worker for another process's sake.
            self._retried.add(seat.units[0])
        elif seat.units:
            self._arrived.append((seat.units.popleft(), Outcome(error=cause, failure=failure)))
        self._backlog.put_back(list(seat.units))
        failed_starts = 0 if seat.ready else seat.failed_starts + 1
        self._seats[self._seats.index(seat)] = self._new_seat(failed_starts)

    def _abandon(self) -> None:
        """Leave no worker busy with an earlier run."""
        self._turn = None
        for seat in self._seats:
            if seat.units:
                seat.ask(worker.GIVE_ALL)
        until = time.monotonic() + PATIENCE
        while any(seat.units for seat in self._seats) and time.monotonic() < until:
            self._collect()
        for seat in self._seats:
            if seat.units:
                self._replace(seat, Failure.TIMEOUT, "abandoned")
        self._arrived.clear()

    def _restart(self) -> None:
        stop_all(self._seats, early=[])
        for _ in range(self.workers if self._parcel else 0):
            self._seats.append(self._new_seat())
        stop_all([], self._early)  # those that the memory has no room for


def unpack(kind: int, body: bytearray) -> Outcome:
    if kind == worker.UNSENDABLE:
        return Outcome(error=f"its result could not leave the worker: {body.decode()}")
    try:
        return pickling.loads(body)
    except Exception as error:
        return Outcome(error=f"its result could not be read: {type(error).__name__}: {error}")


def stop_all(seats: list[Seat], early: list[Child]) -> None:
    for child in (*(seat.child for seat in seats), *early):
        child.kill()
    while seats:
        seats.pop().child.stop()
    while early:
        early.pop().stop()
