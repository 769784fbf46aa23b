"""Weighted points of the unit cube, over which a surrogate is integrated."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from riesz.checks import Array
from riesz.measures.scores import normal_cdf, normal_quantile
from riesz.points.sobol import sobol

# A net is made of this many scrambles, whose scatter gives the error of a mean over it.
REPLICATES = 8
# This share of a focused net follows the law itself, which bounds every weight by its inverse.
DEFENSIVE = 1 / 4
# k normal axes are widened by this over √k, which gives the weights a mean square of 1.4 to 3.6.
# Unlike a design's stretch it does not fade out, since a surrogate is defined everywhere.
STRETCH = 0.8


class Net(NamedTuple):
    """Points of the cube, and weights that add up to about 1."""

    U: Array
    weights: Array


def scrambles(dim: int, count: int, rng: np.random.Generator) -> Array:
    """`REPLICATES` independent Sobol' nets, one after the other, with `count` points in all."""
    return np.vstack([sobol(dim, rng).points(0, count // REPLICATES) for _ in range(REPLICATES)])


def by_replicate(terms: Array) -> Array:
    """The estimate that each scramble gives of a sum over the last axis, along a new first axis."""
    return REPLICATES * np.moveaxis(terms.reshape(*terms.shape[:-1], REPLICATES, -1).sum(-1), -1, 0)


def half_width(replicates: Array) -> Array:
    """Student's 95% half-width for the mean over the first axis."""
    return stdtrit(REPLICATES - 1, 0.975) * replicates.std(0, ddof=1) / np.sqrt(REPLICATES)


def stretched(U: Array, normal: Array) -> Net:
    """Spread the normal scores of these axes, to reach where the square of f is large."""
    if not normal.any():
        return Net(U, np.ones(len(U)))
    factor = 1 + STRETCH / np.sqrt(normal.sum())
    U, Z = U.copy(), normal_quantile(U[:, normal])
    U[:, normal] = normal_cdf(factor * Z)
    return Net(U, np.exp((np.log(factor) - (factor**2 - 1) * Z**2 / 2).sum(1)))


def aim(target: Net) -> tuple[Array, Array, Array]:
    """Axes of these points' scores, the farthest out first, and their mean and spread on each.

    No spread is below 1, which keeps the weights of a sample from that law bounded.
    """
    Z, shares = normal_quantile(target.U), target.weights / target.weights.sum()
    axes = np.linalg.eigh((Z.T * shares) @ Z)[1][:, ::-1]
    centre = shares @ (Z @ axes)
    return axes, centre, np.sqrt(shares @ (Z @ axes - centre) ** 2).clip(1)


def focused(target: Net, count: int, rng: np.random.Generator) -> Net:
    """Importance sampling about these points, from a normal law in the scores.

    That law is their `aim`, as in the cross-entropy method (Rubinstein and Kroese, 2004). The first
    coordinates of the net, which are the most even, follow the first axes.
    """
    axes, centre, deviation = aim(target)
    E = normal_quantile(scrambles(len(axes), count, rng))
    size = count // REPLICATES
    moved = np.arange(count) % size >= DEFENSIVE * size
    E[moved] = centre + deviation * E[moved]
    log_ratio = ((E**2 - ((E - centre) / deviation) ** 2) / 2 - np.log(deviation)).sum(1)
    weights = np.exp(-np.logaddexp(np.log(DEFENSIVE), np.log1p(-DEFENSIVE) + log_ratio))
    return Net(normal_cdf(E @ axes.T), weights / count)
