"""The Korobov, Sobolev, Walsh, spherical and Stein kernels against their defining series."""

import mpmath
import numpy as np
import pytest
from scipy import linalg, special

from riesz import InputError, Normal, Sphere, Unnormalized
from riesz.kernels import (
    Gaussian,
    InverseQuadratic,
    Korobov,
    Matern,
    Sobolev,
    Spherical,
    Stein,
    Walsh,
    check_kernel,
)

ON_SPHERE = Sphere(3).sample(24, np.random.default_rng(0))


@pytest.mark.parametrize(
    ("kernel", "options"),
    [
        (Korobov(1.7, [0.5, 0.2]), {}),
        (Korobov(2.5), {}),
        (Sobolev(2, 0.7), {}),
        (Walsh(1.3, [0.5, 2]), {"derivatives": False}),
        (Spherical(2.5), {"X": ON_SPHERE}),
        (Stein(InverseQuadratic(0.8), np.negative), {}),
        (Stein(Matern(2.5, [1, 2]), np.sin), {}),
    ],
    ids=repr,
)
def test_contract(kernel, options):
    check_kernel(kernel, **options)


@pytest.mark.parametrize("order", [0.505, 0.75, 1, 1.25, 1.4999999, 1.5, 1.512, 2, 3.5, 12, 20.3])
def test_korobov_is_its_fourier_series(order):
    x = [0, 1e-9, 0.013, 0.31, 0.5, 0.9, -2.25]
    with mpmath.workdps(30):
        series = [
            mpmath.clcos(2 * order, 2 * mpmath.pi * t) if t else mpmath.zeta(2 * order) for t in x
        ]
    expected = 1 + 0.3 * 2 * np.array(series, float)
    np.testing.assert_allclose(
        Korobov(order, 0.3)(x, [0.0])[:, 0], expected, rtol=2e-13, atol=2e-14
    )


def test_a_power_raises_the_eigenvalues():
    grid = np.arange(512) / 512
    for kernel, transform in (
        (Korobov(4, 0.3), np.fft.fft),
        (Walsh(4, 0.3), linalg.hadamard(512).dot),
    ):
        whole, root = (
            np.sort(transform(k([0.0], grid)[0]).real / 512)[-5:]
            for k in (kernel, kernel.power(0.6))
        )
        np.testing.assert_allclose(root, whole**0.6, rtol=1e-6)


def test_walsh_is_its_series():
    bits = (np.arange(4096)[:, None] >> np.arange(12)) & 1
    functions = (-1.0) ** (bits @ bits[::300, ::-1].T)
    eigenvalues = np.r_[1, 0.4 * 4.0 ** (-2 * np.floor(np.log2(np.arange(1, 4096))))]
    expected = functions.T * eigenvalues @ functions
    np.testing.assert_allclose(Walsh(2, 0.4)(np.arange(0, 4096, 300) / 4096), expected, atol=1e-10)


@pytest.mark.parametrize("order", [1, 2, 3])
def test_sobolev_reproduces_under_its_inner_product(order):
    # ⟨f, g⟩ = ∫f ∫g + (Σ_{0<i<α} ∫f⁽ⁱ⁾ ∫g⁽ⁱ⁾ + ∫f⁽ᵅ⁾g⁽ᵅ⁾) / γ. k(x, ·) is two polynomials.
    f, x, importance = np.polynomial.Polynomial([1, -2, 0.5, 3, 1]), 0.37, 0.6
    pieces = []
    for ends in (0, x), (x, 1):
        y = np.linspace(*ends, 30)
        fit = np.polynomial.Polynomial.fit(y, Sobolev(order, importance)([x], y)[0], 2 * order)
        pieces.append((fit.convert(), ends))

    def integral(of):
        return sum(np.diff(of(piece).integ()(np.array(ends)))[0] for piece, ends in pieces)

    lower = [
        integral(lambda _, i=i: f.deriv(i)) * integral(lambda k, i=i: k.deriv(i))
        for i in range(order)
    ]
    top = integral(lambda k: f.deriv(order) * k.deriv(order))
    assert lower[0] + (sum(lower[1:]) + top) / importance == pytest.approx(f(x), rel=1e-6)


@pytest.mark.parametrize(("dim", "order"), [(2, 2), (3, 3), (3, 2.7), (6, 5), (3, 30)])
def test_spherical_is_its_series_of_harmonics(dim, order):
    X, degrees = Sphere(dim).sample(6, np.random.default_rng(0)), np.arange(1, 6000)[:, None]
    cosines, half = (X @ X[0]).clip(-1, 1), dim / 2 - 1
    if dim == 2:
        zonal = 2 * np.cos(degrees * np.arccos(cosines))
    else:
        zonal = (1 + degrees / half) * special.eval_gegenbauer(degrees, half, cosines)
    expected = 1 + ((1.0 + degrees) ** (-2 * order) * zonal).sum(axis=0)
    np.testing.assert_allclose(Spherical(order)(X[:1], X)[0], expected, rtol=1e-10)


@pytest.mark.parametrize("base", [Gaussian(0.9), Gaussian([0.9, 1.3]), Matern(3.5, 2.0)], ids=repr)
def test_stein_has_mean_zero_under_its_law(base):
    law, X = Normal([1, -1], [1, 0.5]), np.random.default_rng(0).normal(size=(4, 2))
    kernel = Stein(base, lambda x: (law.mean - x) / law.sd**2)
    np.testing.assert_allclose(
        kernel.mean(X, law), 0, atol=3e-4 if isinstance(base, Matern) else 1e-9
    )
    assert np.abs(kernel.mean(X, Normal([0, 0], 1))).max() > 0.1
    assert not kernel.mean(X, Unnormalized(kernel.score)).any()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Korobov(1).power(0.5), "above 0.5"),
        (lambda: Walsh(np.nan), "smoothness"),
        (lambda: Sobolev(1.5), "whole"),
        (lambda: Sobolev(1)([[1.5]]), "unit cube"),
        (lambda: Sobolev(1).mean([0.5], Normal(0, 1)), "unit cube"),
        (lambda: Spherical()([[1.0, 1.0, 1.0]]), "length 1.73"),
        (lambda: Spherical(1.0)(ON_SPHERE), "at least 1.01"),
        (lambda: Stein(Matern(0.5), np.negative)([[0.0]]), "differentiable"),
        (lambda: Stein(Korobov(1), np.negative)([[0.0]]), "differentiable"),
        (lambda: Stein(Gaussian(), lambda x: x[0])(np.eye(3)), "shape"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()


@pytest.mark.parametrize("length", [0.7, [0.5, 1, 3]])
def test_steins_matrix_products_agree_with_the_derivatives(length):
    X, radial = np.random.default_rng(0).normal(size=(9, 3)), Matern(2.5, length)
    found, expected = (Stein(each, np.cos)(X) for each in (radial, 1 * radial))
    np.testing.assert_allclose(found, expected, atol=1e-12)
