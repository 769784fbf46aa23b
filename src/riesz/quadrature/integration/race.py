"""The plain mean and the fitted models compete on one stream of values; the narrowest bar wins."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from riesz.checks import Array
from riesz.engines.threads import serial_blas
from riesz.kernels.polynomials import Polynomials
from riesz.quadrature.integration.estimates import CONTESTANTS
from riesz.quadrature.integration.estimates.base import Contestant, Design, Fit
from riesz.quadrature.integration.result import Finding
from riesz.quadrature.integration.tally import Estimate, Tally

FIRST_COUNT = 32
FEWEST_POINTS = 24  # from fewer, a model's own check of its errors is not to be trusted
MOST_POINTS = max(contestant.most_points for contestant in CONTESTANTS)
SEPARATE_ROWS = 6  # up to this many outputs get models of their own; more share one kernel
MOST_ROWS = 4096  # more than this get the plain mean
BEHIND = 2.0  # a model whose bar is this many times the best sits out the next doubling
TAMED = 0.02  # a model explains heavy tails if it predicts every value to this share of the reach
PREDICTION_CHUNK = 1024


@dataclass
class Entry:
    """One contestant on some of the rows. Its model sees them as `(rows - offset) / unit`."""

    contestant: Contestant
    rows: slice
    fit: Fit | None = None
    offset: Any = 0.0
    unit: Any = 1.0
    shift: Any = 0.0
    fitted_at: int = 0
    rests_until: float = 0
    remainder: Tally | None = None  # of what the frozen model leaves
    estimate: Estimate | None = None  # from all the values so far


class Race:
    """Takes points and values in order, and reports the best estimate so far."""

    def __init__(self, polynomials: Polynomials | None, *, ordered: bool, log: bool) -> None:
        self.polynomials, self.tally = polynomials, Tally(ordered=ordered, log=log)
        self.entries: list[Entry] = []
        self._coordinates: list[Array] = []
        self._values: list[Array] = []
        self.fitting = False  # whether a model leads that any new point improves

    @serial_blas()
    def add(self, values: Array, X: Array, U: Array | None = None) -> None:
        """Take the next values, at points X that the polynomials' measure maps from U."""
        tally = self.tally
        seen, before = tally.count, tally.count and tally.outputs
        tally.add(values)
        if tally.outputs != before:
            self.entries = [] if seen >= MOST_POINTS else self._enter(tally.outputs.count)
        frozen = [entry for entry in self.entries if entry.remainder]
        kept = max(MOST_POINTS - seen, 0) if self.entries else 0
        if not (kept or frozen):
            return
        coordinates = self.polynomials.coordinates(X, U)
        if kept:
            self._coordinates.append(coordinates[:, :kept])
            self._values.append(values[:kept])
        for entry in frozen:
            self._subtract(entry, coordinates, values)

    @serial_blas()
    def finding(self, confidence: float, tolerance: Any = None, *, last: bool = False) -> Finding:
        """The best estimate. Models are tried until `tolerance(estimate)` is met."""
        best = plain = self.tally.mean()
        design, rows = self._sample()
        self.entries.sort(key=lambda entry: _width(entry.estimate))
        for entry in self.entries:
            entry.estimate = None
        for entry in self.entries:
            finding = self.tally.finding(confidence, estimate=best)
            met = tolerance and (finding.error <= tolerance(finding.estimate)).all()
            if entry.remainder:
                entry.estimate = self._controlled(entry)
            elif design and not met and (last or self.tally.count >= entry.rests_until):
                entry.estimate = self._refit(entry, design, rows, plain)
            best = self._best(plain)[0]
        best, names = self._best(plain)
        self._review(plain, best, design, rows)
        self.fitting = design is not None and any(name != "mean" for name in names)
        return self.tally.finding(confidence, "+".join(sorted(set(names))), best)

    def smoothness(self) -> float:
        """The lowest order over the outputs, each read from the model that predicts it best."""
        closest: dict[int, tuple[float, Fit]] = {}
        for entry in self.entries:
            if entry.fit:
                misfit = float(np.abs(entry.fit.residuals).mean() * entry.unit.mean())
                if misfit < closest.get(entry.rows.start, (np.inf,))[0]:
                    closest[entry.rows.start] = misfit, entry.fit
        with serial_blas():
            return float(
                np.fmin.reduce([np.nan, *(f.model.smoothness() for _, f in closest.values())])
            )

    def _enter(self, count: int) -> list[Entry]:
        if self.polynomials is None or count > MOST_ROWS:
            return []
        able = [c for c in CONTESTANTS if self.polynomials.dim <= c.most_dim]
        if count > SEPARATE_ROWS:
            return [Entry(c, slice(0, count)) for c in able if c.many_rows]
        return [Entry(c, slice(row, row + 1)) for row in range(count) for c in able]

    def _sample(self) -> tuple[Design | None, Array]:
        """All points and values, while they are few enough to fit to."""
        if not self.entries or not FEWEST_POINTS <= self.tally.count <= MOST_POINTS:
            return None, None
        design = Design(self.polynomials, np.hstack(self._coordinates), ordered=self.tally.ordered)
        return design, self.tally.rows(np.concatenate(self._values))

    def _refit(self, entry: Entry, design: Design, rows: Array, plain: Estimate) -> Estimate | None:
        rows, reach = rows[entry.rows], self.tally.reach[entry.rows]
        if not reach.any() or design.count > entry.contestant.most_points:
            return None
        # Zero keeps its place, as products need, unless that would cost digits.
        centre = self.tally.centre[entry.rows]
        entry.offset = np.where(np.abs(centre) > 100 * reach, centre - 2 * reach, 0)[:, None]
        entry.unit = np.where(reach > 0, reach, 1)[:, None]
        try:
            with np.errstate(all="ignore"):
                scaled = (rows - entry.offset) / entry.unit
                entry.fit = entry.contestant.fit(design, scaled, entry.fit and entry.fit.model)
        except np.linalg.LinAlgError:
            entry.fit = None
        if not entry.fit or not np.isfinite(entry.fit.bar + entry.fit.value).all():
            entry.fit = None
            return None
        entry.fitted_at, entry.shift = design.count, self.tally.shift
        wild = np.isinf(plain.bar[entry.rows]) & (np.abs(entry.fit.residuals).max(1) > TAMED)
        value = entry.offset[:, 0] + entry.unit[:, 0] * entry.fit.value
        return Estimate(value, np.where(wild, np.inf, entry.unit[:, 0] * entry.fit.bar))

    def _best(self, plain: Estimate) -> tuple[Estimate, list[str]]:
        value, bar = plain.value.copy(), plain.bar.copy()
        names = np.full(len(bar), "mean", object)
        for entry in self.entries:
            if entry.estimate:
                wins = np.flatnonzero(entry.estimate.bar < bar[entry.rows])
                rows = entry.rows.start + wins
                value[rows], bar[rows] = entry.estimate.value[wins], entry.estimate.bar[wins]
                names[rows] = entry.contestant.name
        return Estimate(value, bar), list(names[self.tally.reach > 0]) or ["mean"]

    def _review(self, plain: Estimate, best: Estimate, design: Design | None, rows: Array) -> None:
        """Rest the models that trail, freeze those that have all they can use, drop the rest."""
        count = self.tally.count
        for entry in self.entries:
            if not entry.estimate:
                continue
            with np.errstate(all="ignore"):
                lag = np.fmin.reduce(entry.estimate.bar / best.bar[entry.rows])
                gain = np.fmax.reduce(plain.bar[entry.rows] / entry.estimate.bar)
            if entry.remainder or count >= entry.contestant.most_points:
                entry.rests_until = np.inf
                if lag > BEHIND or not gain > entry.contestant.least_gain:
                    entry.remainder = None
                elif design and not entry.remainder:
                    entry.remainder = Tally(ordered=self.tally.ordered)
                    self._subtract(entry, design.coordinates, np.concatenate(self._values))
            elif lag > BEHIND and count >= 64:
                entry.rests_until = count * (4 if count < 256 else 8)

    def _subtract(self, entry: Entry, coordinates: Array, values: Array) -> None:
        assert entry.fit
        assert entry.remainder
        rows = self.tally.rows(values)[entry.rows] / self._rescaling(entry)[:, None]
        rows = (rows - entry.offset) / entry.unit
        for start in range(0, rows.shape[1], PREDICTION_CHUNK):
            part = slice(start, start + PREDICTION_CHUNK)
            rows[:, part] -= entry.fit.model(
                Design(self.polynomials, coordinates[:, part], ordered=False)
            )
        entry.remainder.add(rows.T)

    def _controlled(self, entry: Entry) -> Estimate:
        """The frozen model's integral plus the mean of what it leaves."""
        assert entry.fit
        assert entry.remainder
        left = entry.remainder.mean()
        # The points that the model was fitted to show no error, though they carry their share.
        bar = np.hypot(left.bar, entry.fit.bar * entry.fitted_at / self.tally.count)
        value = entry.offset[:, 0] + entry.unit[:, 0] * (entry.fit.value + left.value)
        return Estimate(
            value * self._rescaling(entry), bar * entry.unit[:, 0] * self._rescaling(entry)
        )

    def _rescaling(self, entry: Entry) -> Array:
        return np.exp(entry.shift - self.tally.shift)[entry.rows]


def _width(estimate: Estimate | None) -> float:
    return float(estimate.bar.max()) if estimate else np.inf
