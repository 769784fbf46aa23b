"""The evidence: how probable the data are if the unknown is a Gaussian process.

With noise of variance σ² and a prior of covariance σ²k/(nλ), the projection on an eigenvector
has variance σ²(1 + t/λ). The unpenalised columns are integrated out, so values can be compared
between kernels that share those columns and the weights.
"""

from typing import NamedTuple

import numpy as np

from riesz.checks import Array
from riesz.engines.threads import serial_blas
from riesz.gram.spectrum import Spectrum
from riesz.solvers.search import pool, refine, whole_range

# Where the evidence levels off towards λ = 0 to within FLAT, the data cannot rule out a little
# noise. The choice is then the most noise within one standard error, a drop of 1/2.
FLAT, ONE_STANDARD_ERROR = 1e-3, 0.5


class Evidence(NamedTuple):
    """The most probable λ and noise level of each output, and the log evidence there."""

    regularization: Array
    noise: Array
    log_evidence: Array


@serial_blas()
def log_evidence(spectrum: Spectrum, levels: Array, noise: Array | None = None) -> Array:
    """Return the log evidence, (levels, outputs). Unknown noise takes its best value."""
    ratio = spectrum.eigenvalues / np.reshape(levels, (-1, 1))
    energy = (1 / (1 + ratio)) @ spectrum.projections**2 + spectrum.leftover + spectrum.rounding
    return log_density(spectrum.freedom, energy, np.log1p(ratio).sum(axis=1)[:, None], noise)[0]


def maximise(spectrum: Spectrum, noise: Array | None = None, pooled: bool = False) -> Evidence:
    """Find the most probable λ for each output, or with `pooled` one for all."""
    levels = whole_range(spectrum)
    scores = -log_evidence(spectrum, levels, noise)
    scores = pool(scores, spectrum) if pooled else scores
    excess = scores - scores.min(axis=0)
    most_noise = (excess < ONE_STANDARD_ERROR).argmax(axis=0)
    best = np.where((excess[-1] < FLAT) & (noise is None), most_noise, excess.argmin(axis=0))
    return evidence_at(spectrum, refine(levels, scores, best), noise)


def evidence_at(spectrum: Spectrum, levels: Array, noise: Array | None = None) -> Evidence:
    """Return the noise level and the log evidence at one λ for each output."""
    chosen = np.broadcast_to(levels, spectrum.leftover.shape)
    ratio = spectrum.eigenvalues[:, None] / chosen
    energy = (spectrum.projections**2 / (1 + ratio)).sum(axis=0)
    energy += spectrum.leftover + spectrum.rounding
    value, variance = log_density(spectrum.freedom, energy, np.log1p(ratio).sum(axis=0), noise)
    return Evidence(chosen, np.sqrt(variance), value)


def log_density(
    freedom: int, energy: Array, log_determinant: Array, noise: Array | None
) -> tuple[Array, Array]:
    """Return the Gaussian log density of the data, and the noise variance in it."""
    if noise is None:
        variance = energy / max(freedom, 1)
    else:
        variance = np.broadcast_to(np.square(noise), energy.shape)
    spread = log_determinant + freedom * np.log(2 * np.pi * variance)
    return -(spread + energy / variance) / 2, variance
