"""A formula's derivatives in the coordinates of its two points, for every pair."""

import numpy as np

from riesz.checks import Array
from riesz.engines.derivatives import derivative
from riesz.engines.formula import FOLDED, Formula, X, Y
from riesz.engines.numpy_engine import evaluate
from riesz.engines.program import Program
from riesz.engines.trace import Expr
from riesz.runtime.devices import namespace


def gradient(formula: Formula, left: Array, right: Array) -> Array:
    """∂/∂x_j, of shape (n, m, d)."""
    folded, (along_x,) = _fold_slopes(formula, left, right, derivative(formula.term, X))
    (slope,) = evaluate(Program(derivative(formula.finish, FOLDED)), folded=folded)
    return slope * along_x


def mixed_partials(formula: Formula, left: Array, right: Array) -> Array:
    """∂²/∂x_j∂y_j, of shape (n, m, d)."""
    in_x, in_y = derivative(formula.term, X), derivative(formula.term, Y)
    folded, slopes = _fold_slopes(formula, left, right, in_x, in_y, derivative(in_x, Y))
    along_x, along_y, along_both = slopes
    first = derivative(formula.finish, FOLDED)
    slope, curvature = evaluate(Program(first, derivative(first, FOLDED)), folded=folded)
    return curvature * along_x * along_y + slope * along_both


def _fold_slopes(formula: Formula, left: Array, right: Array, *slopes: Expr) -> tuple[Array, list]:
    """The folded value, and its derivatives given those of one term."""
    p = namespace(left).asarray(formula.coordinate_parameter, left.dtype)
    terms, *values = evaluate(Program(formula.term, *slopes), x=left[:, None], y=right[None], p=p)
    others = np.ones_like(terms)
    if formula.fold == "add":
        return terms.sum(axis=-1, keepdims=True), [others * value for value in values]
    # The product of the other terms, without dividing by one that may be zero.
    others[..., 1:] *= terms[..., :-1].cumprod(axis=-1)
    others[..., :-1] *= terms[..., :0:-1].cumprod(axis=-1)[..., ::-1]
    return terms.prod(axis=-1, keepdims=True), [others * value for value in values]
