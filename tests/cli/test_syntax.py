"""Formulas, laws and rounded numbers, against Python's arithmetic and SciPy's quantiles."""

import contextlib
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from riesz import InputError
from riesz.cli.formula import formula
from riesz.cli.inputs import parse_inputs
from riesz.phrases import with_error

quick = settings(max_examples=200, deadline=None, derandomize=True)
POINT = np.array([[0.3, -1.7]])

# Pairs of a formula and its value at POINT, built up side by side.
leaves = st.sampled_from([("x", 0.3), ("y", -1.7), ("pi", math.pi), ("2", 2.0), ("1e-1", 0.1)])
formulas = st.recursive(
    leaves,
    lambda parts: st.one_of(
        st.builds(lambda a, b: (f"({a[0]}) + {b[0]}", a[1] + b[1]), parts, parts),
        st.builds(lambda a, b: (f"({a[0]})*({b[0]})", a[1] * b[1]), parts, parts),
        st.builds(lambda a: (f"-({a[0]})^2", -(a[1] ** 2)), parts),
        st.builds(lambda a: (f"atan({a[0]})", math.atan(a[1])), parts),
        st.builds(lambda a, b: (f"max({a[0]}, {b[0]}, 0)", max(a[1], b[1], 0)), parts, parts),
    ),
    max_leaves=8,
)


@quick
@given(formulas)
def test_a_formula_has_its_value(pair):
    text, value = pair
    assert formula(text, ["x", "y"])(POINT)[0] == pytest.approx(value, rel=1e-9, abs=1e-9)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1/2", 0.5),
        ("2^-1", 0.5),
        ("2^3^2", 512),
        ("(x > 0) + (y < 0)", 2),
        ("0 < x < 0.2", 0),
        ("x > 0 and not y > 0", 1),
        ("(x > 0) & (y > 0)", 0),
        ("x if y > 0 else 7", 7),
        ("gamma(5) + erf(0)", 24),
        ("exp(1j*pi)", -1),
        ("9^9^9^9", math.inf),
    ],
)
def test_arithmetic(text, value):
    assert formula(text, ["x", "y"])(POINT)[0] == pytest.approx(value)


@pytest.mark.parametrize(
    "text", ["x.real", "print(x)", "x[0]", "'a'", "lambda: 1", "2x", "sin(x, y)"]
)
def test_only_arithmetic_is_accepted(text):
    with pytest.raises(InputError):
        formula(text, ["x", "y"])


@pytest.mark.parametrize(
    ("law", "reference"),
    [
        ("uniform(990, 1110)", stats.uniform(990, 120)),
        ("uniform(loc=990, scale=120)", stats.uniform(990, 120)),
        ("Normal(1, sd=2)", stats.norm(1, 2)),
        ("norm(1, 2)", stats.norm(1, 2)),
        ("gamma(a=2, scale=3)", stats.gamma(2, scale=3)),
        ("lognorm(s=1, scale=exp(7.71))", stats.lognorm(1, scale=math.exp(7.71))),
        ("beta(2, 5)", stats.beta(2, 5)),
        ("binom(n=10, p=1/3)", stats.binom(10, 1 / 3)),
    ],
)
def test_a_law_has_its_quantiles(law, reference):
    levels = np.array([0.1, 0.5, 0.8])
    _, measure = parse_inputs([f"x={law}"])
    np.testing.assert_allclose(measure.from_unit(levels[:, None])[:, 0], reference.ppf(levels))


def test_a_lognormal_has_its_mean_and_deviation():
    _, law = parse_inputs(["x=lognormal(sd=270, mean=500)"])
    reference = stats.lognorm(law.sigma, law.loc, law.scale)
    np.testing.assert_allclose([reference.mean(), reference.std()], [500, 270])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("uniform(0,1)", "needs a name"),
        ("gamma(a=2)", "needs a name"),
        ("x=uniform(1,0)", "low must be below high"),
        ("x=uniform(0,5,1,5)", "decimal point"),
        ("x=normal(0,-1)", "sd must be above zero"),
        ("x=gamma(2,3)", r"Write gamma\(a=…"),
        ("x=gamma(a=-1)", "gamma"),
        ("x=lognormal(0,1)", "those of its logarithm, write lognorm"),
        ("x=lognormal(mean=0,sd=1)", "above zero"),
        ("x=lognormal(mean=1,sd=-1)", "above zero"),
        ("x=weibull(2)", "Did you mean"),
    ],
)
def test_a_bad_law_is_explained(text, message):
    with pytest.raises(InputError, match=message):
        parse_inputs([text])


PIECES = [
    *"xy01(),=-^*/<&. ",
    "1e999",
    "2j",
    "sin",
    "min",
    "floor",
    "uniform(",
    "normal(",
    "beta(",
    "a=",
]


@quick
@given(st.lists(st.sampled_from(PIECES), max_size=9).map("".join) | st.text(max_size=8))
def test_any_text_is_understood_or_refused_clearly(text):
    with contextlib.suppress(InputError):
        assert len(formula(text, ["x", "y"])(POINT)) == 1
    for law in (text, f"uniform({text})", f"binom({text})"):
        with contextlib.suppress(InputError):
            assert parse_inputs([f"x={law}"])[0] == ["x"]


@quick
@given(st.floats(-1e200, 1e200), st.floats(1e-200, 1e200))
def test_rounding_keeps_two_digits_of_the_error(value, error):
    shown, bar = map(float, with_error(value, error).split(" ± "))
    assert bar == pytest.approx(error, rel=0.051)
    assert abs(shown - value) <= 0.051 * error + 1e-15 * abs(value)
