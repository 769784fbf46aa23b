"""Numbers and clock times as people and programs spell them, in a file or in a data frame."""

import functools
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from riesz.checks import Array
from riesz.files.cells import Percent

# What stands for "no value" in a column of numbers or dates. In text, NA may be Namibia.
BLANKS = frozenset(
    {"", "-", "--", "–", "—", "?", ".", "na", "n/a", "n.a.", "nan", "-nan", "nat", "<na>", "null"}
    | {"none", "missing", "\\n", "#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
)
CONSTANTS = {"true": 1.0, "false": 0.0} | {
    sign + word: float(sign + word) for sign in ("", "+", "-") for word in ("inf", "infinity")
}
CURRENCIES = "$€£¥₹"
# A notation is a decimal mark, or else one of these: what a time with a single colon means. The
# last is for a column that has no such time.
CLOCKS = ("h:mm", "m:ss", "h:mm:ss")

# A cell as it is read: text, or a true number, which no notation changes.
Entry: TypeAlias = str | float | Percent

# Whether a cell is a number does not depend on which of these digits it has.
_ALIKE = str.maketrans("23456789", "1" * 8)
_BARE = {mark: re.compile(rf"[-+]?[0-9]+(?:[{mark}][0-9]*)?(?:[eE][-+]?[0-9]+)?") for mark in ".,"}
_CLOCK = re.compile(
    r"(-?)(\d+):([0-5]\d)(?::([0-5]\d))?([.,]\d+)?(?:\s?([ap])\.?m\.?)?", re.IGNORECASE
)
_DRESSED = re.compile(
    rf"(?P<sign>[-+(]?)(?P<currency>[{CURRENCIES}]?) ?(?P<inner>-?)"
    r"(?P<digits>[0-9.,](?:[0-9.,' ’]*[0-9.])?)(?:[eEdD](?P<exponent>[-+]?[0-9]+))?(?P<after>[-)]?)"
    rf"(?P<unit> ?[%{CURRENCIES}]| ?°[CF]?| [^\W\d][\w/]{{0,5}})?(?P<last>\)?)"
)
_DIGITS = {
    mark: re.compile(
        rf"(?:[1-9]\d{{0,2}}([{other}' ’])(?:\d{{2,3}}\1)*\d{{3}}|\d+|(?=.\d))(?:[{mark}]\d*)?"
    )
    for mark, other in (".,", ",.")
}


class NumberFormat(NamedTuple):
    """How a column writes its numbers.

    `marks` are those of the point and the comma that its text holds. With `fractions`, it shows
    percentages and stores their hundredths, as a workbook does.
    """

    notation: str = "."
    unit: str = ""
    marks: str = ""
    fractions: bool = False


def format_of(cells: Sequence[Entry] | Array, notation: str, unit: str) -> NumberFormat:
    """Return the format of cells that were read in this notation and unit."""
    text = "".join(texts(cells))
    marks = "".join(mark for mark in ".," if mark in text)
    return NumberFormat(notation, unit, marks, any(isinstance(cell, Percent) for cell in cells))


def texts(cells: Iterable[Entry]) -> list[str]:
    """Return the cells that are text."""
    return [cell for cell in cells if isinstance(cell, str)]


def is_blank(cell: str) -> bool:
    """Whether this cell says that there is no value."""
    return cell.strip().lower() in BLANKS


def parse_number(cell: str, decimal: str) -> tuple[float, str] | None:
    """Return the value and the unit beside it, or None if the cell is not a number.

    Examples
    --------
    >>> parse_number("(1.234,5)", ","), parse_number("2.5D-3 kg", "."), parse_number("1,5", ".")
    ((-1234.5, ''), (0.0025, 'kg'), None)
    """
    if _BARE[decimal].fullmatch(cell):
        return float(cell.replace(",", ".")), ""
    # Only wide digits and spaces are folded: in full, NFKC would turn 10² into 102.
    cell = cell.strip() if cell.isascii() else "".join(map(_plain, cell)).strip()
    if cell.lower() in CONSTANTS:
        return CONSTANTS[cell.lower()], ""
    parts = _DRESSED.fullmatch(cell)
    if not parts or not _DIGITS[decimal].fullmatch(parts["digits"]):
        return None
    signs = parts["sign"] + parts["inner"] + parts["after"] + parts["last"]
    if signs not in ("", "+", "-", "()"):
        return None
    digits = re.sub(rf"[^0-9{decimal}]", "", parts["digits"]).replace(",", ".")
    value = float(f"{digits}e{parts['exponent'] or 0}")
    unit = parts["currency"] + (parts["unit"] or "").strip()
    return (-value if signs in ("-", "()") else value), unit


def is_number(cell: str) -> bool:
    """Whether the cell is a number under either decimal mark."""
    return bool(_marks(cell.translate(_ALIKE)))


def decimal_evidence(cells: Iterable[str]) -> tuple[set[str], str | None]:
    """Return the decimal marks that some cell demands, and a cell that reads in two ways."""
    marks, doubtful = set[str](), None
    for cell in cells:
        if "." in cell or "," in cell:
            if len(fitting := _marks(cell.translate(_ALIKE))) > 1:
                doubtful = doubtful or cell
            else:
                marks.update(fitting)
    return marks, doubtful


def find_clock(cells: Sequence[str]) -> str | None:
    """Return the notation of cells that are mostly clock times, or else None."""
    times = list(filter(None, map(_CLOCK.fullmatch, cells)))
    if 2 * len(times) <= sum(not is_blank(cell) for cell in cells):
        return None
    if all(time[4] for time in times):
        return "h:mm:ss"
    # Race times drop the hours when there are none: 58:10 stands beside 1:02:45.
    minutes = any(not time[4] and (time[5] or int(time[2]) > 24) for time in times)
    return "m:ss" if minutes else "h:mm"


def read_numbers(
    cells: Sequence[Entry] | Array, notation: str, unit: str | None = None
) -> tuple[Array, Array, str]:
    """Return the values, which cells have another unit, and the unit: by default, the commonest.

    A value is NaN where the cell is no number. Clock times are in seconds.

    Examples
    --------
    >>> read_numbers(["$1,200", "950", "12%", "?"], ".", "$")
    (array([1200.,  950.,   12.,   nan]), array([False, False,  True, False]), '$')
    >>> read_numbers(["1:30 PM", "0:00:05"], "h:mm")[0].tolist()
    [48600.0, 5.0]
    """
    parse = _parse_clock if notation in CLOCKS else parse_number
    parsed = [parse(cell, notation) if isinstance(cell, str) else _true(cell) for cell in cells]
    if unit is None:
        units = Counter(number[1] for number in parsed if number)
        if len(units) == 2 and not set("".join(units)) - set(CURRENCIES):
            del units[""]
        unit = max(units, key=units.__getitem__, default="")
    odd = [number is not None and number[1] != unit and _is_odd(*number, unit) for number in parsed]
    values = [number[0] if number else np.nan for number in parsed]
    return np.array(values), np.array(odd, bool), unit


def _true(number: float | Percent) -> tuple[float, str]:
    return (number.shown, "%") if isinstance(number, Percent) else (number, "")


def _is_odd(value: float, written: str, usual: str) -> bool:
    """Whether a number that lacks the usual unit may mean something else, as 0.5 among 50% does."""
    # People leave out a currency sign, and the unit of a zero.
    return bool(written) or (value != 0 and usual not in CURRENCIES)


@functools.lru_cache(maxsize=2**12)
def _marks(cell: str) -> str:
    """The decimal marks under which the cell is a number."""
    return "".join(mark for mark in ".," if parse_number(cell, mark))


def _parse_clock(cell: str, notation: str) -> tuple[float, str] | None:
    if not (time := _CLOCK.fullmatch(cell)):
        return None
    sign, first, second, third, fraction, half = time.groups("")
    lead = int(first) % 12 if half else int(first)
    if half.lower() == "p":
        lead += 12
    seconds = 60 * lead + int(second)
    if third or half or notation != "m:ss":
        seconds = 60 * seconds + int(third or 0)
    return float(f"{sign}{seconds}.{fraction[1:]}"), ""


def _plain(character: str) -> str:
    if character in "−–":
        return "-"
    wide = unicodedata.decomposition(character).startswith(("<wide>", "<noBreak>", "<compat> 0020"))
    return unicodedata.normalize("NFKC", character) if wide else character
