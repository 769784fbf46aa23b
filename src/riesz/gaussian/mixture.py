"""Bayesian model averaging over priors and λ (Hoeting, Madigan, Raftery and Volinsky, 1999).

The posterior is a mixture of Gaussians, whose weights are the priors' evidence times their own
probabilities. Each output has its own weights, λ and noise level.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Generic, NamedTuple, Self, TypeVar

import numpy as np
from scipy.special import logsumexp, softmax

from riesz.checks import Array
from riesz.gaussian.evidence import binned_log_evidence, log_evidence
from riesz.gaussian.factorizations.base import MOST_SPECTRAL
from riesz.gaussian.levels import whole_range
from riesz.gaussian.request import Request
from riesz.gaussian.spectral_posterior import SpectralPosterior
from riesz.gaussian.spectrum import Spectrum

# The nodes and weights of the three-point Gauss–Hermite rule, for the posterior of ln λ.
HERMITE = [(-(3**0.5), 1 / 6), (0.0, 2 / 3), (3**0.5, 1 / 6)]
# Priors below this share of the weight are left out. They cannot move the mean, but a rough one
# can still widen a band, so this is part of its calibration.
SLIGHT = 1e-3
# With many outputs only the weightiest priors are kept: this many, or this many fits in all.
FEWEST_KEPT, MOST_FITS = 3, 3000

Prior = TypeVar("Prior")


@dataclass(frozen=True, eq=False)
class Candidate(Generic[Prior]):
    """A model under one prior, with λ integrated out under a flat prior on ln λ.

    Attributes
    ----------
    prior : object
        Whatever the caller needs in order to read a fit.
    score : (outputs,) array
        The log evidence, plus the log probability of the prior.
    centre, spread : (outputs,) array
        The posterior mean and standard deviation of ln λ.
    levels : array
        The values of λ that were summed over, in descending order.
    """

    prior: Prior
    spectrum: Spectrum
    score: Array
    centre: Array
    spread: Array
    levels: Array

    @classmethod
    def of(
        cls, prior: Prior, spectrum: Spectrum, log_probability: Array | float = 0.0, finer: int = 1
    ) -> Self:
        """Data that fix thousands of numbers have a sharp peak in λ, and need `finer` levels."""
        levels = whole_range(spectrum)
        if finer > 1:
            levels = np.geomspace(levels[0], levels[-1], finer * len(levels))
        long = len(spectrum.eigenvalues) > MOST_SPECTRAL
        evidence = (binned_log_evidence if long else log_evidence)(spectrum, levels)
        if spectrum.sigma is None and len(spectrum.eigenvalues) == spectrum.freedom and not long:
            # The evidence is flat where the fit passes through every point. A flat prior would put
            # most of its mass there, on σ = 0. Like Jeffreys' prior, this one falls with the
            # degrees of freedom that are left, once they are fewer than one.
            left = (levels[:, None] / (spectrum.eigenvalues + levels[:, None])).sum(axis=1)
            evidence = evidence + np.log(np.minimum(left, 1))[:, None]
        top, logs = evidence.max(axis=0), np.log(levels)[:, None]
        chances = np.exp(np.maximum(evidence - top, -100))  # subnormal numbers are slow
        total = chances.sum(axis=0)
        chances /= total
        centre = (chances * logs).sum(axis=0)
        spread = np.sqrt((chances * (logs - centre) ** 2).sum(axis=0))
        score = top + np.log(total / finer) + log_probability
        return cls(prior, spectrum, score, centre, spread, levels)

    def posterior(self, offset: Array | float = 0.0) -> SpectralPosterior:
        """Return the Gaussian posterior at the ln λ that is so far from its mean."""
        level = np.exp(self.centre + offset)
        return SpectralPosterior(self.spectrum, Request(), level.clip(*self.levels[[-1, 0]]))


class Component(NamedTuple, Generic[Prior]):
    """One Gaussian of a mixture, and its weight for each output."""

    candidate: Candidate[Prior]
    posterior: SpectralPosterior
    weight: Array


@dataclass(frozen=True, eq=False)
class Mixture(Generic[Prior]):
    """Candidates for the same outputs, weighed by their scores."""

    candidates: list[Candidate[Prior]]
    _last: dict[tuple[float, ...], list[Component[Prior]]] = field(default_factory=dict, init=False)

    @property
    def best(self) -> Candidate[Prior]:
        return max(self.candidates, key=lambda candidate: candidate.score.sum())

    @property
    def score(self) -> Array:
        """The log evidence of them all, for each output."""
        return logsumexp([candidate.score for candidate in self.candidates], axis=0)

    @cached_property
    def central(self) -> list[Component[Prior]]:
        """Each prior at its central λ, which is enough for the mean."""
        weighed = _weighed(self.candidates, 1)
        return [Component(each, each.posterior(), weight) for each, weight in weighed]

    @cached_property
    def sigma(self) -> Array:
        return np.sqrt(sum(weight * fit.evidence.sigma**2 for _, fit, weight in self.central))

    def tempered(self, temperature: float, widest: float) -> list[Component[Prior]]:
        """Return each prior over the posterior of its λ, for a variance.

        The log evidence is divided by `temperature`. The deviation of ln λ counts up to `widest`.
        """
        if (key := (temperature, widest)) not in self._last:
            self._last.clear()
            self._last[key] = [
                Component(each, each.posterior(node * each.spread.clip(max=widest)), weight * share)
                for each, weight in _weighed(self.candidates, temperature)
                for node, share in HERMITE
            ]
        return self._last[key]


def systematic_sample(
    components: Sequence[Component[Prior]], output: int, count: int
) -> list[tuple[Component[Prior], float]]:
    """Return those at `count` even quantiles of the weight, and their shares, weightiest first.

    They stand for the whole mixture where each component is dear (Kitagawa, 1996).
    """
    edges = np.cumsum([part.weight[output] for part in components])
    hits = np.searchsorted(edges, (np.arange(count) + 0.5) / count * edges[-1])
    indices, counts = np.unique(hits, return_counts=True)
    sample = [(components[i], n / count) for i, n in zip(indices, counts, strict=True)]
    return sorted(sample, key=lambda pair: -pair[0].weight[output])


def _weighed(
    candidates: list[Candidate[Prior]], temperature: float
) -> list[tuple[Candidate[Prior], Array]]:
    """Return the candidates that matter, each with its weight for every output."""
    scores = np.array([candidate.score for candidate in candidates]) / temperature
    weights = softmax(scores, axis=0)
    kept = np.flatnonzero(weights.max(axis=1) > SLIGHT)
    most = max(FEWEST_KEPT, MOST_FITS // scores.shape[1])
    kept = kept[np.argsort(-weights[kept].sum(axis=1), kind="stable")[:most]]
    return [(candidates[i], w) for i, w in zip(kept, softmax(scores[kept], axis=0), strict=True)]
