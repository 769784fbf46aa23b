"""Observed rates of convergence."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import stdtrit

from riesz.checks import Array, as_confidence, as_count, as_finite, as_rng
from riesz.errors import InputError


@dataclass(frozen=True, eq=False)
class ConvergenceStudy:
    """Errors at several sizes, and the line error ≈ constant · n^slope through them.

    Attributes
    ----------
    sizes, errors : ndarray
    slope, constant : float
    interval : (float, float)
        For the slope, from the scatter about the line.
    """

    sizes: Array
    errors: Array
    slope: float
    constant: float
    interval: tuple[float, float]

    def __repr__(self) -> str:
        low, high = self.interval
        return f"<ConvergenceStudy: slope {self.slope:.3g}, from {low:.3g} to {high:.3g}>"

    def plot(self, ax: Any = None, *, label: str = "error", expected: float | None = None) -> Any:
        """Draw the errors, with a dashed line of the `expected` slope or else the fitted one."""
        from riesz.plots.canvas import axes_or_new

        ax = axes_or_new(ax)
        (dots,) = ax.loglog(self.sizes, self.errors, "o-", label=f"{label}: slope {self.slope:.2f}")
        line = self.sizes ** (self.slope if expected is None else expected)
        ax.loglog(
            self.sizes, line * np.exp(np.log(self.errors / line).mean()), "--", c=dots.get_c()
        )
        ax.set(xlabel="n", ylabel="error")
        ax.set_xscale("log", base=2)
        ax.legend()
        return ax


def fit_rate(sizes: Any, errors: Any, *, confidence: float = 0.95) -> ConvergenceStudy:
    """Fit a straight line to log(errors) against log(sizes).

    Examples
    --------
    >>> round(fit_rate([10, 100, 1000], [3e-2, 3e-4, 3e-6]).slope, 6)
    -2.0
    """
    sizes, errors = _as_sizes(sizes), as_finite(errors, "errors")
    if errors.shape != sizes.shape or errors.min() <= 0:
        raise InputError(
            f"errors must be one positive number for each of the {len(sizes)} sizes, not {errors}. "
            "Take absolute values, and leave out sizes at which the error is zero."
        )
    x, y = np.log(sizes), np.log(errors)
    slope, intercept = np.polyfit(x, y, 1).tolist()
    level, freedom, half = (1 + as_confidence(confidence)) / 2, len(x) - 2, math.inf
    if freedom:
        variance = ((y - slope * x - intercept) ** 2).sum() / freedom / (len(x) * x.var())
        half = float(stdtrit(freedom, level)) * math.sqrt(variance)
    return ConvergenceStudy(sizes, errors, slope, math.exp(intercept), (slope - half, slope + half))


def convergence_study(
    error: Callable[[int, np.random.Generator], float],
    sizes: Any,
    *,
    repeats: int = 1,
    confidence: float = 0.95,
    rng: Any = 0,
) -> ConvergenceStudy:
    """Average `abs(error(n, rng))` over `repeats` runs at each size n, and fit a rate to that.

    Examples
    --------
    >>> def error(n, rng):
    ...     return rng.random(n).mean() - 0.5
    >>> round(convergence_study(error, [16, 256, 4096], repeats=200).slope, 1)
    -0.5
    """
    if not callable(error):
        raise InputError("error must be a function of n and rng. For errors at hand, use fit_rate.")
    counts = [as_count(n, "Each of sizes") for n in _as_sizes(sizes).tolist()]
    repeats, rng, confidence = as_count(repeats, "repeats"), as_rng(rng), as_confidence(confidence)
    errors = [np.mean([abs(error(n, rng)) for _ in range(repeats)]) for n in counts]
    return fit_rate(counts, errors, confidence=confidence)


def _as_sizes(sizes: Any) -> Array:
    array = as_finite(sizes, "sizes")
    if array.ndim != 1 or len(set(array)) < 2 or array.min() <= 0:
        raise InputError(f"sizes must list at least two different positive numbers, not {sizes!r}.")
    return array
