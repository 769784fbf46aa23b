"""Threaded linear algebra matches LAPACK, and gives the same bits on any number of threads."""

import threading

import numpy as np
import pytest
import scipy.linalg
from threadpoolctl import threadpool_info, threadpool_limits

from riesz import InputError, kernels
from riesz.engines import linalg
from riesz.runtime import memory
from riesz.runtime.threads import parallel_map, parallel_stream, serial_blas


def system(size):
    rng = np.random.default_rng(size)
    A = rng.normal(size=(2 * size, size))
    return A, A.T @ A, rng.normal(size=(size, 300))


@pytest.mark.parametrize("size", [1, 40, 1100])
def test_against_lapack(size):
    A, G, B = system(size)
    L = linalg.cholesky(G)
    pairs = [
        (L, np.linalg.cholesky(G)),
        (linalg.gram(A), G),
        (linalg.matmul(A, B), A @ B),
        (linalg.matmul(B.T, A.T), B.T @ A.T),
        (linalg.solve_triangular(L, B), scipy.linalg.solve_triangular(L, B, lower=True)),
        (linalg.cho_solve(L, B), np.linalg.solve(G, B)),
        (linalg.cho_inverse(L), np.linalg.inv(G)),
    ]
    for found, expected in pairs:
        np.testing.assert_allclose(found, expected, atol=1e-11 * abs(expected).max())
    G[-1, -1] = -1
    with pytest.raises(np.linalg.LinAlgError):
        linalg.cholesky(G)


def test_the_same_bits_on_any_number_of_threads():
    (A, G, B), kernel = system(1100), kernels.Matern(1.5, 2.0)
    X = A[:, :5]

    def results(threads):
        with threadpool_limits(threads):
            solved = linalg.cho_solve(linalg.cholesky(G), B)
            products = [kernel.matvec(X, X, A[:, :columns]) for columns in (1, 20)]
            return [solved, linalg.gram(A), kernel(A[:600, :200]), *products]

    for one, three in zip(results(1), results(3), strict=True):
        np.testing.assert_array_equal(one, three)


def test_work_is_shared_and_blas_gets_its_threads_back():
    def counts():
        return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    both_started = threading.Barrier(2, timeout=30)
    with threadpool_limits(2):
        assert sorted(parallel_map(lambda _: both_started.wait(), range(2))) == [0, 1]
        with serial_blas():
            assert parallel_map(lambda i: parallel_map(abs, [i, -i]), [1, 2]) == [[1, 1], [2, 2]]
            assert counts() == {1}
        with pytest.raises(ZeroDivisionError):
            parallel_map(lambda i: 1 / i, range(50))
        assert counts() == {2}


def test_a_stream_that_is_left_unread_holds_nothing():
    with threadpool_limits(2):
        before, stream = threadpool_info(), parallel_stream(abs, [-1])
        assert next(stream) == 1
        assert threadpool_info() == before


def test_memory_budgets():
    sizes = [memory.as_budget(size) for size in (1e6, "2GB", "1.5 MiB", "300m")]
    assert sizes == [10**6, 2 * 10**9, 3 * 2**19, 3 * 10**8]
    for bad in ("lots", -1, np.nan, "0GB"):
        with pytest.raises(InputError, match="max_memory"):
            memory.as_budget(bad)
