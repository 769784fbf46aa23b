"""Runs of records that hold values and resemble one another."""

from collections import Counter
from typing import Any

import numpy as np

from riesz.checks import Array
from riesz.files.numbers import parse_number
from riesz.files.records import EMPTY, VALUE, WORD, Records

# The rows on each side of a remark whose order shows whether the table goes on after it.
NEIGHBOURS = 8


def find_runs(records: Records, content: Array) -> list[tuple[int, int]]:
    """Return the ranges of `content` that hold values.

    A run goes on over rows whose values are all missing, over a repeat of its own header, and over
    a remark.
    """
    patterns, texts = records.patterns[content], records.texts[content]
    valued = {pattern: VALUE in pattern or WORD not in pattern for pattern in set(patterns)}
    edges = np.diff(np.array([False, *map(valued.get, patterns), False]).astype(int))
    runs: list[Any] = []
    usual = ""
    for start, stop in zip(np.flatnonzero(edges > 0), np.flatnonzero(edges < 0), strict=True):
        if runs and _resembles(patterns[start], usual):
            first, last = runs[-1]
            header = texts[first - 1] if first else None
            gap = [i for i in range(last, start) if texts[i] != header]
            gap = [content[i] for i in gap if clashes(patterns[i], usual)]
            if not gap or _goes_on(records, content[first:last], gap, content[start:stop]):
                runs[-1] = first, stop
                continue
        cuts = start + _changes_of_width(patterns[start:stop], records.lines[content[start:stop]])
        runs += zip([start, *cuts], [*cuts, stop], strict=True)
        usual = usual_pattern(patterns[runs[-1][0] : stop])
    return runs


def usual_pattern(patterns: Array) -> str:
    """Return, for the commonest width, the kind of cell that each column mostly holds."""
    counts = Counter(patterns.tolist())
    widths: Counter[int] = Counter()
    for pattern, count in counts.items():
        widths[len(pattern)] += count * (1 + pattern.count(VALUE))
    width = widths.most_common(1)[0][0]
    fitting = {pattern: count for pattern, count in counts.items() if len(pattern) == width}
    kinds = np.array(list(fitting)).view("U1").reshape(-1, width)
    values, words = (np.array(list(fitting.values())) @ (kinds == kind) for kind in (VALUE, WORD))
    return "".join(np.where(words > values, WORD, np.where(values > 0, VALUE, EMPTY)))


def clashes(pattern: str, usual: str) -> bool:
    """Whether a record has a word in a column of values."""
    return (WORD, VALUE) in zip(pattern, usual, strict=False)


def is_remark(pattern: str, usual: str) -> bool:
    """Whether a record among rows is a sentence, such as "lamp changed at 12:30", and no row."""
    prose = len(pattern) != len(usual) and pattern.startswith(2 * WORD) and usual[0] == VALUE
    return prose or (VALUE not in pattern and clashes(pattern, usual))


def _goes_on(records: Records, before: Array, gap: list[int], after: Array) -> bool:
    """Whether the words between two runs are remarks in one table, and not the top of another."""
    old, new = (_first_column(records, rows) for rows in (before[-NEIGHBOURS:], after[:NEIGHBOURS]))
    if _in_order(old) and _in_order(new):  # The abscissa either goes on or starts again.
        return _in_order(old + new) and len(old + new) > 2
    width = len(records.patterns[after[0]])
    names = any(len(set(records.cells(index)) - {""}) >= width > 1 for index in gap)
    return len(before) > 1 and not (names or records.apart(before[-1], gap[0]))


def _first_column(records: Records, rows: Array) -> list[float]:
    cells = (records.cells(row)[0] for row in rows)
    return [(parse_number(c, ".") or parse_number(c, ",") or [np.nan])[0] for c in cells]


def _in_order(values: list[float]) -> bool:
    rising = sorted(set(values))
    return bool(np.isfinite(values).all()) and values in (rising, rising[::-1])


def _resembles(pattern: str, usual: str) -> bool:
    alike = (WORD in usual) == (WORD in pattern) or EMPTY in pattern
    return len(pattern) == len(usual) and alike and not clashes(pattern, usual)


def _changes_of_width(patterns: Array, lines: Array) -> Array:
    """The places where an empty line parts two rows of one width from two of another."""
    cuts = []
    for place in 2 + np.flatnonzero(np.diff(lines[1:-1]) > 1):
        a, b, c, d = map(len, patterns[place - 2 : place + 2])
        if a == b != c == d:
            cuts.append(place)
    return np.array(cuts, int)
