"""The estimate, bands and intervals on a line under f ≥ 0.

A stationary kernel must compromise between a narrow peak and the emptiness around it. So the
estimate comes from a second search, among kernels whose variance follows a first estimate, as in
reweighted least squares. That uses the data twice, so the uncertainty draws on both searches.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial, reduce
from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import stdtrit

from riesz import factors
from riesz.checks import Array
from riesz.gaussian.mixture import Component, Mixture, systematic_sample
from riesz.gaussian.nonnegative import NonNegative
from riesz.inversion.line import priors
from riesz.inversion.line.candidates import Basis, search
from riesz.inversion.line.design import Design
from riesz.inversion.line.small_peaks import ZERO, without_small_peaks
from riesz.inversion.problem import Options
from riesz.inversion.uncertainty import (
    SAMPLE_SIZE,
    Limits,
    Quantiles,
    draws_needed,
    functional_of,
    possible,
    representatives,
)
from riesz.kernels import Kernel, Matern

# A kernel this far below the best in log evidence is seldom sampled, so a search can stop there.
SAMPLED_MARGIN = 2.0
# A separate peak stays in the estimate if the data ask for it by this many standard deviations.
SIGNIFICANT = 3.0
# On finer grids a second search for every curve would cost far more than the first.
MOST_NODES_TO_REWEIGHT = 257
# The second search's order of smoothness, its length scales in widths of the domain, and the
# share of the domain over which the first estimate is blurred. That estimate's zeros are kept.
ORDER, LENGTHS, BLUR = 1.5, 4.0 ** np.arange(-4, 2), 0.03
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
        centre = basis.unknowns(fit.coefficients[:, [curve]], fit.free_coefficients[:, [curve]])
    return NonNegative(centre, basis.unknowns(*fit.root(curve)), len(basis.root))


def mean_of_modes(sample: Sample) -> Array:
    total = reduce(np.add, (share * posterior.mode()[0] for posterior, share in sample))
    return total / sum(share for _, share in sample)


def is_reweighted(design: Design, options: Options) -> bool:
    return not options.kernel and options.averaged and design.grid.size <= MOST_NODES_TO_REWEIGHT


def first_estimate(design: Design, mixture: Mixture[Basis], options: Options) -> Array:
    """Return the unknowns under the stationary kernels, roughly if a second search follows."""
    most, curves = 1 if is_reweighted(design, options) else None, range(design.problem.curves)
    return np.hstack([mean_of_modes(_central(mixture, curve, most)) for curve in curves])


@dataclass(frozen=True, eq=False)
class NonNegativeUncertainty:
    """Bands come from draws, each moved to the nearest non-negative function.

    That move adds a little mass wherever f is zero, which is harmless at one point but adds up
    in an integral. So intervals are profiled.
    """

    design: Design
    mixture: Mixture[Basis]
    options: Options
    values: Array  # the estimate, which every band and interval holds
    widen: Array  # (curves,): what the standard deviations are multiplied by
    unseen: Callable[[int], Array]
    freedom: Array  # (curves,): the degrees of freedom of the noise level
    remembered: dict[int, Sample] = field(default_factory=dict)  # kept only for a single curve

    def reweighted(self, curve: int) -> Sample:
        """Return the posteriors of the second search, if this problem has one."""
        if not is_reweighted(self.design, self.options):
            return []
        if curve in self.remembered:
            return self.remembered[curve]
        (axis,), ((weightiest, _),) = self.design.grid.axes, _central(self.mixture, curve, 1)
        first = without_small_peaks(weightiest, (SIGNIFICANT * self.widen[curve]) ** 2)
        family = priors.modulated(self._family, axis, first, BLUR)
        found, _ = search(axis, self.design.model.outputs([curve]), [family], margin=SAMPLED_MARGIN)
        sample = _tempered(Mixture(found), 0)
        if len(self.widen) == 1:
            self.remembered[curve] = sample
        return sample

    def band(self, weights: Any, confidence: float) -> Limits:
        """Neighbouring nodes steady one another's quantiles, and a spike may be misplaced."""
        low, high = self._of_draws.at_nodes(confidence)
        smooth = partial(gaussian_filter1d, sigma=factors.BAND_SMOOTHING, axis=0)
        positive = low > ZERO * self.values.max(axis=0)
        lowest = np.where(positive, self.values - smooth(self.values - low), 0)
        return weights @ lowest.clip(0), weights @ (self.values + smooth(high - self.values))

    def interval(self, above: Array, below: Array | None, confidence: float) -> Limits:
        functional = functional_of(above, below)
        budgets, ends = (stdtrit(self.freedom, (1 + confidence) / 2) * self.widen) ** 2, []
        for curve, values in enumerate(self.values.T):
            found, unseen = [functional(values)[0]], self.unseen(curve)
            for posterior, _ in self._both(curve):
                padded = np.pad(unseen, [(0, len(posterior.root) - posterior.size), (0, 0)])
                wider = posterior._replace(root=np.hstack([posterior.root, padded]))
                found += wider.profile_interval(functional, budgets[curve])
            ends.append([np.min(found), np.max(found)])
        (low, high), (least, most) = np.transpose(ends), possible(above, below)
        # An end is NaN where f = 0 is plausible. A ratio can then be anything that f ≥ 0 allows.
        return np.fmax(low, least), np.fmin(high, most)

    def _both(self, curve: int) -> Sample:
        return _tempered(self.mixture, curve) + self.reweighted(curve)

    @cached_property
    def _family(self) -> list[Kernel]:
        (axis,) = self.design.grid.axes
        return [priors.Tabulated(Matern(ORDER, axis.span * share), axis.knots) for share in LENGTHS]

    @cached_property
    def _of_draws(self) -> Quantiles:
        return Quantiles(self.values, self._draw)

    def _draw(self, curve: int) -> Array:
        """The draws are Student's, since the noise level is estimated."""
        rng, freedom, found = np.random.default_rng(self.options.seed), self.freedom[curve], []
        sample = self._both(curve)
        count = draws_needed(self.options.confidence, 3) / sum(share for _, share in sample)
        for posterior, share in sample:
            size = round(share * count)
            scales = self.widen[curve] * np.sqrt(freedom / rng.chisquare(freedom, size))
            steps = rng.standard_normal((posterior.root.shape[1], size)) * scales
            found.append(posterior.nearest(steps)[0][: posterior.size])
        draws, root = np.hstack(found), self.unseen(curve)
        return np.maximum(draws + root @ rng.standard_normal((root.shape[1], draws.shape[1])), 0)


def _central(mixture: Mixture[Basis], curve: int, most: int | None) -> Sample:
    sample = systematic_sample(mixture.central, curve, SAMPLE_SIZE)[:most]
    return [(constrained(part, curve), share) for part, share in sample]


def _tempered(mixture: Mixture[Basis], curve: int) -> Sample:
    return [(constrained(part, curve), share) for part, share in representatives(mixture, curve)]
