"""Rules whose weights minimise the worst-case error on given points."""

import math
from typing import Any

import numpy as np

from riesz.checks import Array, as_count, as_rng
from riesz.engines import linalg
from riesz.errors import InputError
from riesz.filters.tikhonov import Tikhonov
from riesz.gaussian.gram import Dense
from riesz.gaussian.model import LinearModel
from riesz.gaussian.spectrum import dual_spectrum
from riesz.kernels.base import Kernel, Scaled, as_kernel
from riesz.kernels.inverse_quadratic import InverseQuadratic
from riesz.kernels.means.cubature import function_means
from riesz.kernels.stein import Stein
from riesz.measures import Unnormalized, as_measure
from riesz.quadrature.rules import worst_case
from riesz.quadrature.rules.groups import group_of
from riesz.quadrature.rules.rule import Rule, as_nodes
from riesz.quadrature.rules.uniform import monte_carlo
from riesz.quadrature.rules.weights import (
    best_exact_weights,
    best_weights,
    checked_gram,
    require_definite,
)

# Bach's bound on Σw², as a multiple of what equal weights have.
BOUND = 4
# The ridge of a control functional, as a share of the mean diagonal. It keeps the weights small.
_CONTROL_RIDGE = 1e-8
# Its default kernel is this many standard deviations wide for each √dimension.
_CONTROL_WIDTH = 3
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
        excess = worst_case.group_square(kernel, elements, n, over.dim).visible
        return BayesianRule(X, np.full(n, 1 / (n * (1 + excess))), over, excess / (1 + excess))
    gram, means = checked_gram(kernel, X), kernel.mean(X, over)
    if (free := kernel.null_space(X)) is None:
        plain.weights = best_weights(gram, means)
    else:
        integrals = function_means(kernel.null_space, over)
        plain.weights = best_exact_weights(gram, means, free, integrals)
    square = worst_case.plain_square(kernel, plain, linalg.matmul(gram, plain.weights), means)
    return BayesianRule(X, plain.weights, over, square.visible)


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
    model = LinearModel.of(Dense(checked_gram(kernel, X)), kernel.mean(X, over)[:, None])
    spectrum = dual_spectrum(model)

    def weights(log_regularization: float) -> Array:
        gains = Tikhonov().gain(spectrum.eigenvalues, np.asarray(math.exp(log_regularization)))
        return linalg.matmul(spectrum.basis, gains * spectrum.projections[:, 0])

    def surplus(log_regularization: float) -> float:
        return (weights(log_regularization) ** 2).sum() - BOUND * plain.sum_of_squared_weights

    # Σw² falls as λ rises from the rounding error of the eigenvalues. Bisection, unlike a root
    # finder, ends on the side where the bound holds.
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
    width = _CONTROL_WIDTH * math.sqrt(X.shape[1])
    base = InverseQuadratic(width) if kernel is None else as_kernel(kernel)
    gram = checked_gram(Stein(base, lambda Z: over.scores(Z * unit) * unit), distinct / unit)
    weights = best_weights(gram, np.ones(len(distinct)), ridge=_CONTROL_RIDGE)
    return Rule(X, (weights / weights.sum() / counts)[which.ravel()], over)
