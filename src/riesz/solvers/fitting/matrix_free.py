"""Filters other than Tikhonov's, from products with the Gram matrix.

A few steps run as the filter's own iteration. Otherwise Lanczos's method applies its gain, in
about √(T/λ) products for a largest eigenvalue T. Where even that is too many, it runs on
λ/(G + λ) instead, in which every usual filter is a tame function, at one solve a step.
"""

import itertools
import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from riesz.checks import Array
from riesz.engines.devices import to_host
from riesz.filters import Steps
from riesz.gram.krylov import Lanczos
from riesz.solvers.fitting.problem import Problem
from riesz.solvers.fitting.ridge_system import RidgeSystem, gram_product

# Lanczos's method may spend this many kernel entries, but always gets between these steps.
ENTRIES, FEWEST_STEPS, MOST_STEPS = 3e10, 120, 2000
# It needs about this many steps for each unit of √(T/λ).
STEPS_PER_ROOT = 3
# Steps that find T to nearly every digit, and that pass between tests of convergence.
STRIDE = 20
# Solves for the shifted method, and how many pass between its tests.
MOST_SOLVES, SOLVE_STRIDE = 16, 2
# The change in the fit at which to stop: relative to y if exact, and else to the residual.
EXACT, STATISTICAL = 1e-8, 0.05
# A filter that leaves less than this share of the probe has residuals too small to show errors.
INTERPOLATING = 0.3


class Filtered(NamedTuple):
    dual: Array  # a = ζ(G/n) b / n
    image: Array  # G a
    unfitted: Array  # b less its fit, or less Tikhonov's where that tells more about leverages
    slack: float  # one less the mean leverage
    level: float
    excess: float  # the ratio of the remaining error to its tolerance


def mean_slack(b: Array, unfitted: Array) -> float:
    """Return the share of the probe that stays in its residual."""
    return float(b[:, -1] @ unfitted[:, -1]) / (float(b[:, -1] @ b[:, -1]) or 1)


def apply_filter(problem: Problem, b: Array) -> Filtered:
    """Filter the columns of b, of which the last is the probe."""
    size, request, filter = len(problem), problem.request, problem.filter
    b = problem.free.remove(b)

    def product(v: Array) -> Array:
        return problem.free.remove(gram_product(problem, problem.sites, v)) / size

    def finished(dual: Array, level: float, excess: float) -> Filtered:
        image = gram_product(problem, problem.sites, dual)
        unfitted = problem.free.remove(b - image)
        if (slack := mean_slack(b, unfitted)) < INTERPOLATING:
            lanczos.advance(min(request.count, most) if isinstance(request, Steps) else 0)
            for column in range(b.shape[1]):
                t, projections, rotation = _seen(lanczos, column)
                left = rotation @ (projections[:, 0] * level / (t + level))
                unfitted[:, column] = lanczos.combine(column, left)
        return Filtered(dual, image, unfitted, slack, level, excess)

    most = int(np.clip(ENTRIES / size**2, FEWEST_STEPS, MOST_STEPS))
    if isinstance(request, Steps) and not filter.has("iterates"):
        most = max(most, 4 * request.count)
    most = max(min(most, size, problem.budget // (2 * b.nbytes)), min(STRIDE, size))
    lanczos = Lanczos(product, b, most)
    lanczos.advance(min(STRIDE, most))
    first = int((lanczos.lengths > 0).argmax())  # a constant output shows no eigenvalues
    t, projections = _seen(lanczos, first)[:2]
    level = _level(problem, t, projections)

    if isinstance(request, Steps) and filter.has("iterates") and request.count <= most:
        iterates = filter.iterates(product, b, t[0])
        dual = next(itertools.islice(iterates, request.count - 1, None)) / size
        return finished(dual, level, 0.0)
    hard = most < size and STEPS_PER_ROOT * math.sqrt(t[0] / level) > most
    if hard and (filter.has("iterates") or not isinstance(request, Steps)):
        return _shifted(replace(problem, exact=False), b, level, t[0])

    def gains(column: int) -> tuple[Array, Array, Array]:
        t, projections, rotation = _seen(lanczos, column)
        at = np.array([[_level(problem, t, projections)]])
        filtered = filter.gains(t, at, projections)[0] * projections
        return rotation, filtered[:, 0] / size, projections[:, 0] - t * filtered[:, 0]

    dual, excess = _converge(problem, lanczos, gains, STRIDE, most)
    return finished(dual, _level(problem, *_seen(lanczos, first)[:2]), excess)


def _shifted(problem: Problem, b: Array, level: float, top: float) -> Filtered:
    """Write ζ(t) as g(t)/(t + λ), apply the bounded g to b, and finish with Tikhonov's filter."""
    system = RidgeSystem(problem, len(problem) * level)
    lanczos = Lanczos(system.unfitted, b, MOST_SOLVES)

    def gains(column: int) -> tuple[Array, Array, Array]:
        shares, projections, rotation = lanczos.ritz(column)
        t = level * (1 / np.clip(shares, level / (top + level), 1 - 1e-9) - 1)
        # The largest eigenvalue goes along, since some filters take their step from it.
        nodes, data = np.append(top, t), np.append(0, projections)[:, None]
        gain = problem.filter.gains(nodes, np.array([[level]]), data)[0, 1:, 0]
        return rotation, (t + level) * gain * projections, (1 - t * gain) * projections

    targets, excess = _converge(problem, lanczos, gains, SOLVE_STRIDE, MOST_SOLVES)
    (dual, _, conjugate), image, unsolved = system.solve(targets)
    slack = mean_slack(b, b - targets + system.ridge * conjugate)
    return Filtered(dual, image, system.unfitted(b), slack, level, max(excess, unsolved))


def _converge(
    problem: Problem,
    lanczos: Lanczos,
    gains: Callable[[int], tuple[Array, Array, Array]],
    stride: int,
    most: int,
) -> tuple[Array, float]:
    """Advance until the residuals settle. `gains` gives the result and the residual of a column."""
    columns = range(len(lanczos.lengths))
    previous: Array = 0
    while True:
        lanczos.advance(min(lanczos.steps + stride, most))
        problem.report(lanczos.steps / most)
        parts = [(j, *gains(j)) for j in columns]
        residuals = np.stack([lanczos.combine(j, turn @ left) for j, turn, _, left in parts], 1)
        change = to_host(np.linalg.norm(residuals - previous, axis=0))
        goal = EXACT * lanczos.lengths + 1e-290
        loose = goal + STATISTICAL * to_host(np.linalg.norm(residuals, axis=0))
        settled = (change <= (goal if problem.exact else loose))[:-1].all()
        if settled or lanczos.steps == most:
            result = np.stack([lanczos.combine(j, turn @ kept) for j, turn, kept, _ in parts], 1)
            return result, float((change / loose)[:-1].max()) * (most < len(problem))
        previous = residuals


def _seen(lanczos: Lanczos, column: int) -> tuple[Array, Array, Array]:
    t, projections, rotation = lanczos.ritz(column)
    return np.maximum(t, 1e-16 * max(t[0], 1e-100)), projections[:, None], rotation


def _level(problem: Problem, t: Array, projections: Array) -> float:
    if isinstance(problem.request, Steps):
        after = problem.filter.regularization_after(problem.request.count, t, projections)
        return float(np.ravel(after)[0])
    assert isinstance(problem.request, float)
    return problem.request
