"""Dropping the separate peaks of a non-negative fit that the data do not ask for.

Noise that can only be fitted upwards leaves such peaks. Far from the main one they would dominate
a mean. They are removed as in backward elimination, the smallest first.
"""

import numpy as np

from riesz.checks import Array
from riesz.gaussian.nonnegative import NonNegative
from riesz.inversion.uncertainty import ZERO

# Only peaks with less than this share of the mass may be dropped, in at most this many tries. A
# fit with more of them has a low, broad background, which should stay.
MINOR, MOST_TRIES = 0.2, 8


def without_small_peaks(posterior: NonNegative, budget: float) -> Array:
    """Return the mode, less each small peak whose loss adds under the budget to the cost."""
    best, z = posterior.mode()
    f, cost = best[:, 0], np.sum(z**2)
    zero, needed = np.zeros((2, posterior.size), dtype=bool)
    for _ in range(MOST_TRIES):
        peaks = [part for part in _stretches(f) if not needed[part][f[part] > 0].all()]
        peak = min(peaks, key=lambda part: f[part].sum(), default=None)
        if peak is None or not 0 < f[peak].sum() < MINOR * f.sum():
            break
        trial = zero.copy()
        trial[peak] = True
        without, more = posterior.mode_vanishing_at(np.flatnonzero(trial))
        if more - cost < budget:
            f, cost, zero = without, more, trial
        else:
            needed[peak] = True
    return np.where(f > ZERO * f.max(), f, 0)


def _stretches(f: Array) -> list[slice]:
    """Cut the nodes into one stretch for each run of f > 0, halfway through the gaps."""
    edges = np.flatnonzero(np.diff(f > ZERO * f.max(), prepend=False, append=False))
    cuts = [0, *((edges[1:-1:2] + edges[2::2]) // 2).tolist(), len(f)]
    return list(map(slice, cuts[:-1], cuts[1:]))
