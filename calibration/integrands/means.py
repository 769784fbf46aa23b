"""Quadrature for the true means. None of it uses riesz."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from math import prod

import numpy as np
from scipy import linalg, special, stats
from scipy.stats.distributions import rv_frozen

Rule = tuple[np.ndarray, np.ndarray]  # nodes and weights

PANELS = 32
LEGENDRE = special.roots_legendre(16)
NEGLIGIBLE = 1e-20  # the probability left out in each tail
BLOCK = 2**16  # points of a tensor grid evaluated at once


def panels(low: float, high: float) -> Rule:
    """The composite Gauss–Legendre rule."""
    nodes, weights = LEGENDRE
    half = (high - low) / (2 * PANELS)
    centres = low + half * np.arange(1, 2 * PANELS, 2)
    return np.add.outer(centres, half * nodes).ravel(), np.tile(half * weights, PANELS)


def integral(g: Callable, low: float, high: float) -> float:
    """Of a function that is analytic on [low, high], and resolved by the panels."""
    nodes, weights = panels(low, high)
    return g(nodes) @ weights


@lru_cache
def rule(law: rv_frozen) -> Rule:
    """For means of analytic functions under a law with an analytic density."""
    low, high = law.support()
    nodes, weights = panels(
        low if np.isfinite(low) else law.ppf(NEGLIGIBLE),
        high if np.isfinite(high) else law.isf(NEGLIGIBLE),
    )
    return nodes, weights * law.pdf(nodes)


def expectation(g: Callable, law: rv_frozen):
    """E g(x). If g returns a matrix, the nodes run along its rows."""
    nodes, weights = rule(law)
    return g(nodes) @ weights


def characteristic(laws: Sequence[rv_frozen], frequencies: np.ndarray) -> np.ndarray:
    """E exp(i w·x) for each row w."""
    return prod(
        expectation(lambda x, w=w: np.exp(1j * np.outer(w, x)), law)
        for law, w in zip(laws, frequencies.T, strict=True)
    )


def radial_mean(g: Callable, centre: np.ndarray, low: float = 0, high: float = np.inf) -> float:
    """E g(r) 1(low < r < high) for r = |z − centre|, z standard normal: r² is noncentral χ²."""
    dim, shift = len(centre), centre @ centre
    high = min(high, np.sqrt(shift) + np.sqrt(dim) + 10)
    return integral(lambda r: g(r) * 2 * r * stats.ncx2.pdf(r**2, dim, shift), low, high)


def inverse_moment(log_laplace: Callable, power: float) -> float:
    """E s⁻ᵖ = ∫ tᵖ⁻¹ E exp(−ts) dt / Γ(p), given t ↦ log E exp(−ts).

    The trapezoidal rule in log t converges geometrically. Its range suffices if the integrand
    falls at both ends like a power of at least 0.1.
    """
    logs, step = np.linspace(-400, 400, 4001, retstep=True)
    return step * np.exp(power * logs + log_laplace(np.exp(logs)) - special.gammaln(power)).sum()


def gauss(law: rv_frozen, order: int) -> Rule:
    """The Gauss rule of a law, or of its logarithm if that is normal.

    Stieltjes' recurrence runs on the panels' nodes. The rule follows by Golub and Welsch (1969).
    """
    if law.dist.name in ("norm", "lognorm"):
        scores, weights = special.roots_hermitenorm(order)
        tail = special.ndtr(-np.abs(scores))
        return np.where(scores < 0, law.ppf(tail), law.isf(tail)), weights / weights.sum()
    nodes, weights = rule(law)
    means, norms = np.zeros(order), np.zeros(order + 1)
    previous, current = 0, np.sqrt(weights / weights.sum())
    for k in range(order):
        means[k] = nodes @ current**2
        following = (nodes - means[k]) * current - norms[k] * previous
        norms[k + 1] = linalg.norm(following)
        previous, current = current, following / norms[k + 1]
    nodes, vectors = linalg.eigh_tridiagonal(means, norms[1:-1])
    return nodes, vectors[0] ** 2


def tensor_mean(f: Callable, rules: Sequence[Rule]) -> float:
    return sum(f(X) @ weights for X, weights in _tensor_blocks(rules))


def gauss_mean(f: Callable, laws: Sequence[rv_frozen], order: int) -> tuple[float, float]:
    """The mean by a tensor Gauss rule, and its distance from one of three quarters the order."""
    fine, coarse = (
        tensor_mean(f, [gauss(law, n) for law in laws]) for n in (order, 3 * order // 4)
    )
    return fine, abs(fine - coarse)


def _tensor_blocks(rules: Sequence[Rule]) -> Iterator[Rule]:
    shape = [len(nodes) for nodes, _ in rules]
    for start in range(0, prod(shape), BLOCK):
        indices = np.unravel_index(np.arange(start, min(start + BLOCK, prod(shape))), shape)
        chosen = [(x[i], w[i]) for (x, w), i in zip(rules, indices, strict=True)]
        yield np.column_stack([x for x, _ in chosen]), prod(w for _, w in chosen)
