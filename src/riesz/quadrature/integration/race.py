"""The plain mean and the fitted models compete on one stream of values; the narrowest bar wins."""

from collections.abc import Callable

import numpy as np

from riesz.checks import Array
from riesz.engines.threads import serial_blas
from riesz.kernels.polynomials import Polynomials
from riesz.quadrature.integration.entry import Entry
from riesz.quadrature.integration.estimates import CONTESTANTS
from riesz.quadrature.integration.estimates.base import Design
from riesz.quadrature.integration.result import Finding
from riesz.quadrature.integration.tally import Estimate, Tally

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
MEAN_MISS = 0.8  # the mean absolute deviation of normal values, in standard deviations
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

    @serial_blas()
    def add(self, values: Array, X: Array, U: Array | None = None) -> None:
        """Take the next values, at points X that the polynomials' measure maps from U."""
        tally = self.tally
        before, layout = tally.count, tally.count and tally.outputs
        tally.add(values)
        room = self._most_points - before
        if self.polynomials is None:
            return
        if tally.outputs != layout:
            self.entries = self._enter(self.polynomials.dim) if room > 0 else []
        frozen = [entry for entry in self.entries if entry.remainder]
        if frozen or (self.entries and room > 0):
            coordinates = self.polynomials.coordinates(X, U)
            for entry in frozen:
                entry.subtract(self.polynomials, coordinates, tally.rows(values))
            if room > 0:
                self._coordinates.append(coordinates)
                self._values.append(values)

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
                entry.control()
        for entry in self.entries:
            awake = last or tally.count >= entry.rests_until
            if design and awake and design.count <= entry.contestant.most_points:
                entry.refit(design, rows)
                if tolerance and entry.estimate:
                    finding = tally.finding(confidence, estimate=self._standings()[0])
                    if (finding.error <= tolerance(finding.estimate)).all():
                        break
        best, plain, names = self._standings()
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

    def _enter(self, dim: int) -> list[Entry]:
        count, tally = self.tally.outputs.count, self.tally
        able = [c for c in CONTESTANTS if dim <= c.most_dim]
        if count > SEPARATE_ROWS:
            return [Entry(c, slice(0, count), tally) for c in able if c.many_rows]
        return [Entry(c, slice(row, row + 1), tally) for row in range(count) for c in able]

    def _sample(self) -> tuple[Design | None, Array]:
        """All points and values, while they are few enough to fit to."""
        if (
            not (self.polynomials and self.entries)
            or not FEWEST_POINTS <= self.tally.count <= self._most_points
        ):
            return None, None
        design = Design(self.polynomials, np.hstack(self._coordinates), self.tally.ordered)
        return design, self.tally.rows(np.concatenate(self._values))

    def _standings(self) -> tuple[Estimate, Estimate, list[str]]:
        """The best estimate for each row, the plain mean, and the names of the winners."""
        tally, jump = self.tally, np.full(self.tally.outputs.count, np.inf)
        for entry in self.entries:
            if entry.fit:
                jump[entry.rows] = np.minimum(jump[entry.rows], entry.jump)
        plain, rivals = tally.mean(jump=jump), [e for e in self.entries if e.estimate]
        values = np.tile(plain.value, (1 + len(rivals), 1))
        bars = np.vstack([plain.bar, np.full_like(values[1:], np.inf)])
        misses = np.full_like(values, np.inf)
        misses[0] = MEAN_MISS * tally.deviation
        guess, spiked = plain.value.copy(), np.zeros(len(jump), bool)
        for place, entry in enumerate(rivals, start=1):
            assert entry.fit
            assert entry.estimate
            rows, (value, bar) = entry.rows, entry.estimate
            values[place, rows] = value
            bars[place, rows] = np.where(self._credible(entry, plain), bar, np.inf)
            misses[place, rows] = entry.typical_miss
            # Where no bar holds, a close model is still a better guess than the mean.
            guess[rows] = np.where(entry.miss < TAMED * tally.reach[rows], value, guess[rows])
            spiked[rows] |= entry.fit.spiked & (entry.remainder is None)

        winners, bar = bars.argmin(0), bars.min(0)
        shares = np.arange(len(bars))[:, None] == winners
        if not tally.ordered:
            # On random points the models err apart enough that a blend beats the best of them.
            # Bars are noisy and cautious, so the residuals get the greater say in the weights.
            closest = np.where(np.isfinite(bars), misses, np.inf).min(0).clip(1e-300)
            with np.errstate(all="ignore"):
                precisions = np.nan_to_num((bar / bars) ** 0.5 * (closest / misses) ** 1.5)
            shares = np.where(precisions.any(0), precisions, shares)
        blend = plain.value + (shares * (values - plain.value)).sum(0) / shares.sum(0)
        best = Estimate(np.where(np.isinf(bar), guess, blend), np.where(spiked, np.inf, bar))
        names = np.array(["mean", *(entry.contestant.name for entry in rivals)])
        return best, plain, np.unique(names[winners[tally.reach > 0]]).tolist() or ["mean"]

    def _credible(self, entry: Entry, plain: Estimate) -> Array:
        """For each of its rows, whether a model's bar can be believed, given the values' tail."""
        heavy, reach = np.isinf(plain.bar[entry.rows]), self.tally.reach[entry.rows]
        tamed = entry.miss < TAMED * reach
        if self._unbounded and entry.estimate:
            tamed &= ~heavy | (entry.estimate.bar < TAMED_UNBOUNDED * reach / self.tally.count)
        # A fit needs a finite variance. A frozen model's bar comes from new points, and allows for
        # their tail itself.
        return tamed | (~heavy if entry.remainder else self.tally.tail.weight[entry.rows] < LIGHT)

    def _review(
        self, best: Estimate, plain: Estimate, design: Design | None, rows: Array, near: bool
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
                entry.subtract(design.polynomials, design.coordinates, rows)
