"""Random formulas keep their value when traced, and their derivatives match mpmath's."""

import mpmath
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from riesz.engines.derivatives import derivative
from riesz.engines.formula import FOLDED, PRODUCT, Formula
from riesz.engines.numpy_engine import evaluate
from riesz.engines.program import Program
from riesz.engines.selection import load
from riesz.engines.trace import as_expr

# Each takes a library of functions and two operands, and is smooth everywhere.
SMOOTH = [
    lambda m, a, b: a + b,
    lambda m, a, b: a - b,
    lambda m, a, b: a * b,
    lambda m, a, b: -a / (1 + b**2),
    lambda m, a, b: m.exp(m.sin(a)) * m.cos(b),
    lambda m, a, b: m.log(1 + a * a) / 3,
    lambda m, a, b: m.sqrt(2 + m.sin(a)) + (1 + b * b) ** -1.5,
    lambda m, a, b: abs(2 + m.cos(a)) ** m.sin(b),
]
trees = st.recursive(
    st.sampled_from(["x", "x", 0, 1, -0.7]),
    lambda smaller: st.tuples(st.sampled_from(SMOOTH), smaller, smaller),
    max_leaves=8,
)


def value(tree, library, x, number):
    if isinstance(tree, tuple):
        return tree[0](library, *(value(branch, library, x, number) for branch in tree[1:]))
    return x if tree == "x" else number(tree)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(trees, st.floats(-2, 2))
def test_values_and_two_derivatives(tree, x):
    traced = value(tree, np, FOLDED, as_expr)
    first = derivative(traced, FOLDED)
    found = evaluate(Program(traced, first, derivative(first, FOLDED)), folded=x)
    expected = mpmath.diffs(lambda t: value(tree, mpmath, t, mpmath.mpf), x, 2)
    assert found == pytest.approx([float(each) for each in expected], rel=1e-9, abs=1e-9)


@pytest.mark.parametrize(("dtype", "reach"), [(np.float64, 500), (np.float32, 60)])
def test_the_compiled_exponential_and_logarithm(dtype, reach):
    def compiled(function, x):
        formula = Formula(PRODUCT, function(FOLDED))
        return load("numba").matrix(formula, np.ones((1, 1), dtype), x[:, None])[0]

    x, eps = np.linspace(-reach, reach, 10_001, dtype=dtype), np.finfo(dtype).eps
    assert (abs(compiled(np.exp, x) / np.exp(x.astype(float)) - 1) < eps * (3 + abs(x))).all()
    np.testing.assert_allclose(compiled(np.log, np.exp(x)), x, rtol=3 * eps, atol=3 * eps)
    assert compiled(np.exp, np.array([0, -1e30, -np.inf], dtype)).tolist() == [1, 0, 0]
