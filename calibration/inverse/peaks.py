"""The true peaks of a function on a line, and how the reported ones compare."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.signal import find_peaks

from calibration.contract import Answer

QUANTITIES = ["peak position", "peak area"]


class Profile(NamedTuple):
    """A true f at even, close places, in the variable that `position` maps t to."""

    places: np.ndarray
    values: np.ndarray
    position: np.ufunc

    @property
    def summits(self):
        """One in each concave stretch: its maximum, or for a shoulder its most concave point."""
        bend = -np.gradient(np.gradient(self.values))
        concave = bend > 1e-9 * bend.max()
        runs = np.flatnonzero(np.diff(concave, prepend=False, append=False)).reshape(-1, 2)
        maxima, found = find_peaks(self.values)[0], []
        for start, stop in runs:
            inside = maxima[(start <= maxima) & (maxima < stop)]
            found.append(inside[0] if len(inside) else start + bend[start:stop].argmax())
        return np.array(found)

    def nearest(self, peaks):
        """The true summit that is nearest to each reported peak."""
        summits, found = self.summits, self.position([peak.position for peak in peaks])
        return summits[abs(self.places[summits] - found[:, None]).argmin(axis=1)]

    def areas(self, tops):
        """Those between the valleys that part these summits. A second claim on one gets nothing."""
        distinct, first = np.unique(tops, return_index=True)
        cuts = [0, *(self._valley(*pair) for pair in pairwise(distinct))]
        areas = np.zeros(len(tops))
        areas[first] = np.add.reduceat(self.values, cuts) * (self.places[1] - self.places[0])
        return areas

    def answer(self, peaks, quantity, truth):
        if not peaks:
            return Answer(1.0, np.nan, np.nan, np.nan, 1.0)
        tops = self.nearest(peaks)
        if quantity == "peak area":
            found = np.transpose([(peak.area, *peak.area_interval) for peak in peaks])
            return Answer(self.areas(tops), *found, truth.mass)
        found = np.transpose([(peak.position, *peak.position_interval) for peak in peaks])
        return Answer(self.places[tops], *self.position(found), truth.deviation)

    def _valley(self, left, right):
        """The lowest point or, beside a shoulder, the one furthest below the chord."""
        between = self.values[left : right + 1]
        if not 0 < between.argmin() < right - left:
            between = between - np.linspace(between[0], between[-1], len(between))
        return left + between.argmin()
