"""Splitting text into records and cells, and telling what kind each cell is."""

import csv
import functools
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from riesz.checks import Array
from riesz.errors import InputError
from riesz.files.numbers import CONSTANTS, is_blank, is_number

# In order of precedence. A space stands for any run of spaces and tabs.
SEPARATORS = ("\t", ";", "|", ",", " ")
# A character that the text never holds, as the separator of a table of one column.
ONE_COLUMN = "\x1f"
# The kinds of cell. A record's pattern has one of these letters for each cell.
VALUE, WORD, BLANK, EMPTY = "v", "w", "b", "_"
# The stretch that shows that a file is text, and its separator: more than an instrument's header.
SAMPLE_CHARACTERS = 40_000
# Bytes shortened at a time, which bounds the temporaries.
_PIECE = 2**22

COMMENT = re.compile(r"\s*(?:(?:#+|%+|//|!)(?:\s+|$)|```|;\*)")
# A date, a time or a number with marks between its digits, once the digits are cut to 0.
_VALUE_SHAPE = re.compile(r"[-+($]*0(?:[.,:/+T '’]+0)*[Z)]?")
_QUOTED = re.compile(r'(?<![^\n\t;|, ])"(?:[^"]|"")*+"(?![^\n\t;|, ])')
_REMARK_AFTER_NUMBERS = re.compile(r"^([-+\d.,eE \t]*\d) +#.*", re.MULTILINE)
_NAME_OVER_DECIMAL_COMMAS = re.compile(r"[^\s,;|]+(?:\n+-?\d+(?:,\d+)?)++\s*")


@dataclass(frozen=True)
class Records:
    """The records of a text that are not empty, each with its line number and its pattern."""

    texts: Array
    lines: Array
    patterns: Array
    separator: str

    def cells(self, index: int) -> list[str]:
        """The cells of one record."""
        return split(self.texts[index], self.separator)

    def apart(self, earlier: int, later: int) -> bool:
        """Whether a line stands between two records, of which the first may span several."""
        return self.lines[later] - self.lines[earlier] > 1 + self.texts[earlier].count("\n")


def split(record: str, separator: str) -> list[str]:
    """Return the cells of a record, without their quotes and surrounding spaces."""
    if separator == " ":
        record = record.strip().replace("\t", " ")
    if '"' not in record:
        cells = record.split(separator)
        return [cell.strip() for cell in cells if cell or separator != " "]
    try:
        cells = next(csv.reader([record], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        cells = record.split(separator)
    return [cell.strip() for cell in cells]


def is_filled(position: int, patterns: Iterable[str]) -> bool:
    """Whether any of these patterns has a cell at this position that is not empty."""
    return any(pattern[position : position + 1].strip(EMPTY) for pattern in patterns)


def find_separator(text: str) -> str:
    """Return the separator under which rows of one width account for the most digits."""
    if declared := re.match(r'"?sep=(.)"?\n', text):
        return declared[1]
    if _NAME_OVER_DECIMAL_COMMAS.fullmatch(text):
        return ONE_COLUMN
    opening = _QUOTED.sub(lambda cell: cell[0].replace("\n", " "), text[:SAMPLE_CHARACTERS])
    lines = opening.split("\n")
    if len(text) > 2 * SAMPLE_CHARACTERS:
        middle = len(text) // 2
        lines += text[middle : middle + SAMPLE_CHARACTERS].split("\n")[1:-1]
    lines = [line for line in lines if line.strip()]
    lines = [line for line in lines if not COMMENT.match(line)] or lines
    return max((*SEPARATORS, ONE_COLUMN), key=lambda separator: _merit(lines, separator))


def _merit(lines: list[str], separator: str) -> tuple[int, bool]:
    """The most digits in rows of one width; and, for ties, whether most rows share a width."""
    digits: Counter[int] = Counter()
    rows: Counter[int] = Counter()
    for line in lines:
        cells = split(line, separator)
        if len(cells) == 1 and separator != ONE_COLUMN:
            continue
        numbers = [cell for cell in cells if is_number(cell)]
        # Spaces also stand between the words of a cell, and in settings such as "Gain: 40".
        if separator == " " and len(numbers) < len(cells) and re.search(r"[,;|\t]|[:=] ", line):
            continue
        rows[len(cells)] += 1
        digits[len(cells)] += sum(map(str.isdigit, "".join(numbers)))
    return max(digits.values(), default=0), 2 * max(rows.values(), default=0) > len(lines)


def read_records(text: str, separator: str) -> Records:
    """Split a text into records. A comment has an empty pattern."""
    if separator == " " and " #" in text:
        text = _REMARK_AFTER_NUMBERS.sub(r"\1", text)
    texts, shapes = text.split("\n"), _shapes(text)
    starts = np.arange(len(texts))
    if '"' in text and any(shape.count('"') % 2 for shape in set(shapes)):
        starts = _record_starts(texts, separator)
        spans = list(zip(starts, [*starts[1:], len(texts)], strict=True))
        texts, shapes = (["\n".join(lines[a:b]) for a, b in spans] for lines in (texts, shapes))
    kind = functools.cache(_kind)
    known: dict[str, str | None] = {}
    for shape in set(shapes):
        pattern = "".join(map(kind, split(shape, separator)))
        if COMMENT.match(shape):
            known[shape] = ""
        else:
            known[shape] = pattern if pattern.strip(EMPTY) else None
    patterns = np.array([known[shape] for shape in shapes], dtype=object)
    filled = np.not_equal(patterns, np.array(None))
    return Records(np.array(texts, object)[filled], starts[filled] + 1, patterns[filled], separator)


def pattern_of(record: str, separator: str) -> str:
    """Return the kind of each cell of one record."""
    return "".join(map(_kind, split("\n".join(_shapes(record)), separator)))


def _shapes(text: str) -> list[str]:
    """Each line with its signed whole numbers cut to one 0, so that few distinct lines remain."""
    zeros = text.encode().translate(bytes.maketrans(b"123456789", b"0" * 9))
    shortened = []
    for start in range(0, len(zeros), _PIECE):
        piece = np.frombuffer(zeros[start : start + _PIECE + 1] + b"\0", np.uint8)[: _PIECE + 1]
        here, following = piece[:-1], piece[1:]
        spare = (following == ord("0")) & ((here == ord("0")) | (here == ord("-")))
        shortened.append(here[~spare].tobytes())
    return b"".join(shortened).decode().split("\n")


def _kind(shape: str) -> str:
    if is_blank(shape):
        return BLANK if shape else EMPTY
    if shape.lower() in CONSTANTS or _VALUE_SHAPE.fullmatch(shape) or is_number(shape):
        return VALUE
    return WORD


def _record_starts(lines: list[str], separator: str) -> Array:
    """Where each record starts, given that a quoted cell may hold line breaks."""
    starts, resume = [], 0
    for number, line in enumerate(lines):
        if number < resume:
            continue
        starts.append(number)
        if line.count('"') % 2:
            comment = COMMENT.match(line)
            if comment and (separator == " " or f'{separator}"' not in line):
                continue  # Otherwise it may be a row whose first cell starts like a comment.
            following = (lines[i] + "\n" for i in range(number, len(lines)))
            reader = csv.reader(following, delimiter=separator, skipinitialspace=True, strict=True)
            try:
                next(reader)
            except csv.Error:
                if comment:
                    continue
                raise InputError(
                    f"line {number + 1} opens a quote that is not closed. Close or remove it."
                ) from None
            resume = number + reader.line_num
    return np.array(starts)
