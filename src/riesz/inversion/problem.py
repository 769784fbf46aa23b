"""What is measured and what is asked, after checking."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from riesz.checks import Array
from riesz.errors import InputError
from riesz.filters import Filter, Tikhonov
from riesz.gaussian.noise import Independent, Noise
from riesz.gaussian.regularization.choice import Regularization
from riesz.kernels import Kernel
from riesz.operators import Operator


@dataclass(frozen=True, eq=False)
class Problem:
    """y = slope · (Af)(x) + free @ β + noise, with one column of y for each curve.

    Row i has the standard deviation noise / weights[i]. Each curve is scaled to a peak near 1.
    """

    operator: Operator
    x: Array
    y: Array
    free: Array
    weights: Array  # (n,), or (n, curves) until the curves are taken one by one
    noise: Array | None  # (curves,)
    slope: Array | float = 1.0

    @property
    def curves(self) -> int:
        return self.y.shape[1]

    def curve(self, index: int) -> Self:
        """Return the problem of one curve."""
        return replace(
            self,
            y=self.y[:, [index]],
            weights=self.weights if self.weights.ndim == 1 else self.weights[:, index],
            noise=None if self.noise is None else self.noise[[index]],
        )

    def require_response(self, entries: Array) -> None:
        """Refuse an operator whose matrix, as these combinations of its rows show, is zero."""
        if not entries.any():
            raise InputError(
                f"{self.operator.name} is zero at every x, so the data say nothing about f. "
                "Check that x and the domain are in the same units."
            )

    def residuals(self, image: Array, baseline: Array) -> Array:
        """Return the weighted residuals, given Af and the baseline's coefficients."""
        model = np.reshape(self.slope, (-1, 1)) * image + self.free @ baseline
        return (self.y - model) * self.weights[:, None]

    @property
    def parts(self) -> int:
        """The real rows in one measurement."""
        return 1 + np.iscomplexobj(self.y)

    @cached_property
    def errors(self) -> Noise:
        """The noise of the real rows."""
        return Independent(np.repeat(self.weights**2, self.parts))

    def real(self, values: Array) -> Array:
        """Return whitened real rows."""
        return self.errors.whiten(self.split(values))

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

    def in_units(self, unit: float) -> Self:
        """Return the options that give the same fit with the matrix A / unit."""

        def moved(level: float) -> float:
            return level and min(max(level / unit / unit, 1e-300), 1e300)

        given = self.regularization
        if isinstance(given, tuple):
            return replace(self, regularization=tuple(map(moved, given)))
        return replace(self, regularization=moved(given)) if isinstance(given, float) else self


Solver = Callable[[Problem, Options], Any]
