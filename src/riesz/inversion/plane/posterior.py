"""The Gaussian posterior on a plane: its mean and its draws."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from riesz.checks import Array
from riesz.gaussian.normal_equations import NormalEquations
from riesz.gaussian.spectrum import Spectrum
from riesz.inversion.plane.covariance import Covariance
from riesz.inversion.plane.measurements import Measurements
from riesz.inversion.thresholds import NEGLIGIBLE_ERROR
from riesz.kernels import Kernel


class Prior(NamedTuple):
    """Before the data, f has the covariance amplitude · K, where K is the kernel's on the grid."""

    kernel: Kernel
    covariance: Covariance
    amplitude: float

    @property
    def root(self) -> Array:
        """The standard deviation of each mode."""
        return np.sqrt(self.amplitude * self.covariance.variances)


class Selection(NamedTuple):
    """The prior and the noise level of greatest evidence, and the posterior mean under them."""

    best: Prior
    sample: list[tuple[Prior, float]]  # priors that stand for all, and their shares of the band
    sigma: float
    values: Array
    dimension: float
    normal: NormalEquations | None = None  # in the modes that all these priors share, if they do
    settled: bool = True
    errors: Array | None = None  # of fits to simulated data, if the search made any


@dataclass(frozen=True, eq=False)
class PlanePosterior:
    """Its fits minimise ‖Af − targets‖² + penalty · (f − centre)ᵀK⁻¹(f − centre).

    The rows are reduced ones, and centres are given as modes of the prior.
    """

    rows: Measurements
    prior: Prior
    sigma: float
    shared: NormalEquations | None = None
    envelope: Array | None = None  # at each node, the factor on the prior's random impulses

    @property
    def penalty(self) -> float:
        """nλ."""
        return self.sigma**2 / self.prior.amplitude

    @property
    def regularization(self) -> float:
        return self.penalty / self.rows.model.count

    @property
    def direct(self) -> bool:
        return self.rows.direct_under(self.prior.covariance)

    @cached_property
    def normal(self) -> NormalEquations:
        return self.shared or self.rows.normal_equations(self.prior.covariance)

    def with_penalty_times(self, factor: float) -> Self:
        return replace(self, prior=self.prior._replace(amplitude=self.prior.amplitude / factor))

    def perturbed(self, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Return targets and centres whose fits are draws (Papandreou and Yuille, 2010)."""
        targets, root = self.rows.model.y, self.prior.root
        noise, modes = (rng.standard_normal((len(rows), count)) for rows in (targets, root))
        if self.envelope is not None:
            impulses = rng.standard_normal((len(self.envelope), count))
            modes = self.prior.covariance.modes(self.envelope * impulses)
        return targets + self.sigma * noise, root * modes

    def fit(self, targets: Array, centres: Array) -> Array:
        covariance = self.prior.covariance
        if self.direct:
            start = covariance.images(centres)
            step = self._spectrum.tikhonov(targets - self.rows.forward(start), self.regularization)
            return start + self.rows.function(covariance, *step)
        # From this start, whatever the iterations fail to reach stays as uncertain as the prior.
        penalties, tolerance = self.penalty * covariance.precisions, NEGLIGIBLE_ERROR * self.sigma
        modes, _ = self.normal.fit(targets, centres, penalties, tolerance, centres)
        return covariance.images(modes)

    @cached_property
    def _spectrum(self) -> Spectrum:
        return self.rows.spectrum(self.prior.covariance)
