"""Fitting, learning the noise from the fit, and fitting again, until the noise has settled.

The residuals propose a law. A part that it adds is kept only if the new fit, which chooses its
prior afresh, has more evidence. Counts need no proposal: their variance is the fit, and the rounds
are Fisher's scoring of the Poisson likelihood.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from scipy.special import erf, erfinv

from riesz.checks import Array
from riesz.filters import Steps
from riesz.gaussian.noise.learning import Law, Parts, learn, least_variance, shift
from riesz.gaussian.noise.outliers import spikes
from riesz.gaussian.noise.residuals import LEAST_FREEDOM, UNUSUAL, Residuals, each_array
from riesz.inversion.data import Data
from riesz.inversion.line.refinement import USUAL_NODES
from riesz.inversion.noise.account import Account
from riesz.inversion.noise.groups import groups, helps
from riesz.inversion.noise.layout import Layout
from riesz.inversion.noise.rounds import Rounds, Shown
from riesz.inversion.problem import Options
from riesz.inversion.solution import Solution, Solver
from riesz.inversion.thresholds import EXACT, NEGLIGIBLE_ERROR
from riesz.inversion.uncertainty import Doubted

# Outliers, the variance and the correlation may each take two rounds.
MOST_ROUNDS = 6
# A round fits a stack in at most so many groups: a count, and one for which the rows or nodes of
# all add up to this size squared. A likelihood that the user has asked for gets up to 2 GB.
MOST_GROUPS, GROUPED_SIZE, COUNTED_SIZE = 16, 600, 1600


class Solved(NamedTuple):
    """The fits, and for each curve the accounts of its noise and its whitened residuals."""

    fits: list[Solution]
    accounts: list[list[Account]]  # one for each set of data
    whitened: list[Array]


def solve_with_noise(data: Data, curves: Array, options: Options, solver: Solver) -> Solved:
    """Fit these curves, which share one matrix."""
    problem = data.curve(curves[0]) if len(curves) == 1 else data.problem
    ends = [(problem.parts * rows.start, problem.parts * rows.stop) for rows in data.rows]
    layouts = [
        Layout(each.x, slice(*e), problem.parts) for each, e in zip(data.sets, ends, strict=True)
    ]
    known = data.stated.kind not in ("learned", "white")
    return Learner(data, curves, Rounds(problem, options, solver, layouts, known)).solve()


@dataclass(eq=False)
class Learner:
    """Its laws and fits number the `curves` from zero."""

    data: Data
    curves: Array
    rounds: Rounds

    def solve(self) -> Solved:
        problem, everything = self.rounds.problem, np.arange(len(self.curves))
        # A part that was refused or given up is barred from later proposals, which ends cycles.
        law, barred = self._first_law(), np.zeros((3, len(everything)), dtype=bool)
        if self._counts:
            plan = groups(law, everything, self._most_groups(USUAL_NODES))
            fits, shown = self._refitted(law, None, plan, None)
        else:
            fit, shown = self.rounds.fit(problem, law, everything)
            fits = [fit]
        spent, most, unserved = 0, self._most_groups(fits[0].grid.size), False
        for count in range(
            MOST_ROUNDS * (self._adaptive or self._counts or len(self.data.sets) > 1)
        ):
            proposal = self._proposal(shown, law, barred)
            if self._adaptive and not count:
                proposal, shown = self._with_spikes(proposal, shown)
            moved = _moved(law, proposal, shown.residuals.leverage) | (self._counts and not count)
            moved |= shown.stray
            doubt = np.where(moved, law.correlations.doubt, proposal.correlations.doubt)
            law = law._replace(correlations=law.correlations._replace(doubt=doubt))
            if not moved.any() or (len(everything) > 1 and spent >= 2 * most):
                break
            plan = groups(proposal, np.flatnonzero(moved), most)
            if not (self._counts or helps(plan, law, proposal, most)):
                unserved = not count
                break
            trials, trial = self._refitted(proposal, shown, plan, fits[-1])
            added, spent = _parts(proposal) - _parts(law), spent + len(trials)
            # Curves that share a law share its price. An outlier pays for the choice of its row.
            price = added[0] * np.log(len(law.outliers))
            price -= added[1:].sum(axis=0) * np.log(UNUSUAL) / len(moved)
            refused = moved & (added > 0).any(axis=0) & (trial.score - shown.score < price)
            kept = moved & ~refused
            barred |= refused & (added > 0) | kept & (added < 0)
            law = each_array(partial(np.where, kept), proposal, law)
            shown = each_array(partial(np.where, kept), trial, shown)
            fits = [*_only(fits, ~kept), *_only(trials, kept)]
        accounts = [list(self._accounts(curve, law, shown, unserved)) for curve in everything]
        return Solved([self._finished(fit, law) for fit in fits], accounts, list(shown.whitened.T))

    @property
    def _counts(self) -> bool:
        return self.data.stated.kind == "poisson"

    @property
    def _adaptive(self) -> bool:
        """A λ that is given belongs to the weights that the user had in mind."""
        chosen = not isinstance(self.rounds.options.regularization, float | Steps)
        return chosen and self.data.stated.kind not in ("white", "covariance")

    @cached_property
    def _resolutions(self) -> list[Array]:
        """For each set, the step between values in the problem's units."""
        steps = []
        for each, unit in zip(self.data.sets, self.data.forward.units, strict=True):
            gaps = np.diff(np.sort(each.y.real[:, self.curves], axis=0), axis=0)
            least = np.min(gaps, axis=0, where=gaps > 0, initial=np.inf)
            # Values that never tie may well be continuous.
            step = 1.0 if self._counts else np.where((gaps == 0).any(axis=0), least, 0)
            steps.append(np.nan_to_num(step, posinf=0) / unit / self.data.scale[self.curves])
        return steps

    def _signal(self, y: Array, columns: slice) -> Array:
        """Return some columns with the baseline's offset put back."""
        curves = self.curves[columns]
        offset = self.data.offset[:, curves] / self.data.scale[curves]
        return y[:, columns] + self.rounds.problem.free @ offset

    def _first_law(self) -> Law:
        problem = self.rounds.problem
        level = np.ones(problem.curves) if problem.sigma is None else problem.sigma**2
        variances, laws = level / problem.noise.weights[:, None], []
        for layout, step in zip(self.rounds.layouts, self._resolutions, strict=True):
            if self._counts:  # These are the posterior means of single counts, under a flat prior.
                variances[layout.rows] = step * (
                    self._signal(problem.y, slice(None))[layout.rows] + step
                )
            laws.append(Law.of(variances[layout.rows]))
        return _of_sets(laws)

    def _proposal(self, shown: Shown, law: Law, barred: Array) -> Law:
        """Return the law that the residuals suggest, without the parts that are barred."""
        laws, whole = [], shown.residuals
        layouts = zip(self.rounds.layouts, self._resolutions, strict=True)
        for number, (layout, step) in enumerate(layouts):
            left_out, leverage, assumed = (each[layout.rows] for each in whole[:3])
            share = leverage.sum(axis=0) / (whole.leverage.sum(axis=0) + 1e-290)
            residuals = Residuals(
                left_out, leverage, assumed, share * whole.dimension, law.outliers[layout.rows]
            )
            known = law.variances[layout.rows] if self.rounds.known else None
            if self._counts:
                mean = step * self._signal(shown.fitted, slice(None))[layout.rows]
                known = np.maximum(mean, least_variance(residuals, step))
            free = (
                self._adaptive
                & shown.noisy
                & (len(left_out) - residuals.dimension >= LEAST_FREEDOM)
            )
            covariates = list(self._covariates(number, shown, slice(None)).values())
            wild, uneven, linked = free & ~barred
            chains = list(layout.chains.values())
            allowed = Parts(wild | residuals.discounted, uneven, linked)
            laws.append(learn(residuals, covariates, chains, allowed, known, step))
        proposal = _of_sets(laws)
        settled = (~shown.noisy | _is_misfit(proposal, shown)) & (not self._counts)
        return each_array(partial(np.where, settled), law, proposal)

    def _with_spikes(self, law: Law, shown: Shown) -> tuple[Law, Shown]:
        """Add the spikes in y itself to the outliers. A rough prior may have fitted them."""
        y, heights = self.rounds.problem.split(self.rounds.problem.y), np.zeros(law.variances.shape)
        for layout, step in zip(self.rounds.layouts, self._resolutions, strict=True):
            for chain in list(layout.chains.values())[:1]:
                deviations = np.sqrt(law.variances[layout.rows])
                heights[layout.rows] = spikes(y[layout.rows], deviations, chain, step)
        left_out = np.where(
            abs(heights) > abs(shown.residuals.left_out), heights, shown.residuals.left_out
        )
        residuals = shown.residuals._replace(left_out=left_out)
        return law._replace(outliers=law.outliers | (heights != 0)), shown._replace(
            residuals=residuals
        )

    def _covariates(self, number: int, shown: Shown, columns: slice) -> dict[str, Array]:
        rows, image = self.data.rows[number], None
        if self.rounds.problem.free.size:
            image = shown.image[rows, columns] ** self.data.forward.power
        return self.rounds.layouts[number].covariates(
            self._signal(shown.fitted, columns)[rows], image
        )

    def _most_groups(self, nodes: int) -> int:
        size = min(len(self.rounds.problem.x), nodes)
        if self._counts:
            return max(COUNTED_SIZE**2 // size**2, 1)
        return min(max(GROUPED_SIZE**2 // size**2, 1), MOST_GROUPS)

    def _refitted(
        self, law: Law, last: Shown | None, plan: list[Array], earlier: Solution | None
    ) -> tuple[list[Solution], Shown]:
        """Fit some groups of curves again. What is shown of other curves means nothing."""
        fits, parts = [], []
        start = earlier.start if earlier and len(self.curves) == 1 else None
        for curves in plan:
            fit, shown = self.rounds.fit(self.rounds.under(law, last, curves, start), law, curves)
            fits, parts = [*fits, fit], [*parts, shown]
        columns, curves = np.zeros(len(self.curves), dtype=int), np.concatenate(plan)
        columns[curves] = np.arange(len(curves))
        return fits, each_array(lambda *own: np.concatenate(own, axis=-1)[..., columns], *parts)

    def _accounts(self, curve: int, law: Law, shown: Shown, unserved: bool) -> Iterator[Account]:
        column, kind = slice(curve, curve + 1), self.data.stated.kind
        freedom = len(law.variances) - shown.residuals.dimension[curve]
        remedy = None if self._adaptive and kind == "learned" else "leave the noise to be learned"
        remedy = "invert fewer curves at once" if unserved else remedy
        checked = shown.noisy[curve] and freedom >= LEAST_FREEDOM and not self._counts
        for number, (each, layout) in enumerate(
            zip(self.data.sets, self.rounds.layouts, strict=True)
        ):
            own = Law(
                law.variances[layout.rows, column],
                law.covariate[number, column],
                law.outliers[layout.rows, column],
                law.correlations._make(part[number, column] for part in law.correlations),
            )
            rows = (part[layout.rows, column] for part in shown.residuals[:3])
            yield Account(
                each,
                own,
                Residuals(*rows, shown.residuals.dimension[column]),
                self.data.scale[self.curves[curve]] * self.data.forward.units[number],
                self._resolutions[number][column],
                partial(self._covariates, number, shown, column),
                list(layout.chains),
                remedy if checked else None,
            )

    def _finished(self, fit: Solution, law: Law) -> Solution:
        """Number its curves as the user does, and let its intervals allow for other laws."""
        doubt, positive = (
            law.correlations.doubt[:, fit.curves].max(axis=0),
            self.rounds.options.nonnegative,
        )
        return replace(
            fit,
            curves=np.where(fit.curves >= 0, self.curves[fit.curves], -1),
            uncertainty=Doubted(fit.uncertainty, fit.values, doubt, positive),
            limits={name: partial(_raised, each, doubt[0]) for name, each in fit.limits.items()},
        )


def _raised(limits: Callable[[float], Any], factor: float, confidence: float) -> Any:
    """Return the limits at a confidence whose normal quantile is this many times as large."""
    return limits(min(erf(factor * erfinv(confidence)), 1 - EXACT))


def _of_sets(laws: list[Law]) -> Law:
    return each_array(lambda *own: np.vstack(own), *laws)


def _parts(law: Law) -> Array:
    """Return how many outliers, uneven variances and correlations each curve has."""
    present = law.outliers, law.covariate >= 0, law.correlations.chain >= 0
    return np.array([each.sum(axis=0) for each in present])


def _is_misfit(law: Law, shown: Shown) -> Array:
    """Return the curves where f ≥ 0 has raised the residuals by more than this law can explain.

    A signed fit takes up noise in as many directions as it has dimensions, and none has more
    variance than the slowest wave in the loudest row.
    """
    residuals, rho = shown.residuals, abs(law.correlations.values).max(axis=0)
    loudest = np.where(law.outliers, residuals.left_out**2, law.variances) / residuals.assumed
    return shown.forced > residuals.dimension * loudest.max(axis=0) * (1 + rho) / (1 - rho)


def _moved(old: Law, new: Law, leverage: Array) -> Array:
    """Return the curves whose fit or band would change by more than a negligible error."""
    before, after = old.correlations, new.correlations
    slow = abs(np.arctanh(after.values) - np.arctanh(before.values)).max(axis=0)
    other = (before.chain != after.chain).any(axis=0) | (old.outliers != new.outliers).any(axis=0)
    other |= _parts(old)[1] != _parts(new)[1]
    return other | (
        np.maximum(2 * slow, shift(old.variances, new.variances, leverage)) > NEGLIGIBLE_ERROR
    )


def _only(fits: list[Solution], current: Array) -> Iterator[Solution]:
    """Yield the fits that hold any of these curves, with their other columns numbered −1."""
    for fit in fits:
        curves = np.where(current[fit.curves], fit.curves, -1)
        if (curves >= 0).any():
            yield replace(fit, curves=curves)
