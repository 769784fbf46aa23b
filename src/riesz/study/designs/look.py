"""The look at the tails: what a rare region may add to the integral that no sample has shown.

f is evaluated at a few `Corners`. One that no surrogate predicts is a surprise. It widens the bar
by what it could amount to, and where that matters, it is followed to a `Lead`.
"""

from collections.abc import Callable

import numpy as np

from riesz.checks import Array
from riesz.measures import Empirical, Sphere
from riesz.measures.box import is_infinite
from riesz.measures.scores import normal_cdf, normal_quantile
from riesz.points.stock import stock_lattice
from riesz.study.designs.corners import REACH, Corners
from riesz.study.designs.integrand import RARE_SCORE, Integrand, Probes
from riesz.study.designs.leads import DISTANCES, STEP, Lead, Pursuit
from riesz.study.designs.survey import Survey
from riesz.study.goal import FIRST_COUNT, Goal
from riesz.study.result import RARE, RULE_OF_THREE

BUDGET_SHARE = 1 / 4  # of the evaluations beyond the first batch, that the corners may take
# A corner at which f fails is tried again at this share of its distance, which leaves a loss at the
# end of an input a quarter of its way out.
RETREAT = 1 - 3 / 4 * (1 - RARE_SCORE / REACH)
SURPRISE = 4.0  # see `surprises`
# A coarse line along an inexact normal finds no less than about this part of a region's mass.
FOUND_SHARE = 1 / 4
MOST_LEADS = 8
MOST_FOLLOWED_DIM = 512  # beyond this, a fit of the mixture takes many seconds
# An infinite box has no scale, so its axes are swept at distances that grow geometrically, to about
# this one. The counts for 1, 2 and 3 axes show a unit normal density up to 150 away, or some 50.
SWEPT_TO, SWEEPS = 1e3, (32, 128, 512)


def surprises(survey: Survey, probes: Probes) -> Array:
    """The errors of prediction that stand out among these probes, and 0 for the others.

    Far from their points, all surrogates err. So an error e is measured against the size that the
    prediction has there, and compared with the lower quartile q of the others: a plane cuts off at
    most half of the corners. It stands out if e > SURPRISE·√q, that is, if it has lost more than
    half of the digits that the others have.
    """
    errors, excursions = survey.misses(probes)
    usable = ~np.isnan(probes.values).any(1)
    if not usable.any():
        return errors
    with np.errstate(divide="ignore", invalid="ignore"):
        relative = np.where(errors > 0, errors / (excursions + REACH * survey.spread), 0)
    quartile = np.sort(relative[usable], axis=0)[(usable.sum() - 1) // 4]
    return np.where(relative > SURPRISE * np.sqrt(quartile.clip(max=1)), errors, 0)


class Look:
    """The corners of one run, and the leads that they have given.

    Attributes
    ----------
    leads : list of Lead
        Those along which the surprise came back.
    complete : bool
        Whether there was room for all the corners, and f gave a value at each.
    foresight : callable or None
        The predictions of a scheme that leads, or NaN. What it foresees is no surprise.
    """

    def __init__(self, integrand: Integrand, goal: Goal, rng: np.random.Generator) -> None:
        self.integrand, self.goal, self._rng = integrand, goal, rng
        self.leads: list[Lead] = []
        self.complete = False
        self.foresight: Callable[[Probes], Array] | None = None
        self._corners: Probes | None = None
        self._swept: Probes | None = None
        self._pending = np.empty(0, bool)
        self._can_follow = integrand.dim <= MOST_FOLLOWED_DIM

    @property
    def taken(self) -> bool:
        """Whether any corner was evaluated."""
        return self._corners is not None

    def take(self, *, anyway: bool = False) -> None:
        """Evaluate the corners, unless the sample is sure to reach as far or they mean nothing."""
        runs, goal = self.integrand.runs, self.goal
        if isinstance(runs.measure, Empirical | Sphere):
            return
        room = int(min(BUDGET_SHARE * (goal.max_evals - FIRST_COUNT), goal.max_evals - runs.count))
        reached = goal.fixed_budget and goal.max_evals * RARE >= RULE_OF_THREE
        if room >= 2 and (anyway or not reached):
            scores = Corners(runs.measure).scores(self._rng)
            self._corners = self.integrand(scores[: room // 2 * 2])
            self._pending = np.ones(len(self._corners.X), bool)
            self.complete = len(scores) == len(self._pending) and not self.integrand.failures
            room -= len(self._pending)
            failed = np.flatnonzero(np.isnan(self._corners.values).any(1))[:room]
            if len(failed):
                nearer = self.integrand(scores[failed] * RETREAT)
                self._corners = Probes(
                    *map(np.concatenate, zip(self._corners, nearer, strict=True))
                )
                self._pending, room = np.ones(len(self._corners.X), bool), room - len(failed)
        if is_infinite(runs.measure) and self.integrand.dim <= len(SWEEPS) and room > 0:
            self._swept = self.integrand(self._sweep()[:room])

    def unexplained(self, survey: Survey) -> Array:
        """The size of each surprise that has not been followed, times the share of one point."""
        assert self._corners
        sizes = surprises(survey, self._corners) * self._pending[:, None]
        if self.foresight:
            sizes[np.abs(self._corners.values - self.foresight(self._corners)) < sizes / 2] = 0
        return sizes / survey.count

    def beyond(self, survey: Survey) -> Array:
        """A bound on the mass that leads and sweep show beyond the sample's last few points."""
        total = np.zeros(len(survey.level))
        if self._swept:
            tails = normal_cdf(-np.abs(self._swept.scores).max(1))
            tails[tails * survey.count > RULE_OF_THREE] = 0
            total += (surprises(survey, self._swept) * tails[:, None]).sum(0)
        for lead in self.leads:
            reached = np.sort(np.einsum("ij,j->i", survey.scores, lead.normal))[-RULE_OF_THREE]
            total += masses(survey, lead)[reached < DISTANCES].sum(0) / FOUND_SHARE
        return total

    def pursue(self, survey: Survey, negligible: Array) -> None:
        """Follow the surprises that are not negligible, the greatest first, while there is room."""
        runs = self.integrand.runs
        while self._corners and self._can_follow and len(self.leads) < MOST_LEADS:
            doubts, room = self.unexplained(survey), (self.goal.max_evals - runs.count) // 2
            with np.errstate(all="ignore"):
                ratios = np.where(doubts > negligible, doubts / negligible, 0)
            if not ratios.any():
                return
            row, output = np.unravel_index(ratios.argmax(), ratios.shape)

            miss = survey.miss_like(self._corners, int(row), int(output))
            signs, size = np.sign(self._corners.scores), miss(self._corners)
            # The corners on one side of an input may be just those that hold a surprise.
            alike = (size > size[row] / 2) | np.isnan(self._corners.values).any(1)
            suspects = np.flatnonzero(((signs != signs[row]).T | alike).all(1))
            pursuit = Pursuit(self._corners.scores[row], size[row], miss, self.integrand, self._rng)
            found = pursuit.follow(suspects, room)
            if borne_out := [lead for lead in found if masses(survey, lead).any()]:
                self.leads += borne_out
                self._pending[row] = False
                for lead in borne_out:
                    self._pending &= ~is_beyond(survey, lead, self._corners.scores)
            elif found and not any(np.isnan(lead.line.values).any() for lead in found):
                # The greatest surprise lay too far out to matter, so the lesser ones do too.
                self._pending &= ~doubts[:, output].astype(bool)
            else:
                self._can_follow = False

    def _sweep(self) -> Array:
        dim = self.integrand.dim
        sides = 2 * stock_lattice(dim, tent=False).shifted(self._rng).points(0, SWEEPS[dim - 1]) - 1
        return -np.sign(sides) * normal_quantile(0.5 * SWEPT_TO ** -np.abs(sides))


def masses(survey: Survey, lead: Lead) -> Array:
    """The surprises along a lead, each times the probability of its step."""
    density = np.exp(-(DISTANCES**2) / 2) / np.sqrt(2 * np.pi)
    return surprises(survey, lead.line) * STEP * density[:, None]


def is_beyond(survey: Survey, lead: Lead, scores: Array) -> Array:
    """Whether points lie beyond the last step of a lead that held no surprise."""
    onset = DISTANCES[masses(survey, lead).any(1)].min(initial=np.inf) - STEP
    return np.einsum("ij,j->i", scores, lead.normal) > onset
