"""From a kernel and a table to a fitted expansion."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from riesz.checks import Array, as_rng
from riesz.errors import ConvergenceWarning
from riesz.filters import Filter, Steps, as_filter
from riesz.gaussian.noise import Independent, Noise
from riesz.gaussian.regularization.choice import as_regularization
from riesz.gaussian.request import Request
from riesz.gaussian.sites import Sites
from riesz.gaussian.variances import variance_terms
from riesz.kernels.base import Kernel
from riesz.kernels.dot_product import Linear
from riesz.regression.solving.choice import choose
from riesz.regression.solving.expansion import Expansion, HeldOut, Spread, checked
from riesz.regression.solving.kernel_fit import KernelFit, TableModel, table_model
from riesz.regression.solving.means import KernelSum
from riesz.regression.solving.precomputed import Precomputed
from riesz.runtime import memory
from riesz.runtime.devices import namespace, to_host
from riesz.runtime.threads import serial_blas

# Up to this many rows, a fit at a given λ agrees with a direct solve to rounding error.
MOST_EXACT_ROWS = 15_000
# The features are centred on the mean of this many rows.
CENTRING_ROWS = 1000
# A fit that misses its tolerance by this factor may be measurably worse than the exact one.
MISSED = 5


@serial_blas()
def fit(
    kernel: Kernel | str,
    X: Any,
    y: Any,
    *,
    weights: Any = None,
    noise: Callable[[Array, Array], Noise] = lambda weights, rows: Independent(weights),
    sigma: float | None = None,
    filter: Filter | str = "tikhonov",
    regularization: Any = "auto",
    hint: float | None = None,
    intercept: bool = True,
    solver: str = "auto",
    max_memory: float | str | None = None,
    rng: Any = 0,
    progress: Callable[[int, int], None] | None = None,
) -> Expansion:
    """Fit y, of shape (n, outputs), with one λ for all outputs whatever their scales.

    The estimator has checked the rows, the weights and the solver's name.

    Parameters
    ----------
    kernel : Kernel or "precomputed"
    X : rows that the kernel takes, a sparse matrix for the linear kernel, or a Gram matrix
    weights : (n,) array, optional
        Counts: λ acts on G / sum(weights).
    noise : callable, optional
        Makes the noise of the table's rows with these weights and numbers.
    sigma : float, optional
        The standard deviation of a row of mean weight, if it is known.
    hint : float, optional
        A λ that "auto" trusts where a search would be dear.
    progress : callable, optional
        Called with the work done and the total.

    Examples
    --------
    >>> from riesz.kernels import Matern
    >>> X = np.linspace(0, 3, 30)[:, None]
    >>> fit(Matern(2.5), X, np.sin(X)).predict([[np.pi / 2]]).round(3)
    array([[1.]])
    """
    filter, rng = as_filter(filter), as_rng(rng)
    regularization = as_regularization(regularization, filter)
    if not isinstance(kernel, Kernel):
        kernel = Precomputed(X)
        X = namespace(kernel.gram).arange(len(kernel.gram))
    X = checked(kernel, X)
    y, weights, order = _shuffled(X, y, weights, rng)
    offset, scale = _location_and_scale(y, weights, intercept)
    origin = Sites.of(kernel, X[order[:CENTRING_ROWS]], intercept).centre() if intercept else None

    model = table_model(
        lambda rows: Sites.of(kernel, X[order[rows]], intercept, origin),
        (y - offset) / scale,
        noise(weights, order),
        None if sigma is None else sigma / to_host(scale),
    )
    request = Request(
        filter,
        regularization,
        pooled=True,
        hint=hint,
        exact=isinstance(regularization, float | Steps) and len(y) <= MOST_EXACT_ROWS,
        budget=memory.as_budget(max_memory, beside=y),
        rng=rng,
        report=lambda done: progress(round(100 * done), 100) if progress else None,
    )
    name, _, solve = choose(model, request, solver)
    units = Units(kernel, intercept, origin, offset, scale)
    expansion = expansion_of(model, solve(model, request), units, order, name)
    request.report(1)
    return _on_columns(expansion, len(X)) if isinstance(kernel, Precomputed) else expansion


class Units(NamedTuple):
    """How rows and targets became a model's: the first fields of an `Expansion`."""

    kernel: Kernel
    has_intercept: bool
    origin: Array | None
    offset: Array
    scale: Array


def expansion_of(
    model: TableModel, result: KernelFit, units: Units, order: Array, solver: str
) -> Expansion:
    """Return a fit in the table's own units. `order` gives the table's number for each row."""
    if result.unsolved > MISSED:
        warnings.warn(
            f"The iterative solver stopped with an error {result.unsolved:.2g} times its "
            "tolerance, so this is only near the fit that the filter defines. Use a larger "
            "regularization, a smoother filter, or solver='dense'.",
            ConvergenceWarning,
            stacklevel=2,
        )
    spread, variances = _spread(model, result, flat=isinstance(units.kernel, Precomputed))
    scale, path = to_host(units.scale), result.path
    residuals = scale * to_host(result.held_residuals)
    return Expansion(
        *units,
        mean=result.mean,
        spread=spread,
        held_out=HeldOut(to_host(order[result.held_rows]), residuals, scale * np.sqrt(variances)),
        regularization=result.regularization,
        effective_dimension=result.effective_dimension,
        path=replace(
            path, residual_norm=scale * path.residual_norm, solution_norm=scale * path.solution_norm
        ),
        solver=solver,
    )


def _shuffled(X: Array, y: Any, weights: Any, rng: np.random.Generator) -> tuple[Array, ...]:
    """Return y and weights of mean 1 for the rows that count, and their random order."""
    xp, size = namespace(X), X.shape[0]
    y, weights = xp.asarray(y), xp.ones(size) if weights is None else xp.asarray(weights)
    order = xp.asarray(rng.permutation(size))
    weights = weights / weights.max()
    order = order[weights[order] > 0]
    return y[order], weights[order] / weights[order].mean(), order


def _location_and_scale(y: Array, weights: Array, intercept: bool) -> tuple[Array, Array]:
    # Starting from a row of y keeps a constant output exactly constant.
    offset = intercept * (y[0] + weights @ (y - y[0]) / len(y))
    largest = np.abs(y - offset).max(axis=0)
    fallback = np.where(offset == 0, 1, np.abs(offset))
    return offset, np.where(largest > 0, largest, fallback)


def _spread(model: TableModel, result: KernelFit, flat: bool) -> tuple[Spread, Array]:
    """Return the model of the variance, and what it gives for the held-out rows.

    A precomputed matrix does not hold k(x, x) for new points, so its variance is `flat`.
    """
    ridge, rows = model.count * result.noise_level, to_host(result.held_rows)
    parts = () if flat else variance_terms(model, ridge)
    function = np.zeros(len(rows))
    if len(rows):
        sites = model.gram.embed(result.held_rows)
        function = sum((part(sites, rows) for part in parts), function)
    noise = ridge / to_host(model.noise.weights)[rows]
    spread = Spread.matching(parts, ridge, to_host(result.held_residuals), noise, function)
    if model.sigma is not None:
        spread = Spread(parts, ridge, np.ones(len(model.sigma)), model.sigma**2 / ridge)
    return spread, spread.of(noise, function)


def _on_columns(expansion: Expansion, size: int) -> Expansion:
    """Drop a precomputed matrix: predictions are linear in the columns k(x, x_j)."""
    mean = expansion.mean
    assert isinstance(mean, KernelSum)
    by_column = namespace(mean.coefficients).zeros((size, mean.coefficients.shape[1]))
    by_column[mean.centres.terms[0].points] = mean.coefficients
    nowhere = replace(mean.centres[:0], terms=())
    linear = KernelSum(nowhere, by_column[:0], by_column, mean.free_coefficients)
    return replace(expansion, kernel=Linear(), origin=None, mean=linear)
