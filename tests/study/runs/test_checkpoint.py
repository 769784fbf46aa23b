import errno
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from riesz import Box, EvaluationError, InputError, Normal, integrate, read_checkpoint
from riesz.study.runs import checkpoint
from riesz.study.runs.recall import Recall

SQUARE = Box([0, 0], 1)
BUDGET = {"rtol": 0, "max_evals": 300, "method": "net"}


class Counted:
    """An integrand that counts its points, and can be made to stop at one of them."""

    def __init__(self, stop_at=None, error=KeyboardInterrupt, label="./simulate"):
        self.checkpoint_label = label
        self.count, self.stop_at, self.error = 0, stop_at, error

    def __call__(self, x):
        if self.stop_at is not None and self.count >= self.stop_at:
            raise self.error
        self.count += len(np.atleast_2d(x))
        return np.abs(x[..., 0] - x[..., 1])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "runs.ckpt"


def test_a_new_label_refuses_an_unlabelled_checkpoint_and_any_label_resumes_its_own(path):
    integrate(Counted(label=None), SQUARE, checkpoint=path, **BUDGET)
    with pytest.raises(InputError, match="it has no label"):
        integrate(Counted(), SQUARE, checkpoint=path, **BUDGET)
    path.unlink()
    runs = [Counted(label=("mesh", np.int64(3))) for _ in range(2)]
    for f in runs:
        integrate(f, SQUARE, checkpoint=path, **BUDGET)
    assert [f.count for f in runs] == [300, 0]


def test_the_message_says_how_many_runs_were_reused(path):
    first = integrate(Counted(), SQUARE, checkpoint=path, **BUDGET | {"max_evals": 128})
    assert "checkpoint" not in first.message
    second = integrate(Counted(), SQUARE, checkpoint=path, **BUDGET)
    assert "128 of the 300 evaluations came from the checkpoint" in second.message


def test_a_withdrawn_run_cancels_one_record(path):
    with closing(checkpoint.Checkpoint(path)) as file:
        file.agree({}, [1, 2], seed_given=True)
        for action, x, y in [
            *((file.record, x, y) for x, y in [(1, 5), (2, 6), (1, 7), (1, 5)]),
            *((file.withdraw, x, y) for x, y in [(1, 5), (2, 6), (3, 8)]),
            (file.record, 3, 8),
        ]:
            action(np.array([[x]]), np.array([y]))
    assert read_checkpoint(path)[1].tolist() == [5, 7, 8]


def same(first, second):
    return (first.estimate, first.error, first.n_evals) == (
        second.estimate,
        second.error,
        second.n_evals,
    )


@pytest.mark.parametrize("vectorized", [True, False])
@pytest.mark.parametrize("method", ["auto", "net"])
@pytest.mark.parametrize("error", [KeyboardInterrupt, OverflowError])
def test_a_stopped_run_resumes_to_the_same_result(path, vectorized, method, error):
    options = {"rtol": 0, "max_evals": 100, "method": method, "vectorized": vectorized, "rng": 5}
    first, second = Counted(stop_at=50, error=error), Counted()
    with pytest.raises((KeyboardInterrupt, EvaluationError)):
        integrate(first, SQUARE, checkpoint=path, **options)
    resumed = integrate(second, SQUARE, checkpoint=path, **options)
    assert first.count + second.count == 100
    assert same(resumed, integrate(Counted(), SQUARE, **options))


@pytest.mark.parametrize("method", ["auto", "net", "lattice", "monte_carlo"])
def test_a_tighter_tolerance_reuses_everything_and_needs_no_seed(path, method):
    f = Counted()
    loose, tight = (0.1, 0.02) if method == "monte_carlo" else (1e-2, 1e-4)
    first = integrate(f, SQUARE, rtol=loose, method=method, checkpoint=path)
    second = integrate(f, SQUARE, rtol=tight, method=method, checkpoint=path)
    assert first.n_evals < second.n_evals == f.count


def test_the_runs_can_be_read_back(path):
    result = integrate(lambda x: x * 1j, SQUARE, checkpoint=path, **BUDGET)
    points, values = read_checkpoint(path)
    assert np.array_equal(points, result.points)
    assert np.array_equal(values, 1j * points)


def test_a_noisy_function_is_run_again_at_a_repeated_point(path):
    noise = np.random.default_rng(0)

    def f(x):
        return x[:, 0] + noise.random(len(x))

    integrate(f, stats.bernoulli(0.5), checkpoint=path, **BUDGET | {"max_evals": 100})
    result = integrate(f, stats.bernoulli(0.5), checkpoint=path, **BUDGET)
    assert len(np.unique(result.values)) == len(read_checkpoint(path)[1]) == 300


def test_each_recorded_run_is_recalled_once():
    recall = Recall(np.array([[2.0], [1], [2], [3]]), np.arange(4))
    rows, values = recall.take(np.array([[5.0], [2], [0], [1]]))
    assert dict(zip(rows, values, strict=True)) == {1: 0, 3: 1}
    assert [part.tolist() for part in recall.take(np.array([[2.0], [2], [1]]))] == [[0], [2]]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"rng": 2}, "another seed"),
        ({"over": Box([0, 0], 2)}, "another measure"),
        ({"over": Normal([0, 0], 1)}, "another measure"),
        ({"f": Counted(label="./other")}, "another model: ./simulate"),
        ({"log": True}, "log option: False"),
        ({"f": np.sin, "max_evals": 400}, "shape"),
    ],
)
def test_another_integrals_checkpoint_is_refused_and_left_alone(path, change, message):
    options = {"f": Counted(), "over": SQUARE, "rng": 1, "checkpoint": path} | BUDGET
    integrate(**options)
    before = path.read_bytes()
    with pytest.raises(InputError, match=message):
        integrate(**options | change)
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y\n1,2\n", "not a riesz checkpoint"),
        ("my notes", "not a riesz checkpoint"),
        ("riesz checkpoint [1]\n", "not a riesz checkpoint"),
        ('riesz checkpoint {"version": 9}\n', "format 9"),
    ],
)
def test_a_foreign_file_is_refused_and_left_alone(path, text, message):
    path.write_text(text)
    with pytest.raises(InputError, match=message):
        integrate(Counted(), SQUARE, checkpoint=path)
    assert path.read_text() == text


def test_a_checkpoint_in_use_is_refused(path):
    def nested(x):
        with pytest.raises(InputError, match="in use"):
            integrate(Counted(), SQUARE, checkpoint=path)
        return x[:, 0]

    integrate(nested, SQUARE, checkpoint=path, **BUDGET)


def test_the_lock_on_windows_covers_no_byte_that_a_reader_needs(path, monkeypatch):
    """There, a lock runs from the file's position, and other handles cannot read what it covers."""
    locks = []

    def locking(descriptor, mode, size):
        if (start := os.lseek(descriptor, 0, os.SEEK_CUR)) in locks:
            raise PermissionError
        locks.append(start)

    monkeypatch.setitem(sys.modules, "msvcrt", SimpleNamespace(locking=locking, LK_NBLCK=2))
    monkeypatch.setattr(checkpoint, "sys", SimpleNamespace(platform="win32"))
    integrate(Counted(), SQUARE, checkpoint=path, **BUDGET)
    assert len(read_checkpoint(path)[1]) == 300
    assert path.stat().st_size < 10**5 < 10**12 < locks[0]
    with pytest.raises(InputError, match="in use"):
        integrate(Counted(), SQUARE, checkpoint=path, **BUDGET)


def test_a_file_cut_or_damaged_anywhere_loses_only_those_lines(path):
    options = {"rng": 0, "checkpoint": path, "vectorized": False} | BUDGET | {"max_evals": 16}
    whole = integrate(Counted(), SQUARE, **options)
    saved = path.read_bytes()
    for cut in range(0, len(saved), 23):
        path.write_bytes(saved[:cut])
        f = Counted()
        assert same(integrate(f, SQUARE, **options), whole)
        assert f.count <= saved[cut:].count(b"\n") + 1
        assert len(read_checkpoint(path)[1]) == 16
    path.write_bytes(saved[:-20] + b"?" + saved[-19:] + bytes(100))
    assert len(read_checkpoint(path)[1]) == 15


def test_a_full_disk_stops_the_run_and_loses_nothing(path):
    resource = pytest.importorskip("resource")
    f, options = Counted(), {"rng": 0, "vectorized": False} | BUDGET
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (5000, limits[1]))
    try:
        with pytest.raises(EvaluationError, match=os.strerror(errno.EFBIG)) as info:
            integrate(f, SQUARE, checkpoint=path, **options)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert len(info.value.values) == f.count
    resumed = integrate(f, SQUARE, checkpoint=path, **options)
    assert f.count == 301
    assert same(resumed, integrate(f, SQUARE, **options))


def test_threads_record_the_same_runs(path):
    options = {"rng": 0, "vectorized": False} | BUDGET
    with ThreadPoolExecutor(3) as pool:
        first = integrate(Counted(), SQUARE, executor=pool, checkpoint=path, **options)
    assert same(first, integrate(Counted(stop_at=0), SQUARE, checkpoint=path, **options))


SLOW_RUN = """
import sys, time, riesz
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

def f(x):
    time.sleep(0.002)
    return abs(x[0] - x[1])

pool = ProcessPoolExecutor(2, get_context("fork"))
riesz.integrate(f, riesz.Box([0, 0], 1), rtol=0, max_evals=300, method="net", rng=0,
                vectorized=False, executor=pool, checkpoint=sys.argv[1])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
def test_a_killed_run_resumes_though_its_workers_live_on(path):
    run = subprocess.Popen([sys.executable, "-c", SLOW_RUN, path], start_new_session=True)
    try:
        while run.poll() is None and not (path.exists() and len(read_checkpoint(path)[1]) > 20):
            time.sleep(0.005)
        run.kill()
        assert run.wait() == -signal.SIGKILL
        f, recorded = Counted(label=None), len(read_checkpoint(path)[1])
        resumed = integrate(f, SQUARE, checkpoint=path, **BUDGET)
    finally:
        os.killpg(run.pid, signal.SIGKILL)
    assert f.count == 300 - recorded
    assert same(resumed, integrate(f, SQUARE, rng=0, **BUDGET))
