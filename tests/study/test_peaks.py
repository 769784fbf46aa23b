"""Narrow peaks, wide boxes and spheres: the schemes that place points where the mass is."""

import numpy as np
import pytest
from scipy import integrate, special, stats

import riesz
from riesz.study.designs.cells import Cell
from riesz.study.designs.proposal import Component, Mixture
from riesz.study.designs.rotations import sphere_rule
from tests.coverage import assert_covers

pytestmark = pytest.mark.filterwarnings("ignore::riesz.ConvergenceWarning")
INF = np.inf


def density(centre, width=1.0):
    return lambda x: stats.norm.pdf((x - centre) / width).prod(-1) / width ** x.shape[-1]


def bumps(centres, dim):
    """The sum of exp(−100|x − c|²), and its integral over the unit cube."""
    sides = np.sqrt(np.pi) / 20 * special.erf(10 * np.array([centres, np.subtract(1, centres)]))

    def f(x):
        return sum(np.exp(-100 * ((x - centre) ** 2).sum(1)) for centre in centres)

    return f, (sides.sum(0) ** dim).sum()


@pytest.mark.parametrize(("centres", "dim"), [([0.5], 4), ([0.23, 0.39, 0.74], 8)])
@pytest.mark.usefixtures("quick_fits")
def test_narrow_peaks_in_a_cube(centres, dim):
    f, exact = bumps(centres, dim)
    box = riesz.Box(np.zeros(dim), 1)
    results = assert_covers(lambda seed: riesz.integrate(f, box, rtol=0.04, rng=seed), exact)
    assert np.median([r.n_evals for r in results]) < 30_000


@pytest.mark.parametrize(
    ("f", "low", "high", "exact"),
    [
        (density(0.65, 0.2), -1000, 0.5, stats.norm.cdf(-0.75)),
        (density(3), -INF, INF, 1),
        (lambda x: np.exp(-x[..., 0] / 1e4), 0, INF, 1e4),
        (lambda x: 1 / (1e-4 + x[..., 0] ** 2), -30, 100, 100 * np.arctan([3e3, 1e4]).sum()),
    ],
    ids=["at the end", "whole line", "another scale", "Lorentzian"],
)
def test_a_wide_interval_costs_at_most_twice_quadpack(f, low, high, exact):
    box = riesz.Box(low, high)
    results = assert_covers(lambda seed: riesz.integrate(f, box, rtol=1e-6, rng=seed), exact)
    peer = integrate.quad(lambda x: f(np.array([x])), low, high, (), True, 0, 1e-6)
    assert peer[0] == pytest.approx(exact)
    assert np.median([r.n_evals for r in results]) <= 2 * peer[2]["neval"]


@pytest.mark.parametrize(
    ("second", "box"),
    [
        (density(50), riesz.Box(-INF, INF)),
        (density(-120, 2), riesz.Box(-INF, INF)),
        (density(600, 1.5), riesz.Box(-1000, 1000)),
        (density(np.array([30, -10])), riesz.Box([-INF, -INF], INF)),
    ],
    ids=["at 50", "at -120", "finite", "plane"],
)
@pytest.mark.usefixtures("quick_fits")
def test_two_densities_far_apart(second, box):
    def run(seed):
        return riesz.integrate(lambda x: density(0)(x) + second(x), box, rtol=1e-2, rng=seed)

    assert_covers(run, 2)


@pytest.mark.usefixtures("quick_fits")
def test_a_peak_in_a_wide_square_to_many_digits():
    result = riesz.integrate(density(1.3), riesz.Box([-50, -50], 70), rtol=1e-8, rng=0)
    assert abs(result.estimate - 1) <= result.error < 1e-8
    peer = integrate.cubature(density(1.3), [-50, -50], [70, 70], rtol=1e-8)
    assert result.n_evals < 2 * (21**2 + 10**2) * (1 + 4 * peer.subdivisions)


@pytest.mark.usefixtures("quick_fits")
def test_a_curved_ridge_of_likelihood():
    def f(x):
        return -(((x[:, 1] - x[:, 0] ** 2) / 0.05) ** 2) / 2 - 3 * (x[:, [0, 2]] ** 2).sum(1)

    def ridge(t):
        return stats.norm.pdf(t) * np.exp(-3 * t**2) * stats.norm.pdf(t**2, 0, np.hypot(1, 0.05))

    exact = np.log(integrate.quad(ridge, -5, 5)[0] * 0.05 * np.sqrt(2 * np.pi / 7))
    prior = riesz.Normal(np.zeros(3), 1)
    assert_covers(lambda seed: riesz.integrate(f, prior, log=True, rtol=0.03, rng=seed), exact)


@pytest.mark.usefixtures("quick_fits")
@pytest.mark.parametrize("dim", [1, 2])
def test_following_a_pole_does_not_make_its_integral_exist(dim):
    def f(x):
        return np.linalg.norm(x - 0.3, axis=1) ** -dim

    box = riesz.Box(np.zeros(dim), 1)
    for seed in range(3):
        assert not riesz.integrate(f, box, rtol=0.1, max_evals=4096, rng=seed).converged


@pytest.mark.parametrize("dim", [1, 3])
def test_the_weights_of_a_mixture_give_normal_moments(dim):
    rng = np.random.default_rng(dim)
    laws = [Component.of_factor(rng.normal(size=dim), rng.normal(size=(dim, dim))) for _ in "ab"]
    mixture = Mixture(laws, np.array([1.0, 1.0, 0.3]))
    Z = mixture.scores(stats.qmc.Sobol(dim + 1, rng=0).random(2**14))
    weights = np.exp(mixture.log_weights(Z)) / len(Z)
    assert weights @ np.vander(Z[:, -1], 3) == pytest.approx([1, 0, 1], abs=0.01)


@pytest.mark.parametrize(
    ("f", "antiderivative"),
    [
        (lambda x: 1.0 * (x > 0), lambda x: np.maximum(x, 0)),
        (np.abs, lambda x: x * np.abs(x) / 2),
        (lambda x: np.cos(12 * x), lambda x: np.sin(12 * x) / 12),
    ],
    ids=["jump", "kink", "wave"],
)
def test_a_cell_bounds_its_error_wherever_a_feature_lies(f, antiderivative):
    held = []
    for place in np.linspace(0.01, 0.99, 99):
        cell = Cell(np.zeros(1), np.ones(1), 16)
        cell.take(f(cell.nodes - place), Cell(np.zeros(1), np.ones(1), 16))
        exact = antiderivative(1 - place) - antiderivative(-place)
        held.append(abs(cell.integral - exact) <= cell.error + 1e-15)
    assert np.mean(held) >= 0.95


@pytest.mark.parametrize("dim", [2, 3, 5])
def test_the_sphere_rule_is_exact_to_its_degree(dim):
    points, weights = sphere_rule(dim, 4)
    heights = points @ stats.uniform_direction(dim).rvs(random_state=0)
    assert weights @ heights**6 == pytest.approx(15 / (dim * (dim + 2) * (dim + 4)))
    assert weights @ heights**7 == pytest.approx(0, abs=1e-15)


@pytest.mark.parametrize(
    ("f", "dim", "exact", "most"),
    [
        (lambda x: np.exp(2 * x[:, 2]) * (1 + x[:, 0]), 3, np.sinh(2) / 2, 500),
        (lambda x: np.exp(3 * x[:, 0]), 2, special.i0(3), 300),
        (lambda x: np.exp(x[:, 0] + x[:, 3]), 4, np.sqrt(2) * special.i1(np.sqrt(2)), 3000),
    ],
)
def test_smooth_functions_on_spheres(f, dim, exact, most):
    def run(seed):
        return riesz.integrate(f, riesz.Sphere(dim), rtol=1e-6, rng=seed)

    assert all(r.converged and r.n_evals <= most for r in assert_covers(run, exact))


@pytest.mark.parametrize("seed", [2, 4])
def test_subdivision_allows_for_the_rounding_of_its_nodes(seed):
    options = {"rtol": 0, "max_evals": 400, "rng": seed}
    result = riesz.integrate(density(3.1, 0.4), riesz.Box(-2000, 3), **options)
    assert abs(result.estimate - stats.norm.cdf(-0.25)) < result.error < 1e-11


def test_cells_leave_a_sample_its_share_of_a_fast_oscillation():
    options = {"rtol": 0, "max_evals": 1000, "rng": 1}
    result = riesz.integrate(lambda x: np.cos(700 * x[:, 0]) ** 2, riesz.Box(0, 3), **options)
    assert abs(result.estimate - 1.5 - np.sin(4200) / 2800) < result.error < 0.2


@pytest.mark.usefixtures("quick_fits")
def test_a_pole_inside_a_cube_stays_flagged():
    options = {"rtol": 0.05, "max_evals": 10_000, "rng": 1}
    result = riesz.integrate(
        lambda x: (x**2).sum(1) ** -1.5, riesz.Box([-0.37] * 3, 0.63), **options
    )
    assert result.status == "heavy_tailed"


def test_an_even_function_on_a_sphere():
    result = riesz.integrate(lambda x: np.cos(2 * x[:, 0]), riesz.Sphere(4), rtol=1e-6, rng=0)
    assert abs(result.estimate - special.j1(2)) < result.error
    assert result.n_evals < 20_000


def test_a_bounded_function_with_a_long_tail_is_not_called_divergent():
    options = {"rtol": 1e-6, "max_evals": 2**16, "rng": 0}
    result = riesz.integrate(lambda x: x[:, 0] ** 4, riesz.Sphere(6), **options)
    assert result.converged
    assert result.estimate == pytest.approx(1 / 16, rel=1e-6)
