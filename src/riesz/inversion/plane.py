"""Inversion on a plane, from products with the operator and with a kernel along each axis."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from riesz.checks import Array
from riesz.engines import memory
from riesz.engines.threads import serial_blas
from riesz.gram.free import FreeColumns
from riesz.inversion import priors
from riesz.inversion.blindness import blindness, unseen_root
from riesz.inversion.diagnostics import widening
from riesz.inversion.fit import Fit
from riesz.inversion.plane_posterior import PlanePosterior
from riesz.inversion.plane_prior import PlanePrior
from riesz.inversion.plane_spectrum import decompose
from riesz.inversion.plane_system import System, measure
from riesz.inversion.problem import Options, Problem
from riesz.inversion.search import DROP, best_rung, climb
from riesz.inversion.spread import Sampled, Symmetric, draws_needed
from riesz.kernels import Kernel
from riesz.operators import Grid
from riesz.solvers.evidence import log_evidence
from riesz.solvers.spectral import Solution, solve

# An image gets about a node for each pixel, up to this many along an axis.
MOST_DEFAULT_NODES = 256
# Draws, Lanczos vectors and matrix rows take about this much for each node and measurement.
BYTES_EACH = 8000
# Draws behind a band come in this many groups, each with its own kernel and λ.
GROUPS, DRAWS = 4, 48
# How closely the splitting's two halves agree, for the estimate and for a draw.
TOLERANCE, DRAW_TOLERANCE = 2e-3, 2e-2
# While the constraint adds this share to the misfit, and it helps, λ is lowered by this factor.
NOTICEABLE, RELIEF = 0.01, 1 / 30
UNSETTLED = "The non-negative fit did not settle. Try a rougher kernel, or fewer nodes."


class Candidate(NamedTuple):
    kernel: Kernel
    prior: PlanePrior
    solution: Solution
    duals: Array
    score: Array


def fit_plane(
    problem: Problem, options: Options, nuisance: Callable[[Grid, Array], Array] | None = None
) -> Fit:
    """Fit one set of data with the most probable kernel. Its band is drawn on first need.

    `nuisance` maps f to the effects on the data of numbers that were fitted beforehand. The draws
    leave those columns free, and so allow for the errors of those numbers.
    """
    operator = problem.operator
    grid = operator.grid(options.nodes or _default_nodes(problem), degree=1)
    what = f"A plane of {grid.size:,} nodes with {len(problem.x):,} measurements"
    memory.require(BYTES_EACH * (grid.size + len(problem.x)), what, "Use fewer of either.")
    system = measure(problem, grid)
    problem.require_response(system.adjoint(np.random.default_rng(0).random(system.targets.shape)))
    candidates = _search(system, grid, problem.noise, options)
    best = max(candidates, key=lambda candidate: candidate.score[0])
    solution, noise, settled, relief = best.solution, best.solution.noise, True, 1.0
    values = best.prior.times(system.adjoint(best.duals))
    if options.nonnegative:
        misfit, automatic = system.misfit(values), options.averaged
        penalty = solution.regularization[0] * system.count
        posterior = PlanePosterior(system, best.prior, penalty, noise[0])
        values, settled, relief = _constrained(posterior, misfit if automatic else np.inf)
        if automatic and problem.noise is None:
            # What only a negative f could fit is noise too.
            noise = noise * np.sqrt(max(system.misfit(values) / misfit, 1))
    blind, image = blindness(system.forward, grid, values, noise), system.image(values)
    rest = problem.real(problem.y - np.reshape(problem.slope, (-1, 1)) * image)
    baseline = FreeColumns.of(problem.real(problem.free)).fit(rest)

    @cache
    @serial_blas()
    def draw(curve: int = 0) -> Array:
        rng = np.random.default_rng(options.seed)
        count = draws_needed(options.confidence, 2) if options.nonnegative else DRAWS
        groups, freed = [], system
        widen = (
            widening(problem.residuals(image, baseline), problem.x)[0] if options.averaged else 1
        )
        if nuisance:
            freed = measure(replace(problem, free=nuisance(grid, values)), grid)
        for candidate, level in _picks(candidates, problem.noise):
            penalty = relief * level * system.count
            posterior = PlanePosterior(freed, candidate.prior, penalty, widen * noise[0])
            data = posterior.perturbed(count // GROUPS, rng)
            if options.nonnegative:
                groups.append(posterior.fit_nonnegative(*data, DRAW_TOLERANCE)[0])
            else:
                groups.append(posterior.fit(*data))
        draws = np.hstack(groups)
        root = unseen_root(grid, blind * (options.kernel is None), values, 0)
        draws += root @ rng.standard_normal((root.shape[1], draws.shape[1]))
        return draws.clip(0) if options.nonnegative else draws

    def squared_error(weights: Any) -> Array:
        return np.mean((weights @ (draw() - values)) ** 2, axis=1, keepdims=True)

    freedom = min(DRAWS, system.freedom) if problem.noise is None else DRAWS
    return Fit(
        operator,
        grid,
        values,
        baseline,
        image,
        system.forward,
        Sampled(values, draw) if options.nonnegative else Symmetric(values, squared_error, freedom),
        best.kernel,
        relief * solution.regularization,
        noise,
        solution.effective_dimension,
        blind,
        lambda: solution.path,
        () if settled else (UNSETTLED,),
    )


def _constrained(posterior: PlanePosterior, unconstrained: float) -> tuple[Array, bool, float]:
    """Return the fit under f ≥ 0, whether it settled, and the factor by which λ was lowered.

    The evidence does not know of the constraint, and lets a sharp peak be built from broad
    waves. Without their negative lobes, that peak needs a smaller λ to fit the data.
    """
    system, centre = posterior.system, np.zeros(posterior.prior.variances.shape)
    (values, settled), relief = posterior.fit_nonnegative(system.targets, centre, TOLERANCE), 1.0
    while (misfit := system.misfit(values)) > (1 + NOTICEABLE) * unconstrained:
        looser = replace(posterior, penalty=posterior.penalty * relief * RELIEF)
        trial = looser.fit_nonnegative(system.targets, centre, TOLERANCE)
        if system.misfit(trial[0]) > unconstrained + (misfit - unconstrained) / 2:
            break
        (values, settled), relief = trial, relief * RELIEF
    return values, settled, relief


def _default_nodes(problem: Problem) -> int:
    least = problem.operator.plane_nodes
    if any(axis.log for axis in problem.operator.grid(least, degree=1).axes):
        return least
    return int(np.clip(np.sqrt(len(problem.x)), least, MOST_DEFAULT_NODES))


def _search(system: System, grid: Grid, noise: Array | None, options: Options) -> list[Candidate]:
    """Climb each family of kernels from the roughest on, for as long as smoother is better."""

    def attempt(kernel: Kernel) -> Candidate:
        prior = PlanePrior.of(kernel, grid)
        spectrum, lift = decompose(system, prior, noise, options.seed)
        solution = solve(spectrum, options.filter, options.regularization, noise=noise)
        duals = lift(solution.gains * spectrum.projections) / system.count
        return Candidate(kernel, prior, solution, duals, solution.log_evidence)

    if options.kernel:
        return [attempt(options.kernel)]
    candidates: list[Candidate] = []
    top, start = -np.inf, 3
    for ladder in priors.plane_ladders(grid, options.nonnegative):
        tried = climb(attempt, ladder, start, top - DROP, 0)
        candidates += tried.values()
        start, score = best_rung(tried)
        if score < top - DROP:
            break
        top, start = max(top, score), max(start - 1, 0)
    return candidates


def _picks(candidates: list[Candidate], noise: Array | None) -> list[tuple[Candidate, float]]:
    """Return a kernel and a λ for each group of draws, at even quantiles of their posterior."""
    pairs, scores = [], []
    for candidate in candidates:
        spectrum = candidate.solution.spectrum
        levels = candidate.solution.evidence.regularization * np.exp(np.linspace(-2, 2, 41))
        pairs += [(candidate, level) for level in levels]
        scores.append(log_evidence(spectrum, levels, noise)[:, 0])
    edges = np.cumsum(softmax(np.concatenate(scores)))
    picked = np.searchsorted(edges, (np.arange(GROUPS - 1) + 0.5) / (GROUPS - 1))
    # Evidence reflects the typical part of an image. The roughest family speaks for its edges.
    roughest = [c for c in candidates if getattr(c.kernel, "nu", None) == 0.5] or candidates
    rough = max(roughest, key=lambda candidate: candidate.score[0])
    return [*(pairs[i] for i in picked), (rough, rough.solution.evidence.regularization[0])]
