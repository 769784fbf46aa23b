"""Inversion on a line: weigh the kernels, refine the grid, and filter."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from riesz.checks import Array
from riesz.gram.free import FreeColumns
from riesz.inversion import priors
from riesz.inversion.blindness import blindness, unseen_root
from riesz.inversion.candidates import Candidate, simplest
from riesz.inversion.constrained import PICKED_DROP, Constrained, average_fit, picks
from riesz.inversion.design import Design
from riesz.inversion.diagnostics import widening
from riesz.inversion.fit import Fit
from riesz.inversion.jumps import with_jumps
from riesz.inversion.mixture import Component, Mixture, search
from riesz.inversion.problem import Options, Problem
from riesz.inversion.refinement import FIRST_NODES, USUAL_NODES, nodes_needed
from riesz.inversion.search import DROP
from riesz.inversion.spread import Spread, Symmetric
from riesz.kernels import Kernel
from riesz.solvers.spectral import Solution, solve

# Known noise has no degrees of freedom to speak of; this many make Student's law the normal.
CERTAIN = 1e9
SAMPLED_CURVES = 32
# A focused kernel has seen the data already, which is worth about this much log evidence.
HINDSIGHT = 6.0


def fit_line(problem: Problem, options: Options) -> Fit:
    """Fit all curves on a grid that is refined until its error is small beside the band."""
    operator, degree = problem.operator, 1 if options.nonnegative else 3
    design = Design(problem, operator.grid(options.nodes or FIRST_NODES, degree))
    (axis,), kernel, starts = design.grid.axes, options.kernel, None
    ladders = [[kernel]] if kernel else priors.ladders(axis, operator.even, options.nonnegative)
    # A large stack of curves settles its grid and its families of kernels on a sample.
    stride, drop = (
        -(-problem.curves // SAMPLED_CURVES),
        PICKED_DROP if options.nonnegative else DROP,
    )
    while True:
        stride = stride if design.grid.size < USUAL_NODES else 1
        rows, noise = design.some(slice(None, None, stride))
        candidates, starts = search(design.grid.axes[0], rows, noise, ladders, starts, drop)
        mixture = Mixture(candidates)
        finer = operator.grid(options.nodes or nodes_needed(design, mixture), degree)
        if finer.size > design.grid.size:
            design = Design(problem, finer)
        elif stride > 1:
            stride = 1
        else:
            break
    if problem.curves == 1 and options.kernel is None and not options.nonnegative:
        mixture = replace(mixture, bold=_tailored(design, mixture, ladders[2]))
    return _fit(design, mixture, options)


def _tailored(design: Design, mixture: Mixture, smooth: list[Kernel]) -> list[Candidate]:
    """Return kernels that are cut to one curve: with its jumps, or focused where it is large."""
    (axis,), problem = design.grid.axes, design.problem
    best = max(mixture.candidates, key=lambda candidate: candidate.score[0])
    found = with_jumps(best, smooth, axis, design.rows, problem.noise)
    ladders = priors.focused_ladders(
        axis, mixture.mean[: len(axis), 0], False, problem.operator.even
    )
    focused, _ = search(axis, design.rows, problem.noise, ladders)
    return found + [replace(each, score=each.score - HINDSIGHT) for each in focused]


def _fit(design: Design, mixture: Mixture, options: Options) -> Fit:
    problem, rows, grid, nodes = design.problem, design.rows, design.grid, design.grid.size
    best = max(mixture.candidates + mixture.bold, key=lambda candidate: candidate.score.sum())
    solution = solve(
        best.spectrum, options.filter, options.regularization, noise=problem.noise, rng=options.seed
    )
    if not options.averaged:
        unknowns = _filtered(best, solution, options.nonnegative)
    elif options.nonnegative:
        unknowns = np.hstack(
            [average_fit(picks(mixture.central, c)) for c in range(problem.curves)]
        )
    else:
        unknowns = simplest(mixture.candidates, best, mixture.mean)
    values, noise, image = unknowns[:nodes], mixture.noise, design.image(unknowns[:nodes])
    widen = np.ones(problem.curves)
    # What only a negative f could fit is noise too.
    leaves_more = options.nonnegative and options.averaged and problem.noise is None

    def excess(unknowns: Array) -> Array:
        return np.sqrt(np.maximum(design.misfit(unknowns) / design.misfit(mixture.mean), 1))

    if options.averaged:
        widen = widening(problem.residuals(image, unknowns[nodes:]), problem.x)
        widen = widen * excess(unknowns) if leaves_more else widen

    measure = FreeColumns.of(rows.free).remove(rows.features).dot
    blind = blindness(measure, grid, values, noise)
    unseen = partial(unseen_root, grid, blind * (options.kernel is None), values)
    freedom = best.spectrum.freedom if problem.noise is None else CERTAIN

    def squared_error(weights: Any) -> Array:
        errors = mixture.squared_error(values, weights) * widen**2
        for curve in np.flatnonzero(blind.any(axis=0)).tolist():
            errors[:, curve] += ((weights @ unseen(curve)) ** 2).sum(axis=1)
        return errors

    spread: Spread = Symmetric(values, squared_error, freedom)
    if options.nonnegative:
        spread = first = Constrained(design, mixture, options, values, widen, unseen, freedom)
        second = (first.focused(curve) for curve in range(problem.curves))
        unknowns = np.hstack(
            [average_fit(s) if s else unknowns[:, [c]] for c, s in enumerate(second)]
        )
        values, image = unknowns[:nodes], design.image(unknowns[:nodes])
        spread = replace(first, values=values)
    return Fit(
        operator=problem.operator,
        grid=grid,
        values=values,
        baseline=unknowns[nodes:],
        image=image,
        measure=measure,
        spread=spread,
        kernel=best.kernel,
        regularization=solution.regularization,
        noise=noise * excess(unknowns) if leaves_more else noise,
        effective_dimension=(mixture if options.averaged else solution).effective_dimension,
        blindness=blind,
        path=lambda: solution.path,
    )


def _filtered(candidate: Candidate, solution: Solution, nonnegative: bool) -> Array:
    """Return one kernel's filtered fit, or what is nearest to it in Tikhonov's objective."""
    unknowns = candidate.fitted(solution)
    if nonnegative:
        tikhonov = Component(candidate, solution.assuming(solution.regularization), None)
        for curve in range(unknowns.shape[1]):
            unknowns[:, [curve]] = tikhonov.cone(curve, unknowns[:, [curve]]).fit()[0]
    return unknowns
