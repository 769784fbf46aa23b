"""Kernels that are smooth but for a few jumps, whose places the data suggest.

A rough kernel pays for one jump with noise everywhere. These compete with it on evidence, and
pay for each jump by the choice of its place and its height.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from riesz.checks import Array
from riesz.gram.free import FreeColumns
from riesz.gram.rows import Rows
from riesz.inversion.candidates import Candidate
from riesz.inversion.search import best_rung, climb
from riesz.kernels import Kernel
from riesz.operators import Axis
from riesz.solvers.spectral import solve

MOST_JUMPS = 6
# A further jump is tried where a step would explain this many standard deviations of the residual.
PROMISING = 2.5
# A box can mimic a narrow smooth peak, and gain up to this much in log evidence by doing so.
HANDICAP = 6.0
# Moving jumps from the steepest places to the best ones gains up to this much in log evidence.
ROUGHLY_PLACED = 15.0
# A slope below this share of the steepest is more likely ringing than a jump.
GENTLE = 0.3
# A jump moves by at most this many half cells in one walk.
REACH = 10
# A walk along places or length scales ends this far below its best log evidence.
DROP = 2.0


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
    best: Candidate, ladder: list[Kernel], axis: Axis, rows: Rows, noise: Array | None
) -> list[Candidate]:
    """Add jumps to a ladder of smooth kernels, for one curve. Return all the kernels tried."""
    width = axis.span / (len(axis) - 1)
    sites = np.arange(axis.knots[0] + 2 * width, axis.knots[-1] - 2 * width, width / 2).tolist()
    steps = rows.features @ Jumping(ladder[0], tuple(sites), width).null_space(axis.knots)
    tried: dict[tuple[int, ...], Candidate] = {}

    def attempt(choice: tuple[int, ...]) -> Candidate:
        """Return the candidate with this rung of the ladder, and then these sites."""
        if choice not in tried:
            kernel = Jumping(ladder[choice[0]], tuple(sites[i] for i in choice[1:]), width)
            prior = np.exp(-HANDICAP) / len(ladder) / len(sites) ** len(kernel.places)
            tried[choice] = Candidate.of(kernel, axis, rows, noise, prior)
        return tried[choice]

    def improved(choice: tuple[int, ...], part: int) -> tuple[int, ...]:
        reach, count = (REACH, len(sites)) if part else (len(ladder), len(ladder))
        values = range(max(choice[part] - reach, 0), min(choice[part] + reach + 1, count))
        moves = [(*choice[:part], value, *choice[part + 1 :]) for value in values]
        return moves[best_rung(climb(attempt, moves, values.index(choice[part]), -np.inf, DROP))[0]]

    def settled(choice: tuple[int, ...]) -> tuple[int, ...]:
        for part in [0, *range(len(choice) - 1, 0, -1), 0]:
            choice = improved(choice, part)
        return choice

    def worth(choice: tuple[int, ...]) -> float:
        return attempt(choice).score[0] + HANDICAP

    # No stair of a flight pays until all have been found, so the steepest places are tried at once.
    steepest, flights = _steepest(best, axis, sites), []
    for count in range(1, len(steepest) + 1):
        flights.append(improved((2 * len(ladder) // 3, *steepest[:count]), 0))
    if not flights or max(map(worth, flights)) + ROUGHLY_PLACED < best.score[0]:
        return list(tried.values())
    choice = settled(max(flights, key=worth))
    while len(choice) <= MOST_JUMPS:
        promise = _promise(attempt(choice), steps, rows)
        if promise.max() < PROMISING:
            break
        choice, last = settled((*choice, int(promise.argmax()))), choice
        if worth(choice) < worth(last):
            break
    return list(tried.values())


def _steepest(candidate: Candidate, axis: Axis, sites: list[float]) -> list[int]:
    """Return the sites where this candidate's fit has its steepest slopes, in that order."""
    f = candidate.fitted(candidate.fit_at(0))[: len(axis), 0]
    slope = np.interp(sites, axis.knots[:-1] + axis.widths / 2, abs(np.diff(f)))
    tops = 1 + np.flatnonzero((slope[1:-1] > slope[:-2]) & (slope[1:-1] >= slope[2:]))
    tops = tops[np.argsort(-slope[tops], kind="stable")][:MOST_JUMPS]
    return tops[slope[tops] > GENTLE * slope.max(initial=0)].tolist()


def _promise(candidate: Candidate, steps: Array, rows: Rows) -> Array:
    """Return the z-score of each step's height, were it added to this candidate's best fit."""
    spectrum = candidate.spectrum
    solution = solve(spectrum, noise=candidate.noise)
    residual = rows.targets - np.hstack([rows.features, rows.free]) @ candidate.fitted(solution)
    steps = FreeColumns.of(np.hstack([rows.free, rows.features @ candidate.null])).remove(steps)
    along = steps.T @ (rows.features @ candidate.factor @ spectrum.directions)
    lengths = (steps**2).sum(axis=0)
    unexplained = lengths - along**2 @ solution.gains[:, 0] / spectrum.count
    spread = solution.noise * np.sqrt(np.maximum(unexplained, 1e-12 * lengths.max()))
    return abs(steps.T @ residual[:, 0]) / (spread + 1e-290)
