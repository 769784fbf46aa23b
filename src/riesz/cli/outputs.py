"""The files that a command writes."""

import itertools
from collections.abc import Callable
from pathlib import Path
from typing import Any

from riesz import plots
from riesz.cli.report import Report
from riesz.errors import InputError
from riesz.files.atomic import as_path, replacing, require_writable

_FIGURE_SUFFIXES = (".png", ".pdf", ".svg", ".eps", ".jpg", ".jpeg", ".tif", ".tiff")


def check_outputs(*outputs: Path | None, plot: Path | None = None, inputs: tuple = ()) -> None:
    """Refuse, before any work, outputs that cannot be written or would replace another file."""
    if plot and plot.suffix.lower() not in _FIGURE_SUFFIXES:
        raise InputError(f"Cannot tell the format of {plot}. End its name in .png, .pdf or .svg.")
    taken = [as_path(path) for path in inputs if path]
    for output in map(require_writable, filter(None, (*outputs, plot))):
        if output.name == "-":
            raise InputError("- is not a file. Name one, or /dev/stdout.")
        for other in taken:
            if _is_same_file(output, other):
                raise InputError(f"Writing {output} would replace {other}. Choose another name.")
        taken.append(output)


def _is_same_file(a: Path, b: Path) -> bool:
    return a.samefile(b) if a.exists() and b.exists() else a.resolve() == b.resolve()


def unused_name(name: str) -> Path:
    """This file name, or the first numbered one like it that would replace nothing."""
    path = Path(name)
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
    return next(choice for choice in itertools.chain([path], numbered) if not choice.exists())


def draw(figure: Callable[[], Any], path: Path | None, report: Report) -> None:
    """Save the figure, if one was asked for."""
    if path:
        with replacing(path) as draft:
            plots.save(figure(), draft)
        report.add("Figure", str(path))
