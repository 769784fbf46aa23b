"""Learning the noise from a fit: its variance, its correlation and its outliers.

A job fits under white noise, calls `learn`, and fits again under the law that it returns, until
that no longer moves. Each part of a law must have more evidence than its absence has.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from riesz.checks import Array
from riesz.gaussian.noise.autoregressive import Chain
from riesz.gaussian.noise.correlation import Correlations, correlations
from riesz.gaussian.noise.outliers import outlying, suspects, threshold
from riesz.gaussian.noise.residuals import Residuals
from riesz.gaussian.noise.variance import Variances, variances

# Variances and outliers are found from one another at most so many times.
MOST_PASSES = 4


@dataclass(frozen=True, eq=False)
class Law:
    """The noise of some outputs. Arrays have the outputs on their last axis.

    Attributes
    ----------
    variances : (n, outputs) array
        What each row has, unless it is an outlier.
    covariate : (outputs,) array
        The number of the one that the variances follow, or −1.
    outliers : (n, outputs) array of bool
    correlations : Correlations
    """

    variances: Array
    covariate: Array
    outliers: Array
    correlations: Correlations

    @classmethod
    def of(cls, variances: Array) -> Self:
        """Return the law of independent errors without outliers."""
        none = np.full(variances.shape[1], -1)
        independent = Correlations(np.zeros(len(none)), none, np.ones(len(none)))
        return cls(variances, none, np.zeros(variances.shape, dtype=bool), independent)


def learn(
    residuals: Residuals,
    covariates: Sequence[Array] = (),
    chains: Sequence[Chain] = (),
    *,
    known: Array | None = None,
    resolution: Array | float = 0.0,
) -> Law:
    """Return the most probable law of the noise.

    Parameters
    ----------
    covariates : sequence of arrays that broadcast to (n, outputs)
        What the variance may grow with, the likeliest first: the size of the fit, for one.
    chains : sequence of Chain
        The orders in which errors may follow one another. The mean gap of each is 1.
    known : (n, outputs) array, optional
        The variances, if they are not to be learned.
    resolution : (outputs,) array
        The step between the values that a measurement can take, such as one count.

    Examples
    --------
    >>> signal = np.linspace(0.1, 1, 200)[:, None]
    >>> errors = signal * np.random.default_rng(0).standard_normal((200, 1))
    >>> errors[7] = 9
    >>> law = learn(Residuals(errors, 0 * signal, 1 + 0 * signal, np.zeros(1)), [signal])
    >>> np.flatnonzero(law.outliers), np.sqrt(law.variances[[0, -1], 0]).round(1)
    (array([7]), array([0.1, 1. ]))
    """
    explain = partial(_explained, residuals, covariates, chains, known, resolution)
    found, outliers = explain(np.zeros(residuals.left_out.shape, dtype=bool))
    # A few wild rows can pass for a steep variance, or hide one another. Both readings compete.
    if ((doubted := suspects(residuals)) & ~outliers).any():
        other, more = explain(doubted)
        better = other.log_evidence > found.log_evidence
        found = Variances(*(np.where(better, *pair) for pair in zip(other, found, strict=True)))
        outliers = np.where(better, more, outliers)
    correlation = Law.of(found.values).correlations
    if chains:
        errors = _bridged(residuals.values / np.sqrt(found.values), outliers, chains[0])
        correlation = correlations(errors, residuals.dimension, chains)
    return Law(found.values if known is None else known, found.covariate, outliers, correlation)


def least_variance(residuals: Residuals, resolution: Array | float) -> Array:
    """Return the variance of counts where none was seen.

    A fit averages over about m = n / dimension rows. If they are all empty, the mean count has the
    posterior mean 1/(2m) under Jeffreys' prior.
    """
    return resolution**2 * np.maximum(residuals.dimension, 1) / (2 * len(residuals.left_out))


def _explained(
    residuals: Residuals,
    covariates: Sequence[Array],
    chains: Sequence[Chain],
    known: Array | None,
    resolution: Array | float,
    outliers: Array,
) -> tuple[Variances, Array]:
    """Start from these outliers. In the evidence, each has a variance of its own, at a price."""
    for _ in range(MOST_PASSES):
        counted = ~outliers
        if known is None:
            found = variances(residuals, covariates, counted, _worth(residuals, outliers, chains))
            values = np.maximum(found.values, least_variance(residuals, resolution))
        else:
            scaled = residuals._replace(left_out=residuals.left_out / np.sqrt(known))
            found = variances(scaled, (), counted)
            values = known * np.maximum(found.values, 1)
        outliers = outlying(residuals, values, counted, resolution)
        if np.array_equal(outliers, ~counted):
            break
    squares = residuals.left_out**2 / (1 if known is None else known)
    own = np.log(squares, where=~counted, out=np.zeros(squares.shape)) + 1
    cost = (~counted * ((1 - residuals.leverage) * own + threshold(len(own)) ** 2)).sum(axis=0)
    return Variances(values, found.covariate, found.log_evidence - cost / 2), outliers


def _worth(residuals: Residuals, outliers: Array, chains: Sequence[Chain]) -> Array | float:
    """Squares of errors with the correlation ρ are worth (1 − ρ²)/(1 + ρ²) independent ones."""
    if not chains:
        return 1.0
    errors, previous = residuals.values / np.sqrt(residuals.assumed) * ~outliers, chains[0].previous
    products = (errors * errors[previous])[previous >= 0].sum(axis=0)
    rho = np.maximum(products, 0) / ((errors**2).sum(axis=0) + 1e-290)
    return (1 - rho**2) / (1 + rho**2)


def _bridged(errors: Array, outliers: Array, chain: Chain) -> Array:
    """Give each outlier the error of the row before it."""
    return np.where(outliers, (errors * ~outliers)[chain.previous], errors)
