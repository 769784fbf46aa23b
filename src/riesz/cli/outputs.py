"""The files that a command writes."""

import itertools
from collections.abc import Callable
from pathlib import Path
from typing import Any

from riesz import plots
from riesz.cli.report import Report
from riesz.errors import InputError
from riesz.files.atomic import PathLike, as_path, replacing, require_writable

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


def unused_name(name: PathLike) -> Path:
    """This file name, or the first numbered one like it that would replace nothing."""
    path = as_path(name)
    real = path.resolve() if path.is_symlink() else path  # /dev/stdout is a link.
    stem, dot, suffixes = real.name.partition(".")
    numbered = (real.with_name(f"{stem}-{number}{dot}{suffixes}") for number in itertools.count(2))
    choices = itertools.chain([path], numbered)
    return next(choice for choice in choices if not (choice.is_file() and choice.stat().st_size))


def draw(figure: Callable[[], Any], path: Path | None, report: Report) -> None:
    """Save the figure, if one was asked for."""
    if path:
        with replacing(path) as draft:
            plots.save(figure(), draft)
        report.add("Figure", str(path))
