"""The parent's end of one worker process: starting it, hearing it and killing it."""

import contextlib
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
from collections import deque
from typing import Any

import cloudpickle

from daphne.errors import DataError
from daphne.execution import worker

THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "BLIS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "RAYON_NUM_THREADS",
)
# glibc otherwise hands each freed table back to the system, and the next one pays for its pages afresh.
REUSED_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(1 << 25), "MALLOC_TRIM_THRESHOLD_": str(1 << 28)}
STDERR_TAIL = 2_000
# Not a message from the worker: its pipe closed.
GONE = -1

Parcel = list[tuple[int, bytes | memoryview]]


def pickle_work(work: object, **options: Any) -> bytes:
    try:
        return cloudpickle.dumps(work, protocol=5, **options)
    except Exception as error:
        raise DataError(
            f"A method or the metric cannot be sent to the worker processes: {error}. "
            "It must not hold or refer to an open file, a lock or a connection."
        ) from error


def pack(work: object) -> Parcel:
    """The messages that give a worker `work`. Its arrays are not copied."""
    buffers: list[pickle.PickleBuffer] = []
    body = pickle_work(work, buffer_callback=buffers.append)
    return [*((worker.BUFFER, buffer.raw()) for buffer in buffers), (worker.WORK, body)]


class Child:
    """Starts a worker in the background. Its messages gather in `messages`, with their times of arrival.

    It loads its libraries at once, and is ready when it has been given its parcel too.
    `wake` is set for all but an outcome in mid-bundle, which can wait to be collected with its neighbours.
    """

    def __init__(self, wake: threading.Event) -> None:
        self.messages: deque[tuple[int, bytearray, float]] = deque()
        self._process: Any = None
        self._stderr = b""
        self._spawned = threading.Event()
        self._parcels: queue.SimpleQueue[Parcel | None] = queue.SimpleQueue()
        self._drain = threading.Thread(target=self._keep_stderr, daemon=True)
        path = [os.path.abspath(entry) for entry in sys.path if isinstance(entry, str)]
        self._talk = threading.Thread(target=self._converse, args=(path, wake), daemon=True)
        self._talk.start()

    def give(self, parcel: Parcel) -> None:
        self._parcels.put(parcel)

    def send(self, kind: int, body: bytes = b"") -> None:
        # A dead worker shows up as GONE.
        with contextlib.suppress(OSError):
            worker.send(self._process.stdin, kind, body)

    def kill(self) -> None:
        """Kill the worker and whatever it started, without waiting."""
        self._parcels.put(None)
        self._spawned.wait()
        if self._process is not None and self._process.returncode is None:
            with contextlib.suppress(OSError):
                if sys.platform == "win32":
                    self._process.kill()
                else:
                    os.killpg(self._process.pid, signal.SIGKILL)

    def stop(self) -> None:
        self.kill()
        if self._process is None:
            return
        self._process.wait()
        for thread in (self._talk, self._drain):
            if thread is not threading.current_thread():
                thread.join(1)
        with contextlib.suppress(OSError):
            self._process.stdin.close()

    def last_words(self) -> tuple[str, str]:
        """How a stopped worker ended, and the tail of its standard error."""
        tail = self._stderr.decode(errors="replace").strip()
        if self._process is None:
            return "no process", tail
        code = self._process.returncode
        if code >= 0:
            return f"exit code {code}", tail
        names = {number.value: number.name for number in signal.Signals}
        hint = ", perhaps for lack of memory" if names.get(-code) == "SIGKILL" else ""
        return names.get(-code, f"signal {-code}") + hint, tail

    def _spawn(self) -> None:
        # Its own process group keeps the terminal's Ctrl-C away.
        apart: dict[str, Any] = {"start_new_session": True}
        if sys.platform == "win32":
            apart = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW}
        environment = os.environ | dict.fromkeys(THREAD_VARIABLES, "1") | REUSED_MEMORY
        try:
            self._process = subprocess.Popen(
                [sys.executable, "-P", worker.__file__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env=environment,
                **apart,
            )
            self._drain.start()
        except OSError as error:
            self._stderr = str(error).encode(errors="replace")
            raise
        finally:
            self._spawned.set()

    def _converse(self, path: list[str], wake: threading.Event) -> None:
        try:
            # Linux kills the worker when the thread that started it ends, so that must be this one.
            self._spawn()
            with self._process.stdout as pipe:
                worker.send(self._process.stdin, worker.PATH, pickle.dumps(path))
                for kind, part in self._parcels.get() or ():
                    worker.send(self._process.stdin, kind, part)
                while pipe.readline() not in (worker.GREETING, b""):
                    pass
                while True:
                    kind, body = worker.receive(pipe)
                    self.messages.append((kind, body, time.monotonic()))
                    if kind != worker.OUTCOME:
                        wake.set()
        except (EOFError, OSError):
            pass
        finally:
            self.messages.append((GONE, bytearray(), time.monotonic()))
            wake.set()

    def _keep_stderr(self) -> None:
        with self._process.stderr as pipe:
            while chunk := pipe.read1():
                self._stderr = (self._stderr + chunk)[-STDERR_TAIL:]
