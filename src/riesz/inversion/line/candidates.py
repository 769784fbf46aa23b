"""The kernels that the data on a line support, each with λ integrated out."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from riesz.checks import Array
from riesz.engines import linalg
from riesz.gaussian.factorizations.choice import factorize
from riesz.gaussian.gram import Features
from riesz.gaussian.grid_search import NEGLIGIBLE_EVIDENCE, best_of, hill_climb
from riesz.gaussian.mixture import Candidate
from riesz.gaussian.model import LinearModel
from riesz.gaussian.posterior import Posterior
from riesz.gaussian.request import Request
from riesz.gaussian.spectral_posterior import SpectralPosterior
from riesz.gaussian.spectrum import Spectrum
from riesz.inversion.roots import INDEPENDENT, root_at_nodes
from riesz.kernels import Kernel
from riesz.operators import Axis
from riesz.runtime.threads import parallel_map, slices

# Unpenalised functions are ruled out unless the data fix them to this share of their size.
DETERMINED = 0.2
# A finer grid is dearer, so beside the two roughest families only this many go on to it.
CARRIED = 2
# With no more rows than this, a kernel is tried faster than a thread can take it over.
FEW_ROWS = 100


@dataclass(frozen=True, eq=False)
class Basis:
    """A kernel at the nodes: f = root @ c + null @ d, where only c is penalised.

    The free coefficients of a fit are the baseline's, of which there are `baseline`, and then d.
    """

    kernel: Kernel
    root: Array
    null: Array
    baseline: int

    def values(self, penalised: Array, free: Array) -> Array:
        """Return the values of f at the nodes."""
        return self.root @ penalised + self.null @ free[self.baseline :]

    def fitted(self, posterior: Posterior) -> Array:
        """Return those of a fit, with one column for each curve."""
        return self.values(posterior.coefficients, posterior.free_coefficients)

    def functionals(self, weights: Array) -> tuple[Array, Array]:
        """Turn weights on the nodes into weights on the penalised and the free coefficients."""
        baseline = np.zeros((weights.shape[0], self.baseline))
        return weights @ self.root, np.hstack([baseline, weights @ self.null])


def candidate(
    kernel: Kernel, axis: Axis, model: LinearModel[Features], probability: float
) -> Candidate[Basis]:
    """Give the model of the values at the nodes this kernel as its prior."""
    root, null = root_at_nodes(kernel, axis)
    own = model.transformed(lambda A, N: (linalg.matmul(A, root), np.hstack([N, A @ null])))
    spectrum = factorize(own, Request(searching=True)).spectrum
    log_probability = np.log(probability) + (_occam(model, null, spectrum) if null.size else 0)
    return Candidate.of(Basis(kernel, root, null, model.free.shape[1]), spectrum, log_probability)


def search(
    axis: Axis,
    model: LinearModel[Features],
    families: Sequence[Sequence[Kernel]],
    starts: dict[int, int] | None = None,
    margin: float = NEGLIGIBLE_EVIDENCE,
) -> tuple[list[Candidate[Basis]], dict[int, int]]:
    """Climb in each family's length scale, to within a margin of the greatest evidence.

    Returns the kernels tried and, for the families that matter, where to start on a finer grid.
    """
    firsts = starts or {number: 2 * len(family) // 3 for number, family in enumerate(families)}

    def climb(number: int, floor: float) -> dict[int, Candidate[Basis]]:
        family = families[number]
        evaluate = partial(candidate, axis=axis, model=model, probability=1 / len(family))
        return hill_climb(evaluate, family, firsts[number], floor, margin)

    tried: dict[int, dict[int, Candidate[Basis]]] = {}
    run, floor = parallel_map if len(model) > FEW_ROWS else map, -np.inf
    for pair in slices(len(firsts), 2):
        numbers = list(firsts)[pair]
        tried.update(zip(numbers, run(partial(climb, floor=floor), numbers), strict=True))
        floor = max(best_of(found)[1] for found in tried.values()) - margin
    tops = {number: best_of(found) for number, found in tried.items()}
    # A coarse grid hides roughness, so the two roughest families always go on.
    others = sorted((n for n in tops if n >= 2 and tops[n][1] >= floor), key=lambda n: -tops[n][1])
    starts = {number: tops[number][0] for number in [*list(tops)[:2], *others[:CARRIED]]}
    return [each for found in tried.values() for each in found.values()], starts


def _occam(model: LinearModel[Features], null: Array, spectrum: Spectrum) -> Array:
    """Return the log of Occam's factor for unpenalised functions, so that kernels can be compared.

    It is that of the Gaussian prior on their coefficients that suits the data best, less one for
    choosing that prior (MacKay, 1992). Functions that the data barely see are ruled out.
    """
    fit = SpectralPosterior(spectrum, Request())
    images, count = model.gram.array @ null, null.shape[1]
    strengths = np.linalg.svd(model.free_columns.remove(images), compute_uv=False)
    seen = (strengths > INDEPENDENT * np.linalg.norm(model.gram.array) * np.sqrt(len(null))).sum()
    if seen < count or spectrum.freedom < 2:
        return np.full(len(model.leftover), -1e100)
    size = np.mean(fit.free_coefficients[-count:] ** 2, axis=0) + 1e-290
    factor = -count / 2 * (np.log(2 * np.pi * size) + 1) - np.log(strengths).sum() - 1
    return np.where(fit.evidence.sigma / strengths[-1] < DETERMINED * np.sqrt(size), factor, -1e100)
