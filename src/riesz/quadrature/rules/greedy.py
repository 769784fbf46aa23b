"""Rules that add one point at a time, where it lowers the worst-case error most."""

from typing import Any

import numpy as np

from riesz.checks import Array, as_count, as_rng
from riesz.errors import InputError
from riesz.kernels.base import Kernel, as_kernel
from riesz.measures import Empirical, Measure, as_measure
from riesz.points.sobol import sobol
from riesz.quadrature.rules.optimal import bayesian
from riesz.quadrature.rules.rule import Rule
from riesz.quadrature.rules.weights import require_definite, require_room_to_weight
from riesz.runtime import memory

# Each step searches a pool of points. It has this many for each one chosen, within these limits.
_POOL_PER_POINT, _SMALLEST_POOL, _LARGEST_POOL = 32, 2**12, 2**17
# A kernel written in Python gets a pool this many times smaller, which costs little accuracy.
_PYTHON_SAVING = 8
# The work grows like n times the pool, and is about a minute at this size.
MOST_POINTS = 2**15


def herding(n: int, kernel: Kernel, over: Any, *, rng: Any = None) -> Rule:
    """Return n equally weighted points, each the best addition to those before it.

    Points come from a scrambled net of the measure, or from the rows of an `Empirical` one. Any
    first few of them are a herding rule too.

    Examples
    --------
    >>> from riesz import Normal, kernels
    >>> abs(herding(1, kernels.Gaussian(), Normal(3, 1), rng=0).points.item() - 3) < 0.01
    True
    """
    search = _Search(n, kernel, over, rng)
    total = np.zeros(len(search.pool))
    for count in range(1, search.size + 1):
        total += search.take(search.means - (total + search.diagonal / 2) / count, repeat=True)
    return search.rule(np.full(search.size, 1 / search.size))


def frank_wolfe(
    n: int, kernel: Kernel, over: Any, *, reweight: bool = False, rng: Any = None
) -> Rule:
    """Return the Frank–Wolfe rule with line search, whose weights are not negative.

    With `reweight`, the same points get the weights of `bayesian`, and its posterior variance.

    Examples
    --------
    >>> from riesz import Normal, kernels
    >>> kernel, law = kernels.Gaussian(), Normal(0, 1)
    >>> frank_wolfe(20, kernel, law, reweight=True, rng=0).worst_case_error(kernel) < 0.01
    True
    """
    if reweight:
        require_room_to_weight(as_count(n, "n", most=MOST_POINTS))
    search = _Search(n, kernel, over, rng)
    weights = np.zeros(search.size)
    # The rule's own kernel mean at the pool, its squared norm, and its product with the target.
    fitted = search.take(search.means - search.diagonal / 2, repeat=False)
    norm, overlap = search.diagonal[search.chosen[0]], search.means[search.chosen[0]]
    weights[0] = 1
    for count in range(1, search.size):
        column = search.take(search.means - fitted, repeat=False)
        i = search.chosen[-1]
        descent = norm - overlap + search.means[i] - fitted[i]
        distance = norm - 2 * fitted[i] + search.diagonal[i]
        step = min(max(descent / distance, 0), 1) if distance > 0 else 0.0
        norm += step * (2 * (fitted[i] - norm) + step * distance)
        overlap += step * (search.means[i] - overlap)
        fitted += step * (column - fitted)
        weights *= 1 - step
        weights[count] = step
    rule = search.rule(weights)
    return bayesian(rule, kernel, rule.over) if reweight else rule


class _Search:
    """A pool of candidates, with their kernel means under the normalised measure."""

    def __init__(self, n: int, kernel: Kernel, over: Any, rng: Any) -> None:
        self.size, self.kernel = as_count(n, "n", most=MOST_POINTS), as_kernel(kernel)
        self.over, self.chosen = as_measure(over), list[int]()
        self.pool = _pool(self.over, self.size, kernel.calls_python(), as_rng(rng))
        if self.over.weight(self.pool) is not None or not self.over.mass:
            raise InputError(
                f"Herding and Frank–Wolfe need a finite mass other than 0, which {self.over!r:.200}"
                " lacks. Use a probability law or a finite box."
            )
        require_definite(kernel, self.pool, "A greedy rule")
        self.means = kernel.mean(self.pool, self.over) / self.over.mass
        self.diagonal = kernel.diagonal(self.pool)
        self._checked = kernel.checked(self.pool, "over")
        self._unused = np.ones(len(self.pool), bool)

    def take(self, merits: Array, *, repeat: bool) -> Array:
        """Choose the best candidate, and return the kernel between it and the pool."""
        best = int(np.argmax(merits if repeat else np.where(self._unused, merits, -np.inf)))
        self._unused[best] = False
        if not self._unused.any():  # A small sample has fewer rows than the rule has points.
            self._unused[:] = True
        self.chosen.append(best)
        return self.kernel.matrix(self._checked[best : best + 1], self._checked)[0]

    def rule(self, shares: Array) -> Rule:
        return Rule(self.pool[self.chosen], shares * self.over.mass, self.over)


def _pool(over: Measure, n: int, slow: bool, rng: np.random.Generator) -> Array:
    size = min(max(1 << (_POOL_PER_POINT * n - 1).bit_length(), _SMALLEST_POOL), _LARGEST_POOL)
    if isinstance(over, Empirical) and len(over.points) <= size:
        return over.points
    size //= _PYTHON_SAVING if slow else 1
    memory.require(32 * size * over.dim, f"A pool of {size:,} candidates", "Lower n.")
    return np.asfortranarray(over.from_unit(sobol(over.unit_dim, rng).points(0, size)))
