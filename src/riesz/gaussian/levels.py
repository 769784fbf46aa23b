"""The range of λ, and how a least score is picked from it."""

import math

import numpy as np

from riesz.checks import Array
from riesz.gaussian.spectrum import Spectrum

# With a parabola through the best three, this places a smooth minimum to about 1%.
LEVELS_PER_DECADE = 5
# This far above the largest eigenvalue nothing is fitted, and this far below the smallest
# everything is. The search covers all that lies between, so it has no edge to stop at.
ABOVE, BELOW = 1e5, 1e-10


def whole_range(spectrum: Spectrum) -> Array:
    """Return descending values of λ that span every fit this spectrum can give."""
    t = spectrum.eigenvalues
    if not len(t):
        return np.ones(1)
    low = max(spectrum.resolution, BELOW * t[-1])
    high = ABOVE * max(t[0], low)
    count = math.ceil(LEVELS_PER_DECADE * math.log10(high / low)) + 1
    return np.exp(np.linspace(math.log(high), math.log(low), count))


def refine(levels: Array, scores: Array, best: Array) -> Array:
    """Return, for each column of scores, the vertex of a parabola in log λ around `best`."""
    if len(levels) < 3:
        return levels[best]
    middle = np.clip(best, 1, len(levels) - 2)
    before, at, after = scores[middle + np.array([[-1], [0], [1]]), np.arange(len(best))]
    dip = (middle == best) & (before > at) & (after > at) & np.isfinite(before + after)
    shift = np.zeros(len(best))
    shift[dip] = (before[dip] - after[dip]) / (2 * (before[dip] + after[dip] - 2 * at[dip]))
    return levels[best] * (levels[1] / levels[0]) ** shift


def pool(scores: Array, spectrum: Spectrum) -> Array:
    """Average logarithmic scores over the outputs that vary, whatever their scales."""
    varies = (spectrum.projections**2).sum(axis=0) + spectrum.leftover > spectrum.rounding
    return scores[:, varies if varies.any() else slice(None)].mean(axis=1, keepdims=True)
