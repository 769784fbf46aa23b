"""The fit of a table that is in memory, and its steps."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from riesz.checks import Array, as_rng, on_device
from riesz.gaussian.repeats.gaps import merge_repeats
from riesz.gaussian.request import Request
from riesz.kernels import Kernel
from riesz.regression import solving
from riesz.regression.calibration import optimism
from riesz.regression.inputs import Inputs, as_weights
from riesz.regression.learning.search import learn_kernel
from riesz.regression.learning.target import TargetWarp
from riesz.regression.options import Options
from riesz.regression.readout import Readout, fit_readout
from riesz.regression.solving import Expansion
from riesz.regression.solving.choice import require_room
from riesz.runtime import memory
from riesz.runtime.devices import to_device, to_host
from riesz.runtime.progress import Bar, track


class Rows(NamedTuple):
    """Points as the kernel takes them, and on the host their targets (n, r) and weights."""

    X: Any
    y: Array
    weights: Array


class Prior(NamedTuple):
    """The kernel, and what was learned with it: a λ, a warp of the targets, and the `optimism`."""

    kernel: Kernel | str
    regularization: float | None = None
    warp: TargetWarp = TargetWarp()
    optimism: float = 1.0


@dataclass(frozen=True, eq=False)
class FittedTable:
    """What a fit computes. The targets and the weights are those of the held-out rows."""

    inputs: Inputs
    prior: Prior
    expansion: Expansion
    readout: Readout
    held_targets: Array
    held_weights: Array
    device: str
    size: int


def fit_table(options: Options, X: Any, y: Array, sample_weight: Any) -> FittedTable:
    """Merge copies, learn a kernel, solve for real targets (n, r), and fit the readout."""
    rng = as_rng(options.random_state, "random_state")
    inputs, rows, _ = without_copies(options, X, y, sample_weight)
    with track("Fitting", options.progress) as bar:
        prior = learn(options, rows, rng, bar, vet=partial(_require_room, options, rows))
        expansion = solve(options, prior, rows, rng, bar)
        return read_out(options, inputs, prior, expansion, rows, len(y), rng)


def without_copies(
    options: Options, X: Any, y: Array, sample_weight: Any
) -> tuple[Inputs, Rows, Array]:
    """The form of the table, the rows that are no copies, and their numbers."""
    weights = as_weights(sample_weight, len(y))
    inputs, X = Inputs.learn(X, y, weights, options.kernel)
    kept, weights = merge_repeats(to_host(X), y, weights, near=options.chooses)
    if len(kept) < len(y):
        inputs, X = inputs.keep(X, kept)
    if not sparse.issparse(X) and X.dtype != object and not on_device(X):
        X = to_device(X, options.device)
    return inputs, Rows(X, y[kept], weights), kept


def learn(
    options: Options,
    rows: Rows,
    rng: np.random.Generator,
    bar: Bar,
    vet: Callable[[Kernel], None] = lambda kernel: None,
) -> Prior:
    """Learn a kernel, unless one is given."""
    if options.kernel != "auto":
        return Prior(options.kernel)
    learned = learn_kernel(
        *rows,
        rng,
        partial(_show, bar, "learning the kernel"),
        indicators=options.indicators,
        intercept=options.intercept,
        warped=options.has_readout(rows.y),
        vet=vet,
    )
    return Prior(learned.kernel, learned.regularization, learned.warp, optimism(learned.determined))


def solve(
    options: Options, prior: Prior, rows: Rows, rng: np.random.Generator, bar: Bar
) -> Expansion:
    """Fit the warped targets with the prior's kernel, and with its λ as a hint."""
    return solving.fit(
        prior.kernel,
        rows.X,
        like(rows.X, prior.warp(rows.y)),
        weights=like(rows.X, rows.weights),
        filter=options.filter,
        regularization=options.regularization_for(rows.y),
        hint=prior.regularization,
        intercept=options.intercept,
        solver=options.solver,
        max_memory=options.max_memory,
        rng=rng,
        progress=partial(_show, bar, "solving"),
    )


def read_out(
    options: Options,
    inputs: Inputs,
    prior: Prior,
    expansion: Expansion,
    rows: Rows,
    size: int,
    rng: np.random.Generator,
) -> FittedTable:
    """Fit the readout to the held-out rows, whose residuals then become its own."""
    readout, held = Readout(prior.warp), expansion.held_out
    if len(held.rows) and options.has_readout(rows.y):
        budget = memory.as_budget(options.max_memory)
        readout, held = fit_readout(rows, held, prior.warp, prior.optimism, budget, rng)
    return FittedTable(
        inputs,
        prior,
        replace(expansion, held_out=held),
        readout,
        held_targets=rows.y[held.rows],
        held_weights=rows.weights[held.rows],
        device="cuda" if on_device(rows.X) else "cpu",
        size=size,
    )


def like(X: Any, result: Array) -> Array:
    """The result, on a GPU if X is on one."""
    return to_device(result, "cuda" if on_device(X) else "cpu")


def _require_room(options: Options, rows: Rows, kernel: Kernel) -> None:
    budget = memory.as_budget(options.max_memory, beside=rows.X)
    request = Request(options.filter, options.regularization, pooled=True, hint=1.0, budget=budget)
    require_room(kernel, rows.X, like(rows.X, rows.y), request, options.solver)


def _show(bar: Bar, stage: str, done: int, total: int) -> None:
    bar.note, bar.done, bar.total = stage, done, total
