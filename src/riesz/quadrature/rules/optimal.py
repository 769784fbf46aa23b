"""Rules whose weights minimise the worst-case error on given points."""

import math
from typing import Any

import numpy as np

from riesz.checks import Array, as_count, as_rng
from riesz.engines import linalg, memory
from riesz.engines.threads import serial_blas
from riesz.errors import InputError
from riesz.filters.tikhonov import Tikhonov
from riesz.gram.spectrum import from_gram
from riesz.kernels.algebra import Scaled
from riesz.kernels.base import Kernel, as_kernel
from riesz.kernels.inverse_quadratic import InverseQuadratic
from riesz.kernels.stein import Stein
from riesz.measures import Unnormalized, as_measure
from riesz.quadrature.rules import worst_case
from riesz.quadrature.rules.groups import group_of
from riesz.quadrature.rules.rule import Rule, as_nodes
from riesz.quadrature.rules.uniform import monte_carlo

# Bach's bound on Σw², as a multiple of what equal weights have.
BOUND = 4
# The ridge of a control functional, as a share of the mean diagonal. It keeps the weights small.
_CONTROL_RIDGE = 1e-8
# An eigendecomposition of this size takes a minute.
MOST_FOR_BACH = 2**13


class BayesianRule(Rule):
    """A rule whose estimate is the posterior mean of the integral under a Gaussian process.

    Attributes
    ----------
    variance : float
        The posterior variance, which is the squared worst-case error. It is never negative: where
        rounding hides it, it is the rounding error. `worst_case_error` resolves it further.
    """

    def __init__(self, points: Any, weights: Any, over: Any, variance: float) -> None:
        super().__init__(points, weights, over)
        self.variance = float(variance)


def bayesian(points: Any, kernel: Kernel, over: Any) -> BayesianRule:
    """Return Bayesian quadrature on these points: the weights K⁻¹z, and the posterior variance.

    It costs O(n³), or O(n log n) on a lattice with a Korobov kernel or a net with a Walsh kernel.
    A kernel's unpenalised functions are integrated exactly.

    Parameters
    ----------
    points : array_like of shape (n, d), or a Rule
    kernel : Kernel
    over : measure

    Examples
    --------
    >>> from riesz import Normal, kernels
    >>> rule = bayesian(np.linspace(-6, 6, 25), kernels.Gaussian(1.0), Normal(0, 1))
    >>> round(rule(lambda x: np.cos(x[:, 0])), 6), rule.variance < 1e-12
    (0.606531, True)
    """
    kernel, over = as_kernel(kernel), as_measure(over)
    if isinstance(kernel, Scaled):
        rule = bayesian(points, kernel.kernel, over)
        return BayesianRule(rule.points, rule.weights, over, kernel.scale * rule.variance)
    X = as_nodes(points, over)
    n, plain = len(X), Rule(X, np.zeros(len(X)), over)
    plain.generator = getattr(points, "generator", None)
    if elements := group_of(plain, kernel):
        # The constant kernel mean is an eigenvector of the Gram matrix.
        excess = max(worst_case.group_square(kernel, elements, n, over.dim))
        return BayesianRule(X, np.full(n, 1 / (n * (1 + excess))), over, excess / (1 + excess))
    gram, means = _gram(kernel, X), kernel.mean(X, over)
    exact = kernel.null_space(X)
    if exact is None:
        plain.weights = best_weights(gram, means)
    else:
        plain.weights = _constrained(gram, means, exact, worst_case.null_space_means(kernel, over))
    square = worst_case.plain_square(kernel, plain, linalg.matmul(gram, plain.weights), means)
    return BayesianRule(X, plain.weights, over, max(square))


def bach(n: int, kernel: Kernel, over: Any, *, constrained: bool = True, rng: Any = None) -> Rule:
    """Return Bach's rule: independent points, with the best weights that have Σw² ≤ 4/n.

    The bound lets the rule adapt to integrands rougher than the kernel assumes. Without it, this
    is `bayesian` on random points.

    Examples
    --------
    >>> from riesz import Uniform, kernels
    >>> rule = bach(64, kernels.Korobov(3), Uniform(0, 1), rng=0)
    >>> round(64 * rule.sum_of_squared_weights, 6)
    4.0
    """
    n, kernel = as_count(n, "n", most=MOST_FOR_BACH if constrained else None), as_kernel(kernel)
    plain = monte_carlo(n, over, rng=as_rng(rng))
    X, over = plain.points, plain.over
    if not constrained:
        return bayesian(X, kernel, over)
    require_definite(kernel, X, "Bach's bound")
    spectrum = from_gram(_gram(kernel, X), kernel.mean(X, over)[:, None])

    def weights(log_regularization: float) -> Array:
        gains = Tikhonov().gain(spectrum.eigenvalues, math.exp(log_regularization))
        return linalg.matmul(spectrum.basis, gains * spectrum.projections[:, 0])

    def surplus(log_regularization: float) -> float:
        return (weights(log_regularization) ** 2).sum() - BOUND * plain.sum_of_squared_weights

    # Σw² falls as λ rises. The least λ is the rounding error of the eigenvalues.
    low = high = math.log(worst_case.EPSILON * spectrum.eigenvalues[0])
    while surplus(high) > 0:
        low, high = high, high + 4
    while high - low > 1e-10:
        middle = (low + high) / 2
        low, high = (middle, high) if surplus(middle) > 0 else (low, middle)
    return Rule(X, weights(high), over)


def control_functional(points: Any, over: Any, *, kernel: Kernel | None = None) -> Rule:
    """Weight draws from a law known by its score, so that Stein's control variates cancel.

    The weights add up to 1 and minimise the worst-case error of `Stein(kernel, over)`. Repeated
    draws share one weight. For an interval, or a long chain, use `riesz.integrate_samples`.

    Parameters
    ----------
    points : array_like of shape (n, d)
    over : Unnormalized
    kernel : Kernel, optional
        The default is inverse quadratic, several standard deviations wide in each coordinate.

    Examples
    --------
    >>> from riesz import Unnormalized
    >>> draws = np.random.default_rng(0).normal(size=100)
    >>> rule = control_functional(draws, Unnormalized(lambda x: -x))
    >>> round(rule(lambda x: np.cos(x[:, 0])), 2), round(math.exp(-0.5), 2)
    (0.61, 0.61)
    """
    if not isinstance(over, Unnormalized):
        raise InputError(
            f"over must be riesz.Unnormalized(score), not {over!r:.200}. For a known law, use "
            "rules.bayesian."
        )
    X = as_nodes(points, over)
    distinct, which, counts = np.unique(X, axis=0, return_inverse=True, return_counts=True)
    # In standard units a Stein kernel treats all coordinates alike.
    unit = np.where(X.std(axis=0) > 0, X.std(axis=0), 1) if kernel is None else 1.0
    base = InverseQuadratic(3 * math.sqrt(X.shape[1])) if kernel is None else as_kernel(kernel)
    gram = _gram(Stein(base, lambda Z: over.scores(Z * unit) * unit), distinct / unit)
    weights = best_weights(gram, np.ones(len(distinct)), ridge=_CONTROL_RIDGE)
    return Rule(X, (weights / weights.sum() / counts)[which.ravel()], over)


def best_weights(gram: Array, means: Array, *, ridge: float = 0.0) -> Array:
    """Solve gram @ w = means, with this ridge or the least that rounding needs, whichever is more.

    The ridge is a share of each diagonal entry.
    """
    ridge, diagonal = max(ridge, len(gram) * worst_case.EPSILON), gram.diagonal().copy()
    diagonal[diagonal <= 0] = diagonal.max() or 1
    while ridge < 1e-3:
        shifted = gram.copy()
        shifted.flat[:: len(gram) + 1] += ridge * diagonal
        try:
            return linalg.cho_solve(linalg.cholesky(shifted, overwrite=True), means)
        except np.linalg.LinAlgError:
            ridge *= 10
    raise InputError("The kernel is not positive definite here. Try it with kernels.check_kernel.")


def require_definite(kernel: Kernel, X: Array, method: str) -> None:
    """Refuse a kernel that leaves functions unpenalised, or overflows on these points."""
    _require_in_range(kernel, X)
    if kernel.null_space(X[:1]) is not None:
        raise InputError(
            f"{method} needs a positive definite kernel, and {kernel!r} leaves polynomials free. "
            "Use Matern, or rules.bayesian."
        )


@serial_blas()
def _constrained(gram: Array, means: Array, columns: Array, integrals: Array) -> Array:
    """The best weights among those that integrate the columns exactly."""
    sizes = np.abs(columns).max(axis=0).clip(1e-300)
    span, singular, rotation = np.linalg.svd(columns / sizes, full_matrices=False)
    # Columns may repeat, as in a sum of splines. That is harmless if their integrals do too.
    rank = np.count_nonzero(singular > 1e-13 * singular[0])
    span, singular, rotation = span[:, :rank], singular[:rank], rotation[:rank]
    targets = integrals / sizes
    if np.abs(targets - rotation.T @ (rotation @ targets)).max() > 1e-10 * np.abs(targets).max():
        raise InputError(
            f"These {len(gram)} points do not determine the kernel's {columns.shape[1]} free "
            "polynomials. Add points, centre them, or use a lower order."
        )
    exact = span @ (rotation @ targets / singular)

    def off_span(A: Array) -> Array:
        return A - span @ (span.T @ A)

    # The span itself gets a typical eigenvalue, and no share of the right-hand side.
    projected = off_span(off_span(gram).T)
    projected += projected.diagonal().mean() * (span @ span.T)
    return exact + off_span(best_weights(projected, off_span(means - gram @ exact)))


def require_room_to_weight(n: int) -> None:
    """Refuse at once a Gram matrix that does not fit in memory beside its factor."""
    remedy = "Use fewer points, or a lattice with a Korobov kernel."
    memory.require(24 * n**2, f"Weighting {n:,} points", remedy)


def _gram(kernel: Kernel, X: Array) -> Array:
    require_room_to_weight(len(X))
    _require_in_range(kernel, X)
    return kernel(X)


def _require_in_range(kernel: Kernel, X: Array) -> None:
    with np.errstate(over="ignore"):
        if not np.isfinite(kernel.diagonal(X)).all():
            raise worst_case.overflow(kernel)
