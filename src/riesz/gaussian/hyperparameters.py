"""The search for continuous hyperparameters θ, by maximising log p(y | θ) + log p(θ).

A `Prior` names the parameters, and gives their scales and bounds. `maximise` searches it by
L-BFGS-B. Where only noisy gradients can be afforded, `stochastic_ascent` searches the same prior.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy.optimize import Bounds, OptimizeResult, minimize

from riesz.checks import Array
from riesz.gaussian.tolerances import TOLERANCE

Values: TypeAlias = Mapping[str, Array]


@dataclass(frozen=True)
class Group:
    """An array of parameters, whose prior is centred on zero.

    Attributes
    ----------
    shape : that of the array. The numbers below broadcast to it.
    unit : the usual size of a step. The nearer to the posterior's spread, the quicker the search.
    width : the scale of the prior, which is flat if this is infinite.
    adaptive : whether a stochastic ascent learns the width too. `maximise` keeps it.
    bounds : the least and the greatest value.
    """

    shape: tuple[int, ...]
    unit: Array | float = 1.0
    width: Array | float = 1.0
    adaptive: bool = False
    bounds: tuple[Array | float, Array | float] = (-np.inf, np.inf)


class Prior:
    """Independent priors on named groups: normal, or Student's with `tails` degrees of freedom."""

    def __init__(self, groups: Mapping[str, Group], tails: float = np.inf) -> None:
        self.groups, self.tails = groups, tails
        self.sizes = [math.prod(group.shape) for group in groups.values()]
        self.units = self.of_each(lambda group: group.unit)
        self.variances = self.of_each(lambda group: np.square(group.width))
        self.low = self.of_each(lambda group: group.bounds[0])
        self.high = self.of_each(lambda group: group.bounds[1])

    def of_each(self, trait: Callable[[Group], Array | float]) -> Array:
        """A vector that has, for each parameter, this trait of its group."""
        return self.flatten({k: np.broadcast_to(trait(g), g.shape) for k, g in self.groups.items()})

    def flatten(self, values: Values) -> Array:
        """Join the values, or the gradients, of all groups into a vector."""
        return np.concatenate([np.ravel(values[name]) for name in self.groups], dtype=float)

    def named(self, flat: Array) -> Values:
        """Views of a vector, by group."""
        parts = zip(self.groups.items(), np.split(flat, np.cumsum(self.sizes)[:-1]), strict=True)
        return {name: part.reshape(group.shape) for (name, group), part in parts}

    def cost(self, flat: Array) -> float:
        """Minus the log density, up to a constant."""
        squares = flat**2 / self.variances
        if self.tails < np.inf:
            squares = (self.tails + 1) * np.log1p(squares / self.tails)
        return float(squares.sum() / 2)

    def precisions(self, flat: Array) -> Array:
        """What multiplies the parameters to give the gradient of `cost`."""
        return (1 + 1 / self.tails) / (self.variances + flat**2 / self.tails)


class Optimum(NamedTuple):
    """The best values that were found, and minus their log posterior, up to a constant."""

    values: Values
    cost: float


def maximise(
    cost: Callable[[Values], Any],
    prior: Prior,
    start: Values | None = None,
    *,
    steps: int | None = None,
    gradients: bool = True,
) -> Optimum:
    """Find the most probable parameters, from `start` or else from zero.

    `cost` returns minus the log evidence, and its gradients by group. Without `gradients` it
    returns the first alone, and finite differences are taken. The search ends when an iteration
    gains less than `TOLERANCE`, or with the one in which the calls of `cost` exceed `steps`.

    Examples
    --------
    >>> def cost(values):  # one observation, 3, with unit noise
    ...     error = values["mean"] - 3
    ...     return error**2 / 2, {"mean": error}
    >>> float(maximise(cost, Prior({"mean": Group(())})).values["mean"].round(6))
    1.5
    """
    units, last = prior.units, np.inf

    def objective(scaled: Array) -> Any:
        flat = scaled * units
        if not gradients:
            return cost(prior.named(flat)) + prior.cost(flat)
        value, slopes = cost(prior.named(flat))
        gradient = prior.flatten(slopes) + prior.precisions(flat) * flat
        return value + prior.cost(flat), units * gradient

    def stop_if_level(intermediate_result: OptimizeResult) -> None:
        nonlocal last
        gain, last = last - intermediate_result.fun, intermediate_result.fun
        if gain < TOLERANCE:
            raise StopIteration

    found = minimize(
        objective,
        np.zeros_like(units) if start is None else prior.flatten(start) / units,
        method="L-BFGS-B",
        jac=gradients,
        bounds=Bounds(prior.low / units, prior.high / units),
        callback=stop_if_level,
        # SciPy's own test is relative, but the log evidence has no natural zero.
        options={"ftol": 0} | ({} if steps is None else {"maxfun": steps}),
    )
    return Optimum(prior.named(found.x * units), float(found.fun))
