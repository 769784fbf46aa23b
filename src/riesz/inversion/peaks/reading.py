"""One curve's peaks, measured on its estimate and on draws of its error."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from riesz.checks import Array
from riesz.inversion.peaks.basins import LEAST_RISE, summits_of
from riesz.inversion.peaks.peak import Interval, Peak, Summit
from riesz.inversion.peaks.shoulders import parts_of
from riesz.inversion.solution import Solution
from riesz.inversion.thresholds import significant
from riesz.runtime.threads import serial_blas

# A peak with less than this share of the area is not listed.
LEAST_AREA = 0.005
# A valley or a shoulder must stand out by the reach of a 95% band, whatever the user's confidence.
CLEAR = float(ndtri(0.975))
# Where two peaks overlap, the tail of each lies under the other. The divide is then in doubt with
# a deviation of this share of its distance from the top.
DIVIDE = 0.2
# The deviation, in cells, with which three nodes place the top of a sharp or skewed peak.
VERTEX = 0.15


class Hill(NamedTuple):
    """The node at the top, and the nodes that belong to it. A shoulder is concave at so many."""

    top: int
    inside: Array
    concave: int = 0


@dataclass(frozen=True, eq=False)
class PeakReader:
    """`weights` integrate the `values` at the nodes, and `scale` gives them the user's units."""

    fit: Solution
    curve: int
    values: Array
    weights: Array
    scale: float
    confidence: float

    def peaks(self) -> list[Peak]:
        """Return them in order of position.

        Each must move the data significantly, given that noise could have raised it at any of the
        places that they resolve.
        """
        if not self._positive.any():
            return []
        owners = summits_of(self.fit.grid.shape, self._positive, self._margin)
        areas = np.bincount(owners, self._masses)
        least = LEAST_AREA * areas.clip(0).sum()
        found: list[Hill] = []
        strong = significant(self.fit.effective_dimension[self.curve])
        for top in np.flatnonzero(areas > least).tolist():
            if self.fit.strength(self.curve, self._positive * (owners == top)) > strong:
                found += self._divided(Hill(top, owners == top))
        return [self._peak(hill) for hill in (self._joined(found) if self._on_line else found)]

    def _joined(self, hills: list[Hill]) -> list[Hill]:
        """Join neighbours whose sum the data fix, if one of them could hold all of it."""
        found = hills[:1]
        for hill in hills[1:]:
            inside = np.array([found[-1].inside, hill.inside])
            errors = (self.weights * inside) @ self._errors
            each, both = _root_mean_square(errors), _root_mean_square(errors.sum(axis=0))
            if both < each.min() and (inside @ self._masses < significant() * each).any():
                taller = max(found.pop(), hill, key=lambda one: self.values[one.top])
                hill = taller._replace(inside=inside[0] | inside[1])
            found.append(hill)
        return found

    def _divided(self, hill: Hill) -> list[Hill]:
        if not self._on_line:
            return [hill]
        nodes, found = np.flatnonzero(hill.inside), []
        for part in parts_of(self._positive, self._errors, slice(nodes[0], nodes[-1] + 1), CLEAR):
            inside = np.zeros(len(self.values), dtype=bool)
            inside[part.nodes] = True
            top = int((self._positive * inside).argmax())
            is_maximum = top == hill.top or part.nodes.start < top < part.nodes.stop - 1
            found.append(Hill(top, inside) if is_maximum else Hill(part.top, inside, part.concave))
        return found or [hill]

    def _peak(self, hill: Hill) -> Peak:
        knots = [self._vertex(hill, along) for along in range(len(self.fit.grid.axes))]
        area, height = float(self._masses @ hill.inside), self.values[hill.top]
        summit = Summit(self._points(knots), float(area * self.scale), float(height * self.scale))
        widths = [float(self._width(hill, along)) for along in range(len(knots))]
        intervals = partial(self._intervals, hill, np.array(knots), area)
        if self._on_line:  # The draws are at hand, and need not be kept.
            known = intervals()
            return Peak.of(summit, widths[0], lambda: known)
        return Peak.of(summit, tuple(widths), intervals)

    @serial_blas()
    def _intervals(self, hill: Hill, knots: Array, area: float) -> tuple[Interval, Interval]:
        quantile = ndtri((1 + self.confidence) / 2)
        of_area = _root_mean_square((self.weights * hill.inside) @ self._errors)
        reach = quantile * np.hypot(of_area, self._overlap(hill))
        shifts = quantile * np.array([self._shift(hill, along) for along in range(len(knots))])
        ends = self._points(knots - shifts), self._points(knots + shifts)
        return ends, (float(max(area - reach, 0) * self.scale), float((area + reach) * self.scale))

    def _shift(self, hill: Hill, along: int) -> float:
        """Return the deviation of the position.

        The top of a draw cannot move further than the peak is wide, as the centroid can. And a
        peak whose height is in doubt by some share may hide two, that share of a half-width away.
        """
        axis, index = self.fit.grid.axes[along], self._indices[along]
        cell, knots = np.gradient(axis.knots)[index[hill.top]], axis.knots[index]
        offsets = (knots - knots[hill.top])[hill.inside]
        f, errors = self._positive[hill.inside], self._errors[hill.inside]
        weights = self.weights[hill.inside] * (f > 2 * LEAST_RISE * self.values[hill.top])
        centroid = (weights * f) @ offsets / (weights @ f)
        of_centroid = _root_mean_square((weights * (offsets - centroid)) @ errors) / (weights @ f)
        if hill.concave:
            return max(of_centroid, cell * hill.concave / (2 * CLEAR))
        of_top = _root_mean_square(offsets[(f[:, None] + errors).argmax(axis=0)])
        doubt = min(_root_mean_square(self._errors[hill.top]) / self.values[hill.top], 1)
        hidden = doubt * self._width(hill, along) / 2
        return float(np.linalg.norm([max(of_centroid, of_top), hidden, VERTEX * cell]))

    def _overlap(self, hill: Hill) -> float:
        """Return the deviation of the area that the neighbours' tails cause."""
        inside, total = hill.inside.reshape(self.fit.grid.shape), 0.0
        for along, index in enumerate(self._indices):
            rim = inside & (
                np.diff(inside, axis=along, prepend=True) | np.diff(inside, axis=along, append=True)
            )
            total += (self.weights * self._positive * abs(index - index[hill.top])) @ rim.ravel()
        return DIVIDE * total

    def _vertex(self, hill: Hill, along: int) -> float:
        """Return the top of the parabola through the highest node and its two neighbours.

        If no other node reaches half the height, the grid does not show the peak's shape, and a
        parabola would be drawn towards the nearest node. The nodes still hold its centroid.
        """
        knots, (f, inside), at = (
            self.fit.grid.axes[along].knots,
            self._cut(hill, along),
            self._indices[along][hill.top],
        )
        if hill.concave or not 0 < at < len(knots) - 1:
            return knots[at]
        before, top, after = nearest = f[at - 1 : at + 2]
        if np.count_nonzero(f[inside] > top / 2) <= len(nearest):
            core = inside & (f > 2 * LEAST_RISE * top)
            return np.average(knots[core], weights=f[core])
        shift = (after - before) / (2 * (2 * top - before - after) or np.inf)
        return np.interp(at + shift, np.arange(len(knots)), knots)

    def _width(self, hill: Hill, along: int) -> float:
        """A side that meets a neighbour or the end before it has halved is taken as the other."""
        knots, at = self.fit.grid.axes[along].knots, self._indices[along][hill.top]
        f, inside = self._cut(hill, along)

        def half_widths() -> Iterator[float]:
            for side in (slice(at, None, -1), slice(at, None)):
                below = np.flatnonzero(inside[side] & (f[side] <= f[at] / 2))
                if len(below):
                    pair = [below[0], below[0] - 1]
                    yield abs(np.interp(f[at] / 2, f[side][pair], knots[side][pair]) - knots[at])

        return 2 * np.mean(list(half_widths()) or np.ptp(knots[inside]) / 2)

    def _cut(self, hill: Hill, along: int) -> list[Array]:
        """Return f, and which nodes are the hill's, on the line through its top along an axis."""
        line: list[Any] = [index[hill.top] for index in self._indices]
        line[along] = slice(None)
        return [
            each.reshape(self.fit.grid.shape)[tuple(line)] for each in (self._positive, hill.inside)
        ]

    def _points(self, knots: Any) -> Any:
        axes = self.fit.grid.axes
        points = [
            float(a.to_points(np.clip(u, *a.knots[[0, -1]])))
            for a, u in zip(axes, knots, strict=True)
        ]
        return points[0] if self._on_line else tuple(points)

    @property
    def _on_line(self) -> bool:
        return len(self.fit.grid.axes) == 1

    @cached_property
    @serial_blas()
    def _errors(self) -> Array:
        return self.fit.errors(self.curve)

    @cached_property
    def _margin(self) -> Array:
        """On a plane, draws are too dear to be made for the list of peaks alone."""
        return CLEAR * _root_mean_square(self._errors) if self._on_line else 0 * self.values

    @cached_property
    def _positive(self) -> Array:
        return np.maximum(self.values, 0)

    @cached_property
    def _masses(self) -> Array:
        """Ringing above zero joins the peak beside it, so ringing below zero must count as well."""
        return self.weights * self.values * (self.values >= -self._margin)

    @cached_property
    def _indices(self) -> tuple[Array, ...]:
        return np.unravel_index(np.arange(len(self.values)), self.fit.grid.shape)


def _root_mean_square(draws: Array) -> Any:
    return np.sqrt(np.mean(np.square(draws), axis=-1))
