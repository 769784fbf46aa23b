"""The posterior on a line: a mixture of Gaussians over kernels and λ."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import softmax

from riesz.checks import Array
from riesz.engines.threads import parallel_map, serial_blas, slices
from riesz.gram.rows import Rows
from riesz.inversion.candidates import Candidate
from riesz.inversion.cone import Cone
from riesz.inversion.search import DROP, best_rung, climb
from riesz.operators import Axis
from riesz.solvers.spectral import Solution

# Kernels below this share of the weight change neither the estimate nor its band.
SLIGHT = 1e-3
# With no more rows than this, a kernel is tried faster than a thread can take it over.
FEW_ROWS = 100
# Functionals are read in blocks of about this many numbers.
BLOCK = 2**20


class Component(NamedTuple):
    candidate: Candidate
    solution: Solution
    weight: Array  # (curves,)

    def cone(self, curve: int) -> Cone:
        """Return one curve's posterior, ready for the constraint f ≥ 0."""
        candidate, fit = self.candidate, self.solution
        mean = candidate.unknowns(fit.coefficients[:, [curve]], fit.free_coefficients[:, [curve]])
        return Cone(mean, candidate.unknowns(*fit.root(curve)), len(candidate.factor))


def search(
    axis: Axis,
    rows: Rows,
    noise: Array | None,
    ladders: list[Any],
    starts: dict[int, int] | None = None,
) -> tuple[list[Candidate], dict[int, int]]:
    """Return the kernels tried, and where to start on a finer grid in the families that matter."""
    rungs = starts or {family: 2 * len(ladder) // 3 for family, ladder in enumerate(ladders)}

    def explore(family: int, floor: float) -> dict[int, Candidate]:
        # The splines share the prior weight of one family.
        ladder, prior = ladders[family], 1 / max(len(ladders[family]), 3)
        attempt = partial(Candidate.of, axis=axis, rows=rows, noise=noise, prior=prior)
        return climb(attempt, ladder, rungs[family], floor, DROP)

    tried: dict[int, dict[int, Candidate]] = {}
    run, floor = parallel_map if len(rows.features) > FEW_ROWS else map, -np.inf
    for pair in slices(len(rungs), 2):
        families = list(rungs)[pair]
        tried.update(zip(families, run(partial(explore, floor=floor), families), strict=True))
        floor = max(best_rung(found)[1] for found in tried.values()) - DROP
    tops = {family: best_rung(found) for family, found in tried.items()}
    # A coarse grid hides roughness, so the two roughest families always go on.
    starts = {family: rung for family, (rung, top) in tops.items() if family < 2 or top >= floor}
    return [candidate for found in tried.values() for candidate in found.values()], starts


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
        return sum(weight * candidate.fitted(fit) for candidate, fit, weight in self.components)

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
