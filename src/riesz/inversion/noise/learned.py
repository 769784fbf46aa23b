"""Fitting, learning the noise from the fit, and fitting again, until the noise has settled.

The residuals propose a law. A part that it adds is kept only if the new fit, which chooses its
prior afresh, has more evidence. The variance of counts is the fit itself, and the rounds are then
Fisher's scoring of the Poisson likelihood.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
from scipy.special import erf, erfinv

from riesz.checks import Array
from riesz.filters import Steps
from riesz.gaussian.noise.learning import Law, shift
from riesz.gaussian.noise.residuals import LEAST_FREEDOM, UNUSUAL, Residuals, each_array
from riesz.inversion.data import Data
from riesz.inversion.line.refinement import USUAL_NODES
from riesz.inversion.noise.account import Account
from riesz.inversion.noise.groups import groups, helps, most_groups
from riesz.inversion.noise.layout import Layout
from riesz.inversion.noise.proposals import Proposer
from riesz.inversion.noise.rounds import Rounds, Shown
from riesz.inversion.problem import Options
from riesz.inversion.solution import Solution, Solver
from riesz.inversion.thresholds import EXACT, NEGLIGIBLE_ERROR
from riesz.inversion.uncertainty import Doubted

# Outliers, the variance and the correlation may each take two rounds.
MOST_ROUNDS = 6


class Solved(NamedTuple):
    """The fits, and for each curve the accounts of its noise and its whitened residuals."""

    fits: list[Solution]
    accounts: list[list[Account]]  # one for each set of data
    whitened: list[Array]


class State(NamedTuple):
    """Each curve's law, and its fit under that."""

    law: Law
    fits: list[Solution]
    shown: Shown
    served: bool = True  # False for a stack whose laws are too diverse to share a few fits


def solve_with_noise(data: Data, curves: Array, options: Options, solver: Solver) -> Solved:
    """Fit these curves, which share one matrix."""
    problem, kind = data.curve(curves[0]) if len(curves) == 1 else data.problem, data.stated.kind
    problem = replace(problem, counts=kind == "poisson")
    layouts = [
        Layout(each.x, slice(problem.parts * rows.start, problem.parts * rows.stop), problem.parts)
        for each, rows in zip(data.sets, data.rows, strict=True)
    ]
    rounds = Rounds(problem, options, solver, layouts, known=kind not in ("learned", "white"))
    # A λ that is given belongs to the weights that the user had in mind.
    fixed = kind in ("white", "covariance") or isinstance(options.regularization, float | Steps)
    proposer = Proposer(data, curves, rounds, adaptive=not fixed)
    state = _learned(proposer)
    accounts = [list(_accounts(proposer, state, curve)) for curve in range(len(curves))]
    fits = [_finished(proposer, state.law, fit) for fit in state.fits]
    return Solved(fits, accounts, list(proposer.to_check(state.law, state.shown).T))


def _learned(proposer: Proposer) -> State:
    rounds, counts, law = proposer.rounds, proposer.counts, proposer.first()
    problem, curves = rounds.problem, np.arange(len(proposer.curves))
    if counts:
        most = most_groups(min(len(problem.x), USUAL_NODES), counts)
        # Weights that are taken from the data lose a count in each row, whatever the prior.
        first = replace(rounds, problem=replace(problem, counts=False))
        state = State(law, *first.refitted(law, None, groups(law, curves, most), None))
    else:
        fit = rounds.solver(problem, rounds.options)
        white = proposer.is_tall_and_white(fit)
        state = State(law, [fit], rounds.shown(problem, fit, law, curves, briefly=white))
        if white or not (proposer.adaptive or len(rounds.layouts) > 1):
            return state
        most = most_groups(min(len(problem.x), fit.grid.size), counts)

    # A part that was refused or given up is barred from later proposals, which ends cycles.
    barred, spent = np.zeros(law.parts.shape, dtype=bool), 0
    for count in range(MOST_ROUNDS):
        law, fits, shown, _ = state
        proposal = proposer.next(law, shown, barred)
        if counts and count > 1:
            # Half steps end the cycle of a weak line that is fitted only while its variance is low.
            proposal = proposal._replace(variances=(law.variances + proposal.variances) / 2)
        if proposer.adaptive:
            proposal, shown = proposer.with_spikes(proposal, shown, ~barred[0])
        moved = _moved(law, proposal, shown) | (counts and not count)
        doubt = np.where(moved, law.correlations.doubt, proposal.correlations.doubt)
        law = law._replace(correlations=law.correlations._replace(doubt=doubt))
        if not moved.any() or (len(curves) > 1 and spent >= 2 * most):
            return state._replace(law=law)
        plan = groups(proposal, curves[moved], most)
        if not (counts or helps(plan, law, proposal, most)):
            return state._replace(law=law, served=count > 0)
        trials, trial = rounds.refitted(proposal, shown, plan, fits[-1])
        added, spent = proposal.parts - law.parts, spent + len(trials)
        # An outlier pays for the choice of its row. Curves that share a law share its price.
        price = added[0] * np.log(len(law.outliers)) - added[1:].sum(0) * np.log(UNUSUAL) / len(
            curves
        )
        refused = moved & (added > 0).any(axis=0) & (trial.score - shown.score < price)
        kept = moved & ~refused
        # Of several parts that are refused together, the last may have been the one at fault.
        last = (added > 0) & (np.cumsum(added[::-1] > 0, axis=0)[::-1] == 1)
        barred |= (refused & last) | (kept & (added < 0))
        state = State(
            each_array(partial(np.where, kept), proposal, law),
            [*_only(fits, ~kept), *_only(trials, kept)],
            each_array(partial(np.where, kept), trial, state.shown),
        )
    return state


def _moved(old: Law, new: Law, shown: Shown) -> Array:
    """Return the curves whose fit or band would change by more than a negligible error."""
    before, after = old.correlations, new.correlations
    slow = 2 * abs(np.arctanh(after.values) - np.arctanh(before.values)).max(axis=0)
    size = np.maximum(slow, shift(old.variances, new.variances, shown.residuals.leverage))
    other = (before.chain != after.chain).any(axis=0) | (old.outliers != new.outliers).any(axis=0)
    return (size > NEGLIGIBLE_ERROR) | other | (old.parts != new.parts).any(axis=0) | shown.stray


def _only(fits: list[Solution], current: Array) -> Iterator[Solution]:
    """Yield the fits that hold any of these curves, with their other columns numbered −1."""
    for fit in fits:
        curves = np.where(current[fit.curves], fit.curves, -1)
        if (curves >= 0).any():
            yield replace(fit, curves=curves)


def _accounts(proposer: Proposer, state: State, curve: int) -> Iterator[Account]:
    data, (law, _, shown, served), column = proposer.data, state, slice(curve, curve + 1)
    learned = proposer.adaptive and not proposer.rounds.known
    remedy = None if learned else "leave the noise to be learned"
    remedy = remedy if served else "invert fewer curves at once"
    freedom = len(law.variances) - shown.residuals.dimension[curve]
    checked = shown.noisy[curve] and freedom >= LEAST_FREEDOM and not proposer.counts
    for number, layout in enumerate(proposer.rounds.layouts):
        cells = layout.rows, column
        found = each_array(itemgetter((number, column)), law.correlations)
        left_out, leverage, assumed = (each[cells] for each in shown.residuals[:3])
        yield Account(
            data.sets[number],
            layout,
            Law(law.variances[cells], law.covariate[number, column], law.outliers[cells], found),
            Residuals(left_out, leverage, assumed, shown.residuals.dimension[column]),
            data.scale[proposer.curves[curve]] * data.forward.units[number],
            proposer.resolutions[number][column] if remedy else 0.0,
            partial(proposer.covariates, number, shown, column),
            remedy if checked else None,
        )


def _finished(proposer: Proposer, law: Law, fit: Solution) -> Solution:
    """Number a fit's curves as the user does, and let its intervals allow for other correlations.

    Noise that the user has stated is taken to be independent until it has shown otherwise.
    """
    found, rounds = law.correlations, proposer.rounds
    stated = (rounds.known or not proposer.adaptive) & (found.chain < 0)
    doubt = np.where(stated, 1, found.doubt)[:, fit.curves].max(axis=0)
    return replace(
        fit,
        curves=np.where(fit.curves >= 0, proposer.curves[fit.curves], -1),
        uncertainty=Doubted(fit.uncertainty, fit.values, doubt, rounds.options.nonnegative),
        errors=lambda curve: doubt[curve] * fit.errors(curve),
        limits={name: partial(_raised, each, doubt[0]) for name, each in fit.limits.items()},
    )


def _raised(limits: Callable[[float], Any], factor: float, confidence: float) -> Any:
    """Return the limits at a confidence whose normal quantile is this many times as large."""
    return limits(min(erf(factor * erfinv(confidence)), 1 - EXACT))
