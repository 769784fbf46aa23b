"""Shoulders of a peak on a line: stretches where f is concave, with a dent between each two.

Both must be significant, as in Chaudhuri and Marron's SiZer (J. Am. Stat. Assoc. 94, 1999). Each is
tested by the height of f above a chord, which the data fix better than they fix f″.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from riesz.checks import Array
from riesz.inversion.peaks.basins import LEAST_RISE

# f is first blurred by this share of the nodes in the peak's upper half. That widens a Gaussian by
# under 3%, and smooths over the roughness of f.
BLUR = 0.1


class Part(NamedTuple):
    """A peak's top, its nodes, and the number of them at which it is concave."""

    top: int
    nodes: slice
    concave: int


def parts_of(values: Array, errors: Array, hill: slice, quantile: float) -> list[Part]:
    """Divide a hill among its summit and its shoulders. `errors` are draws of that of f."""
    own = values[hill]
    blur = max(BLUR * np.sum(own > own.max() / 2), 1)
    f = gaussian_filter1d(values, blur, mode="nearest")
    bend = -np.gradient(np.gradient(f))
    concave = (bend[hill] > 0) & (f[hill] > LEAST_RISE * own.max())
    runs = hill.start + np.flatnonzero(np.diff(concave, prepend=False, append=False)).reshape(-1, 2)
    lengths = {start + int(bend[start:stop].argmax()): stop - start for start, stop in runs}
    tops = list(lengths)
    if len(tops) < 2:
        return []
    errors = gaussian_filter1d(errors, blur, axis=0, mode="nearest")

    def dent(left: int, right: int) -> int:
        chord = np.linspace(f[left], f[right], right - left + 1)
        return left + 1 + int((chord - f[left : right + 1])[1:-1].argmax())

    def rise(left: int, middle: int, right: int) -> float:
        """Return the height of the middle above the chord, in standard deviations."""
        nodes = np.clip([left, middle, right], hill.start, hill.stop - 1)
        weights = -np.diff(nodes[[1, 2, 0, 1]])
        return weights @ f[nodes] / np.sqrt(np.mean((weights @ errors[nodes]) ** 2) + 1e-290)

    def support(top: int, taller: int) -> float:
        low = dent(*sorted([top, taller]))
        reach = abs(top - low)
        return min(rise(top - reach, top, top + reach), -rise(*sorted([top, low, taller])))

    while len(tops) > 1:
        pairs = [sorted(pair, key=lambda top: f[top]) for pair in pairwise(tops)]
        z, weakest = min((support(*pair), pair[0]) for pair in pairs)
        if z > quantile:
            break
        tops.remove(weakest)
    if len(tops) < 2:
        return []

    def divide(left: int, right: int) -> int:
        lowest = left + int(f[left : right + 1].argmin())
        return lowest if left < lowest < right else dent(left, right)

    cuts = [hill.start, *(divide(*pair) for pair in pairwise(tops)), hill.stop]
    return [
        Part(top, slice(*ends), lengths[top])
        for top, ends in zip(tops, pairwise(cuts), strict=True)
    ]
