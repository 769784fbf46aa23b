"""The estimate, bands and intervals on a line under f ≥ 0.

A stationary kernel must compromise between a narrow peak and the emptiness around it. So the
estimate comes from a second search, among kernels whose variance follows a first estimate.
That uses the data twice, and the uncertainty therefore draws on both searches alike.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, reduce
from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import stdtrit

from riesz import factors
from riesz.checks import Array
from riesz.inversion import priors
from riesz.inversion.cone import ZERO, Cone
from riesz.inversion.design import Design
from riesz.inversion.mixture import CAUTIOUS, WIDEST, Component, Mixture, search
from riesz.inversion.problem import Options
from riesz.inversion.spread import Limits, Sampled, draws_needed, reader
from riesz.kernels import Kernel, Matern

# This many components of a mixture, at even quantiles of its weights, stand for all of it.
PICKS = 4
# So a kernel this far below the best in log evidence is not picked, and the search can stop.
PICKED_DROP = 2.0
# A separate peak stays in the estimate if the data ask for it by this many standard deviations.
SIGNIFICANT = 3.0
# On finer grids a second search for every curve would cost far more than the first.
MOST_NODES_TO_FOCUS = 257
# The second search's order of smoothness, its length scales in widths of the domain, and the
# share of the domain over which the first estimate is blurred. That estimate's zeros are kept.
ORDER, LENGTHS, BLUR = 1.5, 4.0 ** np.arange(-4, 2), 0.03

Shares = list[tuple[Cone, float]]


def picks(components: list[Component], curve: int, most: int = PICKS) -> Shares:
    """Return a few components of one curve and their shares, the weightiest first."""
    edges = np.cumsum([part.weight[curve] for part in components])
    picked = np.searchsorted(edges, (np.arange(PICKS) + 0.5) / PICKS * edges[-1])
    indices, counts = np.unique(picked, return_counts=True)
    parts = [(components[i], n / PICKS) for i, n in zip(indices, counts, strict=True)]
    parts.sort(key=lambda pair: -pair[0].weight[curve])
    return [(part.cone(curve), share) for part, share in parts[:most]]


def average_fit(shares: Shares) -> Array:
    total = reduce(np.add, (share * cone.fit()[0] for cone, share in shares))
    return total / sum(s for _, s in shares)


def searched_again(design: Design, options: Options) -> bool:
    return not options.kernel and options.averaged and design.grid.size <= MOST_NODES_TO_FOCUS


def first_estimate(design: Design, mixture: Mixture, options: Options) -> Array:
    """Return the unknowns under the stationary kernels, roughly if a second search follows."""
    most, curves = 1 if searched_again(design, options) else PICKS, range(design.problem.curves)
    return np.hstack([average_fit(picks(mixture.central, curve, most)) for curve in curves])


@dataclass(frozen=True, eq=False)
class Constrained:
    """Bands come from draws, each moved to the nearest non-negative function.

    That move adds a little mass wherever f is zero, which is harmless at one point but adds up
    in an integral. So an interval is the functional's range over all f ≥ 0 whose log density is
    within q²/2 of the best, as for a profile likelihood.
    """

    design: Design
    mixture: Mixture
    options: Options
    values: Array  # the estimate, which every band and interval holds
    widen: Array  # (curves,): what the spread is multiplied by
    unseen: Callable[[int], Array]
    freedom: Array  # (curves,): the degrees of freedom of the noise level
    remembered: dict[int, Shares] = field(default_factory=dict)  # kept only for a single curve

    def focused(self, curve: int) -> Shares:
        """Return the components of the second search, if this problem has one."""
        (axis,) = self.design.grid.axes
        if not searched_again(self.design, self.options):
            return []
        if curve not in self.remembered:
            budget = (SIGNIFICANT * self.widen[curve]) ** 2
            first = picks(self.mixture.central, curve, most=1)[0][0].without_islands(budget)
            ladders = [priors.focused(self._family, axis, first, BLUR, floor=0)]
            candidates, _ = search(
                axis, self.design.model.outputs([curve]), ladders, drop=PICKED_DROP
            )
            shares = picks(Mixture(candidates).spread(CAUTIOUS, WIDEST), 0)
            if len(self.widen) > 1:
                return shares
            self.remembered[curve] = shares
        return self.remembered[curve]

    def band(self, weights: Any, confidence: float) -> Limits:
        low, high = self._sampled.at_nodes(confidence)
        below, above = _steadied(self.values - low), _steadied(high - self.values)
        low = np.where(low > ZERO * self.values.max(axis=0), self.values - below, 0)
        return weights @ low.clip(0), weights @ (self.values + above)

    def interval(self, above: Array, below: Array | None, confidence: float) -> Limits:
        read = reader(above, below)
        quantiles, ends = stdtrit(self.freedom, (1 + confidence) / 2), []
        for curve, values in enumerate(self.values.T):
            found, unseen = [read(values)[0]], self.unseen(curve)
            for cone, _ in self._both(curve):
                padded = np.pad(unseen, [(0, len(cone.root) - cone.nodes), (0, 0)])
                wider = cone._replace(root=np.hstack([cone.root, padded]))
                found += wider.extremes(read, (quantiles[curve] * self.widen[curve]) ** 2)
            ends.append([np.min(found), np.max(found)])
        low, high = np.transpose(ends)
        return np.where(np.isnan(low), -np.inf, low), np.where(np.isnan(high), np.inf, high)

    def _both(self, curve: int) -> Shares:
        return picks(self.mixture.spread(CAUTIOUS, WIDEST), curve) + self.focused(curve)

    @cached_property
    def _family(self) -> list[Kernel]:
        (axis,) = self.design.grid.axes
        return [priors.Tabulated(Matern(ORDER, axis.span * share), axis.knots) for share in LENGTHS]

    @cached_property
    def _sampled(self) -> Sampled:
        return Sampled(self.values, self._draw)

    def _draw(self, curve: int) -> Array:
        rng, freedom, found = np.random.default_rng(self.options.seed), self.freedom[curve], []
        shares = self._both(curve)
        count = draws_needed(self.options.confidence, 3) / sum(share for _, share in shares)
        for cone, share in shares:
            size = round(share * count)
            scales = self.widen[curve] * np.sqrt(freedom / rng.chisquare(freedom, size))
            steps = rng.standard_normal((cone.root.shape[1], size)) * scales
            found.append(cone.nearest(steps)[0][: cone.nodes])
        draws, root = np.hstack(found), self.unseen(curve)
        return np.maximum(draws + root @ rng.standard_normal((root.shape[1], draws.shape[1])), 0)


def _steadied(reach: Array) -> Array:
    """Neighbours steady one another's quantiles, but must not flatten those of a spike."""
    smooth = gaussian_filter1d(reach, factors.BAND_SMOOTHING, axis=0)
    return np.maximum(smooth, factors.BAND_KEPT_REACH * reach)
