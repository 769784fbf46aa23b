"""The options that several commands share, and the decorator that makes a command."""

import functools
import inspect
import itertools
import os
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Option

from riesz import files, plots
from riesz.checks import Array
from riesz.cli.app import say
from riesz.cli.report import Report, count
from riesz.errors import InputError
from riesz.files.atomic import as_path, replacing, require_writable
from riesz.files.names import listing

Seed = Annotated[int, Option(min=0, metavar="N", help="The same seed gives the same result.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Confidence = Annotated[float, Option(metavar="LEVEL", help="The level of the intervals.")]
Plot = Annotated[Path | None, Option(metavar="FILE", help="Draw a figure: .png, .pdf or .svg.")]
Inputs = Annotated[
    list[str] | None,
    Option(
        "--input",
        "-i",
        metavar="NAME=LAW",
        help="An input and its law: uniform(low,high), normal(mean,sd), or any scipy.stats name "
        "with keywords, such as gamma(a=2,scale=3). Repeat for each input.",
    ),
]
Filter = Annotated[
    str,
    Option(
        metavar="NAME",
        help="tikhonov, iterated_tikhonov, cutoff, landweber, nu or conjugate_gradient.",
    ),
]
Regularization = Annotated[
    str,
    Option(metavar="RULE", help="A number, auto, evidence, loo, gcv, holdout, lcurve, and so on."),
]
TableFile = Annotated[
    str,
    typer.Argument(metavar="TABLE", help="A text table, an .xlsx file, or - for standard input."),
]

_MARKS = {"tab": "\t", "semicolon": ";", "bar": "|", "comma": ",", "space": " ", "point": "."}
_FIGURE_SUFFIXES = (".png", ".pdf", ".svg", ".eps", ".jpg", ".jpeg", ".tif", ".tiff")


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

    def read(self, path: str | Path) -> "files.Table":
        """Read a table, and pass on whatever the reader has to say about it."""
        marks: dict[str, Any] = {
            name: _MARKS.get(getattr(self, name)) for name in ("separator", "decimal")
        }
        hints = files.Hints(**asdict(self) | marks)
        return files.read_table(path, hints, tell=lambda note: say(f"note: {note}"))


def command(function: Callable[..., Report]) -> Callable[..., None]:
    """Add --json, spread a `reading` parameter into its options, and print the returned report."""
    own = dict(inspect.signature(function).parameters)
    shared = dict(inspect.signature(Reading).parameters) if own.pop("reading", None) else {}

    @functools.wraps(function)
    def run(json: bool, **options: Any) -> None:
        if shared:
            options["reading"] = Reading(**{name: options.pop(name) for name in shared})
        report = function(**options)
        print(report.as_json() if json else report.as_text())
        if not report.converged:
            raise typer.Exit(1)

    flag = inspect.Parameter("json", inspect.Parameter.KEYWORD_ONLY, default=False, annotation=Json)
    parameters = [p.replace(kind=flag.kind) for p in (*own.values(), flag, *shared.values())]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def check_outputs(*outputs: Path | None, plot: Path | None = None, inputs: tuple = ()) -> None:
    """Refuse, before any work, outputs that cannot be written or would replace another file."""
    if plot and plot.suffix.lower() not in _FIGURE_SUFFIXES:
        raise InputError(f"Cannot tell the format of {plot}. End its name in .png, .pdf or .svg.")
    taken = [as_path(path) for path in inputs if path]
    for output in map(require_writable, filter(None, (*outputs, plot))):
        if output.name == "-":
            raise InputError("- is not a file. Name one, or /dev/stdout.")
        for other in taken:
            both_exist = output.exists() and other.exists()
            if (
                os.path.samefile(output, other)
                if both_exist
                else output.resolve() == other.resolve()
            ):
                raise InputError(f"Writing {output} would replace {other}. Choose another name.")
        taken.append(output)


def unused_name(name: str) -> Path:
    """This file name, or the first numbered one like it that would replace nothing."""
    path = Path(name)
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
    return next(choice for choice in itertools.chain([path], numbered) if not choice.exists())


def number_or_name(text: str) -> float | str:
    """The value of an option that takes either."""
    try:
        return float(text)
    except ValueError:
        return text


def find_columns(table: "files.Table", wanted: list[str] | None) -> list[str]:
    """The columns that a repeated option names. One option may also list several, with commas."""
    parts = [[item] if item in table.names else item.split(",") for item in wanted or []]
    return list(dict.fromkeys(table.find(name.strip()) for part in parts for name in part))


def draw(figure: Callable[[], Any], path: Path | None, report: Report) -> None:
    """Save the figure, if one was asked for."""
    if path:
        with replacing(path) as draft:
            plots.save(figure(), draft)
        report.add("Figure", str(path))


def rows_with_values(table: "files.Table", filled: Array, what: str) -> Array:
    """Return the mask of rows to use, after saying which are left out."""
    if not filled.any():
        raise InputError(f"{table.source} has no row with a value of {what}. Fill that column in.")
    if len(lines := table.lines[~filled]):
        place = f"line{'s' * (len(lines) > 1)} {listing(lines, 5)}"
        say(f"note: Left out {count(len(lines), 'row')} with no value of {what} ({place}).")
    return filled
