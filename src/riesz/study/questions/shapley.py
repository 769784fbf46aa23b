"""Shapley effects: shares of the variance that add up to 1, for dependent inputs too.

An input's effect is the variance of E[f | known inputs] that knowing it adds, averaged over the
orders in which the inputs may become known (Owen, 2014; Song, Nelson and Staum, 2016).
"""

import math
from itertools import permutations

import numpy as np
from scipy.linalg import block_diag

from riesz.checks import Array
from riesz.errors import InputError
from riesz.gaussian.tolerances import TINY
from riesz.measures import Correlated, Independent, Measure, Normal
from riesz.measures.scores import normal_cdf, normal_quantile
from riesz.runtime.threads import serial_blas
from riesz.study.analysis import Analysis
from riesz.study.emulator import nets
from riesz.study.questions import shares
from riesz.study.questions.base import Interval, Question
from riesz.study.questions.deviation import variance
from riesz.study.questions.errors import Terms

# They set the computing time, and the error that they leave is in the interval.
MOST_POINTS, MOST_ORDERS = 2**17, 2**10


class Shapley(Question):
    """From the expansion for independent inputs, and by sampling for a Gaussian copula."""

    name = "Shapley effects"

    def __init__(self, measure: Measure) -> None:
        self._factor = None if measure.marginals else _factor(measure)

    def estimate(self, analysis: Analysis) -> Interval:
        def computed() -> shares.Shares:
            factor = self._factor
            return _independent(analysis) if factor is None else _dependent(analysis, factor)

        found = shares.bounded(analysis, analysis.cached(self.name, computed))
        value = found.value / found.value.sum(0).clip(TINY)
        return found._replace(
            value=value, low=np.minimum(found.low, value), high=np.maximum(found.high, value)
        )

    def size(self, estimate: Array) -> Array:
        """The largest effect, since many are all but zero."""
        return estimate.max(0)


def _independent(analysis: Analysis) -> shares.Shares:
    """Each term is shared equally among its inputs.

    An input's part of the remainder's interactions lies between 1/d and 1/2 of those that it is in.
    """
    moments = analysis.moments
    involved, (first, total, missed) = moments.expansion.degrees.T > 0, moments.frozen
    joint = total - first
    whole = (moments.remainders - first.sum(1)).mean(0) / joint.mean(0).sum(0).clip(TINY)
    part = whole.clip(1 / max(len(involved), 2), 1 / 2)
    slack = joint.mean(0).clip(0) * (1 / 2 - part) + missed
    return shares.of_terms(
        analysis,
        involved / involved.sum(0).clip(1),
        first + part * joint,
        slack,
        np.full((len(involved), 1), 1 / 2),
    )


@serial_blas()
def _dependent(analysis: Analysis, factor: Array) -> shares.Shares:
    """Goda's estimator (2021), with the expansion's terms of degree 1 and 2 as a control variate.

    For an order of the inputs, a rotation of the cube's scores makes the first k of them determine
    the first k inputs. The others are then drawn afresh, for k = d − 1, …, 0.
    """
    moments, emulator, rng = analysis.moments, analysis.emulator, analysis.rng("shapley")
    dim, loadings = len(factor), emulator.loadings / moments.unit[:, None]
    orders = _orders(dim, rng)
    rotations = np.linalg.qr(factor[orders].transpose(0, 2, 1))[0]
    slopes, curvatures = _quadratic(analysis)
    exact = np.zeros((len(orders), dim, len(slopes)))
    for gains, order, rotation in zip(exact, orders, rotations, strict=True):
        squares = (rotation.T @ curvatures @ rotation) ** 2
        added = (slopes @ rotation) ** 2 + 2 * (
            2 * np.tril(squares).sum(2) - squares.diagonal(0, 1, 2)
        )
        gains[order] = added.T

    count = 1 << (MOST_POINTS // (dim + 1)).bit_length() - 1
    kept, fresh = np.hsplit(normal_quantile(nets.scrambles(2 * dim, count, rng)), 2)
    which = rng.permutation(count) % len(orders)

    def at(known: int) -> Array:
        """The emulator and the quadratic, in the units of the outputs: (2, outputs, count)."""
        scores = np.where(np.arange(dim) < known, kept, fresh)
        Z = np.einsum("nij,nj->ni", rotations[which], scores)
        quadratic = slopes @ Z.T + ((Z @ curvatures) * Z).sum(-1)
        return np.array([loadings @ emulator.components(normal_cdf(Z)), quadratic])

    sums = np.zeros((nets.REPLICATES, dim, len(slopes)))
    start = later = at(dim)
    for known in reversed(range(dim)):
        earlier = at(known)
        gains = (start - (later + earlier) / 2) * (later - earlier)
        owners = orders[which, known][:, None] == np.arange(dim)
        for replicate, part in zip(sums, np.split(np.arange(count), nets.REPLICATES), strict=True):
            replicate += owners[part].T @ (gains[0] - gains[1])[:, part].T / len(part)
        later = earlier
    every = len(orders) == math.factorial(dim)
    sums += exact.mean(0) if every else exact.reshape(nets.REPLICATES, -1, *exact.shape[1:]).mean(1)
    replicates = sums / sums.sum(1, keepdims=True).clip(TINY)

    # The influence function of a share S has a norm of at most √S(1 − S) times that of log V.
    value, of_variance = replicates.mean(0).clip(0, 1), variance(analysis).terms
    norm = np.sqrt(value * (1 - value)) / moments.variance.clip(TINY)
    errors = of_variance.left_out * norm, of_variance.rivals * norm, 0 * value
    terms = Terms(*errors, nets.half_width(replicates) + count * np.finfo(float).eps)
    return shares.Shares(
        value, terms, value, np.ones((dim, 1)), 2 * norm * np.sqrt(moments.variance)
    )


def _orders(dim: int, rng: np.random.Generator) -> Array:
    """All orders of the inputs, or random ones, each followed by its reverse."""
    if math.factorial(dim) <= MOST_ORDERS:
        return np.array(list(permutations(range(dim))))
    drawn = rng.permuted(np.tile(np.arange(dim), (MOST_ORDERS // 2, 1)), axis=1)
    return np.stack([drawn, drawn[:, ::-1]], axis=1).reshape(-1, dim)


def _quadratic(analysis: Analysis) -> tuple[Array, Array]:
    """b and A of b·z + zᵀAz, for each output, from Hermite's terms of degree 1 and 2."""
    moments = analysis.moments
    degrees, outputs = moments.expansion.degrees, len(moments.unit)
    slopes = moments.coefficients @ (degrees * (degrees.sum(1) == 1)[:, None])
    curvatures = np.zeros((outputs, *2 * degrees.shape[1:]))
    for term in np.flatnonzero(degrees.sum(1) == 2):
        i, j = np.flatnonzero(degrees[term])[[0, -1]]
        size = moments.coefficients[:, term] / (np.sqrt(2) if i == j else 2)
        curvatures[:, i, j] = curvatures[:, j, i] = size
    return slopes, curvatures


def _factor(measure: Measure) -> Array:
    """The square matrix that takes the scores of the cube to the normal scores of the inputs."""
    if measure.marginals:
        return np.eye(measure.dim)
    if isinstance(measure, Independent):
        return block_diag(*map(_factor, measure.parts))
    if isinstance(measure, Correlated | Normal) and measure.unit_dim == measure.dim:
        assert measure.factor is not None
        return measure.factor
    raise InputError(
        "Shapley effects need inputs that are independent, or joined by Correlated or by a Normal "
        f"of full rank, not {measure!r:.200}."
    )
