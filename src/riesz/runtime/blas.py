"""Holding BLAS to one thread while riesz works, and giving the user's setting back afterwards.

A library's thread count belongs either to the process, as in OpenBLAS with pthreads, or to the
thread that sets it, as in MKL and OpenMP builds under threadpoolctl 3.8. The first kind is given
back when the last holder leaves, and the second when its own thread leaves.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

# What limits a BLAS that threadpoolctl cannot see, such as Apple's Accelerate.
_VARIABLES = ("OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


class _Holder(threading.local):
    """One thread's nested holds, the counts that it must give back, and the threads it may use."""

    def __init__(self) -> None:
        self.depth, self.threads = 0, 1
        self.taken: dict[Any, int] = {}


class Holds:
    """The holds on some of threadpoolctl's library controllers. Callers take `_lock` first."""

    def __init__(self, libraries: list[Any]) -> None:
        self._libraries, self._mine, self._holders = libraries, _Holder(), 0
        self._taken: dict[Any, int] = {}  # from the whole process
        self._process_wide: dict[Any, bool] = {}

    def hold(self) -> int:
        """Set every count to 1, and return the number of threads that the user allows."""
        mine = self._mine
        if not mine.depth:
            self._holders += 1
            mine.depth = 1
            self.take_threads()
            counts = [(self._taken | mine.taken).get(library, 1) for library in self._libraries]
            mine.threads = min(counts) if counts else _allowed_by_environment()
        else:
            mine.depth += 1
        return mine.threads

    def release(self) -> None:
        """Undo the calling thread's last `hold`."""
        self._mine.depth -= 1
        if not self._mine.depth:
            self._holders -= 1
            _give_back(self._mine.taken)
            if not self._holders:
                _give_back(self._taken)

    def take_threads(self) -> None:
        """Set to 1 each count that the calling thread sees, for as long as someone holds BLAS."""
        if not self._holders:
            return
        # Libraries may share one OpenMP runtime, so all are read and probed before any is set.
        counts = {each: count for each in self._libraries if (count := each.num_threads or 1) > 1}
        for library, count in counts.items():
            if library not in self._process_wide:
                self._process_wide[library] = _is_process_wide(library, count)
        for library, count in counts.items():
            (self._taken if self._process_wide[library] else self._mine.taken)[library] = count
            _set(library, 1)


def _is_process_wide(library: Any, count: int) -> bool:
    """Whether a count above 1 falls when another thread sets it to 1."""
    other = threading.Thread(target=_set, args=(library, 1))
    try:
        other.start()
        other.join()
        return library.num_threads == 1
    finally:
        _set(library, count)


def _give_back(taken: dict[Any, int]) -> None:
    for library, count in taken.items():
        _set(library, count)
    taken.clear()


def _set(library: Any, count: int) -> None:
    # From 3.8, threadpoolctl lets the first thread that sets OpenBLAS's count keep it to itself.
    # Ours is taken and put back by whichever threads call riesz, and must stay the user's.
    disown = getattr(library, "clear_controlling_thread", lambda force: None)
    disown(force=True)
    library.set_num_threads(count)
    disown(force=True)


def _allowed_by_environment() -> int:
    # OpenMP takes a list, with one count for each level of nesting.
    given = (os.environ.get(name, "").partition(",")[0].strip() for name in _VARIABLES)
    limits = [int(text) for text in given if text.isdecimal() and int(text)]
    return min([os.cpu_count() or 1, *limits])


@cache
def _holds() -> Holds:
    import scipy.linalg  # noqa: F401  # SciPy brings a BLAS of its own.
    from threadpoolctl import ThreadpoolController

    return Holds(ThreadpoolController().select(user_api="blas").lib_controllers)


@cache
def _lock(process: int) -> Any:
    """One for each process, since a lock does not survive a fork."""
    return threading.Lock()


@contextmanager
def serial_blas() -> Iterator[int]:
    """Hold BLAS to one thread, and yield the number that it had. Also a decorator."""
    with _lock(os.getpid()):
        holds = _holds()
        threads = holds.hold()
    try:
        yield threads
    finally:
        with _lock(os.getpid()):
            holds.release()


def share_hold() -> None:
    """Extend another thread's hold to this short-lived one, without prolonging the hold."""
    with _lock(os.getpid()):
        _holds().take_threads()
