"""The three jobs give the same numbers wherever they are run from."""

import json
import multiprocessing
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import numpy as np
import pytest
from threadpoolctl import threadpool_info

import riesz
from tests.jobs import three_jobs


@pytest.fixture(scope="module")
def expected():
    return three_jobs()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
def test_after_a_fork_from_a_process_that_has_run_them(expected):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(three_jobs).get(timeout=120) == expected


def test_from_several_threads_at_once(expected):
    before = threadpool_info()
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(three_jobs, range(2))) == [expected] * 2
    assert threadpool_info() == before


def test_under_joblib(expected):
    assert joblib.Parallel(2)([joblib.delayed(three_jobs)()]) == [expected]


# File modes do not bind an administrator, so the interpreter itself refuses every write.
NOTHING_WRITABLE = """
import json, os, sys

def refuse(event, arguments):
    writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
    if event == "os.mkdir" or (writes and isinstance(arguments[0], str)):
        raise PermissionError(13, "Permission denied", arguments[0])

sys.addaudithook(refuse)
from tests.jobs import three_jobs
print(json.dumps(three_jobs()))
"""


def test_with_no_folder_to_write_in(expected):
    root = Path(__file__).resolve().parents[1]
    run = subprocess.run([sys.executable, "-c", NOTHING_WRITABLE], cwd=root, capture_output=True)
    assert run.returncode == 0, run.stderr.decode()
    assert json.loads(run.stdout) == expected


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs an interval timer")
def test_the_jobs_are_unharmed_by_an_interrupt(expected):
    X = np.random.default_rng(0).random((40_000, 3))
    endless = [
        lambda: riesz.integrate(np.sin, riesz.Box(0, 1), rtol=0, max_evals=2**40, method="net"),
        lambda: riesz.SpectralRegressor().fit(X, np.sin(40 * X).sum(axis=1)),
    ]
    before, handler = threadpool_info(), signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        for call in endless:
            signal.setitimer(signal.ITIMER_REAL, 0.3)
            with pytest.raises(KeyboardInterrupt):
                call()
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, handler)
    assert three_jobs() == expected
    for _ in range(100):  # Pieces that were in flight hold BLAS until they end.
        if threadpool_info() != before:
            time.sleep(0.1)
    assert threadpool_info() == before
