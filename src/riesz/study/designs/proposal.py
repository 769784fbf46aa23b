"""Moving the points to where the mass is: a heavy-tailed law fitted in normal scores.

This is adaptive importance sampling. Each stage matches the weighted moments of the last one, as
the cross-entropy method does, and tempers the weights to keep an effective sample size of
(Σw)²/Σw². See Owen, *Monte Carlo Theory, Methods and Examples*, chapters 9 and 10.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import logsumexp, softmax

from riesz.checks import Array
from riesz.engines import linalg
from riesz.gaussian.gauss_newton import LeastSquares
from riesz.measures.scores import normal_quantile
from riesz.runtime.threads import serial_blas

STRETCHES = (0.25, 0.35, 0.5, 0.7)  # values of ε; every axis pays for tails that it does not need
WIDTH = 1.04  # a proposal's spread over its target's: too narrow is far worse than too wide
TEMPERED_SHARE = 0.25  # the effective share of the points that one update rests on, at least
MOST_QUADRATIC_DIM = 32  # beyond this, the quadratic has no cross terms
LARGEST_LOG = 1e150  # logarithms are cut off here, so that their differences and squares are finite
EXPLAINED = 0.9  # the share of the log density's variance that a quadratic must explain


class Batch(NamedTuple):
    """Points in normal scores, with log|f| and the log of its importance weight at each."""

    scores: Array
    log_weights: Array
    log_values: Array

    @property
    def effective(self) -> float:
        """How many equally weighted points these are worth."""
        return _effective(self.log_weights) if np.isfinite(self.log_weights).any() else 0.0


@dataclass(frozen=True)
class Proposal:
    """The law of z = centre + factor @ s sinh(εx) for a standard normal x; s sets its spread."""

    centre: Array
    factor: Array
    stretch: float = STRETCHES[1]

    @classmethod
    def standard(cls, dim: int) -> "Proposal":
        """The proposal that leaves the bulk of the points where they are."""
        return cls(np.zeros(dim), np.eye(dim), STRETCHES[0])

    def move(self, U: Array) -> Array:
        """The scores z for points of the cube."""
        sinh = np.sinh(self.stretch * normal_quantile(U))
        return self.centre + sinh @ (self._scale * self.factor.T)

    def log_density(self, Z: Array) -> Array:
        """The logarithm of the density, relative to the standard normal's."""
        sinh = self.whiten(Z).T / self._scale
        terms = Z**2 - (np.arcsinh(sinh) / self.stretch) ** 2 - np.log1p(sinh**2)
        return terms.sum(1) / 2 - np.linalg.slogdet(self.stretch * self._scale * self.factor)[1]

    def whiten(self, Z: Array) -> Array:
        """Rows of scores as columns, in deviations from the centre."""
        return np.linalg.inv(self.factor) @ (Z - self.centre).T

    def holds(self, z: Array) -> bool:
        """Whether a point lies within the bulk of this law."""
        return bool((self.whiten(z) ** 2).sum() < 4 + len(z))

    @property
    def _scale(self) -> float:
        return WIDTH / np.sqrt(np.expm1(2 * self.stretch**2) / 2)


@serial_blas()
def moved(proposals: Sequence[Proposal], U: Array) -> tuple[Array, Array]:
    """Scores from an equal mixture, and the log of the standard normal density over the mixture's.

    With several proposals, the first coordinate of U picks one.
    """
    if len(proposals) == 1:
        Z = proposals[0].move(U)
        return Z, -proposals[0].log_density(Z)
    Z, picks = np.empty_like(U[:, 1:]), (U[:, 0] * len(proposals)).astype(int)
    for index, proposal in enumerate(proposals):
        Z[picks == index] = proposal.move(U[picks == index, 1:])
    densities = [proposal.log_density(Z) for proposal in proposals]
    return Z, np.log(len(proposals)) - logsumexp(densities, axis=0)


@serial_blas()
def gain(proposal: Proposal, batch: Batch) -> float:
    """The variance of a batch's weights, over what it would be under this proposal."""
    weights, count = softmax(batch.log_weights), len(batch.scores)
    Z, log_weights, log_values = (part[weights > 0] for part in batch)
    with np.errstate(over="ignore"):
        ratios = np.exp(log_values - log_weights - proposal.log_density(Z))
    after = count * weights[weights > 0] ** 2 @ ratios - 1
    return float((count / batch.effective - 1) / max(after, 1e-3))


def _effective(log_weights: Array) -> float:
    return 1 / float((softmax(log_weights) ** 2).sum())


def stage_size(dim: int) -> int:
    """A power of two that leaves a few points for each coefficient of the quadratic."""
    terms = (dim + 1) * (dim + 2) // 2 if dim <= MOST_QUADRATIC_DIM else 8 * dim
    return 1 << max(3 * terms, 100).bit_length()


@serial_blas()
def improved(proposal: Proposal, batch: Batch) -> Proposal:
    """The next proposal, from a batch drawn from this one."""
    Z, log_weights, log_values = (part[np.isfinite(batch.log_weights)] for part in batch)
    if len(Z) <= 2 * Z.shape[1] + 4:
        return proposal
    white, wanted = proposal.whiten(Z), TEMPERED_SHARE * len(Z)
    if batch.effective >= wanted:
        centre, cov = _moments(white, softmax(log_weights))
    else:
        # Flattening the weights aims at a law between the proposal and the target, which is as
        # far as these points can see.
        power = np.exp(brentq(lambda t: _effective(np.exp(t) * log_weights) - wanted, -745, 0))
        weights = softmax(power * log_weights)
        peak = _peak(white, log_values - (Z**2).sum(1) / 2, weights)
        centre, cov = peak or _moments(white, weights)
        # A step may fall short or overshoot, so the next points spread along it.
        cov = cov + np.outer(centre, centre) * (0.01 if peak else 0.5)
        cov = cov if len(cov) <= MOST_QUADRATIC_DIM else np.diag(cov.diagonal())
    root = linalg.cholesky(cov + 1e-13 * np.trace(cov) * np.eye(len(cov)))
    centre, factor = proposal.centre + proposal.factor @ centre, proposal.factor @ root
    if batch.effective < wanted:
        return Proposal(centre, factor, STRETCHES[len(centre) < 8])
    choices = [Proposal(centre, factor, stretch) for stretch in STRETCHES]
    return max(choices, key=lambda choice: gain(choice, batch))


@serial_blas()
def closed_in(previous: Proposal, proposal: Proposal, batch: Batch) -> Proposal | None:
    """A narrow proposal about the best point, if an update neither shrank nor moved."""
    shrunk = np.linalg.slogdet(proposal.factor)[1] < np.linalg.slogdet(previous.factor)[1] - 0.3
    if shrunk or np.linalg.norm(previous.whiten(proposal.centre)) > 1:
        return None
    return Proposal(batch.scores[batch.log_weights.argmax()], proposal.factor / 4, proposal.stretch)


def _moments(points: Array, weights: Array) -> tuple[Array, Array]:
    """The weighted mean and covariance, with the correlations shrunk by their noise."""
    centre = points @ weights
    cov = ((points - centre[:, None]) * weights) @ (points - centre[:, None]).T
    variances = np.diag(cov.diagonal() + 1e-12)
    noise = weights @ weights * (np.trace(cov) ** 2 - (variances**2).sum())
    trust = np.clip(1 - noise / (((cov - variances) ** 2).sum() + 1e-300), 0, 0.999)
    return centre, trust * cov + (1 - trust) * variances


def _peak(points: Array, log_density: Array, weights: Array) -> tuple[Array, Array] | None:
    """The normal law whose log density fits best, if it fits well: a long step to a sharp peak."""
    dim, count = points.shape
    i, j = np.triu_indices(dim) if dim <= MOST_QUADRATIC_DIM else np.diag_indices(dim)
    roots = np.sqrt(weights + 0.1 / count)
    features = np.vstack([np.ones(count), points, points[i] * points[j]]) * roots
    if count < 2 * len(features):
        return None
    target = (log_density - weights @ log_density) * roots
    target, unit = target / np.abs(target).max(), np.abs(target).max()
    coefficients = LeastSquares(features).solve(target)
    if ((target - coefficients @ features) ** 2).sum() > (1 - EXPLAINED) * (target**2).sum():
        return None
    curvature = np.zeros((dim, dim))
    curvature[i, j] = -unit * coefficients[dim + 1 :]
    precisions, axes = linalg.eigh(curvature + curvature.T)
    if precisions[0] <= 0:
        return None
    cov = (axes / precisions) @ axes.T
    return cov @ (unit * coefficients[1 : dim + 1]), cov
