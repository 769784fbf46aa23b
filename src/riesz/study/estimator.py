"""The mean of f from a stream of runs: a blend of the plain mean and the surrogates."""

from collections.abc import Callable

import numpy as np

from riesz.checks import Array
from riesz.kernels.polynomials import Polynomials
from riesz.runtime.threads import serial_blas
from riesz.study import bars, tails
from riesz.study.candidate import FEWEST_POINTS, Candidate
from riesz.study.moments.running import RunningMoments
from riesz.study.moments.weighted import WeightedMean
from riesz.study.result import Estimate, Interim
from riesz.study.training import Misfit, Training
from riesz.surrogates import kernel, selection
from riesz.surrogates.design import Design

MOST_VALUES = 2**24  # over all outputs, that are held for the surrogates: 128 MB
# A surrogate explains even a heavy tail if its bar, and what its worst residual adds to the mean,
# are below this share of what the most extreme value adds.
EXPLAINED = 0.02
NEAR = 3  # a bar within this many tolerances is worth another fit, however little that gains


class Estimator:
    """Takes points and values in order, and reports the best estimate so far.

    Without polynomials to build surrogates from, there is only the plain mean.

    Attributes
    ----------
    count : int
        The points of the sequence so far, those out of turn included.
    fitting : bool
        Whether the best estimate is a fit that any new point improves, and not just a whole net.
    """

    def __init__(self, moments: RunningMoments, polynomials: Polynomials | None) -> None:
        self.moments, self.polynomials = moments, polynomials
        self.candidates: list[Candidate] = []
        self.weighted: WeightedMean | None = None
        self.count, self.fitting = 0, False
        self._diverges: Array | None = None  # as the weighted sample shows, while it is whole
        self.training = None if polynomials is None else Training(polynomials, moments.ordered)
        self._sequence: list[tuple[Array, Array, Array | None]] = []

    @serial_blas()
    def add(
        self,
        values: Array,
        X: Array,
        U: Array | None = None,
        log_weights: Array | float | None = None,
        *,
        previewed: bool = False,
    ) -> None:
        """Take the next values, at points X that the polynomials' measure maps from U.

        Stretched or stratified points come with the logarithms of their weights.
        """
        moments = self.moments
        layout = moments.count and moments.outputs
        self.count += 0 if previewed else len(values)
        moments.add(values)
        weights = None if log_weights is None else np.exp(log_weights)
        if log_weights is not None:
            self.weighted = self.weighted or WeightedMean(moments)
            self.weighted.add(values, log_weights)
        if self.polynomials is None or self.training is None:
            return
        has_room = self.count <= self.most_points
        if moments.outputs != layout:
            able = selection.families_for(self.polynomials.dim, moments.outputs.count)
            self.candidates = [Candidate(*each, moments) for each in able] if has_room else []
            self._diverges = None
        frozen = [candidate for candidate in self.candidates if candidate.remainder]
        if frozen or (self.candidates and has_room):
            coordinates = self.polynomials.coordinates(X, U)
            for candidate in frozen:
                candidate.subtract(self.polynomials, coordinates, moments.rows(values), weights)
            if has_room:
                self._sequence.append((coordinates, values, weights))
            if has_room and not previewed:
                self.training.add(coordinates, values, 1 if weights is None else weights, own=True)

    @serial_blas()
    def preview(self, values: Array, X: Array, U: Array, weights: Array) -> None:
        """Take later points of the sequence out of turn, and new weights for all of it so far.

        Only the surrogates use them until their turn comes, and they are added as `previewed`.
        """
        self.count += len(values)
        if self.training and self.count <= self.most_points:
            self.training.add(self.training.polynomials.coordinates(X, U), values, 0, own=True)
            self.training.reweigh(weights)

    @serial_blas()
    def lend(self, values: Array, X: Array, U: Array | None = None) -> None:
        """Take runs from any other design, after its own first. Only the surrogates use them."""
        if self.training and (room := min(self.most_points - len(self.training), len(values))) > 0:
            coordinates = self.training.polynomials.coordinates(X, U)
            self.training.add(coordinates[:, :room], values[:room], 0, own=False)

    @property
    def most_points(self) -> int:
        """The number beyond which nothing is fitted."""
        most = max((family.most_points for family in selection.FAMILIES), default=0)
        return min(most, MOST_VALUES // self.moments.outputs.count)

    def misfit(self) -> Misfit | None:
        """What the surest surrogates leave at the points of the sequence, over all outputs.

        None unless every output that varies has a surrogate, which was fitted to all the points.
        """
        varies, factor = self.moments.radius > 0, None
        widths, unexplained = np.where(varies, np.inf, 0), 1.0 * varies
        sizes = np.full((len(varies), min(self.count, self.most_points)), np.inf)
        for candidate in self.candidates:
            if not (candidate.surrogate and candidate.estimate) or candidate.count < self.count:
                continue
            rows, surrogate = candidate.rows, candidate.surrogate
            found = np.abs(surrogate.left_out_residuals[:, : self.count])
            surer = candidate.estimate.bar < widths[rows]
            sizes[rows][surer] = found[surer]
            widths[rows] = np.minimum(widths[rows], candidate.estimate.bar)
            unexplained[rows] = np.minimum(unexplained[rows], candidate.evidence.unexplained)
            factor = factor if surrogate.metric is None else surrogate.metric
        if np.isinf(widths).any() or not sizes[varies].any():
            return None
        sizes = sizes[varies & sizes.any(1)]
        squares = (sizes.T / np.hypot.reduce(sizes, axis=1)).T ** 2
        with np.errstate(all="ignore"):
            gain = np.fmin.reduce(np.fmin(self._plain_mean().bar / widths, 1 / unexplained))
        return Misfit(np.sqrt(squares.sum(0)), factor, float(gain))

    @serial_blas()
    def interim(
        self,
        confidence: float,
        tolerance: Callable[[Array], Array] | None = None,
        *,
        last: bool = False,
    ) -> Interim:
        """The best estimate. Surrogates are fitted, the last best first, until one is ample."""

        def is_ample() -> bool:
            if not tolerance:
                return False
            found = self.moments.interim(confidence, estimate=self.best()[0])
            return bool((NEAR * found.error <= tolerance(found.estimate)).all())

        self.candidates.sort(key=lambda each: each.estimate.bar.max() if each.estimate else np.inf)
        leaders = {each.rows.start: each for each in reversed(self.candidates)}.values()
        for candidate in self.candidates:
            candidate.estimate = None
            if candidate.remainder:
                candidate.update()
        count, sample = self.count, self._sample()
        before, self._diverges = False if self._diverges is None else self._diverges, None
        if sample:
            index, self._diverges = tails.judge_weighted(sample[1], sample[0].weights, before)
        sample = sample if count >= FEWEST_POINTS else None
        for candidate in self.candidates:
            # Points out of turn are worth most to a fit, so the best one takes them at the end.
            larger = last and candidate in leaders and self.count > self.moments.count
            most = selection.most_points(candidate.family, last=larger)
            if sample and count <= most and (last or count >= candidate.next_fit):
                candidate.refit(sample[0].first(most), sample[1][:, :most], index)
                self._share_edges()
                if candidate.estimate and is_ample():
                    break
        best, plain, names = self.best()
        interim = self.moments.interim(confidence, "+".join(names), best)
        if not last:
            near = tolerance and (interim.error < NEAR * tolerance(interim.estimate)).all()
            self._plan(plain, sample, bool(near))
        self.fitting = sample is not None and names != ["mean"]
        return interim._replace(n_evals=count)

    def best(self) -> tuple[Estimate, Estimate, list[str]]:
        """The best estimate for each row, the plain mean, and the names of what was chosen."""
        moments, plain, heavy = self.moments, self._plain_mean(), self._is_heavy()
        fitted = [candidate for candidate in self.candidates if candidate.estimate]
        values = np.tile(plain.value, (1 + len(fitted), 1))
        widths = np.vstack([plain.bar, np.full_like(values[1:], np.inf)])
        spiked = np.full(len(plain.value), np.inf)  # the least bar of a fit with a spike
        extreme = (self.weighted or moments).radius / moments.count
        for place, candidate in enumerate(fitted, start=1):
            assert candidate.surrogate
            assert candidate.estimate
            rows, (value, bar) = candidate.rows, candidate.estimate
            left = np.maximum(bar, candidate.largest_miss / self.count)
            explains = left < EXPLAINED * extreme[rows]
            # A mean beyond every value is extrapolation, which only such a surrogate has earned.
            usable = explains | candidate.within_range
            values[place, rows], widths[place, rows] = value, np.where(usable, bar, np.inf)
            heavy[rows] &= ~explains
            if not candidate.remainder:
                own = np.where(candidate.surrogate.spiked, bar, np.inf)
                spiked[rows] = np.minimum(spiked[rows], own)

        value, bar = bars.blended(values, widths)
        # A spike means nothing if a far surer surrogate has accounted for it.
        unbounded = heavy | (spiked < selection.BEHIND * bar)
        names = np.array(["mean", *(candidate.family.name for candidate in fitted)])
        chosen = np.unique(names[widths.argmin(0)[moments.radius > 0]]).tolist()
        best = Estimate(value.clip(*moments.limits), np.where(unbounded, np.inf, bar))
        return best, plain, chosen or ["mean"]

    @serial_blas()
    def smoothness(self) -> float:
        """The lowest order over the outputs, each from the closest surrogate that shows one."""
        fitted = [each for each in self.candidates if each.family.expands and each.surrogate]
        orders: dict[int, float] = {}
        for candidate in sorted(fitted, key=lambda each: each.mean_miss.sum()):
            assert candidate.surrogate
            if np.isnan(orders.get(candidate.rows.start, np.nan)):
                orders[candidate.rows.start] = candidate.surrogate.function.smoothness()
        return float(np.fmin.reduce([np.nan, *orders.values()]))

    def _sample(self) -> tuple[Design, Array] | None:
        """All points and values, while they are few enough to fit to."""
        if self.training and self.candidates and self.count <= self.most_points:
            return self.training.design(), self.moments.rows(self.training.values())
        return None

    def _share_edges(self) -> None:
        fresh = [each for each in self.candidates if each.estimate and each.count >= self.count]
        lenders = {each.rows.start: each for each in fresh if each.family is kernel.FAMILY}
        for candidate in fresh:
            if not candidate.family.expands and candidate.rows.start in lenders:
                candidate.borrow_edges(lenders[candidate.rows.start])

    def _plain_mean(self) -> Estimate:
        """It has not seen the points out of turn, so it is no surer than the fits that have."""
        value, bar = (self.weighted or self.moments).mean(bounded=~self._is_heavy())
        if self.count > self.moments.count:
            least = np.full(len(bar), np.inf)
            for candidate in self.candidates:
                if candidate.surrogate:
                    least[candidate.rows] = np.minimum(least[candidate.rows], candidate.bar_of_fit)
            bar = np.maximum(bar, np.where(np.isinf(least), 0, least))
        return Estimate(value, bar)

    def _is_heavy(self) -> Array:
        """For each row, whether its tail is so heavy that the mean may not exist."""
        if self.weighted and self._diverges is not None:
            heavy = self._diverges
        else:
            moments = self.weighted.moments if self.weighted else self.moments
            heavy = moments.tail.index > tails.HEAVY
        return heavy & ~self.moments.has_levels

    def _plan(self, plain: Estimate, sample: tuple[Design, Array] | None, near: bool) -> None:
        """Say when each surrogate is next fitted. Freeze or drop those that can take no more."""
        count, least = self.count, plain.bar.copy()
        for candidate in self.candidates:
            if candidate.estimate:
                least[candidate.rows] = np.minimum(least[candidate.rows], candidate.estimate.bar)
        for candidate in self.candidates:
            if not candidate.estimate:
                continue
            family, bar = candidate.family, candidate.estimate.bar
            with np.errstate(all="ignore"):
                lag = np.fmin.reduce(bar / least[candidate.rows])
                gain = np.fmax.reduce(plain.bar[candidate.rows] / bar)
            if count < family.most_points:
                candidate.next_fit = selection.next_fit(family, count, lag, gain, near=near)
            elif not selection.worth_freezing(family, lag, gain):
                candidate.remainder = None
            elif sample and not candidate.remainder:
                for coordinates, values, weights in self._sequence:
                    rows = self.moments.rows(values)
                    candidate.subtract(sample[0].polynomials, coordinates, rows, weights)
