"""Kernel quadrature with a series kernel, whose spectrum is learned by marginal likelihood.

The kernel is Π_j Σ_k s_jk φ_k(t_j) φ_k(t'_j), in the measure's orthonormal polynomials. Its mean
under the measure is a constant, so the integral of the Gaussian process is its free constant. See
O'Hagan, *Bayes–Hermite quadrature* (1991), and for the free constant Karvonen, Oates and Särkkä,
*A Bayes–Sard cubature method* (2018).
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln

from riesz.checks import Array
from riesz.gaussian.hyperparameters import Group, Prior, Values, maximise
from riesz.kernels.series import series_factors, series_matrix
from riesz.runtime.threads import parallel_map, slices
from riesz.surrogates import diagnostics, smoothness
from riesz.surrogates.base import Bias, Family, Surrogate
from riesz.surrogates.design import Design
from riesz.surrogates.process import CACHED, Conditioned

DEGREE = 24
LEARNING_POINTS = 256  # the spectrum is learned from the first points, and kept after that
FIRST_STEPS, LATER_STEPS = 16, 8  # of the optimiser, from the prior and from the last spectrum

# log s_jk is the prior mean plus these curves in k, each times a standard normal parameter: some
# shared by all axes, for the overall size, kind of decay and parity, and some for each axis.
_K = np.arange(1.0, DEGREE + 1)
PRIOR_MEAN = -0.5 - 1.5 * _K
SHARED = np.array([3 * _K**0, _K - 1, 2 * np.log(_K), 0.3 * gammaln(_K + 1), _K % 2, _K == 1])
OWN = np.vstack([2.5 * _K**0, 0.7 * (_K - 1), np.log(_K), np.eye(DEGREE)[:8]])
NOISE_MEAN, NOISE_SPREAD = -9.0, 6.0  # of the logarithm of the noise variance


@dataclass(frozen=True)
class Interpolant:
    """The learned parameters, and the expansion Σ α_i k(x_i, ·) + c for each row."""

    parameters: Array
    learned_from: int
    basis: Array
    coefficients: Array
    constants: Array
    noise: float

    def __call__(self, design: Design) -> Array:
        spectrum = _spectrum(self.parameters, design.dim)[0]
        basis = design.basis(DEGREE)

        def predict(part: slice) -> Array:
            return self.coefficients @ series_matrix(spectrum, self.basis, basis[..., part])

        parts = parallel_map(predict, slices(design.count, CACHED // self.basis.shape[-1]))
        return np.hstack(parts) + self.constants[:, None]

    def effects(self) -> Array:
        """The coefficients of each axis on its own, with shape (rows, dim, DEGREE + 1)."""
        spectrum = _spectrum(self.parameters, len(self.basis))[0]
        scale = spectrum / spectrum[:, :1] * spectrum[:, 0].prod()
        return scale * np.moveaxis(self.basis @ self.coefficients.T, -1, 0)

    def smoothness(self) -> float:
        return smoothness.of_energies((self.effects() ** 2).mean(0), self.noise)


def fit(design: Design, rows: Array, previous: Interpolant | None) -> Surrogate:
    """Learn the spectrum if there are enough new points to learn from, then interpolate."""
    basis = np.ascontiguousarray(design.basis(DEGREE))
    parameters, learned_from = _parameters(basis, rows, previous)
    spectrum, noise = _spectrum(parameters, design.dim)
    fitted = Conditioned(series_matrix(spectrum, basis, basis), noise, rows)
    coefficients, constants, left_out = fitted.coefficients, fitted.constants, fitted.left_out
    floor = np.median(left_out**2) / design.count
    function = Interpolant(parameters, learned_from, basis, coefficients, constants, floor)
    bias = Bias(edges=diagnostics.edge_bias(function.effects(), design, left_out))
    return fitted.surrogate(function, np.zeros(design.count), design, bias=bias)


def _parameters(basis: Array, rows: Array, previous: Interpolant | None) -> tuple[Array, int]:
    """Those of the spectrum, and the number of points that they were learned from."""
    count = min(rows.shape[1], LEARNING_POINTS)
    if previous and count < 1.5 * previous.learned_from:
        return previous.parameters, previous.learned_from
    prior = np.zeros(1 + len(SHARED) + len(basis) * len(OWN))
    start, steps = (previous.parameters, LATER_STEPS) if previous else (prior, FIRST_STEPS)
    return _learn(basis[..., :count].copy(), rows[:, :count], start, steps), count


def _spectrum(parameters: Array, dim: int) -> tuple[Array, float]:
    """The spectrum, whose rows add up to 1, and the noise variance."""
    shared, own = parameters[1 : 1 + len(SHARED)], parameters[1 + len(SHARED) :].reshape(dim, -1)
    logs = np.zeros((dim, DEGREE + 1))
    logs[:, 1:] = PRIOR_MEAN + shared @ SHARED + own @ OWN
    spectrum = np.exp((logs - logs.max(1, keepdims=True)).clip(-60))
    noise = math.exp(min(max(NOISE_MEAN + NOISE_SPREAD * parameters[0], -60), 5))
    return spectrum / spectrum.sum(1, keepdims=True), noise


def _learn(basis: Array, rows: Array, start: Array, steps: int) -> Array:
    """Maximise the posterior of the parameters, with each row's amplitude profiled out."""
    dim = len(basis)
    # The optimiser works in units of each parameter's likely posterior spread.
    resolved = 0.6 ** (_K - 1)
    curvature = np.r_[NOISE_SPREAD**2, dim * (SHARED * resolved) ** 2 @ _K**0]
    curvature = np.r_[curvature, np.tile((OWN * resolved) ** 2 @ _K**0, dim)]
    units = 1 / np.sqrt(1 + 4 * curvature)

    def cost(values: Values) -> tuple[float, Values]:
        spectrum, noise = _spectrum(values["spectrum"], dim)
        factors = series_factors(spectrum, basis, basis)
        factors += 1e-200  # They are divided out below, so none may be zero.
        matrix = factors.prod(0)
        value, slope, in_noise = Conditioned(matrix, noise, rows).cost()
        slope *= matrix
        others = np.divide(slope, factors, out=factors)
        in_logs = np.einsum("jkn,jkn->jk", basis[:, 1:] @ others, basis[:, 1:])
        # Normalising a row scales the matrix, which acts as scaling the noise the other way.
        in_logs = spectrum[:, 1:] * (in_logs + in_noise)
        in_curves = SHARED @ in_logs.sum(0), (in_logs @ OWN.T).ravel()
        return value, {"spectrum": np.concatenate([[NOISE_SPREAD * in_noise], *in_curves])}

    prior = Prior({"spectrum": Group(start.shape, units)})
    return maximise(cost, prior, {"spectrum": start}, steps=steps).values["spectrum"]


FAMILY = Family("kernel", fit, most_points=2048, most_dim=32, least_gain=3, many_rows=True)
