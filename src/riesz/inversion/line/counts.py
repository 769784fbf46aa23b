"""Keeping a fit to sparse counts from losing them.

Counts are fitted as Gaussian data whose variances are the last fit. Under that law it costs only N
in χ² to leave N counts unexplained, although Poisson's law forbids it. A stationary prior pays more
than that for the empty rows, so its evidence would prefer f = 0. The greatest likelihood has the
total of the data, so a fit may fall short of that by no more than its standard deviation.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from riesz.checks import Array
from riesz.gaussian.evidence import evidence_at
from riesz.gaussian.mixture import Candidate, Mixture
from riesz.inversion.line.averaging import posterior_mean
from riesz.inversion.line.candidates import Basis
from riesz.inversion.line.design import LineDesign
from riesz.inversion.thresholds import NEGLIGIBLE_ERROR


@dataclass(frozen=True, eq=False)
class Total:
    """f and its best baseline fall short of each curve's total by `measured − weights @ f`."""

    measured: Array
    weights: Array
    deviation: Array  # infinite unless the data are counts

    @classmethod
    def of(cls, design: LineDesign) -> Self:
        problem = design.problem
        if not problem.counts:
            none = np.zeros(problem.curves)
            return cls(none, np.zeros(design.grid.size), none + np.inf)
        ones = np.c_[np.broadcast_to(problem.slope, len(problem.x)) != 0]
        whitened = ones / np.sqrt(problem.noise.weights)[:, None]
        rows = problem.noise.whiten_transposed(problem.model(None).free_columns.remove(whitened))
        deviation = problem.sigma * np.linalg.norm(whitened)
        return cls(rows[:, 0] @ problem.y, design.adjoint(rows)[:, 0], deviation)

    def lost(self, values: Array, curves: int | slice = slice(None)) -> Array:
        """Return by how many deviations each of these curves falls short."""
        return (self.measured[curves] - self.weights @ values) / self.deviation[curves]

    def kept_by(self, mixture: Mixture[Basis]) -> Mixture[Basis]:
        """Return the mixture with λ lowered, for the curves whose counts it loses."""
        if not (losing := self.lost(posterior_mean(mixture)) > 1).any():
            return mixture
        return Mixture([self._lowered(each, losing) for each in mixture.candidates])

    def _lowered(self, first: Candidate[Basis], losing: Array) -> Candidate[Basis]:
        """Take the greatest λ that keeps the counts. Its score pays for the move."""
        found, spectrum = first, first.spectrum
        for level in np.log(first.levels[::2]):
            if (level < found.centre).any():
                lost = self.lost(first.prior.fitted(found.posterior()))
                losing = losing & (lost > NEGLIGIBLE_ERROR)
                if not losing.any():
                    break
                lower = np.minimum(found.centre, level)
                found = replace(found, centre=np.where(losing, lower, found.centre))
        before, after = (evidence_at(spectrum, np.exp(c.centre))[-1] for c in (first, found))
        spread = np.where(found.centre < first.centre, 0, first.spread)
        return replace(found, score=first.score + after - before, spread=spread)
