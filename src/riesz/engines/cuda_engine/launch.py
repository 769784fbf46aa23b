"""Choose a layout for the GPU's loops, compile them and launch them."""

import math
from functools import cache, partial
from typing import Any

import numpy as np

from riesz.checks import Array
from riesz.engines import numpy_engine
from riesz.engines.cuda_engine.render import source
from riesz.engines.formula import SQUARED_DIFFERENCE, Formula
from riesz.engines.program import Code
from riesz.engines.tiling import matrix_by_blocks, product_by_blocks
from riesz.runtime.devices import namespace
from riesz.runtime.threads import slices

_THREADS = 128
_FILL_ROWS = 8
# The 32-bit registers that a thread may spend on its points and sums, of the 255 that it has.
_REGISTERS = 144
_MOST_ROWS = 4
# Tensor cores take both precisions from this compute capability on.
_TENSOR_CORES = 80
# Wider points do not fit in registers, and more columns are better served by a matrix product.
_WIDEST, _MOST_COLUMNS = 64, 16
# Blocks to aim for, so that the last wave leaves little of a large GPU idle.
_BLOCKS = 8192
# Coordinate pairs in one launch: a fraction of a second, so that Ctrl-C is prompt.
_MOST_WORK = 2**40
# How far, at worst, expanding squared distances may move an entry, relative to the diagonal.
_EXPANSION_ERROR = {"f": 3e-5, "d": 1e-12}


def matrix(formula: Formula, X: Array, Y: Array) -> Array:
    """The formula at every pair of rows."""
    if X.shape[1] > _WIDEST and formula.folds_by_matmul:
        return matrix_by_blocks(partial(_wide_block, formula), X, Y)
    return _fill(formula, X, Y)


def product(formula: Formula, X: Array, Y: Array, v: Array) -> Array:
    """The matrix times v, without forming it."""
    (n, dim), m, columns = X.shape, len(Y), math.prod(v.shape[1:])
    if dim > _WIDEST or columns > _MOST_COLUMNS or not n * m * columns:
        return product_by_blocks(partial(matrix, formula), X, Y, v)
    xp = namespace(X)
    X, Y, v = (xp.ascontiguousarray(array, X.dtype) for array in (X, Y, v))
    numbers = _numbers(formula, X)
    expanded = _may_expand(formula, X if n < m else Y)
    layout = product_layout(dim, columns, X.itemsize, expanded)
    multiply = _compile("multiply_expanded" if expanded else "multiply", formula, X, **layout)
    rows_in_block = layout["ROWS"] * (_THREADS // 2 if expanded else _THREADS)
    out = xp.empty((n, columns))
    for rows in slices(n, _MOST_WORK // (m * (dim + 16) * X.itemsize // 4)):
        if rows.start:
            xp.cuda.get_current_stream().synchronize()
        count = rows.stop - rows.start
        blocks = math.ceil(count / rows_in_block)
        span = layout["TILE"] * math.ceil(m / layout["TILE"] / math.ceil(_BLOCKS / blocks))
        partial_sums = xp.empty((math.ceil(m / span), count, columns))
        arguments = (X[rows], Y, v, count, m, span, *numbers, partial_sums)
        multiply((blocks, len(partial_sums)), (_THREADS,), arguments)
        partial_sums.sum(axis=0, out=out[rows])
    return out.reshape(n, *v.shape[1:])


def product_layout(dim: int, columns: int, itemsize: int, expanded: bool) -> dict[str, int]:
    """The constants of the loops that multiply. On tensor cores, a row is a strip of 16 points."""
    words = itemsize // 4
    for_points = 4 * math.ceil(dim / 4) + 6 * words if expanded else dim * words
    for_sums = columns * (words + 2) * (2 if expanded else 1)
    return {
        "DIM": dim,
        "COLUMNS": columns,
        "ROWS": min(max(_REGISTERS // (for_points + for_sums), 1), _MOST_ROWS),
        # A tile must fit in 48 kB of shared memory.
        "TILE": _THREADS if dim + columns <= 40 else _THREADS // 2,
        "UNROLL": 2 if expanded else 8 if dim <= 16 else 2,
    }


def render(loop: str, step: Code, finish: Code, dtype: str, **settings: float) -> str:
    """The source of a loop, for the NumPy type code "f" or "d"."""
    real = "float" if dtype == "f" else "double"
    return source(loop, step, finish, real, **{"THREADS": _THREADS, "ROWS": _FILL_ROWS} | settings)


def _fill(formula: Formula, X: Array, Y: Array, folded: Array | None = None) -> Array:
    """The matrix. Values that are already folded are overwritten."""
    xp, n, m = namespace(X), len(X), len(Y)
    out = xp.empty((n, m), X.dtype) if folded is None else folded
    if out.size:
        dim = np.int32(X.shape[1] if folded is None else 0)
        points = xp.ascontiguousarray(X), xp.ascontiguousarray(Y.T)
        blocks = math.ceil(n / _FILL_ROWS) * math.ceil(m / _THREADS)
        arguments = (*points, n, m, dim, *_numbers(formula, X), out)
        _compile("fill", formula, X)((blocks,), (_THREADS,), arguments)
    return out


def _wide_block(formula: Formula, X: Array, Y: Array) -> Array:
    """Fold by a matrix product, in float64: tensor cores do that without losing digits."""
    folded = numpy_engine.fold(formula, X.astype(float, copy=False), Y.astype(float, copy=False))
    folded = namespace(X).ascontiguousarray(folded, X.dtype)
    return _fill(formula, X, Y, folded)


def _may_expand(formula: Formula, points: Array) -> bool:
    """Whether tensor cores may serve: the finish must be blind to the rounding of their distances.

    |x|² + |y|² − 2x·y cancels only between near points, so either set's norms bound the error.
    """
    if formula.term is not SQUARED_DIFFERENCE or formula.fold != "add":
        return False
    if int(namespace(points).cuda.Device().compute_capability) < _TENSOR_CORES:
        return False
    rounding = 4 * np.finfo(points.dtype).eps * float((points * points).sum(axis=1).max())
    (values,) = numpy_engine.evaluate(formula.finish_program, folded=np.array([0.0, rounding]))
    return bool(abs(values[1] - values[0]) <= _EXPANSION_ERROR[points.dtype.char] * abs(values[0]))


def _numbers(formula: Formula, X: Array) -> list[Array]:
    """The formula's numbers on the device, sent in one transfer."""
    parts = formula.numbers(X.shape[1], X.dtype)
    sent, ends = namespace(X).asarray(np.concatenate(parts)), np.cumsum([len(p) for p in parts])
    return [sent[end - len(part) :] for end, part in zip(ends.tolist(), parts, strict=True)]


def _compile(loop: str, formula: Formula, X: Array, **settings: float) -> Any:
    codes = formula.step_program.code, formula.finish_program.code
    return _raw_kernel(namespace(X), loop, *codes, X.dtype.char, START=formula.start, **settings)


@cache
def _raw_kernel(cupy: Any, loop: str, *formula: Any, **settings: Any) -> Any:
    return cupy.RawKernel(render(loop, *formula, **settings), loop)
