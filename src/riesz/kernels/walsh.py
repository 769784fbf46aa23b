"""The Walsh kernels, which are to digital nets what Korobov's are to lattices."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, final

import numpy as np

from riesz.checks import Array, as_positive
from riesz.engines.doubledouble import DoubleDouble, nearest_float
from riesz.kernels.base import Kernel
from riesz.kernels.coordinates import as_coordinate_values, for_each_coordinate, split_by_importance
from riesz.kernels.korobov import periodic_mean, require_order
from riesz.measures import Measure
from riesz.points.base2 import BITS
from riesz.runtime.devices import namespace


@final
@dataclass(frozen=True, eq=False)
class Walsh(Kernel):
    """k(x, y) = Π_j (1 + γ_j Σ_{i≥1} wal_i(x_j) wal_i(y_j) / 4^(α⌊log₂ i⌋)), with period 1.

    Each factor depends only on how many leading binary digits x_j and y_j share. At order 1, a
    net's squared worst-case error is the figure of merit known as P2.

    Parameters
    ----------
    smoothness : float
        The order α, above 1/2.
    importance : float or array_like of shape (dim,)
        The γ_j.

    Examples
    --------
    >>> Walsh(1)([[0.0]], [[0.0], [0.25], [0.5]])
    array([[3. , 1.5, 0. ]])
    """

    smoothness: float = 1
    importance: Any = 1.0

    def __post_init__(self) -> None:
        require_order(self.smoothness)
        importance = as_coordinate_values(self.importance, "importance", zero_ok=True)
        object.__setattr__(self, "importance", importance)

    def block(self, X: Array, Y: Array) -> Array:
        return self.paired(X[:, None], Y[None]).astype(X.dtype, copy=False)

    def can_pair(self, dim: int) -> bool:
        return True

    def paired(self, x: Any, y: Any) -> Any:
        precise = isinstance(x, DoubleDouble)
        series = self._series if precise else namespace(x).asarray(self._series.high)
        x, y, value = nearest_float(x), nearest_float(y), 1.0
        for j, weight in enumerate(for_each_coordinate(self.importance, "importance", x.shape[-1])):
            unshared = np.frexp((digits(x[..., j]) ^ digits(y[..., j])).astype(float))[1]
            value = value * (1 + weight * series)[unshared.astype(np.intp)]
        return value

    def diagonal(self, X: Any) -> Array:
        X = self.checked(X, "X")
        return self.paired(X, X)

    def constant_mean(self, over: Measure) -> float | None:
        return periodic_mean(self.importance, over)

    def coordinate_factors(self, dim: int) -> list[Kernel]:
        return split_by_importance(self, dim)

    def power(self, theta: float) -> "Walsh":
        theta = as_positive(theta, "theta")
        return Walsh(self.smoothness * theta, np.power(self.importance, theta))

    @cached_property
    def _series(self) -> DoubleDouble:
        """The sum over i, by the number of digits that follow the shared ones."""
        ratio = DoubleDouble(2.0 ** (1 - 2 * self.smoothness))
        whole, shared = 1 / (1 - ratio), np.arange(BITS, -1, -1)
        return whole - (whole + 1) * np.exp(np.log(ratio) * shared) * (shared < BITS).astype(float)


def digits(X: Array) -> Array:
    """Return the leading binary digits of each coordinate's fraction, as a whole number."""
    scaled = (X - np.floor(X)).astype(float, copy=False)
    scaled *= 2.0**BITS
    return scaled.astype(np.int64) & (2**BITS - 1)
