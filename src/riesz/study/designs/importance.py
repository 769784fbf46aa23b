"""The scheme that samples where the mass is: adaptive importance sampling from a mixture.

The first components come from the leads of the look at the tails, and from climbs to the peaks that
the direct stream has touched. Each round is a new net, drawn from the mixture as it then is, so its
mean is unbiased whatever the earlier rounds taught. See Owen, *Monte Carlo Theory, Methods and
Examples*, chapters 9 and 10.
"""

import numpy as np
from scipy.special import log_ndtr, logsumexp, softmax

from riesz.checks import Array
from riesz.measures import Empirical
from riesz.measures.base import inside_cube
from riesz.measures.scores import normal_quantile
from riesz.runtime.threads import serial_blas
from riesz.study.designs import look as looks
from riesz.study.designs.leads import DISTANCES, STEP, Lead
from riesz.study.designs.modes import Peak, Search, stage_cost
from riesz.study.designs.proposal import COPIES, DEFENSIVE, INSURANCE, Component, Mixture, clipped
from riesz.study.designs.provenance import quantiles
from riesz.study.designs.residual import Residual
from riesz.study.designs.rounds import MOST_LEARNED, Drawn, Round, joined
from riesz.study.designs.sampling import LOST, MOST_WAITED, RATE, Sampling, extrapolated
from riesz.study.designs.subdivision import subdivides_at_once
from riesz.study.result import RULE_OF_THREE, Interim
from riesz.study.stopping import next_count
from riesz.study.tails import FARTHEST, HEAVY, MOST_USED

# Points move once so many have touched a feature. One that is half as easy to touch has then been
# touched too, in 98% of runs.
TOUCHED = 8
# A log-likelihood shows the slopes of each peak, if a point lies where that peak is the highest.
# These many points miss such a region of 1% in under 1% of runs.
SURVEYED = 512
LAST_SHARE = 1 / 3  # of the budget, that is kept for the last round
# Of a run to a tolerance, the least share: small rounds say little of what a refit will give.
TRIAL_SHARE = 1 / 8
WORTH_REFITTING = 1.5  # the predicted cut in variance that makes up for the points of a round
# What lies beyond the limits is taken to be at most this many times what the limits themselves
# hold. It is 1/(1 − a) for a singularity x^−a.
BEYOND = 10
MOST_BEYOND = 0.02  # of the mass; with more, the tail is too heavy to judge
# One point may hold 4/√n of a sum of n, or 1/32 of any, and leave it bounded.
LIGHT_SHARES = (4, 1 / 32)
# A bar from n points is widened by this over n: a small round that has missed its heaviest weights
# looks both low and sure.
SMALL_ROUND = 48
FAR_SCORE = 6.0  # where a tail is checked: its probability is 1e-9


def round_size(dim: int, components: int = 1) -> int:
    """The least power of two that gives each law, and each axis, some dozens of points."""
    return 1 << (32 * max(components + 1, dim // 2) - 1).bit_length()


def open_importance(direct: Sampling) -> "Importance | None":
    """Open once the direct stream has met a mass that it cannot afford to sample as it does."""
    runs, goal, dim = direct.stream.runs, direct.stream.goal, direct.integrand.dim
    if not direct.caught_up or dim > looks.MOST_FOLLOWED_DIM or isinstance(runs.measure, Empirical):
        return None
    if subdivides_at_once(direct) or goal.max_evals - runs.count < round_size(0) // 2:
        return None
    survey, count, excess = direct.survey, direct.stream.count, direct.excess.ravel()
    error, hidden = direct.interims[-1].error.ravel(), direct.hidden.ravel()
    varies = ~direct.interims[-1].flat.ravel()
    # A slight lead may be one that the next few fits will explain.
    ripe = goal.fixed_budget or count >= MOST_WAITED // 2 or (hidden > LOST * survey.spread).any()
    blocked = (excess > 1) & ((hidden > error) | np.isinf(error) | ~varies)
    if direct.look.leads and ripe and blocked.any():
        return Importance(direct)
    if not direct.settled:
        return None
    # Following the mass leaves weights of about even size, whose net does this well.
    prospect = 2 * survey.spread / count**RATE
    # Once a trial costs little beside the stream, a tail that stands out is reason enough.
    tailed = (survey.touched >= TOUCHED) & (count >= 2 * SURVEYED) & (not goal.fixed_budget)
    uneven = varies & (survey.uneven | tailed) & (error + hidden > prospect)
    cost = 2 * max(round_size(dim), stage_cost(dim))
    least = min(SURVEYED, goal.max_evals // 4) if goal.log else 0
    if goal.fixed_budget:
        due = uneven & (goal.max_evals - runs.count >= round_size(dim))
    else:
        due = (
            uneven
            & (count >= max(min(cost, goal.max_evals // 4), least))
            & (excess > (8 * cost / count) ** RATE)
            & (excess > 2)
        )
    if not due.any():
        return None
    last_chance = goal.fixed_budget and 2 * direct.next_count > goal.max_evals
    return Importance(direct) if last_chance or survey.touched[due].min() >= TOUCHED else None


class Importance:
    """Finds the first components, and then draws rounds from a mixture that it refits.

    Attributes
    ----------
    overrules : bool
        Whether so much mass lies beyond the reach of any point that no scheme's bar can hold.
    """

    informed = True

    def __init__(self, direct: Sampling) -> None:
        self.direct, self.runs, self.goal = direct, direct.stream.runs, direct.stream.goal
        self.interims: list[Interim] = []
        survey, self._rng, self._spent = direct.survey, direct.spawn(), 0
        if direct.look.taken:
            # Its bar will be far narrower than the one beside which the surprises were negligible.
            tolerance = self.goal.tolerance(direct.interims[-1].estimate).ravel()
            direct.look.pursue(survey, np.maximum(tolerance, LOST**2 * survey.spread))
        self._peaked = self.goal.log or bool(survey.uneven.any()) or not direct.look.leads
        hidden = sum(looks.masses(survey, lead).sum(0) for lead in direct.look.leads)
        self._residual = Residual(direct.integrand, survey, hidden, modelled=not self._peaked)
        self._round: Round | None = None
        self._earlier: list[Drawn] = []
        self._log_beyond, self.overrules = -np.inf, False
        self._was_singular = False
        self._cut_short = False  # then the bar allows for as much mass again

    def outlook(self, room: int) -> Array | float:
        """See `Scheme`."""
        on_trial = self._spent < TRIAL_SHARE * self.runs.count and not self.goal.fixed_budget
        if not self._round or on_trial:
            return 0.0
        error = self.interims[-1].error
        expected, direct = error / (1 + room / self._round.count) ** RATE, self.direct
        # A surrogate's bar may well be falling faster than a net's.
        rival = extrapolated(direct.interims, room) + direct.hidden
        return np.where(
            (rival < expected) & np.isfinite(error),
            np.inf,
            direct.turn(error, self._spent, expected),
        )

    def step(self, room: int) -> None:
        """See `Scheme`."""
        before = self.runs.count
        mixture = self._refitted(self._round, room) if self._round else self._first_mixture(room)
        room -= self.runs.count - before
        if mixture:
            self._earlier += self._round.kept if self._round else []
            self._round = Round(mixture, self._residual, self._rng, self._earlier)
            least = round_size(self.direct.integrand.dim, len(mixture.components))
            count = max(least, 1 << (self._spent // 2).bit_length() >> 1)
        else:
            assert self._round
            last = self.interims[-1]._replace(n_evals=self._round.count)
            count = next_count([last], self.goal, False, 0)
        # A rest too small for a round of its own is taken at once.
        rest = self._round.count + room
        self._round.extend(rest if 2 * rest < 3 * count else count)
        self._spent += self.runs.count - before
        self.interims.append(self._interim(self._round))

    def _first_mixture(self, room: int) -> Mixture:
        direct, residual, survey = self.direct, self._residual, self._residual.survey
        leads = [lead for lead in direct.look.leads if looks.masses(survey, lead).any()]
        peaks = [self._of_lead(lead) for lead in leads]
        Z, sizes = survey.scores, residual.log_sizes_from_level(survey.values) + survey.log_strata
        typical = np.median(sizes) if self._peaked else residual.log_sizes(residual.error[None])[0]
        if self._peaked or not peaks:
            starts = np.where(self.goal.log | (sizes > typical + 1), sizes, -np.inf)
            for lead in leads:
                # A loss that grows outwards has no summit to climb to.
                along = residual.log_sizes_of(lead.line)
                if along[-1] > along.max() - 1:
                    starts[looks.is_beyond(survey, lead, Z)] = -np.inf
            search = Search(residual.log_sizes_at, self._rng, room // 2, peaks)
            thorough = int(DEFENSIVE * self.goal.certain_evals)
            ended = search.explore(*self._with_bygone(Z, starts), thorough)
            self._cut_short = not ended and len(search.peaks) > len(peaks)
            log_weights = survey.log_weights + np.log(len(Z))
            self._earlier = [Drawn(Z, log_weights, sizes + log_weights)] if self._peaked else []
            peaks = search.peaks or [self._of_survey(Z, sizes + survey.log_weights)]
        masses = np.array([peak.log_mass for peak in peaks])
        worthy = masses >= masses.max() + np.log(np.finfo(float).eps)
        laws = [peak.law for peak, keep in zip(peaks, worthy, strict=True) if keep]
        if not self.goal.log:
            self._log_beyond = self._far_out(laws)
        # These masses are rough, so the shares lie halfway between theirs and equal ones.
        return Mixture(laws, softmax(np.r_[typical, masses[worthy]] / 2))

    def _with_bygone(self, Z: Array, log_sizes: Array) -> tuple[Array, Array]:
        """These starts, and the points that an earlier release had moved."""
        measure, bygone = self.runs.measure, self.direct.bygone
        if not bygone or (U := quantiles(bygone[0], measure)) is None:
            return Z, log_sizes
        values = measure.weigh(*bygone, log=self.goal.log).reshape(len(U), -1)
        sizes = self._residual.log_sizes_from_level(values)
        return np.vstack([Z, normal_quantile(inside_cube(U))]), np.r_[log_sizes, sizes]

    @serial_blas()
    def _of_lead(self, lead: Lead) -> Peak:
        """The measure itself, but along the lead's normal with the moments of its surprises."""
        weights = looks.masses(self._residual.survey, lead)
        surprising = weights.any(1)
        heights = (self._residual.log_sizes_of(lead.line) - DISTANCES**2 / 2)[surprising]
        weights, distances = softmax(heights), DISTANCES[surprising]
        mean = weights @ distances
        scale = np.sqrt(weights @ (distances - mean) ** 2 + STEP**2 / 2)
        factor = np.eye(len(lead.normal)) - (1 - scale) * np.outer(lead.normal, lead.normal)
        return Peak(Component.of_factor((mean - STEP / 4) * lead.normal, factor), heights.max())

    @staticmethod
    @serial_blas()
    def _of_survey(Z: Array, log_weights: Array) -> Peak:
        """Where there is no room to climb, the moments of the weightiest points."""
        dim = Z.shape[1]
        law = Component(np.zeros(dim), np.eye(dim), np.ones(dim)).matched(Z, clipped(log_weights))
        return Peak(law, logsumexp(log_weights) - np.log(law.scales).sum())

    def _far_out(self, laws: list[Component]) -> float:
        """The log mass far out behind the components, which is great if f has no integral."""
        centres = np.array([law.centre for law in laws])
        reach = np.abs(centres).max(1, keepdims=True).clip(np.finfo(float).eps)
        Z = np.clip(centres / reach * (reach + FAR_SCORE / 2).clip(FAR_SCORE), *self._limits)
        tails = log_ndtr(-np.linalg.norm(Z, axis=1))
        return float(np.max(self._residual.log_sizes_at(Z) + tails))

    @property
    def _limits(self) -> tuple[Array, Array]:
        return self.direct.integrand.limits

    def _refitted(self, current: Round, room: int) -> Mixture | None:
        """A better mixture, if one is found and there is room to gain by it."""
        last, goal = self.interims[-1], self.goal
        bounded = np.isfinite(last.error).all()
        ending = room < max(current.count, bounded * LAST_SHARE * goal.max_evals)
        if ending or current.count > MOST_LEARNED:
            return None
        if (last.error <= 2 * goal.tolerance(last.estimate)).all():
            return None
        Z, log_weights, log_sizes = joined(current.kept)
        if not np.isfinite(log_sizes).any():
            return None
        # The variance of the safeguards. About half of it lies between the laws, and costs a net
        # nothing.
        floor, shares = DEFENSIVE + INSURANCE + 1 - COPIES[0], softmax(log_sizes)
        variance = len(Z) * np.einsum("i,i", shares, shares) - 1
        if variance < floor:
            return None
        pool = joined(self._earlier + current.kept)
        better = current.mixture.refitted(pool.scores, pool.log_sizes, variance)
        with np.errstate(over="ignore"):
            ratios = np.exp(better.log_weights(Z) - log_weights)
        expected = max(len(Z) * np.einsum("i,i", shares**2, np.nan_to_num(ratios)) - 1, 0)
        gain = (variance - floor / 2) / max(expected - floor / 2, floor / 2)
        return better if gain > WORTH_REFITTING or (not bounded and gain > 1) else None

    def _is_singular(self, current: Round) -> bool:
        """Whether the residual's tail is too heavy for a bar.

        In a small round, the flanks of a peak look so too, but its very top levels off. A large
        round's verdict is slow to clear, since the index is noisy and the run may stop at any step.
        """
        heavy = current.tail_index(MOST_USED) > (1 / 2 if self._was_singular else HEAVY)
        if current.count < FARTHEST * MOST_USED and not self._was_singular:
            return heavy and current.tail_index(FARTHEST) > 1 / 2
        self._was_singular = heavy
        return heavy

    def _interim(self, current: Round) -> Interim:
        direct, residual, moments = self.direct.interims[-1], self._residual, current.moments
        # However heavy its tail looks, a mean that no point can sway is not in doubt.
        light = max(LIGHT_SHARES[0] / np.sqrt(current.count), LIGHT_SHARES[1])
        swayed = current.log_largest >= current.log_total + np.log(light)
        # The weights are bounded, so a point that does sway it leaves a bar unless f is singular.
        singular = not residual.log and self._is_singular(current)
        bounded = not (swayed and residual.log)
        found = moments.interim(self.goal.confidence, "mean (moved)", moments.mean(bounded=bounded))
        log_mass = current.log_total - np.log(current.count)
        with np.errstate(all="ignore"):
            held = BEYOND * np.exp(current.log_held_back - current.log_total)
            beyond = max(held, BEYOND * np.exp(self._log_beyond - log_mass))
            mass = 1 if residual.log else np.exp(log_mass + residual.log_scales)
            error = found.error * (1 + SMALL_ROUND / current.count)
            unmet = swayed * RULE_OF_THREE * np.exp(current.log_largest - current.log_total)
            error += mass * (held + current.doubt + self._cut_short + np.nan_to_num(unmet))
        self.overrules = bool(MOST_BEYOND < beyond < np.inf)
        heavy = not beyond < MOST_BEYOND or singular
        error = np.where(found.flat | heavy, np.inf, error)
        estimate = found.estimate if residual.log else found.estimate + residual.integral
        estimate, error, rounding, flat = (
            part.reshape(direct.estimate.shape)
            for part in (estimate, error, found.rounding, found.flat)
        )
        rounding, flat = rounding + (0 if residual.log else direct.rounding), flat & direct.flat
        lost = current.lost.reshape(error.shape) / current.count
        error = np.where(flat, direct.error, error + rounding + lost)
        return Interim(
            current.count, estimate, error, found.method, flat, direct.swing, rounding, lost=lost
        )
