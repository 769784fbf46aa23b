"""A model in the eigenvectors of its Gram matrix, where every filter and every rule is diagonal."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from riesz.checks import Array
from riesz.engines import linalg
from riesz.gaussian.gram import Features, Gram
from riesz.gaussian.model import Block, LinearModel
from riesz.gaussian.reduction import BLOCK_ROWS, reduced
from riesz.gaussian.tolerances import EPSILON, ROUNDING
from riesz.runtime.devices import to_host
from riesz.runtime.threads import serial_blas, slices

# An SVD resolves eigenvalues down to ε² but costs three eigendecompositions, so only small
# problems get one.
LARGEST_SVD = 600
# A negative eigenvalue beyond this share of the largest is not rounding, even in float32.
INDEFINITE = 1e-4

# The rising eigenvalues of a symmetric matrix, and its eigenvectors as columns.
Eigensolver = Callable[[Array], tuple[Array, Array]]


@dataclass(frozen=True, eq=False)
class Spectrum:
    """The eigenvalues t and eigenvectors U of W G Wᵀ/n, with the free columns projected out.

    A filter ζ gives the coefficients `basis @ (ζ(t) * projections)`. The first four arrays are on
    the host, and the others wherever the data were.
    """

    eigenvalues: Array  # (k,): positive and descending
    projections: Array  # (k, outputs): UᵀWy
    leftover: Array  # (outputs,): the squared norm of the rest of Wy
    rounding: Array  # (outputs,): a squared norm of Wy that is lost in its rounding
    count: float
    freedom: int
    sigma: Array | None
    log_determinant: float  # of the noise's covariance
    resolution: float  # eigenvalues below this are rounding error
    basis: Array  # or, where it is too large to list, a `LinearOperator`
    directions: Array | None  # orthonormal eigenvectors in feature space, if there are features
    free_fit: Array  # β is free_fit − coupling @ coefficients
    coupling: Array
    free_whitener: Array  # V with (NᵀR⁻¹N)⁻¹ = V Vᵀ
    free_weights: Array | None  # without features: free_fit is free_weights @ y
    # Yields rows of U, of an orthonormal basis of WN, and of Wy less its fit by that.
    blocks: Callable[[], Iterable[Block]]
    # Where the eigenvectors are too many to list, these stand in for `residuals_and_complements`
    # and `holdout_error` of `cross_validation`.
    left_out: Callable[..., Iterable[tuple[Array, Array]]] | None = None
    held_out: Callable[..., Array] | None = None

    def tikhonov(self, y: Array, level: float) -> tuple[Array, Array]:
        """Return α and β of Tikhonov's fit at λ to other data. The model must have no features."""
        assert self.free_weights is not None
        gains = self.count / (self.eigenvalues[:, None] + level)
        coefficients = self.basis @ (gains * (self.basis.T @ y))
        return coefficients, self.free_weights @ y - self.coupling @ coefficients

    def outputs(self, part: slice) -> "Spectrum":
        """Return the same spectrum with only some of its outputs."""
        return replace(
            self,
            projections=self.projections[:, part],
            leftover=self.leftover[part],
            rounding=self.rounding[part],
            sigma=None if self.sigma is None else self.sigma[part],
            free_fit=self.free_fit[:, part],
            blocks=lambda: ((vectors, free, y[:, part]) for vectors, free, y in self.blocks()),
        )


@serial_blas()
def dual_spectrum(model: LinearModel[Gram], eigh: Eigensolver = linalg.eigh) -> Spectrum:
    """Decompose the n × n matrix."""
    free, noise, count = model.free_columns, model.noise, model.count
    matrix, free_rows = model.gram.matrix(), noise.whiten_transposed(free.span).T
    coupling = free.whitener @ (free_rows @ matrix)
    matrix = noise.whiten_matrix(matrix)
    matrix /= count
    size = float(np.linalg.norm(matrix)) or 1.0
    # At zero, N would mix with the null space. At −size it comes first and is easily dropped.
    free.deflate(matrix, -size)
    values, vectors = eigh(matrix)
    del matrix
    values, resolution = _positive(to_host(values)[free.rank :][::-1], size)
    vectors, residual = vectors[:, ::-1][:, : len(values)].copy(), free.remove(model.targets)

    def blocks() -> Iterator[Block]:
        if not model.reduction:
            for rows in slices(len(model), BLOCK_ROWS):
                yield vectors[rows], free.span[rows], residual[rows]
            return
        for expansion, removed, y in model.reduction.blocks():
            rest = y - expansion @ (model.targets - residual)
            yield expansion @ vectors, np.hstack([removed, expansion @ free.span]), rest

    return Spectrum(
        eigenvalues=values,
        projections=to_host(vectors.T @ residual),
        leftover=to_host(model.leftover),
        rounding=rounding_of(model.targets),
        count=count,
        freedom=model.freedom,
        sigma=model.sigma,
        log_determinant=model.log_determinant,
        resolution=resolution,
        basis=noise.whiten_transposed(vectors) / count,
        directions=None,
        free_fit=free.fit(model.targets),
        coupling=coupling,
        free_whitener=free.whitener,
        free_weights=free.whitener @ free_rows,
        blocks=blocks,
    )


@serial_blas()
def primal_spectrum(
    model: LinearModel[Features], largest_svd: int = LARGEST_SVD, eigh: Eigensolver = linalg.eigh
) -> Spectrum:
    """Decompose the features, by a singular value decomposition of the reduced rows."""
    model = reduced(model)
    assert model.reduction
    features, free, originals = model.gram.array, model.free_columns, model.reduction.blocks
    coupling, free_fit, residual = free.fit(features), free.fit(model.y), free.remove(model.y)
    left, singular, right, doubt = _singular(free.remove(features), largest_svd, eigh)
    doubt = max(doubt, ROUNDING * float(np.linalg.norm(features)))
    rank = min(int((singular > doubt).sum()), model.freedom)
    left, singular, right = left[:, :rank], singular[:rank], right[:, :rank]
    projections = left.T @ residual
    leftover = model.leftover + ((residual - left @ projections) ** 2).sum(axis=0)

    def blocks() -> Iterator[Block]:
        rotation = right / singular
        for F, N, y in originals():
            yield F @ rotation - N @ (coupling @ rotation), N @ free.whitener, y - N @ free_fit

    return Spectrum(
        eigenvalues=to_host(singular) ** 2 / model.count,
        projections=to_host(projections),
        leftover=to_host(leftover) * (rank < model.freedom),
        rounding=rounding_of(model.y),
        count=model.count,
        freedom=model.freedom,
        sigma=model.sigma,
        log_determinant=model.log_determinant,
        resolution=doubt**2 / model.count,
        basis=right * (singular / model.count),
        directions=right,
        free_fit=free_fit,
        coupling=coupling,
        free_whitener=free.whitener,
        free_weights=None,
        blocks=blocks,
    )


def rounding_of(y: Array) -> Array:
    """Return the squared norm of each column that is lost in its rounding."""
    return ROUNDING**2 * to_host((y**2).sum(axis=0)) + 1e-290


def _positive(values: Array, size: float) -> tuple[Array, float]:
    """Raise descending eigenvalues above zero, and return the level of their errors too."""
    deficit = -values.min(initial=0)
    if deficit > INDEFINITE * size:
        warnings.warn(
            f"The Gram matrix is not positive semi-definite: its eigenvalues run from "
            f"{values[-1]:.3g} to {values[0]:.3g}. The negative ones count as zero. Check the "
            "kernel.",
            stacklevel=2,
        )
    return np.maximum(values, EPSILON * size), max(ROUNDING * size, 2 * deficit)


def _singular(
    matrix: Array, largest_svd: int, eigh: Eigensolver
) -> tuple[Array, Array, Array, float]:
    """Return U, s and V of the thin SVD, and the level below which s is in doubt."""
    if min(matrix.shape) <= largest_svd:
        left, singular, right = np.linalg.svd(matrix, full_matrices=False)
        return left, singular, right.T, 0.0
    # The shift rule: XᵀX and XXᵀ share their spectrum, and X maps one's vectors to the other's.
    wide = matrix.shape[1] > len(matrix)
    tall = matrix.T if wide else matrix
    values, short = eigh(linalg.gram(tall))
    singular, short = np.sqrt(np.maximum(values[::-1], 1e-290)), short[:, ::-1].copy()
    long = linalg.matmul(tall, short) / singular
    doubt = ROUNDING**0.5 * float(singular[0])
    return (short, singular, long, doubt) if wide else (long, singular, short, doubt)
