"""Lay points out for the loops, and share the work between threads."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from riesz.checks import Array
from riesz.engines.formula import Formula
from riesz.engines.numba_engine import loops
from riesz.engines.numba_engine.lanes import LANE_BYTES
from riesz.engines.tiling import product_by_blocks
from riesz.runtime.threads import parallel_map, parallel_stream, slices

# Coordinate pairs in one thread's job: enough to pay for the hand-over, and few enough for Ctrl-C.
_LEAST_WORK, _MOST_WORK = 2**25, 2**31
# Jobs to aim for, so that many cores finish together.
_JOBS = 64
# The finish costs about as much as this many coordinates.
_FINISH_COST = 12
# With more right-hand sides than this, BLAS reuses each entry better than a loop can.
_MOST_COLUMNS = 8
_CACHE_LINE = 64


def matrix(formula: Formula, X: Array, Y: Array) -> Array:
    """The formula at every pair of rows."""
    fill, numbers = _compile(loops.fill, formula, X)
    X, tiles, out = _plain(X), _tiled(Y), np.empty((len(X), len(Y)), X.dtype)
    parallel_map(
        lambda rows: fill(tiles, X[rows], numbers, _spare(X), out[rows]), _jobs(len(X), Y, 1)
    )
    return out


def product(formula: Formula, X: Array, Y: Array, v: Array) -> Array:
    """The matrix times v, without forming it."""
    columns = math.prod(v.shape[1:])
    if columns > _MOST_COLUMNS:
        return product_by_blocks(partial(matrix, formula), X, Y, v)
    multiply, numbers = _compile(loops.multiply, formula, X)
    symmetric, tiles, Y, width = X is Y, _tiled(X), _plain(Y), _width(X)
    vectors = np.zeros((columns, len(v) + width), X.dtype)
    vectors[:, : len(v)] = v.T
    out = np.zeros((columns, len(tiles) * width))

    def run(job: slice) -> tuple[slice, Array]:
        reached = slice(job.start * width, None if symmetric else job.stop * width)
        skipped = reached.start if symmetric else 0
        part, sums = np.zeros(out[:, reached].shape), _spare(X, columns)
        multiply(
            tiles[job], Y[skipped:], _plain(vectors[:, skipped:]), symmetric, numbers, sums, part
        )
        return reached, part

    for reached, part in parallel_stream(run, _jobs(len(tiles), Y, width)):
        out[:, reached] += part
    return out[:, : len(X)].T.reshape(len(X), *v.shape[1:])


def _compile(loop: Any, formula: Formula, X: Array) -> tuple[Callable, tuple]:
    """The loop for this formula and precision, and the numbers that it reads."""
    numbers = (*formula.numbers(X.shape[1], X.dtype), X.dtype.type(formula.start))
    codes = formula.step_program.code, formula.finish_program.code
    return loops.specialise(loop, *codes, X.dtype.char), numbers


def _jobs(count: int, others: Array, points_in_each: int) -> list[slice]:
    cost = points_in_each * max(len(others), 1) * (others.shape[1] + _FINISH_COST)
    return slices(count, min(max(count * cost // _JOBS, _LEAST_WORK), _MOST_WORK) // cost)


def _tiled(points: Array) -> Array:
    """(n, d) as (tiles, d, lanes), padded with the last point."""
    (count, dim), width = points.shape, _width(points)
    whole, rest = divmod(count, width)
    tiles = _aligned_zeros((whole + bool(rest), dim, width), points.dtype)
    tiles[:whole] = points[: whole * width].reshape(whole, width, dim).transpose(0, 2, 1)
    if rest:
        tiles[whole, :, :rest], tiles[whole, :, rest:] = points[-rest:].T, points[-1, :, None]
    return tiles


def _plain(points: Array) -> Array:
    """Numba compiles again for each layout, and for read-only arrays."""
    return np.require(points, requirements=("C", "W"))


def _width(points: Array) -> int:
    return LANE_BYTES // points.itemsize


def _spare(points: Array, rows: int = 1) -> Array:
    return _aligned_zeros((rows, _width(points)), points.dtype)


def _aligned_zeros(shape: tuple[int, ...], dtype: np.dtype) -> Array:
    """Zeros that start on a cache line: a vector that straddles two loads at half the speed."""
    size = math.prod(shape) * dtype.itemsize
    raw = np.zeros(size + _CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % _CACHE_LINE
    return raw[start : start + size].view(dtype).reshape(shape)
