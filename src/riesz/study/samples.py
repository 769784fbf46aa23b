"""The integral of a function from runs that already exist."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from riesz.checks import Array, as_confidence, as_numbers, as_points, as_rng
from riesz.errors import ConvergenceWarning, InputError
from riesz.kernels.polynomials import Polynomials
from riesz.measures import Measure, Unnormalized, as_measure
from riesz.study import failures
from riesz.study.designs import provenance
from riesz.study.designs.corners import are_corners
from riesz.study.designs.strata import Strata
from riesz.study.estimator import Estimator
from riesz.study.goal import FIRST_COUNT, Goal
from riesz.study.moments.outputs import Outputs
from riesz.study.moments.running import RunningMoments
from riesz.study.result import IntegrationResult, Interim
from riesz.study.stopping import run_until_stopped

CHUNK = 2**14  # rows at a time, which bounds the wait after Ctrl-C


def integrate_samples(
    X: Any, y: Any, over: Any, *, confidence: float = 0.95, rng: Any = 0
) -> IntegrationResult:
    """Integrate a function under a measure, from its values at points drawn from that measure.

    The surrogates of `integrate` are fitted to the runs, so a smooth function gives a far smaller
    error than the sample mean has. Sobol' points in their own order are recognised, and give a
    narrower bar again. So are the points of `integrate`. Repeated rows count once, unless rounding
    explains them. Rows that clearly do not follow `over` are reported with the status "mismatch".

    Parameters
    ----------
    X : array_like of shape (n, d)
        The points.
    y : array_like of shape (n, ...)
        The values there, real or complex. They may be noisy. NaN is a failed run: the interval
        allows for what it might have given, and the message says where such runs lie.
    over : measure
        As for `integrate`, or `Unnormalized` for the draws of a Markov chain.
    confidence : float
        The share of runs in which the interval should hold the integral.
    rng : int or numpy.random.Generator, optional
        Decides which rows the surrogates are fitted to, where there are too many for that.

    Returns
    -------
    IntegrationResult

    Examples
    --------
    >>> import riesz
    >>> X = np.random.default_rng(0).random((60, 2))
    >>> result = riesz.integrate_samples(X, np.exp(X.sum(1)), riesz.Uniform([0, 0], 1))
    >>> round(result.estimate, 4)  # (e - 1)²
    2.9525
    """
    X, y, measure = as_points(X), as_numbers(y, "y", complex_ok=True), as_measure(over)
    confidence, rng = as_confidence(confidence), as_rng(rng)
    if y.shape[:1] != X.shape[:1] or len(X) < 2 or not y.size:
        raise InputError(
            f"X has shape {X.shape} and y has shape {y.shape}. Pass one row of each for every "
            "run, and at least two runs."
        )
    if (failed := failures.among(y)).sum() > len(y) - 2:
        raise InputError(
            f"y is NaN or infinite in {failed.sum():,} of its {len(y):,} rows. Those are failed "
            "runs, and at least two must have a value."
        )
    if isinstance(measure, Unnormalized):
        result = _from_chain(X[~failed], y[~failed], measure, confidence, rng)
        result = failures.allowed_for(result, X, y, failed, np.ones(len(y)), measure.names)
    elif X.shape[1] != measure.dim:
        raise InputError(
            f"X has {X.shape[1]} columns, but over has {measure.dim} inputs. Pass points as rows, "
            "with one column for each input."
        )
    else:
        result = from_draws(X, y, measure, confidence, rng)
    if not result.converged:
        warnings.warn(result.message, ConvergenceWarning, stacklevel=2)
    return replace(result, n_evals=len(X), points=X, values=y)


def from_draws(
    X: Array, y: Array, measure: Measure, confidence: float, rng: np.random.Generator
) -> IntegrationResult:
    """The integral from checked runs at points that should be draws from the measure."""
    outside = np.flatnonzero(~measure.contains(X))
    U = None if len(outside) else provenance.quantiles(X, measure)
    held = False if U is None else provenance.held_axes(measure)
    continuous = ~(measure.discrete_axes | held)
    if U is not None and continuous.any():
        # The corners at which `integrate` looked at the tails are no draws.
        drawn = ~are_corners(U[:, continuous])
        X, y, U = provenance.merged(X[drawn], y[drawn], U[drawn], measure)
    if len(X) < 2:
        raise InputError("All rows of X are the same point. Pass runs at two or more points.")
    failed = failures.among(y)
    head = None if U is None else provenance.stretched_head(U, continuous, measure)
    strata = None if U is None or head is not None else provenance.stratification(U, measure)
    fault = _fault(X, U, measure, strata, outside) if head is None else None
    log_weights = strata.log_weights_at(U) if strata and U is not None else head
    # Beyond the head of its own design, `integrate` chose the rows, so only surrogates use them.
    own = np.arange(len(X)) < (len(X) if head is None else len(head))
    # Failed runs have shown where the rows lie. From here on they only widen the bar.
    every = X, measure.weigh(X, np.nan_to_num(y, posinf=0, neginf=0)), failed
    weights = np.zeros(len(y))
    weights[own] = 1 if log_weights is None else np.exp(log_weights)
    log_weights = None if log_weights is None else log_weights[~failed[own]]
    X, y, U, count = (
        X[~failed],
        y[~failed],
        None if U is None else U[~failed],
        (own & ~failed).sum(),
    )
    if head is None:
        ordered = U is not None and provenance.is_net(U[:, continuous])
    else:
        ordered = count == len(head)
    if not ordered:
        order = np.r_[rng.permutation(count), count : len(X)]
        log_weights = None if log_weights is None else log_weights[order[:count]]
        X, y, U = X[order], y[order], None if U is None else U[order]
    # A surrogate's integral runs along every axis, so its points must too, held or not.
    spread = np.where(held, rng.random(U.shape), U) if U is not None and np.any(held) else None
    estimator = Estimator(
        RunningMoments(ordered=ordered), None if U is None or fault else _polynomials(measure)
    )
    goal = Goal(0, 0, max_evals=int(count), confidence=confidence)

    def interims() -> Iterator[Interim]:
        values = measure.weigh(X, y)
        for stop in goal.counts(FIRST_COUNT):
            for start in range(estimator.count, stop, CHUNK):
                rows = slice(start, min(start + CHUNK, stop))
                estimator.add(values[rows], X[rows], _part(spread, rows), _part(log_weights, rows))
            if stop == count < len(X):
                estimator.lend(values[count:], X[count:], _part(spread, slice(count, None)))
            interim = estimator.interim(confidence, last=stop == count)
            yield interim._replace(error=interim.error + np.inf) if fault else interim

    result = replace(run_until_stopped(interims(), goal), smoothness=estimator.smoothness())
    result = replace(result, status="mismatch", message=fault) if fault else result
    return failures.allowed_for(result, *every, weights, measure.names)


def _part(array: Array | None, rows: slice) -> Array | None:
    return None if array is None else array[rows]


def _fault(
    X: Array, U: Array | None, measure: Measure, strata: Strata | None, outside: Array
) -> str | None:
    """Say why these rows cannot stand for the measure, if they cannot."""
    if len(outside):
        cause = f"row {outside[0]} (counting from 0) lies outside it"
    elif stuck := provenance.unvaried(X, measure):
        return (
            f"The rows of X never vary {stuck}, so they say nothing of its other values. Use more "
            "rows, or integrate, which seeks out rare values. If it is meant to be fixed, give it "
            "as a constant, such as Uniform(0, 0)."
        )
    elif not (cause := provenance.mismatch(X, U, measure, strata) or ""):
        return None
    return (
        f"The rows of X do not follow the measure: {cause}. Check the order and the parameters "
        "of the inputs, or pass the law that the rows were drawn from."
    )


def _polynomials(measure: Measure) -> Polynomials | None:
    """Functions of the points alone whose integrals are known, if there are any."""
    polynomials = Polynomials(measure)
    return None if polynomials.need_quantiles else polynomials


def _from_chain(
    X: Array, y: Array, measure: Unnormalized, confidence: float, rng: np.random.Generator
) -> IntegrationResult:
    from riesz.study.chains.control_variates import estimate_mean

    outputs = Outputs(y.shape[1:], np.iscomplexobj(y))
    rows = outputs.rows(y)
    estimate, error, trusted, message = estimate_mean(X, rows.T, measure, confidence, rng)
    estimate = estimate.clip(rows.min(1), rows.max(1))
    nothing = np.zeros(outputs.shape)
    interim = Interim(
        len(X),
        outputs.value(estimate),
        outputs.size(error),
        "control",
        nothing > 0,
        nothing,
        nothing,
    )
    result = run_until_stopped([interim], Goal(0, 0, max_evals=len(X), confidence=confidence))
    if trusted:
        return replace(result, message=message or result.message)
    return replace(result, converged=False, status="mismatch", message=message)
