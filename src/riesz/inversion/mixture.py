"""The posterior on a line: a mixture of Gaussians over kernels and λ."""

from dataclasses import dataclass, field
from functools import cached_property, partial, reduce
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from riesz import factors
from riesz.checks import Array
from riesz.gaussian.gram import Features
from riesz.gaussian.model import LinearModel
from riesz.gaussian.spectral_posterior import SpectralPosterior
from riesz.inversion.candidates import Candidate
from riesz.inversion.cone import Cone
from riesz.inversion.search import DROP, best_rung, climb
from riesz.operators import Axis
from riesz.runtime.threads import parallel_map, serial_blas, slices

# Where a few components are picked to stand for a mixture, the log evidence is divided by the
# first number, and the standard deviation of ln λ counts up to the second.
CAUTIOUS, WIDEST = 2.0, 1.5
# Fits count as agreeing within this share of their mean squared distance from the estimate, and
# the estimate is moved towards those that agree this many times.
AGREEING, MOVES = 0.3, 3
# The three-point Gauss–Hermite rule, over which the posterior of ln λ is averaged.
HERMITE = [(0.0, 2 / 3), (-(3**0.5), 1 / 6), (3**0.5, 1 / 6)]
# Kernels below this share of the weight change neither the estimate nor its band.
SLIGHT = 1e-3
# With many curves only the weightiest kernels are kept: this many, or this many fits in all.
FEWEST_KEPT, MOST_FITS = 3, 3000
# A finer grid is dearer, so beside the two roughest families only this many go on to it.
CARRIED = 2
# With no more rows than this, a kernel is tried faster than a thread can take it over.
FEW_ROWS = 100
# With λ below this share of the largest eigenvalue, the move to f ≥ 0 is lost in rounding.
LEAST_CONSTRAINED = 1e-17
# Functionals are read in blocks of about this many numbers.
BLOCK = 2**20


class Component(NamedTuple):
    candidate: Candidate
    solution: SpectralPosterior
    weight: Array  # (curves,)

    def cone(self, curve: int, centre: Array | None = None) -> Cone:
        """Return one curve's posterior, or its metric about another centre, ready for f ≥ 0."""
        candidate, fit = self.candidate, self.solution
        least = LEAST_CONSTRAINED * fit.spectrum.eigenvalues.max(initial=0)
        if fit.regularization[curve] < least:
            fit, centre = fit.assuming(np.maximum(fit.regularization, least)), None
        if centre is None:
            penalised, free = fit.coefficients[:, [curve]], fit.free_coefficients[:, [curve]]
            centre = candidate.unknowns(penalised, free)
        return Cone(centre, candidate.unknowns(*fit.root(curve)), len(candidate.factor))


def search(
    axis: Axis,
    model: LinearModel[Features],
    ladders: list[Any],
    starts: dict[int, int] | None = None,
    drop: float = DROP,
    floor: float = -np.inf,
) -> tuple[list[Candidate], dict[int, int]]:
    """Return the kernels tried, and where to start on a finer grid in the families that matter."""
    rungs = starts or {family: 2 * len(ladder) // 3 for family, ladder in enumerate(ladders)}

    def explore(family: int, floor: float) -> dict[int, Candidate]:
        # The splines share the prior weight of one family.
        ladder, prior = ladders[family], 1 / max(len(ladders[family]), 3)
        attempt = partial(Candidate.of, axis=axis, model=model, prior=prior)
        return climb(attempt, ladder, rungs[family], floor, drop)

    tried: dict[int, dict[int, Candidate]] = {}
    run = parallel_map if len(model) > FEW_ROWS else map
    for pair in slices(len(rungs), 2):
        families = list(rungs)[pair]
        tried.update(zip(families, run(partial(explore, floor=floor), families), strict=True))
        floor = max(floor, *(best_rung(found)[1] - drop for found in tried.values()))
    tops = {family: best_rung(found) for family, found in tried.items()}
    # A coarse grid hides roughness, so the two roughest families always go on.
    others = sorted((f for f in tops if f >= 2 and tops[f][1] >= floor), key=lambda f: -tops[f][1])
    starts = {family: tops[family][0] for family in [*list(tops)[:2], *others[:CARRIED]]}
    return [candidate for found in tried.values() for candidate in found.values()], starts


@dataclass(frozen=True, eq=False)
class Mixture:
    """Each curve has its own weights, λ and noise. The factorisations are shared."""

    candidates: list[Candidate]
    bold: list[Candidate] = field(default_factory=list)  # kernels that are cut to the data
    _last_spread: dict[tuple[float, ...], list[Component]] = field(default_factory=dict, init=False)

    @cached_property
    def central(self) -> list[Component]:
        """Each kernel at its central λ, weighed by its evidence. These make the estimate."""
        weighed = _weighed(self.candidates + self.bold, 1)
        return [Component(each, each.fit_at(0), weight) for each, weight in weighed]

    def spread(self, temperature: float, widest: float, odds: float = 0) -> list[Component]:
        """Return each kernel over the posterior of its λ, with its log evidence tempered.

        The deviation of ln λ counts up to `widest`, and the bold kernels compete with these odds.
        """
        if (key := (temperature, widest, odds)) in self._last_spread:
            return self._last_spread[key]
        weights: dict[Candidate, Array] = {}
        for bold, part in [(self.bold, odds), ([], 1)]:
            for each, weight in _weighed(self.candidates + bold, temperature):
                weights[each] = weights.get(each, 0) + part / (1 + odds) * weight
        components = [
            Component(each, each.fit_at(step * np.minimum(each.spread, widest)), weight * share)
            for each, weight in weights.items()
            for step, share in HERMITE
        ]
        self._last_spread.clear()
        self._last_spread[key] = components
        return components

    @cached_property
    def mean(self) -> Array:
        """The posterior mean of f at the nodes and of the baseline's coefficients."""
        terms = (weight * candidate.fitted(fit) for candidate, fit, weight in self.central)
        return reduce(np.add, terms)

    def consensus(self) -> Array:
        """Return the unknowns with the least expected logarithm of the error in f.

        Where the weighty kernels agree closely, the mean would owe most of its error to the few
        that do not.
        """
        fits = np.array([candidate.fitted(fit) for candidate, fit, _ in self.central])
        weights = np.array([part.weight for part in self.central])
        centre, nodes = self.mean, len(self.candidates[0].factor)
        for _ in range(MOVES):
            distances = ((fits - centre)[:, :nodes] ** 2).sum(axis=1)
            shares = weights / (distances + AGREEING * (weights * distances).sum(axis=0) + 1e-290)
            centre = np.einsum("kc,knc->nc", shares / shares.sum(axis=0), fits)
        return centre

    def typical(self) -> Candidate:
        """Return the kernel whose own fit is nearest to the consensus, to stand for them all."""
        centre = self.consensus()[: len(self.candidates[0].factor)]

        def distance(part: Component) -> float:
            offsets = part.candidate.fitted(part.solution)[: len(centre)] - centre
            return np.log((offsets**2).sum(axis=0) + 1e-290).sum()

        return min(self.central, key=distance).candidate

    @cached_property
    def noise(self) -> Array:
        return np.sqrt(sum(weight * fit.evidence.sigma**2 for _, fit, weight in self.central))

    @cached_property
    def effective_dimension(self) -> Array:
        terms = (
            weight * (fit.effective_dimension + candidate.null.shape[1])
            for candidate, fit, weight in self.central
        )
        return reduce(np.add, terms)

    @serial_blas()
    def squared_error(self, values: Array, weights: Any) -> Array:
        """Return the posterior mean of (weights @ (f − values))², for each row and curve."""
        errors = np.zeros((weights.shape[0], values.shape[1]))
        components = self.spread(
            factors.BAND_TEMPERATURE, factors.BAND_LAMBDA_SPREAD, factors.BAND_TAILORED_ODDS
        )
        for rows in slices(len(errors), BLOCK // max(values.shape)):
            block = weights[rows]
            centre = block @ values
            for candidate, solution, weight in components:
                functionals = candidate.functionals(block)
                offset = solution.mean(*functionals) - centre
                errors[rows] += weight * (solution.variance(*functionals) + offset**2)
        return errors


def _weighed(candidates: list[Candidate], temperature: float) -> list[tuple[Candidate, Array]]:
    """Return the candidates that matter, each with its weight in every curve."""
    scores = np.array([candidate.score for candidate in candidates]) / temperature
    weights = softmax(scores, axis=0)
    kept = np.flatnonzero(weights.max(axis=1) > SLIGHT)
    most = max(FEWEST_KEPT, MOST_FITS // scores.shape[1])
    kept = kept[np.argsort(-weights[kept].sum(axis=1), kind="stable")[:most]]
    return [(candidates[i], w) for i, w in zip(kept, softmax(scores[kept], axis=0), strict=True)]
