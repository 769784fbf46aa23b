"""A measured problem in the eigenvectors of its Gram operator, where every filter is diagonal."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from riesz.checks import Array
from riesz.engines import linalg
from riesz.engines.devices import namespace, to_host
from riesz.engines.threads import serial_blas
from riesz.gram.free import FreeColumns
from riesz.gram.rows import BLOCK_ROWS, Block, Rows

EPSILON = float(np.finfo(float).eps)
# Computed eigenvalues and singular values are in doubt below this share of the largest.
ROUNDING = 16 * EPSILON
# An SVD resolves eigenvalues down to ε² but costs three eigendecompositions, so only small
# problems get one.
LARGEST_SVD = 600
# A negative eigenvalue beyond this share of the largest is not rounding, even in float32.
INDEFINITE = 1e-4


@dataclass(frozen=True, eq=False)
class Spectrum:
    """The problem y = G α + N β + noise, or y = F c + N β + noise with G = F Fᵀ.

    Rows are weighted, and the unpenalised columns N projected out. The first four arrays
    are on the host, and the others wherever the data were.
    """

    eigenvalues: Array  # (k,), of G / count: positive and descending
    projections: Array  # (k, outputs): y in the eigenvectors' coordinates
    leftover: Array  # (outputs,): the squared norm of the rest of y
    rounding: Array  # (outputs,): a squared norm of y that is lost in its rounding
    count: float  # the sum of the weights
    freedom: int  # rows less unpenalised columns
    resolution: float  # eigenvalues below this are rounding error
    basis: Array  # α or c is basis @ (gains * projections)
    directions: Array | None  # orthonormal eigenvectors in feature space, if there are features
    free_fit: Array  # β is free_fit − coupling @ (α or c)
    coupling: Array
    free_whitener: Array  # W with (NᵀN)⁻¹ = W Wᵀ
    free_weights: Array | None  # without features: free_fit is free_weights @ y, unweighted
    # Yields rows of the eigenvectors, of an orthonormal basis of N, and of y less its fit by N.
    blocks: Callable[[], Iterable[Block]]
    # Where the eigenvectors are too many to list, these stand in for `left_out_residuals` and
    # `holdout_error` of `solvers.validation`.
    left_out: Callable[..., Iterable[tuple[Array, Array]]] | None = None
    held_out: Callable[..., Array] | None = None

    def effective_dimension(self, regularization: Array) -> Array:
        """Return Σ t / (t + λ) for each λ."""
        t = self.eigenvalues
        return (t / (t + np.asarray(regularization)[..., None])).sum(axis=-1)

    def outputs(self, part: slice) -> "Spectrum":
        """Return the same problem with only some of its outputs."""
        return replace(
            self,
            projections=self.projections[:, part],
            leftover=self.leftover[part],
            rounding=self.rounding[part],
            free_fit=self.free_fit[:, part],
            blocks=lambda: ((vectors, free, y[:, part]) for vectors, free, y in self.blocks()),
        )


@serial_blas()
def from_gram(
    gram: Array, y: Array, *, free: Array | None = None, weights: Array | None = None
) -> Spectrum:
    """Decompose a problem given by its (n, n) Gram matrix, with targets y of shape (n, r)."""
    root, count, free, y = _weigh(y, free, weights)
    unpenalised = FreeColumns.of(free)
    span, whitener = unpenalised.span, unpenalised.whitener
    seen = (root * span).T @ gram
    matrix = gram * root
    matrix *= root.T / count
    size = float(np.linalg.norm(matrix)) or 1.0
    # At zero, N would mix with the null space. At −size it comes first and is easily dropped.
    unpenalised.deflate(matrix, -size)
    values, vectors = linalg.eigh(matrix)
    del matrix
    values, resolution = _positive(to_host(values)[unpenalised.rank :][::-1], size)
    basis = vectors[:, ::-1][:, : len(values)] * (root / count)
    residual = unpenalised.remove(y)

    def blocks() -> Iterator[Block]:
        for start in range(0, len(y), BLOCK_ROWS):
            rows = slice(start, start + BLOCK_ROWS)
            yield basis[rows] * (count / root[rows]), span[rows], residual[rows]

    return Spectrum(
        eigenvalues=values,
        projections=to_host(basis.T @ (residual * (count / root))),
        leftover=np.zeros(y.shape[1]),
        rounding=_rounding(y),
        count=count,
        freedom=len(values),
        resolution=resolution,
        basis=basis,
        directions=None,
        free_fit=unpenalised.fit(y),
        coupling=whitener @ seen,
        free_whitener=whitener,
        free_weights=whitener @ (root * span).T,
        blocks=blocks,
    )


def from_features(
    features: Array, y: Array, *, free: Array | None = None, weights: Array | None = None
) -> Spectrum:
    """Decompose a problem given by its (n, p) features, on whichever side is smaller."""
    root, count, free, y = _weigh(y, free, weights)
    size, width = features.shape
    if size <= 2 * width:
        return from_rows(Rows(features * root, free, y, y[:0].sum(axis=0), size, count))
    return from_rows(Rows.reduce(lambda i: (features[i] * root[i], free[i], y[i]), size, count))


@serial_blas()
def from_rows(rows: Rows, factor: Array | None = None, largest_svd: int = LARGEST_SVD) -> Spectrum:
    """Decompose reduced rows, whose features are first multiplied by `factor`."""
    features = rows.features if factor is None else linalg.matmul(rows.features, factor)
    unpenalised = FreeColumns.of(rows.free)
    coupling, free_fit = unpenalised.fit(features), unpenalised.fit(rows.targets)
    residual = unpenalised.remove(rows.targets)
    left, singular, right, doubt = _singular(unpenalised.remove(features), largest_svd)
    doubt = max(doubt, ROUNDING * float(np.linalg.norm(features)))
    freedom = rows.size - unpenalised.rank
    rank = min(int((singular > doubt).sum()), freedom)
    left, singular, right = left[:, :rank], singular[:rank], right[:, :rank]
    projections = left.T @ residual
    leftover = rows.leftover + ((residual - left @ projections) ** 2).sum(axis=0)

    def blocks() -> Iterator[Block]:
        if rows.blocks is None:
            yield left, unpenalised.span, residual
            return
        rotation = right / singular
        whole = rotation if factor is None else factor @ rotation
        for block, free, targets in rows.blocks():
            vectors = block @ whole - free @ (coupling @ rotation)
            yield vectors, free @ unpenalised.whitener, targets - free @ free_fit

    return Spectrum(
        eigenvalues=to_host(singular) ** 2 / rows.count,
        projections=to_host(projections),
        leftover=to_host(leftover) * (rank < freedom),
        rounding=_rounding(rows.targets),
        count=rows.count,
        freedom=freedom,
        resolution=doubt**2 / rows.count,
        basis=right * (singular / rows.count),
        directions=right,
        free_fit=free_fit,
        coupling=coupling,
        free_whitener=unpenalised.whitener,
        free_weights=None,
        blocks=blocks,
    )


def _weigh(
    y: Array, free: Array | None, weights: Array | None
) -> tuple[Array, float, Array, Array]:
    """Return the roots of the weights as a column, their sum, and the weighted N and y."""
    weights = namespace(y).ones(len(y)) if weights is None else weights
    root = np.sqrt(weights)[:, None]
    return root, float(weights.sum()), y[:, :0] if free is None else free * root, y * root


def _rounding(y: Array) -> Array:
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


def _singular(matrix: Array, largest_svd: int) -> tuple[Array, Array, Array, float]:
    """Return U, s and V of the thin SVD, and the level below which s is in doubt."""
    if min(matrix.shape) <= largest_svd:
        left, singular, right = np.linalg.svd(matrix, full_matrices=False)
        return left, singular, right.T, 0.0
    # The shift rule: XᵀX and XXᵀ share their spectrum, and X maps one's vectors to the other's.
    wide = matrix.shape[1] > len(matrix)
    tall = matrix.T if wide else matrix
    values, short = linalg.eigh(linalg.gram(tall))
    singular, short = np.sqrt(np.maximum(values[::-1], 1e-290)), short[:, ::-1].copy()
    long = linalg.matmul(tall, short) / singular
    doubt = ROUNDING**0.5 * float(singular[0])
    return (short, singular, long, doubt) if wide else (long, singular, short, doubt)
