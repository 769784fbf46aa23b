"""Which rows each step of the search looks at."""

import numpy as np

from riesz.checks import Array
from riesz.gaussian.neighbours import grouped_order

# Rows in a block. A step costs its cube, and larger blocks learned little more.
BLOCK = 384
# Blocks in one step, which run side by side. A GPU is quicker on one block of all their rows.
BLOCKS_AT_ONCE = 2
# A table of up to this many rows is one block.
MOST_WHOLE = 512
# One block in this many is of random rows, which show the trends that neighbours cannot.
RANDOM_EVERY = 4


def draw_blocks(
    count: int, step: int, points: Array | None, rng: np.random.Generator, *, on_gpu: bool
) -> list:
    """The rows of each block of this step. Given points, most blocks are of neighbours.

    A large table predicts from near rows, so it is among them that the kernel must be right.
    """
    if count <= MOST_WHOLE:
        return [np.arange(count)]
    size, at_once = (
        (min(BLOCK * BLOCKS_AT_ONCE, count - 1), 1) if on_gpu else (BLOCK, BLOCKS_AT_ONCE)
    )
    return [
        rng.choice(count, size, replace=False)
        if points is None or number % RANDOM_EVERY == 0
        else _nearest(points, points[rng.integers(count)], size)
        for number in range(step * at_once, (step + 1) * at_once)
    ]


def _nearest(points: Array, centre: Array, size: int) -> Array:
    offsets = points - centre
    return np.argpartition(np.einsum("ij,ij->i", offsets, offsets), size)[:size]


def partition(points: Array) -> list[Array]:
    """Every row, in blocks of neighbours that are of about one size."""
    if len(points) <= MOST_WHOLE:
        return [np.arange(len(points))]
    size = -(-len(points) // -(-len(points) // BLOCK))
    return np.split(grouped_order(points, size), range(size, len(points), size))
