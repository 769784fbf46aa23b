import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from riesz import Box, EvaluationError, InputError, Normal, Uniform, integrate

METHODS = ["net", "lattice", "monte_carlo"]
CUBE = Uniform(np.zeros(8), 1)


def squares(x):
    return (x * x).sum(axis=1)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("f", "over", "exact"),
    [
        (lambda x: np.exp(x.sum(axis=1)), Box([0, 0], 1), (np.e - 1) ** 2),
        (lambda x: x.sum(axis=1) < 0.7, Box([0, 0], 1), 0.245),
        (squares, Normal(np.zeros(3), 2), 6),
    ],
)
def test_intervals_cover(method, f, over, exact):
    """At a true coverage of 95%, 33 of 40 or fewer happens three times in a thousand."""
    runs = [integrate(f, over, rtol=0, max_evals=1000, method=method, rng=s) for s in range(40)]
    assert sum(abs(run.estimate - exact) <= run.error for run in runs) >= 34


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("budget", [8, 257, 2**17, 200_001])
def test_the_budget_is_spent_exactly_on_distinct_points(method, budget):
    seen = []

    def f(x):
        seen.append(x[:, 0].copy())
        return squares(x)

    result = integrate(f, CUBE, rtol=0, max_evals=budget, method=method, rng=0)
    assert result.n_evals == sum(map(len, seen)) == len(np.unique(np.concatenate(seen))) == budget
    assert abs(result.estimate - 8 / 3) <= 2 * result.error


def test_streamed_sums_equal_the_mean_of_the_values():
    seen = []

    def f(x):
        seen.append(squares(x))
        return seen[-1]

    result = integrate(f, CUBE, rtol=0, max_evals=2**18, method="net", rng=0)
    assert result.estimate == pytest.approx(np.concatenate(seen).mean(), rel=1e-14)
    assert result.points is None


def test_memory_does_not_grow_with_the_budget():
    peaks = []
    for budget in (2**21, 2**24):
        tracemalloc.start()
        integrate(np.ravel, Box(0, 1), rtol=0, max_evals=budget, method="net", rng=0)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.1 * peaks[0]


def test_streamed_points_may_be_changed_by_f_even_under_a_weight():
    def careless(x):
        values = np.exp(-squares(x))
        x[:] = 0
        return values

    plane = Box([-np.inf] * 2, np.inf)
    result = integrate(careless, plane, rtol=0, max_evals=2**18, method="net", rng=0)
    assert result.estimate == pytest.approx(np.pi, rel=1e-5)


@pytest.mark.parametrize("fails", ["raising", "with NaN"])
def test_a_failure_far_into_the_stream_names_its_point(fails):
    def f(x):
        rare = x[:, 0] < 2**-20
        x *= -1
        if fails == "raising" and rare.any():
            raise FloatingPointError
        return np.where(rare, np.nan, x[:, 1])

    with pytest.raises(EvaluationError) as info:
        integrate(f, CUBE, rtol=0, max_evals=2**20, method="net", rng=0)
    assert 0 < info.value.point[0] < 2**-20
    assert np.array_equal(info.value.values, -info.value.points[:, 1])


def test_workers_get_index_ranges_and_return_sums():
    sizes = []

    class Measuring(ThreadPoolExecutor):
        def submit(self, function, task):
            future = super().submit(function, task)
            sizes.append(len(pickle.dumps((function, task, future.result()))))
            return future

    with Measuring(1) as pool:
        integrate(np.abs, Box(0, 1), rtol=0, max_evals=2**22, method="net", executor=pool)
    assert sum(sizes) < 8 * 2**22 / 50


def test_a_budget_beyond_the_lattice_is_refused_at_once():
    with pytest.raises(InputError, match="max_evals"):
        integrate(squares, CUBE, max_evals=2**33, method="lattice")
