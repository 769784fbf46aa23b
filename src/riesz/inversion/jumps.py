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
# A jump is tried where a step would explain this many standard deviations of the residual.
PROMISING = 2.5
# A rough kernel hides the first jump, so on a grid where tries are cheap that one needs less.
FIRST_PROMISING, CHEAP_NODES = 0.8, 257
# A box can mimic a narrow smooth peak, and gain up to this much in log evidence by doing so.
HANDICAP = 6.0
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
    """Add jumps one by one to a ladder of smooth kernels, for one curve. Return all tried."""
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

    choice: tuple[int, ...] = (2 * len(ladder) // 3,)
    latest, record, failures = best, best.score, 0
    # One edge of a plateau may not pay until the other has been found.
    while len(choice) <= MOST_JUMPS and failures < 2 and sites:
        promise = _promise(latest, steps, rows)
        lenient = len(choice) == 1 and len(axis) <= CHEAP_NODES
        if promise.max() < (FIRST_PROMISING if lenient else PROMISING):
            break
        choice = (*choice, int(promise.argmax()))
        for part in [0, *range(len(choice) - 1, 0, -1), 0]:
            choice = improved(choice, part)
        latest = attempt(choice)
        failures = 0 if latest.score + HANDICAP > record else failures + 1
        record = np.maximum(record, latest.score + HANDICAP)
    return list(tried.values())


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
