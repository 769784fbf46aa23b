"""Runs of records that hold values and resemble one another."""

from collections import Counter
from typing import Any

import numpy as np

from riesz.checks import Array
from riesz.files.records import EMPTY, VALUE, WORD, Records


def find_runs(records: Records, content: Array) -> list[tuple[int, int]]:
    """Return the ranges of `content` that hold values.

    A run goes on over rows whose values are all missing, and over a repeat of its own header.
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
            if all(
                texts[i] == header or not clashes(patterns[i], usual) for i in range(last, start)
            ):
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
