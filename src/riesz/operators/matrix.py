"""An operator that its user has already discretised."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, aslinearoperator

from riesz.checks import Array, as_choice, as_finite, require_finite
from riesz.errors import InputError
from riesz.operators.base import Interval, Operator, as_interval
from riesz.operators.grid import Axis, Grid, all_pairs, sparse_rows

MOST_OWN_NODES = 600


@dataclass(frozen=True, eq=False, init=False)
class Matrix(Operator):
    """(Af)(x) = Σ_j A[x, j] f(t_j), where x numbers the rows from 0.

    Parameters
    ----------
    A
        A dense or sparse matrix, or a SciPy `LinearOperator` with an adjoint.
    grid
        The increasing points t_j. On a plane, two such lists or all of their pairs, with the
        second coordinate running fastest along A's columns.
    scale
        With "log", smoothness and integrals are taken in ln t.

    Examples
    --------
    >>> Matrix([[1, 1, 0], [0, 1, 1]], [0.0, 1.0, 2.0])(np.square, [1, 0])
    array([5., 1.])
    """

    A: Any = field(repr=False)
    nodes: Grid = field(repr=False)
    domain: Any

    def __init__(self, A: Any, grid: Any, scale: str = "linear") -> None:
        log = as_choice(scale, "scale", ("linear", "log")) == "log"
        if sparse.issparse(A):
            A = sparse.csr_array(A, dtype=np.result_type(A.dtype, float))
            require_finite(A.data, "A.data")
        elif not hasattr(A, "matvec"):
            A = as_finite(A, "A", complex_ok=True)
        sides = _sides(grid)
        ends = tuple(as_interval(side[[0, -1]], log) for side in sides)
        nodes = Grid(tuple(Axis(np.log(side) if log else side, 1, log) for side in sides))
        if len(A.shape) != 2 or A.shape[1] != nodes.size:
            raise InputError(
                f"A has shape {A.shape}, but the grid has {nodes.size} points. "
                "Give A one column for each point."
            )
        object.__setattr__(self, "A", aslinearoperator(A) if hasattr(A, "matvec") else A)
        object.__setattr__(self, "nodes", nodes)
        object.__setattr__(self, "domain", ends if len(ends) == 2 else ends[0])

    @property
    def log(self) -> bool:
        return self.nodes.axes[0].log

    @property
    def reach(self) -> Interval:
        return 0, self.A.shape[0] - 1

    def grid(self, size: int, degree: int) -> Grid:
        # A very fine line is held on fewer nodes, and interpolated to the matrix's own.
        coarser = self.dim == 1 and self.nodes.size > MOST_OWN_NODES
        return super().grid(min(size, self.nodes.size), degree) if coarser else self.nodes

    def as_x(self, x: Any) -> Array:
        x = as_finite(x, "x")
        if x.shape[1:] not in [(), (1,)] or (x % 1).any():
            raise InputError("x must list row numbers of the matrix, such as np.arange(len(y)).")
        return self.within_reach(x.ravel()).astype(int)

    def matrix(self, x: Array, grid: Grid) -> Any:
        x = x.astype(int)  # A `Product` holds row numbers beside real coordinates.
        if isinstance(self.A, LinearOperator):
            rows = aslinearoperator(sparse_rows(np.ones((len(x), 1)), x, self.A.shape[0])) @ self.A
        else:
            rows = self.A[x]
        if self.dim == 2:
            return rows
        basis = grid.basis(self.nodes.nodes)
        if isinstance(rows, LinearOperator):
            wide = len(x) < grid.size
            return rows.rmatmat(np.eye(len(x))).conj().T @ basis if wide else rows @ basis.toarray()
        return (rows @ basis).toarray() if sparse.issparse(rows) else rows @ basis


def _sides(grid: Any) -> list[Array]:
    """Return the increasing nodes along each axis."""
    if isinstance(grid, tuple | list) and len(grid) == 2 and np.ndim(grid[0]) == 1:
        sides = [as_finite(side, "grid") for side in grid]
    elif (points := as_finite(grid, "grid")).shape[1:] == (2,):
        sides = [np.unique(column) for column in points.T]
        if len(sides[0]) * len(sides[1]) != len(points) or (all_pairs(*sides) != points).any():
            raise InputError(
                "grid must hold every pair of two increasing lists, the second running fastest. "
                "Reorder it and A's columns, or pass the two lists."
            )
    else:
        sides = [points.ravel() if points.shape[1:] == (1,) else points]
    if any(side.ndim != 1 or len(side) < 2 or (np.diff(side) <= 0).any() for side in sides):
        raise InputError("grid must list at least two increasing points. Sort it and A's columns.")
    return sides
