"""Weights that make runs from any design stand for the law of the inputs."""

import numpy as np
from scipy.optimize import minimize
from scipy.spatial import KDTree
from scipy.special import logsumexp, ndtr, softmax

from riesz.checks import Array
from riesz.study.designs import provenance
from riesz.study.emulator import grids
from riesz.study.emulator.space import Space

CELL = 1 / 16  # of the spacing. Even with one input, only about 1% of plain draws share a cell.


def follows(X: Array, space: Space) -> bool:
    """Whether these rows may be plain draws from the measure."""
    measure = space.measure
    if not measure.contains(X).all() or grids.levels(X, space):
        return False
    return not provenance.mismatch(X, provenance.quantiles(X, measure), measure)


def balancing(X: Array, space: Space) -> Array:
    """The most even weights under which each input has the mean and variance of its law.

    They are exp(θ·h) for the moments h (Hainmueller's entropy balancing, 2012), which is the exact
    ratio of densities if the rows came from another normal law. A penalty |θ|²/2n lets each moment
    be off by about its standard error, so that there is always a solution.
    """
    seen, wanted = (space.at_points(rows).coordinates for rows in (X, space.reference))
    spread = wanted.std(1, keepdims=True)
    seen = (seen - wanted.mean(1, keepdims=True)) / np.where(spread > 0, spread, np.inf)
    moments = np.vstack([seen, (seen**2 - (spread > 0)) / np.sqrt(2)])

    def dual(slopes: Array) -> tuple[float, Array]:
        logs = slopes @ moments
        value = logsumexp(logs) + slopes @ slopes / (2 * len(X))
        return value, moments @ softmax(logs) + slopes / len(X)

    return softmax(minimize(dual, np.zeros(len(moments)), jac=True, method="L-BFGS-B").x @ moments)


def originals(X: Array, space: Space) -> Array:
    """For each run, the first that shares its cell, which is far smaller than the runs' spacing.

    Such runs come from finite differences or an optimiser. They predict one another however poor
    a fit is, so they count as repeats.
    """
    T, reference = (space.at_points(rows).coordinates for rows in (X, space.reference))
    widths = CELL * len(X) ** (-1 / len(T)) * reference.std(1, keepdims=True)
    cells = np.rint(T / np.where(widths > 0, widths, 1)) + 0
    _, first, group = np.unique(cells.T, return_index=True, return_inverse=True, axis=0)
    return first[group.ravel()]


def outposts(Z: Array, chosen: Array) -> Array:
    """Roughly the probability that each chosen run stands for, given the scores of all runs.

    It is that of the half-space that begins midway between the run and the reach, in its direction,
    of the runs nearer the centre. All the runs in that half-space share it.
    """
    radii = np.linalg.norm(Z, axis=1)
    own = radii[chosen]
    along = Z @ (Z[chosen].T / own.clip(np.finfo(float).tiny))
    edges = (along.max(0, where=radii[:, None] < own, initial=0) + own) / 2
    return ndtr(-edges) / (along >= edges).sum(0).clip(1)


def nearest(X: Array, space: Space) -> Array:
    """For each of the space's reference points, the number of the nearest of these runs."""
    runs, reference = (space.at_points(rows).coordinates.T for rows in (X, space.reference))
    return KDTree(runs).query(reference)[1]


def unexplored(X: Array, space: Space) -> Array:
    """For each input, the probability beyond its runs, if that is more than chance would leave.

    With n draws, the probability beyond one end exceeds g with a chance of at most exp(−ng). An
    input that never varied, as a rare fault may not, is unexplored however likely that was.
    """
    beyond = np.array([space.reference < X.min(0), space.reference > X.max(0)]).mean(1)
    by_chance = np.log(beyond.size / provenance.FALSE_ALARM) / len(np.unique(X, axis=0))
    return (beyond * ((beyond > by_chance) | (np.ptp(X, axis=0) == 0))).sum(0)
