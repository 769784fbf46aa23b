"""The "auto" method: give each batch to the scheme that promises the narrowest bar."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from riesz.checks import Array
from riesz.study.designs.exhaustive import open_table
from riesz.study.designs.gridding import open_grid
from riesz.study.designs.importance import open_importance
from riesz.study.designs.rotations import open_rotations
from riesz.study.designs.sampling import Sampling
from riesz.study.designs.scheme import Scheme
from riesz.study.designs.stream import Stream
from riesz.study.designs.subdivision import open_subdivision
from riesz.study.goal import Goal
from riesz.study.result import Interim
from riesz.study.runs import Runs

# Before each step, the first included, each of these is shown the direct stream and may open its
# scheme. One that has done so is not asked again. Of those that open together, the last goes first.
OPENERS: Sequence[Callable[[Sampling], Scheme | None]] = (
    open_grid,
    open_subdivision,
    open_rotations,
    open_importance,
    open_table,
)


class AdaptiveDesign:
    """Starts with a stream of points as the measure places them, and opens other schemes."""

    def __init__(self, runs: Runs, goal: Goal) -> None:
        self.runs, self.goal = runs, goal
        self.direct = Sampling(Stream(runs, goal))
        self.schemes: list[Scheme] = [self.direct]
        self._unopened, self._spent = list(OPENERS), Counter[Scheme]()

    def interims(self) -> Iterator[Interim]:
        """Yield the best estimate after each batch of evaluations."""
        goal, direct = self.goal, self.direct
        self._open()
        while direct.stream.spent < goal.max_evals:
            scheme = self._chosen()
            spent = direct.stream.spent if scheme is direct else self.runs.count
            scheme.step(goal.max_evals - spent)
            self._spent[scheme] += self.runs.count - spent
            if direct.interims:
                informed = any(map(_is_informed, self.schemes))
                direct.review(self._best(hidden=0.0), may_follow=not informed)
                direct.compare(self._best(direct.hidden))
                self._open()
            best = self._best(direct.hidden)
            yield best._replace(n_evals=direct.stream.spent, unseen=best.unseen or direct.unseen)

    def smoothness(self) -> float:
        """The smoothness of f, which a change of variables would disguise."""
        return self.direct.stream.estimator.smoothness()

    def _open(self) -> None:
        for opener in list(self._unopened):
            if scheme := opener(self.direct):
                self._unopened.remove(opener)
                self.schemes.append(scheme)

    def _chosen(self) -> Scheme:
        """The scheme with the best outlook for the output that is farthest from its tolerance."""
        direct, room = self.direct, self.goal.max_evals - self.runs.count
        if len(self.schemes) == 1 or not room:
            return direct
        room = room if self.goal.fixed_budget else min(room, max(self.runs.count, 1))
        output, outlooks = direct.excess.argmax(), []
        for scheme in self.schemes:
            outlook = scheme.outlook(room)
            if np.any(outlook) and not _is_informed(scheme):
                outlook = outlook + direct.hidden
            outlook = np.broadcast_to(outlook, direct.excess.shape).flat[output]
            outlooks.append(np.inf if self._is_overruled(scheme) else outlook)
        # Those that insist take turns, the latest first. Of other equal outlooks, the first counts.
        insisting = [s for s, outlook in zip(self.schemes, outlooks, strict=True) if outlook == 0]
        best = self.schemes[np.nanargmin(outlooks)]
        return min(reversed(insisting), key=self._spent.__getitem__, default=best)

    def _best(self, hidden: Array | float) -> Interim:
        """For each output, the estimate with the narrowest bar, or else the latest scheme's."""
        found = [(s, s.interims[-1]) for s in reversed(self.schemes) if s.interims]
        flat = np.all([interim.flat for _, interim in found], axis=0) & np.equal(hidden, 0)
        errors, informed = [], [interim for scheme, interim in found if _is_informed(scheme)]
        for scheme, interim in found:
            # A scheme that saw nothing vary has missed what another one saw.
            void = self._is_overruled(scheme) | (interim.flat & ~flat & np.equal(hidden, 0))
            doubt = 0 if _is_informed(scheme) else _borne_out(hidden, interim, informed)
            errors.append(np.where(void, np.inf, interim.error + doubt))
        picks = np.argmin(errors, axis=0)
        used = [found[pick][1] for pick in np.unique(picks)]
        methods = {name for interim in used for name in interim.method.split("+")}

        def picked(field: str) -> Array:
            return np.asarray(np.choose(picks, [getattr(interim, field) for _, interim in found]))

        return used[0]._replace(
            estimate=picked("estimate"),
            error=np.asarray(np.min(errors, axis=0)),
            rounding=picked("rounding"),
            lost=picked("lost"),
            method="+".join(sorted(methods)),
            flat=np.asarray(flat),
        )

    def _is_overruled(self, scheme: Scheme) -> bool:
        rulers = [other for other in self.schemes if getattr(other, "overrules", False)]
        return bool(rulers) and scheme not in rulers


def _borne_out(hidden: Array | float, interim: Interim, informed: list[Interim]) -> Array | float:
    """What the look adds to a bar: at least the gap to any bounded estimate of what it found."""
    for other in informed:
        measured = np.greater(hidden, 0) & np.isfinite(other.error)
        gap = np.abs(
            np.where(measured, other.estimate, 0) - np.where(measured, interim.estimate, 0)
        )
        hidden = np.maximum(hidden, gap)
    return hidden


def _is_informed(scheme: Scheme) -> bool:
    return getattr(scheme, "informed", False)
