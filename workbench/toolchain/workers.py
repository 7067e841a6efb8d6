"""Do Python work on all cores, in forked processes that never outlive their parent."""

import ctypes
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from typing import TypeVar

from workbench.toolchain.parallel import core_count

Job = TypeVar("Job")
Result = TypeVar("Result")

_PR_SET_PDEATHSIG = 1


def in_workers(
    work: Callable[[Job], Result], jobs: Sequence[Job]
) -> Iterator[tuple[int, Result | None]]:
    """Each job's index and result, as they finish. A job that crashes its process gives None."""
    # Forking is quick, but safe only with no other thread, which rules out Jupyter's processes.
    count = min(core_count(), len(jobs)) if threading.active_count() == 1 else 1
    left = dict(enumerate(jobs))
    if count < 2:
        yield from ((index, work(job)) for index, job in left.items())
        return
    while left:
        yield from _in_pool(work, left, count)
        # A crash breaks the pool. Jobs start in order, so one of the first that are left did it.
        for index in list(left)[:count]:
            suspect = {index: left.pop(index)}
            yield from _in_pool(work, suspect, 1)
            yield from ((index, None) for index in suspect)


def _in_pool(
    work: Callable[[Job], Result], left: dict[int, Job], count: int
) -> Iterator[tuple[int, Result]]:
    """Takes from `left` the jobs that finish."""
    others = set(multiprocessing.active_children())
    context = multiprocessing.get_context("fork")
    pool = ProcessPoolExecutor(count, context, _end_with_parent, (os.getpid(),))
    try:
        futures = {pool.submit(work, job): index for index, job in left.items()}
        for future in as_completed(futures):
            if not isinstance(future.exception(), BrokenProcessPool):
                del left[futures[future]]
                yield futures[future], future.result()
    except BrokenProcessPool:
        pass
    except BaseException:
        for worker in set(multiprocessing.active_children()) - others:
            worker.kill()
        raise
    finally:
        pool.shutdown(cancel_futures=True)


def _end_with_parent(parent: int) -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.SIG_DFL)
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != parent:
        os._exit(1)
