"""Inversion on a line: weigh the kernels, refine the grid, and filter."""

from functools import partial
from typing import Any

import numpy as np

from riesz.checks import Array
from riesz.engines.threads import parallel_map
from riesz.gram.rows import Rows
from riesz.inversion import priors
from riesz.inversion.blindness import blindness, unseen_root
from riesz.inversion.candidates import Candidate
from riesz.inversion.design import Design
from riesz.inversion.fit import Fit
from riesz.inversion.mixture import Component, Mixture
from riesz.inversion.problem import Options, Problem
from riesz.inversion.search import best_rung, climb
from riesz.inversion.spread import Sampled, Symmetric, draws_needed
from riesz.operators import Axis
from riesz.solvers.nonnegative import project
from riesz.solvers.spectral import solve

FIRST_NODES, USUAL_NODES, MOST_NODES = 129, 513, 1025
# With this many nodes for each degree of freedom, what lies between them adds little to a band.
NODES_PER_DIMENSION = 4
# The grid's effect on the fit may be this share of the fit's own uncertainty.
TOLERATED = 0.2
# A kernel this far below the best in log evidence has no weight.
DROP = 6.0
# Known noise has no degrees of freedom to speak of; this many make Student's law the normal.
CERTAIN = 1e9


def fit_line(problem: Problem, options: Options) -> Fit:
    """Fit all curves on a grid that is refined until its error is small beside the band."""
    operator, degree = problem.operator, 1 if options.nonnegative else 3
    design = Design(problem, operator.grid(options.nodes or FIRST_NODES, degree))
    (axis,) = design.grid.axes
    ladders = (
        [[options.kernel]]
        if options.kernel
        else priors.ladders(axis, operator.even, options.nonnegative)
    )
    starts = {family: 2 * len(ladder) // 3 for family, ladder in enumerate(ladders)}
    while True:
        candidates, starts = _search(design, ladders, starts)
        mixture = Mixture.of(candidates)
        finer = operator.grid(options.nodes or _nodes_needed(design, mixture), degree)
        if finer.size <= design.grid.size:
            best = max(candidates, key=lambda candidate: candidate.score.sum())
            return _filter(design, mixture, best, options)
        design = Design(problem, finer)


def _search(
    design: Design, ladders: list[Any], starts: dict[int, int]
) -> tuple[list[Candidate], dict[int, int]]:
    """Return the kernels tried, and where to start on a finer grid in the families that matter."""
    (axis,), rows, noise = design.grid.axes, design.rows, design.problem.noise

    def explore(family: int, floor: float) -> dict[int, Candidate]:
        ladder = ladders[family]
        # The splines share the prior weight of one family.
        prior = 1 / max(len(ladder), 3)
        try_rung = lambda rung: Candidate.of(ladder[rung], axis, rows, noise, prior)  # noqa: E731
        return climb(try_rung, len(ladder), starts[family], floor, DROP)

    tried: dict[int, dict[int, Candidate]] = {}
    floor, families = -np.inf, list(starts)
    for pair in zip(families[::2], [*families[1::2], None], strict=False):
        pair = [family for family in pair if family is not None]
        run = parallel_map if len(rows.features) > FIRST_NODES else map
        tried.update(zip(pair, run(partial(explore, floor=floor), pair), strict=True))
        floor = max(best_rung(rungs)[1] for rungs in tried.values()) - DROP
    tops = {family: best_rung(rungs) for family, rungs in tried.items()}
    # A coarse grid hides roughness, so the two roughest families always go on.
    starts = {family: rung for family, (rung, top) in tops.items() if family < 2 or top >= floor}
    return [candidate for rungs in tried.values() for candidate in rungs.values()], starts


def _nodes_needed(design: Design, mixture: Mixture) -> int:
    (axis,), rows = design.grid.axes, design.rows
    size, dimension = len(axis), mixture.effective_dimension
    needed = NODES_PER_DIMENSION * dimension.max()
    if len(rows.features) >= size and rows.size > 2 * size:
        # The data may hold detail that this grid cannot show, and which then passes for noise.
        needed = max(needed, USUAL_NODES)
    # Leaving out every other node makes at least four times the grid's own error.
    values = mixture.mean[:size]
    halved = Axis(axis.knots[::2], axis.degree).basis(axis.knots[: (size - 1) // 2 * 2 + 1])
    change = rows.features[:, : halved.shape[0]] @ (
        halved @ values[::2] - values[: halved.shape[0]]
    )
    uncertainty = mixture.noise * np.sqrt(np.maximum(dimension, 1))
    if np.any(np.linalg.norm(change, axis=0) / 4 > TOLERATED * uncertainty):
        needed = max(needed, size + 1)
    most = MOST_NODES if rows.size > MOST_NODES and dimension.max() > size / 3 else USUAL_NODES
    return min(2 ** int(np.ceil(np.log2(max(needed - 1, 4)))) + 1, most)


def _filter(design: Design, mixture: Mixture, best: Candidate, options: Options) -> Fit:
    problem, rows, nodes = design.problem, design.rows, design.grid.size
    solution = solve(
        best.spectrum, options.filter, options.regularization, noise=problem.noise, rng=options.seed
    )
    if options.averaged:
        unknowns = mixture.nonnegative_mean(nodes) if options.nonnegative else mixture.mean
        dimension = mixture.effective_dimension
    else:
        unknowns, dimension = best.fitted(solution), solution.effective_dimension
        if options.nonnegative:
            metric = Component(best, solution.assuming(solution.regularization), None)
            for curve in range(problem.curves):
                unknowns[:, [curve]] = project(unknowns[:, [curve]], metric.root(curve), nodes)[0]
    values, noise = unknowns[:nodes], mixture.noise
    freedom = best.spectrum.freedom if problem.noise is None else CERTAIN
    blind = blindness(rows, design.grid, values, noise)
    unseen = partial(unseen_root, design.grid, blind * (options.kernel is None), values)

    def squared_error(weights: Any) -> Array:
        errors = mixture.squared_error(values, weights)
        for curve in np.flatnonzero(blind.any(axis=0)):
            errors[:, curve] += ((weights @ unseen(curve)) ** 2).sum(axis=1)
        return errors

    def draw(curve: int) -> Array:
        rng, count = np.random.default_rng(options.seed), draws_needed(options.confidence, 5)
        draws = mixture.nonnegative_draws(curve, count, widen[curve], freedom, rng)
        root = unseen(curve)
        return np.maximum(draws + root @ rng.standard_normal((root.shape[1], draws.shape[1])), 0)

    widen = np.ones(problem.curves)
    if options.nonnegative and options.averaged and problem.noise is None:
        # What only a negative f could fit is noise too.
        widen = np.sqrt(np.maximum(_misfit(rows, unknowns) / _misfit(rows, mixture.mean), 1))
    return Fit(
        problem.operator,
        design.grid,
        values,
        unknowns[nodes:],
        design.image(values),
        Sampled(values, draw) if options.nonnegative else Symmetric(values, squared_error, freedom),
        best.kernel,
        solution.regularization,
        noise * widen,
        dimension,
        blind,
        lambda: solution.path,
    )


def _misfit(rows: Rows, unknowns: Array) -> Array:
    residuals = rows.targets - np.hstack([rows.features, rows.free]) @ unknowns
    return (residuals**2).sum(axis=0) + rows.leftover + 1e-290
