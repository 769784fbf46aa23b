"""The plain randomised rules, streamed in constant memory at the least cost per point."""

import math
import pickle
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import groupby, pairwise, tee
from typing import Any, NamedTuple

import numpy as np

from riesz.checks import Array, as_count
from riesz.measures import Measure
from riesz.measures.box import is_infinite
from riesz.points.base2 import tile_length
from riesz.points.lattice import MAX_SIZE
from riesz.points.random import RandomSequence
from riesz.points.sobol import sobol
from riesz.points.stock import stock_lattice
from riesz.runtime.isolation import Lost
from riesz.study.goal import Goal
from riesz.study.moments.running import RunningMoments
from riesz.study.result import Interim
from riesz.study.runs import Runs
from riesz.study.runs.model import Model, Outcome, is_failure

METHODS = ("net", "lattice", "monte_carlo")
# Folding pairs each point with its mirror image, so a symmetric f gives every value twice. Below
# this budget, the distinct ones are too few for a bar.
FEWEST_FOLDED = 32
# Points are kept for the result up to this many coordinates, and throughout a small budget,
# which suggests that they are dear.
MOST_KEPT, SMALL_BUDGET = 2**18, 2**16
# A piece is what one worker makes, evaluates and sums. It has enough coordinates to repay the
# summing, few enough points to stay in cache, and few enough numbers to bound the memory.
FEWEST_COORDINATES, MOST_POINTS, MOST_NUMBERS = 2**18, 2**17, 2**22
# The first stage is one piece, whether or not a checkpoint has told the shape of f.
FEWEST_POINTS = 256
# Between those limits, a stage is cut into this many pieces.
PIECES = 8
# A stage of fewer pieces cannot keep workers busy, so it is sent to them as points.
FEWEST_PIECES = 4
# 16 MB: well above a chunk's arrays, and below the size from which glibc learns nothing.
LARGE_ARRAY = 2**21


class Failed(NamedTuple):
    """Points among which f failed, and what became of each."""

    points: Array
    outcomes: list[Outcome]


@dataclass(frozen=True)
class Summation:
    """All that a worker needs to turn a range of indices into sums."""

    sequence: Any
    measure: Measure
    model: Model

    def points(self, indices: range) -> Array:
        """Return these points of the sequence, carried to the measure."""
        return self.measure.carry(self.sequence.coordinates(indices.start, indices.stop).T)

    def moments(self, values: Array | None = None) -> RunningMoments:
        """Start running moments, with these weighted values if there are any."""
        moments = RunningMoments(
            ordered=not isinstance(self.sequence, RandomSequence), log=self.model.log
        )
        if values is not None:
            moments.add(values)
        return moments

    def __call__(self, piece: range) -> RunningMoments | Failed:
        # Freeing one large array teaches glibc to keep freed memory. Otherwise it hands back each
        # chunk's arrays, and faulting them in again takes longer than the arithmetic.
        np.empty(LARGE_ARRAY)
        weighted = is_infinite(self.measure)
        chunks = []
        for chunk in _cut(piece, self.chunk):
            X = self.points(chunk)
            # Only a weight needs the points after f has had them.
            outcomes = self.model.outcomes(X, None if weighted else partial(self.points, chunk))
            if any(map(is_failure, outcomes)):
                return Failed(self.points(chunk), outcomes)
            values = _joined([values for _, values in outcomes])
            chunks.append(self.measure.weigh(X, values, log=self.model.log))
        return self.moments(_joined(chunks))

    @property
    def chunk(self) -> int:
        """The number of points in one call of f."""
        return tile_length(max(self.measure.dim, self.measure.unit_dim))


def interims(runs: Runs, method: str, goal: Goal) -> Iterator[Interim]:
    """Yield the estimate and its bar as the number of points doubles."""
    measure = runs.measure
    summation = Summation(_sequence(method, runs, goal), measure, runs.model)
    total, counts = summation.moments(), list(goal.counts(FEWEST_POINTS))
    # The first stage shows the shape of f. Workers need not wait between the doublings that
    # are certain to follow, so those make one stage.
    ends = [0, counts[0], *(count for count in counts[1:] if count >= goal.certain_evals)]
    # Within a stage, an estimate serves only the history, which every second one draws as well.
    reported = {*counts[::2], *ends}
    streamable = _streamable(runs, goal)
    for start, stop in pairwise(ends):
        doublings = pairwise(count for count in [0, *counts] if start <= count <= stop)
        size = _piece_size(runs, stop - start)
        pieces = (piece for pair in doublings for piece in _cut(range(*pair), size))
        direct = not streamable or not start or stop * measure.dim <= MOST_KEPT
        if not runs.workers.serial:
            direct = direct or stop - start < FEWEST_PIECES * size
        for moments in (_evaluated if direct else _streamed)(runs, summation, pieces):
            total.merge(moments)
            if total.count in reported:
                yield total.interim(goal.confidence, method)


def _sequence(method: str, runs: Runs, goal: Goal) -> Any:
    dim, rng = runs.measure.unit_dim, runs.rng
    if method == "lattice":
        budget = as_count(goal.max_evals, "max_evals for a lattice", most=MAX_SIZE)
        return stock_lattice(dim, tent=budget >= FEWEST_FOLDED).shifted(rng)
    return sobol(dim, rng) if method == "net" else RandomSequence(dim, int(rng.integers(2**63)))


def _streamable(runs: Runs, goal: Goal) -> bool:
    """Whether workers may make the points, and drop them once their values are summed."""
    if runs.checkpoint or not runs.model.vectorized or goal.max_evals <= SMALL_BUDGET:
        return False
    if runs.workers.serial:
        return True
    try:
        # SciPy's `Normal(mu=1)`, in a mixture for instance, is unpickled as the standard normal.
        return pickle.loads(pickle.dumps(runs.measure)).describe() == runs.measure.describe()
    except (pickle.PickleError, AttributeError, TypeError):
        return False


def _piece_size(runs: Runs, count: int) -> int:
    """A power of two that depends on no executor, so that the sums are the same on all."""
    size = max(count // PIECES, FEWEST_COORDINATES // runs.measure.dim)
    size = min(size, MOST_POINTS, MOST_NUMBERS // _width(runs))
    return 1 << max(size, FEWEST_POINTS).bit_length() - 1


def _width(runs: Runs) -> int:
    """The numbers in a point or in its value, whichever are more."""
    return max(runs.measure.dim, math.prod(runs.shape or ()))


def _evaluated(
    runs: Runs, summation: Summation, pieces: Iterator[range]
) -> Iterator[RunningMoments]:
    """Make the points here, so that each run is recorded and kept."""
    # Short pieces go together, so that workers wait for one another less often.
    span = max(MOST_KEPT // _width(runs), 1)
    for _, group in groupby(pieces, lambda piece: piece.start // span):
        batch = list(group)
        first = batch[0].start
        X = summation.points(range(first, batch[-1].stop))
        values = runs.measure.weigh(X, runs.evaluate(X), log=runs.model.log)
        for piece in batch:
            yield summation.moments(values[piece.start - first : piece.stop - first])


def _streamed(
    runs: Runs, summation: Summation, pieces: Iterator[range]
) -> Iterator[RunningMoments]:
    """Send index ranges, and yield the sums that come back in the order of the sequence."""
    pieces, tasks = tee(pieces)
    with closing(runs.workers.in_order(summation, tasks)) as results:
        for result, piece in zip(results, pieces, strict=True):
            if isinstance(result, Failed):
                raise runs.error(*result)
            if isinstance(result, Lost):
                yield from _evaluated(runs, summation, iter([piece]))
            else:
                runs.advance(len(piece))
                yield result


def _cut(indices: range, size: int) -> Iterator[range]:
    return (indices[start : start + size] for start in range(0, len(indices), size))


def _joined(parts: list[Array]) -> Array:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
