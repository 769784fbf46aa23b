"""The Sobol' sequence, with the direction numbers of Joe and Kuo."""

from functools import cache, lru_cache
from importlib import resources
from typing import Any

import numpy as np

from riesz.checks import Array, as_count, as_rng
from riesz.points.base2 import BITS, DigitalSequence

# The length of Joe and Kuo's table.
MAX_DIM = 21_201
# 2^40 points take hours to generate, let alone to evaluate.
LOG_LENGTH = 40


def sobol(dim: int, rng: Any = None, *, scramble: bool = True) -> DigitalSequence:
    """Return the Sobol' sequence, in which any 2**k points from a multiple of 2**k form a net.

    Examples
    --------
    >>> sobol(2, scramble=False).points(1, 4).round(3)
    array([[0.5 , 0.5 ],
           [0.25, 0.75],
           [0.75, 0.25]])
    """
    dim = as_count(dim, "The dimension of a Sobol' sequence", most=MAX_DIM)
    sequence = DigitalSequence(_joe_and_kuo(dim), np.zeros(dim, np.uint64))
    return sequence.scrambled(as_rng(rng)) if scramble else sequence


@cache
def _table() -> tuple[Array, Array]:
    # SciPy ships the table. Reading its file spares the second that importing scipy.stats takes;
    # a test holds the result equal to what SciPy's public interface gives.
    source = resources.files("scipy") / "stats" / "_sobol_direction_numbers.npz"
    with source.open("rb") as file, np.load(file) as table:
        return table["poly"], table["vinit"]


def primitive_polynomials(dim: int) -> Array:
    """Return Joe and Kuo's polynomial for each coordinate, with its coefficients as bits."""
    return _table()[0][:dim]


@lru_cache(maxsize=8)
def _joe_and_kuo(dim: int) -> Array:
    return direction_numbers(*(part[:dim] for part in _table()))


def direction_numbers(polynomials: Array, initial: Array) -> Array:
    """Extend each coordinate's row of initial numbers by the recurrence of its polynomial."""
    dim = len(polynomials)
    degrees = np.frexp(polynomials)[1] - 1
    lags = np.arange(1, degrees.max() + 1)[:, None]
    taps = np.where(lags <= degrees, polynomials >> np.maximum(degrees - lags, 0) & 1, 0)
    odd = np.zeros((LOG_LENGTH, dim), np.int64)
    odd[: initial.shape[1]] = initial.T
    for k in range(1, LOG_LENGTH):
        terms = taps[:k] * odd[k - lags[:k, 0]] << lags[:k]
        recurred = np.bitwise_xor.reduce(terms) ^ odd[k - degrees, np.arange(dim)]
        odd[k] = np.where(k < degrees, odd[k], recurred)
    odd[:, 0] = 1
    columns = (odd << BITS - 1 - np.arange(LOG_LENGTH)[:, None]).astype(np.uint64)
    columns.flags.writeable = False
    return columns
