"""Bands and intervals of the average of the atoms and the stationary kernels."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from riesz.checks import Array
from riesz.inversion.bands import Allowances, NonNegativeBands, SignedBands
from riesz.inversion.design import Estimate
from riesz.inversion.line.atoms.stack import Stack
from riesz.inversion.uncertainty import CHEAP_DRAWS, Limits, possible

# Roots of covariances are kept for reuse, up to this many numbers.
KEPT_NUMBERS = 2**23


@dataclass(frozen=True, eq=False)
class AtomsSpread:
    """The atoms' Gaussian posterior. A curve without atoms has no spread."""

    stack: Stack
    widen: Array  # (curves,): what the standard deviations are multiplied by

    def squared_error(self, weights: Any) -> Array:
        errors = np.zeros((weights.shape[0], len(self.widen)))
        for curve in self.stack.posteriors:
            root = self._root(curve)
            if weights.shape[0] > len(root):  # Points read few nodes each.
                errors[:, curve] = (weights * (weights @ (root @ root.T))).sum(axis=1).clip(0)
            else:
                errors[:, curve] = ((weights @ root) ** 2).sum(axis=1)
        return errors

    def draws(self, curve: int, rng: np.random.Generator) -> Array:
        root = self._root(curve)
        normals = rng.standard_normal((root.shape[1], CHEAP_DRAWS))
        return self.stack.posteriors[curve].values[:, None] + root @ normals

    @cached_property
    def _kept(self) -> dict[int, Array]:
        return {}

    def _root(self, curve: int) -> Array:
        if curve in self._kept:
            return self._kept[curve]
        root = self.widen[curve] * self.stack.posteriors[curve].root()
        if len(self._kept) * root.size < KEPT_NUMBERS:
            self._kept[curve] = root
        return root


@dataclass(frozen=True, eq=False)
class Blend:
    """On each side, the squared reach from the estimate is the weighted mean of the two priors'."""

    allowances: Allowances
    stack: Stack
    stationary: SignedBands | NonNegativeBands
    atoms: SignedBands

    @classmethod
    def of(
        cls, stationary: SignedBands | NonNegativeBands, stack: Stack, sigma: Array, known: bool
    ) -> Self:
        """`sigma` is the stationary kernels' noise level, which the user may have made `known`."""
        first = stationary.allowances
        design, smooth = first.estimate.design, first.estimate.values

        def about(values: Array) -> Allowances:
            plain = np.where(stack.jumping, smooth, values)
            return replace(first, estimate=Estimate(design, values), plain=plain)

        own = about(stack.replacing(smooth, "values"))
        if not known:
            freedom = design.model.freedom - stack.replacing(0 * sigma, "dimension")
            own = replace(own, freedom=np.maximum(freedom, 1))
        widen = np.maximum(own.narrowness(stack.replacing(sigma, "sigma")), 1)
        atoms = SignedBands(own, AtomsSpread(stack, widen))
        return cls(about(stack.blended(smooth, "values")), stack, stationary, atoms)

    def at(self, weights: Any) -> Array:
        """Return f at the points that these rows of weights read, with its jumps sharp."""
        values = weights @ self.allowances.estimate.values + self.stack.beyond_grid(weights)[0]
        return np.maximum(values, self._least)

    def band(self, weights: Any, confidence: float) -> Limits:
        centre = weights @ self.allowances.estimate.values
        below, above = self._reaches(
            centre, [each.band(weights, confidence) for each in self.parts]
        )
        at_jumps = self.allowances.quantile(confidence) * self.stack.beyond_grid(weights)[1] ** 0.5
        centre = self.at(weights)
        low = np.maximum(centre - np.hypot(below, at_jumps), self._least)
        return low, centre + np.hypot(above, at_jumps)

    def interval(self, above: Array, below: Array | None, confidence: float) -> Limits:
        values = self.allowances.estimate.values
        limits = [each.interval(above, below, confidence) for each in self.parts]
        with np.errstate(divide="ignore", invalid="ignore"):
            centre = above @ values if below is None else above @ values / (below @ values)
        down, up = self._reaches(centre, limits)
        bounds = (
            possible(above, below) if self.allowances.options.nonnegative else (-np.inf, np.inf)
        )
        return np.fmax(centre - down, bounds[0]), np.fmin(centre + up, bounds[1])

    def errors(self, curve: int) -> Array:
        share, found = self.stack.shares[curve], []
        for part, weight in [(self.atoms, share), (self.stationary, 1 - share)]:
            if weight:
                errors = part.errors(curve) + part.allowances.estimate.values[:, [curve]]
                errors -= self.allowances.estimate.values[:, [curve]]
                found.append(errors * np.sqrt(weight / errors.shape[1]))
        return np.hstack(found) * np.sqrt(sum(each.shape[1] for each in found))

    @cached_property
    def parts(self) -> list[SignedBands | NonNegativeBands]:
        """Those that have any weight."""
        return [self.atoms, self.stationary][: 1 + bool((self.stack.shares < 1).any())]

    @property
    def _least(self) -> float:
        return 0 if self.allowances.options.nonnegative else -np.inf

    def _reaches(self, centre: Array, limits: list[Limits]) -> Array:
        total, shares = np.zeros((2, *centre.shape)), self.stack.shares
        for (low, high), weight in zip(limits, [shares, 1 - shares], strict=False):
            reaches = np.where(weight > 0, np.maximum([centre - low, high - centre], 0), 0)
            total = np.hypot(total, np.sqrt(weight) * reaches)
        return total
