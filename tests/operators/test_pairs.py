"""Each operator against a pair (f, Af) that is known in closed form."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse, special
from scipy.sparse.linalg import aslinearoperator

from riesz import InputError
from riesz import operators as op

UNIT = np.random.default_rng(0).uniform(size=23)
PAIRS = np.random.default_rng(1).uniform(size=(40, 2))
SQUARE = ((-1, 2), (-1, 2))


def normal(u, sd):
    return np.exp(-(u**2) / (2 * sd**2)) / (sd * np.sqrt(2 * np.pi))


def tilted(shifts, covariance):
    exponent = np.einsum("ni,ij,nj->n", shifts, np.linalg.inv(covariance), shifts)
    return np.exp(-exponent / 2) / (2 * np.pi * np.sqrt(np.linalg.det(covariance)))


def cole_cole(tau, alpha=0.8):
    return np.sin(alpha * np.pi) / (
        2 * np.pi * (np.cosh(alpha * np.log(tau)) + np.cos(alpha * np.pi))
    )


def inverse_gamma(T):
    return np.exp(-1 / T) / T**2


def ray_through_blob(x):
    return normal(x[:, 1] - 0.2 * np.cos(x[:, 0]) + 0.1 * np.sin(x[:, 0]), 0.15)


BLUR, BLOB = np.array([[0.02, 0.01], [0.01, 0.03]]), 0.04 * np.eye(2)
# name: operator, x, f, Af, tolerance
CASES = {
    "kink": (
        op.Fredholm(lambda x, t: np.minimum(x, t) * (1 - np.maximum(x, t)), (0, 1)),
        UNIT,
        lambda t: np.sin(np.pi * t),
        lambda x: np.sin(np.pi * x) / np.pi**2,
        1e-9,
    ),
    "jump off the diagonal": (
        op.Fredholm(lambda x, t: t < x * x, (0, 1)),
        UNIT,
        np.exp,
        lambda x: np.expm1(x * x),
        1e-8,
    ),
    "logarithmic singularity": (
        op.Fredholm(lambda x, t: np.log(abs(x - t)), (0, 1)),
        UNIT,
        np.ones_like,
        lambda x: x * np.log(x) + (1 - x) * np.log(1 - x) - 1,
        1e-8,
    ),
    "complex": (
        op.Fredholm(lambda x, t: np.exp(1j * x * t), (-9, 9)),
        3 * UNIT,
        lambda t: normal(t, 1),
        lambda x: np.exp(-x * x / 2),
        1e-8,
    ),
    "log scale": (
        op.Fredholm(lambda x, t: t**x, (1, 5), scale="log"),
        UNIT,
        np.sqrt,
        lambda x: (5 ** (x + 0.5) - 1) / (x + 0.5),
        1e-9,
    ),
    "volterra": (
        op.Volterra(lambda x, t: np.exp(t - x), (0, 1)),
        UNIT,
        np.exp,
        np.sinh,
        1e-9,
    ),
    "half integral": (
        op.Volterra(lambda x, t: 1 / np.sqrt(x - t), (0, 1)),
        UNIT,
        lambda t: t,
        lambda x: 4 / 3 * x**1.5,
        1e-6,
    ),
    "blur narrower than a cell": (
        op.Convolution(lambda u: normal(u, 1e-5), (-1, 2)),
        UNIT,
        np.cos,
        np.cos,
        1e-7,
    ),
    "tilted blur": (
        op.Convolution(lambda u: tilted(u, BLUR), SQUARE),
        PAIRS,
        lambda t: tilted(t - 0.5, BLOB),
        lambda x: tilted(x - 0.5, BLUR + BLOB),
        1e-3,
    ),
    "separable blur": (
        op.Convolution(lambda u, v: normal(u, 0.1) * normal(v, 0.2), SQUARE),
        PAIRS,
        lambda t: tilted(t - 0.5, BLOB),
        lambda x: tilted(x - 0.5, BLOB + np.diag([0.01, 0.04])),
        1e-3,
    ),
    "decay": (op.Decay((1e-2, 1e6)), 9 * UNIT, inverse_gamma, lambda x: (1 + x) ** -2, 1e-8),
    "laplace": (
        op.Laplace((1e-6, 100)),
        9 * UNIT,
        lambda g: g * g * np.exp(-g),
        lambda x: (1 + x) ** -2,
        1e-8,
    ),
    "recovery": (
        op.Recovery((1e-2, 1e6), 1.8),
        9 * UNIT,
        inverse_gamma,
        lambda x: 1 - 1.8 / (1 + x) ** 2,
        1e-8,
    ),
    "impedance": (
        op.Impedance((1e-12, 1e12)),
        UNIT,
        cole_cole,
        lambda x: 1 / (1 + (2j * np.pi * x) ** 0.8),
        1e-6,
    ),
    "abel": (
        op.Abel(2.0),
        np.append(4 * UNIT - 2, [0, 1e-3, 2]),
        lambda r: np.exp(-r * r),
        lambda x: np.sqrt(np.pi) * np.exp(-x * x) * special.erf(np.sqrt(4 - x * x)),
        1e-7,
    ),
    **{
        f"heat after {time}": (
            op.Heat(time, (1, 3)),
            1 + 2 * UNIT,
            lambda t: np.sin(np.pi * (t - 1)),
            lambda x, time=time: np.sin(np.pi * (x - 1)) * np.exp(-time * np.pi**2),
            1e-8,
        )
        for time in (1e-7, 0.039, 0.041, 1.0)
    },
    "radon": (
        op.Radon(1.0),
        np.vstack([PAIRS * [7, 2] - 1, [[0, 0], [np.pi / 2, 0.5], [1, 1]]]),
        lambda t: tilted(t - [0.2, -0.1], 0.15**2 * np.eye(2)),
        ray_through_blob,
        1e-3,
    ),
    "product": (
        op.Product(op.Recovery((1e-2, 1e3)), op.Decay((1e-2, 1e3))),
        PAIRS,
        lambda t: inverse_gamma(t).prod(1),
        lambda x: (1 - 2 / (1 + x[:, 0]) ** 2) / (1 + x[:, 1]) ** 2,
        1e-3,
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_analytic_pair(name):
    operator, x, f, image, rtol = CASES[name]
    op.check_operator(operator, x, f, image(x), rtol=rtol)


@pytest.mark.parametrize("form", [np.asarray, sparse.coo_matrix, aslinearoperator])
@pytest.mark.parametrize("grid", [np.geomspace(1, 9, 12), ([0, 1, 3], [0, 1, 2, 5])])
def test_matrix_takes_every_form(form, grid):
    A, rows = np.random.default_rng(0).normal(size=(20, 12)), [3, 3, 19, 0]
    operator = op.Matrix(form(A), grid)
    op.check_operator(operator, rows, lambda t: np.arange(12.0), A[rows] @ np.arange(12))


@settings(deadline=None, max_examples=25)
@given(st.floats(0, 1), st.sampled_from([1, 3]))
def test_a_jump_is_found_wherever_it_lies(edge, degree):
    operator = op.Fredholm(lambda x, t: 1.0 + (t < x - 5), (0, 1))
    grid = operator.grid(17, degree)
    found = operator.matrix(np.array([5 + edge]), grid) @ grid.nodes
    assert found[0] == pytest.approx((1 + edge**2) / 2, abs=1e-7)


def test_the_check_catches_a_crude_rule_and_a_wrong_pair():
    class Crude(op.Fredholm):
        def matrix(self, x, grid):
            return self.a(x[:, None], grid.nodes) / grid.size

    with pytest.raises(AssertionError, match="changes with the grid"):
        op.check_operator(Crude(np.minimum, (0, 1)), UNIT)
    with pytest.raises(AssertionError, match="misses the expected"):
        op.check_operator(op.Fredholm(np.minimum, (0, 1)), UNIT, np.ones_like, UNIT)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: op.Decay((0, 1)), "above zero"),
        (lambda: op.Decay((2, 1)), "lower < upper"),
        (lambda: op.Decay((1, 2))(np.sin, [1, -3]), "-3 at row 1"),
        (lambda: op.Decay.around([0, -1]), "no positive"),
        (lambda: op.Abel(1)(np.sin, [1.5]), "outside the range"),
        (lambda: op.Abel(-1), "radius"),
        (lambda: op.Radon(1)(np.sin, [0.5, 0.5]), "pairs"),
        (lambda: op.Radon(1)(np.sin, [[0, 2]]), "offset"),
        (lambda: op.Fredholm(np.eye(2), (0, 1)), "a must be a function"),
        (lambda: op.Fredholm(min, (0, 1))(np.sin, UNIT), "np.vectorize"),
        (lambda: op.Fredholm(lambda x, t: np.sqrt(x - t), (0, 1))(np.sin, UNIT), "NaN at"),
        (lambda: op.Fredholm(lambda x, t: np.exp(x * t), (0, 1))(np.sin, [1e4]), "infinite"),
        (lambda: op.Matrix(np.eye(3), [0, 1]), "one column for each"),
        (lambda: op.Matrix(np.eye(3), [0, 2, 1]), "increasing"),
        (lambda: op.Matrix(np.eye(3), [0, 1, 2])(np.sin, [0.5]), "row numbers"),
        (lambda: op.Product(op.Radon(1), op.Abel(1)), "on a line"),
    ],
)
def test_bad_input_is_named(call, words):
    with pytest.raises(InputError, match=words):
        call()
