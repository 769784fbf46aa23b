"""A net stretched into the tails of its inputs, where a surrogate would otherwise extrapolate.

On each continuous axis, the normal score z goes to t = z + εz(1 − z²/R²)², for |z| < R. That widens
the law by 1 + ε about its centre, and fades out so that models stay defined: the first thousand
points reach about 4 deviations, where a plain net reaches 3.3. A point weighs Π φ(t)t′(z)/φ(z), as
in importance sampling (Owen, *Monte Carlo Theory, Methods and Examples*, chapter 9).
"""

from typing import Any, NamedTuple

import numpy as np

from riesz.checks import Array
from riesz.measures import Independent, Measure, Sphere
from riesz.measures.base import inside_cube
from riesz.measures.scores import normal_cdf, normal_quantile
from riesz.points.sobol import sobol
from riesz.study.designs.strata import Strata

REACH = 5.0  # R
# ε√k on k axes. The logarithms of the weights then have a variance of about 2kε², whatever k.
STRENGTH = 0.6
MOST_AXES = 16  # with more, no one axis gains enough to make up for the uneven weights
FAR_SCORE, FAR_WEIGHT = 3.0, 0.5  # beyond either, a model that fails is not blamed for it


class Stretch:
    """The map of the unit cube. False if it moves nothing."""

    def __init__(self, measure: Measure) -> None:
        axes = np.flatnonzero(_has_ends(measure))
        self._axes = axes if len(axes) <= MOST_AXES and STRENGTH else axes[:0]
        self._excess = STRENGTH / np.sqrt(max(len(axes), 1))

    def __bool__(self) -> bool:
        return bool(len(self._axes))

    def of_quantiles(self, U: Array) -> tuple[Array, Array]:
        """Where these points of the cube go, and the logarithms of their weights."""
        U = U.copy(order="K")
        scores, log_weights = self._of_scores(normal_quantile(U[:, self._axes]))
        U[:, self._axes] = normal_cdf(scores)
        return U, log_weights

    def is_far(self, U: Array, log_weights: Array) -> Array:
        """Whether each point that it moved lies where a plain net has far fewer."""
        beyond = np.abs(normal_quantile(U[:, self._axes])).max(1) > FAR_SCORE
        return beyond | (log_weights < np.log(FAR_WEIGHT))

    def origins(self, U: Array) -> Array:
        """The points of the cube that went to these quantiles, to six digits."""
        table, U = np.linspace(-REACH, REACH, 2**12), U.copy()
        found = normal_quantile(inside_cube(U[:, self._axes]))
        moved = self._of_scores(table[:, None])[0][:, 0]
        U[:, self._axes] = normal_cdf(found + np.interp(found, moved, table - moved))
        return U

    def _of_scores(self, Z: Array) -> tuple[Array, Array]:
        depth = np.minimum((Z / REACH) ** 2, 1)
        scores = Z * (1 + self._excess * (1 - depth) ** 2)
        slopes = 1 + self._excess * (1 - depth) * (1 - 5 * depth)
        return scores, ((Z**2 - scores**2) / 2 + np.log(slopes)).sum(1)


class Points(NamedTuple):
    """Points X that a measure maps from U, and the logarithms of their weights."""

    X: Array
    U: Array
    log_weights: Array


class StretchedNet:
    """A scrambled Sobol' sequence, stretched into the tails and stratified on rare values.

    Examples
    --------
    >>> from riesz import Normal
    >>> X, _, log_weights = StretchedNet(Normal(0, 1), 0).points(0, 256)
    >>> float(X.std().round(1)), float(np.mean(np.exp(log_weights) * X[:, 0] ** 2).round(1))
    (1.5, 1.0)
    """

    def __init__(self, measure: Measure, rng: Any) -> None:
        self.measure, self.sequence = measure, sobol(measure.unit_dim, rng)
        self.stretch, self.strata = Stretch(measure), Strata(measure)

    def points(self, start: int, stop: int) -> Points:
        """The points with these indices."""
        U, of_stretch = self.stretch.of_quantiles(self.sequence.coordinates(start, stop).T)
        U, of_strata = self.strata.of_quantiles(U)
        return Points(self.measure.from_unit(U), U, of_stretch + of_strata)


def _has_ends(measure: Measure) -> Array:
    """For each axis of the cube, whether it is continuous and its ends are those of an input."""
    if isinstance(measure, Independent):
        return np.concatenate([_has_ends(part) for part in measure.parts])
    return ~measure.discrete_axes & (not isinstance(measure, Sphere))
