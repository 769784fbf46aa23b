"""Kernel quadrature with a series kernel, whose spectrum is learned by marginal likelihood."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import gammaln

from riesz.checks import Array
from riesz.gaussian import evidence
from riesz.gaussian.factorizations import choice
from riesz.gaussian.gram import Dense
from riesz.gaussian.model import LinearModel
from riesz.gaussian.noise import Independent, Noise
from riesz.gaussian.posterior import Posterior
from riesz.gaussian.request import Request
from riesz.kernels.series import series_factors, series_matrix
from riesz.quadrature.integration import bars, smoothness
from riesz.quadrature.integration.estimates.base import Contestant, Design, Fit
from riesz.quadrature.integration.estimates.linearised import RIGID
from riesz.runtime.threads import parallel_map, slices

DEGREE = 24
LEARNING_POINTS = 256  # the spectrum is learned from the first points, and kept after that
FIRST_STEPS, LATER_STEPS = 16, 8  # of the optimiser, from the prior and from the last spectrum
JITTER = 1e-13  # relative to the diagonal: what Cholesky's factorisation needs
CACHED = 2**17  # entries of a kernel matrix that stay in cache while its factors are multiplied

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


def fit(design: Design, rows: Array, previous: Interpolant | None) -> Fit | None:
    """Learn the spectrum if there are enough new points to learn from, then interpolate."""
    rows = rows - (offsets := rows.mean(1))[:, None]
    basis, count = np.ascontiguousarray(design.basis(DEGREE)), min(design.count, LEARNING_POINTS)
    parameters = np.zeros(1 + len(SHARED) + design.dim * len(OWN))
    if previous and count < 1.5 * previous.learned_from:
        parameters, count = previous.parameters, previous.learned_from
    else:
        start, steps = (previous.parameters, LATER_STEPS) if previous else (parameters, FIRST_STEPS)
        parameters = _learn(basis[..., :count].copy(), rows[:, :count], start, steps)

    spectrum, noise = _spectrum(parameters, design.dim)
    matrix = series_matrix(spectrum, basis, basis)
    posterior, amplitudes = _posterior(matrix, noise, rows)
    precision, (weights,) = posterior.influence()
    precisions, coefficients = precision.diagonal().clip(1e-300), posterior.coefficients.T
    left_out = coefficients / precisions
    # The kernel's mean is a constant, so the weights are those that estimate the free constant.
    constants = posterior.free_coefficients[0] + offsets
    floor = np.median(left_out**2) / design.count
    model = Interpolant(parameters, count, basis, coefficients, constants, floor)
    sizes = amplitudes * (design.count - 1)
    jackknifed = bars.jackknife(weights * left_out, design.ordered)
    edges = bars.edge_miss(model.effects(), design.at_edges(DEGREE), design.gaps(), left_out)
    terms = {
        "KERNEL_JACKKNIFE": jackknifed,
        # The spectrum was learned from these very points, which flatters their residuals.
        "KERNEL_FEW_POINTS": jackknifed / np.sqrt(design.count),
        # A kernel that explains some values away as noise shows in the residuals' mean.
        "KERNEL_BIAS": left_out.mean(-1),
        "KERNEL_EDGES": edges,
        "KERNEL_CORNERS": bars.corner_miss(rows, precision, coefficients),
        "KERNEL_EXTREMES": bars.extreme_miss(rows, left_out),
    }
    if design.polynomials.normal.any():
        # In few dimensions the points predict one another closely, which says nothing of the tails
        # beyond them. The posterior does.
        variance = weights @ matrix @ weights - spectrum[:, 0].prod()
        deviation = np.sqrt(np.abs(variance * sizes) / design.count)
        terms["KERNEL_POSTERIOR"] = deviation / design.dim**2
    # Only points that the kernel puts down to noise can be evidence of a spike.
    squares = noise * left_out * coefficients * (noise * precisions > RIGID)
    spiked = bars.is_spiked(squares, noise * sizes)
    return Fit(model, constants, terms, left_out, spiked)


def _noise(variances: Array) -> Noise:
    return Independent(1 / variances)


def _posterior(matrix: Array, noise: float, rows: Array) -> tuple[Posterior, Array]:
    """The Gaussian process with a free constant, and each row's amplitude on matrix plus noise."""
    errors = _noise(noise + JITTER * len(matrix) ** 0.5 * matrix.diagonal())
    model = LinearModel(Dense(matrix), rows.T, np.ones((len(matrix), 1)), errors)
    posterior = choice.fit(model, Request(regularization=1 / model.count, searching=True))
    return posterior, posterior.evidence.sigma**2


def _spectrum(parameters: Array, dim: int) -> tuple[Array, float]:
    """The spectrum, whose rows add up to 1, and the noise variance."""
    shared, own = parameters[1 : 1 + len(SHARED)], parameters[1 + len(SHARED) :].reshape(dim, -1)
    logs = np.zeros((dim, DEGREE + 1))
    logs[:, 1:] = PRIOR_MEAN + shared @ SHARED + own @ OWN
    spectrum = np.exp((logs - logs.max(1, keepdims=True)).clip(-60))
    noise = np.exp(min(NOISE_MEAN + NOISE_SPREAD * parameters[0], 5))
    return spectrum / spectrum.sum(1, keepdims=True), noise


def _learn(basis: Array, rows: Array, start: Array, steps: int) -> Array:
    """Maximise the posterior of the parameters, with each row's amplitude profiled out."""
    dim = len(basis)
    # The optimiser works in units of each parameter's likely posterior spread.
    resolved = 0.6 ** (_K - 1)
    curvature = np.r_[NOISE_SPREAD**2, dim * (SHARED * resolved) ** 2 @ _K**0]
    curvature = np.r_[curvature, np.tile((OWN * resolved) ** 2 @ _K**0, dim)]
    units = 1 / np.sqrt(1 + 4 * curvature)

    def objective(scaled: Array) -> tuple[float, Array]:
        parameters = scaled * units
        spectrum, noise = _spectrum(parameters, dim)
        factors = series_factors(spectrum, basis, basis)
        matrix = factors.prod(0)
        posterior, amplitudes = _posterior(matrix, noise, rows)
        slope = evidence.gradient(posterior.coefficients, posterior.influence()[0], amplitudes)
        # Outputs are seldom independent, so together they weigh as one against the prior.
        value, slope = -posterior.evidence.log_evidence.mean(), slope / len(rows)
        in_noise = slope.trace() * noise
        slope *= matrix
        others = np.divide(slope, factors, out=factors, where=factors != 0)
        in_logs = np.einsum("jkn,jkn->jk", basis[:, 1:] @ others, basis[:, 1:])
        # Normalising a row scales the matrix, which acts as scaling the noise the other way.
        in_logs = spectrum[:, 1:] * (in_logs + in_noise)
        gradient = np.r_[
            NOISE_SPREAD * in_noise, SHARED @ in_logs.sum(0), (in_logs @ OWN.T).ravel()
        ]
        return value + parameters @ parameters / 2, units * (gradient + parameters)

    options = {"maxfun": steps, "maxiter": steps, "ftol": 1e-4}
    return (
        units * minimize(objective, start / units, jac=True, method="L-BFGS-B", options=options).x
    )


CONTESTANT = Contestant(
    "kernel", fit, rigid=True, most_points=2048, most_dim=32, least_gain=3, many_rows=True
)
