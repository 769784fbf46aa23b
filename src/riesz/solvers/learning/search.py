"""Choose a kernel and λ for a table by stochastic ascent on the evidence of blocks of rows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from riesz.checks import Array
from riesz.engines.devices import namespace, to_host
from riesz.engines.threads import parallel_map, serial_blas
from riesz.kernels import Kernel, Matern
from riesz.solvers.learning.evidence import BlockEvidence
from riesz.solvers.learning.family import Family, centres_and_units
from riesz.solvers.learning.parameters import Parameters

# Rows in a block. A step costs its cube, and larger blocks learned little more.
BLOCK = 384
# Steps on a table of one block, whose gradients are exact, and on a larger one.
FEW_STEPS, MANY_STEPS = 70, 130
# Blocks in one step, which run side by side.
BLOCKS_AT_ONCE = 2
# The search reads a random sample of at most this many rows, and this many entries.
MOST_ROWS, MOST_ENTRIES = 2**16, 2**22
# Neighbours mean nothing until the metric has begun to form, after this share of the steps.
WARM_UP = 0.15
# One block in this many is of random rows, which show the trends that neighbours cannot.
RANDOM_EVERY = 4
# Steps between two updates of the coordinates in which neighbours are found, and of the curvature.
POINTS_EVERY, CURVATURE_EVERY = 10, 3
# The share of the steps that passes before the priors' widths follow the parameters.
WIDTHS_FROM = 0.3
# How much of the amplitudes' running mean a step keeps. Blocks must share one amplitude, or a
# flat neighbourhood would pass for a perfectly predictable one.
AMPLITUDE_MEMORY = 0.8


@dataclass(frozen=True)
class Learned:
    """A kernel, the λ that goes with it, and how many parameters were fitted to get them."""

    kernel: Kernel
    regularization: float
    parameters: float


@serial_blas()
def learn_kernel(
    X: Array,
    y: Array,
    weights: Array,
    rng: np.random.Generator,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Learned:
    """Learn a kernel for rows X (n, d) without repeats, targets y (n, r) and positive weights."""
    total, xp = len(X), namespace(X)
    size = min(total, MOST_ROWS, max(MOST_ENTRIES // X.shape[1], 4 * BLOCK))
    sample = xp.asarray(rng.choice(total, size, replace=False))
    X, y, weights = (to_host(array[sample]) for array in (X, y, weights / weights.mean()))
    columns, y = np.flatnonzero(np.ptp(X, axis=0)), y[:, np.ptp(y, axis=0) > 0]
    if not columns.size or not y.size:
        return Learned(Matern(1.5, float(np.ptp(X, axis=0).max()) or 1.0), 1.0, 0.0)
    centres, units = centres_and_units(y)
    family = Family(X[:, columns], weights, xp)
    parameters = _ascend(family, xp.asarray((y - centres) / units), rng, progress)
    kernel, noise = family.kernel(parameters.values, columns)
    return Learned(kernel, noise / total, parameters.effective_number)


def _ascend(
    family: Family, y: Array, rng: np.random.Generator, progress: Callable[[int, int], None]
) -> Parameters:
    count, parameters = len(y), Parameters(family.groups)
    whole = count <= 4 * BLOCK // 3
    steps = FEW_STEPS if whole else MANY_STEPS
    amplitudes = points = None
    for step in range(steps):
        if whole:
            blocks = [np.arange(count)]
        else:
            if step >= WARM_UP * steps and (points is None or step % POINTS_EVERY == 0):
                points = family.points(parameters.values)
            numbers = range(step * BLOCKS_AT_ONCE, (step + 1) * BLOCKS_AT_ONCE)
            blocks = [_draw(count, points if k % RANDOM_EVERY else None, rng) for k in numbers]
        chance = [rng if step % CURVATURE_EVERY == 0 else None] + [None] * (len(blocks) - 1)
        measure = partial(_measure, family, parameters, y, None if whole else amplitudes)
        found, gradients, chances = zip(
            *parallel_map(measure, list(zip(blocks, chance, strict=True))), strict=True
        )
        latest = sum(found) / len(found)
        amplitudes = latest if step == 0 else latest + AMPLITUDE_MEMORY * (amplitudes - latest)
        share = len(blocks[0]) / count
        if chances[0] is not None:
            parameters.observe_curvature(chances[0] ** 2 / share)
            if step >= WIDTHS_FROM * steps:
                parameters.adapt_widths()
        parameters.step(np.mean(gradients, axis=0) / share, pace=min(1, 2 - 2 * step / steps))
        progress(step + 1, steps)
    return parameters


def _draw(count: int, points: Array | None, rng: np.random.Generator) -> Array:
    """The rows nearest to a random one or, without points, random rows."""
    if points is None:
        return rng.choice(count, BLOCK, replace=False)
    offsets = points - points[rng.integers(count)]
    return np.argpartition(np.einsum("ij,ij->i", offsets, offsets), BLOCK)[:BLOCK]


def _measure(
    family: Family,
    parameters: Parameters,
    y: Array,
    usual: Array | None,
    task: tuple[Array, np.random.Generator | None],
) -> tuple[Array, Array, Array | None]:
    """A block's amplitudes, its gradient and, given a generator, a gradient due to chance."""
    rows, rng = task
    covariance, pull_back = family.covariance(parameters.values, rows)
    evidence = BlockEvidence(covariance, y[namespace(y).asarray(rows)])
    own = np.maximum(evidence.amplitudes, np.finfo(float).eps)
    amplitudes = own if usual is None else own + AMPLITUDE_MEMORY * (usual - own)
    gradient = parameters.flatten(pull_back(evidence.gradient(amplitudes)))
    if rng is None:
        return own, gradient, None
    return own, gradient, parameters.flatten(pull_back(evidence.chance_gradient(amplitudes, rng)))
