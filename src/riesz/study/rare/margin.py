"""Where the sign of a surface is in doubt: what that does to a probability, and where to run."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpstrf
from scipy.special import log_ndtr, ndtr

from riesz.checks import Array
from riesz.study.rare.planes import Facets
from riesz.study.rare.surface import Surface

KNOTS = 320  # points with a joint covariance, whose cost is their cube


class Cloud(NamedTuple):
    """Weighted scores and their coordinates, with the surface's excess over the limit there."""

    Z: Array
    T: Array
    weights: Array
    excess: Array
    deviation: Array

    def log_doubts(self, scale: float) -> Array:
        """The chance of a wrong sign, times the weight, if errors are `scale` deviations."""
        logs = np.log(self.weights.clip(np.finfo(float).tiny))
        return logs + log_ndtr(-np.abs(self.excess) / (scale * self.deviation))

    def scale_for(self, doubt: float) -> float:
        """The scale, at least 1, at which those add up to this probability."""
        scores, low, high = -np.abs(self.excess) / self.deviation, 0.0, -np.log(np.finfo(float).eps)
        while high - low > 1 / 32:
            middle = (low + high) / 2
            too_much = self.weights @ ndtr(scores / np.exp(middle)) > doubt
            low, high = (low, middle) if too_much else (middle, high)
        return float(np.exp(high))


def by_priority(log_sizes: Array, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Rows drawn in proportion to their sizes, and factors that make sums over them unbiased.

    This is priority sampling (Duffield, Lund and Thorup, 2007).
    """
    priorities = log_sizes + rng.exponential(size=len(log_sizes))
    order = np.argsort(-priorities, kind="stable")
    rows = order[:count]
    return rows, np.exp((priorities[order[count]] - log_sizes[rows]).clip(0))


class Margin:
    """Points of the cloud that stand for all its doubt, if errors are `scale` deviations."""

    def __init__(
        self, surface: Surface | Facets, cloud: Cloud, scale: float, rng: np.random.Generator
    ) -> None:
        self._surface, self._scale, self._rng = surface, scale, rng
        rows, factors = by_priority(cloud.log_doubts(scale), KNOTS, rng)
        self.Z, self._T = cloud.Z[rows], cloud.T[:, rows]
        self._weights, self._excess = cloud.weights[rows] * factors, cloud.excess[rows]

    @cached_property
    def _covariance(self) -> Array:
        return self._surface.covariance(self._T)

    def changes(self, sizes: Array, shared: float) -> Array:
        """How the probability changes under joint draws of the error, times each of these sizes.

        Each draw also has a part that is the same everywhere, of about `shared` deviations.
        """
        factor, order, rank, _ = dpstrf(self._covariance, lower=True)
        deviations = np.sqrt(self._covariance.diagonal().clip(0))[order - 1]
        factor = np.column_stack([np.tril(factor)[:, :rank], shared * deviations])
        errors = factor @ self._rng.standard_normal((rank + 1, len(sizes))) * sizes
        excess, noise = self._excess[order - 1, None], self._surface.noise
        return self._weights[order - 1] @ (ndtr((excess + errors) / noise) - ndtr(excess / noise))

    def telling(self, count: int) -> Array:
        """The scores of runs to make next.

        Half are drawn at random, so that they check the surface fairly. Each of the others
        removes the most doubt, given those before it (Bect and others, 2012).
        """
        covariance, floor = self._covariance.copy(), self._surface.floor
        noise = self._surface.noise**2 + floor
        chosen: list[int] = []
        while len(chosen) < min(count, KNOTS):
            variances = covariance.diagonal().clip(floor)
            best = len(chosen)
            if 2 * best >= count:
                chances = ndtr(-np.abs(self._excess) / (self._scale * np.sqrt(variances)))
                gains = (self._weights * chances / variances) @ covariance**2 / (variances + noise)
                gains[chosen] = -np.inf
                best = int(gains.argmax())
            chosen.append(best)
            if variances[best] > floor:
                covariance -= np.outer(
                    covariance[best], covariance[best] / (variances + noise)[best]
                )
        return self.Z[chosen]
