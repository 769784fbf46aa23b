"""Every engine that is present gives what the formula says."""

import numpy as np
import pytest

from riesz import kernels
from riesz.engines.selection import load
from riesz.runtime.devices import to_device, to_host
from tests.engines.formulas import CASES

TOLERANCE = {"float64": 1e-12, "float32": 2e-5}


@pytest.fixture(params=["numpy", "numba", "cuda"])
def run(request):
    """Call one of an engine's functions on host arrays."""
    device = "cpu"
    if request.param == "cuda":
        request.getfixturevalue("cupy")
        device = "cuda"

    def call(name, formula, *arrays):
        moved = {id(array): to_device(array, device) for array in arrays}
        result = getattr(load(request.param), name)(formula, *(moved[id(a)] for a in arrays))
        return to_host(result)

    return call


def points(count, dim, dtype="float64", seed=0):
    return (np.random.default_rng([seed, count]).random((count, dim)) / dim**0.5).astype(dtype)


def assert_close(found, expected, dtype="float64"):
    assert found.shape == expected.shape
    assert abs(found - expected).max() <= TOLERANCE[dtype] * abs(expected).max()


@pytest.mark.parametrize("dtype", TOLERANCE)
@pytest.mark.parametrize("case", CASES)
def test_matrices_and_products(run, case, dtype):
    make, reference = CASES[case]
    X, Y, v = points(71, 3, dtype), points(300, 3, dtype), points(300, 1)[:, 0] - 0.3
    expected = reference(X[:, None].astype(float), Y.astype(float))
    found = run("matrix", make(3), X, Y)
    assert found.dtype == dtype
    assert_close(found, expected, dtype)
    assert_close(run("product", make(3), X, Y, v), expected @ v, dtype)


@pytest.mark.parametrize("case", ["gaussian", "rough"])
@pytest.mark.parametrize(("dim", "columns"), [(1, 1), (7, 3), (64, 16), (5, 40), (200, 2)])
def test_a_set_with_itself_at_any_width(run, case, dim, columns):
    make, reference = CASES[case]
    X, v = points(333, dim), points(333, columns, seed=1)
    X[5] = X[200]
    expected = reference(X[:, None], X)
    assert_close(run("matrix", make(dim), X, X), expected)
    assert_close(run("product", make(dim), X, X, v), expected @ v)


@pytest.mark.parametrize(
    ("n", "m"), [(1, 1), (1, 700), (700, 1), (32, 64), (33, 129), (2500, 2500)]
)
def test_sizes_around_the_tiles(run, n, m):
    make, reference = CASES["gaussian"]
    X, v = points(n, 2), points(m, 1)[:, 0]
    Y = X if n == m else points(m, 2)
    assert_close(run("product", make(2), X, Y, v), reference(X[:, None], Y) @ v)


def test_no_points(run):
    formula, some, none = kernels.Gaussian().formula(3), points(4, 3), points(0, 3)
    assert run("matrix", formula, none, some).shape == (0, 4)
    assert run("product", formula, none, some, np.ones(4)).shape == (0,)
    assert run("product", formula, some, none, np.ones(0)).tolist() == [0, 0, 0, 0]


@pytest.mark.parametrize("dtype", TOLERANCE)
def test_far_clusters_lose_no_digits(run, dtype):
    make, reference = CASES["gaussian"]
    X, v = points(100, 3, dtype), points(100, 1)[:, 0]
    X[::2] += 3e4
    expected = reference(X[:, None].astype(float), X.astype(float))
    assert_close(run("matrix", make(3), X, X), expected, dtype)
    assert_close(run("product", make(3), X, X, v), expected @ v, dtype)
