"""The "auto" method: grow a stream of points, and move them when their weights are uneven."""

from collections.abc import Iterator

import numpy as np
from scipy.special import softmax

from riesz.quadrature.integration import proposal as proposals
from riesz.quadrature.integration.goal import Goal
from riesz.quadrature.integration.proposal import Proposal, effective_count
from riesz.quadrature.integration.race import FIRST_COUNT
from riesz.quadrature.integration.result import Finding
from riesz.quadrature.integration.stopping import next_count
from riesz.quadrature.integration.stream import Batch, Stream
from riesz.quadrature.runs import Runs

MOST_MOVED_DIM = 128
# Without log=True, points move only once the mass is well explored, since a second region that
# holds a share below 3/EXPLORED may have been missed, and moved points would not find it.
FIRST_MOVE, EXPLORED = 4096, 256
WORTH_MOVING = 4.0  # the predicted cut in variance, which must make up for lost smoothness
EVEN = 0.5  # an effective share of the points that needs no further stage
MOST_STAGES = 24
# Streams are compared as if errors fell at this power of n, between Monte Carlo's and a net's.
RATE = 0.75


class Search:
    """Spends evaluations on whichever stream is doing best."""

    def __init__(self, runs: Runs, goal: Goal) -> None:
        self.runs, self.goal = runs, goal
        self.streams = [Stream(runs, goal)]
        self.leader = self.streams[0]

    def findings(self) -> Iterator[Finding]:
        """Yield the best finding after each batch of evaluations."""
        runs, goal = self.runs, self.goal
        while runs.count < goal.max_evals:
            stream = min(self.streams, key=self._promise)
            count = next_count(stream.findings, goal, stream.race.fitting, FIRST_COUNT)
            yield self._grow(stream, count)
            if len(self.streams) == 1 and (proposal := self._first_proposal()):
                yield from self._move(proposal)

    def smoothness(self) -> float:
        """The smoothness of f, which a change of variables would disguise."""
        return self.streams[0].race.smoothness()

    def _grow(self, stream: Stream, count: int) -> Finding:
        stream.extend(min(count, stream.count + self.goal.max_evals - self.runs.count))
        stream.judge()
        self.leader = min(reversed(self.streams), key=self._width)
        return self.leader.findings[-1]._replace(n_evals=self.runs.count)

    def _width(self, stream: Stream) -> float:
        """The widest bar over the outputs, each on its own scale."""
        finding, first = stream.findings[-1], self.streams[0].findings[-1]
        scale = 1 if self.goal.log else np.abs(first.estimate) + first.swing + 1e-300
        return float(np.max(finding.error / scale))

    def _promise(self, stream: Stream) -> tuple[float, int]:
        width = self._width(stream) if stream.findings else 0
        return width * stream.count**RATE, stream.count

    def _first_proposal(self) -> Proposal | None:
        """A law to move the points to, if that promises to pay."""
        stream, measure, goal = self.streams[0], self.runs.measure, self.goal
        dim, count = measure.dim, stream.count
        movable = dim == measure.unit_dim <= MOST_MOVED_DIM and not measure.discrete_axes.all()
        due = count >= (proposals.stage_size(dim) if goal.log else FIRST_MOVE)
        due = due and (goal.log or count in (FIRST_MOVE, 8 * FIRST_MOVE))
        if not (movable and due and 3 * count <= goal.max_evals and count & (count - 1) == 0):
            return None
        if not (batch := stream.batch()):
            return None
        effective = effective_count(batch.log_weights)
        if effective > 0.9 * len(batch.scores) or effective < (1 if goal.log else EXPLORED):
            return None
        standard = Proposal(np.zeros(dim), np.eye(dim))
        proposal = proposals.improved(standard, *batch)
        if goal.log and effective < EVEN * len(batch.scores):
            return proposal if proposal is not standard else None
        return proposal if _gain(proposal, batch) > WORTH_MOVING else None

    def _move(self, proposal: Proposal) -> Iterator[Finding]:
        """Refine the proposal stage by stage. The last stage stays on as a stream."""
        size = proposals.stage_size(len(proposal.centre))
        size = size if self.goal.log else max(size, FIRST_MOVE // 4)
        for stage in range(MOST_STAGES):
            stream = Stream(self.runs, self.goal, proposal)
            self.streams[1:] = [stream]
            yield self._grow(stream, size)
            if not (batch := stream.batch()):
                return
            effective = effective_count(batch.log_weights)
            if effective > EVEN * size or 2 * self.runs.count > self.goal.max_evals:
                return
            better = proposals.improved(proposal, *batch)
            if effective > proposals.TEMPERED_SHARE * size and _gain(better, batch) < 1.3:
                return
            proposal, size = better, size * (2 if stage % 6 == 5 else 1)


def _gain(proposal: Proposal, batch: Batch) -> float:
    """The variance of a batch's weights, over what it would be under this proposal."""
    weights = softmax(batch.log_weights)
    live = weights > 0
    ratios = (
        batch.log_values[live] - batch.log_weights[live] - proposal.log_density(batch.scores[live])
    )
    count = len(weights)
    with np.errstate(over="ignore"):
        after = count * weights[live] ** 2 @ np.exp(ratios) - 1
    return float((count * weights @ weights - 1) / max(after, 1e-3))
