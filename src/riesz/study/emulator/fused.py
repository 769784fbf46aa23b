"""An emulator that leans on that of a coarse model: y = ρ·coarse + a discrepancy.

This is the form of Kennedy and O'Hagan (2000). The coarse emulator is a known function here, so
whatever it gets wrong shows in the left-out residuals of the fine runs.
"""

from typing import NamedTuple

import numpy as np

from riesz.checks import Array
from riesz.gaussian.tolerances import TINY
from riesz.runtime.threads import serial_blas
from riesz.study.emulator.emulator import Emulator
from riesz.study.emulator.space import Space
from riesz.surrogates import metric
from riesz.surrogates.design import Design

LEAST_GAIN = 1.5  # by which a coarse model must cut the left-out error to be used
SLOPE_ERRORS = 1.96  # standard errors of ρ in its doubt, since doubts set a 95% half-width


class Relation(NamedTuple):
    """For each output, ρ, and the left-out errors of a surrogate of y and of y − ρ·coarse."""

    slopes: Array
    alone: Array
    together: Array

    @property
    def gain(self) -> float:
        """The factor by which the coarse model cuts the error of a typical output."""
        varied = self.alone > 0
        shares = (self.together[varied] / self.alone[varied]) ** 2
        return float(shares.mean().clip(np.finfo(float).eps) ** -0.5) if varied.any() else 1.0


@serial_blas()
def left_out(space: Space, X: Array, rows: Array) -> Array:
    """The residuals of one quick surrogate that all rows share, or of the mean in many inputs."""
    centred = rows - rows.mean(1, keepdims=True)
    sizes = np.abs(centred).max(1)
    if (varied := sizes > 0).any() and X.shape[1] <= metric.FAMILY.most_dim:
        design = Design(space.hermite, space.at_points(X).coordinates)
        with np.errstate(all="ignore"):
            fit = metric.fit(design, centred[varied] / sizes[varied, None], None)
        centred[varied] = fit.left_out_residuals * sizes[varied, None]
    return centred


def relation(space: Space, X: Array, fine: Array, coarse: Array) -> Relation:
    """ρ is the slope between the residuals, since only what a surrogate misses needs explaining."""
    ours, theirs = np.split(left_out(space, X, np.vstack([fine, coarse])), 2)
    alone, sizes = np.hypot.reduce(ours, axis=1), np.hypot.reduce(theirs, axis=1)
    sizes[sizes == 0] = np.inf
    slopes = (ours * (theirs / sizes[:, None])).sum(1) / sizes
    together = np.hypot.reduce(ours - slopes[:, None] * theirs, axis=1)
    return Relation(slopes, alone / np.sqrt(len(X)), together / np.sqrt(len(X)))


class Fused(Emulator):
    """Its components are those of the coarse emulator, and then those of the discrepancy's.

    `unseen` is the coarse emulator's error at each fine run, beyond what it shows there for having
    been fitted to the same point. `known` has the coarse components at the fine runs.
    """

    def __init__(
        self,
        alone: Emulator,
        coarse: Emulator,
        rest: Emulator,
        slopes: Array,
        unseen: Array,
        known: Array,
    ) -> None:
        self._parts, self.space, self.limits = (coarse, rest), alone.space, alone.limits
        self.centre = slopes * coarse.centre + rest.centre
        self.loadings = np.hstack([slopes[:, None] * coarse.loadings, rest.loadings])
        self.left_out, self.residuals = rest.left_out + slopes[:, None] * unseen, rest.residuals
        self.is_checked = rest.is_checked
        # The coarse part need be integrated no more closely than the discrepancy is known.
        errors = np.hypot.reduce(rest.loadings * rest.component_errors, axis=1)[:, None]
        sizes = np.abs(slopes[:, None] * coarse.loadings)
        floors = np.divide(errors, sizes, out=np.ones_like(sizes), where=sizes > errors).min(0)
        self.component_errors = np.r_[coarse.component_errors.clip(floors), rest.component_errors]
        # Of n runs with an error e, ρ has the relative standard error e/(σ√n).
        self._middles = known.mean(1, keepdims=True)
        spreads = np.hypot.reduce(self.loadings[:, : len(known)] @ (known - self._middles), axis=1)[
            :, None
        ]
        shares = np.divide(errors, spreads, out=np.ones_like(errors), where=spreads > errors)
        self._slope_errors = SLOPE_ERRORS * (shares * sizes).sum(0) / sizes.sum(0).clip(TINY)

    @property
    def method(self) -> str:
        return f"cheap+{self._parts[1].method}"

    def components_at(self, X: Array) -> Array:
        return np.vstack([part.components_at(X) for part in self._parts])

    def components(self, U: Array) -> Array:
        return np.vstack([part.components(U) for part in self._parts])

    def doubts(self, U: Array) -> Array:
        return self._joined([part.doubts(U) for part in self._parts], self._parts[0].components(U))

    def doubts_at(self, X: Array) -> Array:
        return self._joined(
            [part.doubts_at(X) for part in self._parts], self._parts[0].components_at(X)
        )

    def _joined(self, doubts: list[Array], coarse: Array) -> Array:
        """Those of both parts, whose numbers differ on a grid, and last the error in ρ."""
        most = 1 + max(map(len, doubts))
        joined = np.hstack([np.pad(it, [(0, most - len(it)), (0, 0), (0, 0)]) for it in doubts])
        joined[-1, : len(coarse)] = self._slope_errors[:, None] * (coarse - self._middles)
        return joined
