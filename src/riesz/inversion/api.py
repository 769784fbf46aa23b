"""`riesz.invert`."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from riesz.checks import as_choice, as_confidence, as_count, as_rng
from riesz.errors import InputError
from riesz.filters import Filter, Landweber, Tikhonov, as_filter
from riesz.gaussian.regularization.choice import as_regularization
from riesz.inversion.data import prepare
from riesz.inversion.problem import MOST_NODES, Options, Problem
from riesz.inversion.result import Reconstruction
from riesz.inversion.routes import solve
from riesz.kernels import Kernel
from riesz.operators import Operator


def invert(
    operator: Operator | Callable[..., Operator] | Sequence[Any],
    x: Any,
    y: Any,
    *,
    kernel: Kernel | str = "auto",
    filter: Filter | str = "tikhonov",
    regularization: Any = "auto",
    noise: Any = None,
    covariance: Any = None,
    nonnegative: bool = False,
    baseline: Any = None,
    parameters: dict[str, tuple[float, float]] | None = None,
    free_scales: bool = False,
    squared: bool = False,
    nodes: int | None = None,
    confidence: float = 0.95,
    rng: Any = 0,
) -> Reconstruction:
    """Recover f from measurements y = (Af)(x) + noise.

    Parameters
    ----------
    operator
        A, from `riesz.operators`, or a function of the `parameters` that returns one. Several sets
        of data that measure one f are given as lists of operators, of x and of y. Then `noise`,
        `covariance` and `baseline` may be lists too.
    x
        The places of measurement, in any order and at any spacing. On a plane they are pairs of
        shape (n, 2), or a tuple of two lists whose every pair was measured.
    y
        One value for each x, with a last axis of curves if there are several. If the operator
        is real and y complex, a constant phase is estimated and removed.
    kernel
        With "auto", kernels from rough to analytic are weighed by their evidence. A kernel
        object is used as given, on ln t if the operator is logarithmic.
    filter, regularization
        As for `SpectralRegressor`. By default the estimate is the mean over kernels and λ.
    noise
        The standard deviation of the noise, or one for each point or curve. With "poisson", y holds
        counts. By default the noise is learned: how it grows, its correlation and its outliers.
        With "white", only its size is.
    covariance
        That of the noise, with a row and a column for each x.
    nonnegative
        Whether f ≥ 0. It goes with the Tikhonov and Landweber filters.
    baseline
        "constant", "linear", or columns with a row for each x. They are fitted without penalty. It
        may be a function of the `parameters` that returns such columns. For an impedance, "series"
        is R + iωL + 1/(iωC), with the last two only where the data call for them.
    parameters
        The range (low, high) of each unknown argument of those functions, by name.
    free_scales
        Whether each set of data after the first has an unknown factor of its own.
    squared
        Whether the data measure (Af)², as g2 − 1 does in light scattering.
    nodes
        The nodes along each axis. By default the grid is refined as far as the data need.
    confidence
        The level of bands and intervals.
    rng
        The seed of the draws behind non-negative and two-dimensional bands.

    Examples
    --------
    >>> import numpy as np
    >>> from riesz.operators import Decay
    >>> x = np.linspace(0.1, 100, 500)
    >>> y = 3 * np.exp(-x / 20) + np.random.default_rng(0).normal(0, 0.01, 500)
    >>> s = invert(Decay((0.5, 300)), x, y, nonnegative=True)
    >>> round(s.integral().estimate, 1), round(s.log_mean().estimate)
    (3.0, 20)
    """
    flags = {"nonnegative": nonnegative, "squared": squared, "free_scales": free_scales}
    for name, flag in flags.items():
        if np.ndim(flag) or flag not in (True, False):
            raise InputError(f"{name} must be True or False, not {flag!r}.")
    data = prepare(
        operator,
        x,
        y,
        noise=noise,
        covariance=covariance,
        baseline=baseline,
        parameters=parameters,
        free_scales=free_scales,
        squared=squared,
    )
    options = _options(
        data.problem, kernel, filter, regularization, nonnegative, squared, nodes, confidence, rng
    )
    return Reconstruction(data, options, solve(data, options))


def _options(
    problem: Problem,
    kernel: Kernel | str,
    filter: Filter | str,
    regularization: Any,
    nonnegative: bool,
    squared: bool,
    nodes: int | None,
    confidence: float,
    rng: Any,
) -> Options:
    """Check the options against one another and the problem."""
    operator = problem.operator
    if not isinstance(kernel, Kernel):
        as_choice(kernel, "kernel, unless it comes from riesz.kernels,", ["auto"])
    filter = as_filter(filter)
    if nonnegative and not isinstance(filter, Tikhonov | Landweber):
        raise InputError(
            f"nonnegative=True does not go with filter={filter!r}. Use 'tikhonov' or 'landweber'."
        )
    if squared and problem.y.dtype.kind == "c":
        raise InputError(f"squared=True needs a real operator, but {operator.name} is complex.")
    regularization = as_regularization(regularization, filter)
    return Options(
        kernel if isinstance(kernel, Kernel) else None,
        filter,
        regularization,
        bool(nonnegative),
        bool(squared),
        None if nodes is None else as_count(nodes, "nodes", least=8, most=MOST_NODES[operator.dim]),
        as_confidence(confidence),
        int(as_rng(rng).integers(2**63)),
    )
