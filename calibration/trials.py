"""Solving many problems, one to a core."""

import os
import sys
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from importlib import import_module
from typing import NamedTuple, TypeVar

from tqdm import tqdm

from calibration.contract import Answers, Job, Kind
from calibration.scores import Score, score

JOBS = ("integrands", "studies", "limits", "inverse", "tables")
# The fit takes seeds from here on, so that no report meets a problem that it saw.
FITTED_SEEDS = 1_000_000

Result = TypeVar("Result")


class Case(NamedTuple):
    """The address of a problem, from which any process can generate it."""

    job: str
    kind: str
    seed: int

    def problem(self):
        return next(k for k in load(self.job).kinds if k.name == self.kind).problem(self.seed)

    def __str__(self) -> str:
        return f"seed {self.seed} of the kind {self.kind!r} of {self.job}"


class Trial(NamedTuple):
    """The scores of one problem by quantity, none if it raised, and the processor time it took."""

    scores: dict[str, Score]
    seconds: float


@cache
def load(job: str) -> Job:
    return import_module(f"calibration.{job}").JOB


def cases(job: Job, kinds: Sequence[Kind], seeds: range) -> list[Case]:
    return [Case(job.name, kind.name, seed) for seed in seeds for kind in kinds]


def quietly(answer: Callable[[], Result]) -> Result:
    """A warning excuses nothing here: only the answer counts."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return answer()


def attempt(answer: Callable[[], Result], case: Case, without: str = "") -> Result | None:
    """The result, or None if riesz raises. The problem is then named, and the run goes on."""
    try:
        return quietly(answer)
    except Exception as error:
        part = f" without {without}" if without else ""
        _tell_once(f"Counted as a miss: {case}{part} raised {error!r}")
        return None


@cache
def _tell_once(message: str) -> None:
    print(message, flush=True)


def trial(answer: Callable[[], Answers], case: Case, without: str = "") -> Trial:
    start = time.process_time()
    answers = attempt(answer, case, without) or {}
    seconds = time.process_time() - start
    return Trial({name: score(found) for name, found in answers.items()}, seconds)


def solved(case: Case) -> Trial:
    return trial(case.problem().solve, case)


def progress(items, label: str, total: int | None = None):
    """A bar at a terminal, and a line now and then in a log."""
    return tqdm(items, label, total, mininterval=0.2 if sys.stderr.isatty() else 30, leave=False)


def each(
    work: Callable[[Case], Result], todo: Sequence[Case], workers: int, label: str
) -> Iterator[Result]:
    """`work` on every case, in order."""
    work = partial(naming_failure, work)

    if workers == 1:
        yield from progress(map(work, todo), label, len(todo))
        return
    with ProcessPoolExecutor(workers, initializer=one_thread) as pool:
        yield from progress(pool.map(work, todo), label, len(todo))


def naming_failure(work: Callable[[Case], Result], case: Case) -> Result:
    """A problem that cannot be generated is a fault of the proving ground, and ends the run."""
    try:
        return work(case)
    except Exception as error:
        error.add_note(f"This is {case}.")
        raise


def one_thread() -> None:
    os.environ["OMP_NUM_THREADS"] = "1"
