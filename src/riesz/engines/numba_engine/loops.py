"""The fused loops, written once for every formula.

One set of points comes as `tiles`, of shape (tiles, d, lanes). A tile stays in the nearest cache
while the other set streams past it, one point at a time.
"""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any

from riesz.checks import Array
from riesz.engines.jit import jit
from riesz.engines.numba_engine.lanes import (
    LANE_BYTES,
    inlined,
    load,
    multiply_add,
    splat,
    store,
    total,
)
from riesz.engines.program import Code

# `specialise` binds these to a formula.
term: Any = None
finish: Any = None
entries: Any = None

# float32 sums pass to float64 after this many terms, so their error does not grow with n.
_RUN = 128
# Rows filled together, so that the lines being written stay in cache.
_ROWS = 32


def _entries(tiles: Array, t: int, points: Array, i: int, numbers: Any) -> Any:
    """The formula for one point against one tile."""
    p, term_constants, finish_constants, start = numbers
    _, dim, width = tiles.shape
    folded = splat(start)
    for j in range(dim):
        x, y = splat(points[i, j]), load(tiles, (t * dim + j) * width)
        folded = term(term_constants, (folded, x, y, splat(p[j])))
    return finish(finish_constants, (folded,))


def fill(tiles: Array, points: Array, numbers: Any, spare: Array, out: Array) -> None:
    """out[i, j] is the formula at points[i] and the j-th point of the tiles."""
    width, columns = tiles.shape[2], out.shape[1]
    for top in range(0, len(points), _ROWS):
        for t in range(len(tiles)):
            for i in range(top, min(top + _ROWS, len(points))):
                values = entries(tiles, t, points, i, numbers)
                if (t + 1) * width <= columns:
                    store(out, i * columns + t * width, values)
                    continue
                store(spare, 0, values)
                for j in range(t * width, columns):
                    out[i, j] = spare[0, j - t * width]


def multiply(
    tiles: Array, points: Array, v: Array, symmetric: bool, numbers: Any, sums: Array, out: Array
) -> None:
    """Add the entries of the products that belong to the tiles to `out`, one row for each of v.

    If `symmetric`, the tiles hold the first of the points. Pairs below the diagonal are then
    skipped, and those above it are added to both of their entries.
    """
    width, zero = tiles.shape[2], splat(v.dtype.type(0))
    for t in range(len(tiles)):
        for first in range(t * width if symmetric else 0, len(points), _RUN):
            for k in range(len(v)):
                store(sums, k * width, zero)
            for i in range(first, min(first + _RUN, len(points))):
                values = entries(tiles, t, points, i, numbers)
                for k in range(len(v)):
                    store(
                        sums, k * width, multiply_add(values, splat(v[k, i]), load(sums, k * width))
                    )
                    if symmetric and i >= (t + 1) * width:
                        own = load(v, k * v.shape[1] + t * width)
                        out[k, i] += total(multiply_add(values, own, zero))
            for k in range(len(v)):
                for j in range(width):
                    out[k, t * width + j] += sums[k, j]


@cache
def specialise(loop: Any, term_code: Code, finish_code: Code, dtype: str) -> Callable[..., None]:
    """Compile a loop with a formula inlined."""
    scope = globals() | {
        "term": inlined(term_code, "folded", "x", "y", "p"),
        "finish": inlined(finish_code, "folded"),
    }
    scope["entries"] = jit(FunctionType(_entries.__code__, scope), inline="always")
    function = FunctionType(loop.__code__, scope)
    # Numba's disk cache goes by name and sees no other file, so the name stands for all of it.
    identity = repr((term_code, finish_code, dtype, LANE_BYTES)).encode() + _sources()
    function.__qualname__ = f"{loop.__name__}_{hashlib.sha256(identity).hexdigest()[:24]}"
    # The loops allocate nothing, so they do without reference counts.
    return jit(function, _nrt=False, no_cfunc_wrapper=True)


@cache
def _sources() -> bytes:
    here = Path(__file__).parent
    files = [*sorted(here.glob("*.py")), here.parent / "approximations.py"]
    return b"".join(file.read_bytes() for file in files)
