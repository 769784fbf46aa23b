"""Choosing and weighting a few rows of a large sample."""

import math
from typing import Any

import numpy as np

from riesz.checks import Array, as_count, as_rng
from riesz.errors import InputError
from riesz.gaussian.repeats.families import Families, hashes
from riesz.kernels.base import Kernel, as_kernel
from riesz.kernels.gaussian import Gaussian
from riesz.measures import Empirical
from riesz.quadrature.compression.selection import select
from riesz.quadrature.rules.rule import Rule
from riesz.quadrature.rules.weights import best_weights, require_definite
from riesz.runtime import memory
from riesz.runtime.devices import to_device, to_host
from riesz.runtime.threads import serial_blas

# The search costs n² times the pool, and takes minutes at this size.
MOST_POINTS = 2**12
# Rows to choose from, which are four for each of the most points.
_POOL = 2**14
# As multiples of n: the rows whose kernel mean is exact, and the subsample that gives the rest.
_LANDMARKS, _SUBSAMPLE = 4, 32
# No row counts as further out than this, in mean squares of standard units.
_FURTHEST = 1e6


class Coreset(Rule):
    """A rule made of rows of a sample, whose numbers are `indices`, with positive weights."""

    over: Empirical

    def __init__(self, over: Empirical, indices: Array, weights: Array) -> None:
        order = np.argsort(indices)
        self.indices = indices[order]
        super().__init__(over.points[self.indices], weights[order], over)

    def __repr__(self) -> str:
        return f"<Coreset of {len(self):,} of {len(self.over.points):,} rows>"


def compress(
    X: Any,
    n: int,
    *,
    kernel: Kernel | None = None,
    weights: Any = None,
    device: str = "cpu",
    rng: Any = 0,
) -> Coreset:
    """Choose n rows, and positive weights that add up to 1, whose means match those of all rows.

    Rows are added greedily and then exchanged, always with the best weights, to minimise the
    worst-case error. The time grows in proportion to the rows of X.

    Parameters
    ----------
    X : array_like of shape (rows, d)
    n : int
        At most 4,096. If X has fewer distinct rows, the result is those rows.
    kernel : Kernel, optional
        The default is Gaussian, √d standard deviations wide in each column.
    weights : array_like of shape (rows,), optional
        Those of the rows of X, such as importance weights.
    device : {"cpu", "cuda"}
        Where the kernel is summed over the rows.
    rng : seed or Generator

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(5000, 2))
    >>> few = compress(X, 40)
    >>> bool(abs(few(lambda x: np.cos(x[:, 0])) - np.cos(X[:, 0]).mean()) < 1e-3)
    True
    """
    over = Empirical(to_host(X), to_host(weights))
    n, rng = as_count(n, "n", most=MOST_POINTS), as_rng(rng)
    if n > len(over.points):
        raise InputError(f"n is {n}, but X has only {len(over.points)} rows. Ask for fewer.")
    standard, spread = _standardise(over)
    default = kernel is None
    kernel = Gaussian(math.sqrt(over.dim)) if kernel is None else as_kernel(kernel)
    require_definite(kernel, over.points, "compress")
    rows = kernel.checked(to_device(standard if default else over.points, device), "X")
    memory.require(8 * n * (_POOL + 3 * _LANDMARKS**2 * n), f"Choosing {n:,} rows", "Lower n.")
    pool, subsample = _sample(over, spread, _POOL, n, rng)
    if len(pool) <= n:
        return _merged(over)
    with serial_blas():
        means = _means(kernel, rows, over.weights, pool, subsample, _LANDMARKS * n)
        chosen, found = select(kernel, to_host(rows[pool]), means, n)
        best = _exact_weights(kernel, rows[pool[chosen]], rows, over.weights)
    return Coreset(over, pool[chosen], best if best.min() > 0 else found)


def _sample(
    over: Empirical, spread: Array, size: int, n: int, rng: np.random.Generator
) -> tuple[Array, tuple[Array, Array]]:
    """Return a pool of up to `size` distinct rows, and a subsample's rows and weights."""
    # Outlying rows are favoured, since no other row can stand for them.
    importance = over.weights * (1 + np.minimum(spread, _FURTHEST)) ** 2
    priority = importance / (1 - rng.random(len(importance)))
    ranked = _highest(priority, max(_SUBSAMPLE * n + 1, 2 * size))
    pool = _distinct(over.points, ranked, size)
    if len(pool) < size:
        pool = _distinct(over.points, np.r_[pool, np.flatnonzero(over.weights)], size)
    # Priority sampling (Duffield, Lund and Thorup) gives the first rows unbiased weights.
    first, rest = np.split(ranked, [max(_SUBSAMPLE * n, size // 4)])
    threshold = priority[rest].max(initial=0)
    return pool, (first, over.weights[first] * np.maximum(1, threshold / importance[first]))


def _exact_weights(kernel: Kernel, chosen: Array, rows: Array, weights: Array) -> Array:
    """Return the best weights that add up to 1, from kernel means over all the rows."""
    means = to_host(kernel.matvec(chosen, rows, weights))
    sides = np.column_stack([means, np.ones(len(means))])
    free, spread = best_weights(to_host(kernel(chosen)), sides).T
    return free + spread * (1 - free.sum()) / spread.sum()


def _standardise(over: Empirical) -> tuple[Array, Array]:
    """Return the rows in standard units, and each one's mean square."""
    standard = np.subtract(over.points, over.points[np.argmax(over.weights)], order="F")
    standard /= np.abs(standard).max(axis=0).clip(1e-300)  # Squares then stay within range.
    standard -= np.einsum("i,ij->j", over.weights, standard)
    deviations = np.sqrt(np.einsum("i,ij,ij->j", over.weights, standard, standard))
    standard /= np.where(deviations > 0, deviations, 1)
    return standard, np.einsum("ij,ij->i", standard, standard) / over.dim


def _highest(priority: Array, count: int) -> Array:
    """Return the rows of highest priority in order, leaving out those that have none."""
    top = np.argpartition(-priority, min(count, len(priority)) - 1)[:count]
    top = top[priority[top] > 0]
    return top[np.argsort(-priority[top], kind="stable")]


def _distinct(points: Array, rows: Array, most: int) -> Array:
    """Return the first of these rows that differ from all before them."""
    return rows[Families.of(hashes(points[rows])).rows[:most]]


def _merged(over: Empirical) -> Coreset:
    rows = np.flatnonzero(over.weights)
    families = Families.of(hashes(over.points[rows]))
    return Coreset(over, rows[families.rows], families.totals(over.weights[rows]))


def _means(
    kernel: Kernel,
    rows: Array,
    weights: Array,
    pool: Array,
    subsample: tuple[Array, Array],
    most: int,
) -> Array:
    """Return the kernel mean at the pool, without pairing all of the pool with all rows.

    A subsample gives it roughly. Its error is found exactly at a few landmarks, and interpolated.
    """
    sampled, shares = subsample
    candidates, landmarks = rows[pool], rows[pool[:most]]
    if len(pool) * len(sampled) + len(landmarks) * len(rows) >= len(pool) * len(rows):
        return to_host(kernel.matvec(candidates, rows, weights))
    rough = to_host(kernel.matvec(candidates, rows[sampled], shares))
    missed = to_host(kernel.matvec(landmarks, rows, weights)) - rough[:most]
    correction = best_weights(to_host(kernel(landmarks)), missed)
    return rough + to_host(kernel.matvec(candidates, landmarks, correction))
