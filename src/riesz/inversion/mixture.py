"""The posterior on a line: a mixture of Gaussians over kernels and λ."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import softmax

from riesz.checks import Array
from riesz.engines.threads import serial_blas, slices
from riesz.inversion.candidates import Candidate
from riesz.solvers.nonnegative import project
from riesz.solvers.spectral import Solution

# Kernels below this share of the weight change neither the estimate nor its band.
SLIGHT = 1e-3
# Non-negative fits and draws come from this many components, picked in proportion to weight.
PICKS = 20
# Functionals are read in blocks of about this many numbers.
BLOCK = 2**20


class Component(NamedTuple):
    candidate: Candidate
    solution: Solution
    weight: Array  # (curves,)

    def mean(self) -> Array:
        return self.candidate.fitted(self.solution)

    def root(self, curve: int) -> Array:
        return self.candidate.unknowns(*self.solution.root(curve))


@dataclass(frozen=True, eq=False)
class Mixture:
    """Each curve has its own weights, λ and noise. The factorisations are shared."""

    components: list[Component]

    @classmethod
    def of(cls, candidates: list[Candidate]) -> Self:
        scores = np.array([candidate.score for candidate in candidates])
        kept = np.flatnonzero(softmax(scores, axis=0).max(axis=1) > SLIGHT)
        return cls(
            [
                Component(candidates[index], solution, weight * share)
                for index, weight in zip(kept, softmax(scores[kept], axis=0), strict=True)
                for solution, share in candidates[index].over_regularization()
            ]
        )

    @cached_property
    def mean(self) -> Array:
        """The posterior mean of f at the nodes and of the baseline's coefficients."""
        return sum(part.weight * part.mean() for part in self.components)

    @cached_property
    def noise(self) -> Array:
        return np.sqrt(sum(part.weight * part.solution.noise**2 for part in self.components))

    @cached_property
    def effective_dimension(self) -> Array:
        return sum(
            part.weight * (part.solution.effective_dimension + part.candidate.null.shape[1])
            for part in self.components
        )

    @serial_blas()
    def squared_error(self, values: Array, weights: Any) -> Array:
        """Return the posterior mean of (weights @ (f − values))², for each row and curve."""
        errors = np.zeros((weights.shape[0], values.shape[1]))
        for rows in slices(len(errors), BLOCK // max(values.shape)):
            block = weights[rows]
            centre = block @ values
            for candidate, solution, weight in self.components:
                functionals = candidate.functionals(block)
                offset = solution.read(*functionals) - centre
                errors[rows] += weight * (solution.variance(*functionals) + offset**2)
        return errors

    def picks(self, curve: int) -> list[tuple[Component, float]]:
        """Return a few components and their shares, which stand for all in one curve."""
        edges = np.cumsum([part.weight[curve] for part in self.components])
        picked = np.searchsorted(edges, (np.arange(PICKS) + 0.5) / PICKS * edges[-1])
        indices, counts = np.unique(picked, return_counts=True)
        return [(self.components[i], n / PICKS) for i, n in zip(indices, counts, strict=True)]

    def nonnegative_mean(self, nodes: int) -> Array:
        """Return the average of the components' constrained fits."""
        means: dict[int, Array] = {}
        total = np.zeros(self.mean.shape)
        for curve in range(total.shape[1]):
            for part, share in self.picks(curve):
                if id(part) not in means:
                    means[id(part)] = part.mean()
                point = means[id(part)][:, [curve]]
                total[:, curve] += share * project(point, part.root(curve), nodes)[0][:, 0]
        return total

    @serial_blas()
    def nonnegative_draws(
        self, curve: int, count: int, widen: float, freedom: float, rng: np.random.Generator
    ) -> Array:
        """Return draws of f that are moved to the nearest non-negative function."""
        draws = []
        for part, share in self.picks(curve):
            root, nodes, size = part.root(curve), len(part.candidate.factor), round(share * count)
            scales = widen * np.sqrt(freedom / rng.chisquare(freedom, size))
            steps = rng.standard_normal((root.shape[1], size)) * scales
            draws.append(project(part.mean()[:, [curve]] + root @ steps, root, nodes)[0][:nodes])
        return np.hstack(draws)
