"""The scheme that every run starts with: the direct stream, and the look at the tails."""

from collections.abc import Sequence

import numpy as np

from riesz.checks import Array
from riesz.study.designs.integrand import Integrand
from riesz.study.designs.look import Look
from riesz.study.designs.stream import Stream
from riesz.study.designs.survey import NOISE, Survey
from riesz.study.goal import FIRST_COUNT
from riesz.study.result import Interim, Unseen
from riesz.study.runs.recall import Recall
from riesz.study.stopping import RATES, next_count
from riesz.surrogates.selection import SETTLED

# A net's error is expected to fall at this power of n, between Monte Carlo's and a smooth f's.
RATE = 0.75
# Of the evaluations that are certain, this share is asked for at once, up to so many.
AHEAD_SHARE, MOST_AHEAD = 1 / 8, 2**12
# A modest surprise waits for better surrogates until the run could stop, or for so many points.
MOST_WAITED = 256
LOST = 0.1  # a bar above this share of f's spread gives no digit of what varies
# A scheme without a digit may spend this many times as much as the others if they have none either,
# or are far from the tolerance, and as small a part of it if they are about to finish.
PATIENCE = 16


def extrapolated(interims: Sequence[Interim], room: int) -> Array:
    """A rule's bar after `room` more evaluations, if it falls on as over its last doubling."""
    last = interims[-1]
    earlier = [each for each in interims if 2 * each.n_evals <= last.n_evals][-1:] or [last]
    with np.errstate(all="ignore"):
        rate = np.log(earlier[0].error / last.error) / np.log(last.n_evals / earlier[0].n_evals)
    rate = np.where(np.isfinite(rate), rate, np.mean(RATES)).clip(RATE, RATES[1])
    return np.asarray(last.error / (1 + room / last.n_evals) ** rate)


class Sampling:
    """Grows the direct stream, and tells the other schemes how it is faring.

    Attributes
    ----------
    best : Interim
        The narrowest estimate of any scheme.
    hidden : array
        What the look at the tails adds to the bar of a scheme that does not sample them.
    bygone : (points, values) or None
        The moved runs in an earlier release's checkpoint. They guide the search for peaks, and
        count if they leave room for new ones.
    ahead : int
        The points that it takes before any other scheme is weighed.
    excess : array
        The bar of `best`, over the tolerance.
    """

    best: Interim

    def __init__(self, stream: Stream) -> None:
        self.stream, self.interims = stream, stream.interims
        runs, goal = stream.runs, stream.goal
        self._seeds = np.random.SeedSequence(runs.seed)
        self.integrand = Integrand(runs, stream.strata)
        self.look = Look(self.integrand, goal, self.spawn())
        self.hidden = self.excess = np.zeros(())
        self._survey: Survey | None = None
        self._offered: list[tuple[Array, Array]] = []
        self.bygone: tuple[Array, Array] | None = None
        self.ahead = 1 << min(int(AHEAD_SHARE * goal.certain_evals), MOST_AHEAD).bit_length() >> 1

    def spawn(self) -> np.random.Generator:
        """Randomness for one part of the run, which leaves that of the others as it is."""
        return np.random.default_rng(self._seeds.spawn(1)[0])

    @property
    def next_count(self) -> int:
        """The size of the stream after its next step."""
        stream = self.stream
        first = stream.strata.first_count
        return next_count(self.interims, stream.goal, stream.estimator.fitting, first)

    @property
    def settled(self) -> bool:
        """Whether it has an estimate from all the points that it was sure to take."""
        return bool(self.interims) and self.stream.count >= self.ahead

    @property
    def caught_up(self) -> bool:
        """Whether it has looked at all its values, and at enough for surrogates to be of use."""
        stream = self.stream
        enough = stream.count >= max(min(self.ahead, MOST_WAITED // 2), FIRST_COUNT)
        return bool(self.interims) and enough and stream.spent == stream.runs.count

    @property
    def survey(self) -> Survey:
        """What the stream has seen so far."""
        if self._survey is None:
            self._survey = Survey(self.stream)
        return self._survey

    @property
    def is_lost(self) -> bool:
        """Whether some output that varies has no digit yet, by any scheme."""
        lost = self.best.error > self.digit
        return bool((lost & ~self.best.flat).any())

    @property
    def digit(self) -> Array:
        """The bar that gives one digit of what varies."""
        survey, estimate = self.survey, self.best.estimate
        shift = 0 if survey.log else np.abs(estimate.ravel() - survey.level)
        return LOST * (survey.spread + shift).reshape(estimate.shape)

    @property
    def stake(self) -> float:
        """How many times the evaluations so far are little beside those that a sample will need.

        Its bar falls at most as 1/n, so the root of its excess is.
        """
        excess = 1 if self.stream.goal.fixed_budget else self.excess.max()
        return float(np.clip(np.sqrt(excess), 1, PATIENCE))

    @property
    def unseen(self) -> Unseen:
        """How large a region all the points may have missed."""
        return Unseen.after(self.stream.count, looked=self.look.complete)

    def outlook(self, room: int) -> Array | float:
        """See `Scheme`."""
        if not self.interims:
            return 0.0
        return np.asarray(self.interims[-1].error / (1 + room / self.stream.count) ** RATE)

    def step(self, room: int) -> None:
        """See `Scheme`. The first step also looks at the tails."""
        stream, first = self.stream, not self.interims
        count = self._take_bygone(self.next_count) if first else self.next_count
        if first and self.ahead > count:
            # Workers wait for one another after a batch, so fewer and larger ones are better.
            stream.evaluate_ahead(self.ahead)
        stream.extend(min(count, stream.count + room))
        if first:
            if self.bygone and 2 * len(self.bygone[0]) <= stream.goal.max_evals - stream.runs.count:
                stream.runs.evaluate(self.bygone[0])
            self.look.take()
        if 2 * stream.count >= sum(len(X) for X, _ in self._offered):
            while self._offered:
                X, values = self._offered.pop(0)
                stream.estimator.lend(values, X)
        if stream.count == self.ahead > SETTLED:
            # Other schemes are weighed next, so a surrogate that was put off for long gets a fit.
            for candidate in stream.estimator.candidates:
                candidate.next_fit = 0
        stream.update()
        self._survey = None

    def offer(self, X: Array, values: Array) -> None:
        """Give runs to the surrogates, once the stream has half as many. Sooner, fits are dear."""
        self._offered.append((X, values))

    def turn(self, error: Array, spent: int, expected: Array) -> Array:
        """The outlook of another scheme, which has this bar from so many evaluations.

        That is what it expects, once it has a digit. Until then its bar says little of its future,
        so it takes turns with the others.
        """
        others = self.stream.runs.count - spent
        # A sample soon has a digit of an even function, however fast that oscillates.
        helpless = self.survey.uneven | ~self.survey.spread.astype(bool)
        share = 1 if self.stream.goal.fixed_budget else self.stake - 1 + 1 / PATIENCE
        waits = spent >= others * (PATIENCE if self.is_lost and helpless.any() else share)
        known = error <= np.maximum(self.digit, self.best.error)
        return np.where(known & np.isfinite(error), expected, np.inf if waits else 0)

    def review(self, best: Interim, *, may_follow: bool) -> None:
        """Set `hidden`, given the best estimate without it. Follow what surprises matter."""
        if not self.look.taken:
            self.hidden = np.zeros(best.error.shape)
            return
        survey, goal = self.survey, self.stream.goal
        error = np.where(best.flat, 0, best.error).ravel()
        tolerance = goal.tolerance(best.estimate).ravel()
        unbounded = np.isinf(error)
        ready = self.stream.count >= MOST_WAITED or (unbounded | (error <= tolerance)).all()
        glaring = (self.look.unexplained(survey) > survey.spread).any()
        if may_follow and self.caught_up and (ready or glaring or goal.fixed_budget):
            error = np.where(unbounded, survey.spread / np.sqrt(survey.count), error)
            self.look.pursue(survey, np.maximum(error, tolerance - error))
        doubts = self.look.unexplained(survey).max(0)
        # The bar already allows for what the sample has met several times.
        novel = doubts * survey.count > 2 * survey.familiar
        hidden = novel * doubts + self.look.beyond(survey)
        self.hidden = hidden.reshape(best.error.shape)

    def compare(self, best: Interim) -> None:
        """Set `excess`. Nothing can be gained on rounding, or on an output that never varies."""
        goal, self.best = self.stream.goal, best
        least = np.maximum(goal.tolerance(best.estimate), best.rounding * NOISE / np.spacing(1))
        with np.errstate(all="ignore"):
            self.excess = np.where(best.flat & ~best.flat.all(), 0, best.error / least)

    def _take_bygone(self, count: int) -> int:
        """The size of the stream that holds all its points from an earlier release's checkpoint.

        That release's other runs become `bygone`.
        """
        runs, goal = self.stream.runs, self.stream.goal
        if not (runs.checkpoint and (known := runs.checkpoint.bygone)):
            return count
        X, recall = (
            self.stream.points(min(2 * len(known[0]) + count, goal.max_evals)),
            Recall(*known),
        )
        rows, _ = recall.take(X)
        self.bygone = left if len((left := recall.left())[0]) else None
        return max(count, int(rows.max(initial=-1)) + 1)
