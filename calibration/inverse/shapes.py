"""Random functions on the unit interval. All but `waves` are non-negative."""

import numpy as np
from scipy.special import ndtr

# Jumps lie at the ends of this many equal cells, within which quadrature is then accurate.
CELLS = 499


def log_uniform(rng, low, high, size=None):
    return np.exp(rng.uniform(np.log(low), np.log(high), size))


def gaussian(z):
    return np.exp(-(z**2) / 2)


def lorentzian(z):
    return 1 / (1 + z**2)


def _sum_of(profile, rng, count, widths):
    centres, heights = rng.uniform(0.2, 0.8, count), log_uniform(rng, 0.2, 1, count)
    sizes = log_uniform(rng, *widths, count)

    def f(u):
        return profile((u[..., None] - centres) / sizes) @ heights

    f.peaked = True
    return f


def peaks(rng):
    """One to four peaks, all Gaussian, all skew-normal or all Lorentzian."""
    count = rng.integers(1, 5)
    skews = rng.uniform(-6, 6, count)
    profiles = gaussian, lambda z: 2 * gaussian(z / 1.5) * ndtr(skews * z / 1.5), lorentzian
    return _sum_of(profiles[rng.integers(3)], rng, count, (0.015, 0.1))


def hills(rng):
    """One or two broad Gaussians, as few data can show."""
    return _sum_of(gaussian, rng, rng.integers(1, 3), (0.04, 0.15))


def spikes(rng):
    """One or two peaks about as narrow as a grid's cells, such as single exponentials."""
    return _sum_of(gaussian, rng, rng.integers(1, 3), (0.002, 0.015))


def spectrum(rng):
    """Two to six narrow Lorentzian lines."""
    return _sum_of(lorentzian, rng, rng.integers(2, 7), (0.004, 0.015))


def _series(rng, sizes):
    """Cosines with random phases, at frequencies that are no harmonics of the interval."""
    frequencies = np.pi * (np.arange(len(sizes)) + rng.random(len(sizes)))
    phases, amplitudes = rng.uniform(0, 2 * np.pi, len(sizes)), rng.normal(0, sizes)
    amplitudes /= np.linalg.norm(amplitudes)
    return lambda u: np.cos(u[..., None] * frequencies + phases) @ amplitudes


def waves(rng):
    """An analytic function of either sign."""
    return _series(rng, np.exp(-np.arange(40) / rng.uniform(1, 4)))


def late_peak(rng):
    """A smooth background that gives no hint of a peak in the last quarter."""
    background, height = waves(rng), rng.uniform(0.3, 1.5)
    centre, width = rng.uniform(0.75, 0.95), log_uniform(rng, 0.02, 0.1)
    return lambda u: np.exp(background(u / 3) / 2) + height * gaussian((u - centre) / width)


def rough(rng):
    """The exponential of a series whose terms fall as a power, as those of a random walk do."""
    series = _series(rng, np.arange(2.0, 152) ** -rng.uniform(0.9, 1.8))
    return lambda u: np.exp(series(u))


def edges(rng):
    """Three to six pieces with jumps between them: flat, sloping or curved, and some empty."""
    count = rng.integers(3, 7)
    cuts = np.sort(rng.choice(np.arange(CELLS // 10, 9 * CELLS // 10, 7), count - 1, replace=False))
    present = rng.random(count) < 0.7
    present[rng.integers(1, count - 1)] = True
    heights = rng.uniform(0.2, 1, count) * present
    slopes, bends = rng.normal(0, 1.5, (2, count)) * (rng.random((2, count)) < 0.4)
    middles = np.convolve([0, *cuts, CELLS], [0.5, 0.5], "valid") / CELLS

    def f(u):
        piece = np.searchsorted(cuts / CELLS, u)
        offset = u - middles[piece]
        return heights[piece] * np.exp(slopes[piece] * offset + 4 * bends[piece] * offset**2)

    return f


def arcs(rng):
    """The relaxation times of one or two ZARCs, R/(1 + (iωτ)ⁿ), over about eight decades.

    In s = ln(t/τ), the density is R·sin(nπ) / (2π·(cosh(ns) + cos(nπ))) (Cole and Cole, 1941).
    """
    powers = rng.uniform(0.65, 0.92, rng.integers(1, 3))

    def profile(s):
        return np.sin(np.pi * powers) / (np.cosh(powers * s) + np.cos(np.pi * powers))

    return _sum_of(profile, rng, len(powers), (1 / 18, 1 / 18))
