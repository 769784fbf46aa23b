"""Taking the points of a net out of turn, where a surrogate predicts badly.

Point j of the net is taken once j < Λ(xⱼ), for a depth Λ that never falls. So each region holds the
start of a net, as deep as Λ is there, and weights 1/Λ make the sample stand for the whole (Horvitz
and Thompson, 1952). The variance is least where Λ follows the size of the weighted residuals
(Neyman, 1934). A point that is taken early is not lost to the net, which gets it in its turn.
"""

import numpy as np
from scipy.spatial import KDTree

from riesz.checks import Array
from riesz.measures.scores import normal_quantile
from riesz.study.training import Misfit
from riesz.surrogates.design import EDGE

FIRST_FOCUS = 128  # points: fewer say too little of where the residuals lie
# Times the number of points taken: the part of the net that they are chosen from. It is larger
# in few dimensions, where neighbours are found quickly and a jump has few of them.
DEEPEST, DEEPEST_IF_FEW, FEW_DIM = 8, 32, 3
NEIGHBOURS = 8  # whose mean square residual stands for that at a new point
EVEN_SHARE = 0.1  # of the depth, which is spread evenly lest a feature go unseen
LEAD = 1.5  # what a surrogate must promise over the plain mean, which gets few of the next points


def pool_size(count: int, dim: int) -> int:
    """The points of the net from which this many are chosen."""
    return count * (DEEPEST_IF_FEW if dim <= FEW_DIM else DEEPEST)


def local_sizes(U: Array, normal: Array, taken: Array, misfit: Misfit) -> Array:
    """At each point of the cube, the root mean square residual of the nearest taken ones."""
    places = np.where(normal, normal_quantile(U), EDGE * (2 * U - 1))
    places = places if misfit.factor is None else places @ misfit.factor
    nearest = KDTree(places[taken]).query(places, NEIGHBOURS)[1]
    return np.sqrt((misfit.sizes[nearest] ** 2).mean(1))


def pays(sizes: Array, misfit: Misfit) -> bool:
    """Whether a surrogate would lead the plain mean, with Neyman's gain on residuals this large."""
    return bool(misfit.gain * np.sqrt(np.mean(sizes**2)) > LEAD * sizes.mean())


class Focus:
    """The points that are taken, and the depth that the net has been taken to at each.

    Attributes
    ----------
    taken : int array
        Their indices in the net, in the order of taking.
    """

    def __init__(self, count: int) -> None:
        self.taken = np.arange(count)
        self._depths = np.full(count, float(count))
        self._rates = np.ones(count)

    def __len__(self) -> int:
        """The number of points that are chosen from."""
        return len(self._rates)

    def first_left(self) -> int:
        """The least index that is not taken."""
        return int(np.count_nonzero(np.sort(self.taken) == np.arange(len(self.taken))))

    def aim(self, sizes: Array) -> None:
        """Let the depth grow in proportion to these sizes, one for each of the first points."""
        self._depths = np.r_[self._depths, np.zeros(len(sizes) - len(self._depths))]
        self._rates = EVEN_SHARE + (1 - EVEN_SHARE) * sizes / sizes.mean()

    def take(self, count: int) -> Array:
        """The indices of this many more points, in rising order."""
        turns = (np.arange(len(self._rates)) + 0.5) / self._rates
        turns[self.taken] = np.inf
        new = np.sort(np.argsort(turns, kind="stable")[:count])
        reached = np.minimum(turns[new].max() * self._rates, len(turns))
        self._depths, self.taken = np.maximum(self._depths, reached), np.r_[self.taken, new]
        return new

    @property
    def depths(self) -> Array:
        """Λ at the points that are taken."""
        return self._depths[self.taken]
