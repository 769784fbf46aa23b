"""Reading a table for a command, and picking its columns and rows."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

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


def say_left_out(lines: Array, reason: str) -> None:
    """Say that the rows on these lines, if any, are not used."""
    if len(lines):
        say(f"note: Left out {count(len(lines), 'row')} {reason} ({on_lines(lines)}).")
