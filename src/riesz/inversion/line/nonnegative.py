"""The estimate and the posterior on a line under f ≥ 0.

A stationary kernel must compromise between a narrow peak and the emptiness around it. So the
estimate comes from a second search, among kernels whose variance follows a first estimate, as in
reweighted least squares. That uses the data twice, so the uncertainty draws on both searches.
"""

from dataclasses import dataclass, field
from functools import cached_property, reduce

import numpy as np
from scipy.special import stdtrit

from riesz.checks import Array
from riesz.gaussian.mixture import Component, Mixture, systematic_sample
from riesz.gaussian.nonnegative import NonNegative
from riesz.inversion.bands import Allowances
from riesz.inversion.line import priors
from riesz.inversion.line.candidates import Basis, search
from riesz.inversion.line.design import LineDesign
from riesz.inversion.line.refinement import FINEST_FOR_PEAKS
from riesz.inversion.line.small_peaks import without_small_peaks
from riesz.inversion.problem import Options
from riesz.inversion.thresholds import significant
from riesz.inversion.uncertainty import SAMPLE_SIZE, draws_needed, functional_of, representatives
from riesz.kernels import Kernel, Matern

# A kernel this far below the best in log evidence is seldom sampled, so a search can stop there.
SAMPLED_MARGIN = 2.0
# The second search's order of smoothness, and the share of the domain over which the first
# estimate is blurred. That estimate's zeros are kept.
ORDER, BLUR = 1.5, 0.03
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


def mean_of_modes(sample: Sample) -> Array:
    total = reduce(np.add, (share * posterior.mode()[0] for posterior, share in sample))
    return total / sum(share for _, share in sample)


def is_reweighted(design: LineDesign, options: Options) -> bool:
    return not options.kernel and options.averaged and design.grid.size <= FINEST_FOR_PEAKS


def first_estimate(design: LineDesign, mixture: Mixture[Basis], options: Options) -> Array:
    """Return f under the stationary kernels, roughly if a second search follows."""
    most, curves = 1 if is_reweighted(design, options) else None, range(design.problem.curves)
    return np.hstack([mean_of_modes(_central(mixture, curve, most)) for curve in curves])


@dataclass(frozen=True, eq=False)
class Searches:
    """The posteriors of each curve, under the stationary kernels and under the reweighted ones."""

    design: LineDesign
    mixture: Mixture[Basis]
    options: Options
    widen: Array  # (curves,): the factor on the noise level
    remembered: dict[int, Sample] = field(default_factory=dict)  # kept only for a single curve

    def second(self, curve: int) -> Sample:
        """Return the posteriors of the second search, if this problem has one."""
        if not is_reweighted(self.design, self.options):
            return []
        if curve in self.remembered:
            return self.remembered[curve]
        (axis,), ((weightiest, _),) = self.design.grid.axes, _central(self.mixture, curve, 1)
        first = without_small_peaks(weightiest, (significant() * self.widen[curve]) ** 2)
        family = priors.modulated(self._family, axis, first, BLUR)
        found, _ = search(axis, self.design.model.outputs([curve]), [family], margin=SAMPLED_MARGIN)
        sample = _tempered(Mixture(found), 0)
        if len(self.widen) == 1:
            self.remembered[curve] = sample
        return sample

    def both(self, curve: int) -> Sample:
        return _tempered(self.mixture, curve) + self.second(curve)

    @cached_property
    def _family(self) -> list[Kernel]:
        (axis,) = self.design.grid.axes
        lengths = priors.lengths(axis)[1::2]
        return [priors.Tabulated(Matern(ORDER, length), axis.knots) for length in lengths]


@dataclass(frozen=True, eq=False)
class Constrained:
    """The posterior under f ≥ 0. It is Student's, since the noise level is estimated."""

    searches: Searches
    allowances: Allowances
    widen: Array  # (curves,): what the standard deviations are multiplied by

    def draws(self, curve: int, rng: np.random.Generator) -> Array:
        sample, freedom, found = self.searches.both(curve), self.allowances.freedom[curve], []
        count = draws_needed(self.searches.options.confidence, 3) / sum(
            share for _, share in sample
        )
        for posterior, share in sample:
            size = round(share * count)
            scales = self.widen[curve] * np.sqrt(freedom / rng.chisquare(freedom, size))
            steps = rng.standard_normal((posterior.root.shape[1], size)) * scales
            found.append(posterior.nearest(steps)[0])
        return np.hstack(found)

    def profile_ends(
        self, above: Array, below: Array | None, curve: int, confidence: float
    ) -> list[float]:
        quantile = stdtrit(self.allowances.freedom[curve], (1 + confidence) / 2)
        budget = (quantile * self.widen[curve]) ** 2
        unseen, ends = self.allowances.unseen(curve), []
        for posterior, _ in self.searches.both(curve):
            wider = posterior._replace(root=np.hstack([posterior.root, unseen]))
            ends += wider.profile_interval(functional_of(above, below), budget)
        return ends


def _central(mixture: Mixture[Basis], curve: int, most: int | None) -> Sample:
    sample = systematic_sample(mixture.central, curve, SAMPLE_SIZE)[:most]
    return [(constrained(part, curve), share) for part, share in sample]


def _tempered(mixture: Mixture[Basis], curve: int) -> Sample:
    return [(constrained(part, curve), share) for part, share in representatives(mixture, curve)]
