"""All that a study's runs say about one event: by a surface, by their reach, or as random draws."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from riesz.checks import Array
from riesz.runtime.threads import serial_blas
from riesz.study.analysis import Analysis
from riesz.study.rare import ladder
from riesz.study.rare.draws import ENOUGH_HITS
from riesz.study.rare.event import LEAST, Bounds, Event
from riesz.study.rare.gaps import Gaps
from riesz.study.rare.limit_state import CHECKS, Fit, LimitState
from riesz.study.rare.probes import Reach
from riesz.study.search.guide import Guide, coarse_event
from riesz.surrogates import metric

# A surface takes the latest runs, of which there are one to two times this many, and of the
# earlier ones this many that are nearest to the limit and half as many from their start.
BLOCK = 128


def has_surface(analysis: Analysis) -> bool:
    """Whether the inputs suit one."""
    return analysis.measure.dim <= metric.FAMILY.most_dim and analysis.memory.axes is not None


def assessed(analysis: Analysis, event: Event) -> "Assessment":
    return analysis.cached(event, lambda: Assessment(analysis, event))


class Assessment:
    """A tolerance here is a half-width, in units of probability."""

    def __init__(self, analysis: Analysis, event: Event) -> None:
        self.analysis, self.event, self.risk = analysis, event, (1 - analysis.confidence) / 2
        self._values, self._points = analysis.rows[event.output], analysis.table.points

    @cached_property
    @serial_blas()
    def drawn(self) -> tuple[Bounds, float] | None:
        """The narrowest interval from random draws, and their effective number beyond the limit."""
        found = [
            (
                draws.bounds(self._values, self.event, self.risk),
                draws.hits(self._values, self.event),
            )
            for draws in self.analysis.memory.draws.values()
            if draws.serves(self.event)
        ]
        return min(found, key=lambda each: (each[1] < ENOUGH_HITS, each[0].error), default=None)

    @property
    def is_drawn(self) -> bool:
        """Whether the draws speak alone. They need no assumption, so they overrule a surface."""
        return bool(self.drawn and (self.drawn[1] >= ENOUGH_HITS or not has_surface(self.analysis)))

    @property
    def is_checked(self) -> bool:
        """False until enough runs have been made between those of a grid."""
        on_grid = self.analysis.on_grid
        return not on_grid.any() or (~on_grid).sum() >= CHECKS or not self.state

    @cached_property
    @serial_blas()
    def state(self) -> LimitState | None:
        """None if the values never varied."""
        axes, rows = self.analysis.memory.axes, self._rows
        assert axes
        rows = rows[self.analysis.originals[rows] == rows]
        T, y = axes.at_points(self._points[rows]), self._values[rows]
        rows, y, T = (part[..., np.isfinite(T).all(0)] for part in (rows, y, T))
        Z, good = axes.scores(self._points[rows]), ~np.isnan(y)
        if len(np.unique(y[good])) < 2:
            return None
        guide, gaps = self._guide(), Gaps(T, Z, ~good)
        T = guide(T)
        rung = ladder.climbed(T[:, good], y[good], self.analysis.memory.rungs)
        # On a grid, earlier runs have shown each value of each input, so a prediction is no check.
        errors = np.where(self.analysis.on_grid[rows][good], np.nan, rung.errors)
        rung = replace(rung, errors=errors)
        fit = Fit(lambda Z: guide(axes.at_scores(Z)), T[:, good], Z[good], y[good], rung, gaps)
        limit, moved = _between_atoms(
            self.event.sign * y[good],
            self.event.limit,
            discrete=bool(self.analysis.measure.discrete_axes.any()),
        )
        rng = self.analysis.rng(f"limit state {len(self._values)}")
        return LimitState(fit, self.event._replace(limit=limit), moved, self.risk, rng)

    @property
    def rough(self) -> float:
        """A quick estimate."""
        if self.drawn and self.is_drawn:
            return self.drawn[0].value
        return self.state.rough if has_surface(self.analysis) and self.state else 0.0

    @property
    def batch(self) -> int:
        """The runs that the next batch should have."""
        count = len(self.state.fit.y) if self.state else len(self._rows)
        return -((count - ladder.next_count(count)) // ladder.BATCH) * ladder.BATCH

    @serial_blas()
    def bounds(self, tolerance: float = np.inf) -> Bounds:
        """The interval, for which the surface is integrated closely enough for this tolerance."""
        if self.drawn and self.is_drawn:
            return self.drawn[0]
        if self.state:
            found = self.state.bounds(tolerance)
        else:
            share = self.analysis.unknown.share_at_most if self.analysis.unknown else 0.0
            value = float((self.event.sign * self._values > self.event.limit).any())
            found = Bounds(value, 0, value + share, "runs", share)
        found = found._replace(high=max(found.high, self._reach().hidden))
        return self.drawn[0] if self.drawn and self.drawn[0].high < found.high / 2 else found

    @serial_blas()
    def is_searched(self, tolerance: float) -> bool:
        """Whether nothing larger can be hidden, and a batch has followed the last probes."""
        latest = len(self.state.fit.y) - self.state.fit.rung.before if self.state else 0
        reach = self._reach(without=max(latest, ladder.BATCH) if self.state else 0)
        return reach.hidden <= max(tolerance, LEAST) or not len(self._probes(reach, tolerance, 1))

    @serial_blas()
    def is_fitted(self, tolerance: float) -> bool:
        """Whether the surface's own error leaves half the tolerance to its integration."""
        wanted = max(tolerance * 3**0.5 / 2, LEAST)
        return not self.state or (self.is_checked and self.state.spread.max() <= wanted)

    @serial_blas()
    def next_points(self, count: int, tolerance: float) -> Array:
        """Probes take at most half of a batch, until the surface is fitted."""
        axes, reach = self.analysis.memory.axes, self._reach()
        assert axes
        Z = np.empty((0, axes.dim))
        # How deep they go follows from the estimate, so they wait until that has had two batches.
        early = self.state and len(self._rows) < 4 * ladder.BATCH + axes.dim
        if reach.hidden > max(tolerance, LEAST) and not (early and not self.is_fitted(self.rough)):
            Z = self._probes(reach, tolerance, count if self.is_fitted(tolerance) else count // 2)
        if self.state and len(Z) < count:
            Z = np.vstack([Z, self.state.next_scores(count - len(Z), tolerance)])
        return self._untried(axes.points(Z)) if len(Z) else Z

    def _untried(self, X: Array) -> Array:
        """Other scores may give the same discrete inputs, and a repeat would pass for a check."""
        if not self.analysis.measure.discrete_axes.all():
            return X
        first = np.unique(np.vstack([self._points, X]), axis=0, return_index=True)[1]
        return X[np.sort(first[first >= len(self._points)]) - len(self._points)]

    def _guide(self) -> Guide:
        coarse, event = self.analysis.coarse, coarse_event(self.analysis, self.event)
        state = assessed(coarse, event).state if coarse and event else None
        return Guide(state.surface if state else None)

    def _probes(self, reach: Reach, tolerance: float, most: int) -> Array:
        """They go a little deeper than is needed, since the estimate may yet fall."""
        return reach.probes(max(tolerance, LEAST) / 2, most)

    def _reach(self, without: int = 0) -> Reach:
        def computed() -> Reach:
            axes, X = self.analysis.memory.axes, self._points
            assert axes
            return Reach(axes, X[: max(len(X) - without, 0)], self.risk, self.analysis.rng("reach"))

        return self.analysis.cached(("reach", without), computed)

    @cached_property
    def _rows(self) -> Array:
        """The runs for the surface. The choice changes only from one block of runs to the next."""
        count, (_, sign, limit) = len(self._values), self.event
        cut = (count // BLOCK - 1) * BLOCK
        if cut < 2 * BLOCK:
            return np.arange(count)
        earlier = sign * self._values[:cut]
        ranks = np.argsort(np.argsort(earlier, kind="stable")) - (earlier <= limit).sum()
        gaps = np.where(np.isnan(earlier), np.inf, np.abs(ranks + 1 / 2))
        lost = np.flatnonzero(np.isnan(earlier))[:BLOCK]
        kept = np.r_[np.arange(BLOCK // 2), np.argsort(gaps, kind="stable")[:BLOCK], lost]
        return np.r_[np.unique(kept), np.arange(cut, count)]


def _between_atoms(values: Array, limit: float, *, discrete: bool) -> tuple[float, float]:
    """The limit, moved off any value that runs share, and how far if that may change the event.

    Between two shared values, as with pass or fail, it does not. Beside a plateau it does, and
    where `discrete` inputs may give a value in a wide gap, which no run nearby would show.
    """
    under, over = values[values <= limit], values[values > limit]
    low, high = under.max(initial=-np.inf), over.min(initial=np.inf)
    if (under == low).sum() > 1 and (over == high).sum() > 1:
        return (low + high) / 2, discrete * (high - low - np.diff(np.unique(values)).min()) / 2
    if limit not in (low, np.nextafter(high, low)):
        return limit, 0.0
    step = (high - low if np.isfinite(high - low) else np.diff(np.unique(values)).min()) / 2
    return limit + (step if limit == low else -step), step
