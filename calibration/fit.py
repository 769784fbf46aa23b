"""Fitting the factors of `riesz.factors` by quantile regression, on open kinds alone.

With e the error and b the bar, the loss α·log b + max(log e − log b, 0) is least where a share α
of the bars miss (Koenker and Bassett, 1978). On this scale the narrowest bar and the widest count
alike, and a gross miss pulls no harder than a slight one. A kind that is covered less often than
the stated confidence has its misses counted more, by the ratio of their share to α but at most
double, and the search is repeated.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np

from calibration.contract import Answer, Answers, Job, Kind
from calibration.report import print_table
from calibration.scores import errors_and_bars
from calibration.trials import Case, cases, one_thread, progress, quietly
from riesz import factors

CONFIDENCE = 0.95
STEPS = (2.0, 2**0.5, 2**0.2)  # ratios by which a factor is tried, coarse to fine
MOST_MOVES = 2  # of one factor at one step, which keeps one that no problem fixes near its place
REWEIGHTINGS = 2
WIDEST = 1e3  # times the scale: what an infinite bar counts as, where a finite one exists

Factors = dict[str, float]
# For each problem: the mean of log b, the mean of max(log e − log b, 0), and the share of misses.
Losses = Callable[[Factors], np.ndarray]

_rehearsals: list[Callable[[], Answers]] = []  # a worker's own


def calibrate(job: Job, kinds: Sequence[Kind], seeds: range, workers: int, write: bool) -> None:
    kinds = [kind for kind in kinds if kind.modelled and not kind.sealed]
    if not (kinds and job.factors):
        print(f"\n{job.name}: nothing to fit. Sealed and unmodelled kinds are never fitted to.")
        return
    todo = cases(job, kinds, seeds)
    start = {name: getattr(factors, name) for name in job.factors}
    with _rehearsed(todo, workers) as losses:
        fitted = fit(losses, start, np.array([case.kind for case in todo]))
        before, after = losses(start).mean(0), losses(fitted).mean(0)
    rows = [[name, f"{start[name]:g}", f"{fitted[name]:g}"] for name in start]
    rows.append(["coverage", f"{1 - before[2]:.1%}", f"{1 - after[2]:.1%}"])
    rows.append(["width", "1", f"{np.exp(after[0] - before[0]):.2f}"])
    print_table(f"{job.name}, fitted to {len(todo)} problems", ("", "Before", "After"), rows)
    if write:
        rewrite(Path(factors.__file__), fitted)


def fit(losses: Losses, start: Factors, kinds: np.ndarray) -> Factors:
    """The factors of least loss, with more weight on the kinds that they leave uncovered."""
    weights, fitted = np.ones(len(kinds)), start
    for repeat in progress(range(1 + REWEIGHTINGS), "fitting"):
        fitted = _search(losses, fitted, weights, STEPS[1:] if repeat else STEPS)
        misses = losses(fitted)[:, 2]
        excess = np.array([misses[kinds == kind].mean() for kind in kinds]) / (1 - CONFIDENCE)
        if excess.max() <= 1:
            break
        weights *= excess.clip(1, 2)
    return fitted


def rewrite(path: Path, fitted: Factors) -> None:
    """Put these numbers in place of the file's, and leave its comments as they are."""
    text = path.read_text(encoding="utf-8")
    for name, value in fitted.items():
        text = re.sub(rf"^{name} = \S+", f"{name} = {float(value)!r}", text, flags=re.MULTILINE)
    path.write_text(text, encoding="utf-8")


def _search(losses: Losses, start: Factors, weights: np.ndarray, steps: Sequence[float]) -> Factors:
    """Compass search. A move must gain more than its standard error over the problems."""

    def loss(values: Factors) -> np.ndarray:
        widths, excesses, _ = losses(values).T
        return (1 - CONFIDENCE) * widths + weights * excesses

    best, least = start, loss(start)
    for step, name in progress([(step, name) for step in steps for name in start], "factors"):
        for ratio in (step, 1 / step):
            before = best
            for _ in range(MOST_MOVES):
                moved = best | {name: float(f"{best[name] * ratio:.3g}")}
                gains = least - loss(moved)
                if gains.mean() <= gains.std() / np.sqrt(len(gains)):
                    break
                best, least = moved, least - gains
            if best is not before:
                break
    return best


@contextmanager
def _rehearsed(todo: Sequence[Case], workers: int) -> Iterator[Losses]:
    """Each worker solves its share of the problems once, and keeps them to answer again."""
    shares = np.array_split(np.arange(len(todo)), workers)
    with ExitStack() as stack:
        pools = [
            stack.enter_context(ProcessPoolExecutor(1, initializer=one_thread)) for _ in shares
        ]
        pending = [
            [pool.submit(_rehearse, todo[index]) for index in share]
            for pool, share in zip(pools, shares, strict=True)
        ]
        for future in progress([f for group in zip(*pending) for f in group], "solving"):  # noqa: B905
            future.result()

        def losses(values: Factors) -> np.ndarray:
            parts = [pool.submit(_losses, values) for pool in pools]
            return np.array([row for part in parts for row in part.result()])

        yield losses


def _rehearse(case: Case) -> None:
    _rehearsals.append(quietly(case.problem().rehearse))


def _losses(values: Factors) -> list[np.ndarray]:
    vars(factors).update(values)
    return [np.mean([_loss(a) for a in quietly(again).values()], axis=0) for again in _rehearsals]


def _loss(answer: Answer) -> tuple[float, float, float]:
    errors, bars = errors_and_bars(answer)
    logs = np.log(bars.clip(max=WIDEST))
    excesses = (np.log(errors.clip(max=WIDEST)) - logs).clip(0)
    # Without a variance no width is too large, so only misses count.
    return logs.mean() * answer.boundable, excesses.mean(), (errors > bars).mean()
