"""The hand-derived gradients of kernel learning, against differences of the evidence itself."""

import numpy as np
import pytest

from riesz.gaussian.evidence import gradient
from riesz.gaussian.hyperparameters import Prior
from riesz.gaussian.stochastic_ascent import StochasticAscent
from riesz.regression.learning import parts
from riesz.regression.learning.family import Family

ROWS = np.arange(60)


@pytest.fixture(params=["full metric", "diagonal metric"])
def problem(request, monkeypatch):
    if request.param == "diagonal metric":
        monkeypatch.setattr(parts, "MOST_COLUMNS_MIXED", 2)
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.lognormal(size=60), rng.integers(0, [2, 5], (60, 2)), rng.random(60)])
    weights = rng.uniform(0.5, 2, 60)
    family = Family(X, weights, np, groups=np.arange(60) % 7, uneven=True)
    values = StochasticAscent(Prior(family.groups)).values
    for value in values.values():
        value += 0.3 * rng.standard_normal(value.shape)
    return X, rng.standard_normal((60, 2)), weights, family, values


def covariance_of(family, values):
    fit = family.posterior(values, ROWS, np.zeros((len(ROWS), 1)))[0]
    return fit.model.gram.matrix() + np.diag(fit.ridge / fit.model.noise.weights)


def minus_log_evidence(covariance, y):
    """From contrasts, which do not depend on the mean."""
    contrasts = np.diff(np.eye(len(y)), axis=0)
    covariance, y = contrasts @ covariance @ contrasts.T, contrasts @ y
    squares = (y * np.linalg.solve(covariance, y)).sum(axis=0)
    return (np.linalg.slogdet(covariance)[1] + len(y) * np.log(squares)).sum() / 2


def test_every_group_has_the_gradient_of_the_evidence(problem):
    _, y, _, family, values = problem
    fit, pull_back = family.posterior(values, ROWS, y)
    gradients = pull_back(gradient(fit.coefficients, fit.influence()[0], fit.amplitudes))
    rng = np.random.default_rng(1)
    for name, value in values.items():
        step = 1e-5 * rng.standard_normal(value.shape)
        above, below = (
            minus_log_evidence(covariance_of(family, values | {name: value + move}), y)
            for move in (step, -step)
        )
        predicted = np.ravel(gradients[name]) @ np.ravel(step)
        assert (above - below) / 2 == pytest.approx(predicted, rel=1e-4, abs=1e-11), name


def test_the_returned_kernel_is_the_one_that_was_scored(problem):
    X, _, weights, _, values = problem
    family = Family(X, weights, np)
    values["weighting"][()] = 0.5  # The weights are then precisions.
    kernel, noise = family.kernel(values, np.arange(4))
    expected = covariance_of(family, values) / np.exp(values["radial"])
    np.testing.assert_allclose(kernel(X) + np.diag(noise / weights), expected, atol=1e-8)
