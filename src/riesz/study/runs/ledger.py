"""The account of an integral's evaluations: what was asked, what came back, and what failed."""

import math
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import filterfalse
from typing import Any

import numpy as np

from riesz.checks import Array, as_rng
from riesz.files.atomic import PathLike
from riesz.measures import Measure
from riesz.runtime.executors import Workers
from riesz.runtime.isolation import Lost
from riesz.study.runs.attempt import Attempt, gathered
from riesz.study.runs.checkpoint import START_AFRESH, Checkpoint
from riesz.study.runs.failure import EvaluationError, Failure
from riesz.study.runs.model import (
    MOST_FAILURES_IN_A_ROW,
    ONE_POINT,
    Model,
    Outcome,
    is_failure,
    until_hopeless,
)
from riesz.study.runs.recall import Recall
from riesz.study.runs.tasks import tasks_of_arrays, tasks_of_points

# The runs are kept for the result while they hold no more numbers than this: 32 MB.
MOST_KEPT = 2**22


class Runs:
    """The evaluations of one integral. `open_runs` makes it.

    Attributes
    ----------
    rng : numpy.random.Generator
        The source of all the integral's randomness, since a checkpoint may supply the seed.
    count : int
        The evaluations so far, with those read from a checkpoint and those that `attempt` lost.
    reused : int
        Those that were read from a checkpoint.
    shape : tuple or None
        The shape of one value, once it is known.
    """

    def __init__(
        self,
        model: Model,
        measure: Measure,
        seed: list[int],
        workers: Workers,
        checkpoint: Checkpoint | None,
        on_progress: Callable[[int], Any] | None,
    ) -> None:
        self.model, self.measure = model, measure
        self.seed, self.rng = seed, np.random.default_rng(seed)
        self.workers, self.checkpoint, self._on_progress = workers, checkpoint, on_progress
        self.count = self.reused = 0
        self.shape: tuple[int, ...] | None = None
        self._kept: list[tuple[Array, Array]] = []
        self._count_kept = 0
        self._recall = None
        if checkpoint and checkpoint.earlier:
            self._recall = Recall(*checkpoint.earlier)
            self.shape, checkpoint.earlier = checkpoint.earlier[1].shape[1:], None
        self._failed = Recall(*checkpoint.failed) if checkpoint and checkpoint.failed else None

    @property
    def points(self) -> Array | None:
        """Every point so far that gave a value, unless there are very many."""
        return self._joined(self._kept)[0] if self._count_kept == self.count else None

    @property
    def values(self) -> Array | None:
        """The values of f at `points`."""
        return self._joined(self._kept)[1] if self._count_kept == self.count else None

    def evaluate(self, X: Array, retreat: Callable[[Array], bool] | None = None) -> Array:
        """Return f at each row, as float64 or complex128 of shape (n, ...).

        Where f fails, the other rows are finished before `EvaluationError` is raised. First
        `retreat` gets the numbers of the failed rows. If it moves them in X, and says so, they are
        run there instead.
        """
        with closing(self._outcomes(X)) as outcomes:
            finished = list(until_hopeless(outcomes))
        failures = list(filter(is_failure, finished))
        if retreat and failures and all(len(rows) and not why.everywhere for rows, why in failures):
            failed = np.sort(np.concatenate([rows for rows, _ in failures]))
            if sum(len(rows) for rows, _ in finished) == len(X) and retreat(failed):
                finished = list(filterfalse(is_failure, finished))
                with closing(self._outcomes(X[failed])) as outcomes:
                    finished += [(failed[rows], found) for rows, found in until_hopeless(outcomes)]
        if any(map(is_failure, finished)):
            raise self.error(X, finished)
        values = _in_order(finished)[1] if finished else np.empty((0, *(self.shape or ())))
        self._keep(X, values, len(X))
        return values

    def attempt(self, X: Array) -> Attempt:
        """Run f at each row, and record where it fails instead of raising.

        A failure is counted, and a checkpoint keeps it, so that resuming does not repeat it.

        Examples
        --------
        >>> from riesz import Box
        >>> with open_runs(lambda x: 1 / float(x[0]), Box(0, 1), vectorized=False) as runs:
        ...     found = runs.attempt(np.array([[0.5], [0.0]]))
        >>> found.values, found.failed
        (array([ 2., nan]), array([False,  True]))
        """
        outcomes = list(self.attempts(X))
        found = gathered(outcomes, len(X), self.shape)
        self._keep(X[~found.failed], found.values[~found.failed], len(X))
        return found

    def attempts(
        self, X: Array, *, retry: bool = False, must_work: bool = False
    ) -> Generator[Outcome, None, None]:
        """Yield the outcomes of `attempt` as they come.

        With `retry`, recorded failures are run again. `EvaluationError` is raised for a fault of f
        as a whole and, if it `must_work`, where the first rows all fail before any other succeeds.
        Those failures are not recorded, so that a repaired f starts afresh.
        """
        untried, seen = np.ones(len(X), bool), []
        held: list[Outcome] = []
        for outcome in self._recalled(X, failures=not retry):
            untried[outcome[0]], must_work = False, False
            yield outcome
        # A worker gives up on its task after many failures in a row, and the rest go out again.
        while untried.any():
            tasks = self._tasks(np.flatnonzero(untried), X.shape[1])
            with closing(self._computed(X, tasks)) as outcomes:
                for outcome in outcomes:
                    untried[outcome[0]] = False
                    seen.append(outcome)
                    if is_failure(outcome):
                        held.append(outcome)
                        hopeless = must_work and not untried[:MOST_FAILURES_IN_A_ROW].any()
                        if hopeless or outcome[1].everywhere:
                            raise self.error(X, seen)
                    else:
                        must_work = False
                        yield outcome
                    while held and not must_work:
                        yield self._recorded_failure(X, held.pop())

    def remember(self, points: Array, values: Array) -> None:
        """Answer with these runs where they are asked for, as with those of a checkpoint."""
        self._recall, self.shape = Recall(points, values), values.shape[1:]

    def pass_over(self, X: Array) -> None:
        """Leave the recorded runs at these points out of later answers, as they are in hand."""
        for _ in self._taken(X, failures=True):
            pass

    def recalls(self, points: Callable[[], Array]) -> bool:
        """Whether any of these points, made only if there is a checkpoint to ask, comes free."""
        return self._recall is not None and self._recall.holds(points())

    def advance(self, count: int) -> None:
        """Count finished evaluations."""
        self.count += count
        if self._on_progress:
            self._on_progress(count)

    def _keep(self, X: Array, values: Array, evaluations: int) -> None:
        width = X.shape[1] + math.prod(values.shape[1:])
        if self._count_kept + evaluations == self.count <= MOST_KEPT // width:
            self._kept += [(X.copy(order="K"), values.copy())] if len(X) else []
            self._count_kept = self.count

    def _outcomes(self, X: Array) -> Generator[Outcome, None, None]:
        """Yield what is recalled, then what is computed, each as soon as it is recorded."""
        wanted = np.arange(len(X))
        for rows, values in self._recalled(X, failures=False):
            wanted = np.delete(wanted, rows)
            yield rows, values
        yield from self._computed(X, self._tasks(wanted, X.shape[1]))

    def _recalled(self, X: Array, *, failures: bool) -> Iterator[Outcome]:
        for rows, values in self._taken(X, failures=failures):
            self.reused += len(rows)
            self.advance(len(rows))
            yield rows, values

    def _taken(self, X: Array, *, failures: bool) -> Iterator[Outcome]:
        """What the checkpoint holds for these points. A value overrides a failure."""
        left = np.arange(len(X))
        if self._recall:
            rows, values = self._recall.take(X)
            left = np.delete(left, rows)
            if len(rows):
                yield rows, values
        if failures and self._failed:
            rows, reasons = self._failed.take(X[left])
            for row, reason in zip(left[rows, None], reasons, strict=True):
                yield row, Failure(reason)

    def _recorded_failure(self, X: Array, outcome: Outcome) -> Outcome:
        rows, failure = outcome
        if unwritten := self.checkpoint and self.checkpoint.record_failure(
            X[rows], failure.problem
        ):
            raise self.error(X, [(rows[:0], unwritten)])
        self.advance(len(rows))
        return outcome

    def _computed(self, X: Array, tasks: list[Array]) -> Generator[Outcome, None, None]:
        while tasks:
            crashed: list[Array] = []
            arrays = (_rows_of(X, rows) for rows in tasks)
            with closing(self.workers.completed(self.model.outcomes, arrays)) as results:
                for number, outcomes in results:
                    rows = tasks[number]
                    if not isinstance(outcomes, Lost):
                        for part, values in outcomes:
                            yield from self._accepted(X, rows[part], values)
                    elif len(rows) == 1:
                        yield rows, Failure(f"f crashed ({outcomes.reason})")
                    else:
                        # Halving leaves the point that kills its workers on its own.
                        crashed += np.array_split(rows, 2)
            tasks = crashed

    def _accepted(self, X: Array, rows: Array, values: Any) -> Iterator[Outcome]:
        """Check the shape of new values against the earlier ones, and record them."""
        if not isinstance(values, Failure):
            self.shape = values.shape[1:] if self.shape is None else self.shape
            if values.shape[1:] != self.shape:
                values = self._changed_shape(values.shape[1:])
        if isinstance(values, Failure):
            yield rows, values
            return
        unwritten = self.checkpoint and self.checkpoint.record(X[rows], values)
        if not unwritten:
            self.advance(len(rows))
        yield rows, values
        if unwritten:
            yield rows[:0], unwritten

    def _changed_shape(self, shape: tuple[int, ...]) -> Failure:
        problem = f"f returned a value of shape {shape}, after values of shape {self.shape}"
        if self._recall:
            return Failure(f"{problem} in the checkpoint", START_AFRESH, everywhere=True)
        return Failure(problem, "Every point must give the same shape.")

    def _tasks(self, rows: Array, dim: int) -> list[Array]:
        if self.model.vectorized:
            shared = bool(self.checkpoint) or not self.workers.serial
            return tasks_of_arrays(rows, dim, shared=shared, first=self.shape is None)
        if self.checkpoint:
            return list(rows[:, None])
        return tasks_of_points(rows, self.workers.dask_threads())

    def error(self, X: Array, outcomes: list[Outcome]) -> EvaluationError:
        """Return the exception for a batch of points of which some failed."""
        failed = list(filter(is_failure, outcomes))
        finished = list(filterfalse(is_failure, outcomes))
        rows, failure = min(failed, key=lambda pair: (not pair[1].everywhere, *pair[0][:1]))
        runs = list(self._kept)
        if finished:
            done, values = _in_order(finished)
            runs.append((X[done], values))
        raised = failure.cause is not None and not isinstance(failure.cause, OSError)
        if raised and not self._kept and self.model.vectorized:
            failure = failure.advising(f"f is given points as rows, shape {X.shape}. {ONE_POINT}")
        elif isinstance(failure.cause, TypeError) and not runs:
            failure = failure.advising(f"f is given one array, of shape {X.shape[1:]}.")
        point = X[rows[0]].copy() if len(rows) else None
        error = EvaluationError(
            failure.sentence(point, sum(len(rows) for rows, _ in failed), len(X))
        )
        error.point, error.__cause__ = point, failure.cause
        error.points, error.values = self._joined(runs)
        return error

    def _joined(self, runs: list[tuple[Array, Array]]) -> tuple[Array, Array]:
        if not runs:
            return np.empty((0, self.measure.dim)), np.empty(0)
        points, values = map(np.concatenate, zip(*runs, strict=True))
        return np.ascontiguousarray(points), values


def _rows_of(X: Array, rows: Array) -> Array:
    """Return ascending rows of X, as a view where they have no gap."""
    return X[rows[0] : rows[-1] + 1] if rows[-1] - rows[0] < len(rows) else X[rows]


def _in_order(outcomes: list[Outcome]) -> Outcome:
    if len(outcomes) == 1 and (np.diff(outcomes[0][0]) > 0).all():
        return outcomes[0]
    rows, values = map(np.concatenate, zip(*outcomes, strict=True))
    order = np.argsort(rows, kind="stable")
    return rows[order], values[order]


def as_seed(rng: Any) -> list[int]:
    """Whatever form a seed came in, return numbers that a file can hold."""
    return as_rng(rng).integers(2**53, size=2).tolist()


@contextmanager
def open_runs(
    f: Callable[[Array], Any],
    measure: Measure,
    *,
    vectorized: bool = True,
    log: bool = False,
    rng: Any = None,
    seed: list[int] | None = None,
    executor: Any = None,
    checkpoint: PathLike | None = None,
    on_progress: Callable[[int], Any] | None = None,
) -> Iterator[Runs]:
    """Give the `Runs` of one integral. The arguments are those of `integrate`.

    The `seed` of earlier `Runs`, in place of `rng`, takes up their work again.

    Examples
    --------
    >>> from riesz import Box
    >>> with open_runs(lambda x: x[0] + x[1], Box([0, 0], 1), vectorized=False) as runs:
    ...     runs.evaluate(np.array([[0.5, 0.25], [1.0, 1.0]]))
    array([0.75, 2.  ])
    """
    model = Model(f, bool(vectorized), bool(log))
    seed_given, seed = rng is not None or seed is not None, seed or as_seed(rng)
    with ExitStack() as stack:
        workers = stack.enter_context(closing(Workers(executor)))
        file = None
        if checkpoint is not None:
            file = stack.enter_context(closing(Checkpoint(checkpoint)))
            label = getattr(f, "checkpoint_label", None)
            integral = {"measure": measure.describe(), "log option": model.log, "model": label}
            seed = file.agree(integral, seed, seed_given=seed_given)
        yield Runs(model, measure, seed, workers, file, on_progress)
