"""Reducing a model with features to as few rows as give the same sums of squares.

With the QR factorization W[N F] = QT, the rows T and QᵀWy have white noise and the same posterior.
They are built block by block, so memory does not grow with the rows.
"""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from riesz.checks import Array, on_device
from riesz.engines import linalg
from riesz.engines.tiling import in_parts
from riesz.gaussian.gram import Features
from riesz.gaussian.model import Block, LinearModel, Reduction
from riesz.gaussian.noise import Independent
from riesz.gaussian.sites import dense
from riesz.runtime.devices import namespace
from riesz.runtime.threads import serial_blas, slices

# A block of a few hundred columns then stays in the cache.
BLOCK_ROWS = 2048
# Rows of a sparse matrix, or rows on a GPU, that are worth one call.
LARGE_BLOCK = 2**16
# LAPACK's recursive QR is fastest on tall blocks with panels about this wide.
PANEL = 32
# Added to a matrix of cosines for each root of a column, this outweighs its rounding errors.
JITTER = 1e-14

Blocks = Callable[[], Iterable[Block]]


def row_blocks(size: int, width: int) -> list[slice]:
    """Each block is factorized with the triangle so far, which must not dominate."""
    return slices(size, max(BLOCK_ROWS, 2 * width))


def reduced(model: LinearModel[Features]) -> LinearModel[Features]:
    """Return the model in no more rows than it has columns, by Householder's QR."""
    if model.reduction:
        return model
    return from_blocks(_dense_blocks(model), model.count, model.sigma, model.log_determinant)


def truncated(model: LinearModel[Features], weakest: float) -> LinearModel[Features]:
    """Drop the combinations of reduced rows that are weaker than this share of the strongest."""
    assert model.reduction
    features = model.gram.array
    left, singular, _ = np.linalg.svd(np.hstack([model.free_columns.span, features]), False)
    left = left[:, singular > weakest * singular[0]]
    targets = left.T @ model.y
    leftover = model.reduction.leftover + ((model.y - left @ targets) ** 2).sum(axis=0)
    block = left.T @ features, left.T @ model.free, targets
    return _standing_for(block, model.reduction._replace(leftover=leftover), model.sigma)


def from_blocks(
    blocks: Blocks, count: float, sigma: Array | None = None, log_determinant: float = 0.0
) -> LinearModel[Features]:
    """Reduce the whitened rows that `blocks()` yields."""
    size, leftovers = 0, []
    so_far: list[Array] = []
    for features, free, targets in blocks():
        size += len(targets)
        columns = np.hstack([free, features])
        if so_far:
            columns, targets = np.vstack([so_far[0], columns]), np.vstack([so_far[1], targets])
        *so_far, unfitted = _triangulate(columns, targets)
        leftovers.append((unfitted**2).sum(axis=0))
    (triangle, targets), width = so_far, free.shape[1]
    reduction = Reduction(sum(leftovers[1:], leftovers[0]), size, count, log_determinant, blocks)
    return _standing_for((triangle[:, width:], triangle[:, :width], targets), reduction, sigma)


def reduced_by_moments(
    model: LinearModel[Features], report: Callable[[float], None]
) -> LinearModel[Features]:
    """Reduce through the normal equations, which is several times quicker than `reduced`.

    That keeps only half the digits.
    """
    is_sparse = sparse.issparse(model.gram.rows(slice(1)))
    parts = _parts(model, BLOCK_ROWS if model.xp is np and not is_sparse else LARGE_BLOCK)

    def moments(rows: slice) -> Array:
        features, free, targets = _whitened(model, rows)
        joined = (sparse.hstack if is_sparse else np.hstack)([free, features, targets])
        return dense(joined.T @ joined)

    total: Array | int = 0
    for done, part in enumerate(in_parts(moments, parts, model.y)):
        total += part
        report(done / len(parts))
    assert not isinstance(total, int)
    widths = model.free.shape[1], model.gram.width
    whole = len(model), model.count, model.log_determinant, _dense_blocks(model)
    return from_moments(total, widths, *whole, sigma=model.sigma)


def from_moments(
    moments: Array,
    widths: tuple[int, int],
    size: int,
    count: float,
    log_determinant: float = 0.0,
    blocks: Blocks = tuple,
    sigma: Array | None = None,
) -> LinearModel[Features]:
    """Reduce rows given by MᵀM, where M = W[N F y] has these widths of N and F."""
    xp, (free, features) = namespace(moments), widths
    lengths = np.sqrt(moments.diagonal())
    divisors = np.where(lengths > 0, lengths, 1)
    cosines = moments / divisors / divisors[:, None]
    cosines += JITTER * len(moments) ** 0.5 * xp.eye(len(moments))
    triangle = linalg.cholesky(cosines, overwrite=True).T * lengths
    fitted, targets = slice(free + features), slice(free + features, None)
    leftover = (triangle[targets, targets] ** 2).sum(axis=0)
    top = triangle[fitted]
    block = top[:, fitted][:, free:], top[:, :free], top[:, targets]
    return _standing_for(block, Reduction(leftover, size, count, log_determinant, blocks), sigma)


def _standing_for(block: Block, reduction: Reduction, sigma: Array | None) -> LinearModel[Features]:
    features, free, targets = block
    white = Independent(namespace(targets).ones(len(targets)))
    return LinearModel(Features.of(features), targets, free, white, sigma, reduction)


def _parts(model: LinearModel[Features], height: int) -> list[slice]:
    """Rows are read in blocks, unless the noise ties each block to rows far beyond it."""
    parts = slices(len(model), height)
    reaches = (model.noise.whitening(rows)[0] for rows in parts)
    near = all(reach.stop - reach.start <= 2 * height for reach in reaches)
    return parts if near else [slice(0, len(model))]


def _whitened(model: LinearModel[Features], rows: slice) -> Block:
    reach, whiten = model.noise.whitening(rows)
    return whiten(model.gram.rows(reach)), whiten(model.free[reach]), whiten(model.y[reach])


def _dense_blocks(model: LinearModel[Features]) -> Blocks:
    def blocks() -> Iterator[Block]:
        for rows in _parts(model, row_blocks(len(model), model.gram.width)[0].stop):
            features, free, targets = _whitened(model, rows)
            yield dense(features), free, targets

    return blocks


@serial_blas()
def _triangulate(columns: Array, targets: Array) -> Block:
    """Return T and Qᵀ targets of a QR factorization, and what Q leaves of the targets."""
    width = columns.shape[1]
    if len(columns) <= width:
        return columns, targets, targets[:0]
    if on_device(columns) or not width:
        orthogonal, triangle = namespace(columns).linalg.qr(columns)
        rotated = orthogonal.T @ targets
        return triangle, rotated, targets - orthogonal @ rotated
    reflectors, panels, _ = lapack.dgeqrt(min(PANEL, width), columns)
    rotated, _ = lapack.dgemqrt(reflectors, panels, targets, trans="T")
    return np.triu(reflectors[:width]), rotated[:width], rotated[width:]
