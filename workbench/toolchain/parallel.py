"""Run steps side by side, so that a failure or an interrupt ends the processes of all of them."""

import contextlib
import contextvars
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from workbench.toolchain.process import cancelled_by

T = TypeVar("T")


def core_count() -> int:
    return len(os.sched_getaffinity(0))


def in_parallel(steps: Iterable[Callable[[], T]]) -> list[T]:
    """The steps' results, in order. Of several failures, the earliest step's is raised."""
    stop = threading.Event()
    with cancelled_by(stop), ThreadPoolExecutor(core_count()) as pool:
        try:
            futures = [pool.submit(contextvars.copy_context().run, step) for step in steps]
            return [future.result() for future in futures]
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)


@contextlib.contextmanager
def in_background(step: Callable[[], T]) -> Iterator[Callable[[], T]]:
    """Gives a function that waits for the step's result. Leaving the block ends its processes."""
    stop = threading.Event()
    with cancelled_by(stop), ThreadPoolExecutor(1) as pool:
        try:
            yield pool.submit(contextvars.copy_context().run, step).result
        finally:
            stop.set()
