"""A kernel applied to transformed points."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from riesz.checks import Array
from riesz.engines.doubledouble import map_rows
from riesz.errors import InputError
from riesz.kernels.base import Kernel


@dataclass(frozen=True, eq=False)
class Warped(Kernel):
    """k(x, y) = kernel(transform(x), transform(y)), where the transform maps rows to rows.

    Examples
    --------
    >>> import numpy as np
    >>> from riesz.kernels import Linear
    >>> Warped(Linear(), np.sqrt)([[4.0]], [[9.0]])
    array([[6.]])
    """

    kernel: Kernel
    transform: Callable[[Array], Array]

    def __post_init__(self) -> None:
        if not isinstance(self.kernel, Kernel) or not callable(self.transform):
            raise InputError("Warped takes a kernel, then a function from (n, d) to (n, k) arrays.")

    def warp(self, X: Array) -> Array:
        """The transformed points, as the inner kernel takes them."""
        warped = self.kernel.checked(self.transform(X), "The transformed X")
        if len(warped) != len(X):
            raise InputError(
                f"The transform made {len(warped)} rows from {len(X)}. Return one for each point."
            )
        return warped

    def prepare(self, X: Array) -> Array:
        return self.kernel.prepare(self.warp(X))

    def block(self, X: Array, Y: Array) -> Array:
        return self.matrix(X, Y)

    def matrix(self, X: Array, Y: Array) -> Array:
        return self.kernel.matrix(*self._warp_pair(X, Y))

    def product(self, X: Array, Y: Array, v: Array) -> Array:
        return self.kernel.product(*self._warp_pair(X, Y), v)

    def diagonal(self, X: Any) -> Array:
        return self.kernel.diagonal(self.warp(self.checked(X, "X")))

    def can_pair(self, dim: int) -> bool:
        return self.kernel.can_pair(0)

    def paired(self, x: Any, y: Any) -> Any:
        # The transform's rounding moves the points, which is harmless.
        return self.kernel.paired(map_rows(self.warp, x), map_rows(self.warp, y))

    def null_space(self, X: Any) -> Array | None:
        return self.kernel.null_space(self.warp(self.checked(X, "X")))

    def _warp_pair(self, X: Array, Y: Array) -> tuple[Array, Array]:
        warped = self.warp(X)
        return warped, warped if Y is X else self.warp(Y)
