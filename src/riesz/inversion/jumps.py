"""Kernels that are smooth but for a few jumps, whose places the data suggest.

A rough kernel pays for one jump with noise everywhere. These compete with it on evidence, and
pay for each jump by the choice of its place and its height.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from riesz.checks import Array
from riesz.gaussian.free_columns import FreeColumns
from riesz.gaussian.gram import Features
from riesz.gaussian.model import LinearModel
from riesz.inversion.candidates import Candidate
from riesz.inversion.search import best_rung, climb
from riesz.kernels import Kernel
from riesz.operators import Axis

MOST_JUMPS = 6
# A further jump is tried where a step would explain this many standard deviations of the residual.
PROMISING = 2.5
# A rough kernel hides jumps from that test. They are sought at the steepest places too, if the
# roughest family comes this close to the best in log evidence.
ROUGH_ENOUGH = 5.0
# A slope below this share of the steepest is more likely ringing than a jump.
GENTLE = 0.3
# A box can mimic a narrow smooth peak, and gain up to this much in log evidence by doing so.
HANDICAP = 6.0
# The places and the length scale are fitted in turn, at most this many times.
ROUNDS = 3
# A walk along places or length scales ends this far below its best log evidence, and takes a
# jump at most this many half cells.
DROP, REACH = 2.0, 10

# A rung of the ladder of smooth kernels, followed by the site of each jump.
Choice = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Jumping(Kernel):
    """Another kernel, with an unpenalised step of this width at each of these places."""

    kernel: Kernel
    places: tuple[float, ...]
    width: float

    def block(self, X: Array, Y: Array) -> Array:
        return self.kernel.matrix(X, Y)

    matrix = block

    def null_space(self, X: Any) -> Array:
        return np.clip((np.array(self.places) - np.reshape(X, (-1, 1))) / self.width + 0.5, 0, 1)


def with_jumps(
    plain: list[Candidate], ladder: list[Kernel], axis: Axis, model: LinearModel[Features]
) -> list[Candidate]:
    """Add jumps to a ladder of smooth kernels, for one curve. Return all the kernels tried."""
    best = max(plain, key=lambda candidate: candidate.score[0])
    search, start = _Search(ladder, axis, model), 2 * len(ladder) // 3
    if not len(search.sites):
        return []
    seeds = []
    if (promise := search.promise(best)).max() > PROMISING:
        seeds.append([int(promise.argmax())])
    roughest = [each.score[0] for each in plain if getattr(each.kernel, "nu", None) == 0.5]
    if max(roughest) + ROUGH_ENOUGH > best.score[0]:
        # No stair of a flight pays until all have been found, so several are tried at once.
        steepest = search.steepest(best)
        seeds += [steepest[: count + 1] for count in range(len(steepest))]
    if not seeds:
        return []
    choice = max((search.fitted((start, *seed)) for seed in seeds), key=search.worth)
    while len(choice) <= MOST_JUMPS:
        if (promise := search.promise(search.attempt(choice))).max() < PROMISING:
            break
        longer = search.fitted((*choice, int(promise.argmax())))
        if search.worth(longer) < search.worth(choice):
            break
        choice = longer
    if search.worth(choice) + HANDICAP > best.score[0]:
        # The neighbouring places carry the doubt about where each jump is.
        for part in range(1, len(choice)):
            choice = search.walked(choice, part)
    return [candidate for choice, candidate in search.tried.items() if len(choice) > 1]


@dataclass(frozen=True, eq=False)
class _Search:
    ladder: list[Kernel]
    axis: Axis
    model: LinearModel[Features]
    tried: dict[Choice, Candidate] = field(default_factory=dict)

    @property
    def width(self) -> float:
        return self.axis.span / (len(self.axis) - 1)

    @cached_property
    def sites(self) -> Array:
        start, end = self.axis.knots[[0, -1]]
        return np.arange(start + 2 * self.width, end - 2 * self.width, self.width / 2)

    @cached_property
    def columns(self) -> Array:
        """The data of a step at each site, and last the measured data."""
        steps = Jumping(self.ladder[0], tuple(self.sites), self.width).null_space(self.axis.knots)
        return np.hstack([self.model.gram.array @ steps, self.model.y])

    def attempt(self, choice: Choice) -> Candidate:
        if choice not in self.tried:
            kernel, places = self.ladder[choice[0]], self.sites[list(choice[1:])].tolist()
            kernel = Jumping(kernel, tuple(places), self.width) if places else kernel
            prior = np.exp(-HANDICAP) / len(self.ladder) / len(self.sites) ** len(places)
            self.tried[choice] = Candidate.of(kernel, self.axis, self.model, prior)
        return self.tried[choice]

    def worth(self, choice: Choice) -> float:
        return self.attempt(choice).score[0] + HANDICAP

    def walked(self, choice: Choice, part: int) -> Choice:
        """Return the best choice that a walk along one of its parts finds."""
        reach, count = (REACH, len(self.sites)) if part else (len(self.ladder),) * 2
        values = range(max(choice[part] - reach, 0), min(choice[part] + reach + 1, count))
        moves = [(*choice[:part], value, *choice[part + 1 :]) for value in values]
        found = climb(self.attempt, moves, values.index(choice[part]), -np.inf, DROP * (part > 0))
        return moves[best_rung(found)[0]]

    def fitted(self, choice: Choice) -> Choice:
        """Fit the length scale, and move each jump to its best site given the others."""
        for _ in range(ROUNDS):
            choice = self.walked(choice, 0)
            whitened = self.whitened(self.attempt(choice[:1]), self.attempt(choice))
            sites = list(choice[1:])
            for _ in 2 * sites:
                sites = [*sites[1:], int(_explained(whitened, sites[1:]).argmax())]
            moved = (choice[0], *sorted(sites))
            if self.worth(moved) <= self.worth(choice):
                break
            choice = moved
        return choice

    def promise(self, candidate: Candidate) -> Array:
        """Return the z-score of each step's height, were it added to this candidate."""
        return (
            _explained(self.whitened(candidate, candidate), []) / candidate.fit_at(0).evidence.sigma
        )

    def whitened(self, base: Candidate, tuned: Candidate) -> Array:
        """Return the columns in the metric of one candidate, with the λ of another."""
        spectrum, features, level = base.spectrum, self.model.gram.array, np.exp(tuned.centre[0])
        free = FreeColumns.of(np.hstack([self.model.free, features @ base.null]))
        images, columns = map(free.remove, [features @ base.factor, self.columns])
        images, total = images @ spectrum.directions, spectrum.eigenvalues + level
        shrink = 1 / (spectrum.count * total * (1 + np.sqrt(level / total)))
        return columns - (images * shrink) @ (images.T @ columns)

    def steepest(self, candidate: Candidate) -> list[int]:
        """Return the sites where this candidate's fit has its steepest slopes, in that order."""
        axis = self.axis
        f = candidate.fitted(candidate.fit_at(0))[: len(axis), 0]
        slope = np.interp(self.sites, axis.knots[:-1] + axis.widths / 2, abs(np.diff(f)))
        tops = 1 + np.flatnonzero((slope[1:-1] > slope[:-2]) & (slope[1:-1] >= slope[2:]))
        tops = tops[np.argsort(-slope[tops], kind="stable")][:MOST_JUMPS]
        return tops[slope[tops] > GENTLE * slope.max()].tolist()


def _explained(columns: Array, given: list[int]) -> Array:
    """Return the length of the last column along each other one, once some are projected out."""
    rest = FreeColumns.of(columns[:, given]).remove(columns)
    lengths = np.linalg.norm(rest[:, :-1], axis=0)
    return abs(rest[:, -1] @ rest[:, :-1]) / np.maximum(lengths, 1e-6 * lengths.max() + 1e-290)
