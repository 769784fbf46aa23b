"""What the surrogates that are Gaussian processes have in common."""

from functools import cached_property
from typing import Any

import numpy as np

from riesz.checks import Array
from riesz.gaussian import cross_validation, evidence
from riesz.gaussian.factorizations import choice
from riesz.gaussian.factorizations.dual_posterior import DualPosterior
from riesz.gaussian.gram import Dense
from riesz.gaussian.model import LinearModel
from riesz.gaussian.noise import Independent, Noise
from riesz.gaussian.request import Request
from riesz.surrogates import diagnostics
from riesz.surrogates.base import Function, Surrogate
from riesz.surrogates.design import Design

JITTER = 1e-13  # times √n and the diagonal: what Cholesky's factorisation needs
CACHED = 2**17  # entries of a kernel matrix that stay in the processor's cache


def noise_model(count: int) -> Noise:
    """How the errors of the values vary, up to the variance that is learned."""
    return Independent(np.ones(count))


class Conditioned:
    """A process with a free constant, given its kernel matrix, a noise variance and the values.

    Each row of values has its own amplitude, which multiplies both. The matrix is changed in place.
    """

    def __init__(self, matrix: Array, noise: float, rows: Array) -> None:
        diagonal = np.einsum("ii->i", matrix)
        diagonal *= 1 + JITTER * len(matrix) ** 0.5
        self.noise, self.errors = noise, noise_model(len(matrix))
        offsets = rows.mean(1)
        model = LinearModel(Dense(matrix), rows.T - offsets, np.ones((len(matrix), 1)), self.errors)
        request = Request(regularization=noise / model.count, searching=True)
        self.posterior = posterior = choice.fit(model, request)
        self.amplitudes = posterior.evidence.sigma**2 / noise
        self.coefficients = posterior.coefficients.T
        self.constants = posterior.free_coefficients[0] + offsets
        self.precision, (self._on_constant,) = posterior.influence()

    def cost(self) -> tuple[float, Array, float]:
        """Minus the log evidence, and its gradients in the matrix and in the log of the noise.

        Outputs are seldom independent, so together they weigh as one against a prior.
        """
        slope = evidence.gradient(self.coefficients.T, self.precision, self.amplitudes)
        slope /= len(self.amplitudes)
        value = -self.posterior.evidence.log_evidence.mean()
        return value, slope, self.errors.trace_with(slope) * self.noise

    def surrogate(self, function: Function, means: Array, design: Design, **more: Any) -> Surrogate:
        """The posterior mean `function` and its integral, given the kernel's mean at each point.

        What the model calls noise may be detail too fine for it, which need not average to zero.
        So the weighted mean of the residuals is added, which keeps any design from biasing it.
        """
        varying = means - means.mean() + self.noise * (design.weights - 1) / design.count
        influence = self._on_constant + self._solve(varying)
        # With the noise variance v at a point, its residual is vα and its leverage 1 − vP_ii.
        variances = self.noise / self.errors.weights
        squares = self.noise * self.coefficients * self.left_out
        leverage = 1 - variances * self.precision.diagonal()
        total = self.noise * self.amplitudes * (design.count - 1)
        return Surrogate(
            function,
            self.coefficients @ varying + self.constants,
            influence,
            self.left_out,
            spiked=diagnostics.is_spiked(squares, leverage, total),
            **more,
        )

    def _solve(self, b: Array) -> Array:
        """Pb. Solving keeps the digits that a product with P loses where noise is slight."""
        if not isinstance(self.posterior, DualPosterior):
            return self.precision @ b
        errors = self.errors
        return errors.whiten_transposed(self.posterior.solve(errors.whiten(b[:, None])))[:, 0]

    @cached_property
    def left_out(self) -> Array:
        """The leave-one-out residuals."""
        return cross_validation.from_precision(self.coefficients, self.precision)
