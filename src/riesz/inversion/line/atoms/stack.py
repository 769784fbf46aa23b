"""The atoms of each curve in a stack, and their weight beside the stationary kernels."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.special import expit

from riesz.checks import Array
from riesz.inversion.counts import BOLDER, Total
from riesz.inversion.line.atoms.curve import Curve
from riesz.inversion.line.atoms.dictionary import Dictionary
from riesz.inversion.line.atoms.posterior import SLIGHT, AtomsPosterior
from riesz.inversion.line.atoms.rival import Rival
from riesz.inversion.line.atoms.shapes import Shapes
from riesz.inversion.line.design import LineDesign
from riesz.inversion.thresholds import NEGLIGIBLE_ERROR
from riesz.inversion.uncertainty import TEMPERATURE

# A ground has this many cosines, and two more for each value that the data determine.
FEWEST_MODES = 24
# The curves with the most abrupt changes are searched first. The rest are left to the stationary
# kernels once these have won this many more times than they have lost.
PATIENCE = 3
# A signed stack is not searched if its curves times the entries of its reduced matrix exceed this.
# The search would take a minute, where the stationary kernels take a second.
MOST_WORK = 2**25


@dataclass(frozen=True, eq=False)
class Stack:
    """The posteriors of the curves whose atoms have any weight, and every curve's share of them."""

    shapes: Shapes
    posteriors: dict[int, AtomsPosterior]
    shares: Array
    gains: Array  # what the atoms add to the log evidence

    @classmethod
    def of(cls, design: LineDesign, rival: Rival, signed: bool, total: Total) -> Self:
        (axis,), model, operator = design.grid.axes, design.model, design.problem.operator
        shapes = Shapes(axis, continuous=operator.grid(2 * len(axis), 1).size > len(axis))
        modes = min(FEWEST_MODES + round(2 * rival.dimension.max()), len(axis))
        dictionary = Dictionary(shapes, design.beside_baseline, modes)
        y = model.free_columns.remove(model.y)
        posteriors, (shares, gains), lead = {}, np.zeros((2, y.shape[1])), 0
        affordable = not signed or len(shares) * dictionary.matrix.size <= MOST_WORK
        for at in _most_abrupt_first(rival.values) if affordable else []:
            if lead >= PATIENCE or not (rival.values[:, at].any() and rival.cost[at] > -np.inf):
                continue
            curve = Curve(
                dictionary,
                dictionary.stationary,
                y[:, at],
                model.leftover[at],
                model.freedom,
                rival.sigma[at],
                rival.known[at],
                rival.values[:, at],
                rival.dimension[at],
                signed,
            )
            posterior = AtomsPosterior.of(curve, rival.cost[at])
            if total.lost(posterior.values, at) > 1:
                posteriors[at], shares[at] = _keeping(total, curve, at), 1
                continue
            share = expit((rival.cost[at] - posterior.cost) / (2 * TEMPERATURE))
            gains[at] = np.logaddexp(0, (rival.cost[at] - posterior.least) / 2)
            if share > SLIGHT:
                posteriors[at], shares[at] = posterior, share if share < 1 - SLIGHT else 1
            # Under f ≥ 0 an envelope is worth its time. A signed curve must have atoms to be so.
            won = share > 1 / 2 and not (signed and posterior.atoms.counts == (0, 0))
            lead += -1 if won else 1
        return cls(shapes, posteriors, shares, gains)

    def replacing(self, others: Array, name: str) -> Array:
        """Return a copy in which the curves that have a posterior take this attribute from it."""
        found = np.array(others, dtype=float)
        for at, posterior in self.posteriors.items():
            found[..., at] = getattr(posterior, name)
        return found

    @property
    def probabilities(self) -> Array:
        """The atoms' weights in the estimate. Their `shares` of the band are tempered."""
        return np.where(self.shares % 1, -np.expm1(-self.gains), self.shares)

    def blended(self, others: Array, name: str) -> Array:
        return others + self.probabilities * (self.replacing(others, name) - others)

    @cached_property
    def jumping(self) -> Array:
        """Which curves have sharp edges."""
        found = np.zeros(len(self.shares), dtype=bool)
        found[[at for at, each in self.posteriors.items() if len(each.jumps.places)]] = True
        return found

    def beyond_grid(self, basis: Any) -> Array:
        """Return what the grid lacks of the jumps at some points, and their variance there."""
        found = np.zeros((2, basis.shape[0], len(self.shares)))
        for at in np.flatnonzero(self.jumping).tolist():
            found[..., at] = self.posteriors[at].jumps.beyond_grid(self.shapes, basis)
        return found * self.probabilities


def _keeping(total: Total, curve: Curve, at: int) -> AtomsPosterior:
    """Return atoms that keep the counts, sought under less noise and read under the true one."""
    for factor in BOLDER:
        found = AtomsPosterior.of(replace(curve, sigma=curve.sigma / factor), np.inf)
        if total.lost(found.values, at) < NEGLIGIBLE_ERROR:
            break
    return replace(found, sigma=curve.sigma, level=found.level._replace(sigma=curve.sigma))


def _most_abrupt_first(values: Array) -> list[int]:
    """Order the curves by their steepest slope over their typical one."""
    slopes = abs(np.diff(values, axis=0))
    return np.argsort(slopes.mean(axis=0) / (slopes.max(axis=0) + 1e-290), kind="stable").tolist()
