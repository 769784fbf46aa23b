"""A quick additive model: a polynomial in each column, fitted by ridge regression."""

from typing import NamedTuple, Self

import numpy as np

from riesz.checks import Array
from riesz.gaussian.factorizations import choice
from riesz.gaussian.gram import Features
from riesz.gaussian.model import LinearModel
from riesz.gaussian.noise import Independent
from riesz.gaussian.request import Request
from riesz.runtime.threads import serial_blas

# It is fitted to at most this many rows and entries.
MOST_ROWS, MOST_ENTRIES = 4096, 2**19


class Polynomials(NamedTuple):
    """The fit to columns u in [−1, 1], in polynomials that are orthonormal on the rows.

    Attributes
    ----------
    coefficients : (d, degree) array
        From degree 1 on. Those of a degree that a column has too few values for are zero.
    factors : (d, degree + 1, degree + 1) array
        The triangular R for which Legendre's polynomials are the orthonormal ones times R.
    levels : (d,) array
        The number of distinct values in each column.
    error : float
        The standard error of a coefficient.
    """

    coefficients: Array
    factors: Array
    levels: Array
    error: float
    residuals: Array

    @classmethod
    @serial_blas()
    def fit(cls, u: Array, y: Array, weights: Array, degree: int) -> Self:
        """Fit targets (n,) of about unit size, on more rows than the degree."""
        count, levels = len(y), 1 + np.count_nonzero(np.diff(np.sort(u, axis=0), axis=0), axis=0)
        basis, factors = np.linalg.qr(np.polynomial.legendre.legvander(u.T, degree))
        used = np.arange(1, degree + 1) < levels[:, None]
        features = basis.transpose(1, 0, 2)[:, :, 1:][:, used] * count**0.5
        noise = Independent(weights / weights.mean())
        model = LinearModel(Features.of(features), y[:, None], np.ones((count, 1)), noise)
        ridge, coefficients = choice.fit(model, Request(searching=True)), np.zeros(used.shape)
        coefficients[used] = ridge.coefficients[:, 0]
        residuals = y - ridge.mean(features, model.free)[:, 0]
        error = float(ridge.evidence.sigma[0]) / count**0.5
        return cls(coefficients, factors / count**0.5, levels, error, residuals)


def some_rows(count: int, width: int) -> Array:
    """The rows to fit with so many features: all, or the same random ones each time."""
    most = min(MOST_ROWS, max(MOST_ENTRIES // width, int(MOST_ENTRIES**0.5)))
    return np.sort(np.random.default_rng(0).permutation(count)[:most])


def on_unit_range(X: Array, lows: Array, highs: Array) -> Array:
    """The columns, with their ends at −1 and 1. A constant one is −1."""
    return 2 * (X - lows) / np.where(highs > lows, highs - lows, np.inf) - 1
