"""One scrambled Sobol' sequence, carried to the measure, evaluated and given to an estimator."""

from collections.abc import Sequence

import numpy as np
from scipy.special import logsumexp

from riesz.checks import Array
from riesz.kernels.polynomials import Polynomials
from riesz.measures import Measure
from riesz.measures.scores import normal_quantile
from riesz.points.sobol import sobol
from riesz.study.designs.proposal import LARGEST_LOG, Batch, Proposal, moved
from riesz.study.designs.strata import Strata
from riesz.study.estimator import Estimator
from riesz.study.goal import Goal
from riesz.study.moments.running import RunningMoments
from riesz.study.result import Interim
from riesz.study.runs import Runs

MOST_IN_A_CHUNK = 2**18  # numbers, among the points or among the values
FEWEST_IN_A_CHUNK = 64
MOST_KEPT = 2**21  # numbers, from which a proposal can be fitted
# Moved points stay within this many deviations, beyond which a model may well be undefined.
FARTHEST = 6.0
# What lies beyond those limits is taken to be at most this many times what the limits themselves
# hold. It is 1/(1 − a) for a singularity x^−a.
BEYOND = 10
MOST_BEYOND = 1e-2  # of the integral; with more, the tail is too heavy to judge


class Stream:
    """The points of one sequence, as the measure places them or as a proposal moves them."""

    def __init__(self, runs: Runs, goal: Goal, proposals: Sequence[Proposal] = ()) -> None:
        self.runs, self.goal, self.proposals = runs, goal, proposals
        measure, mixed = runs.measure, len(proposals) > 1
        self.sequence = sobol(measure.unit_dim + mixed, runs.rng)
        self.strata = Strata(measure)
        moments = RunningMoments(log=goal.log, weighted=bool(proposals))
        self.estimator = Estimator(moments, None if proposals else Polynomials(measure))
        self.interims: list[Interim] = []
        self._limits = _limits(measure, proposals) if proposals else (-np.inf, np.inf)
        self._ahead: tuple[Array, Array] = (np.empty(0), np.empty(0))
        self._kept: list[Array] = []
        self._held_back: Array | float = -np.inf

    @property
    def count(self) -> int:
        """The number of points so far."""
        return self.estimator.moments.count

    @property
    def spent(self) -> int:
        """The evaluations of all streams, less those that this one has yet to look at."""
        return self.runs.count - max(len(self._ahead[0]) - self.count, 0)

    def is_recorded(self) -> bool:
        """Whether a checkpoint holds the next points."""
        span = self.count, self.count + FEWEST_IN_A_CHUNK
        return self.runs.recalls(lambda: self._place(self.sequence.coordinates(*span).T)[0])

    def evaluate_ahead(self, count: int) -> None:
        """Evaluate the first points in one batch, for `extend` to take as it goes."""
        if count:
            self._ahead = self._evaluate(self.sequence.coordinates(0, count).T)

    def extend(self, count: int) -> None:
        """Evaluate points until there are this many."""
        while self.count < count:
            width = max(self.runs.measure.dim, int(np.prod(self.runs.shape or ())))
            size = max(1 << (MOST_IN_A_CHUNK // width).bit_length() >> 1, FEWEST_IN_A_CHUNK)
            X, values = (part[self.count : count] for part in self._ahead)
            stop = self.count + len(X) if len(X) else min(count, self.count + size)
            U = self.sequence.coordinates(self.count, stop).T
            X, values = (X, values) if len(X) else self._evaluate(U)
            if self.strata and not self.proposals:
                U, log_weights = self.strata.of_quantiles(U)
                self.estimator.add(values, X, U, log_weights)
                values = self._weighed(values, log_weights)
            else:
                self.estimator.add(values, X, U)
            if self.count <= MOST_KEPT // width:
                self._kept.append(values)

    def update(self) -> None:
        """Add the estimate from the points so far to `interims`."""
        goal = self.goal
        hurried = not goal.fixed_budget and self.spent >= goal.min_evals
        tolerance, last = goal.tolerance if hurried else None, self.spent >= goal.max_evals
        interim = self.estimator.interim(goal.confidence, tolerance, last=last)
        if self.proposals:
            interim = self._with_what_lies_beyond(interim)
        self.interims.append(interim)

    def batch(self) -> Batch | None:
        """All points so far, if they are kept, with one weight that serves all the outputs."""
        if sum(map(len, self._kept)) < self.count:
            return None
        U, values = self.sequence.coordinates(0, self.count).T, np.concatenate(self._kept)
        sizes = _log_sizes(values, self.goal.log).reshape(len(values), -1)
        sizes = sizes[:, np.isfinite(sizes).any(0)]
        if sizes.size:
            with np.errstate(over="ignore"):
                shares = (sizes - logsumexp(sizes, axis=0)).clip(-LARGEST_LOG)
            log_weights = logsumexp(np.where(np.isfinite(sizes), shares, -np.inf), axis=1)
        else:
            log_weights = np.full(len(values), -np.inf)
        scores, log_ratio = moved(self.proposals, U) if self.proposals else (normal_quantile(U), 0)
        return Batch(scores, log_weights, log_weights - log_ratio)

    def _with_what_lies_beyond(self, interim: Interim) -> Interim:
        log = self.goal.log
        with np.errstate(all="ignore"):
            share = self._held_back - _log_sizes(interim.estimate, log) - np.log(self.count)
            share = np.nan_to_num(BEYOND * np.exp(share))
            extra = share if log else share * np.abs(interim.estimate)
        error = np.where(share > MOST_BEYOND, np.inf, interim.error + extra)
        return interim._replace(error=error, method=f"{interim.method} (moved)")

    def _place(self, U: Array) -> tuple[Array, Array | float, Array | np.bool_]:
        """The points, their logarithmic weights, and whether each was held back at a limit."""
        if not self.proposals:
            return self.runs.measure.from_unit(self.strata.of_quantiles(U)[0]), 0, np.False_
        Z, log_ratio = moved(self.proposals, U)
        within = np.clip(Z, *self._limits)
        scores, log_weights = self.strata.of_scores(within)
        return self.runs.measure.from_normal(scores), log_ratio + log_weights, (within != Z).any(1)

    def _evaluate(self, U: Array) -> tuple[Array, Array]:
        measure, log = self.runs.measure, self.goal.log
        X, log_ratio, outside = self._place(U)
        values = measure.weigh(X, self.runs.evaluate(X), log=log)
        if not self.proposals:
            return X, values
        values = self._weighed(values, log_ratio)
        if outside.any():
            held = logsumexp(_log_sizes(values[outside], log), axis=0)
            self._held_back = np.logaddexp(self._held_back, held)
        return X, values

    def _weighed(self, values: Array, log_weights: Array | float) -> Array:
        return (values.T + log_weights if self.goal.log else values.T * np.exp(log_weights)).T


def _log_sizes(values: Array, log: bool) -> Array:
    with np.errstate(divide="ignore"):
        return values if log else np.log(np.abs(values))


def _limits(measure: Measure, proposals: Sequence[Proposal]) -> tuple[Array, Array]:
    """The lowest and highest scores to evaluate at; none puts a point on the edge of its range."""
    centres = np.array([proposal.centre for proposal in proposals])
    reach = FARTHEST * np.linalg.norm([proposal.factor for proposal in proposals], axis=2).clip(1)
    steps, limits = np.arange(FARTHEST, 30, 0.25), []
    for sign in (-1, 1):
        with np.errstate(all="ignore"):
            X = measure.from_normal(sign * np.outer(steps, np.ones(measure.dim)))
        moving = np.cumprod((X[1:] != X[:-1]) & np.isfinite(X[1:]), axis=0).sum(0)
        wanted = (np.maximum(sign * centres, 0) + reach).max(0)
        limits.append(sign * np.minimum(steps[np.maximum(moving - 1, 0)], wanted))
    return limits[0], limits[1]
