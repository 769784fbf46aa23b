"""Finding the peaks of a density from values alone, by climbing from several starts.

A climb is Newton's method on the log density, with the derivatives of a quadratic that is fitted to
a cloud of points. Where none fits, as at a cusp or an edge, the cloud takes the moments of its
better points instead, as in the cross-entropy method (Rubinstein, 1999).
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import softmax

from riesz.checks import Array
from riesz.engines import linalg
from riesz.gaussian.gauss_newton import LeastSquares
from riesz.runtime.threads import serial_blas
from riesz.study.designs.proposal import MOST_COMPONENTS, Component

MOST_QUADRATIC_DIM = 32  # beyond this, the quadratic has no cross terms
FIRST_SCALE = 1 / 8  # of a cloud: small, so that it lies on the slope of one peak
MOST_GROWTH = 4.0  # of a cloud's scales in one stage, and their fall if it finds nothing
TEMPERED_SHARE = 1 / 4  # of a cloud, the effective share that a step rests on
EXPLAINED = 0.9  # the share of the log density's variance that a quadratic must explain
LENGTHS = 2.0 ** np.arange(-5, 2)  # the multiples of a step that are tried
MOST_STAGES = 40
# A normal density falls by this many nats in three deviations. Points that are closer resolve it.
SHARP = 4.5
PATIENCE = 4  # stages that gain less than a nat end a climb, and climbs that find nothing a search


class Peak(NamedTuple):
    """A normal law that fits about a summit, and the log density there."""

    law: Component
    height: float

    @property
    def log_mass(self) -> float:
        """Laplace's approximation, if the density is relative to the standard normal's factor."""
        return self.height + float(np.log(self.law.scales).sum())

    def holds(self, z: Array) -> bool:
        """Whether a point lies within the bulk of the law."""
        return bool((self.law.whiten(z) ** 2).sum() < len(z) + 4)


def stage_cost(dim: int) -> int:
    """The evaluations of one stage: two for each coefficient of the quadratic, and a line."""
    terms = (dim + 1) * (dim + 2) // 2 if dim <= MOST_QUADRATIC_DIM else 4 * dim
    return 2 * terms + 4 + len(LENGTHS)


def sharp_summits(Z: Array, log_sizes: Array) -> Array:
    """The rows that are higher than all their neighbours, and far higher than one of them.

    However low such a point is, it may lie on the foot of a peak of any height. Its neighbours are
    the nearest points in the two cones about each axis.
    """
    steps = Z - Z[:, None]
    axes, lengths = np.abs(steps).argmax(2), np.linalg.norm(steps, axis=2)
    cones = 2 * axes + (np.take_along_axis(steps, axes[..., None], 2)[..., 0] > 0)
    summit, sharp = np.isfinite(log_sizes), np.zeros(len(Z), bool)
    for cone in range(2 * Z.shape[1]):
        distances = np.where((cones == cone) & (lengths > 0), lengths, np.inf)
        found, neighbours = np.isfinite(distances).any(1), log_sizes[distances.argmin(1)]
        summit &= ~found | (neighbours < log_sizes)
        sharp |= found & (neighbours < log_sizes - SHARP)
    return np.flatnonzero(summit & sharp)


class Search:
    """Climbs the density φ(z)·exp(log_size(z)), within a number of evaluations.

    Attributes
    ----------
    peaks : list of Peak
        Those given, and those found.
    """

    def __init__(
        self,
        log_size: Callable[[Array], Array],
        rng: np.random.Generator,
        room: int,
        peaks: list[Peak],
    ) -> None:
        self._log_size, self._rng, self.room, self.peaks = log_size, rng, room, list(peaks)

    def explore(self, Z: Array, log_sizes: Array, thorough: int = 0) -> bool:
        """Climb from those of these points that are higher than the known peaks explain.

        Of the best such points, the one farthest from all earlier starts and peaks goes next. The
        search ends after `PATIENCE` vain climbs in a row, unless it has yet to spend `thorough`.
        Returns False if the room ended with starts left, before any climb had been in vain.
        """
        order = np.argsort(-log_sizes, kind="stable")[: np.isfinite(log_sizes).sum()]
        Z, heights = Z[order], log_sizes[order] - (Z[order] ** 2).sum(1) / 2
        visited: list[Array] = []
        found, vain, enough = 0, 0, self.room - thorough
        unexplained = np.ones(len(Z), bool)
        while len(self.peaks) < MOST_COMPONENTS // 2:
            for peak in self.peaks:
                unexplained &= ~_explains(peak, Z, heights)
            best = np.flatnonzero(unexplained)[: 2 * int(np.sqrt(len(Z)))]
            if not len(best) or (vain >= PATIENCE and self.room <= enough):
                break
            if self.room < stage_cost(Z.shape[1]):
                return len(visited) > found
            known = [*visited, *(peak.law.centre for peak in self.peaks)]
            gaps = [((Z[best] - z) ** 2).sum(1) for z in known]
            start = best[np.min(gaps, axis=0).argmax() if gaps else 0]
            visited.append(Z[start])
            unexplained[start] = False
            new = bool(self.climb(Z[start], heights[start]))
            vain, found = 0 if new else vain + 1, found + new
        return True

    def climb(self, start: Array, height: float) -> Peak | None:
        """Climb from a point, and keep the peak unless it is a known one."""
        dim, idle = len(start), 0
        peak = Peak(Component(start, np.eye(dim), np.full(dim, FIRST_SCALE)), height)
        for _ in range(MOST_STAGES):
            if self.room < stage_cost(dim) or idle >= PATIENCE:
                break
            before, (peak, settled) = peak, self._stage(peak)
            if any(known.holds(peak.law.centre) for known in self.peaks):
                return None
            shrunk = np.log(peak.law.scales / before.law.scales).mean() <= -np.log(2)
            idle = 0 if peak.height > before.height + 1 else idle + (not shrunk)
            if idle and settled:
                break
        self.peaks.append(peak)
        return peak

    def _stage(self, peak: Peak) -> tuple[Peak, bool]:
        """The next cloud, and whether its shape has settled."""
        law, dim = peak.law, len(peak.law.centre)
        W = self._rng.standard_normal((stage_cost(dim) - len(LENGTHS), dim))
        Z = law.centre + np.einsum("ij,kj->ik", W, law.factor)
        heights = self._heights(Z)
        seen = np.isfinite(heights)
        if seen.sum() <= dim + 1:
            better, settled = law._replace(scales=law.scales / MOST_GROWTH), False
        else:
            better, settled = _improved(peak, W[seen], Z[seen], heights[seen])
            step = better.centre - law.centre
            line = law.centre + np.outer(LENGTHS, step)
            Z, heights = np.vstack([Z, line]), np.r_[heights, self._heights(line)]
        if heights.max() > peak.height:
            peak = Peak(law._replace(centre=Z[heights.argmax()]), heights.max())
        return Peak(better._replace(centre=peak.law.centre), peak.height), settled

    def _heights(self, Z: Array) -> Array:
        self.room -= len(Z)
        return self._log_size(Z) - (Z**2).sum(1) / 2


@serial_blas()
def _explains(peak: Peak, Z: Array, heights: Array) -> Array:
    """Whether the peak's quadratic reaches these heights, but for a nat and the fit's error."""
    depths = (peak.law.whiten(Z) ** 2).sum(1) / 2
    return heights < peak.height + 1 - (1 - (1 - EXPLAINED) ** 2) * depths


@serial_blas()
def _improved(peak: Peak, W: Array, Z: Array, heights: Array) -> tuple[Component, bool]:
    """Where a cloud of standard steps W points to, and whether it had the right shape."""
    law = peak.law
    log_weights, wanted = heights + (W**2).sum(1) / 2, max(TEMPERED_SHARE * len(W), 2)

    def surplus(log_power: float) -> float:
        return 1 / (softmax(np.exp(log_power) * log_weights) ** 2).sum() - wanted

    # Flattened weights aim at a law between the cloud and the target, which is as far as it sees.
    log_power = brentq(surplus, -745, 0) if surplus(0) < 0 else 0
    weights = softmax(np.exp(log_power) * log_weights)
    quadratic = _quadratic(W, heights, weights)
    if quadratic is None:
        return law.matched(Z, weights), not log_power
    ceiling, gradient, curvatures, axes = quadratic
    if peak.height > max(ceiling, heights.max()) + 1:
        # The centre stands on a narrower peak, which the cloud has passed over.
        return law._replace(scales=law.scales / MOST_GROWTH), False
    # Where the density is flat or convex, the standard normal's own curvature bounds the step.
    ample = Component.of_factor(law.centre, law.factor @ axes / np.sqrt(curvatures))
    factor = ample.axes * ample.scales.clip(max=1)
    step = factor @ (factor.T @ (law.axes @ (gradient / law.scales)))
    step /= max(np.hypot.reduce(step) / (2 * np.sqrt(len(step)) + 4), 1)
    change = Component.of_factor(step, (law.axes / law.scales).T @ factor)
    factor = law.factor @ change.axes * change.scales.clip(max=MOST_GROWTH)
    settled = np.abs(np.log(change.scales)).max() < np.log(2)
    return Component.of_factor(law.centre + step, factor), bool(settled)


def _quadratic(W: Array, heights: Array, weights: Array) -> tuple[Array, ...] | None:
    """Of a quadratic that fits well: the most that it allows at the centre, the gradient there,
    and the sizes and axes of the curvature.
    """
    count, dim = W.shape
    i, j = np.triu_indices(dim) if dim <= MOST_QUADRATIC_DIM else np.diag_indices(dim)
    roots = np.sqrt(weights + (1 - EXPLAINED) / count)
    features = np.vstack([np.ones(count), W.T, W.T[i] * W.T[j]]) * roots
    target = (heights - weights @ heights) * roots
    if count < 1.5 * len(features) or not (unit := np.abs(target).max()):
        return None
    target /= unit
    coefficients = LeastSquares(features).solve(target)
    left = ((target - coefficients @ features) ** 2).sum() * count / (count - len(features))
    if left > (1 - EXPLAINED) * (target**2).sum():
        return None
    curvature = np.zeros((dim, dim))
    curvature[i, j] = -unit * coefficients[dim + 1 :]
    curvatures, axes = linalg.eigh(curvature + curvature.T)
    sizes = np.abs(curvatures)
    ceiling = weights @ heights + unit * (coefficients[0] + 3 * np.sqrt(left))
    return ceiling, unit * coefficients[1 : dim + 1], sizes.clip(1e-12 * max(sizes.max(), 1)), axes
