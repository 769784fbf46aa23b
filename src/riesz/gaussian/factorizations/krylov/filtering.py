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
from riesz.filters import Steps
from riesz.gaussian.factorizations.krylov.ridge_system import RidgeSystem
from riesz.gaussian.kernel_gram import KernelGram
from riesz.gaussian.lanczos import STEPS_AT_ONCE, Lanczos
from riesz.gaussian.model import LinearModel
from riesz.gaussian.request import Request
from riesz.gaussian.tolerances import ACCURACY, EXACT
from riesz.runtime.devices import to_host

# Lanczos's method may spend this many kernel entries, but always gets between these steps.
ENTRIES, FEWEST_STEPS, MOST_STEPS = 3e10, 120, 2000
# It needs about this many steps for each unit of √(T/λ).
STEPS_PER_ROOT = 3
# Solves for the shifted method, and how many pass between its tests.
MOST_SOLVES, SOLVE_STRIDE = 16, 2
# A filter that leaves less than this share of the probe has residuals too small to show errors.
INTERPOLATING = 0.3


class Filtered(NamedTuple):
    dual: Array  # a = ζ(G/n) b / n
    image: Array  # G a
    unfitted: Array  # b less its fit, or less Tikhonov's where that tells more about leverages
    mean_complement: float  # one less the mean leverage
    level: float
    unsolved: float  # the ratio of the remaining error to its tolerance


def mean_complement(b: Array, unfitted: Array) -> float:
    """Return the share of the probe that stays in its residual."""
    return float(b[:, -1] @ unfitted[:, -1]) / (float(b[:, -1] @ b[:, -1]) or 1)


def apply_filter(model: LinearModel[KernelGram], request: Request, b: Array) -> Filtered:
    """Filter the columns of b, of which the last is the probe."""
    size, asked, filter = len(model), request.regularization, request.filter
    b = model.free_columns.remove(b)

    def product(v: Array) -> Array:
        return model.free_columns.remove(model.whitened_product(v)) / model.count

    def finished(dual: Array, level: float, unsolved: float) -> Filtered:
        image = model.whitened_product(dual)
        unfitted = model.free_columns.remove(b - image)
        if (complement := mean_complement(b, unfitted)) < INTERPOLATING:
            lanczos.advance(min(asked.count, most) if isinstance(asked, Steps) else 0)
            for column in range(b.shape[1]):
                t, projections, rotation = _seen(lanczos, column)
                left = rotation @ (projections[:, 0] * level / (t + level))
                unfitted[:, column] = lanczos.combine(column, left)
        return Filtered(dual, image, unfitted, complement, level, unsolved)

    most = int(np.clip(ENTRIES / size**2, FEWEST_STEPS, MOST_STEPS))
    if isinstance(asked, Steps) and not filter.has("iterates"):
        most = max(most, 4 * asked.count)
    most = max(int(min(most, size, request.budget / (2 * b.nbytes))), min(STEPS_AT_ONCE, size))
    lanczos = Lanczos(product, b, most)
    lanczos.advance(min(STEPS_AT_ONCE, most))
    first = int((lanczos.lengths > 0).argmax())  # a constant output shows no eigenvalues
    t, projections = _seen(lanczos, first)[:2]
    level = _level(request, t, projections)

    if isinstance(asked, Steps) and filter.has("iterates") and asked.count <= most:
        iterates = filter.iterates(product, b, t[0])
        dual = next(itertools.islice(iterates, asked.count - 1, None)) / model.count
        return finished(dual, level, 0.0)
    hard = most < size and STEPS_PER_ROOT * math.sqrt(t[0] / level) > most
    if hard and (filter.has("iterates") or not isinstance(asked, Steps)):
        return _shifted(model, replace(request, exact=False), b, level, t[0])

    def gains(column: int) -> tuple[Array, Array, Array]:
        t, projections, rotation = _seen(lanczos, column)
        at = np.array([[_level(request, t, projections)]])
        filtered = filter.gains(t, at, projections)[0] * projections
        return rotation, filtered[:, 0] / model.count, projections[:, 0] - t * filtered[:, 0]

    dual, unsolved = _converge(model, request, lanczos, gains, STEPS_AT_ONCE, most)
    return finished(dual, _level(request, *_seen(lanczos, first)[:2]), unsolved)


def _shifted(
    model: LinearModel[KernelGram], request: Request, b: Array, level: float, top: float
) -> Filtered:
    """Write ζ(t) as g(t)/(t + λ), apply the bounded g to b, and finish with Tikhonov's filter."""
    system = RidgeSystem(model, request, model.count * level)
    lanczos = Lanczos(system.unfitted, b, MOST_SOLVES)

    def gains(column: int) -> tuple[Array, Array, Array]:
        shares, projections, rotation = lanczos.ritz(column)
        t = level * (1 / np.clip(shares, level / (top + level), 1 - 1e-9) - 1)
        # The largest eigenvalue goes along, since some filters take their step from it.
        nodes, data = np.append(top, t), np.append(0, projections)[:, None]
        gain = request.filter.gains(nodes, np.array([[level]]), data)[0, 1:, 0]
        return rotation, (t + level) * gain * projections, (1 - t * gain) * projections

    targets, unsolved = _converge(model, request, lanczos, gains, SOLVE_STRIDE, MOST_SOLVES)
    (dual, _, conjugate), image, of_solve = system.solve(targets)
    complement = mean_complement(b, b - targets + system.ridge * conjugate)
    return Filtered(dual, image, system.unfitted(b), complement, level, max(unsolved, of_solve))


def _converge(
    model: LinearModel[KernelGram],
    request: Request,
    lanczos: Lanczos,
    gains: Callable[[int], tuple[Array, Array, Array]],
    stride: int,
    most: int,
) -> tuple[Array, float]:
    """Advance until the residuals settle. `gains` gives the result and the residual of a column."""
    columns = range(len(lanczos.lengths))
    previous: Array | float = 0
    while True:
        lanczos.advance(min(lanczos.steps + stride, most))
        request.report(lanczos.steps / most)
        parts = [(j, *gains(j)) for j in columns]
        residuals = np.stack([lanczos.combine(j, turn @ left) for j, turn, _, left in parts], 1)
        change = to_host(np.linalg.norm(residuals - previous, axis=0))
        goal = EXACT * lanczos.lengths + 1e-290
        loose = goal + ACCURACY * to_host(np.linalg.norm(residuals, axis=0))
        settled = (change <= (goal if request.exact else loose))[:-1].all()
        if settled or lanczos.steps == most:
            result = np.stack([lanczos.combine(j, turn @ kept) for j, turn, kept, _ in parts], 1)
            return result, float((change / loose)[:-1].max()) * (most < len(model))
        previous = residuals


def _seen(lanczos: Lanczos, column: int) -> tuple[Array, Array, Array]:
    t, projections, rotation = lanczos.ritz(column)
    return np.maximum(t, 1e-16 * max(t[0], 1e-100)), projections[:, None], rotation


def _level(request: Request, t: Array, projections: Array) -> float:
    if isinstance(request.regularization, Steps):
        after = request.filter.regularization_after(request.regularization.count, t, projections)
        return float(np.ravel(after)[0])
    assert isinstance(request.regularization, float)
    return request.regularization
