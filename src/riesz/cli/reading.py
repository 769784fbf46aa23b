"""Reading a table for a command, and picking its columns and rows."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from typer import Argument, Option

from riesz import files
from riesz.checks import Array
from riesz.cli.app import say
from riesz.errors import InputError
from riesz.files.names import on_lines
from riesz.phrases import count

TableFile = Annotated[
    str,
    Argument(metavar="TABLE", help="A text table, an .xlsx file, or - for standard input."),
]
_MARKS = {"tab": "\t", "semicolon": ";", "bar": "|", "comma": ",", "space": " ", "point": "."}


@dataclass(frozen=True)
class Reading:
    """The options of every command that reads a table. They are needed only in doubtful cases."""

    block: Annotated[
        int | None, Option(metavar="N", help="The block or sheet to read, where there are several.")
    ] = None
    header: Annotated[
        int | None, Option(min=0, metavar="LINE", help="The line of the column names; 0 for none.")
    ] = None
    separator: Annotated[
        Literal["comma", "semicolon", "tab", "space", "bar"] | None,
        Option(metavar="NAME", help="comma, semicolon, tab, space or bar."),
    ] = None
    decimal: Annotated[
        Literal["point", "comma"] | None, Option(metavar="MARK", help="point or comma.")
    ] = None
    dates: Annotated[
        Literal["day-first", "month-first"] | None,
        Option(metavar="ORDER", help="day-first or month-first."),
    ] = None
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="An encoding other than Unicode or Latin-1.")
    ] = None

    def read(self, path: str | Path, *columns: str | None) -> "files.Table":
        """Read a table, from a block that has these columns, and pass on the reader's notes."""
        marks: dict[str, Any] = {
            name: _MARKS.get(getattr(self, name)) for name in ("separator", "decimal")
        }
        hints = files.Hints(**asdict(self) | marks)
        # An option may list several columns, or name one that has a comma.
        names = [part.strip() for item in columns if item for part in {item, *item.split(",")}]
        return files.read_table(path, hints, columns=names, tell=lambda note: say(f"note: {note}"))


def find_columns(table: "files.Table", wanted: list[str] | None) -> list[str]:
    """The columns that a repeated option names. One option may also list several, with commas."""
    parts = [[item] if item in table.names else item.split(",") for item in wanted or []]
    return list(dict.fromkeys(table.find(name.strip()) for part in parts for name in part))


def rows_with_values(table: "files.Table", filled: Array, what: str) -> Array:
    """Return the mask of rows to use, after saying which are left out."""
    if not filled.any():
        raise InputError(f"{table.source} has no row with a value of {what}. Fill that column in.")
    say_left_out(table.lines[~filled], f"with no value of {what}")
    return filled


def results_of_runs(table: "files.Table", targets: list[str]) -> tuple[Array, Array]:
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


def say_left_out(lines: Array, reason: str) -> None:
    """Say that the rows on these lines, if any, are not used."""
    if len(lines):
        say(f"note: Left out {count(len(lines), 'row')} {reason} ({on_lines(lines)}).")
