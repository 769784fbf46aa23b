"""The names of columns, and finding a column by a name that is spelt a little differently."""

import difflib
import re
import unicodedata
from collections.abc import Container, Sequence

from riesz.checks import Array
from riesz.errors import InputError
from riesz.files.guarding import unguard
from riesz.files.headers import UNIT
from riesz.files.records import is_filled

# A message lists at most this many names to choose from, and this many of anything else.
MOST_NAMES, MOST_LISTED = 30, 8
# A name that says that its column only tells rows apart: "id", "row_id", "userID".
IDENTIFIER_NAME = re.compile(r"(?i:(.*[\W_])?id|unnamed: 0)|.*[a-z]I[Dd]")


def name_columns(header: list[str], patterns: set[str], width: int) -> dict[str, int]:
    """Return a distinct name for the position of each column that has a name or any content."""
    positions: dict[str, int] = {}
    for position in range(width):
        written = header[position] if position < len(header) else ""
        name = unguard(unicodedata.normalize("NFC", " ".join(written.split())))
        if name or is_filled(position, patterns):
            name = name or f"column {len(positions) + 1}"
            positions[f"{name} #{len(positions) + 1}" if name in positions else name] = position
    return positions


def match(wanted: str, names: list[str], source: str) -> str | None:
    """Return the name that is meant: as typed, or but for case and spaces, or but for its unit."""
    for spelling, target in ((str, wanted), (_fold, _fold(wanted)), (_bare, _fold(wanted))):
        if matches := [name for name in names if spelling(name) == target]:
            matches += [name for name in names if name.startswith(f"{matches[0]} #")]
            if len(matches) > 1:
                raise InputError(
                    f"{source} has several columns like {wanted!r}: {listing(matches)}. "
                    "Rename them, or give a number."
                )
            return matches[0]
    return None


def unit_in(name: str) -> str:
    """Return the unit that a name ends in, as in "t (s)", "t/s", "t, s" and "t in s", if any."""
    return _parts(name)[1]


def suggest(wanted: str, names: list[str]) -> str:
    """Return a sentence that helps to find a column."""
    close = difflib.get_close_matches(wanted, names, 1, 0.75)
    return f"Did you mean {close[0]!r}?" if close else f"Its columns are {listing(names)}."


def listing(items: Sequence[object] | Array, most: int = MOST_NAMES, between: str = ", ") -> str:
    """Return the first items, with commas."""
    shown = between.join(map(str, items[:most]))
    return f"{shown}{between}…" if len(items) > most else shown


def on_lines(numbers: Sequence[int] | Array) -> str:
    """Return "line 4", or "lines 4, 7"."""
    return f"{'lines' if len(numbers) > 1 else 'line'} {listing(numbers, MOST_LISTED)}"


def unused(name: str, taken: Container[str]) -> str:
    """Return a name for a new column."""
    return unused(f"{name}_new", taken) if name in taken else name


def _fold(name: str) -> str:
    return re.sub(r"[\s_\u200b]+|^[#%](?=.)", "", unicodedata.normalize("NFKC", name).casefold())


def _bare(name: str) -> str:
    return _fold(_parts(name)[0])


def _parts(name: str) -> tuple[str, str]:
    """The name without its unit, and the unit."""
    parts = re.fullmatch(r"(.+?)(?:/|, | in )(.+)", name)
    if not (parts and UNIT.fullmatch(parts[2].strip())):
        parts = re.fullmatch(r"(.*?)[(\[](.*)[)\]]", name)
    return (parts[1], parts[2].strip(" ()[]")) if parts else (name, "")
