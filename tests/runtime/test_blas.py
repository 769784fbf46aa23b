"""BLAS is held to one thread and given back, whether a count belongs to a thread or the process."""

import threading
from types import SimpleNamespace

import pytest

from riesz.runtime import blas
from riesz.runtime.threads import interruptibly, parallel_map


class Library:
    """A controller like threadpoolctl's, of a library that starts with 3 threads."""

    def __init__(self, state):
        self.state = state

    @property
    def num_threads(self):
        return getattr(self.state, "count", 3)

    def set_num_threads(self, count):
        self.state.count = count


def install(monkeypatch, libraries):
    holds = blas.Holds(libraries)
    monkeypatch.setattr(blas, "_holds", lambda: holds)


@pytest.fixture(params=["process", "thread", "one of each", "one OpenMP runtime"])
def counts(request, monkeypatch):
    shared, local = SimpleNamespace(), threading.local()
    states = {
        "process": [shared],
        "thread": [local],
        "one of each": [shared, local],
        "one OpenMP runtime": [local, local],
    }
    libraries = list(map(Library, states[request.param]))
    install(monkeypatch, libraries)
    return lambda: {library.num_threads for library in libraries}


def test_every_thread_that_works_has_a_serial_blas(counts):
    all_started = threading.Barrier(3, timeout=30)

    def work(_):
        all_started.wait()
        return counts()

    assert parallel_map(work, range(3)) == [{1}] * 3
    assert interruptibly(counts) == {1}
    assert counts() == {3}


def test_holds_that_overlap_leave_every_count_as_it_was(counts):
    step, seen = threading.Barrier(2, timeout=30), []

    def second_caller():
        with blas.serial_blas() as threads:
            step.wait()
            step.wait()  # The first caller has now left.
            seen.extend([threads, counts()])
        seen.append(counts())

    other = threading.Thread(target=second_caller)
    with blas.serial_blas():
        other.start()
        step.wait()
    step.wait()
    other.join()
    assert seen == [3, {1}, {3}]
    assert counts() == {3}


@pytest.mark.parametrize(
    ("openmp", "veclib", "expected"),
    [("", "", 8), ("2", "", 2), ("4,1", "", 4), ("4", "3", 3), ("0", "many", 8), ("64", "", 8)],
)
def test_the_environment_limits_a_blas_that_cannot_be_seen(monkeypatch, openmp, veclib, expected):
    install(monkeypatch, [])
    monkeypatch.setattr("os.cpu_count", lambda: 8)
    monkeypatch.setenv("OMP_NUM_THREADS", openmp)
    monkeypatch.setenv("VECLIB_MAXIMUM_THREADS", veclib)
    with blas.serial_blas() as threads:
        assert threads == expected
