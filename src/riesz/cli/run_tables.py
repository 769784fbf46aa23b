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
from riesz.files.names import MOST_LISTED, listing, on_lines
from riesz.phrases import count

# A row is a known point if it is this close, in standard deviations: files get rounded.
SAME_POINT = 5e-3
NUMBERED = re.compile(r"(.+)_\d+")  # as riesz itself names the values of a series
FAILURE = re.compile(r"fail(ed|ure)?|error|crash(ed)?|timed? ?-?out|diverged", re.IGNORECASE)


class RunsInTable(NamedTuple):
    """The columns of the inputs and of the results. `y` is for the rows of `X` that are `done`."""

    table: "files.Table"
    columns: list[str]
    targets: list[str]
    X: Array
    done: Array
    y: Array


def read_runs(
    reading: Reading,
    path: str | Path,
    names: list[str],
    target: list[str] | None,
    *,
    need_results: bool = True,
) -> RunsInTable:
    """Each input names a column. Without a header, the inputs are the columns in order."""
    table = reading.read(path, *names, *(target or []))
    series = [n for n in table.names if n not in names and [_stem(n)] == target]
    is_series = series and _stem(series[0]) not in table.names
    targets = series if is_series else find_columns(table, target)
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
    if not target and len(targets) > 1 and set(map(_stem, targets)) != {"result"}:
        choices = listing(targets, between=" or ")
        raise InputError(f"Say which column holds the results: --target {choices}.")
    X = np.column_stack([table.numbers(column) for column in columns])
    done, y = _results(table, targets)
    if need_results and np.isnan(y).any(axis=tuple(range(1, y.ndim))).all():
        what = listing(list(map(repr, targets)), MOST_LISTED, " or ")
        raise InputError(f"{table.source} has no row with a value of {what}. Fill that column in.")
    return RunsInTable(table, columns, targets, X, done, y)


def _stem(name: str) -> str | None:
    return found[1] if (found := NUMBERED.fullmatch(name)) else None


def _results(table: "files.Table", targets: list[str]) -> tuple[Array, Array]:
    """Return the mask of the rows that have been run, and their results, with NaN for a failure.

    Empty results at the end are pending. Other blanks, NaN and words for it are failures.
    """
    cells = [table.text(column) for column in targets]
    markers = {cell for column in cells for cell in column if FAILURE.fullmatch(cell)}
    try:
        y = np.column_stack([table.numbers_and_format(column, markers)[0] for column in targets])
    except InputError as error:  # To remove a failed run would bias every answer.
        raise InputError(str(error).replace("remove the row", "write failed")) from None
    filled = np.any([column != "" for column in cells], axis=0)
    ran = np.logical_or.accumulate(filled[::-1])[::-1]
    what = listing(list(map(repr, targets)), MOST_LISTED, " or ")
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
