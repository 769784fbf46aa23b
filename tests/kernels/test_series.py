import numpy as np
import pytest
from scipy import special, stats

import riesz
from riesz.kernels import Series, check_kernel
from riesz.kernels.polynomials import Polynomials
from riesz.measures import as_measure

SPECTRUM = 0.5 ** np.arange(7)


@pytest.mark.parametrize(
    "over",
    [riesz.Uniform([0, -1], 2), riesz.Normal([0, 1], [1, 4]), [stats.beta(2, 3), stats.expon()]],
    ids=["uniform", "normal", "scipy"],
)
def test_contract(over):
    check_kernel(Series(SPECTRUM, over), np.random.default_rng(0).uniform(0.1, 0.9, (24, 2)))


def test_hermite_series_is_mehlers_kernel():
    x, y, rho = np.linspace(-2, 2, 5)[:, None], np.linspace(-1, 2, 4), 0.4
    exponent = (2 * rho * x * y - rho**2 * (x**2 + y**2)) / (2 * (1 - rho**2))
    kernel = Series(rho ** np.arange(60), riesz.Normal(0, 1))
    assert kernel(x, y) == pytest.approx(np.exp(exponent) / np.sqrt(1 - rho**2), rel=1e-11)


def test_a_beta_law_gets_jacobis_polynomials():
    x, polynomials = np.linspace(0.05, 0.95, 9), Polynomials(as_measure(stats.beta(2, 3)))
    found = polynomials.values(polynomials.coordinates(x[:, None]), 6)[0, 6]
    expected = special.eval_jacobi(6, 2, 1, 2 * x - 1)
    assert found / found[0] == pytest.approx(expected / expected[0], rel=1e-9)


@pytest.mark.parametrize(
    "law", [stats.uniform(1, 2), stats.gumbel_r(), stats.triang(0.3), stats.poisson(3)]
)
@pytest.mark.parametrize(("i", "j"), [(0, 3), (2, 2), (2, 3)])
def test_polynomials_are_orthonormal(law, i, j):
    polynomials = Polynomials(as_measure(law))

    def product(x):
        values = polynomials.values(polynomials.coordinates(np.reshape(x, (-1, 1)) * 1.0), 3)[0]
        return (values[i] * values[j]).reshape(np.shape(x))

    mean = law.expect(product, lb=law.ppf(1e-15), ub=law.isf(1e-15))
    assert mean == pytest.approx(float(i == j), abs=1e-6)


def test_mean_under_its_own_and_another_measure():
    own, X = riesz.Uniform(0, 1), np.array([[0.2], [0.9]])
    kernel, (nodes, weights) = Series(3 * SPECTRUM, own), special.roots_legendre(8)
    assert kernel.mean(X, own) == pytest.approx(kernel(X, (nodes + 1) / 2) @ weights / 2)
    half = kernel(X, (nodes + 1) / 4) @ weights / 2
    assert kernel.mean(X, riesz.Uniform(0, 0.5)) == pytest.approx(half)


def test_the_root_composed_with_itself_is_the_kernel():
    kernel, (nodes, weights) = Series(SPECTRUM, riesz.Uniform(-1, 1)), special.roots_legendre(8)
    root = kernel.power(0.5)(nodes)
    assert root * weights / 2 @ root == pytest.approx(kernel(nodes))


@pytest.mark.parametrize("spectrum", [[], [1, -1], np.ones((3, 4)), np.ones(66), [np.nan]])
def test_bad_spectrum(spectrum):
    with pytest.raises(riesz.InputError, match="spectrum"):
        Series(spectrum, riesz.Uniform([0, 0], 1))


def test_unseen_mass_counts_combinations_of_atoms():
    polynomials = Polynomials(as_measure([stats.bernoulli(0.1), stats.bernoulli(0.2)]))
    X = np.tile([[0.0, 0], [0, 1], [1, 0]], (10, 1))
    assert polynomials.unseen_mass(polynomials.coordinates(X)) == pytest.approx(0.02)


@pytest.mark.parametrize("over", [[stats.bernoulli(0.2)] * 2, stats.bernoulli([0.2, 0.2])])
def test_mean_under_discrete_laws(over):
    corners = np.array([[0, 0], [0, 1], [1, 0], [1, 1.0]])
    kernel = Series(SPECTRUM, over)
    exact = kernel(corners) @ [0.64, 0.16, 0.16, 0.04]
    np.testing.assert_allclose(kernel.mean(corners, over), exact, rtol=1e-3)
