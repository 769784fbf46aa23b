import math

import mpmath
import numpy as np
import pytest
from scipy import special, stats

from riesz import ConvergenceWarning, Empirical, Normal, Rule, Uniform, kernels, rules

UNIT = Uniform(0, 1)


def equally_weighted(points, over=None):
    points = np.reshape(points, (len(points), -1))
    over = over or Uniform(np.zeros(points.shape[1]), 1)
    return Rule(points, np.full(len(points), 1 / len(points)), over)


@pytest.mark.parametrize(
    ("vector", "square"),
    [([1], 3.513958e-05), ([1, 75], 1.237168e-03), ([1, 99, 27], 2.393826e-02)],
)
def test_reference_lattices(vector, square):
    points, kernel = np.outer(np.arange(256), vector) % 256 / 256, kernels.Korobov(1, 0.7)
    assert equally_weighted(points).worst_case_error(kernel) ** 2 == pytest.approx(square, 1e-6)
    # Halving one point's weight between two copies hides the lattice, and forces the double sum.
    weights = np.r_[0.5, np.ones(255), 0.5] / 256
    hidden = Rule(np.vstack([points, points[:1]]), weights, Uniform(points[0], 1))
    assert hidden.worst_case_error(kernel) ** 2 == pytest.approx(square, 1e-6)


def test_reference_files(shared_data):
    lattice = rules.read(shared_data / "lattices/lattice_65536x100.txt", dim=10)
    assert lattice.worst_case_error(kernels.Korobov(1, 0.1)) ** 2 == pytest.approx(
        2.66627e-05, 1e-5
    )
    net = rules.read(shared_data / "lattices/net_1024x10.txt")
    assert net.worst_case_error(kernels.Walsh(1, 0.1)) ** 2 == pytest.approx(8.18148e-04, 1e-6)
    embedded = rules.read(shared_data / "lattices/embedded_lattice_65536x100.txt", n=1024)
    assert embedded.points.shape == (1024, 100)


@pytest.mark.parametrize(
    ("order", "n"), [(2, 8191), (3, 8192), (2.5, 4099), (1.25, 64), (4.3, 512)]
)
def test_a_lattice_on_the_line_is_free_of_cancellation(order, n):
    error = rules.lattice(n, 1, rng=0).worst_case_error(kernels.Korobov(order))
    assert error == pytest.approx(
        math.sqrt(2 * special.zeta(2 * order)) * n**-order, rel=1e-7, abs=0
    )


def test_any_rule_is_free_of_cancellation():
    # The midpoint rule with one weight nudged by δ: the error gains δ² k(x, x) + 2δ e².
    n, nudge, kernel = 256, 2.0**-40, kernels.Korobov(5)
    rule = Rule((np.arange(n) + 0.5) / n, 1 / n + nudge * (np.arange(n) == 7), UNIT)
    series = 2 * special.zeta(10)
    expected = series * n**-10.0 * (1 + 2 * nudge) + nudge**2 * (1 + series)
    assert rule.worst_case_error(kernel) == pytest.approx(math.sqrt(expected), rel=1e-6, abs=0)


@pytest.mark.parametrize("dim", [1, 2])
def test_gauss_hermite_in_the_gaussian_space_matches_high_precision(dim):
    x, w = Normal(0, 1).quadrature(24)
    with mpmath.workdps(50):
        x_, w_ = [list(map(mpmath.mpf, part)) for part in (x, w)]
        cross = sum(a * mpmath.exp(-(s**2) / 4) for a, s in zip(w_, x_, strict=True)) / mpmath.sqrt(
            2
        )
        own = sum(
            w_[i] * w_[j] * mpmath.exp(-((x_[i] - x_[j]) ** 2) / 2) for i, j in np.ndindex(24, 24)
        )
        expected = float(mpmath.sqrt(mpmath.sqrt(3) ** -dim - 2 * cross**dim + own**dim))
    if dim == 2:
        x, w = np.dstack(np.meshgrid(x, x)).reshape(-1, 2), np.outer(w, w).ravel()
    error = Rule(x, w, Normal(np.zeros(dim), 1)).worst_case_error(kernels.Gaussian())
    assert expected < 1e-7
    assert error == pytest.approx(expected, rel=1e-6, abs=0)


def test_simpsons_rule_keeps_its_order_in_a_matern_space_far_below_1e_8():
    def error(n):
        weights = np.r_[1, np.resize([4, 2], n - 1), 1] / (3 * n)
        return Rule(np.linspace(0, 1, n + 1), weights, UNIT).worst_case_error(
            kernels.Matern(3.5, 3.0)
        )

    assert error(256) < 1e-10
    assert error(128) / error(256) == pytest.approx(16, rel=0.01)


@pytest.mark.parametrize(
    ("kernel", "over"),
    [
        (kernels.Polynomial(5), Normal([0, 0], [[2, 1], [1, 1]])),
        (kernels.Series([1, 0.5, 0.2], Normal([0, 0], 1)), Normal([0, 0], 1)),
    ],
)
def test_an_exact_rule_has_no_error(kernel, over):
    z, w = Normal(0, 1).quadrature(3)
    points = over.from_normal(np.dstack(np.meshgrid(z, z)).reshape(-1, 2))
    assert Rule(points, np.outer(w, w).ravel(), over).worst_case_error(kernel) < 1e-11


def test_a_sample_is_no_distance_from_itself():
    X = np.random.default_rng(0).normal(size=(64, 3))
    assert equally_weighted(X, Empirical(X)).worst_case_error(kernels.Matern()) < 1e-14


@pytest.mark.parametrize("scramble", ["shift", "linear", "nested"])
def test_a_nets_single_sum_is_the_double_sum(scramble):
    rule, kernel = rules.digital_net(128, 3, scramble=scramble, rng=0), kernels.Walsh(1.5, 0.4)
    expected = math.sqrt(kernel(rule.points).mean() - 1)
    assert rule.worst_case_error(kernel) == pytest.approx(expected, rel=1e-9)
    shuffled = equally_weighted(np.random.default_rng(0).permutation(rule.points))
    assert shuffled.worst_case_error(kernel) == pytest.approx(expected, rel=1e-9)


def test_points_that_only_resemble_a_group_get_the_double_sum():
    rng = np.random.default_rng(0)
    latin = np.column_stack([np.arange(64), rng.permutation(64)]) / 64
    tent = rules.lattice(64, 2, tent=True, rng=0)
    for rule in equally_weighted(latin), tent, equally_weighted([0, 0, 0.5, 0.75]):
        for kernel in kernels.Korobov(), kernels.Walsh():
            assert rule.worst_case_error(kernel) ** 2 == pytest.approx(
                kernel(rule.points).mean() - 1
            )


def test_random_points_have_the_expected_square():
    kernel, law = 3 * kernels.Gaussian(0.5) + kernels.Matern(), stats.norm()
    squares = [rules.monte_carlo(8, law, rng=i).worst_case_error(kernel) ** 2 for i in range(200)]
    expected = (4 - kernel.double_mean(law)) / 8
    assert abs(np.mean(squares) - expected) < 3.3 * stats.sem(squares)  # false alarms: 0.1%


def test_an_error_that_cannot_be_resolved_is_a_bound_with_a_warning():
    x, w = UNIT.quadrature(60)
    with pytest.warns(ConvergenceWarning, match="at most"):
        assert 0 < Rule(x, w, UNIT).worst_case_error(kernels.Matern(7.3)) < 1e-6


def test_a_rule_as_fine_as_the_nodes_that_stand_in_for_its_measure_is_flagged(monkeypatch):
    monkeypatch.setattr("riesz.kernels.means.cubature._MOST_NODES", 2**10)
    plain = kernels.Matern(0.5)
    disguised = kernels.Warped(plain, np.negative)
    few, many = (rules.digital_net(n, 6, rng=0) for n in (16, 2**10))
    assert few.worst_case_error(disguised) == pytest.approx(few.worst_case_error(plain), rel=0.02)
    with pytest.warns(ConvergenceWarning, match="at most"):
        assert many.worst_case_error(disguised) > many.worst_case_error(plain)


def test_a_spline_needs_its_polynomials_to_be_exact():
    assert Rule([0.3], [1], UNIT).worst_case_error(kernels.Spline(2)) == math.inf
    # ∬ −|x − y| = −1/3, and the midpoint's mean distance is 1/4.
    assert Rule([0.5], [1], UNIT).worst_case_error(kernels.Spline(1)) ** 2 == pytest.approx(1 / 6)
