"""The two-sided report: for each kind, how often intervals hold and how much they waste."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from calibration.contract import Job, Kind
from calibration.scores import RAISED, summary
from calibration.trials import Trial, cases, each, solved

COLUMNS = (
    *("Kind", "Quantity", "Runs", "Coverage", "Half-width / error"),
    *("Worst miss, in bars", "Infinite bars", "Error", "Seconds"),
)


def report(job: Job, kinds: Sequence[Kind], seeds: range, workers: int) -> None:
    todo, trials = cases(job, kinds, seeds), defaultdict(list)
    for case, found in zip(todo, each(solved, todo, workers, job.name), strict=True):
        trials[case.kind].append(found)
    trials = {kind: _with_misses(found) for kind, found in trials.items()}
    for sealed, title in ((False, "open"), (True, "sealed")):
        if names := [kind.name for kind in kinds if kind.sealed == sealed]:
            rows = [row for name in names for row in _rows(name, _pooled(trials[name]))]
            if len(names) > 1:
                everything = [found for name in names for found in trials[name]]
                rows += _rows("all", everything)
                if (pooled := _pooled(everything)) is not everything:
                    rows += _rows("all", pooled)
            print_table(f"{job.name}, {title} kinds", COLUMNS, rows)


def print_table(title: str, columns: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """As Markdown, with the columns lined up."""
    widths = [max(map(len, cells)) for cells in zip(columns, *rows, strict=True)]
    print(f"\n{title}\n")
    for cells in (columns, ["-" * width for width in widths], *rows):
        print("|", " | ".join(map(str.ljust, cells, widths)), "|", flush=True)


def _with_misses(trials: Sequence[Trial]) -> list[Trial]:
    """A problem that raised misses every quantity that the others of its kind were asked for."""
    asked = {tuple(found.scores) for found in trials if found.scores}
    names = {name for each in asked for name in each}
    if len(asked) != 1 and all(len(each) == 1 for each in asked):
        names = {"raised"}  # Nothing shows how its one answer was asked for.
    missed = dict.fromkeys(sorted(names), RAISED)
    return [found._replace(scores=found.scores or missed) for found in trials]


def _pooled(trials: Sequence[Trial]) -> Sequence[Trial]:
    """Where each problem has one answer, its name only says how it was asked for."""
    names = {name for found in trials for name in found.scores}
    if len(names) == 1 or any(len(found.scores) > 1 for found in trials):
        return trials
    return [found._replace(scores={"any": next(iter(found.scores.values()))}) for found in trials]


def _rows(kind: str, trials: Sequence[Trial]) -> list[list[str]]:
    rows = []
    for quantity in sorted({name for found in trials for name in found.scores}):
        asked = [found for found in trials if quantity in found.scores]
        total = summary([found.scores[quantity] for found in asked])
        rows.append(
            [
                *(kind, quantity, f"{len(asked)}", f"{total.covered:.1%}", f"{total.waste:.2g}"),
                *(f"{total.miss:.2g}", f"{total.infinite:.1%}", f"{total.error:.1e}"),
                f"{np.median([found.seconds for found in asked]):.2g}",
            ]
        )
    return rows
