"""A deviation that follows the inputs: log s(x) = c + Σ g_j(x_j), with each g_j piecewise linear.

The sizes |e| of some errors are regressed on the columns with a logarithmic link, by Fisher's
scoring (Carroll and Ruppert, *Transformation and Weighting in Regression*, 1988, chapter 3). Sizes
lose an eighth of the information that squares have in normal errors, and suffer far less from
heavy tails. A term is a curve in the ranks of one column, or a line in every column. Each has a
normal prior, and terms are added one by one while the evidence favours them.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse, special

from riesz.checks import Array
from riesz.gaussian.significance import FALSE_ALARMS
from riesz.gaussian.tolerances import ACCURACY
from riesz.kernels.warps import AxisWarp, curves
from riesz.runtime.threads import serial_blas

# Each column is cut at its quantiles into this many pieces.
PIECES = 16
# The prior deviations of a term in log s, which are equally probable.
AMPLITUDES = np.array([0.1, 0.2, 0.4, 0.8])
MOST_TERMS, MOST_STEPS = 8, 30
# Lines in every column are tried up to this many columns. The noise of most real tables has them.
MOST_LINES, ODDS_OF_LINES = 128, 3.0
# No deviation is less than this share of the mean one. Errors of exactly zero would take it there.
LEAST_SHARE = 1e-3
# The variance of |e| / E|e| for normal errors.
LEAST_DISPERSION = np.pi / 2 - 1


@dataclass(frozen=True, eq=False)
class NoiseByInputs:
    """s(x) = exp(level + Σ terms(x)), which is level outside the range of the fitted points.

    Examples
    --------
    >>> x = np.linspace(0, 1, 2000)[:, None]
    >>> errors = np.where(x[:, 0] < 0.5, 1, 10) * np.random.default_rng(0).standard_normal(2000)
    >>> quiet, loud = NoiseByInputs.fit(x, abs(errors))[0](np.array([[0.2], [0.8]]))
    >>> bool(8 < loud / quiet < 12)
    True
    """

    terms: AxisWarp
    level: float

    def __call__(self, points: Array) -> Array:
        return np.exp(self.level + self.terms(points).sum(axis=1))

    @classmethod
    @serial_blas()
    def fit(cls, points: Array, sizes: Array, dependence: float = 1.0) -> tuple[Self | None, Array]:
        """Return s, or None if it is even, and s at each point as fitted without that point.

        Each term is raised by its standard error, which is largest where rows are few.
        The sizes over s keep their mean square. So many rows as `dependence` count as one.
        """
        even = np.ones(len(sizes))
        if len(sizes) < 2 or not np.ptp(sizes):
            return None, even
        sizes, basis = sizes / sizes.mean() + LEAST_SHARE, _Basis(points)
        loadings, fit = (
            np.zeros((basis.knots.size, 0)),
            _Fit(np.zeros(1), 0 * even, 0 * even, np.eye(1)),
        )
        for _ in range(MOST_TERMS):
            scores = _scores(sizes, fit.logs)
            term = basis.best_term(scores - scores.mean(), dependence * _dispersion(scores))
            if term is None:
                break
            loadings = np.hstack([loadings, term])
            fit = _scoring(basis.hats @ loadings, sizes, fit.coefficients, dependence)
        if not loadings.size:
            return None, even
        doubts = basis.standard_errors(loadings, fit.covariance[1:, 1:])
        left_out = fit.left_out + basis.hats @ doubts
        change = np.log(np.mean((sizes / np.exp(left_out)) ** 2) / np.mean(sizes**2)) / 2
        values = (loadings @ fit.coefficients[1:] + doubts).reshape(basis.knots.shape)
        used = np.flatnonzero(values.any(axis=1))
        terms = AxisWarp(used, basis.knots[used], values[used])
        return cls(terms, float(fit.coefficients[0] + change)), np.exp(left_out + change)


class _Fit(NamedTuple):
    coefficients: Array  # the constant first
    logs: Array
    left_out: Array
    covariance: Array


class _Basis:
    """Hat functions on each column's knots, and the terms, as loadings on all of those.

    A curve's loadings are a line and cos(πkt)/k in the rank t, which is Brownian motion with drift.
    """

    def __init__(self, points: Array) -> None:
        (count, dim), width = points.shape, PIECES + 1
        self.knots = np.sort(points, axis=0)[np.linspace(0, count - 1, width).round().astype(int)].T
        below = np.column_stack(
            [
                np.searchsorted(k[1:-1], x, "right")
                for k, x in zip(self.knots, points.T, strict=True)
            ]
        )
        below += width * np.arange(dim)
        start, end = self.knots.ravel()[below], self.knots.ravel()[below + 1]
        share = (points - start) / np.where(end > start, end - start, 1)
        entries = np.dstack([1 - share, share]).ravel(), np.dstack([below, below + 1]).ravel()
        self.hats = sparse.csr_array(
            (*entries, 2 * dim * np.arange(count + 1)), (count, dim * width)
        )

        ranks = np.sign(self.knots[:, :, None] - self.knots[:, None]).sum(axis=2)
        spans = np.ptp(ranks, axis=1, keepdims=True)
        shapes = curves((ranks - ranks[:, :1]) / np.maximum(spans, 1), PIECES)[0]
        self._curves = shapes / np.maximum(np.arange(PIECES), 1) * (spans > 0)[..., None]

        def totals(places: Array, terms: Array) -> Array:
            return np.bincount(places.ravel(), terms.ravel(), dim * width).reshape(dim, width, 1)

        grams = np.eye(width, k=1) * totals(below, share * (1 - share))
        grams += grams.mT
        grams += np.eye(width) * (totals(below, (1 - share) ** 2) + totals(below + 1, share**2))
        sums = grams.sum(axis=2, keepdims=True)
        grams -= sums * sums.mT / count
        self._spectra = np.linalg.eigh(self._curves.mT @ grams @ self._curves)
        self._lines = None
        if 1 < dim <= MOST_LINES:
            lines = (self._curves[:, :, :1] * np.eye(dim)[:, None]).reshape(-1, dim) / dim**0.5
            self._lines = lines, *np.linalg.eigh(count * np.cov((self.hats @ lines).T, ddof=0))

    def standard_errors(self, loadings: Array, covariance: Array) -> Array:
        """Those of the terms at each knot, measured from their mean over the rows."""
        shares = self.hats.mean(axis=0).reshape(*self.knots.shape, 1)
        contrasts = loadings.reshape(*self.knots.shape, -1)
        contrasts = contrasts - (shares * contrasts).sum(axis=1, keepdims=True)
        return np.sqrt(abs((contrasts @ covariance * contrasts).sum(axis=2))).ravel()

    def best_term(self, scores: Array, dispersion: float) -> Array | None:
        """Return the loadings of the most probable term, unless no term is more probable.

        Beforehand all the curves together are as probable as no term. The lines are offered once.
        """
        dim, width = self.knots.shape
        pulls = self.hats.T @ scores
        eigenvalues, vectors = self._spectra
        along = (pulls.reshape(dim, 1, width) @ self._curves @ vectors)[:, 0]
        odds, amplitudes = _evidence(eigenvalues, along, dispersion)
        best = int(odds.argmax())
        of_curve = odds[best] - np.log(max(dim, 2))
        if self._lines:
            lines, eigenvalues, vectors = self._lines
            odds, sizes = _evidence(eigenvalues[None], pulls[None] @ lines @ vectors, dispersion)
            if odds[0] + np.log(ODDS_OF_LINES) > max(of_curve, 0):
                self._lines = None
                return sizes[0] * lines
        term = np.zeros((dim, width, PIECES))
        term[best] = amplitudes[best] * self._curves[best]
        return term.reshape(-1, PIECES) if of_curve > 0 else None


def _evidence(eigenvalues: Array, projections: Array, dispersion: float) -> tuple[Array, Array]:
    """Return each term's log Bayes factor, and its most probable amplitude."""
    variances = AMPLITUDES[:, None, None] ** 2 / dispersion
    growth = 1 + variances * np.maximum(eigenvalues, 0)
    logs = (variances * projections**2 / (dispersion * growth) - np.log(growth)).sum(axis=2) / 2
    return special.logsumexp(logs, axis=0) - np.log(len(logs)), AMPLITUDES[logs.argmax(axis=0)]


def _scores(sizes: Array, logs: Array) -> Array:
    """|e|/s − 1, capped where exponential tails would seldom reach."""
    return np.minimum(sizes / np.exp(logs), np.log(len(sizes) / FALSE_ALARMS)) - 1


def _dispersion(scores: Array) -> float:
    return max(float(scores.var()), LEAST_DISPERSION)


def _scoring(columns: Array, sizes: Array, start: Array, dependence: float) -> _Fit:
    """Fit a free constant, and coefficients that are standard normal beforehand."""
    design = np.column_stack([np.ones(len(sizes)), columns])
    gram, penalised = design.T @ design, np.arange(design.shape[1]) > 0
    coefficients = np.pad(start, (0, design.shape[1] - len(start)))
    for _ in range(MOST_STEPS):
        scores = _scores(sizes, design @ coefficients)
        ridge = dependence * _dispersion(scores) * penalised
        step = np.linalg.solve(gram + np.diag(ridge), design.T @ scores - ridge * coefficients)
        longest = np.abs(design @ step).max()
        coefficients += step / max(longest, 1)
        if longest < ACCURACY**2:
            break
    logs = design @ coefficients
    inverse = np.linalg.inv(gram + np.diag(ridge))
    leverage = (design @ inverse * design).sum(axis=1)
    moves = np.minimum(_scores(sizes, logs) * leverage / (1 - leverage), 1)
    return _Fit(coefficients, logs, logs - moves, ridge[-1] * inverse)
