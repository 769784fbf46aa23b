import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import nnls

from riesz.gaussian.nonnegative import project
from riesz.gaussian.nonnegative_splitting import nearest_fit

cases = given(st.integers(0, 2**32), st.integers(1, 12))


@settings(deadline=None, max_examples=50, derandomize=True)
@cases
def test_projection_matches_least_squares_in_the_inverse_metric(seed, size):
    rng = np.random.default_rng(seed)
    root, point = np.tril(rng.normal(size=(size, size)), -1) + np.eye(size), rng.normal(size=size)
    whitener = np.linalg.inv(root)
    moved, z = project(point[:, None], root, size)
    expected, distance = nnls(whitener, whitener @ point)
    np.testing.assert_allclose(moved[:, 0], expected, atol=1e-7)
    np.testing.assert_allclose(np.linalg.norm(z), distance, atol=1e-7)


@settings(deadline=None, max_examples=50, derandomize=True)
@cases
def test_newton_matches_stacked_least_squares(seed, rows):
    rng = np.random.default_rng(seed)
    A, y, v = rng.normal(size=(rows, 30)), rng.normal(size=rows), rng.normal(size=30)
    expected = nnls(np.vstack([A, 0.1 * np.eye(30)]), np.append(y, 0.1 * v))[0]
    np.testing.assert_allclose(nearest_fit(A.T, y, v, 0.01, 0 * y)[0], expected, atol=1e-7)
