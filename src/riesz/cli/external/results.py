"""Reading a run's result from what it printed, or from a file that it wrote."""

import math
import os
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from riesz import files
from riesz.errors import InputError
from riesz.phrases import count
from riesz.study.runs.failure import RunFailed

# Only this many bytes are read, from the end of a program's output.
TAIL_BYTES = 2**20
# Text with commas that may be one number: 0,5 or 1,234.5 or 12,34,567 or 1.234,5.
_ONE_NUMBER = re.compile(
    r"[-+]?(\d+,\d+|[1-9]\d{0,2}(,\d{2,3})*,\d{3}(\.\d*)?|[1-9]\d{0,2}(\.\d{3})+,\d+)"
    r"([de][-+]?\d+)?",
    re.IGNORECASE,
)
# Fortran writes D for E, and drops the letter from an exponent of three digits.
_FORTRAN_EXPONENT = re.compile(r"(?<=[\d.])[dD]|(?<=[\d.])(?=[-+]\d{3}$)")


class MixedOutput(RunFailed):
    """Earlier runs were read in another way, and may have given a number that is no result."""

    everywhere = True


def read_results(
    path: Path, names: Sequence[str], ways: set[bool], *, is_log: bool
) -> float | list[float]:
    """Return the values that follow these names or else, of a log, its last line of numbers.

    Any other file of several lines is a table, whose columns the names pick. `ways` records whether
    runs had the names: one that lacks them may have ended on a line of residuals.
    """
    lines = last_lines(path)
    if not (lines or is_log):
        raise RunFailed(f"left {path.name} empty")
    labelled = [_labelled(name, lines) for name in names]
    missing = [name for name, text in zip(names, labelled, strict=True) if not text]
    if has_names := bool(names) and not missing:
        values = np.hstack([read_result([text]) for text in labelled]).tolist()
    elif True in ways:
        raise RunFailed(f"gave no {missing[0]} = …")
    elif is_log or len(lines) < 2:
        try:
            values = np.ravel(read_result(lines)).tolist()
        except RunFailed as failure:
            raise RunFailed(f"{failure}, or {missing[0]} = …" if names else failure) from None
    else:
        values = _of_table(path, names)
    if len(names) not in (0, 1, len(values)):
        raise RunFailed(f"gave {count(len(values), 'number')} for {len(names)} named results")
    ways.add(has_names)
    if len(ways) > 1:
        raise MixedOutput(
            f"gave {names[0]} = …, but others gave only numbers, which may be no results. Do not "
            "use those runs. Make the program end with a non-zero status if it has no result"
        )
    return values[0] if len(values) == 1 else values


def _labelled(name: str, lines: list[str]) -> str:
    r"""The text of the last value, or JSON list, with this name. It is empty if there is none.

    A name that follows another word, or is in other letter case, counts only if none fits better.

    Examples
    --------
    >>> _labelled("sag", ["sag = 1 mm", '{"max_sag": 3, "sag": 2.5e-3}', "allowed sag = 7"])
    '2.5e-3'
    """
    label = rf"""(?<!\w)([^\W\d]\w*[ .-])?({re.escape(name)})["']?\s*(?:[(\[][^)\]]*[)\]]\s*)?"""
    value = r"[=:]\s*(?:\[([^\]]*)\]|((?:[^\s,;}]|,(?=\d))+))"
    found = re.findall(label + value, "\n".join(lines), re.IGNORECASE)
    if not found:
        return ""
    before, _, several, one = max(found[::-1], key=lambda each: (not each[0], each[1] == name))
    if before and len(rivals := sorted({f"{each[0]}{name}".lower() for each in found})) > 1:
        raise RunFailed(f"gave {rivals[0]!r} and {rivals[1]!r}. Name one in full with --target")
    return one or " ".join(several.replace(",", " ").split())


def _of_table(path: Path, names: Sequence[str]) -> list[float]:
    """One row, or one column."""
    try:
        table = files.read_table(path, columns=names, tell=lambda _: None)
        values = np.array([table.numbers(table.find(name)) for name in names or table.names])
    except InputError as error:
        reason = str(error).replace(str(path.parent / "_")[:-1], "").rstrip(".")
        raise RunFailed(f"wrote a result that cannot be read: {reason}") from None
    if min(values.shape) > 1:
        raise RunFailed(
            f"wrote a table of {values.shape[1]} rows and {len(values)} columns in {path.name}. "
            "Its results must be one row, or the one column that --target names"
        )
    return values.ravel().tolist()


def last_lines(path: Path) -> list[str]:
    """Return the whole lines at the end of a file."""
    with path.open("rb") as file:
        start = file.seek(max(0, file.seek(0, os.SEEK_END) - TAIL_BYTES))
        lines = file.read().decode("utf-8-sig", "replace").rstrip().splitlines()
    return lines[1:] if start else lines


def read_result(lines: list[str]) -> float | list[float]:
    """Return the number, or the numbers, on the last line.

    Examples
    --------
    >>> read_result(["converged", "2.5D+01, 0.1234-100"])
    [25.0, 1.234e-101]
    """
    if not lines:
        raise RunFailed(f"printed no last line of up to {TAIL_BYTES:,} bytes to be its result")
    last = lines[-1].strip()
    # Not \s, which takes in the no-break spaces that some locales put between thousands.
    fields = re.split(r"[ \t]*(?:;|,(?=[ \t]))[ \t]*|[ \t]+,?", last)
    if unclear := next(filter(_ONE_NUMBER.fullmatch, fields), None):
        raise RunFailed(
            f"printed {unclear[:80]!r}, which is ambiguous: it may be one number or several. "
            "Print a decimal point, no thousands separators, and spaces between numbers"
        )
    try:
        numbers = [_number(part) for field in fields for part in field.split(",")]
    except ValueError:
        raise RunFailed(f"printed {last[:80]!r} last, where it must print only numbers") from None
    if not all(map(math.isfinite, numbers)):
        raise RunFailed(f"printed {last[:80]!r}, which is not finite")
    return numbers[0] if len(numbers) == 1 else numbers


def _number(text: str) -> float:
    # Fortran always prints a point, and 12-345 is more likely a range or a label.
    return float(_FORTRAN_EXPONENT.sub("e", text) if "." in text or "d" in text.lower() else text)
