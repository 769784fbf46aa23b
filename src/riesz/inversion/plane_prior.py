"""A covariance on a plane that is diagonal in the product of two axes' eigenvectors."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from riesz.checks import Array
from riesz.engines import linalg
from riesz.errors import InputError
from riesz.inversion.priors import NEGLIGIBLE
from riesz.kernels import Kernel
from riesz.operators import Grid


def kronecker(first: Array, second: Array, columns: Array) -> Array:
    """Return np.kron(first, second) @ columns without forming the product."""
    tables = columns.T.reshape(-1, first.shape[1], second.shape[1])
    return (first @ tables @ second.T).reshape(len(tables), -1).T


@dataclass(frozen=True, eq=False)
class PlanePrior:
    """K = U diag(variances) Uᵀ, where U is the Kronecker product of the two `vectors`."""

    vectors: tuple[Array, Array]
    values: tuple[Array, Array]
    variances: Array  # (modes, 1)

    @classmethod
    def of(cls, kernel: Kernel, grid: Grid) -> Self:
        """Return the product of what the kernel is along each axis."""
        corner = np.array([axis.knots[0] for axis in grid.axes])
        if kernel.null_space(corner[None]) is not None:
            raise InputError(
                f"kernel={kernel!r} cannot be used on a plane. Use Matern or Gaussian."
            )
        height, vectors, values = kernel.diagonal(corner[None])[0], [], []
        for along, axis in enumerate(grid.axes):
            points = np.tile(corner, (len(axis), 1))
            points[:, along] = axis.knots
            spectrum, basis = linalg.eigh(kernel(points) / np.sqrt(height))
            kept = spectrum > NEGLIGIBLE * spectrum[-1]
            vectors.append(np.ascontiguousarray(basis[:, kept]))
            values.append(spectrum[kept])
        variances = np.outer(*values).reshape(-1, 1)
        return cls((vectors[0], vectors[1]), (values[0], values[1]), variances)

    def modes(self, images: Array) -> Array:
        return kronecker(self.vectors[0].T, self.vectors[1].T, images)

    def images(self, modes: Array) -> Array:
        return kronecker(*self.vectors, modes)

    def times(self, images: Array) -> Array:
        return self.images(self.variances * self.modes(images))

    def held(self, stiffness: float) -> Self:
        """Return the prior after each node is also held near some value: (K⁻¹ + stiffness)⁻¹."""
        return replace(self, variances=self.variances / (1 + stiffness * self.variances))
