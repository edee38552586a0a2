"""A worker process's program, and the messages that it trades with its parent.

It runs as a script and imports only the standard library until it has the parent's `sys.path`.
"""

import gc
import os
import pickle
import queue
import signal
import struct
import sys
import threading
import traceback
import warnings
from collections import deque
from typing import IO, Any

# Marks the start of the messages, as an interpreter may print while it starts.
GREETING = b"daphne worker\n"
HEADER = struct.Struct("<BQ")

# To the worker: its search path, the work's arrays and the work; then units, or a call to give some back.
PATH, BUFFER, WORK, UNITS, GIVE_HALF, GIVE_ALL = range(6)
# From the worker. An outcome is LAST when no unit is waiting behind it.
READY, OUTCOME, LAST, UNSENDABLE, GAVE = range(6, 11)

PR_SET_PDEATHSIG = 1


def send(pipe: IO[bytes], kind: int, body: bytes | memoryview = b"") -> None:
    pipe.write(HEADER.pack(kind, len(body)))
    pipe.write(body)
    pipe.flush()


def receive(pipe: Any) -> tuple[int, bytearray]:
    header = pipe.read(HEADER.size)
    if len(header) < HEADER.size:
        raise EOFError
    kind, size = HEADER.unpack(header)
    body = bytearray(size)
    if pipe.readinto(body) < size:
        raise EOFError
    return kind, body


class Server:
    def __init__(self) -> None:
        # Methods keep the standard streams, pointed at nothing.
        self.incoming, self.outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        nothing = os.open(os.devnull, os.O_RDWR)
        os.dup2(nothing, 0)
        os.dup2(nothing, 1)
        self.inbox: queue.SimpleQueue[tuple[int, bytearray]] = queue.SimpleQueue()
        self.units: deque[Any] = deque()
        self.lock = threading.Lock()

    def listen(self) -> None:
        """Runs beside the methods, so that a busy worker still hears its parent, or notices it gone."""
        try:
            while True:
                kind, body = receive(self.incoming)
                with self.lock:
                    if kind in (GIVE_HALF, GIVE_ALL):
                        count = len(self.units) if kind == GIVE_ALL else (len(self.units) + 1) // 2
                        for _ in range(count):
                            self.units.pop()
                        send(self.outgoing, GAVE, str(count).encode())
                        continue
                    if kind == UNITS:
                        self.units.extend(pickle.loads(body))
                self.inbox.put((kind, body))
        except (EOFError, OSError):
            pass
        except BaseException:
            traceback.print_exc()
        if sys.platform != "win32":
            os.killpg(0, signal.SIGKILL)  # the parent is gone, so it cannot end what a method started
        os._exit(1)

    def load(self) -> Any:
        sys.path[:] = pickle.loads(self.inbox.get()[1])
        import daphne.execution.job  # noqa: F401  (the parent may still be preparing the work)

        buffers = []
        while (message := self.inbox.get())[0] == BUFFER:
            buffers.append(message[1])
        return pickle.loads(message[1], buffers=buffers)

    def serve(self) -> None:
        self.outgoing.write(b"\n" + GREETING)
        threading.Thread(target=self.listen, daemon=True).start()
        gc.disable()  # imports leave no garbage, and what they load lives to the end
        work = self.load()
        gc.freeze()
        gc.enable()
        import cloudpickle

        from daphne.execution.executor import Unit

        with self.lock:
            send(self.outgoing, READY)
        while True:
            with self.lock:
                fields = self.units.popleft() if self.units else None
            if fields is None:
                self.inbox.get()
                continue
            outcome = work.run(Unit(*fields))
            # Only what was fitted can hold a script's classes, and the plain pickler is much quicker.
            pickler = pickle if outcome.fitted is None else cloudpickle
            try:
                kind, body = OUTCOME, pickler.dumps(outcome, pickle.HIGHEST_PROTOCOL)
            except Exception as error:
                kind, body = UNSENDABLE, f"{type(error).__name__}: {error}".encode(errors="replace")
            with self.lock:
                send(self.outgoing, LAST if kind == OUTCOME and not self.units else kind, body)


def tie_group_to_worker() -> None:
    """Have Linux kill the worker's process group when the worker ends, however it does.

    When one end of a pipe closes, the other end's owner is signalled, and only this process holds the ends.
    """
    import fcntl

    ends = list(os.pipe())
    for end in ends:
        fcntl.fcntl(end, fcntl.F_SETOWN, -os.getpid())
        fcntl.fcntl(end, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(end, fcntl.F_SETFL, os.O_ASYNC)

    def let_go() -> None:
        while ends:
            os.close(ends.pop())

    os.register_at_fork(after_in_child=let_go)


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    warnings.simplefilter("ignore")
    if sys.platform == "linux":
        import ctypes

        # The listener cannot act while native code holds the interpreter's lock, but the kernel can.
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, int(signal.SIGKILL))
        tie_group_to_worker()
    try:
        Server().serve()
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


if __name__ == "__main__":
    main()
