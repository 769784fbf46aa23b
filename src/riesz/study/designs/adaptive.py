"""The "auto" method: grow a stream of points, and move them when their weights are uneven."""

import math
from collections.abc import Generator, Iterator

import numpy as np

from riesz.checks import Array
from riesz.study.designs import modes
from riesz.study.designs import proposal as proposals
from riesz.study.designs.exhaustive import affordable_table, sum_table
from riesz.study.designs.proposal import Batch, Proposal
from riesz.study.designs.stream import Stream
from riesz.study.goal import Goal
from riesz.study.result import Interim
from riesz.study.runs import Runs
from riesz.study.stopping import FLAT_AMONG_OTHERS, next_count

MOST_MOVED_DIM = 128
# Without log=True, points move only once the mass is well explored, since a second region that
# holds a share below 3/EXPLORED may have been missed, and moved points would not find it.
MOVES_AT, EXPLORED = (2**12, 2**15), 256
WORTH_MOVING = 4.0  # the predicted cut in variance, which must make up for lost smoothness
WORTH_REFINING = 1.3  # the same, for a better proposal in place of a good one
EVEN = 0.8  # an effective share of the points that needs no further stage
MOST_STAGES = 40
# A proposal that stalls with this effective share may straddle several peaks, and takes one. A
# single curved ridge looks alike, so that is tried only a few times.
STRADDLING, MOST_RETREATS = 0.05, 3
MOST_PEAKS, MOST_VAIN_CLIMBS = 8, 2
# Streams are compared as if errors fell at this power of n, between Monte Carlo's and a net's.
RATE = 0.75


class AdaptiveDesign:
    """Spends evaluations on whichever stream is doing best: the direct one, or a moved one."""

    def __init__(self, runs: Runs, goal: Goal) -> None:
        self.runs, self.goal = runs, goal
        self.streams = [Stream(runs, goal)]
        self.exploring = False  # while true, moved points may have missed a peak

    def interims(self) -> Iterator[Interim]:
        """Yield the best estimate after each batch of evaluations."""
        goal = self.goal
        if not goal.log:
            # Workers wait for one another after a batch, so what is certain is asked for at once.
            self.streams[0].evaluate_ahead(min(goal.certain_evals, MOVES_AT[0]))
        while self.streams[0].spent < goal.max_evals:
            stream = self._chosen()
            first = stream.strata.first_count
            count = next_count(stream.interims, self.goal, stream.estimator.fitting, first)
            if table := affordable_table(self.runs, goal, count):
                yield sum_table(table, self.runs, goal)
            yield self._grow(stream, count)
            if len(self.streams) == 1 and (batch := self._uneven_batch()):
                yield from self._move(batch)
            elif len(stream.proposals) == 1 and self.goal.log:
                self._refine(stream)

    def smoothness(self) -> float:
        """The smoothness of f, which a change of variables would disguise."""
        return self.streams[0].estimator.smoothness()

    def _chosen(self) -> Stream:
        """The most promising stream, unless an earlier run has paid for another's points."""
        direct = self.streams[0]
        if self.exploring or len(self.streams) == 1:
            return direct
        if _all_zero(direct.interims[-1]).any() and direct.count < FLAT_AMONG_OTHERS:
            return direct  # a rare event may lie where moved points seldom go
        return min(self._sighted(), key=lambda s: (not s.is_recorded(), self._promise(s)))

    def _sighted(self) -> list[Stream]:
        """The streams that have not missed an event which the direct one has hit."""
        seen = ~_all_zero(self.streams[0].interims[-1])
        return [
            s for s in self.streams if not (s.interims and (_all_zero(s.interims[-1]) & seen).any())
        ]

    def _grow(self, stream: Stream, count: int) -> Interim:
        stream.extend(min(count, stream.count + self.goal.max_evals - stream.spent))
        stream.update()
        judged = [stream for stream in reversed(self._sighted()) if stream.interims]
        leader = min(judged, key=self._width)
        interim = leader.interims[-1]._replace(n_evals=stream.spent)
        doubted = self.exploring and leader is not self.streams[0]
        return interim._replace(error=interim.error + np.inf) if doubted else interim

    def _width(self, stream: Stream) -> float:
        """The widest bar over the outputs, each on its own scale."""
        first, last = self.streams[0].interims[-1], stream.interims[-1]
        scale = 1 if self.goal.log else np.abs(first.estimate) + first.swing + 1e-300
        return float(np.max(np.where(_all_zero(last), 0, last.error / scale)))

    def _promise(self, stream: Stream) -> tuple[float, int]:
        width = self._width(stream) if stream.interims else 0
        return width * stream.count**RATE, stream.count * (1 if stream.proposals else 4)

    def _affordable(self, count: int) -> bool:
        """Whether this many more evaluations leave enough to use what they teach."""
        return self.runs.count + count <= 0.75 * self.goal.max_evals

    def _uneven_batch(self) -> Batch | None:
        """The direct stream's points, if it is time to move and that promises to pay."""
        measure, count, log = self.runs.measure, self.streams[0].count, self.goal.log
        dim, size = measure.dim, proposals.stage_size(measure.dim)
        movable = dim == measure.unit_dim <= MOST_MOVED_DIM and not measure.discrete_axes.all()
        due = count >= size and count.bit_count() == 1 if log else count in MOVES_AT
        if not (movable and due and self._affordable(count)):
            return None
        batch = self.streams[0].batch()
        if not batch or batch.effective < (1 if log else EXPLORED):
            return None
        standard = Proposal.standard(dim)
        if (proposal := proposals.improved(standard, batch)) is standard:
            return None
        peaked = log and batch.effective < proposals.TEMPERED_SHARE * count
        return batch if peaked or proposals.gain(proposal, batch) > WORTH_MOVING else None

    def _move(self, first: Batch) -> Iterator[Interim]:
        """Climb to the peak and, if the first points saw little of it, look for others."""
        runs, dim = self.runs, self.runs.measure.dim
        self.exploring = first.effective < EXPLORED
        streams = [(yield from self._climb(proposals.improved(Proposal.standard(dim), first)))]
        vain = 0
        while self.exploring and len(streams) <= MOST_PEAKS:
            peaks = [stream.proposals[0] for stream in streams]
            probes = len(peaks) * math.prod(modes.probe_size(dim))
            if runs.count + probes > 0.9 * self.goal.max_evals:
                break
            start = modes.stray_start(runs, first, peaks, vain) if vain < MOST_VAIN_CLIMBS else None
            if start is None:
                self.exploring = False
                break
            distance = min(np.linalg.norm(start - peak.centre) for peak in peaks)
            stream = yield from self._climb(Proposal(start, np.eye(dim) * distance / (4 * dim)))
            if any(peak.holds(stream.proposals[0].centre) for peak in peaks):
                vain += 1
            elif (batch := stream.batch()) and batch.effective > STRADDLING * stream.count:
                streams.append(stream)
            else:
                break
        found = [stream.proposals[0] for stream in streams]
        self.streams[1:] = [Stream(runs, self.goal, found) if len(found) > 1 else streams[0]]

    def _refine(self, stream: Stream) -> None:
        """Start again from a better proposal, once there are points enough to be sure of one."""
        size = proposals.stage_size(self.runs.measure.dim)
        if stream.count == 16 * size and self._affordable(128 * size) and (batch := stream.batch()):
            better = proposals.improved(stream.proposals[0], batch)
            if proposals.gain(better, batch) > WORTH_REFINING and self.runs.count < 64 * size:
                self.streams[1:] = [Stream(self.runs, self.goal, [better])]

    def _climb(self, proposal: Proposal) -> Generator[Interim, None, Stream]:
        """Refine a proposal stage by stage, and return the last stage."""
        size = max(proposals.stage_size(len(proposal.centre)), 0 if self.goal.log else 1024)
        retreats = 0
        for stage in range(1, MOST_STAGES + 1):
            stream = Stream(self.runs, self.goal, [proposal])
            self.streams[1:] = [stream]
            yield self._grow(stream, size)
            batch = stream.batch()
            if not batch or batch.effective > EVEN * size or not self._affordable(2 * size):
                break
            previous, proposal = proposal, proposals.improved(proposal, batch)
            if batch.effective < STRADDLING * size and retreats < MOST_RETREATS:
                closer = proposals.closed_in(previous, proposal, batch)
                proposal, retreats = closer or proposal, retreats + bool(closer)
            settled = batch.effective > proposals.TEMPERED_SHARE * size
            if settled and proposals.gain(proposal, batch) < WORTH_REFINING:
                break
            size *= 2 if settled or stage % 10 == 0 else 1
        return stream


def _all_zero(interim: Interim) -> Array:
    return interim.flat & (interim.estimate == 0)
