"""A defensive mixture in normal scores, and its fit to weighted points.

The fit is population Monte Carlo: expectation–maximisation on importance-weighted points (Cappé,
Douc, Guillin, Marin and Robert, 2008), whose largest weights are clipped (Koblents and Míguez,
2015). One component is always the measure itself, which bounds the weights (Hesterberg, 1995).
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from riesz.checks import Array
from riesz.engines import linalg
from riesz.measures.scores import normal_quantile
from riesz.runtime.threads import serial_blas

DEFENSIVE = 1 / 16  # the least share of the measure itself
COPIES = (3 / 4, 1 / 8, 1 / 8)  # the shares of a component and of its wider copies
WIDENING = 2**0.5  # the most by which a copy is wider than the last
# The relative variance that a wider spread adds where the target is normal. A proposal that is too
# narrow is far worse than one that is too wide.
INSURANCE = 0.05
POOR = 1 / 2  # a relative variance that the safeguards do not explain
MOST_COMPONENTS, MOST_BIRTHS = 32, 4
STEPS = 6  # of expectation–maximisation in one fit
MOST_FITTED = 2**13  # points; more are thinned


class Component(NamedTuple):
    """A law of mean `centre`, whose principal `axes` are columns with these standard deviations."""

    centre: Array
    axes: Array
    scales: Array

    @classmethod
    def of_factor(cls, centre: Array, factor: Array) -> "Component":
        """That with the covariance FFᵀ. Its narrowest axes come first, where a net is most even."""
        axes, scales, _ = np.linalg.svd(factor, full_matrices=False)
        return cls(centre, axes[:, ::-1], scales[::-1].clip(np.finfo(float).eps))

    @property
    def factor(self) -> Array:
        """The matrix F from standard steps to scores."""
        return self.axes * self.scales

    def whiten(self, Z: Array) -> Array:
        """Rows of scores, in standard deviations from the centre."""
        return (Z - self.centre) @ (self.axes / self.scales)

    def matched(self, Z: Array, weights: Array) -> "Component":
        """The law with the moments of weighted points, shrunk to this one as far as they are noise.

        Of n effective points, the mean has the squared error d/n, and the covariance d(d + 1)/n,
        in this law's units. Each is shrunk by the share of its square that this explains (James
        and Stein, 1961; Ledoit and Wolf, 2004).
        """
        W, weights, dim = self.whiten(Z), weights / weights.sum(), len(self.centre)
        count, mean = 1 / (weights @ weights), weights @ W
        mean *= 1 - dim / max(count * mean @ mean, dim)
        cov = (W - mean).T * weights @ (W - mean)
        shape = cov - np.trace(cov) / dim * np.eye(dim)
        level = (count * np.trace(cov) / dim + 1) / (count + 1)
        noise = level**2 * dim * (dim + 1) / count
        trust = min(1 - noise / max((shape**2).sum(), noise), count / (count + dim))
        root = linalg.cholesky(level * np.eye(dim) + trust * shape)
        return self.of_factor(self.centre + self.factor @ mean, self.factor @ root)

    def halves(self) -> list["Component"]:
        """Two laws, apart along the widest axis, whose even mixture has the same moments."""
        step, scales = self.factor[:, -1] * np.sqrt(0.5), self.scales.copy()
        scales[-1] *= np.sqrt(0.5)
        return [Component(self.centre + sign * step, self.axes, scales) for sign in (-1, 1)]


class Mixture:
    """The standard normal law, and normal components, each with two wider copies for its tails.

    In many dimensions a copy is only 1 + 2/√d times as wide as the last, so that their shells
    still meet. It is not widened beyond the standard law, unless the component itself is.

    Parameters
    ----------
    shares : array
        The first is the standard law's. They are rounded to multiples of a power of 1/2, so that
        each law gets whole nets from the first coordinate of a sequence.
    """

    def __init__(
        self, components: Sequence[Component], shares: Array, insurance: float = INSURANCE
    ) -> None:
        self.components, dim = list(components), len(components[0].centre)
        slots = round(1 / DEFENSIVE) << len(components).bit_length()
        least = np.r_[DEFENSIVE * slots, np.ones(len(components))]
        spare = (shares / shares.sum() * slots - least).clip(0)
        ends = np.rint(np.cumsum(least + spare * (slots - least.sum()) / spare.sum()))
        self.shares = np.diff(ends, prepend=0) / slots
        # A spread of 1 + δ adds 2δ² to the relative variance on each axis.
        widths = min(1 + 2 / np.sqrt(dim), WIDENING) ** np.arange(len(COPIES))[:, None]
        wider = 1 + np.sqrt(insurance / (2 * dim))
        self._scales = [
            wider * np.minimum(widths * c.scales, np.maximum(c.scales**2, 1)) for c in components
        ]
        self._shares = np.r_[self.shares[0], np.outer(self.shares[1:], COPIES).ravel()]

    @serial_blas()
    def scores(self, U: Array) -> Array:
        """The scores for points of a cube with one more axis, the first, which picks the law."""
        Z, picks = normal_quantile(U[:, 1:]), np.searchsorted(np.cumsum(self._shares), U[:, 0])
        numbers, copies = np.divmod(picks - 1, len(COPIES))
        for number, component in enumerate(self.components):
            rows = np.flatnonzero(numbers == number)
            steps = Z[rows] * self._scales[number][copies[rows]]
            Z[rows] = component.centre + steps @ component.axes.T
        return Z

    @serial_blas()
    def log_weights(self, Z: Array) -> Array:
        """The logarithm of the standard normal density over the mixture's."""
        costs = [np.einsum("ij,ij->i", Z, Z)[None] / 2]
        for component, scales in zip(self.components, self._scales, strict=True):
            squares = ((Z - component.centre) @ component.axes) ** 2
            costs.append(scales**-2 @ squares.T / 2 + np.log(scales).sum(1, keepdims=True))
        terms = np.log(self._shares)[:, None] - np.vstack(costs)
        largest = terms.max(0)
        return -costs[0][0] - largest - np.log(np.exp(terms - largest).sum(0))

    @serial_blas()
    def refitted(self, Z: Array, log_weights: Array, variance: float) -> "Mixture":
        """A better mixture for these points, whose weights have this relative variance.

        The more that is, the less normal is the target. Well-sampled components are then halved,
        the safeguards grow, and points that outweigh all others get components of their own.
        """
        heaviest = np.argsort(-log_weights, kind="stable")[:MOST_BIRTHS]
        strays = zip(Z[heaviest], softmax(log_weights)[heaviest], strict=True)
        outweighing = 1 / np.sqrt(len(Z))
        Z, weights = _thinned(Z, clipped(log_weights))
        anchors, shares, dim = self.components, self.shares, Z.shape[1]
        if variance > POOR:
            # Each half needs an effective point for each of its parameters.
            counts = _effective(_memberships(anchors, shares, Z)[1:] * weights)
            able = np.flatnonzero(counts > (dim + 3) * (dim + 4))
            able = able[np.argsort(-counts[able])][: max(MOST_COMPONENTS - len(anchors), 0)]
            parts = [each.halves() if k in able else [each] for k, each in enumerate(anchors)]
            sizes = np.array([1, *map(len, parts)])
            anchors, shares = [c for part in parts for c in part], np.repeat(shares / sizes, sizes)
        components = anchors
        for _ in range(STEPS):
            owned = _memberships(components, shares, Z) * weights
            kept = np.r_[True, owned[1:].sum(1) > 1 / MOST_FITTED]
            if not kept[1:].any():
                return self
            anchors = [anchor for anchor, keep in zip(anchors, kept[1:], strict=True) if keep]
            owned = owned[kept]
            shares = owned.sum(1).clip(1 / MOST_FITTED)
            components = [
                anchor.matched(Z[mine], row[mine])
                for anchor, row in zip(anchors, owned[1:], strict=True)
                for mine in [row > row.max() / MOST_FITTED]
            ]
        for z, weight in strays:
            if weight > outweighing and len(components) < 2 * MOST_COMPONENTS:
                nearest = components[_memberships(components, shares, z[None])[1:].argmax()]
                components = [*components, Component(z, nearest.axes, nearest.scales / 2)]
                shares = np.r_[shares, weight]
        return Mixture(components, shares, np.clip(INSURANCE * variance / POOR, INSURANCE, 1))


def clipped(log_weights: Array) -> Array:
    """Weights that add up to 1, of which the largest √n are made equal."""
    finite = np.sort(log_weights[np.isfinite(log_weights)])
    return softmax(np.minimum(log_weights, finite[-int(np.sqrt(len(finite)))]))


def _effective(weights: Array) -> Array:
    """(Σw)²/Σw² along the last axis: how many equally weighted points these are worth."""
    return weights.sum(-1) ** 2 / ((weights**2).sum(-1) + np.finfo(float).tiny)


def _thinned(Z: Array, weights: Array) -> tuple[Array, Array]:
    """Systematic resampling of the light points, to about `MOST_FITTED` in all."""
    chances = np.minimum(weights * MOST_FITTED, 1)
    kept = np.diff(np.floor(np.cumsum(chances)), prepend=0) > 0
    return Z[kept], weights[kept] / chances[kept]


def _memberships(components: Sequence[Component], shares: Array, Z: Array) -> Array:
    """The chance that each point came from each law, if all were normal."""
    costs = [(Z**2).sum(1) / 2]
    costs += [(c.whiten(Z) ** 2).sum(1) / 2 + np.log(c.scales).sum() for c in components]
    return softmax(np.log(shares)[:, None] - costs, axis=0)
