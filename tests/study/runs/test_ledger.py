import math
import pickle

import numpy as np
import pytest

from riesz import EvaluationError, InputError, Uniform
from riesz.study.runs import ledger, open_runs

X = np.random.default_rng(0).random((64, 2))


def evaluate(f, points=X, **options):
    with open_runs(f, Uniform(np.zeros(points.shape[1]), 1), **options) as runs:
        return runs.evaluate(points)


@pytest.mark.parametrize("vectorized", [True, False])
@pytest.mark.parametrize(
    "f",
    [
        lambda x: -x[..., 0],
        lambda x: x[..., 0] < 0.5,
        lambda x: (x[..., 0] * 255).astype(np.uint8),
        lambda x: np.emath.sqrt(x[..., 0] - 0.5),
        lambda x: x[..., None] * x[..., None, :],
        lambda x: x.tolist(),
    ],
)
def test_values_of_every_kind_come_back_as_floats(f, vectorized):
    values = evaluate(f, vectorized=vectorized)
    assert values.dtype in (np.float64, np.complex128)
    assert np.array_equal(values, f(X))


@pytest.mark.parametrize("vectorized", [True, False])
def test_f_may_change_its_argument_and_reuse_its_result(vectorized):
    buffer = np.empty((64, 2) if vectorized else 2)

    def f(x):
        x *= 2
        buffer[...] = x
        return buffer

    with open_runs(f, Uniform([0, 0], 1), vectorized=vectorized) as runs:
        values = [runs.evaluate(X.copy()), runs.evaluate(1 - X)]
    assert np.array_equal(runs.points, np.vstack([X, 1 - X]))
    assert np.array_equal(np.vstack(values), 2 * runs.points)
    assert np.array_equal(runs.values, 2 * runs.points)


@pytest.mark.parametrize(
    "f",
    [lambda x: x[0] * x[1], lambda x: 1.0, lambda x: x.T, lambda x: math.sin(x[0]), np.sum],
)
def test_a_function_of_one_point_is_told_about_vectorized(f):
    with pytest.raises(InputError, match=r"\(64, 2\).*vectorized=False"):
        evaluate(f)


def test_as_many_points_as_coordinates_do_not_hide_a_function_of_one_point():
    with pytest.raises(InputError, match="vectorized=False"):
        evaluate(lambda x: x[0] * x[1], np.ones((32, 32)))


def crash(x):
    if np.any(x[..., 0] == X[20, 0]):
        raise ZeroDivisionError("the mesh is degenerate")
    return x[..., 1]


@pytest.mark.parametrize("vectorized", [True, False])
@pytest.mark.parametrize(
    ("f", "said"),
    [
        (crash, "raised ZeroDivisionError .the mesh is degenerate."),
        (lambda x: np.where(x[..., 0] == X[20, 0], np.nan, x[..., 1]), "returned NaN"),
        (lambda x: np.where(x[..., 0] == X[20, 0], -np.inf, x[..., 1]), "returned -inf"),
        (lambda x: np.ma.masked_where(x[..., 0] == X[20, 0], x[..., 1]), "returned NaN"),
    ],
)
def test_one_bad_point_is_named_and_strands_no_other(f, said, vectorized):
    with pytest.raises(EvaluationError, match=rf"{said} at x = \[{X[20, 0]:.8g}.*1 of 64") as info:
        evaluate(f, vectorized=vectorized)
    error = pickle.loads(pickle.dumps(info.value))
    assert np.array_equal(error.point, X[20])
    assert np.array_equal(error.points, np.delete(X, 20, axis=0))
    assert np.array_equal(error.values, error.points[:, 1])
    assert isinstance(info.value.__cause__, ZeroDivisionError) == (f is crash)


@pytest.mark.parametrize("vectorized", [True, False])
def test_a_function_that_always_fails_is_soon_given_up(vectorized):
    calls = []
    with pytest.raises(EvaluationError, match="ZeroDivisionError"):
        evaluate(lambda x: calls.append(1) or 1 / 0, np.ones((4096, 2)), vectorized=vectorized)
    assert len(calls) < 50


def test_a_failure_that_does_not_recur_is_still_reported():
    faults = [MemoryError()]

    def f(x):
        if faults:
            raise faults.pop()
        return x[:, 0]

    with pytest.raises(EvaluationError, match="MemoryError") as info:
        evaluate(f)
    assert np.array_equal(info.value.values, X[:, 0])


@pytest.mark.parametrize(
    ("f", "message"),
    [
        (lambda x: None, "returned None"),
        (lambda x: "0.5", "returned '0.5'"),
        (lambda x: 10**400, "must return numbers"),
        (lambda x: x[: 1 + (x[0] > 0.5)], "same shape"),
        (3, "must be a function"),
    ],
)
def test_values_that_are_not_numbers_of_one_shape_are_refused(f, message):
    with pytest.raises(InputError, match=message):
        evaluate(f, vectorized=False)


def test_logarithms_may_be_minus_infinity_only():
    assert np.isneginf(evaluate(lambda x: x[:, 0] - np.inf, log=True)).all()
    for bad in (np.inf, np.nan, 1j):
        with pytest.raises(EvaluationError):
            evaluate(lambda x, bad=bad: x[:, 0] + bad, log=True)


def test_very_many_runs_are_counted_but_not_kept(monkeypatch):
    monkeypatch.setattr(ledger, "MOST_KEPT", 300)
    steps = []
    with open_runs(lambda x: x[:, 0], Uniform([0, 0], 1), on_progress=steps.append) as runs:
        runs.evaluate(X)
        assert len(runs.points) == 64
        runs.evaluate(X)
    assert (runs.points, runs.values, runs.count, sum(steps)) == (None, None, 128, 128)
