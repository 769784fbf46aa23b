import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest
from scipy import stats

from riesz import Box, EvaluationError, InputError, Normal, integrate
from riesz.runtime.executors import Workers
from tests.cluster import local_client

SQUARE = Box([0, 0], 1)
needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")


def process_pool():
    return ProcessPoolExecutor(2, get_context("fork" if hasattr(os, "fork") else None))


@pytest.fixture(scope="module", params=["threads", "processes", "dask"])
def executor(request):
    make = {"threads": lambda: ThreadPoolExecutor(2), "processes": process_pool}
    with make.get(request.param, local_client)() as made:
        yield made


def summary(result):
    return np.asarray(result.estimate).tolist(), np.asarray(result.error).tolist(), result.n_evals


@pytest.mark.parametrize(
    "options",
    [
        {"max_evals": 100},
        {"max_evals": 40, "vectorized": False},
        {"max_evals": 600_001, "method": "net"},
        {"max_evals": 2**19, "method": "lattice", "rtol": 1e-15},
        {"max_evals": 2**18, "method": "monte_carlo", "log": True},
    ],
)
@pytest.mark.filterwarnings("ignore::riesz.ConvergenceWarning")
def test_every_executor_gives_exactly_the_serial_result(executor, options):
    slopes = np.linspace(0.1, 0.5, 10).reshape(5, 2)
    problem = (lambda x: np.cos(x @ slopes)), Normal(np.zeros(5), 1)
    options = {"rtol": 0, "rng": 3} | options
    parallel = integrate(*problem, executor=executor, **options)
    assert summary(parallel) == summary(integrate(*problem, **options))


def test_a_law_that_pickling_would_change_gives_the_serial_result():
    over = [stats.Normal(mu=3, sigma=1) + 1, Box(np.zeros(63), 1)]
    options = {"rtol": 0, "max_evals": 2**17, "method": "net"}
    with process_pool() as pool:
        result = integrate(lambda x: x[:, 0], over, executor=pool, **options)
    assert result.estimate == pytest.approx(4, abs=1e-3)


def test_an_exception_that_cannot_be_unpickled_still_names_its_point(executor):
    class Diverged(Exception):
        def __init__(self, step, residual):
            super().__init__(f"step {step}")

    def f(x):
        if x[0] < 1 / 32:
            raise Diverged(7, 0.1)
        return x[0]

    options = {"rtol": 0, "max_evals": 32, "method": "net", "vectorized": False}
    with pytest.raises(EvaluationError, match=r"Diverged \(step 7\)") as info:
        integrate(f, SQUARE, executor=executor, **options)
    assert info.value.point[0] < 1 / 32
    assert len(info.value.values) == 31


def test_a_result_that_dask_drops_with_its_worker_is_computed_again(executor, tmp_path):
    if not hasattr(executor, "get_executor"):
        pytest.skip("only Dask keeps a result on its worker")
    fuse = tmp_path / "fuse"
    fuse.touch()

    class DiesWhenFetched:
        def __reduce__(self):
            if fuse.exists():
                fuse.unlink()
                os._exit(1)
            return list, ([7],)

    assert list(Workers(executor).completed(lambda task: DiesWhenFetched(), [0])) == [(0, [7])]
    assert not fuse.exists()


def test_tasks_that_have_not_started_are_cancelled_with_their_reader(executor, tmp_path):
    def work(task):
        (tmp_path / str(task)).touch()
        time.sleep(0.05)

    results = Workers(executor).completed(work, range(100))
    next(results)
    results.close()
    # This comes after any task that is still queued.
    list(Workers(executor).completed(time.sleep, [0.2] * 4))
    started = len(list(tmp_path.iterdir()))
    time.sleep(0.2)
    assert len(list(tmp_path.iterdir())) == started < 100


@needs_fork
def test_a_worker_killed_in_mid_run_changes_nothing(executor, tmp_path):
    if isinstance(executor, ThreadPoolExecutor):
        pytest.skip("a thread cannot be killed")
    fuse, parent = tmp_path / "fuse", os.getpid()
    fuse.touch()

    def f(x):
        if os.getpid() != parent and (x[:, 0] < 0.01).any() and fuse.exists():
            fuse.unlink()
            os.kill(os.getpid(), signal.SIGKILL)
        return np.exp(x[:, 0] * x[:, 1])

    options = {"rtol": 0, "max_evals": 256, "method": "net", "rng": 0}
    assert summary(integrate(f, SQUARE, executor=executor, **options)) == summary(
        integrate(f, SQUARE, **options)
    )
    assert not fuse.exists()


@needs_fork
@pytest.mark.parametrize("vectorized", [True, False])
def test_a_point_that_kills_every_worker_strands_no_other(vectorized):
    def f(x):
        if np.any(x[..., 0] < 1 / 32):
            os._exit(1)
        return x[..., 0]

    options = {"rtol": 0, "max_evals": 32, "method": "net", "vectorized": vectorized}
    with process_pool() as pool, pytest.raises(EvaluationError, match="crashed") as info:
        integrate(f, SQUARE, executor=pool, **options)
    assert info.value.point[0] < 1 / 32
    assert len(info.value.values) == 31


NOTEBOOK = """
import multiprocessing, riesz
from concurrent.futures import ProcessPoolExecutor

with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
    for power in (1, 3):
        def f(x):
            return x[:, 0] ** power
        print(riesz.integrate(f, riesz.Box(0, 1), method="net", executor=pool, rng=0).estimate)
"""


def test_functions_that_a_notebook_defines_and_redefines_reach_the_workers():
    printed = subprocess.check_output([sys.executable, "-c", NOTEBOOK], timeout=120)
    assert list(map(float, printed.split())) == pytest.approx([0.5, 0.25], rel=1e-3)


def test_one_slow_point_holds_up_only_its_own_worker():
    others, finished = [], threading.Event()

    def f(x):
        if x[0] < 1 / 64:
            assert finished.wait(30)
        others.append(x)
        if len(others) == 63:
            finished.set()
        return x[0]

    with ThreadPoolExecutor(2) as pool:
        integrate(f, SQUARE, rtol=0, max_evals=64, method="net", vectorized=False, executor=pool)


def test_an_interrupt_cancels_what_has_not_started():
    release, started = threading.Event(), []

    def tasks():
        yield from range(10)
        raise KeyboardInterrupt

    def work(task):
        started.append(task)
        release.wait(30)

    with ThreadPoolExecutor(1) as pool:
        with pytest.raises(KeyboardInterrupt):
            list(Workers(pool).completed(work, tasks()))
        release.set()
    assert started in ([], [0])


def test_executors_that_cannot_work_are_refused():
    closed, lock = ThreadPoolExecutor(1), threading.Lock()
    closed.shutdown()
    for executor, message in [(4, "ProcessPoolExecutor"), (closed, "an open one")]:
        with pytest.raises(InputError, match=message):
            integrate(np.sin, SQUARE, method="net", executor=executor)
    with process_pool() as pool, pytest.raises(InputError, match="cannot be sent"):
        integrate(lambda x: lock and x, SQUARE, method="net", executor=pool)
