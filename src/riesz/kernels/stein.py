"""Stein kernels, whose mean is zero under a law known only by its score."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from riesz.checks import Array
from riesz.engines.derivatives import derivative
from riesz.engines.formula import FOLDED, Formula
from riesz.engines.numpy_engine import evaluate, fold
from riesz.engines.program import Program
from riesz.engines.tiling import matrix_by_blocks, product_by_blocks
from riesz.errors import InputError
from riesz.kernels.base import Kernel, as_kernel
from riesz.kernels.radial import Radial
from riesz.measures import Measure, Unnormalized


@dataclass(frozen=True, eq=False)
class Stein(Kernel):
    """k₀(x, y) = ∇_x·∇_y k + s(x)·∇_y k + s(y)·∇_x k + s(x)·s(y) k, for a score s = ∇ log p.

    Every function of its space has mean zero under p, if p vanishes at the edge of its support.

    Parameters
    ----------
    kernel : Kernel
        Twice differentiable.
    score : callable or Unnormalized
        Maps points of shape (n, d) to gradients of the same shape.

    Examples
    --------
    >>> from riesz.kernels import Gaussian
    >>> Stein(Gaussian(), lambda x: -x)([[2.0]])
    array([[5.]])
    """

    kernel: Kernel
    score: Callable[[Array], Array]

    def __post_init__(self) -> None:
        as_kernel(self.kernel)
        law = self.score if isinstance(self.score, Unnormalized) else Unnormalized(self.score)
        object.__setattr__(self, "score", law.score)

    def checked(self, X: Any, name: str) -> Array:
        X = self.kernel.checked(X, name).astype(float, copy=False)
        # A kink at x = y shows as a second derivative that is not positive there.
        if not (self.kernel.mixed_laplacian(X[:1], X[:1]) > 0).all():
            raise InputError(
                f"Stein needs a kernel that is twice differentiable, which {self.kernel!r} is "
                "not. Use a smoother one, such as InverseQuadratic or Matern(2.5)."
            )
        return X

    def constant_mean(self, over: Measure) -> float | None:
        return 0.0 if isinstance(over, Unnormalized) and over.score == self.score else None

    def block(self, X: Array, Y: Array) -> Array:
        return self.matrix(X, Y)

    def matrix(self, X: Array, Y: Array) -> Array:
        return matrix_by_blocks(self.scored_block, *self._scored(X, Y))

    def product(self, X: Array, Y: Array, v: Array) -> Array:
        return product_by_blocks(self.scored_block, *self._scored(X, Y), v)

    def scored_block(self, left: Array, right: Array) -> Array:
        """`block` for rows that hold a point and then its score."""
        (X, S), (Y, T) = np.split(left, 2, axis=1), np.split(right, 2, axis=1)
        if isinstance(self.kernel, Radial):
            return self._radial_block(self.kernel, X, S, Y, T)
        return (
            self.kernel.mixed_laplacian(X, Y)
            + np.einsum("ijk,jk->ij", self.kernel.gradient(X, Y), T)
            + np.einsum("jik,ik->ij", self.kernel.gradient(Y, X), S)
            + (S @ T.T) * self.kernel.matrix(X, Y)
        )

    def _radial_block(self, kernel: Radial, X: Array, S: Array, Y: Array, T: Array) -> Array:
        """The same by matrix products: ∇_x k = −∇_y k is linear in x − y."""
        formula, stretch = kernel.formula(X.shape[1]), kernel.stretch(X)
        X, Y = kernel.prepare_pair(X, Y)
        r2 = fold(formula, X, Y)
        value, slope, curvature = evaluate(self._profile_program(formula), folded=r2)
        # Each derivative brings out one more factor of the stretch.
        X, Y = X * stretch, Y * stretch
        steepness = fold(formula, X, Y) if np.ndim(kernel.lengthscale) else r2 * stretch[0] ** 2
        drift = np.hstack([S, X]) @ np.hstack([Y, T]).T
        drift -= (S * X).sum(axis=1)[:, None] + (T * Y).sum(axis=1) + stretch @ stretch
        return value * (S @ T.T) + 2 * slope * drift - 4 * curvature * steepness

    def _profile_program(self, formula: Formula) -> Program:
        if formula not in self._programs:
            slope = derivative(formula.finish, FOLDED)
            self._programs[formula] = Program(formula.finish, slope, derivative(slope, FOLDED))
        return self._programs[formula]

    @cached_property
    def _programs(self) -> dict[Formula, Program]:
        return {}

    def _scored(self, X: Array, Y: Array) -> tuple[Array, Array]:
        """Call the user's score once for each set, on the calling thread."""
        scores = Unnormalized(self.score).scores
        left = np.hstack([X, scores(X)])
        return left, left if Y is X else np.hstack([Y, scores(Y)])
