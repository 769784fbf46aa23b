import itertools
import math

import numpy as np
import pytest
from scipy import interpolate, optimize, stats

from riesz import Box, Empirical, InputError, Normal, Uniform, Unnormalized, kernels, rules

UNIT, PLANE = Uniform(0, 1), Normal([0, 0], 1)


def test_bayesian_quadrature_is_the_textbook_posterior():
    X, kernel = np.random.default_rng(0).normal(size=(30, 2)), kernels.Gaussian(0.5)
    means = 0.2 * np.exp(-(X**2).sum(axis=1) / 2.5)
    weights = np.linalg.solve(kernel(X), means)
    rule = rules.bayesian(X, kernel, PLANE)
    np.testing.assert_allclose(rule.weights, weights, atol=1e-9)
    assert rule.variance == pytest.approx(1 / 9 - weights @ means)


def test_the_variance_stays_positive_on_repeated_and_crowded_points():
    x = np.repeat(np.linspace(0, 1, 150), 2)
    rule = rules.bayesian(x, kernels.Gaussian(), UNIT)
    assert 0 < rule.worst_case_error(kernels.Gaussian()) ** 2 <= rule.variance < 1e-13
    assert rule(lambda x: np.exp(x[:, 0])) == pytest.approx(np.e - 1, abs=1e-8)


@pytest.mark.parametrize(
    ("make", "kernel"),
    [(rules.lattice, kernels.Korobov(1, 0.5)), (rules.digital_net, kernels.Walsh(1, 0.5))],
)
def test_matching_points_need_no_matrix(make, kernel):
    small, cube = make(64, 3, rng=0), Uniform([0, 0, 0], 1)
    weights = np.linalg.solve(kernel(small.points), np.ones(64))
    rule = rules.bayesian(small, kernel, cube)
    np.testing.assert_allclose(rule.weights, weights, rtol=1e-9)
    assert rule.variance == pytest.approx(1 - weights.sum())
    # The matrix of these would take 550 GB. They come as a bare array, in reverse.
    large = rules.bayesian(make(2**18, 3, rng=0).points[::-1], kernel, cube)
    assert 0 < large.variance < 1e-6


def test_a_spline_rule_integrates_the_natural_spline():
    x = np.sort(np.r_[0, 1, np.random.default_rng(0).random(8)])
    expected = interpolate.CubicSpline(x, np.eye(10), bc_type="natural").integrate(0, 1)
    rule = rules.bayesian(x, kernels.Spline(2), UNIT)
    np.testing.assert_allclose(rule.weights, expected, atol=1e-8)
    assert rule.variance == pytest.approx(rule.worst_case_error(kernels.Spline(2)) ** 2, rel=1e-4)


def test_bachs_weights_solve_the_constrained_problem():
    kernel = kernels.Korobov(2)
    rule = rules.bach(12, kernel, UNIT, rng=1)
    gram, bound = kernel(rule.points), {"type": "ineq", "fun": lambda w: 4 / 12 - w @ w}
    best = optimize.minimize(
        lambda w: 1 - 2 * w.sum() + w @ gram @ w, np.full(12, 1 / 12), constraints=bound, tol=1e-15
    )
    free = rules.bach(12, kernel, UNIT, constrained=False, rng=1)
    assert rule.sum_of_squared_weights <= 4 / 12 < free.sum_of_squared_weights
    assert rule.worst_case_error(kernel) ** 2 == pytest.approx(best.fun, rel=1e-4)
    assert free.worst_case_error(kernel) < rule.worst_case_error(kernel)


def test_bachs_bound_follows_the_volume():
    rule = rules.bach(40, kernels.Gaussian(30), Box(0, 100), rng=0)
    assert rule(lambda x: x[:, 0]) == pytest.approx(5000, rel=1e-3)


@pytest.mark.parametrize(
    "over",
    [PLANE, Box([0, 0], [2, -1]), [stats.expon(), stats.norm()]],
    ids=["normal", "box", "scipy"],
)
def test_greedy_rules_beat_random_points_in_order(over):
    kernel = kernels.Gaussian()
    herded, stepped, reweighted = (
        rules.herding(64, kernel, over, rng=0),
        rules.frank_wolfe(64, kernel, over, rng=0),
        rules.frank_wolfe(64, kernel, over, reweight=True, rng=0),
    )
    mass = herded.over.mass
    random = np.sqrt((mass**2 - kernel.double_mean(over)) / 64)
    assert herded.worst_case_error(kernel) < random / 2.5
    assert reweighted.worst_case_error(kernel) < stepped.worst_case_error(kernel) < random / 2.5
    assert stepped.weights.sum() == pytest.approx(mass)
    assert (stepped.weights / mass >= 0).all()


def test_herding_calls_a_python_kernel_sparingly_even_inside_another():
    calls = itertools.count()

    def bell(x, y):
        next(calls)
        return math.exp(-(math.dist(x, y) ** 2) / 2)

    kernel, square = kernels.Warped(kernels.FromFunction(bell), np.negative), Box([0, 0], 1)
    errors = [
        rules.herding(16, each, square, rng=0).worst_case_error(kernels.Gaussian())
        for each in (kernel, kernels.Gaussian())
    ]
    assert errors[0] < 1.5 * errors[1]
    assert next(calls) < 200_000


def test_each_greedy_step_is_the_best_one():
    X, kernel = np.random.default_rng(0).normal(size=(25, 2)), kernels.Matern() + kernels.Linear()
    over = Empirical(X)

    def error(points, weights):
        return rules.Rule(points, weights, over).worst_case_error(kernel)

    herded = rules.herding(5, kernel, over)
    options = [error(np.vstack([herded.points[:4], x]), herded.weights) for x in X]
    assert herded.worst_case_error(kernel) == pytest.approx(min(options))
    rule = rules.frank_wolfe(5, kernel, over)
    before = rule.weights[:4] / rule.weights[:4].sum()
    line = optimize.minimize_scalar(
        lambda s: error(rule.points, np.r_[(1 - s) * before, s]), (0, 1)
    )
    assert rule.weights[4] == pytest.approx(line.x, abs=1e-5)


def test_control_functionals_beat_the_plain_mean_in_any_units():
    rng, units, errors = np.random.default_rng(0), np.array([1e-3, 1e4]), []
    for _ in range(10):
        Z = np.repeat(rng.normal(size=(150, 2)), rng.integers(1, 4, 150), axis=0)
        rule = rules.control_functional(Z * units, Unnormalized(lambda x: -x / units**2))
        assert rule.weights.sum() == pytest.approx(1)
        values = np.sin(Z[:, 0]) + Z[:, 1] ** 2 - 1
        errors.append([rule.weights @ values, values.mean()])
    ours, plain = np.linalg.norm(errors, axis=0)
    assert ours < plain / 8


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rules.bayesian([], kernels.Gaussian(), UNIT), "at least one"),
        (lambda: rules.bayesian(np.linspace(0, 1, 10**6), kernels.Gaussian(), UNIT), "GB"),
        (lambda: rules.bayesian([0.3], kernels.Spline(2), UNIT), "polynomials"),
        (lambda: rules.bach(10**5, kernels.Gaussian(), UNIT), "limit"),
        (lambda: rules.bach(5, kernels.Spline(2), UNIT), "positive definite"),
        (lambda: rules.herding(5, kernels.Gaussian(), Box(0, np.inf)), "finite mass"),
        (lambda: rules.herding(5, kernels.Gaussian(), Unnormalized(np.negative)), "drawn"),
        (lambda: rules.control_functional([1, 2], UNIT), "Unnormalized"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_a_scaled_kernel_keeps_the_fast_route():
    lattice = rules.lattice(2**16, 1, rng=0)
    excess = np.pi**2 / 3 / 2**32
    rule = rules.bayesian(lattice, 2 * (3 * kernels.Korobov(1)), lattice.over)
    assert rule.variance == pytest.approx(6 * excess / (1 + excess))


def test_a_sum_of_splines_integrates_their_polynomials():
    rule = rules.bayesian([0, 0.2, 0.7, 1], kernels.Spline(2) + kernels.Spline(3), Uniform(0, 1))
    assert rule(lambda x: x[:, 0] ** 2) == pytest.approx(1 / 3)
