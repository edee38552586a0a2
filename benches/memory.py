"""Watches the memory of a benchmark."""

import contextlib
import threading
from collections.abc import Iterator

import psutil


@contextlib.contextmanager
def watching_memory() -> Iterator[list[int]]:
    """Samples of the resident bytes of this process and its workers together."""
    samples, done, parent = [], threading.Event(), psutil.Process()

    def watch() -> None:
        while not done.wait(0.25):
            with contextlib.suppress(psutil.Error):
                samples.append(sum(each.memory_info().rss for each in (parent, *parent.children(True))))

    thread = threading.Thread(target=watch)
    thread.start()
    try:
        yield samples
    finally:
        done.set()
        thread.join()
