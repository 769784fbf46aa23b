"""The model: a Gaussian prior, linear measurements, noise, and columns that are fitted freely."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from riesz.checks import Array
from riesz.gaussian.free_columns import FreeColumns
from riesz.gaussian.gram import Features, Gram
from riesz.gaussian.noise import Independent, Noise
from riesz.runtime.devices import namespace

# The features, the free columns and the targets of some rows, whitened.
Block = tuple[Array, Array, Array]

Form = TypeVar("Form", bound=Gram | Features, covariant=True)


class Reduction(NamedTuple):
    """What a model keeps of the many rows that its own few stand for.

    Without features, `blocks` yields in their place the orthonormal columns that turn the few rows
    into the many, and then an orthonormal basis of any free columns that were projected out.
    """

    leftover: Array  # (outputs,): the squared norm of the whitened y that no fit can reach
    size: int
    weight: float  # their sum
    log_determinant: float
    blocks: Callable[[], Iterable[Block]]  # yields those rows again


@dataclass(frozen=True, eq=False)
class LinearModel(Generic[Form]):
    """y = Af + Nβ + ε, with one column of y for each output.

    The noise ε has the covariance σ²R. The prior makes Af normal with the covariance σ²G/(nλ), so
    that the posterior mean is Tikhonov's fit at λ, and β has a flat prior. Here n is `count`. See
    Rasmussen and Williams, *Gaussian Processes for Machine Learning*, sections 2.7 and 6.2.

    Attributes
    ----------
    gram : Gram or Features
        G, the prior as the measurements see it.
    free : (n, q) array
        N, such as an intercept, a baseline or a spline's polynomials.
    noise : Noise
        R.
    sigma : (outputs,) array or None
        σ, where it is known.
    """

    gram: Form
    y: Array
    free: Array
    noise: Noise
    sigma: Array | None = None
    reduction: Reduction | None = None

    @staticmethod
    def of(
        gram: Any,
        y: Array,
        *,
        free: Array | None = None,
        noise: Noise | None = None,
        sigma: Array | None = None,
    ) -> "LinearModel[Any]":
        """By default there are no free columns, and the noise is white."""
        noise = noise or Independent(namespace(y).ones(len(y)))
        return LinearModel(gram, y, y[:, :0] if free is None else free, noise, sigma)

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self: "LinearModel[Gram]", rows: Array) -> "LinearModel[Any]":
        """Return the model of the rows with these increasing numbers."""
        parts = self.gram[rows], self.y[rows], self.free[rows], self.noise[rows]
        return LinearModel(*parts, self.sigma)

    @property
    def xp(self) -> Any:
        return namespace(self.y)

    @cached_property
    def count(self) -> float:
        """The sum of the weights: n, for white noise."""
        return self.reduction.weight if self.reduction else float(self.noise.weights.sum())

    @cached_property
    def targets(self) -> Array:
        """Wy, where W whitens the noise."""
        return self.noise.whiten(self.y)

    @cached_property
    def free_columns(self) -> FreeColumns:
        """WN."""
        return FreeColumns.of(self.noise.whiten(self.free))

    @property
    def size(self) -> int:
        """The number of measurements, which is more than that of the rows after a reduction."""
        return self.reduction.size if self.reduction else len(self)

    @property
    def freedom(self) -> int:
        return self.size - self.free_columns.rank

    @property
    def leftover(self) -> Array:
        """For each output, the squared residual that a reduction has set aside."""
        return self.reduction.leftover if self.reduction else self.xp.zeros(self.y.shape[1])

    @cached_property
    def log_determinant(self) -> float:
        """log det CᵀRC, where C is an orthonormal basis of what is orthogonal to N.

        That is log det R + log det QᵀR⁻¹Q, with Q an orthonormal basis of N (Harville, 1974).
        """
        if self.reduction:
            return self.reduction.log_determinant
        if not self.free.size or (isinstance(self.noise, Independent) and self.noise.white):
            return self.noise.log_determinant
        whitened = self.noise.whiten(FreeColumns.of(self.free).span)
        return self.noise.log_determinant + float(np.linalg.slogdet(whitened.T @ whitened)[1])

    def whitened_gram(self: "LinearModel[Gram]") -> Array:
        """Return W G Wᵀ, in an array that the caller may overwrite."""
        return self.noise.whiten_matrix(self.gram.matrix())

    def whitened_product(self: "LinearModel[Gram]", v: Array) -> Array:
        """Return W G Wᵀ @ v."""
        return self.noise.whiten(self.gram.product(self.noise.whiten_transposed(v)))

    def transformed(
        self: "LinearModel[Features]", change: Callable[[Array, Array], tuple[Array, Array]]
    ) -> "LinearModel[Features]":
        """Return the model after a linear change of its columns, F and N, as by another prior."""
        (features, free), reduction = change(self.gram.array, self.free), self.reduction
        if reduction:
            originals = reduction.blocks
            reduction = reduction._replace(
                blocks=lambda: ((*change(F, N), y) for F, N, y in originals())
            )
        return replace(self, gram=Features.of(features), free=free, reduction=reduction)

    def outputs(self, columns: Any) -> "LinearModel[Form]":
        """Return the model of some of the outputs."""
        reduction, sigma = self.reduction, None if self.sigma is None else self.sigma[columns]
        if reduction:
            originals = reduction.blocks
            reduction = reduction._replace(
                leftover=reduction.leftover[columns],
                blocks=lambda: ((F, N, y[:, columns]) for F, N, y in originals()),
            )
        return replace(self, y=self.y[:, columns], sigma=sigma, reduction=reduction)
