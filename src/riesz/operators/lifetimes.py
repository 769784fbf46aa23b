"""Decays that start with a measured pulse, as in time-correlated photon counting."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np

from riesz.checks import Array, as_finite
from riesz.operators.base import Interval, Labels, Unknown
from riesz.operators.grid import Grid
from riesz.operators.relaxation import Relaxation, decayed
from riesz.operators.responses import Sampled


@dataclass(frozen=True)
class Lifetimes(Relaxation):
    """(Af)(x) = ∬ p(s − shift) exp(−(x − s)/τ) f(τ) ds dln τ, over s < x: a reconvolved decay.

    Parameters
    ----------
    pulse
        (times, values) of the instrument's response p, less its own background. It is taken to be
        linear between them, and is scaled to an area of 1.
    shift
        How much later the response comes than it was measured. Unless it is given, it is fitted.

    Examples
    --------
    >>> A = Lifetimes((1.99, 2.01), pulse=([-0.01, 0, 0.01], [0, 1, 0]), shift=0)
    >>> A(lambda tau: 100, [-1, 2]).round(2)
    array([0.  , 0.37])
    """

    _: KW_ONLY
    pulse: Any
    shift: float | None = None
    symbol = "τ"
    labels = Labels("time", "counts", "lifetime", "amplitude per ln τ")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.pulse, Sampled):
            object.__setattr__(self, "pulse", Sampled(self.pulse, "pulse"))
        as_finite(self.shift or 0, "shift")

    @classmethod
    def around(cls, x: Any, **options: Any) -> Self:
        """Return it on the lifetimes from one step of x to the length of the record."""
        times = np.unique(as_finite(x, "x"))
        step = float(np.median(np.diff(times))) if len(times) > 1 else 0
        return cls((step, float(np.ptp(times))), **options)

    @property
    def reach(self) -> Interval:
        return -math.inf, math.inf

    def unknowns(self, x: Array, y: Array) -> dict[str, Unknown]:
        """The shift is sought within the pulse's own width: its area over its height."""
        times, values = self.pulse.offsets, self.pulse.values
        width = float(abs(np.trapezoid(values, times)) / abs(values).max())
        return {"shift": Unknown(-width, width, 0.0)} if self.shift is None else {}

    def low_rank(self, x: Array, grid: Grid) -> None:
        return None

    def response(self, x: Array, t: Array) -> Array:
        """Solve u′ = p − u/τ exactly, from each of the pulse's times to the next and on to x."""
        times, tau = self.pulse.offsets + (self.shift or 0), np.ravel(t)
        values = self.pulse.values / np.trapezoid(self.pulse.values, times)
        steps = np.diff(times)
        levels, slopes = np.r_[values[:-1], 0], np.r_[np.diff(values) / steps, 0]

        def gained(piece: Array, elapsed: Array) -> Array:
            risen = -tau * np.expm1(-elapsed[:, None] / tau)
            return levels[piece, None] * risen + slopes[piece, None] * tau * (
                elapsed[:, None] - risen
            )

        states = np.vstack([np.zeros_like(tau), gained(np.arange(len(steps)), steps)])
        for piece, kept in enumerate(decayed(steps[:, None] / tau)):
            states[piece + 1] += kept * states[piece]
        at = np.maximum(np.ravel(x), times[0])
        piece = np.searchsorted(times, at, side="right") - 1
        elapsed = at - times[piece]
        return (states[piece] * decayed(elapsed[:, None] / tau) + gained(piece, elapsed)).T
