"""The hand-derived gradients of kernel learning, against differences of the evidence itself."""

import numpy as np
import pytest

from riesz.gaussian.evidence import gradient
from riesz.regression.learning import parts
from riesz.regression.learning.block_fit import BlockFit
from riesz.regression.learning.family import Family
from riesz.regression.learning.parameters import Parameters

ROWS = np.arange(60)


@pytest.fixture(params=["full metric", "diagonal metric"])
def problem(request, monkeypatch):
    if request.param == "diagonal metric":
        monkeypatch.setattr(parts, "MOST_COLUMNS_MIXED", 2)
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.lognormal(size=60), rng.integers(0, [2, 5], (60, 2)), rng.random(60)])
    weights = rng.uniform(0.5, 2, 60)
    family = Family(X, weights, np)
    values = Parameters(family.groups).values
    for value in values.values():
        value += 0.3 * rng.standard_normal(value.shape)
    return X, rng.standard_normal((60, 2)), weights, family, values


def minus_log_evidence(covariance, y):
    """From contrasts, which do not depend on the mean."""
    contrasts = np.diff(np.eye(len(y)), axis=0)
    covariance, y = contrasts @ covariance @ contrasts.T, contrasts @ y
    squares = (y * np.linalg.solve(covariance, y)).sum(axis=0)
    return (np.linalg.slogdet(covariance)[1] + len(y) * np.log(squares)).sum() / 2


def test_every_group_has_the_gradient_of_the_evidence(problem):
    _, y, _, family, values = problem
    covariance, pull_back = family.covariance(values, ROWS)
    fit = BlockFit(covariance, y)
    gradients = pull_back(gradient(fit.coefficients, fit.precision, fit.amplitudes))
    rng = np.random.default_rng(1)
    for name, value in values.items():
        step = 1e-5 * rng.standard_normal(value.shape)
        above, below = (
            minus_log_evidence(family.covariance(values | {name: value + move}, ROWS)[0], y)
            for move in (step, -step)
        )
        predicted = np.ravel(gradients[name]) @ np.ravel(step)
        assert (above - below) / 2 == pytest.approx(predicted, rel=1e-4, abs=1e-11), name


def test_the_returned_kernel_is_the_one_that_was_scored(problem):
    X, _, weights, family, values = problem
    values["weighting"][()] = 0.5  # The weights are then precisions.
    kernel, noise = family.kernel(values, np.arange(4))
    expected = family.covariance(values, ROWS)[0] / np.exp(values["radial"])
    np.testing.assert_allclose(kernel(X) + np.diag(noise / weights), expected, atol=1e-8)


def test_chance_gradients_have_the_fisher_information_as_their_variance():
    rng = np.random.default_rng(2)
    factor, change = rng.standard_normal((2, 200, 200))
    covariance, change = factor @ factor.T + 50 * np.eye(200), change + change.T
    y = np.linalg.cholesky(covariance) @ rng.standard_normal((200, 1))
    fit = BlockFit(covariance.copy(), y)
    draws = [(fit.chance_gradient(fit.amplitudes, rng) * change).sum() for _ in range(400)]
    product = np.linalg.solve(covariance, change)
    # 400 draws give the variance to 7%, and one y adds about as much: 0.35 is over 3 sigma.
    assert np.var(draws) == pytest.approx(np.trace(product @ product) / 2, rel=0.35)
