"""What is measured and what is asked, after checking."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from riesz.checks import Array
from riesz.errors import InputError
from riesz.filters import Filter, Tikhonov
from riesz.gaussian.free_columns import FreeColumns
from riesz.gaussian.model import LinearModel
from riesz.gaussian.noise import Noise
from riesz.gaussian.noise.extended import with_white_rows
from riesz.gaussian.regularization.choice import Regularization
from riesz.kernels import Kernel
from riesz.operators import Grid, Operator

# The most nodes along an axis, on a line and on a plane.
MOST_NODES = {1: 2000, 2: 512}


class Start(NamedTuple):
    """An earlier fit to nearly the same curve, from which an iteration can go on."""

    grid: Grid
    values: Array
    image: Array
    baseline: Array
    sigma: Array
    parameters: dict[str, float]


@dataclass(frozen=True, eq=False)
class Problem:
    """y = slope · (Af)(x) + free @ β + ε, with one column of y for each curve.

    Each curve is scaled to a peak near 1. A complex measurement counts as two real rows.

    Attributes
    ----------
    noise : Noise
        The covariance of ε on the real rows, up to each curve's σ².
    sigma : (curves,) array or None
        σ, where it is known.
    counts : bool
        Whether that noise stands for Poisson's law.
    """

    operator: Operator
    x: Array
    y: Array
    free: Array
    noise: Noise
    sigma: Array | None
    slope: Array | float = 1.0
    start: Start | None = None
    counts: bool = False

    @property
    def curves(self) -> int:
        return self.y.shape[1]

    @property
    def parts(self) -> int:
        """The real rows in one measurement."""
        return 1 + np.iscomplexobj(self.y)

    def model(self, gram: Any) -> LinearModel[Any]:
        """Return the model of the real rows, given their Gram matrix."""
        return LinearModel(gram, self.split(self.y), self.split(self.free), self.noise, self.sigma)

    def of_curves(self, curves: Any) -> Self:
        sigma = None if self.sigma is None else self.sigma[curves]
        return replace(self, y=self.y[:, curves], sigma=sigma)

    def with_rows(self, y: Array, free: Array) -> Self:
        """Append measurements that have white noise, and see the free columns but not f."""
        return replace(
            self,
            x=np.concatenate([self.x, self.x[: len(y)]]),
            y=np.vstack([self.y, y]),
            free=np.vstack([self.free, free]),
            noise=with_white_rows(self.noise, self.parts * len(y)),
            slope=np.append(np.broadcast_to(self.slope, len(self.x)), np.zeros(len(y))),
        )

    def require_response(self, entries: Array) -> None:
        """Refuse an operator whose matrix, as these combinations of its rows show, is zero."""
        if not entries.any():
            raise InputError(
                f"{self.operator.name} is zero at every x, so the data say nothing about f. "
                "Check that x and the domain are in the same units."
            )

    def baseline(self, image: Array) -> Array:
        """Return the coefficients of the baseline that goes best with this Af."""
        if not self.free.size:
            return np.zeros((0, self.curves))
        free, rest = self.split(self.free), self.split(self.y - np.c_[self.slope] * image)
        return FreeColumns.of(self.noise.whiten(free)).fit(self.noise.whiten(rest))

    def whiten(self, values: Array) -> Array:
        return self.joined(self.noise.whiten(self.split(values)))

    def joined(self, rows: Array) -> Array:
        """Undo `split`."""
        return rows[::2] + 1j * rows[1::2] if np.iscomplexobj(self.y) else rows

    def split(self, values: Array) -> Array:
        """Follow each row by its imaginary part, where the data are complex."""
        if not np.iscomplexobj(self.y):
            return values
        return np.stack([values.real, values.imag], axis=1).reshape(
            2 * len(values), values.shape[1]
        )


@dataclass(frozen=True)
class Options:
    """How to regularize. A kernel or a count of nodes that is None is chosen from the data."""

    kernel: Kernel | None
    filter: Filter
    regularization: Regularization
    nonnegative: bool
    squared: bool
    nodes: int | None
    confidence: float
    seed: int

    @property
    def averaged(self) -> bool:
        """Whether the estimate is the mean over kernels and λ, rather than one filtered fit."""
        return self.filter == Tikhonov() and self.regularization in ("auto", "evidence")

    @property
    def automatic(self) -> Self:
        """The same without a choice of kernel, filter, λ or nodes."""
        return replace(self, kernel=None, filter=Tikhonov(), regularization="auto", nodes=None)

    def in_units(self, unit: float) -> Self:
        """Return the options that give the same fit with the matrix A / unit."""

        def moved(level: float) -> float:
            return level and min(max(level / unit / unit, 1e-300), 1e300)

        given = self.regularization
        if isinstance(given, tuple):
            return replace(self, regularization=tuple(map(moved, given)))
        return replace(self, regularization=moved(given)) if isinstance(given, float) else self


def unit_of(values: Array) -> float:
    """Return a power of two near the largest value. Dividing by it keeps squares in range."""
    return 2.0 ** int(np.frexp(abs(values).max())[1])
