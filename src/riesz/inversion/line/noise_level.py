"""The noise level under f ≥ 0, where a signed fit cannot show it.

A stationary kernel builds a narrow peak from as many waves as the data allow. With few data that
leaves no residual to judge the noise by, and with very clean data it leaves less than any f ≥ 0
on the grid can reach. Non-negative least squares needs only a few nodes and no prior. Its squared
residual is about σ²χ², and the number of positive nodes is an unbiased estimate of the degrees of
freedom that it spends (Meyer and Woodroofe, Annals of Statistics 28, 2000).
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from riesz.checks import Array
from riesz.gaussian.evidence import log_evidence
from riesz.gaussian.gram import Features
from riesz.gaussian.mixture import Mixture
from riesz.gaussian.model import LinearModel
from riesz.gaussian.spectrum import ROUNDING
from riesz.inversion.line.averaging import effective_dimension
from riesz.inversion.line.candidates import FEW_ROWS, Basis
from riesz.inversion.thresholds import LEAST_RATIO, significant
from riesz.inversion.uncertainty import CERTAIN

# With this many degrees of freedom, the signed fit has the noise level to a tenth.
ENOUGH_FREEDOM = 50


class NoiseLevel(NamedTuple):
    """Each curve's noise level, its fit's positive nodes, and the degrees of freedom left.

    `proven_ratio` is that level over a signed fit's where the data rule it out, and 1 elsewhere.
    """

    sigma: Array
    dimension: Array
    freedom: Array
    proven_ratio: Array


def noise_level(model: LinearModel[Features], signed: Mixture[Basis]) -> NoiseLevel | None:
    """Return the noise by non-negative least squares, or None if the signed fit's will do."""
    baseline, count = model.free_columns, model.freedom
    signed_freedom = np.median(count - effective_dimension(signed))
    enough = signed_freedom >= ENOUGH_FREEDOM
    if enough and len(model) > FEW_ROWS:
        return None
    features, targets = baseline.remove(model.gram.array), baseline.remove(model.y)
    fits = [nnls(features, curve, maxiter=50 * features.shape[1]) for curve in targets.T]
    dimension = np.array([np.count_nonzero(f) for f, _ in fits])
    freedom = count - dimension
    # Needing no prior is worth half of the degrees of freedom, and no more.
    if freedom.min() < 1 or np.median(freedom) < signed_freedom / 2:
        return None
    misfit = np.array([norm for _, norm in fits]) ** 2 + model.leftover
    sigma = np.sqrt(misfit / freedom) + ROUNDING
    if enough and np.all(sigma < LEAST_RATIO * signed.sigma):
        return None
    if model.sigma is not None:
        return NoiseLevel(model.sigma, dimension, np.full(len(sigma), CERTAIN), np.ones(len(sigma)))
    # A likelihood-ratio test of this level, under the signed kernels.
    gain = greatest_evidence(signed, signed.sigma) - greatest_evidence(signed, sigma)
    ruled_out = gain > significant(len(sigma)) ** 2 / 2
    proven_ratio = np.where(ruled_out, np.maximum(sigma / signed.sigma, 1), 1)
    return NoiseLevel(sigma, dimension, freedom, proven_ratio)


def greatest_evidence(signed: Mixture[Basis], sigma: Array) -> Array:
    """Return each curve's greatest log evidence over the kernels and λ, at this noise level."""
    scores = [log_evidence(replace(c.spectrum, sigma=sigma), c.levels) for c in signed.candidates]
    return np.vstack(scores).max(axis=0)
