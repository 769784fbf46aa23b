"""Several operators that measure one f."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.sparse.linalg import LinearOperator, aslinearoperator

from riesz.checks import Array
from riesz.errors import InputError
from riesz.operators import Grid, Operator
from riesz.operators.relaxation import Relaxation


@dataclass(frozen=True)
class Joint(Operator):
    """Each of the `parts` times its gain. A row of x holds the number of a part, and its own x."""

    parts: tuple[Operator, ...]
    gains: tuple[float, ...]

    def __post_init__(self) -> None:
        first, parts = self.parts[0], self.parts
        if all(isinstance(part, Relaxation) for part in parts):  # They are defined for any t > 0.
            ends = np.ravel([part.domain for part in parts])
            parts = tuple(replace(part, domain=(ends.min(), ends.max())) for part in parts)  # type: ignore[type-var]
        nodes = [part.grid(9, degree=1).nodes for part in parts]
        for number, (part, own) in enumerate(zip(parts, nodes, strict=True)):
            if own.shape != nodes[0].shape or not np.allclose(own, nodes[0], 1e-9, 0):
                raise InputError(
                    f"The operators must share one f, but {first.name} (0) and {part.name} "
                    f"({number}) differ in their domain, scale or nodes. Give all the same."
                )
        vars(self).update(parts=parts, domain=parts[0].domain, symbol=first.symbol)
        vars(self).update(plane_nodes=first.plane_nodes, labels=first.labels)

    @staticmethod
    def places(each: Sequence[Array]) -> Array:
        """Return the x of all the parts, from those of each."""
        return np.vstack([np.column_stack([np.full(len(x), k), x]) for k, x in enumerate(each)])

    @property
    def name(self) -> str:
        return " and ".join(dict.fromkeys(part.name for part in self.parts))

    @property
    def log(self) -> bool:
        return self.parts[0].log

    @property
    def open_ends(self) -> list[tuple[bool, bool]]:
        return self.parts[0].open_ends

    def grid(self, size: int, degree: int) -> Grid:
        return self.parts[0].grid(size, degree)

    def support(self, t: Array) -> Array:
        return self.parts[0].support(t)

    def matrix(self, x: Array, grid: Grid) -> Any:
        places, blocks = x[:, 1] if self.dim == 1 else x[:, 1:], []
        for number in np.unique(x[:, 0]).astype(int):
            rows = np.flatnonzero(x[:, 0] == number)
            blocks.append(
                (rows, self.parts[number].matrix(places[rows], grid) * self.gains[number])
            )
        order = np.argsort(np.concatenate([rows for rows, _ in blocks]))
        if self.dim == 1:
            return np.vstack([block for _, block in blocks])[order]

        def forward(values: Array) -> Array:
            return np.concatenate([block @ values for _, block in blocks])[order]

        def adjoint(data: Array) -> Array:
            return np.sum([aslinearoperator(A).H @ data[rows] for rows, A in blocks], axis=0)

        return LinearOperator((len(x), grid.size), forward, adjoint, dtype=blocks[0][1].dtype)
