"""Kernels that are smooth but for a few jumps, whose places the data suggest.

A rough kernel pays for one jump with noise everywhere. These compete with it on evidence, and
pay for each jump by the choice of its place and its height. They are added by forward selection.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from riesz.checks import Array
from riesz.gaussian.free_columns import FreeColumns
from riesz.gaussian.gram import Features
from riesz.gaussian.grid_search import best_of, hill_climb
from riesz.gaussian.mixture import Candidate
from riesz.gaussian.model import LinearModel
from riesz.inversion.line import candidates
from riesz.inversion.line.candidates import Basis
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
PENALTY = 6.0
# The places and the length scale are fitted in turn, at most this many times.
ROUNDS = 3
# A walk along places or length scales ends this far below its best log evidence, and takes a
# jump at most this many half cells.
MARGIN, REACH = 2.0, 10
# Close jumps at different sites can span the same steps. A preference this slight for the first
# sites keeps rounding from deciding between them.
TIE = 1e-5

# The index of a smooth kernel in its family, followed by the site of each jump.
Jumps = tuple[int, ...]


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
    plain: list[Candidate[Basis]], family: list[Kernel], axis: Axis, model: LinearModel[Features]
) -> list[Candidate[Basis]]:
    """Add jumps to a family of smooth kernels, for one curve. Return all the kernels tried."""
    best = max(plain, key=lambda candidate: candidate.score[0])
    search, start = _Search(family, axis, model), 2 * len(family) // 3
    if not len(search.sites):
        return []
    seeds = []
    if (z_scores := search.z_scores(best)).max() > PROMISING:
        seeds.append([int(z_scores.argmax())])
    roughest = [each.score[0] for each in plain if getattr(each.prior.kernel, "nu", None) == 0.5]
    if max(roughest) + ROUGH_ENOUGH > best.score[0]:
        # No stair of a flight pays until all have been found, so several are tried at once.
        steepest = search.steepest(best)
        seeds += [steepest[: count + 1] for count in range(len(steepest))]
    if not seeds:
        return []
    jumps = max((search.fitted((start, *seed)) for seed in seeds), key=search.evidence)
    while len(jumps) <= MOST_JUMPS:
        if (z_scores := search.z_scores(search.evaluated(jumps))).max() < PROMISING:
            break
        longer = search.fitted((*jumps, int(z_scores.argmax())))
        if search.evidence(longer) < search.evidence(jumps):
            break
        jumps = longer
    if search.evidence(jumps) + PENALTY > best.score[0]:
        # The neighbouring places carry the doubt about where each jump is.
        for part in range(1, len(jumps)):
            jumps = search.walked(jumps, part)
    return [candidate for jumps, candidate in search.tried.items() if len(jumps) > 1]


@dataclass(frozen=True, eq=False)
class _Search:
    family: list[Kernel]
    axis: Axis
    model: LinearModel[Features]
    tried: dict[Jumps, Candidate[Basis]] = field(default_factory=dict)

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
        steps = Jumping(self.family[0], tuple(self.sites), self.width).null_space(self.axis.knots)
        return np.hstack([self.model.gram.array @ steps, self.model.y])

    def evaluated(self, jumps: Jumps) -> Candidate[Basis]:
        if jumps not in self.tried:
            kernel, places = self.family[jumps[0]], self.sites[list(jumps[1:])].tolist()
            kernel = Jumping(kernel, tuple(places), self.width) if places else kernel
            chance = np.exp(-PENALTY) / len(self.family) / len(self.sites) ** len(places)
            chance *= np.exp(-TIE * np.sqrt(jumps).sum())
            self.tried[jumps] = candidates.candidate(kernel, self.axis, self.model, chance)
        return self.tried[jumps]

    def evidence(self, jumps: Jumps) -> float:
        return self.evaluated(jumps).score[0] + PENALTY

    def walked(self, jumps: Jumps, part: int) -> Jumps:
        """Return the best that a walk along one of its parts finds."""
        reach, count = (REACH, len(self.sites)) if part else (len(self.family),) * 2
        values = range(max(jumps[part] - reach, 0), min(jumps[part] + reach + 1, count))
        moves = [(*jumps[:part], value, *jumps[part + 1 :]) for value in values]
        start = values.index(jumps[part])
        found = hill_climb(self.evaluated, moves, start, margin=MARGIN if part else 0)
        return moves[best_of(found)[0]]

    def fitted(self, jumps: Jumps) -> Jumps:
        """Fit the length scale, and move each jump to its best site given the others."""
        for _ in range(ROUNDS):
            jumps = self.walked(jumps, 0)
            whitened = self.whitened(self.evaluated(jumps[:1]), self.evaluated(jumps))
            sites = list(jumps[1:])
            for _ in 2 * sites:
                sites = [*sites[1:], int(_explained(whitened, sites[1:]).argmax())]
            moved = (jumps[0], *sorted(sites))
            if self.evidence(moved) <= self.evidence(jumps):
                break
            jumps = moved
        return jumps

    def z_scores(self, candidate: Candidate[Basis]) -> Array:
        """Return the z-score of each step's height, were it added to this candidate."""
        explained = _explained(self.whitened(candidate, candidate), [])
        return explained / candidate.posterior().evidence.sigma

    def whitened(self, base: Candidate[Basis], tuned: Candidate[Basis]) -> Array:
        """Return (I + G/nλ)^−½ times the columns, with one candidate's G and another's λ."""
        spectrum, features, level = base.spectrum, self.model.gram.array, np.exp(tuned.centre[0])
        free = FreeColumns.of(np.hstack([self.model.free, features @ base.prior.null]))
        images, columns = map(free.remove, [features @ base.prior.root, self.columns])
        images, total = images @ spectrum.directions, spectrum.eigenvalues + level
        shrink = 1 / (spectrum.count * total * (1 + np.sqrt(level / total)))
        return columns - (images * shrink) @ (images.T @ columns)

    def steepest(self, candidate: Candidate[Basis]) -> list[int]:
        """Return the sites where this candidate's fit has its steepest slopes, in that order."""
        axis = self.axis
        f = candidate.prior.fitted(candidate.posterior())[: len(axis), 0]
        slope = np.interp(self.sites, axis.knots[:-1] + axis.widths / 2, abs(np.diff(f)))
        tops = 1 + np.flatnonzero((slope[1:-1] > slope[:-2]) & (slope[1:-1] >= slope[2:]))
        tops = tops[np.argsort(-slope[tops], kind="stable")][:MOST_JUMPS]
        return tops[slope[tops] > GENTLE * slope.max()].tolist()


def _explained(columns: Array, given: list[int]) -> Array:
    """Return the length of the last column along each other one, once some are projected out."""
    rest = FreeColumns.of(columns[:, given]).remove(columns)
    lengths = np.linalg.norm(rest[:, :-1], axis=0)
    along = abs(rest[:, -1] @ rest[:, :-1]) / np.maximum(lengths, 1e-6 * lengths.max() + 1e-290)
    return along * np.linspace(1, 1 - TIE, len(along))
