import itertools

import mpmath
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse.linalg import lsqr

from riesz import InputError
from riesz.filters import ConjugateGradient, Filter, IteratedTikhonov, Nu, Steps, as_filter
from riesz.filters.names import named_filters

FILTERS = [kind() for kind in named_filters().values()]
LINEAR = [each for each in FILTERS if each.linear]


def test_all_six_filters_have_names():
    six = {"tikhonov", "iterated_tikhonov", "cutoff", "landweber", "nu", "conjugate_gradient"}
    assert six <= set(named_filters())


@pytest.mark.parametrize("steps", [1, 2, 7, 25])
@pytest.mark.parametrize("filter", [*(f for f in FILTERS if f.has("iterates")), Nu(0.5)], ids=repr)
def test_gain_equals_iteration(filter, steps):
    rng = np.random.default_rng(0)
    vectors = np.linalg.qr(rng.standard_normal((60, 60)))[0]
    t = 3 / np.arange(1, 61) ** 2
    matrix, b = vectors * t @ vectors.T, rng.standard_normal((60, 2))
    projections = vectors.T @ b
    level = np.reshape(filter.regularization_after(steps, t, projections), (1, -1))
    by_gain = vectors @ (filter.gains(t, level, projections)[0] * projections)
    iterates = filter.iterates(lambda v: matrix @ v, b, t[0])
    np.testing.assert_allclose(next(itertools.islice(iterates, steps - 1, None)), by_gain, 1e-7)


@pytest.mark.parametrize("filter", LINEAR, ids=repr)
@given(exponent=st.floats(-13, 0), scale=st.floats(-30, 30))
@settings(max_examples=20, deadline=None, derandomize=True)
def test_a_filter_is_bounded_and_inverts_large_eigenvalues(filter, exponent, scale):
    t, level = 10**scale * np.geomspace(1, 1e-18, 100), 10 ** (scale + exponent)
    gain = filter.gain(t, level)
    assert (gain >= 0).all()
    assert (gain * level <= 3.001).all()
    assert (np.abs(1 - t * gain) <= np.minimum(1, 3 * level / t) + 1e-12).all()


def test_iterated_tikhonov_refits_its_residuals():
    t, x = np.array([2.0, 0.1, 1e-12]), 0
    for _ in range(4):
        x += (1 - t * x) / (t + 0.3)
    np.testing.assert_allclose(IteratedTikhonov(4).gain(t, 0.3), x, rtol=1e-12)


@pytest.mark.parametrize("steps", [400, 501, 3000])
def test_nu_method_after_many_steps_is_the_jacobi_polynomial(steps):
    t = np.array([1, 1e-3, 3e-5, 1e-6, 1e-8, 1e-15])
    with mpmath.workdps(40):
        at_one = mpmath.jacobi(steps, 3.5, -0.5, 1)
        points = [mpmath.mpf(u) for u in t]
        exact = [(1 - mpmath.jacobi(steps, 3.5, -0.5, 1 - 2 * u) / at_one) / u for u in points]
    np.testing.assert_allclose(Nu().gain(t, steps**-2.0), np.array(exact, float), rtol=1e-5)


def test_conjugate_gradients_fit_as_lsqr_does():
    rng = np.random.default_rng(1)
    A, y = rng.standard_normal((40, 15)), rng.standard_normal(40)
    iterates = ConjugateGradient().iterates(lambda v: A @ (A.T @ v), y, 1.0)
    fifth = next(itertools.islice(iterates, 4, None))
    np.testing.assert_allclose(A.T @ fifth, lsqr(A, y, iter_lim=5, atol=0, btol=0)[0], rtol=1e-8)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: as_filter("ridge"), "'tikhonov'"),
        (lambda: as_filter(Nu), r"Pass Nu\(\)"),
        (lambda: Steps(0), "at least 1"),
        (lambda: Steps(2.5), "whole number"),
        (lambda: Nu(-1), "nu must be"),
        (lambda: IteratedTikhonov(0), "rounds"),
    ],
)
def test_bad_input_is_named(call, words):
    with pytest.raises(InputError, match=words):
        call()


def test_a_gain_that_is_not_finite_is_refused():
    class Broken(Filter):
        def gain(self, t, regularization):
            return np.where(t > regularization, 1 / t, np.nan)

    with pytest.raises(InputError, match="NaN or infinite"):
        Broken().gains(np.array([1.0, 0.1]), np.array([[0.5]]), np.ones((2, 1)))
