"""The sampling and adaptive peers of the integration benchmark."""

import warnings
from typing import NamedTuple

import numpy as np
from scipy import integrate, special, stats

from benchmarks.harness import peer

CAP = 2**19  # evaluations, for a run to a tolerance
TRAINING = 0.25  # the share of vegas' budget that only adapts its map; the best on open kinds
ITERATIONS = 5  # of vegas, in training and again afterwards
FARTHEST_SCORE = 6  # for cubature, which needs several times the points with infinite limits


class Run(NamedTuple):
    """A run to a tolerance."""

    estimate: float
    half_width: float
    evaluations: int


def sobol_points(dim, count, seed):
    return stats.qmc.Sobol(dim, bits=52, rng=seed).random(count)


def from_scores(law, scores):
    """The values with these normal scores, accurate in both tails."""
    tails = special.ndtr(-np.abs(scores))
    return np.where(scores < 0, law.ppf(tails), law.isf(tails))


def net(problem, budget, seed):
    return problem.on_cube(sobol_points(len(problem.inputs), budget, seed)).mean()


def vegas(problem, budget, seed, training=TRAINING, **options):
    """As its tutorial advises, the first iterations are discarded."""
    package, spent = peer("vegas"), 0

    @package.lbatchintegrand
    def f(U):
        nonlocal spent
        spent += len(U)
        # It adapts to the size of the values, so its users take away any offset.
        return problem.on_cube(U) - offset

    offset = np.median(problem.on_cube(sobol_points(len(problem.inputs), 32, seed)))
    integrator = package.Integrator(
        [(0, 1)] * len(problem.inputs),
        ran_array_generator=np.random.default_rng(seed).random,
        **options,
    )
    integrator(f, nitn=ITERATIONS, neval=training * budget / ITERATIONS)
    each, results = (budget - spent) / ITERATIONS, package.RAvg(weighted=True)
    while spent < budget - each / 2:
        results.add(integrator(f, nitn=1, neval=each).itn_results[0])
    return offset + results.mean


def qmcpy_run(criterion, problem, atol, seed, replications=None, **options):
    """One of QMCPy's stopping criteria, on its built-in digital net."""
    qmcpy, dim = peer("qmcpy"), len(problem.inputs)

    def on_cube(U):
        return problem.on_cube(U.reshape(-1, dim).clip(2**-54, 1 - 2**-53)).reshape(U.shape[:-1])

    points = qmcpy.DigitalNetB2(dim, seed=seed, replications=replications)
    integrand = qmcpy.CustomFun(qmcpy.Uniform(points), on_cube)
    with warnings.catch_warnings(action="ignore"):
        rule = getattr(qmcpy, criterion)(integrand, abs_tol=atol, rel_tol=0, n_limit=CAP, **options)
        estimate, data = rule.integrate()
    half_width = float(data.comb_bound_high - data.comb_bound_low) / 2
    return Run(float(estimate), half_width, int(data.n_total))


def cubature_run(rule, problem, atol, seed):
    """SciPy's adaptive cubature, over bounded inputs' ranges and the others' normal scores."""
    bounded = [np.isfinite(law.support()).all() for law in problem.inputs]
    spent = 0

    def f(T):
        nonlocal spent
        spent += len(T)
        if spent > CAP:
            raise TimeoutError
        columns, densities = zip(*map(_weighted, problem.inputs, bounded, T.T), strict=True)
        return problem.f(np.column_stack(columns)) * np.prod(densities, axis=0)

    lower, upper = np.where(bounded, 0.0, -FARTHEST_SCORE), np.where(bounded, 1.0, FARTHEST_SCORE)
    try:
        result = integrate.cubature(f, lower, upper, rule=rule, rtol=0, atol=atol)
    except TimeoutError:
        return Run(np.nan, np.inf, CAP)
    return Run(float(result.estimate), float(result.error), spent)


def _weighted(law, bounded, t):
    if bounded:
        low, high = law.support()
        return low + (high - low) * t, (high - low) * law.pdf(low + (high - low) * t)
    return from_scores(law, t), np.exp(-(t**2) / 2) / np.sqrt(2 * np.pi)
