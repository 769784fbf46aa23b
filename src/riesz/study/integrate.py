"""The integral of a function that can be evaluated anywhere."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from riesz.checks import Array, as_choice, as_count
from riesz.errors import ConvergenceWarning, InputError
from riesz.files.atomic import PathLike
from riesz.measures import Unnormalized, as_measure
from riesz.runtime.progress import track
from riesz.study.designs import plain
from riesz.study.goal import Goal
from riesz.study.integral import FEWEST_EVALS, integral
from riesz.study.result import IntegrationResult
from riesz.study.runs import open_runs


def integrate(
    f: Callable[[Array], Any],
    over: Any,
    *,
    rtol: float = 1e-3,
    atol: float = 0.0,
    min_evals: int | None = None,
    max_evals: int = 2**22,
    confidence: float = 0.95,
    method: str = "auto",
    log: bool = False,
    vectorized: bool = True,
    rng: Any = None,
    executor: Any = None,
    checkpoint: PathLike | None = None,
    progress: bool | None = None,
) -> IntegrationResult:
    """Integrate f under a measure, with an error bar, knowing nothing of its smoothness.

    Parameters
    ----------
    f : callable
        Maps points of shape (n, d) to values of shape (n, ...), real or complex.
    over : measure
        `Box`, `Uniform`, `Normal`, `Sphere`, `Empirical`, a `scipy.stats` distribution, or a list
        of these for independent inputs.
    rtol, atol : float
        The run stops when ``error <= max(atol, rtol * abs(estimate))`` for every output. With
        both at zero it spends exactly `max_evals`.
    min_evals : int, optional
        No sample shows a feature that falls between all the points. This makes it look harder.
    max_evals : int
        Never exceeded. Any number from 8.
    confidence : float
        The share of runs in which the interval should hold the integral.
    method : {"auto", "net", "lattice", "monte_carlo"}
        "auto" spends computing time to save evaluations. The others are the plain randomised
        rules, at the least cost per point.
    log : bool
        Whether f returns logarithms, as a log-likelihood does. The estimate and interval are then
        logarithms too, and the run stops at a half-width of ``max(atol, rtol)``.
    vectorized : bool
        False if f takes one point, of shape (d,).
    rng : int or numpy.random.Generator, optional
        The same seed gives the same result on any number of threads or workers.
    executor : concurrent.futures.Executor or Dask client, optional
        Where to evaluate f.
    checkpoint : path, optional
        A file that records each evaluation, from which an interrupted run resumes.
    progress : bool, optional
        Whether to show a progress bar. By default, on long runs at a terminal or in a notebook.

    Returns
    -------
    IntegrationResult

    Raises
    ------
    EvaluationError
        If f fails. It names the point, and carries the finished `points` and `values`. A failure
        at a point that was added to look at the tails is only counted, in the message.

    Warns
    -----
    ConvergenceWarning
        If the result has not converged.

    Examples
    --------
    >>> import numpy as np
    >>> import riesz
    >>> result = riesz.integrate(lambda x: np.exp(x[:, 0] * x[:, 1]), riesz.Box([0, 0], 1), rng=0)
    >>> round(result.estimate, 3), result.converged
    (1.318, True)
    """
    as_count(max_evals, "max_evals", least=FEWEST_EVALS)
    goal = Goal(rtol, atol, 0 if min_evals is None else min_evals, max_evals, confidence, bool(log))
    as_choice(method, "method", ("auto", *plain.METHODS))
    measure = as_measure(over)
    if isinstance(measure, Unnormalized):
        raise InputError(
            "over is Unnormalized, which gives no way to draw points. Run a sampler, and pass its "
            "draws to integrate_samples."
        )
    if log and measure.mass < 0:
        raise InputError(
            f"{measure!r} has reversed ends, so the integral is negative and has no logarithm. "
            "Put the lower ends first."
        )
    total = goal.max_evals if goal.fixed_budget else None
    options = {"rng": rng, "executor": executor, "checkpoint": checkpoint}
    with (
        track("Integrating", progress, total=total, unit="evaluations") as bar,
        open_runs(
            f, measure, vectorized=vectorized, log=log, on_progress=bar.advance, **options
        ) as runs,
    ):
        result = integral(runs, goal, method, bar)
        result = replace(result, points=runs.points, values=runs.values)
    if runs.reused:
        reuse = f"{runs.reused:,} of the {runs.count:,} evaluations came from the checkpoint."
        result = replace(result, message=f"{result.message} {reuse}")
    if not result.converged:
        warnings.warn(result.message, ConvergenceWarning, stacklevel=2)
    return result
