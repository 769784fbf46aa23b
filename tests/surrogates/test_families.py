"""The contract of every family of surrogates."""

import numpy as np
import pytest

import riesz
from riesz.kernels.polynomials import Polynomials
from riesz.study.bars import blended
from riesz.surrogates.design import EDGE, Design
from riesz.surrogates.local import Planes
from riesz.surrogates.selection import FAMILIES
from tests.surrogates import fourier

POLYNOMIALS = Polynomials(riesz.Uniform([0, 0], 1))
POINTS, NEW = np.random.default_rng(0).uniform(-EDGE, EDGE, (2, 2, 150))


def f(T):
    return np.sin(0.8 * T[0] + 0.3 * T[1]) + 0.1 * np.cos(2 * T[0] * T[1])


@pytest.fixture(scope="module", params=[*FAMILIES, fourier.FAMILY], ids=lambda family: family.name)
def surrogate(request):
    noise = np.random.default_rng(1).normal(0, 0.02, POINTS.shape[1])
    return request.param.fit(
        Design(POLYNOMIALS, POINTS, focused=True), (f(POINTS) + noise)[None], None
    )


def test_its_integral_is_that_of_its_function(surrogate):
    nodes, weights = np.polynomial.legendre.leggauss(80)
    grid = EDGE * np.reshape(np.meshgrid(nodes, nodes), (2, -1))
    exact = surrogate(Design(POLYNOMIALS, grid)) @ np.outer(weights, weights).ravel() / 4
    assert surrogate.integral == pytest.approx(
        exact, abs=1e-6 + 4e-3 * isinstance(surrogate.function, Planes)
    )


def test_its_influence_is_a_rule_that_is_exact_for_constants(surrogate):
    assert surrogate.influence.sum() == pytest.approx(1, abs=1e-6)


def test_its_left_out_residuals_are_like_its_errors_at_new_points(surrogate):
    errors = surrogate(Design(POLYNOMIALS, NEW)) - f(NEW)
    expected = np.hypot(np.median(np.abs(errors)), 0.02 * 0.6745)
    assert 0.5 < np.median(np.abs(surrogate.left_out_residuals)) / expected < 2


def test_a_blend_lies_within_its_bar_wherever_its_parts_do():
    rng = np.random.default_rng(0)
    bars = np.exp(rng.normal(0, 3, (4, 500)))
    value, bar = blended(bars * rng.choice([-1, 1], bars.shape), bars)
    assert (np.abs(value) <= bar * (1 + 1e-12)).all()
