"""Running a program for `riesz integrate`, and keeping the runs that finish."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

import riesz
from riesz import files
from riesz.checks import Array
from riesz.cli.app import say
from riesz.cli.outputs import unused_name
from riesz.cli.program import Program
from riesz.cli.report import count
from riesz.errors import InputError
from riesz.files.names import unused


def drive(
    program: Program, solve: Callable, jobs: int, output: Path | None, checkpoint: Path | None
) -> Any:
    """Integrate the program, and leave none of its runs going or lost if that is interrupted."""
    with ThreadPoolExecutor(jobs) as pool:
        try:
            return solve(program, vectorized=False, executor=pool)
        except riesz.EvaluationError as error:
            failures = program.failures
            accounts = (text for x, text in failures if np.array_equal(x, error.point))
            others = f"\n{count(len(failures), 'run')} failed." if len(failures) > 1 else ""
            kept = _keep(program.names, error.points, error.values, output, checkpoint)
            raise InputError(f"{next(accounts, error)}{others}{kept}") from None
        except KeyboardInterrupt:
            program.stop()
            points, values = zip(*program.finished, strict=True) if program.finished else ((), ())
            kept = _keep(program.names, points, values, None if checkpoint else output, checkpoint)
            say(f"Interrupted.{kept}")
            raise
        finally:
            program.stop()


def _keep(
    names: list[str], points: Array, values: Array, output: Path | None, checkpoint: Path | None
) -> str:
    """Save the finished runs, which may have taken days, and say where they are."""
    resume = f"\nRun the same command to resume from {checkpoint}." if checkpoint else ""
    if not len(points) or (checkpoint and not output):
        return resume
    path = output or unused_name("riesz-runs.csv")
    try:
        write_runs(names, np.array(points), np.array(values), path)
    except InputError as error:
        return f"\nThe finished runs could not be saved. {error}"
    return f"\nSaved {count(len(points), 'finished run')} in {path}, for riesz mean.{resume}"


def write_runs(names: list[str], points: Array, values: Array, path: Path) -> None:
    """Write a row for each run: its inputs, and then its results."""
    columns = dict(zip(names, points.T, strict=True))
    for index, column in enumerate(values.reshape(len(values), -1).T, 1):
        name = f"result_{index}" if values.ndim > 1 else "result"
        parts = {"": column} if np.isrealobj(column) else {"_re": column.real, "_im": column.imag}
        for suffix, part in parts.items():
            columns[unused(name + suffix, columns)] = part
    files.write_table(columns, path)
