import itertools

import numpy as np
import pytest
from scipy import stats

import riesz
from riesz.kernels.polynomials import Polynomials
from riesz.measures import as_measure
from riesz.study.designs.frontier import Frontier
from riesz.study.designs.sparse_grid import SparseGrid

LAWS = [
    stats.norm(1, 2),
    stats.uniform(2, 3),
    stats.beta(2, 5, loc=-1),
    stats.beta(0.5, 0.5),
    stats.triang(0.25),
    stats.loguniform(1, 100),
    stats.poisson(2, loc=0.1),
]


def grid_of(f, inputs, most):
    """All blocks whose levels add up to at most this, added one sum at a time."""
    polynomials = Polynomials(as_measure(inputs))
    grid = SparseGrid(polynomials)
    every = list(itertools.product(range(most + 1), repeat=polynomials.dim))
    for total in range(most + 1):
        if blocks := [k for k in every if sum(k) == total and grid.cost(k)]:
            grid.add(blocks, np.atleast_2d(f(polynomials.points(grid.coordinates(blocks)))))
    return grid


@pytest.mark.parametrize("law", LAWS, ids=lambda law: law.dist.name)
def test_polynomials_are_reproduced_and_integrated(law):
    other = stats.uniform(1, 1)

    def f(X):
        return np.array([X[:, 0] ** 4 * X[:, 1] ** 2, X[:, 0] - X[:, 1] ** 6])

    grid = grid_of(f, [law, other], 3)
    means = law.moment(4) * other.moment(2), law.mean() - other.moment(6)
    np.testing.assert_allclose(grid.integral, means, rtol=1e-8)
    measure = grid.polynomials.over
    U = np.random.default_rng(0).random((50, 2))
    X = measure.from_unit(U)
    found = grid(grid.polynomials.coordinates(X, U))
    np.testing.assert_allclose(found, f(X), atol=1e-9 * np.abs(f(X)).max())


def test_nodes_are_points_that_the_measure_can_give():
    polynomials = Polynomials(as_measure(LAWS))
    grid = SparseGrid(polynomials)
    for number, axis in enumerate(grid.axes):
        T = np.array([np.full(len(axis.nodes), other.nodes[0]) for other in grid.axes])
        T[number] = axis.nodes
        X = polynomials.points(T)
        assert polynomials.over.contains(X).all()
        assert len(np.unique(X[:, number])) == len(X)
        assert np.abs(X[:, 0] - 1).max() < 4.2 * 2


def test_correlated_inputs_get_a_grid_in_their_principal_axes():
    cov = np.array([[1, 0.6], [0.6, 2]])
    grid = grid_of(lambda X: (X[:, 0] * X[:, 1]) ** 2, riesz.Normal([0, 0], cov), 2)
    assert grid.integral == pytest.approx(2 + 2 * 0.6**2)  # by Isserlis' theorem


def test_forecasts_are_exact_for_a_constant_plus_a_product():
    def f(X):
        return 7 + np.exp(X[:, 0]) * np.sqrt(1 + X[:, 1]) / (2 + X[:, 2])

    inputs = riesz.Uniform([0, 0, 0], 1)
    truth, grid = grid_of(f, inputs, 4), grid_of(f, inputs, 1)
    for block in (1, 1, 0), (2, 0, 0), (1, 0, 1):
        grid.add([block], f(grid.polynomials.points(grid.coordinates([block])))[None])
    forecasts = Frontier(grid).forecasts()
    assert set(forecasts) == {(0, 1, 1), (2, 1, 0), (2, 0, 1), (3, 0, 0), (0, 2, 0), (0, 0, 2)}
    for block in (0, 1, 1), (2, 1, 0), (2, 0, 1):
        assert forecasts[block].term == pytest.approx(truth.terms[block], rel=1e-5)


def test_an_atom_that_is_no_node_counts_with_its_whole_mass():
    law = stats.binom(5, 0.3)
    grid = grid_of(lambda X: X[:, 0], law, 1)
    visited = np.unique(grid.values)
    (forecast,) = Frontier(grid).forecasts().values()
    assert forecast.reach == pytest.approx((1 - law.pmf(visited).sum()) * np.ptp(visited), rel=1e-3)
