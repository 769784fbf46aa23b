import numpy as np
import pytest
from scipy import optimize

from riesz import InputError, compress, kernels


def sample(rows, dim):
    return np.random.default_rng(0).normal(size=(rows, dim))


@pytest.mark.parametrize(
    ("rows", "dim", "n", "gain"), [(12_000, 2, 32, 60), (1500, 1, 100, 1e3), (1500, 10, 64, 4)]
)
def test_far_better_than_random_rows(rows, dim, n, gain):
    X, kernel = sample(rows, dim), kernels.Gaussian(dim**0.5)
    few = compress(X, n, kernel=kernel)
    assert len(set(few.indices)) == n
    np.testing.assert_array_equal(few.points, X[few.indices])
    assert few.weights.min() > 0
    assert few.weights.sum() == pytest.approx(1)
    random = np.sqrt((1 - (dim / (dim + 2)) ** (dim / 2)) / n)
    assert few.worst_case_error(kernel) < random / gain


def test_the_weights_are_the_best_for_the_rows():
    X, kernel = sample(500, 3), kernels.Matern(1.5, 2.0)
    few = compress(X, 12, kernel=kernel)
    gram, means = kernel(few.points), kernel(few.points, X).mean(axis=1)
    total = {"type": "eq", "fun": lambda w: w.sum() - 1}
    best = optimize.minimize(
        lambda w: w @ gram @ w - 2 * w @ means, few.weights, constraints=total, tol=1e-14
    )
    np.testing.assert_allclose(few.weights, best.x, atol=2e-4)


def test_units_do_not_matter_by_default():
    X = sample(800, 3) * [1, 1, 0]
    moved = compress(X * [2.0**600, 2.0**-600, 1] + [0, 0, 7], 15)
    np.testing.assert_array_equal(moved.indices, compress(X, 15).indices)


def test_weights_and_a_small_distant_cluster_are_kept():
    X = np.r_[sample(30_000, 2), 40 + sample(15, 2)]
    weights = np.where(X[:, 1] > 0, 1.0, 0.0)
    few = compress(X, 20, weights=weights)
    assert (few.points[:, 1] > 0).all()
    # One row stands for the cluster, and its best weight is a little under the cluster's mass.
    assert few(lambda x: x[:, 0] > 20) == pytest.approx(15 / weights.sum(), rel=0.15)


def test_repeated_rows_are_chosen_once():
    X = np.repeat(sample(30, 2), np.arange(1, 31), axis=0)
    assert len(np.unique(compress(X, 20).points, axis=0)) == 20
    np.testing.assert_allclose(compress(X, 40).weights, np.arange(1, 31) / 465)
    assert compress(np.ones((9, 2)), 3).weights.tolist() == [pytest.approx(1)]


@pytest.mark.parametrize(
    ("n", "options", "message"),
    [
        (11, {}, "only 10 rows"),
        (0, {}, "n must"),
        (2, {"device": "tpu"}, "device"),
        (2, {"weights": -np.ones(10)}, "negative"),
        (2, {"kernel": kernels.Spline()}, "positive definite"),
    ],
)
def test_bad_input_is_named(n, options, message):
    with pytest.raises(InputError, match=message):
        compress(sample(10, 2), n, **options)
