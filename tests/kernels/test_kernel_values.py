"""Kernels against scikit-learn, SciPy and mpmath, and the contract that all of them keep."""

import pickle
import tracemalloc

import mpmath
import numpy as np
import pytest
from scipy.interpolate import RBFInterpolator
from sklearn.gaussian_process import kernels as peer
from sklearn.metrics.pairwise import polynomial_kernel

from riesz import InputError, kernels
from riesz.engines import compiled
from tests.kernels.catalogue import KERNELS

rng = np.random.default_rng(0)
X, Y = rng.normal(size=(30, 3)), rng.normal(size=(20, 3))


@pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: type(kernel).__name__)
def test_contract(kernel):
    kernels.check_kernel(kernel)


@pytest.mark.parametrize(
    ("kernel", "reference"),
    [
        (kernels.Gaussian([0.5, 1, 2]), peer.RBF([0.5, 1, 2])),
        *(
            (kernels.Matern(nu, 1.3), peer.Matern(1.3, nu=nu))
            for nu in (0.2, 0.5, 1, 2.5, 3.5, 7.3)
        ),
        (kernels.Matern(np.inf, 1.3), peer.RBF(1.3)),
        (kernels.InverseQuadratic(2**0.5), peer.RationalQuadratic(1, alpha=1)),
        (kernels.Polynomial(3, 0.5), lambda X, Y: polynomial_kernel(X, Y, 3, 1, 0.5)),
        (
            np.float64(3) * kernels.Gaussian() * kernels.Matern(1.5) + kernels.Linear(),
            3 * peer.RBF() * peer.Matern() + peer.DotProduct(0),
        ),
    ],
)
def test_values_match_scikit_learn(kernel, reference):
    np.testing.assert_allclose(kernel(X, Y), reference(X, Y), rtol=1e-12, atol=1e-13)


@pytest.mark.parametrize("nu", [0.05, 2, 12.5, 300])
def test_matern_at_extreme_orders_and_distances(nu):
    distances = np.geomspace(1e-12, 30, 25)
    z = [mpmath.sqrt(2 * nu) * r for r in distances]
    expected = [float(2 * (t / 2) ** nu * mpmath.besselk(nu, t) / mpmath.gamma(nu)) for t in z]
    found = kernels.Matern(nu)([0.0, *distances], [0.0])[:, 0]
    np.testing.assert_allclose(found, [1, *expected], atol=1e-12)


@pytest.mark.parametrize("nu", [1.5, 2, 2.5, 4.2])
def test_matern_derivatives_where_the_points_meet(nu):
    kernel = kernels.Matern(nu, 0.5)
    assert not kernel.gradient(X[:1], X[:1]).any()
    assert kernel.mixed_laplacian(X[:1], X[:1]).item() == pytest.approx(3 * nu / (nu - 1) / 0.25)


@pytest.mark.parametrize(("dim", "name"), [(1, "cubic"), (2, "thin_plate_spline")])
def test_splines_interpolate_as_scipy_does(dim, name):
    points, values, kernel = X[:, :dim], X[:, 2], kernels.Spline(2)
    free = kernel.null_space(points)
    system = np.block([[kernel(points), free], [free.T, np.zeros((dim + 1, dim + 1))]])
    weights = np.linalg.solve(system, np.r_[values, np.zeros(dim + 1)])
    found = np.c_[kernel(Y[:, :dim], points), kernel.null_space(Y[:, :dim])] @ weights
    expected = RBFInterpolator(points, values, kernel=name, degree=1)(Y[:, :dim])
    np.testing.assert_allclose(found, expected, rtol=1e-5, atol=1e-6)


def test_timestamps_lose_nothing():
    seconds = rng.integers(0, 100, (20, 1)).astype(float)
    kernel = kernels.Gaussian(7.0)
    np.testing.assert_allclose(kernel(seconds + 1.7e9), kernel(seconds), atol=1e-8)


@pytest.mark.parametrize("kernel", [kernels.Gaussian(), kernels.Gaussian() * kernels.Matern(0.5)])
def test_a_product_never_holds_the_matrix(kernel):
    points = rng.normal(size=(6000, 3))
    with compiled():
        kernel.matvec(X, X, X[:, 0])
    tracemalloc.start()
    kernel.matvec(points, points, points[:, 0])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 6000**2 / 10


def test_other_kinds_of_array():
    kernel, counts = kernels.Gaussian(100.0), rng.integers(0, 300, (9, 2)).astype(np.uint16)
    np.testing.assert_array_equal(kernel(counts), kernel(counts.astype(float).tolist()))
    v = X[:, 0] + 1j * X[:, 1]
    np.testing.assert_allclose(kernel.matvec(Y, X, v), kernel(Y, X) @ v)
    frozen = np.asfortranarray(X)
    frozen.flags.writeable = False
    with compiled():
        found = kernels.Polynomial().matvec(frozen[::2], frozen, frozen[:, 0])
    np.testing.assert_allclose(found, (1 + X[::2] @ X.T) ** 2 @ X[:, 0])


def test_a_pickle_that_names_the_released_module_opens():
    kernel = 2 * kernels.Gaussian() + kernels.Linear() * kernels.Matern()
    released = pickle.dumps(kernel, 0).replace(b"riesz.kernels.base", b"riesz.kernels.algebra")
    assert released.count(b"riesz.kernels.algebra") == 3
    assert pickle.loads(released) == kernel


def test_a_used_kernel_pickles_and_compares_by_its_fields():
    kernel = 2 * kernels.Matern(1.2, [1, 2, 3])
    expected = kernel(X)
    copy = pickle.loads(pickle.dumps(kernel))
    assert copy == kernel != 2 * kernels.Matern(1.2, [1, 2, 4])
    np.testing.assert_array_equal(copy(X), expected)


def test_a_new_formula_cannot_inherit_the_means_of_another():
    with pytest.raises(InputError, match=r"formula of Gaussian.*Radial"):
        type("Cauchy", (kernels.Gaussian,), {"profile": lambda self, r2: 1 / (1 + r2)})


class WrongSlope(kernels.Gaussian):
    def gradient(self, X, Y):
        return -super().gradient(X, Y)


def radial(profile):
    return type("Own", (kernels.Radial,), {"profile": staticmethod(profile)})()


@pytest.mark.parametrize(("dtype", "far"), [(np.float32, 1e9), (float, 1e20), (float, 1e160)])
@pytest.mark.parametrize("kernel", [kernels.Gaussian(), kernels.Matern(10.5)], ids=repr)
def test_a_far_row_leaves_the_others_alone(kernel, dtype, far):
    expected = np.eye(3)
    expected[:2, :2] = kernel([0, 1])
    np.testing.assert_allclose(kernel(np.array([0, 1, far], dtype)), expected, atol=1e-6)


def test_any_power_has_a_slope_where_its_base_is_zero():
    bump = radial(lambda r2: np.maximum(1 - r2, 0) ** 2.3 * np.exp(-(r2**0.75)))
    inside = 0.75**2.3 * np.exp(-(0.5**1.5)) * (2.3 / 0.75 + 1.5 * 0.5**0.5)
    np.testing.assert_allclose(bump.gradient([0], [0, 0.5, 3]).ravel(), [0, inside, 0])


def test_a_function_takes_lists_beside_arrays_and_other_kernels():
    dot = kernels.FromFunction(np.dot)
    np.testing.assert_allclose(dot(X.tolist(), Y), X @ Y.T)
    np.testing.assert_allclose((dot + kernels.Linear())(X.tolist(), Y), 2 * X @ Y.T)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: kernels.Gaussian(0), "lengthscale must be a positive"),
        (lambda: kernels.Gaussian([1, np.nan]), "lengthscale holds NaN"),
        (lambda: kernels.Gaussian([1, 2])(X), "2 entries, but the points have 3"),
        (lambda: kernels.Matern(-1), "nu must be"),
        (lambda: kernels.Polynomial(1.5), "degree must be a whole"),
        (lambda: -1 * kernels.Linear(), "factor must be"),
        (lambda: kernels.Linear()(X, Y[:, :2]), "same number of coordinates"),
        (lambda: kernels.Linear()([[1, 2], [3, np.inf]]), "inf at row 1, column 1"),
        (lambda: kernels.Linear()(["a"]), "array of numbers"),
        (lambda: kernels.Linear().matvec(X, Y, np.ones(3)), "a row for each of 20"),
        (lambda: kernels.Gaussian()(np.zeros(10**7)), "GB of memory.*matvec"),
        (lambda: kernels.Gaussian().gradient(*np.zeros((2, 10**7))), "GB of memory"),
        (lambda: kernels.check_kernel(kernels.Gaussian), "must be an object"),
        (lambda: kernels.check_kernel(kernels.Gaussian(), [0]), "4 to 4,096"),
        (lambda: kernels.Gaussian().power(0.5), "no known spectrum"),
        (lambda: (kernels.Spline() * kernels.Gaussian())(X), "product with a spline"),
        (lambda: radial(np.tanh)(X), "cannot use tanh"),
        (lambda: radial(np.sinc)(X), "cannot use sinc"),
        (lambda: radial(lambda r2: r2 or 1)(X), "cannot use `if`"),
        (lambda: radial(float)(X), "plain floats"),
        (lambda: radial(lambda r2: None)(X), "returned None"),
        (lambda: kernels.Stein(kernels.Matern(1), np.negative)(X), "twice differentiable"),
        (lambda: kernels.check_kernel(WrongSlope()), "gradient is off"),
        (lambda: kernels.check_kernel(kernels.FromFunction(lambda x, y: x[0])), "symmetry"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
