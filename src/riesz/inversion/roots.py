"""A kernel on an axis: its range of length scales, and the square root of its matrix."""

import numpy as np
from scipy.linalg import lapack, orth

from riesz.checks import Array
from riesz.errors import InputError
from riesz.kernels import Kernel
from riesz.operators import Axis

# What is left of a kernel matrix below this share of its diagonal is rounding.
NEGLIGIBLE = 1e-14
# The data must see each unpenalised function to this share of what they see best.
INDEPENDENT = 1e-9
# Length scales in widths of the domain: from a cell of the usual grid to a nearly straight line.
LENGTHS = 2.0 ** np.arange(-9, 3)


def root_at_nodes(kernel: Kernel, axis: Axis) -> tuple[Array, Array]:
    """Return F with F Fᵀ the kernel's matrix at the nodes, and its unpenalised functions there.

    F is the pivoted Cholesky factor. Those functions are orthogonal to F and to one another, and
    have a mean square of 1.
    """
    points = axis.knots[:, None]
    matrix, columns = kernel(points), kernel.null_space(points)
    if not np.isfinite(matrix).all():
        raise InputError(f"kernel={kernel!r} is not finite on the domain. Choose another.")
    null = points[:, :0]
    if columns is not None:
        null = orth(columns / np.maximum(abs(columns).max(axis=0), 1e-300))
        matrix = matrix - null @ (null.T @ matrix)
        matrix -= matrix @ null @ null.T
    upper, order, rank, _ = lapack.dpstrf(matrix.T, tol=NEGLIGIBLE * matrix.diagonal().max())
    factor = np.empty((len(axis), rank))
    factor[order - 1] = np.triu(upper[:rank]).T
    return factor, null * np.sqrt(len(axis))
