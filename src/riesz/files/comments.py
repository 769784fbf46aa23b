"""Telling a comment from a row whose first cell starts like one, as `# 1` and `% off` do."""

from dataclasses import replace

import numpy as np

from riesz.files.records import COMMENT, EMPTY, VALUE, Records, pattern_of
from riesz.files.runs import clashes, usual_pattern


def with_marked_rows(records: Records) -> Records:
    """Give a pattern to each comment that has the cells of a row, where rows start with text.

    Where they start with a number, such a line is a row that was commented out.
    """
    if records.separator == " ":
        return records
    plain = records.patterns != ""
    marked = [i for i in np.flatnonzero(~plain) if COMMENT.match(records.texts[i])]
    if not marked or _usual(records.patterns[plain].tolist()).lstrip(EMPTY).startswith(VALUE):
        return records
    patterns = records.patterns.copy()
    patterns[marked] = [pattern_of(records.texts[i], records.separator) for i in marked]
    usual = _usual([pattern for pattern in patterns if len(pattern.strip(EMPTY)) > 1])

    def is_row(pattern: str) -> bool:
        alike = (VALUE in pattern) == (VALUE in usual) and len(pattern.strip(EMPTY)) > 1
        return alike and len(pattern) == len(usual) and not clashes(pattern, usual)

    # Of the comments that open a file, only those that lead straight into its rows can be rows.
    top = int(np.argmax(plain)) if plain.any() else len(plain) - 1
    while top and is_row(patterns[top]) and is_row(patterns[top - 1]):
        top -= 1
    patterns[[i for i in marked if i < top or not is_row(patterns[i])]] = ""
    return replace(records, patterns=patterns)


def _usual(patterns: list[str]) -> str:
    """The usual pattern of those that hold values, or else of all."""
    rows = [pattern for pattern in patterns if VALUE in pattern] or patterns
    return usual_pattern(np.array(rows, object)) if rows else ""
