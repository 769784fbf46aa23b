"""Inverse problems with known answers, beyond the nine classic ones."""

import numpy as np
from numpy import cos, exp, pi, sin


def bump(t, centre, width):
    return exp(-((t - centre) ** 2) / (2 * width**2))


# name: (a(x, t), f(t), range of t, range of x). The defaults were tuned on these too.
FURTHER = {
    "heat": (
        lambda x, t: (x > t) * (abs(x - t) + 1e-9) ** -1.5 * exp(-1 / (4 * abs(x - t) + 1e-9)),
        lambda t: np.maximum(1 - abs(t - 0.3) / 0.2, 0),
        (0, 1),
        (0, 1),
    ),
    "laplace": (lambda x, t: exp(-x * t), lambda t: t * t * exp(-t / 2), (0, 25), (0, 3)),
    "chirp": (
        lambda x, t: exp(-abs(x - t) / 0.05),
        lambda t: sin(14 * t * t) * (1 - t / 2),
        (0, 1),
        (0, 1),
    ),
    "lorentz": (
        lambda x, t: 1 / (1 + ((x - t) / 0.08) ** 2),
        lambda t: 0.3 + bump(t, 0.35, 0.03) + 0.7 * bump(t, 0.55, 0.06),
        (0, 1),
        (0, 1),
    ),
    "cosine": (lambda x, t: cos(x * t), lambda t: np.sqrt(t) * (2 - t), (0, 2), (0, 15)),
    "ramp": (
        lambda x, t: np.maximum(x - t, 0),
        lambda t: np.where(t < 0.6, t, -0.5 * cos(pi * t)),
        (0, 1),
        (0, 1),
    ),
    "box blur": (
        lambda x, t: 1.0 * (abs(x - t) < 0.07),
        lambda t: 1 / (1 + 60 * (t - 0.3) ** 2) - t * t,
        (0, 1),
        (0, 1),
    ),
    "memory": (
        lambda x, t: (t < x) * exp(-3 * abs(x - t)),
        lambda t: abs(sin(1.5 * pi * t)),
        (0, 1),
        (0, 1),
    ),
    "stieltjes": (lambda x, t: 1 / (x + t), lambda t: 2 + cos(t), (1, 5), (0, 4)),
    "stairs": (
        lambda x, t: bump(x - t, 0, 0.04),
        lambda t: np.floor(3.3 * t) + 0.3 * sin(5 * t),
        (0, 1),
        (0, 1),
    ),
    "potential": (
        lambda x, t: np.log((x - t) ** 2 + 0.01),
        lambda t: t * bump(t, 0.1, 0.3),
        (-1, 1),
        (-1.2, 1.2),
    ),
    "ringing": (
        lambda x, t: np.sinc(12 * (x - t)),
        lambda t: exp(-3 * t) * cos(20 * t),
        (0, 1),
        (-0.1, 1.1),
    ),
}
# Nothing was tuned on these, nor on the unseen spectra below.
UNSEEN = {
    "magnetic": (
        lambda x, t: (0.04 - (x - t) ** 2) / (0.04 + (x - t) ** 2) ** 2,
        lambda t: np.tanh(6 * (t - 0.4)) + 0.5 * t,
        (0, 1),
        (-0.3, 1.3),
    ),
    "planck": (
        lambda x, t: x**3 / np.expm1(x / t),
        lambda t: bump(t, 1.2, 0.3),
        (0.4, 2.5),
        (0.2, 14),
    ),
    "slit": (
        lambda x, t: np.maximum(1 - abs(x - t) / 0.12, 0),
        lambda t: 1 - 0.6 / (1 + ((t - 0.35) / 0.04) ** 2) - 0.3 * bump(t, 0.7, 0.05),
        (0, 1),
        (0, 1),
    ),
    "scattering": (
        lambda x, t: np.sinc(x * t / pi),
        lambda t: t * t * (1 - 1.5 * t + t**3 / 2),
        (0, 1),
        (0.5, 25),
    ),
    "washout": (
        lambda x, t: np.maximum(x - t, 0) * exp(-8 * abs(x - t)),
        lambda t: 6 * t * exp(-5 * t) + 0.3 * bump(t, 0.65, 0.08),
        (0, 1),
        (0, 1.2),
    ),
    "moments": (lambda x, t: t**x, lambda t: 1 / (1 + 4 * t * t), (0, 1), (0, 12)),
    "sounding": (
        lambda x, t: exp(x - t - exp(x - t)),
        lambda t: 2 - 0.2 * np.minimum(t, 3) + 0.12 * np.maximum(t - 4, 0),
        (0, 8),
        (0, 8),
    ),
    "layers": (
        lambda x, t: 1 / np.sqrt(0.003 + (x - t) ** 2),
        lambda t: 1 + 0.8 * (t > 0.3) - 1.3 * (t > 0.75),
        (0, 1),
        (0, 1),
    ),
    "string": (
        lambda x, t: np.sinh(3 * np.minimum(x, t)) * np.sinh(3 - 3 * np.maximum(x, t)),
        lambda t: cos(7 * t) + t * t,
        (0, 1),
        (0, 1),
    ),
}

# Radial profiles on (0, 1).
PROFILES = {
    "gaussian": lambda r: bump(r, 0, 0.25),
    "parabola": lambda r: 1 - r * r,
    "ring": lambda r: bump(r, 0.55, 0.08),
    "step": lambda r: 1.0 * (r < 0.6),
    "core and shell": lambda r: bump(r, 0, 0.12) + 0.5 * bump(r, 0.7, 0.1),
}
FURTHER_PROFILES = {
    "cone": lambda r: np.maximum(1 - r / 0.9, 0),
    "hollow": lambda r: (1 + 8 * r * r) * (1 - r * r) ** 2,
    "cusp": lambda r: exp(-5 * r),
    "thin ring": lambda r: bump(r, 0.4, 0.04),
    "pedestal": lambda r: (1 - r * r) * (0.4 + (r < 0.45)),
}

# Spectra over u = ln T, for T from 0.1 to 10,000.
SPECTRA = {
    "broad": lambda u: bump(u, 3.5, 1.0),
    "two peaks": lambda u: bump(u, 1.5, 0.4) + 1.5 * bump(u, 5.0, 0.5),
    "narrow": lambda u: bump(u, 4.0, 0.12),
    "skewed": lambda u: exp(0.8 * (u - 5) - exp(1.5 * (u - 5))),
    "plateau": lambda u: 1.0 * (abs(u - 3.5) < 1.5),
}
UNSEEN_SPECTRA = {
    "three peaks": lambda u: bump(u, 0.5, 0.3) + 0.4 * bump(u, 3, 0.6) + bump(u, 6, 0.25),
    "minor peak": lambda u: bump(u, 5, 0.5) + 0.06 * bump(u, 1, 0.4),
    "triangle": lambda u: np.maximum(1 - abs(u - 4) / 3, 0),
}


def phantom(t):
    """A head of overlapping ellipses in the unit disc."""
    ellipses = [
        (1.0, 0.0, 0.0, 0.72, 0.92, 0.0),
        (-0.7, 0.0, -0.02, 0.66, 0.85, 0.0),
        (-0.2, 0.22, 0.0, 0.12, 0.32, -0.3),
        (-0.2, -0.24, 0.0, 0.16, 0.4, 0.3),
        (0.3, 0.0, 0.4, 0.2, 0.24, 0.0),
        (0.4, 0.05, -0.6, 0.07, 0.05, 0.0),
    ]
    total = np.zeros(len(t))
    for value, across, up, wide, tall, tilt in ellipses:
        z = (t[:, 0] - across + 1j * (t[:, 1] - up)) * exp(-1j * tilt)
        total += value * ((z.real / wide) ** 2 + (z.imag / tall) ** 2 < 1)
    return total


def blobs(t):
    """Smooth hills in the unit disc."""
    hills = [(1.0, -0.3, 0.2, 0.2), (0.7, 0.35, -0.1, 0.1), (0.5, 0.0, -0.5, 0.06)]
    return sum(h * bump(np.hypot(t[:, 0] - u, t[:, 1] - v), 0, w) for h, u, v, w in hills)
