"""The "auto" method: give each batch to the scheme that promises the narrowest bar."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from riesz.checks import Array
from riesz.study.designs.exhaustive import open_table
from riesz.study.designs.moving import MOVES_AT, open_moving
from riesz.study.designs.sampling import Sampling
from riesz.study.designs.scheme import Scheme
from riesz.study.designs.stream import Stream
from riesz.study.goal import Goal
from riesz.study.result import Interim
from riesz.study.runs import Runs
from riesz.study.stopping import FLAT_AMONG_OTHERS

# Before each step of the direct stream, the first included, each of these is shown that stream
# and may open its scheme. One that has done so is not asked again.
OPENERS: Sequence[Callable[[Sampling], Scheme | None]] = (open_table, open_moving)


class AdaptiveDesign:
    """Starts with a stream of points as the measure places them, and opens other schemes."""

    def __init__(self, runs: Runs, goal: Goal) -> None:
        self.runs, self.goal = runs, goal
        self.direct = Sampling(Stream(runs, goal))
        self.schemes: list[Scheme] = [self.direct]
        self._unopened = list(OPENERS)

    def interims(self) -> Iterator[Interim]:
        """Yield the best estimate after each batch of evaluations."""
        goal, stream = self.goal, self.direct.stream
        if not goal.log:
            # Workers wait for one another after a batch, so what is certain is asked for at once.
            stream.evaluate_ahead(min(goal.certain_evals, MOVES_AT[0]))
        while room := goal.max_evals - stream.spent:
            scheme = self._chosen(room)
            if scheme is self.direct and self._open():
                scheme = self._chosen(room)
            scheme.step(goal.max_evals - stream.spent)
            judged = [scheme.interims[-1] for scheme in self._sighted() if scheme.interims]
            best = min(reversed(judged), key=lambda interim: self._width(interim.error))
            yield best._replace(n_evals=stream.spent)

    def smoothness(self) -> float:
        """The smoothness of f, which a change of variables would disguise."""
        return self.direct.stream.estimator.smoothness()

    def _open(self) -> bool:
        """Ask the openers in turn, until one gives a scheme."""
        for opener in self._unopened:
            if scheme := opener(self.direct):
                self._unopened.remove(opener)
                self.schemes.append(scheme)
                return True
        return False

    def _chosen(self, room: int) -> Scheme:
        """The scheme with the best outlook, over all the room or else over the next doubling."""
        if len(self.schemes) == 1:
            return self.direct
        if self._all_zero().any() and self.direct.stream.count < FLAT_AMONG_OTHERS:
            return self.direct  # a rare event may lie where other schemes seldom go
        room = room if self.goal.fixed_budget else min(room, max(self.direct.stream.spent, 1))
        outlooks = [(scheme, scheme.outlook(room)) for scheme in reversed(self._sighted())]
        willing = [pair for pair in outlooks if not np.isnan(pair[1]).any()]
        return min(willing, key=lambda pair: self._width(pair[1]))[0]

    def _sighted(self) -> list[Scheme]:
        """The schemes that have not missed an event which the direct stream has hit."""
        if not self.direct.interims:
            return self.schemes
        seen = ~self._all_zero()
        return [
            s for s in self.schemes if not (s.interims and (_all_zero(s.interims[-1]) & seen).any())
        ]

    def _all_zero(self) -> Array:
        return _all_zero(self.direct.interims[-1]) if self.direct.interims else np.array(False)

    def _width(self, error: Array | float) -> float:
        """The widest bar over the outputs, each on its own scale."""
        if self.direct.interims and not self.goal.log:
            last = self.direct.interims[-1]
            error = error / (np.abs(last.estimate) + last.swing + 1e-300)
        return float(np.max(np.where(self._all_zero(), 0, error)))


def _all_zero(interim: Interim) -> Array:
    return interim.flat & (interim.estimate == 0)
