"""Fitted functions, as plain data."""

from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np

from riesz.checks import Array
from riesz.gaussian.sites import Sites, times
from riesz.runtime.devices import namespace


@dataclass(frozen=True, eq=False)
class KernelSum:
    """Kernels at some centres, plus a linear function of the features and the free columns."""

    centres: Sites
    coefficients: Array
    feature_coefficients: Array
    free_coefficients: Array

    @classmethod
    def dual(cls, sites: Sites, coefficients: Array, free_coefficients: Array) -> Self:
        """Sum the features' share of a dual solution once, so that predictions need not."""
        of_features = times(sites.features.T, coefficients)
        return cls(sites.without_features(), coefficients, of_features, free_coefficients)

    def __call__(self, sites: Sites) -> Array:
        values = times(sites.features, self.feature_coefficients)
        values += sites.free @ self.free_coefficients
        return values + sites.product_of_terms(self.centres, self.coefficients)


@dataclass(frozen=True, eq=False)
class Cell:
    """The region where z @ normals ≤ offsets, with a margin of this width around it."""

    normals: Array
    offsets: Array
    margin: float

    def distance(self, coordinates: Array) -> Array:
        xp = namespace(coordinates)
        beyond = coordinates @ xp.asarray(self.normals) - xp.asarray(self.offsets)
        return np.linalg.norm(np.maximum(beyond, 0), axis=1)


@dataclass(frozen=True, eq=False)
class Patchwork:
    """A fit for each cell. Each fades out across its margin, so their average is continuous."""

    cells: tuple[Cell, ...]
    patches: tuple[KernelSum, ...]

    def __call__(self, sites: Sites) -> Array:
        coordinates, xp = sites.coordinates(), namespace(sites.free)
        total = xp.zeros((len(sites), self.patches[0].coefficients.shape[1]))
        weights = xp.zeros((len(sites), 1))
        for cell, patch in zip(self.cells, self.patches, strict=True):
            nearness = 1 - cell.distance(coordinates) / cell.margin
            rows = np.flatnonzero(nearness > 0)
            if len(rows):
                weight = nearness[rows, None] ** 2
                total[rows] += weight * patch(sites[rows])
                weights[rows] += weight
        return total / weights


@dataclass(frozen=True, eq=False)
class Blend:
    """A weighted average of a fit to all rows and of local ones, with a share for each output."""

    overall: KernelSum
    local: Patchwork
    local_share: Array

    def __call__(self, sites: Sites) -> Array:
        return (1 - self.local_share) * self.overall(sites) + self.local_share * self.local(sites)


Mean: TypeAlias = KernelSum | Patchwork | Blend
