"""Parallel work whose result does not depend on the number of threads.

A threaded BLAS rounds differently with each thread count. So BLAS is held to one thread, work is
cut into pieces by its size alone, and the pieces share as many threads as BLAS would have used.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from functools import cache
from typing import TypeVar

from riesz.runtime.blas import serial_blas as serial_blas
from riesz.runtime.blas import share_hold

Item = TypeVar("Item")
Result = TypeVar("Result")

_WORKER = "riesz-worker"


@cache
def _pool(process: int, threads: int) -> ThreadPoolExecutor:
    """One for each process, since a pool does not survive a fork."""
    return ThreadPoolExecutor(threads, thread_name_prefix=_WORKER)


def parallel_stream(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Yield the function of each item in order, working only a few items ahead."""
    # Each call holds BLAS for itself: a hold across a yield would outlive an interrupted reader.
    items, function = list(items), serial_blas()(function)
    with serial_blas() as threads:
        alone = min(threads, len(items)) < 2 or threading.current_thread().name.startswith(_WORKER)
    if alone:
        yield from map(function, items)
        return
    pool = _pool(os.getpid(), threads)
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(copy_context().run, function, item))
            if len(pending) > 3 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


@serial_blas()
def parallel_map(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """The function of each item, in order. A call from inside another runs on its caller."""
    return list(parallel_stream(function, items))


@serial_blas()
def interruptibly(function: Callable[[], Result]) -> Result:
    """Wait for one long call that releases the GIL, in such a way that Ctrl-C ends the wait."""
    done: Future[Result] = Future()

    def run() -> None:
        try:
            share_hold()
            done.set_result(function())
        except Exception as error:
            done.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return done.result()


def slices(stop: int, size: int, *, start: int = 0) -> list[slice]:
    """Cut a range into consecutive slices of at most this size."""
    size = max(1, size)
    return [slice(first, min(first + size, stop)) for first in range(start, stop, size)]
