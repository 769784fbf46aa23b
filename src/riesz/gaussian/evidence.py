"""The evidence, or restricted likelihood: how probable the data are under the model.

With S = I + W G Wᵀ/(nλ) on the m dimensions that are orthogonal to the free columns,

    −2 log p(y) = log det S + log det R + m log 2πσ² + (Wy)ᵀS⁻¹(Wy) / σ².

The last numerator is called the energy. Values can be compared between priors and noise models
that share the free columns. See MacKay, *Bayesian interpolation* (1992).
"""

from typing import NamedTuple

import numpy as np

from riesz.checks import Array
from riesz.gaussian.binning import binned
from riesz.gaussian.levels import pool, refine, whole_range
from riesz.gaussian.spectrum import Spectrum
from riesz.gaussian.tolerances import TOLERANCE
from riesz.runtime.threads import serial_blas

# The drop in log evidence at one standard error from its peak.
ONE_STANDARD_ERROR = 1 / 2


class Evidence(NamedTuple):
    """For each output: λ, the σ that is known or most probable at it, and the log evidence."""

    regularization: Array
    sigma: Array
    log_evidence: Array


def log_density(
    freedom: int, energy: Array, log_determinant: Array | float, sigma: Array | None
) -> tuple[Array, Array]:
    """Return the log evidence, and σ². Where σ is unknown, σ² = energy / m maximises it."""
    if sigma is None:
        variance = energy / max(freedom, 1)
    else:
        variance = np.broadcast_to(np.square(sigma), energy.shape)
    spread = log_determinant + freedom * np.log(2 * np.pi * variance)
    return -(spread + energy / variance) / 2, variance


@serial_blas()
def log_evidence(spectrum: Spectrum, levels: Array | float) -> Array:
    """Return the log evidence at each λ, with shape (levels, outputs)."""
    ratio = spectrum.eigenvalues / np.reshape(levels, (-1, 1))
    energy = (1 / (1 + ratio)) @ spectrum.projections**2
    return _of_spectrum(spectrum, energy, np.log1p(ratio).sum(axis=1)[:, None])[0]


@serial_blas()
def binned_log_evidence(spectrum: Spectrum, levels: Array) -> Array:
    """Return nearly `log_evidence`, at a cost that does not grow with the spectrum's length."""
    t, projections, sizes, _ = binned(spectrum.eigenvalues, spectrum.projections)
    ratio = t / levels[:, None]
    energy = (1 / (1 + ratio)) @ projections**2
    return _of_spectrum(spectrum, energy, np.log1p(ratio) @ sizes[:, None])[0]


def evidence_at(spectrum: Spectrum, levels: Array | float) -> Evidence:
    """Return the evidence at one λ for each output."""
    chosen = np.broadcast_to(levels, spectrum.leftover.shape)
    ratio = spectrum.eigenvalues[:, None] / chosen
    energy = (spectrum.projections**2 / (1 + ratio)).sum(axis=0)
    value, variance = _of_spectrum(spectrum, energy, np.log1p(ratio).sum(axis=0))
    return Evidence(chosen, np.sqrt(variance), value)


def maximise(spectrum: Spectrum, pooled: bool = False) -> Evidence:
    """Find the λ of greatest evidence for each output, or with `pooled` one for all.

    Where the evidence levels off towards λ = 0, the data cannot rule out a little noise. The choice
    is then the most noise within one standard error.
    """
    levels = whole_range(spectrum)
    scores = -log_evidence(spectrum, levels)
    scores = pool(scores, spectrum) if pooled else scores
    excess = scores - scores.min(axis=0)
    most_noise = (excess < ONE_STANDARD_ERROR).argmax(axis=0)
    flat = (excess[-1] < TOLERANCE) & (spectrum.sigma is None)
    best = np.where(flat, most_noise, excess.argmin(axis=0))
    return evidence_at(spectrum, refine(levels, scores, best))


def gradient(coefficients: Array, precision: Array, amplitudes: Array) -> Array:
    """Return the gradient of minus the log evidence of all outputs, in the entries of G + nλR.

    It is Σ (P − ααᵀ/a) / 2, with P the precision, α = Py and the amplitudes a = σ²/(nλ). See
    Rasmussen and Williams, equation 5.9.
    """
    scaled = coefficients / np.sqrt(amplitudes)
    slopes = np.dot(scaled, -0.5 * scaled.T)  # For one output, `@` would not call BLAS.
    slopes += 0.5 * len(amplitudes) * precision
    return slopes


def null_gradient(first: Array, second: Array, amplitudes: Array) -> Array:
    """Return a `gradient` such as chance gives, from the coefficients α and α′ of two resamples.

    It is Σ (αα′ᵀ + α′αᵀ) / (a√8). Along a change D of the covariance its mean is zero, and for
    each output its variance is the Fisher information tr(PDPD) / 2.
    """
    first, second = first / amplitudes, second / np.sqrt(8)
    return np.hstack([first, second]) @ np.hstack([second, first]).T


def fixed_point_factor(misfit: Array, penalty: Array, dimension: float, size: int) -> float:
    """Return the factor by which MacKay's iteration moves λ towards the greatest evidence.

    There, penalty / dimension = misfit / (size − dimension), where the misfit and the penalty are
    the two terms of Tikhonov's objective. Outputs are pooled by their geometric mean.
    """
    usable = (misfit > 0) & (penalty > 0)
    if not usable.any() or not 1 < dimension < size - 2:
        return 1.0
    ratios = misfit[usable] / penalty[usable] * dimension / (size - dimension)
    return float(np.exp(np.log(ratios).mean()))


def _of_spectrum(spectrum: Spectrum, energy: Array, log_determinant: Array) -> tuple[Array, Array]:
    energy = energy + spectrum.leftover + spectrum.rounding
    log_determinant = log_determinant + spectrum.log_determinant
    return log_density(spectrum.freedom, energy, log_determinant, spectrum.sigma)
