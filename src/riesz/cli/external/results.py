"""Reading a run's result from what it printed."""

import math
import os
import re
from pathlib import Path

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


class RunFailed(Exception):
    """One run gave no result. The message completes the sentence "A run ..."."""


def last_lines(path: Path) -> list[str]:
    """Return the whole lines at the end of a file."""
    with path.open("rb") as file:
        start = file.seek(max(0, file.seek(0, os.SEEK_END) - TAIL_BYTES))
        lines = file.read().decode(errors="replace").rstrip().splitlines()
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
