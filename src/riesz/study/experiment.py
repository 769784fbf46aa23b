"""A model, its inputs and its runs: where a study's points come from, and where they go."""

import os
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from riesz.checks import Array
from riesz.errors import ConvergenceWarning, InputError
from riesz.measures import Measure
from riesz.runtime.progress import Bar, track
from riesz.study import fidelity
from riesz.study.analysis import Analysis
from riesz.study.designs.filling import REWRITTEN, Filling
from riesz.study.emulator.space import Space
from riesz.study.goal import FIRST_COUNT
from riesz.study.rare.memory import Memory
from riesz.study.runs import Runs, open_runs
from riesz.study.runs.attempt import gathered
from riesz.study.runs.ledger import as_seed
from riesz.study.runs.model import MOST_FAILURES_IN_A_ROW, Outcome
from riesz.study.runs.recall import Recall
from riesz.study.runs.table import CHOSEN, RunTable

# If nobody has set a budget, a batch of this many runs is announced if it takes this many seconds.
MANY, PATIENCE = 256, 3600.0


class Experiment:
    """Runs the model and keeps every result. A question that wants more runs asks here.

    Attributes
    ----------
    table : RunTable
    suggested : int array
        The places in the design that were handed out to be run elsewhere.
    proposed : (n, d) array
        The points that a question chose and that were handed out, until their values come.
    settled : dict
        By the name of a question, the estimate and ends that its own scheme of runs last gave.
    coarse : Experiment or None
        That of a cheap model, with the same design.
    run_cost : float
        The cost of one run, in runs of the fine model.
    unbudgeted : bool
        Whether a question is making runs without a `max_evals` of the user's.
    options : dict
        `vectorized`, `executor` and `checkpoint`, for `open_runs`.
    """

    def __init__(
        self,
        model: Callable[[Array], Any] | None,
        measure: Measure,
        rng: Any,
        confidence: float,
        progress: bool | None,
        **options: Any,
    ) -> None:
        self.model, self.measure, self.confidence = model, measure, confidence
        self.progress, self.options = progress, options
        self.table, self.suggested = RunTable.empty(measure.dim), np.empty(0, int)
        self.proposed, self.memory = np.empty((0, measure.dim)), Memory(measure)
        self.coarse: Experiment | None = None
        self.reused, self.run_cost = 0, 1.0
        self.settled: dict[str, Any] = {}
        self.unbudgeted, self._pace = False, 0.0
        self._analysis: Analysis | None = None
        self._open: tuple[Runs, Bar] | None = None
        if model is None:
            if options["checkpoint"] is not None:
                raise InputError("A study without a model has no use for checkpoint. Call save.")
            self.seed = as_seed(rng)
            return
        # This checks the options at once, and a checkpoint may supply the seed.
        with open_runs(model, measure, rng=rng, **options) as runs:
            self.seed = runs.seed

    @property
    def analysis(self) -> Analysis:
        """What the runs in hand say."""
        usable = self.coarse and (~self.coarse.table.failed).sum() >= fidelity.FEWEST_PAIRS
        coarse, last = self.coarse.analysis if self.coarse and usable else None, self._analysis
        if last is None or last.table is not self.table or last.coarse is not coarse:
            last = Analysis(self.measure, self.table, self.seed, self.confidence, self.memory)
            last.settled, last.coarse, self._analysis = self.settled, coarse, last
        return last

    def add_coarse(self, model: Callable[[Array], Any] | None, cost: float) -> "Experiment":
        """Its runs are checkpointed beside the fine ones, in a file whose name ends in `.cheap`."""
        path = self.options["checkpoint"]
        options = self.options | {"checkpoint": path and f"{os.fspath(path)}.cheap"}
        coarse = Experiment(None, self.measure, 0, self.confidence, self.progress, checkpoint=None)
        coarse.model, coarse.options, coarse.seed, coarse.run_cost = model, options, self.seed, cost
        self.coarse = coarse
        return coarse

    def run_coarse(self, *, grow: bool = True) -> None:
        """Run the cheap model where the fine one ran and, if it helps, at more of the design."""
        coarse, table = self.coarse, self.table
        if not coarse or coarse.model is None or table.failed.all():
            return
        new = table[(table.places != CHOSEN) & ~table.failed]
        new = new[fidelity.matched(new.points, coarse.table.points) < 0]

        def extend(count: int) -> RunTable:
            coarse.extend(count + int((coarse.table.places < 0).sum()), must_work=False)
            return coarse.table

        with coarse.running():
            if len(new):
                free = (new.places >= 0) & ~np.isin(new.places, coarse.table.places)
                coarse._run(new.points, np.where(free, new.places, CHOSEN), must_work=False)
            if coarse.table.failed.all():
                for reason in coarse.table.reasons[:1]:
                    message = f"Every run of cheap failed, so it is not used: {reason}."
                    warnings.warn(message, ConvergenceWarning, stacklevel=4)
            elif (shape := coarse.table.values.shape[1:]) != table.values.shape[1:]:
                self.coarse = None
                raise InputError(
                    f"cheap returned values of shape {shape}, and the model of shape "
                    f"{table.values.shape[1:]}. Both must give the same outputs. The model's runs "
                    "are kept, and the study goes on without cheap."
                )
            elif grow:
                space = Space(self.measure, table.points)
                fidelity.grow(space, table, coarse.table, coarse.run_cost, extend)

    @cached_property
    def design(self) -> Filling:
        return Filling(self.measure, self.seed)

    def free_places(self, count: int, *, taken: Array | None = None) -> Array:
        """The first places of the design that have no run, and are not `taken`."""
        held = np.r_[self.table.places, [] if taken is None else taken]
        return np.setdiff1d(np.arange(len(held) + count), held)[:count]

    def claimed(self, X: Array) -> Array:
        """For each row, whether it is one of `proposed`, from which it is then struck."""
        if not len(self.proposed):
            return np.zeros(len(X), bool)
        scale = np.ptp(self.design.at(np.arange(FIRST_COUNT)).X, axis=0) * REWRITTEN / 8
        close = (np.abs(X[:, None] - self.proposed) <= scale).all(2)
        self.proposed = self.proposed[~close.any(0)]
        return close.any(1)

    def extend(self, count: int, *, must_work: bool = True, grow: bool = True) -> None:
        """Run the design's next points, until there are this many runs, and then `run_coarse`."""
        places = self.free_places(max(count - len(self.table), 0))
        while len(places) and self._adopt(places):
            places = self.free_places(len(places))
        if len(places):
            # Points that are spread evenly all fail only if the model is broken.
            broken = bool(self.table.failed.all()) or len(places) >= MOST_FAILURES_IN_A_ROW
            self._run(self.design.at(places).X, places, must_work=broken and must_work)
        self.run_coarse(grow=grow)

    def evaluate(self, X: Array) -> Array:
        """Run the model at points that a question chose. Return the values, NaN for a failure."""
        places = self.free_places(len(X))
        places = places if np.array_equal(self.design.at(places).X, X) else np.full(len(X), CHOSEN)
        self._run(X, places, must_work=bool(self.table.failed.all()))
        return self.table.values[len(self.table) - len(X) :]

    def retry_failed(self) -> None:
        """Run the model again where it failed. Each run keeps its row."""
        before, rows = self.table, np.flatnonzero(self.table.failed)
        if not len(rows):
            return
        with self.running(len(rows)) as runs:
            outcomes: list[Outcome] = []
            try:
                with closing(runs.attempts(before.points[rows], retry=True)) as attempts:
                    outcomes.extend(attempts)
            finally:
                again = _table(before.points[rows], before.places[rows], outcomes, runs)
                order = np.arange(len(before))
                order[rows[again[1]]] = len(before) + np.arange(len(again[0]))
                self.table = before.joined(again[0])[order]

    @contextmanager
    def running(self, total: int | None = None) -> Iterator[Runs]:
        """Keep the checkpoint, the workers and the progress bar open for several batches."""
        if self._open:
            yield self._open[0]
            return
        if self.model is None:
            raise InputError(
                "This study has no model to run. Run the points of suggest(n) yourself and add "
                "them, or set study.model."
            )
        with (
            track("Running", self.progress, total=total, unit="runs") as bar,
            open_runs(
                self.model, self.measure, seed=self.seed, on_progress=bar.advance, **self.options
            ) as runs,
        ):
            runs.pass_over(self.table.points[~self.table.failed])
            self._open = runs, bar
            try:
                yield runs
            finally:
                self._open, self.reused = None, self.reused + runs.reused

    def _adopt(self, places: Array) -> bool:
        """Give these places to any runs that a question took from them out of turn."""
        chosen = np.flatnonzero(self.table.places == CHOSEN)
        if not len(chosen):
            return False
        found, rows = Recall(self.table.points[chosen], chosen).take(self.design.at(places).X)
        if len(rows):
            renumbered = self.table.places.copy()
            renumbered[rows] = places[found]
            self.table = replace(self.table, places=renumbered)
        return bool(len(rows))

    def _announce(self, count: int) -> None:
        """Warn once before a large batch that will take long. It changes no result."""
        hours = count * self._pace / 3600
        if self.unbudgeted and count >= MANY and count * self._pace > PATIENCE:
            self.unbudgeted = False
            message = (
                f"The tolerance is not met after {len(self.table):,} runs. The next {count:,} will "
                f"take about {hours:.2g} hours, and more may follow. To stop, press Ctrl-C, which "
                "keeps the finished runs, and ask again with max_evals."
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=2)

    def _run(self, X: Array, places: Array, *, must_work: bool) -> None:
        """What has finished is kept, even if the batch is interrupted."""
        self._announce(len(X))
        with self.running(len(X)) as runs:
            outcomes: list[Outcome] = []
            try:
                began = time.monotonic()
                with closing(runs.attempts(X, must_work=must_work)) as attempts:
                    outcomes.extend(attempts)
                self._pace = (time.monotonic() - began) / max(len(X), 1)
            finally:
                self.table = self.table.joined(_table(X, places, outcomes, runs)[0])


def _table(X: Array, places: Array, outcomes: list[Outcome], runs: Runs) -> tuple[RunTable, Array]:
    """The runs of a batch that finished, and which those are."""
    values, reasons, finished = gathered(outcomes, len(X), runs.shape)
    return RunTable(X.copy(), values, np.array(reasons, object), places)[finished], finished
