"""Finding the tables in a text, among titles, settings and footers.

A block is a run of records that hold values. Its usual pattern says which columns hold values, and
a record that has a word in one of those *clashes*: it is a heading, a footer or a spoilt row.
"""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from riesz.checks import Array
from riesz.errors import InputError
from riesz.files.headers import find_header, header_cells
from riesz.files.records import EMPTY, VALUE, WORD, Records

# Lists of settings, such as "Gain, 40", count for this much of a table with as many values.
SETTINGS_WEIGHT = 0.1
_TOTAL = re.compile(
    r"\W*(?:(?:grand |sub)?totals?|sum|summe|gesamt|totale|mean|average)\W*(?:[\t,;| ]|$)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Block:
    """One table: the records that are its rows, and the one that holds its names, if any."""

    records: Records
    rows: Array
    header: int | None
    names: list[str]
    pattern: str
    title: str = ""

    @property
    def settings(self) -> bool:
        """Whether this looks like a list of named settings rather than data."""
        pairs = self.pattern.rstrip(EMPTY) == WORD + VALUE
        return pairs or (self.pattern.startswith(WORD) and self.header is None)

    @property
    def weight(self) -> float:
        """How much data it holds."""
        values = len(self.rows) * max(self.pattern.count(VALUE), 1)
        return values * (SETTINGS_WEIGHT if self.settings else 1)


def find_blocks(records: Records, header_line: int | None = None) -> list[Block]:
    """Return the blocks in order. `header_line` names the line above the only one; 0 means none."""
    content = np.flatnonzero(records.patterns != "")
    if header_line:
        (found,) = np.nonzero(records.lines == header_line)
        if not len(found) or found[0] >= content[-1]:
            raise InputError(f"--header is {header_line}, but no table starts on that line.")
        content = content[content > found[0]]
    runs = _runs(records, content)
    if not runs and len(content):  # Text alone: the first record of the usual width names the rest.
        widths = np.array([len(pattern) for pattern in records.patterns[content]])
        first = int(np.argmax(widths == np.bincount(widths).argmax()))
        first += header_line is None
        if first == len(content):
            return []
        header = int(content[first - 1]) if header_line is None else None
        pattern = _usual_pattern(records, content[first:])
        blocks = [
            Block(records, content[first:], header, header_cells(records, header, 0), pattern)
        ]
    else:
        blocks, floor = [], 0
        for start, stop in runs:
            ceiling = runs[len(blocks) + 1][0] if len(blocks) + 1 < len(runs) else len(content)
            block = _block(records, content[:ceiling], start, stop, floor, header_line is None)
            blocks.append(block)
            floor = int(block.rows[-1]) + 1
    if header_line:
        block = blocks[0]
        names = header_cells(records, int(found[0]), len(block.pattern))
        return [Block(records, block.rows, int(found[0]), names, block.pattern)]
    return blocks


def _runs(records: Records, content: Array) -> list[tuple[int, int]]:
    """The ranges of `content` that hold values, joined over rows whose values are all missing."""
    patterns = records.patterns[content]
    valued = {p: VALUE in p or WORD not in p for p in set(patterns)}
    edges = np.diff(np.array([False, *map(valued.get, patterns), False]).astype(int))
    runs: list[tuple[int, int]] = []
    usual = ""
    for start, stop in zip(np.flatnonzero(edges > 0), np.flatnonzero(edges < 0), strict=True):
        if runs and len(patterns[start]) == len(usual):
            gap = range(runs[-1][1], start)
            above = records.texts[content[runs[-1][0] - 1]] if runs[-1][0] else None
            alike = (WORD in usual) == (WORD in patterns[start]) or EMPTY in patterns[start]
            if (
                alike
                and not _clashes(patterns[start], usual)
                and all(
                    records.texts[content[i]] == above or not _clashes(patterns[i], usual)
                    for i in gap
                )
            ):
                runs[-1] = (runs[-1][0], stop)
                continue
        # An empty line between rows of two widths also parts two blocks.
        for cut in start + 1 + np.flatnonzero(np.diff(records.lines[content[start:stop]]) > 1):
            widths = [len(pattern) for pattern in patterns[max(cut - 2, start) : cut + 2]]
            if (
                len(widths) == 4
                and cut + 1 < stop
                and widths[0] == widths[1] != widths[2] == widths[3]
            ):
                runs.append((start, cut))
                start = cut
        runs.append((start, stop))
        usual = _usual_pattern(records, content[start:stop])
    return runs


def _block(
    records: Records, content: Array, start: int, stop: int, floor: int, named: bool
) -> Block:
    """Settle where a run begins and ends, and find its names. Records before `floor` are taken."""
    patterns, lines = records.patterns, records.lines
    usual = _usual_pattern(records, content[start:stop])
    width = len(usual)

    def belongs(index: int) -> bool:
        return len(patterns[index]) == width and not _clashes(patterns[index], usual)

    header = find_header(records, floor, int(content[start]), usual) if named else None
    if header is None:
        while start + 1 < stop and not belongs(content[start]):
            start += 1
        header = find_header(records, floor, int(content[start]), usual) if named else None
    while (
        header is not None and start and content[start - 1] > header and belongs(content[start - 1])
    ):
        start -= 1
    while (
        stop < len(content)
        and belongs(content[stop])
        and patterns[content[stop]].count(WORD) >= width / 2
    ):
        stop += 1
    # A footer clashes and has another width, or stands apart. A spoilt last row does neither.
    end = stop
    while end - 1 > start and _clashes(patterns[content[end - 1]], usual):
        end -= 1
    for last in range(end, stop):
        apart = lines[content[last]] - lines[content[last - 1]] > 1
        if apart or len(patterns[content[last]]) != width:
            stop = last
            break
    while stop - 1 > start and _is_total(records, content[start:stop]):
        stop -= 1
    rows = content[start:stop]
    if header is not None:
        rows = rows[records.texts[rows] != records.texts[header]]
    top = rows[0] if header is None else header
    title = records.cells(top - 1) if top > floor and patterns[top - 1].strip(EMPTY) == WORD else []
    return Block(records, rows, header, header_cells(records, header, width), usual, "".join(title))


def _usual_pattern(records: Records, rows: Array) -> str:
    """For the commonest width, the kind of cell that each column mostly holds."""
    counts = Counter(records.patterns[rows].tolist())
    widths: Counter[int] = Counter()
    for pattern, count in counts.items():
        widths[len(pattern)] += count * (1 + pattern.count(VALUE))
    width = widths.most_common(1)[0][0]
    fitting = [pattern for pattern in counts if len(pattern) == width]
    kinds = np.array(fitting).view("U1").reshape(-1, width)
    values, words = (np.array([counts[p] for p in fitting]) @ (kinds == k) for k in (VALUE, WORD))
    return "".join(np.where(words > values, WORD, np.where(values > 0, VALUE, EMPTY)))


def _clashes(pattern: str, usual: str) -> bool:
    return (WORD, VALUE) in zip(pattern, usual, strict=False)


def _is_total(records: Records, rows: Array) -> bool:
    """Whether the last row is labelled as a total, unlike the rows above it."""
    *above, last = records.texts[rows[-20:]]
    return bool(_TOTAL.match(last)) and sum(bool(_TOTAL.match(text)) for text in above) <= 1
