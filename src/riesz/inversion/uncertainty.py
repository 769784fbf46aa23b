"""The uncertainty of a fit, read through linear functionals of f and their ratios."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from riesz.checks import Array
from riesz.gaussian.mixture import Component, Mixture, Prior, systematic_sample
from riesz.gaussian.profile import Functional
from riesz.inversion.problem import unit_of

# Known noise has no degrees of freedom to speak of; this many make Student's law the normal.
CERTAIN = 1e9
# The standard deviation of ln λ counts up to this. A wider posterior is skewed.
WIDEST = 1.5
# Where each component of a mixture needs draws or a constrained fit, this many stand for all. The
# log evidence is first divided by the temperature.
SAMPLE_SIZE, TEMPERATURE = 4, 2.0
# Where draws are cheap, this many give a standard deviation to 5%.
CHEAP_DRAWS = 200
# The move to f ≥ 0 leaves rounding of up to this share of the peak where f is zero.
ZERO = 1e-9

Limits = tuple[Array, Array]


class Uncertainty(Protocol):
    """Functionals are weights on the nodes. Both limits have a last axis of curves."""

    def band(self, weights: Any, confidence: float) -> Limits:
        """Return the limits of f at the points that these rows of weights read."""

    def interval(self, above: Array, below: Array | None, confidence: float) -> Limits:
        """Return the limits of above @ f, divided by below @ f if that is given."""


@dataclass(frozen=True, eq=False)
class Quantiles:
    """Intervals from draws of f ≥ 0, which always hold the estimate.

    `draw` maps a curve's number to draws of shape (nodes, count). It runs on first need.
    """

    values: Array
    draw: Callable[[int], Array]
    drawn: dict[int, Array] = field(default_factory=dict)

    def at_nodes(self, confidence: float) -> Limits:
        centre, low, _, high = self._quantiles(lambda f: f, confidence)
        return np.minimum(low, centre), np.maximum(high, centre)

    def interval(self, above: Array, below: Array | None, confidence: float) -> Limits:
        def read(f: Array) -> Array:
            return above @ f if below is None else above @ f / np.maximum(below @ f, 1e-290)

        # The constraint lifts the draws above the estimate much as it lifts the estimate above
        # the truth, so the interval also reaches as far the other way.
        centre, low, middle, high = self._quantiles(read, confidence)
        lift = 2 * (middle - centre)
        least, most = possible(above, below)
        return (
            np.maximum(np.minimum(low, low - lift), least),
            np.minimum(np.maximum(high, high - lift), most),
        )

    def draws(self, curve: int) -> Array:
        if curve not in self.drawn:
            self.drawn[curve] = self.draw(curve)
        return self.drawn[curve]

    def _quantiles(self, read: Callable[[Array], Array], confidence: float) -> tuple[Array, ...]:
        """Return the estimate, and the draws' lower end, median and upper end."""
        # Averaging a few quantiles around each end steadies a band that rests on few draws.
        tails = (1 - confidence) / 2 * np.geomspace(2 / 3, 3 / 2, 5)
        levels, found = np.array([tails, np.full(5, 0.5), 1 - tails]), []
        for curve in range(self.values.shape[1]):
            # With Weibull's positions, a further draw falls inside with just this probability.
            quantiles = np.quantile(read(self.draws(curve)), levels, axis=-1, method="weibull")
            found.append(quantiles.mean(axis=1))
        return read(self.values), *np.stack(found, axis=-1)


@dataclass(frozen=True, eq=False)
class Rescaled:
    """The uncertainty of f / unit, from that of f. Weights of any size can be read."""

    uncertainty: Uncertainty
    unit: float

    def band(self, weights: Any, confidence: float) -> Limits:
        low, high = self.uncertainty.band(weights, confidence)
        return low / self.unit, high / self.unit

    def interval(self, above: Array, below: Array | None, confidence: float) -> Limits:
        top, bottom = unit_of(above), self.unit if below is None else unit_of(below)
        below = None if below is None else below / bottom
        low, high = self.uncertainty.interval(above / top, below, confidence)
        return low * (top / bottom), high * (top / bottom)


@dataclass(frozen=True, eq=False)
class Doubted:
    """Intervals that reach further from the estimate, by a factor for each curve.

    They depend on the slowest waves of the noise, which the fit hides. A band does so far less.
    """

    uncertainty: Uncertainty
    values: Array
    factor: Array
    nonnegative: bool

    def band(self, weights: Any, confidence: float) -> Limits:
        return self.uncertainty.band(weights, confidence)

    @np.errstate(divide="ignore", invalid="ignore")
    def interval(self, above: Array, below: Array | None, confidence: float) -> Limits:
        centre = above @ self.values / (1 if below is None else below @ self.values)
        ends = np.array(self.uncertainty.interval(above, below, confidence))
        ends = np.where(np.isfinite(ends - centre), centre + self.factor * (ends - centre), ends)
        low, high = ends.clip(*possible(above, below)) if self.nonnegative else ends
        return low, high


def representatives(mixture: Mixture[Prior], curve: int) -> list[tuple[Component[Prior], float]]:
    """Return the kernels and λ that stand for a curve's whole posterior, and their shares."""
    return systematic_sample(mixture.tempered(TEMPERATURE, WIDEST), curve, SAMPLE_SIZE)


def functional_of(above: Array, below: Array | None) -> Functional:
    """Return the map from f ≥ 0 to a functional's value and the direction in which it rises."""

    def read(f: Array) -> tuple[float, Array]:
        if below is None:
            return above.dot(f), above
        ratio = above @ f / (below @ f) if below @ f > 0 else np.nan
        return ratio, above - ratio * below

    return read


def possible(above: Array, below: Array | None) -> tuple[float, float]:
    """Return the range of a functional over all f ≥ 0."""
    if below is None:
        return -np.inf if (above < 0).any() else 0, np.inf if (above > 0).any() else 0
    ratios = above[below > 0] / below[below > 0]
    return ratios.min(), ratios.max()


def draws_needed(confidence: float, in_each_tail: int) -> int:
    """Return how many draws leave this many beyond each end of an interval."""
    return int(np.clip(2 * in_each_tail / (1 - confidence), 40 * in_each_tail, 800 * in_each_tail))
