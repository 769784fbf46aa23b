"""Moving the points to where the mass is: a heavy-tailed law fitted in normal scores."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import softmax

from riesz.checks import Array
from riesz.engines import linalg
from riesz.engines.threads import serial_blas
from riesz.measures.scores import normal_quantile
from riesz.quadrature.integration.estimates.linearised import Linearised

STRETCH = 0.4  # of the tails in one dimension; each axis pays for it, so more axes get less
TEMPERED_SHARE = 0.25  # the effective share of the points that one update rests on, at least
MOST_QUADRATIC_DIM = 32  # beyond this, the quadratic has no cross terms
EXPLAINED = 0.9  # the share of the log density's variance that a quadratic must explain


@dataclass(frozen=True)
class Proposal:
    """The law of z = centre + factor @ sinh(εx)/ε for a standard normal x."""

    centre: Array
    factor: Array

    @serial_blas()
    def move(self, U: Array) -> tuple[Array, Array]:
        """Return the scores z for points of the cube, and log(standard normal density / own)."""
        stretch, x = STRETCH / len(self.centre) ** 0.25, normal_quantile(U)
        Z = self.centre + (np.sinh(stretch * x) / stretch) @ self.factor.T
        terms = np.log(np.cosh(stretch * x)) + (x - Z) * (x + Z) / 2
        return Z, terms.sum(1) + np.linalg.slogdet(self.factor)[1]

    def log_density(self, Z: Array) -> Array:
        """The logarithm of the density, relative to the standard normal's."""
        stretch = STRETCH / len(self.centre) ** 0.25
        x = np.arcsinh(stretch * np.linalg.solve(self.factor, (Z - self.centre).T).T) / stretch
        terms = np.log(np.cosh(stretch * x)) + (x - Z) * (x + Z) / 2
        return -terms.sum(1) - np.linalg.slogdet(self.factor)[1]


def effective_count(log_weights: Array) -> float:
    """How many equally weighted points these weights are worth."""
    if not np.isfinite(log_weights).any():
        return 0.0
    return 1 / float((softmax(log_weights) ** 2).sum())


def stage_size(dim: int) -> int:
    """A power of two that leaves a few points for each coefficient of the quadratic."""
    terms = (dim + 1) * (dim + 2) // 2 if dim <= MOST_QUADRATIC_DIM else 8 * dim
    return 1 << max(3 * terms, 100).bit_length()


@serial_blas()
def improved(proposal: Proposal, Z: Array, log_weights: Array, log_values: Array) -> Proposal:
    """The next proposal, from points Z with these importance weights and values of log|f|."""
    live = np.isfinite(log_weights)
    if live.sum() <= 2 * Z.shape[1] + 4:
        return proposal
    whole, Z, log_weights = len(Z), Z[live], log_weights[live]
    white = np.linalg.solve(proposal.factor, (Z - proposal.centre).T)
    # Flattening the weights aims at a law between the proposal and the target, which is as far
    # as these points can see.
    power, wanted = 1.0, TEMPERED_SHARE * len(Z)
    if effective_count(log_weights) < wanted:
        power = np.exp(brentq(lambda t: effective_count(np.exp(t) * log_weights) - wanted, -700, 0))
    weights = softmax(power * log_weights)
    found = None
    if power < 1 and len(Z) > whole // 2:
        found = _peak(white, log_values[live] - (Z**2).sum(1) / 2, weights)
    centre, cov = found or _moments(white, weights)
    return Proposal(
        proposal.centre + proposal.factor @ centre, proposal.factor @ linalg.cholesky(cov)
    )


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
    coefficients = Linearised(features).step(target)
    if ((target - coefficients @ features) ** 2).sum() > (1 - EXPLAINED) * (target**2).sum():
        return None
    curvature = np.zeros((dim, dim))
    curvature[i, j] = -unit * coefficients[dim + 1 :]
    precisions, axes = linalg.eigh(curvature + curvature.T)
    if precisions[0] <= 0:
        return None
    cov = (axes / precisions) @ axes.T
    return cov @ (unit * coefficients[1 : dim + 1]), cov
