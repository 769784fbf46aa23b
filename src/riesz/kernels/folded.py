"""Kernels given by a formula, from which the engines get matrices, products and derivatives."""

import math
from functools import cached_property, partial, reduce
from typing import Any

import numpy as np

from riesz.checks import Array
from riesz.engines import numpy_engine
from riesz.engines.doubledouble import DoubleDouble, exactly, nearest_float
from riesz.engines.formula import Formula
from riesz.engines.pairwise_slopes import gradient, mixed_partials
from riesz.engines.selection import engine_for
from riesz.engines.tiling import Block
from riesz.kernels.base import Kernel
from riesz.runtime import memory
from riesz.runtime.devices import namespace
from riesz.runtime.threads import slices

# Derivatives in one batch. Each needs several temporaries.
_SLOPES_AT_ONCE = 2**18


class Folded(Kernel):
    """A kernel of the shape finish(fold over j of term(x_j, y_j)). Subclasses define `trace`."""

    def trace(self, dim: int) -> Formula:
        """Record the formula for points with this many coordinates."""
        raise NotImplementedError(f"{type(self).__name__} must define trace(dim).")

    def formula(self, dim: int) -> Formula:
        """The formula, traced once."""
        if dim not in self._formulas:
            self._formulas[dim] = self.trace(dim)
        return self._formulas[dim]

    @cached_property
    def _formulas(self) -> dict[int, Formula]:
        return {}

    def prepare_pair(self, X: Array, Y: Array) -> tuple[Array, Array]:
        """Both sets in the formula's coordinates. One set stays one object."""
        prepared = self.prepare(X)
        return prepared, prepared if Y is X else self.prepare(Y)

    def block(self, X: Array, Y: Array) -> Array:
        return self.matrix(X, Y)

    def matrix(self, X: Array, Y: Array) -> Array:
        formula = self.formula(X.shape[1])
        return engine_for(formula, X, Y).matrix(formula, *self.prepare_pair(X, Y))

    def product(self, X: Array, Y: Array, v: Array) -> Array:
        formula = self.formula(X.shape[1])
        return engine_for(formula, X, Y).product(formula, *self.prepare_pair(X, Y), v)

    def diagonal(self, X: Any) -> Array:
        X = self.checked(X, "X")
        return numpy_engine.diagonal(self.formula(X.shape[1]), self.prepare(X))

    def can_pair(self, dim: int) -> bool:
        formula = self.formula(dim or np.size(getattr(self, "importance", 1)))
        steps = formula.term_program.code.steps + formula.finish_program.code.steps
        return not any(step.op in ("lookup", "sin", "cos") for step in steps)

    def paired(self, x: Any, y: Any) -> Any:
        dim = x.shape[-1]
        formula, stretch = self.formula(dim), self.stretch(np.zeros((1, dim)))
        literal = exactly if isinstance(x, DoubleDouble) else float
        evaluate = partial(numpy_engine.evaluate, literal=literal)
        if (stretch != 1).any():
            centre = nearest_float(y).reshape(-1, dim)[0]
            x, y = (x - centre) * stretch, (y - centre) * stretch
        terms = (
            evaluate(formula.term_program, x=x[..., j], y=y[..., j], p=p)[0]
            for j, p in enumerate(np.broadcast_to(formula.coordinate_parameter, dim).tolist())
        )
        return evaluate(formula.finish_program, folded=reduce(getattr(np, formula.fold), terms))[0]

    def gradient(self, X: Any, Y: Any) -> Array:
        X, Y = self.checked_pair(X, Y)
        formula, stretch = self.formula(X.shape[1]), self.stretch(X)
        return self._by_rows(lambda A, B: gradient(formula, A, B) * stretch, X, Y, X.shape[1])

    def mixed_laplacian(self, X: Any, Y: Any) -> Array:
        X, Y = self.checked_pair(X, Y)
        formula, squares = self.formula(X.shape[1]), self.stretch(X) ** 2
        return self._by_rows(lambda A, B: (mixed_partials(formula, A, B) * squares).sum(-1), X, Y)

    def _by_rows(self, block: Block, X: Array, Y: Array, *depth: int) -> Array:
        """Fill an array of shape (n, m, *depth) from a few prepared rows at a time."""
        shape = (len(X), len(Y), *depth)
        what = f"An array of derivatives of shape {shape}"
        memory.require(math.prod(shape) * X.itemsize, what, "Pass X in parts.")
        out = namespace(X).empty(shape, X.dtype)
        X, Y = self.prepare_pair(X, Y)
        for rows in slices(len(X), _SLOPES_AT_ONCE // max(Y.size, 1)):
            out[rows] = block(X[rows], Y)
        return out

    def stretch(self, X: Array) -> Array:
        """The factor by which `prepare` multiplies each coordinate."""
        return namespace(X).ones(X.shape[1], X.dtype)
