"""Bands and intervals: the posterior of a line or a plane, and what that posterior leaves out."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol, Self

import numpy as np
from scipy import sparse
from scipy.ndimage import gaussian_filter
from scipy.special import ndtri, stdtrit

from riesz import factors
from riesz.checks import Array
from riesz.inversion.blindness import blindness, probe_peaks
from riesz.inversion.design import Estimate
from riesz.inversion.diagnostics import widening
from riesz.inversion.narrow_peaks import grid_misfit
from riesz.inversion.problem import Options
from riesz.inversion.uncertainty import (
    CERTAIN,
    ZERO,
    Limits,
    Quantiles,
    Uncertainty,
    functional_of,
    possible,
)


@dataclass(frozen=True, eq=False)
class Allowances:
    """An estimate, and the errors in it of which its posterior knows nothing."""

    estimate: Estimate
    options: Options
    widen: Array  # (curves,): the factor on the noise level, for correlated residuals
    freedom: Array  # (curves,): the degrees of freedom of that level
    blindness: Array  # (nodes, curves)
    hidden: Array  # (nodes, curves): the height of what may lie where the data cannot see
    grid_error: Array | None = None  # (nodes, curves), unless refinement has made it negligible
    plain: Array | None = None  # stands for the estimate where that rings beside sharp edges

    @classmethod
    def of(cls, estimate: Estimate, options: Options, sigma: Array, freedom: float) -> Self:
        design, values = estimate.design, estimate.values
        problem, ones = design.problem, np.ones(values.shape[1])
        widen = ones
        if options.averaged:
            widen = widening(problem.whiten(problem.y - estimate.fitted), problem.x)
        blind = blindness(design, values, sigma)
        # A kernel that the user gave says itself how f goes on.
        hidden = blind * abs(values).max(axis=0) * (options.kernel is None)
        freedom = freedom if problem.sigma is None else CERTAIN
        return cls(estimate, options, widen, freedom * ones, blind, hidden)

    @cached_property
    def unresolved(self) -> Array:
        """For each curve, the norm of the misfit that peaks narrower than a cell can leave."""
        if not self.options.nonnegative:
            return 0 * self.widen
        values = self.estimate.values if self.plain is None else self.plain
        return grid_misfit(self.estimate.design, values)

    def narrowness(self, sigma: Array) -> Array:
        """Return the factor on the noise level with which a 95% limit reaches that misfit."""
        return self.unresolved / sigma / ndtri(0.975)

    def quantile(self, confidence: float) -> Array:
        """Return Student's, for each curve."""
        return stdtrit(self.freedom, (1 + confidence) / 2)

    def unseen(self, curve: int) -> Array:
        """Return the root of the covariance of a rough f, where the data cannot see."""
        hidden = self.hidden[:, [curve]]
        if not hidden.any():
            return hidden[:, :0]
        # Half of its variance is a common level, without which its parts would cancel in an area.
        shapes = np.hstack([probe_peaks(self.estimate.design.grid), np.ones(hidden.shape)])
        root = factors.BAND_UNSEEN * hidden * shapes / np.sqrt(2)
        return root[:, root.any(axis=0)]

    def root(self, curve: int) -> Array:
        """Return the root of all the covariance that one curve's posterior gains."""
        of_grid = [] if self.grid_error is None else [self.grid_error[:, [curve]]]
        return np.hstack([self.unseen(curve), *of_grid])


class Bands(Uncertainty, Protocol):
    """What a solver hands over: its estimate with the allowances, and the uncertainty."""

    @property
    def allowances(self) -> Allowances: ...

    def at(self, weights: Any) -> Array:
        """Return the estimate at the points that these rows of weights read."""

    def errors(self, curve: int) -> Array:
        """Return draws of f less the estimate, as columns."""


class SignedPosterior(Protocol):
    def squared_error(self, weights: Any) -> Array:
        """Return the mean of (weights @ (f − estimate))², for each row and curve."""

    def draws(self, curve: int, rng: np.random.Generator) -> Array:
        """Return draws of f, as columns."""


class ConstrainedPosterior(Protocol):
    def draws(self, curve: int, rng: np.random.Generator) -> Array:
        """Return draws of f that have been moved to f ≥ 0, as columns."""

    def profile_ends(
        self, above: Array, below: Array | None, curve: int, confidence: float
    ) -> list[float]:
        """Return values that a plausible f ≥ 0 can give a functional, or none if that is dear."""


@dataclass(frozen=True, eq=False)
class SignedBands:
    """Student's limits, from the squared error under the posterior and the allowances."""

    allowances: Allowances
    posterior: SignedPosterior

    def band(self, weights: Any, confidence: float) -> Limits:
        grid = self.allowances.estimate.design.grid
        if len(grid.axes) == 1:
            return self._around(weights, self._squared_error(weights), confidence)
        # On a plane's coarse grid the variance is interpolated. That of the interpolant would be
        # smaller between the nodes, although f is no better known there.
        at_nodes = self._squared_error(sparse.eye_array(grid.size, format="csr"))
        return self._around(weights, weights @ at_nodes, confidence)

    def interval(self, above: Array, below: Array | None, confidence: float) -> Limits:
        """For a ratio this is Fieller's: the values r for which above − r·below could be zero."""
        if below is None:
            return self._around(above, self._squared_error(above[None])[0], confidence)
        # Polarisation finds the covariance, and is accurate only for terms of like size.
        shift = above @ below / (below @ below)
        size = np.linalg.norm(above - shift * below) / np.linalg.norm(below) or 1.0
        above, values = (above - shift * below) / size, self.allowances.estimate.values
        top, bottom = above @ values, below @ values
        errors = self._squared_error(np.array([above, below, above + below]))
        of_top, of_bottom, of_sum = self.allowances.quantile(confidence) ** 2 * errors
        a, b = bottom**2 - of_bottom, top * bottom - (of_sum - of_top - of_bottom) / 2
        half = np.sqrt(np.maximum(b * b - a * (top**2 - of_top), 0))
        bounded = a > 0
        low, high = (shift + size * (b + side * half) / np.where(bounded, a, 1) for side in (-1, 1))
        return np.where(bounded, low, -np.inf), np.where(bounded, high, np.inf)

    def at(self, weights: Any) -> Array:
        return weights @ self.allowances.estimate.values

    def errors(self, curve: int) -> Array:
        draws = _with_allowances(self.posterior, self.allowances, curve)
        return draws - self.allowances.estimate.values[:, [curve]]

    def _around(self, weights: Any, squared_error: Array, confidence: float) -> Limits:
        centre = weights @ self.allowances.estimate.values
        half = self.allowances.quantile(confidence) * np.sqrt(squared_error)
        return centre - half, centre + half

    def _squared_error(self, weights: Any) -> Array:
        errors = self.posterior.squared_error(weights)
        for curve in range(errors.shape[1]):
            if (root := self.allowances.root(curve)).size:
                errors[:, curve] += ((weights @ root) ** 2).sum(axis=1)
        return errors


@dataclass(frozen=True, eq=False)
class NonNegativeBands:
    """Bands come from draws, each moved to the nearest non-negative function.

    That move adds a little mass wherever f is zero, which is harmless at one point but adds up
    in an integral. So intervals are profiled.
    """

    allowances: Allowances
    posterior: ConstrainedPosterior

    def band(self, weights: Any, confidence: float) -> Limits:
        """Points are read between the nodes' own limits, so that a million of them cost little."""
        values, (low, high) = self._of_draws.values, self._of_draws.at_nodes(confidence)
        lowest = np.where(low > ZERO * values.max(axis=0), values - self._smoothed(values - low), 0)
        return weights @ lowest.clip(0), weights @ (values + self._smoothed(high - values))

    def interval(self, above: Array, below: Array | None, confidence: float) -> Limits:
        functional, allowances, ends = functional_of(above, below), self.allowances, []
        for curve, values in enumerate(allowances.estimate.values.T):
            found = self.posterior.profile_ends(above, below, curve, confidence)
            if not found:
                return self._of_draws.interval(above, below, confidence)
            centre, reach = functional(values)[0], 0.0
            if allowances.grid_error is not None:
                moved = functional(values + allowances.grid_error[:, curve])[0] - centre
                reach = allowances.quantile(confidence)[curve] * abs(moved)
            ends.append([np.min([centre, *found]) - reach, np.max([centre, *found]) + reach])
        (low, high), (least, most) = np.transpose(ends), possible(above, below)
        # An end is NaN where f = 0 is plausible. A ratio can then be anything that f ≥ 0 allows.
        return np.fmax(low, least), np.fmin(high, most)

    def at(self, weights: Any) -> Array:
        return weights @ self.allowances.estimate.values

    def errors(self, curve: int) -> Array:
        return self._of_draws.draws(curve) - self.allowances.estimate.values[:, [curve]]

    def _smoothed(self, reach: Array) -> Array:
        """Neighbouring nodes steady one another's quantiles, and a spike may be misplaced."""
        shape = self.allowances.estimate.design.grid.shape
        widths = [factors.BAND_SMOOTHING] * len(shape) + [0]
        return gaussian_filter(reach.reshape(*shape, -1), widths).reshape(reach.shape)

    @cached_property
    def _of_draws(self) -> Quantiles:
        return Quantiles(self.allowances.estimate.values, self._draws)

    def _draws(self, curve: int) -> Array:
        return np.maximum(_with_allowances(self.posterior, self.allowances, curve), 0)


def _with_allowances(
    posterior: SignedPosterior | ConstrainedPosterior, allowances: Allowances, curve: int
) -> Array:
    """Return draws from the posterior, with those of what it leaves out added."""
    rng = np.random.default_rng(allowances.options.seed)
    draws, root = posterior.draws(curve, rng), allowances.root(curve)
    return draws + root @ rng.standard_normal((root.shape[1], draws.shape[1]))
