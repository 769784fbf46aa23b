"""Numbers as people and programs spell them."""

import re
import unicodedata
from collections.abc import Iterable

# What stands for "no value" in a column of numbers or dates. In text, NA may be Namibia.
BLANKS = frozenset(
    {"", "-", "--", "–", "—", "?", ".", "na", "n/a", "n.a.", "nan", "-nan", "nat", "<na>", "null"}
    | {"none", "missing", "\\n", "#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
)
CONSTANTS = {"true": 1.0, "false": 0.0} | {
    sign + word: float(sign + word) for sign in ("", "+", "-") for word in ("inf", "infinity")
}
CURRENCIES = "$€£¥₹"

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
    return value if signs in "+" else -value, parts["currency"] + (parts["unit"] or "").strip()


def is_number(cell: str) -> bool:
    """Whether the cell is a number under either decimal mark."""
    return bool(parse_number(cell, ".") or parse_number(cell, ","))


def decimal_evidence(cells: Iterable[str]) -> tuple[set[str], str | None]:
    """Return the decimal marks that some cell demands, and a cell that reads in two ways."""
    marks, doubtful = set(), None
    for cell in cells:
        if "." in cell or "," in cell:
            point, comma = parse_number(cell, "."), parse_number(cell, ",")
            if point and comma:
                doubtful = doubtful or cell
            elif point or comma:
                marks.add("." if point else ",")
    return marks, doubtful


def _plain(character: str) -> str:
    if character in "−–":
        return "-"
    wide = unicodedata.decomposition(character).startswith(("<wide>", "<noBreak>", "<compat> 0020"))
    return unicodedata.normalize("NFKC", character) if wide else character
