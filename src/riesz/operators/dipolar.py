"""Distances between pairs of electron spins, from double electron–electron resonance (DEER)."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.special import fresnel

from riesz.checks import Array, as_finite
from riesz.errors import InputError
from riesz.operators.base import Interval, Labels, Operator, Unknown, as_interval
from riesz.operators.grid import Axis, Grid

# μ₀g²μ_B²/(4πħ) for two free electrons, in rad/µs times nm³.
COUPLING = 2 * math.pi * 52.04
# Nearer spins, in nm, are coupled by exchange too, and the pulses miss part of their spectrum.
NEAREST = 1.5
# A trace of 2 µs shows that there are distances up to 6 nm, and that grows as its cube root
# (Jeschke, Annual Review of Physical Chemistry, 2012).
FARTHEST, FOR_TRACE = 6.0, 2.0
LONGEST_TRACE = 200.0  # µs: spins lose their phase long before, so such times are in ns
MOST_POINTS = 64  # in a cell: where it turns faster, the kernel has all but died out


@dataclass(frozen=True)
class Dipolar(Operator):
    """(Af)(x) = exp(−background·|t|) ∫ (1 − depth + depth·K(t, r)) f(r) dr, at t = x − zero_time.

    K is the mean of cos((1 − 3cos²θ)·ω(r)·t) over the sphere. Times are in µs and distances in nm.
    The area of f is the height of the trace. `invert` fits each parameter that is not given.

    Parameters
    ----------
    depth
        The share of spins whose partner the pump pulse turns.
    background
        The rate per µs at which other molecules, spread evenly in space, damp the trace.
    zero_time
        Where the trace has its maximum.

    Examples
    --------
    >>> Dipolar((2, 4), depth=0.3, background=0, zero_time=0)(lambda r: 0.5, [0, 50]).round(2)
    array([1. , 0.7])
    """

    domain: Interval
    depth: float | None = None
    background: float | None = None
    zero_time: float | None = None
    symbol = "r"
    labels = Labels("time (µs)", "echo", "distance (nm)", "distribution (per nm)")

    def __post_init__(self) -> None:
        object.__setattr__(self, "domain", as_interval(self.domain))
        if self.domain[0] <= 0:
            raise InputError(f"The distances must start above zero, as at {NEAREST} nm.")
        for name in ("depth", "background", "zero_time"):
            if getattr(self, name) is not None:
                as_finite(getattr(self, name), name)

    @classmethod
    def around(cls, x: Any, **parameters: float) -> Self:
        """Return this operator on the distances that a trace at these times can show."""
        times = np.unique(as_finite(x, "x"))
        _require_microseconds(times)
        # The horns of Pake's pattern, at 2ω, must stay below Nyquist's frequency.
        resolved = (2 * COUPLING * np.median(np.diff(times)) / math.pi) ** (1 / 3)
        farthest = FARTHEST * (np.ptp(times) / FOR_TRACE) ** (1 / 3)
        return cls((max(NEAREST, resolved), farthest), **parameters)

    def unknowns(self, x: Array, y: Array) -> dict[str, Unknown]:
        """They start from the trace's maximum, and from an exponential through its second half."""
        _require_microseconds(x)
        if not 0 <= (self.depth or 0) <= 1:
            raise InputError(f"depth is a share between 0 and 1, not {self.depth:g}.")
        order, span = np.argsort(x), float(np.ptp(x))
        x, smooth = x[order], uniform_filter1d(y[order], 1 + len(x) // 100 * 2, mode="nearest")
        top, late = smooth.argmax(), slice(len(x) // 2, None)
        level = np.log(np.maximum(smooth[late] / (smooth[top] or 1), np.finfo(float).eps))
        slope, start = np.polyfit(x[late] - x[top], level, 1)
        rate, zero = max(-slope, 0.0), float(x[top])
        found = {
            "depth": Unknown(0, 1, float(np.clip(-np.expm1(start), 0.01, 0.99))),
            "background": Unknown(0, 2 * rate + 1 / span, float(rate)),
            "zero_time": Unknown(zero - span / 20, zero + span / 20, zero),
        }
        return {name: unknown for name, unknown in found.items() if getattr(self, name) is None}

    def matrix(self, x: Array, grid: Grid) -> Array:
        (axis,), (t, rows) = (
            grid.axes,
            np.unique(abs(x - (self.zero_time or 0)), return_inverse=True),
        )
        depth = 1 if self.depth is None else self.depth
        areas, modulated = _integrals(t.tobytes(), axis.nodes.tobytes(), axis.degree)
        damping = np.exp(-(self.background or 0) * t)[:, None]
        return (((1 - depth) * areas + depth * modulated) * damping)[rows]


@lru_cache(maxsize=4)
def _integrals(times: bytes, nodes: bytes, degree: int) -> tuple[Array, Array]:
    """Return the matrices of 1 and of K. A fit asks for them at many depths and backgrounds."""
    t, axis = np.frombuffer(times), Axis(np.frombuffer(nodes), degree)
    # The phase turns fastest at near distances, and a Gauss point follows two radians.
    turns = 3 * COUPLING * t.max(initial=0) * axis.widths / axis.nodes[:-1] ** 4
    orders = np.minimum(2 ** np.ceil(np.log2(3 + turns / 2)), MOST_POINTS).astype(int)
    areas, total = np.zeros(len(axis)), np.zeros((len(axis), len(t)))
    for order in np.unique(orders).tolist():
        r, weights = axis.quadrature(order)
        own = np.flatnonzero(np.repeat(orders == order, order))
        areas += weights[own].sum(axis=0)
        total += weights[own].T @ _powder(COUPLING * t / r[own, None] ** 3)
    return areas, total.T


def _require_microseconds(times: Array) -> None:
    """The shortest trace holds one period of the nearest spins."""
    span = np.ptp(times) if len(times) else 0
    if not 2 * math.pi * NEAREST**3 / COUPLING < span <= LONGEST_TRACE:
        raise InputError(f"A trace spans a few µs, but x runs over {span:g}. Give the times in µs.")


def _powder(phase: Array) -> Array:
    """∫₀¹ cos((1 − 3z²)·φ) dz = (C(κ) cos φ + S(κ) sin φ)/κ, with Fresnel's C, S at κ = √(6φ/π)."""
    reach = np.sqrt(6 / np.pi * np.maximum(phase, np.finfo(float).tiny))
    sine, cosine = fresnel(reach)
    return (cosine * np.cos(phase) + sine * np.sin(phase)) / reach
