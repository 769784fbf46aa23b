"""The library's messages, in the terms of the command line."""

import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from riesz.checks import Array
from riesz.errors import ConvergenceWarning, InputError

_SPELLINGS = {
    r"\brows of X do not follow the measure": "rows do not follow the inputs' law",
    r"\b(log|nonnegative)=True": r"--\1",
    r"\b(max|min)_evals=": r"--\1-evals ",
    r"\b(max|min)_evals\b": r"--\1-evals",
    r"(?<![-\w])([ar]tol)=": r"--\1 ",
    r"(?<![-\w])([ar]tol)\b": r"--\1",
    r"\bcall retry_failed\b": "pass --retry-failed",
    r"\bCall run or add first, or pass\b": "Make more runs, or pass",
    r"\bnoise= with": "--noise-column with",
    r"\b(noise|baseline|filter|regularization|method)=(?:[\"'](\w+)[\"'])?": r"--\1 \2",
}


def translate(message: str, lines: Array | None = None, inputs: Sequence[str] = ()) -> str:
    """Spell keyword arguments as options, rows as these lines of the file, and inputs by name.

    Examples
    --------
    >>> translate("See row 1 (counting from 0; x = 2). Raise max_evals=64.", [10, 11])
    'See line 11 (x = 2). Raise --max-evals 64.'
    """
    for pattern, spelling in _SPELLINGS.items():
        message = re.sub(pattern, spelling, message)
    if inputs:
        message = re.sub(
            r"(?<=input )(\d+) \(counting from 0\)", lambda i: inputs[int(i[1])], message
        )
        message = re.sub(r"\bx\[(\d+)\](?= [≥≤=] )", lambda i: inputs[int(i[1])], message)
    if lines is not None:

        def line(row: re.Match) -> str:
            return str(lines[int(row[0])])

        message = re.sub(r"(?<=\brow )\d+", line, message)
        message = re.sub(r"\brow (?=\d)", "line ", message)
        message = re.sub(r" \(counting from 0\)|counting from 0; ", "", message)
        rows = r"(?<=the next are )\[([\d, ]+)\]"
        message = re.sub(rows, lambda some: "lines " + re.sub(r"\d+", line, some[1]), message)
    return message


@contextmanager
def library_call(lines: Array | None = None) -> Iterator[None]:
    """Translate the library's errors. Its warning is silenced, as each report repeats it."""
    try:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            yield
    except InputError as error:
        error.args = (translate(str(error), lines),)
        raise
