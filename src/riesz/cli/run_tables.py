"""Tables of runs that the user makes: reading their results, and adding points to run."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from riesz import files
from riesz.checks import Array
from riesz.cli.app import say
from riesz.cli.reading import Reading, find_columns, say_left_out
from riesz.errors import InputError
from riesz.files.names import listing, on_lines
from riesz.phrases import count

# A row is a known point if it is this close, in standard deviations: files get rounded.
SAME_POINT = 5e-3
NUMBERED = re.compile(r"result_\d+")  # as riesz itself names several results


class RunsInTable(NamedTuple):
    """The columns of the inputs and of the results. `y` is for the rows of `X` that are `done`."""

    table: "files.Table"
    columns: list[str]
    targets: list[str]
    X: Array
    done: Array
    y: Array


def read_runs(
    reading: Reading, path: str | Path, names: list[str], target: list[str] | None
) -> RunsInTable:
    """Each input names a column. Without a header, the inputs are the columns in order."""
    table = reading.read(path, *names, *(target or []))
    targets = find_columns(table, target)
    others = [name for name in table.variables if name not in targets]
    if table.has_header or any(map(str.isdecimal, names)) or len(others) < len(names):
        columns = [table.find(name) for name in names]
    else:
        columns = others[: len(names)]
    if len(set(columns)) < len(columns):
        raise InputError(f"Two inputs name one column of {path}. Give each its own.")
    targets = targets or [name for name in others if name not in columns]
    if not targets:
        raise InputError(f"{path} has no results yet. Add them as a column beside the inputs.")
    if not target and len(targets) > 1 and not all(map(NUMBERED.fullmatch, targets)):
        choices = listing(targets, between=" or ")
        raise InputError(f"Say which column holds the results: --target {choices}.")
    X = np.column_stack([table.numbers(column) for column in columns])
    return RunsInTable(table, columns, targets, X, *_results(table, targets))


def _results(table: "files.Table", targets: list[str]) -> tuple[Array, Array]:
    """Return the mask of the rows that have been run, and their results, with NaN for a failure.

    Empty results at the end are pending. Other blanks, NaN and "failed" are failures.
    """
    cells = [table.text(column) for column in targets]
    markers = {cell for column in cells for cell in column if cell.lower() == "failed"}
    y = np.column_stack([table.numbers_and_format(column, markers)[0] for column in targets])
    filled = np.any([column != "" for column in cells], axis=0)
    ran = np.logical_or.accumulate(filled[::-1])[::-1]
    what = " or ".join(map(repr, targets))
    if np.isnan(y).any(axis=1).all():
        raise InputError(f"{table.source} has no row with a value of {what}. Fill that column in.")
    say_left_out(table.lines[~ran], f"at the end as pending, with no value of {what} yet")
    if len(failed := table.lines[ran & np.isnan(y).any(axis=1)]):
        say(f"note: {count(len(failed), 'run')} failed ({on_lines(failed)}).")
    return ran, y[ran] if len(targets) > 1 else y[ran, 0]


def require_rewritable(table: "files.Table", output: Path, remedy: str) -> None:
    """Refuse to write a table over its own file, if that holds anything else."""
    if output.exists() and not table.rewritable:
        raise InputError(
            f"{output} holds more than a plain table, and rewriting it would lose the rest. "
            + remedy
        )


def append_points(table: "files.Table", columns: list[str], points: Array, output: Path) -> None:
    """Write the table's rows as they are, and then these points with no results."""
    old = np.column_stack([table.numbers(column) for column in columns])
    frame = table.verbatim().reindex(range(len(old) + len(points)))
    frame[columns] = np.vstack([old, points])
    files.write_table(frame, output, like=table)
