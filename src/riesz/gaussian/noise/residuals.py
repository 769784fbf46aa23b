"""What a fit shows of its noise, and how the laws that might explain it are weighed."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from riesz.checks import Array

# Before the data, the chance that noise is uneven.
UNUSUAL = 0.1
# Residuals with fewer degrees of freedom than this show no pattern.
LEAST_FREEDOM = 5
# Steps of the EM algorithm, by which outputs learn from one another what noise is usual.
POOLING_STEPS = 10


class Residuals(NamedTuple):
    """All arrays but `dimension` have a row for each measurement and a column for each output.

    Attributes
    ----------
    left_out : array
        Each measurement less the fit to all the others: its residual over 1 − leverage.
    leverage : array
        The posterior variance of the fit at each row, over `assumed`. It is below 1.
    assumed : array
        The variances under which the fit was made.
    dimension : (outputs,) array
        The degrees of freedom that the fit has spent.
    discounted : array of bool
        The rows that the fit has treated as outliers.
    """

    left_out: Array
    leverage: Array
    assumed: Array
    dimension: Array
    discounted: Array | bool = False

    @property
    def values(self) -> Array:
        """Each measurement less the fit."""
        return self.left_out * (1 - self.leverage)


def weigh(log_likelihood: Array, prior: Array) -> tuple[Array, Array]:
    """Return the posterior over some laws, (laws, outputs), and each output's log evidence.

    Outputs of one instrument tend to share a law. So the prior of each is the mean of the others'
    posteriors and of the given prior, as in a Dirichlet process of concentration 1.

    Examples
    --------
    >>> weigh(np.log([[1.0], [3.0]]), np.array([0.9, 0.1]))[0].ravel().round(2)
    array([0.75, 0.25])
    """
    outputs, top = log_likelihood.shape[1], log_likelihood.max(axis=0)
    likelihood, own = np.exp(np.maximum(log_likelihood - top, -300)), prior[:, None]
    for _ in range(POOLING_STEPS if outputs > 1 else 1):
        posterior = likelihood * own
        total = posterior.sum(axis=0)
        posterior /= total
        others = np.maximum(posterior.sum(axis=1, keepdims=True) - posterior, 0)
        own = (prior[:, None] + others) / outputs
    return posterior, top + np.log(total)


def binned(bins: Array, values: Array, count: int) -> Array:
    """Return the sums of each column of values over its rows in each bin, as (count, outputs)."""
    outputs = values.shape[1]
    cells = np.broadcast_to(bins * outputs + np.arange(outputs), values.shape)
    return np.bincount(cells.ravel(), values.ravel(), count * outputs).reshape(count, outputs)


def each_array(function: Callable[..., Any], *trees: Any) -> Any:
    """Apply a function to the matching arrays of some named tuples, however those are nested."""
    if not isinstance(first := trees[0], tuple):
        return function(*trees)
    return type(first)(*(each_array(function, *parts) for parts in zip(*trees, strict=True)))
