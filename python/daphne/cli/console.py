"""What the command prints, and the exit code that goes with it."""

import io
import os
import sys
import warnings
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, Self

from daphne.cli.wording import with_flags
from daphne.errors import DaphneError, DaphneWarning, SearchError

FAILED, BAD_INPUT, DRIFTED, INTERRUPTED = 1, 2, 3, 130
EXPECTED = (DaphneError, OSError, MemoryError)


class Console:
    """Inside its `with` block, each warning and expected error becomes one line on standard error."""

    def __init__(self, *, strict: bool, quiet: bool) -> None:
        self.code = 0
        self._strict, self._quiet = strict, quiet
        self._warned: set[str] = set()
        self._catcher = warnings.catch_warnings()

    def __enter__(self) -> Self:
        self._catcher.__enter__()
        warnings.simplefilter("always", DaphneWarning)
        warnings.showwarning = self._warn
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")
        return self

    def __exit__(self, kind: Any, error: BaseException | None, trace: Any) -> bool:
        self._catcher.__exit__(kind, error, trace)
        if isinstance(error, KeyboardInterrupt):
            self.say("daphne: interrupted.")
            self.code = INTERRUPTED
        elif isinstance(error, EXPECTED):
            self._fail(error)
        elif error is None and self.objects and not self.code:
            self.say("daphne: error: there was a warning, and --strict is set.")
            self.code = FAILED
        return isinstance(error, (KeyboardInterrupt, *EXPECTED))

    @property
    def objects(self) -> bool:
        """Whether `--strict` has met a warning."""
        return self._strict and bool(self._warned)

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """Report a failure of the block and go on, so that it costs no other output."""
        try:
            yield
        except EXPECTED as error:
            self._fail(error)

    @contextmanager
    def output(self) -> Iterator[IO[str]]:
        """Standard output. A reader that has seen enough, as `head` does, is no error."""
        try:
            yield sys.stdout
            sys.stdout.flush()
        except OSError as error:
            _silence(sys.stdout)
            if not isinstance(error, BrokenPipeError):
                raise OSError(error.errno, error.strerror, "standard output") from error

    def print(self, text: str) -> None:
        with self.output() as stream:
            print(text, file=stream)

    def summarise(self, subject: object, args: Namespace | None = None) -> None:
        if not self._quiet:
            self.say(with_flags(str(subject), args))

    def say(self, text: str) -> None:
        try:
            if sys.stderr:
                print(text, file=sys.stderr, flush=True)
        except OSError:
            _silence(sys.stderr)

    def _warn(self, message: Warning | str, *_: Any, **__: Any) -> None:
        if (text := str(message)) not in self._warned:
            self._warned.add(text)
            self.say(f"daphne: warning: {with_flags(text)}")

    def _fail(self, error: BaseException) -> None:
        if isinstance(error, OSError) and error.strerror:
            text = f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
        else:
            text = "out of memory." if isinstance(error, MemoryError) else with_flags(str(error))
        self.say(f"daphne: error: {text}")
        self.code = FAILED if isinstance(error, SearchError | MemoryError) else BAD_INPUT


def _silence(stream: IO[str]) -> None:
    """Python flushes the stream again at exit, and would complain then."""
    with open(os.devnull, "w") as nowhere:
        os.dup2(nowhere.fileno(), stream.fileno())
