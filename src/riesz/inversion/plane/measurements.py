"""Real measurements of a plane, as products with images, and their model under any prior."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from riesz.checks import Array
from riesz.engines import linalg
from riesz.errors import InputError
from riesz.gaussian.conjugate_gradients import Map
from riesz.gaussian.factorizations.choice import factorize
from riesz.gaussian.gram import Dense, Gram, Products
from riesz.gaussian.kronecker_gram import KroneckerGram
from riesz.gaussian.model import LinearModel
from riesz.gaussian.normal_equations import NormalEquations, in_batches
from riesz.gaussian.request import Request
from riesz.gaussian.spectrum import Spectrum
from riesz.inversion.plane.covariance import Covariance
from riesz.inversion.roots import INDEPENDENT
from riesz.operators import Grid

# Up to this many rows are held as a matrix. Data of a product operator are reduced to so few if
# their rank allows it.
FEW_ROWS = 400


@dataclass(frozen=True, eq=False)
class Measurements:
    """y = Af + Nβ + ε. `forward` multiplies columns by A, and `adjoint` by Aᵀ.

    `model` has y, N and the noise, and the Gram matrix A Aᵀ of a white prior.
    """

    grid: Grid
    forward: Map
    adjoint: Map
    model: LinearModel[Gram]

    @property
    def few(self) -> bool:
        return len(self.model) <= FEW_ROWS

    @property
    def table(self) -> KroneckerGram | None:
        """A, if it is a Kronecker product."""
        return self.model.gram if isinstance(self.model.gram, KroneckerGram) else None

    def separate_under(self, covariance: Covariance) -> bool:
        """Whether A K Aᵀ is a Kronecker product too."""
        return bool(self.table and covariance.sides)

    def direct_under(self, covariance: Covariance) -> bool:
        """Whether A K Aᵀ is cheap enough to decompose, so that no fit needs iterations."""
        return self.few or self.separate_under(covariance)

    def under(self, covariance: Covariance) -> LinearModel[Gram]:
        """Return the model in which f has this covariance, and its unpenalised modes are free."""
        free = np.hstack([self.model.free, self._images_of_null(covariance)])
        return replace(self.model, gram=self._gram(covariance), free=free)

    def spectrum(self, covariance: Covariance) -> Spectrum:
        return factorize(self.under(covariance), Request(searching=True)).spectrum

    def function(self, covariance: Covariance, coefficients: Array, of_free: Array) -> Array:
        """Return f = K Aᵀα at the nodes, plus the unpenalised modes, from a fit's α and β."""
        values = covariance.times(self.adjoint(coefficients))
        if covariance.null.size:
            values = values + covariance.null @ of_free[self.model.free.shape[1] :]
        return values

    def misfit(self, values: Array) -> float:
        """Return the sum of squared residuals. The rows must be reduced ones."""
        return np.sum((self.forward(values) - self.model.y) ** 2) + self.model.leftover[0]

    def batched(self, product: Map, columns: Array) -> Array:
        """Return a product with any number of columns, shared between threads."""
        return in_batches(product, columns, max(self.grid.size, len(self.model)))

    def normal_equations(self, covariance: Covariance) -> NormalEquations:
        """Return those of reduced rows, in the modes of this covariance."""
        return NormalEquations.of(
            lambda modes: self.forward(covariance.images(modes)),
            lambda data: covariance.modes(self.adjoint(data)),
            lambda numbers: self.forward(covariance.basis(numbers)),
            len(self.model),
            covariance.precisions,
        )

    def rows(self, numbers: Array) -> Array:
        """Return some rows of A as columns."""
        return self.batched(self.adjoint, 1.0 * (np.arange(len(self.model))[:, None] == numbers))

    @cached_property
    def row_norms(self) -> Array | None:
        """The length of each row, where that is cheap."""
        if table := self.table:
            sides = (np.linalg.norm(side, axis=1) for side in (table.first, table.second))
            return np.outer(*sides).ravel()[table.cells]
        return np.linalg.norm(self._transposed, axis=0) if self.few else None

    @cached_property
    def _transposed(self) -> Array:
        return self.rows(np.arange(len(self.model)))

    def _gram(self, covariance: Covariance) -> Gram:
        if (table := self.table) and covariance.sides:
            (U, V), (a, b) = covariance.vectors, covariance.sides
            roots = table.first @ U * np.sqrt(a), table.second @ V * np.sqrt(b)
            return KroneckerGram(*roots, table.cells)
        if self.few:
            root = self.batched(covariance.modes, self._transposed) * np.sqrt(covariance.variances)
            return Dense(linalg.gram(root))

        def product(v: Array) -> Array:
            return self.forward(covariance.times(self.adjoint(v)))

        return Products(partial(self.batched, product), len(self.model))

    def _images_of_null(self, covariance: Covariance) -> Array:
        if not (count := covariance.null.shape[1]):
            return self.model.y[:, :0]
        images = self.forward(covariance.null)
        strengths = np.linalg.svd(images, compute_uv=False)
        if min(self.model.freedom - 1, np.sum(strengths > INDEPENDENT * strengths[0])) < count:
            raise InputError(
                f"The kernel leaves {count} polynomials unpenalised, and the data do not "
                "determine them all. Use a lower order, or a Matern kernel."
            )
        return images
