"""Ways to spoil exact data. Each returns x, y and what `invert` is told of the noise."""

import numpy as np
from scipy.signal import lfilter

from calibration.inverse.shapes import log_uniform


def _level(rng, exact):
    """From 0.1% to 2% of the data."""
    return log_uniform(rng, 1e-3, 2e-2) * np.sqrt(np.mean(abs(exact) ** 2))


def _normal(rng, exact):
    real, imaginary = rng.standard_normal((2, len(exact)))
    return real + 1j * imaginary if np.iscomplexobj(exact) else real


def none(rng, x, exact):
    return x, exact, {}


def white(rng, x, exact):
    return x, exact + _level(rng, exact) * _normal(rng, exact), {}


def stated(rng, x, exact):
    """Noise that grows with the signal, and whose size at each point is known."""
    deviations = _level(rng, exact) * (0.2 + abs(exact) / abs(exact).mean())
    return x, exact + deviations * _normal(rng, exact), {"noise": deviations}


def copied(rng, x, exact):
    """White noise in a table that holds each row several times."""
    (x, y, _), times = white(rng, x, exact), rng.integers(2, 5)
    return np.tile(x, times), np.tile(y, times), {}


def proportional(rng, x, exact):
    return x, exact * (1 + log_uniform(rng, 0.005, 0.03) * _normal(rng, exact)), {}


def poisson(rng, x, exact):
    """From 200 to 100,000 counts at the peak, in the units of the exact data."""
    gain = log_uniform(rng, 200, 1e5) / exact.max()
    return x, rng.poisson(gain * exact.clip(0)) / gain, {}


def few_counts(rng, x, exact):
    """From 10 to 300 counts at the peak on a faint background, which are declared as counts.

    They come with the gain that turns the exact data into them.
    """
    gain = log_uniform(rng, 10, 300) / exact.max()
    y = rng.poisson(gain * exact.clip(0) + log_uniform(rng, 0.1, 2))
    return x, y, {"noise": "poisson", "baseline": "constant", "gain": gain}


def correlated(rng, x, exact):
    """A stationary autoregression along x."""
    memory, shocks = rng.uniform(0.5, 0.9), _normal(rng, exact)
    shocks[1:] *= np.sqrt(1 - memory**2)
    drift = lfilter([1], [1, -memory], shocks)[np.argsort(np.argsort(x))]
    return x, exact + _level(rng, exact) * drift, {}


def outliers(rng, x, exact):
    """White noise, with one to three rows 10 to 100 times as far off."""
    errors = _normal(rng, exact)
    rows = rng.choice(len(x), rng.integers(1, 4), replace=False)
    errors[rows] = rng.choice([-1, 1], len(rows)) * log_uniform(rng, 10, 100, len(rows))
    return x, exact + _level(rng, exact) * errors, {}
