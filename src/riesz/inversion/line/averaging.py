"""What is read from the mixture of kernels on a line."""

from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from riesz import factors
from riesz.checks import Array
from riesz.gaussian.mixture import Candidate, Component, Mixture
from riesz.inversion.bands import Allowances
from riesz.inversion.line.candidates import Basis
from riesz.inversion.thresholds import QUADRATURE_ERROR
from riesz.inversion.uncertainty import CHEAP_DRAWS, WIDEST, representatives
from riesz.runtime.threads import serial_blas, slices

# Functionals are read in blocks of about this many numbers.
BLOCK = 2**20


def posterior_mean(mixture: Mixture[Basis]) -> Array:
    """Return that of f at the nodes."""
    return reduce(np.add, (w * each.prior.fitted(fit) for each, fit, w in mixture.central))


def effective_dimension(mixture: Mixture[Basis]) -> Array:
    """Return the number of values that each curve determines, unpenalised functions included."""
    terms = (
        weight * (fit.effective_dimension + each.prior.null.shape[1])
        for each, fit, weight in mixture.central
    )
    return reduce(np.add, terms)


def typical(mixture: Mixture[Basis]) -> Candidate[Basis]:
    """Return the kernel whose own fit is nearest to the posterior mean, to stand for them all."""
    centre = posterior_mean(mixture)

    def distance(part: Component[Basis]) -> float:
        offsets = part.candidate.prior.fitted(part.posterior) - centre
        return np.log((offsets**2).sum(axis=0) + 1e-290).sum()

    return min(mixture.central, key=distance).candidate


@dataclass(frozen=True, eq=False)
class Averaged:
    """The signed posterior over kernels and λ, with a floor for data that have no noise."""

    mixture: Mixture[Basis]
    allowances: Allowances

    def squared_error(self, weights: Any) -> Array:
        estimate, values = self.allowances.estimate, self.allowances.estimate.values
        exact = self.mixture.sigma < QUADRATURE_ERROR * abs(estimate.design.problem.y).max(axis=0)
        widen = self.allowances.widen * np.where(exact, factors.BAND_EXACT_DATA, 1)
        floor = np.outer(
            weights @ np.ones(len(values)), factors.BAND_FLOOR * abs(values).max(axis=0)
        )
        return _squared_error(self.mixture, values, weights) * widen**2 + floor**2

    def draws(self, curve: int, rng: np.random.Generator) -> Array:
        found = []
        for (each, fit, _), share in representatives(self.mixture, curve):
            root = self.allowances.widen[curve] * each.prior.values(*fit.root(curve))
            centre = fit.coefficients[:, [curve]], fit.free_coefficients[:, [curve]]
            normals = rng.standard_normal((root.shape[1], round(share * CHEAP_DRAWS)))
            found.append(each.prior.values(*centre) + root @ normals)
        return np.hstack(found)


@serial_blas()
def _squared_error(mixture: Mixture[Basis], values: Array, weights: Any) -> Array:
    """Return the posterior mean of (weights @ (f − values))², for each row and curve.

    It is the weighted sum, over the components, of the variance and the squared offset.
    """
    errors = np.zeros((weights.shape[0], values.shape[1]))
    components = mixture.tempered(factors.BAND_TEMPERATURE, WIDEST)
    for rows in slices(len(errors), BLOCK // max(values.shape)):
        block = weights[rows]
        centre = block @ values
        for each, fit, weight in components:
            functionals = each.prior.functionals(block)
            offset = fit.mean(*functionals) - centre
            errors[rows] += weight * (fit.variance(*functionals) + offset**2)
    return errors
