"""Parallel work whose result does not depend on the number of threads.

A threaded BLAS rounds differently with each thread count. So BLAS is held to one thread, work is
cut into pieces by its size alone, and the pieces share as many threads as BLAS would have used.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from functools import cache
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_WORKER = "riesz-worker"


class _Blas:
    """The loaded BLAS libraries. Thread counts belong to the process, so holds are counted."""

    def __init__(self) -> None:
        import scipy.linalg  # noqa: F401  # SciPy brings a BLAS of its own.
        from threadpoolctl import ThreadpoolController

        self.libraries = ThreadpoolController().select(user_api="blas").lib_controllers
        self.counts: list[int] = []
        self.holds = 0

    def hold(self) -> None:
        if not self.holds:
            self.counts = [library.num_threads for library in self.libraries]
            self._set([1] * len(self.counts))
        self.holds += 1

    def release(self) -> None:
        self.holds -= 1
        if not self.holds:
            self._set(self.counts)

    def _set(self, counts: list[int]) -> None:
        for library, count in zip(self.libraries, counts, strict=True):
            # From 3.8, threadpoolctl lets the first thread that sets a count keep it to itself.
            # Ours is taken and put back by whichever threads call riesz, and must stay the user's.
            disown = getattr(library, "clear_controlling_thread", lambda force: None)
            disown(force=True)
            library.set_num_threads(count)
            disown(force=True)


_blas = cache(_Blas)


@cache
def _lock(process: int) -> Any:
    """Locks and pools are kept by process, since neither survives a fork."""
    return threading.Lock()


@cache
def _pool(process: int, threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, thread_name_prefix=_WORKER)


@contextmanager
def serial_blas() -> Iterator[int]:
    """Hold BLAS to one thread, and yield the number that it had. Also a decorator."""
    with _lock(os.getpid()):
        blas = _blas()
        blas.hold()
    try:
        yield min(blas.counts or [os.cpu_count() or 1])
    finally:
        with _lock(os.getpid()):
            blas.release()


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


def interruptibly(function: Callable[[], Result]) -> Result:
    """Wait for one long call that releases the GIL, in such a way that Ctrl-C ends the wait."""
    done: Future[Result] = Future()

    def run() -> None:
        try:
            done.set_result(function())
        except Exception as error:
            done.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return done.result()


def slices(stop: int, size: int, *, start: int = 0) -> list[slice]:
    """Cut a range into consecutive slices of at most this size."""
    size = max(1, size)
    return [slice(first, min(first + size, stop)) for first in range(start, stop, size)]
