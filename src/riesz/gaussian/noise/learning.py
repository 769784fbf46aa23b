"""Learning the noise from a fit: its variance, its correlation and its outliers.

A job fits under white noise, calls `learn`, and fits again under the law that it returns, until
that no longer moves. Each part of a law must have more evidence than its absence has.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from riesz.checks import Array
from riesz.gaussian.noise.autoregressive import Chain
from riesz.gaussian.noise.correlation import Correlations, correlations
from riesz.gaussian.noise.outliers import outlying, spikes, suspects, threshold
from riesz.gaussian.noise.residuals import UNUSUAL, Residuals, each_array
from riesz.gaussian.noise.variance import variances

# Variances and outliers are found from one another at most so many times.
MOST_PASSES = 4
# With this many rows for each value that the fit determines, a test has power to spare.
LONG = 100


class Parts(NamedTuple):
    """Whether each output may have each part of a law. For outliers it may differ by row."""

    outliers: Array | bool = True
    correlated: Array | bool = True
    uneven: Array | bool = True


EVERY_PART = Parts()


class Law(NamedTuple):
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

    @property
    def parts(self) -> Array:
        """The number of outliers, of correlations and of uneven variances: (3, outputs)."""
        present = self.outliers, self.correlations.chain >= 0, self.covariate >= 0
        return np.array([np.atleast_2d(each).sum(axis=0) for each in present])


class Explanation(NamedTuple):
    variances: Array
    covariate: Array
    outliers: Array
    log_evidence: Array


def learn(
    residuals: Residuals,
    covariates: Sequence[Array] = (),
    chains: Sequence[Chain] = (),
    allowed: Parts = EVERY_PART,
    known: Array | None = None,
    resolution: Array | float = 0.0,
    unusual: float = UNUSUAL,
) -> Law:
    """Return the most probable law of the noise.

    Parameters
    ----------
    covariates : sequence of arrays that broadcast to (n, outputs)
        What the variance may grow with, the likeliest first: the size of the fit, for one.
    chains : sequence of Chain
        The orders in which errors may follow one another. The usual gap of each is 1.
    known : (n, outputs) array, optional
        The variances, if they are not to be learned.
    resolution : (outputs,) array
        The step between the values that a measurement can take, such as one count.
    unusual : float
        The prior probability that the variance is uneven.

    Examples
    --------
    >>> signal = np.linspace(0.1, 1, 200)[:, None]
    >>> errors = signal * np.random.default_rng(0).standard_normal((200, 1))
    >>> errors[7] = 9
    >>> law = learn(Residuals(errors, 0 * signal, 1 + 0 * signal, np.zeros(1)), [signal])
    >>> np.flatnonzero(law.outliers), np.sqrt(law.variances[[0, -1], 0]).round(1)
    (array([7]), array([0.1, 1. ]))
    """

    def explain(outliers: Array) -> Explanation:
        """Start from these outliers. Each has a variance of its own in the evidence, at a price."""
        for _ in range(MOST_PASSES):
            counted = ~outliers
            if known is None:
                worth = _worth(residuals, outliers, chains)
                found = variances(residuals, covariates, counted, worth, unusual, uneven)
                values = np.maximum(found.values, least_variance(residuals, resolution))
            else:
                found = variances(residuals._replace(left_out=left_out), (), counted)
                values = known * np.maximum(found.values, 1)
            outliers = outlying(residuals, values, counted, resolution) & allowed.outliers
            if np.array_equal(outliers, ~counted):
                break
        own = np.log(left_out**2 + 1e-290, where=~counted, out=np.zeros(left_out.shape)) + 1
        cost = (~counted * ((1 - residuals.leverage) * own + threshold(len(own)) ** 2)).sum(axis=0)
        return Explanation(values, found.covariate, outliers, found.log_evidence - cost / 2)

    uneven = allowed.uneven & (known is None and _is_slow(residuals, covariates, chains))
    left_out = residuals.left_out / (1 if known is None else np.sqrt(known))
    found = explain(np.zeros(left_out.shape, dtype=bool))
    # A few wild rows can pass for a steep variance, or hide one another. Both readings compete.
    if ((doubted := suspects(residuals) & allowed.outliers) & ~found.outliers).any():
        other = explain(doubted)
        better = other.log_evidence > found.log_evidence
        found = each_array(partial(np.where, better), other, found)
    law = Law.of(found.variances if known is None else known)
    law = law._replace(covariate=found.covariate, outliers=found.outliers)
    if not chains:
        return law
    deviations = np.sqrt(found.variances)
    errors = residuals.values / deviations
    sharp = spikes(residuals.values, deviations, chains[0], resolution) != 0
    outliers = found.outliers | (sharp & allowed.outliers)
    # Under weights that were far off, residuals hold the fit's smooth error and not their own.
    near = shift(residuals.assumed, found.variances, 1.0 * ~outliers) < 1
    near &= ~(outliers & np.logical_not(residuals.discounted)).any(axis=0)
    errors = _bridged(errors, outliers, chains[0])
    linked = correlations(errors, residuals.dimension, chains, allowed.correlated & near)
    return law._replace(outliers=outliers, correlations=linked)


def shift(old: Array, new: Array, weights: Array) -> Array:
    """Return the weighted deviation of the change in log variance, for each output."""
    change, total = np.log(new / old), weights.sum(axis=0) + 1e-290
    change -= (weights * change).sum(axis=0) / total
    return np.sqrt((weights * change**2).sum(axis=0) / total)


def least_variance(residuals: Residuals, resolution: Array | float) -> Array:
    """Return the variance of counts where none was seen.

    A fit averages over about m = n / dimension rows. If they are all empty, the mean count has the
    posterior mean 1/(2m) under Jeffreys' prior.
    """
    return resolution**2 * np.maximum(residuals.dimension, 1) / (2 * len(residuals.left_out))


def _is_slow(residuals: Residuals, covariates: Sequence[Array], chains: Sequence[Chain]) -> Any:
    """Return False for a long record in which the means of neighbours have an even variance.

    Odd and even samples of an instrument may differ, as echoes do after imperfect pulses. That
    makes rows louder, but a smooth fit does not feel it, and must not discount them.
    """
    long = len(residuals.left_out) > LONG * residuals.dimension
    if not (chains and long.any()):
        return True
    pairs = residuals._replace(left_out=residuals.left_out + residuals.left_out[chains[0].previous])
    counted = np.broadcast_to(chains[0].previous[:, None] >= 0, pairs.left_out.shape)
    return ~long | (variances(pairs, covariates, counted, 1 / 2).covariate >= 0)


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
