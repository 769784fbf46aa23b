"""The nearest non-negative point to a Gaussian's mean or draw, in that Gaussian's own metric.

Where the Gaussian is the posterior of a Tikhonov problem, the point nearest to its mean solves
that problem under the constraint. The points nearest to its draws spread as the uncertainty
does, and unlike draws of a truncated Gaussian they can be exactly zero.
"""

import numpy as np
from scipy.optimize import nnls

from riesz.checks import Array

# An entry with this share of the largest spread cannot move, so it constrains nothing.
FIXED = 1e-12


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
