"""What a model expects at new rows, from which intervals, deviations and draws are read."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import special

from riesz.checks import Array
from riesz.errors import InputError
from riesz.regression.extrapolation import STANDARD_ERRORS
from riesz.regression.intervals import Intervals, Variances
from riesz.regression.readout import Readout
from riesz.regression.solving.expansion import Expansion
from riesz.runtime.devices import to_host

# No interval is narrower than the rounding of a solve, as a share of the range of the targets.
ROUNDING = 1e-8


@dataclass(frozen=True, eq=False)
class Predictive:
    """Arrays are on the host, with a column for each output.

    `margins` says how far below and above the `means` other continuations of the fit would lie.
    """

    points: Any
    means: Array
    variances: Variances
    margins: tuple[Array | float, Array | float]
    expansion: Expansion
    readout: Readout
    intervals: Intervals
    optimism: float

    @classmethod
    def at(
        cls,
        points: Any,
        labels: dict[str, Array],
        expansion: Expansion,
        readout: Readout,
        intervals: Intervals,
        optimism: float,
    ) -> Self:
        means, continued = readout(expansion, points), readout.continued(points)
        variances = intervals.variances(expansion, points, labels, readout.output_for(means))
        margins = (continued.below, continued.above) if continued else (0.0, 0.0)
        return cls(points, means, variances, margins, expansion, readout, intervals, optimism)

    def around_observation(self, confidence: float) -> Array:
        """The ends of an interval for a new target."""
        quantiles = self.intervals.quantiles(self.expansion, confidence)
        unbounded = np.isinf(quantiles)
        quantiles = np.where(unbounded, 1, quantiles)
        squares = quantiles**2 * self.variances.noise + self._of_function(quantiles, confidence)
        doubted = self.intervals.doubted(self.variances.noise, confidence)
        squares = np.maximum(squares, quantiles**2 * doubted)
        half = np.where(unbounded, np.inf, self.optimism * np.sqrt(squares))
        return self._ends(self.readout.output_for(self.means), half, observed=True)

    def around_mean(self, confidence: float, noise: Array | None = None) -> Array:
        """The ends of an interval for the function, or for a target with this known deviation."""
        freedom = max(len(self.expansion.held_out.rows) - self.expansion.effective_dimension, 2)
        half = self._error(float(special.stdtrit(freedom, (1 + confidence) / 2)), confidence)
        ends = self._ends(self.readout.warp(self.means), half, observed=False)
        if noise is None:
            return ends
        reaches = np.hypot(ends - self.means, special.ndtri((1 + confidence) / 2) * noise)
        return self._held(self.means - reaches[0], self.means + reaches[1], observed=True)

    def deviations(self) -> Array:
        """The standard deviation of the function."""
        warp, deviations = self.readout.warp, self._warped_deviations()
        low, high = (warp.inverse(warp(self.means) + side * deviations) for side in (-1, 1))
        return (high - low) / 2 if warp.rate else deviations

    def draws(self, count: int, rng: np.random.Generator) -> Array:
        """Draws of the function, (n, outputs, count)."""
        warp, deviations = self.readout.warp, self._warped_deviations()[..., None]
        errors = self.expansion.errors(self.points, deviations.shape[1] * count, rng)
        draws = warp(self.means)[..., None] + deviations * errors.reshape(len(errors), -1, count)
        return np.clip(warp.inverse(draws), *self.readout.limits)

    def _warped_deviations(self) -> Array:
        deviations = self._error(1.0, None) * to_host(self.expansion.scale)
        return np.hypot(deviations, np.maximum(*self.margins) / STANDARD_ERRORS)

    def _error(self, quantile: float, confidence: float | None) -> Array:
        """This quantile of the error in the function."""
        if not self.expansion.spread.parts:
            raise InputError(
                "A precomputed matrix does not hold k(x, x) for new rows, so the error of the "
                "function is unknown. Give the kernel itself, as with kernels.FromFunction."
            )
        return self.optimism * np.sqrt(self._of_function(quantile, confidence))

    def _of_function(self, quantiles: Array | float, confidence: float | None) -> Array:
        """The function's part of a squared half-width, or of a variance without a confidence.

        The Gaussian model and the cases estimate the same thing, so the larger one counts. The
        result is yet to be widened by the optimism, which the cases do not need.
        """
        _, function, usual, excesses = self.variances
        cases = sum(
            excess * (special.stdtrit(freedom, (1 + confidence) / 2) ** 2 if confidence else 1)
            for excess, freedom in excesses
        )
        return np.maximum(quantiles**2 * function, quantiles**2 * usual + cases / self.optimism**2)

    def _ends(self, centres: Array, half: Array, *, observed: bool) -> Array:
        half = np.maximum(half, ROUNDING) * to_host(self.expansion.scale)
        (below, above), inverse = self.margins, self.readout.warp.inverse
        low, high = centres - np.hypot(half, below), centres + np.hypot(half, above)
        return self._held(inverse(low), inverse(high), observed=observed)

    def _held(self, low: Array, high: Array, *, observed: bool) -> Array:
        ends = self.intervals.support.hold(self.means, low, high, observed=observed)
        return np.clip(ends, *self.readout.limits)
