"""Which rows each step of the search looks at."""

import numpy as np

from riesz.checks import Array

# Rows in a block. A step costs its cube, and larger blocks learned little more.
BLOCK = 384
# Blocks in one step, which run side by side.
BLOCKS_AT_ONCE = 2
# A table of up to this many rows is one block.
MOST_WHOLE = 512
# One block in this many is of random rows, which show the trends that neighbours cannot.
RANDOM_EVERY = 4


def draw_blocks(count: int, step: int, points: Array | None, rng: np.random.Generator) -> list:
    """The rows of each block of this step. Given points, most blocks are of neighbours.

    A large table predicts from near rows, so it is among them that the kernel must be right.
    """
    if count <= MOST_WHOLE:
        return [np.arange(count)]
    return [
        rng.choice(count, BLOCK, replace=False)
        if points is None or number % RANDOM_EVERY == 0
        else _nearest(points, points[rng.integers(count)])
        for number in range(step * BLOCKS_AT_ONCE, (step + 1) * BLOCKS_AT_ONCE)
    ]


def _nearest(points: Array, centre: Array) -> Array:
    offsets = points - centre
    return np.argpartition(np.einsum("ij,ij->i", offsets, offsets), BLOCK)[:BLOCK]
