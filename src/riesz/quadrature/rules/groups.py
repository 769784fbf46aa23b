"""Points that form a group under which a kernel is invariant.

Every row of their Gram matrix then holds the same numbers, so one row stands for all. This is so
for a lattice with a Korobov kernel, and for a digital net with a Walsh kernel.
"""

from collections.abc import Callable

import numpy as np

from riesz.checks import Array
from riesz.engines.doubledouble import DoubleDouble
from riesz.kernels.base import Kernel
from riesz.kernels.korobov import Korobov
from riesz.kernels.walsh import Walsh, digits
from riesz.points.base2 import DigitalSequence
from riesz.points.lattice import Lattice
from riesz.points.nets import NestedScramble
from riesz.quadrature.rules.weighted_points import WeightedPoints, is_unit_cube

# Gives some of the group's elements, with shape (n, d), in double-double if the flag is set.
Elements = Callable[[slice, bool], Array | DoubleDouble]

# Points this close to a lattice are that lattice, rounded.
_ROUNDING = 2.0**-49


def group_of(rule: WeightedPoints, kernel: Kernel) -> Elements | None:
    """Return the points less any one of them, if they are a group that suits the kernel."""
    generator = rule.generator
    if not is_unit_cube(rule.over):
        return None
    if isinstance(kernel, Korobov):
        known = isinstance(generator, Lattice) and not generator.tent
        lattice = generator if known else _recognise_lattice(rule.points)
        return None if lattice is None else _multiples(lattice)
    if not isinstance(kernel, Walsh):
        return None
    if isinstance(generator, NestedScramble) and generator.order == 1:
        # The scramble keeps the number of leading digits that any two points share.
        generator = generator.sequence
    columns: Array | None
    if isinstance(generator, DigitalSequence):
        columns = generator.columns
    elif (columns := _recognise_net(rule.points)) is None:
        return None
    net = DigitalSequence(columns, np.zeros(rule.over.dim, np.uint64))
    return lambda rows, precise: (DoubleDouble if precise else np.asarray)(
        net.points(rows.start, rows.stop)
    )


def _multiples(lattice: Lattice) -> Elements:
    def elements(rows: slice, precise: bool) -> Array:
        residues = lattice.residues(np.arange(rows.start, rows.stop)).T.astype(float)
        return (DoubleDouble(residues) if precise else residues) / lattice.size

    return elements


def _recognise_lattice(points: Array) -> Lattice | None:
    """Find the shifted rank-1 lattice that the points are, in any order."""
    n = len(points)
    scaled = (points - points[0]) * n
    if np.abs(scaled - np.rint(scaled)).max() > n * _ROUNDING:
        return None
    residues = np.rint(scaled).astype(np.int64) % n
    for multipliers in residues.T:
        if np.bincount(multipliers, minlength=n).all():
            vector = residues[np.argmax(multipliers == 1)]
            matches = (multipliers[:, None] * vector % n == residues).all()
            return Lattice(vector, n) if matches else None
    return None


def _recognise_net(points: Array) -> Array | None:
    """Find generating columns of the shifted net that the points are, by Gaussian elimination."""
    rest = digits(points) ^ digits(points[0])
    columns, index = [], np.zeros(len(points), np.int64)
    for k in range(len(points).bit_length() - 1):
        row, axis = np.unravel_index(rest.argmax(), rest.shape)
        columns.append(rest[row].copy())
        uses = rest[:, axis] & (rest[row, axis] & -rest[row, axis]) != 0
        rest[uses] ^= columns[-1]
        index += uses << k
    if rest.any() or not np.bincount(index, minlength=len(points)).all():
        return None
    return np.array(columns, np.uint64).reshape(-1, points.shape[1])
