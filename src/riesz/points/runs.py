"""Making a lattice or a net as copies of its first run of points, each moved by an offset."""

from collections.abc import Callable
from itertools import product

import numpy as np

from riesz.checks import Array
from riesz.runtime.threads import parallel_map, slices

# Points in a run: enough to hide the start of NumPy's inner loop.
RUN = 2**10
# Values in a tile. It stays in cache between passes, and each pass is worth releasing the GIL.
_TILE = 2**18
# Tiles in one thread's task: about a millisecond of work.
_TILES_PER_TASK = 4


def from_runs(
    first_run: Array,
    offsets_at: Callable[[Array], Array],
    move: Callable[[Array, Array, Array], None],
    start: int,
    stop: int,
) -> Array:
    """Return the points start, ..., stop - 1, with shape (dim, n) and the first run's type.

    `first_run` has shape (dim, length). `offsets_at(numbers)` gives the points with which runs
    start, with shape (dim, runs). `move(run, offsets, out)` fills `out` by broadcasting.
    """
    dim, length = first_run.shape
    offsets = offsets_at(np.arange(start - start % length, stop, length))
    skipped = start % length
    if offsets.shape[1] == 1 and stop > start:  # Part of one run: make no more than that.
        first_run, skipped, length = first_run[:, skipped : skipped + stop - start], 0, stop - start
    result = np.empty((*offsets.shape, length), first_run.dtype)
    runs = max(1, min(_TILE // length, offsets.shape[1]))
    tiles = list(product(slices(dim, _TILE // (runs * length)), slices(offsets.shape[1], runs)))

    def fill(task: slice) -> None:
        with np.errstate():
            # NumPy copies operands through a buffer that is longer than their rows.
            np.setbufsize(RUN // 4)
            for axes, part in tiles[task]:
                move(first_run[axes, None], offsets[axes, part, None], result[axes, part])

    if len(tiles) > 2 * _TILES_PER_TASK:
        parallel_map(fill, slices(len(tiles), _TILES_PER_TASK))
    else:
        fill(slice(None))
    return result.reshape(dim, -1)[:, skipped : skipped + stop - start]
