"""Copies along a curve or on a plane, found by how little y scatters in one place.

Replicates with noise σ differ by d ~ N(0, 2σ²), and the curve's roughness estimates the median of
|noise|, which is q = Φ⁻¹(¾)·σ. So |d| < s·q with the chance erf(s·Φ⁻¹(¾) / 2). The statistic is the
upper quartile of the |d|, which minds neither chance ties nor a few close originals.
"""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import special
from scipy.ndimage import maximum_filter1d

from riesz.checks import Array
from riesz.gaussian.repeats.families import Families
from riesz.gaussian.significance import FALSE_ALARMS

# Two x are the same if their gap is below this share of the widest among so many on each side.
SAME_PLACE, GAPS_ASIDE = 0.02, 33
# Replicates give s = 2.4. As q is only an estimate, no s above the first share counts, however many
# the steps. Where the roughness is that of the signal, q is unknown and the second share counts.
OF_NOISE, OF_SIGNAL = 0.4, 1e-4
# Noise is as rough at every other place as at all of them. A signal is rougher by more than this.
COARSER = 2.0
# Among copies, a step in y of more than this many times the usual one starts another original.
APART = 4.0
# Roughness is what a polynomial leaves of this many neighbours, in at most this many places.
WINDOW, MOST_WINDOWS = 5, 1000


def originals(x: Array, y: Array, noise: Array | float = np.inf) -> Families:
    """Group the rows with their copies. `noise` is each curve's stated level.

    Examples
    --------
    >>> originals(np.array([1, 2, 3, 1]), np.array([[5.0], [9.0], [2.0], [5.0]]))
    Families(rows=array([0, 1, 2]), positions=array([0, 1, 2, 0]))
    """
    if len(x) < 4:
        return Families.singletons(len(x))
    coordinates = np.atleast_2d(x.T)
    cells = np.array([_places(coordinate) for coordinate in coordinates])
    order = np.lexsort([coordinates[0], *cells[::-1]])
    repeated = ~np.any(np.diff(cells[:, order]), axis=0)
    first = order[np.append(True, ~repeated)]
    if len(first) < 3 or not repeated.any():
        return Families.singletons(len(x))
    steps = abs(y[order[1:][repeated]] - y[order[:-1][repeated]])
    rank = math.ceil(0.75 * len(steps))
    scatter = np.sort(steps, axis=0)[rank - 1]
    # The k-th of n uniform numbers has the law Beta(k, n − k + 1).
    chance = special.betaincinv(rank, len(steps) - rank + 1, FALSE_ALARMS)
    share = min(2 * special.erfinv(chance) / special.ndtri(0.75), OF_NOISE)
    limit = _greatest_scatter(x[first], y[first], noise, share)
    if np.any(scatter > limit) or not limit.any():
        return Families.singletons(len(x))
    repeated[repeated] = (steps <= APART * scatter + 1e-6 * limit).all(axis=1)
    return Families.of(np.append(0, np.cumsum(~repeated))[np.argsort(order)])


def _greatest_scatter(x: Array, y: Array, noise: Array | float, share: float) -> Array:
    """Return how far copies may scatter, given y at distinct places and their share s of q."""
    # On a plane, rows in order are not neighbours, so their roughness is that of the signal.
    roughness = _roughness(x if x.ndim == 1 else np.arange(len(x)), y)
    is_noise = np.zeros(len(roughness), dtype=bool)
    if x.ndim == 1 and len(x) >= 4 * WINDOW:
        is_noise = _roughness(x[::2], y[::2]) < COARSER * roughness
    is_noise |= np.isfinite(noise) & (x.ndim == 1)
    return np.where(is_noise, share, OF_SIGNAL) * np.minimum(roughness, noise)


def _places(x: Array) -> Array:
    """Number the distinct values of one coordinate in increasing order.

    A gap must be small beside those on both of its sides. In a geometric series, or next to a
    break in x, it is small beside those on one side only.
    """
    order = np.argsort(x, kind="stable")
    gaps, places = np.diff(x[order]), np.zeros(len(x), dtype=int)
    before, after = (
        maximum_filter1d(gaps, GAPS_ASIDE, mode="constant", origin=side * (GAPS_ASIDE // 2))
        for side in (1, -1)
    )
    within = gaps <= SAME_PLACE * np.minimum(before, after)
    # The first and the last place have only one side. They must be as tight as their neighbours.
    usual = maximum_filter1d(gaps * within, GAPS_ASIDE)
    within |= gaps <= np.minimum(SAME_PLACE * np.maximum(before, after), APART * usual)
    places[order[1:]] = np.cumsum(~within)
    return places


def _roughness(x: Array, y: Array) -> Array:
    """Return the median of each curve's divided differences, scaled to the size of its noise."""
    size, stride = min(WINDOW, len(x)), 1 + len(x) // MOST_WINDOWS
    near, values = (sliding_window_view(each, size, axis=0)[::stride] for each in (x, y))
    gaps = (near[:, :, None] - near[:, None]) / np.ptp(near, axis=1)[:, None, None]
    weights = 1 / (gaps + np.eye(size)).prod(axis=2)
    weights /= np.linalg.norm(weights, axis=1, keepdims=True)
    return np.median(abs(np.einsum("wk,wck->wc", weights, values)), axis=0)
