"""One operator along each coordinate of a plane."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse.linalg import LinearOperator

from riesz.checks import Array
from riesz.errors import InputError
from riesz.operators.base import Operator, Unknown
from riesz.operators.grid import Grid, sparse_rows

SECOND = "second_"


@dataclass(frozen=True)
class Product(Operator):
    """`first` along the first coordinate of f and `second` along the second.

    Examples
    --------
    >>> from riesz.operators import Decay, Recovery
    >>> A = Product(Recovery((1, np.e)), Decay((1, np.e)))
    >>> A(lambda t: 2.0, [[0.0, 0.0]]).round(9)
    array([-2.])
    """

    first: Operator
    second: Operator

    def __post_init__(self) -> None:
        for factor in self.factors():
            if not isinstance(factor, Operator) or factor.dim != 1:
                raise InputError(f"Product takes two operators on a line, not {factor!r}.")

    @property
    def domain(self) -> Any:
        return self.first.domain, self.second.domain

    @property
    def open_ends(self) -> list[tuple[bool, bool]]:
        return self.first.open_ends + self.second.open_ends

    def factors(self) -> tuple[Operator, Operator]:
        return self.first, self.second

    def unknowns(self, x: Array, y: Array) -> dict[str, Unknown]:
        """Those of the second operator start with "second_". Each sees its own column of x."""
        second = self.second.unknowns(x[:, 1], y)
        of_second = {SECOND + name: unknown for name, unknown in second.items()}
        return self.first.unknowns(x[:, 0], y) | of_second

    def given(self, **values: float) -> "Product":
        first = {name: value for name, value in values.items() if not name.startswith(SECOND)}
        second = {name.removeprefix(SECOND): values[name] for name in values.keys() - first}
        return Product(self.first.given(**first), self.second.given(**second))

    def grid(self, size: int, degree: int) -> Grid:
        return Grid(self.first.grid(size, degree).axes + self.second.grid(size, degree).axes)

    def as_x(self, x: Any) -> Array:
        x = super().as_x(x)
        return np.column_stack([self.first.as_x(x[:, 0]), self.second.as_x(x[:, 1])])

    def matrix(self, x: Array, grid: Grid) -> Any:
        (slow, rows), (fast, columns) = (np.unique(u, return_inverse=True) for u in x.T)
        left = self.first.matrix(slow, Grid(grid.axes[:1]))
        right = self.second.matrix(fast, Grid(grid.axes[1:]))
        # Where x nearly fills a table, computing all of the table is the quickest way to it.
        tabular = len(slow) * len(fast) <= len(x) * min(grid.shape) // 4
        if tabular:
            read = sparse_rows(
                np.ones((len(x), 1)), rows * len(fast) + columns, len(slow) * len(fast)
            )
        else:
            left, right = left[rows], right[columns]

        def forward(values: Array) -> Array:
            half = left @ values.reshape(grid.shape)
            return (
                read @ (half @ right.T).ravel() if tabular else np.einsum("ij,ij->i", half, right)
            )

        def adjoint(data: Array) -> Array:
            data = data.ravel().conj()
            if tabular:
                return (left.T @ (data @ read).reshape(len(slow), -1) @ right).conj().ravel()
            return (left.T @ (data[:, None] * right)).conj().ravel()

        dtype = np.result_type(left, right)
        return LinearOperator((len(x), grid.size), forward, adjoint, dtype=dtype)
