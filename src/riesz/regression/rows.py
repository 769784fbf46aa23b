"""Encoded rows, and the kernel that is to fit them: what the steps of a fit hand one another."""

from typing import Any, NamedTuple

import numpy as np

from riesz.checks import Array
from riesz.gaussian.noise.by_inputs import NoiseByInputs
from riesz.kernels import Kernel
from riesz.regression.learning.target import TargetWarp
from riesz.regression.structure import Structure
from riesz.runtime.devices import namespace, to_host


class Prior(NamedTuple):
    """The kernel, and what was learned with it.

    That is a λ, a warp of the targets, the `optimism`, and the relative deviation of the `noise`
    by which the fit weighs its rows.
    """

    kernel: Kernel | str
    regularization: float | None = None
    warp: TargetWarp = TargetWarp()
    optimism: float = 1.0
    noise: NoiseByInputs | None = None


class Rows(NamedTuple):
    """Points as the kernel takes them, and on the host their targets (n, r) and weights."""

    X: Any
    y: Array
    weights: Array
    structure: Structure = Structure()
    has_columns: bool = True  # whether X is a dense table of numbers

    def ends(self) -> Array | None:
        """The least and the greatest value of each column, on the host."""
        if not self.has_columns:
            return None
        return np.array([to_host(self.X.min(axis=0)), to_host(self.X.max(axis=0))])

    def points(self, rows: Array) -> Any:
        """These rows of X, on the host."""
        return to_host(self.X[namespace(self.X).asarray(rows)])

    def take(self, rows: Array) -> "Rows":
        X = self.X[namespace(self.X).asarray(rows)]
        return Rows(X, self.y[rows], self.weights[rows], self.structure[rows], self.has_columns)

    def precisions(self, noise: NoiseByInputs | None = None) -> tuple[Array, float | None]:
        """The weights of the fit, whose mean is 1, and σ at that weight if it is known."""
        weights, known = self.weights / self.weights.max(), self.structure.deviations
        if known is None:
            weights = weights if noise is None else weights / to_host(noise(self.X)) ** 2
            return weights / weights.mean(), None
        weights = weights * (known.min() / known) ** 2
        level = weights.mean()
        return weights / level, float(known.min() / np.sqrt(level * self.weights.max()))
