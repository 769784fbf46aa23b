"""The plain mean and the fitted models compete on one stream of values; the narrowest bar wins."""

from collections.abc import Callable

import numpy as np

from riesz.checks import Array
from riesz.kernels.polynomials import Polynomials
from riesz.quadrature.integration.entry import Entry
from riesz.quadrature.integration.estimates import CONTESTANTS
from riesz.quadrature.integration.estimates.base import Design
from riesz.quadrature.integration.result import Finding
from riesz.quadrature.integration.tally import Estimate, Tally
from riesz.quadrature.integration.weighted import WeightedMean
from riesz.runtime.threads import serial_blas

FIRST_COUNT = 32
FEWEST_POINTS = 24  # from fewer points, a model's check of its own errors is not to be trusted
MOST_POINTS = max(contestant.most_points for contestant in CONTESTANTS)
SEPARATE_ROWS = 6  # up to this many outputs get models of their own; more share one kernel
MOST_VALUES = 2**24  # over all outputs, that are held for the models: 128 MB
BEHIND = 1.5  # a model whose bar is this many times the best sits out some doublings
TAMED = 0.015  # a model explains heavy tails if it predicts every value to this share of the reach
# On an unbounded axis a polynomial follows even the Cauchy law closely, so there its bar must also
# be below this share of what the most extreme value adds to the mean.
TAMED_UNBOUNDED = 2e-3
LIGHT = 0.6  # a finite variance needs a tail index below 1/2, which is estimated on the high side
NEAR = 3  # a bar within this many tolerances is worth another fit, however little the model gains


class Race:
    """Takes points and values in order, and reports the best estimate so far.

    Without polynomials to build models from, the plain mean runs alone.

    Attributes
    ----------
    fitting : bool
        Whether the leader is a model that any new point improves, and not just a whole net.
    """

    def __init__(self, tally: Tally, polynomials: Polynomials | None) -> None:
        self.tally, self.polynomials = tally, polynomials
        self._unbounded = polynomials is not None and bool(polynomials.normal.any())
        self.entries: list[Entry] = []
        self.fitting = False
        self._coordinates: list[Array] = []
        self._values: list[Array] = []
        self._weights: list[Array] = []
        self.weighted: WeightedMean | None = None

    @serial_blas()
    def add(
        self,
        values: Array,
        X: Array,
        U: Array | None = None,
        log_weights: Array | float | None = None,
    ) -> None:
        """Take the next values, at points X that the polynomials' measure maps from U.

        Stratified points come with the logarithms of their weights.
        """
        tally = self.tally
        before, layout = tally.count, tally.count and tally.outputs
        tally.add(values)
        weights = None if log_weights is None else np.exp(log_weights)
        if log_weights is not None:
            self.weighted = self.weighted or WeightedMean(tally)
            self.weighted.add(values, log_weights)
        room = self._most_points - before
        if self.polynomials is None:
            return
        if tally.outputs != layout:
            self.entries = self._enter(self.polynomials.dim) if room > 0 else []
        frozen = [entry for entry in self.entries if entry.remainder]
        if frozen or (self.entries and room > 0):
            coordinates = self.polynomials.coordinates(X, U)
            for entry in frozen:
                entry.subtract(self.polynomials, coordinates, tally.rows(values), weights)
            if room > 0:
                self._coordinates.append(coordinates)
                self._values.append(values)
                self._weights += [] if weights is None else [weights]

    @serial_blas()
    def finding(
        self,
        confidence: float,
        tolerance: Callable[[Array], Array] | None = None,
        *,
        last: bool = False,
    ) -> Finding:
        """The best estimate. Models are tried, the last leader first, until one is good enough."""
        tally, (design, rows) = self.tally, self._sample()
        self.entries.sort(key=lambda entry: entry.estimate.bar.max() if entry.estimate else np.inf)
        for entry in self.entries:
            entry.estimate = None
            if entry.remainder:
                entry.judge()
        for entry in self.entries:
            awake = last or tally.count >= entry.rests_until
            if design and awake and design.count <= entry.contestant.most_points:
                assert rows is not None
                entry.refit(design, rows, self._all_weights)
                if tolerance and entry.estimate:
                    finding = tally.finding(confidence, estimate=self.standings()[0])
                    if (finding.error <= tolerance(finding.estimate)).all():
                        break
        best, plain, names = self.standings()
        finding = tally.finding(confidence, "+".join(names), best)
        if not last:
            near = tolerance and (finding.error < NEAR * tolerance(finding.estimate)).all()
            self._review(best, plain, design, rows, bool(near))
        self.fitting = design is not None and names != ["mean"]
        return finding

    @serial_blas()
    def smoothness(self) -> float:
        """The lowest order over the outputs, each read from the model that predicts it best."""
        fits = [(e.typical_miss.sum(), e.rows.start, e.fit) for e in self.entries if e.fit]
        closest = {row: fit for _, row, fit in sorted(fits, key=lambda found: -found[0])}
        orders = [fit.model.smoothness() for fit in closest.values()]
        return float(np.fmin.reduce([np.nan, *orders]))

    @property
    def _most_points(self) -> int:
        return min(MOST_POINTS, MOST_VALUES // self.tally.outputs.count)

    @property
    def _all_weights(self) -> Array | None:
        return np.concatenate(self._weights) if self._weights else None

    def _enter(self, dim: int) -> list[Entry]:
        count, tally = self.tally.outputs.count, self.tally
        able = [c for c in CONTESTANTS if dim <= c.most_dim]
        if count > SEPARATE_ROWS:
            return [Entry(c, slice(0, count), tally) for c in able if c.many_rows]
        return [Entry(c, slice(row, row + 1), tally) for row in range(count) for c in able]

    def _sample(self) -> tuple[Design | None, Array | None]:
        """All points and values, while they are few enough to fit to."""
        if (
            not (self.polynomials and self.entries)
            or not FEWEST_POINTS <= self.tally.count <= self._most_points
        ):
            return None, None
        design = Design(self.polynomials, np.hstack(self._coordinates), self.tally.ordered)
        return design, self.tally.rows(np.concatenate(self._values))

    def standings(self) -> tuple[Estimate, Estimate, list[str]]:
        """The best estimate for each row, the plain mean, and the names of the winners."""
        tally, plain, rivals = self.tally, self._mean(), [e for e in self.entries if e.estimate]
        values = np.tile(plain.value, (1 + len(rivals), 1))
        bars = np.vstack([plain.bar, np.full_like(values[1:], np.inf)])
        guess, spiked = plain.value.copy(), np.zeros(len(plain.value), bool)
        for place, entry in enumerate(rivals, start=1):
            assert entry.fit
            assert entry.estimate
            rows, (value, bar) = entry.rows, entry.estimate
            values[place, rows] = value
            bars[place, rows] = np.where(self._credible(entry, plain), bar, np.inf)
            # Where no bar holds, a close model is still a better guess than the mean.
            close = (entry.miss < TAMED * tally.reach[rows]) & entry.interpolates
            guess[rows] = np.where(close, value, guess[rows])
            spiked[rows] |= entry.fit.spiked & (entry.remainder is None)

        value, bar = narrowest(values, bars) if tally.ordered else blended(values, bars)
        value = np.where(np.isinf(bar), guess, value).clip(*tally.limits)
        names = np.array(["mean", *(entry.contestant.name for entry in rivals)])
        winners = np.unique(names[bars.argmin(0)[tally.reach > 0]]).tolist()
        return Estimate(value, np.where(spiked, np.inf, bar)), plain, winners or ["mean"]

    def _mean(self) -> Estimate:
        if self.weighted:
            return self.weighted.mean()
        jump = np.full(self.tally.outputs.count, np.inf)
        for entry in self.entries:
            if entry.fit:
                jump[entry.rows] = np.minimum(jump[entry.rows], entry.jump)
        return self.tally.mean(jump=jump)

    def _credible(self, entry: Entry, plain: Estimate) -> Array:
        """For each of its rows, whether a model's bar can be believed, given the values."""
        assert entry.estimate
        tally, rows, bar = self.tally, entry.rows, entry.estimate.bar
        heavy, reach = np.isinf(plain.bar[rows]), tally.reach[rows]
        tamed = entry.miss < TAMED * reach
        if self._unbounded:
            tamed &= ~heavy | (bar < TAMED_UNBOUNDED * reach / tally.count)
        # A fit needs a finite variance. A frozen model's bar comes from new points, and allows for
        # their tail itself.
        light = ~heavy if entry.remainder else tally.tail.weight[rows] < LIGHT
        # A mean beyond every value is extrapolation, which only a close model has earned.
        return tamed | (light & entry.interpolates)

    def _review(
        self, best: Estimate, plain: Estimate, design: Design | None, rows: Array | None, near: bool
    ) -> None:
        """Rest the models that trail, freeze those that have all they can use, drop the rest."""
        count = self.tally.count
        for entry in self.entries:
            if not entry.estimate:
                continue
            with np.errstate(all="ignore"):
                lag = np.fmin.reduce(entry.estimate.bar / best.bar[entry.rows])
                gain = np.fmax.reduce(plain.bar[entry.rows] / entry.estimate.bar)
            weak = gain < entry.contestant.least_gain
            if count < entry.contestant.most_points:
                if (lag > BEHIND and count > FIRST_COUNT) or (weak and count >= 256 and not near):
                    entry.rests_until = count * (4 if count < 256 else 16)
            elif lag > BEHIND or weak or np.isnan(gain):
                entry.remainder = None
            elif design and not entry.remainder:
                assert rows is not None
                entry.subtract(design.polynomials, design.coordinates, rows, self._all_weights)


def narrowest(values: Array, bars: Array) -> Estimate:
    """For each column, the value with the narrowest bar."""
    return Estimate(np.take_along_axis(values, bars.argmin(0)[None], 0)[0], bars.min(0))


def blended(values: Array, bars: Array) -> Estimate:
    """For each column, the mean of the values by their precisions, which suits random points.

    The same mean of the bars bounds its error, however the errors are correlated.
    """
    best = narrowest(values, bars)
    with np.errstate(all="ignore"):
        ratios = np.where(bars == best.bar, 1, best.bar / bars)
    total = (ratios**2).sum(0)
    value = best.value + (ratios**2 * (values - best.value)).sum(0) / total
    return Estimate(value, best.bar * ratios.sum(0) / total)
