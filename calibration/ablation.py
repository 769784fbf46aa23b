"""What it costs to switch off each part, on the same problems."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from calibration.contract import Job, Kind, Switch
from calibration.report import print_table
from calibration.scores import RAISED
from calibration.trials import Case, Trial, attempt, cases, each, load, trial

COLUMNS = (
    *("Without", "Acts on", "Error", "Coverage", "Width", "Infinite bars", "Time"),
    *("Most error added", "Most coverage lost"),
)
LEGEND = (
    "Error, width and time are ratios, without the part over with it, and the first two are\n"
    "geometric means. Coverage and infinite bars are changes. All are taken over every problem\n"
    "that the part could concern; the last two columns name the kind that suffers most."
)

Pair = tuple[Trial, Trial]  # with the part, and without


def ablate(
    job: Job, kinds: Sequence[Kind], seeds: range, workers: int, switches: Sequence[Switch]
) -> None:
    todo, names = cases(job, kinds, seeds), [switch.name for switch in switches]
    found = list(each(partial(_pairs, names), todo, workers, job.name))
    for sealed, title in ((False, "open"), (True, "sealed")):
        group = {kind.name for kind in kinds if kind.sealed == sealed}
        rows = []
        for name in names:
            pairs = [
                (case.kind, by_switch[name])
                for case, by_switch in zip(todo, found, strict=True)
                if case.kind in group and name in by_switch
            ]
            rows += [[name, *_costs(pairs)]] if pairs else []
        if rows:
            print_table(f"{job.name}, {title} kinds", COLUMNS, rows)
    print(f"\n{LEGEND}")


def _pairs(names: Sequence[str], case: Case) -> dict[str, Pair]:
    problem, pairs = case.problem(), {}
    switches = [s for s in load(case.job).switches if s.name in names and s.concerns(problem)]
    for rehearsed in {switch.rehearsed for switch in switches}:
        answer = (attempt(problem.rehearse, case) or dict) if rehearsed else problem.solve
        attempt(answer, case)  # Imports and caches would otherwise be charged to the whole alone.
        whole = trial(answer, case)
        for switch in switches:
            if switch.rehearsed == rehearsed:
                with switch.off():
                    without = trial(answer, case, switch.name)
                # A rehearsed part takes no share of the time that the fits take.
                pairs[switch.name] = (
                    whole,
                    without._replace(seconds=whole.seconds if rehearsed else without.seconds),
                )
    return pairs


def _costs(pairs: Sequence[tuple[str, Pair]]) -> list[str]:
    kinds = np.array([kind for kind, _ in pairs])
    error, coverage, width, infinite = np.transpose([_changes(*pair) for _, pair in pairs])
    whole, without = np.transpose([[found.seconds for found in pair] for _, pair in pairs])
    acts = sum(whole.scores != without.scores for _, (whole, without) in pairs)

    def worst(costs: np.ndarray) -> tuple[float, str]:
        return max((costs[kinds == kind].mean(), kind) for kind in set(kinds))

    (added, erring), (lost, missing) = worst(error), worst(-coverage)
    return [
        f"{acts} of {len(pairs)}",
        *(f"{np.exp(error.mean()):.3f}", f"{coverage.mean():+.1%}", f"{np.exp(width.mean()):.3f}"),
        *(f"{infinite.mean():+.1%}", f"{without.sum() / whole.sum():.2f}"),
        f"{np.exp(added):.2f}, {erring}" if added > 0 else "none",
        f"{lost:.0%}, {missing}" if lost > 0 else "none",
    ]


def _changes(whole: Trial, without: Trial) -> np.ndarray:
    """The changes in log error, coverage, log width and infinite bars, over the quantities."""
    changes = []
    for quantity in whole.scores or without.scores or [""]:
        old, new = (found.scores.get(quantity, RAISED) for found in (whole, without))
        with np.errstate(all="ignore"):
            logs = np.log(np.divide([new.error, new.width], [old.error, old.width]))
        error, width = np.where(np.isfinite(logs), logs, 0)
        changes.append([error, new.covered - old.covered, width, new.infinite - old.infinite])
    return np.mean(changes, axis=0)
