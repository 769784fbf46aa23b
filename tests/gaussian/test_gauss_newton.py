import numpy as np
import pytest
from scipy.optimize import least_squares

from riesz.gaussian import cross_validation
from riesz.gaussian.gauss_newton import LeastSquares, gauss_newton

RNG = np.random.default_rng(0)
T = np.linspace(0, 4, 30)
Y = 2 * np.exp(-1.3 * T) + RNG.normal(0, 0.01, len(T))


def residuals(theta):
    return Y - theta[0] * np.exp(-theta[1] * T)


def fit_decay(start, most_steps, **options):
    def solve(theta):
        decay = np.exp(-theta[1] * T)
        return LeastSquares(np.array([decay, -theta[0] * T * decay])).solve(residuals(theta))

    return gauss_newton(
        np.array(start),
        solve,
        lambda theta, step, length: theta + length * step,
        lambda before, after: np.abs(after - before).max() < 1e-9,
        most_steps,
        **options,
    )


@pytest.mark.parametrize(
    ("start", "options"),
    [
        ([0.5, 6.0], {"misfit": lambda theta: residuals(theta) @ residuals(theta)}),
        ([1.0, 1.0], {"lengths": (1, 1, 0.5)}),
    ],
    ids=["backtracking", "set lengths"],
)
def test_it_finds_what_scipy_finds(start, options):
    found = fit_decay(start, 60, **options)
    assert found.converged
    np.testing.assert_allclose(found.point, least_squares(residuals, [2, 1]).x, rtol=1e-6)


def test_running_out_of_steps_is_reported():
    assert not fit_decay([1.0, 1.0], 2).converged


def test_leave_one_out_and_influence_agree_with_refitting():
    J, gradient = np.vander(T, 4), np.arange(4.0)
    system = LeastSquares(J.T)
    found = cross_validation.from_leverage(Y - J @ system.solve(Y), system.leverage())
    fits = [np.linalg.lstsq(np.delete(J, i, 0), np.delete(Y, i))[0] for i in range(len(T))]
    np.testing.assert_allclose(found, Y - (J * fits).sum(1), atol=1e-7)
    changes = (np.linalg.lstsq(J, Y)[0] - fits) @ gradient
    np.testing.assert_allclose(system.influence(gradient) * found, changes, atol=1e-7)


def test_a_row_that_alone_fixes_an_unknown_is_unchecked():
    system = LeastSquares(np.array([np.ones(len(T)), T, np.arange(len(T)) == 7]))
    assert system.unchecked(system.leverage()).tolist() == [7]


@pytest.mark.parametrize("group", [[4], [0, 9, 10]])
def test_residuals_from_a_precision_agree_with_refitting(group):
    K = np.exp(-np.abs(T[:, None] - T))
    precision, rest = np.linalg.inv(K), np.delete(np.arange(len(T)), group)
    exact = Y[group] - K[np.ix_(group, rest)] @ np.linalg.solve(K[np.ix_(rest, rest)], Y[rest])
    found = cross_validation.from_precision(Y[None] @ precision, precision, np.array([[group]]))
    np.testing.assert_allclose(found[0, 0], exact)
    alone = cross_validation.from_precision(Y[None] @ precision, precision)[0, group]
    assert np.allclose(alone, exact) == (len(group) == 1)
