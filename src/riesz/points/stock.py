"""An extensible lattice that needs no search."""

from functools import cache
from importlib import resources

import numpy as np

from riesz.checks import Array
from riesz.points.formats import parse
from riesz.points.lattice import MAX_SIZE, Lattice


def stock_lattice(dim: int, *, tent: bool = False) -> Lattice:
    """Return an unshifted lattice that is good at every power of two, in any dimension.

    The stored vector covers the sizes and dimensions in common use. Its header gives the command
    that made it. Further bits and components are random, and so as good as the average lattice.

    Examples
    --------
    >>> stock_lattice(3).points(1, 2).tolist()
    [[0.5, 0.5, 0.5]]
    """
    stored, size = _stored()
    known = stored[:dim]
    vector = np.random.PCG64(0).random_raw(dim) % MAX_SIZE | 1
    vector[: len(known)] += known - vector[: len(known)] % size
    vector[0] = 1
    return Lattice(vector.astype(np.int64), MAX_SIZE, tent=tent)


@cache
def _stored() -> tuple[Array, int]:
    lattice = parse((resources.files("riesz.points") / "stock.txt").read_text(), "stock.txt")
    assert isinstance(lattice, Lattice)
    return lattice.vector.astype(np.uint64), lattice.size
