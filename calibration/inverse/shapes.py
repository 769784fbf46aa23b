"""Random functions on the unit interval. All but `waves` are non-negative."""

import numpy as np
from scipy.special import expit, ndtr, voigt_profile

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


ODD_PROFILES = [
    lambda z: np.maximum(1 - abs(z) / 2.3, 0),
    lambda z: np.exp(-abs(z)),
    lambda z: np.exp(-((z / 1.5) ** 4)),
    lambda z: 1.7 * np.exp(-z.clip(-9) / 1.5) * ndtr(2 * z),
    lambda z: np.exp(1 - z - np.exp(-z.clip(-9))),
    lambda z: np.sqrt(np.maximum(1 - z**2 / 4, 0)),
]


def odd_peaks(rng):
    """One to three triangles, cusps, flat tops, tailed peaks or domes: none is riesz's own form."""
    chosen = rng.choice(ODD_PROFILES, rng.integers(1, 4))
    parts = [_sum_of(profile, rng, 1, (0.015, 0.1)) for profile in chosen]
    return lambda u: sum(part(u) for part in parts)


def lines_on_ground(rng):
    """One to five narrow hyperbolic secants on a smooth background."""
    background = waves(rng)
    lines = _sum_of(lambda z: 1 / np.cosh(z), rng, rng.integers(1, 6), (0.004, 0.012))
    return lambda u: 0.15 * np.exp(background(u / 2) / 2) + lines(u)


def voigt_lines(rng):
    """Three to eight lines with Doppler and pressure broadening, on a weak falling continuum."""
    pressure, level = log_uniform(rng, 0.1, 2), log_uniform(rng, 0.002, 0.05)
    lines = _sum_of(
        lambda z: voigt_profile(z, 1, pressure), rng, rng.integers(3, 9), (0.003, 0.008)
    )
    return lambda u: lines(u) + level * np.exp(-2 * u)


def plateau(rng):
    """A curved top between two logistic edges, from nearly sharp to soft."""
    (start, end), (rise, fall) = (
        rng.uniform([0.15, 0.55], [0.45, 0.85]),
        log_uniform(rng, 3e-3, 0.03, 2),
    )
    top = waves(rng)
    return lambda u: expit((u - start) / rise) * expit((end - u) / fall) * np.exp(top(u / 2) / 3)


def patch(rng):
    """A rough curve on one stretch, and nothing elsewhere."""
    curve, centre, width = rough(rng), rng.uniform(0.3, 0.7), rng.uniform(0.1, 0.25)
    return lambda u: curve(u) * np.exp(-(((u - centre) / width) ** 4))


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


def slabs(rng):
    """Two to four slabs that may overlap, each uniform or fading with depth."""
    count = rng.integers(2, 5)
    starts = rng.integers(CELLS // 20, 7 * CELLS // 10, count)
    ends = np.minimum(starts + rng.integers(CELLS // 12, CELLS // 2, count), CELLS)
    heights, rates = (
        log_uniform(rng, 0.3, 1, count),
        rng.uniform(1, 6, count) * (rng.random(count) < 0.4),
    )

    def f(u):
        depth = u[..., None] - starts / CELLS
        return ((depth > 0) & (u[..., None] <= ends / CELLS)) * np.exp(-rates * depth) @ heights

    return f


def arcs(rng):
    """The relaxation times of one or two ZARCs, R/(1 + (iωτ)ⁿ), over about eight decades.

    In s = ln(t/τ), the density is R·sin(nπ) / (2π·(cosh(ns) + cos(nπ))) (Cole and Cole, 1941).
    """
    powers = rng.uniform(0.65, 0.92, rng.integers(1, 3))

    def profile(s):
        return np.sin(np.pi * powers) / (np.cosh(powers * s) + np.cos(np.pi * powers))

    return _sum_of(profile, rng, len(powers), (1 / 18, 1 / 18))
