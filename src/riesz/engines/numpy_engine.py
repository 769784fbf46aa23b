"""Run a formula by broadcasting. It needs no compiler, and it is the reference for the others."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from riesz.checks import Array
from riesz.engines.formula import PRODUCT, Formula
from riesz.engines.program import Program
from riesz.engines.tiling import matrix_by_blocks, product_by_blocks
from riesz.engines.trace import UFUNCS, where_positive
from riesz.runtime.devices import namespace
from riesz.runtime.threads import slices

_OPERATIONS: dict[str, Any] = {name: getattr(np, name) for name in UFUNCS}
# Up to this many coordinates, subtracting them is as quick as a matrix product.
_NARROW = 2
# A squared distance below this share of the squared norms has lost digits in a matrix product.
_CANCELLED = 0.005


def evaluate(program: Program, *, literal: Callable[[Any], Any] = float, **symbols: Any) -> list:
    """A program's outputs, for symbols of any type that takes NumPy's ufuncs."""

    def lookup(place: int, index: Any) -> Array:
        table = namespace(index).asarray(program.constants[place:], index.dtype)
        return table[index.astype(int)]

    others: dict[str, Any] = {
        "symbol": symbols.__getitem__,
        "literal": literal,
        "parameter": lambda place: literal(program.constants[place]),
        "lookup": lookup,
        "where_positive": where_positive,
    }
    # The side of a choice that is not taken may divide by zero.
    with np.errstate(divide="ignore", invalid="ignore", over="ignore", under="ignore"):
        return program.code.run(_OPERATIONS | others)


def fold(formula: Formula, X: Array, Y: Array) -> Array:
    """The sum or product of the terms, for every pair of rows."""
    if formula.folds_by_matmul and formula.term is PRODUCT:
        return X @ Y.T
    if formula.folds_by_matmul and X.shape[1] > _NARROW:
        return _squared_distances(X, Y)
    parameters = np.broadcast_to(formula.coordinate_parameter, X.shape[1]).tolist()
    terms = (
        evaluate(formula.term_program, x=x[:, None], y=y, p=p)[0]
        for x, y, p in zip(X.T, Y.T.copy(), parameters, strict=True)
    )
    folded = next(terms)
    for term in terms:
        folded = _OPERATIONS[formula.fold](folded, term)
    return folded


def diagonal(formula: Formula, X: Array) -> Array:
    """The formula at each row paired with itself."""
    parameters = namespace(X).asarray(formula.coordinate_parameter, X.dtype)
    (terms,) = evaluate(formula.term_program, x=X, y=X, p=parameters)
    folded = terms.sum(axis=1) if formula.fold == "add" else terms.prod(axis=1)
    return evaluate(formula.finish_program, folded=folded)[0]


def matrix(formula: Formula, X: Array, Y: Array) -> Array:
    """The formula at every pair of rows."""
    return matrix_by_blocks(partial(_block, formula), X, Y)


def product(formula: Formula, X: Array, Y: Array, v: Array) -> Array:
    """The matrix times v, without forming it."""
    return product_by_blocks(partial(_block, formula), X, Y, v)


def _block(formula: Formula, X: Array, Y: Array) -> Array:
    return evaluate(formula.finish_program, folded=fold(formula, X, Y))[0]


def _squared_distances(X: Array, Y: Array) -> Array:
    """|x|² + |y|² − 2x·y, with the pairs on which that cancels done again by subtraction."""
    norms = np.einsum("ij,ij->i", X, X)[:, None] + np.einsum("ij,ij->i", Y, Y)
    distances = (-2 * X) @ Y.T
    distances += norms
    norms *= _CANCELLED
    rows, columns = np.divmod(np.flatnonzero(~(distances >= norms)), max(len(Y), 1))
    for part in slices(len(rows), max(distances.size, 2**16) // X.shape[1]):
        differences = X[rows[part]] - Y[columns[part]]
        distances[rows[part], columns[part]] = np.einsum("ij,ij->i", differences, differences)
    return distances
