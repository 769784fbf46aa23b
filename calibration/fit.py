"""Fitting the factors of `riesz.factors` by quantile regression, on open kinds alone.

With e the error and b the bar, the loss α·log b + max(log e − log b, 0) is least where a share α
of the bars miss (Koenker and Bassett, 1978). On this scale the narrowest bar and the widest count
alike, and a gross miss pulls no harder than a slight one.

That alone would buy narrow bars on most kinds with misses on a few. So each quantity of each kind
is a group, and no move may add to the misses of a group that it leaves at or near α. A group that
starts above α also has its misses counted more, up to double. The search starts from the factors
as they stand, and a move that narrows too few bars to show their coverage is not made.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
from scipy import stats

from calibration.contract import Answer, Answers, Job, Kind
from calibration.report import print_table
from calibration.scores import errors_and_bars
from calibration.trials import Case, attempt, cases, naming_failure, one_thread, progress
from riesz import factors

ALPHA = 0.05
STEPS = (2.0, 2**0.5, 2**0.2)  # ratios by which a factor is tried, coarse to fine
MOST_MOVES = 2  # of one factor at one step, which keeps one that no problem fixes near its place
MOST_WEIGHT = 2
# The rule of three: n answers without a miss leave room for a share of misses up to 3/n.
FEWEST_NARROWED = 3 / ALPHA
WIDEST = 1e3  # times the scale: what an infinite bar counts as, where a finite one exists

Factors = dict[str, float]
# For each answer: the mean of log b, the mean of max(log e − log b, 0), and the share of misses.
Losses = Callable[[Factors], np.ndarray]

# The losses of a problem that raised: the widest bar, and a miss.
RAISED = (np.log(WIDEST), 0.0, 1.0)

# A worker's own problems, each with its rehearsal and the number of its answers.
_rehearsals: list[tuple[Case, Callable[[], Answers], int]] = []


def calibrate(job: Job, kinds: Sequence[Kind], seeds: range, workers: int, write: bool) -> None:
    kinds = [kind for kind in kinds if kind.modelled and not kind.sealed]
    if not (kinds and job.factors):
        print(f"\n{job.name}: nothing to fit. Sealed and unmodelled kinds are never fitted to.")
        return
    todo = cases(job, kinds, seeds)
    start = {name: getattr(factors, name) for name in job.factors}
    with _rehearsed(todo, workers) as (losses, groups):
        fitted = fit(losses, start, groups)
        before, after = losses(start).mean(0), losses(fitted).mean(0)
    rows = [[name, f"{start[name]:g}", f"{fitted[name]:g}"] for name in start]
    rows.append(["coverage", f"{1 - before[2]:.1%}", f"{1 - after[2]:.1%}"])
    rows.append(["width", "1", f"{np.exp(after[0] - before[0]):.2f}"])
    print_table(f"{job.name}, fitted to {len(todo)} problems", ("", "Before", "After"), rows)
    if write:
        rewrite(Path(factors.__file__), fitted)
    print(f"\n{'Written' if write else 'A fit to a selection is not written'} to riesz.factors.")


def fit(losses: Losses, start: Factors, groups: np.ndarray) -> Factors:
    """Compass search. A move must gain more than its standard error over the answers."""
    members = np.unique(groups)[:, None] == groups
    best, (widths, excesses, misses) = start, losses(start).T
    weights = (_shares(members, misses)[0] / ALPHA).clip(1, MOST_WEIGHT) @ members
    least, now = ALPHA * widths + weights * excesses, widths
    for step, name in progress([(step, name) for step in STEPS for name in start], "factors"):
        for ratio in (step, 1 / step):
            before = best
            for _ in range(MOST_MOVES):
                moved = best | {name: float(f"{best[name] * ratio:.3g}")}
                widths, excesses, missed = losses(moved).T
                gains = least - ALPHA * widths - weights * excesses
                if gains.mean() <= stats.sem(gains) or _uncovers(members, misses, missed):
                    break
                if (widths - now).sum() < 0 and (widths != now).sum() < FEWEST_NARROWED:
                    break
                best, least, misses, now = moved, least - gains, missed, widths
            if best is not before:
                break
    return best


def rewrite(path: Path, fitted: Factors) -> None:
    """Put these numbers in place of the file's, and leave its comments as they are."""
    text = path.read_text(encoding="utf-8")
    for name, value in fitted.items():
        text = re.sub(rf"^{name} = \S+", f"{name} = {float(value)!r}", text, flags=re.MULTILINE)
    path.write_text(text, encoding="utf-8")


def _shares(members: np.ndarray, misses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each group's share of misses, and its standard error."""
    parts = [misses[rows] for rows in members]
    errors = [stats.sem(part) if len(part) > 1 else 0 for part in parts]
    return np.array([part.mean() for part in parts]), np.array(errors)


def _uncovers(members: np.ndarray, before: np.ndarray, after: np.ndarray) -> bool:
    """Whether some group misses more often, and may now do so more often than it should."""
    shares, errors = _shares(members, after)
    return bool(((shares > _shares(members, before)[0]) & (shares + errors > ALPHA)).any())


@contextmanager
def _rehearsed(todo: Sequence[Case], workers: int) -> Iterator[tuple[Losses, np.ndarray]]:
    """Each worker solves its share of the problems once, and keeps them to answer again."""
    shares = np.array_split(np.arange(len(todo)), workers)
    with ExitStack() as stack:
        pools = [
            stack.enter_context(ProcessPoolExecutor(1, initializer=one_thread)) for _ in shares
        ]
        pending = [
            [pool.submit(naming_failure, _rehearse, todo[index]) for index in share]
            for pool, share in zip(pools, shares, strict=True)
        ]
        for future in progress([f for group in zip(*pending) for f in group], "solving"):  # noqa: B905
            future.result()

        def losses(values: Factors) -> np.ndarray:
            parts = [pool.submit(_losses, values) for pool in pools]
            return np.array([row for part in parts for row in part.result()])

        futures = [future for share in pending for future in share]
        asked = zip(todo, futures, strict=True)
        groups = [f"{case.kind} {name}" for case, future in asked for name in future.result()]
        yield losses, np.array(groups)


def _rehearse(case: Case) -> list[str]:
    """Return the quantities. The name of a lone answer only says how it was asked for."""
    again = attempt(case.problem().rehearse, case) or dict
    names = list(attempt(again, case) or ())
    _rehearsals.append((case, again, max(len(names), 1)))
    return names if len(names) > 1 else [""]


def _losses(values: Factors) -> list[tuple[float, float, float]]:
    vars(factors).update(values)
    losses = []
    for case, again, count in _rehearsals:
        answers = attempt(again, case)
        losses += map(_loss, answers.values()) if answers else [RAISED] * count
    return losses


def _loss(answer: Answer) -> tuple[float, float, float]:
    errors, bars = errors_and_bars(answer)
    logs = np.log(bars.clip(max=WIDEST))
    excesses = (np.log(errors.clip(max=WIDEST)) - logs).clip(0)
    # Without a variance no width is too large, so only misses count.
    return logs.mean() * answer.boundable, excesses.mean(), (errors > bars).mean()
