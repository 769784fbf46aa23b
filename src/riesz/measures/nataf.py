"""Nataf's equation: the correlation r of two normal scores that gives two inputs theirs.

Each input is an increasing function g of its score. With g scaled to mean 0 and variance 1, and
a_k its coefficients in the orthonormal Hermite polynomials h_k, Mehler's formula gives the
correlation of the inputs as ρ(r) = Σ a_k b_k r^k. It rises with r, so the root is unique.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, roots_hermitenorm

from riesz.checks import Array
from riesz.errors import InputError
from riesz.measures.base import WIDEST_SCORE, Measure
from riesz.measures.distribution import Distribution
from riesz.measures.lognormal import LogNormal
from riesz.measures.uniform import Uniform

# The series is then off by at most |r|^512, and by far less unless both functions jump.
_TERMS = 512
# Gauss–Hermite nodes. They lie π/√n = 0.025 apart, and only the 800 within reach are used.
_NODES = 2**14
# Two discrete laws with up to this many pairs of steps take a formula that holds up to r = ±1.
_MOST_PAIRS = 2**14
# A law is refused if the quadrature misses its variance by more than this share.
_VARIANCE_TOLERANCE = 1e-3


class Expansion(NamedTuple):
    """a_1, a_2, ... of a scaled g and, if it is a step function, where and how far it jumps."""

    coefficients: Array
    thresholds: Array
    jumps: Array


def expand(law: Measure, name: str, *, ranks: bool) -> Expansion:
    """Expand a law of one variable or, for Spearman's correlation, its mid-ranks."""
    scores, weights = _rule()
    if law.discrete_axes[0]:
        atoms = getattr(law, "atoms", None)
        values = atoms[0] if atoms else np.unique(law.from_normal(scores[:, None]))
        thresholds = law.to_normal((values[:-1] + values[1:])[:, None] / 2)[:, 0]
        values = law.to_unit(values[:, None])[:, 0] if ranks else values
        weights, jumps = np.diff(ndtr(thresholds), prepend=0, append=1), np.diff(values)
    else:
        values = (Uniform(0, 1) if ranks else law).from_normal(scores[:, None])[:, 0]
        thresholds = jumps = np.empty(0)
    centred = values - (weights * values).sum()
    variance = (weights * centred**2).sum()
    if not ranks:
        _require_variance(law, name, variance)
    if len(jumps):
        # By parts, a jump of 1 at t has a_k = φ(t) h_(k−1)(t) / √k.
        sums = _hermite_sums(thresholds, jumps * np.exp(-(thresholds**2) / 2))
        coefficients = sums[:-1] / np.sqrt(2 * np.pi * np.arange(1, _TERMS + 1))
    else:
        coefficients = _hermite_sums(scores, weights * centred)[1:]
    return Expansion(coefficients / np.sqrt(variance), thresholds, jumps / np.sqrt(variance))


def correlation_function(first: Expansion, second: Expansion) -> Callable[[float], float]:
    """Return ρ(r).

    The series of two step functions converges slowly near r = ±1. There Plackett's identity
    serves: jumps of 1 at s and t have the covariance
    ∫ exp(−(s − t sin θ)² / (2 cos² θ) − t²/2) dθ / 2π, from 0 to arcsin r.
    """
    from scipy.integrate import quad

    if not 0 < len(first.jumps) * len(second.jumps) <= _MOST_PAIRS:
        products, powers = first.coefficients * second.coefficients, np.arange(1, _TERMS + 1)
        return lambda r: float((products * r**powers).sum())
    s, t = first.thresholds[:, None], second.thresholds
    sizes = np.outer(first.jumps, second.jumps * np.exp(-(t**2) / 2)) / (2 * np.pi)

    def slope(angle: float) -> float:
        return (sizes * np.exp(-(((s - t * np.sin(angle)) / np.cos(angle)) ** 2) / 2)).sum()

    return lambda r: quad(slope, 0, np.arcsin(r))[0]


@cache
def _rule() -> tuple[Array, Array]:
    scores, weights = roots_hermitenorm(_NODES)
    near = np.abs(scores) < WIDEST_SCORE
    return scores[near], weights[near] / weights[near].sum()


def _hermite_sums(scores: Array, weights: Array) -> Array:
    """Σ_i weights_i h_k(scores_i) for each k, from √(k + 1) h_(k+1) = z h_k − √k h_(k−1)."""
    sums, before, terms = np.empty(_TERMS + 1), np.zeros_like(weights), weights
    for k in range(_TERMS + 1):
        sums[k] = terms.sum()
        before, terms = terms, (scores * terms - k**0.5 * before) / (k + 1) ** 0.5
    return sums


def _require_variance(law: Measure, name: str, found: float) -> None:
    if isinstance(law, Distribution):
        exact = law.law.var() if hasattr(law.law, "var") else law.law.variance()
    elif isinstance(law, LogNormal):
        exact = law.scale**2 * np.exp(law.sigma**2) * np.expm1(law.sigma**2)
    else:
        return
    if not np.isclose(found, exact, rtol=_VARIANCE_TOLERANCE, atol=0):
        raise InputError(
            f"Pearson's correlation needs the variance of {name}, but {law!r:.100} has none, or "
            'tails too long or gaps too wide to find it by quadrature. Use kind="spearman".'
        )
