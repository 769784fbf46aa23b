"""Where unknown parameters enter: they are located, fitted with f, and then profiled."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.optimize import minimize_scalar

from riesz.gaussian.grid_search import NEGLIGIBLE_EVIDENCE
from riesz.inversion.arguments import Values
from riesz.inversion.forward import Forward
from riesz.inversion.parameters.beforehand import solve_beforehand
from riesz.inversion.parameters.jointly import Joined, Jointly
from riesz.inversion.parameters.profile import ParameterProfile
from riesz.inversion.parameters.walk import STEP
from riesz.inversion.problem import Options, Problem
from riesz.inversion.solution import Solution, Solver
from riesz.kernels import Matern

# A range without a start is tried at the middles of so many parts, on a line's or a plane's nodes.
PARTS, NODES = 5, {1: 129, 2: 24}
AT_AN_END = (
    "The parameter {!r} is at an end of its range, {:g}. Widen that, unless it is a true limit."
)


def solve_with_parameters(
    problem: Problem, options: Options, forward: Forward, solver: Solver
) -> Solution:
    """Fit one curve or plane, given a solver for an operator that has no unknowns."""
    jointly, unknowns = Jointly(problem, options, forward, solver), forward.unknowns
    names = [name for name, unknown in unknowns.items() if unknown.low < unknown.high]
    if names and (found := solve_beforehand(jointly)):
        return _profiled(found, jointly, [])
    values = problem.start.parameters if problem.start else _located(jointly)
    found = jointly.fit(values, names, problem.start)
    for name in sorted(names, key=lambda name: unknowns[name].start is not None):
        if found.fit.faults or (name in found.held and unknowns[name].start is None):
            found = _by_evidence(jointly, found, name, names)
    return _profiled(found, jointly, names)


def _located(jointly: Jointly) -> Values:
    """Return the starts. Those that are not known are scanned in turn, under one rough kernel."""
    unknowns, operator = jointly.forward.unknowns, jointly.problem.operator
    spans = [axis.span / 4 for axis in operator.grid(NODES[2], degree=1).axes]
    quick = replace(jointly.options.automatic, kernel=Matern(0.5, spans), nonnegative=False)
    rough = replace(jointly, options=replace(quick, nodes=NODES[operator.dim]))
    values = {
        name: unknown.moved(unknown.low, 1 / 2) if unknown.start is None else unknown.start
        for name, unknown in unknowns.items()
    }
    for name, unknown in unknowns.items():
        if unknown.start is None:
            shares = (np.arange(PARTS) + 1 / 2) / PARTS
            trials = [values | {name: unknown.moved(unknown.low, share)} for share in shares]
            values = max(trials, key=lambda trial: rough.fixed(trial).score[0])
    return values


def _by_evidence(jointly: Jointly, found: Joined, name: str, names: list[str]) -> Joined:
    """Maximise the evidence along a parameter that ran to an end of its range, or did not settle.

    Gauss–Newton seeks the best pair of a parameter and an f. Where the data barely tell them apart,
    that is wherever f can be small and smooth. The evidence sums over f, and has no such bias.
    """
    unknown, tried = jointly.forward.unknowns[name], [found.fit] * (name in found.held)
    others = [other for other in names if other != name]

    def cost(share: float) -> float:
        values = found.fit.parameters | {name: unknown.moved(unknown.low, share)}
        tried.append(jointly.fit(values, others, found.fit.start).fit)
        return -tried[-1].score[0]

    inside = np.clip(unknown.share(found.fit.parameters[name]), 1 / PARTS, 1 - 1 / PARTS)
    if name in found.held and cost(inside) > NEGLIGIBLE_EVIDENCE - found.fit.score[0]:
        return found  # The data do press on that end.
    minimize_scalar(cost, bounds=(0, 1), options={"xatol": 2 * STEP})
    best = max(tried, key=lambda fit: fit.score[0])
    return found if best is found.fit else Joined(best, found.tangent)


def _profiled(found: Joined, jointly: Jointly, refitted: list[str]) -> Solution:
    fit, tangent, held = found
    if tangent is None:
        return fit
    profile = ParameterProfile(fit, tangent, jointly, refitted)
    named = [name for name in held if name in jointly.forward.ranges]
    return replace(
        fit,
        uncertainty=profile,
        limits={name: partial(profile.limits, name) for name in tangent.values},
        remarks=(*fit.remarks, *(AT_AN_END.format(n, fit.parameters[n]) for n in named)),
    )
