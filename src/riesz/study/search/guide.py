"""A coarse model's own surface, as one more coordinate for that of the fine model."""

import numpy as np

from riesz.checks import Array
from riesz.study import fidelity
from riesz.study.analysis import Analysis
from riesz.study.emulator.fused import LEAST_GAIN
from riesz.study.rare.event import Event
from riesz.study.rare.planes import Facets
from riesz.study.rare.surface import Surface


def coarse_event(analysis: Analysis, event: Event) -> Event | None:
    """The event that matches this one by a line through the paired runs, if they lie near one."""
    paired = analysis.coarse and fidelity.paired_rows(analysis.table, analysis.coarse.table)
    if not paired:
        return None
    fine, coarse = event.sign * paired[1][event.output], paired[2][event.output]
    if not np.ptp(fine) or not np.ptp(coarse):
        return None
    correlation = np.corrcoef(fine / np.ptp(fine), coarse / np.ptp(coarse))[0, 1]
    if 1 - correlation**2 > LEAST_GAIN**-4:
        return None
    sign = 1 if correlation > 0 else -1
    limit = sign * coarse.mean() + (event.limit - fine.mean()) * coarse.std() / fine.std()
    return Event(event.output, sign, float(limit))


class Guide:
    """Adds the surface's mean to coordinates, with as much variance as all of them together."""

    def __init__(self, surface: Surface | Facets | None) -> None:
        self._surface = surface
        if surface:
            first = surface.mean(surface.T[:, : fidelity.FEWEST_PAIRS])
            self._centre, self._unit = first.mean(), (first.std() or 1) / np.sqrt(len(surface.T))

    def __call__(self, T: Array) -> Array:
        if not self._surface:
            return T
        return np.vstack([T, (self._surface.mean(T) - self._centre) / self._unit])
