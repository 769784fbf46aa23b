"""Finding the record that names a table's columns."""

import re
from itertools import pairwise

from riesz.checks import Array
from riesz.errors import InputError
from riesz.files.numbers import is_number
from riesz.files.records import COMMENT, EMPTY, VALUE, WORD, Records, split
from riesz.files.runs import clashes

# The names stand at most this many records above the data, comments aside.
REACH = 4
_YEAR = re.compile(r"(?:19|20)[0-9][0-9]")
UNIT = re.compile(
    r"[(\[].*[)\]]|[-=:]+|[%°$€£]|°?[CF]"
    r"|(?:[pnuµμmckMG]?(?:[smglLVAWNJKΩ]|Hz|Pa|Ohm|mol)[23²³]?/?){1,3}"
    r"|a\.?u\.?|sec|min|h|deg|rad|counts?|units?|ppm|rpm|bar|psi|ft|lbs?|USD|EUR|GBP|CHF"
)


# What may part names that the separator does not: wide gaps, marks, or spaces outside a unit.
_GAPS = (r"\s{2,}|\t", r"\s*[,;]\s*", r"\s+(?![(\[\s])(?![^(\[]*[)\]])")


def find_header(records: Records, floor: int, first_row: int, usual: str) -> int | None:
    """Return the record from `floor` on that names the columns of the rows below, if one does."""
    width = max(len(usual.rstrip(EMPTY)), 1)
    above, comment = [], None
    for index in range(first_row - 1, floor - 1, -1):
        if records.patterns[index]:
            above.append(index)
        elif not above and comment is None and header_cells(records, index, width):
            comment = index
        if len(above) == REACH:
            break
    fitting = [index for index in above if _fits(records, index, usual, width)]
    if fitting:
        # The nearest wins, unless it gives the units of the names above it.
        most = (len(usual) - usual.count(EMPTY)) * 2 / 3
        return max(fitting, key=lambda index: _name_count(records, index, width) > most)
    if comment is not None and _fits(records, comment, usual, width):
        cells = header_cells(records, comment, width)
        remark = any(is_number(cell) or cell.endswith((":", "=")) for cell in cells)
        return None if remark else comment
    if above == [0] and records.separator != " " and records.lines[first_row] == 2:
        names = records.patterns[0].count(WORD)
        if 1 < names == len(records.patterns[0]) < width:
            raise InputError(
                f"line 1 has {names} names, but the rows have {width} cells. Name every column, "
                "quote cells that hold the separator, or pass --header 0 if line 1 is a title."
            )
    return None


def numbers_the_columns(records: Records, rows: Array) -> bool:
    """Whether the first row is 0, 1, 2, …, as pandas writes for no names, or a run of years."""
    cells = records.cells(rows[0])
    filled = list(filter(None, cells))
    if len(cells) > 2 and filled == list(map(str, range(len(filled)))):
        return True
    years = [int(cell) for cell in cells if _YEAR.fullmatch(cell)]
    only_years = len(years) == records.patterns[rows[0]].count(VALUE) > 1
    if not (only_years and len(rows) > 1 and len({b - a for a, b in pairwise(years)}) == 1):
        return False
    return years[0] != years[1] and not any(map(_YEAR.fullmatch, records.cells(rows[1])))


def header_cells(records: Records, index: int, width: int) -> list[str]:
    """The names in a record. Where spaces separate them, a name may hold spaces too."""
    text = records.texts[index]
    if marker := COMMENT.match(text):
        whole = split(text, records.separator)
        named = whole[0] == "#" or whole[0].startswith("%") or any(map(COMMENT.match, whole[1:]))
        if records.separator != " " and len(whole) == width > 1 and named:
            return whole  # Here the mark belongs to the first name, as in "% off".
        text = text[marker.end() :]
    cells = split(text, records.separator)
    below = records.texts[index + 1 : index + 2]
    if len(cells) == width - 1 > 1 and all(line.startswith('"') for line in (text, *below)):
        return ["", *cells]  # R gives no name to the quoted row labels.
    if cells and not any(cells[1:]) and width > 1:
        # All the names may stand in one cell. So may a title, whose words have single spaces.
        wrapped = marker or (text.lstrip().startswith('"') and width > 2)
        names = _regroup(cells[0], width, _GAPS if wrapped else _GAPS[:1])
        if names and not any(is_number(name) or re.search("[:=]", name) for name in names):
            return names
    elif records.separator == " " and len(cells) != width:
        cells = _regroup(text, width, _GAPS) or cells
    return cells if any(cells) else []


def _regroup(text: str, width: int, gaps: tuple[str, ...]) -> list[str]:
    """The text cut at the first kind of gap that gives this many names, if any does."""
    cuts = (re.split(gap, text.strip()) for gap in gaps)
    return next((names for names in cuts if len(names) == width), [])


def _fits(records: Records, index: int, usual: str, width: int) -> bool:
    cells = header_cells(records, index, width)
    pattern = records.patterns[index] or WORD * len(cells)
    if pattern.rstrip(EMPTY) == WORD and all(cells):  # The names stand in one cell.
        pattern = WORD * len(cells)
    if len(cells) < width or (records.separator == " " and len(cells) > width + 1):
        return False
    filled = sum(map(bool, cells)) + (not cells[0])  # An index column has no name.
    named_values = VALUE not in usual or clashes(pattern, usual)
    # Notes in the margin of a sheet widen it, and have no names.
    over_values = [cell for cell, kind in zip(cells, usual, strict=False) if kind == VALUE]
    enough = filled > width / 2 or (len(over_values) > 1 and all(over_values))
    return enough and (named_values or len(pattern) != len(cells))


def _name_count(records: Records, index: int, width: int) -> int:
    """How many distinct cells are not units."""
    cells = header_cells(records, index, width)
    return len({cell for cell in cells if cell and not UNIT.fullmatch(cell)})
