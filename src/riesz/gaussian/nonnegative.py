"""The nearest non-negative point to a Gaussian's mean or draw, in that Gaussian's own metric.

Where the Gaussian is the posterior of a Tikhonov problem, the point nearest to its mean solves
that problem under the constraint. The points nearest to its draws spread as the uncertainty
does, and unlike draws of a truncated Gaussian they can be exactly zero.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from riesz.checks import Array
from riesz.gaussian.profile import Functional, profile_limit

# An entry with this share of the largest spread cannot move, so it constrains nothing.
FIXED = 1e-12


class NonNegative(NamedTuple):
    """The unknowns are mean + root @ z for standard normal z. The first `size` are f, and f ≥ 0."""

    mean: Array  # (unknowns, 1)
    root: Array
    size: int

    def nearest(self, steps: Array) -> tuple[Array, Array]:
        """Return the feasible points that are nearest to those at z = steps, and their own z."""
        points, moves = project(self.mean + self.root @ steps, self.root, self.size)
        return points, steps + moves

    def mode(self) -> tuple[Array, Array]:
        return self.nearest(np.zeros((self.root.shape[1], 1)))

    def profile_interval(self, functional: Functional, budget: float) -> list[float]:
        """Return the range of a functional over all f ≥ 0 within the budget of the least ‖z‖²."""
        mode, origin = self.mode()

        def tilted(direction: Array, tilt: float) -> tuple[Array, float]:
            pull = self.root[: self.size].T @ direction[:, None]
            f, z = self.nearest(tilt * pull / (np.linalg.norm(pull) or 1))
            return f[: self.size, 0], np.sum((z - origin) * (z + origin))

        f = mode[: self.size, 0]
        return [profile_limit(tilted, functional, f, side, budget) for side in (-1, 1)]


def project(points: Array, root: Array, constrained: int) -> tuple[Array, Array]:
    """Move each column by root @ z, with the least ‖z‖ that makes its first entries non-negative.

    This is Lawson and Hanson's least-distance problem, whose dual needs no inverse of the
    covariance. So it is safe for the smoothest kernels, and quickest for them.

    Returns
    -------
    The moved points, and z for each.

    Examples
    --------
    >>> moved, z = project(np.array([[-3.0], [1.0]]), np.array([[1.0], [2.0]]), 2)
    >>> moved.ravel().round(9), z.round(9)
    (array([0., 7.]), array([[3.]]))
    """
    spread = np.linalg.norm(root[:constrained], axis=1)
    movable = np.flatnonzero(spread > FIXED * spread.max(initial=0))
    system = np.zeros((root.shape[1] + 1, len(movable)))
    system[:-1] = (root[movable] / spread[movable, None]).T
    target = np.zeros(len(system))
    target[-1] = 1
    steps = np.zeros((root.shape[1], points.shape[1]))
    for column, point in enumerate(points.T):
        shortfall = -point[movable] / spread[movable]
        worst = shortfall.max(initial=0)
        if worst > 0:
            system[-1] = shortfall / worst
            residual = system @ nnls(system, target, maxiter=50 * len(movable))[0] - target
            steps[:, column] = residual[:-1] * worst / (residual @ residual)
    moved = points + root @ steps
    moved[:constrained] = np.maximum(moved[:constrained], 0)
    return moved, steps
