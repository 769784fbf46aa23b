"""A fit at one λ, from any way of solving systems with the Gram matrix plus a ridge."""

from abc import abstractmethod
from functools import cached_property

import numpy as np

from riesz.checks import Array
from riesz.gaussian.evidence import Evidence, log_density
from riesz.gaussian.gram import Gram
from riesz.gaussian.model import LinearModel
from riesz.gaussian.posterior import Posterior
from riesz.gaussian.tolerances import ROUNDING
from riesz.runtime.devices import to_host
from riesz.runtime.threads import serial_blas


class DualPosterior(Posterior):
    """With S = W G Wᵀ + nλI, Tikhonov's fit solves S a + WNβ = Wy and (WN)ᵀa = 0, and α = Wᵀa.

    Attributes
    ----------
    ridge : float
        nλ.
    dual : array
        a.
    """

    dual: Array

    def __init__(self, model: LinearModel[Gram], level: float) -> None:
        self.model, self.ridge = model, model.count * level
        self.regularization = np.full(model.y.shape[1], level)

    @abstractmethod
    def solve(self, b: Array) -> Array:
        """Return the a of Tikhonov's fit, with b in the place of Wy."""

    @property
    def log_determinant(self) -> float:
        """That of S/(nλ) on what is orthogonal to WN, or NaN where the solver does not give it."""
        return np.nan

    @cached_property
    def coefficients(self) -> Array:
        return self.model.noise.whiten_transposed(self.dual)

    @cached_property
    def energy(self) -> Array:
        """The least value of Tikhonov's objective, nλ·aᵀWy, on the host."""
        return self.ridge * to_host((self.model.targets * self.dual).sum(axis=0)) + 1e-290

    @cached_property
    def evidence(self) -> Evidence:
        model, energy = self.model, self.energy.clip(1e-290)
        log_determinant = self.log_determinant + model.log_determinant
        value, variance = log_density(model.freedom, energy, log_determinant, model.sigma)
        return Evidence(self.regularization, np.sqrt(variance), value)

    @cached_property
    def amplitudes(self) -> Array:
        """σ²/(nλ) for each output, on the host: the factor on G + nλR that describes y."""
        level, sigma, _ = self.evidence
        return sigma**2 / (self.model.count * level)

    def misfit_and_penalty(self) -> tuple[Array, Array]:
        """Return the two terms of Tikhonov's objective. The whitened residual is nλa."""
        misfit = self.ridge**2 * to_host((self.dual**2).sum(axis=0))
        return misfit, self.energy - misfit

    @serial_blas()
    def variance(
        self, functionals: Array, free: Array | None = None, prior: Array | None = None
    ) -> Array:
        """Weights u that are right for the free functions err by k − 2uᵀc + uᵀSu.

        The best such weights gain dᵀS⁻¹d on that, where c is the whitened covariance and
        d = c − Su.
        """
        assert prior is not None
        model, columns = self.model, self.model.free_columns
        cross = model.noise.whiten(functionals.T)
        unbiased = 0 * cross if free is None else columns.span @ (free @ columns.whitener).T
        rest = cross - model.whitened_product(unbiased) - self.ridge * unbiased
        left = prior - ((cross + rest) * unbiased + rest * self.solve(rest)).sum(axis=0)
        amplitudes = model.xp.asarray(self.amplitudes)
        return np.maximum(left, ROUNDING * np.abs(prior))[:, None] * amplitudes

    @serial_blas()
    def influence(self) -> tuple[Array, Array]:
        model = self.model
        whitener = model.noise.whiten(model.xp.eye(len(model)))
        duals = self.solve(whitener)
        of_free = model.free_columns.fit(whitener - model.whitened_product(duals))
        return model.noise.whiten_transposed(duals), of_free
