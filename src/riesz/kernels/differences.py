"""Derivatives by finite differences, for kernels with no formula and to check those with one."""

from functools import reduce

import numpy as np

from riesz.checks import Array
from riesz.engines.tiling import Block
from riesz.runtime import memory

# The five-point rule's offsets and weights, and a step that balances its error with rounding.
_STENCIL = ((-2, 1 / 12), (-1, -2 / 3), (1, 2 / 3), (2, -1 / 12))
_RELATIVE_STEP = 2e-4


def gradient(matrix: Block, X: Array, Y: Array) -> Array:
    """∂k/∂x, of shape (n, m, d)."""
    _require_room(X, Y, matrices=2 * X.shape[1] + 2)
    X, Y = X.astype(float), Y.astype(float)
    slopes = [
        sum(weight * matrix(X + offset * step, Y) for offset, weight in _STENCIL) / step.sum()
        for step in _steps(X, Y)
    ]
    return np.stack(slopes, axis=-1)


def mixed_laplacian(matrix: Block, X: Array, Y: Array) -> Array:
    """Σ_j ∂²k/∂x_j∂y_j, of shape (n, m)."""
    _require_room(X, Y, matrices=3)
    X, Y = X.astype(float), Y.astype(float)
    terms = (
        first * second * matrix(X + i * step, Y + j * step) / step.sum() ** 2
        for step in _steps(X, Y)
        for i, first in _STENCIL
        for j, second in _STENCIL
    )
    return reduce(np.add, terms)


def _require_room(X: Array, Y: Array, matrices: int) -> None:
    what = f"Differencing the kernel between {len(X):,} and {len(Y):,} points"
    memory.require(8 * len(X) * len(Y) * matrices, what, "Pass X in parts.")


def _steps(X: Array, Y: Array) -> Array:
    """One step along each axis, as rows."""
    spread = np.concatenate([X, Y]).std(axis=0)
    return np.diag(_RELATIVE_STEP * np.where(spread > 0, spread, 1))
