"""A sparse polynomial chaos that follows the emulator, as a control variate for its moments.

The terms are products of the measure's orthonormal polynomials, so the variance of each group of
inputs is a sum of squared coefficients (Sudret, 2008). They are chosen by matching pursuit among
the neighbours of those in hand. However well that goes, what it leaves is integrated too.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_solve, solve_triangular

from riesz.checks import Array
from riesz.surrogates.design import Design

# These bound the computing time. The error that they leave is measured, and is in every interval.
MOST_TERMS, MOST_DEGREE, MOST_ROUNDS, MOST_GUIDES = 512, 24, 24, 8
# The terms are orthonormal. One whose mean square on the points, beyond what the other terms
# explain, is off by this factor lives where there are too few points, and would swing wildly there.
UNRESOLVED = 1.5


class Expansion(NamedTuple):
    """The degrees of each term on each axis, and each row's coefficients. Term 0 is constant."""

    degrees: Array
    coefficients: Array

    @property
    def varying(self) -> Array:
        """Whether each term is not the constant."""
        return self.degrees.sum(1) > 0

    def terms(self, design: Design) -> Array:
        """Their values, with shape (terms, n)."""
        return _terms(self.degrees, design)


def expand(design: Design, rows: Array, weights: Array, enough: Array) -> Expansion:
    """Add terms until each row's mean square residual is `enough`, or no more pay."""
    root = np.sqrt(weights)
    degrees, terms, target = np.zeros((1, design.dim), int), root[None], rows * root
    factor, moments = np.sqrt(terms @ terms.T), target @ terms.T
    basis, tried = design.basis(MOST_DEGREE), {degrees[0].tobytes()}
    for remaining in reversed(range(MOST_ROUNDS)):
        coefficients = cho_solve((factor, True), moments.T).T
        residuals = target - coefficients @ terms
        left = (residuals**2).sum(1)
        room = min(MOST_TERMS - len(degrees), max(len(degrees), 2 * design.dim))
        if (left <= enough).all() or not room or not remaining:
            break
        guides = np.argsort(-left / enough, kind="stable")[:MOST_GUIDES]
        scaled = residuals[guides] / np.sqrt(enough[guides])[:, None]
        new = _promising(degrees, terms, basis, scaled, room, tried)
        if not len(new):
            break
        added = _terms(new, design) * root
        factor, kept = _extended(factor, terms, added)
        degrees, added = np.vstack([degrees, new[kept]]), added[kept]
        terms, moments = np.vstack([terms, added]), np.hstack([moments, target @ added.T])
    return Expansion(degrees, coefficients)


def _extended(factor: Array, terms: Array, added: Array) -> tuple[Array, Array]:
    """Cholesky's factor of the Gram matrix with those added terms that are resolved, and which."""
    across = solve_triangular(factor, terms @ added.T, lower=True).T
    schur = added @ added.T - across @ across.T
    corner, kept = np.zeros_like(schur), np.zeros(len(added), bool)
    for k in range(len(added)):
        column = schur[k:, k] - corner[k:, :k] @ corner[k, :k]
        if 1 / UNRESOLVED < column[0] < UNRESOLVED:
            corner[k:, k], kept[k] = column / np.sqrt(column[0]), True
    beside = np.zeros((len(factor), kept.sum()))
    return np.block([[factor, beside], [across[kept], corner[np.ix_(kept, kept)]]]), kept


def _promising(
    degrees: Array, terms: Array, basis: Array, residuals: Array, room: int, tried: set[bytes]
) -> Array:
    """Up to `room` untried terms that correlate with the residuals more than chance would.

    A term times φ₁ or φ₂ of one axis stands for the term that is one or two degrees higher there,
    and φ₂ reaches past the odd terms that an even function lacks. Any term of a single axis may
    enter too.
    """
    dim, count = len(basis), terms.shape[1]
    steps = np.kron(np.eye(dim, dtype=int), [[1], [2]])
    factors = basis[:, 1:3].reshape(2 * dim, count)
    norms = (terms**2 @ (factors**2).T).clip(1)
    gains = sum((terms @ (factors * row).T) ** 2 for row in residuals) / norms
    alone = ((basis[:, 1:] @ (residuals * terms[0]).T) ** 2).sum(-1)
    singles = np.kron(np.eye(dim, dtype=int), np.arange(1, MOST_DEGREE + 1)[:, None])
    scores = np.r_[gains.ravel(), alone.ravel()]
    # Among M terms that are only noise, the best explains about 2 log(M)/N of the residual.
    chance = 2 * np.log(len(scores)) * (residuals**2).sum() / count
    found: list[Array] = []
    for index in np.argsort(-scores, kind="stable"):
        if scores[index] < chance or len(found) == room:
            break
        if index < gains.size:
            term = degrees[index // len(steps)] + steps[index % len(steps)]
        else:
            term = singles[index - gains.size]
        if term.max() <= MOST_DEGREE and term.tobytes() not in tried:
            tried.add(term.tobytes())
            found.append(term)
    return np.array(found)


def _terms(degrees: Array, design: Design) -> Array:
    basis, values = design.basis(degrees.max()), np.ones((len(degrees), design.count))
    for term, row in zip(degrees, values, strict=True):
        for axis in np.flatnonzero(term):
            row *= basis[axis, term[axis]]
    return values
