"""(G + ridge) a = b, by preconditioned conjugate gradients on products that never form G."""

import math
from collections.abc import Callable

import numpy as np

from riesz.checks import Array
from riesz.engines.devices import to_host
from riesz.gram.sites import Sites
from riesz.solvers.fitting.preconditioner import Preconditioner
from riesz.solvers.fitting.problem import Problem

# Given the solution so far, the residual norm at which each column may stop.
Tolerance = Callable[[Array], Array]

# A run of iterations keeps all its directions, and then starts again from the true residual.
RUN, MOST_RUNS = 60, 10
# Products in float32 take half the time, and are trusted to shrink a residual this far.
SINGLE_REDUCTION = 1e-4
# A run that leaves more than this share of the residual has met rounding error.
STALLED = 0.5


def gram_product(problem: Problem, sites: Sites, v: Array) -> Array:
    """Return the weighted Gram matrix times v."""
    return problem.root * sites.product(sites, problem.root * v)


class RidgeSystem:
    """The weighted system, on the vectors that are orthogonal to the free columns."""

    def __init__(self, problem: Problem, ridge: float) -> None:
        self.problem, self.ridge = problem, ridge
        self.precondition = Preconditioner(problem, ridge)
        self.single = problem.sites.radial and problem.sites.definite
        self.products = 0

    def solve(self, b: Array, tolerance: Tolerance) -> tuple[Array, Array, float]:
        """Return a, G a, and the largest ratio of a residual to its tolerance."""
        problem = self.problem
        b = problem.free.remove(b)
        a, image, residual = np.zeros_like(b), np.zeros_like(b), b
        for _ in range(MOST_RUNS):
            trial = a + self._run(residual, a, tolerance)
            trial_image = gram_product(problem, problem.sites, trial)
            remains = problem.free.remove(b - trial_image - self.ridge * trial)
            before, after = _norms(residual), _norms(remains)
            stalled = ((after > STALLED * before) & (after > tolerance(trial))).any()
            better = problem.xp.asarray(after < before)
            a, image = np.where(better, trial, a), np.where(better, trial_image, image)
            residual = np.where(better, remains, residual)
            excess = float((_norms(residual) / tolerance(a)).max())
            if excess <= 1.2 or (stalled and not self.single):
                break
            self.single &= not stalled
        return a, image, excess

    def _run(self, b: Array, start: Array, tolerance: Tolerance) -> Array:
        """Return the combination of conjugate directions that leaves the least residual.

        Conjugate gradients' own iterate is best in the kernel's norm, and its predictions lag
        far behind those of this one.
        """
        problem, initial = self.problem, _norms(b)
        sites = problem.sites.in_single_precision() if self.single else problem.sites
        floor = SINGLE_REDUCTION * self.single * initial
        kept: list[tuple[Array, Array]] = []
        best, least = np.zeros_like(b), b
        residual, direction, alignment = b, 0, problem.xp.ones(b.shape[1])
        for _ in range(RUN):
            step = self.precondition(residual)
            previous, alignment = alignment, _dots(residual, step)
            direction = step + _ratio(alignment, previous) * direction
            image = gram_product(problem, sites, direction) + self.ridge * direction
            image = problem.free.remove(image)
            self.products += 1
            residual = residual - _ratio(alignment, _dots(direction, image)) * image

            source = direction
            for earlier_source, earlier_image in kept:
                overlap = _dots(image, earlier_image)
                source, image = source - overlap * earlier_source, image - overlap * earlier_image
            shrink = _ratio(1, np.sqrt(_dots(image, image)))
            kept.append((source := source * shrink, image := image * shrink))
            length = _dots(least, image)
            best, least = best + length * source, least - length * image

            goal, now = tolerance(start + best), _norms(least)
            if (now <= np.maximum(goal, floor)).all():
                break
            remaining = math.log((now / goal).max()) / math.log((initial / goal).max())
            problem.report(1 - remaining)
        return best


def _dots(u: Array, v: Array) -> Array:
    return np.einsum("ij,ij->j", u, v)


def _norms(u: Array) -> Array:
    return np.sqrt(to_host(_dots(u, u)))


def _ratio(top: Array, bottom: Array) -> Array:
    """Divide, giving 0 for a column that has nothing left to solve."""
    return top / np.where(bottom == 0, np.inf, bottom)
