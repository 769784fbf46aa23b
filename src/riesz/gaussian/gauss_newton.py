"""Fitting a model that is not linear in its unknowns, by solving its tangent again and again.

About the unknowns θ, the model is m(θ) + Jδ. A linear fit to y − m(θ) gives δ, and θ moves along
it. See Björck, *Numerical Methods for Least Squares Problems* (1996), section 9.2.

`gauss_newton` is that iteration, whatever solves the tangent: a `LinearModel` where there is a
prior, or `LeastSquares` where there is none.
"""

from collections.abc import Callable, Sequence
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from scipy.linalg import lapack

from riesz.checks import Array
from riesz.gaussian import cross_validation

# The shares of a step that a backtracking search tries.
LENGTHS = (1.0, 0.3, 0.05)
# Tried in turn, as shares of the diagonal of JᵀJ. The first only outweighs its rounding.
DAMPINGS = (1e-13, 1e-10, 1e-7)

Point = TypeVar("Point")
Tangent = TypeVar("Tangent")


class Iterate(NamedTuple, Generic[Point, Tangent]):
    """Where the iteration ended, the last tangent that it solved, and whether it had settled."""

    point: Point
    tangent: Tangent
    converged: bool


def gauss_newton(
    start: Point,
    solve: Callable[[Point], Tangent],
    move: Callable[[Point, Tangent, float], Point],
    settled: Callable[[Point, Point], bool],
    most_steps: int,
    *,
    misfit: Callable[[Point], float] | None = None,
    lengths: Sequence[float] = LENGTHS,
) -> Iterate[Point, Tangent]:
    """Iterate from `start`. A point holds the unknowns and whatever else the caller carries along.

    Parameters
    ----------
    solve : callable
        Fits the tangent at a point.
    move : callable
        Gives the point that lies this share of the way to the tangent's solution.
    settled : callable
        Says, from the points before and after a step, whether that step is the last.
    misfit : callable, optional
        If it is given, a step takes the first of `lengths` that does not raise it, and the
        iteration ends where there is none.
    lengths : sequence of float
        Without a misfit, as when each tangent learns its own prior, these are the shares of the
        first steps in turn, and the last serves for all later ones.

    Examples
    --------
    >>> root = gauss_newton(
    ...     1.0,
    ...     solve=lambda x: (2 - x**2) / (2 * x),
    ...     move=lambda x, step, length: x + length * step,
    ...     settled=lambda before, after: abs(after - before) < 1e-9,
    ...     most_steps=9,
    ...     misfit=lambda x: (2 - x**2) ** 2,
    ... )
    >>> round(root.point, 6), root.converged
    (1.414214, True)
    """
    point = start
    for count in range(most_steps):
        tangent = solve(point)
        for length in lengths if misfit else [lengths[min(count, len(lengths) - 1)]]:
            moved = move(point, tangent, length)
            if not misfit or misfit(moved) <= misfit(point):
                break
        else:
            return Iterate(point, tangent, True)
        if settled(point, moved):
            return Iterate(moved, tangent, True)
        point = moved
    return Iterate(point, tangent, False)


class LeastSquares:
    """δ = (JᵀJ + D)⁻¹Jᵀr on the host, where the diagonal D is the least that allows Cholesky.

    That is Marquardt's damping. It lets J have directions that change nothing, as when one factor
    of a product grows and another shrinks.

    Attributes
    ----------
    columns : (unknowns, n) array
        Jᵀ.
    whitener : (unknowns, unknowns) array
        L⁻¹, where LLᵀ = JᵀJ + D. It is lower triangular, so its corners serve the nested models.
    """

    def __init__(self, columns: Array) -> None:
        gram = columns @ columns.T
        diagonal = np.einsum("ii->i", gram)
        scale = diagonal + 1e-5 * diagonal.max() + 1e-280
        for damping in DAMPINGS:
            diagonal += damping * scale
            # One integral solves thousands of these, most so small that a wrapper would dominate.
            factor, failed = lapack.dpotrf(gram, lower=True)
            if not failed:
                self.columns, self.whitener = columns, lapack.dtrtri(factor, lower=True)[0]
                self._damping = damping * scale
                return
        raise np.linalg.LinAlgError("The Jacobian is not finite.")

    def solve(self, residuals: Array) -> Array:
        """Return the δ that best explains these residuals."""
        return (self.whitener @ (self.columns @ residuals)) @ self.whitener

    def influence(self, gradient: Array) -> Array:
        """Return the weight of each value in a functional that has this gradient."""
        return ((self.whitener @ gradient) @ self.whitener) @ self.columns

    def leverage(self) -> Array:
        """Return the diagonal of the hat matrix."""
        white = self.whitener @ self.columns
        return np.einsum("pn,pn->n", white, white).clip(max=1 - 1e-14)

    def unchecked(self, leverage: Array) -> Array:
        """Return the rows that alone determine some direction of δ.

        With v = (JᵀJ + D)⁻¹J_i, the hat matrix has h_ii (1 − h_ii) = vᵀDv + Σ_{j≠i} h_ij². Where
        the first term is the larger, only the damping keeps h_ii below 1, and the row's residual
        is nil whatever its value.
        """
        high = np.flatnonzero(leverage > cross_validation.HIGH_LEVERAGE)
        V = self.whitener.T @ (self.whitener @ self.columns[:, high])
        others = V.T @ self.columns
        others[np.arange(len(high)), high] = 0
        return high[self._damping @ V**2 > (others**2).sum(1)]
