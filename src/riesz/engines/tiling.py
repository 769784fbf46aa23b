"""Matrices and products assembled from blocks, so that temporaries stay small."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from riesz.checks import Array, on_device
from riesz.runtime.devices import namespace
from riesz.runtime.threads import parallel_stream, serial_blas, slices

Block = Callable[[Any, Any], Array]

# Entries in a block: a few fit in a core's cache, and one keeps a whole GPU busy.
_HOST_BLOCK, _DEVICE_BLOCK = 2**16, 2**26


def in_parts(function: Callable[[slice], Any], parts: Iterable[slice], beside: Array) -> Iterator:
    """Yield the function of each part in order. A GPU's stream belongs to the calling thread."""
    return (map if on_device(beside) else parallel_stream)(function, parts)


@serial_blas()
def matrix_by_blocks(block: Block, X: Array, Y: Array) -> Array:
    """The matrix block(X, Y)."""
    rows, columns = _cut(X, Y)
    if len(rows) * len(columns) <= 1:
        return block(X, Y)
    out = namespace(X).empty((len(X), len(Y)), _precision(X))

    def fill(part: slice) -> None:
        for other in columns:
            out[part, other] = block(X[part], Y[other])

    list(in_parts(fill, rows, X))
    return out


@serial_blas()
def product_by_blocks(block: Block, X: Array, Y: Array, v: Array) -> Array:
    """block(X, Y) @ v, in float64."""
    rows, columns = _cut(X, Y)
    out = namespace(X).zeros((len(X), *v.shape[1:]))
    v = v.astype(_precision(X), copy=False)

    def fill(part: slice) -> None:
        for other in columns:
            out[part] += block(X[part], Y[other]) @ v[other]

    list(in_parts(fill, rows, X))
    return out


def _cut(X: Array, Y: Array) -> tuple[list[slice], list[slice]]:
    entries = _DEVICE_BLOCK if on_device(X) else _HOST_BLOCK
    height = max(int(entries**0.5), entries // max(len(Y), 1))
    return slices(len(X), height), slices(len(Y), entries // max(min(height, len(X)), 1))


def _precision(X: Array) -> type:
    return np.float32 if X.dtype == np.float32 else np.float64
