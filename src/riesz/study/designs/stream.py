"""One scrambled Sobol' sequence, carried to the measure, evaluated and given to an estimator."""

from functools import partial

import numpy as np

from riesz.checks import Array
from riesz.kernels.polynomials import Polynomials
from riesz.points.sobol import sobol
from riesz.study.designs import focus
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
MOST_KEPT = 2**21  # numbers, that are kept for the other schemes to start from


class Stream:
    """The points of one sequence, as the measure places them.

    The first ones are stretched into the tails, and some are taken out of turn. A checkpoint of
    the plain sequence is resumed as it began, so that all its runs count.
    """

    def __init__(self, runs: Runs, goal: Goal) -> None:
        self.runs, self.goal, measure = runs, goal, runs.measure
        plain = bool(runs.checkpoint and runs.checkpoint.bygone)
        self.sequence, self.strata = sobol(measure.unit_dim, runs.rng), Strata(measure, plain=plain)
        self.estimator = Estimator(RunningMoments(log=goal.log), Polynomials(measure))
        self.interims: list[Interim] = []
        self._ahead: tuple[Points, Array] | None = None
        self._kept: list[tuple[Array, Array]] = []
        self.stretch, self._stretched = Stretch(measure), 0.0  # the points, from the first
        if self.stretch and not (goal.log or self.is_recorded()):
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
        return self.runs.recalls(lambda: self._place(indices).X)

    def evaluate_ahead(self, count: int) -> None:
        """Evaluate the first points in one batch, as far as they depend on no value."""
        if count := min(count, focus.FIRST_FOCUS) if self._stretched else count:
            self._ahead = self._evaluate(np.arange(count))

    def extend(self, count: int) -> None:
        """Evaluate points until there are this many."""
        if self._stretched and self.count >= focus.FIRST_FOCUS:
            self._steer()
        while self.count < count:
            size = min(chunk_size(self.runs), count - self.count)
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
        self.interims.append(self.estimator.interim(goal.confidence, tolerance, last=last))

    def sample(self, *, stratified: bool = True) -> tuple[Array, Array, Array]:
        """The quantiles, values and logarithmic weights of the points that are kept."""
        indices, values = map(np.concatenate, zip(*self._kept, strict=True))
        U, log_weights = (self._stratified if stratified else self._quantiles)(indices)
        if self._focus:
            log_weights = log_weights - np.log(self._focus.depths[: len(U)])
        return U, values, log_weights

    def points(self, count: int) -> Array:
        """The first points of the sequence."""
        return self._place(np.arange(count)).X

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
        self._keep(indices, values)
        self._early.update(zip(indices.tolist(), zip(X, U, values, strict=True), strict=True))
        due = np.arange(self.estimator.moments.count, chosen.first_left())
        if len(due):
            X, U, values = map(np.array, zip(*map(self._early.pop, due.tolist()), strict=True))
            self._add(Points(X, U, self._stratified(due)[1]), values, previewed=True)
        if not self._early and self.count >= min(len(chosen), metric.FAMILY.most_points):
            self._focus = None

    def _add(self, points: Points, values: Array, previewed: bool = False) -> None:
        X, U, log_weights = points
        weighted = self.strata or self._stretched
        self.estimator.add(values, X, U, log_weights if weighted else None, previewed=previewed)
        if not previewed:
            self._keep(np.arange(self.count - len(X), self.count), values)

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

    def _place(self, indices: Array) -> Points:
        U, log_weights = self._stratified(indices)
        return Points(self.runs.measure.from_unit(U), U, log_weights)

    def _evaluate(self, indices: Array) -> tuple[Points, Array]:
        points = self._place(indices)
        values = self.runs.evaluate(points.X, partial(self._retreat, points, indices))
        return points, self.runs.measure.weigh(points.X, values, log=self.goal.log)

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

    def _keep(self, indices: Array, values: Array) -> None:
        if not self._kept or self.count <= MOST_KEPT // _width(self.runs):
            self._kept.append((indices, values))


def chunk_size(runs: Runs) -> int:
    """The points that are made and evaluated at a time."""
    return max(1 << (MOST_IN_A_CHUNK // _width(runs)).bit_length() >> 1, FEWEST_IN_A_CHUNK)


def _width(runs: Runs) -> int:
    return max(runs.measure.dim, int(np.prod(runs.shape or ())))
