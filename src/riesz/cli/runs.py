"""Running a program to the end of a job, and keeping the runs that finish."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

import riesz
from riesz import files
from riesz.checks import Array
from riesz.cli.app import say
from riesz.cli.external.archive import Archive
from riesz.cli.external.layout import Layout
from riesz.cli.external.processes import possible_jobs
from riesz.cli.outputs import unused_name
from riesz.cli.program import Program, Run
from riesz.errors import InputError
from riesz.files.names import MOST_LISTED, listing, unused
from riesz.phrases import count
from riesz.study.runs.checkpoint import Checkpoint

RESCUE_TABLE = Path("riesz-runs.csv")

Rows = Sequence[Array] | Array


def drive(
    program: Program,
    solve: Callable,
    jobs: int,
    layout: Layout,
    output: Path | None,
    checkpoint: Path | None,
) -> Any:
    """Call `solve` on the program, and leave no run going or lost if that is interrupted."""
    if (possible := possible_jobs(jobs)) < jobs:
        say(f"note: The limit on open files (ulimit -n) allows {count(possible, 'job')} at a time.")
    try:
        with program.running(layout), ThreadPoolExecutor(possible) as pool:
            try:
                result = solve(program, vectorized=False, executor=pool)
            finally:
                program.stop()
    except (Exception, KeyboardInterrupt) as error:
        withdrawal = _withdraw(program.withdrawn, checkpoint)
        if checkpoint:  # A failure brings all the runs, with those that were recalled.
            points, values = getattr(error, "points", ()), getattr(error, "values", ())
        else:
            shapes = {np.shape(value) for _, value in program.finished}
            earlier = [run for run in program.earlier if np.shape(run[1]) in shapes]
            points, values = ([run[part] for run in earlier + program.finished] for part in (0, 1))
        # A job that a failure did not end counts failed runs among its results.
        ended = isinstance(error, riesz.EvaluationError) or withdrawal
        failed = [] if ended else [point for point, _ in program.failures]
        kept = keep(program.names, points, values, output, checkpoint, failed, program.targets)
        if withdrawal:
            raise InputError(f"{error}{withdrawal}{kept}") from None
        if isinstance(error, riesz.EvaluationError):
            raise InputError(_account(program.failures, error) + kept) from None
        if isinstance(error, KeyboardInterrupt):
            say(f"Interrupted.{kept}")
        elif len(points):
            say(kept.strip())
        raise
    _tell_of_files(program.folders.archive)
    return result


def _withdraw(runs: list[Run], checkpoint: Path | None) -> str:
    """Take runs that may be wrong out of the checkpoint, and say so."""
    if not runs:
        return ""
    doubtful = f"{count(len(runs), 'run')} since the last check, which may be wrong"
    if checkpoint:
        with closing(Checkpoint(checkpoint)) as file:
            for point, value in runs:
                if failure := file.withdraw(point[None], np.array([value])):
                    return f"\n{failure.problem}. Delete it, as it holds {doubtful}."
    return f"\nDiscarded {doubtful}."


def _account(failures: list[tuple[Array, str]], error: Any) -> str:
    if not failures or error.point is None:
        return str(error)
    accounts = (text for point, text in failures if np.array_equal(point, error.point))
    others = f"\n{count(len(failures), 'run')} failed." if len(failures) > 1 else ""
    return next(accounts, failures[0][1]) + others


def _tell_of_files(archive: Archive) -> None:
    if archive.saved:
        say(
            f"note: The files that {count(archive.saved, 'run')} wrote are in {archive.path}. "
            "For one file that they all add to, pass --share."
        )
    if archive.dropped:
        large = listing(sorted(archive.dropped), MOST_LISTED)
        say(f"note: Runs wrote {large} again and again. To save room, not every version is kept.")


def keep(
    names: list[str],
    points: Rows,
    values: Rows,
    output: Path | None,
    checkpoint: Path | None,
    failed: Rows = (),
    targets: Sequence[str] = (),
) -> str:
    """Save the finished runs, which may have taken days, and say where they are.

    They replace nothing: a table that is there may hold more runs than these.
    """
    resume = f"\nRun the same command to resume from {checkpoint}." if checkpoint else ""
    if not len(points) or (checkpoint and not output):
        return resume
    # A run with the wrong number of results has failed, though the program finished it.
    shapes = [np.shape(value) for value in values]
    usual = max(dict.fromkeys(shapes), key=shapes.count)
    rows = [row for row, shape in enumerate(shapes) if shape == usual]
    points = np.array([*(points[row] for row in rows), *failed])
    values = np.array([*(values[row] for row in rows), *np.full((len(failed), *usual), np.nan)])
    problem = ""
    for path in map(unused_name, filter(None, (output, RESCUE_TABLE))):
        try:
            write_runs(names, points, values, path, targets)
        except InputError as error:
            problem = str(error)
        else:
            saved = f"Saved {count(len(points), 'finished run')} in {path}"
            return f"\n{saved}, for riesz mean or riesz study.{resume}"
    return f"\nThe finished runs could not be saved. {problem}{resume}"


def write_runs(
    names: list[str], points: Array, values: Array, path: Path, targets: Sequence[str] = ()
) -> None:
    """Write a row for each run: its inputs, and then its results, or "failed"."""
    columns, rows = dict(zip(names, points.T, strict=True)), values.reshape(len(values), -1).T
    stem = targets[0] if len(targets) == 1 else "result"
    numbered = [f"{stem}_{index + 1}" for index in range(len(rows))] if values.ndim > 1 else [stem]
    for name, column in zip(targets if len(targets) == len(rows) else numbered, rows, strict=True):
        parts = {"": column} if np.isrealobj(column) else {"_re": column.real, "_im": column.imag}
        for suffix, part in parts.items():
            failed = np.isnan(part)
            cells = np.where(failed, "failed", part.astype(object)) if failed.any() else part
            columns[unused(name + suffix, columns)] = cells
    try:
        files.write_table(columns, path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error
