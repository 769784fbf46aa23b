"""The fit of a table that is in memory, and its steps."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from riesz.checks import Array, as_rng, on_device
from riesz.gaussian.cross_validation import LEFT_OUT_ROWS
from riesz.gaussian.repeats.families import hashes, mix
from riesz.gaussian.repeats.gaps import merge_repeats
from riesz.gaussian.request import Request
from riesz.kernels import Kernel
from riesz.regression import novelty, solving
from riesz.regression.calibration import optimism
from riesz.regression.effects import typical_rows
from riesz.regression.extrapolation import Continuation
from riesz.regression.inputs import Inputs, as_weights
from riesz.regression.intervals import Intervals
from riesz.regression.learning.blocks import MOST_WHOLE
from riesz.regression.learning.periods import Cycles
from riesz.regression.learning.search import learn_kernel
from riesz.regression.options import Options
from riesz.regression.outliers import far_targets
from riesz.regression.readout import Readout, fit_readout
from riesz.regression.rows import Prior, Rows
from riesz.regression.solving import Expansion
from riesz.regression.solving.choice import require_room
from riesz.regression.solving.small import SmallFit
from riesz.regression.steering import steered
from riesz.regression.structure import Structure
from riesz.regression.survey import Survey
from riesz.regression.trials import Errors, Trial, time_features, trial_rows
from riesz.runtime import memory
from riesz.runtime.devices import to_device, to_host
from riesz.runtime.progress import Bar, track
from riesz.runtime.threads import serial_blas

# A search that outliers have misled is repeated without them, up to this many searches in all.
MOST_SEARCHES = 3
UNSTRUCTURED = Structure()


class Held(NamedTuple):
    """The targets (m, r) of some held-out rows, the errors of their predictions, and weights."""

    y: Array
    errors: Array
    weights: Array


@dataclass(frozen=True, eq=False)
class FittedTable:
    """What a fit computes.

    `held` has each kind of held-out row that counts: new groups and later times, or else any.
    `typical` holds some of the points, if they are dense rows of numbers.
    """

    inputs: Inputs
    prior: Prior
    expansion: Expansion
    readout: Readout
    intervals: Intervals
    held: list[Held]
    device: str
    size: int
    typical: Array | None
    outliers: Array = field(default_factory=lambda: np.zeros(0, dtype=int))


class Prepared(NamedTuple):
    """The form of a table, the rows that are no copies, their numbers, and every row's point."""

    inputs: Inputs
    rows: Rows
    kept: Array
    points: Any

    def with_copies(self, marked: Array, y: Array) -> Array:
        """Which rows of the table, with targets y, are marked among `rows` or are their copies."""
        if not marked.any():
            return np.zeros(len(y), dtype=bool)
        keys = mix(hashes(to_host(self.points))) + hashes(y)
        return np.isin(keys, keys[self.kept[marked]])


def fit_table(
    options: Options, X: Any, y: Array, sample_weight: Any, structure: Structure = UNSTRUCTURED
) -> FittedTable:
    """Merge copies, learn a kernel, solve for real targets (n, r), and fit the readout."""
    rng = as_rng(options.random_state, "random_state")
    weights = as_weights(sample_weight, len(y))
    with track("Fitting", options.progress) as bar:
        inputs, rows, priors, outliers = _search(options, X, y, weights, structure, rng, bar)
        prior, expansion = priors[0], solve(options, priors[0], rows, rng, bar)
        steers = structure.steers and not options.regularization_is_given
        if steers and (better := steered(options, inputs, rows, priors, expansion, rng)):
            given = replace(options, regularization=better.regularization or 0.0)
            prior, expansion = (
                better,
                replace(solve(given, better, rows, rng, bar), path=expansion.path),
            )
        fit = read_out(options, inputs, prior, expansion, rows, len(y), rng)
    return replace(fit, outliers=np.flatnonzero(outliers & (weights > 0)))


def _search(
    options: Options,
    X: Any,
    y: Array,
    weights: Array,
    structure: Structure,
    rng: np.random.Generator,
    bar: Bar,
) -> tuple[Inputs, Rows, list[Prior], Array]:
    """The form of the table, its sound rows, their priors, and which rows are outliers.

    Targets that are far from all others are set aside first, since they would spoil the search.
    """
    table, outliers = prepare(options, X, y, weights, structure), np.zeros(len(y), dtype=bool)
    if options.automatic:
        outliers = table.with_copies(far_targets(table.rows), y)
    for search in range(MOST_SEARCHES):
        if search or outliers.any():
            table = prepare(options, X, y, weights * ~outliers, structure)
        inputs, rows, kept, points = table
        priors = learn(options, rows, rng, bar, vet=partial(_require_room, options, rows))
        if not options.has_readout(y):
            return inputs, rows, priors, outliers
        survey, aside = Survey(rows, priors[0], rng), np.flatnonzero(outliers)
        if not search and len(aside):
            outliers[aside] = ~survey.explains(to_host(points)[aside], y[aside, 0])
            if not outliers[aside].all():
                continue
        wrong, misled, priors[0] = survey.findings()
        outliers |= table.with_copies(wrong, y)
        if not misled:
            break
    if wrong.any():
        rows = rows.take(np.flatnonzero(~outliers[kept]))
    return inputs, rows, priors, outliers


def prepare(
    options: Options, X: Any, y: Array, weights: Array, structure: Structure = UNSTRUCTURED
) -> Prepared:
    """Encode the columns, merge copies, and add a pair of features for each period."""
    inputs, points = Inputs.learn(X, y, weights, options.kernel)
    kept, weights = merge_repeats(to_host(points), y, weights, near=options.chooses)
    labels, X = inputs.labels_of(X), points
    if len(kept) < len(y):
        inputs, X = inputs.keep(points, kept)
    if options.has_readout(y):
        inputs = replace(inputs, cycles=Cycles.find(X, y[kept, 0], weights, inputs.number_features))
    if inputs.cycles:
        X, points = inputs.cycles(X), inputs.cycles(points)
    if not sparse.issparse(X) and X.dtype != object and not on_device(X):
        X = to_device(X, options.device)
    structure = replace(structure, labels=labels)[kept]
    structure.require_variety()
    return Prepared(inputs, Rows(X, y[kept], weights, structure, inputs.has_columns), kept, points)


def learn(
    options: Options,
    rows: Rows,
    rng: np.random.Generator,
    bar: Bar,
    vet: Callable[[Kernel], None] = lambda kernel: None,
) -> list[Prior]:
    """Learn a kernel, unless one is given. The best comes first, and then simpler ones."""
    if options.kernel != "auto":
        return [Prior(options.kernel)]
    structure, (weights, sigma) = rows.structure, rows.precisions()
    groups = None if structure.group_column else structure.groups
    # Some parameters are settled by rows and some by whole groups, so they share the count.
    fewer = 1.0 if groups is None else np.sqrt(len(groups) / len(np.unique(groups)))
    learned = learn_kernel(
        rows.X,
        rows.y,
        weights,
        rng,
        partial(_show, bar, "learning the kernel"),
        indicators=options.indicators,
        intercept=options.intercept,
        flexible=options.has_readout(rows.y) and sigma is None,
        sigma=sigma,
        groups=groups,
        vet=vet,
    )
    return [
        Prior(e.kernel, e.regularization, e.warp, optimism(fewer * e.determined)) for e in learned
    ]


def solve(
    options: Options, prior: Prior, rows: Rows, rng: np.random.Generator, bar: Bar
) -> Expansion:
    """Fit the warped targets with the prior's kernel, and with its λ as a hint."""
    weights, sigma = rows.precisions(prior.noise)
    return solving.fit(
        prior.kernel,
        rows.X,
        like(rows.X, prior.warp(rows.y)),
        weights=like(rows.X, weights),
        sigma=sigma,
        filter=options.filter,
        regularization=options.regularization_for(rows.y),
        hint=prior.regularization,
        intercept=options.intercept,
        solver=options.solver,
        max_memory=options.max_memory,
        rng=rng,
        progress=partial(_show, bar, "solving"),
    )


@serial_blas()
def read_out(
    options: Options,
    inputs: Inputs,
    prior: Prior,
    expansion: Expansion,
    rows: Rows,
    size: int,
    rng: np.random.Generator,
) -> FittedTable:
    """Fit the readout to the held-out rows, and the intervals to the residuals that it leaves."""
    readout, held, intervals = Readout(prior.warp), expansion.held_out, Intervals()
    y, weights, unclipped = rows.y[held.rows], rows.weights[held.rows], held.residuals
    if len(held.rows) and options.has_trees(rows.y):
        # Trees are judged on random rows, which would reward them for remembering a group.
        budget = 0 if rows.structure.steers else memory.as_budget(options.max_memory)
        readout, held = fit_readout(
            rows, held, prior.warp, prior.optimism, budget, rng, indicators=options.indicators
        )
        expansion = replace(expansion, held_out=held)
    errors = [Held(y, readout.errors(y, to_host(held.residuals)), weights)]
    if len(held.rows) and options.indicators and rows.structure.steers:
        trial, fit = _trial(options, inputs, prior, expansion, rows, rng)
        errors = [_held(rows, readout, trial, each) for each in trial.asked(fit)]
    elif len(held.rows) and not options.indicators:
        intervals = Intervals.fit(rows, prior, expansion, unclipped)
        cases, asked = _rehearse(options, inputs, prior, expansion, rows, readout, rng)
        intervals, errors = replace(intervals, cases=cases), asked or errors
    if len(held.rows) and options.has_readout(rows.y):
        z, support = prior.warp(rows.y[:, 0]), intervals.support
        continuation = Continuation.fit(rows, z, time_features(rows, inputs))
        limits = float(np.max(support.lows)), float(np.max(support.highs))
        readout = replace(readout, limits=limits, continuation=continuation)
    device = "cuda" if on_device(rows.X) else "cpu"
    typical = None
    if inputs.width and options.kernel != "precomputed" and not sparse.issparse(rows.X):
        typical = rows.points(typical_rows(rows.weights, rows.X.shape[1]))
    return FittedTable(inputs, prior, expansion, readout, intervals, errors, device, size, typical)


def _rehearse(
    options: Options,
    inputs: Inputs,
    prior: Prior,
    expansion: Expansion,
    rows: Rows,
    readout: Readout,
    rng: np.random.Generator,
) -> tuple[tuple[novelty.Case, ...], list[Held]]:
    """The cases of the intervals, and the errors in those that the user has asked about."""
    steers, unit = rows.structure.steers, to_host(expansion.scale)
    if not (steers or options.kernel == "auto" or rows.structure.labels or inputs.date_features):
        return (), []
    trial, fit = _trial(options, inputs, prior, expansion, rows, rng)
    usual = np.mean((expansion.held_out.residuals / unit) ** 2, axis=0)
    found = list(novelty.cases(trial, fit, rows.ends(), usual))
    asked = [_held(rows, readout, trial, each) for _, each in found if each is not None]
    return tuple(case for case, _ in found), asked


def _trial(
    options: Options,
    inputs: Inputs,
    prior: Prior,
    expansion: Expansion,
    rows: Rows,
    rng: np.random.Generator,
) -> tuple[Trial, SmallFit]:
    """Some of the rows, fitted as the expansion was."""
    steers = rows.structure.steers
    numbers = trial_rows(rows, LEFT_OUT_ROWS if steers else MOST_WHOLE, rng)
    trial = Trial(options, rows, inputs, prior, numbers, to_host(expansion.scale))
    ridge = expansion.regularization * len(rows.y) if steers else expansion.spread.ridge
    return trial, trial.fit(ridge)


def _held(rows: Rows, readout: Readout, trial: Trial, found: Errors) -> Held:
    y = rows.y[found.rows]
    return Held(y, readout.errors(y, found.residuals * trial.unit), rows.weights[found.rows])


def like(X: Any, result: Array) -> Array:
    """The result, on a GPU if X is on one."""
    return to_device(result, "cuda" if on_device(X) else "cpu")


def _require_room(options: Options, rows: Rows, kernel: Kernel) -> None:
    budget = memory.as_budget(options.max_memory, beside=rows.X)
    request = Request(options.filter, options.regularization, pooled=True, hint=1.0, budget=budget)
    require_room(kernel, rows.X, like(rows.X, rows.y), request, options.solver)


def _show(bar: Bar, stage: str, done: int, total: int) -> None:
    bar.note, bar.done, bar.total = stage, done, total
