"""Finding the tables in a text, among titles, settings and footers.

A block is a run of records that hold values. Its usual pattern says which columns hold values, and
a record that has a word in one of those *clashes*: it is a heading, a footer or a spoilt row.
"""

import re
from dataclasses import dataclass, replace

import numpy as np

from riesz.checks import Array
from riesz.errors import InputError
from riesz.files.headers import find_header, header_cells, numbers_the_columns
from riesz.files.records import EMPTY, VALUE, WORD, Records
from riesz.files.runs import clashes, find_runs, is_remark, usual_pattern
from riesz.files.totals import summary_rows

# Lists of settings, such as "Gain, 40", count for this much of a table with as many values.
SETTINGS_WEIGHT = 0.1
_DASHES = re.compile(r'[-\s,;|"]*-[-\s,;|"]*')


@dataclass(frozen=True)
class Block:
    """One table: the records that are its rows, and the one that holds its names, if any.

    For a workbook, `stored[line - 1, position]` is a cell with its type: see `cells.Cell`.
    """

    records: Records
    rows: Array
    header: int | None
    pattern: str
    title: str = ""
    stored: Array | None = None

    @property
    def names(self) -> list[str]:
        """The cells of the header."""
        if self.header is None:
            return []
        return header_cells(self.records, self.header, len(self.pattern))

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
    if not header_line:
        return _blocks_in(records, content, named=header_line is None)
    header = int(np.searchsorted(records.lines, header_line))
    if header >= content[-1] or records.lines[header] != header_line:
        raise InputError(f"--header is {header_line}, but no table starts on that line.")
    content = content[content > header]
    first = _blocks_in(records, content, named=False)[0]
    rows = _without_remarks(records, content[content <= first.rows[-1]], header, first.pattern)
    return [replace(first, rows=rows, header=header)] if len(rows) else []


def _blocks_in(records: Records, content: Array, named: bool) -> list[Block]:
    runs = find_runs(records, content)
    if not runs:  # Text alone: the first record of the usual width names the rest.
        usual = usual_pattern(records.patterns[content])
        first = [len(pattern) for pattern in records.patterns[content]].index(len(usual))
        header, rows = (content[first], content[first + 1 :]) if named else (None, content[first:])
        return [Block(records, rows, header, usual)] if len(rows) else []
    blocks, floor = [], 0
    ceilings = [start for start, _ in runs[1:]] + [len(content)]
    for (start, stop), ceiling in zip(runs, ceilings, strict=True):
        usual = usual_pattern(records.patterns[content[start:stop]])
        header, start = _top(records, content[:stop], start, usual, floor, named)
        rows = content[start : _bottom(records, content[:ceiling], start, stop, usual)]
        rows = _without_remarks(records, rows, header, usual)
        if len(rows):
            top = rows[0] if header is None else header
            titled = top > floor and records.patterns[top - 1].strip(EMPTY) == WORD
            title = "".join(records.cells(top - 1)) if titled else ""
            blocks.append(Block(records, rows, header, usual, title))
            floor = int(rows[-1]) + 1
    return blocks


def _without_remarks(records: Records, rows: Array, header: int | None, usual: str) -> Array:
    """The rows, less sentences and repeats of the header."""
    patterns = records.patterns[rows]
    for pattern in set(patterns):
        if is_remark(pattern, usual):
            patterns[patterns == pattern] = ""
    keep = patterns != ""
    return rows[keep if header is None else keep & (records.texts[rows] != records.texts[header])]


def _top(
    records: Records, content: Array, start: int, usual: str, floor: int, named: bool
) -> tuple[int | None, int]:
    """The header of a run and the place of its first row. Records before `floor` are taken."""
    patterns = records.patterns
    header = find_header(records, floor, int(content[start]), usual) if named else None
    if header is None:
        # The run may begin with settings, or with names of which some are numbers.
        while start + 1 < len(content) and not _belongs(patterns[content[start]], usual):
            if _is_spoilt_row(records, content[start], usual):
                break
            start += 1
        header = find_header(records, floor, int(content[start]), usual) if named else None
    if header is None:
        numbered = named and numbers_the_columns(records, content[start:])
        return (content[start], start + 1) if numbered else (None, start)
    # Rows whose values are all missing may come first. A row of dashes is a rule, or the units.
    while start and content[start - 1] > header and _belongs(patterns[content[start - 1]], usual):
        start -= 1
    if start + 1 < len(content) and _DASHES.fullmatch(records.texts[content[start]]):
        start += 1
    return header, start


def _bottom(records: Records, content: Array, start: int, stop: int, usual: str) -> int:
    """The place after the last row of a run, without its footer and its totals."""
    patterns = records.patterns
    while stop < len(content) and _belongs(pattern := patterns[content[stop]], usual):
        if 2 * pattern.count(WORD) < usual.count(WORD) + (len(usual) > 2):
            break  # One remark in an otherwise empty row is a footer.
        stop += 1
    # A footer clashes and has another width, or stands apart. A spoilt last row does neither.
    end = stop
    while end - 1 > start and clashes(patterns[content[end - 1]], usual):
        end -= 1
    for last in range(end, stop):
        apart = records.apart(content[last - 1], content[last])
        if apart or len(patterns[content[last]]) != len(usual):
            stop = last
            break
    return stop - summary_rows(records, content[start:stop], usual)


def _belongs(pattern: str, usual: str) -> bool:
    return len(pattern) == len(usual) and not clashes(pattern, usual)


def _is_spoilt_row(records: Records, index: int, usual: str) -> bool:
    """Whether each word that clashes has a fraction in it, as "about 0.5" has and no name does."""
    cells = zip(records.cells(index), records.patterns[index], usual, strict=False)
    words = [cell for cell, kind, wanted in cells if (kind, wanted) == (WORD, VALUE)]
    full = len(records.patterns[index]) == len(usual)
    return full and all(re.search(r"\d[.,]\d", word) for word in words)
