"""What the runs in hand say about one limit, and which runs would say more.

The probability is that of the surface, by importance sampling. Its interval has these terms.

- Joint draws of the surface's error. Their size is not the posterior's own: it is that of the
  errors at the latest runs near the limit, each predicted before it was seen.
- The probability on which the rival planes contradict the surface.
- The probability that hinges on detail which the runs have not resolved, as at a jump.
- What the model's noise adds, since its law is unknown.
- The sampling error.
- The gaps where the model fails, which may lie on either side.
"""

import math
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr, ndtr, ndtri, softmax

from riesz import factors
from riesz.checks import Array
from riesz.gaussian.tolerances import ACCURACY
from riesz.study.rare import ladder, shifts
from riesz.study.rare.event import LEAST, Bounds, Event
from riesz.study.rare.gaps import TWIN, Gaps
from riesz.study.rare.margin import Cloud, Margin, by_priority
from riesz.study.rare.shifts import Shifts

CHECKS = 24  # so many errors give their size to 1/√48, or 14%
# Runs go where the surface would be wrong if it were so much worse than it claims that this many
# times the probability were in doubt. So they test it where it is weakest, however sure it is.
DOUBT = 3.0
# Of one point, over the probability's square. With more, the mixture does not suit the surface.
MOST_VARIANCE = 64
RESOLVED = 24  # deviations. Between the runs on both sides of a jump, a surface errs by up to 20.
# Points of the surface at a time and in all, and draws of its error.
POINTS, MOST_POINTS, DRAWS = 2**12, 2**22, 2**9


class Fit(NamedTuple):
    """The map to coordinates; those, the scores and the values of some runs; and their fits."""

    at_scores: Callable[[Array], Array]
    T: Array
    Z: Array
    y: Array
    rung: ladder.Rung
    gaps: Gaps


class LimitState:
    """An event, whose true limit may lie as far from the given one as `moved`.

    Attributes
    ----------
    rough : float
        Its probability, to within a tenth or so of the surface's.
    """

    def __init__(
        self, fit: Fit, event: Event, moved: float, risk: float, rng: np.random.Generator
    ) -> None:
        self.fit, self.sign, self._risk, self._rng = fit, event.sign, risk, rng
        _, sign, limit = event
        self.surface = fit.rung.surface
        self._level = sign * self.surface.warp(sign * limit)
        self._slack = abs(self._excess(self.surface.warp(sign * (limit + moved))))
        self._rival = fit.rung.rival
        self._rival_level = sign * self._rival.warp(sign * limit)
        self._own = shifts.guarded(self._located(1))
        first = self._cloud(self._own, POINTS // 2)
        bold = self._located(
            first.scale_for(DOUBT * max(float(first.weights @ (first.excess > 0)), LEAST))
        )
        parts = [(2, self._own), (2, shifts.guarded(bold)), (1, self._located_rival())]
        if len(fit.gaps):
            parts.append((2, shifts.guarded(self._located_gaps())))
        self.mixture = shifts.blended(*parts)
        self.cloud = cloud = self._cloud(self.mixture, POINTS)
        self._in_gap = fit.gaps.depth(cloud.T) > 0
        self._known = cloud._replace(weights=cloud.weights * ~self._in_gap)
        self.rough = float(cloud.weights @ self._chances(cloud.excess))
        self._bold = self._known.scale_for(DOUBT * max(self.rough, LEAST))
        self._doubts = softmax(self._known.log_doubts(self._bold))
        self._unsure = np.abs(self._rival_excess(cloud.T)) < ladder.SURPRISE * self._rival.error
        self._alone = float(self._doubts @ self._unsure)
        self._seeds = rng.integers(2**63, size=3)
        self._parts: list[Array] = []

    @cached_property
    def checks(self) -> Array:
        """Errors at the latest runs near the limit, or else at the nearest, in deviations."""
        band = np.quantile(
            np.abs(self.cloud.excess), 0.95, weights=self._doubts, method="inverted_cdf"
        )
        predicted, errors = self.fit.rung.predicted, self.fit.rung.errors
        seen, expected = (
            np.abs(self._excess(self.surface.warp(y))) for y in (self.fit.y, predicted)
        )
        checked = np.flatnonzero(np.isfinite(errors))
        near = np.minimum(seen, expected)[checked] <= band
        order = np.lexsort([np.where(near, -checked, seen[checked]), ~near])
        return errors[checked[order[:CHECKS]]]

    @cached_property
    def spread(self) -> Array:
        """How far the surface's error may take the probability down, and up."""
        rng, errors, cloud = np.random.default_rng(self._seeds[0]), self.checks, self._known
        # Where the rival gives no second opinion, the checks may have missed the worst places.
        alone = self._alone**2
        # The size of the errors has a scaled inverse χ² law. The posterior counts as one check.
        freedom = len(errors) + 1
        squares = max(errors @ errors + 1, alone * freedom)
        sizes = factors.LIMIT_SURFACE * np.sqrt(squares / rng.chisquare(freedom, DRAWS))
        # Errors of one sign do not cancel. A surface that rounds off a peak has them.
        shared = np.hypot(errors.sum() / np.sqrt(squares * freedom), alone * factors.LIMIT_SHARED)
        margin = Margin(self.surface, cloud, np.quantile(sizes, 1 - self._risk), rng)
        changes = margin.changes(sizes, shared)
        drawn = (np.quantile(changes, [self._risk, 1 - self._risk]) * [-1, 1]).clip(0)
        noise = abs(cloud.weights @ (self._chances(cloud.excess) - (cloud.excess > 0)))
        slack = cloud.weights @ (np.abs(cloud.excess) < self._slack)
        return np.hypot(drawn, math.hypot(noise, self._unresolved(), slack)) + self._disputed

    @cached_property
    def unknown(self) -> Array:
        """The probability of the gaps that are taken to lie beyond the limit, and of the others."""
        weights, beyond = self.cloud.weights * self._in_gap, self.cloud.excess > 0
        parts = weights * [beyond, ~beyond]
        return parts.sum(1) - ndtri(self._risk) * np.linalg.norm(parts, axis=1)

    def bounds(self, tolerance: float = np.inf) -> Bounds:
        """The interval, with a sampling error of at most half the tolerance, if time allows."""
        wanted = max(min(tolerance, ACCURACY * self.rough) / 2, np.finfo(float).tiny)
        count, deviations = POINTS, -ndtri(self._risk) * factors.LIMIT_SAMPLING
        most = min(MOST_VARIANCE * (deviations * self.rough / wanted) ** 2, MOST_POINTS)
        while True:
            weights, excess = self._sampled(count)
            terms = weights * self._chances(excess)
            value, sampling = terms.mean(), deviations * terms.std() / np.sqrt(count)
            if sampling <= wanted or count >= most or self.rough < LEAST:
                break
            count *= 2
        own = np.hypot(self.spread, sampling)
        down, up = own + self.unknown
        # Where the two disagree, a rival that is sure of itself is as likely to be right.
        estimate = max(value + (1 - self._alone) * np.diff(self._disputed)[0] / 2, 0)
        failures = max(down, up) - own.max()
        return Bounds(estimate, max(value - down, 0), value + up, "surface", failures)

    def is_exhausted(self, tolerance: float) -> bool:
        """Whether only the sampling error stands in the way, and has had all its points."""
        return len(self._parts) * POINTS >= MOST_POINTS and self.spread.max() < tolerance / 2

    def next_scores(self, count: int, tolerance: float) -> Array:
        """Twins, then runs in the gaps and in disputed places if they matter, then the margin."""
        rng, cloud = np.random.default_rng(self._seeds[1]), self.cloud
        chosen = self.fit.gaps.twins(rng)[:count]
        for marked in (self._in_gap, (self._disputes != 0) & ~self._in_gap):
            weights = cloud.weights * marked
            if weights.sum() > tolerance / 4:
                logs = np.log(weights.clip(np.finfo(float).tiny))
                rows = by_priority(logs, min((count - len(chosen)) // 2, POINTS // 2), rng)[0]
                chosen = np.vstack([chosen, cloud.Z[rows[marked[rows]]]])
        margin = Margin(self.surface, self._known, self._bold, rng)
        return np.vstack([chosen, margin.telling(count - len(chosen))])

    def level(self, probability: float) -> float:
        """The limit that the surface passes with this probability, which should be near its own."""
        weights, excess = self._sampled(max(len(self._parts), 2) * POINTS)
        order = np.argsort(-excess, kind="stable")
        index = int(np.searchsorted(weights[order].cumsum() / len(order), probability))
        warped = self.sign * (excess[order[min(index, len(order) - 1)]] + self._level)
        return float(self.sign * self.surface.warp.inverse(warped))

    def _sampled(self, count: int) -> Array:
        """The weights and the excess of so many independent points, which are always the same."""
        while len(self._parts) * POINTS < count:
            rng = np.random.default_rng([self._seeds[2], len(self._parts)])
            Z, weights = self._own.draw(POINTS, rng)
            excess = self._excess(self.surface.mean(self.fit.at_scores(Z)))
            self._parts.append(np.array([weights, excess]))
        return np.hstack(self._parts[: count // POINTS])

    def _excess(self, warped: Array) -> Array:
        return self.sign * warped - self._level

    def _rival_excess(self, T: Array) -> Array:
        return self.sign * self._rival.mean(T) - self._rival_level

    def _chances(self, excess: Array) -> Array:
        return ndtr(excess / self.surface.noise)

    def _cloud(self, mixture: Shifts, count: int) -> Cloud:
        Z, weights = mixture.draw(count, self._rng)
        T = self.fit.at_scores(Z)
        mean, deviation = self.surface.predict(T)
        return Cloud(Z, T, weights / count, self._excess(mean), deviation)

    def _located(self, scale: float) -> Shifts:
        def log_chance(Z: Array) -> Array:
            mean, deviation = self.surface.predict(self.fit.at_scores(Z))
            return log_ndtr(self._excess(mean) / np.hypot(scale * deviation, self.surface.noise))

        return shifts.located(log_chance, self.fit.Z, self._rng)

    def _located_gaps(self) -> Shifts:
        def log_chance(Z: Array) -> Array:
            return log_ndtr(self.fit.gaps.depth(self.fit.at_scores(Z)) / TWIN)

        return shifts.located(log_chance, self.fit.gaps.scores, self._rng)

    def _located_rival(self) -> Shifts:
        def log_chance(Z: Array) -> Array:
            return log_ndtr(self._rival_excess(self.fit.at_scores(Z)) / self._rival.error)

        return shifts.located(log_chance, self.fit.Z, self._rng)

    @cached_property
    def _disputes(self) -> Array:
        """1 where only the rival passes the limit, −1 where only the surface does, and else 0.

        They must differ by more than the rival's own error can explain.
        """
        rival, cloud = self._rival, self.cloud
        values = self.surface.warp.inverse(self.sign * (cloud.excess + self._level))
        ours = self.sign * rival.warp(values) - self._rival_level
        theirs = self._rival_excess(cloud.T)
        apart = np.abs(theirs - ours) > ladder.SURPRISE * rival.error
        return apart * ((theirs > 0).astype(int) - (ours > 0))

    @cached_property
    def _disputed(self) -> Array:
        return np.array([self._known.weights @ (self._disputes == side) for side in (-1, 1)])

    def _unresolved(self) -> float:
        """The probability that hinges on the finest scales, times their share of the roughness.

        At a jump they hold most of it, and the limit may lie anywhere between two runs. Where the
        rival is sure of the sign, it has resolved the place as a kink.
        """
        cloud = self.cloud
        coarse = cloud.excess - self.sign * self.surface.finest(cloud.T)
        unsure = self._unsure & (np.abs(cloud.excess) < RESOLVED * cloud.deviation)
        hinging = ((coarse > 0) != (cloud.excess > 0)) & unsure
        return self.surface.roughness * float(cloud.weights @ hinging)
