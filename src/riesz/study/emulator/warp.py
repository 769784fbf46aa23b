"""Monotone maps of the output, after which a skewed model is easier to fit (Box and Cox, 1964)."""

from dataclasses import dataclass

import numpy as np

from riesz.checks import Array

# How far beyond the values a logarithm's origin is tried, in units of their range.
GAPS = np.geomspace(0.01, 3, 6)


@dataclass(frozen=True)
class Warp:
    """z = |y − origin|^power, or the logarithm for a power of 0, scaled to about unit range.

    Attributes
    ----------
    sign : float
        The side of the origin on which the values lie.
    low, high : float
        The range of z at the runs, before scaling.
    """

    origin: float
    power: float
    sign: float
    low: float = 0.0
    high: float = 2.0

    @classmethod
    def of(cls, y: Array, origin: float, power: float) -> "Warp":
        sign = float(np.sign(y.flat[0] - origin))
        z = cls(origin, power, sign)(y)
        return cls(origin, power, sign, z.min(), z.max())

    def __call__(self, y: Array) -> Array:
        distances = self.sign * (y - self.origin)
        return (distances**self.power if self.power else np.log(distances)) / self._unit

    def inverse(self, z: Array) -> Array:
        """A fit that strays by more than the runs' own range is held there, as it would explode."""
        z = (z * self._unit).clip(2 * self.low - self.high, 2 * self.high - self.low)
        if not self.power:
            return self.origin + self.sign * np.exp(z)
        least = self.low**2 / self.high if self.power < 0 else 0
        return self.origin + self.sign * z.clip(least) ** (1 / self.power)

    @property
    def _unit(self) -> float:
        return (self.high - self.low) / 2


def candidates(y: Array, zero: float) -> list[Warp]:
    """Logarithms about origins beyond either end and, if y keeps its sign, powers about `zero`."""
    origins = np.r_[y.min() - GAPS * np.ptp(y), y.max() + GAPS * np.ptp(y)]
    powers = (-1, 0, 0.5, 2) if keeps_sign(y, zero) else ()
    return [Warp.of(y, origin, 0) for origin in origins] + [Warp.of(y, zero, p) for p in powers]


def keeps_sign(y: Array, zero: float) -> bool:
    """Whether the values all lie on one side of zero, and near enough for it to matter."""
    gap = max(y.min() - zero, zero - y.max())
    return bool(0 < gap < np.ptp(y) / np.sqrt(np.finfo(float).eps))
