"""One scrambled Sobol' sequence, carried to the measure, evaluated and given to an estimator."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy.special import logsumexp

from riesz.checks import Array
from riesz.kernels.polynomials import Polynomials
from riesz.measures import Measure
from riesz.measures.scores import normal_quantile
from riesz.points.sobol import sobol
from riesz.study.designs import focus
from riesz.study.designs.proposal import LARGEST_LOG, Batch, Proposal, moved
from riesz.study.designs.strata import Strata
from riesz.study.designs.stretch import Points, Stretch
from riesz.study.estimator import Estimator
from riesz.study.goal import Goal
from riesz.study.moments.running import RunningMoments
from riesz.study.result import Interim
from riesz.study.runs import Runs
from riesz.surrogates import metric, selection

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
    """The points of one sequence, as the measure places them or as a proposal moves them.

    Unless they are moved, the first ones are stretched into the tails, and some are taken out of
    turn. A checkpoint of the plain sequence is resumed as it began, so that all its runs count.
    """

    def __init__(self, runs: Runs, goal: Goal, proposals: Sequence[Proposal] = ()) -> None:
        self.runs, self.goal, self.proposals = runs, goal, proposals
        measure, mixed = runs.measure, len(proposals) > 1
        self.sequence = sobol(measure.unit_dim + mixed, runs.rng)
        self.strata = Strata(measure)
        moments = RunningMoments(log=goal.log, weighted=bool(proposals))
        self.estimator = Estimator(moments, None if proposals else Polynomials(measure))
        self.interims: list[Interim] = []
        self._limits = _limits(measure, proposals) if proposals else (-np.inf, np.inf)
        self._ahead: tuple[Points, Array] | None = None
        self._kept: list[Array] = []
        self._held_back: Array | float = -np.inf
        self.stretch, self._stretched = Stretch(measure), 0.0  # the points, from the first
        if self.stretch and not (proposals or goal.log or self.is_recorded()):
            self._stretched = np.inf
        self._focus: focus.Focus | None = None
        self._early: dict[int, tuple[Array, Array, Array]] = {}  # X, U and the value, by index

    @property
    def count(self) -> int:
        """The number of points so far."""
        return self.estimator.count

    @property
    def spent(self) -> int:
        """The evaluations of all streams, less those that this one has yet to look at."""
        return (
            self.runs.count - max(len(self._ahead[1]) - self.count, 0)
            if self._ahead
            else self.runs.count
        )

    def is_recorded(self) -> bool:
        """Whether a checkpoint holds the next points."""
        indices = np.arange(FEWEST_IN_A_CHUNK) + self.estimator.moments.count
        return self.runs.recalls(lambda: self._place(indices)[0].X)

    def evaluate_ahead(self, count: int) -> None:
        """Evaluate the first points in one batch, as far as they depend on no value."""
        if count := min(count, focus.FIRST_FOCUS) if self._stretched else count:
            self._ahead = self._evaluate(np.arange(count))

    def extend(self, count: int) -> None:
        """Evaluate points until there are this many."""
        if self._stretched and self.count >= focus.FIRST_FOCUS:
            self._steer()
        while self.count < count:
            size = max(1 << (MOST_IN_A_CHUNK // self._width).bit_length() >> 1, FEWEST_IN_A_CHUNK)
            size = min(size, count - self.count)
            if self._focus:
                self._take_out_of_turn(self._focus, size)
            elif self._ahead and self.count < len(self._ahead[1]):
                (points, values), rows = self._ahead, slice(self.count, count)
                self._add(Points(*(part[rows] for part in points)), values[rows])
            else:
                self._add(*self._evaluate(np.arange(size) + self.count))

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
        count = self.estimator.moments.count
        if sum(map(len, self._kept)) < count:
            return None
        values = np.concatenate(self._kept)
        sizes = _log_sizes(values, self.goal.log).reshape(len(values), -1)
        sizes = sizes[:, np.isfinite(sizes).any(0)]
        if sizes.size:
            with np.errstate(over="ignore"):
                shares = (sizes - logsumexp(sizes, axis=0)).clip(-LARGEST_LOG)
            log_weights = logsumexp(np.where(np.isfinite(sizes), shares, -np.inf), axis=1)
        else:
            log_weights = np.full(len(values), -np.inf)
        if self.proposals:
            scores, log_ratio = moved(self.proposals, self.sequence.coordinates(0, count).T)
        else:
            U, log_ratio = self._quantiles(np.arange(count))
            scores = normal_quantile(U)
        return Batch(scores, log_weights, log_weights - log_ratio)

    def _with_what_lies_beyond(self, interim: Interim) -> Interim:
        log = self.goal.log
        with np.errstate(all="ignore"):
            share = self._held_back - _log_sizes(interim.estimate, log) - np.log(self.count)
            share = np.nan_to_num(BEYOND * np.exp(share))
            extra = share if log else share * np.abs(interim.estimate)
        error = np.where(share > MOST_BEYOND, np.inf, interim.error + extra)
        return interim._replace(error=error, method=f"{interim.method} (moved)")

    @property
    def _width(self) -> int:
        return max(self.runs.measure.dim, int(np.prod(self.runs.shape or ())))

    def _steer(self) -> None:
        """At each doubling, choose how the next points are taken."""
        if (count := self.count).bit_count() > 1:
            return
        last = self.goal.max_evals <= selection.MOST_IN_A_LAST_FIT
        fitting = count < selection.most_points(metric.FAMILY, last=last)
        sizes = self._residual_sizes() if fitting else None
        if sizes is not None:
            self._focus = self._focus or focus.Focus(count)
            self._focus.aim(sizes)
        elif self._focus:
            self._focus.aim(np.ones(max(len(self._focus), 2 * count)))
        elif count > focus.FIRST_FOCUS and not self._stretch_pays():
            self._stretched = min(self._stretched, count)

    def _stretch_pays(self) -> bool:
        """Uneven weights spoil a net's evenness, so a surrogate or the variance must gain."""
        estimator = self.estimator
        frozen = any(candidate.remainder for candidate in estimator.candidates)
        return frozen or bool(estimator.weighted and estimator.weighted.lowers_variance)

    def _residual_sizes(self) -> Array | None:
        """Those expected at the points to choose from, if following them promises a gain."""
        if not (misfit := self.estimator.misfit()):
            return None
        assert self.estimator.polynomials
        U, log_weights = self._stratified(
            np.arange(focus.pool_size(2 * self.count, self.sequence.dim))
        )
        taken = self._focus.taken if self._focus else np.arange(self.count)
        sizes = focus.local_sizes(U, self.estimator.polynomials.normal, taken, misfit)
        sizes *= np.exp(log_weights)
        return sizes if focus.pays(sizes, misfit) else None

    def _take_out_of_turn(self, chosen: focus.Focus, count: int) -> None:
        """Evaluate the next points that are chosen, and add those whose turn has then come."""
        indices = chosen.take(count)
        (X, U, _), values = self._evaluate(indices)
        weights = np.exp(self._stratified(chosen.taken)[1]) / chosen.depths
        self.estimator.preview(values, X, U, weights)
        self._early.update(zip(indices.tolist(), zip(X, U, values, strict=True), strict=True))
        due = np.arange(self.estimator.moments.count, chosen.first_left())
        if len(due):
            X, U, values = map(np.array, zip(*map(self._early.pop, due.tolist()), strict=True))
            self._add(Points(X, U, self._stratified(due)[1]), values, previewed=True)
        if not self._early and self.count >= min(len(chosen), metric.FAMILY.most_points):
            self._focus = None

    def _add(self, points: Points, values: Array, previewed: bool = False) -> None:
        X, U, log_weights = points
        if (self.strata or self._stretched) and not self.proposals:
            self.estimator.add(values, X, U, log_weights, previewed=previewed)
            values = self._weighed(values, log_weights)
        else:
            self.estimator.add(values, X, U)
        if self.count <= MOST_KEPT // self._width:
            self._kept.append(values)

    def _net(self, indices: Array) -> Array:
        start, stop = int(indices.min()), int(indices.max()) + 1
        U = self.sequence.coordinates(start, stop).T
        return U if (np.diff(indices) == 1).all() else U[indices - start]

    def _quantiles(self, indices: Array) -> tuple[Array, Array]:
        """The points of the sequence with these indices, stretched as far as they are to be."""
        U, log_weights = self._net(indices), np.zeros(len(indices))
        if (early := indices < self._stretched).any():
            U[early], log_weights[early] = self.stretch.of_quantiles(U[early])
        return U, log_weights

    def _stratified(self, indices: Array) -> tuple[Array, Array]:
        U, of_stretch = self._quantiles(indices)
        U, of_strata = self.strata.of_quantiles(U)
        return U, of_stretch + of_strata

    def _place(self, indices: Array) -> tuple[Points, Array | np.bool_]:
        """The points, and whether each was held back at a limit."""
        if not self.proposals:
            U, log_weights = self._stratified(indices)
            return Points(self.runs.measure.from_unit(U), U, log_weights), np.False_
        U = self._net(indices)
        Z, log_ratio = moved(self.proposals, U)
        within = np.clip(Z, *self._limits)
        scores, log_weights = self.strata.of_scores(within)
        X = self.runs.measure.from_normal(scores)
        return Points(X, U, log_ratio + log_weights), (within != Z).any(1)

    def _evaluate(self, indices: Array) -> tuple[Points, Array]:
        points, outside = self._place(indices)
        values = self.runs.evaluate(points.X, partial(self._retreat, points, indices))
        values = self.runs.measure.weigh(points.X, values, log=self.goal.log)
        if not self.proposals:
            return points, values
        values = self._weighed(values, points.log_weights)
        if outside.any():
            held = logsumexp(_log_sizes(values[outside], self.goal.log), axis=0)
            self._held_back = np.logaddexp(self._held_back, held)
        return points, values

    def _retreat(self, points: Points, indices: Array, failed: Array) -> bool:
        """Put failed points back where the plain net has them, if the stretch took them far out."""
        if indices[failed].max() >= self._stretched:
            return False
        U, log_weights = self._quantiles(indices[failed])
        if not self.stretch.is_far(U, log_weights).all():
            return False
        U = self.strata.of_quantiles(self._net(indices[failed]))[0]
        points.U[failed], points.X[failed] = U, self.runs.measure.from_unit(U)
        return True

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
