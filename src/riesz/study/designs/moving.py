"""The scheme that moves the points to where the mass is."""

import math
from collections.abc import Generator, Iterator

import numpy as np

from riesz.checks import Array
from riesz.study.designs import modes
from riesz.study.designs import proposal as proposals
from riesz.study.designs.proposal import Batch, Proposal
from riesz.study.designs.sampling import Sampling
from riesz.study.designs.stream import Stream
from riesz.study.goal import Goal
from riesz.study.result import Interim
from riesz.study.runs import Runs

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


def open_moving(direct: Sampling) -> "Moving | None":
    """Move, if it is time to and that promises to pay."""
    stream = direct.stream
    runs, goal, count = stream.runs, stream.goal, stream.count
    measure, log = runs.measure, goal.log
    dim, size = measure.dim, proposals.stage_size(measure.dim)
    movable = dim == measure.unit_dim <= MOST_MOVED_DIM and not measure.discrete_axes.all()
    due = count >= size and count.bit_count() == 1 if log else count in MOVES_AT
    if not (movable and due and _affordable(runs, goal, count)):
        return None
    batch = stream.batch()
    if not batch or batch.effective < (1 if log else EXPLORED):
        return None
    standard = Proposal.standard(dim)
    if (proposal := proposals.improved(standard, batch)) is standard:
        return None
    peaked = log and batch.effective < proposals.TEMPERED_SHARE * count
    worth = peaked or proposals.gain(proposal, batch) > WORTH_MOVING
    return Moving(runs, goal, batch) if worth else None


def _affordable(runs: Runs, goal: Goal, count: int) -> bool:
    """Whether this many more evaluations leave enough to use what they teach."""
    return runs.count + count <= 0.75 * goal.max_evals


class Moving:
    """Climbs to each peak, and then grows a stream of points about them."""

    def __init__(self, runs: Runs, goal: Goal, first: Batch) -> None:
        self.runs, self.goal = runs, goal
        self.interims: list[Interim] = []
        self.sampling: Sampling | None = None
        self.exploring = False  # while true, moved points may have missed a peak
        self._stages = self._move(first)

    def outlook(self, room: int) -> Array | float:
        """See `Scheme`."""
        if self.sampling is None:
            return 0.0
        return np.nan if self.exploring else self.sampling.outlook(room)

    def step(self, room: int) -> None:
        """See `Scheme`."""
        if self.sampling is None:
            next(self._stages, None)
            return
        stream = self.sampling.stream
        self.sampling.step(room)
        self._report(stream)
        if len(stream.proposals) == 1 and self.goal.log:
            self._refine(stream)

    def _report(self, stream: Stream) -> None:
        last = stream.interims[-1]
        self.interims.append(last._replace(error=last.error + np.inf) if self.exploring else last)

    def _move(self, first: Batch) -> Iterator[None]:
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
        self.sampling = Sampling(Stream(runs, self.goal, found) if len(found) > 1 else streams[0])

    def _refine(self, stream: Stream) -> None:
        """Start again from a better proposal, once there are points enough to be sure of one."""
        size = proposals.stage_size(self.runs.measure.dim)
        if (
            stream.count == 16 * size
            and _affordable(self.runs, self.goal, 128 * size)
            and (batch := stream.batch())
        ):
            better = proposals.improved(stream.proposals[0], batch)
            if proposals.gain(better, batch) > WORTH_REFINING and self.runs.count < 64 * size:
                self.sampling = Sampling(Stream(self.runs, self.goal, [better]))

    def _climb(self, proposal: Proposal) -> Generator[None, None, Stream]:
        """Refine a proposal stage by stage, and return the last stage."""
        size = max(proposals.stage_size(len(proposal.centre)), 0 if self.goal.log else 1024)
        retreats = 0
        for stage in range(1, MOST_STAGES + 1):
            stream = Stream(self.runs, self.goal, [proposal])
            stream.extend(min(size, self.goal.max_evals - self.runs.count))
            stream.update()
            self._report(stream)
            yield
            batch = stream.batch()
            if (
                not batch
                or batch.effective > EVEN * size
                or not _affordable(self.runs, self.goal, 2 * size)
            ):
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
