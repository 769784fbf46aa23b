"""One call that tests an operator."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse.linalg import aslinearoperator

from riesz.checks import Array
from riesz.operators.base import Operator


def check_operator(
    operator: Operator,
    x: Any,
    f: Callable[[Array], Array] | None = None,
    expected: Any = None,
    *,
    rtol: float = 1e-6,
) -> None:
    """Raise AssertionError, with the reason, unless the operator is fit for `invert`.

    The matrix must have the right shape, be finite, treat each x on its own, agree with its
    adjoint, and integrate a function that two grids both hold exactly to the same values.

    Parameters
    ----------
    operator, x
        The operator, and places of measurement like those of real data.
    f, expected
        A function and its exact (Af)(x), if such a pair is known.
    rtol
        The tolerance, relative to the largest value compared.

    Examples
    --------
    >>> from riesz.operators import Fredholm
    >>> x = np.linspace(0, 1, 9)
    >>> check_operator(Fredholm(np.minimum, (0, 1)), x, np.ones_like, x - x**2 / 2)
    """

    def agree(found: Array, wanted: Array, fault: str) -> None:
        gap, size = np.max(abs(found - wanted)), np.max(abs(wanted))
        if not gap <= rtol * size:
            raise AssertionError(f"{operator.name} {fault}: off by {gap:.2g} in {size:.2g}.")

    x, rng = operator.as_x(x), np.random.default_rng(0)
    coarse = operator.grid(65, degree=1)
    A, values = aslinearoperator(operator.matrix(x, coarse)), rng.uniform(size=coarse.size)
    if A.shape != (len(x), coarse.size):
        raise AssertionError(f"The matrix has shape {A.shape}, not {(len(x), coarse.size)}.")
    data = A @ values
    if not np.isfinite(data).all():
        raise AssertionError(f"The matrix is not finite at x = {x[~np.isfinite(data)][0]}.")
    agree(operator.apply(x[::-2], coarse, values), data[::-2], "depends on the other rows of x")
    agree(values @ A.rmatvec(data), np.vdot(data, data), "disagrees with its adjoint")

    # A straight line in each coordinate is exact on every grid, so only quadrature can differ.
    def ramp(size: int, degree: int) -> Array:
        grid = operator.grid(size, degree)
        sides = [1 + (axis.knots - axis.knots[0]) / axis.span for axis in grid.axes]
        return operator.apply(x, grid, np.outer(*sides).ravel() if sides[1:] else sides[0])

    agree(ramp(150, 3 if operator.dim == 1 else 1), ramp(65, 1), "changes with the grid")
    if f is not None:
        agree(operator(f, x), np.asarray(expected), "misses the expected values")
