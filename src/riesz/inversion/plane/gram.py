"""The Gram matrix of a plane's measurements under one prior."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from riesz.checks import Array
from riesz.engines import linalg
from riesz.errors import InputError
from riesz.gaussian.free_columns import FreeColumns
from riesz.inversion.plane.prior import Prior, kronecker
from riesz.inversion.plane.system import Map, System

# Unpenalised functions must move the data by this share of what the best-seen of them does.
DETERMINED = 1e-9


class Eigen(NamedTuple):
    """Eigenvalues, and the maps to coordinates along their vectors and back."""

    values: Array
    to: Map
    back: Map
    sides: tuple[Array, Array] | None = None  # the vectors are their Kronecker product


@dataclass(frozen=True, eq=False)
class Gram:
    """G = A K Aᵀ, with the images of the prior's unpenalised functions projected out."""

    system: System
    prior: Prior

    @property
    def tabular(self) -> bool:
        """Whether G is a Kronecker product, so that one small decomposition an axis is exact."""
        return bool(self.system.factors and self.prior.sides)

    @property
    def cheap(self) -> bool:
        """Whether to decompose G, rather than iterate."""
        return self.tabular or self.system.few

    @cached_property
    def null(self) -> Array:
        return self.prior.basis(np.flatnonzero(self.prior.free))

    @cached_property
    def free(self) -> FreeColumns:
        if not self.null.size:
            return FreeColumns.of(self.system.targets[:, :0])
        images = self.system.forward(self.null)
        strengths = np.linalg.svd(images, compute_uv=False)
        if min(self.system.freedom - 1, np.sum(strengths > DETERMINED * strengths[0])) < len(
            images.T
        ):
            raise InputError(
                f"The kernel leaves {len(images.T)} polynomials unpenalised, and the data do not "
                "determine them all. Use a lower order, or a Matern kernel."
            )
        return FreeColumns.of(images)

    @property
    def freedom(self) -> int:
        return self.system.freedom - self.free.rank

    def times(self, duals: Array) -> Array:
        return self.free.remove(self.system.forward(self._penalised(duals)))

    def values(self, duals: Array, data: Array) -> Array:
        """Return f for these weights on the rows. Its unpenalised part fits what they leave."""
        values = self._penalised(duals)
        if self.null.size:
            values = values + self.null @ self.free.fit(data - self.system.forward(values))
        return values

    def fit(self, data: Array, penalty: float) -> Array:
        """Return Tikhonov's fit to each column of data."""
        values, to, back, _ = self.eigen
        return self.values(back(to(self.free.remove(data)) / (values[:, None] + penalty)), data)

    @cached_property
    def eigen(self) -> Eigen:
        system, prior = self.system, self.prior
        if system.factors and prior.sides:
            sides = zip(system.factors, prior.vectors, prior.sides, strict=True)
            roots = [rows @ vectors * np.sqrt(variances) for rows, vectors, variances in sides]
            (a, U), (b, V) = (linalg.eigh(root @ root.T) for root in roots)
            values = np.outer(a.clip(0), b.clip(0)).ravel()
            return Eigen(values, partial(kronecker, U.T, V.T), partial(kronecker, U, V), (U, V))
        if system.few:
            root = system.batched(prior.modes, system.columns) * np.sqrt(prior.variances)
            matrix = linalg.gram(self.free.remove(root.T).T)
        else:
            matrix = system.batched(self.times, np.eye(len(system.targets)))
        values, vectors = linalg.eigh(matrix)
        return Eigen(values.clip(0), vectors.T.dot, vectors.dot)

    def _penalised(self, duals: Array) -> Array:
        return self.prior.times(self.system.adjoint(self.free.remove(duals)))
