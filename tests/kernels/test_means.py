import numpy as np
import pytest
from scipy import integrate, stats

from riesz import (
    Box,
    ConvergenceWarning,
    Empirical,
    InputError,
    Normal,
    Sphere,
    Uniform,
    Unnormalized,
)
from riesz import kernels as k
from riesz.measures import as_measure
from riesz.points.sobol import sobol

KERNELS = [
    k.Gaussian([0.7, 1.2]),
    k.Matern(0.5, 0.8),
    k.Matern(1.3),
    k.InverseQuadratic(0.6),
    k.Linear(),
    k.Polynomial(3),
    k.Korobov(2, 0.5),
    2 * k.Gaussian() + k.Linear(),
    k.Gaussian() * k.Polynomial(2),
    k.Warped(k.Gaussian(), np.tanh),
]
MEASURES = [
    Uniform([-1, 0], [0.5, 2]),
    Box([0, 1.5], [1.2, 0.2]),
    Normal([0.3, 0], [[0.5, 0.3], [0.3, 0.4]]),
    [stats.beta(2, 3), stats.binom(3, 0.3)],
    Sphere(2),
    Empirical([[0, 1], [0.5, 0.2], [1, 1]], [1, 2, 3]),
]


@pytest.mark.parametrize(
    ("kernel", "over", "x", "expected"),
    [
        (k.Gaussian(0.3), Uniform(-0.5, 2.5), 0.1, 0.2449602150638),
        (k.Matern(1.5, 0.3), Uniform(-0.5, 2.5), 0.1, 0.2210646650090),
        (k.Gaussian(0.3), Normal(-0.6, 1.7), -0.1, 0.2091062011742),
        (k.Matern(1.5, 0.3), Normal(-0.6, 1.7), -0.1, 0.1913884148369),
    ],
)
def test_reference_values(kernel, over, x, expected):
    assert kernel.mean([x], over)[0] == pytest.approx(expected, abs=1e-13)


@pytest.mark.parametrize("over", MEASURES, ids=lambda over: repr(as_measure(over))[:8])
@pytest.mark.parametrize("kernel", KERNELS, ids=lambda each: type(each).__name__)
def test_every_pair_agrees_with_a_net(kernel, over, monkeypatch):
    monkeypatch.setattr("riesz.kernels.means.cubature._MOST_NODES", 2**11)
    over, X = as_measure(over), np.array([[0.2, 0.4], [-1.0, 1.5], [0.9, 0.1]])
    Y = over.from_unit(sobol(over.unit_dim, 5).points(0, 2**14))
    expected = over.mass * kernel(X, Y).mean(axis=1)
    np.testing.assert_allclose(kernel.mean(X, over), expected, rtol=2e-3, atol=2e-3)
    whole = over.mass**2 * kernel(Y[:1024], Y[1024:2048]).mean()
    assert kernel.double_mean(over) == pytest.approx(whole, rel=1e-2, abs=2e-3)


@pytest.mark.parametrize(
    "kernel",
    [
        k.Matern(2.5, 0.4),
        k.Matern(0.8, 0.01),
        k.Korobov(1.5),
        k.Spline(2),
        k.FromFunction(lambda x, y: np.exp(-abs(x - y)[0])),
    ],
    ids=lambda each: type(each).__name__,
)
@pytest.mark.parametrize(
    "law",
    [stats.gamma(2.5, scale=0.3), stats.laplace(0, 0.2), stats.uniform(-0.2, 1.5)],
    ids=["gamma", "laplace", "uniform"],
)
def test_a_line_agrees_with_quadpack(kernel, law):
    x, (low, high) = 0.3, law.ppf([1e-16, 1 - 1e-16])
    kinks = [t for t in (0, x - 0.1, x + 0.1, *(x + np.arange(-9, 15))) if low < t < high]
    edges = np.array([low, *sorted(kinks), high])

    def integrand(t):
        y = edges[:-1] + t * np.diff(edges)
        return kernel(np.array([[x]]), y[:, None])[0] * law.pdf(y) @ np.diff(edges)

    expected = integrate.quad(integrand, 0, 1, epsabs=1e-12, epsrel=1e-11)[0]
    assert kernel.mean([[x]], law)[0] == pytest.approx(expected, rel=1e-9)


def test_closed_forms_in_many_dimensions_and_over_all_space():
    # A Matérn kernel of order 1/2 is exp(−r), whose integral over R³ is 8π.
    assert k.Matern(0.5).mean(np.ones((1, 3)), Box([-np.inf] * 3, np.inf))[0] == pytest.approx(
        8 * np.pi, rel=1e-11
    )
    assert k.Gaussian(10).double_mean(Normal(np.zeros(100), 1)) == pytest.approx(
        1.02**-50, rel=1e-13
    )
    # Chords of the sphere have the density r/2 on (0, 2).
    assert k.InverseQuadratic().double_mean(Sphere(3)) == pytest.approx(np.log(5) / 4, rel=1e-13)
    assert k.Matern(0.5).double_mean(Sphere(3)) == pytest.approx(
        (1 - 3 * np.exp(-2)) / 2, rel=1e-13
    )
    assert k.Polynomial(2, 0).double_mean(stats.lognorm(1)) == pytest.approx(np.exp(4), rel=1e-12)


@pytest.mark.parametrize(
    ("kernel", "over"),
    [
        (k.Korobov(1.2, 2.0), Uniform([0, 0], 1)),
        (k.Sobolev(2), Box([0, 0], 1)),
        (k.Walsh(2), Uniform([0, 0], 1)),
        (k.Spherical(2), Sphere(3)),
    ],
    ids=lambda each: type(each).__name__,
)
def test_constant_means_are_true(kernel, over):
    Y = over.from_unit(sobol(over.unit_dim, 0).points(0, 2**14))
    np.testing.assert_allclose(kernel.mean(Y[:5], over), kernel(Y[:5], Y).mean(axis=1), atol=1e-3)


def test_part_of_the_cube_and_a_fixed_coordinate():
    x = np.array([[0.3, 0.6]])
    for kernel in k.Sobolev(1), k.Walsh(2), k.Gaussian():
        y = np.column_stack([(np.arange(2**14) + 0.5) / 2**15, np.full(2**14, 0.25)])
        expected = kernel(x, y).mean()
        assert kernel.mean(x, Uniform([0, 0.25], [0.5, 0.25]))[0] == pytest.approx(
            expected, abs=1e-8
        )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: k.Linear().mean([1.0], stats.cauchy()), "no finite mean"),
        (lambda: k.Korobov().mean([1.0], Box(0, np.inf)), "no finite mean"),
        (lambda: k.Gaussian().double_mean(Box(0, np.inf)), "no finite mean"),
        (lambda: k.Gaussian().mean([[1.0, 2.0]], Normal(0, 1)), "2 coordinates"),
        (lambda: k.Gaussian().mean([1.0], Unnormalized(np.negative)), "Stein"),
        (lambda: k.Korobov(1, [1, 2]).mean([0.5], Uniform(0, 1)), "importance"),
    ],
)
def test_pairs_without_a_mean_are_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_a_mixture_that_diverges_in_the_plane_is_refused():
    plane = Box([-np.inf] * 2, np.inf)
    assert k.Matern(0.5).mean([[0, 0]], plane) == pytest.approx(2 * np.pi)
    with pytest.raises(InputError, match="no finite mean"):
        k.InverseQuadratic().mean([[0, 0]], plane)


@pytest.mark.parametrize(
    ("kernel", "over"),
    [(k.Spline(2), [stats.cauchy()] * 2), (k.Gaussian(0.01) * k.Matern(), Normal([0, 0], 1))],
)
def test_a_cubature_that_has_not_settled_says_so(kernel, over):
    with pytest.warns(ConvergenceWarning, match="good to only"):
        kernel.mean([[0, 0]], over)


def test_a_narrow_kernel_on_a_wide_discrete_law_says_so():
    with pytest.warns(ConvergenceWarning, match="good to only"):
        k.Gaussian().mean([1e6], stats.poisson(1e6))


@pytest.mark.parametrize("length", [0.01, 1.0])
def test_means_at_many_points_keep_their_digits(length):
    x, rate = np.random.default_rng(0).normal(1, 2, 1500), 1 / length + 0.5
    inside = (np.exp(-abs(x)) - np.exp(-rate * abs(x))) / (rate - 1) + np.exp(-abs(x)) / (rate + 1)
    expected = np.where(x > 0, inside, np.exp(-rate * abs(x)) / (rate + 1))
    kernel = k.Warped(k.Matern(0.5, 1 / rate), np.positive)
    np.testing.assert_allclose(kernel.mean(x, stats.expon()), expected, rtol=1e-10, atol=1e-17)


def test_a_narrow_interval_of_timestamps_settles():
    assert k.Spline(2).double_mean(Uniform(1.7e9, 1.7e9 + 1)) == pytest.approx(0.1, rel=1e-5)
