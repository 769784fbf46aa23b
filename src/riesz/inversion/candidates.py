"""One kernel's account of the data on a line, with λ integrated out."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from riesz.checks import Array
from riesz.engines import linalg
from riesz.gaussian.evidence import log_evidence
from riesz.gaussian.factorizations.choice import factorize
from riesz.gaussian.gram import Features
from riesz.gaussian.levels import whole_range
from riesz.gaussian.model import LinearModel
from riesz.gaussian.request import Request
from riesz.gaussian.spectral_posterior import SpectralPosterior
from riesz.gaussian.spectrum import Spectrum
from riesz.inversion.priors import factorise
from riesz.kernels import Kernel
from riesz.operators import Axis

# The head start of a polynomial in log evidence.
PARSIMONY = 4.0
# Unpenalised functions are ruled out unless the data fix them to this share of their size.
DETERMINED = 0.2


@dataclass(frozen=True, eq=False)
class Candidate:
    """f = factor @ c + null @ d, with c penalised. The free coefficients are (baseline, d)."""

    kernel: Kernel
    factor: Array
    null: Array
    spectrum: Spectrum
    score: Array  # (curves,): the log evidence, times the kernel's prior probability
    flat_score: Array  # the log evidence of the unpenalised functions alone
    centre: Array  # (curves,): the posterior mean of ln λ
    spread: Array  # and its standard deviation
    levels: Array  # the values of λ that were weighed, in descending order

    @classmethod
    def of(cls, kernel: Kernel, axis: Axis, model: LinearModel[Features], prior: float) -> Self:
        factor, null = factorise(kernel, axis)
        own = model.transformed(lambda A, N: (linalg.matmul(A, factor), np.hstack([N, A @ null])))
        spectrum = factorize(own, Request(searching=True)).spectrum
        levels = whole_range(spectrum)
        evidence = log_evidence(spectrum, levels)
        top, logs = evidence.max(axis=0), np.log(levels)[:, None]
        chances = np.exp(np.maximum(evidence - top, -100))
        total = chances.sum(axis=0)
        chances /= total
        centre = (chances * logs).sum(axis=0)
        spread = np.sqrt((chances * (logs - centre) ** 2).sum(axis=0))
        price = _price_of_freedom(model, null, spectrum) if null.size else 0
        score = top + np.log(total * prior) + price
        flat = evidence[0] + price
        return cls(kernel, factor, null, spectrum, score, flat, centre, spread, levels)

    def fit_at(self, offset: Array | float) -> SpectralPosterior:
        """Return the Tikhonov fit whose ln λ is so far from its mean."""
        level = np.exp(self.centre + offset)
        return SpectralPosterior(self.spectrum, Request(), level.clip(*self.levels[[-1, 0]]))

    def unknowns(self, penalised: Array, free: Array) -> Array:
        """Return the values of f at the nodes, followed by the baseline's coefficients."""
        baseline, polynomial = np.split(free, [len(free) - self.null.shape[1]])
        return np.vstack([self.factor @ penalised + self.null @ polynomial, baseline])

    def fitted(self, solution: SpectralPosterior) -> Array:
        """Return the unknowns of a fit, with one column for each curve."""
        return self.unknowns(solution.coefficients, solution.free_coefficients)

    def functionals(self, weights: Array) -> tuple[Array, Array]:
        """Turn weights on the nodes into weights on the penalised and the free coefficients."""
        baseline = np.zeros((weights.shape[0], len(self.spectrum.free_fit) - self.null.shape[1]))
        return weights @ self.factor, np.hstack([baseline, weights @ self.null])


def simplest(candidates: list[Candidate], best: Candidate, averaged: Array) -> Array:
    """Replace the average by a constant or a straight line, in each curve that needs no more.

    Averaging in the curved alternatives would add their noise to a fit that has very little.
    """
    unknowns, rival = averaged, np.max([c.score for c in [best, *candidates]], axis=0)
    for candidate in sorted(candidates, key=lambda c: -c.null.shape[1]):
        if 0 < candidate.null.shape[1] <= 2 and len(candidates) > 1:
            spectrum = candidate.spectrum
            enough = candidate.flat_score + PARSIMONY > rival
            flat = candidate.unknowns(
                np.zeros((len(spectrum.basis), len(rival))), spectrum.free_fit
            )
            unknowns = np.where(enough, flat, unknowns)
    return unknowns


def _price_of_freedom(model: LinearModel[Features], null: Array, spectrum: Spectrum) -> Array:
    """Return what unpenalised functions cost in log evidence, so that kernels can be compared.

    It is the cost of the Gaussian prior on their coefficients that suits the data best, and one
    more for choosing that prior. Functions that the data barely see are ruled out.
    """
    solution = SpectralPosterior(spectrum, Request())
    images, count = model.gram.array @ null, null.shape[1]
    strengths = np.linalg.svd(model.free_columns.remove(images), compute_uv=False)
    seen = (strengths > 1e-9 * np.linalg.norm(model.gram.array) * np.sqrt(len(null))).sum()
    if seen < count or spectrum.freedom < 2:
        return np.full(len(model.leftover), -1e100)
    size = np.mean(solution.free_coefficients[-count:] ** 2, axis=0) + 1e-290
    price = -count / 2 * (np.log(2 * np.pi * size) + 1) - np.log(strengths).sum() - 1
    return np.where(
        solution.evidence.sigma / strengths[-1] < DETERMINED * np.sqrt(size), price, -1e100
    )
