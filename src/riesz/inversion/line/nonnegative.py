"""The estimate and the posterior of the stationary kernels on a line, under f ≥ 0."""

from dataclasses import dataclass

import numpy as np

from riesz.checks import Array
from riesz.gaussian.mixture import Component, Mixture
from riesz.gaussian.nonnegative import NonNegative
from riesz.inversion.bands import Allowances
from riesz.inversion.line.candidates import Basis
from riesz.inversion.uncertainty import draws_needed, functional_of, representatives

# A kernel this far below the best in log evidence is seldom sampled, so a search can stop there.
SAMPLED_MARGIN = 2.0
# With λ below this share of the largest eigenvalue, the move to f ≥ 0 is lost in rounding.
LEAST_CONSTRAINED = 1e-17

# Posteriors of one curve, each with its share of a mixture.
Sample = list[tuple[NonNegative, float]]


def constrained(part: Component[Basis], curve: int, centre: Array | None = None) -> NonNegative:
    """Return one curve's posterior under f ≥ 0, or its metric about another centre."""
    basis, fit = part.candidate.prior, part.posterior
    least = LEAST_CONSTRAINED * fit.spectrum.eigenvalues.max(initial=0)
    if fit.regularization[curve] < least:
        fit, centre = fit.assuming(np.maximum(fit.regularization, least)), None
    if centre is None:
        centre = basis.values(fit.coefficients[:, [curve]], fit.free_coefficients[:, [curve]])
    return NonNegative(centre, basis.values(*fit.root(curve)), len(basis.root))


def weightiest_modes(mixture: Mixture[Basis]) -> tuple[Array, Array]:
    """Return each curve's f ≥ 0 under its weightiest kernel, and the ‖z‖² of the move to it."""
    weightiest = np.argmax([part.weight for part in mixture.central], axis=0)
    modes = [constrained(mixture.central[at], curve).mode() for curve, at in enumerate(weightiest)]
    return np.hstack([f for f, _ in modes]), np.array([np.sum(z**2) for _, z in modes])


def mean_of_modes(mixture: Mixture[Basis], curve: int) -> Array:
    modes = [share * posterior.mode()[0][:, 0] for posterior, share in _sample(mixture, curve)]
    return np.sum(modes, axis=0)


@dataclass(frozen=True, eq=False)
class Constrained:
    """The posterior under f ≥ 0. It is Student's, since the noise level is estimated."""

    mixture: Mixture[Basis]
    allowances: Allowances
    widen: Array  # (curves,): what the standard deviations are multiplied by
    wanted: Array  # (curves,): whether the stationary kernels have any weight

    def draws(self, curve: int, rng: np.random.Generator) -> Array:
        if not self.wanted[curve]:
            return self.allowances.estimate.values[:, [curve]]
        freedom, found = self.allowances.freedom[curve], []
        count = draws_needed(self.allowances.options.confidence, 3)
        for posterior, share in _sample(self.mixture, curve):
            size = round(share * count)
            scales = self.widen[curve] * np.sqrt(freedom / rng.chisquare(freedom, size))
            steps = rng.standard_normal((posterior.root.shape[1], size)) * scales
            found.append(posterior.nearest(steps)[0])
        return np.hstack(found)

    def profile_ends(
        self, above: Array, below: Array | None, curve: int, confidence: float
    ) -> list[float]:
        functional = functional_of(above, below)
        if not self.wanted[curve]:
            return [functional(self.allowances.estimate.values[:, curve])[0]]
        budget = (self.allowances.quantile(confidence)[curve] * self.widen[curve]) ** 2
        unseen, ends = self.allowances.unseen(curve), []
        for posterior, _ in _sample(self.mixture, curve):
            wider = posterior._replace(root=np.hstack([posterior.root, unseen]))
            ends += wider.profile_interval(functional, budget)
        return ends


def _sample(mixture: Mixture[Basis], curve: int) -> Sample:
    return [(constrained(part, curve), share) for part, share in representatives(mixture, curve)]
