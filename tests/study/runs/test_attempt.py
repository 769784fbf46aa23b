"""Failures that are recorded and not raised."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import riesz
from riesz.study.runs import open_runs

X = np.linspace(0, 1, 100)[:, None]


def fragile(x):
    if np.max(x) > 0.5:
        raise TimeoutError("too slow")
    return np.where(x[..., 0] < 0.1, np.nan, x[..., 0])


@pytest.mark.parametrize("vectorized", [True, False])
@pytest.mark.parametrize("threads", [0, 3])
def test_every_point_is_tried_however_many_fail_in_a_row(vectorized, threads):
    pool = ThreadPoolExecutor(threads) if threads else None
    with open_runs(fragile, riesz.Box(0, 1), vectorized=vectorized, executor=pool) as runs:
        found = runs.attempt(X[::-1])
    good = (X[::-1, 0] >= 0.1) & (X[::-1, 0] <= 0.5)
    np.testing.assert_array_equal(found.values, np.where(good, X[::-1, 0], np.nan))
    np.testing.assert_array_equal(found.failed, ~good)
    assert found.reasons[0] == "f raised TimeoutError (too slow)"
    assert found.reasons[-1] == "f returned NaN"
    assert (runs.count, len(runs.points)) == (100, good.sum())


def test_a_checkpoint_keeps_failures_until_they_are_asked_for_again(tmp_path):
    path, calls = tmp_path / "runs", []

    def repaired(x):
        calls.extend(x)
        return x[:, 0]

    with open_runs(fragile, riesz.Box(0, 1), checkpoint=path) as runs:
        first = runs.attempt(X)
    assert len(riesz.read_checkpoint(path)[0]) == 40
    with open_runs(repaired, riesz.Box(0, 1), checkpoint=path) as runs:
        assert runs.attempt(X).reasons == first.reasons
    assert not calls
    with open_runs(repaired, riesz.Box(0, 1), checkpoint=path) as runs:
        runs.evaluate(X)
    with open_runs(repaired, riesz.Box(0, 1), checkpoint=path) as runs:
        assert not runs.attempt(X).failed.any()
    assert len(calls) == 60


def test_a_model_that_must_work_and_never_does_is_soon_given_up(tmp_path):
    calls = []

    def broken(x):
        calls.append(x)
        raise OSError("no licence")

    options = {"vectorized": False, "checkpoint": tmp_path / "runs"}
    with (
        open_runs(broken, riesz.Box(0, 1), **options) as runs,
        pytest.raises(riesz.EvaluationError, match="no licence"),
    ):
        list(runs.attempts(X, must_work=True))
    assert len(calls) == 16
    with open_runs(np.sum, riesz.Box(0, 1), **options) as runs:
        assert not runs.attempt(X).failed.any()
